"""Imitations of public corpora, laid out as they are distributed, with their own splits."""

import numpy as np
import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.corpus.clip_files import clip_ids
from htkwrap.corpus.splits import make_splits
from htkwrap.formats.features import write_htk
from tests.corpus.reading import load_corpus, recipe_from

DICTIONARY = "SET s eh t\nBIN b ih n\n"


class Files:
    def __init__(self, folder):
        self.folder, self.random = folder, np.random.default_rng(0)
        self.write({"dict": DICTIONARY})

    def write(self, files):
        """A file whose content is None holds features."""
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_htk(path, self.random.normal(size=(40, 2)), 25) if content is None else path.write_text(content)

    def load(self, **keys):
        self.corpus = load_corpus(recipe_from({"corpus": {"dictionary": "dict", **keys}}, self.folder).corpus, 1)
        return {each.title: " ".join(each.words) for each in self.corpus.utterances}

    def split(self, text, name="test.txt", pooled=True):
        """The titles on either side of each split."""
        self.write({name: text})
        settings = recipe_from({"corpus": {}, "folds": {"file": name}}, self.folder).folds
        return [
            tuple(" ".join(self.corpus.utterances[row].title for row in side) for side in (split.train, split.test))
            for split in make_splits(self.corpus, settings, 1, pooled)
        ]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def test_lrs_repeats_its_names_in_every_folder(files):
    said = {"100/00001": "SET", "100/00002": "BIN", "200/00001": "BIN SET"}
    for name, words in said.items():
        files.write({f"main/{name}.htk": None, f"main/{name}.txt": f"Text:  {words}\nConf:  4\n"})
    found = files.load(features="main/*/{utterance}.htk", transcripts="main/*/{utterance}.txt")
    assert found == {f"speaker/{name}": words for name, words in said.items()}
    assert files.split("200/00001 NF\n") == [("speaker/100/00001 speaker/100/00002", "speaker/200/00001")]


def test_lrw_has_its_words_and_its_split_in_the_path(files):
    files.write({f"{word}/{part}/{word}_1.htk": None for word in ("BIN", "SET") for part in ("test", "train")})
    found = files.load(features="{word}/*/{utterance}.htk")
    assert list(found.values()) == ["BIN", "BIN", "SET", "SET"]
    [(train, test)] = files.split("*/test/*\n")
    assert (train.count("/train/"), test.count("/test/"), len(test.split())) == (2, 2, 2)


def test_tcd_timit_has_one_mlf_with_its_makers_paths(files):
    entry = '"Q:/Videos/volunteers/{}/Clips/straightcam/sa1.rec"\n0 4000000 sil\n4000000 9000000 {}\n.\n'
    files.write({"all.mlf": "#!MLF!#\n" + entry.format("01M", "s") + entry.format("08F", "b")})
    for speaker in ("01M", "08F"):
        files.write({f"{speaker}/straightcam/sa1.htk": None, f"{speaker}/straightcam/SA1.TXT": "0 24000 Set.\n"})
    files.write({"text": "sa1 set\n"})
    files.load(features="{speaker}/straightcam/{utterance}.htk", labels="all.mlf", transcripts="text")
    assert [each.phone_marks[1].name for each in files.corpus.utterances] == ["s", "b"]


@pytest.fixture
def sphinx(files):
    files.write({f"wav/{name}.htk": None for name in ("a/ann/1-ann", "a/ann/2-ann", "a/bob/1-bob", "b/cy/1-cy")})
    files.write({"x_train.trn": "<s> SET </s> (1-ann)\n<s> BIN </s> (2-ann)\n<s> SET BIN </s> (1-bob)\n"})
    files.write({"x_test.trn": "BIN (1-cy)\n"})
    found = files.load(features="wav/*/{speaker}/{utterance}.htk", transcripts="x_*.trn")
    assert found == {"ann/1-ann": "SET", "ann/2-ann": "BIN", "bob/1-bob": "SET BIN", "cy/1-cy": "BIN"}
    return files


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x_test.fileids", "b/cy/1-cy\n"),
        ("x_train.fileids", "a/ann/1-ann\na/ann/2-ann\na/bob/1-bob\n"),
        ("test.scp", "/elsewhere/wav/b/cy/1-cy.mfc\n"),
        ("wav.scp", "1-cy /data/1-cy.wav\n"),
        ("text", "1-cy set blue\n"),
        ("test.tsv", "/\nb/cy/1-cy\t/v/1.mp4\t/a/1.wav\t75\t48000\n"),
        ("speakers.txt", "cy\n"),
        ("f.csv", "speaker,role\ncy,test\n"),
        ("f.csv", "Speaker ID,Split\nann,train\nbob,train\ncy,test\n"),
        ("f.csv", "speaker,utterance,role\ncy,1-cy,test\n"),
        ("f.csv", "speaker,utterance,role\nann,*,train\nbob,1-bob,train\ncy,,test\n"),
        ("f.csv", "utterance,role\n1-ann,train\n2-ann,train\n1-bob,train\n1-cy,test\n"),
    ],
)
def test_a_fold_file_may_put_whole_speakers_on_either_side(sphinx, name, text):
    assert sphinx.split(text, name) == [("ann/1-ann ann/2-ann bob/1-bob", "cy/1-cy")]
    with pytest.raises(HtkwrapError, match=r"set model\.speakers: pooled"):
        sphinx.split(text, name, pooled=False)


