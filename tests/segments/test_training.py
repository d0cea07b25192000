"""What is done above the engines: stretching, standardising, and making do with few examples."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.language.bigram import bigram_network, one_word, word_loop
from htkwrap.ragged import Ragged
from htkwrap.recogniser.segments import Segments
from htkwrap.recogniser.steps import Stretch
from tests.segments.cases import read, train_segments, trajectories


@pytest.fixture
def engine(engine_name, tmp_path):
    return HtkEngine(tmp_path) if engine_name == "htk" else BuiltinEngine()


def train_and_read(engine, segments, labels, count, design):
    """Train on the first ``count`` segments, and read the others."""
    trained = train_segments(engine, segments.take(range(count)), [f"{n:02}" for n in labels[:count]], design)
    tests = segments.take(range(count, len(labels)))
    answers = read(engine, trained, tests, one_word(len(trained.models.names), False))
    return trained, np.array([int(name) for [name] in answers])


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(1, 10))
def test_stretching_is_linear_interpolation(lengths, least):
    segments = Ragged.from_lengths(np.random.RandomState(0).randn(sum(lengths), 1).astype(np.float32), lengths)
    for old, new in zip(segments, Stretch(least)(segments), strict=True):
        times = np.linspace(0, len(old) - 1, max(len(old), least))
        assert_allclose(new[:, 0], np.interp(times, np.arange(len(old)), old[:, 0]), atol=1e-6)


@pytest.mark.parametrize(("offset", "scale"), [(1000, 1), (0, 1e-4), (0, 1e6), (0, [1e-3, 1, 1e3])])
def test_offset_or_scaled_features_give_the_same_words(offset, scale):
    segments, labels = trajectories(1, 4, 30, (10, 30), 3, noise=2)
    moved = replace(segments, values=(segments.values * scale + offset).astype(np.float32))
    plain, other = (train_and_read(BuiltinEngine(), s, labels, 80, Segments(5, 3))[1] for s in (segments, moved))
    assert_array_equal(plain, other)
    assert 0.5 < np.mean(plain == labels[80:]) < 1


def test_models_of_short_clips_read_short_and_long_ones(engine):
    """No state of such a model is ever stayed in during training."""
    (short, labels), (long, _) = (trajectories(2, 3, 12, frames, 6, noise=0.2) for frames in ((4, 9), (20, 40)))
    segments, labels = Ragged.of([*short, *long], np.float32), np.tile(labels, 2)
    trained, answers = train_and_read(engine, segments, labels, 30, Segments(16, 3))
    assert trained.stretched == (10,) * 3
    assert_array_equal(answers, labels[30:])


@pytest.mark.parametrize("examples", [1, 2, 4])
def test_a_few_examples_do(engine, examples):
    segments, labels = trajectories(3, 3, 14, (18, 30), 8)
    trained, answers = train_and_read(engine, segments, labels, 3 * examples, Segments(16, 3))
    assert trained.mixtures == (1,) * 3
    assert np.mean(answers == labels[3 * examples :]) >= 0.9


def test_a_class_of_one_example_is_read_among_common_ones():
    segments, labels = trajectories(4, 3, 40, (6, 12), 8)
    rows = [row for row in range(120) if labels[row] or row == 0 or row >= 90]
    trained, answers = train_and_read(BuiltinEngine(), segments.take(rows), labels[rows], 61, Segments(4, 2))
    assert trained.examples == (1, 30, 30)
    assert_array_equal(answers, labels[90:])


def test_identical_frames_and_a_constant_column_get_one_gaussian(engine):
    segments = Ragged.of([np.full((40, 2), [level, 7]) for level in (0, 1) * 4], np.float32)
    trained, answers = train_and_read(engine, segments, [0, 1] * 4, 6, Segments(2, 3))
    assert (trained.mixtures, answers.tolist()) == ((1, 1), [0, 1])


def test_both_engines_drop_the_same_gaussians(htk, tmp_path):
    segments, labels = trajectories(5, 8, 7, (4, 14), 2)
    design = Segments(2, 5, frames_per_gaussian=1)
    ours, theirs = (train_and_read(e, segments, labels, 32, design) for e in (BuiltinEngine(), HtkEngine(tmp_path)))
    assert len(set(ours[0].mixtures)) > 1
    assert_array_equal(ours[0].mixtures, theirs[0].mixtures)
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("counted", [None, [["a", "b"], ["c", "a"]]])
def test_a_run_of_phones_is_read_and_a_penalty_shortens_it(engine, counted):
    segments, labels = trajectories(6, 3, 21, (5, 9), 8, noise=0.3)
    trained = train_segments(engine, segments.take(range(60)), ["abc"[n] for n in labels[:60]], Segments(3, 2))
    clip = Ragged.of([np.concatenate([segments[row] for row in (62, 60, 61)])], np.float32)
    network = bigram_network(trained.vocabulary.number(counted), 3, False) if counted else word_loop(3, False)
    [free], [dear] = (read(engine, trained, clip, network, penalty) for penalty in (0.0, -1000.0))
    assert (free, len(dear)) == (["c", "a", "b"], 1)
