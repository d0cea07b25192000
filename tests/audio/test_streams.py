"""Times from sound, and two streams. The synthetic lips can't tell one vowel from another."""

import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Mark
from htkwrap.formats.tables import write_table
from htkwrap.formats.transcripts import read_transcript
from htkwrap.recogniser.times import word_times
from tests.audio.voices import PAUSE_SECONDS, PHONEME_SECONDS, WORDS, say, write_sound
from tests.studies.in_process import Ledger, grid_of

SENTENCES = {f"u{seed:02}": np.random.default_rng(seed).choice([*WORDS], 3).tolist() for seed in range(30)}
LIPS = dict(zip(["sil", "m", "s", "aa", "iy", "uw"], 3 * np.eye(4)[[0, 1, 2, 3, 3, 3]], strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    for seed, (name, words) in enumerate(SENTENCES.items()):
        write_sound(folder / f"{name}.wav", say(words, seed=seed))
        shown = ["sil"] * 5 + [p for word in words for p in WORDS[word] for _ in range(3)] + ["sil"] * 5
        np.save(folder / f"{name}.npy", np.random.default_rng(seed).normal([LIPS[p] for p in shown], 0.5))
    (folder / "text").write_text("".join(f"{name} {' '.join(words)}\n" for name, words in SENTENCES.items()))
    (folder / "dictionary").write_text("".join(f"{word} {' '.join(said)}\n" for word, said in WORDS.items()))
    (folder / "folds.csv").write_text("utterance,role\n" + "".join(f"u{n:02},test\n" for n in range(10)))
    return folder


def recipe_of(folder, **keys):
    corpus = {"features": folder / "*.npy", "audio": folder / "*.wav", "transcripts": folder / "text", "frame_rate": 25}
    corpus |= {"dictionary": folder / "dictionary"} | keys.pop("corpus", {})
    return {"study": "recognition", "corpus": corpus, "folds": {"file": folder / "folds.csv"}} | keys


def tables(recipe, cache, *overrides):
    (grid := grid_of(recipe, overrides, cache=cache)).track()
    return Ledger(cache).tables(grid)


def test_both_streams_follow_the_better_one_as_noise_grows(folder, tmp_path):
    grid = {"audio.snr_db": [30, -40], "streams": ["video", "audio", "both"]}
    found = tables(recipe_of(folder, grid=grid), tmp_path)
    score = {(row["audio.snr_db"], row["streams"]): row["accuracy"] for row in found["results.csv"]}
    assert score["30", "both"] == score["30", "audio"] == 1 > 0.9 > score["30", "video"] == score["-40", "video"]
    assert score["-40", "both"] >= score["-40", "video"] - 0.1 > score["-40", "audio"]
    quiet, loud = (row["sound_weight"] for row in found["tuning.csv"] if row["streams"] == "both")
    assert quiet > 0 and loud < 1


def test_a_weight_of_0_reads_as_the_lips_do(folder, tmp_path):
    fixed = recipe_of(folder, decoding={"scale": 5, "penalty": 0}, model={"units": "phonemes"})
    lips, both = (
        [row["hypothesis"] for row in tables(fixed, tmp_path, *own)["utterances.csv"]]
        for own in ([], ["streams=both", "decoding.sound_weight=0"])
    )
    assert lips == both


@pytest.mark.parametrize("study", ["recognition", "isolated-words"])
def test_a_saved_audio_visual_model_needs_the_sound(folder, tmp_path, study):
    cut = {"cut_words": [*WORDS]} if study == "isolated-words" else {}
    recipe = recipe_of(folder, study=study, streams="both", corpus=cut)
    htkwrap.train(recipe, tmp_path / "model", ["model.states=3"], jobs=1)
    reader, corpus = htkwrap.load_model(tmp_path / "model"), htkwrap.read_corpus(recipe)
    assert htkwrap.score(corpus, reader.decode(corpus)).accuracy > 0.95
    assert reader.transcribe(corpus.utterances[0]) == corpus.utterances[0].words
    with pytest.raises(HtkwrapError, match="has no sound"):
        reader.transcribe(folder / "u00.npy")
    if not cut:
        arguments = ["transcribe", tmp_path / "model", folder / "u00.npy", "--audio", folder / "{utterance}.wav"]
        assert CliRunner().invoke(main, [*map(str, arguments)]).stdout.split() == ["u00", *SENTENCES["u00"]]


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"streams": "both", "engine": "htk"}, "the HTK engine doesn't weight two streams"),
        ({"streams": "both", "corpus": {"audio": None}}, "the corpus has no sound"),
        ({"audio": {"snr_db": 0}}, "sound that is not recognised"),
        ({"model": {"start": "times"}, "corpus": {"audio": None}}, "neither times nor sound"),
        ({"corpus": {"cut_words": ["MA"], "dictionary": None}}, "corpus.dictionary to find them in its sound"),
    ],
)
def test_check_names_what_cannot_be_done(folder, keys, message):
    with pytest.raises(HtkwrapError, match=message):
        htkwrap.check(recipe_of(folder, **keys))


