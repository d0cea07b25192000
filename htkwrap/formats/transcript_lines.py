"""Files of many transcripts other than MLFs: "id words" lines, sclite's trn and CTM, tables, and a sentence a line."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Mark, Sentence, Transcript
from htkwrap.formats.layouts import refuse_other_layouts
from htkwrap.formats.tables import ALIASES, known_as, read_table

_TABLE_ALIASES = ALIASES | {"sentence": "text"} | dict.fromkeys(("file", "filename", "path", "clip"), "utterance")
_COMMENT = re.compile(r"#(?:\s|$)|;")
_ID_MARK = re.compile(r"[\d/\\_]")
_TIME = r"(\d++\.?+\d*+|\.\d++)"
_CTM_LINE = re.compile(rf"(\S++)\s++(\S++)\s++{_TIME}\s++{_TIME}\s++(\S++)(?:\s++(?:[-+\d.e]++|NA)\b.*)?")
CTM = re.compile(rf"(?=\S++\s++\S++\s++(?:\d++\s++)?\d*+\.){_CTM_LINE.pattern}")
"""A line of CTM with a decimal point in its times, which tells it from a sentence of digits."""
# Sphinx puts a score after the id, and a number after a word's second pronunciation.
_TRN = re.compile(r"(?P<words>(?:.*\s|.*(?=\(\d*+[^\d)]))?)\((?P<id>[^\s()]++)(?: -?\d++)?\)")
_VARIANT = re.compile(r"(?<=\w)\(\d++\)(?!\S)")
_FESTIVAL = re.compile(r'\(\s*+(?P<id>\S++)\s++"(?P<words>.*)"\s*+\)')
_HEADER = re.compile(r"(?i)(?:id|utt\w*|name|file\w*|clip|video)\W++(?:text|words|transcript\w*|sentence|label)")
# A colon that is followed by a name such as u1 is part of the id.
_JOINED = re.compile(
    r'"?(?P<id>[^\s,;|:="]++|[^\t|"]++(?=[\t|]))"?'
    r"(?P<mark> *+(?:[-=]++>|\|\||::|[\t,;|=]|:(?![^\s\d]+\d))|$)(?P<words>.*)"
)
_SAMPLE = 2000  # The words of this many lines are enough to judge a file by.


class Rows(NamedTuple):
    """Each utterance's line number, name and sentence."""

    lines: list[int]
    names: list[str]
    sentences: Sequence[Sentence]


def parse_lines(text: str, path: Path, ids: bool | None = None) -> Rows | None:
    """The named sentences, or None if the lines are sentences with no ids.

    ``ids`` says whether plain lines start with an id. Without it, they do if their first words look like ids.
    """
    refuse_other_layouts(path, text, "transcripts")
    if ids is False:
        return None
    every = [line.strip() for line in text.split("\n")]
    numbers = [n for n, line in enumerate(every, 1) if line and not (line[0] in "#;" and _COMMENT.match(line))]
    lines = [every[number - 1] for number in numbers]
    if lines and _is_table(path, lines[0]):
        return _table(text, path)
    if lines and _HEADER.fullmatch(lines[0]):
        del numbers[0], lines[0]

    def mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.fullmatch(line)) for line in lines[:100]) >= len(lines[:100]) > 0

    def fields(pattern: re.Pattern[str], layout: str) -> Iterator[tuple[int, re.Match[str]]]:
        for number, line in zip(numbers, lines, strict=True):
            if not (found := pattern.fullmatch(line)):
                raise HtkwrapError(
                    f"{path}, line {number}: the file is {layout}, but this line is {line!r:.80}. Correct it."
                )
            yield number, found

    if path.suffix.lower() == ".ctm" or mostly(CTM):
        return _ctm(fields(_CTM_LINE, "CTM, `id channel start duration word`"), path)
    if mostly(_TRN):
        return _trn(fields(_TRN, "sclite's trn, `words (id)`"), path)
    if mostly(_FESTIVAL):
        prompts = [found for _, found in fields(_FESTIVAL, 'Festival\'s prompts, `( id "words" )`')]
        return Rows(numbers, [found["id"] for found in prompts], [found["words"] for found in prompts])
    return _id_and_words(numbers, lines, path, bool(ids))


def _is_table(path: Path, line: str) -> bool:
    """Whether the file's first line is a header. That of a .csv file is, unless its first cell looks like an id."""
    first = [cell.strip(' "').lower() for cell in re.split(r"[\t,;|]", line)]
    if {"utterance", "text"} <= {known_as(cell, _TABLE_ALIASES) for cell in first}:
        return True
    return path.suffix.lower() in (".csv", ".tsv") and not (re.fullmatch(r"\S*\d\S*", first[0]) and any(first[1:]))


def _table(text: str, path: Path) -> Rows:
    rows = read_table(path, ["utterance", "text"], _TABLE_ALIASES, text)
    names = ["/".join(filter(None, [row["speaker"], row.text("utterance")])) for row in rows]
    return Rows([row.line for row in rows], names, [row["text"] for row in rows])


