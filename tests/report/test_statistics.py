from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.evaluation.bootstrap import Rate, Resampler, mean_gain
from tests.report.simulate import Study, claims, flat, small, speakers


def rate(counts, total=6):
    return Rate(np.arange(len(counts)), np.array(counts), np.full(len(counts), total))


@pytest.mark.parametrize("clusters", [300, 5000])
def test_the_standard_error_is_the_textbook_one_for_independent_utterances(clusters):
    hits = np.random.default_rng(0).binomial(6, 0.3, clusters)
    estimate = Resampler(clusters, 1).estimate(rate(hits))
    assert estimate.value == pytest.approx(hits.mean() / 6)
    assert estimate.error == pytest.approx(hits.std() / 6 / clusters**0.5, rel=0.07)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * estimate.error, rel=0.07)


def test_testing_the_same_utterances_again_adds_no_certainty():
    once = rate(np.random.default_rng(0).binomial(6, 0.3, 50))
    thrice = Rate(*(np.tile(each, 3) for each in (once.clusters, once.counts, once.totals)))
    resampler = Resampler(50, 1)
    assert resampler.estimate(thrice).error == pytest.approx(resampler.estimate(once).error)
    assert resampler.estimate(once, once).error == pytest.approx(resampler.estimate(once).error)


def test_one_utterance_gives_a_value_and_nothing_more():
    resampler = Resampler(1, 1)
    estimate = resampler.estimate(rate([3]))
    assert estimate.value == 0.5
    assert np.isnan([estimate.error, estimate.low, estimate.high]).all()
    assert resampler.corrected_p([[rate([6])]]).tolist() == [1]
    assert resampler.choose_apart([rate([3])]) is None


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3), st.integers(0, 3)), min_size=1, max_size=8))
def test_corrected_p_values_match_trying_every_sign(rows):
    differences = np.array(rows).T
    scores = differences / np.maximum(np.linalg.norm(differences, axis=1, keepdims=True), 1)
    largest = np.array([np.abs(scores @ signs).max() for signs in product([-1, 1], repeat=len(rows))])
    exact = [np.mean(largest >= abs(row.sum()) - 1e-9) for row in scores]
    found = Resampler(len(rows), 1).corrected_p([[rate(row)] for row in differences])
    assert found == pytest.approx(exact, abs=0.04)


def test_the_held_out_gain_of_a_clear_winner_is_its_gain():
    candidates = [rate([0, 1] * 20), rate([3, 4] * 20), rate([-1, 0] * 20)]
    assert mean_gain([Resampler(40, 1).choose_apart(candidates)]).value == pytest.approx(3.5 / 6)


def test_with_no_true_difference_few_studies_claim_one():
    analyses = [small(truth=flat, speakers=speakers(3), seed=seed).analysis() for seed in range(100)]
    assert np.mean([claims(each) for each in analyses]) <= 0.05
    apparent = [each.comparisons[c.best, c.phonemes].gain.value for each in analyses for c in each.speakers]
    held_out = [each.held_out_gain(each.overall) for each in analyses]
    assert np.mean(apparent) > 0.02
    assert abs(np.mean([gain.value for gain in held_out])) < 0.006
    assert np.mean([gain.low <= 0 <= gain.high for gain in held_out]) >= 0.92


def test_an_effect_planted_in_one_of_twelve_speakers_is_found_there_alone():
    analysis = Study(lambda speaker, _, size: 0.3 + 0.12 * ((speaker, size) == (2, 17)), speakers(12)).analysis()
    merges = [
        (c.name, at.size) for c in analysis.speakers for at, test, _ in analysis.improving_merges(c) if test.better
    ]
    winners = [(c.name, c.best.size) for c in analysis.speakers if analysis.comparisons[c.best, c.phonemes].better]
    assert merges == winners == [("s03", 17)]
    gain = analysis.held_out_gain(analysis.speakers[2])
    assert 0 < gain.low < 0.12 < gain.high


def test_the_held_out_gain_in_another_measure_has_no_say_in_the_choice():
    candidates, scored = [rate([0, 1] * 20), rate([3, 4] * 20)], [rate([5] * 40), rate([-3] * 40)]
    assert mean_gain([Resampler(40, 1).choose_apart(candidates, scored)]).value == pytest.approx(-0.5)


def test_on_unseen_speakers_a_gain_that_few_of_them_have_is_no_finding():
    def truth(gainers):
        return lambda speaker, units, size: 0.3 + (0.5 if speaker < gainers else -0.05) * (units == "clustered")

    def beats(gainers, unseen):
        analysis = small(truth=truth(gainers), speakers=speakers(8), sizes=(4,)).analysis(unseen)
        return analysis.comparisons[analysis.overall.best, analysis.overall.phonemes].better

    assert (beats(3, unseen=False), beats(3, unseen=True), beats(8, unseen=True)) == (True, False, True)
