import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from htkwrap.hmm.edits import add_pauses, flat_start, inherit, split_mixtures


def flat(sizes, mixtures=1):
    return flat_start([f"m{n}" for n in range(len(sizes))], sizes, mixtures, np.array([1.0]), np.array([4.0]), 0.01)


def test_flat_start():
    models = flat([1, 3], mixtures=2)
    assert models.states.tolist() == [[0, -1, -1], [1, 2, 3]]
    assert_allclose(models.transitions[0, :3, :3], [[0, 1, 0], [0, 0.7, 0.3], [0, 0, 0]])
    assert_allclose(np.diagonal(models.transitions[1]), [0, 0.6, 0.6, 0.7, 0])
    assert (models.weights == 0.5).all() and (models.means == 1).all() and (models.variances == 4).all()
    assert_allclose(models.variance_floor, [0.04])


@pytest.mark.parametrize("size", range(1, 7))
def test_pauses_for_any_length_of_silence(size):
    before = flat([size, 2])
    models = add_pauses(before, 0)
    assert models.names[-1] == "sp" and models.states[-1, 0] == models.states[0, size // 2]
    assert_allclose(models.transitions[0, : size + 1].sum(axis=1), 1)
    assert models.transitions[0, 1, size] > 0 and models.transitions[0, size, 1] > 0
    assert_allclose(models.transitions[-1, :2, :3], [[0, 0.7, 0.3], [0, 0.9, 0.1]])
    assert_array_equal(before.transitions, flat([size, 2]).transitions)


def test_splitting_to_a_count_for_each_state():
    models = split_mixtures(flat([3]), [1, 2, 5])
    assert_allclose(8 * models.weights, [[8, 0, 0, 0, 0], [4, 4, 0, 0, 0], [1, 2, 2, 2, 1]])
    assert_allclose((models.means[2, :, 0] - 1) / 2, [0.6, 0, 0, -0.4, 0.2], atol=1e-12)
    assert (models.variances > 0).all()
    assert_array_equal(split_mixtures(models, 2).weights[1:], models.weights[1:])


def test_children_are_untied_copies_but_sp_stays_tied():
    parents = add_pauses(flat([2, 1, 3]), 2)
    parents.means[:, 0, 0] = range(6)
    models = inherit(parents, [1, 0, 1, 0, 2, 3], ["a", "b", "c", "d", "sil", "sp"])
    present = models.states >= 0
    assert models.means[models.states[present], 0, 0].tolist() == [2, 0, 1, 2, 0, 1, 3, 4, 5, 4]
    assert len(models.weights) == len(set(models.states[present])) == 9
    assert models.states[5, 0] == models.states[4, 1]
    assert_array_equal(models.transitions[3], parents.transitions[0])
