"""``htkwrap import`` as a user meets it: other files, slips, and what it can't do."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.cli import main
from htkwrap.formats.features import read_features
from htkwrap.formats.transcripts import read_transcript
from htkwrap.hmm.expansion import Expansion
from htkwrap.recogniser.stored import RECOGNISER_FILE
from tests.importing.recording import SAID, SYSTEM, write_features

IMPORT = "import macros hmmdefs --list tiedlist --dictionary dict --network loop.slf --out model"


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SYSTEM, tmp_path / "system"))


def command(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def change(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def reader(network="loop.slf", dictionary="dict", **options):
    return htkwrap.import_models(["macros", "hmmdefs"], "tiedlist", dictionary, network, **options)


def test_import_transcribe_and_align_a_folder_of_any_suffix():
    assert "It reads 5 features a frame, of the kind MFCC_E_D_N_Z" in command(IMPORT)
    assert command("transcribe model .").splitlines()[:2] == ["t0 BAM ME AIM", "t1 B B"]
    command("align model . --transcripts said.mlf --out aligned")
    assert read_transcript(Path("aligned/t1.TextGrid")).words == ("sil", "B", "B", "sil")
    assert str(htkwrap.score("said.mlf", "aligned/alignments.mlf", ignore="B,BEE")).startswith("H=7 D=0 S=0 I=0")


def test_transcribe_points_from_an_mmf_to_import():
    assert "seems to be HTK's models, an MMF. Make a lip-reader of it with htkwrap import" in command(
        "transcribe hmmdefs t0.fea", 1
    )


def test_import_never_writes_over_its_inputs():
    command(IMPORT.replace("--out model", "--force --out hmmdefs"), 1)
    assert Path("hmmdefs").read_bytes() == (SYSTEM / "hmmdefs").read_bytes()


def test_a_grammar_and_a_language_model_serve_as_their_lattices_do():
    for source, lattice in (("gram", "loop.slf"), ("bigram.arpa", "bigram.slf")):
        one, other = (reader(network).align("t2.fea") for network in (source, lattice))
        assert (one.words, one.word_scores) == (other.words, pytest.approx(other.word_scores))


def test_a_language_model_loses_unknown_words_and_its_markers_are_silence():
    change("dict", "IBM i b m sp\n", "")
    change("dict", "SENT-START [] sil\nSENT-END [] sil\n", "")
    found = reader("bigram.arpa")
    assert "with no pronunciation (1): IBM" in found.notes[0]
    assert found.transcribe("t0.fea") == tuple(SAID["t0"].split())
    with pytest.raises(HtkwrapError, match="these words have no pronunciation: IBM"):
        reader()


def test_arrays_may_be_the_statics_or_all_that_the_models_take():
    found = reader()
    expected, statics = found.align("t0.fea"), read_features(Path("t0.fea"))[0]
    np.save("whole.npy", found.features("t0.fea"))
    for clip in (statics, "whole.npy"):
        assert found.transcribe(clip) == tuple(SAID["t0"].split())
        assert found.align(clip, frame_rate=50).words == expected.words
        with pytest.raises(HtkwrapError, match="states no frame rate"):
            found.align(clip)


def test_text_may_have_any_case_output_symbols_and_the_dictionarys_silences():
    found = reader("plain.slf", "plain.dict")
    assert [mark.name for mark in found.align("t1.fea", "bee sil Bee.").phones].count("sil") == 3
    assert reader().align("t1.fea", "b b").words == reader().align("t1.fea", "BEE BEE").words
    for text, message in (("BEE ZED", "doesn't know ZED"), ("", "no words to align"), ("BAM " * 30, "too short for")):
        with pytest.raises(HtkwrapError, match=message):
            found.align("t1.fea", text)


@pytest.mark.parametrize(
    ("kind", "width", "message"),
    [(9, 3, "holds USER, from which"), (6, 3, "for it has no energy"), (6 + 0o100, 4, "has 4 features a frame")],
)
def test_features_of_another_kind_are_refused(kind, width, message):
    write_features(Path("other.fea"), np.random.default_rng(0).normal(size=(30, width)), kind)
    with pytest.raises(HtkwrapError, match=message):
        reader().transcribe("other.fea")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("dict", "AIM a i m", "AIM a i x", "has no model x (in AIM)"),
        ("dict", "AIM a i m", "AIM m m m", "add the models with HHEd's AU"),
        ("dict", "ME 0.6", "ME 1.5", "line 7: 1.5 is no probability"),
        ("tiedlist", "sil\n", "sil\nzh\n", "names models that hmmdefs, macros lack (1): zh"),
        ("tiedlist", "sil\n", "sil a b\n", "expected a model's name"),
        ("macros", "<DIAGC>", "<FULLC>", "full covariances (<FULLC>) are not supported"),
        ("macros", "<STREAMINFO> 1 5", "<STREAMINFO> 2 3 2", "several streams"),
    ],
)
def test_what_is_wrong_is_named(name, old, new, message):
    change(name, old, new)
    assert message in command(IMPORT, 1)


def test_cross_word_models_are_refused_by_name():
    lines = [(line.split()[0], line.split()[-1]) for line in Path("tiedlist").read_text().splitlines()]
    names = [re.sub(r"^\w-\w$", r"\g<0>+sil", re.sub(r"^\w\+\w$", r"sil-\g<0>", name)) for name, _ in lines]
    Path("tiedlist").write_text("".join(f"{name} {own}\n" for name, (_, own) in zip(names, lines, strict=True)))
    assert "Cross-word contexts are not supported" in command(IMPORT, 1)


def test_a_dictionary_of_triphones_is_taken_as_it_is():
    Path("dict").write_text("sil sil\nBEE b+i b-i sp\nZED z\n")
    Path("gram").write_text("( sil < BEE > sil )")
    found = reader("gram")
    assert [mark.name for mark in found.align("t1.fea").phones][1:3] == ["b+i", "b-i"]
    assert found.notes == ("Words outside the network that have no models were left out (1): ZED",)


def test_a_damaged_import_is_not_loaded():
    found = reader()
    RECOGNISER_FILE.write(Path("model"), replace(found, outputs=found.outputs[1:]))
    with pytest.raises(HtkwrapError, match="is a damaged lip-reader"):
        htkwrap.load_model("model")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a+b a-b+a b-a sp sil", "a+b a-b+a b-a sp a+b a-b sil"),
        ("a+b b+a a b sp sil", "a+b b+a a sp a+b b sil"),
        ("a-b b-a a b sp sil", "a a-b b-a sp a a-b sil"),
        ("a+b a-b+a b-a b sp sil", "a+b a-b+a b-a sp a+b b sil"),
    ],
)
def test_contexts_stop_at_pauses_and_follow_the_list(names, expected):
    assert Expansion(names.split()).spell(["a", "b", "a", "sp", "a", "b", "sil"]) == expected.split()


@given(st.lists(st.sampled_from(["a", "b", "sp", "sil"]), max_size=6))
def test_contexts_never_change_the_phones(phones):
    names = Expansion(["a+b", "b-a+a", "a-b", "sp", "sil"]).spell(phones)
    assert [name.split("-")[-1].split("+")[0] for name in names] == phones
