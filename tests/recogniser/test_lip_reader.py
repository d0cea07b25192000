import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.cli import main
from htkwrap.formats.archive import read_archive, write_archive
from htkwrap.formats.features import write_htk
from htkwrap.formats.tables import write_table
from htkwrap.formats.transcripts import read_transcript, read_transcripts
from htkwrap.hmm.model_files import read_models
from htkwrap.recogniser.stored import RECOGNISER_FILE
from tests.aam import faces
from tests.aam.faces import write_clip
from tests.recogniser.spoken import BEST, RATE, say, write_corpus

RELEASED = Path(__file__).with_name("synthetic-format-1.model")
UNSEEN = [say(seed) for seed in range(100, 106)]


def command(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("spoken"))


@pytest.fixture
def clips(tmp_path):
    for name, (_, frames, _) in zip("ab", UNSEEN, strict=False):
        write_htk(tmp_path / "new clips" / f"{name}.htk", frames, RATE)
    return tmp_path / "new clips"


def test_a_model_of_the_first_format_still_gives_its_words_and_times():
    reader = htkwrap.load_model(RELEASED)
    assert [reader.transcribe(frames) for _, frames, _ in UNSEEN] == [words for words, *_ in UNSEEN]
    _, frames, phones = UNSEEN[0]
    ends = [phone.end_seconds * RATE for phone in reader.align(frames).phones]
    assert ends == pytest.approx([end for _, end in phones], abs=2.01)


@pytest.mark.parametrize(
    "settings",
    [[], ["model.units=lee"], ["model.units=5"], ["model.units=words"], BEST, ["decoding.tune={scales: [2]}"]],
)
def test_every_kind_of_unit_gives_words_and_phone_times(recipe, tmp_path, settings):
    trained = htkwrap.train(recipe, tmp_path / "model", settings).reader
    words, frames, phones = say(100, words=["CAFÉ", "'EM", "MA"])
    timed = htkwrap.align(tmp_path / "model", frames, "Café 'em, ma.")
    assert timed == trained.align(frames, words)
    assert tuple(word.name for word in timed.words) == words
    assert [phone.name for phone in timed.phones] == [name for name, _ in phones]
    assert [phone.end_seconds * RATE for phone in timed.phones] == pytest.approx([end for _, end in phones], abs=3.01)
    assert timed.seconds == len(frames) / RATE
    assert htkwrap.transcribe(tmp_path / "model", frames) == words
    assert trained.scale == (2 if "tune" in str(settings) else 1)


def test_scores_add_up_and_favour_the_true_words(recipe, tmp_path):
    reader = htkwrap.train(recipe, tmp_path / "model").reader
    words, frames, _ = say(7, words=["MA", "COO"])
    true, false = reader.align(frames, words), reader.align(frames, "MA 42")
    assert sum(true.word_scores) == pytest.approx(sum(true.phone_scores[1:-1]), abs=0.5)
    assert true.word_scores[1] > false.word_scores[1]


def test_a_word_of_fewer_states_than_phonemes_still_has_phone_times(recipe, tmp_path):
    reader = htkwrap.train(recipe, tmp_path / "model", ["model.units=words", "model.word_states=2"]).reader
    timed = reader.align(say(1, words=["MEEK"])[1], "meek")
    assert [phone.name for phone in timed.phones] == ["sil", "m", "iy", "k", "sil"]
    assert all(phone.end_seconds > phone.start_seconds for phone in timed.phones)


def test_alignment_names_the_pronunciation_that_was_said(recipe, tmp_path):
    (tmp_path / "more").write_text("COO m iy k\n")
    both = f"corpus.dictionary=[{recipe.parent / 'dictionary'}, {tmp_path / 'more'}]"
    timed = htkwrap.train(recipe, tmp_path / "model", [both]).reader.align(say(1, words=["MEEK"])[1], "coo")
    assert [phone.name for phone in timed.phones] == ["sil", "m", "iy", "k", "sil"]


