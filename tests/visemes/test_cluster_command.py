from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.cli import main
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import read_own_table
from htkwrap.visemes.confusions import sum_confusions
from tests.hmm.hresults_tool import random_sentences, run_hresults

CLEAN = "true,aa,b,m,p\naa,9,9,0,0\nb,1,6,1,2\nm,0,1,3,2\np,0,4,0,4\n"
COUNTS = [[9, 9, 0, 0], [1, 6, 1, 2], [0, 1, 3, 2], [0, 4, 0, 4]]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def htkwrap(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_writes_every_map(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    for _ in range(2):
        assert "0.450  {b} + {p}" in htkwrap("cluster a.csv a.csv --out maps.csv").output
    rows = list(read_own_table(tmp_path / "maps.csv"))
    assert [row["size"] for row in rows] == [*"444433332222"]
    assert [(row["class"], row["phoneme"]) for row in rows[4:8]] == [
        ("V01", "aa"),
        ("V02", "b"),
        ("V02", "p"),
        ("V03", "m"),
    ]
    assert "a.csv: is an input" in htkwrap("cluster a.csv --out a.csv").output
    assert (tmp_path / "a.csv").read_text() == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFold 1;;;;\r\n\r\n" + CLEAN.replace(",", ";").replace("9", "9,0").replace("\n", "\r\n;;;;\r\n"),
        CLEAN.replace("true,aa,b,m,p", ",AA,B,M,P").replace(",0", ","),
        "aa,b,m,p,said,notes\n9,9,0,0,aa,checked\n1,6,1,2,b,\n0,1,3,2,m,\n0,4,0,4,p,odd\n",
        CLEAN.replace("true,", "").replace(",", " "),
        ",p,m,b,aa,sil,Del\nsil,1,1,1,1,1,1\nb,2,1,6,1,1,5\nm,2,3,1,0,1,5\naa,0,0,9,9,1,5\np,4,0,4,0,1,5\nIns,1,1,1,1,1\n",
    ],
)
def test_matrices_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    found = sum_confusions(["a.csv"])
    assert (found.labels, found.counts.tolist()) == (("aa", "b", "m", "p"), COUNTS)


@pytest.mark.parametrize(
    ("counts", "labels", "message"),
    [
        ([[1, 2], [3]], ["p", "b"], "differ in length"),
        ([[1, 2], [3, 4]], ["p", "p", "b"], "name each row and column once"),
        ([[[1, -2], [3, 4]], [[1, 5], [3, 4]]], ["p", "b"], "holds -2"),
    ],
)
def test_a_faulty_array_gets_a_message(counts, labels, message):
    with pytest.raises(HtkwrapError, match=message):
        sum_confusions(counts, labels)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b,1,6", "b,1,x", "a.csv, line 3: expected a number"),
        ("b,1,6", "b,1,-6", "a.csv, line 3: expected a count"),
        ("b,1,6", "b,1,1.000", "ambiguous"),
        ("b,1,6", "b,1", "a.csv, line 3: expected a phoneme, and a count"),
        ("\nm,", "\nb,", "two rows named b"),
        ("true,aa,b,m,p\n", "", "Name each row and each column"),
        ("aa", "viseme001", "viseme001. Declare each with --vowels"),
        (CLEAN, "", "neither HResults' output nor a table"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    (tmp_path / "a.csv").write_text(CLEAN.replace(old, new))
    result = htkwrap("cluster a.csv --out maps.csv")
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert not (tmp_path / "maps.csv").exists()


def test_declared_phonemes(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN.replace("aa", "1").replace("m", "a+b"))
    assert "{a+b} + {b p}" in htkwrap("cluster a.csv --out maps.csv --vowels 1 --consonants a+b").output


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.text('ab01,;.-"\n ', max_size=5))
def test_mutations_give_a_matrix_or_a_message(tmp_path_factory, start, length, text):
    path = tmp_path_factory.getbasetemp() / "mutated.csv"
    path.write_text(CLEAN[:start] + text + CLEAN[start + length :])
    with suppress(HtkwrapError):
        assert (sum_confusions([path]).counts >= 0).all()


def test_hresults_output_and_our_own_matrix_give_the_same_maps(htk, tmp_path):
    labels = ["sil", "aa", "b", "iy", "m", "p", "zh"]
    said, read = random_sentences(5, 60, labels[:-1], 12)
    said[0].append("zh")
    (tmp_path / "results.txt").write_text(run_hresults(htk, tmp_path, said, read, labels, "-p", "-A", "-t"))
    assert htkwrap("score ref.mlf hyp.mlf --confusions ours.csv").exit_code == 0
    assert "of 5 down to 2 classes, of 6 phonemes" in htkwrap("cluster results.txt --out theirs.maps").output
    htkwrap("cluster ours.csv --out ours.maps")
    assert (tmp_path / "ours.maps").read_text() == (tmp_path / "theirs.maps").read_text()
