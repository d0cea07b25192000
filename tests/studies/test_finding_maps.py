"""Sweeps that find their maps by likelihood and by search, on synthetic clips."""

from dataclasses import replace
from pathlib import Path

import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.corpus.phonemes import VOWELS
from htkwrap.corpus.synthetic import PLANTED_VISEMES
from htkwrap.experiment import map_jobs
from htkwrap.recipe.studies import SWEEP
from htkwrap.visemes.maps import VisemeMap
from tests.studies.in_process import Ledger, grid_of

METHODS = ["confusions", "likelihood", "search"]
QUICK = {"mixtures": 1, "passes": 4, "viseme_passes": 4}


def recipe(speakers=1, words=3, **sections):
    corpus = {"speakers": speakers, "sentences": 20, "vocabulary": 12, "dimensions": 6, "sentence_length": words}
    maps = {"methods": METHODS, "sizes": [6], "inner_folds": 2} | sections.pop("maps", {})
    base = {"preset": "classic", "corpus": {"synthetic": corpus}, "folds": {"count": 1, "test": 6}, "model": QUICK}
    return base | {"maps": maps} | sections


def maps_of(settings, corpus=None):
    """By speaker and units, each map that was tried; and the experiment."""
    Ledger().run(grid := grid_of(settings, corpus=corpus))
    results = grid.experiments[0].results
    stages = ((r, r.job.arguments.design.stages[0]) for r in results if r.units != "phonemes")
    return {(r.split.speaker, r.split.name, r.units): stage.units for r, stage in stages}, grid.experiments[0]


def spoilt(corpus, names):
    """The corpus with other frames and another order of words in the utterances of these titles."""

    def spoil(utterance):
        features = replace(utterance.features, frames=-utterance.features.frames[::-1])
        return replace(utterance, features=features, words=utterance.words[::-1], word_marks=(), phone_marks=())

    return replace(corpus, utterances=tuple(spoil(u) if u.title in names else u for u in corpus.utterances))


def test_check_counts_the_jobs_and_none_is_run_twice():
    grid, ledger = grid_of(recipe()), Ledger()
    planned, (ran, _) = len(grid.queue), ledger.run(grid)
    assert planned == 1 + 3 + 2 + 2 + 2 * 10 >= ran == len(grid.queue)
    assert {row["units"] for row in ledger.tables(grid)["results.csv"]} == {"phonemes", "clustered", *METHODS[1:]}
    assert ledger.run(grid_of(recipe())) == (0, 0)
    del ledger.records[next(key for key, job in grid.queue.wanted.items() if job.function is map_jobs.search_maps)]
    assert ledger.run(grid_of(recipe())) == (1, 0)


def test_likelihood_finds_every_size_by_one_job_that_trains_nothing_new():
    ledger, settings = Ledger(), recipe(maps={"methods": ["likelihood"], "sizes": []})
    assert ledger.run(grid_of(settings)) == (1, 1)
    grid = grid_of(settings, "maps.sizes=all")
    grid.advance(ledger.records)
    own, whole = (job for job in grid.queue.wanted.values() if job.function is map_jobs.align)
    assert own.reuse_key in ledger.saved and len(whole.arguments.train) == 20


def test_the_presets_choose_the_methods():
    def series(**sections):
        return htkwrap.load_recipe({"corpus": {"synthetic": {}}, **sections}).map_series

    assert series() == ["clustered", "likelihood"] and series(preset="classic") == ["clustered"]
    assert series(maps={"methods": "search"}) == ["search"]


@pytest.mark.parametrize(
    ("speakers", "words", "sections"),
    [(1, 3, {}), (3, 1, {"folds": {"leave_out": "speaker"}}), (4, 3, {"maps": {"from": "others"}})],
    ids=["own", "unseen speakers, isolated words", "others"],
)
def test_no_map_changes_with_what_it_is_tested_on(speakers, words, sections):
    settings = recipe(speakers, words, **sections)
    corpus, settings = htkwrap.read_corpus(settings), settings | {"corpus": {}}
    before, experiment = maps_of(settings, corpus)
    split = next(iter(experiment.splits.values()))[0]
    rows = experiment.rows(split.speaker) if "maps" in sections else split.test
    after, changed = maps_of(settings, spoilt(corpus, {experiment.corpus.utterances[row].title for row in rows}))
    own = [key for key in before if key[:2] == (split.speaker, split.name)]
    assert len(own) == 3 and all(before[key] == after[key] and len(before[key]) == 6 for key in own)
    assert changed.final_maps != experiment.final_maps


