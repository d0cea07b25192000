"""A trained lip-reader, for new video or features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.feature_files import read_like
from htkwrap.corpus.records import Features
from htkwrap.corpus.transforms import transform
from htkwrap.corpus.words import Speller
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.protocol import Batch
from htkwrap.errors import HtkwrapError
from htkwrap.formats.alignments import Alignment
from htkwrap.formats.features import MAX_MAGNITUDE
from htkwrap.formats.text import listed
from htkwrap.formats.video import VIDEO_SUFFIXES, estimated_seconds, ticks
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.hmm.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.aam import AamSettings
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import DecodingSettings
from htkwrap.recogniser.projection import Projection
from htkwrap.recogniser.recognition import decode
from htkwrap.recogniser.states import StateModels
from htkwrap.recogniser.timing import timed
from htkwrap.recogniser.vocabulary import Vocabulary

if TYPE_CHECKING:
    from htkwrap.aam.model import Aam

MAX_SECONDS = 600
MAX_CELLS = 250_000_000
"""Of an alignment: frames times states."""
_SAME_RATE = 1e-3

Source = str | Path | NDArray
"""A video, a feature file, or (frames, columns) features as they were before the recipe's transforms."""


@dataclass(frozen=True, eq=False)
class LipReader:
    """It takes ``columns`` features at ``frame_rate``, or video if it has an ``aam``, and runs on the built-in engine.

    A ``frame_rate`` argument is that of features which carry none, if it differs from the reader's own.
    """

    frame_rate: float
    columns: int
    column_names: tuple[str, ...]
    aam: "Aam | None"
    tracking: AamSettings
    transforms: FeatureSettings
    projection: Projection | None
    models: ModelSet
    vocabulary: Vocabulary
    lexicon: Lexicon
    network: Network
    decoding: DecodingSettings
    synthetic: bool

    def transcribe(self, clip: Source, frame_rate: float | None = None) -> tuple[str, ...]:
        """The likeliest words."""
        words = self._read(clip, _load(self.features(clip, frame_rate)))
        return tuple(self.vocabulary.words[word] for word in words)

    def align(
        self, clip: Source, text: str | Sequence[str] | None = None, frame_rate: float | None = None
    ) -> Alignment:
        """The times and log-likelihoods of the words of ``text``, or else of the likeliest, and of their phones."""
        given = None if text is None else self._number(clip, text.split() if isinstance(text, str) else text)
        frames = self.features(clip, frame_rate)
        batch, lexicon = _load(frames), self._by_state.lexicon
        words = self._read(clip, batch) if given is None else given
        if not len(words):
            raise HtkwrapError(f"{_title(clip)}: has no words to align.")
        if len(frames) * lexicon.pronunciations.lengths[lexicon.first[words]].sum() > MAX_CELLS:
            raise HtkwrapError(f"{_title(clip)}: is too long to align with {len(words):,} words. Cut it into parts.")
        [path] = self._by_state.align(batch, Ragged.of([words]))
        if path is None:
            raise HtkwrapError(f"{_title(clip)}: is too short for its {len(words):,} words. Are they its own?")
        name = "clip" if isinstance(clip, np.ndarray) else Path(clip).stem
        return timed(name, path, self._by_state, self.vocabulary, self.frame_rate * self.transforms.upsample)

    def features(self, clip: Source, frame_rate: float | None = None) -> NDArray[np.float32]:
        """(frames, dimensions) as the models take them: resampled, transformed and projected."""
        measured = self._measure(clip, self.frame_rate if frame_rate is None else frame_rate)
        frames, rate = measured.frames, measured.frame_rate
        if frames.shape[1] != self.columns:
            raise HtkwrapError(
                f"{_title(clip)}: has {frames.shape[1]} features a frame, but the model was trained on {self.columns}. "
                "Give it features that were made in the same way."
            )
        if not 0 < len(frames) <= MAX_SECONDS * rate:
            raise HtkwrapError(
                f"{_title(clip)}: has {len(frames):,} frames at {rate:g} a second; the limit is {MAX_SECONDS} s. "
                "Check the rate, or cut it into sentences."
            )
        if len(frames) > 1 and (frames == frames[0]).all():
            raise HtkwrapError(f"{_title(clip)}: every frame is the same, so there is nothing to read.")
        if abs(rate / self.frame_rate - 1) > _SAME_RATE:
            at = ticks((len(frames) - 1) / rate, self.frame_rate) * rate
            frames = np.column_stack([np.interp(at, np.arange(len(frames)), column) for column in frames.T])
        prepared = Ragged.of([transform(frames, self.transforms)], np.float32)
        return (self.projection(prepared) if self.projection else prepared).values

    def _measure(self, clip: Source, frame_rate: float) -> Features:
        if isinstance(clip, np.ndarray):
            if clip.ndim != 2 or clip.dtype.kind not in "fiu" or not (np.abs(clip) <= MAX_MAGNITUDE).all():
                raise HtkwrapError(f"{_title(clip)}: should hold finite numbers, with one row a frame.")
            return Features(clip.astype(np.float32), frame_rate)
        if Path(clip).suffix.lower() not in VIDEO_SUFFIXES:
            return read_like(Path(clip), frame_rate, self.column_names)
        if self.aam is None:
            raise HtkwrapError(f"{clip}: is a video, but the model was trained on features. Give it feature files.")
        if (seconds := estimated_seconds(Path(clip))) > MAX_SECONDS:
            raise HtkwrapError(f"{clip}: lasts {seconds:,.0f} s; the limit is {MAX_SECONDS} s. Cut it into sentences.")
        from htkwrap.aam.clips import clip_features

        return clip_features(self.aam, Path(clip), self.tracking, self.frame_rate)

    def _read(self, clip: Source, batch: Batch) -> NDArray[np.int32]:
        [path] = decode(batch, self.models, self.lexicon, self.network, self.decoding)
        if path is None:
            raise HtkwrapError(f"{_title(clip)}: is too short for any sentence that the model knows.")
        return path.words

    def _number(self, clip: Source, typed: Sequence[str]) -> NDArray[np.int32]:
        spelt = self._speller.spell(typed)
        if unknown := {word for word, known in zip(typed, spelt, strict=True) if known is None}:
            raise HtkwrapError(
                f"{_title(clip)}: the model doesn't know {listed(unknown)}. "
                "It knows the words of its training transcripts and its network."
            )
        return self.vocabulary.number([[word for word in spelt if word]])[0]

    @cached_property
    def _speller(self) -> Speller:
        return Speller.of_dictionary({w: tuple(self.vocabulary.say(n)) for n, w in enumerate(self.vocabulary.words)})

    @cached_property
    def _by_state(self) -> StateModels:
        return StateModels.of(self.models, self.lexicon)


def _load(frames: NDArray[np.float32]) -> Batch:
    return BuiltinEngine().load(Ragged.from_lengths(frames, [len(frames)]))


def _title(clip: Source) -> str:
    return "The array" if isinstance(clip, np.ndarray) else str(clip)
