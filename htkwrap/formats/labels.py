"""HTK's label syntax, ``[start [end]] name [score] [word [score]]``, in label files, MLFs and GRID's .align."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import le
from typing import NamedTuple

from htkwrap.errors import HtkwrapError

MAX_UTTERANCE_BYTES = 1 << 26
HTK_TICKS = 10_000_000
"""HTK's units of time a second."""

NOISES = frozenset(
    {"spn", "<unk>", "[unk]", "<noise>", "[noise]", "<spoken_noise>", "[laughter]", "[bracketed]", "<usb>", "<nib>"}
    | {"{ns}", "{lg}"}
)
"""Labels, in lower case, that aligners and corpora give to noise and to speech that they could not label."""
SILENCES = NOISES | frozenset(
    {"sil", "sp", "!enter", "!exit", "<s>", "</s>", "sent-start", "sent-end", "!sent_start", "!sent_end"}
    | {"<sil>", "!sil", "[sil]", "<sp>", "<eps>", "h#", "<p:>", "<p>"}
)
"""Labels, in lower case, that stand for no word or phone: those for silence, and the ``NOISES``."""

_STATE = re.compile(r"s\d+|.+\[\d+\]")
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


Sentence = str | Transcript
"""An utterance's words. Plain ones stay as text until they are needed, which reads a large file much sooner."""


def words_of(sentence: Sentence) -> Sequence[str]:
    return sentence.split() if isinstance(sentence, str) else sentence.words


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


class Label(NamedTuple):
    """A line's times, its names without their scores, and all its tokens after the times."""

    times: list[str]
    names: list[str]
    tokens: list[str]


def split_label(line: str) -> Label:
    """A line's last token is never a time, except that two decimals alone are Audacity's label with no text."""
    tokens = _TOKEN.findall(line) if '"' in line or "'" in line or "\\" in line else line.split()
    if len(tokens) == 2 and all(re.fullmatch(r"\d+[.,]\d+", token) for token in tokens):
        tokens.append("sil")
    times = 0
    while times < min(2, len(tokens) - 1) and _NUMBER.fullmatch(tokens[times].replace(",", ".")):
        times += 1
    names = tokens[times : times + 1] + [token for token in tokens[times + 1 :] if not _NUMBER.fullmatch(token)]
    return Label(tokens[:times], [*map(unescape, names)], [*map(unescape, tokens[times:])])


def split_labels(text: str) -> dict[int, Label]:
    """The lines of the first alternative, by their number from 0. Audacity's lines of frequencies are skipped."""
    labels = {}
    for number, line in enumerate(text.split("\n")):
        if line.strip() == "///":
            break
        if line.strip() and not line.startswith("\\\t"):
            labels[number] = split_label(line)
    return labels


def phrases(labels: Collection[Label]) -> list[str] | None:
    """All the words, if some lines hold a phrase. Otherwise None.

    Several names on a line may also be HTK's levels, such as a phone and its word. Those are known by the scores
    between them, or by short first names that continue on the lines below.
    """
    several = [label for label in labels if len(label.names) > 1]
    # Levels, and whole numbers as scores, are only in HTK's own files, whose times are whole.
    if any(float(time.replace(",", ".")) % 1 for label in labels for time in label.times):
        if not (several or any(token.isdigit() for label in labels for token in label.tokens[1:])):
            return None
    elif not several or _are_levels(labels, several):
        return None
    return [token for label in labels for n, token in enumerate(label.tokens) if not (n and _is_score(token))]


def _are_levels(labels: Collection[Label], several: list[Label]) -> bool:
    if all(_is_score(label.tokens[1]) for label in several) or _has_states(labels):
        return True
    if any(len(label.names) > 2 for label in several):
        return False
    if all(unit == word or (unit.islower() and word.isupper()) for unit, word in (each.names for each in several)):
        return True
    spoken = [label.names for label in labels if label.names[0].lower() not in SILENCES]
    short = sum(len(names[0]) < 3 or not names[0].isalpha() for names in spoken)
    return 2 * short > len(spoken) and any(len(names) == 1 for names in spoken)


