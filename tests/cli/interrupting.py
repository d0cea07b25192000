"""Signals at the worst moments: `python -m tests.cli.interrupting CASE FOLDER`, in a process that may crash.

A signal that comes during a kernel is handled in the first Python code that runs after it, which may be Numba's.
"""

import signal
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

import htkwrap
from htkwrap.cli import main
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.frontends.aam import kernels
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.jit import kernel
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from tests.recogniser.spoken import write_corpus


def around_a_kernel(frame):
    return frame.f_globals["__name__"].startswith(("numba", "htkwrap.signals"))


@contextmanager
def signal_at(moment, number=signal.SIGINT, inside=around_a_kernel):
    """Send the signal as the ``moment``-th function that is ``inside`` starts. Gives a list of what was sent."""
    calls, sent = count(), []

    def watch(frame, event, _):
        if event == "call" and "__name__" in frame.f_globals and inside(frame) and next(calls) == moment:
            sent.append(number)
            signal.raise_signal(number)

    sys.setprofile(watch)
    try:
        yield sent
    finally:
        sys.setprofile(None)


def stops_at_every_moment(work, number):
    work()
    for moment in count():
        try:
            with signal_at(moment, number) as sent:
                work()
        except KeyboardInterrupt:
            assert signal.getsignal(number) is signal.default_int_handler
        else:
            assert moment > 0 and not sent
            return


def every_kind_of_result(_):
    """Named tuples, plain tuples and arrays, under both signals that stop a run."""
    models = flat_start(["a", "b"], 3, 1, np.zeros(2), np.ones(2), 0.01)
    batch = BuiltinEngine().load(Ragged.of(np.random.default_rng(0).normal(size=(3, 20, 2)), np.float32))
    rows, lexicon = Ragged.of([[0, 1]] * 3), Lexicon(Ragged.of([[0], [1]]), np.arange(3))
    network = word_loop(2, with_silence=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for number in (signal.SIGINT, signal.SIGTERM):
        stops_at_every_moment(batch.moments, number)
        stops_at_every_moment(lambda: batch.reestimate(models, rows), number)
        stops_at_every_moment(lambda: batch.decode(models, lexicon, network, 1.0, 0.0), number)
        stops_at_every_moment(lambda: kernels.crop(np.zeros((9, 9), np.uint8), np.array([2 + 2j, 6 + 6j]), 1.0), number)


def compiling(_):
    """LLVM calls back into Python through ctypes, which drops exceptions."""
    double = kernel(lambda number: 2 * number)
    try:
        with signal_at(0, inside=lambda frame: frame.f_code.co_name == "_raw_object_cache_notify"):
            double(1)
    except KeyboardInterrupt:
        assert double(2) == 4
    else:
        raise AssertionError("Ctrl-C was lost")


def python(folder):
    recipe = write_corpus(folder)
    htkwrap.train(recipe, folder / "whole.model")
    with signal_at(0):
        htkwrap.train(recipe, folder / "stopped.model")


def command(folder):
    recipe = write_corpus(folder)
    htkwrap.train(recipe, folder / "whole.model")
    with signal_at(0):
        main(["train", str(recipe), "--out", str(folder / "stopped.model")])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    globals()[sys.argv[1]](Path(sys.argv[2]))
