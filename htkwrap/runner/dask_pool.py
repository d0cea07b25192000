"""Jobs on a Dask cluster."""

import pickle
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic

import dask
from distributed import Client, Future, KilledWorker

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.running import ClusterSettings
from htkwrap.runner import dask_worker
from htkwrap.runner.job import Job
from htkwrap.runner.pool import Coordinator
from htkwrap.runner.worker import Reply
from htkwrap.version import __version__

CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_RECOUNT_SECONDS = 2
_JOBS_A_THREAD = 3  # are submitted in advance, so that no thread waits for a round trip
_DASK_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "2GB"}  # shared inputs are in the graph by design


@contextmanager
def dask_pool(
    coordinator: Coordinator, folder: Path, scheduler: str | None, settings: ClusterSettings | None
) -> Iterator[None]:
    """Serve the coordinator from the scheduler at this address or, without one, from batch jobs."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_DASK_SETTINGS))
        if not scheduler and settings is not None:
            from htkwrap.runner.batch_systems import batch_cluster

            cluster, replenish = stack.enter_context(batch_cluster(settings, folder))
            client = stack.enter_context(Client(cluster, set_as_default=False))
            pool = _DaskPool(coordinator, client, replenish)
        else:
            pool = _DaskPool(coordinator, stack.enter_context(_connect(scheduler)), lambda: None)
        stack.callback(pool.close)
        yield


def _connect(address: str | None) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise HtkwrapError(
            f"No Dask scheduler answers at '{address}' ({error}). Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786."
        ) from None


class _DaskPool:
    """``replenish`` asks for workers in place of those that have gone."""

    def __init__(self, coordinator: Coordinator, client: Client, replenish: Callable[[], None]) -> None:
        self._coordinator, self._client, self._replenish = coordinator, client, replenish
        self._run = secrets.token_hex(8)
        self._group = client.submit(dask_worker.group_of, self._run, pure=False)
        self._digest: str | None = None
        self._shared: Future | None = None
        self._submitted: dict[Future, Job] = {}
        self._ended: SimpleQueue[Future] = SimpleQueue()
        self._threads = -1
        self._next_count = 0.0
        self._closing = threading.Event()
        self._thread = coordinator.start(self._serve)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1)
        with suppress(Exception):  # the scheduler may be what failed
            self._client.run(dask_worker.dismiss, self._run, on_error="ignore", callback_timeout=3)

    def _serve(self) -> None:
        try:
            while not self._closing.is_set():
                self._count_threads()
                while len(self._submitted) < _JOBS_A_THREAD * max(1, self._threads) and (
                    job := self._coordinator.backlog.take(self._digest, idle=not self._submitted)
                ):
                    self._submit(job)
                self._collect()
        except HtkwrapError:
            raise
        except Exception as error:
            raise HtkwrapError(
                f"The Dask cluster failed: {error!r}. Check that its scheduler is running and that its workers have "
                f"htkwrap {__version__}, then run the same command again: finished jobs are kept."
            ) from error

    def _count_threads(self) -> None:
        if monotonic() >= self._next_count:
            self._next_count = monotonic() + _RECOUNT_SECONDS
            self._replenish()
            before, self._threads = self._threads, sum(self._client.nthreads().values())
            if before and not self._threads:
                print("Waiting for Dask workers.", file=sys.stderr, flush=True)

    def _submit(self, job: Job) -> None:
        if job.shared.digest != self._digest:
            # A task, not scattered data: the scheduler can then make it again if the workers that hold it die.
            packed = pickle.dumps(job.shared, pickle.HIGHEST_PROTOCOL)
            self._digest, self._shared = job.shared.digest, self._client.submit(pickle.loads, packed, pure=False)
        request = self._coordinator.request(job)
        future = self._client.submit(dask_worker.perform, self._group, self._shared, request, __version__, pure=False)
        self._submitted[future] = job
        future.add_done_callback(self._ended.put)

    def _collect(self) -> None:
        """Record the jobs that have ended, with one round trip for all."""
        try:
            futures = [self._ended.get(timeout=_POLL_SECONDS)]
        except Empty:
            return
        futures += [self._ended.get() for _ in range(self._ended.qsize())]
        try:
            replies = self._client.gather(futures)
        except KilledWorker:
            replies = map(_reply, futures)
        for future, reply in zip(futures, replies, strict=True):
            self._coordinator.finish(self._submitted.pop(future), reply)
            future.release()


def _reply(future: Future) -> Reply:
    try:
        return future.result()
    except KilledWorker:
        return Reply(failure="Several Dask workers died while they had this job. See their logs.")
