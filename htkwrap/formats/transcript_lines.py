"""Files of many transcripts other than MLFs: "id words" lines, sclite's trn and CTM, tables, and a sentence a line."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Mark, Transcript
from htkwrap.formats.layouts import refuse_other_layouts

Named = list[tuple[str, int, Transcript]]
"""Each utterance's name, its line and its transcript."""
_Rows = list[tuple[int, re.Match[str]]]

ALIASES = {
    **dict.fromkeys(("id", "utt", "utteranceid", "uttid"), "utterance"),
    **dict.fromkeys(("words", "transcript", "transcription"), "text"),
    **dict.fromkeys(("speakerid", "speakername", "speakerno", "speakernumber", "spk", "spkid", "spkr"), "speaker"),
}
"""Other headings of the columns that tables of utterances share."""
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
_SAMPLE = 2000  # lines whose words are enough to judge by
_SPACED = re.compile(r"(?P<id>\S++)(?P<words>.*)")


def parse_lines(text: str, path: Path, ids: bool | None = None) -> Named | None:
    """The named transcripts, or None if the lines are sentences with no ids.

    ``ids`` says whether plain lines start with an id. Without it, they do if their first words look like ids.
    """
    refuse_other_layouts(path, text, "transcripts")
    lines = [
        (n, line) for n, raw in enumerate(text.split("\n"), 1) if (line := raw.strip()) and not _COMMENT.match(line)
    ]
    if ids is False:
        return None
    if lines and _is_table(path, lines[0][1]):
        return _table(text, path)
    lines = lines[1:] if lines and _HEADER.fullmatch(lines[0][1]) else lines
    for suffix, name, sign, pattern, read in _LAYOUTS:
        fitting = sum(bool(sign.fullmatch(line)) for _, line in lines[:100])
        if path.suffix.lower() == suffix or 2 * fitting >= len(lines[:100]) > 0:
            return read([(n, pattern.fullmatch(line) or _misfit(path, n, line, name)) for n, line in lines], path)
    rows = _joined(lines, path) or [(n, found) for n, line in lines if (found := _SPACED.fullmatch(line))]
    return _named(rows, path) if ids or _are_ids(rows) else None


def parse_sentences(text: str, path: Path) -> list[Transcript]:
    """A transcript for every line. An empty line is an empty transcript."""
    lines = text.removesuffix("\n").split("\n")
    return [Transcript(f"{path}, line {number}", tuple(line.split())) for number, line in enumerate(lines, 1)]


def _misfit(path: Path, number: int, line: str, layout: str) -> re.Match[str]:
    raise HtkwrapError(f"{path}, line {number}: the file is {layout}, but this line is {line!r:.80}. Correct it.")


def _is_table(path: Path, line: str) -> bool:
    """A .csv file whose first cell is an id has no header."""
    first = [cell.strip(' "').lower() for cell in re.split(r"[\t,;|]", line)]
    if {"utterance", "text"} <= {_TABLE_ALIASES.get(re.sub(r"[\W_]", "", cell), cell) for cell in first}:
        return True
    return path.suffix.lower() in (".csv", ".tsv") and not (re.fullmatch(r"\S*\d\S*", first[0]) and any(first[1:]))


def _table(text: str, path: Path) -> Named:
    from htkwrap.formats.tables import read_table

    return [
        ("/".join(filter(None, [row["speaker"], row.text("utterance")])), row.line, Transcript(row.place, words))
        for row in read_table(path, ["utterance", "text"], _TABLE_ALIASES, text)
        for words in [tuple(row["text"].split())]
    ]


def _joined(lines: list[tuple[int, str]], path: Path) -> _Rows:
    """The lines, if one separator other than a space follows the id on each."""
    rows = []
    for number, line in lines:
        if not (found := _JOINED.fullmatch(line)):
            return []
        rows.append((number, found))
    marks = {found["mark"].strip(" ") for _, found in rows} - {""}
    if len(marks) != 1:
        return []
    mark = marks.pop()
    # Commas and semicolons also stand in sentences, where a space follows them.
    further = re.compile(rf"^[^\s\"]*[^\s\d\"]{mark}\S|^[\d.]+{mark}\S" if mark in ",;" else r"\|| .*\t|\t.* ")
    if all(further.search(found["words"].strip()) for _, found in rows):
        raise HtkwrapError(
            f"{path}, line {rows[0][0]}: has more columns than an id and its words. Add a header that names the "
            "columns utterance and text."
        )
    return rows


