"""A real Dask scheduler and workers, on loopback."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.runner.jobs import ROOT, wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(folder, workers=2):
    """The scheduler's address, and the processes: the scheduler, then the workers."""
    processes = []

    def start(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, "--scheduler-file", contact]
        processes.append(subprocess.Popen([*command, *options], cwd=ROOT, stderr=subprocess.DEVNULL))

    contact = folder / "scheduler.json"
    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"), 60)
        yield json.loads(contact.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
