"""Whole studies on stand-ins that check each command and its files against a recording, and replay HTK's output."""

import json

import pytest

from htkwrap import HtkwrapError
from tests.engines.recorded_jobs import RECORDED, STUDIES, TOOLS, install_stand_ins, scores, write_recipe

SCORES = json.loads((RECORDED / "scores.json").read_text())


def calls_of(study):
    return [json.loads(line) for line in (RECORDED / f"{study}.jsonl").read_text().splitlines()]


def replay(study, folder, monkeypatch):
    log = install_stand_ins(folder / "bin", "replay", RECORDED / f"{study}.jsonl")
    monkeypatch.setenv("HTK_BIN", str(log.parent))
    return log


@pytest.mark.parametrize("study", STUDIES)
def test_htk_is_given_what_was_recorded_and_its_output_becomes_the_scores(study, tmp_path, monkeypatch):
    """The features differ from the recorded ones in their last digit, as sums do on another processor."""
    log = replay(study, tmp_path, monkeypatch)
    assert scores(write_recipe(tmp_path / "corpus", study, factor=1 + 2e-7), tmp_path / "run") == SCORES[study]
    assert set(map(int, log.read_text().split())) == set(range(len(calls_of(study))))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"segments.viterbi_rounds": 7}, "No such command was recorded"),
        ({"model.variance_floor": 0.02}, r"model\.mmf has 0\.02 in place of 0\.01"),
    ],
    ids=["command", "file"],
)
def test_stand_ins_refuse_what_was_not_recorded(tmp_path, monkeypatch, overrides, message):
    replay("isolated-words", tmp_path, monkeypatch)
    with pytest.raises(HtkwrapError, match=message):
        scores(write_recipe(tmp_path / "corpus", "isolated-words"), tmp_path / "run", overrides)


def test_recordings_cover_every_tool_and_some_errors():
    calls = [call for study in STUDIES for call in calls_of(study)]
    assert {call["command"].split()[0] for call in calls if call["files"].keys() - {"config"}} == set(TOOLS)
    assert all(any(0.5 < correctness < 1 for correctness, _ in rows) for rows in SCORES.values())


@pytest.mark.parametrize("study", STUDIES)
def test_installed_htk_gives_the_recorded_scores(htk, study, tmp_path):
    assert scores(write_recipe(tmp_path / "corpus", study), tmp_path / "run") == SCORES[study]
