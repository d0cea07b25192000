import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import htkwrap
from htkwrap.corpus.listing import list_corpus
from htkwrap.corpus.records import Features, LeftOut, Mark
from htkwrap.corpus.splits import make_splits
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import write_htk
from htkwrap.formats.mlf import write_mlf
from htkwrap.formats.textgrid import write_textgrid
from htkwrap.frontends.aam.front_end import landmarks_folder
from htkwrap.recipe.corpus import FoldSettings
from tests.corpus.reading import load_corpus, recipe_from

SAID = {"s1": {"u1": "SET BLUE", "u2": "BIN"}, "s2": {"u1": "BIN BLUE", "u2": "SET"}}
DICTIONARY = "BIN b ih n\nBLUE b l uw\nSET s eh t\nUNUSED q1\n"
FRAMES = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
DEFAULTS = {"features": "{speaker}/{utterance}.htk", "transcripts": "{speaker}/text", "dictionary": "dict"}
VIDEO = {"features": None, "video": "{speaker}/{utterance}.htk", "landmarks": "{speaker}"}
TABLE = {"features": None, "transcripts": None, "table": "t.csv"}


class Folder:
    """Two speakers who use the same utterance names. Every clip lasts two seconds."""

    def __init__(self, path):
        self.path = path
        self.write("dict", DICTIONARY)
        for speaker, sentences in SAID.items():
            self.write(f"{speaker}/text", "".join(f"{name} {words}\n" for name, words in sentences.items()))
            for name in sentences:
                write_htk(path / speaker / f"{name}.htk", FRAMES, 25)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def settings(self, **keys):
        return recipe_from({"corpus": DEFAULTS | keys}, self.path).corpus

    def load(self, track=None, needs_dictionary=True, **keys):
        front_end = track and SimpleNamespace(read=lambda speakers: (track(s.name, s.sources) for s in speakers))
        return load_corpus(self.settings(**keys), 1, front_end, needs_dictionary=needs_dictionary)

    def refuses(self, message, **keys):
        with pytest.raises(HtkwrapError, match=f"(?s){message}"):
            self.load(**keys)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def said(corpus):
    return {s.name: {u.name: " ".join(u.words) for u in s.utterances} for s in corpus.speakers}


def each():
    return [(speaker, name, words) for speaker, sentences in SAID.items() for name, words in sentences.items()]


@pytest.mark.parametrize("name", ["my run", "a=b", "données", "[1] (a+b)", "{{x}}", "/".join(["d" * 99] * 4)])
def test_a_corpus_loads_from_any_folder(tmp_path, name):
    folder = Folder(tmp_path / name)
    folder.write("s1/._u1.htk", "left by macOS")
    corpus = folder.load()
    assert said(corpus) == SAID
    assert (list(corpus.dictionary), corpus.vowels, corpus.synthetic) == (
        ["BIN", "BLUE", "SET"],
        {"ih", "uw", "eh"},
        False,
    )
    assert corpus.speakers[1].utterances[0].features.frames.tolist() == FRAMES.tolist()


@pytest.mark.parametrize(
    "transcripts", ["all.mlf", "kaldi", "all.csv", "{speaker}/{utterance}.txt", "*/{speaker}_{utterance}.lab"]
)
def test_transcripts_may_be_laid_out_in_many_ways(folder, transcripts):
    write_mlf(
        folder.path / "all.mlf", [(f"{s}/lab/{name}", ["!ENTER", *words.split(), "sp"]) for s, name, words in each()]
    )
    folder.write("kaldi", "".join(f"{s}_{name} {words}\n" for s, name, words in each()))
    folder.write("all.csv", "speaker,utterance,text\n" + "".join(f"{s},{name},{words}\n" for s, name, words in each()))
    for speaker, name, words in each():
        folder.write(f"{speaker}/{name}.TXT", words.capitalize().replace(" ", ", ") + ".")
        folder.write(f"labels/{speaker}_{name}.lab", words.replace(" ", "\n"))
    assert said(folder.load(transcripts=transcripts)) == SAID
    assert said(folder.load(transcripts=transcripts, speakers="s2", utterances="*1")) == {"s2": {"u1": "BIN BLUE"}}


