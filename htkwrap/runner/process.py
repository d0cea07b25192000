"""Starting a worker process, and talking to it.

It is a fresh interpreter: it holds none of the coordinator's memory and never imports the user's script.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from htkwrap.runner.job import Shared
from htkwrap.runner.worker import Reply, kill_group

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from htkwrap.runner.worker import main; main()"
_THREAD_POOLS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
# glibc would hand each large array's memory back to the system, and then clearing it again takes a sixth of some jobs.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_TRIES = 2


class Stopped(Exception):
    """The worker was stopped on purpose."""


def available_cores() -> int:
    """The cores that this process may use: its CPU affinity, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota // period))
    return cores


class WorkerProcess:
    """Answers requests in order. It starts with the first, and again if it dies.

    One thread submits and receives; any thread may stop it.
    """

    def __init__(self) -> None:
        self.digest: str | None = None
        """The digest of the shared input that the process holds."""
        self._process: subprocess.Popen | None = None
        self._unanswered: deque[tuple[Shared, bytes]] = deque()
        self._lock = threading.Lock()
        self._stopped = False

    def submit(self, shared: Shared, request: bytes) -> None:
        """Queue a pickled ``Request``."""
        self._unanswered.append((shared, request))
        if self._process is not None:
            self._send(self._process, shared, request)
        else:
            self._start()

    def receive(self) -> Reply:
        """The reply to the oldest request. If the process dies on it, a new one tries once more."""
        for _ in range(_TRIES):
            process = self._process or self._start()
            try:
                reply = Reply(*pickle.load(process.stdout))  # type: ignore[arg-type]
                break
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                self._end()
                reply = Reply(failure=_death_message(process.wait()))
        self._unanswered.popleft()
        return reply

    def stop(self) -> None:
        self._stopped = True
        self._end()

    def _start(self) -> subprocess.Popen:
        with self._lock:
            if self._stopped:
                raise Stopped
            process = self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=KEEP_MEMORY | os.environ | {f"{pool}_THREADS": "1" for pool in _THREAD_POOLS},
                process_group=0 if os.name == "posix" else None,
            )
        self.digest = None
        for shared, request in self._unanswered:
            self._send(process, shared, request)
        return process

    def _send(self, process: subprocess.Popen, shared: Shared, request: bytes) -> None:
        packed = None if shared.digest == self.digest else pickle.dumps(shared.value, pickle.HIGHEST_PROTOCOL)
        self.digest = shared.digest
        with suppress(OSError, ValueError):  # ``receive`` finds out that it is dead
            pickle.dump((packed, request), process.stdin)  # type: ignore[arg-type]
            process.stdin.flush()  # type: ignore[union-attr]

    def _end(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is not None:
                kill_group(process.pid)
                process.wait()
                with suppress(OSError), process:  # closes the pipes
                    pass


def _death_message(status: int) -> str:
    how = f"with exit status {status}" if status >= 0 else f"of the signal '{signal.strsignal(-status)}'"
    return f"The worker died {_TRIES} times on this job, last {how}. If memory ran out, try fewer --jobs."
