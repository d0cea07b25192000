"""Corpora that are made in Python, and saved as a run saves them."""

import numpy as np
import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.corpus.arrays import write_corpus
from htkwrap.formats.outputs import Outputs
from htkwrap.recipe.corpus import CorpusSettings
from tests.corpus.reading import load_corpus

ARRAYS = dict(zip(["u1", "u2"], np.random.default_rng(0).normal(size=(2, 50, 3)), strict=True))


def make(**options):
    return htkwrap.make_corpus(ARRAYS, {"u2": "NO", "u1": "YES"}, frame_rate=25, **options)


def saved_and_read(corpus, folder):
    section = write_corpus(corpus, Outputs(folder, "run"), folder)
    return load_corpus(CorpusSettings(**section), 1, needs_dictionary=False)


def test_speakers_and_columns_may_be_dictionaries_by_utterance():
    corpus = make(speakers={"u2": "bob", "u1": "ann"}, columns={"day": {"u2": 2, "u1": 1}})
    assert [(u.title, u.columns["day"]) for u in corpus.utterances] == [("ann/u1", "1"), ("bob/u2", "2")]


def test_one_name_is_not_taken_for_a_list_of_letters():
    with pytest.raises(HtkwrapError, match="speakers is one string, 's1'"):
        make(speakers="s1")


@pytest.mark.parametrize("names", [("onset", "offset"), ("start_frame", "end_frame"), ("onset_ms", "offset_ms")])
def test_columns_that_look_like_times_cut_nothing_from_a_saved_corpus(tmp_path, names):
    corpus = make(columns={names[0]: [0.2, 0.4], names[1]: [1, 1.2]})
    found = saved_and_read(corpus, tmp_path).utterances
    assert [(u.columns, len(u.features.frames)) for u in found] == [(u.columns, 50) for u in corpus.utterances]


def test_columns_that_a_table_reserves_are_refused_when_saving(tmp_path):
    with pytest.raises(HtkwrapError, match="meaning of their own: end, start"):
        saved_and_read(make(columns={"start": [0.2, 0.4], "end": [1, 1.2]}), tmp_path)
