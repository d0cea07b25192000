"""Ctrl-C that always stops a command."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from traceback import walk_stack
from types import FrameType

# A KeyboardInterrupt is lost, or turns into another error, while an extension loads or LLVM calls back into Python.
_UNSAFE = ("importlib._bootstrap", "llvmlite.binding")
_RETRY_SECONDS = 0.02


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Hold Ctrl-C back until the command is in code that lets KeyboardInterrupt through."""
    retries: list[threading.Timer] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        modules = (caller.f_globals.get("__name__", "") for caller, _ in walk_stack(frame))
        if not any(name.startswith(_UNSAFE) for name in takewhile(lambda name: name != __package__, modules)):
            raise KeyboardInterrupt
        retries.append(threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), number)))
        retries[-1].start()

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        for retry in retries:
            retry.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
