import os
import signal
import socket
import sys

import psutil
import pytest
from pydantic import ValidationError

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.running import ClusterSettings
from htkwrap.runner.execute import Runner
from htkwrap.runner.folder import RunFolder
from tests.runner import jobs
from tests.runner.dask_cluster import dask_cluster
from tests.runner.jobs import is_gone, job, pids_in, run, script, wait_until

pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")


def test_a_real_scheduler_with_two_workers(tmp_path):
    with dask_cluster(tmp_path) as (address, [scheduler, *_]):
        plan = [job(jobs.add, n, shared) for shared in (10, 20) for n in range(1, 9)] + [job(jobs.write, "bad")]
        records, [failure] = run(tmp_path / "sums", plan, scheduler=address)
        assert [record["sum"] for record in records[:-1]] == [*range(11, 19), *range(21, 29)]
        assert "ERROR [+7321]" in failure.message
        assert all(is_gone(record["pid"]) for record in records[:-1])

        def hanging(name):
            plan = f"[job(hang_once, here / '{name}.pids', 5), *(job(add, n, 5) for n in range(9))]"
            return script(tmp_path, f"assert all(run(here / '{name}', {plan}, scheduler={address!r})[0])")

        with hanging("stopped") as coordinator:
            child, worker, _ = pids_in(tmp_path / "stopped.pids")
            coordinator.send_signal(signal.SIGINT)
            assert coordinator.wait(20) != 0
            wait_until(lambda: is_gone(child) and is_gone(worker), 5)

        with hanging("killed") as coordinator:
            child, worker, dask_worker = pids_in(tmp_path / "killed.pids")
            os.kill(dask_worker, signal.SIGKILL)
            assert coordinator.wait(40) == 0, coordinator.stderr.read()
            assert is_gone(child)
            assert is_gone(worker)

        with hanging("lost") as coordinator:
            pids_in(tmp_path / "lost.pids")
            scheduler.kill()
            assert "The Dask cluster failed" in coordinator.communicate(timeout=60)[1]


def test_no_scheduler_at_the_address(tmp_path, monkeypatch):
    monkeypatch.setattr("htkwrap.runner.dask_pool.CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(HtkwrapError, match="No Dask scheduler answers"):
            run(tmp_path, [job(jobs.add, 1)], scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_a_missing_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with RunFolder.open(tmp_path) as folder, pytest.raises(HtkwrapError, match=r"htkwrap\[cluster\]"):
        Runner(folder, scheduler="unused")


@pytest.fixture
def fake_batch(tmp_path, monkeypatch):
    """Stand-ins for the batch commands. Submitting copies the script to job.sh, then does as told."""

    def install(submit, cancel='echo "$1" > cancelled'):
        for names, body in [(("sbatch", "qsub"), f'cp "$1" job.sh; {submit}'), (("scancel", "qdel"), cancel)]:
            for name in names:
                (tmp_path / name).write_text(f"#!/bin/sh\ncd '{tmp_path}'\n{body}\n")
                (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return install


def on_loopback(system, **settings):
    name = next(name for name, found in psutil.net_if_addrs().items() if found[0].address == "127.0.0.1")
    return ClusterSettings(system=system, interface=name, jobs=1, **settings)


def test_the_job_script_starts_a_worker_and_a_lost_one_is_replaced(tmp_path, fake_batch, monkeypatch):
    import dask

    monkeypatch.setitem(dask.config.config["distributed"]["deploy"], "lost-worker-timeout", "10ms")
    monkeypatch.setattr("htkwrap.runner.dask_pool._RECOUNT_SECONDS", 0.1)
    fake_batch(f"cd '{jobs.ROOT}'; setsid bash '{tmp_path}/job.sh' >/dev/null 2>&1 & echo $!", 'kill -9 "-$1"')
    plan = [job(jobs.add, number, 1) for number in range(1, 7)]
    with RunFolder.open(tmp_path / "my run") as folder, Runner(folder, cluster=on_loopback("slurm", cores=2)) as runner:
        runner.run(plan)
        assert [folder.store.get(one.key)["sum"] for one in plan] == [2, 3, 4, 5, 6, 7]
        worker = psutil.Process(folder.store.get(plan[0].key)["pid"])
        sockets = psutil.Process().net_connections() + worker.parent().net_connections()
        assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}
        assert " tls://127.0.0.1:" in (tmp_path / "job.sh").read_text()
        worker.parent().kill()  # as at the time limit
        runner.run([later := job(jobs.add, 9, 1)])
        worker = psutil.Process(folder.store.get(later.key)["pid"])
    wait_until(lambda: is_gone(worker.pid))


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        ("slurm", ["#SBATCH -p long", "#SBATCH -A lips", "--cpus-per-task=4", "--mem=8G", "#SBATCH -t 01:30:00"]),
        ("sge", ["#$ -q long", "#$ -P lips", "#$ -pe smp 4", "#$ -l mem_free=2048M", "#$ -l h_rt=01:30:00"]),
        ("pbs", ["#PBS -q long", "#PBS -A lips", "select=1:ncpus=4:mem=8192MB", "#PBS -l walltime=01:30:00"]),
    ],
)
def test_job_scripts(tmp_path, fake_batch, system, lines):
    from htkwrap.runner.batch_systems import batch_cluster

    fake_batch("echo 42")
    settings = on_loopback(system, cores=4, minutes=90, queue="long", account="lips")
    with batch_cluster(settings, tmp_path) as (cluster, submit):
        submit()
        wait_until(lambda: any(batch_job.job_id for batch_job in cluster.workers.values()))
        assert [line for line in lines if line not in (tmp_path / "job.sh").read_text()] == []
    assert (tmp_path / "cancelled").read_text() == "42\n"


def test_a_refused_submission_is_an_error(tmp_path, fake_batch):
    fake_batch("echo 'invalid partition' >&2; exit 1")
    with pytest.raises(HtkwrapError, match="invalid partition"):
        run(tmp_path / "run", [job(jobs.add, 1)], cluster=on_loopback("slurm"))


def test_the_interface_must_be_named_and_settings_are_plain_words():
    with pytest.raises(ValidationError, match="interface"):
        ClusterSettings(system="slurm")
    with pytest.raises(ValidationError, match="queue"):
        on_loopback("slurm", queue="long\nshort")