def test_speakers_may_share_transcripts(folder):
    (folder.path / "s2/u2.htk").unlink()
    assert said(folder.load(transcripts="s1/text")) == {"s1": SAID["s1"], "s2": {"u1": "SET BLUE"}}


def test_accents_match_however_they_are_encoded(folder):
    (folder.path / "s1/u2.htk").rename(folder.path / "s1/cafe\u0301.htk")
    folder.write("s1/text", "u1 SET\ncaf\u00e9 BIN")
    assert list(said(folder.load())["s1"].values()) == ["BIN", "SET"]


def test_a_segments_labels_count_from_its_start(folder):
    folder.write("t.csv", "utterance,features,start,end\na,s1/u1.htk,0.5,1\n")
    folder.write("a.lab", "0.5 1.0 BIN")
    folder.refuses("outlast its segment", **TABLE | {"transcripts": "{utterance}.lab"})


def test_one_speaker_needs_no_pattern(folder):
    assert said(folder.load(features="s2/*.htk", speaker="s2")) == {"s2": SAID["s2"]}


def test_odd_words_and_speakers_keep_their_spelling(folder):
    words = ["'EM", "WHAT'S", "42", "-5", "1E5", ".", "CAFÉ", "A\\B", "<script>", "=1+1", "{{x}}", "../x"]
    folder.write("odd", "".join(f"{word} b\n" for word in words))
    folder.write("t.csv", f"speaker,utterance,features,text\n../x,=1+1,s1/u1.htk,{' '.join(words)}\n")
    assert said(folder.load(**TABLE, dictionary="odd")) == {"../x": {"=1+1": " ".join(words)}}


def test_with_no_dictionary_a_word_is_spelt_as_it_is_most_often_typed(folder):
    folder.write("s1/text", "u1 Set, Blue! blue blue\nu2 .")
    corpus = folder.load(needs_dictionary=False, dictionary=None, speakers="s1")
    assert (said(corpus), corpus.dictionary) == ({"s1": {"u1": "Set blue blue blue", "u2": "."}}, {})


def test_missing_words_are_listed_together_and_a_second_dictionary_adds_them(folder):
    folder.write("s2/text", "u1 RED BIN\nu2 green.")
    folder.refuses(r"RED \(in s2/u1\)\n  green \(in s2/u2\).*second dictionary")
    folder.write("more", "RED  R EH1 D\nGREEN  G R IY1 N\n")
    assert folder.load(dictionary=["dict", "more"]).dictionary["GREEN"] == (("g", "r", "iy", "n"),)


def test_an_unknown_phoneme_must_be_declared(folder):
    folder.write("dict", DICTIONARY.replace("ih", "a+b").replace(" l ", " 1 "))
    folder.refuses(r"1 \(in BLUE\), a\+b \(in BIN\).*corpus.vowels or corpus.consonants")
    assert folder.load(vowels="a+b", consonants=[1]).vowels == {"a+b", "uw", "eh"}
    assert load_corpus(folder.settings(), 1, needs_classes=False).vowels == {"uw", "eh"}


@pytest.mark.parametrize("line", ["u2", "u2 sil", "u2 ..."])
def test_an_empty_transcript_is_an_error(folder, line):
    folder.write("s2/text", f"u1 BIN\n{line}\n")
    folder.refuses("line 2: the transcript of s2/u2 has no words")


def test_what_is_unmatched_is_an_error_unless_it_is_to_be_skipped(folder):
    folder.write("s1/text", "u1 SET\nu3 BIN\n")
    folder.refuses(r"no transcript \(1\): s1/u2.*no clip \(1\): s1/u3.*corpus.unmatched")
    corpus = folder.load(unmatched="skip")
    assert said(corpus)["s1"] == {"u1": "SET"}
    assert [(gone.speaker, gone.utterance) for gone in corpus.left_out] == [("s1", "u2"), ("s1", "u3")]
    assert folder.load(utterances="u1").left_out == ()


