"""Finding HTK's tools and running one of them."""

import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from htkwrap.errors import HtkwrapError

TOOLS = ("HCompV", "HERest", "HVite", "HResults")
"""What the engine runs."""

# Leads the tool's process group, and kills it when its input closes: on an exception here, or on this process's death.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL -- -$$")
_LONGEST_NAP_SECONDS = 0.05


@dataclass(frozen=True)
class Usage:
    """What HTK's own processes took. ``peak_bytes`` is the resident memory of the largest.

    Linux's figure is sampled, so it can miss a process that lives for a few milliseconds.
    """

    calls: int = 0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        peak = max(self.peak_bytes, other.peak_bytes)
        return Usage(self.calls + other.calls, self.cpu_seconds + other.cpu_seconds, peak)


@dataclass(frozen=True)
class Ending:
    """``status`` is negative for a signal; ``errors`` is what the tool wrote to its standard error."""

    status: int
    errors: str
    usage: Usage
    timed_out: bool


def find_tools(names: Iterable[str] = TOOLS) -> dict[str, Path]:
    """Where each tool is: in the folder ``HTK_BIN`` if that is set, or else on ``PATH``."""
    folder = os.environ.get("HTK_BIN") or None
    found = {name: shutil.which(Path(folder, name).expanduser().absolute() if folder else name) for name in names}
    if missing := [name for name, path in found.items() if path is None]:
        if folder and (plain := [name for name in missing if Path(folder, name).expanduser().is_file()]):
            raise HtkwrapError(
                f"HTK's {', '.join(plain)} in HTK_BIN ({folder}) may not be run. Allow it with chmod +x, move HTK "
                "off a file system that is mounted noexec, or run without HTK: --engine builtin."
            )
        raise HtkwrapError(
            f"HTK's {', '.join(missing)} can't be found {f'in HTK_BIN ({folder})' if folder else 'on PATH'}. "
            "Put HTK's tools on PATH or set HTK_BIN to their folder, or run without HTK: --engine builtin."
        )
    return {name: Path(path).absolute() for name, path in found.items() if path}


def execute(command: Sequence[str], folder: Path, output: IO[bytes], patience_seconds: float | None = None) -> Ending:
    """Run a program in ``folder``. Neither it nor a child of it outlives this call, even if this process is killed.

    It is killed after ``patience_seconds``, if that is given.
    """
    environment = {name: value for name, value in os.environ.items() if name != "HCONFIG"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0) as guard:
        errors, sink = os.pipe()
        with os.fdopen(errors, "rb", buffering=0) as pipe:
            with os.fdopen(sink, "wb"):
                tool = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=environment,
                    stdin=quiet,
                    stdout=output,
                    stderr=sink,
                    process_group=guard.pid,
                )
            try:
                with _deadline(guard.pid, patience_seconds) as passed:
                    text, peak = _watch(tool.pid, pipe)
                    _, status, used = os.wait4(tool.pid, 0)
            except BaseException:
                os.killpg(guard.pid, signal.SIGKILL)
                tool.wait()
                raise
    tool.returncode = os.waitstatus_to_exitcode(status)
    # Linux starts a child's ru_maxrss at its parent's, so there the samples are the only true figure.
    usage = Usage(1, used.ru_utime + used.ru_stime, peak if sys.platform == "linux" else used.ru_maxrss)
    return Ending(tool.returncode, text.decode(errors="replace"), usage, passed.is_set())


@contextmanager
def _deadline(group: int, seconds: float | None) -> Iterator[threading.Event]:
    """Kills a process group, and sets the event, if the block lasts longer than ``seconds``."""
    passed = threading.Event()
    if seconds is None:
        yield passed
        return

    def kill() -> None:
        passed.set()
        os.killpg(group, signal.SIGKILL)

    timer = threading.Timer(seconds, kill)
    timer.start()
    try:
        yield passed
    finally:
        timer.cancel()
        timer.join()


def _watch(pid: int, pipe: IO[bytes]) -> tuple[bytes, int]:
    """Read a process's pipe to its end, and meanwhile its high-water mark of memory."""
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    text, peak, nap = b"", 0, 0.001
    while True:
        with suppress(OSError):
            if found := re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes()):
                peak = max(peak, 1024 * int(found[1]))
        if poller.poll(1000 * nap):
            if not (chunk := pipe.read(1 << 16)):
                return text, peak
            text += chunk
        nap = min(1.5 * nap, _LONGEST_NAP_SECONDS)
