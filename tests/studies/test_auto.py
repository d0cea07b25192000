"""``preset: auto``, on synthetic clips."""

import numpy as np
import pytest

import htkwrap
from htkwrap.frontends.transforms import deltas, upsample
from tests.recogniser.spoken import DICTIONARY, RATE, say
from tests.studies.in_process import Ledger, grid_of

RECIPE = {"study": "recognition", "corpus": {}, "folds": {"leave_out": "part"}}


def corpus_of(change=lambda frames, number: frames, words=lambda number: None, noise=2):
    said = [say(number, words=words(number)) for number in range(60)]
    frames = [own + np.random.default_rng(n).normal(0, noise, own.shape) for n, (_, own, _) in enumerate(said)]
    changed, parts = [*map(change, frames, range(60))], {"part": ["a"] * 20 + ["b"] * 40}
    return htkwrap.make_corpus(changed, [each[0] for each in said], DICTIONARY, frame_rate=RATE, columns=parts)


def chosen(corpus, *overrides):
    """What was chosen for the fold that tests the first 20 clips, and its accuracy."""
    tables = Ledger().tables(grid_of(RECIPE, overrides, corpus))
    choices = {row["key"]: row["value"] for row in tables["chosen.csv"] if row["fold"] == "a"}
    return choices, next(row["accuracy"] for row in tables["results.csv"] if row["fold"] == "a")


def test_nothing_that_is_chosen_follows_the_test_clips():
    spoilt = corpus_of(
        lambda frames, n: frames[::3] * 9 + n if n < 20 else frames, lambda n: ["MA"] if n < 20 else None
    )
    (plain, accuracy), (other, _) = chosen(corpus_of()), chosen(spoilt)
    assert plain == other and len(plain) > 10 and accuracy > 0.9


def test_a_given_key_wins_and_is_not_listed():
    choices, _ = chosen(corpus_of(), "model.units=words", "features.upsample=1")
    assert not {"model.units", "model.context", "features.upsample"} & set(choices)


def test_clips_of_one_word_get_a_one_word_network():
    choices, _ = chosen(corpus_of(words=lambda number: [list(DICTIONARY)[number % 6]]))
    assert choices["decoding.network"] == "word"


@pytest.mark.parametrize("has_deltas", [False, True])
def test_features_get_deltas_only_if_they_lack_them(has_deltas):
    def smooth(frames, _):
        frames = upsample(frames, 2)
        return np.hstack([frames, deltas(frames)]) if has_deltas else frames

    plan = htkwrap.check(RECIPE, corpus=corpus_of(smooth, noise=0))
    assert f"features.deltas = {0 if has_deltas else 2}:" in plan


def test_lasting_offsets_are_removed():
    corpus = corpus_of(lambda frames, number: frames + np.random.default_rng(number).normal(0, 5, 6))
    assert "features.normalise = mean:" in htkwrap.check(RECIPE, corpus=corpus)
    assert "features.normalise = none:" in htkwrap.check(RECIPE, corpus=corpus_of())


def test_wide_features_with_a_constant_column_are_reduced():
    layer = np.random.default_rng(0).normal(size=(6, 768)) * (np.arange(768) != 5)
    choices, accuracy = chosen(corpus_of(lambda frames, _: frames @ layer + 1, noise=1))
    assert int(choices["features.reduce"]) < 64 and accuracy > 0.9


def test_a_map_of_one_phoneme_a_class_reads_as_the_phonemes_do(tmp_path):
    (tmp_path / "same.txt").write_text("\n".join(sorted({p for said in DICTIONARY.values() for p in said.split()})))
    sweep = RECIPE | {"study": "viseme-sweep", "maps": {"sizes": [], "files": [tmp_path / "same.txt"]}}
    rows = Ledger().tables(grid_of(sweep, corpus=corpus_of(noise=4)))["utterances.csv"]
    phonemes, same = ([row["hypothesis"] for row in rows if row["units"] == units] for units in ("phonemes", "same"))
    assert phonemes == same and any(row["hits"] < row["n"] for row in rows)
