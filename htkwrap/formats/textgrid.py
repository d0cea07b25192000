"""Praat's TextGrids."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from praatio import textgrid

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import MAX_UTTERANCE_BYTES, Mark, Transcript
from htkwrap.formats.text import listed, note_read, replacing

_WORD_TIERS, _PHONE_TIERS = ("word", "ort"), ("phon", "mau", "segment")


def read_textgrid(path: Path) -> Transcript:
    """The words and phones, from tiers named so, or from the only tier. Empty intervals are silence."""
    note_read(path)
    try:
        if path.stat().st_size > MAX_UTTERANCE_BYTES:
            raise ValueError(f"the limit is {MAX_UTTERANCE_BYTES:,} bytes")
        grid = textgrid.openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    except Exception as error:  # praatio raises many kinds on a damaged file.
        raise HtkwrapError(f"{path}: is not a whole TextGrid ({error}). Save it from Praat as a text file.") from None
    tiers = {
        tier.name: tuple(Mark(label.strip() or "sil", start, end) for start, end, label in tier.entries)
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }
    if not all(0 <= mark.start_seconds <= mark.end_seconds < 1e9 for marks in tiers.values() for mark in marks):
        raise HtkwrapError(f"{path}: has an interval with a negative or impossible time. Correct it in Praat.")
    words, phones = (
        [name for name in tiers if any(part in name.lower() for part in parts)] for parts in (_WORD_TIERS, _PHONE_TIERS)
    )
    words = words or ([name for name in tiers if name not in phones] if len(tiers) - len(phones) == 1 else [])
    if len(words) > 1 or len(phones) > 1 or not (words or phones):
        raise HtkwrapError(f"{path}: has the interval tiers {listed(tiers)}. Name one words and at most one phones.")
    word_marks, phone_marks = (tiers[names[0]] if names else () for names in (words, phones))
    typed = tuple(word for mark in word_marks for word in mark.name.split())
    # An interval that holds a whole phrase gives its words no times.
    return Transcript(str(path), typed, word_marks if len(typed) == len(word_marks) else (), phone_marks)


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Mark]], seconds: float) -> None:
    """Write interval tiers that last ``seconds``. Marks of no length, which Praat can't hold, are dropped."""
    grid = textgrid.Textgrid(0, seconds)
    for name, marks in tiers.items():
        intervals = [(m.start_seconds, m.end_seconds, m.name) for m in marks if m.end_seconds > m.start_seconds]
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, seconds), reportingMode="silence")
    with replacing(path) as partial:
        grid.save(str(partial), format="long_textgrid", includeBlankSpaces=True, reportingMode="silence")
