"""``grid:`` in every study."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.cli import main
from htkwrap.formats.tables import read_own_table
from htkwrap.recipe.grid import points
from htkwrap.recipe.studies import PHONES, RECOGNITION, STUDY_NAMES, SWEEP, WORDS
from tests.report.reading import table, text
from tests.studies.in_process import Ledger, grid_of, run_unreported

GRIDS = {
    SWEEP: {"maps.from": ["training", "pooled"], "maps.published": ["[]", "[lee, neti]"]},
    RECOGNITION: {"lda": ["null", "{context: 1}"], "model.units": ["mine.txt", "4"]},
    WORDS: {"model.states": ["2", "04"], "segments.search.mixtures": ["[]", "[1, 2]"]},
    PHONES: {"decoding.penalty": ["0", "-20.0"], "scoring.map": ["null", "mine.txt"]},
}


def as_overrides(grid):
    return [f"grid.{key}=[{', '.join(values)}]" for key, values in grid.items()]


@pytest.mark.parametrize("study", STUDY_NAMES)
def test_each_point_has_the_rows_of_a_plain_run(small, study):
    recipe, keys = small(study), list(GRIDS[study])
    run = htkwrap.run(recipe, "run", as_overrides(GRIDS[study]), jobs=1)
    assert list(run.results[0])[-2:] == keys and len(run.points) == 4
    assert {key: list(dict.fromkeys(row[key] for row in run.results)) for key in keys} == GRIDS[study]
    for number, point in enumerate(run.points):
        plain = run_unreported(recipe, Path(f"plain{number}"), [f"{key}={value}" for key, value in point.items()])
        for name in (name for name in plain.manifest["tables"] if "/" not in name):
            ours, theirs = run.at(point).table(name), plain.table(name)
            assert ours[theirs.columns].to_csv() == theirs.to_csv(), name
    assert [[row[key] for key in keys] for row in table(run.folder, "grid")] == [[*p.values()] for p in run.points]
    assert (run.folder / "figures" / "grid.png").is_file()
    assert "did not choose it" in run.headline
    assert len(run.comparisons) == 6


def test_dotted_nested_and_set_forms_agree():
    def load(grid, *overrides):
        return htkwrap.load_recipe({"corpus": {}, "grid": grid}, overrides)

    forms = load({"model.mixtures": [1, 2]}), load({"model": {"mixtures": [1, 2]}}), load({}, "grid.model.mixtures=1,2")
    for form in forms:
        found = [(dict(point.values), point.recipe.model.mixtures) for point in points(form)]
        assert found == [({"model.mixtures": "1"}, 1), ({"model.mixtures": "2"}, 2)]


def test_paths_in_a_grid_are_relative_to_the_recipe(small, tmp_path, monkeypatch):
    recipe = small(RECOGNITION)
    recipe.write_text(recipe.read_text()[:-1] + ", grid: {decoding.network: {open: loop, strict: words.grammar}}}")
    monkeypatch.chdir(tmp_path.parent)
    found = {point.values["decoding.network"]: point.recipe.decoding.network for point in grid_of(recipe).points}
    assert found == {"open": "loop", "strict": tmp_path / "words.grammar"}


@pytest.mark.parametrize(
    ("grid", "setting", "left"),
    [
        ({"model.mixtures": [1, 2], "seed": [1, 2]}, "model.mixtures=3", ["seed"]),
        ({"model.mixtures": [1, 2]}, "model={mixtures: 3}", []),
        ({"model.mixtures": [1, 2]}, "model.states=2", ["model.mixtures"]),
        ({"lda": [None, {"context": 1}]}, "lda={context: 2}", []),
        ({"lda": [None, {"context": 1}]}, "lda=null", []),
        ({"lda.context": [1, 2]}, "lda=null", []),
        ({"features": [{"deltas": 1}, {"deltas": 2}]}, "features.upsample=2", ["features"]),
    ],
)
def test_setting_a_key_takes_it_out_of_the_grid(grid, setting, left):
    recipe = htkwrap.load_recipe({"corpus": {}, "grid": grid}, setting)
    assert list(recipe.grid) == left
    if not left:
        assert recipe.model_dump() == htkwrap.load_recipe({"corpus": {}}, setting).model_dump()


def test_a_key_can_be_fixed_at_a_value_by_its_name():
    grid = {"features": {"plain": {}, "rich": {"deltas": 2}}, "decoding.network": {"open": "loop", "counted": "bigram"}}
    recipe = htkwrap.load_recipe({"corpus": {}, "grid": grid}, ["features=rich", "decoding.network=open"])
    assert (recipe.grid, recipe.features.deltas, recipe.decoding.network) == ({}, 2, "loop")


@pytest.mark.parametrize(("study", "trainings"), [(RECOGNITION, 2), (PHONES, 4)])
def test_a_grid_over_decoding_trains_once_a_fold(small, study, trainings):
    recipe, ledger = small(study), Ledger()
    assert htkwrap.check(recipe, "grid.decoding.penalty=0,-5,-9").endswith(f"Up to {3 * trainings} jobs")
    assert ledger.run(grid_of(recipe, "grid.decoding.penalty=0,-5,-9"))[1] == trainings
    assert len(ledger.records) == 3 * trainings
    assert ledger.run(grid_of(recipe, "decoding.penalty=-5")) == (0, 0)


def test_two_workers_train_once_a_fold_too(small, htk):
    """HTK's kept commands show which jobs trained."""
    settings = ["engine=htk", "keep.htk_files=true", "grid.decoding.penalty=0,-5,-9"]
    run = run_unreported(small(RECOGNITION), Path("run"), settings, workers=2)
    assert len(run.results) == 6
    assert sum("HERest" in script.read_text() for script in run.folder.rglob("commands.sh")) == 2


