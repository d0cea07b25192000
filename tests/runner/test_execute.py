import json
import os
import signal
import subprocess

import pytest
from click.testing import CliRunner

from htkwrap.cli import main
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.running import KeepSettings
from htkwrap.runner import store
from htkwrap.runner.execute import Runner
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Workspace
from htkwrap.runner.status import failure_digest, read_status
from htkwrap.runner.worker import Request, _perform
from tests.runner import jobs
from tests.runner.jobs import is_gone, job, pids_in, run, script, wait_until


def test_a_rerun_does_only_what_is_missing(tmp_path):
    plan = [job(jobs.add, number, shared) for shared in (100, 200, 300) for number in range(20)]
    first, failures = run(tmp_path, plan[:50])
    second, _ = run(tmp_path, plan)
    assert not failures
    assert second[:50] == first
    assert [record["sum"] for record in second] == [one.shared.value + one.arguments for one in plan]
    assert {record["threads"] for record in second} == {"1"}
    assert all(is_gone(record["pid"]) for record in second)


def test_no_worker_starts_when_all_is_recorded(tmp_path, monkeypatch):
    records, _ = run(tmp_path, [job(jobs.add, 1)])
    monkeypatch.setattr(subprocess, "Popen", None)
    assert run(tmp_path, [job(jobs.add, 1)]) == (records, [])


def test_stages_share_workers_and_a_repeated_key_runs_once(tmp_path):
    with RunFolder.open(tmp_path) as folder:
        folder.write_manifest(study="recognition")
        with Runner(folder, 1) as runner:
            runner.expect(10)
            runner.run([job(jobs.add, 1)] * 3)
            runner.run([job(jobs.add, 2)])
        assert runner._progress.ran == 2
        assert len({folder.store.get(job(jobs.add, number).key)["pid"] for number in (1, 2)}) == 1
        assert read_status(tmp_path).state == "running"
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["study"], manifest["state"]) == ("recognition", "finished")
    assert manifest["jobs"] == {"total": 4, "done": 4, "failed": 0}


def test_jobs_are_read_only_a_little_ahead(tmp_path):
    with RunFolder.open(tmp_path) as folder, Runner(folder, 1) as runner:
        ahead = []

        def plan():
            for number in range(100):
                ahead.append(number - folder.status.done)
                yield job(jobs.add, 1, shared=number)

        runner.run(plan())
    assert max(ahead) <= 4


def test_failures_and_dead_workers_stop_nothing_else(tmp_path):
    plan = [job(jobs.die), job(jobs.die, tmp_path / "once", 7), job(jobs.bug), job(jobs.add, 1)]
    plan += [job(jobs.write, name) for name in ("bad1", "bad2", "bad3")]
    records, failures = run(tmp_path / "run", plan, workers=1)
    assert [record is not None for record in records] == [False, True, False, True, False, False, False]
    assert records[1] == {"shared": 7}
    digest = failure_digest(failures)
    assert digest.startswith("3 jobs, such as write bad1:\n  HERest failed")
    assert "ZeroDivisionError" in digest
    assert "The worker died 2 times" in digest
    shown = CliRunner().invoke(main, ["status", str(tmp_path / "run")])
    assert "failed: 2 of 7 jobs done, 5 failed" in shown.output
    assert digest in shown.output


@pytest.mark.parametrize(("keep_all", "kept"), [(False, {"first", "bad"}), (True, {"first", "second", "bad"})])
def test_job_folders(tmp_path, keep_all, kept):
    for _ in range(2):
        plan = [job(jobs.write, name) for name in ("first", "second", "bad")]
        _, [failure] = run(tmp_path, plan, keep=KeepSettings(htk_files=keep_all))
        assert "HERest" in failure.message
        assert {log.read_text() for log in tmp_path.glob("htk/*/log")} == kept


