"""Imitations of the files that corpora, aligners and scorers write are read rightly, or called what they are."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap import HtkwrapError
from htkwrap.corpus.words import read_dictionary
from htkwrap.formats.features import read_features
from htkwrap.formats.text import read_text
from htkwrap.formats.transcripts import read_transcript, read_transcript_file
from htkwrap.hmm.model_files import read_models
from htkwrap.language.network_files import network_words

SAID = {"u1": "set blue", "u2": "bin red now"}


def sentences(path):
    return {name: " ".join(said.words) for name, said in read_transcript_file(path).transcripts.items()}


@pytest.mark.parametrize(
    "line",
    [
        *("{id}" + mark + "{words}" for mark in (" ", "\t", ",", ";", "|", " | ", ": ", "=", "::", "||", " -> ")),
        '"{id}","{words}"',
        "{words} ({id})",
        "{words}({id})",
        "{words} ({id} -1234)",
        '( {id} "{words}" )',
    ],
)
def test_an_id_and_its_words_may_be_joined_in_many_ways(saved, line):
    text = "".join(line.format(id=name, words=words) + "\r\n" for name, words in SAID.items())
    assert sentences(saved("text", text)) == SAID


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.txt",
            ";; comment\nu2 1 0.5 0.2 red\nu1 A 0.1 0.3 set 0.9\nu1 A 0.4 0.3 blue 1\nu2 1 0 .5 bin\nu2 1 1 1 now",
        ),
        ("a.ctm", "u1 1 0 1 set\nu1 1 1 1 blue\nu2 1 0 1 bin\nu2 1 1 1 red\nu2 1 2 1 now\n"),
        ("prompts.txt", "; The prompts\n;\nset blue (u1)\nbin red now (u2)\n"),
        ("a.match", "set(2) blue (u1 -5)\nbin red now(3) (u2 -7)\n"),
        ("a.txt", "id text\nu1 set blue\nu2 bin red now\n"),
        ("a.tsv", "client\tpath\tsentence\nx\tu1\tset blue\nx\tu2\tbin red now\n"),
    ],
)
def test_files_of_many_transcripts(saved, name, text):
    assert sentences(saved(name, text)) == SAID


@pytest.mark.parametrize(
    "text",
    [
        "set blue\nbin red",
        "a cat sat\ni saw it",
        "B A O\nC Q F",
        "b a o\nc q f",
        "1 7 3 5\n4 0 2 9",
        "Well, go\nNo, stay",
    ],
)
def test_a_sentence_a_line_keeps_its_first_words(saved, text):
    assert list(sentences(saved("a.txt", text)).values()) == text.split("\n")


@pytest.mark.parametrize(
    "text", ["1 set\n2 bin", "1 7 3\n2 0 9", "001 7 3\n005 0 9", "a set\nb bin", "one SET\ntwo BIN"]
)
def test_plain_ids_are_no_words(saved, text):
    assert sentences(saved("a.txt", text)) == dict(line.split(" ", 1) for line in text.split("\n"))


@pytest.mark.parametrize(
    ("name", "text", "ends"),
    [
        ("U1.TXT", "0 46797 set blue now\n", []),
        ("U1.WRD", "1600 3200 set\n3200 4800 blue\n4700 8000 now\n", [0.2, 0.3, 0.5]),
        ("u1.wrd", "set blue now\n", []),
        ("u1.txt", "u1 set blue now\n", []),
        ("u1.txt", "0.100000\t0.900000\tset blue now\n", []),
        ("u1.txt", "0.1\t0.9\tset blue\n0.9\t1.2\tnow\n", []),
        ("u1.lab", "0 1000000 set blue\n1000000 2000000 now\n", []),
        ("00001.txt", "Text:  set blue now\nConf:  4\n", []),
        (
            "00001.txt",
            "Text:  set blue now\nConf:  4\n\nFRAME\tX\tY\tW\tH\n000001\t0.3\t0.1\t0.2\t0.4\n\n"
            "WORD START END ASDSCORE\nset 0.09 0.34 5.3\nblue 0.4 0.8 -1.2\nnow 0.8 1.1 2.0\n",
            [0.34, 0.8, 1.1],
        ),
        (
            "u1.rec",
            "0 1000000 s2 -1.5 s -2.1 set\n1000000 2000000 s3 -3.1\n2000000 3000000 s2 -3.1 t -3.1\n"
            "3000000 4000000 s2 -1.5 b -2.1 blue\n4000000 5000000 s2 -1.5 n -2.1 now\n",
            [0.3, 0.4, 0.5],
        ),
    ],
)
def test_one_utterances_file(saved, name, text, ends):
    found = read_transcript(saved(name, text))
    assert found.words == ("set", "blue", "now")
    assert [mark.end_seconds for mark in found.word_marks] == pytest.approx(ends)


def test_short_words_in_a_phrase_are_no_phones(saved):
    assert read_transcript(saved("u.txt", "0.1\t0.9\tgo to\n0.9\t1.2\tit\n")).words == ("go", "to", "it")


@pytest.mark.parametrize(
    ("read", "content", "seems"),
    [
        (sentences, "1\n00:00:01,000 --> 00:00:02,000\nset blue\n", "a subtitle file"),
        (read_transcript, "[00:00.000 --> 00:02.000]  set blue\n", "a subtitle file"),
        (sentences, '{"audio_filepath": "u1.wav", "text": "set"}\n', "JSON"),
        (sentences, "rec 1 ann 0 2.5 <o,f0,male> set blue\n", "an STM"),
        (sentences, "u1 rec 0.00 1.50\n", "Kaldi's segments"),
        (sentences, "u1 /data/u1.wav\n", "a list of files"),
        (sentences, "0 23750 sil\n23750 29500 bin\n", "one utterance's timed labels"),
        (sentences, '"*/u1.lab"\nset\n.\n', "an MLF with no header"),
        (read_transcript, "Disk reference: 1\nChannel: X\n", "LRW's metadata"),
        (read_transcript, "Identity  : \tid1\nReference : \tx\n", "VoxCeleb's metadata"),
        (read_transcript, "#\n0.22 125 pau\n0.41 125 s\n", "an xwaves label file"),
        (read_transcript, "Begin,End,Label,Type,Speaker\n0.1,0.4,set,words,a\n", "a table of times"),
        (read_transcript, "set 0.00 0.50\nblue 0.50 1.00\n", "times in an unknown layout"),
        (read_transcript, "Set,set,0.1,0.4\n", "times in an unknown layout"),
        (read_features, pickle.dumps([np.zeros((3, 2))]), "a Python pickle"),
        (read_features, b"\x93NUMPY" + bytes(40), "a NumPy array"),
        (read_text, b"PK\x03\x04" + bytes(40), "a spreadsheet"),
    ],
)
def test_other_layouts_are_called_what_they_are(saved, read, content, seems):
    with pytest.raises(HtkwrapError, match=f"file.x: seems to be {seems}"):
        read(saved("file.x", content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(saved, encoding):
    assert sentences(saved("a.csv", "utterance;text\r\nu1;café don’t\r\n".encode(encoding))) == {"u1": "café don’t"}


@given(st.text(st.characters(codec="utf-8", min_codepoint=32), max_size=40))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any-text"
    path.write_bytes(f"u1 {text}".encode())
    assert read_text(path) == f"u1 {text}"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (";;; x\nDÉJÀ  D EY2 JH AA1\n".encode("latin-1"), {"DÉJÀ": ["d ey jh aa"]}),
        ("; TIMIT\nlive~v  /l ih1 v/\nlive~adj /l ay1 v/\n", {"live": ["l ih v", "l ay v"]}),
        ("set\t0.99\t0.1\t1.0\t1.0\ts ɛ t\n", {"set": ["s ɛ t"]}),
        ("BLUE\tb l uw\tb l y uw\n", {"BLUE": ["b l uw", "b l y uw"]}),
        ("Tasche t a S @\nTasse t a s @\nneu n OY\n", {"Tasche": ["t a S @"], "Tasse": ["t a s @"], "neu": ["n OY"]}),
    ],
)
def test_dictionaries_as_distributed(saved, content, expected):
    found = read_dictionary([saved("dict", content)])
    assert {word: [*map(" ".join, said)] for word, said in found.items()} == expected


def textgrid(tiers):
    """Praat's short format, with no final newline."""
    values = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 1, "<exists>", len(tiers)]
    for name, intervals in tiers.items():
        values += ['"IntervalTier"', f'"{name}"', 0, 1, len(intervals)]
        values += [each for start, end, label in intervals for each in (start, end, f'"{label}"')]
    return "\n".join(map(str, values))


