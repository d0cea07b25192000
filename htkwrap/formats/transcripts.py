"""Transcripts: many in an MLF or in "id words" lines, or one in a label, text, .align or TextGrid file."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from htkwrap.errors import HtkwrapError
from htkwrap.formats import mlf
from htkwrap.formats.labels import HTK_TICKS, MAX_UTTERANCE_BYTES, SILENCES, Transcript, parse_labels
from htkwrap.formats.text import read_text

_Value = TypeVar("_Value")
_TICKS = {".align": 25_000, ".wrd": 16_000, ".phn": 16_000}  # GRID's and TIMIT's units of time a second.
# Two lines of times and a label, or one whose end can only be a time: "4 2 NOW" is a sentence.
_TIMED = re.compile(r"\s*+[\d.,e+]++[ \t]++(?:[\d.,e+]++[ \t]++\S[^\n]*+\s++\d|(?:\d{5}|\d++[.,]\d)\S*+[ \t]++\S)")
_TABLES = (".csv", ".tsv")
TEXT_ALIASES = {
    **dict.fromkeys(("id", "utt", "utterance_id", "utt_id"), "utterance"),
    **dict.fromkeys(("words", "transcript", "transcription"), "text"),
}


def read_transcripts(path: Path, *, raw: bool = False) -> dict[str, tuple[str, ...]]:
    """Each utterance's words, from an MLF, "id words" lines, or a CSV of utterance and text.

    An MLF's names keep the folders of their patterns: ``match_names`` pairs those of two files. Silence
    markers are dropped and an empty transcript is an error, unless ``raw``, which gives the labels as
    HResults reads them.
    """
    if not raw:
        return {name: spoken(name, transcript).words for name, transcript in read_timed_transcripts(path).items()}
    text = read_text(path)
    if mlf.is_mlf(text):
        return _by_name(
            [(name, line - 1, tuple(mlf.first_level(body))) for name, line, body in mlf.entries(text, path)], path
        )
    return _by_name(list(_lines(text, path)), path)


def read_timed_transcripts(path: Path) -> dict[str, Transcript]:
    """Each utterance's labels as written, with their times where the file has them."""
    text = read_text(path)
    if mlf.is_mlf(text):
        found = [(name, line - 1, parse_labels(body, str(path), line)) for name, line, body in mlf.entries(text, path)]
    else:
        found = [(name, line, Transcript(f"{path}, line {line}", words)) for name, line, words in _lines(text, path)]
    return _by_name(found, path)


def read_transcript(path: Path) -> Transcript:
    """The labels in one utterance's own file."""
    suffix = path.suffix.lower()
    if suffix == ".textgrid":
        from htkwrap.formats.textgrid import read_textgrid

        return read_textgrid(path)
    text = read_text(path, MAX_UTTERANCE_BYTES)
    if mlf.is_mlf(text):
        found = list(read_timed_transcripts(path).values())
        if len(found) != 1:
            raise HtkwrapError(f"{path}: holds {len(found)} transcripts, but its pattern says it is one utterance's.")
        return found[0]
    if suffix in _TICKS or _TIMED.match(text):
        return parse_labels(text, str(path), ticks=_TICKS.get(suffix, HTK_TICKS))
    if suffix in (".lab", ".rec") and all(len(line.split()) < 2 for line in text.split("\n")):
        return parse_labels(text, str(path))
    # LRS2 and LRS3 put "Text:" before the words, and other lines after them.
    labelled = re.match(r"Text: (.*)\nConf: ", text)
    return Transcript(str(path), tuple((labelled[1] if labelled else text).split()))


def spoken(name: str, transcript: Transcript) -> Transcript:
    """The transcript without its silence markers. It must have a word left."""
    words = tuple(word for word in transcript.words if word.lower() not in SILENCES)
    if not words:
        raise HtkwrapError(f"{transcript.place}: the transcript of {name} has no words. Fill it in or remove it.")
    marks = tuple(mark for mark in transcript.word_marks if mark.name.lower() not in SILENCES)
    return Transcript(transcript.place, words, marks, transcript.phone_marks)


def match_names(names: Iterable[str], among: Collection[str]) -> dict[str, str]:
    """For each name that has one, the name of ``among`` with the same last part and most folders in common.

    ``data/s1/u1`` matches ``u1`` or ``s1/u1``. A name that two match equally well has no match.
    """
    matches = {name: name if name in among else "" for name in names}
    if all(matches.values()):
        return matches
    owner: dict[str, str] = {}
    for other in among:
        for tail in _tails(other):
            owner[tail] = "" if tail in owner else other
    for name, match in matches.items():
        matches[name] = match or next((t if t in among else owner[t] for t in _tails(name) if t in owner), "")
    return {name: match for name, match in matches.items() if match}


def _tails(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.partition("/")[2]


def _lines(text: str, path: Path) -> Iterator[tuple[str, int, tuple[str, ...]]]:
    if path.suffix.lower() in _TABLES:
        from htkwrap.formats.tables import read_table

        for row in read_table(path, ["utterance", "text"], TEXT_ALIASES):
            name = "/".join(filter(None, [row["speaker"], row.text("utterance")]))
            yield name, row.line, tuple(row["text"].split())
        return
    if re.match(r'\s*"[^\n]*\.(lab|rec)"\s*\n', text):
        raise HtkwrapError(f"{path}, line 1: an MLF must start with the line {mlf.HEADER}. Add it.")
    for number, line in enumerate(text.split("\n"), 1):
        tokens = line.split()
        if tokens and tokens[0] != "#":
            yield tokens[0], number, tuple(tokens[1:])


def _by_name(found: list[tuple[str, int, _Value]], path: Path) -> dict[str, _Value]:
    named = {name: value for name, _, value in found}
    if len(named) < len(found):
        lines: dict[str, int] = {}
        for name, line, _ in found:
            if lines.setdefault(name, line) != line:
                raise HtkwrapError(f"{path}, line {line}: {name} already has a transcript, at line {lines[name]}.")
    return named
