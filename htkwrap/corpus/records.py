"""What every kind of corpus is loaded into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.labels import Mark as Mark


@dataclass(frozen=True, eq=False)
class Features:
    """frames: (frames, dimensions) float32, finite. The first ``shape_columns`` describe shape, if known.

    names: of the columns, if the file has a header.
    """

    frames: NDArray[np.float32]
    frame_rate: float
    shape_columns: int | None = None
    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Utterance:
    """One clip. ``features`` are as stored or tracked: the recipe's transforms are not yet applied.

    ``words`` are keys of the corpus's dictionary, without silences. Marks count from the clip's start.
    ``word_marks`` are the same words with their times, if the transcript has any. ``phone_marks`` keep their
    silences, all named ``sil``.
    Where the clip is a timed part of ``source``, ``span_seconds`` is that part and ``features`` are cut to it.
    """

    name: str
    words: tuple[str, ...]
    features: Features
    source: Path
    span_seconds: tuple[float, float] | None = None
    word_marks: tuple[Mark, ...] = ()
    phone_marks: tuple[Mark, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Speaker:
    """Utterances are sorted by name. ``absent`` names those that were left out or not chosen."""

    name: str
    utterances: tuple[Utterance, ...]
    absent: frozenset[str] = frozenset()


@dataclass(frozen=True)
class LeftOut:
    speaker: str
    utterance: str
    reason: str


@dataclass(frozen=True)
class Corpus:
    """Speakers are sorted by name.

    ``dictionary`` holds the transcripts' words, each with its pronunciations in file order and without
    pauses. ``vowels`` are those of its phonemes, and of the timed phones, that are vowels;
    the others are consonants.
    """

    speakers: tuple[Speaker, ...]
    dictionary: Mapping[str, tuple[tuple[str, ...], ...]]
    vowels: frozenset[str]
    synthetic: bool = False
    left_out: tuple[LeftOut, ...] = ()


@dataclass(frozen=True)
class Fold:
    """``train`` and ``test`` are ascending indices into a speaker's utterances."""

    name: str
    train: tuple[int, ...]
    test: tuple[int, ...]


@dataclass(frozen=True)
class Clip:
    """An utterance before its features are read or tracked. ``source`` is a feature file or a video.

    ``labelled_seconds`` is where its timed labels end, silences included, and ``place`` where they were read.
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

    @property
    def title(self) -> str:
        return f"{self.speaker}/{self.name}"
