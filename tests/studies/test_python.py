"""The objects of a notebook: corpora, recognisers and runs."""

from pathlib import Path

import numpy as np
import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.recipe.studies import PHONES, RECOGNITION, STUDY_NAMES, SWEEP, WORDS
from tests.recogniser.spoken import DICTIONARY, RATE, say
from tests.report.reading import text
from tests.studies.in_process import run_unreported
from tests.studies.small import SECTIONS

SAID, ARRAYS, _ = zip(*(say(seed) for seed in range(40)), strict=True)
QUICK = {"model": SECTIONS[RECOGNITION]["model"]}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus(features=ARRAYS, transcripts=SAID, dictionary=DICTIONARY, **options):
    return htkwrap.make_corpus(features, transcripts, dictionary, **{"frame_rate": RATE} | options)


def test_a_recogniser_from_arrays_decodes_aligns_and_is_saved():
    whole = corpus(columns={"part": ["test"] * 8 + ["train"] * 32, "take": np.arange(40)})
    recogniser, test = htkwrap.fit(whole.where(part="train"), QUICK), whole.where(take=range(8))
    assert recogniser.decode(test) == recogniser.decode(ARRAYS[:8]) == list(SAID[:8])
    assert htkwrap.score(test, recogniser.decode(test)).accuracy == 1
    assert len(whole.where(part="test")) == 8 and recogniser.decode([]) == []
    again = htkwrap.load_model(recogniser.save("lips.model"))
    assert again.decode(test) == list(SAID[:8])
    assert again.align(ARRAYS[0], SAID[0]) == recogniser.align(ARRAYS[0])


def test_score_and_cluster_take_values():
    found = htkwrap.score(["p aa b iy", "p b aa iy"], [["p", "aa", "b", "iy"], ["b", "b", "aa", "iy"]])
    assert (found.n, found.correctness) == (8, 7 / 8)
    matrix, labels = np.array([[5, 4, 0], [4, 5, 0], [0, 1, 9]]), ["b", "p", "s"]
    assert set(map(frozenset, htkwrap.cluster(matrix, labels=labels).maps[2].classes)) == {
        frozenset("bp"),
        frozenset("s"),
    }


def test_a_loaded_recipe_runs_with_overrides(small):
    loaded = htkwrap.load_recipe(small(RECOGNITION), {"model.states": 2})
    run = htkwrap.run(loaded, "run", {"folds.count": 1}, jobs=1)
    assert (run.settings["model.states"], run.settings["folds.count"], len(run.results)) == (2, 1, 1)


@pytest.mark.parametrize("study", STUDY_NAMES)
def test_a_given_corpus_gives_the_results_of_its_files(small, study):
    recipe = small(study)
    given = htkwrap.run(recipe, "given", corpus=htkwrap.read_corpus(recipe), jobs=1)
    assert given.results == run_unreported(recipe, Path("files")).results
    assert given.results == run_unreported("given/recipe.yaml", Path("again")).results


@pytest.mark.parametrize(
    ("study", "settings", "which"),
    [
        (SWEEP, [], {"units": "phonemes"}),
        (SWEEP, ["keep.models=true"], {"size": 3}),
        (SWEEP, [], {"units": "lee"}),
        (RECOGNITION, ["lda={context: 1}", "features.upsample=2", "decoding.tune={scales: [1, 9]}"], {}),
        (RECOGNITION, ["grid.decoding.penalty=0,-30"], {}),
        (WORDS, ["segments.search.states=2,30"], {"features": "shape"}),
        (WORDS, ["segments.features=shape"], {}),
        (PHONES, ["decoding.network=bigram", "features.deltas=1"], {"features": "full"}),
    ],
)
def test_a_folds_model_reads_its_test_clips_as_the_run_did(small, study, settings, which):
    recipe = small(study)
    run = run_unreported(recipe, Path("run"), settings)
    run, clips = run.at(run.points[-1]) if run.points else run, htkwrap.read_corpus(recipe)
    rows = run.scores
    for column, value in (which | {"fold": "2", "level": "phone" if study == PHONES else "word"}).items():
        rows = rows[rows[column] == value] if column in rows else rows
    rows = rows[rows["units"] == "clustered"] if "size" in which else rows
    read = run.model(2, **which).decode([clips.where(name=name).utterances[0] for name in rows["utterance"]])
    assert len(rows) == 12 and [*map(" ".join, read)] == rows["hypothesis"].tolist()


def test_a_given_corpus_of_parts_of_clips_is_not_cut_again(small):
    recipe, parts = small(WORDS), {"corpus.transcripts": "{utterance}.lab", "corpus.cut_words": ["m", "k", "iy"]}
    parts |= {"corpus.dictionary": None, "model.states": 2}
    given = htkwrap.run(recipe, "given", {"model.states": 2}, corpus=htkwrap.read_corpus(recipe, parts), jobs=1)
    assert given.results == run_unreported(recipe, Path("files"), parts).results