def test_swapped_label_folders_are_noticed_even_with_the_same_names(folder):
    for speaker, other in ("s1", "s2"), ("s2", "s1"):
        write_mlf(folder.path / speaker / "text", [(f"{other}/{name}", ["BIN"]) for name in SAID[other]])
    folder.refuses("s1's transcripts seem to be s2's")


@pytest.mark.parametrize(("owners", "swapped"), [("abc", False), ("bac", True), ("bca", True)])
def test_swapped_transcripts_that_name_no_speaker_are_noticed_by_the_clips_lengths(folder, owners, swapped):
    random = np.random.default_rng(0)
    lengths = {speaker: random.integers(1, 9, 30) for speaker in "abc"}
    for speaker, owner in zip("abc", owners, strict=True):
        folder.write(f"{speaker}/text", "".join(f"u{n} {'SET ' * words}\n" for n, words in enumerate(lengths[owner])))
        for n, words in enumerate(lengths[speaker]):
            write_htk(folder.path / speaker / f"u{n}.htk", FRAMES[: 5 * words + random.integers(2, 8)], 25)
    if swapped:
        folder.refuses("[bc]'s transcripts seem to be a's.*swapped")
    else:
        assert len(folder.load().speakers) == 5


def test_named_columns_are_matched_by_name(folder):
    def save(name, header, columns):
        np.savetxt(folder.path / f"{name}.csv", FRAMES[:, columns], delimiter=",", header=header, comments="")

    keys = {"features": "{speaker}/{utterance}.csv", "frame_rate": 25}
    for speaker, name, _ in each():
        save(f"{speaker}/{name}", "width,height,area", [0, 1, 2])
    save("s1/u1", "Area,Width,Height\nmm2,mm,mm", [2, 0, 1])
    save("s2/u2", "height,width,area", [1, 0, 2])
    found = [u.features.frames.tolist() for speaker in folder.load(**keys).speakers for u in speaker.utterances]
    assert found == [FRAMES.tolist()] * 4
    save("s2/u2", "width,teeth,area", [0, 1, 2])
    folder.refuses("u2.csv: .*missing: height; extra: teeth", **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"features": "{speaker}/{utterance}.npy"}, "no file matches .* holds: dict, s1, s2"),
        ({"features": "s1"}, "is a folder. Give a pattern"),
        ({"features": "s1/u1.htk"}, "has no {utterance}"),
        ({"features": "*/{utterance}.htk"}, "no transcript .*speaker/s1/u1"),
        ({"features": None}, "has no clips"),
        ({"transcripts": None}, "has no transcripts"),
        ({"dictionary": None}, "Set corpus.dictionary"),
        ({"dictionary": "gone"}, "gone: can't be read"),
        ({"speakers": "s3"}, "there is no s3. The speakers are s1, s2"),
        ({"utterances": ["u1", "x*"]}, r"no clip is named x\*"),
        ({"shape_columns": 4}, "has 3 columns"),
        ({"cut_words": "BIN"}, "needs times"),
        ({"labels": "{speaker}/text"}, "needs a start and an end time"),
    ],
)
def test_a_recipe_that_does_not_fit_the_files_says_why(folder, keys, message):
    folder.refuses(message, **keys)


def test_video_needs_its_labelled_frames(folder):
    with pytest.raises(HtkwrapError, match="gone is not a folder"):
        htkwrap.check(recipe_from({"corpus": DEFAULTS | VIDEO | {"landmarks": "gone"}}, folder.path))


