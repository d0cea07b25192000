import importlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.ragged import Ragged

SWALLOWS = """
import contextlib, signal
with contextlib.suppress(KeyboardInterrupt):
    signal.raise_signal(signal.SIGINT)
"""


@pytest.fixture
def usual_handler():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_stops_a_command_even_if_an_import_would_swallow_it(tmp_path, monkeypatch, usual_handler):
    (tmp_path / "swallows.py").write_text(SWALLOWS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(htkwrap, "check", lambda *_, **__: (importlib.import_module("swallows"), time.sleep(10)))
    result = CliRunner().invoke(main, ["check", "demo"])
    assert (result.exit_code, result.stderr.strip()) == (1, "Aborted!")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def interrupt(case, folder, **environment):
    command = [sys.executable, "-m", "tests.cli.interrupting", case, folder]
    return subprocess.run(
        command, cwd=Path(__file__).parents[2], env=os.environ | environment, capture_output=True, text=True
    )


def test_a_signal_at_any_moment_of_a_kernels_call_is_a_keyboard_interrupt(tmp_path):
    ended = interrupt("every_kind_of_result", tmp_path)
    assert ended.returncode == 0 and all(line.startswith("Compiling") for line in ended.stderr.splitlines())


def test_ctrl_c_while_a_kernel_compiles_is_not_lost(tmp_path):
    ended = interrupt("compiling", tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.parametrize(
    ("case", "status", "last_line"), [("command", 1, "Aborted!"), ("python", -signal.SIGINT, "KeyboardInterrupt")]
)
def test_ctrl_c_in_a_kernel_stops_training(tmp_path, case, status, last_line):
    ended = interrupt(case, tmp_path)
    assert (ended.returncode, ended.stderr.splitlines()[-1:]) == (status, [last_line])
    assert [path.name for path in tmp_path.glob("*.model")] == ["whole.model"]


@pytest.mark.parametrize("handler", [signal.SIG_IGN, signal.SIG_DFL, print])
def test_kernels_run_in_any_thread_and_leave_the_users_handler(usual_handler, handler):
    signal.signal(signal.SIGINT, handler)
    batch = BuiltinEngine().load(Ragged.of([[[1.0], [3.0]]], np.float32))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(batch.moments).result() == batch.moments() == (2, 1)
    assert signal.getsignal(signal.SIGINT) is handler
