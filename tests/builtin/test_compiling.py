"""Kernels are compiled once, by one process, into a cache outside the installation."""

import os
import subprocess
import sys

import numpy as np
import pytest

from htkwrap import jit
from htkwrap.errors import HtkwrapError

PROGRAM = """
import sys
from htkwrap import jit

@jit.inline
def doubled(number):
    return 2 * number

@jit.kernel(_nrt=False)
def first(number):
    return doubled(number) + 1

@jit.kernel(_nrt=False)
def second(number):
    return doubled(number) + 2

jit.rehearsal(lambda: second(0))
jit._PACKAGE = jit._package_of(first.py_func)  # so that these count as htkwrap's own
print("ready", flush=True)
sys.stdin.read()
print(first(3), second(3), len(first.stats.cache_hits) + len(second.stats.cache_hits))
"""


def test_of_two_processes_one_compiles_everything_and_says_so(tmp_path):
    (program := tmp_path / "installed" / "program.py").parent.mkdir()
    program.write_text(PROGRAM)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    both = [subprocess.Popen([sys.executable, program], env=environment, text=True, **pipes) for _ in range(2)]
    assert [process.stdout.readline() for process in both] == ["ready\n"] * 2
    for process in both:
        process.stdin.close()
        process.stdin = None
    (compiled, said), waited = sorted(process.communicate() for process in both)
    assert compiled == "7 8 0\n" and said.startswith("Compiling the") and said.count("\n") == 1
    assert waited == ("7 8 2\n", "")
    assert list(program.parent.iterdir()) == [program]


def test_a_failure_to_compile_names_the_releases_and_the_remedy():
    @jit.kernel
    def unsupported(values):
        return values.tobytes().hex()

    with pytest.raises(
        HtkwrapError, match=r"^Compiling unsupported failed with numba \d.*pip install .*'numba"
    ) as info:
        unsupported(np.zeros(1))
    assert "\n" not in str(info.value)
