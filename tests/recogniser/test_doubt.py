"""A lip-reader's doubts, on smooth synthetic clips."""

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.formats.features import write_htk
from htkwrap.recogniser.confidence import fit_weights
from tests.recogniser.spoken import RATE, say, write_corpus


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubt")
    htkwrap.train(write_corpus(folder, [say(seed) for seed in range(100)]), folder / "model", ["preset=auto"])
    return folder / "model"


def test_ordinary_clips_pass_and_reversed_ones_are_doubted(model):
    reader, said = htkwrap.load_model(model), [say(seed) for seed in range(200, 240)]
    ordinary = [reader.read(frames) for _, frames, _ in said]
    assert [reading.words for reading in ordinary] == [words for words, *_ in said]
    assert sum(bool(reading.doubt) for reading in ordinary) <= 2
    assert np.mean([sure for reading in ordinary for sure in reading.confidences]) > 0.9
    assert sum(bool(reader.read(frames[::-1]).doubt) for _, frames, _ in said) >= 32


@pytest.mark.parametrize("spread", [0, 0.5, 3])
def test_a_still_mouth_or_noise_has_no_words(model, spread):
    frames = np.random.default_rng(0).normal(0, spread, (50, 6))
    assert htkwrap.load_model(model).read(frames).words == ()


def test_wrong_words_are_aligned_but_doubted(model):
    reader, (_, frames, _) = htkwrap.load_model(model), say(200, words=["MA", "COO"])
    assert reader.align(frames, "ma coo").doubt == ""
    assert reader.align(frames, "meek 'em").doubt == "fits other words far better: MA COO"


def test_commands_name_doubtful_clips_give_confidences_and_exit_with_0(model, tmp_path):
    write_htk(tmp_path / "clips/good.htk", say(200, words=["MA", "COO"])[1], RATE)
    write_htk(tmp_path / "clips/still.htk", np.ones((40, 6)), RATE)
    read = CliRunner().invoke(main, ["transcribe", str(model), str(tmp_path / "clips"), "--confidence"])
    assert (read.exit_code, read.stdout.splitlines()[1]) == (0, "still")
    assert read.stdout.startswith(("good MA(0.9", "good MA(1.00"))
    assert "still.htk: seems to hold no speech" in read.stderr and "good" not in read.stderr
    CliRunner().invoke(main, ["align", str(model), str(tmp_path / "clips"), "-o", str(tmp_path / "words.ctm")])
    assert [0.9 < float(line.split()[5]) <= 1 for line in (tmp_path / "words.ctm").open()] == [True, True]


def test_the_logistic_regression_finds_planted_weights():
    random, planted = np.random.default_rng(0), np.array([0.5, 2, -1])
    evidence = np.column_stack([np.ones(5000), random.normal(1, 1, (5000, 2))])
    right = random.random(5000) < 1 / (1 + np.exp(-evidence @ planted))
    assert fit_weights(evidence, right) == pytest.approx(planted, abs=0.2)
