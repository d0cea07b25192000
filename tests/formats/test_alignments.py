from dataclasses import replace

import av
import pytest

from htkwrap.formats.alignments import FILE_FOR_ALL, FILE_PER_UTTERANCE, Alignment, write_ctm
from htkwrap.formats.labels import Mark
from htkwrap.formats.transcripts import read_transcript

WORDS = (Mark("'EM", 0.5, 1), Mark("<b>", 1, 3661.25))
PHONES = (Mark("sil", 0, 0.5), Mark("ax", 0.5, 0.75), Mark("m", 0.75, 1), Mark("sp", 1, 1), Mark("b", 1, 3661.25))
ALIGNMENT = Alignment("my clip", 3661.25, WORDS, PHONES, (-5, -4), (-1, -2, -3, 0, -4))


def test_an_mlf_reads_back_with_both_levels(tmp_path):
    FILE_FOR_ALL[".mlf"](tmp_path / "a.mlf", [ALIGNMENT])
    transcript = read_transcript(tmp_path / "a.mlf")
    assert (transcript.word_marks, transcript.phone_marks) == (WORDS, PHONES)
    assert '5000000 7500000 ax -2.000000 "\'EM" -5.000000\n' in (tmp_path / "a.mlf").read_text()
    FILE_FOR_ALL[".mlf"](tmp_path / "a.mlf", [replace(ALIGNMENT, phones=(), word_scores=())])
    assert read_transcript(tmp_path / "a.mlf").word_marks == WORDS


def test_a_textgrid_reads_back_without_the_skipped_pause(tmp_path):
    FILE_PER_UTTERANCE[".TextGrid"](tmp_path / "a.TextGrid", ALIGNMENT)
    transcript = read_transcript(tmp_path / "a.TextGrid")
    assert (transcript.word_marks[1:], transcript.phone_marks) == (WORDS, PHONES[:3] + PHONES[4:])
    assert '"-5.00"' in (tmp_path / "a.TextGrid").read_text()


def test_ctm_has_five_columns(tmp_path):
    write_ctm(tmp_path / "a.ctm", [ALIGNMENT])
    assert (tmp_path / "a.ctm").read_text() == "my_clip 1 0.500 0.500 'EM\nmy_clip 1 1.000 3660.250 <b>\n"
    write_ctm(tmp_path / "a.ctm", [ALIGNMENT], phones=True)
    assert (tmp_path / "a.ctm").read_text().split()[4::5] == ["sil", "ax", "m", "b"]


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_ffmpeg_reads_the_subtitles_and_finds_no_tags(tmp_path, suffix):
    FILE_PER_UTTERANCE[suffix](tmp_path / f"a{suffix}", ALIGNMENT)
    with av.open(tmp_path / f"a{suffix}") as file:
        cues = [(p.pts * p.time_base, (p.pts + p.duration) * p.time_base, bytes(p)) for p in file.demux() if p.size]
    assert [cue[:2] for cue in cues] == [(0.5, 1), (1, 3661.25)]
    assert b"<b>" not in cues[1][2]