@pytest.mark.parametrize(("keep_all", "reused"), [(False, 2), (True, 4)])
def test_saved_models_are_reused_up_to_the_limit(tmp_path, monkeypatch, keep_all, reused):
    monkeypatch.setattr(store, "MAX_SAVED_BYTES", 250)
    for setting in (1, 2):
        plan = [job(jobs.train, 100 + number, setting, reuse_key=str(number)) for number in range(4)]
        records, _ = run(tmp_path, plan, keep=KeepSettings(models=keep_all))
    assert sum(record["reused"] for record in records) == reused


@pytest.mark.parametrize(
    ("pinned", "left"), [(False, {"old 0", "new 0"}), (True, {"old 0", "old 1", "new 0", "new 1"})]
)
def test_models_of_abandoned_settings_give_way_unless_they_were_to_be_kept(tmp_path, monkeypatch, pinned, left):
    monkeypatch.setattr(store, "MAX_SAVED_BYTES", 250)
    plan = {name: job(jobs.train, 100, name, reuse_key=name) for name in ("old 0", "old 1", "new 0", "new 1")}
    run(tmp_path, [plan["old 0"], plan["old 1"]], 1, KeepSettings(models=pinned))
    run(tmp_path, [plan["old 0"], plan["new 0"], plan["new 1"]], 1)
    with RunFolder.open(tmp_path) as folder:
        assert {name for name in plan if folder.store.saved(name)} == left
        assert all(folder.store.get(each.key) for each in plan.values())


@pytest.mark.parametrize(("stop", "state"), [("SIGINT", "stopped"), ("SIGTERM", "stopped"), ("SIGKILL", "killed")])
def test_stopping_leaves_no_process_and_loses_no_record(tmp_path, stop, state):
    body = (
        "from htkwrap.runner import progress; progress._MANIFEST_SECONDS = 0.1\n"
        "run(here / 'run', [job(add, 1), job(hang_once, here / 'pids')], 1)"
    )
    with script(tmp_path, body) as coordinator:
        child, worker, _ = pids_in(tmp_path / "pids")
        wait_until(lambda: read_status(tmp_path / "run").done == 1)
        assert read_status(tmp_path / "run").state == "running"
        coordinator.send_signal(getattr(signal, stop))
        assert coordinator.wait(10) != 0
    wait_until(lambda: is_gone(child) and is_gone(worker), 10)
    assert read_status(tmp_path / "run").state == state
    records, _ = run(tmp_path / "run", [job(jobs.add, 1), job(jobs.hang_once, tmp_path / "pids")])
    assert (records[0]["pid"], records[1]) == (worker, {"ended": True})


def test_a_killed_worker_takes_its_child_along_and_the_job_is_tried_again(tmp_path):
    with script(tmp_path, "assert not run(here / 'run', [job(hang_once, here / 'pids')])[1]") as coordinator:
        child, worker, _ = pids_in(tmp_path / "pids")
        os.kill(worker, signal.SIGKILL)
        assert coordinator.wait(20) == 0
    assert is_gone(child)


def test_a_full_disk_stops_the_run_and_keeps_what_was_recorded(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))\n"
    with script(tmp_path, limit + "run(here / 'run', [job(bulky, n) for n in range(40)])") as coordinator:
        assert "make room and run the same command again" in coordinator.stderr.read()
    plan = [job(jobs.bulky, number) for number in range(40)]
    status = read_status(tmp_path / "run")
    with RunFolder.open(tmp_path / "run") as folder:
        assert 0 < status.done == sum(folder.store.get(one.key) is not None for one in plan) < 40
    assert run(tmp_path / "run", plan) == run(tmp_path / "undisturbed", plan)


def test_a_job_that_finds_the_disk_full_stops_the_run(tmp_path):
    with pytest.raises(HtkwrapError, match="No space left"):
        run(tmp_path, [job(jobs.no_space)])
    assert read_status(tmp_path).state == "stopped"


def test_a_worker_that_does_not_see_the_run_folder_uses_a_temporary_one(tmp_path):
    request = Request(jobs.write, "first", Workspace(tmp_path / "elsewhere" / "htk" / "job"), True, 0)
    assert _perform(None, request).records == ("{}",)
    assert not any(tmp_path.iterdir())