def _id_and_words(numbers: list[int], lines: list[str], path: Path, has_ids: bool) -> Rows | None:
    """Lines that start with an id, which a space or another separator follows. None if they don't seem to."""
    if joined := _joined(numbers, lines, path):
        firsts, marks, rests = joined
        if not (has_ids or _are_ids(firsts, rests, all(mark.strip(" ,") for mark in set(marks)))):
            return None
        unquoted = [rest[1:-1] if rest[:1] == '"' == rest[1:][-1:] else rest for rest in map(str.strip, rests)]
        return Rows(numbers, [first.strip() for first in firsts], unquoted)
    firsts = [line.split(None, 1)[0] for line in lines]
    rests = [*map(str.removeprefix, lines, firsts)]
    return Rows(numbers, firsts, rests) if has_ids or _are_ids(firsts, rests, False) else None


def _joined(numbers: list[int], lines: list[str], path: Path) -> tuple[list[str], list[str], list[str]] | None:
    """Each line's first cell, its separator and the rest, if all have the same separator and it is not a space."""
    firsts, marks, rests = [], [], []
    for line in lines:
        if not (found := _JOINED.fullmatch(line)):
            return None
        first, mark, rest = found.groups()
        firsts.append(first)
        marks.append(mark)
        rests.append(rest)
    if len(separators := {mark.strip(" ") for mark in set(marks)} - {""}) != 1:
        return None
    mark = separators.pop()
    # Commas and semicolons also stand in sentences, where a space follows them.
    further = re.compile(rf"^[^\s\"]*[^\s\d\"]{mark}\S|^[\d.]+{mark}\S" if mark in ",;" else r"\|| .*\t|\t.* ")
    if all(further.search(rest.strip()) for rest in rests):
        raise HtkwrapError(
            f"{path}, line {numbers[0]}: has more columns than an id and its words. Add a header that names the "
            "columns utterance and text."
        )
    return firsts, marks, rests


def _are_ids(firsts: list[str], rests: list[str], set_apart: bool) -> bool:
    """Whether the lines' first words are ids.

    They are if they have digits, slashes or underscores, or count the lines, or are single letters, or are in lower
    case before words in capitals, or are ``set_apart`` by a separator that a sentence would not have there.
    """
    sample = rests[:: len(rests) // _SAMPLE + 1]
    text = " ".join(sample)
    words = text.split()
    numbers = [word for word in words if word.isdigit()]
    # In sentences of digits, a number that is no longer than the others is one of the words.
    longest = max(map(len, numbers)) if 2 * len(numbers) > len(words) else 0
    marked = sum(not (len(first) <= longest and first.isdigit()) for first in filter(_ID_MARK.search, firsts))
    if 2 * marked > len(firsts):
        return True
    if len(set(firsts)) < len(firsts):
        return False
    counted = len(firsts) > 1 and firsts in ([str(n + start) for n in range(len(firsts))] for start in (0, 1))
    # Small letters are ids too, unless they are English words or the sentences are spelt out.
    spelt = len(sample) < len(words) == len(text.replace(" ", ""))
    lettered = re.fullmatch("[a-z]( [a-z])*", " ".join(firsts)) and not ({*firsts} <= {"a", "i"} or spelt)
    return (
        2 * marked == len(firsts)
        or bool(words and (counted or lettered))
        or set_apart
        or (text.isupper() and "".join(firsts).islower())
    )


def _trn(lines: Iterator[tuple[int, re.Match[str]]], path: Path) -> Rows:
    numbers, names, sentences = [], [], []
    for number, found in lines:
        words, name = found.groups()
        if "{" in words and re.search(r"\{.* / .*\}", words):
            raise HtkwrapError(
                f"{path}, line {number}: sclite's alternatives, {{ a / b }}, are not supported. Keep one."
            )
        numbers.append(number)
        names.append(name)
        sentences.append(_VARIANT.sub("", words) if "(" in words else words)
    return Rows(numbers, names, sentences)


def _ctm(lines: Iterator[tuple[int, re.Match[str]]], path: Path) -> Rows:
    """A recording with several channels has an utterance for each, such as ``call-A``."""
    marks: dict[str, dict[str, list[Mark]]] = defaultdict(lambda: defaultdict(list))
    first_line: dict[str, int] = {}
    for number, found in lines:
        name, channel, start, duration, word = found.groups()
        marks[name][channel].append(Mark(word, float(start), round(float(start) + float(duration), 9)))
        first_line.setdefault(name, number)
    numbers, names, sentences = [], [], []
    for name, channels in marks.items():
        for channel, own in channels.items():
            own.sort(key=lambda mark: mark.start_seconds)
            numbers.append(line := first_line[name])
            names.append(f"{name}-{channel}" if len(channels) > 1 else name)
            sentences.append(Transcript(f"{path}, line {line}", tuple(mark.name for mark in own), tuple(own)))
    return Rows(numbers, names, sentences)
