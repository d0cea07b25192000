"""The names and limits of HTK as its own Makefiles build it: each works up to its limit, and is refused past it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import htkwrap
from htkwrap.engines.htk import limits
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.engines.htk.words import model_names
from htkwrap.engines.protocol import Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import flat_start, inherit
from htkwrap.hmm.model_files import MAX_NAME_BYTES, read_models, write_models
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from tests.engines.parity_cases import SIL, SP, case, lexicon_of, outcome
from tests.engines.record_htk import run_tool
from tests.engines.recorded_jobs import CENTRES, write_recipe
from tests.segments import cases as segment_cases


def one_model(dimensions=1):
    return flat_start(["a"], 1, 1, np.zeros(dimensions), np.ones(dimensions), 0.01)


def noise(frames, dimensions=1):
    return Ragged.of([np.random.RandomState(0).randn(frames, dimensions)], np.float32)


def words_of(*spellings):
    return lexicon_of([[units] for units in spellings], pauses=(), silence=None)


def test_only_the_tee_model_is_called_sp_whatever_its_place_and_name():
    models = case(1).models
    assert model_names(inherit(models, [0, SP, SIL], ["sp", "pause", "sil"])) == ("m0", "sp", "m2")
    assert model_names(inherit(models, [0, SIL], ["sil", "sp"])) == ("m0", "m1")


def test_pause_is_skipped_when_a_phone_is_called_sp(htk, tmp_path):
    data = case(1)
    models = replace(data.models, names=("sp", *data.models.names[1:SP], "pause"))
    paths = HtkEngine(tmp_path).load(data.features).align(models, data.lexicon, data.sentences)
    skipped = {unit for path in filter(None, paths) for unit in path.units[1:][np.diff(path.end_frames) == 0]}
    assert skipped == {SP}


def test_hvite_aligns_with_the_mmf_that_train_writes(htk, tmp_path):
    recipe = write_recipe(tmp_path / "corpus", "viseme-sweep")
    htkwrap.train(recipe, tmp_path / "model", {"study": "recognition"}, mmf=tmp_path / "hmmdefs", engine="htk")
    (tmp_path / "names").write_text("".join(f"{name}\n" for name in [*CENTRES, "sp"]))
    (tmp_path / "dictionary").write_text("BAA b aa sp\nPA p aa sp\nBEE b iy sp\nSIL sil\n")
    _, *words = recipe.with_name("text").read_text().splitlines()[1].split()
    recipe.with_name("s01.lab").write_text("\n".join(["SIL", *words, "SIL", ""]))
    run_tool(tmp_path, "HVite", "-a", "-m", "-H", "hmmdefs", "dictionary", "names", "corpus/s01.htk")
    lines = [line.split() for line in recipe.with_name("s01.rec").read_text().splitlines()]
    assert {line[2] for line in lines if line[0] == line[1]} == {"sp"}


def wide_frames(engine, count):
    return engine.load(noise(5, count)).reestimate(one_model(count), Ragged.of([[0]])).used.all()


def wide_segments(engine, count):
    return engine.fit_segments(noise(5, count), np.zeros(1, int), one_model(count), Rounds(1, 1))[1].all()


def long_utterance(engine, count):
    return engine.load(noise(count)).reestimate(one_model(), Ragged.of([[0, 0, 0]])).used.all()


def long_transcript(engine, count):
    """Most of its models are pauses that last no frames."""
    models = inherit(case(1).models, [4, SP], ["a", "sp"])
    batch = engine.load(noise(count // 2 + 9, models.dimensions))
    return batch.reestimate(models, Ragged.of([[*(np.arange(count - 1) % 2), 0]])).used.all()


def long_word(engine, count):
    [path] = engine.load(noise(count)).align(one_model(), words_of([0] * count), Ragged.of([[0]]))
    return len(path.units) == count


LIMITS = [
    (wide_frames, limits.MAX_DIMENSIONS),
    (wide_segments, limits.MAX_DIMENSIONS),
    (long_utterance, limits.MAX_TRAINING_LENGTH),
    (long_transcript, limits.MAX_TRAINING_LENGTH),
    (long_word, limits.MAX_PRONUNCIATION),
]


@pytest.mark.parametrize(("attempt", "limit"), LIMITS)
def test_htk_works_at_the_limit(htk, tmp_path, attempt, limit):
    assert attempt(HtkEngine(tmp_path), limit)


@pytest.mark.parametrize(("attempt", "limit"), LIMITS)
def test_one_more_is_refused_before_htk_runs(tmp_path, attempt, limit):
    engine = HtkEngine(tmp_path)
    with pytest.raises(HtkwrapError, match=f" {limit + 1:,} .*HTK takes at most {limit:,}.*--engine builtin"):
        attempt(engine, limit + 1)
    assert not any(usage.calls for usage in engine.usage.values())


def test_search_goes_past_16_bit_counts_and_32_bit_times(htk, tmp_path):
    batch = HtkEngine(tmp_path / "frames").load(noise(70_000))
    assert batch.align(one_model(), words_of([0]), Ragged.of([[0]]))[0].end_frames.tolist() == [70_000]
    lexicon, loop = words_of(*[[0, 0, 0]] * 69_999, [0]), word_loop(70_000, with_silence=False)
    [path] = HtkEngine(tmp_path / "words").load(noise(1)).decode(one_model(), lexicon, loop, 1.0, 0.0)
    assert path.words.tolist() == [69_999]


def test_no_file_is_too_large_for_a_32_bit_program(tmp_path, monkeypatch):
    features = case(1).features
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", largest := 12 + 16 * int(features.lengths.max()))
    HtkEngine(tmp_path).load(features)
    sizes = [path.stat().st_size for path in tmp_path.glob("*/*.htk")]
    assert max(sizes) == largest and sum(sizes) == 12 * len(sizes) + features.values.nbytes
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", largest - 1)
    with pytest.raises(HtkwrapError, match=f"An utterance has {features.lengths.max()} frames.*Split it"):
        HtkEngine(tmp_path).load(features)


def test_features_in_several_files_give_the_same_models(htk, tmp_path, monkeypatch):
    def means(folder):
        engine = HtkEngine(folder)
        return outcome("pass", engine, 1)["means"], segment_cases.outcome(engine, "scarce", "HRest", 1)["means"]

    whole = means(tmp_path / "whole")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2000)
    for split, expected in zip(means(tmp_path / "split"), whole, strict=True):
        assert_array_equal(split, expected)
    assert len(list(tmp_path.glob("split/*/features1.htk"))) == 2


def test_running_out_of_memory_has_a_remedy(fake, tmp_path):
    fake("HResults", "echo '  ERROR [+5105]  out of memory' >&2; exit 241")
    with pytest.raises(HtkwrapError, match=r"5105.*32-bit.*shorter utterances"):
        outcome("score", HtkEngine(tmp_path / "job"), 1)


def test_htk_loads_the_longest_model_name(htk, tmp_path):
    name = "é" * (MAX_NAME_BYTES // 2) + "x" * (MAX_NAME_BYTES % 2)
    write_models(tmp_path / "models.mmf", replace(one_model(), names=(name,)))
    (tmp_path / "names").write_text(f"{name}\n", "utf-8")
    (tmp_path / "edit").write_text("")
    run_tool(tmp_path, "HHEd", "-H", "models.mmf", "-w", "copy.mmf", "edit", "names")
    assert read_models(tmp_path / "copy.mmf").names == (name,)


def test_longer_model_name_is_not_written(tmp_path):
    with pytest.raises(HtkwrapError, match=f"takes {MAX_NAME_BYTES + 1} bytes.*Shorten"):
        write_models(tmp_path / "models.mmf", replace(one_model(), names=("é" + "x" * (MAX_NAME_BYTES - 1),)))
    assert not (tmp_path / "models.mmf").exists()
