"""Whose answers count, and under which code."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from htkwrap import run
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.tables import read_own_table
from htkwrap.report.hilder.page import page
from htkwrap.report.hilder.trials import read_trials
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.manifest import read_manifest
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.key import Key
from htkwrap.viewers.results import read_results
from htkwrap.viewers.sitting import Sitting
from tests.viewers.experiment import LETTERS, TRAINED, htkwrap, right, sit, write_recipe


def counted(folder):
    """The participants behind the report's scores, in each phase."""
    rows = read_trials(RunTables(folder.run_folder)).rows
    return {each.phase: {row.reader for row in found} for each, found in rows.items()}


def cautions(folder):
    return " ".join(page(RunTables(folder.run_folder)).cautions)


def command(folder, *words, fails=False):
    return htkwrap("viewers", *words, "--out", folder.run_folder, fails=fails)


def test_one_answer_under_a_mistyped_code_counts_only_if_asked(prepare):
    folder = prepare(LETTERS)
    sit(folder, "PO1", "test", right, trials=1)
    assert page(RunTables(folder.run_folder)).finding == "Nobody has completed a test yet."
    sit(folder, "P01", "test", right)
    assert counted(folder) == {"test": {"P01"}} and "PO1. Their answers in it are left out" in cautions(folder)
    command(folder, "export")
    exported = read_own_table(folder.export_files[1])
    assert {(row["reader"], row["counted"]) for row in exported} == {("P01", "1"), ("PO1", "0")}
    assert counted(prepare({**LETTERS, "count_incomplete": True})) == {"test": {"P01", "PO1"}}


def test_before_and_after_are_of_those_who_completed_the_training(prepare):
    folder = prepare(TRAINED)
    for name in "ALL", "SKIPPED", "HALF":
        sit(folder, name, "pre", right)
    sit(folder, "HALF", "training", right, trials=1)
    assert Sitting(folder, "post").state("HALF")["untrained"]
    for name in "SKIPPED", "HALF":
        sit(folder, name, "post", right)
    assert counted(folder) == {"pre": {"ALL", "SKIPPED", "HALF"}}
    for phase in "training", "post":
        sit(folder, "ALL", phase, right)
    assert counted(folder) == {"pre": {"ALL"}, "post": {"ALL"}}
    assert read_results(folder).incomplete["HALF", "post"] == "training 1/2"


def test_a_run_applies_the_exclusions_that_it_lists(prepare, tmp_path, corpus, monkeypatch):
    folder = prepare(LETTERS)
    for name in "P1", "PILOT":
        sit(folder, name, "test", right)
    for step in "grid.Grid", "running.run_study":  # the drawn clips have no face for the machine to read
        monkeypatch.setattr(f"htkwrap.experiment.{step}", lambda *_, **__: None)
    run(write_recipe(tmp_path, corpus, {**LETTERS, "exclude": ["pilot"]}), folder.run_folder)
    assert counted(folder) == {"test": {"P1"}}


def test_the_report_says_where_the_listed_recipe_is_not_the_viewers(prepare):
    folder = prepare(LETTERS)
    assert not cautions(folder)
    with RunFolder.open(folder.run_folder) as opened:
        opened.write_manifest(**read_manifest(folder.run_folder) | {"engine": "builtin"})
    prepare({**LETTERS, "plays": 3, "exclude": ["p1"]})
    assert 'viewers.plays is 3; viewers.exclude is ["P1"]' in cautions(folder)


def test_a_renamed_participant_carries_on_in_their_order_and_frees_the_code(prepare):
    folder = prepare(LETTERS)
    sit(folder, "OLD", "test", right, trials=2)
    command(folder, "rename", "old", "new")
    sitting, order = Sitting(folder), folder.plan().order("OLD", "test")
    assert [sitting.state(name)["trial"] for name in ("OLD", "NEW")] == [1, 3]
    for name, trials in ("NEW", range(3, 7)), ("OLD", [1]):
        for trial in trials:
            assert sitting.start_step(name, ("test", trial), 0) and sitting.answer(name, ("test", trial), "A", 1, True)
    shown = [answer.utterance for answer in read_results(folder).answers if answer.participant == "NEW"]
    assert shown == [sitting.plan.clips[trial.clip].utterance for trial in order]
    assert "both have answers in phase test" in command(folder, "rename", "old", "new", fails=True)
    assert "The participants are: NEW, OLD" in command(folder, "withdraw", "other", fails=True)


def test_two_codes_of_one_viewer_are_joined_and_a_withdrawal_is_undone(prepare):
    folder = prepare(TRAINED)
    for name, phase in ("P01", "pre"), ("P1", "training"), ("P1", "post"):
        sit(folder, name, phase, right)
    command(folder, "rename", "P1", "P01")
    whole = read_results(folder).answers
    assert counted(folder) == {"pre": {"P01"}, "post": {"P01"}}
    command(folder, "withdraw", "P01", "--phase", "post")
    command(folder, "withdraw", "P01")
    assert "P01 (withdrawn 2): pre 4/4, training 2/2, post 0/4" in command(folder, "export")
    assert not any(list(read_own_table(path)) for path in folder.export_files)
    for name in "P01 (withdrawn)", "P01 (withdrawn 2)":
        command(folder, "rename", name, "P01")
    assert read_results(folder).answers == whole


def test_a_store_of_format_1_is_read_unchanged_and_keeps_every_row_when_added_to(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored" / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    folder = ViewerFolder(tmp_path / "viewers")

    def rows():
        with closing(sqlite3.connect(folder.store_file)) as connection:
            return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in ("plans", "answers")]

    stored, before, results = rows(), folder.store_file.read_bytes(), read_results(folder)
    assert folder.store_file.read_bytes() == before and results.plan.digest == stored[0][0][0]
    for answer in results.answers:
        trial = results.plan.order(answer.participant, "test")[answer.trial - 1]
        assert results.plan.clips[trial.clip].utterance == answer.utterance
    Sitting(folder)
    assert folder.store_file.read_bytes() != before and rows() == stored
    assert read_results(folder) == results and set(results.plays.values()) == {(1, 0)}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        *(
            (text, "BIN BLUE")
            for text in ("bin-blue", "[bin] <blue>", "bin/blue", "*bin*_blue_", "bin...blue", "bin—blue")
        ),
        ("[x-ray] xray", "X-RAY X-RAY"),
        ("dont [don’t]", "DON'T DON'T"),
        ("ice-cream", "ICECREAM"),
        ("[Zog]-bin ** [] '", "zog BIN"),
    ],
)
def test_punctuation_in_a_typed_answer_is_ignored(typed, words):
    dictionary = dict.fromkeys(["BIN", "BLUE", "X-RAY", "DON'T", "ICECREAM"], ("a",))
    assert Key(groups={}, visemes={}, dictionary=dictionary, exclude=()).words(typed) == words.split()
