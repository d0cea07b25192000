import subprocess

import pytest
from click.testing import CliRunner

from htkwrap.cli import main
from htkwrap.evaluation.score_files import score_transcripts
from htkwrap.formats.hresults import parse_hresults


@pytest.fixture
def score(tmp_path):
    def score(reference, hypothesis, *options):
        (tmp_path / "ref").write_text(reference)
        (tmp_path / "hyp").write_text(hypothesis)
        arguments = ["score", str(tmp_path / "ref"), str(tmp_path / "hyp"), *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return score


def test_missing_and_empty_hypotheses_are_deletions(score):
    result = score("u1 a b c\nu2 a b\nu3 c\n", '#!MLF!#\n"*/u2.rec"\n.\n"out/u1.rec"\n0 1 a -1.5\n1 2 x -2\nc\nd\n.\n')
    assert result.stdout == "H=2 D=3 S=1 I=1 N=6 correctness=33.33% accuracy=16.67%\n"
    assert "2 of 3 utterances" in result.stderr


def test_equal_names_in_different_folders_stay_apart(score):
    reference = '#!MLF!#\n"lab/s1/u.lab"\na\n.\n"lab/s2/u.lab"\nb\n.\n'
    assert "H=2 D=0" in score(reference, '#!MLF!#\n"rec/s2/u.rec"\nb\n.\n"rec/s1/u.rec"\na\n.\n').stdout
    assert "or several: u" in score(reference, "u a\n").stderr
    assert "s1/u and s2/u both match" in score("u a\n", "s1/u a\ns2/u a\n").stderr


def test_silence_and_case(score):
    plain = score("u sil A b sil\nv sp b\n", "u a b\nv b sp\n", "--strict")
    assert "--ignore leaves" in plain.stderr
    assert "--ignore-case" in plain.stderr
    tidy = score("u sil A b sil\nv sp b\n", "u a b\nv b sp\n", "--ignore", "SIL,sp", "--ignore-case", "--strict")
    assert tidy.output == "H=3 D=0 S=0 I=0 N=3 correctness=100.00% accuracy=100.00%\n"


def test_nothing_to_score(score):
    assert "no labels to score" in score("", "").stderr
    assert "H=0 D=1" in score("u a\n", "").stdout


def test_another_projects_files_score_as_in_hresults(htk, shared_data):
    folder = shared_data / "htk-files" / "hmm-speech-recognizer"
    command = [htk / "HResults", "-I", "reference.txt", "/dev/null", "recognized_test.txt"]
    [run] = parse_hresults(subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout)
    found = score_transcripts(folder / "reference.txt", folder / "recognized_test.txt", strict=True)
    answered = found.counts[found.hypotheses.lengths > 0].sum(axis=0).tolist()
    assert answered == [run.hits, run.deletions, run.substitutions, run.insertions]
    assert found.n > run.hits + run.deletions + run.substitutions
