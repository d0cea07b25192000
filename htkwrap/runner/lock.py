"""One process at a time in a folder, also where the file system has no ``flock``.

A process takes the ``flock`` if there is one, and in any case leaves a *claim*: an empty file whose name says who
it is. It goes on only if it then finds no claim of another living process, so of two that start together at most
one does. No name is used twice, so the claim of a killed process can be deleted without a race.

filelock's own substitute, SoftFileLock, takes over from a killed process only with an atomic exchange of two names.
Where the file system lacks that too, the folder would stay blocked.
"""

import errno
import os
import random
import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from htkwrap.errors import HtkwrapError

_NO_FLOCK = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP}
_PATIENCE_SECONDS = 0.5  # `is_locked`, or a process that gives way, is there for only an instant
_CLAIM = r"\.(flock|plain)-(\d{1,9})-(-?\d+)-[0-9a-f]+@(.*)"


@dataclass(frozen=True)
class _Claim:
    path: Path
    with_flock: bool
    pid: int
    start_seconds: int
    host: str


@contextmanager
def locked(folder: Path, name: str, *, wait: bool = False) -> Iterator[None]:
    """Hold the lock ``folder / name``. If it is taken, refuse, or ``wait`` as long as its holder is known to live."""
    path, deadline = folder / name, time.monotonic() + _PATIENCE_SECONDS
    while True:
        with ExitStack() as stack:
            try:
                with_flock = _take_flock(path, stack)
            except Timeout:
                rivals = []
            else:
                rivals = _stake_claim(path, with_flock, stack)
                if not rivals:
                    yield
                    return
        if time.monotonic() > deadline:
            if elsewhere := [claim for claim in rivals if claim.host != _host()]:
                raise _held_elsewhere(folder, elsewhere[0])
            if not wait:
                raise HtkwrapError(
                    f"{folder}: another run is using this folder. Wait for it (`htkwrap status` shows its progress), "
                    "or choose another folder."
                )
        time.sleep(random.SystemRandom().uniform(0.02, 0.1))  # two that gave way to each other must not meet again


def is_locked(folder: Path, name: str) -> bool:
    """Whether a process holds the lock, or may hold it from another machine."""
    path = folder / name
    with ExitStack() as stack:
        try:
            with_flock = path.exists() and _take_flock(path, stack)
        except Timeout:
            return True
        return path.parent.is_dir() and not all(_has_ended(claim, with_flock) for claim in _claims(path))


def _take_flock(path: Path, stack: ExitStack) -> bool:
    """False if the file system has none. Raises Timeout if it is taken."""
    try:
        stack.enter_context(FileLock(path, timeout=0, fallback_to_soft=False))
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        return False
    return True


def _stake_claim(path: Path, with_flock: bool, stack: ExitStack) -> list[_Claim]:
    """Leave a claim until ``stack`` closes. Returns those of other processes that may be alive."""
    who = f"{os.getpid()}-{_start_seconds(psutil.Process())}-{secrets.token_hex(4)}@{_host()}"
    own = path.with_name(f"{path.name}.{'flock' if with_flock else 'plain'}-{who}")
    stack.callback(own.unlink, missing_ok=True)
    own.touch()
    rivals = []
    for claim in (claim for claim in _claims(path) if claim.path != own):
        if _has_ended(claim, with_flock):
            claim.path.unlink(missing_ok=True)
        else:
            rivals.append(claim)
    return rivals


def _claims(path: Path) -> Iterator[_Claim]:
    for entry in sorted(path.parent.iterdir()):
        if found := re.fullmatch(re.escape(path.name) + _CLAIM, entry.name):
            yield _Claim(entry, found[1] == "flock", int(found[2]), int(found[3]), found[4])


def _has_ended(claim: _Claim, we_have_flock: bool) -> bool:
    """Whether the claim's process is known to have ended. A process that started later may have its id."""
    if claim.with_flock and we_have_flock:
        return True
    if claim.host != _host():
        return False
    try:
        process = psutil.Process(claim.pid)
        return process.status() == psutil.STATUS_ZOMBIE or abs(_start_seconds(process) - claim.start_seconds) > 1
    except psutil.Error:  # it is gone, or another user's and hidden
        return not psutil.pid_exists(claim.pid)


def _start_seconds(process: psutil.Process) -> int:
    """Counted from the machine's start, so that setting the clock doesn't change it."""
    boot = psutil.boot_time()
    return round(process.create_time() - boot)


def _host() -> str:
    """The machine's name and, as containers may share one, the namespace in which process ids hold."""
    name = re.sub(r"[^A-Za-z0-9.-]", "-", socket.gethostname())[:64]
    with suppress(OSError):
        name += f"+{Path('/proc/self/ns/pid').stat().st_ino}"
    return name


def _held_elsewhere(folder: Path, claim: _Claim) -> HtkwrapError:
    return HtkwrapError(
        f"{folder}: process {claim.pid} on {claim.host.partition('+')[0]} is using this folder, or was killed while "
        "using it. Without file locks, that can't be told from here. Wait for it or, if it has ended, delete "
        f"{claim.path} and run the command again."
    )
