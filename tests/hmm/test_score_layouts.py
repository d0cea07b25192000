"""``score`` gives the true counts whatever the layout of either side."""

import os
from pathlib import Path

import pytest

import htkwrap
from htkwrap import HtkwrapError


@pytest.fixture
def score(tmp_path):
    def score(reference, hypothesis, **options):
        (tmp_path / "ref").write_text(reference, encoding="utf-8")
        (tmp_path / "hyp").write_text(hypothesis, encoding="utf-8")
        return htkwrap.score(tmp_path / "ref", tmp_path / "hyp", **options)

    return score


def mlf(entries):
    return "#!MLF!#\n" + "".join(f'"{name}"\n{body}\n.\n' for name, body in entries.items())


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("set blue (u1)\nbin red (u2)\n", "BIN RED (u2)\nSET RED (u1)\n"),
        ("set blue\nbin red\n", "set red\nbin red\n"),
        ("1 7\n4 0\n", "1 8\n4 0\n"),
        ("one set blue\ntwo bin red\n", "two bin red\none set red\n"),
        ("u1 Set, blue.\nu2 Don’t café!\n", "u1 SET RED\nu2 DON'T CAFE\u0301\n"),
        ("u1 set blue bin red\n", "u1 1 0.0 0.5 set\nu1 1 0.5 0.5 red\nu1 1 1.0 0.5 bin\nu1 1 1.5 0.5 red\n"),
        (mlf({"*/a?.lab": "set\nblue"}), mlf({"rec/a1.rec": "set\nblue", "rec/a2.rec": "set\nred"})),
        (mlf({"*/s1/u.lab": "a\nb", "*/s2/u.lab": "c\nd"}), mlf({"x/s2/u.rec": "c\nd", "x/s1/u.rec": "a\nc"})),
        (
            "u1 A B C D\n",
            mlf(
                {
                    "*/u1.rec": "\n".join(
                        f"{n}0 {n}5 s2 -1.5 p -2.5 {w}\n{n}5 {n}9 s3 -1.5" for n, w in enumerate("ABCA")
                    )
                }
            ),
        ),
    ],
)
def test_three_of_four_words(score, reference, hypothesis):
    assert str(score(reference, hypothesis)).startswith("H=3 D=0 S=1 I=0 N=4")


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs pipes that have paths")
def test_a_pipe_is_read_only_once(tmp_path):
    (tmp_path / "ref").write_text("one set blue\ntwo bin red\n")
    reader, writer = os.pipe()
    os.write(writer, b"two bin red\none set red\n")
    os.close(writer)
    with os.fdopen(reader):
        assert str(htkwrap.score(tmp_path / "ref", f"/dev/fd/{reader}")).startswith("H=3 D=0 S=1 I=0 N=4")


def test_first_words_that_were_misread_as_each_other_are_no_ids(score):
    assert str(score("bin blue\nlay red\n", "lay blue\nbin red\n")).startswith("H=2 D=0 S=2")


def test_strict_scoring_is_hresults(score):
    assert str(score("u1 Set blue\n", "u1 SET blue sil\n", strict=True)).startswith("H=1 D=0 S=1 I=1")


def test_sampas_case_counts(score):
    assert str(score("u1 t a S @\n", "u1 t a s @\n")).startswith("H=3 D=0 S=1")


def test_characters(score):
    assert str(score("u1 今天天气，好。\n", "u1 今 天 天 起 好\n", characters=True)).startswith("H=4 D=0 S=1 I=0")


def test_other_speakers_clips_are_not_paired(score):
    with pytest.raises(HtkwrapError, match="match no reference"):
        score("s1/u1 a\n", "s2/u1 a\n")
    with pytest.raises(HtkwrapError, match="both match the reference u1"):
        score("u1 a\n", "s1/u1 a\ns2/u1 a\n")
    assert "folders differ: rec/u1 with lab/u1" in score(mlf({"lab/u1.lab": "a"}), mlf({"rec/u1.rec": "a"})).notes()[0]
