"""The recogniser that studies test and ``htkwrap train`` saves."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.records import Corpus
from htkwrap.corpus.words import Speller
from htkwrap.engines.protocol import Batch
from htkwrap.engines.registry import make_engine
from htkwrap.errors import HtkwrapError, UtteranceTooLong
from htkwrap.formats.alignments import Alignment
from htkwrap.formats.outputs import output_file
from htkwrap.formats.text import listed
from htkwrap.frontends.new_clips import Clip, ClipReader, name, title
from htkwrap.frontends.transforms import transform
from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recogniser.alignment import StateModels, timed
from htkwrap.recogniser.steps import Step, through
from htkwrap.recogniser.vocabulary import Vocabulary

MAX_CELLS = 250_000_000
"""Of an alignment: frames times states."""


@dataclass(frozen=True, eq=False, repr=False)
class Recogniser:
    """A trained lip-reader. A clip's frames go through ``clips``, ``transforms`` and ``steps`` to the ``models``.

    New clips are read by the built-in engine. A ``frame_rate`` argument is that of features which carry none, if it
    differs from that of the training clips.
    """

    clips: ClipReader
    transforms: FeatureSettings
    steps: tuple[Step, ...]
    models: ModelSet
    vocabulary: Vocabulary
    lexicon: Lexicon
    network: Network
    scale: float
    penalty: float
    synthetic: bool

    def decode(self, clips: Corpus | Iterable[Clip], frame_rate: float | None = None) -> list[tuple[str, ...]]:
        """The likeliest words of each clip. A clip that is too short for any sentence has none."""
        if isinstance(clips, str | Path) or (isinstance(clips, np.ndarray) and clips.ndim == 2):
            raise HtkwrapError("decode takes a corpus or a list of clips. Use transcribe for one clip.")
        given = clips.utterances if isinstance(clips, Corpus) else list(clips)
        if not given:
            return []
        with naming([title(clip) for clip in given]):
            paths = self.best_paths(make_engine().load(self._prepared(given, frame_rate)))
        return [tuple(word for word in self.words(path) if word != SILENCE) for path in paths]

    def transcribe(self, clip: Clip, frame_rate: float | None = None) -> tuple[str, ...]:
        """The likeliest words of one clip."""
        path = self._best_path(clip, make_engine().load(self._prepared([clip], frame_rate)))
        return tuple(word for word in self.words(path) if word != SILENCE)

    def align(self, clip: Clip, text: str | Sequence[str] | None = None, frame_rate: float | None = None) -> Alignment:
        """The times and log-likelihoods of the words of ``text``, or else of the likeliest, and of their phones."""
        given = None if text is None else self._number(clip, text.split() if isinstance(text, str) else text)
        inputs = self._inputs([clip], frame_rate)
        frames, lexicon = through(self.steps, inputs), self._by_state.lexicon
        batch = make_engine().load(frames)
        words = self._best_path(clip, batch).words if given is None else given
        if not len(words):
            raise HtkwrapError(f"{title(clip)}: has no words to align.")
        if len(frames.values) * lexicon.pronunciations.lengths[lexicon.first[words]].sum() > MAX_CELLS:
            raise HtkwrapError(f"{title(clip)}: is too long to align with {len(words):,} words. Cut it into parts.")
        with naming([title(clip)]):
            [path] = self._by_state.align(batch, Ragged.of([words]))
        if path is None:
            raise HtkwrapError(f"{title(clip)}: is too short for its {len(words):,} words. Are they its own?")
        rate = self.clips.frame_rate * self.transforms.upsample * (len(frames.values) / len(inputs.values))
        return timed(name(clip), path, self._by_state, self.vocabulary, rate)

    def features(self, clip: Clip, frame_rate: float | None = None) -> NDArray[np.float32]:
        """(frames, dimensions) as the models take them: resampled, transformed and projected."""
        return self._prepared([clip], frame_rate).values

    def save(self, path: str | Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> Path:
        """Write the one file that ``htkwrap.load_model`` reads. It never takes the place of one of ``inputs``."""
        from htkwrap.recogniser.stored import RECOGNISER_FILE

        with output_file(path, RECOGNISER_FILE.kind, force, inputs) as partial:
            RECOGNISER_FILE.write(partial, self)
        return Path(path)

    def best_paths(self, batch: Batch) -> list[BestPath | None]:
        """Of frames that have been through the steps. As in the HTK tutorial, the pause between words is ``sp``."""
        lexicon = replace(self.lexicon, pauses=self.lexicon.pauses[:1])
        return batch.decode(self.models, lexicon, self.network, self.scale, self.penalty)

    def words(self, path: BestPath | None) -> list[str]:
        return [] if path is None else [self.vocabulary.words[word] for word in path.words.tolist()]

    def __repr__(self) -> str:
        return f"<Recogniser: {len(self.vocabulary.words):,} words, {len(self.models.names):,} models>"

    def _inputs(self, clips: Sequence[Clip], frame_rate: float | None) -> Ragged:
        return Ragged.of(
            [transform(self.clips.frames(clip, frame_rate), self.transforms) for clip in clips], np.float32
        )

    def _prepared(self, clips: Sequence[Clip], frame_rate: float | None) -> Ragged:
        return through(self.steps, self._inputs(clips, frame_rate))

    def _best_path(self, clip: Clip, batch: Batch) -> BestPath:
        with naming([title(clip)]):
            [path] = self.best_paths(batch)
        if path is None:
            raise HtkwrapError(f"{title(clip)}: is too short for any sentence that the model knows.")
        return path

    def _number(self, clip: Clip, typed: Sequence[str]) -> NDArray[np.int32]:
        spelt = self._speller.spell(typed)
        if unknown := {word for word, known in zip(typed, spelt, strict=True) if known is None}:
            raise HtkwrapError(
                f"{title(clip)}: the model doesn't know {listed(unknown)}. "
                "It knows the words of its training transcripts and its network."
            )
        return self.vocabulary.number([[word for word in spelt if word]])[0]

    @cached_property
    def _speller(self) -> Speller:
        return Speller.of_dictionary({w: tuple(self.vocabulary.say(n)) for n, w in enumerate(self.vocabulary.words)})

    @cached_property
    def _by_state(self) -> StateModels:
        return StateModels.of(self.models, self.lexicon)


@contextmanager
def naming(titles: Sequence[str]) -> Iterator[None]:
    """Names the utterance that an engine has no room for. ``titles`` are those of the batch's rows."""
    try:
        yield
    except UtteranceTooLong as error:
        raise HtkwrapError(f"{titles[error.row]}: {error.problem}") from None
