"""Bands make passes quicker, and may not change an answer or lose an utterance. The features are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

from htkwrap.corpus.synthetic import synthesise
from htkwrap.engines.builtin import band
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.edits import flat_start
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import SyntheticSettings
from htkwrap.recipe.recogniser import ModelSettings
from htkwrap.recogniser.schedule import FlatStart, Reestimate
from htkwrap.recogniser.training import TrainingSet, train
from htkwrap.recogniser.vocabulary import Vocabulary
from tests.builtin import direct


@pytest.mark.parametrize("seed", range(3))
def test_bands_change_nothing_among_empty_short_and_changing_utterances(seed):
    rng = np.random.default_rng(seed)
    truth = direct.random_models(rng, sizes=(3, 2, 4, 3), dimensions=7, spread=2.0)
    rows = [[3, *rng.choice([0, 1, 2, 4], rng.integers(1, 40)), 3] for _ in range(40)]
    frames = spoken(rng, truth, rows)
    frames[0], frames[7], frames[-1], rows[3] = frames[0][:0], frames[7][:3], frames[-1][:0], []
    banded, whole = (BuiltinEngine(on).load(Ragged.of(frames, np.float32)) for on in (True, False))
    models = replace(truth, means=truth.means + rng.normal(0, 0.5, truth.means.shape))
    for number in range(8):
        if number == 5:
            rows[3], rows[4], rows[5], rows[6] = rows[2], [], rows[5][::-1], [*rows[6], 0, 1]
        found, exact = (batch.reestimate(models, Ragged.of(rows)) for batch in (banded, whole))
        assert found.used.tolist() == exact.used.tolist() and exact.used.sum() >= 34
        assert found.log_likelihood == pytest.approx(exact.log_likelihood, abs=1e-5)
        np.testing.assert_allclose(found.models.means, exact.models.means, atol=1e-3)
        models = exact.models


def spoken(rng, truth, rows, noise=1.0):
    """Synthetic frames in which each state of each row of models lasts from one to seven frames."""
    spelt = [truth.states[row][truth.states[row] >= 0] for row in rows]
    states = [np.repeat(own, rng.integers(1, 8, len(own))) for own in spelt]
    return [truth.means[own, 0] + rng.normal(0, noise, (len(own), truth.dimensions)) for own in states]


@pytest.mark.parametrize("seed", range(2))
def test_bands_change_nothing_where_states_share_bins(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    truth = direct.random_models(rng, sizes=(3, 2, 4, 3), dimensions=7, spread=2.0)
    rows = [[3, *rng.integers(0, 3, count), 3] for count in (80, 170, 400, 84)]
    features, windows, choose = Ragged.of(spoken(rng, truth, rows), np.float32), [], band.Bands.choose
    monkeypatch.setattr(band.Bands, "choose", lambda *given: windows.append(found := choose(*given)) or found)
    banded, whole = (BuiltinEngine(on).load(features) for on in (True, False))
    models = replace(truth, means=truth.means + rng.normal(0, 0.5, truth.means.shape))
    for number in range(8):
        if number == 5:  # pauses take the first and the last sentence to wider bins
            rows = [[unit for own in row[:-1] for unit in (own, 4)] + [3] for row in rows]
        found, exact = (batch.reestimate(models, Ragged.of(rows)) for batch in (banded, whole))
        assert found.log_likelihood == pytest.approx(exact.log_likelihood, abs=1e-5)
        np.testing.assert_allclose(found.models.means, exact.models.means, atol=1e-3)
        models = exact.models
    first, last = (np.diff(windows[number][0]).sum() for number in (0, -1))
    assert last < first / 4 and windows[-1][1].shifts.tolist() == [1, 2, 3, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_band_follows_a_path_that_moves_by_a_whole_long_model(seed):
    rng = np.random.default_rng(seed)
    models = flat_start("a", 20, 1, np.zeros(16), np.ones(16), 0.01)
    models, rows = replace(models, means=rng.normal(0, 3, models.means.shape)), [[0] * 8] * 40
    features = Ragged.of(spoken(rng, models, rows), np.float32)
    batch = BuiltinEngine().load(features)
    for _ in range(4):
        models = batch.reestimate(models, Ragged.of(rows)).models
    shorter = Ragged.of([row[: 7 + number % 3] for number, row in enumerate(rows)])
    exact = BuiltinEngine(banded=False).load(features).reestimate(models, shorter)
    assert batch.reestimate(models, shorter).log_likelihood == pytest.approx(exact.log_likelihood, abs=1e-4)


def test_bands_change_nothing_in_hinit_and_hrest():
    rng = np.random.default_rng(0)
    truth = flat_start("abc", 14, 1, np.zeros(6), np.ones(6), 0.01)
    truth, labels = replace(truth, means=rng.normal(size=truth.means.shape)), np.repeat(np.arange(3), 80)
    segments = Ragged.of(spoken(rng, truth, labels[:, None], noise=0.5), np.float32)
    prototypes = flat_start("abc", 14, 1, np.zeros(6), np.ones(6), 0.01)
    assert len(segments.values) > band.LEAST_FRAMES
    (found, sound), (exact, _) = (
        BuiltinEngine(on).fit_segments(segments, labels, prototypes, Rounds()) for on in (True, False)
    )
    assert sound.all()
    np.testing.assert_allclose(found.means, exact.means, atol=1e-3)
    np.testing.assert_allclose(found.transitions, exact.transitions, atol=1e-4)


@pytest.fixture(scope="module", params=[0.3, 1.0])
def speaker(request):
    corpus = synthesise(
        SyntheticSettings(speakers=1, sentences=60, vocabulary=80, sentence_length=14, noise=request.param)
    )
    utterances = corpus.speakers[0].utterances
    vocabulary = Vocabulary.of(corpus.dictionary, corpus.dictionary)
    features = Ragged.of([u.features.frames for u in utterances], np.float32)
    return features, [u.words for u in utterances], vocabulary


def trained(speaker, mixtures, passes, banded=True):
    model = ModelSettings(mixtures=mixtures)
    start = FlatStart("phonemes", model.states, model.variance_floor)
    stages = start, Reestimate(passes, model.align_after, tuple(model.splits.items()))
    return train(stages, TrainingSet(BuiltinEngine(banded), *speaker, []))


def test_the_band_is_used_and_changes_nothing(speaker, monkeypatch):
    shares, choose = [], band.Bands.choose

    def watched(bands, trellises):
        window, notes = choose(bands, trellises)
        shares.append(np.diff(window).sum() / np.diff(trellises.full).sum())
        return window, notes

    monkeypatch.setattr(band.Bands, "choose", watched)
    banded, whole = (trained(speaker, 2, 12, on) for on in (True, False))
    assert sum(share < 0.25 for share in shares) >= 4
    np.testing.assert_allclose(banded.log_likelihoods, whole.log_likelihoods, atol=1e-4)
    assert (np.abs(banded.models.means - whole.models.means) / np.sqrt(whole.models.variances)).max() < 1e-2


def test_models_that_jump_away_from_the_band_get_the_whole_trellis(speaker):
    (features, words, vocabulary), first = speaker, trained(speaker, 1, 6)
    sentences, units, models = vocabulary.number(words), first.units, first.models
    batch, transcripts = BuiltinEngine().load(features), units.spell(sentences, pauses=True)
    for _ in range(3):
        models = batch.reestimate(models, transcripts).models
    shuffled = replace(models, means=np.roll(models.means, 7, axis=0))
    whole = BuiltinEngine(banded=False).load(features).reestimate(shuffled, transcripts)
    assert batch.reestimate(shuffled, transcripts).log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-6)
