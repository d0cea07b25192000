"""Corpora with sound, in every study and in a saved recogniser. All of it is synthetic."""

import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.corpus.listing import list_corpus
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import read_features
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.frontends.audio import front_end
from htkwrap.frontends.audio.clips import hear
from htkwrap.frontends.loading import has_sound, make_front_end, with_features, with_sound
from tests.aam.faces import write_clip
from tests.audio.voices import PAUSE_SECONDS, PHONEME_SECONDS, WORDS, say, write_sound, write_talk

SENTENCES = {f"u{seed}": np.random.default_rng(seed).permutation([*WORDS])[:3].tolist() for seed in range(16)}
SIMPLE = {"preset": "classic", "features": {"deltas": 1}, "folds": {"count": 1, "test": 4}, "engine": "builtin"}
SMALL = {"mixtures": 1, "states": 3, "variance_floor": 0.1}


def labels(names, lengths):
    ends = np.round(1e7 * (PAUSE_SECONDS + PHONEME_SECONDS * np.cumsum([0, *lengths]))).astype(int)
    return "".join(f"{start} {end} {name}\n" for start, end, name in zip(ends[:-1], ends[1:], names, strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    for seed, (name, words) in enumerate(SENTENCES.items()):
        samples, phonemes = say(words, seed=seed), [phoneme for word in words for phoneme in WORDS[word]]
        write_sound(folder / f"sound/{name}.wav", samples)
        write_talk(folder / f"video/{name}.mkv", samples, len(samples) // 640, codecs=("ffv1", "flac"))
        np.save(folder / f"{name}.npy", np.random.default_rng(seed).normal(size=(len(samples) // 640, 4)))
        (folder / f"{name}.lab").write_text(labels(words, [len(WORDS[word]) for word in words]))
        (folder / f"{name}.phones").write_text(labels(phonemes, [1] * len(phonemes)))
    (folder / "dictionary").write_text("".join(f"{word} {' '.join(said)}\n" for word, said in WORDS.items()))
    return folder


def corpus_of(folder, *kinds, **keys):
    patterns = {"audio": "sound/*.wav", "features": "*.npy", "video": "video/*.mkv", "crops": "video/*.mkv"}
    files = {"transcripts": folder / "{utterance}.lab", "dictionary": folder / "dictionary", "frame_rate": 25}
    return {kind: folder / patterns[kind] for kind in kinds} | files | keys


def heard(cache, corpus, **keys):
    recipe = htkwrap.load_recipe({"corpus": corpus} | keys)
    listed = list_corpus(recipe.corpus, needs_transcripts=False)
    assert has_sound(listed)
    return with_sound(with_features(listed, make_front_end(listed, recipe, cache, 1)), recipe, cache, 1)


def recognition(folder):
    model = SMALL | {"passes": 5}
    return SIMPLE | {"study": "recognition", "corpus": corpus_of(folder, "audio"), "model": model}


@pytest.mark.parametrize("study", ["recognition", "viseme-sweep", "isolated-words", "segmented-phones"])
def test_every_study_reads_the_sound_of_videos(folder, tmp_path, study, engine_name):
    own = {
        "viseme-sweep": {"maps": {"sizes": [5], "from": "pooled"}},
        "isolated-words": {"corpus": corpus_of(folder, "video", cut_words=[*WORDS]), "model": SMALL},
        "segmented-phones": {
            "corpus": corpus_of(folder, "video", labels=folder / "{utterance}.phones"),
            "model": SMALL,
        },
    }
    recipe = recognition(folder) | {"study": study, "streams": "audio", "corpus": corpus_of(folder, "video")}
    htkwrap.run(recipe | own.get(study, {}), tmp_path, engine=engine_name, jobs=1)
    first = next(read_own_table(tmp_path / "results.csv"))
    assert float(first["accuracy"]) > 0.8


@pytest.fixture(scope="module")
def model(folder):
    htkwrap.train(recognition(folder), folder / "model", jobs=1)
    return folder / "model"


def test_a_saved_model_reads_sound_files_and_videos_and_names_a_silent_one(model, tmp_path):
    write_sound(tmp_path / "new/a.flac", say(["MOO", "SEE"], 44_100, 99), 44_100, "flac", "stereo")
    write_talk(tmp_path / "b.mov", say(["SAM"], seed=99), 19, codecs=("mpeg4", "pcm_s16le"))
    write_clip(tmp_path / "c.mp4", np.zeros((20, 32, 32), np.uint8))
    result = CliRunner().invoke(main, ["transcribe", *map(str, [model, *sorted(tmp_path.iterdir())])])
    assert (result.stdout, result.exit_code) == ("b SAM\na MOO SEE\n", 1)
    assert "c.mp4: has no sound" in result.stderr


def test_a_corpus_in_python_keeps_its_sound(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = htkwrap.read_corpus({"corpus": corpus_of(folder, "features", "audio")})
    settings = {key: value for key, value in recognition(folder).items() if key not in ("corpus", "folds")}
    reader = htkwrap.fit(corpus, htkwrap.load_recipe({"corpus": {}, "streams": "audio"} | settings))
    said = reader.transcribe(folder / "sound/u3.wav"), reader.transcribe(corpus.utterances[0])
    assert (said, list(tmp_path.iterdir())) == ((tuple(SENTENCES["u3"]), tuple(SENTENCES["u0"])), [])


@pytest.mark.parametrize("kinds", [("features", "audio"), ("crops",)])
def test_sound_is_cut_to_the_pictures_of_each_word(folder, tmp_path, kinds):
    corpus = heard(tmp_path, corpus_of(folder, *kinds, cut_words=["MA"], utterances=["u1*"]), audio={"snr_db": 0})
    for word in corpus.utterances:
        whole = hear(folder / f"sound/{word.columns['clip']}.wav", keep_samples=True)
        part = slice(*(round(100 * seconds) for seconds in word.span_seconds))
        np.testing.assert_array_equal(word.sound.samples, whole.samples[part])
        assert len(word.sound.frames) == 4 * len(word.features.frames) == 24


def test_clips_whose_sound_is_absent_or_of_another_length_are_named(folder, tmp_path):
    shutil.copytree(folder / "sound", tmp_path / "sound")
    (tmp_path / "sound/u1.wav").unlink()
    write_sound(tmp_path / "sound/u2.wav", say(["MA"]))
    corpus = corpus_of(folder, "crops", audio=tmp_path / "sound/{utterance}.wav")
    both, lips = heard(tmp_path, corpus, streams="both"), heard(tmp_path, corpus)
    alone = htkwrap.read_corpus({"corpus": corpus, "streams": "audio"})
    for reasons in ({gone.utterance: gone.reason[:21] for gone in each.left_out} for each in (both, alone)):
        assert reasons == {"u1": "has no sound file", "u2": "has 0.64 s of sound f"}
    assert [each.name for each in lips.utterances if not each.sound] == ["u1", "u2"]
    assert "u2.mkv: has 0.64 s of sound for" in lips.notes[-1]
    assert len(heard(tmp_path, corpus, streams="both", audio={"max_mismatch_seconds": 2})) == 15


def test_speakers_with_the_same_names_get_their_own_sound(folder, tmp_path):
    for speaker, name in {"a": "u0", "b": "u1"}.items():
        write_sound(tmp_path / f"{speaker}_x.flac", say(SENTENCES[name]), codec="flac")
        (tmp_path / speaker).mkdir()
        shutil.copy(folder / f"{name}.npy", tmp_path / speaker / "x.npy")
    corpus = {"features": tmp_path / "{speaker}/*.npy", "audio": tmp_path / "{speaker}_{utterance}.flac"}
    found = heard(tmp_path, corpus | {"frame_rate": 25}).utterances
    assert [each.sound and each.audio.name for each in found] == ["a_x.flac", "b_x.flac"]


def test_a_table_gives_sound_alone_or_beside_features(folder, tmp_path):
    sound = folder / "sound/u0.wav"
    write_table(tmp_path / "a.csv", ["utterance", "Audio", "start", "end"], [["x", sound, 0.2, 0.5]])
    write_table(tmp_path / "b.csv", ["utterance", "features", "audio"], [["x", folder / "u0.npy", sound]])
    [part], [whole] = (heard(tmp_path, {"table": tmp_path / f"{n}.csv", "frame_rate": 25}).utterances for n in "ab")
    np.testing.assert_array_equal(part.features.frames, whole.sound.frames[20:50])
    assert whole.features.frames.shape[1] == 4


def test_mfccs_are_exported_and_cached_by_content(folder, tmp_path, monkeypatch):
    htkwrap.features({"corpus": corpus_of(folder, "video"), "streams": "audio"}, tmp_path / "out")
    monkeypatch.delattr(front_end, "hear")
    copy = shutil.copytree(folder / "video", tmp_path / "moved")
    htkwrap.features({"corpus": {"audio": copy / "*.mkv"}}, tmp_path / "out")
    row = next(read_own_table(tmp_path / "out/features.csv"))
    frames, rate, _ = read_features(tmp_path / "out" / row["features"])
    assert (rate, row["audio"]) == (100, str(copy / "u0.mkv"))
    np.testing.assert_array_equal(frames, hear(folder / "sound/u0.wav").frames)


@pytest.mark.parametrize(
    "corpus, streams, message",
    [
        ({"features": "sound/*.wav"}, None, r"u0\.wav: seems to be a sound file\. Give it as corpus\.audio"),
        ({"video": "sound/*.wav"}, None, r"Give it as corpus\.audio"),
        ({"crops": "sound/*.wav"}, None, r"Give it as corpus\.audio"),
        ({"features": "*.npy"}, "audio", r"has no sound\. Set corpus\.audio"),
        ({"audio": "*.npy"}, None, "not a self-contained sound or video file"),
        ({"audio": "sound/*.wav"}, "video", "the corpus has only sound"),
        ({"features": "*.npy", "audio": "sound/u{utterance}.wav"}, "audio", "the clips don't match"),
    ],
)
def test_check_says_what_is_wrong_with_the_sound(folder, corpus, streams, message):
    files = corpus_of(folder) | {key: folder / pattern for key, pattern in corpus.items()}
    with pytest.raises(HtkwrapError, match=message):
        htkwrap.check(recognition(folder) | {"corpus": files, "streams": streams})


@pytest.mark.parametrize("kinds, streams", [(["audio"], None), (["crops"], "audio")])
def test_a_run_saves_the_sound_of_a_corpus_that_it_is_given(folder, tmp_path, kinds, streams):
    words = htkwrap.read_corpus({"corpus": corpus_of(folder, *kinds, cut_words=[*WORDS])})
    recipe = SIMPLE | {"study": "isolated-words", "model": SMALL, "streams": streams}
    htkwrap.run(recipe, tmp_path, corpus=words, jobs=1)
    again = htkwrap.read_corpus(tmp_path / "recipe.yaml")
    assert (again.clips, "Sound (MFCCs)" in (tmp_path / "report.html").read_text(encoding="utf-8")) == ("audio", True)
    for first, second in zip(words.utterances, again.utterances, strict=True):
        assert np.abs(first.sound.frames - second.features.frames)[1:-1].mean() < 0.3
