"""The built-in engine against HTK: its recorded outputs, and live where it is installed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.hmm.edits import split_mixtures
from htkwrap.language.bigram import bigram_network, word_loop
from htkwrap.language.network_files import read_network
from htkwrap.ragged import Ragged
from tests.engines.exact_scores import exact_score
from tests.engines.parity_cases import (
    OPERATIONS,
    RARE,
    TOO_SHORT,
    WORDS,
    Search,
    case,
    lexicon_of,
    outcome,
    searches,
    two_classes,
)
from tests.engines.record_htk import RECORDED, SEED, as_json, word_names

RECORDINGS = json.loads((RECORDED / "engine.json").read_text())


@pytest.fixture
def engine(engine_name, tmp_path):
    return HtkEngine(tmp_path / "job", "none") if engine_name == "htk" else BuiltinEngine()


def assert_same_pass(ours, theirs):
    assert_array_equal(ours["used"], theirs["used"])
    assert_allclose(ours["log_likelihood"], theirs["log_likelihood"], rtol=0, atol=2e-4)
    for name in ("weights", "transitions"):
        assert_allclose(ours[name], theirs[name], rtol=0, atol=5e-5)
    assert_allclose(ours["variances"], theirs["variances"], rtol=1e-4)
    assert np.abs(np.subtract(ours["means"], theirs["means"]) / np.sqrt(theirs["variances"])).max() < 1e-4


def assert_same_paths(search, ours, theirs):
    """The same path, or one that ties with it in exact arithmetic, as the two halves of ``sil sil`` often do."""
    ours, theirs = json.loads(as_json([ours, theirs]))
    assert [path is None for path in ours] == [path is None for path in theirs]
    for frames, our, their in zip(search.data.features, ours, theirs, strict=True):
        if our is None:
            continue
        assert abs(our["score"] - their["score"]) < 1e-3 * len(frames)
        if any(our[name] != their[name] for name in ("words", "units", "end_frames", "positions")):
            assert exact_score(search, frames, our) == pytest.approx(exact_score(search, frames, their), abs=1e-9)
        elif their["unit_scores"] is not None:
            lengths = np.maximum(np.diff([0, *their["end_frames"]]), 1)
            assert (np.abs(np.subtract(our["unit_scores"], their["unit_scores"])) < 1e-3 * lengths).all()


def assert_same(operation, seed, ours, theirs):
    if operation == "moments":
        assert np.abs(np.subtract(ours[0], theirs[0]) / np.sqrt(theirs[1])).max() < 1e-5
        assert_allclose(ours[1], theirs[1], rtol=1e-5)
    elif operation.startswith("pass"):
        assert_same_pass(ours, theirs)
    elif operation in searches(seed):
        assert_same_paths(searches(seed)[operation], ours, theirs)
    else:
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_engine_gives_what_htk_gave(engine, operation):
    assert_same(operation, SEED, outcome(operation, engine, SEED), RECORDINGS[operation])


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_builtin_engine_gives_what_htk_gives(htk, tmp_path, operation, seed):
    assert_same(
        operation,
        seed,
        outcome(operation, BuiltinEngine(), seed),
        outcome(operation, HtkEngine(tmp_path, "none"), seed),
    )


@pytest.mark.parametrize("operation", searches(SEED))
def test_recorded_paths_score_as_htk_said(operation):
    """Checks the judge of ties, and that the units aligned after decoding are the ones that HVite decoded."""
    search = searches(SEED)[operation]
    for frames, path in list(zip(search.data.features, RECORDINGS[operation], strict=True))[:3]:
        assert exact_score(search, frames, path) == pytest.approx(path["score"], abs=1e-4 * len(frames))


def test_recordings_cover_the_hard_cases():
    data, done = case(SEED), RECORDINGS["pass"]
    assert np.flatnonzero(~np.array(done["used"])).tolist() == [TOO_SHORT]
    assert_allclose(done["transitions"][RARE], data.models.transitions[RARE], atol=1e-6)
    assert np.isclose(done["variances"], data.models.variance_floor).any()
    assert RECORDINGS["align"][TOO_SHORT] is None and RECORDINGS["decode"][TOO_SHORT] is None
    assert any(0 in np.diff(path["end_frames"]) for path in filter(None, RECORDINGS["align"]))
    classes = two_classes(data.lexicon)
    assert len({tuple(row) for row in classes.pronunciations}) < WORDS


def test_passes_in_a_row_stay_together(htk, tmp_path):
    data, likelihoods = case(4), []
    for engine in (BuiltinEngine(), HtkEngine(tmp_path, "none")):
        batch, models = engine.load(data.features), data.models
        for number in range(6):
            done = batch.reestimate(split_mixtures(models, 4) if number == 3 else models, data.transcripts)
            models = done.models
            likelihoods.append(done.log_likelihood)
    assert_allclose(likelihoods[:6], likelihoods[6:], rtol=0, atol=2e-4)
    assert likelihoods[5] > likelihoods[0] + 0.1


@pytest.mark.parametrize("classes", [False, True], ids=["phones", "two-classes"])
@pytest.mark.parametrize(
    "grammar",
    [
        "$a = W0000 | W0001 | W0002 | W0003; $b = W0004 | W0005 | W0006 | W0007 | W0008; ( $a $b [ $a ] { $b } )",
        "( [ sil ] < { [ W0001 ] [ W0002 ] } W0009 | W0010 sil W0011 | W0003 > [ sil ] )",
    ],
    ids=["slots", "loops"],
)
def test_grammars_decode_alike(htk, tmp_path, grammar, classes):
    data = case(5)
    (tmp_path / "grammar").write_text(grammar)
    network = read_network(tmp_path / "grammar", word_names(WORDS))
    search = Search(data, two_classes(data.lexicon) if classes else data.lexicon, network)
    assert_same_paths(search, search.run(BuiltinEngine()), search.run(HtkEngine(tmp_path / "job")))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (1e-4, 0), (1e6, 0)])
def test_moved_features_give_the_same_words(engine, scale, offset):
    search, data = searches(SEED)["decode"], case(SEED)
    features = replace(data.features, values=(data.features.values * scale + offset).astype(np.float32))
    models = replace(
        data.models,
        means=data.models.means * scale + offset,
        variances=data.models.variances * scale**2,
        variance_floor=data.models.variance_floor * scale**2,
    )
    batch = engine.load(features)
    assert_allclose(batch.moments()[1], np.multiply(RECORDINGS["moments"][1], scale**2), rtol=1e-4)
    trained = batch.reestimate(models, data.transcripts).models
    assert_allclose(trained.variances[trained.weights > 0] / scale**2, RECORDINGS["pass"]["variances"], rtol=1e-3)

    paths = replace(search, data=replace(data, features=features, models=models)).run(engine)
    for path in filter(None, paths):
        path["score"] += path["end_frames"][-1] * models.dimensions * np.log(scale)
    assert_same_paths(search, paths, RECORDINGS["decode"])


def test_weights_on_wordless_arcs_count_alike(htk, tmp_path):
    data, loop = case(6), word_loop(WORDS, with_silence=False)
    network = replace(loop, log_probabilities=-np.random.RandomState(0).rand(len(loop.sources)).round(2) * 3)
    search = Search(data, data.lexicon, network, scale=2.0)
    assert_same_paths(search, search.run(BuiltinEngine()), search.run(HtkEngine(tmp_path)))


def test_utterances_of_one_frame_and_of_none(engine):
    data = case(SEED)
    lexicon = lexicon_of([[[4]]], pauses=(), silence=None)  # a model of one state
    batch = engine.load(Ragged.of([data.features[0][:count] for count in (1, 0, 2, 1)], np.float32))
    paths = batch.align(data.models, lexicon, Ragged.of([[0]] * 4))
    assert [path and path.end_frames.tolist() for path in paths] == [[1], None, [2], [1]]
    assert batch.reestimate(data.models, Ragged.of([[4]] * 4)).used.tolist() == [True, False, True, True]


def test_constant_feature_has_no_variance(engine):
    values = case(SEED).features.values.copy()
    values[:, 2] = 1000.1
    _, variance = engine.load(replace(case(SEED).features, values=values)).moments()
    assert (variance > 0).tolist() == [True, True, False, True]


def test_nothing_changes_when_every_utterance_is_too_short(engine):
    data = case(SEED)
    batch = engine.load(Ragged.of([frames[:2] for frames in data.features], np.float32))
    done = batch.reestimate(data.models, data.transcripts)
    assert done.models is data.models and not done.used.any()
    assert set(batch.align(data.models, data.lexicon, data.sentences)) == {None}
    assert set(batch.decode(data.models, data.lexicon, bigram_network(data.sentences, WORDS), 1.0, 0.5)) == {None}


def test_empty_transcript_leaves_its_utterance_out(engine):
    data = case(SEED)
    transcripts = Ragged.of([[] if row == 5 else units for row, units in enumerate(data.transcripts)])
    used = engine.load(data.features).reestimate(data.models, transcripts).used
    assert np.flatnonzero(~used).tolist() == [TOO_SHORT, 5]


@pytest.mark.parametrize(("labels", "rows"), [(2, 700), (450, 60), (1500, 20)], ids=["large-counts", "450", "1500"])
def test_matrices_past_what_hresults_prints(htk, tmp_path, labels, rows):
    random = np.random.RandomState(0)
    references, hypotheses = (Ragged.of(random.randint(labels, size=(rows, 12))) for _ in range(2))
    expected = BuiltinEngine().confusions(references, hypotheses, labels)
    assert_array_equal(HtkEngine(tmp_path).confusions(references, hypotheses, labels), expected)
