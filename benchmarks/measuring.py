"""Running a command and measuring all of its processes."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

HTKWRAP = (sys.executable, "-m", "htkwrap")


@dataclass(frozen=True)
class Cost:
    """CPU time is that of the command and its descendants. Resident memory is sampled every 20 ms."""

    wall_seconds: float
    cpu_seconds: float
    own_bytes: int
    child_bytes: int

    @property
    def peak_bytes(self) -> int:
        return max(self.own_bytes, self.child_bytes)


def measure(command: Sequence[object], **options) -> Cost:
    """Run a command to its end; raise with its output if it fails."""
    peaks, ended = [0, 0], threading.Event()

    def watch(pid: int) -> None:
        while not ended.wait(0.02):
            with suppress(psutil.Error):
                own = psutil.Process(pid)
                for process in (own, *own.children()):
                    peaks[process is not own] = max(peaks[process is not own], process.memory_info().rss)

    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, **options)
        threading.Thread(target=watch, args=[process.pid], daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        ended.set()
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{log.read().decode()[-3000:]}")
    return Cost(wall_seconds, usage.ru_utime + usage.ru_stime, *peaks)
