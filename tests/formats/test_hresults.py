import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.formats.hresults import Results, parse_bytes, parse_hresults
from tests.hmm.hresults_tool import run_hresults

CROWDED = (Path(__file__).parent / "hresults" / "crowded.txt").read_text()
CELLS = {
    ("aa", "aa"): 1200,
    ("aa", "b"): 150,
    ("b", "aa"): 1100,
    ("b", "b"): 12000,
    ("long5", "long5"): 5,
    ("vis00", "vis00"): 30,
    ("neve", "aa"): 3,
}


def test_touching_counts_and_missing_rows_and_columns():
    [run] = parse_hresults(CROWDED)
    assert run == Results(13235, 5, 1253, 30, ("aa", "b", "long5", "vis00", "x", "neve", "ins"), CELLS)


@pytest.mark.parametrize("line", ["{}\r\n", "    {}\n", "{}\n\n", "{}   \n"])
def test_as_pasted(line):
    text = "".join(line.format(row.rstrip()) for row in CROWDED.splitlines())
    assert [run.cells for run in parse_hresults(f"fold 1\n{text}fold 2\n{text}")] == [CELLS, CELLS]


def test_totals_alone():
    assert parse_hresults("\n".join(CROWDED.splitlines()[:7])) == [Results(13235, 5, 1253, 30)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  aa 1200", "  aa 1201", "adds up to H=13236"),
        ("neve", "long", "line 19: several labels start with 'long'"),
        ("Ins    0   0   0   0  30", "", "no 'Ins' row"),
        (" 150 ", " ", "line 14: can't be read as 6 counts"),
    ],
)
def test_damage_is_named(old, new, message):
    with pytest.raises(HtkwrapError, match=message):
        parse_hresults(CROWDED.replace(old, new))


@given(st.integers(0, len(CROWDED)), st.integers(0, 9), st.text("0123456789 -[]/.\nIa", max_size=5))
def test_mutations_are_refused_or_keep_their_sum(start, length, text):
    with suppress(HtkwrapError):
        for run in parse_hresults(CROWDED[:start] + text + CROWDED[start + length :]):
            assert run.cells is None or sum(run.cells.values()) == run.hits + run.substitutions


def test_counts_that_wrap_round(htk, tmp_path):
    said, read = [["a"] * 20] * 2000 + [["b"]], [["a"] * 20] * 2000 + [["b"]]
    [run] = parse_hresults(run_hresults(htk, tmp_path, said, read, "ab", "-p"))
    assert run.cells == {("a", "a"): 40000, ("b", "b"): 1}


def test_a_matrix_of_the_ipa(htk, tmp_path):
    (tmp_path / "list").write_bytes("ʃ\nə\n".encode())
    for name, labels in {"lab": "ʃ\nʃ\nə", "rec": "ʃ\nə\nə"}.items():
        (tmp_path / name).write_bytes(f'#!MLF!#\n"*/u.{name}"\n{labels}\n.\n'.encode())
    printed = subprocess.check_output([htk / "HResults", "-p", "-I", "lab", "list", "rec"], cwd=tmp_path)
    assert parse_bytes(printed, "out")[0].cells == {("ʃ", "ʃ"): 1, ("ʃ", "ə"): 1, ("ə", "ə"): 1}


def test_names_cut_alike_are_refused(htk, tmp_path):
    labels = ["viseme001", "viseme002"]
    with pytest.raises(HtkwrapError, match="only four characters"):
        parse_hresults(run_hresults(htk, tmp_path, [labels], [labels], labels, "-p"))
