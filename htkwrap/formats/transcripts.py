"""Transcripts: many in one file, or one in a label, text, .align or TextGrid file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats import mlf
from htkwrap.formats.labels import HTK_TICKS, MAX_UTTERANCE_BYTES, SILENCES, Mark, Sentence, Transcript, parse_labels
from htkwrap.formats.layouts import refuse_other_layouts
from htkwrap.formats.text import read_text
from htkwrap.formats.textgrid import parse_textgrid
from htkwrap.formats.transcript_lines import CTM, Rows, parse_lines

_TICKS = {".align": 25_000, ".wrd": 16_000, ".phn": 16_000}  # GRID's and TIMIT's units of time a second.
# Two lines of times and a label, or one whose end can only be a time: "4 2 NOW" is a sentence.
_TIMED = re.compile(r"\s*+[\d.,e+]++[ \t]++(?:[\d.,e+]++[ \t]++\S[^\n]*+\s++\d|(?:\d{5}|\d++[.,]\d)\S*+\s++\S)")
_LRS = re.compile(r"\s*Text:[ \t](.*)(?:\s+Conf:|\s*$)")
_LRS_WORD = re.compile(r"^(\S+)[ \t]+(\d+\.?\d*)[ \t]+(\d+\.?\d*)(?:[ \t]+\S+)?[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class TranscriptFile:
    """Sentences by name, and the line of each. If the file has no ``ids``, their names are their line numbers."""

    path: Path
    sentences: dict[str, Sentence]
    lines: Sequence[int]
    ids: bool = True
    is_mlf: bool = False

    @property
    def transcripts(self) -> dict[str, Transcript]:
        source = str(self.path)
        return {
            name: Transcript(f"{source}, line {line}", tuple(said.split())) if isinstance(said, str) else said
            for (name, said), line in zip(self.sentences.items(), self.lines, strict=True)
        }


def read_transcript_file(path: Path, ids: bool | None = None, *, raw: bool = False) -> TranscriptFile:
    return parse_transcripts(read_text(path), path, ids, raw=raw)


def parse_transcripts(text: str, path: Path, ids: bool | None = None, *, raw: bool = False) -> TranscriptFile:
    """Each utterance's labels as written, with their times where the file has them.

    An MLF's names keep the folders of their patterns. With ``raw`` its labels are only those that HResults reads.
    ``ids`` says whether plain lines start with an id, where that is known.
    """
    if mlf.is_mlf(text):
        source, lines, names, sentences = str(path), [], [], []
        for name, line, body in mlf.entries(text, path):
            lines.append(line - 1)
            names.append(name)
            sentences.append(mlf.first_level(body) if raw else parse_labels(body, source, line))
        return TranscriptFile(path, _by_name(Rows(lines, names, sentences), path), lines, is_mlf=True)
    if rows := parse_lines(text, path, ids):
        return TranscriptFile(path, _by_name(rows, path), rows.lines)
    numbered: dict[str, Sentence] = {str(n): line for n, line in enumerate(text.removesuffix("\n").split("\n"), 1)}
    return TranscriptFile(path, numbered, range(1, len(numbered) + 1), ids=False)


def read_transcripts(path: Path, *, raw: bool = False) -> dict[str, tuple[str, ...]]:
    """Each utterance's words. Silence markers are dropped and an empty transcript is an error, unless ``raw``."""
    found = read_transcript_file(path, raw=raw).transcripts
    return {name: (transcript if raw else spoken(name, transcript)).words for name, transcript in found.items()}


def read_transcript(path: Path, speaker: str = "") -> Transcript:
    """The labels in one utterance's own file. ``speaker`` chooses among a TextGrid's tiers."""
    suffix = path.suffix.lower()
    text = read_text(path, MAX_UTTERANCE_BYTES)
    if suffix == ".textgrid" or text.startswith('File type = "ooTextFile'):
        return parse_textgrid(text, path, speaker)
    if lrs := _LRS.match(text):
        return _lrs(path, tuple(lrs[1].split()), text[lrs.end() :])
    refuse_other_layouts(path, text, "labels")
    first = text.strip().partition("\n")[0]
    if suffix == ".ctm" or mlf.is_mlf(text) or (not _TIMED.match(text) and CTM.match(first)):
        found = list(parse_transcripts(text, path).transcripts.values())
        if len(found) != 1:
            raise HtkwrapError(f"{path}: holds {len(found)} transcripts, but its pattern says it is one utterance's.")
        return found[0]
    if _TIMED.match(text) or (suffix in _TICKS and first[:1].isdigit()):
        return parse_labels(text, str(path), ticks=_TICKS.get(suffix, HTK_TICKS))
    if suffix in (".lab", ".rec", *_TICKS) and all(len(line.split()) < 2 for line in text.split("\n")):
        return parse_labels(text, str(path))
    refuse_other_layouts(path, text, "sentence")
    words = text.split()
    if len(words) > 1 and not path.stem.isdigit():  # The file may repeat its own name as an id.
        words = words[1:] if words[0] == path.stem and not path.stem.isalpha() else words
        words = words[:-1] if words[-1] == f"({path.stem})" else words
    return Transcript(str(path), tuple(words))


def _lrs(path: Path, words: tuple[str, ...], rest: str) -> Transcript:
    """LRS2 and LRS3 put "Text:" before the words. Their pretraining sets list each word's times below."""
    marks = tuple(Mark(word, float(start), float(end)) for word, start, end in _LRS_WORD.findall(rest))
    timed = [mark.name for mark in marks if mark.name.lower() not in SILENCES]
    # Times that are not those of the whole sentence would cut out the wrong words.
    if timed != [word for word in words if word.lower() not in SILENCES] or any(
        mark.end_seconds < mark.start_seconds for mark in marks
    ):
        return Transcript(str(path), words)
    return Transcript(str(path), tuple(mark.name for mark in marks), marks)


def spoken(name: str, transcript: Transcript) -> Transcript:
    """The transcript without its silence markers. It must have a word left."""
    words = tuple(word for word in transcript.words if word.lower() not in SILENCES)
    if not words:
        raise HtkwrapError(f"{transcript.place}: the transcript of {name} has no words. Fill it in or remove it.")
    marks = tuple(mark for mark in transcript.word_marks if mark.name.lower() not in SILENCES)
    return Transcript(transcript.place, words, marks, transcript.phone_marks)


def _by_name(rows: Rows, path: Path) -> dict[str, Sentence]:
    named = dict(zip(rows.names, rows.sentences, strict=True))
    if len(named) < len(rows.names):
        lines: dict[str, int] = {}
        for name, line in zip(rows.names, rows.lines, strict=True):
            if lines.setdefault(name, line) != line:
                raise HtkwrapError(
                    f"{path}, line {line}: {name} already has a transcript, at line {lines[name]}. Give each utterance "
                    "one, and put the speaker or folder before a name that several share, as in s1/u1. If the line "
                    'doesn\'t start with an id, its layout is unknown: write an MLF, "id words" lines, trn or CTM.'
                )
    return named
