"""Likelihoods far apart, and long utterances: neither may change an answer or lose an utterance."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from tests.builtin import direct


def forward_log(models, units, frames):
    """The forward algorithm in float64 logs, for left-to-right models."""
    densities = logsumexp(direct.component_logs(models, frames), axis=2)
    places = [(unit, row) for unit in units for row in range(1, models.sizes[unit] + 1)]
    pool = [models.states[unit, row - 1] for unit, row in places]
    stay, move = np.log([models.transitions[unit, row, row : row + 2] for unit, row in places]).T
    alpha = np.where(np.arange(len(pool)) == 0, densities[0, pool], -np.inf)
    for row in densities[1:]:
        alpha = np.logaddexp(alpha + stay, np.append(-np.inf, (alpha + move)[:-1])) + row[pool]
    return alpha[-1] + move[-1]


@pytest.mark.parametrize("kind", ["plain", "outliers", "sharp", "far"])
def test_a_wrong_transcript_under_extreme_likelihoods_keeps_its_exact_likelihood(kind):
    rng = np.random.default_rng(1)
    models = direct.random_models(rng, sizes=(3, 3, 3, 3), dimensions=20)
    utterances = [rng.normal(size=(length, 20)).astype(np.float32) for length in (700, 333, 120)]
    transcripts = [rng.integers(0, 3, count) for count in (100, 20, 40)]
    if kind == "sharp":
        models = replace(models, variances=models.variances * 1e-5)
    for frames in utterances:
        frames[::37] *= 300 if kind == "outliers" else 1
        frames += 1000 if kind == "far" else 0
    batch = BuiltinEngine().load(Ragged.of(utterances, np.float32))
    result = batch.reestimate(models, Ragged.of(transcripts))
    expected = sum(forward_log(models, *pair) for pair in zip(transcripts, utterances, strict=True)) / 1153
    assert result.used.all()
    assert result.log_likelihood == pytest.approx(expected, rel=2e-6)
    assert np.isfinite(result.models.means).all() and (result.models.variances > 0).all()
    lexicon = Lexicon(Ragged.of([[0], [1], [2]]), np.arange(4))
    aligned, decoded = (
        batch.align(models, lexicon, Ragged.of(transcripts)),
        batch.decode(models, lexicon, word_loop(3, False), 0, 0),
    )
    for forced, free, frames in zip(aligned, decoded, utterances, strict=True):
        assert forced.end_frames[-1] == free.end_frames[-1] == len(frames)
        assert forced.score <= free.score


def test_a_frame_that_overflows_float32_loses_no_utterance():
    rng = np.random.default_rng(2)
    models, frames = direct.random_models(rng), rng.normal(size=(3, 40, 3))
    frames[0, 20] = 1e19
    result = BuiltinEngine().load(Ragged.of(frames, np.float32)).reestimate(models, Ragged.of([[3, 1, 2, 3]] * 3))
    assert result.used.all()
    assert not np.isnan(result.models.variances).any()


def test_an_utterance_past_the_limit_is_refused():
    models = flat_start(["a"], 3, 1, np.zeros(1), np.ones(1), 0.01)
    batch = BuiltinEngine().load(Ragged.of([np.zeros((100_000, 1))], np.float32))
    with pytest.raises(HtkwrapError, match="100,000 frames"):
        batch.reestimate(models, Ragged.of([np.zeros(10_000)]))
    with pytest.raises(HtkwrapError, match="100,000 frames"):
        batch.align(models, Lexicon(Ragged.of([[0]]), np.arange(2)), Ragged.of([np.zeros(10_000)]))
