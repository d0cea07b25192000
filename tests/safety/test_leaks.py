"""No fold, outer or inner, trains on a recording that it tests."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import htkwrap
from htkwrap.corpus.duplicates import find_copies, find_overlaps
from htkwrap.corpus.records import Features, Utterance
from htkwrap.experiment.grid import Grid
from htkwrap.formats.features import write_htk
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.studies.registry import STUDIES
from tests.safety.commands import succeeds
from tests.stored.studies import recipe

TAKES = 12
KINDS = ["exact", "npy", "rounded", "other words", "rounded with other words", "trimmed", "spans", "other speaker"]
FOLDS = {"drawn": {"count": 3, "test": 4}, "file": {"file": "folds.csv"}, "leave_out": {"leave_out": "day"}}
INNER = {
    "maps": ("viseme-sweep", {"maps": {"sizes": [2], "inner_folds": 3}}),
    "tune": ("recognition", {"decoding": {"tune": {"scales": [1, 5], "penalties": [0]}}}),
    "search": ("isolated-words", {"segments": {"search": {"states": [1, 2]}}}),
}


def take(seed, frames=40, columns=4):
    return np.random.default_rng(seed).normal(size=(frames, columns)).astype(np.float32)


def write_copies(folder, kind):
    """Each take twice, as ``a03`` and ``b03``, on different days. Returns the recipe's ``corpus``."""
    rows, words = [], ["PA", "BA"]
    for number in range(TAKES):
        frames, name = take(number), f"{number:02}"
        write_htk(folder / (first := f"a{name}.htk"), frames, 25)
        if kind == "npy":
            np.save(folder / (second := f"b{name}.npy"), frames.astype(float))
        elif "rounded" in kind:
            np.savetxt(folder / (second := f"b{name}.csv"), frames, "%.2f", ",")
        else:
            write_htk(folder / (second := f"b{name}.htk"), frames[5:-3] if kind == "trimmed" else frames, 25)
        spans = [(0, 0.8), (0.72, 1.6)] if kind == "spans" else [("", "")] * 2
        speaker, word = "t" if kind == "other speaker" else "s", words[(number + ("other words" in kind)) % 2]
        rows.append(("s", f"a{name}", first, words[number % 2], number % 3, *spans[0]))
        rows.append((speaker, f"b{name}", first if kind == "spans" else second, word, number // 2 % 3, *spans[1]))
    write_table(folder / "clips.csv", ("speaker", "utterance", "features", "text", "day", "start", "end"), rows)
    tested = [(row[0], row[1], "test") for row in rows if row[1] in ("a00", "a01", "b02", "b03")]
    write_table(folder / "folds.csv", ("speaker", "utterance", "role"), tested)
    (folder / "dictionary.txt").write_text("PA p aa\nBA b aa\n")
    return {"table": "clips.csv", "dictionary": "dictionary.txt", "frame_rate": 25}


def assert_no_job_leaks(settings, folder):
    """Looks at the rows that each job is really given. Returns the number of jobs."""
    loaded = htkwrap.load_recipe(settings)
    grid = Grid(STUDIES[loaded.study], loaded, folder)
    grid.run_here({}, folder)
    for job in grid.queue.wanted.values():
        task, titles = job.arguments, job.shared.value.titles
        trained, tested = ({titles[row][-2:] for row in rows} for rows in (task.train, task.test))
        assert trained and tested and trained.isdisjoint(tested), job.label
    return len(grid.queue.wanted)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("folds", FOLDS)
@pytest.mark.parametrize("kind", KINDS)
def test_no_fold_has_a_recording_on_both_sides(tmp_path, kind, folds):
    settings = recipe(
        "isolated-words", write_copies(tmp_path, kind), folds=FOLDS[folds], model={"mixtures": 1, "speakers": "pooled"}
    )
    assert assert_no_job_leaks(settings, tmp_path) == (1 if folds == "file" else 3)


@pytest.mark.parametrize("folds", FOLDS)
@pytest.mark.parametrize("inner", INNER)
@pytest.mark.parametrize("kind", ["exact", "trimmed"])
def test_nor_has_an_inner_fold(tmp_path, kind, inner, folds):
    study, sections = INNER[inner]
    settings = recipe(study, write_copies(tmp_path, kind), folds=FOLDS[folds], **sections)
    assert assert_no_job_leaks(settings, tmp_path) > (1 if folds == "file" else 3)


@pytest.mark.parametrize("study", ["recognition", "isolated-words"])
@pytest.mark.parametrize(
    ("kind", "note"), [("exact", "Duplicate recordings were left out (12)"), ("trimmed", "were kept out of that fold")]
)
def test_the_user_is_told(tmp_path, study, kind, note):
    Path("recipe.yaml").write_text(json.dumps(recipe(study, write_copies(tmp_path, kind))))
    assert note in succeeds("check", "recipe.yaml")
    assert note in succeeds("run", "recipe.yaml", "--out", "run", "--jobs", 1)
    assert note in Path("run/report.html").read_text()
    left_out = list(read_own_table(Path("run/left-out.csv")))
    assert left_out and all(row["utterance"][1:] in row["reason"] for row in left_out)


def utterances_of(clips):
    return [Utterance("s", str(n), Path(str(n)), ("A",), features=Features(clip, 25)) for n, clip in enumerate(clips)]


@pytest.mark.parametrize(
    "shared",
    [
        lambda frames: np.column_stack([frames, np.arange(len(frames)) / 25]),
        lambda frames: np.column_stack([frames, np.arange(len(frames))]),
        lambda frames: np.vstack([np.zeros((1, 10)), frames + 500]),
        lambda frames: np.vstack([frames[:6] + 50, np.zeros((150, 10))]),
    ],
    ids=["times", "frame numbers", "a blank first frame", "padding"],
)
def test_what_all_clips_share_makes_no_copies(shared):
    clips = [shared(take(seed, 120, 10)).astype(np.float32) for seed in range(20)]
    assert find_overlaps(utterances_of(clips)) == {}
    assert find_copies(utterances_of([*clips, clips[3].round(2)])) == {20: 3}


def test_very_wide_frames_are_compared():
    frames = take(0, 6, 10_000)
    assert find_overlaps(utterances_of([frames, frames[1:], take(1, 6, 10_000)])) == {0: {1}, 1: {0}}


def test_quiet_synthetic_takes_are_distinct():
    synthetic = {"speakers": 1, "sentences": 300, "vocabulary": 2, "sentence_length": 1, "noise": 0.01, "dimensions": 6}
    assert find_overlaps(htkwrap.read_corpus({"corpus": {"synthetic": synthetic}}).utterances) == {}


def test_real_takes_are_distinct_and_real_copies_are_found(shared_data, monkeypatch):
    def read(**keys):
        return htkwrap.read_corpus({"corpus": {"transcripts": "align/{utterance}.align", **keys}}).utterances

    monkeypatch.chdir(shared_data / "grid-s1")
    sentences = read(features="features/{utterance}.htk")
    words = read(features="features/{utterance}.htk", cut_words=sorted({word for u in sentences for word in u.words}))
    assert (len(sentences), len(words)) == (700, 4200)
    assert find_overlaps(sentences) == find_overlaps(words) == {}
    names = ["bbaf2n", "lrae3s", "lrarzn", "sbbh4p", "sgib8n"]
    both = [
        replace(utterance, name=f"{number}{utterance.name}")
        for number, video in enumerate(["original/{utterance}.mpg", "video/{utterance}.mp4"])
        for utterance in read(video=video, landmarks="landmarks", utterances=names)
    ]
    assert find_copies(both) == {row + 5: row for row in range(5)}