def test_a_speakers_files_must_be_alike_and_vary(folder):
    write_htk(folder.path / "s1/u2.htk", FRAMES[:, :2], 25)
    folder.refuses("u2.htk: has 2 features a frame, but speaker s1's other files have 3")
    write_htk(folder.path / "s1/u2.htk", FRAMES, 50)
    folder.refuses("u2.htk: has 50 frames a second")
    write_htk(folder.path / "s1/u2.htk", FRAMES * 0, 25)
    folder.refuses("u2.htk: every column is constant")
    for name in "u1", "u2":
        write_htk(folder.path / f"s1/{name}.htk", FRAMES * [1, 0, 1] + 1000, 25)
    folder.refuses("u1.htk: column 2 is constant")


def test_labels_may_outlast_a_clip_by_a_frame_but_no_more(folder):
    keys = {"transcripts": "{utterance}.align", "utterances": "u1"}
    folder.write("u1.align", "0 25000 sil\r\n25000 40000 bin\r\n40000 51000 sil\r\n")
    assert folder.load(**keys).speakers[0].utterances[0].word_marks == (Mark("BIN", 1, 1.6),)
    folder.write("u1.align", "0 25000 bin\n25000 75000 sil\n")
    folder.refuses("u1.align.* end at 3.00 s and outlast .*u1.htk, which has 2.00 s", **keys)
    shutil.copy(folder.path / "u1.align", folder.path / "u1.lab")
    folder.refuses("within the first frame", **keys | {"transcripts": "{utterance}.lab"})


def test_timed_phones_come_from_label_files_or_textgrids(folder):
    phones = (Mark("sil", 0, 0.5), Mark("b", 0.5, 1), Mark("ih", 1, 2))
    folder.write("u1.lab", "0 5000000 h#\n5000000 10000000 b\n10000000 10000000 sp\n10000000 20000000 ih\n")
    write_textgrid(
        folder.path / "u1.TextGrid",
        {"words": [Mark("bin", 0.5, 2)], "phones": [Mark("B", 0.5, 1), Mark("IH1", 1, 2)]},
        2,
    )
    for suffix, words in ("lab", ()), ("TextGrid", ("BIN",)):
        corpus = folder.load(
            needs_dictionary=False, transcripts=None, labels=f"{{utterance}}.{suffix}", utterances="u1"
        )
        utterance = corpus.speakers[0].utterances[0]
        assert (utterance.phone_marks, utterance.words, corpus.vowels) == (phones, words, {"ih"})


def test_a_table_gives_timed_segments_and_other_columns(folder):
    folder.write(
        "t.csv",
        "Title\nUtterance;Features;Text;Start;End;Take No\nb;s1\\u1.htk;bin;0:01,2;2;7\na;s1/u1.htk;set;0,2;1,200;8\n",
    )
    first, second = folder.load(**TABLE, shape_columns=2).speakers[0].utterances
    assert (first.name, first.words, first.span_seconds, first.columns) == ("a", ("SET",), (0.2, 1.2), {"take_no": "8"})
    assert (first.features.frames.tolist(), second.features.frames.tolist()) == (
        FRAMES[5:30].tolist(),
        FRAMES[30:].tolist(),
    )
    assert first.features.shape_columns == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("u1,s1/u2.htk,BIN", "line 3: speaker/u1 is listed twice"),
        ("u2,s1/u1.htk,BIN", "line 3: u2 has the same frames as u1"),
        ("u2,s1/gone.htk,BIN", "line 3: .*gone.htk is not a file"),
        ("u2,s1/u2.htk,", "line 3: the transcript of speaker/u2 has no words"),
        ("u2,s1/u2.htk,BIN,1,0.5", "line 3: start is 1 s and end 0.5 s"),
        ("u2,s1/u2.htk,BIN,1,2.5", "line 3: .* outlast"),
    ],
)
def test_a_bad_row_is_named(folder, row, message):
    folder.write("t.csv", f"utterance,features,text,start,end\nu1,s1/u1.htk,BIN\n{row}\n")
    folder.refuses(message, **TABLE)