def test_htk_trains_a_model_and_gets_its_hmms(recipe, tmp_path, htk):
    assert not command("train", recipe, "-o", tmp_path / "m", "--engine", "htk", "--mmf", tmp_path / "mmf").exit_code
    reader, exported = htkwrap.load_model(tmp_path / "m"), read_models(tmp_path / "mmf")
    assert reader.transcribe(UNSEEN[0][1]) == UNSEEN[0][0]
    assert exported.names == reader.models.names
    np.testing.assert_allclose(exported.means[exported.states[0]], reader.models.means[:3], rtol=1e-6)


def test_train_replaces_its_own_model_and_nothing_else(recipe, tmp_path):
    notes, model = tmp_path / "notes", shutil.copy(RELEASED, tmp_path / "model")
    notes.write_text("mine")
    assert "exists already" in command("train", recipe, "-o", notes).stderr
    assert "folder" in command("train", recipe, "-o", tmp_path).stderr
    assert "exists already" in command("train", recipe, "-o", model, "--mmf", notes).stderr
    assert (notes.read_text(), model.read_bytes()) == ("mine", RELEASED.read_bytes())
    assert "--force" in command("train", recipe, "-o", model).stderr
    assert not command("train", recipe, "-o", model, "--force", "--set", "model.mixtures=1").exit_code
    assert "from 50 utterances" in command("train", recipe, "-o", model).stdout
    htkwrap.train(recipe, tmp_path / "again")
    assert RELEASED.read_bytes() != model.read_bytes() == (tmp_path / "again").read_bytes()


def test_several_speakers_need_a_choice(tmp_path):
    recipe = {"corpus": {"synthetic": {"speakers": 2, "sentences": 12, "vocabulary": 10, "dimensions": 4}}}
    with pytest.raises(HtkwrapError, match=r"several speakers: (\S+), (\S+)\. Choose one with --speaker") as error:
        htkwrap.train(recipe, tmp_path / "model")
    second = str(error.value).split(".")[0].split(", ")[-1]
    training = htkwrap.train(recipe, tmp_path / "model", speaker=second)
    assert (training.speaker, training.utterances, training.reader.synthetic) == (second, 12, True)


def test_other_frame_rates_are_resampled(tmp_path):
    reader, (words, frames, _) = htkwrap.load_model(RELEASED), UNSEEN[1]
    write_htk(tmp_path / "fast.htk", np.repeat(frames, 4, axis=0), 4 * RATE)
    np.save(tmp_path / "fast.npy", np.repeat(frames, 2, axis=0))
    assert reader.align(tmp_path / "fast.htk").words == reader.align(frames).words
    assert reader.align(tmp_path / "fast.npy", words, 2 * RATE).words == reader.align(frames).words


def test_transcribe_names_unusable_clips_and_goes_on(clips):
    frames = UNSEEN[0][1]
    bad = {"narrow": frames[:, :3], "short": frames[:2], "still": 0 * frames, "long": np.tile(frames, (600, 1))}
    for name, content in bad.items():
        write_htk(clips.parent / f"{name}.htk", content, RATE)
    paths = [clips.parent / name for name in (*(f"{name}.htk" for name in bad), "absent.htk", "film.mp4")]
    result = command("transcribe", RELEASED, *paths, clips)
    assert result.exit_code == 1
    assert result.stdout == f"a {' '.join(UNSEEN[0][0])}\nb {' '.join(UNSEEN[1][0])}\n"
    causes = ["has 3 features", "too short", "is the same", "limit is 600 s", "can't be read", "trained on features"]
    for line, path, cause in zip(result.stderr.splitlines(), paths, causes, strict=True):
        assert str(path) in line and cause in line


