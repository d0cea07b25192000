"""The HTK engine's folder, and its answers to tools that fail. Fake tools stand in a temporary HTK_BIN."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.engines.htk.tools import find_tools
from htkwrap.errors import HtkwrapError
from tests.engines.parity_cases import case, outcome, searches

OPERATION_OF = {"HCompV": "moments", "HERest": "pass", "HVite": "align", "HResults": "score"}


def ends_soon(pid):
    for _ in range(1000):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_missing_tools_are_named_with_the_ways_out(fake, monkeypatch, tmp_path):
    fake("HVite", "true")
    with pytest.raises(HtkwrapError, match=r"HCompV, HERest, HResults can't be found in HTK_BIN.*--engine builtin"):
        find_tools()
    monkeypatch.delenv("HTK_BIN")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert find_tools(["HVite"]) == {"HVite": tmp_path / "bin" / "HVite"}
    with pytest.raises(HtkwrapError, match=r"HERest can't be found on PATH.*HTK_BIN"):
        find_tools(["HVite", "HERest"])


def test_relative_htk_bin_works_from_the_job_folder(fake, monkeypatch, tmp_path):
    fake("HResults", "echo found >&2; exit 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HTK_BIN", "bin")
    with pytest.raises(HtkwrapError, match=r"HResults failed\. found"):
        outcome("score", HtkEngine(Path("job")), 1)


@pytest.mark.parametrize("tool", OPERATION_OF)
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo '  ERROR [+5010]  no such thing' >&2; exit 146", r"ERROR \[\+5010\] no such thing"),
        ("echo '  ERROR [+7011]  cannot save' >&2", r"ERROR \[\+7011\] cannot save"),
        ("echo '  ERROR [+7011]  cannot save'", r"ERROR \[\+7011\] cannot save"),
        ("exit 3", "status 3"),
        ("kill -s KILL $$", "It was killed"),
        ("true", "did not|does not"),
    ],
    ids=["fails", "error-with-status-0", "error-in-output", "silent", "killed", "does-nothing"],
)
def test_failure_gives_the_message_and_the_command(fake, tmp_path, tool, script, message):
    fake(tool, script)
    with pytest.raises(HtkwrapError, match=f"(?s){tool} failed.*({message}).*Command, in .*job: {tool} -C config"):
        outcome(OPERATION_OF[tool], HtkEngine(tmp_path / "job"), 1)


def test_tool_that_cannot_start(fake, tmp_path):
    fake("HResults", "")
    (tmp_path / "bin" / "HResults").write_bytes(b"\0not a program")
    with pytest.raises(HtkwrapError, match="can't be started"):
        outcome("score", HtkEngine(tmp_path / "job"), 1)


@pytest.mark.parametrize(
    ("tool", "operation", "output"),
    [
        ("HCompV", "moments", "*/flat"),
        ("HERest", "pass", "*/new/models.mmf"),
        ("HERest", "pass", "*/log"),
        ("HVite", "align", "*/result.mlf"),
        ("HVite", "decode", "*/result.mlf"),
        ("HVite", "decode", "*/log"),
        ("HResults", "score", "*/log"),
        ("HResults", "confusions", "*/log"),
    ],
)
def test_output_cut_short_by_a_full_disk_is_never_a_result(htk, fake, tmp_path, tool, operation, output):
    halve = f'f=$(echo {output}); head -c $(($(wc -c < "$f") / 2)) "$f" > half; cat half > "$f"'
    fake(tool, f'{shlex.quote(str(htk / tool))} "$@"; {halve}')
    with pytest.raises(HtkwrapError, match=f"{tool} failed|cut short"):
        outcome(operation, HtkEngine(tmp_path / "job"), 1)


@pytest.mark.parametrize("ending", ["kill", "terminate", "interrupt"])
def test_tool_dies_with_its_worker(fake, tmp_path, ending):
    fake("HResults", "sleep 60 & echo $$ $! > ../pids.new; mv ../pids.new ../pids; wait")
    program = (
        "import pathlib, signal, sys\n"
        "from htkwrap.engines.htk.engine import HtkEngine, Ragged\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try: HtkEngine(pathlib.Path('job')).score(Ragged.of([[1]]), Ragged.of([[1]]))\n"
        "except KeyboardInterrupt: sys.stdin.read()\n"  # lives on, as a worker that is stopped politely does
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stdin=subprocess.PIPE) as worker:
        while not (tmp_path / "pids").exists() and worker.poll() is None:
            time.sleep(0.01)
        worker.send_signal({"kill": 9, "terminate": 15, "interrupt": 2}[ending])
        assert all(ends_soon(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_folder_is_made_on_first_use(tmp_path):
    engine = HtkEngine(tmp_path / "job")
    assert not (tmp_path / "job").exists()
    assert engine.usage["training"].calls == 0


def test_any_folder_works_and_its_script_repeats_the_job(htk, tmp_path, monkeypatch):
    (tmp_path / "hconfig").write_text("TARGETKIND = MFCC_D\nNATURALREADORDER = T\n")
    monkeypatch.setenv("HCONFIG", str(tmp_path / "hconfig"))
    folder = tmp_path.joinpath("my run", "a=b", "données", "7", "x" * 200, "y" * 200)
    engine, data = HtkEngine(folder), case(1)
    batch = engine.load(data.features)
    batch.moments()
    models = batch.reestimate(batch.reestimate(data.models, data.transcripts).models, data.transcripts).models
    batch.decode(models, data.lexicon, searches(1)["decode"].network, 1e-5, -1e-5)

    made = [*folder.glob("*/flat"), *folder.glob("*/new/*"), *folder.glob("*/result.mlf")]
    contents = [path.read_bytes() for path in made]
    for path in made:
        path.unlink()
    subprocess.run([folder / "commands.sh"], check=True, env={**os.environ, "HTK_BIN": str(htk)})
    assert len(made) == 5 and [path.read_bytes() for path in made] == contents


def test_usage_is_htks_own(htk, tmp_path):
    engine = HtkEngine(tmp_path)
    for operation in ("pass", "align", "decode", "score"):
        outcome(operation, engine, 1)
    calls = {kind: usage.calls for kind, usage in engine.usage.items()}
    assert calls == {"training": 1, "alignment": 1, "decoding": 2, "scoring": 1}
    assert engine.usage["decoding"].cpu_seconds > 0


def test_peak_memory_is_not_inherited_from_the_worker(fake, tmp_path):
    fake("HResults", "sleep 0.3; exit 1")
    engine = HtkEngine(tmp_path / "job")
    with pytest.raises(HtkwrapError):
        outcome("score", engine, 1)
    assert 0 < engine.usage["scoring"].peak_bytes < psutil.Process().memory_info().rss / 2


def test_beams_are_the_tutorials(htk, tmp_path):
    engine = HtkEngine(tmp_path, "tutorial")
    assert outcome("pass", engine, 1)["used"].sum() == 23
    assert sum(path is not None for path in outcome("decode", engine, 1)) == 23
    script = (tmp_path / "commands.sh").read_text()
    assert " -t 250 150 1000 " in script and " -t 250 -S" in script and " -c " not in script