def test_a_textgrid_keeps_its_last_interval_and_its_signs(saved):
    text = textgrid({"Maureen": [(-0.25, "5e-01", "set"), (0.5, 1, 'say ""no""')]})
    assert read_transcript(saved("u.TextGrid", text.encode("utf-16"))).words == ("set", "say", '"no"')
    marks = read_transcript(saved("u.TextGrid", text.replace("say ", ""))).word_marks
    assert [(mark.start_seconds, mark.end_seconds) for mark in marks] == [(0, 0.5), (0.5, 1)]
    with pytest.raises(HtkwrapError, match="cut short"):
        read_transcript(saved("u.TextGrid", text.rsplit("\n", 3)[0]))


def test_a_textgrids_tiers_are_chosen_by_speaker(saved):
    tiers = {f"{who} - {kind}": [(0, 1, who + kind)] for who in ("ann", "bob") for kind in ("words", "phones")}
    path = saved("u.TextGrid", textgrid(tiers))
    found = read_transcript(path, "bob")
    assert (found.words, found.phone_marks[0].name) == (("bobwords",), "bobphones")
    with pytest.raises(HtkwrapError, match="give the clip that speaker"):
        read_transcript(path, "carl")


def test_webmaus_tiers(saved):
    tiers = {"ORT-MAU": [(0, 1, "neu")], "KAN-MAU": [(0, 1, "n OY")], "MAU": [(0, 0.5, "n"), (0.5, 1, "OY")]}
    found = read_transcript(saved("u.TextGrid", textgrid(tiers)))
    assert (found.words, [mark.name for mark in found.phone_marks]) == (("neu",), ["n", "OY"])


def test_a_lattice_and_a_model_as_people_edit_them(saved):
    lattice = "N=2 L=1 # sizes\nI=0 W=set # first\nI=1 W='n'\nJ=0 S=0 E=1\n"
    assert network_words(saved("a.slf", lattice))[0] == "set"
    assert network_words(saved("a.lm", "\\data\\\nngram 1=1\n\\1-grams:\n-1 'n'\n\\end\\\n")) == ["'n'"]
    states = "<STATE> 3 <MEAN> 1 3 <VARIANCE> 1 1 <STATE> 2 <MEAN> 1 2 <VARIANCE> 1 1"
    transitions = "<TRANSP> 4 0 1 0 0  0 .5 .5 0  0 0 .5 .5  0 0 0 1"
    models = read_models(saved("a.mmf", f'~h "a" <BEGINHMM> <NUMSTATES> 4 <VECSIZE> 1 {states} {transitions} <ENDHMM>'))
    assert models.means[models.states[0]].ravel().tolist() == [2, 3]