def test_a_tables_text_must_agree_with_the_transcripts(folder):
    folder.write("t.csv", "speaker,utterance,features,text\ns1,u2,s1/u2.htk,bin.\n")
    assert said(folder.load(features=None, table="t.csv")) == {"s1": {"u2": "BIN"}}
    folder.write("s1/text", "u2 SET")
    folder.refuses("give s1/u2 different words", features=None, table="t.csv")


def test_words_are_cut_out_by_their_times_and_keep_their_clips_role(folder):
    words = [Mark("sil", 0, 0.4), Mark("set", 0.4, 1), Mark("unlisted", 1, 1.2), Mark("blue", 1.2, 2)]
    for name in "u1", "u2":
        write_textgrid(folder.path / f"{name}.TextGrid", {"words": words, "phones": [Mark("b", 1.2, 1.5)]}, 2)
    corpus = folder.load(transcripts="{utterance}.TextGrid", cut_words=["SET", "BLUE"])
    speaker = corpus.speakers[0]
    assert [(u.name, *u.words) for u in speaker.utterances] == [
        ("u1-1", "SET"),
        ("u1-3", "BLUE"),
        ("u2-1", "SET"),
        ("u2-3", "BLUE"),
    ]
    blue = speaker.utterances[1]
    assert (blue.span_seconds, blue.features.frames.tolist()) == ((1.2, 2), FRAMES[30:].tolist())
    assert [(m.name, round(m.end_seconds, 6)) for m in blue.phone_marks] == [("b", 0.3), ("sil", 0.8)]
    folder.write("folds.csv", "utterance,role\nu2,test\n")
    assert make_splits(corpus, FoldSettings(file=folder.path / "folds.csv"), 1)[0].test == (2, 3)
    folder.refuses("no transcript has RED", transcripts="{utterance}.TextGrid", cut_words=["SET", "RED"])


def test_the_tracker_is_called_last_and_its_unusable_clips_are_left_out(folder):
    calls = []

    def track(speaker, videos):
        calls.append((speaker, [video.stem for video in videos]))
        return {videos[0]: Features(FRAMES, 25, 1), videos[1]: "no face"}

    folder.refuses("missing from", track=track, **VIDEO, dictionary="s1/text")
    assert not calls
    corpus = folder.load(track, **VIDEO)
    assert calls == [("s1", ["u1", "u2"]), ("s2", ["u1", "u2"])]
    assert corpus.left_out == (LeftOut("s1", "u2", "no face"), LeftOut("s2", "u2", "no face"))
    assert corpus.known - {(u.speaker, u.name) for u in corpus.utterances} == {("s1", "u2"), ("s2", "u2")}
    folder.refuses(
        "None of speaker s1's clips is usable", track=lambda s, videos: dict.fromkeys(videos, "dark"), **VIDEO
    )


def test_clips_can_be_listed_with_no_transcripts(folder):
    settings = folder.settings(**VIDEO, transcripts=None, dictionary=None)
    listing = list_corpus(settings, 1, needs_transcripts=False)
    assert listing.video
    assert [(s.name, landmarks_folder(settings, s.name).name, len(s.sources)) for s in listing.speakers] == [
        ("s1", "s1", 2),
        ("s2", "s2", 2),
    ]


def test_grids_own_alignments_say_what_its_text_does(shared_data):
    def load(transcripts):
        keys = {"features": "features/{utterance}.htk", "transcripts": transcripts, "dictionary": "dictionary.txt"}
        return load_corpus(recipe_from({"corpus": keys | {"speaker": "s1"}}, shared_data / "grid-s1").corpus, 1)

    corpus = load("align/{utterance}.align")
    assert said(corpus) == said(load("text"))
    [fold] = make_splits(corpus, FoldSettings(file=shared_data / "grid-s1/reference-fold.csv"), 1)
    assert (len(corpus.speakers[0].utterances), len(corpus.dictionary), len(fold.train), len(fold.test)) == (
        700,
        51,
        180,
        300,
    )