def _is_score(token: str) -> bool:
    return not token.rstrip(".").isdigit() and _NUMBER.fullmatch(token) is not None


def _has_states(labels: Collection[Label]) -> bool:
    """HVite's ``-f -m`` writes a line a state, with the model beside its first state, and then the word."""
    return any(len(label.names) == 3 for label in labels) and all(_STATE.fullmatch(label.names[0]) for label in labels)


def parse_labels(text: str, source: str, first_line: int = 1, ticks: float = HTK_TICKS) -> Transcript:
    """The first alternative in a label file or an MLF's entry. Times are in ``ticks`` a second."""
    place = f"{source}, line {first_line}"
    if not _NOT_BARE.search(text):
        return Transcript(place, tuple(text.split()))
    if plain := _plain_timed(text, place, ticks):
        return plain
    numbered = split_labels(text)
    spans: list[tuple[float, float]] = []
    for number, (times, names, tokens) in numbered.items():
        where = f"{source}, line {first_line + number}"
        if len(times) < 2 and len(names) > 1:
            raise HtkwrapError(f"{where}: expected one label a line, but found {' '.join(times + tokens)!r:.80}.")
        if len(times) == 2:
            start, end = (float(time.replace(",", ".")) for time in times)
            if not (spans[-1][0] if spans else 0) <= start <= end < 1e15:
                raise HtkwrapError(f"{where}: the times {' '.join(times):.60} are out of order.")
            spans.append((start, end))
    labels = list(numbered.values())
    if words := phrases(labels):  # A label that holds a whole phrase gives its words no times.
        return Transcript(place, tuple(words))
    if len(spans) < len(labels) or not any(end for _, end in spans):
        return Transcript(place, tuple(label.names[0] for label in labels))
    # Audacity, for one, writes seconds. Labels in ticks have no decimals, or end far later.
    if spans[-1][1] < 10_000 and not all(time.isdigit() for label in labels for time in label.times):
        ticks = 1
    levels = [label.names for label in labels]
    marks = tuple(Mark(names[0], start / ticks, end / ticks) for names, (start, end) in zip(levels, spans, strict=True))
    if all(len(names) == 1 for names in levels):
        return Transcript(place, tuple(mark.name for mark in marks), marks)
    if _has_states(labels):
        marks = _upper_level(marks, [names[1] if len(names) > 1 else None for names in levels])
        levels = [names[1:] for names in levels if len(names) > 1]
    upper = _upper_level(marks, [names[-1] if len(names) > 1 else None for names in levels])
    return Transcript(place, tuple(word.name for word in upper), upper, marks)


def _plain_timed(text: str, place: str, ticks: float) -> Transcript | None:
    """The common case, read quickly: ``start end name`` on each line, with whole times in order."""
    if not _PLAIN_TIMED.fullmatch(text):
        return None
    tokens = text.split()
    starts, ends = ([float(time) / ticks for time in tokens[column::3]] for column in (0, 1))
    if starts != sorted(starts) or not (any(ends) and all(map(le, starts, ends))):
        return None
    return Transcript(place, tuple(tokens[2::3]), tuple(map(Mark, tokens[2::3], starts, ends)))


def _upper_level(phones: Sequence[Mark], names: list[str | None]) -> tuple[Mark, ...]:
    """HVite's ``-m`` names a word beside its first phone. The word ends with its last phone that is no pause."""
    words: list[Mark] = []
    for phone, name in zip(phones, names, strict=True):
        if name is not None:
            words.append(Mark(name, phone.start_seconds, phone.end_seconds))
        elif words and phone.name.lower() not in SILENCES:
            words[-1] = Mark(words[-1].name, words[-1].start_seconds, phone.end_seconds)
    return tuple(words)
