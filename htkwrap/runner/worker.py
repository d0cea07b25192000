"""The program that a worker process runs: requests come in on standard input, replies go out on standard output.

It leads a process group of its own. When its input closes, which even a SIGKILL of the coordinator brings about,
it kills that group: itself and any HTK tool that it started.
"""

import errno
import gc
import os
import pickle
import shutil
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.runner.job import Outcome, Workspace
from htkwrap.runner.store import as_json

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LEAST_FREE_BYTES = 1 << 16
_MESSAGE_CHARACTERS = 4000


@dataclass(frozen=True)
class Request:
    """A job without its shared input. ``room_bytes`` is the most that is worth sending back as ``saved``."""

    function: Callable[[Any, Any, Workspace], Outcome]
    arguments: Any
    workspace: Workspace
    keep_folder: bool
    room_bytes: float


class Reply(NamedTuple):
    """A job's records as JSON, or the reason why there are none."""

    records: tuple[str, ...] = ()
    saved: bytes | None = None
    failure: str = ""
    disk_full: bool = False


def kill_group(pid: int) -> None:
    """Kill a worker and whatever it started."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    else:
        import psutil

        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(pid)
            for process in (*worker.children(recursive=True), worker):
                process.kill()


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a job prints stays out of the replies
    inbox: SimpleQueue[tuple[bytes | None, bytes]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    shared = packed = None
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # the first job imports the libraries, whose many objects are not garbage
    while True:
        sent, request = inbox.get()
        if sent is not None:
            shared, packed, sent = None, sent, None
        try:
            if packed is not None:
                shared, packed = pickle.loads(packed), None
            reply = _perform(shared, pickle.loads(request))
        except (Exception, SystemExit) as error:
            reply = Reply(failure=_describe(error), disk_full=isinstance(error, OSError) and error.errno in _FULL)
        gc.set_threshold(*usual)
        try:
            pickle.dump(tuple(reply), replies)
            replies.flush()
        except OSError:
            kill_group(os.getpid())


def _listen(requests: BinaryIO, inbox: SimpleQueue) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        kill_group(os.getpid())


def _perform(shared: Any, request: Request) -> Reply:
    folder = request.workspace.folder
    if not folder.parents[1].is_dir():  # a cluster's node that doesn't see the run folder
        with TemporaryDirectory() as scratch:
            workspace = replace(request.workspace, folder=Path(scratch, "htk", folder.name))
            return _perform(shared, replace(request, workspace=workspace))
    shutil.rmtree(folder, ignore_errors=True)  # what this same job left when it failed or was killed
    try:
        outcome = request.function(shared, request.arguments, request.workspace)
    finally:
        _check_room(folder)
    saved = outcome.saved if outcome.saved is not None and len(outcome.saved) <= request.room_bytes else None
    records = tuple(map(as_json, (outcome.record, *outcome.also)))
    if not request.keep_folder:
        shutil.rmtree(folder, ignore_errors=True)
    return Reply(records, saved)


def _check_room(folder: Path) -> None:
    """HTK doesn't check its writes, so nothing that it made on a full disk is trusted."""
    if folder.exists() and (usage := shutil.disk_usage(folder)).total and usage.free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def _describe(error: BaseException) -> str:
    if isinstance(error, HtkwrapError | OSError):
        return str(error)[:_MESSAGE_CHARACTERS]
    if isinstance(error, MemoryError):
        return "Out of memory. Try fewer --jobs."
    return "".join(traceback.format_exception(error, limit=-4)).rstrip()[-_MESSAGE_CHARACTERS:]