def test_align_writes_every_format_and_replaces_none_unasked(clips, tmp_path):
    out, text = tmp_path / "out", tmp_path / "text"
    text.write_text("a sil ma coo\nb meek 42\nc ma\n")
    assert not command("align", RELEASED, clips, "--transcripts", text, "-o", out).exit_code
    own = {f"{name}.{suffix}" for name in "ab" for suffix in ("TextGrid", "srt", "vtt")}
    assert {path.name for path in out.glob("[!.]*")} == {"alignments.mlf", "words.ctm", "phones.ctm", *own}
    assert [*read_transcripts(out / "alignments.mlf").values()] == [("MA", "COO"), ("MEEK", "42")]
    assert [line.split()[4] for line in (out / "words.ctm").read_text().splitlines()] == ["MA", "COO", "MEEK", "42"]
    (out / "a.srt").write_text("edited")
    assert "--force" in command("align", RELEASED, clips, "-o", out).stderr
    assert (out / "a.srt").read_text() == "edited"
    assert not command("align", RELEASED, clips / "a.htk", "-o", out / "a.TextGrid", "--force").exit_code
    assert read_transcript(out / "a.TextGrid").words == ("sil", *UNSEEN[0][0], "sil")


def test_align_prints_words_and_takes_a_pattern_of_transcripts(clips):
    (clips / "a.txt").write_text("Ma, coo!")
    result = command("align", RELEASED, clips, "--transcripts", clips / "{utterance}.txt")
    assert [line.split()[::3] for line in result.stdout.splitlines()] == [["a", "MA"], ["a", "COO"]]
    assert result.exit_code == 1 and "b.htk: has no transcript" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--text", "ma dog"], "doesn't know dog"),
        (["--text", " "], "no words to align"),
        (["--text", "ma " * 50], "too short for its 50 words"),
        (["--text", "ma", "--transcripts", "text"], "Keep one"),
        (["--format", "srt"], "Add --out"),
        (["-o", "one.srt"], "holds one clip"),
        (["-o", "all.mlf", "--format", "ctm"], "holds one format"),
        (["-o", "out", "new clips/a.htk"], "Several clips are named a"),
    ],
)
def test_align_says_what_is_wrong(clips, monkeypatch, arguments, message):
    monkeypatch.chdir(clips.parent)
    result = command("align", RELEASED, clips, *arguments)
    assert result.exit_code == 1 and message in result.stderr
    assert [*clips.parent.iterdir()] == [clips]


@pytest.mark.parametrize("version", [1, RECOGNISER_FILE.version])
def test_a_damaged_or_newer_model_is_refused(tmp_path, version):
    whole = RELEASED if version == 1 else htkwrap.load_model(RELEASED).save(tmp_path / "whole")
    kind, path = RECOGNISER_FILE.kind, tmp_path / "model"
    data, arrays = read_archive(whole, kind, version)[:2]
    changes = [{name: array[:-1]} for name, array in arrays.items() if "floor" not in name]
    changes += [{name: a + 1000} for name, a in arrays.items() if a.dtype.kind == "i" and "shifts" not in name]
    [variances] = [name for name in arrays if name.endswith("variances")]
    for change in (*changes, {variances: 0 * arrays[variances]}):
        write_archive(path, kind, version, data, arrays | change)
        with pytest.raises(HtkwrapError, match="damaged"):
            htkwrap.load_model(path)
    write_archive(path, kind, RECOGNISER_FILE.version + 1, data, arrays)
    assert "Upgrade htkwrap" in command("transcribe", path, "clip.htk").stderr
    path.write_bytes(RELEASED.read_bytes()[:-100])
    assert "damaged" in command("transcribe", path, "clip.htk").stderr


