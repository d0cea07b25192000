"""Which settings a study reads, and the record of them and of the inputs that repeats a run."""

import hashlib
import json
from pathlib import Path
from typing import get_args

import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.cli import main
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import PHONES, RECOGNITION, STUDY_NAMES, SWEEP, WORDS
from htkwrap.report.build import PAGES
from htkwrap.runner.manifest import STATE
from htkwrap.runner.store import Store
from htkwrap.studies.registry import STUDIES
from tests.report.reading import table, text
from tests.studies.in_process import Ledger, grid_of, run_unreported

GRIDS = {
    SWEEP: {"maps.files": [[], ["mine.txt"]], "decoding.penalty": [0, -1.5]},
    RECOGNITION: {"decoding.network": {"01": "loop", "null": "words.grammar"}, "lda": [None, {"context": 1}]},
    WORDS: {"folds": {"drawn": {"count": 1}, "given": {"file": "folds.csv"}}, "model.word_states": [None, 2]},
    PHONES: {"scoring.map": ["lee", "mine.txt"], "features.normalise": ["none", "mean"]},
}


def test_the_registries_agree():
    assert set(STUDIES) == set(PAGES) == set(STUDY_NAMES)
    engines = get_args(Recipe.model_fields["engine"].annotation)
    options = [option for command in main.commands.values() for option in command.params if option.name == "engine"]
    assert {tuple(option.type.choices) for option in options} == {engines}


@pytest.mark.parametrize(
    ("study", "setting", "owner"),
    [
        (RECOGNITION, "segments.speakers=pooled", WORDS),
        (RECOGNITION, "segments.search.states=2,3", PHONES),
        (RECOGNITION, "maps.published=lee", SWEEP),
        (SWEEP, "model.start_from=lee", RECOGNITION),
        (WORDS, "decoding.penalty=-3", PHONES),
        (PHONES, "scoring.groups=[[A, B]]", WORDS),
    ],
)
def test_a_key_of_another_study_is_an_error_that_names_it(study, setting, owner):
    with pytest.raises(HtkwrapError, match=f"{setting.partition('=')[0]} is for .*`study: {owner}`"):
        htkwrap.check({"study": study, "corpus": {}}, setting)


def test_such_a_key_may_stay_at_its_default(small):
    recipe = small(RECOGNITION)
    assert htkwrap.check(recipe, ["segments.speakers=apart", "maps.published=[]"]) == htkwrap.check(recipe)


def test_train_passes_over_folds_and_maps_but_not_other_keys(small):
    recipe = small(SWEEP)
    assert htkwrap.train(recipe, "model", ["folds.file=absent.csv", "maps.sizes=99"]).utterances == 48
    for setting, message in ("segments.speakers=pooled", "is for"), ("grid.model.states=2,3", "one model, not a grid"):
        with pytest.raises(HtkwrapError, match=message):
            htkwrap.train(recipe, "model", setting)


def test_the_report_lists_only_settings_that_had_a_say(small):
    htkwrap.run(small(RECOGNITION), "run", "corpus.labels={utterance}.lab", jobs=1)
    listed = {row["setting"] for row in table(Path("run"), "settings")}
    assert {"model.states", "corpus.transcripts", "decoding.penalty"} <= listed
    assert not [key for key in listed if key.startswith(("corpus.labels", "segments", "maps", "aam", "htk"))]


@pytest.mark.parametrize("gridded", [False, True])
@pytest.mark.parametrize("study", STUDY_NAMES)
def test_the_folders_recipe_repeats_the_run_with_no_job(small, tmp_path, monkeypatch, study, gridded):
    recipe = json.loads(small(study).read_text()) | {"grid": GRIDS[study] if gridded else {}}
    run = run_unreported(recipe, tmp_path / "run")
    monkeypatch.chdir(tmp_path.parent)
    again = grid_of(run.folder / "recipe.yaml")
    again.advance(store := Store(run.folder / STATE, keep_all=False))
    assert again.queue.wanted and not again.queue.waiting and all(key in store for key in again.queue.wanted)
    before = (run.folder / "results.csv").read_bytes()
    run_unreported(run.folder / "recipe.yaml", run.folder)
    assert (run.folder / "results.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("study", "grid"),
    [(WORDS, {"folds.count": [1, 2]}), (WORDS, {"folds.test": [6, 12]}), (PHONES, {"folds.count": [2, 3]})],
)
def test_a_written_default_does_not_change_a_grids_points(small, study, grid):
    recipe = json.loads(small(study).read_text()) | {"folds": {}, "grid": grid, "segments": {"features": "full"}}
    run_unreported(recipe, Path("run"))
    (ledger := Ledger()).run(grid_of(recipe))
    assert ledger.run(grid_of("run/recipe.yaml")) == (0, 0)


def test_inputs_has_the_hash_of_every_file_that_was_read(small):
    settings = ["decoding.network=words.grammar", "folds={file: folds.csv}", "grid.model.units=phonemes,mine.txt"]
    run = run_unreported(small(RECOGNITION), Path("run"), settings)
    read = [*Path().glob("*.htk"), *map(Path, ("text", "dictionary", "words.grammar", "folds.csv", "mine.txt"))]
    expected = {str(path.resolve()): hashlib.sha256(path.read_bytes()).hexdigest() for path in read}
    assert dict(run.rows("inputs.csv", "file", "sha256")) == expected


def test_compare_sees_a_changed_grammar_map_and_fold_file(small):
    recipe = small(RECOGNITION)
    settings = ["decoding.network=words.grammar", "folds={file: folds.csv}", "model.units=mine.txt"]
    first, same = (run_unreported(recipe, Path(name), settings) for name in ("first", "same"))
    assert "the same settings, versions and inputs" in text(htkwrap.compare([first, same], "alike").parent)
    changes = {"words.grammar": ("| coo", ""), "mine.txt": ("m f", "m\nteeth: f"), "folds.csv": ("u00", "u20")}
    for name, change in changes.items():
        Path(name).write_text(Path(name).read_text(encoding="utf-8").replace(*change), encoding="utf-8")
    htkwrap.compare([first, run_unreported(recipe, Path("second"), settings)], "unlike")
    assert {Path(row["setting"]).name for row in table(Path("unlike"), "settings")} >= changes.keys()
