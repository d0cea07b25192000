"""A batch keeps its trellises and its last scores. What it has done before must never change an answer."""

from dataclasses import replace

import numpy as np
import pytest

from htkwrap.engines import protocol
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from tests.builtin import direct

LEXICON = Lexicon(Ragged.of([[0], [1], [2, 0]]), np.arange(4), (4, 3), 3)


def noise(rng, dimensions=3):
    return Ragged.of([rng.normal(size=(length, dimensions)) for length in rng.integers(25, 60, 12)], np.float32)


def without_jumps(models):
    transitions = models.transitions.copy()
    transitions[3, 1, 3] = transitions[3, 3, 1] = transitions[4, 0, 2] = 0
    return replace(models, transitions=transitions)


@pytest.mark.parametrize("seed", range(3))
def test_a_pass_is_that_of_a_fresh_batch_whatever_came_before(seed):
    rng = np.random.default_rng(seed)
    features, models = noise(rng), direct.random_models(rng)
    one, other = (Ragged.of([[3, *rng.integers(0, 3, 2), 4, 1, 3] for _ in range(12)]) for _ in range(2))
    resized, batch = direct.random_models(rng, sizes=(2, 1, 3, 3)), BuiltinEngine().load(features)
    steps = [
        (without_jumps(models), one),
        (models, one),
        (without_jumps(models), one),
        (models, other),
        (resized, other),
    ]
    for step in steps:
        found, fresh = batch.reestimate(*step), BuiltinEngine().load(features).reestimate(*step)
        assert found.log_likelihood == pytest.approx(fresh.log_likelihood, abs=1e-6)
        np.testing.assert_allclose(found.models.transitions, fresh.models.transitions, atol=1e-6)
        np.testing.assert_allclose(found.models.means, fresh.models.means, atol=1e-5)


def test_decoding_again_in_parts_or_with_other_models_is_that_of_a_fresh_batch(monkeypatch):
    rng = np.random.default_rng(0)
    features, one, other = noise(rng), direct.random_models(rng), direct.random_models(rng)

    def read(batch, models, penalty):
        return [(p.units.tolist(), p.score) for p in batch.decode(models, LEXICON, word_loop(3, True), 1.0, penalty)]

    steps, batch = [(one, 0.0), (one, 3.0), (other, 3.0)], BuiltinEngine().load(features)
    fresh = [read(BuiltinEngine().load(features), *step) for step in steps]
    assert [read(batch, *step) for step in steps] == fresh and fresh[0] != fresh[1] != fresh[2]
    monkeypatch.setattr(protocol, "MOST_SCORES", 100)
    assert [read(batch, *step) for step in steps] == fresh


@pytest.mark.parametrize("mixtures", [1, 3])
def test_a_flat_start_scores_one_state_for_all(mixtures):
    rng = np.random.default_rng(0)
    features, models = noise(rng, 5), direct.random_models(rng, mixtures=mixtures, dimensions=5)
    flat = replace(models, **{name: getattr(models, name)[[0] * 8] for name in ("weights", "means", "variances")})
    expected = np.logaddexp.reduce(direct.component_logs(flat, features.values), axis=2)
    np.testing.assert_allclose(BuiltinEngine().load(features).state_scores(flat).values, expected, rtol=1e-5)


def test_models_that_an_engine_keeps_cannot_be_edited_behind_its_back():
    rng = np.random.default_rng(0)
    models = direct.random_models(rng)
    BuiltinEngine().load(noise(rng)).decode(models, LEXICON, word_loop(3, True), 1.0, 0.0)
    with pytest.raises(ValueError, match="read-only"):
        models.means[0] = 0
