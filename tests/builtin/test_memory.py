"""Utterances that are too long, and other lack of memory. The features are synthetic."""

import pickle
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.engines.builtin import alignment, band, decoder
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.errors import UtteranceTooLong
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from tests.recogniser.spoken import say, write_corpus

MODELS = flat_start(["a"], 3, 1, np.zeros(1), np.ones(1), 0.01)
STEPS = ["reestimate", "align", "decode"]


@contextmanager
def only_spare(megabytes):
    """As `ulimit -v` does."""
    if sys.platform != "linux":
        pytest.skip("needs a limit on address space")
    import resource

    earlier = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (megabytes << 20), earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, earlier)


def perform(step, frames, words):
    """Utterances of these many frames and words. The word network has as many words as the longest."""
    batch = BuiltinEngine().load(Ragged.of([np.zeros((count, 1)) for count in frames], np.float32))
    rows = Ragged.of([np.zeros(count) for count in words])
    lexicon = Lexicon(Ragged.of([[0]] * max(words)), np.arange(max(words) + 1))
    if step == "reestimate":
        return batch.reestimate(MODELS, rows)
    if step == "align":
        return batch.align(MODELS, lexicon, rows)
    return batch.decode(MODELS, lexicon, word_loop(max(words), with_silence=False), 1.0, 0.0)


@pytest.mark.parametrize("step", STEPS)
def test_the_largest_utterance_is_blamed_and_its_memory_is_given_back(step):
    perform(step, [30], [2])  # compiles
    before = psutil.Process().memory_info().vms
    with only_spare(600), pytest.raises(UtteranceTooLong) as caught:
        perform(step, [30, 30_000, 50_000, 30], [2, 3_000, 3_000, 2])
    assert caught.value.row == 2
    caught.match(r"^An utterance has 50,000 frames.* needs about \d\.\d GB.* Cut it into shorter ones")
    assert psutil.Process().memory_info().vms - before < 100 << 20


@pytest.mark.parametrize("step", ["reestimate", "align"])
def test_the_largest_utterance_past_the_limit_is_refused_with_an_error_that_pickles(step):
    with pytest.raises(UtteranceTooLong, match=r"100,000 frames and 30,000 states.*500,000,000") as caught:
        perform(step, [30, 90_000, 100_000], [2, 10_000, 10_000])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.row, str(copy)) == (2, f"An utterance {caught.value.problem}")


def run_out(*_, **__):
    raise MemoryError


@pytest.mark.parametrize("step", STEPS)
def test_a_short_utterance_is_not_blamed(step, monkeypatch):
    for module, name in [(band, "accumulate"), (alignment, "align"), (decoder, "decode")]:
        monkeypatch.setattr(module, name, run_out)
    with pytest.raises(MemoryError):
        perform(step, [300], [20])


def test_train_gives_the_size_and_the_remedy(tmp_path):
    utterances = [say(seed) for seed in range(20)]
    htkwrap.train(write_corpus(tmp_path, utterances), tmp_path / "short.model")  # compiles
    long = say(0, words=["MEEK"] * 1000)
    recipe = write_corpus(tmp_path, [*utterances, long])
    with only_spare(300):
        result = CliRunner().invoke(main, ["train", str(recipe), "--out", str(tmp_path / "long.model")])
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and f"has {len(long[1]):,} frames" in line and "Cut it into shorter ones" in line
    assert "u20" in line


def test_any_other_lack_of_memory_is_one_line(monkeypatch):
    monkeypatch.setattr("htkwrap.check", run_out)
    result = CliRunner().invoke(main, ["check", "demo"])
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and line.startswith("Error: Out of memory.")