def _are_ids(rows: _Rows) -> bool:
    """Ids have digits, slashes or underscores, or count the lines, or stand apart from the words by a mark or case."""
    firsts, sample = [found["id"] for _, found in rows], rows[:: len(rows) // _SAMPLE + 1]
    rests = " ".join(found["words"] for _, found in sample)
    numbers = [word for word in rests.split() if word.isdigit()]
    # In sentences of digits, a number that is no longer than the others is one of the words.
    longest = max(map(len, numbers)) if 2 * len(numbers) > len(rests.split()) else 0
    marked = sum(bool(_ID_MARK.search(first)) and not (first.isdigit() and len(first) <= longest) for first in firsts)
    if len(set(firsts)) < len(firsts):
        return 2 * marked > len(firsts)
    counted = len(firsts) > 1 and firsts in ([str(n + start) for n in range(len(firsts))] for start in (0, 1))
    # Small letters are ids too, unless they are English words or the sentences are spelt out.
    spelt = len(sample) < len(rests.split()) == len(rests.replace(" ", ""))
    lettered = re.fullmatch("[a-z]( [a-z])*", " ".join(firsts)) and not ({*firsts} <= {"a", "i"} or spelt)
    return (
        2 * marked >= len(firsts)
        or bool(rests.strip() and (counted or lettered))
        or all(found.groupdict().get("mark", "").strip(" ,") for _, found in rows)
        or (rests.isupper() and "".join(firsts).islower())
    )


def _named(rows: _Rows, path: Path) -> Named:
    def words(found: re.Match[str]) -> tuple[str, ...]:
        typed = found["words"].strip()
        quoted = found.re is _JOINED and re.fullmatch(r'".*"', typed)
        return tuple((typed[1:-1] if quoted else typed).split())

    return [(found["id"].strip(), n, Transcript(f"{path}, line {n}", words(found))) for n, found in rows]


def _trn(rows: _Rows, path: Path) -> Named:
    if line := next((n for n, found in rows if re.search(r"\{.* / .*\}", found["words"])), 0):
        raise HtkwrapError(f"{path}, line {line}: sclite's alternatives, {{ a / b }}, are not supported. Keep one.")
    return [
        (name, line, replace(said, words=tuple(_VARIANT.sub("", word) for word in said.words)))
        for name, line, said in _named(rows, path)
    ]


def _ctm(rows: _Rows, path: Path) -> Named:
    """A recording with several channels has an utterance for each, such as ``call-A``."""
    marks: dict[str, dict[str, list[Mark]]] = defaultdict(lambda: defaultdict(list))
    lines: dict[str, int] = {}
    for number, found in rows:
        name, channel, start, duration, word = found.groups()
        marks[name][channel].append(Mark(word, float(start), round(float(start) + float(duration), 9)))
        lines.setdefault(name, number)
    named = []
    for name, channels in marks.items():
        for channel, own in channels.items():
            own.sort(key=lambda mark: mark.start_seconds)
            transcript = Transcript(f"{path}, line {lines[name]}", tuple(mark.name for mark in own), tuple(own))
            named.append((f"{name}-{channel}" if len(channels) > 1 else name, lines[name], transcript))
    return named


# Each row has a layout's own suffix, its name, what most of its lines look like, what all must, and its reader.
_LAYOUTS: tuple[tuple[str | None, str, re.Pattern[str], re.Pattern[str], Callable[[_Rows, Path], Named]], ...] = (
    (".ctm", "CTM, `id channel start duration word`", CTM, _CTM_LINE, _ctm),
    (None, "sclite's trn, `words (id)`", _TRN, _TRN, _trn),
    (None, 'Festival\'s prompts, `( id "words" )`', _FESTIVAL, _FESTIVAL, _named),
)
