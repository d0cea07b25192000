"""The jobs that wait for a worker, and the workers on this machine."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from htkwrap.runner.job import Job
from htkwrap.runner.process import WorkerProcess
from htkwrap.runner.worker import Reply

_JOBS_A_WORKER = 128


class Backlog:
    """Jobs grouped by shared input. Each worker keeps to one group while it can, so an input is mostly sent once.

    It holds about one group for each worker and one to spare, which bounds the coordinator's memory.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._groups: dict[str, deque[Job]] = {}
        self._claimed: set[str] = set()
        self._count = 0
        self._closed = False
        lock = threading.RLock()
        self._filled, self._emptied = threading.Condition(lock), threading.Condition(lock)

    def put(self, job: Job, seconds: float) -> bool:
        """False if there was no room in time."""
        digest = job.shared.digest

        def has_room() -> bool:
            fits = digest in self._groups or len(self._groups) <= self.workers
            return self._closed or (fits and self._count < _JOBS_A_WORKER * self.workers)

        with self._emptied:
            if not self._emptied.wait_for(has_room, seconds) or self._closed:
                return False
            self._groups.setdefault(digest, deque()).append(job)
            self._count += 1
            self._filled.notify()
            return True

    def take(self, digest: str | None, idle: bool) -> Job | None:
        """The next job for a worker that holds ``digest``. An idle worker waits for one, until the backlog closes.

        A busy worker gets one in advance only if that leaves one for each of the others.
        """
        with self._filled:
            if idle:
                self._filled.wait_for(lambda: self._count or self._closed)
            if self._closed or self._count < (1 if idle else self.workers):
                return None
            if digest is None or digest not in self._groups:
                unclaimed = next((name for name in self._groups if name not in self._claimed), None)
                digest = unclaimed or max(self._groups, key=lambda name: len(self._groups[name]))
            self._claimed.add(digest)
            job = self._groups[digest].popleft()
            if not self._groups[digest]:
                del self._groups[digest]
                self._claimed.remove(digest)
            self._count -= 1
            self._emptied.notify()
            return job

    def close(self) -> None:
        with self._filled:
            self._closed = True
            self._filled.notify_all()
            self._emptied.notify_all()


@dataclass(frozen=True)
class Coordinator:
    """The coordinator, as a pool's threads see it."""

    backlog: Backlog
    request: Callable[[Job], bytes]
    finish: Callable[[Job, Reply], None]
    abort: Callable[[Exception], None]

    def start(self, serve: Callable[..., None], *arguments: object) -> threading.Thread:
        """Run ``serve`` in a thread. If it fails, so does the run."""

        def guarded() -> None:
            try:
                serve(*arguments)
            except Exception as error:
                self.abort(error)

        thread = threading.Thread(target=guarded, name="htkwrap-pool", daemon=True)
        thread.start()
        return thread


class LocalPool:
    """One thread for each worker process, which keeps it one job ahead."""

    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._workers = [WorkerProcess() for _ in range(coordinator.backlog.workers)]
        self._threads = [coordinator.start(self._serve, worker) for worker in self._workers]

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        for thread in self._threads:
            thread.join(2)

    def _serve(self, worker: WorkerProcess) -> None:
        sent: deque[Job] = deque()
        while True:
            while len(sent) < 2 and (job := self._coordinator.backlog.take(worker.digest, idle=not sent)):
                worker.submit(job.shared, self._coordinator.request(job))
                sent.append(job)
            if not sent:
                return
            self._coordinator.finish(sent.popleft(), worker.receive())
