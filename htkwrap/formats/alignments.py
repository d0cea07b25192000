"""Timed words and phones, written for Praat, HTK, Kaldi and video players."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from htkwrap.formats import mlf
from htkwrap.formats.labels import SILENCES, Mark, escape
from htkwrap.formats.text import write_text
from htkwrap.formats.textgrid import write_textgrid


@dataclass(frozen=True)
class Alignment:
    """One utterance's words, without silences, and its phones, with them. Both are in order of time.

    Each list of scores is empty, or has a log-likelihood for each mark.
    confidences: each word's chance of being right, if known. doubt: why the whole is doubtful, or empty.
    """

    name: str
    seconds: float
    words: Sequence[Mark]
    phones: Sequence[Mark] = ()
    word_scores: Sequence[float] = ()
    phone_scores: Sequence[float] = ()
    confidences: Sequence[float] = ()
    doubt: str = ""


def write_alignment_textgrid(path: Path, alignment: Alignment) -> None:
    """The tiers ``words`` and ``phones``, and ``scores`` with each word's score."""
    scores = [
        Mark(f"{score:.2f}", word.start_seconds, word.end_seconds)
        for word, score in zip(alignment.words, alignment.word_scores, strict=False)
    ]
    tiers = {"words": alignment.words, "phones": alignment.phones, "scores": scores}
    write_textgrid(path, {name: marks for name, marks in tiers.items() if marks}, alignment.seconds)


def write_alignment_mlf(path: Path, alignments: Sequence[Alignment]) -> None:
    """As HVite's ``-m`` does: a line a phone, with each word beside its first phone. With no phones, a line a word."""
    mlf.write_lines(path, ((alignment.name, _mlf_lines(alignment)) for alignment in alignments))


def write_ctm(path: Path, alignments: Sequence[Alignment], *, phones: bool = False) -> None:
    """Lines of utterance, channel, start, duration, and a phone or a word with its confidence."""
    lines = [
        f"{_one_token(a.name)} 1 {m.start_seconds:.3f} {m.end_seconds - m.start_seconds:.3f} {_one_token(m.name)}"
        + ("\n" if sure is None else f" {sure:.3f}\n")
        for a in alignments
        for m, sure in (zip_longest(a.phones, ()) if phones else zip_longest(a.words, a.confidences))
        if m.end_seconds > m.start_seconds
    ]
    write_text(path, "".join(lines))


def write_srt(path: Path, alignment: Alignment) -> None:
    """A subtitle a word. SRT has no escapes, so a word joiner keeps players from reading a word as a tag."""
    write_text(path, "".join(_cues(alignment, ",", lambda word: re.sub(r"<|\{|--(?=>)", "\\g<0>\u2060", word))))


def write_webvtt(path: Path, alignment: Alignment) -> None:
    """A cue a word."""
    write_text(path, "".join(["WEBVTT\n\n", *_cues(alignment, ".", lambda word: html.escape(word, quote=False))]))


FILE_PER_UTTERANCE: dict[str, Callable[[Path, Alignment], None]] = {
    ".TextGrid": write_alignment_textgrid,
    ".srt": write_srt,
    ".vtt": write_webvtt,
}
FILE_FOR_ALL: dict[str, Callable[[Path, Sequence[Alignment]], None]] = {".mlf": write_alignment_mlf, ".ctm": write_ctm}
"""The writers, by their files' suffix."""


def _one_token(name: str) -> str:
    return "_".join(name.split())


def _mlf_lines(alignment: Alignment) -> Iterator[str]:
    def score(scores: Sequence[float], index: int) -> str:
        return f" {scores[index]:.6f}" if len(scores) else ""

    words, word = alignment.words, 0
    if not alignment.phones:
        yield from (mlf.label_line(mark) + score(alignment.word_scores, index) for index, mark in enumerate(words))
    for index, phone in enumerate(alignment.phones):
        line = mlf.label_line(phone) + score(alignment.phone_scores, index)
        middle = (phone.start_seconds + phone.end_seconds) / 2
        if word < len(words) and middle >= words[word].start_seconds and phone.name not in SILENCES:
            line += f" {escape(words[word].name)}{score(alignment.word_scores, word)}"
            word += 1
        yield line


def _cues(alignment: Alignment, decimal_mark: str, as_text: Callable[[str], str]) -> list[str]:
    def clock(seconds: float) -> str:
        whole, thousandths = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{thousandths:03}"

    return [
        f"{number}\n{clock(word.start_seconds)} --> {clock(word.end_seconds)}\n{as_text(word.name)}\n\n"
        for number, word in enumerate(alignment.words, 1)
    ]
