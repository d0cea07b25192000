"""Aligning and decoding a matrix of scores, in place of frames and Gaussians."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from tests.builtin import direct

LEXICON = Lexicon(Ragged.of([[0], [1], [2, 0], [0, 1]]), np.array([0, 1, 3, 4]), (4, 3), 3)


@pytest.mark.parametrize("seed", range(4))
def test_the_gaussians_own_scores_give_the_same_paths(seed):
    rng = np.random.default_rng(seed)
    models = direct.random_models(rng, mixtures=1 + seed, dimensions=[1, 3, 17, 50][seed])
    features = Ragged.of([rng.normal(size=(n, models.dimensions)) for n in (2, *rng.integers(20, 70, 20))], np.float32)
    sentences, batch = Ragged.of(rng.integers(0, 3, (len(features), 3))), BuiltinEngine().load(features)
    scores = batch.state_scores(models)
    assert scores.values.dtype == np.float32 and scores.lengths.tolist() == features.lengths.tolist()
    expected = logsumexp(direct.component_logs(models, features.values), axis=2)
    np.testing.assert_allclose(scores.values, expected, rtol=1e-5)

    bare = replace(models, weights=np.empty(0), means=np.empty(0), variances=np.empty(0))
    found, wanted = (
        [*each.align(own, LEXICON, sentences), *each.decode(own, LEXICON, word_loop(3, True), 2.0, -1.0)]
        for each, own in [(BuiltinEngine().load_scores(scores), bare), (batch, models)]
    )
    assert [path is None for path in found] == [path is None for path in wanted] == [True, *[False] * 20] * 2
    for ours, theirs in zip(filter(None, found), filter(None, wanted), strict=True):
        assert ours.score == pytest.approx(theirs.score, rel=1e-6)
        assert (ours.words.tolist(), ours.units.tolist()) == (theirs.words.tolist(), theirs.units.tolist())


def test_scores_that_rule_states_out_choose_the_path():
    models, states = direct.random_models(np.random.default_rng(0)), [1, 1, 2, 0, 0, 0, 3, 4]
    scores = np.where(np.eye(len(models.weights))[states], 0, -np.inf)
    lexicon = Lexicon(Ragged.of([[0], [1], [2]]), np.arange(4))
    batch = BuiltinEngine().load_scores(Ragged.of([scores], np.float32))
    [path] = batch.decode(models, lexicon, word_loop(3, with_silence=False), 1.0, -5.0)
    assert (path.words.tolist(), path.end_frames.tolist()) == ([1, 0, 2], [3, 6, 8])


def test_too_few_columns_are_refused():
    models = direct.random_models(np.random.default_rng(0))
    with pytest.raises(HtkwrapError, match="3 columns but the models have 8 states"):
        BuiltinEngine().load_scores(Ragged.of([np.zeros((9, 3))], np.float32)).align(models, LEXICON, Ragged.of([[0]]))