def test_with_maps_from_others_the_map_of_all_speakers_still_keeps_out_the_test_fold():
    settings = recipe(2, maps={"methods": ["confusions"], "from": "others", "across_speakers": [6]})
    corpus, settings = htkwrap.read_corpus(settings), settings | {"corpus": {}}
    before, experiment = maps_of(settings, corpus)
    tested = {experiment.corpus.utterances[row].title for row in experiment.splits["s01"][0].test}
    after, key = maps_of(settings, spoilt(corpus, tested))[0], ("s01", "1", "map of all speakers")
    assert before[key] == after[key]


def test_maps_from_others_need_others():
    with pytest.raises(HtkwrapError, match=r"maps\.from: others needs at least two speakers"):
        grid_of(recipe(maps={"from": "others"}))


@pytest.mark.parametrize("mix", [False, True])
def test_vowels_and_consonants_mix_only_on_request(mix):
    maps, _ = maps_of(recipe(maps={"mix_vowels": mix, "sizes": [3]}))
    mixed = [any(len({p in VOWELS for p in members}) == 2 for members in each.classes) for each in maps.values()]
    assert mixed == [mix] * 3


def test_likelihood_recovers_the_planted_visemes_as_well_as_confusions():
    corpus = {"synthetic": {"speakers": 1, "sentences": 120, "vocabulary": 300, "dimensions": 12, "noise": 0.7}}
    maps, _ = maps_of(recipe(corpus=corpus, maps={"methods": METHODS[:2], "sizes": [13]}))
    paper, ours = (
        maps["s01", "1", units].agreement(VisemeMap(PLANTED_VISEMES)) for units in ("clustered", "likelihood")
    )
    assert ours >= max(paper, 0.9)


@pytest.mark.parametrize(
    "sections",
    [
        {"preset": "auto", "model": QUICK | {"speakers": "pooled"}},
        {"model": QUICK | {"context": "word-internal"}, "lda": {"context": 1}},
    ],
    ids=["adaptive training", "contexts"],
)
def test_the_methods_work_with_other_training(sections):
    tables = Ledger().tables(grid_of(recipe(2, maps={"methods": METHODS[1:]}, **sections)))
    assert {(row["units"], row["size"]) for row in tables["final-maps.csv"]} == {("likelihood", 6), ("search", 6)}


def test_both_engines_find_the_same_map_by_likelihood(htk, small, tmp_path):
    found = []
    for engine in "builtin", "htk":
        grid = grid_of(
            small(SWEEP), [f"engine={engine}", "folds.count=1", "maps={methods: [likelihood, search], sizes: [3]}"]
        )
        found.append(Ledger(tmp_path / engine).tables(grid)["found-maps.csv"])
    assert {row["units"] for row in found[1]} == {"likelihood", "search"}
    first, second = ([row for row in rows if row["units"] == "likelihood"] for rows in found)
    assert first == second


def test_from_python_the_final_map_is_saved_and_read_by_another_recipe(tmp_path, monkeypatch):
    monkeypatch.setattr("htkwrap.report.figures.Figure.write", lambda *_: [Path(__file__)])
    run = htkwrap.run(recipe(maps={"methods": METHODS[1:], "sizes": [6, 9]}), tmp_path / "run", jobs=1)
    answers = run.answers
    assert run.final_map() == answers.final_map == run.final_map(answers.size, method=answers.method)
    assert len(run.map(9)) == len(run.map(9, method="search", fold=1)) == 9
    assert len(run.model(units="search", size=6).models.names) == 6 + 2
    for file in run.folder / "tables" / "final-map.csv", run.final_map().save(tmp_path / "mine.csv"):
        grid = grid_of(recipe() | {"study": "recognition", "maps": {}, "model": QUICK | {"units": file}})
        assert grid.experiments[0].named_maps["s01", file.stem] == (answers.final_map, ())
    for wrong, message in ({"size": 7}, "no final map of 7 classes"), ({"size": 6, "method": "x"}, "no method 'x'"):
        with pytest.raises(HtkwrapError, match=message):
            run.final_map(**wrong)
