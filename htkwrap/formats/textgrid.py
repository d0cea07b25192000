"""Praat's TextGrids."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import MAX_UTTERANCE_BYTES, Mark, Transcript
from htkwrap.formats.text import listed, replacing

# In order of preference: a tier's whole name, and then a part of it. ORT and MAU are WebMAUS's.
_WORD_TIERS = ("words?|ort(-mau)?", r".*(word|\bort).*")
_PHONE_TIERS = ("phones?|phonemes?|mau", r".*(phon|segment).*")
# Praat reads only strings and free-standing numbers, so its long and short formats are the same to it.
_NUMBER = r'[-+]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?(?![^\s"=])'
_STRING = r'"(?:[^"]++|"")*+"'
# The next string or number, after any comments and other words.
_VALUE = re.compile(rf'(?:[\s=]++|!.*+|(?!{_NUMBER})[^\s"=]++|(?!{_STRING})")*+(?:({_STRING})|({_NUMBER})|\Z)')
Tiers = dict[str, tuple[Mark, ...]]


def parse_textgrid(text: str, path: Path, speaker: str = "") -> Transcript:
    """The words and phones, from tiers named so, or from the only tier. Empty intervals are silence.

    Where tiers are named as in "ann - words" or "ann", those of ``speaker`` are read.
    """
    every = _tiers(text, path)
    own = {name: marks for name, marks in every.items() if name.rsplit(" - ", 1)[0].casefold() == speaker.casefold()}
    tiers = own if own and speaker else every
    words, phones = (_named(tiers, patterns) for patterns in (_WORD_TIERS, _PHONE_TIERS))
    words = words or ([name for name in tiers if name not in phones] if len(tiers) - len(phones) == 1 else [])
    if len(words) > 1 or len(phones) > 1 or not (words or phones):
        raise HtkwrapError(
            f"{path}: has the interval tiers {listed(every)}. Name one words and at most one phones or, for tiers "
            "such as 'ann - words', give the clip that speaker."
        )
    word_marks, phone_marks = (tiers[names[0]] if names else () for names in (words, phones))
    typed = tuple(word for mark in word_marks for word in mark.name.split())
    # An interval that holds a whole phrase gives its words no times.
    return Transcript(str(path), typed, word_marks if len(typed) == len(word_marks) else (), phone_marks)


def _named(tiers: Tiers, patterns: Sequence[str]) -> list[str]:
    kinds = {name: name.rpartition(" - ")[2].strip().lower() for name in tiers}
    found = ([name for name, kind in kinds.items() if re.fullmatch(pattern, kind)] for pattern in patterns)
    return next(filter(None, found), [])


def _tiers(text: str, path: Path) -> Tiers:
    """The interval tiers. Each must have as many intervals as it states."""
    values = _values(text)

    def take(*kinds: type) -> list:
        found = [next(values, None) for _ in kinds]
        if not all(map(isinstance, found, kinds)):
            raise HtkwrapError(f"{path}: is not a whole TextGrid. Is it cut short? Save it from Praat as a text file.")
        return found

    tiers: Tiers = {}
    for _ in range(_size(take(str, str, float, float, float)[-1])):
        kind, name, _, _, size = take(str, str, float, float, float)
        if kind != "IntervalTier":
            for _ in range(_size(size)):
                take(float, str)
            continue
        intervals = [take(float, float, str) for _ in range(_size(size))]
        if not all(start <= end < 1e9 and (end >= 0 or not label.strip()) for start, end, label in intervals):
            raise HtkwrapError(
                f"{path}: tier {name} has a label at a negative or impossible time. Correct it in Praat."
            )
        # A clip starts at 0, so what lies before that is cut off.
        marks = (Mark(label.strip() or "sil", max(start, 0), end) for start, end, label in intervals if end >= 0)
        tiers[f"{name} ({len(tiers) + 1})" if name in tiers else name] = tuple(
            sorted(marks, key=lambda m: m.start_seconds)
        )
    if next(values, None) is not None:
        raise HtkwrapError(f"{path}: has more tiers or intervals than it states. Correct its sizes.")
    return tiers


def _values(text: str) -> Iterator[str | float]:
    for string, number in _VALUE.findall(text):
        if string or number:
            yield string[1:-1].replace('""', '"') if string else float(number)


def _size(number: float) -> int:
    return int(min(max(number, 0), MAX_UTTERANCE_BYTES))


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Mark]], seconds: float) -> None:
    """Write interval tiers that last ``seconds``. Marks of no length, which Praat can't hold, are dropped."""
    from praatio import textgrid

    grid = textgrid.Textgrid(0, seconds)
    for name, marks in tiers.items():
        intervals = [(m.start_seconds, m.end_seconds, m.name) for m in marks if m.end_seconds > m.start_seconds]
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, seconds), reportingMode="silence")
    with replacing(path) as partial:
        grid.save(str(partial), format="long_textgrid", includeBlankSpaces=True, reportingMode="silence")
