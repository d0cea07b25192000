from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from htkwrap.errors import HtkwrapError
from htkwrap.visemes.clustering import Merge, cluster, largest_size, map_of_size

PHONEMES = ["aa", "b", "f", "iy", "m", "p", "uw"]
VOWELS = {"aa", "iy", "uw"}
matrices = arrays(np.int64, (7, 7), elements=st.integers(0, 3))


def test_by_hand():
    K = [[9, 9, 0, 0], [1, 6, 1, 2], [0, 1, 3, 2], [0, 4, 0, 4]]
    assert cluster(K, ["aa", "b", "m", "p"], VOWELS, 1) == (
        Merge(3, ("b",), ("p",), 2 / 8 + 4 / 20),
        Merge(2, ("b", "p"), ("m",), 1 / 4 + 3 / 28),
    )


@given(matrices)
def test_each_merge_has_the_highest_q_of_the_original_counts(K):
    K = K + np.eye(7, dtype=int)

    def count(true, recognised):
        return sum(int(K[PHONEMES.index(a), PHONEMES.index(b)]) for a in true for b in recognised)

    def q(r, s):
        return Fraction(count(r, s), count(PHONEMES, s)) + Fraction(count(s, r), count(PHONEMES, r))

    merges = cluster(K, PHONEMES, VOWELS, 1)
    for merge in merges:
        classes = map_of_size(PHONEMES, merges, merge.size + 1).classes
        best = max(q(r, s) for r, s in combinations(classes, 2) if (r[0] in VOWELS) == (s[0] in VOWELS))
        assert q(merge.left, merge.right) == best
        assert merge.q == pytest.approx(best)


@given(matrices, st.permutations(range(7)))
def test_order_changes_nothing_and_vowels_end_apart(K, order):
    merges = cluster(K, PHONEMES, VOWELS, 3)
    assert cluster(K[np.ix_(order, order)], [PHONEMES[i] for i in order], VOWELS, 3) == merges
    assert map_of_size(PHONEMES, merges, 2).classes == (("aa", "iy", "uw"), ("b", "f", "m", "p"))


def test_a_tie_that_rounding_hides_is_broken_by_the_seed():
    K = [[9, 2, 3, 0], [1, 8, 0, 0], [0, 0, 7, 0], [0, 0, 0, 1]]  # 0.2 + 0.1 against 0.3
    assert {cluster(K, ["b", "m", "p", "t"], (), seed)[0].right for seed in range(20)} == {("m",), ("p",)}


def test_unrecognised_phonemes_merge_first():
    K = np.array([[5, 5, 0, 0], [5, 5, 0, 0], [0, 1, 0, 0], [0, 0, 0, 9]])
    merges = cluster(K, ["b", "m", "p", "t"], (), 1)
    assert largest_size(K) == 3
    assert map_of_size(["b", "m", "p", "t"], merges, 3).classes == (("b",), ("m", "p"), ("t",))


def test_bad_input():
    with pytest.raises(HtkwrapError, match="sizes run from 2 to 7"):
        map_of_size(PHONEMES, cluster(np.eye(7), PHONEMES, VOWELS, 1), 1)
    with pytest.raises(HtkwrapError, match="negative"):
        cluster(-np.eye(7), PHONEMES, VOWELS, 1)
    with pytest.raises(HtkwrapError, match="a row and a column"):
        cluster(np.eye(3), PHONEMES, VOWELS, 1)
