"""The built-in engine against HInit and HRest: their recorded outputs, and live where they are installed."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.engines.protocol import Rounds
from htkwrap.engines.registry import engine_versions
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import flat_start
from htkwrap.ragged import Ragged
from tests.segments.cases import CASES, PARAMETERS, RECORDED, SEED, STAGES, case, outcome, summary

RECORDINGS = json.loads(RECORDED.read_text())
# In standard deviations for means, relative for variances, and half as much for probabilities.
TOLERANCES = {"clusters": 1e-5, "HInit": 1e-5, "one round": 1e-4, "HRest": 1e-2}


def assert_same(ours, theirs, tolerance):
    assert_array_equal(ours["sound"], theirs["sound"])
    for name in ("weights", "self_loops"):
        assert_allclose(ours[name], theirs[name], rtol=0, atol=tolerance / 2)
    assert_allclose(ours["variances"], theirs["variances"], rtol=tolerance)
    assert np.abs((ours["means"] - theirs["means"]) / np.sqrt(theirs["variances"])).max() < tolerance


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("name", CASES)
def test_recorded(name, stage):
    assert_same(outcome(BuiltinEngine(), name, stage, SEED), RECORDINGS[f"{name}: {stage}"], TOLERANCES[stage])


def test_the_recordings_have_models_that_hinit_refused():
    assert 0 < sum(RECORDINGS["scarce: HInit"]["sound"]) < CASES["scarce"][0]


@pytest.mark.parametrize("name", CASES)
def test_live(htk, tmp_path, name):
    """Leaves out segments in which rounding decides a frame's first state: a 32-bit HInit rounds in its own way."""
    segments, labels, prototypes = case(name, SEED + 1)
    states = int(prototypes.sizes[0])
    common = np.gcd(segments.lengths, states)
    exact = np.log2(states // common) % 1 == 0  # frames / states is a binary fraction
    rows = np.flatnonzero((common == 1) | exact)
    inputs = segments.take(rows), labels[rows], prototypes
    ours, theirs = (
        summary(*engine.fit_segments(*inputs, STAGES["one round"])) for engine in (BuiltinEngine(), HtkEngine(tmp_path))
    )
    assert_same(ours, theirs, TOLERANCES["one round"])


def test_the_script_of_commands_goes_on_past_a_refused_model(htk, tmp_path):
    sound = outcome(HtkEngine(tmp_path), "scarce", "HRest", SEED)["sound"]
    for path in tmp_path.glob("*/hrest/model.mmf"):
        path.unlink()
    subprocess.run([tmp_path / "commands.sh"], check=True, capture_output=True)
    assert len(list(tmp_path.glob("*/hrest/model.mmf"))) == sound.sum() < len(sound)


def test_missing_tools_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HTK_BIN", str(tmp_path))
    with pytest.raises(HtkwrapError, match="HInit, HRest, HVite can't be found"):
        engine_versions("htk", "isolated-words")


def test_by_hand(engine_name, tmp_path):
    """The equal shares put a 10 in the first state; Viterbi moves it. The second state's variance is floored."""
    engine = HtkEngine(tmp_path) if engine_name == "htk" else BuiltinEngine()
    segments = Ragged.of([[[-1], [10], [10], [10]], [[1], [-1], [1], [10], [10], [10]]], np.float32)
    prototypes = flat_start(["absent", "word"], 2, 1, np.zeros(1), np.ones(1), 0.01)
    models, sound = engine.fit_segments(segments, np.array([1, 1]), prototypes, Rounds())
    assert sound.tolist() == [False, True]
    assert_allclose(models.means[2:].ravel(), [0, 10], atol=1e-5)
    assert_allclose(models.variances[2:].ravel(), [1, 0.01], rtol=1e-5)
    expected = [[0, 1, 0, 0], [0, 2 / 4, 2 / 4, 0], [0, 0, 4 / 6, 2 / 6], [0, 0, 0, 0]]
    assert_allclose(models.transitions[1], expected, atol=1e-5)


@pytest.mark.parametrize("scale", [0.01, 1, 1e6])
@pytest.mark.parametrize("name", ["words", "phones", "one state"])
def test_a_round_of_hrest_is_a_pass_of_embedded_training(name, scale):
    engine, (segments, labels, prototypes) = BuiltinEngine(), case(name, 3)
    segments = replace(segments, values=segments.values * np.float32(scale))
    prototypes = replace(prototypes, variance_floor=prototypes.variance_floor * scale**2)
    start, sound = engine.fit_segments(segments, labels, prototypes, Rounds(3, 0))
    fitted = engine.fit_segments(segments, labels, prototypes, Rounds(3, 1))[0]
    rows = np.flatnonzero(sound[labels])
    embedded = engine.load(segments.take(rows)).reestimate(start, Ragged.of(labels[rows, None])).models
    assert sound.any()
    for key, unit in zip(("transitions", *PARAMETERS), (1, 1, scale, scale**2), strict=True):
        assert_allclose(getattr(fitted, key), getattr(embedded, key), rtol=1e-4, atol=1e-4 * unit)
