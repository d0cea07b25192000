from string import ascii_uppercase

import numpy as np
import pytest

from htkwrap.evaluation.bootstrap import Resampler
from htkwrap.report.analysis import analyse
from htkwrap.report.scores import Scores, Utterances

CORPUS = Utterances([("a", "1", "SET RED"), ("a", "2", "LAY BLUE"), ("a", "3", "SET BLUE"), ("a", "4", "BIN GREEN")])


def scores(utterances, folds, hits, hypotheses=(), speaker="a", units="phonemes", size=9):
    counts = {"n": np.full(len(hits), 2), "hits": np.array(hits), "insertions": np.ones(len(hits), int)}
    return Scores(speaker, units, size, CORPUS, np.array(utterances), folds, counts, hypotheses)


def test_speakers_share_a_cluster_for_a_sentence_but_repetitions_do_not():
    keys = [("a", "1", "YES"), ("a", "2", "NO"), ("a", "3", "YES"), ("b", "1", "NO"), ("b", "2", "YES")]
    assert Utterances(keys).clusters.tolist() == [0, 1, 2, 1, 0]


def test_accuracy_counts_insertions_once():
    assert scores([0, 1], "11", [2, 1]).rate("accuracy").value == (3 - 2) / 4


def test_on_the_same_folds_the_paired_gain_is_the_difference_of_rates():
    ours, theirs = scores([0, 1, 0, 2], "1122", [2, 1, 1, 2]), scores([0, 2, 0, 1], "2211", [0, 1, 1, 1])
    assert ours.gain_over(theirs).value == pytest.approx(6 / 8 - 3 / 8)


def test_a_gain_is_over_the_utterances_that_both_tested():
    assert scores([0, 1], "11", [2, 0]).gain_over(scores([0, 2], "11", [1, 2])).value == 0.5


def test_a_hypothesis_meets_its_own_words_as_often_as_they_are_said_and_else_the_others_of_its_fold():
    perfect = ["SET RED", "SET BLUE", "LAY BLUE", "BIN GREEN"]
    assert scores([0, 2, 1, 3], "1122", [2] * 4, perfect).chance == 1 / 4 + 3 / 4 * (1 + 1 + 0 + 0) / 8
    assert scores([0, 2], "12", [2, 2], perfect[:2]).chance == 1 / 4 + 3 / 4 * 0.5
    assert np.isnan(scores([0], "1", [2], perfect[:1]).chance)


@pytest.mark.parametrize("right", [0, 14, 26])
@pytest.mark.parametrize("folds", [["1"] * 26, list(ascii_uppercase)], ids=["one fold", "a fold a letter"])
def test_chance_in_a_choice_of_26_letters_is_one_in_26_however_well_they_are_read(right, folds):
    corpus = Utterances([("a", f"{letter}{take}", letter) for take in range(3) for letter in ascii_uppercase])
    read = [*ascii_uppercase[:right], *"A" * (26 - right)]
    counts = {"n": np.ones(26, int), "hits": np.array([*map(str.__eq__, read, ascii_uppercase)], int)}
    assert Scores("a", "words", 26, corpus, np.arange(26), folds, counts, read).chance == pytest.approx(1 / 26)


def test_the_mean_curve_keeps_to_the_same_speakers_at_every_point():
    tried = {"a": (2, 3), "b": (2,), "c": (2, 4)}
    found = [scores([0, 1], "11", [int(speaker == "c")] * 2, speaker=speaker) for speaker in tried]
    found += [scores([0, 1], "11", [1, 1], (), s, "clustered", size) for s in tried for size in tried[s]]
    overall = analyse(found, Resampler(4, 1)).overall
    assert (overall.name, list(overall.clustered), overall.phonemes.correctness.value) == ("mean of 3", [2], 1 / 6)


def test_a_size_that_is_one_fold_ahead_wins_only_by_its_paired_gain():
    found = [scores([0, 1], "12", [0, 2]), scores([0, 1], "12", [0, 2], (), "a", "clustered", 4)]
    found += [scores([0], "1", [hits], (), "a", "clustered", size) for size, hits in ((2, 1), (3, 0))]
    assert analyse(found, Resampler(4, 1)).overall.best.size == 2


def test_a_size_that_ran_in_fewer_folds_is_never_the_best():
    whole, part = scores([0, 1], "12", [1, 0], (), "a", "clustered", 2), scores([0], "1", [2], (), "a", "clustered", 3)
    assert analyse([whole, part], Resampler(4, 1)).overall.best.size == 2
