"""The records of a corpus, from finding its clips to scoring them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Mark as Mark
from htkwrap.formats.tables import column_name

ClipKind = Literal["features", "video", "crops", "audio"]
SHAPE_COLUMNS = "shape_columns"
"""The column of a corpus's table that stands in for the recipe's key where speakers differ in it."""


@dataclass(frozen=True, eq=False)
class Features:
    """frames: (frames, dimensions) float32, finite. The first ``shape_columns`` describe shape, if known.

    names: of the columns, if the file has a header.
    before, after: how many of their clip's frames were cut off at each end.
    """

    frames: NDArray[np.float32]
    frame_rate: float
    shape_columns: int | None = None
    names: tuple[str, ...] = ()
    before: int = 0
    after: int = 0

    @property
    def clip_seconds(self) -> float:
        return (self.before + len(self.frames) + self.after) / self.frame_rate

    def cut(self, first: int, end: int) -> Self:
        after = self.after + max(len(self.frames) - end, 0)
        return replace(self, frames=self.frames[first:end], before=self.before + first, after=after)


@dataclass(frozen=True, eq=False)
class Sound(Features):
    """The MFCCs of clean sound. ``samples`` are (frames, samples a frame), and are kept only if noise is wanted."""

    samples: NDArray[np.int16] | None = None

    def cut(self, first: int, end: int) -> Self:
        return replace(super().cut(first, end), samples=None if self.samples is None else self.samples[first:end])


UNREAD = Features(np.empty((0, 0), np.float32), 0.0)
"""The features of an utterance that no front end has read yet."""


@dataclass(frozen=True, eq=False)
class Utterance:
    """One clip, or the part of it that ``span_seconds`` gives. ``source`` is a feature file or a recording.

    words: keys of the corpus's dictionary, without silences.
    word_marks: the same words with their times, if the transcript has any. Marks count from the utterance's start.
    phone_marks: timed phones. They keep their silences, all named ``sil``.
    labelled_seconds: where the timed labels end, silences included. ``place`` says where they were read.
    features: as a front end gave them, before the recipe's transforms.
    audio: the file that has its sound, which may be its video. sound: its MFCCs, if they were asked for.
    """

    speaker: str
    name: str
    source: Path
    words: tuple[str, ...] = ()
    span_seconds: tuple[float, float] | None = None
    word_marks: tuple[Mark, ...] = ()
    phone_marks: tuple[Mark, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    labelled_seconds: float = 0
    place: str = ""
    features: Features = UNREAD
    audio: Path | None = None
    sound: Sound | None = None

    @property
    def title(self) -> str:
        return f"{self.speaker}/{self.name}"


@dataclass(frozen=True, eq=False)
class Speaker:
    """One speaker's part of a corpus. ``rows`` are the places of the ``utterances`` in it."""

    name: str
    rows: range
    utterances: tuple[Utterance, ...]

    @property
    def sources(self) -> list[Path]:
        """The utterances' files, each once: several may be parts of one."""
        return list(dict.fromkeys(utterance.source for utterance in self.utterances))


@dataclass(frozen=True)
class LeftOut:
    speaker: str
    utterance: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Utterances, sorted by speaker and then by name.

    dictionary: the transcripts' words at least, each with its pronunciations in file order and without pauses.
    vowels: those of its phonemes, and of the timed phones, that are vowels. The others are consonants.
    clips: what the features come from: feature files, whole faces, pictures of the mouth, or sound.
    known: the speaker and name of every utterance that was found, also of those that were not chosen.
    notes: what the user should know of how the files were read.
    """

    utterances: tuple[Utterance, ...]
    dictionary: Mapping[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)
    vowels: frozenset[str] = frozenset()
    clips: ClipKind = "features"
    synthetic: bool = False
    left_out: tuple[LeftOut, ...] = ()
    known: frozenset[tuple[str, str]] = frozenset()
    notes: tuple[str, ...] = ()

    @property
    def video(self) -> bool:
        """Whether the features come from pictures."""
        return self.clips in ("video", "crops")

    @property
    def recorded(self) -> bool:
        """Whether the features come from pictures or sound, and so are slow to make."""
        return self.clips != "features"

    @cached_property
    def speakers(self) -> tuple[Speaker, ...]:
        speakers, first = [], 0
        for name, group in groupby(self.utterances, lambda utterance: utterance.speaker):
            own = tuple(group)
            speakers.append(Speaker(name, range(first, first := first + len(own)), own))
        return tuple(speakers)

    def where(self, **wanted: object) -> "Corpus":
        """The utterances with this ``speaker``, ``name`` or value of a column. A list allows any of its values."""
        chosen = self.utterances
        for column, value in wanted.items():
            several = isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "shape", None) != ()
            values, key = set(map(str, cast(Iterable, value) if several else [value])), column_name(column)
            chosen = tuple(u for u in chosen if {**u.columns, "speaker": u.speaker, "name": u.name}.get(key) in values)
            if not chosen:
                raise HtkwrapError(f"No utterance has {column} = {value!r:.80}.")
        return replace(self, utterances=chosen)

    def without(self, reasons: Mapping[Utterance, str]) -> "Corpus":
        """The corpus with these utterances left out, each for its reason."""
        gone = (LeftOut(utterance.speaker, utterance.name, reason) for utterance, reason in reasons.items())
        kept = tuple(utterance for utterance in self.utterances if utterance not in reasons)
        known = self.known.union((utterance.speaker, utterance.name) for utterance in reasons)
        return replace(self, utterances=kept, left_out=(*self.left_out, *gone), known=known)

    def __len__(self) -> int:
        return len(self.utterances)

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} {'synthetic ' * self.synthetic}utterances, {len(self.speakers):,} speakers>"
