import io
from dataclasses import replace

import numpy as np
import pytest

import htkwrap
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.registry import make_engine
from htkwrap.evaluation.edit_distance import count_errors
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import HtkSettings, LdaSettings
from htkwrap.recogniser.alignment import StateModels
from htkwrap.recogniser.design import sentence_design
from htkwrap.recogniser.projection import discriminants, fit_projection
from htkwrap.recogniser.steps import Projection, through
from htkwrap.recogniser.stored import TRAINED_FILE
from htkwrap.recogniser.training import TrainingSet, train
from htkwrap.recogniser.vocabulary import Vocabulary
from tests.recogniser.spoken import DICTIONARY, say

VOCABULARY = Vocabulary.of(DICTIONARY, {word: [phones.split()] for word, phones in DICTIONARY.items()})


def trained(choices, engine=None, lda=None, utterances=None, **model):
    words, frames, _ = zip(*(utterances or [say(seed) for seed in range(40)]), strict=True)
    features, sentences = Ragged.of(frames, np.float32), VOCABULARY.number(words)
    sections = {"model": {"mixtures": 1, "passes": 6} | model, "lda": lda and lda.model_dump()}
    design = sentence_design(htkwrap.load_recipe({"study": "recognition", "corpus": {}, **sections}), choices)
    result = train(design.stages, TrainingSet(engine or BuiltinEngine(), features, words, VOCABULARY))
    return result, result.units, features, sentences


def test_stacking_stops_at_each_utterances_ends():
    stack = Projection(np.array([-1, 0, 2]), np.ones(1, np.float32), np.eye(3, dtype=np.float32)[:, None])
    stacked = stack(Ragged.of([[[1], [2], [3]], [[8], [9]]], np.float32))
    assert stacked.values.tolist() == [[0, 0, 2], [0, 1, 2], [1, 2, 2], [7, 7, 8], [7, 8, 8]]


def test_two_classes_give_fishers_direction():
    within, means = np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([[0.0, 0.0], [1.0, -1.0]])
    [found] = discriminants(means, np.array([10, 30]), within, 5, 0).T
    fisher = np.linalg.solve(within, means[1])
    np.testing.assert_allclose(found, fisher / np.sqrt(fisher @ within @ fisher), rtol=1e-4)


def test_the_projection_ignores_offsets_scales_and_constant_columns():
    random = np.random.default_rng(2)
    classes = np.repeat(np.arange(60) % 4, 10)
    plain = Ragged.from_lengths(random.normal(np.eye(4)[classes]).astype(np.float32), [300, 300])
    odd = np.column_stack([plain.values * [1e-4, 1e6, 1, 1] + [0, 0, 1000, 0], np.full(600, 7)]).astype(np.float32)
    first, second = (
        fit_projection(features, classes, 1, LdaSettings(context=1))(features).values
        for features in (plain, replace(plain, values=odd))
    )
    assert first.shape == (600, 3)
    np.testing.assert_allclose(first, second, atol=5e-3)


@pytest.mark.parametrize("choice", ["phonemes", "words"])
def test_aligning_by_states_changes_no_score(choice, engine_name, tmp_path):
    result, units, features, sentences = trained([choice])
    batch = make_engine(engine_name, tmp_path / "job", HtkSettings()).load(features)
    whole = batch.align(result.models, units.lexicon, sentences)
    parts = StateModels.of(result.models, units.lexicon).align(batch, sentences)
    assert [path.score for path in parts] == pytest.approx([path.score for path in whole], abs=0.01)
    assert all(set(one.end_frames) <= set(other.end_frames) for one, other in zip(whole, parts, strict=True))


def test_the_engines_fit_the_same_projection_and_models(htk, tmp_path):
    settings = {"lda": LdaSettings(context=1, dimensions=5), "start": "long-silences", "silence_mixtures": 2}
    ours, theirs = (
        trained(["phonemes", "word-phonemes"], make_engine(name, tmp_path / name, HtkSettings()), **settings)[0]
        for name in ("builtin", "htk")
    )
    np.testing.assert_allclose(ours.steps[-1].matrices, theirs.steps[-1].matrices, atol=1e-3)
    np.testing.assert_allclose(ours.log_likelihoods, theirs.log_likelihoods, atol=2e-3)


@pytest.mark.parametrize("lda", [None, LdaSettings(context=1, dimensions=6)])
def test_silence_has_its_own_number_of_mixtures(lda):
    models = trained(["phonemes"], lda=lda, mixtures=2, silence_mixtures=4)[0].models
    assert (models.weights > 0).sum(axis=1)[models.states[:-1]].tolist() == [[2, 2, 2]] * 6 + [[4, 4, 4]]


@pytest.mark.parametrize("lda", [None, LdaSettings(context=0, dimensions=6)])
def test_a_word_with_no_examples_starts_from_its_phonemes(lda):
    utterances = [said for seed in range(80) if "MEEK" not in (said := say(seed))[0]]
    result, units, *_ = trained(["phonemes", "word-phonemes"], lda=lda, utterances=utterances)
    means = result.models.means[result.models.states[: units.silence, 1], 0]
    unseen = units.names.index("MEEK.2.iy")
    assert result.examples[unseen] == 0
    assert units.names[np.argsort(np.linalg.norm(means - means[unseen], axis=1))[1]] == "'EM.1.iy"


def test_two_pass_training_starts_where_the_first_pass_ended():
    first, flat, second = (trained(c)[0] for c in (["phonemes"], ["word-phonemes"], ["phonemes", "word-phonemes"]))
    assert flat.log_likelihoods[0] + 1 < first.log_likelihoods[-1] <= second.log_likelihoods[0]


def test_the_long_silences_start_keeps_words_out_of_the_silence():
    utterances = [say(seed, silence=40) for seed in range(40)]

    def miss(start):
        result, units, features, sentences = trained(["words"], utterances=utterances, start=start)
        paths = BuiltinEngine().load(features).align(result.models, units.lexicon, sentences)
        return np.mean([abs(path.end_frames[0] - said[2][0][1]) for path, said in zip(paths, utterances, strict=True)])

    assert miss("long-silences") < 1 < miss("even")


def test_saved_training_keeps_its_projection():
    result, _, features, _ = trained(["phonemes"], lda=LdaSettings())
    TRAINED_FILE.write(file := io.BytesIO(), result)
    again = TRAINED_FILE.read(io.BytesIO(file.getvalue()))
    assert isinstance(again.steps[-1], Projection)
    assert np.array_equal(through(again.steps, features).values, through(result.steps, features).values)


def test_discriminative_passes_leave_fewer_errors_where_diagonal_gaussians_fit_badly():
    random, noisy = np.random.default_rng(0), []
    for words, frames, phones in map(say, range(80)):
        noisy.append((words, frames + random.normal(0, 3, (len(frames), 1)) * [2, -1, 1, -2, 1, -1], phones))
    errors = []
    for passes in 0, 5:
        result, units, features, sentences = trained(["phonemes"], utterances=noisy, discriminative_passes=passes)
        paths = BuiltinEngine().load(features).decode(result.models, units.lexicon, word_loop(6, True), 0, -10)
        errors.append(count_errors(sentences, Ragged.of([path.words for path in paths]))[:, 1:].sum())
    assert errors[1] < errors[0] > 10
