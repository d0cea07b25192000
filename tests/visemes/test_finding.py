"""The merging by likelihood, the search and the agreement of maps, on made-up statistics."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from htkwrap.recogniser.merged import Statistics
from htkwrap.visemes.agreement import MapSet
from htkwrap.visemes.likelihood import Homophones, MapCost, replaced
from htkwrap.visemes.map_files import read_map
from htkwrap.visemes.maps import VisemeMap
from htkwrap.visemes.search import neighbours, search

PHONEMES, VOWELS = tuple("aeibdpt"), set("aei")
SEEDS = st.integers(0, 10**6)


def classes(text):
    return replaced(text.split())


def cost_of(means, sentences=(("ba",),), vowels=VOWELS):
    """Each phoneme has one state of 200 synthetic frames. Words are spelt as they are written."""
    states = np.repeat(np.arange(len(PHONEMES)), 200)
    frames = np.reshape(means, (len(PHONEMES), -1))[states] + np.tile([-1.0, 1.0], len(states) // 2)[:, None]
    statistics = Statistics.of(PHONEMES, 1, frames, states, np.full(frames.shape[1], 0.01))
    spellings = {word: tuple(word) for words in sentences for word in words}
    return MapCost(PHONEMES, vowels, statistics.log_likelihood, Homophones(sentences, spellings))


def random_cost(seed, vowels=VOWELS):
    random = np.random.default_rng(seed)
    sentences = [["".join(random.choice(PHONEMES, 2)) for _ in range(2)] for _ in range(30)]
    return cost_of(random.normal(size=(len(PHONEMES), 2)), sentences, vowels)


def test_the_loss_is_that_of_the_frames_themselves():
    frames, states = np.random.default_rng(0).normal(size=(4000, 2)), np.repeat([0, 1, 2, 3], 1000)
    frames[states >= 2] += 1
    statistics = Statistics.of(("a", "b"), 2, frames, states, np.full(2, 0.01))

    def direct(*groups):
        return sum(norm.logpdf(own, own.mean(axis=0), own.std(axis=0)).sum() for own in groups)

    expected = direct(*(frames[states == s] for s in range(4))) - direct(*(frames[states % 2 == s] for s in (0, 1)))
    for each in statistics, Statistics.from_record(statistics.record()):
        found = each.log_likelihood("a") + each.log_likelihood("b") - each.log_likelihood("ab")
        assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("mixed", [False, True])
def test_merged_models_have_their_classes_frames_and_durations(mixed):
    states, frames = np.array([2, 0, 0, 0, 1, 2, 0, 2]), np.array([[9.0], [1], [2], [3], [6], [9], [2], [9]])
    statistics = Statistics.of(("a", "b"), 1, frames, states, np.ones(1))
    models = statistics.models(VisemeMap((("a", "b"),)), mixed)
    assert models.names == ("V01", "sil", "sp") and models.means[1, 0, 0] == 9
    assert models.means[0, :, 0].tolist() == pytest.approx([2, 6] if mixed else [14 / 5])
    assert models.weights[0].tolist() == pytest.approx([5 / 7, 2 / 7] if mixed else [1])
    assert models.transitions[0, 1, 2] == pytest.approx((3 + 1) / (5 + 2))


def test_homophones_count_only_after_the_same_word():
    homophones = Homophones(
        [["x", "ba"], ["x", "pa"], ["y", "da"], ["bat"]], {w: w for w in ("x", "y", "ba", "pa", "da", "bat")}
    )
    assert homophones.entropy(classes("b p d")) == homophones.entropy(classes("bd p")) == 0
    assert homophones.entropy(classes("bp d")) == pytest.approx(2 * np.log(2))


def test_a_merge_that_makes_homophones_waits_unless_the_phonemes_look_just_alike():
    words = [["ba"], ["pa"], ["de"], ["ti"]]
    for p, first in (0.9, ("d", "t")), (0.0, ("b", "p")):
        merge = cost_of([20, 30, 40, 0, 10, p, 11], words).tree().merges[0]
        assert (*merge.left, *merge.right) == first


def test_vowels_join_consonants_only_if_none_is_declared():
    means = [0, 30, 40, 0.1, 10, 20, 50]
    assert cost_of(means).tree().map(2).classes == classes("aei bdpt")
    assert ("a", "b") in cost_of(means, vowels=()).tree().map(6).classes


@given(SEEDS)
def test_each_merge_is_the_cheapest_of_all(seed):
    cost = random_cost(seed)
    for merge in (tree := cost.tree()).merges:
        before = tree.map(merge.size + 1).classes
        least = min(cost(replaced(before, pair, pair[0] + pair[1])) for pair in cost.merges(before))
        assert merge.q == pytest.approx(least) == cost(tree.map(merge.size).classes)


@given(SEEDS, st.integers(2, 7))
def test_resized_maps_and_their_neighbours_keep_the_size_the_phonemes_and_the_vowels_apart(seed, size):
    cost = random_cost(seed)
    start = cost.resized(classes("ab eid pt"), size)
    for each in start, *neighbours(cost, start).values():
        assert len(each) == size and sorted(sum(each, ())) == sorted(PHONEMES)
        assert all({*members} <= VOWELS or VOWELS.isdisjoint(members) for members in each)


def test_the_search_climbs_to_the_best_map_within_its_budget():
    best, cost, calls = classes("aei bp d t"), random_cost(1), []

    def trial(found):
        calls.append(found)
        return np.full(20, round(100 * MapSet([found]).agreement(best)))

    assert search(cost, [classes("a e i bdpt")], [trial] * 3, 500) == [best]
    calls.clear()
    search(cost, [classes("a e i bdpt"), classes("ae i bd pt")], [trial] * 3, 20)
    assert len(calls) <= 20 + 3


def test_the_search_does_not_follow_a_gain_on_one_utterance():
    start = classes("ae i bd pt")
    assert search(random_cost(1), [start], [lambda found: np.array([found != start, 0, 0], int)], 99) == [start]


def test_agreement_is_the_adjusted_rand_index_over_the_phonemes_in_common():
    first, second = VisemeMap(classes("ab cd x")), VisemeMap(classes("ab c d y"))
    assert first.agreement(second) == second.agreement(first) == pytest.approx(4 / 7)
    assert first.agreement(first) == 1 and np.isnan(first.agreement(VisemeMap(classes("y z"))))


@given(SEEDS)
def test_every_phoneme_stays_with_some_other_or_alone_or_wanders(seed):
    labels = np.random.default_rng(seed).integers(4, size=(2, len(PHONEMES)))
    maps = MapSet([[[p for p, n in zip(PHONEMES, row, strict=True) if n == c] for c in range(4)] for row in labels])
    assert sorted([*sum(maps.together, ()), *maps.alone, *maps.wandering]) == sorted(PHONEMES)
    pairs = {(PHONEMES[a], PHONEMES[b]) for a, b in combinations(range(7), 2) if (labels[:, a] == labels[:, b]).all()}
    assert {frozenset(pair) for group in maps.together for pair in combinations(group, 2)} == {*map(frozenset, pairs)}


def test_a_saved_map_reads_back_whatever_its_symbols(tmp_path):
    visemes = VisemeMap((("@", "{", "i:"), ("=1", "tʃ"), ("N",)))
    assert read_map(visemes.save(tmp_path / "map.csv")) == visemes
