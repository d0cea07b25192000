"""The viseme sweep from a recipe, on a small synthetic corpus."""

import json
import shutil
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.corpus.phonemes import is_vowel
from htkwrap.corpus.synthetic import PLANTED_VISEMES
from htkwrap.corpus.synthetic_files import write_synthetic
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import read_features, write_htk
from htkwrap.formats.tables import read_own_table
from htkwrap.recipe.corpus import SyntheticSettings
from htkwrap.resources import RECIPES
from htkwrap.studies.registry import STUDIES
from tests.studies.in_process import Ledger, grid_of, run_unreported

SMALL = ["preset=classic", "folds={count: 2, test: 6}", "model.mixtures=2", "maps={from: pooled, sizes: [2, 9]}"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    settings = SyntheticSettings(speakers=2, sentences=40, vocabulary=25, dimensions=6, sentence_length=4, noise=0.6)
    return write_synthetic(tmp_path_factory.mktemp("synthetic") / "data", settings)


@pytest.fixture
def recipe(clean, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(clean.parent, tmp_path / "data") / clean.name


def run(recipe, out, *overrides, workers=1):
    run_unreported(recipe, out, [*SMALL, *overrides], workers)
    return table(out, "results.csv")


def table(out, name):
    return list(read_own_table(out / name))


def test_the_command_writes_the_fixed_files(clean, tmp_path):
    overrides = [part for setting in [*SMALL, "maps.published=lee"] for part in ("--set", setting)]
    result = CliRunner().invoke(main, ["run", str(clean), "--out", str(tmp_path), *overrides])
    assert result.exit_code == 0, result.output
    assert "Synthetic" in result.output
    rows = htkwrap.Run(tmp_path).results
    assert ",".join(rows[0]) == "speaker,units,size,fold,n,hits,deletions,substitutions,insertions,correctness,accuracy"
    assert Counter(row["units"] for row in rows) == {"phonemes": 4, "clustered": 8, "lee": 4}
    words = {(row["speaker"], row["utterance"]): row["words"].split() for row in table(tmp_path, "transcripts.csv")}
    tested = Counter()
    for row in table(tmp_path, "folds.csv"):
        tested[row["speaker"], row["fold"]] += len(words[row["speaker"], row["utterance"]]) * (row["role"] == "test")
    for row in rows:
        assert row["n"] == tested[row["speaker"], row["fold"]] == row["hits"] + row["deletions"] + row["substitutions"]
        assert (row["correctness"], row["accuracy"]) == (
            row["hits"] / row["n"],
            (row["hits"] - row["insertions"]) / row["n"],
        )
    classes = defaultdict(set)
    for row in table(tmp_path, "maps.csv"):
        classes[row["speaker"], int(row["size"]), row["class"]].add(is_vowel(row["phoneme"]))
    assert Counter(key[1] for key in classes) == {2: 4, 9: 18}
    assert all(len(kinds) == 1 for kinds in classes.values())
    assert json.loads((tmp_path / "manifest.json").read_text())["jobs"] == {"total": 16, "done": 16, "failed": 0}
    assert {"report.html", "figures", "confusions"} <= {path.name for path in tmp_path.iterdir()}


def test_the_number_of_workers_changes_nothing(clean, tmp_path):
    for workers in (1, 3):
        run(clean, tmp_path / str(workers), "maps.from=training", "maps.inner_folds=2", workers=workers)
    for name in ("results.csv", "utterances.csv", "maps.csv", "training.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "3" / name).read_bytes()
    assert {row["fold"] for row in table(tmp_path / "1", "maps.csv")} == {"1", "2"}


def test_both_engines_give_the_same_study(htk, clean, tmp_path):
    for engine in ("builtin", "htk"):
        run(clean, tmp_path / engine, f"engine={engine}", "htk.pruning=none", "corpus.speakers=s01")
    for name in ("results.csv", "maps.csv", "confusions/s01.csv"):
        assert table(tmp_path / "builtin", name) == table(tmp_path / "htk", name)


def test_only_what_depends_on_a_change_is_redone(recipe):
    ledger = Ledger()

    def redone(*overrides):
        return ledger.run(grid_of(recipe, [*SMALL, *overrides]))

    assert redone("corpus.speakers=s01") == (6, 6)
    assert redone() == (6, 6)
    assert redone() == (0, 0)
    assert redone("maps.sizes=[2, 5, 9]") == (4, 4)
    assert redone("model.viseme_passes=12") == (8, 8)
    assert redone("maps.sizes=[2]", "decoding.penalty=-3") == (8, 0)

    changed = sorted((recipe.parent / "s02").glob("*.htk"))[0]
    frames, rate, _ = read_features(changed, None)
    write_htk(changed, frames + 1e-3, rate)
    assert redone("maps.sizes=[]")[0] == 2
    labels = recipe.parent / "s01" / "words.mlf"
    lines = labels.read_text().splitlines()
    labels.write_text("\n".join([*lines[:2], *lines[3:]]))
    assert redone("maps.sizes=[]")[0] == 2
    dictionary = recipe.parent / "dictionary.txt"
    dictionary.write_text("".join(f"{line} t\n" for line in dictionary.read_text().splitlines()))
    assert redone("maps.sizes=[]") == (4, 4)


@pytest.mark.parametrize(("source", "same"), [("training", True), ("pooled", False)])
def test_only_pooled_maps_depend_on_the_test_utterances(recipe, source, same):
    settings, trees = [*SMALL, "corpus.speakers=s01", "folds.count=1", f"maps.from={source}", "maps.inner_folds=2"], []
    for _ in range(2):
        Ledger().run(grid := grid_of(recipe, settings))
        [experiment] = grid.experiments
        [(tree, _)] = experiment.trees.values()
        trees.append(tree)
        for utterance in (experiment.corpus.utterances[row] for row in experiment.splits["s01"][0].test):
            write_htk(utterance.source, utterance.features.frames[::-1], 60)
    assert (trees[0] == trees[1]) == same


def test_clustering_recovers_the_planted_visemes(tmp_path):
    recipe = {"corpus": {"synthetic": {"speakers": 1}}}
    size = len(PLANTED_VISEMES)
    run(recipe, tmp_path, "folds={count: 10, test: 20}", f"maps.sizes={size}", "model.viseme_passes=4")
    found = {row["phoneme"]: row["class"] for row in table(tmp_path, "maps.csv")}
    planted = {phoneme: number for number, viseme in enumerate(PLANTED_VISEMES) for phoneme in viseme}
    pairs = [(a, b) for a, b in combinations(found, 2) if is_vowel(a) == is_vowel(b)]
    chance = np.mean([planted[a] == planted[b] for a, b in pairs])
    precision = np.mean([planted[a] == planted[b] for a, b in pairs if found[a] == found[b]])
    assert precision > 3 * chance


def test_short_utterances_are_listed_and_never_shrink_n(recipe, tmp_path, engine_name):
    settings = [f"engine={engine_name}", "corpus.speakers=s01", "maps.sizes=[]", "folds.count=1"]
    [before] = run(recipe, tmp_path / "out", *settings)
    first = {row["role"]: row["utterance"] for row in table(tmp_path / "out", "folds.csv")}
    for name in first.values():
        frames, rate, _ = read_features(path := recipe.parent / "s01" / f"{name}.htk", None)
        write_htk(path, frames[:3], rate)
    [after] = run(recipe, tmp_path / "out", *settings)
    assert after["n"] == before["n"]
    [lost] = [row for row in table(tmp_path / "out", "utterances.csv") if row["utterance"] == first["test"]]
    assert (lost["deletions"], lost["hypothesis"]) == (lost["n"], "")
    reasons = {row["utterance"]: row["reason"] for row in table(tmp_path / "out", "left-out.csv")}
    assert reasons.keys() == set(first.values())
    assert "features.upsample" in reasons[first["train"]]


def test_a_job_fails_if_every_utterance_is_too_short(clean, tmp_path, engine_name):
    with pytest.raises(HtkwrapError, match=r"(?s)4 of .* jobs failed.*features\.upsample"):
        run(clean, tmp_path, f"engine={engine_name}", "model.states=40")
    assert table(tmp_path, "results.csv") == []


def test_a_phoneme_that_only_a_test_utterance_has_stays_untrained(recipe, tmp_path, engine_name):
    settings = [f"engine={engine_name}", "corpus.speakers=s01", "maps.sizes=[3]", "folds.count=1"]
    run(recipe, tmp_path / "out", "corpus.speakers=s01", "maps.sizes=[]", "folds.count=1")
    tested = next(row["utterance"] for row in table(tmp_path / "out", "folds.csv") if row["role"] == "test")
    said = [
        f"{r['utterance']} {r['words']}{' OIL' * (r['utterance'] == tested)}"
        for r in table(tmp_path / "out", "transcripts.csv")
    ]
    (tmp_path / "text").write_text("\n".join(said))
    with (recipe.parent / "dictionary.txt").open("a") as dictionary:
        dictionary.write("OIL rare\n")
    rows = run(recipe, tmp_path / "out", *settings, f"corpus.transcripts={tmp_path / 'text'}", "corpus.vowels=rare")
    assert len(rows) == 2
    assert "rare" in table(tmp_path / "out", "training.csv")[0]["untrained"].split()
    assert "rare" in {row["phoneme"] for row in table(tmp_path / "out", "maps.csv")}


def test_each_speaker_tries_the_others_maps_and_the_joint_one(clean, tmp_path):
    rows = run(clean, tmp_path, "maps.sizes=[]", "maps.across_speakers=6", "folds.count=1")
    assert [(row["speaker"], row["units"]) for row in rows if row["size"] == "6"] == [
        (speaker, units)
        for speaker, other in (("s01", "s02"), ("s02", "s01"))
        for units in ("clustered", f"map of {other}", "map of all speakers")
    ]


def test_another_recipes_tables_are_not_left_behind(clean, tmp_path):
    run(clean, tmp_path, "maps.sizes=[]")
    (tmp_path / "confusions" / "notes.txt").write_text("mine")
    run(clean, tmp_path, "maps.sizes=[]", "corpus.speakers=s02")
    assert sorted(path.name for path in (tmp_path / "confusions").iterdir()) == ["notes.txt", "s02.csv"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("maps.sizes=[99]", "99 classes is more than"),
        ("engine=htk", "--engine builtin"),
        ("model.units=words", "recognition"),
    ],
)
def test_a_mistake_is_a_message_and_leaves_no_folder(clean, tmp_path, monkeypatch, setting, message):
    monkeypatch.setenv("HTK_BIN", str(tmp_path))
    for command in (["check"], ["run", "--out", str(tmp_path / "out")]):
        result = CliRunner().invoke(main, [*command, str(clean), "--set", setting])
        assert (result.exit_code, message in result.output) == (1, True), result.output
    assert not (tmp_path / "out").exists()


def test_check_counts_the_jobs(clean):
    assert htkwrap.check(clean, SMALL).endswith("Up to 12 jobs")
    assert htkwrap.check(clean, [*SMALL, "maps.from=training"]).endswith("Up to 32 jobs")


@pytest.mark.parametrize("like", sorted(path.stem for path in RECIPES.glob("*.yaml")))
def test_init_copies_a_valid_recipe_and_overwrites_nothing(tmp_path, like):
    path = htkwrap.init(tmp_path / "study", like)
    assert htkwrap.load_recipe(path).study in STUDIES
    with pytest.raises(HtkwrapError, match="exists already"):
        htkwrap.init(path)