def test_a_fold_that_lists_its_training_trains_on_nothing_else_of_a_test_speaker(sphinx):
    text = "speaker,utterance,role\nann,1-ann,test\nbob,1-bob,train\ncy,1-cy,dev\n"
    assert sphinx.split(text) == [("bob/1-bob", "ann/1-ann")]


@pytest.mark.parametrize(
    ("text", "message"), [("speaker,role\nCy,test\n", "no speaker Cy"), ("b/cy/2-cy\n", "has no clip 'b/cy/2-cy'")]
)
def test_a_slip_in_a_fold_file_is_named(sphinx, text, message):
    with pytest.raises(HtkwrapError, match=message):
        sphinx.split(text)


def test_check_lists_the_words_that_a_language_model_loses(sphinx):
    unigrams = "".join(f"-1 {word}\n" for word in ("<s>", "</s>", "SET", "BIN", "HALT"))
    sphinx.write({"lm": f"\\data\\\nngram 1=5\n\\1-grams:\n{unigrams}\\end\\\n", "test.txt": "cy\n"})
    corpus = {"features": "wav/*/{speaker}/{utterance}.htk", "transcripts": "x_*.trn", "dictionary": "dict"}
    values = {"study": "recognition", "corpus": corpus, "folds": {"file": "test.txt"}}
    recipe = recipe_from(values | {"model": {"speakers": "pooled"}, "decoding": {"network": "lm"}}, sphinx.folder)
    assert "Left out of the language model, with no pronunciation (1): HALT" in str(htkwrap.check(recipe))
    sphinx.write({"x_test.trn": "HALT (1-cy)\n"})
    with pytest.raises(HtkwrapError, match=r"HALT \(in cy/1-cy\)"):
        htkwrap.check(recipe)


def test_an_mlfs_wildcard_serves_every_clip_that_it_fits(files):
    files.write({f"{name}.htk": None for name in ("set_1", "set_2", "bin_1")})
    files.write({"a.mlf": '#!MLF!#\n"*/set_?.lab"\nSET\n.\n"*bin*.lab"\nBIN\n.\n'})
    assert list(files.load(features="{utterance}.htk", transcripts="a.mlf").values()) == ["BIN", "SET", "SET"]


def test_sentences_with_no_ids_go_to_the_clips_in_order(files):
    files.write({"u1.htk": None, "u2.htk": None, "test.wrd": "set bin\nbin\n"})
    assert list(files.load(features="{utterance}.htk", transcripts="test.wrd").values()) == ["SET BIN", "BIN"]
    files.write({"u10.htk": None, "test.wrd": "set bin\nbin\nset\n"})
    with pytest.raises(HtkwrapError, match="no clear order"):
        files.load(features="{utterance}.htk", transcripts="test.wrd")


def test_an_aligners_markers_are_no_speech(files):
    files.write({"u1.htk": None, "u2.htk": None, "text": "u1 set <unk> bin\nu2 <unk>\n"})
    assert files.load(features="{utterance}.htk", transcripts="text") == {"speaker/u1": "SET BIN"}
    assert [gone.reason for gone in files.corpus.left_out] == ["has no speech but <unk>"]


def test_a_tables_headings_as_people_write_them(files):
    files.write({"a.htk": None, "t.csv": "Speaker ID,ID,features,Start (s),End (ms),Text\nann,u1,a.htk,0.2,600,set\n"})
    assert files.load(table="t.csv") == {"ann/u1": "SET"}
    assert len(files.corpus.utterances[0].features.frames) == 10
    files.write({"t.csv": "utterance,features,start_frame,end_frame,text\nu1,a.htk,5,15,set\n"})
    with pytest.raises(HtkwrapError, match="do the columns end_frame, start_frame give"):
        files.load(table="t.csv")


def test_check_lists_a_trackers_columns_and_its_bad_frames(files):
    lips = files.random.normal(50, 1, (30, 2)).repeat([2] + [1] * 29, axis=0)
    rows = [f"{n},{n / 25},{int(n != 9)},{x},{y}" for n, (x, y) in enumerate(lips)]
    files.write({f"{name}.csv": "\n".join(["frame,timestamp,success,x,y", *rows[at:]]) for at, name in enumerate("ab")})
    files.write({"text": "a SET\nb BIN\n"})
    corpus = {"features": "{utterance}.csv", "transcripts": "text", "dictionary": "dict"}
    values = {"study": "recognition", "corpus": corpus, "folds": {"count": 1, "test": 1}}
    files.write({"b.csv": (files.folder / "b.csv").read_text().replace(",5", ",6")})
    said = str(htkwrap.check(recipe_from(values, files.folder)))
    assert "Columns used (2): x, y" in said
    assert "Columns left out (3): frame (counter), timestamp (clock), success (success)" in said
    assert "tracker lost were bridged: 2 in 2 of 2 files" in said
    assert "repeat the one before, as when a video's rate was raised: 1 in 1 of 2 files" in said


def test_clips_with_one_name_get_their_folders_in_their_ids(tmp_path):
    clips = [tmp_path / "a/00001.htk", tmp_path / "b/00001.htk"]
    assert list(clip_ids(clips).values()) == ["a/00001", "b/00001"]
    assert list(clip_ids(clips[:1]).values()) == ["00001"]