def test_times_are_found_in_the_sound_and_written(folder, tmp_path):
    (tmp_path / "r.yaml").write_text(
        f"corpus: {{audio: '{folder}/*.wav', transcripts: '{folder}/text', dictionary: '{folder}/dictionary'}}"
    )
    result = CliRunner().invoke(main, ["times", str(tmp_path / "r.yaml"), "-o", str(tmp_path / "out")])
    assert "Aligned 30 of 30" in result.stdout
    misses = []
    for name, words in SENTENCES.items():
        phones = [m for m in read_transcript(tmp_path / f"out/{name}.TextGrid").phone_marks if m.name != "sil"]
        assert [mark.name for mark in phones] == [phoneme for word in words for phoneme in WORDS[word]]
        misses += [mark.start_seconds - PAUSE_SECONDS - PHONEME_SECONDS * n for n, mark in enumerate(phones)]
    assert np.median(np.abs(misses)) < 0.03


def test_times_stay_in_their_folder_whatever_a_table_calls_its_speakers_and_utterances(folder, tmp_path):
    rows = [
        (["../ann", "bob"][number % 2], f"../../{name}", folder / f"{name}.wav", " ".join(words))
        for number, (name, words) in enumerate(SENTENCES.items())
    ]
    write_table(table := tmp_path / "table.csv", ["speaker", "utterance", "audio", "text"], rows)
    out = tmp_path / "a/b/c/out"
    htkwrap.times({"corpus": {"table": table, "dictionary": folder / "dictionary"}}, out, formats="textgrid")
    assert [out in path.parents for path in tmp_path.rglob("*.TextGrid")] == [True] * 30


def test_segmented_phones_take_their_times_from_the_sound(folder, tmp_path):
    rows = tables(recipe_of(folder, study="segmented-phones", streams="audio"), tmp_path)["results.csv"]
    assert next(row["accuracy"] for row in rows if row["level"] == "phone") > 0.9


def test_a_start_from_times_never_hears_a_test_utterance(folder, tmp_path, engine_name):
    shutil.copytree(folder, spoilt := tmp_path / "spoilt")
    for seed, name in enumerate(list(SENTENCES)[:10]):
        write_sound(spoilt / f"{name}.wav", say(SENTENCES[name][::-1], seed=seed)[::-1])
    keys = {"model": {"start": "times", "units": "phonemes"}, "engine": engine_name, "decoding": {"tune": None}}
    plain, other = (tables(recipe_of(own, **keys), tmp_path / f"run-{own.name}") for own in (folder, spoilt))
    assert (plain["training.csv"], plain["utterances.csv"]) == (other["training.csv"], other["utterances.csv"])


def test_a_users_times_give_the_first_pass_a_better_fit_than_a_flat_start(folder, tmp_path):
    htkwrap.times(recipe_of(folder), tmp_path / "times", formats="textgrid")
    corpus = {"transcripts": tmp_path / "times/{utterance}.TextGrid", "audio": None}
    recipe = recipe_of(folder, corpus=corpus, preset="classic", features={"upsample": 2})
    flat, timed = (
        float(tables(recipe, tmp_path, f"model.start={start}")["training.csv"][0]["log_likelihoods"].split()[0])
        for start in ("even", "times")
    )
    assert timed > flat + 1


def test_phones_without_words_are_dealt_out_to_them():
    phones = [Mark(name, start, start + 1) for start, name in enumerate(["sil", "a", "b", "sil", "c", "d", "e"])]
    assert [edges.tolist() for edges in word_times([], phones, [2, 3])] == [[1, 2, 3], [4, 5, 6, 7]]
    assert word_times([], phones[:2], [2, 3]) == ()


def test_words_that_are_cut_at_the_sounds_times_keep_the_users_own_phone_labels(folder, tmp_path):
    for name in SENTENCES:
        (tmp_path / f"{name}.lab").write_text("".join(f"{n * 400_000} {(n + 1) * 400_000} iy\n" for n in range(28)))
    words = htkwrap.read_corpus(recipe_of(folder, corpus={"cut_words": ["MA"], "labels": tmp_path / "{utterance}.lab"}))
    assert {mark.name for word in words.utterances for mark in word.phone_marks} == {"iy"}


def test_features_are_exported_of_words_that_are_cut_at_the_sounds_times(folder, tmp_path):
    recipe = recipe_of(folder, streams="audio", corpus={"cut_words": ["MA"]})
    words = htkwrap.features(recipe, tmp_path).corpus
    assert len(words) == len(list(tmp_path.rglob("*.htk"))) == sum(said.count("MA") for said in SENTENCES.values())
