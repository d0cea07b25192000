"""Dask workers as SLURM, SGE or PBS jobs."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from socket import AF_INET
from typing import Any

import dask
import psutil
from dask_jobqueue import PBSCluster, SGECluster, SLURMCluster
from distributed.deploy import ProcessInterface
from platformdirs import user_cache_path

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.running import ClusterSettings

_SYSTEMS: dict[str, Any] = {"slurm": SLURMCluster, "sge": SGECluster, "pbs": PBSCluster}
_NO_DASHBOARD = "127.0.0.1:0"  # Dask always opens an HTTP port, even without a dashboard


@contextmanager
def batch_cluster(settings: ClusterSettings, folder: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """A scheduler in this process, and a function that submits the batch jobs it lacks. They end with the block.

    Whoever can talk to a scheduler can run code on its workers, so all traffic uses TLS with a key made for this run.
    """
    system = _SYSTEMS[settings.system]
    submit = system.job_cls.submit_command.split()[0]
    if shutil.which(submit) is None:
        raise HtkwrapError(f"cluster.system is {settings.system}, but {submit} is not on PATH. Run on a login node.")
    interfaces = [name for name, found in psutil.net_if_addrs().items() if any(a.family == AF_INET for a in found)]
    if settings.interface not in interfaces:
        raise HtkwrapError(f"cluster.interface is '{settings.interface}'; this machine has {', '.join(interfaces)}.")
    logs = _log_folder(folder)
    refusals: list[Exception] = []

    class WatchedJob(system.job_cls):  # type: ignore[name-defined]
        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:  # Dask would only log it, and wait for ever
                refusals.append(error)
                await ProcessInterface.start(self)

        async def close(self) -> None:
            await super().close()
            await ProcessInterface.close(self)  # else the cluster's own close finds it still running, and fails

    with system(job_cls=WatchedJob, **_options(settings, logs)) as cluster:

        def replenish() -> None:
            if refusals:
                raise HtkwrapError(f"{submit} refused a job. Check the recipe's cluster section.\n{refusals[0]}")
            cluster.scale(jobs=settings.jobs)

        print(f"Submitting {settings.jobs} batch jobs. Their logs go to {logs}.", file=sys.stderr, flush=True)
        yield cluster, replenish


def _log_folder(folder: Path) -> Path:
    """dask-jobqueue puts this path into job scripts unquoted, so it must need no quotes."""
    choices = [folder / "batch-logs", user_cache_path("htkwrap") / "batch-logs"]
    for logs in choices:
        if shlex.quote(str(logs)) == str(logs) and "%" not in str(logs):
            logs.mkdir(mode=0o700, parents=True, exist_ok=True)
            return logs
    raise HtkwrapError(f"{folder}: a batch run needs a folder whose path has no spaces or special characters.")


def _options(settings: ClusterSettings, logs: Path) -> dict[str, Any]:
    def configured(name: str) -> list[str]:
        return list(dask.config.get(f"jobqueue.{settings.system}.{name}", None) or [])

    megabytes = round(settings.memory_gb * 1024)
    exports = [f"export {name}={shlex.quote(os.environ[name])}" for name in ("PATH", "HTK_BIN") if name in os.environ]
    options = {
        "job_name": "htkwrap",
        "cores": settings.cores,
        "processes": 1,  # each of its threads drives a process of its own
        "nanny": False,
        "memory": f"{megabytes * settings.cores}MiB",
        "walltime": f"{settings.minutes // 60:02}:{settings.minutes % 60:02}:00",
        "queue": settings.queue,
        "project" if settings.system == "sge" else "account": settings.account,
        "interface": settings.interface,
        "security": True,
        "shared_temp_directory": str(logs),
        "log_directory": str(logs),
        "python": shlex.quote(sys.executable),
        "job_script_prologue": [*exports, *configured("job-script-prologue")],
        "worker_extra_args": [*configured("worker-extra-args"), "--no-dashboard", "--dashboard-address", _NO_DASHBOARD],
        "scheduler_options": {"dashboard": False, "dashboard_address": _NO_DASHBOARD},
    }
    if settings.system == "sge":  # where dask-jobqueue asks for neither cores nor memory
        slots = [f"-pe {settings.parallel_environment} {settings.cores}"] if settings.cores > 1 else []
        options["job_extra_directives"] = ["-S /bin/bash", *slots, *configured("job-extra-directives")]
        options["resource_spec"] = dask.config.get("jobqueue.sge.resource-spec", None) or f"mem_free={megabytes}M"
    return options
