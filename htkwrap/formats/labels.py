"""HTK's label syntax, ``[start [end]] name [score] [word [score]]``, in label files, MLFs and GRID's .align."""

import re
from dataclasses import dataclass
from operator import le

from htkwrap.errors import HtkwrapError

MAX_UTTERANCE_BYTES = 1 << 26
HTK_TICKS = 10_000_000
"""HTK's units of time a second."""

SILENCES = frozenset(
    {"sil", "sp", "!enter", "!exit", "<s>", "</s>", "sent-start", "sent-end", "!sent_start", "!sent_end"}
    | {"<sil>", "!sil", "[sil]", "<sp>", "<eps>", "h#"}
)
"""Labels, in lower case, that mark silence among words or phones."""

_TOKEN = re.compile(r"""\"(?:\\.|[^"\\])*+"(?!\S)|'(?:\\.|[^'\\\s])++'(?!\S)|(?:\\ |\S)+""")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d{1,3})?", re.ASCII)
# A backslash before a letter is kept: people who type A\B mean it, and HTK never writes that.
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|[^A-Za-z0-9])")
_NOT_BARE = re.compile(r"""[^\S\n]|["'\\/]""")
_PLAIN_TIMED = re.compile(r"""(?:[0-9]{1,15}+ [0-9]{1,15}+ [^\s"'\\][^\s\\]*+(?:\n++|$))++""")
_NEEDS_QUOTES = re.compile(r"""^['".#/\d+-]|[\s\\]""")


@dataclass(frozen=True, slots=True)
class Mark:
    """A time-marked word or phone."""

    name: str
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Transcript:
    """One utterance's labels as written. ``words`` are also in ``word_marks`` if they have times.

    ``phone_marks`` are there if the file has two levels. ``place`` names the file and line.
    """

    place: str
    words: tuple[str, ...]
    word_marks: tuple[Mark, ...] = ()
    phone_marks: tuple[Mark, ...] = ()


def unescape(token: str) -> str:
    """The name that one of HTK's strings stands for. A quote that is never closed, as in 'EM, is kept."""
    if len(token) > 2 and token[0] == token[-1] and token[0] in "\"'":
        token = token[1:-1]
    if "\\" not in token:
        return token
    raw = _ESCAPE.sub(lambda found: bytes([int(found[1], 8)]) if len(found[1]) == 3 else found[1], token.encode())
    return raw.decode(errors="backslashreplace")


def escape(name: str) -> str:
    """A name as HTK reads it back."""
    return quoted(name) if _NEEDS_QUOTES.search(name) else name


def quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def split_label(line: str) -> tuple[list[str], list[str]]:
    """A line's times, and its names without their scores. A line's last token is never a time."""
    tokens = _TOKEN.findall(line) if '"' in line or "'" in line or "\\" in line else line.split()
    times = 0
    while times < min(2, len(tokens) - 1) and _NUMBER.fullmatch(tokens[times].replace(",", ".")):
        times += 1
    names = tokens[times : times + 1] + [token for token in tokens[times + 1 :] if not _NUMBER.fullmatch(token)]
    return tokens[:times], [unescape(name) for name in names]


def parse_labels(text: str, source: str, first_line: int = 1, ticks: float = HTK_TICKS) -> Transcript:
    """The first alternative in a label file or an MLF's entry. Times are in ``ticks`` a second."""
    place = f"{source}, line {first_line}"
    if not _NOT_BARE.search(text):
        return Transcript(place, tuple(text.split()))
    if plain := _plain_timed(text, place, ticks):
        return plain
    labels: list[tuple[list[str], list[str]]] = []
    spans: list[tuple[float, float]] = []
    for number, line in enumerate(text.split("\n"), first_line):
        if line.strip() == "///":
            break
        times, names = split_label(line)
        if not names:
            continue
        labels.append((times, names))
        if len(times) < 2 and len(names) > 1:
            raise HtkwrapError(f"{source}, line {number}: expected one label a line, but found {line.strip()!r:.80}.")
        if len(times) == 2:
            start, end = (float(time.replace(",", ".")) for time in times)
            if not (spans[-1][0] if spans else 0) <= start <= end < 1e15:
                raise HtkwrapError(f"{source}, line {number}: the times {' '.join(times):.60} are out of order.")
            spans.append((start, end))
    if len(spans) < len(labels) or not any(end for _, end in spans):
        return Transcript(place, tuple(names[0] for _, names in labels))
    # Audacity, for one, writes seconds. Labels in ticks have no decimals, or end far later.
    if spans[-1][1] < 10_000 and not all(time.isdigit() for times, _ in labels for time in times):
        ticks = 1
    marks = [Mark(names[0], start / ticks, end / ticks) for (_, names), (start, end) in zip(labels, spans, strict=True)]
    if all(len(names) == 1 for _, names in labels):
        return Transcript(place, tuple(mark.name for mark in marks), tuple(marks))
    words = _upper_level(marks, [names[-1] if len(names) > 1 else None for _, names in labels])
    return Transcript(place, tuple(word.name for word in words), words, tuple(marks))


def _plain_timed(text: str, place: str, ticks: float) -> Transcript | None:
    """The common case, read quickly: ``start end name`` on each line, with whole times in order."""
    if not _PLAIN_TIMED.fullmatch(text):
        return None
    tokens = text.split()
    starts, ends = ([float(time) / ticks for time in tokens[column::3]] for column in (0, 1))
    if starts != sorted(starts) or not (any(ends) and all(map(le, starts, ends))):
        return None
    return Transcript(place, tuple(tokens[2::3]), tuple(map(Mark, tokens[2::3], starts, ends)))


def _upper_level(phones: list[Mark], names: list[str | None]) -> tuple[Mark, ...]:
    """HVite's ``-m`` names a word beside its first phone. The word ends with its last phone that is no pause."""
    words: list[Mark] = []
    for phone, name in zip(phones, names, strict=True):
        if name is not None:
            words.append(Mark(name, phone.start_seconds, phone.end_seconds))
        elif words and phone.name.lower() not in SILENCES:
            words[-1] = Mark(words[-1].name, words[-1].start_seconds, phone.end_seconds)
    return tuple(words)
