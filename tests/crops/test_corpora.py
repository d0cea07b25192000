"""Corpora of crops, in a run and in a saved lip-reader."""

import numpy as np
import pytest

import htkwrap
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import read_own_table
from htkwrap.frontends.crops import clips
from tests.crops.mouths import WRITERS, mouth, write_frames

WORDS = {"AH": (0.9, 0.5), "EE": (0.4, 1.0), "OO": (0.4, 0.0)}


def say(word, frames=12, seed=0):
    rise = np.sin(np.linspace(0, np.pi, frames))
    pictures = mouth(rise * WORDS[word][0], 0.5 + rise * (WORDS[word][1] - 0.5))
    return pictures + np.random.default_rng(seed).integers(0, 6, pictures.shape, np.uint8)


def recipe_of(folder, pattern, **keys):
    return {
        "study": "isolated-words",
        "corpus": {"crops": f"{folder}/clips/{{utterance}}{pattern}", "transcripts": f"{folder}/text"} | keys,
        "folds": {"count": 1, "test": 3},
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crops")
    names = {f"{word}{take}": word for word in WORDS for take in range(5)}
    for seed, (name, word) in enumerate(names.items()):
        write_frames(folder / "clips" / name, say(word, 11 + seed % 4, seed))
    (folder / "text").write_text("".join(f"{name} {word}\n" for name, word in names.items()))
    return folder


@pytest.fixture(scope="module")
def reader(folder):
    htkwrap.train(recipe_of(folder, ""), folder / "model", jobs=1)
    return htkwrap.load_model(folder / "model")


def test_a_run_hashes_every_frame_and_says_what_rate_it_assumed(folder, tmp_path, capsys):
    htkwrap.run(recipe_of(folder, ""), tmp_path, jobs=1)
    assert "25 a second is assumed" in capsys.readouterr().err
    assert {(row["n"], row["hits"]) for row in read_own_table(tmp_path / "results.csv")} == {("3", "3")}
    hashed = {next(iter(row.values())) for row in read_own_table(tmp_path / "inputs.csv")}
    assert set(map(str, folder.glob("clips/*/*"))) < hashed


def test_features_are_exported_at_the_given_rate_and_cached(folder, tmp_path, monkeypatch):
    first = htkwrap.features(recipe_of(folder, ""), tmp_path).corpus.utterances[0].features
    monkeypatch.delattr(clips, "measure")
    second = htkwrap.features(recipe_of(folder, "", frame_rate=15), tmp_path).corpus.utterances[0].features
    assert (first.frames.shape, first.shape_columns, first.frame_rate, second.frame_rate) == ((11, 100), 0, 25, 15)
    np.testing.assert_array_equal(first.frames, second.frames)


@pytest.mark.parametrize("name", WRITERS)
def test_a_saved_model_reads_every_kind_of_clip(reader, tmp_path, name):
    WRITERS[name](tmp_path / name, say("OO", seed=99))
    assert reader.transcribe(tmp_path / name) == ("OO",)


def test_a_saved_model_reads_pictures_in_memory_and_its_own_features(reader, tmp_path):
    pictures = say("EE", seed=99)
    np.save(tmp_path / "features.npy", reader.clips.frames(pictures))
    assert [reader.transcribe(clip) for clip in (pictures, list(pictures), tmp_path / "features.npy")] == [("EE",)] * 3
    assert len(reader.clips.frames(say("EE", 23), 50)) == 12


def test_the_axis_whose_length_varies_holds_the_frames(tmp_path):
    (tmp_path / "clips").mkdir()
    for name, count in {"a": 9, "b": 14}.items():
        np.save(tmp_path / f"clips/{name}.npy", np.random.default_rng(0).random((10, 12, count)))
    np.save(tmp_path / "clips/still.npy", np.ones((10, 12, 7)))
    (tmp_path / "text").write_text("a A\nb B\nstill C\n")
    corpus = htkwrap.read_corpus(recipe_of(tmp_path, ".npy"))
    assert [len(utterance.features.frames) for utterance in corpus.utterances] == [9, 14]
    assert [gone.reason for gone in corpus.left_out] == ["shows the same picture in every frame"]


def test_check_refuses_features_that_are_given_as_crops(tmp_path):
    (tmp_path / "clips").mkdir()
    np.save(tmp_path / "clips/a.npy", np.ones((9, 27)))
    (tmp_path / "text").write_text("a A\n")
    with pytest.raises(HtkwrapError, match=r"give it as corpus\.features"):
        htkwrap.check(recipe_of(tmp_path, ".npy"))


@pytest.mark.parametrize("keys, kept", [({}, 20), ({"features": {"reduce": 5}}, 5)])
def test_the_classic_preset_takes_components_of_the_pixels(folder, tmp_path, keys, kept):
    recipe = recipe_of(folder, "") | {"preset": "classic", "crops": {"features": "pca"}} | keys
    reader = htkwrap.train(recipe, tmp_path / "model", jobs=1).reader
    assert (reader.models.means.shape[-1], reader.transcribe(say("OO", seed=99))) == (kept, ("OO",))