def test_a_model_from_video_needs_nothing_else_to_read_video(tmp_path):
    mouths = {"m": (0.05, 0.5), "aa": (0.95, 0.5), "iy": (0.4, 0.95), "uw": (0.4, 0.05), "sil": (0.3, 0.5)}
    pictures = {phone: faces.draw(*mouth)[0] for phone, mouth in mouths.items()}
    spelt, corpus = {"MA": "m aa", "ME": "m iy", "MOO": "m uw"}, tmp_path / "corpus"

    def film(path, words, seed, speed=1):
        phones = ["sil", *" ".join(spelt[word] for word in words).split(), "sil"]
        shown = np.repeat(phones, speed * np.random.default_rng(seed).integers(4, 7, len(phones)))
        faces.write_clip(path, [pictures[phone] for phone in shown], np.arange(len(shown)) / (25 * speed))

    sentences = [(first, second) for first in spelt for second in spelt]
    faces.write_labelled(corpus / "labelled")
    for number, words in enumerate(sentences):
        film(corpus / f"{number}.mp4", words, number)
    (corpus / "text").write_text("".join(f"{n} {' '.join(words)}\n" for n, words in enumerate(sentences)))
    (corpus / "dictionary").write_text("".join(f"{word} {phones}\n" for word, phones in spelt.items()))
    keys = {"video": "{utterance}.mp4", "landmarks": "labelled", "transcripts": "text", "dictionary": "dictionary"}
    recipe = {
        "corpus": {key: str(corpus / name) for key, name in keys.items()},
        "aam": {"shape_modes": 2, "appearance_modes": 3},
        "model": {"mixtures": 1, "states": 2, "variance_floor": 0.1},
    }
    htkwrap.train(recipe, tmp_path / "model", jobs=1)
    shutil.rmtree(corpus)
    film(tmp_path / "new.mkv", ["MOO", "MA", "ME"], 99, speed=2)
    (tmp_path / "empty.mp4").touch()
    result = command("transcribe", tmp_path / "model", tmp_path / "empty.mp4", tmp_path / "new.mkv")
    assert (result.stdout, result.exit_code) == ("new MOO MA ME\n", 1)
    assert "empty.mp4: is empty" in result.stderr


def test_named_columns_are_read_in_the_models_order(tmp_path):
    def save(path, frames, order):
        write_table(path, [f"p{column}" for column in order], frames[:, order].tolist())
        return path

    recipe, columns = write_corpus(tmp_path), list(range(UNSEEN[0][1].shape[1]))
    for seed in range(50):
        save(tmp_path / f"u{seed:02}.csv", say(seed)[1], columns)
    settings = {"corpus.features": str(tmp_path / "u{utterance}.csv"), "corpus.frame_rate": RATE}
    (tmp_path / "text").write_text("".join(f"{n:02} {' '.join(say(n)[0])}\n" for n in range(50)), encoding="utf-8")
    htkwrap.train(recipe, tmp_path / "model", settings)
    words, frames, _ = UNSEEN[0]
    assert htkwrap.transcribe(tmp_path / "model", save(tmp_path / "new.csv", frames, columns[::-1])) == words
    with pytest.raises(htkwrap.HtkwrapError, match="missing: p0"):
        htkwrap.transcribe(tmp_path / "model", save(tmp_path / "new.csv", frames, columns[1:]))


def test_a_grammar_may_use_the_dictionarys_name_for_silence(tmp_path):
    recipe = write_corpus(tmp_path)
    with (tmp_path / "dictionary").open("a", encoding="utf-8") as dictionary:
        dictionary.write("SILENCE sil\n")
    reader = htkwrap.train(recipe, tmp_path / "model", {"decoding.grammar": "( SILENCE MA CAFÉ SILENCE )"}).reader
    assert reader.transcribe(say(100, words=["MA", "CAFÉ"])[1]) == ("MA", "CAFÉ")


def test_a_long_video_is_refused_before_it_is_tracked(tmp_path):
    clip = write_clip(tmp_path / "long.mkv", [np.zeros((16, 16), np.uint8)] * 2, seconds=[0, 700])
    reader = htkwrap.load_model(RELEASED)
    with pytest.raises(htkwrap.HtkwrapError, match="lasts 700 s"):
        replace(reader, clips=replace(reader.clips, aam=object())).transcribe(clip)
