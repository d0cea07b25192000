"""Whole runs on HTK: names and paths that HTK itself can't take, and tools that are missing or fail."""

import shlex

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from htkwrap.cli import main
from htkwrap.engines.htk.tools import TOOLS
from htkwrap.formats.features import write_htk
from htkwrap.formats.tables import read_own_table

PHONEMES = ["1", "a+b", "ˈæ", "viseme001", "viseme002"]
WORDS = {"'EM": [1, 0], "WHAT'S": [2, 3], "42": [3, 4], "-5": [4, 1], "1E5": [2, 0], ".": [3, 1], "CAFÉ": [4, 2]}
WORDS["A\\B"] = [1, 2]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """A synthetic speaker whose phonemes lie so far apart that every word should be right."""
    folder = tmp_path_factory.mktemp("corpus").joinpath("my run", "a=b", "données", "x" * 200, "y" * 200)
    random = np.random.RandomState(0)
    centres = 8 * np.eye(6)
    lines = []
    for number in range(40):
        words = random.choice(list(WORDS), 4, replace=False).tolist()
        units = [5, *(unit for word in words for unit in [*WORDS[word], 5])]
        write_htk(folder / f"{number}.htk", random.normal(centres[np.repeat(units, 5)]), 25)
        lines.append(f"{number} {' '.join(words)}\n")
    (folder / "text").write_text("".join(lines), "utf-8")
    entries = (f"{word} {' '.join(PHONEMES[unit] for unit in units)}\n" for word, units in WORDS.items())
    (folder / "dictionary").write_text("".join(entries), "utf-8")
    corpus = {"features": "{utterance}.htk", "transcripts": "text", "dictionary": "dictionary"}
    settings = {
        "study": "recognition",
        "preset": "classic",
        "corpus": {**corpus, "vowels": PHONEMES[:3], "consonants": PHONEMES[3:]},
        "folds": {"count": 2, "test": 8},
        "model": {"mixtures": 1},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(settings))
    return folder / "recipe.yaml"


def run(recipe, out, engine="htk"):
    arguments = ["run", str(recipe), "--out", str(out), "--engine", engine, "--jobs", "1"]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_odd_names_are_recognised_and_keep_their_spelling(recipe, engine_name):
    out = recipe.with_name(engine_name)
    result = run(recipe, out, engine_name)
    assert result.exit_code == 0, result.output
    said = {row["utterance"]: row["words"] for row in read_own_table(out / "transcripts.csv")}
    rows = list(read_own_table(out / "utterances.csv"))
    assert [row["hypothesis"] for row in rows] == [said[row["utterance"]] for row in rows]
    assert {word for row in rows for word in row["hypothesis"].split()} == set(WORDS)


def test_missing_htk_stops_before_any_work(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("HTK_BIN", str(tmp_path))
    result = run(recipe, tmp_path / "run")
    assert result.exit_code == 1 and all(part in result.output for part in (*TOOLS, "HTK_BIN", "--engine builtin"))
    assert not (tmp_path / "run").exists()


def test_failed_tool_fails_its_job_and_a_rerun_does_the_rest(htk, recipe, tmp_path, monkeypatch):
    tools = tmp_path / "bin"
    tools.mkdir()
    for tool in set(TOOLS) - {"HCompV"}:
        (tools / tool).symlink_to(htk / tool)
    calls = shlex.quote(str(tmp_path / "calls"))
    (tools / "HCompV").write_text(
        f'#!/bin/sh\ncase "$PWD" in {shlex.quote(str(tmp_path / "run"))}/*)\n'  # not in the trial of the installation
        f"echo >> {calls}\n"
        f"if [ $(wc -l < {calls}) -eq 1 ]; then echo 'ERROR [+7011] cannot save' >&2; exit 0; fi\nesac\n"
        f'exec {shlex.quote(str(htk / "HCompV"))} "$@"\n'
    )
    (tools / "HCompV").chmod(0o755)
    monkeypatch.setenv("HTK_BIN", str(tools))

    result = run(recipe, tmp_path / "run")
    assert (
        result.exit_code == 1 and "ERROR [+7011] cannot save" in result.output and "HCompV -C config" in result.output
    )
    assert len(list(read_own_table(tmp_path / "run" / "results.csv"))) == 1
    assert run(recipe, tmp_path / "run").exit_code == 0
    assert len(list(read_own_table(tmp_path / "run" / "results.csv"))) == 2
    assert (tmp_path / "calls").read_text().count("\n") == 3
