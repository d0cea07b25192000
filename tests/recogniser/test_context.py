"""Tied-state units, on synthetic words in which the vowel shows only what comes before it."""

import subprocess

import numpy as np
import pytest

import htkwrap
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import write_htk
from tests.studies.in_process import Ledger, grid_of

WORDS = {first + last: f"{first} aa {last}".lower() for first in "BPDT" for last in "MS"}
CENTRES = dict(zip(["b", "p", "d", "t", "m", "s", "sil", "after lips", "after tongue"], 4 * np.eye(9), strict=True))
CENTRES |= {"p": CENTRES["b"] + 2 * CENTRES["p"] / 4, "t": CENTRES["d"] + 2 * CENTRES["t"] / 4}
UNSEEN = "PS"
TIED = {"preset": "classic", "model": {"context": "word-internal", "mixtures": 1, "passes": 5, "align_after": 4}}


def say(words, seed):
    shown = [(word[0].lower(), f"after {'lips' if word[0] in 'BP' else 'tongue'}", word[1].lower()) for word in words]
    centres, random = [CENTRES[name] for name in ("sil", *np.ravel(shown), "sil")], np.random.default_rng(seed)
    return random.normal(np.repeat(centres, random.integers(6, 9, len(centres)), axis=0), 0.5).astype(np.float32)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("contexts"), np.random.default_rng(0)
    sentences = [random.choice(sorted(set(WORDS) - {UNSEEN}), 3).tolist() for _ in range(60)]
    for number, words in enumerate(sentences):
        write_htk(folder / f"u{number:02}.htk", say(words, number), 100)
    (folder / "text").write_text("".join(f"u{n:02} {' '.join(words)}\n" for n, words in enumerate(sentences)))
    (folder / "dictionary").write_text("".join(f"{word} {said}\n" for word, said in WORDS.items()))
    corpus = {"features": folder / "*.htk", "transcripts": folder / "text", "dictionary": folder / "dictionary"}
    return TIED | {"study": "recognition", "corpus": corpus, "decoding": {"grammar": f"( < {' | '.join(WORDS)} > )"}}


def vowel_states(reader):
    """By word, the vowel's middle state."""
    said = reader.lexicon.pronunciations
    return {word: int(reader.models.states[said[n][1], 1]) for n, word in enumerate(reader.vocabulary.words)}


def groups(states):
    return sorted("".join(sorted({word[0] for word in states if states[word] == own})) for own in set(states.values()))


def test_trees_find_the_context_that_matters_and_serve_one_that_was_never_seen(recipe, tmp_path, engine_name):
    htkwrap.train(recipe, tmp_path / "model", engine=engine_name)
    reader = htkwrap.load_model(tmp_path / "model")
    assert groups(vowel_states(reader)) == ["BP", "DT"]
    assert reader.transcribe(say([UNSEEN, "DM"], 99)) == (UNSEEN, "DM")
    assert [mark.name for mark in reader.align(say([UNSEEN], 99)).phones] == ["sil", "p", "aa", "s", "sil"]


@pytest.mark.parametrize("overrides", [["corpus.utterances=[u00, u01, u02, u03]"], ["model.tie_threshold=1e6"]])
def test_few_frames_or_a_high_threshold_leave_phonemes_whole(recipe, tmp_path, overrides):
    assert groups(vowel_states(htkwrap.train(recipe, tmp_path / "model", overrides).reader)) == ["BDPT"]


def test_a_users_questions_are_the_only_ones_asked(recipe, tmp_path):
    (file := tmp_path / "tree.hed").write_text('RO 100 stats\nQS "L_b" { B-* }\nTB 350 "x" {(aa).state[2]}\n')
    reader = htkwrap.train(recipe, tmp_path / "model", {"model.questions": file}).reader
    assert groups(vowel_states(reader)) == ["B", "DPT"]
    file.write_text('QS "L_x" { x-* }\n')
    with pytest.raises(HtkwrapError, match="no pattern matches"):
        htkwrap.train(recipe, tmp_path / "other", {"model.questions": file})


def test_a_sweep_gives_contexts_to_maps_and_scores_units_without_them(recipe, tmp_path):
    (mine := tmp_path / "mine.txt").write_text("b p\nd t\nm\ns\naa\n")
    sweep = {"study": "viseme-sweep", "folds": {"count": 1, "test": 10}, "maps": {"sizes": [], "files": [mine]}}
    tables = Ledger().tables(
        grid_of(recipe | sweep, ["model.viseme_passes=5", "grid.model.context=none,word-internal"])
    )
    fit = {(row["units"], row["model.context"]): row["log_likelihoods"].split()[-1] for row in tables["training.csv"]}
    assert all(float(fit[units, "word-internal"]) > float(fit[units, "none"]) + 0.1 for units in ("phonemes", "mine"))
    assert {row["unit_n"] for row in tables["utterances.csv"]} == {9}
    assert [len(rows) for name, rows in tables.items() if name.startswith("confusions")] == [7, 7]


def test_word_models_have_no_contexts(recipe):
    with pytest.raises(HtkwrapError, match="have their context already"):
        htkwrap.load_recipe(recipe, ["model.units=words"])


def test_the_tied_list_has_every_triphone(recipe, tmp_path):
    training = htkwrap.train(recipe, tmp_path / "model", mmf=tmp_path / "models.mmf")
    tied = {line.split()[0]: line.split()[-1] for line in training.files[1].read_text().splitlines()}
    assert (len(tied), set(tied.values())) == (4 + 8 + 2 + 2, set(training.reader.models.names))
    assert tied["p-aa+s"] == tied["b-aa+s"] != tied["d-aa+s"]


def test_hvite_reads_with_the_mmf_and_the_tied_list(recipe, tmp_path, htk):
    htkwrap.train(recipe, tmp_path / "model", mmf=tmp_path / "models.mmf")
    write_htk(tmp_path / "new.htk", say([UNSEEN, "TM", "BM"], 99), 100)
    (tmp_path / "dict").write_text("SIL [] sil\n" + "".join(f"{word} {said} sp\n" for word, said in WORDS.items()))
    (tmp_path / "grammar").write_text(f"( SIL < {' | '.join(WORDS)} > SIL )")
    (tmp_path / "config").write_text("FORCECXTEXP = T\nALLOWXWRDEXP = F\n")
    for tool, arguments in (
        ("HParse", "grammar net"),
        ("HVite", "-C config -H models.mmf -w net -i read.mlf dict models.tiedlist new.htk"),
    ):
        subprocess.run([htk / tool, *arguments.split()], cwd=tmp_path, check=True)
    assert htkwrap.score({"new": f"{UNSEEN} TM BM"}, tmp_path / "read.mlf").accuracy == 1
