"""Holding Ctrl-C and SIGTERM back from code that an exception would crash."""

import inspect
import threading

# The wrappers in `signal` try to turn each handler into an enum member, which takes longer than a small kernel.
from _signal import SIGINT, SIGTERM, getsignal, signal
from collections.abc import Callable
from types import FrameType
from typing import Any

_SIGNALS = SIGINT, SIGTERM  # a run gives SIGTERM the handler of Ctrl-C


class _Holder:
    """Stands in for the signals' handlers, and notes what arrives."""

    __slots__ = "handlers", "held", "holding"

    def __init__(self) -> None:
        self.handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}
        self.held: list[int] = []
        self.holding = True

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.holding:
            self.held.append(number)
        else:  # another signal's exception came before this one's handler was put back
            self.handlers[number](number, frame)

    def deliver(self) -> None:
        while self.held:
            number = self.held.pop(0)
            self.handlers[number](number, inspect.currentframe())


def call_holding(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call ``function``, and only then the handlers of the signals that came meanwhile."""
    if not _in_main_thread():
        return function(*arguments, **keywords)
    holder = _Holder()
    try:
        for number in _SIGNALS:
            if callable(handler := getsignal(number)):
                holder.handlers[number] = handler
                signal(number, holder)
        return function(*arguments, **keywords)
    finally:
        holder.holding = False
        for number, handler in holder.handlers.items():
            signal(number, handler)
        holder.deliver()


def deliver_held() -> None:
    """Handle the signals that are being held, at a point where an exception is safe."""
    for number in _SIGNALS:
        if isinstance(holder := getsignal(number), _Holder) and _in_main_thread():
            holder.deliver()


def _in_main_thread() -> bool:
    """Python runs signal handlers only in the main thread."""
    return threading.get_ident() == threading.main_thread().ident
