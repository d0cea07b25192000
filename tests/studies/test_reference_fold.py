"""GRID speaker 1's reference fold, against what a separately written HTK pipeline got."""

import pytest
from htkwrap.studies.conduct import conduct

from htkwrap.formats.tables import read_own_table
from htkwrap.recipe.loading import recipe_from

AS_GIVEN = {}
PROCESSED = {"upsample": 2, "normalise": "mean", "deltas": 2}
LOG_LIKELIHOODS = {
    "stepwise": {1: -11.748, 3: -7.729, 7: -2.582, 11: 0.557, 16: 1.071},
    "identical": {1: -11.748, 3: -7.812, 7: -6.928, 11: -6.853, 16: -6.823},
}
UNPRUNED_AT_16 = 1.081
"""What HERest reaches with `-c 1000`. The reference has its default pruning, which the built-in engine lacks."""


@pytest.mark.parametrize(
    ("features", "start", "passes", "hits"),
    [
        (AS_GIVEN, "stepwise", 11, 496),
        (AS_GIVEN, "stepwise", 16, 482),
        (AS_GIVEN, "identical", 11, 410),
        (AS_GIVEN, "identical", 16, 420),
        (PROCESSED, "stepwise", 11, 1150),
        (PROCESSED, "stepwise", 16, 1162),
    ],
)
def test_reference_fold(shared_data, tmp_path, engine_name, features, start, passes, hits):
    recipe = {
        "engine": engine_name,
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
    conduct(recipe_from(recipe, shared_data / "grid-s1"), tmp_path, 1, None, report=lambda folder: None)
    [result], [training] = read_own_table(tmp_path / "results.csv"), read_own_table(tmp_path / "training.csv")
    assert int(result["n"]) == 1800
    assert float(result["correctness"]) == pytest.approx(hits / 1800, abs=0.01)
    expected = dict(LOG_LIKELIHOODS[start]) if features is AS_GIVEN else {}
    if expected and (engine_name, start) == ("builtin", "stepwise"):
        expected[16] = UNPRUNED_AT_16
    for number, found in enumerate(training["log_likelihoods"].split(), 1):
        if number in expected:
            assert float(found) == pytest.approx(expected[number], abs=0.01)