def test_the_report_finds_the_better_point_and_keeps_names_as_text(small):
    names = "=1+1", "<script>$\\frac{$", "NA"
    grid = {"grid.decoding.penalty": dict(zip(names, (-1000, 0, 0.001), strict=True))}
    run = htkwrap.run(small(RECOGNITION), "run", grid, jobs=1)
    assert tuple(run.scores["decoding.penalty"].unique()) == names
    assert "<script>$" not in run.report.read_text() and "'=1+1" in Path("run/results.csv").read_text()
    assert f"point is decoding.penalty={names[1]}" in run.headline and "better than 1 of the other 2" in run.headline
    worse, best, same = table(run.folder, "grid")
    for name, row in zip(names, (worse, best, same), strict=True):
        sums = run.at({"decoding.penalty": name}).table("results.csv")[["hits", "insertions", "n"]].sum()
        assert float(row["accuracy"]) == pytest.approx((sums["hits"] - sums["insertions"]) / sums["n"], abs=1e-6)
    gain = float(worse["accuracy"]) - float(best["accuracy"])
    assert float(worse["accuracy_less_the_best"]) == pytest.approx(gain, abs=1e-5)
    assert (float(worse["corrected_p"]) < 0.05, best["corrected_p"], float(same["corrected_p"])) == (True, "", 1)


@pytest.mark.parametrize("study", [SWEEP, RECOGNITION])
def test_points_that_fail_leave_the_others_reported(small, study):
    result = CliRunner().invoke(main, ["run", str(small(study)), "-o", "run", "-j1", "--set=grid.model.states=40,3"])
    assert result.exit_code == 1 and "model.states=40" in result.output
    assert {row["model.states"] for row in read_own_table(Path("run/results.csv"))} == {"3"}
    assert "Unfinished run" in text(Path("run")) and "No results have come from 1 point." in text(Path("run"))
    assert [(row["model.states"], bool(row["accuracy"])) for row in table(Path("run"), "grid")] == [
        ("40", False),
        ("3", True),
    ]


@pytest.mark.parametrize(
    "grid", ["seed=1,2", "folds.test=6,12", "corpus.utterances={all: [], few: [%s]}", "model.mixtures=1"]
)
def test_points_need_not_test_the_same_utterances(small, grid):
    few = ", ".join(f"u{number:02}" for number in range(30))
    run = htkwrap.run(small(RECOGNITION), "run", f"grid.{grid.replace('%s', few)}", jobs=1)
    assert len(table(run.folder, "grid")) == len(run.points)
    assert len(run.scores) == len(run.table("utterances.csv")) and run.scores["reference"].notna().all()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("grid.model.mixtures=[]", "has no values"),
        ("grid.model.mixtures=1,1", "has a value twice"),
        ("grid.model.mixtures=1,many", "model.mixtures"),
        ("grid.model.mixture=1,2", "Did you mean model.mixtures"),
        ("grid.study=recognition,viseme-sweep", "can't vary"),
        ("grid.segments.viterbi_rounds=2,3", "is for `study: isolated-words`"),
        (f"grid.seed={list(range(300))}", "the limit is 256"),
    ],
)
def test_a_wrong_grid_is_explained_before_any_work(small, setting, message):
    with pytest.raises(HtkwrapError, match=message):
        htkwrap.run(small(RECOGNITION), "run", setting)
    assert not Path("run").exists()
