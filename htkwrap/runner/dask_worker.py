"""What runs inside a Dask worker.

Its threads pass jobs to the same worker processes as a local run uses, so a crash, a stop or the death of the
Dask worker ends the same way.
"""

import weakref
from collections import deque

from htkwrap.errors import HtkwrapError
from htkwrap.runner.job import Shared
from htkwrap.runner.process import Stopped, WorkerProcess
from htkwrap.runner.worker import Reply
from htkwrap.version import __version__

_groups: "weakref.WeakValueDictionary[str, WorkerGroup]" = weakref.WeakValueDictionary()


class WorkerGroup:
    """One run's processes on one Dask worker. They end when Dask drops this object, as it does when the
    coordinator goes, however that comes about."""

    def __init__(self, run: str) -> None:
        self.run = run
        self.idle: deque[WorkerProcess] = deque()
        self.everyone: list[WorkerProcess] = []
        self.stop = weakref.finalize(self, _stop, self.everyone)

    def __reduce__(self) -> tuple:
        return group_of, (self.run,)


def group_of(run: str) -> WorkerGroup:
    return _groups.setdefault(run, WorkerGroup(run))


def dismiss(run: str) -> None:
    group_of(run).stop()


def perform(group: WorkerGroup, shared: Shared, request: bytes, version: str) -> Reply:
    if version != __version__:
        raise HtkwrapError(f"A Dask worker has htkwrap {__version__}, and this machine {version}. Install the same.")
    try:
        worker = group.idle.pop()
    except IndexError:
        worker = WorkerProcess()
        group.everyone.append(worker)
    try:
        if not group.stop.alive:
            raise Stopped
        worker.submit(shared, request)
        reply = worker.receive()
    except Stopped:
        return Reply(failure="The run was stopped.")
    group.idle.append(worker)
    return reply


def _stop(workers: list[WorkerProcess]) -> None:
    for worker in workers:
        worker.stop()
