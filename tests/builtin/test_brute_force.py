"""The kernels against cases worked by hand and against listing every path of tiny random models."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.language.bigram import bigram_network, one_word
from htkwrap.language.network import NULL
from htkwrap.ragged import Ragged
from tests.builtin import direct

SIL, SP = 3, 4
LEXICON = Lexicon(Ragged.of([[0], [1], [2, 0], [0, 1]]), np.array([0, 1, 3, 4]), (SP, SIL), SIL)


def load(utterances):
    return BuiltinEngine().load(Ragged.of(utterances, np.float32))


def test_one_state_learns_the_mean_variance_and_duration():
    models = flat_start(["a"], 1, 1, np.zeros(1), np.ones(1), 0.01)
    result = load([[[1], [3]], [[2], [2], [2], [2]], [[0], [4]]]).reestimate(models, Ragged.of([[0]] * 3))
    assert result.models.means.item() == pytest.approx(2)
    assert result.models.variances.item() == pytest.approx(10 / 8)
    assert result.models.transitions[0, 1, 1:] == pytest.approx([5 / 8, 3 / 8])
    by_hand = -4 * np.log(2 * np.pi) - 42 / 2 + 5 * np.log(0.7) + 3 * np.log(0.3)
    assert result.log_likelihood == pytest.approx(by_hand / 8)


@pytest.mark.parametrize("seed", range(6))
def test_reestimation_is_the_expectation_over_every_path(seed):
    rng = np.random.default_rng(seed)
    models = direct.random_models(rng, mixtures=1 + seed % 3, dimensions=[1, 3, 17][seed % 3], spread=0.3)
    transcripts = [[SIL, 0, SP, 1], [2, SP, 0, SP, SIL], [SP, 1, SP, SP, 2, SP], [SIL, 1, 2, 0]]
    utterances = [rng.normal(size=(rng.integers(8, 11), models.dimensions)).astype(np.float32) for _ in transcripts]
    result = load(utterances).reestimate(models, Ragged.of(transcripts))
    total, transitions, weights, means, variances = direct.baum_welch(models, utterances, transcripts)
    assert result.log_likelihood == pytest.approx(total / sum(map(len, utterances)), abs=1e-5)
    np.testing.assert_allclose(result.models.transitions, np.nan_to_num(transitions), atol=1e-5)
    np.testing.assert_allclose(result.models.weights, weights, atol=1e-5)
    np.testing.assert_allclose(result.models.means, means, atol=1e-4)
    np.testing.assert_allclose(result.models.variances, variances, rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize("seed", range(6))
def test_alignment_is_the_best_of_every_path(seed):
    rng = np.random.default_rng(seed)
    models, words = direct.random_models(rng), rng.integers(0, 3, 2).tolist()
    frames = rng.normal(size=(12, 3)).astype(np.float32)
    [path] = load([frames]).align(models, LEXICON, Ragged.of([words]))
    best = {tuple(units): direct.best_log(models, units, frames) for units in direct.spellings(LEXICON, words)}
    assert path.score == pytest.approx(max(best.values()), abs=1e-4)
    assert best[tuple(path.units)] == pytest.approx(path.score, abs=1e-4)
    assert path.words.tolist() == words
    starts = [0, *path.end_frames[:-1]]
    by_unit = [
        direct.best_log(models, [u], frames[a:b]) for u, a, b in zip(path.units, starts, path.end_frames, strict=True)
    ]
    np.testing.assert_allclose(path.unit_scores, by_unit, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_decoding_is_the_best_of_every_sentence(seed):
    rng = np.random.default_rng(seed)
    models, scale, penalty = direct.random_models(rng), 1.5, 2.0
    network = bigram_network(Ragged.of([[0, 1], [2, 2], [1]]), 3)
    arcs = np.full((6, 6), -np.inf)
    arcs[network.sources, network.targets] = network.log_probabilities
    step = np.maximum(arcs, arcs[:, :1] + arcs[:1, :])
    utterances = [rng.normal(size=(length, 3)).astype(np.float32) for length in rng.integers(3, 8, 20)]
    batch = load(utterances)
    paths = batch.decode(models, LEXICON, network, scale, penalty)

    best = np.full(len(utterances), -np.inf)
    for words in itertools.chain(*(itertools.product(range(3), repeat=n) for n in range(4))):
        nodes = [1, *(w + 2 for w in words), 5]
        language = scale * step[nodes[:-1], nodes[1:]].sum() + penalty * len(nodes)
        aligned = batch.align(models, LEXICON, Ragged.of([words] * len(utterances)))
        best = np.maximum(best, [-np.inf if path is None else path.score + language for path in aligned])
    assert [path is None for path in paths] == [len(frames) < 4 for frames in utterances]
    for path, frames, score in zip(paths, utterances, best, strict=True):
        if path is not None:
            [forced] = load([frames]).align(models, LEXICON, Ragged.of([path.words]))
            assert path.score == pytest.approx(score, abs=1e-4)
            assert path.units.tolist() == forced.units.tolist()
            assert path.end_frames.tolist() == forced.end_frames.tolist()
            assert path.positions.tolist() == forced.positions.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_each_words_score_is_that_of_decoding_it_alone(seed):
    rng = np.random.default_rng(seed)
    models, network = direct.random_models(rng), one_word(3, with_silence=False)
    batch = load([rng.normal(size=(length, 3)).astype(np.float32) for length in (1, *rng.integers(2, 30, 40))])
    found = batch.word_scores(models, LEXICON, network)
    for word in range(3):
        alone = replace(one_word(1, with_silence=False), words=np.array([NULL, word, NULL], np.int32))
        expected = [path.score if path else -np.inf for path in batch.decode(models, LEXICON, alone, 1, 0)]
        np.testing.assert_allclose(found[:, word], expected, atol=1e-3)
    assert np.isinf(found[0]).any() and np.isfinite(found[1:]).any()


def test_a_rare_model_is_left_alone_and_a_short_utterance_left_out():
    rng = np.random.default_rng(0)
    models = direct.random_models(rng)
    utterances = [rng.normal(size=(length, 3)) for length in (9, 9, 9, 3, 9)]
    result = load(utterances).reestimate(models, Ragged.of([[1, 2], [1, 2], [1], [1, 2], []]))
    assert result.used.tolist() == [True, True, True, False, False]
    assert np.array_equal(result.models.means[models.states[2, :2]], models.means[models.states[2, :2]])
    assert np.array_equal(result.models.transitions[2], models.transitions[2])
    assert not np.allclose(result.models.means[models.states[1, :2]], models.means[models.states[1, :2]])


def test_of_homophones_the_lowest_word_wins():
    rng = np.random.default_rng(0)
    models = direct.random_models(rng)
    lexicon = replace(LEXICON, pronunciations=Ragged.of([[1], [1], [1]]), first=np.arange(4))
    network = bigram_network(Ragged.of([[0], [1], [2]]), 3)
    [path] = load([rng.normal(size=(6, 3))]).decode(models, lexicon, network, 1.0, 50.0)
    assert path.words.tolist() == [0]
