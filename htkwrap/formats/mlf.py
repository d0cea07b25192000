"""HTK's master label files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import (
    HTK_TICKS,
    Mark,
    Sentence,
    Transcript,
    escape,
    phrases,
    quoted,
    split_labels,
    unescape,
)
from htkwrap.formats.text import write_text

HEADER = "#!MLF!#"
_HEADER = re.compile(r"\s*#!MLF!#", re.IGNORECASE)
_PATTERN_IN_BODY = re.compile(r'^"[^\n]+\.(?:lab|rec)"$', re.MULTILINE)
_PADDED_DOT = re.compile(r"\.(?: |(?<= \.)\n)")
_SPACE_BY_DOT = re.compile(r"\n[ \t]*+\.[ \t]*+(?=\n)")
_OPENING_QUOTE = re.compile(r"(?<![^\n ])'")
# Bodies in which every line has the same layout and no name is quoted or escaped.
_TIMED = re.compile(r"(?:[0-9]++ [0-9]++ \S++\n)++")
_SCORED = re.compile(r"(?:[0-9]++ [0-9]++ \S++ -?+[0-9]++\.?+[0-9]*+\n)++")


def is_mlf(text: str) -> bool:
    return bool(_HEADER.match(text))


def entries(text: str, path: Path) -> Iterator[tuple[str, int, str]]:
    """Each entry's name, the number of its first label line, and its label lines.

    The name is the pattern without its extension or a leading ``*/``.
    """
    text += "\n"
    if "\t" in text or _PADDED_DOT.search(text):
        text = _SPACE_BY_DOT.sub("\n.", text)
    *chunks, rest = text.split("\n.\n")
    line = 1
    for chunk in chunks:
        start, line = line, line + chunk.count("\n") + 2
        pattern, _, body = chunk.partition("\n")
        if pattern[:1] != '"' or pattern[-1] != '"':
            skipped, pattern, body = _first_pattern(chunk)
            start += skipped
            _check_pattern(pattern, f"{path}, line {start}")
        elif '" ' in pattern:
            _check_pattern(pattern, f"{path}, line {start}")
        if '"' in body and (found := _PATTERN_IN_BODY.search(body)):
            at = start + 1 + body.count("\n", 0, found.start())
            raise HtkwrapError(f'{path}, line {at}: a line with only "." must end the entry before {found[0]:.80}.')
        yield _name(pattern), start + 1, body
    skipped, pattern, _ = _first_pattern(rest)
    if pattern:
        _check_pattern(pattern, f"{path}, line {line + skipped}")
        raise HtkwrapError(
            f'{path}, line {line + skipped}: no line with only "." ends the entry {pattern:.80}. '
            "Add one, unless the file was cut short."
        )


def _first_pattern(chunk: str) -> tuple[int, str, str]:
    """How many blank lines and headers come first, as where MLFs were joined, and then the pattern and the rest."""
    lines = chunk.split("\n")
    for number, line in enumerate(lines):
        if line.strip("\ufeff \t").upper() not in ("", HEADER):
            return number, line.strip(), "\n".join(lines[number + 1 :])
    return 0, "", ""


def _check_pattern(pattern: str, place: str) -> None:
    if re.search(r"\s[-=]>\s", pattern):
        raise HtkwrapError(f"{place}: MLF search paths (-> and =>) are not supported. Point at the label files.")
    if not re.fullmatch(r'"(?:\\.|[^"\\])++"|[^\s"]*[./][^\s"]+', pattern):
        raise HtkwrapError(
            f'{place}: expected a pattern such as "*/name.lab", but found {pattern!r:.80}. A line with only a full '
            'stop ends an entry: as a word, write it in quotes, ".".'
        )


def _name(pattern: str) -> str:
    name = pattern.strip('"')
    if "\\" in name:
        name = unescape(name) if "/" in name else name.replace("\\", "/")
    stem, dot, extension = name.rpartition(".")
    return (stem if dot and "/" not in extension else name).removeprefix("*/")


def first_level(body: str) -> Sentence:
    """The first name on each line of an entry's first alternative: what HResults scores. Phrases stay whole."""
    if not ('"' in body or "\\" in body or "/" in body or ("'" in body and _OPENING_QUOTE.search(body))):
        if " " not in body and "\t" not in body:
            return body
        if _SCORED.fullmatch(body + "\n"):
            return " ".join(body.split()[2::4])
        if _TIMED.fullmatch(body + "\n"):
            return " ".join(body.split()[2::3])
    labels = split_labels(body).values()
    return Transcript("", tuple(phrases(labels) or [label.names[0] for label in labels]))


def write_mlf(path: Path, transcripts: Iterable[tuple[str, Sequence[str | Mark]]]) -> None:
    """Write each named utterance's labels, with their times if they are marks."""
    write_lines(path, ((name, map(label_line, labels)) for name, labels in transcripts))


def write_lines(path: Path, bodies: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Write each named utterance's label lines, which are already in HTK's syntax."""
    lines = [HEADER]
    for name, body in bodies:
        lines += [quoted(f"*/{name}.lab"), *body, "."]
    write_text(path, "\n".join(lines) + "\n")


def label_line(label: str | Mark) -> str:
    if isinstance(label, str):
        return escape(label)
    return f"{round(label.start_seconds * HTK_TICKS)} {round(label.end_seconds * HTK_TICKS)} {escape(label.name)}"
