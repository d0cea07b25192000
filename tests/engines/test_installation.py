"""The trial of the installed HTK, which ``check`` and a run begin with."""

import shlex
import struct
import tempfile
import time

import pytest

import htkwrap
from htkwrap.engines.htk import installation
from htkwrap.engines.htk.engine import versions
from htkwrap.errors import HtkwrapError
from tests.engines.recorded_jobs import RECORDED, TOOLS, install_stand_ins, write_recipe

STUDY_OF = dict.fromkeys(TOOLS, "viseme-sweep") | dict.fromkeys(("HInit", "HRest"), "isolated-words")
WAYS_OUT = r".*\n.*HTK_BIN.*--engine builtin"


@pytest.fixture
def spoil(fake, tmp_path):
    """Installs recorded tools, but a script in place of one. The script can call the recorded tool as ``sound``."""

    def install(tool, script):
        folder = install_stand_ins(tmp_path / "sound", "replay", RECORDED / f"{STUDY_OF[tool]}.jsonl").parent
        for name in TOOLS:
            sound = f'sound() {{ {shlex.quote(str(folder / name))} "$@"; }}\n'
            fake(name, sound + (script if name == tool else 'sound "$@"'))
        return tmp_path / "bin" / tool

    return install


def at_work(script):
    """A script that gives its version as it should."""
    return f'if [ "$3" = -V ]; then sound "$@"; exit; fi\n{script}'


def test_sound_tools_give_their_release_and_leave_nothing(spoil, tmp_path, monkeypatch):
    spoil("HVite", 'sound "$@"')
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    assert versions("recognition") == {"HTK": "3.4.1"}
    assert not any((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("study", ["recognition", "segmented-phones"])
def test_installed_htk_passes_from_a_path_longer_than_its_strings(htk, study, tmp_path, monkeypatch):
    link = tmp_path.joinpath("my tools", "a=b", "données", *["x" * 200] * 12, "bin")
    link.parent.mkdir(parents=True)
    link.symlink_to(htk.absolute())
    monkeypatch.setenv("HTK_BIN", str(link))
    assert versions(study)["HTK"].startswith("3.")


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_is_put_to_work(spoil, tool):
    spoil(tool, at_work("kill -s SEGV $$"))
    with pytest.raises(HtkwrapError, match=f"bin failed a tiny trial job. {tool} failed. It was killed{WAYS_OUT}"):
        versions(STUDY_OF[tool])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'Usage: something else'", "is not HTK's HVite"),
        ("echo 'HERest 3.4.1'", "is not HTK's HVite"),
        ("echo 'HVite 3.5.0'", "different releases: HCompV 3.4.1, HERest 3.4.1, HVite 3.5.0, HResults 3.4.1"),
        ("kill -s ILL $$", "built for another processor"),
        ("echo 'error while loading shared libraries: libX11.so.6' >&2; exit 127", "libX11.so.6. Install that"),
        (at_work("true"), "HVite failed. Its log does not say"),
        (at_work('if [ "$5" = -a ]; then echo "ERROR [+8522]" >&2; exit 74; fi; sound "$@"'), r"HVite failed.*8522"),
        (at_work('sound "$@"; sed -i.old "s/^300000 300000 sp/300000 400000 sp/" */result.mlf'), "results are wrong"),
        (at_work('sound "$@"; sed -i.old "s/ sp / pause /" */result.mlf'), "a form that is not HTK's"),
    ],
    ids=["stranger", "other-tool", "mixed", "processor", "library", "idle", "no-skipping", "wrong", "other-form"],
)
def test_bad_tool_is_named_with_the_ways_out(spoil, script, message):
    spoil("HVite", script)
    with pytest.raises(HtkwrapError, match=message + WAYS_OUT):
        versions("recognition")


@pytest.mark.parametrize("script", ["sleep 60", "exec 2>&-; sleep 60", "sleep 60 &"])
def test_tool_that_hangs_is_stopped(fake, monkeypatch, script):
    monkeypatch.setattr(installation, "PATIENCE_SECONDS", 0.2)
    for tool in TOOLS:
        fake(tool, script)
    start = time.monotonic()
    with pytest.raises(HtkwrapError, match=f"HCompV failed. It hangs{WAYS_OUT}"):
        versions("recognition")
    assert time.monotonic() - start < 30


def program_without_a_loader():
    """The headers of a 32-bit x86 program, which name a loader that no machine has."""
    loader = b"/no/such/loader\0"
    header = struct.pack("<4s3B9x2H5I6H", b"\x7fELF", 1, 1, 1, 2, 3, 1, 0, 52, 0, 0, 52, 32, 1, 0, 0, 0)
    return header + struct.pack("<8I", 3, 84, 0, 0, len(loader), len(loader), 4, 1) + loader


@pytest.mark.parametrize(
    ("content", "mode", "message"),
    [
        (program_without_a_loader(), 0o755, "no 32-bit loader.*libc6-i386|another kind of machine"),
        (b"#!/no/such/shell\n", 0o755, "interpreter that it names is missing"),
        (b"\0not a program", 0o755, "damaged, or built for another kind of machine"),
        (b"#!/bin/sh\n", 0o644, r"may not be run. Allow it with chmod \+x"),
    ],
    ids=["32-bit", "no-interpreter", "damaged", "not-executable"],
)
def test_program_that_cannot_start_is_explained(spoil, content, mode, message):
    program = spoil("HCompV", "")
    program.write_bytes(content)
    program.chmod(mode)
    with pytest.raises(HtkwrapError, match=f"HCompV.*({message})"):
        versions("recognition")


def test_check_and_run_stop_at_a_bad_installation(spoil, tmp_path):
    spoil("HCompV", at_work("exit 3"))
    recipe = write_recipe(tmp_path / "corpus", "viseme-sweep")
    with pytest.raises(HtkwrapError, match=r"trial job\. HCompV failed"):
        htkwrap.check(recipe, engine="htk")
    with pytest.raises(HtkwrapError, match=r"trial job\. HCompV failed"):
        htkwrap.run(recipe, tmp_path / "run", engine="htk")
    assert not (tmp_path / "run").exists()
