"""The coordinator: runs the jobs that the run folder lacks, and records each as it ends."""

import pickle
import shutil
import signal
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from typing import Self

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.running import ClusterSettings
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Job, Workspace
from htkwrap.runner.pool import Backlog, Coordinator, LocalPool
from htkwrap.runner.process import available_cores
from htkwrap.runner.progress import TICK_SECONDS, Progress
from htkwrap.runner.status import Failure, failure_digest
from htkwrap.runner.store import cannot_write
from htkwrap.runner.worker import Reply, Request

MAX_FAILED_FOLDERS = 100


class Runner:
    """A context manager. Workers start with the first job that has no record, and end with the block.

    Jobs go to the Dask scheduler at the address ``scheduler``, or else to the ``cluster``, or else to this machine.
    """

    def __init__(
        self,
        folder: RunFolder,
        workers: int | None = None,
        scheduler: str | None = None,
        cluster: ClusterSettings | None = None,
    ) -> None:
        if scheduler or cluster:
            _require("distributed", *([] if scheduler else ["dask_jobqueue", "cryptography"]))
        self._folder, self._status = folder, folder.status
        self._scheduler, self._cluster = scheduler, cluster
        # With Dask, one thread takes all the jobs, and the scheduler shares them out.
        self._backlog = Backlog(1 if scheduler or cluster else workers or available_cores())
        self._progress = Progress(folder)
        self._cleanup = ExitStack()
        self._started = False
        self._seen = 0
        self._first_key: str | None = None
        self._changed = threading.Condition()  # guards the status and all that follows
        self._waiting: Counter[str] = Counter()  # how often each unfinished key has occurred
        self._failed: set[str] = set()
        self._error: Exception | None = None

    @property
    def failures(self) -> list[Failure]:
        """The jobs that have failed, in every call of ``run`` so far."""
        return self._status.failures

    def expect(self, total: int) -> None:
        """Set or revise the planned number of jobs, over all stages, recorded or not."""
        self._status.total = max(total, self._seen)

    def run(self, jobs: Iterable[Job]) -> None:
        """Return when each job has a record or has failed. ``jobs`` is read only a little ahead of the workers."""
        for job in jobs:
            if self._admit(job):
                if not self._started:
                    self._start()
                while not self._backlog.put(job, TICK_SECONDS):
                    self._tick()
            self._tick()
        while self._waiting:
            with self._changed:
                self._changed.wait_for(lambda: not self._waiting or self._error, TICK_SECONDS)
            self._tick()

    def raise_failures(self) -> None:
        """Raise an error that gives the causes, if any job failed."""
        if self.failures:
            raise HtkwrapError(
                f"{self._status.failed:,} of {self._status.total:,} jobs failed. Running the same command again "
                f"does only what is missing.\n{failure_digest(self.failures)}"
            )

    def __enter__(self) -> Self:
        self._status.state = "running"
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._backlog.close()
        self._cleanup.close()
        with suppress(OSError):
            (self._folder.path / "htk").rmdir()
        if self.failures and kind in (None, HtkwrapError):
            self._status.state = "failed"
        elif kind is not None:
            self._status.state = "stopped"
        else:
            self._status.state, self._status.total = "finished", self._seen

    def _admit(self, job: Job) -> bool:
        """Count a job, and say whether it has to run."""
        self._first_key = self._first_key or job.key
        self._seen += (count := 1 + len(job.also))
        if job.reuse_key:
            self._folder.store.want(job.reuse_key)
        with self._changed:
            self.expect(self._status.total)
            if job.key in self._failed:
                self._status.failed += count
            elif job.key not in self._waiting and job.key in self._folder.store:
                self._status.done += count
            else:
                self._waiting[job.key] += count
            return self._waiting[job.key] == count

    def _start(self) -> None:
        self._started = True
        coordinator = Coordinator(self._backlog, self._request, self._finish, self._abort)
        self._cleanup.callback(self._progress.close)
        if self._scheduler or self._cluster:
            from htkwrap.runner.dask_pool import dask_pool

            self._cleanup.enter_context(dask_pool(coordinator, self._folder.path, self._scheduler, self._cluster))
        else:
            self._cleanup.enter_context(closing(LocalPool(coordinator)))
        self._progress.begin()

    def _tick(self) -> None:
        if self._error is not None:
            raise self._error
        self._progress.tick()

    def _request(self, job: Job) -> bytes:
        store = self._folder.store
        saved = store.saved(job.reuse_key) if job.reuse_key else None
        request = Request(
            job.function,
            job.arguments,
            Workspace(self._folder.job_folder(job), saved),
            keep_folder=self._folder.keep.htk_files or job.key == self._first_key,
            room_bytes=store.room_bytes if job.reuse_key else 0,
        )
        return pickle.dumps(request, pickle.HIGHEST_PROTOCOL)

    def _finish(self, job: Job, reply: Reply) -> None:
        if reply.disk_full:
            raise cannot_write(self._folder.path, reply.failure)
        if job.reuse_key and reply.saved:
            self._folder.store.save(job.reuse_key, reply.saved)
        for key, record in zip((job.key, *job.also), reply.records, strict=False):
            self._folder.store.add(key, record)
        if not reply.records and len(self.failures) >= MAX_FAILED_FOLDERS and not self._folder.keep.htk_files:
            shutil.rmtree(self._folder.job_folder(job), ignore_errors=True)
        with self._changed:
            if not reply.records:
                self._failed.add(job.key)
                self.failures.append(Failure(job.label, reply.failure))
                self._status.failed += self._waiting[job.key]
            else:
                self._status.done += self._waiting[job.key]
            self._progress.ran += 1 + len(job.also)
            del self._waiting[job.key]
            if not self._waiting:
                self._changed.notify()

    def _abort(self, error: Exception) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify()
        self._backlog.close()


def _require(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise HtkwrapError(
            f"Running on a cluster needs {missing[0]}, from the extra htkwrap[cluster]. In the clone, run: "
            "pip install -e '.[cluster]'"
        )
