"""GRID speaker 1's reference fold, against what a separately written HTK pipeline got."""

from itertools import combinations

import pytest

from tests.studies.in_process import run_unreported

AS_GIVEN = {}
PROCESSED = {"upsample": 2, "normalise": "mean", "deltas": 2}
LOG_LIKELIHOODS = {
    "stepwise": {1: -11.748, 3: -7.729, 7: -2.582, 11: 0.557, 16: 1.071},
    "identical": {1: -11.748, 3: -7.812, 7: -6.928, 11: -6.853, 16: -6.823},
}
UNPRUNED_AT_16 = 1.081
"""What HERest reaches with `-c 1000`. The reference has its default pruning, which the built-in engine lacks."""
CASES = {
    # features, mixture start, passes; the reference's hits; the built-in engine's, which doesn't prune
    "stepwise-11": (AS_GIVEN, "stepwise", 11, 496, 495),
    "stepwise-16": (AS_GIVEN, "stepwise", 16, 482, 478),
    "identical-11": (AS_GIVEN, "identical", 11, 410, 411),
    "identical-16": (AS_GIVEN, "identical", 16, 420, 420),
    "processed-11": (PROCESSED, "stepwise", 11, 1150, 1138),
    "processed-16": (PROCESSED, "stepwise", 16, 1162, 1160),
}
SPARE_WORDS = 2
"""Builds of HTK round differently, which moves a word or so."""


def test_no_result_could_pass_for_two_cases():
    for hits in list(zip(*CASES.values(), strict=True))[3:]:
        assert min(abs(one - other) for one, other in combinations(hits, 2)) > 2 * SPARE_WORDS


@pytest.mark.parametrize("case", CASES)
def test_reference_fold(shared_data, tmp_path, monkeypatch, engine_name, case):
    features, start, passes, reference, builtin = CASES[case]
    monkeypatch.chdir(shared_data / "grid-s1")
    recipe = {
        "engine": engine_name,
        "preset": "classic",
        "corpus": {
            "speaker": "s1",
            "features": "features/{utterance}.htk",
            "transcripts": "text",
            "dictionary": "dictionary.txt",
        },
        "features": features,
        "folds": {"file": "reference-fold.csv"},
        "model": {"mixture_start": start, "passes": passes},
        "maps": {"sizes": []},
    }
    run = run_unreported(recipe, tmp_path)
    [result], [training] = run.results, run.table("training.csv").to_dict("records")
    assert result["n"] == 1800
    assert result["hits"] == pytest.approx(reference if engine_name == "htk" else builtin, abs=SPARE_WORDS)
    expected = dict(LOG_LIKELIHOODS[start]) if features is AS_GIVEN else {}
    if expected and (engine_name, start) == ("builtin", "stepwise"):
        expected[16] = UNPRUNED_AT_16
    found = dict(enumerate(map(float, training["log_likelihoods"].split()), 1))
    assert len(found) == passes
    for number in found.keys() & expected.keys():
        assert found[number] == pytest.approx(expected[number], abs=0.01)
