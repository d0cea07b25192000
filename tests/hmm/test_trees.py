import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.hmm import trees
from tests.hmm.tying import RECORDED, SEEDS, Case


def test_states_are_tied_as_hhed_was_recorded_to_tie_them():
    recorded = json.loads(RECORDED.read_text())
    assert [Case(seed).ours() for seed in SEEDS] == recorded
    assert len({len(set(clusters)) for clusters in recorded}) > 10


def test_states_are_tied_as_hhed_ties_them(htk, tmp_path):
    for case in map(Case, range(1000, 1040)):
        assert case.ours() == case.by_hhed(htk, tmp_path)


def test_a_split_worked_by_hand():
    """Two states of 10 frames at -1 and 1, of variance 1, have variance 2 together: parting them gains 10 log 2."""
    moments = trees.moments_of(np.array([10, 10, 0]), np.array([[-1], [1], [9]]), np.ones((3, 1)))
    answers = np.array([[True, False, False]])
    assert trees.tie(moments, answers, 6.9, 10).tolist() == [0, 1, 1]
    assert trees.tie(moments, answers, 7.0, 10).tolist() == [0, 0, 0]
    assert trees.tie(moments, answers, 6.9, 11).tolist() == [0, 0, 0]


@given(st.integers(0, 10_000))
def test_every_cluster_has_the_least_frames(seed):
    case = Case(seed)
    clusters = np.unique(list(case.ours()), return_inverse=True)[1]
    assert np.bincount(clusters, case.counts).min() >= max(case.least, 1)


def test_similar_units_make_the_first_sets():
    moments = trees.moments_of(np.array([9, 9, 9, 9, 0]), np.array([[0], [5], [0.1], [5.5], [0]]), np.ones((5, 1)))
    sets = [np.flatnonzero(own).tolist() for own in trees.similar_sets(moments)]
    assert sets == [[0], [1], [2], [3], [4], [0, 2], [1, 3], [0, 1, 2, 3]]


def test_moments_give_back_each_classs_gaussian():
    frames, classes = np.random.default_rng(0).normal(3, 2, (50, 2)), np.arange(50) % 2 * 2
    means, variances = trees.gaussians(trees.moments_by_class(frames, classes, 3))
    assert means[2] == pytest.approx(frames[1::2].mean(axis=0))
    assert (variances[0], variances[1].tolist()) == (pytest.approx(frames[::2].var(axis=0)), [0, 0])