def test_a_run_gives_its_results_as_data(small):
    run = htkwrap.run(small(SWEEP), "run", jobs=1)
    assert run.scores["hits"].sum() == sum(row["hits"] for row in run.results)
    first = run.scores.iloc[0]
    assert htkwrap.score([first["reference"]], [first["hypothesis"]]).counts[0][0] == first["hits"]
    assert list(run.confusions().index) == list(run.confusions().columns) == ["ae", "f", "iy", "k", "m", "uw"]
    assert len(htkwrap.cluster(run.confusions()).maps[3]) == len(run.map(3, fold=1)) == 3
    assert set(run.maps["units"]) == {"clustered", "lee"} and run.map("lee") == run.map("lee", fold=2)
    tests = run.comparisons
    assert len(tests) and tests["difference"].between(tests["low"], tests["high"]).all()
    assert tests["p"].between(0, 1).all()
    assert run.headline in text(run.folder) and "%" in run.headline
    for call, message in (
        (lambda: run.map(3), "Say which fold: 1, 2"),
        (lambda: run.map(5, fold=1), "has no map"),
        (lambda: run.model(), "Say which fold: 1, 2"),
        (lambda: run.model(9), "has no model"),
        (lambda: run.confusions("nobody"), "no phoneme confusions of nobody"),
        (lambda: run.at({"seed": 1}), "has no seed=1"),
    ):
        with pytest.raises(HtkwrapError, match=message):
            call()


@pytest.mark.parametrize("study", [RECOGNITION, WORDS])
def test_names_that_look_like_numbers_or_nothing_stay_text(study):
    names = dict(zip(("01", "NA", "null", "=1+1"), ("MA", "COO", "MEEK", "42"), strict=True))
    words, speakers = [*names] * 16, np.repeat([*names], 16)
    arrays = [say(seed, words=[names[word]])[1] for seed, word in enumerate(words)]
    given = corpus(arrays, words, {name: DICTIONARY[word] for name, word in names.items()}, speakers=speakers)
    run = htkwrap.run(
        {"study": study, "folds": {"count": 2, "test": "partition"}, **SECTIONS[study]}, "run", corpus=given, jobs=1
    )
    assert set(run.scores["speaker"]) == {row["speaker"] for row in run.results} == set(names)
    assert set(run.scores["reference"]) == {utterance.words[0] for utterance in given.utterances}
    assert {word.upper() for word in run.scores["reference"]} == {name.upper() for name in names}
    assert len(run.model(1, speaker="=1+1").vocabulary.words) == 4


def test_train_saves_a_model_of_isolated_words(small):
    recipe = small(WORDS)
    htkwrap.train(recipe, "words.model", "segments.search.states=3,6")
    clips, reader = htkwrap.read_corpus(recipe), htkwrap.load_model("words.model")
    assert htkwrap.score(clips, reader.decode(clips)).correctness > 0.8
    assert [word.name for word in reader.align("u00.htk", "café").words] == ["CAFÉ"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: corpus(transcripts=SAID[1:]), "40 arrays and 39 transcripts"),
        (lambda: corpus([np.zeros(5)], ["MA"]), "one row a frame"),
        (lambda: corpus([np.full((5, 2), np.nan)], ["MA"]), "finite"),
        (lambda: corpus(ARRAYS[:1], ["DOG"]), "DOG"),
        (lambda: corpus(frame_rate=0), "frame_rate"),
        (lambda: corpus().where(part="test"), "No utterance has part"),
        (lambda: htkwrap.fit(corpus([ARRAYS[0], ARRAYS[1][:, :3]], SAID[:2]), QUICK), "3 features"),
        (lambda: htkwrap.fit(corpus(dictionary=None), QUICK), "dictionary"),
        (lambda: htkwrap.fit(corpus(speakers=["a", "b"] * 20), QUICK), r"where\(speaker="),
        (lambda: htkwrap.fit(ARRAYS, QUICK), "make_corpus"),
        (lambda: htkwrap.fit(corpus(), {"model.mixture": 1}), "Did you mean"),
        (lambda: htkwrap.fit(corpus(), QUICK).decode(ARRAYS[0]), "transcribe"),
        (lambda: htkwrap.fit(corpus(), QUICK).decode("u00.htk"), "transcribe"),
        (lambda: htkwrap.Run("absent").scores, "absent"),
    ],
)
def test_a_mistake_is_explained(call, message):
    with pytest.raises(HtkwrapError, match=message):
        call()
