"""The recogniser that studies test and ``htkwrap train`` saves."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.records import Corpus, Features, Utterance
from htkwrap.corpus.words import Speller
from htkwrap.engines.protocol import Batch
from htkwrap.errors import HtkwrapError, UtteranceTooLong
from htkwrap.formats.alignments import Alignment
from htkwrap.formats.outputs import output_file
from htkwrap.formats.text import listed
from htkwrap.frontends.new_clips import Clip, ClipReader, name, title
from htkwrap.frontends.transforms import transform
from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.bigram import one_word
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recogniser import confidence
from htkwrap.recogniser.alignment import StateModels, timed
from htkwrap.recogniser.steps import Step, through
from htkwrap.recogniser.streams import Stream, TwoStreams
from htkwrap.recogniser.units import Contexts
from htkwrap.recogniser.vocabulary import Vocabulary

if TYPE_CHECKING:
    from htkwrap.engines.builtin.engine import BuiltinEngine

MAX_CELLS = 250_000_000
"""Of an alignment: frames times states."""
NO_SPEECH = "seems to hold no speech"


@dataclass(frozen=True)
class Reading:
    """confidences: each word's chance of being right. doubt: why the whole clip is doubtful, or empty.

    A recogniser with no calibration has neither.
    """

    words: tuple[str, ...]
    confidences: tuple[float, ...]
    doubt: str


@dataclass(frozen=True, eq=False, repr=False)
class Recogniser:
    """A trained lip-reader. A clip's frames go through ``clips``, ``transforms`` and ``steps`` to the ``models``.

    New clips are read by the built-in engine. A ``frame_rate`` argument is that of features which carry none, if it
    differs from that of the training clips. An audio-visual recogniser has a second one for the ``sound``.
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
    calibration: confidence.Calibration | None = None
    sound: "Recogniser | None" = None
    sound_weight: float = 0.0
    long_pauses: bool = False
    contexts: Contexts | None = None

    def decode(self, clips: Corpus | Iterable[Clip], frame_rate: float | None = None) -> list[tuple[str, ...]]:
        """The likeliest words of each clip, as a study reads them. One that is too short for any sentence has none."""
        if isinstance(clips, str | Path) or (isinstance(clips, np.ndarray) and clips.ndim == 2):
            raise HtkwrapError("decode takes a corpus or a list of clips. Use transcribe for one clip.")
        given = clips.utterances if isinstance(clips, Corpus) else list(clips)
        if not given:
            return []
        frames = self.prepared([self.clips.frames(clip, frame_rate) for clip in given])
        heard = self.sound and self.sound.prepared([self._hear(clip) for clip in given])
        with naming([title(clip) for clip in given]):
            paths = self.best_paths(self.two_streams(frames, heard) if heard else self.engine.load(frames))
        return [tuple(word for word in self.words(path) if word != SILENCE) for path in paths]

    def read(self, clip: Clip, frame_rate: float | None = None, *, confidences: bool = True) -> Reading:
        """The likeliest words of one clip, how sure each is, and any doubt. A clip with no speech has no words."""
        viewing = self._view(clip, frame_rate)
        if viewing.is_silent:
            return Reading((), (), NO_SPEECH)
        words, sure = self.words(viewing.read), viewing.confidences(viewing.read) if confidences else ()
        spoken = [place for place, word in enumerate(words) if word != SILENCE]
        return Reading(
            tuple(words[at] for at in spoken), tuple(sure[at] for at in spoken if sure), viewing.doubt(viewing.read)
        )

    def transcribe(self, clip: Clip, frame_rate: float | None = None) -> tuple[str, ...]:
        """The words of ``read``."""
        return self.read(clip, frame_rate, confidences=False).words

    def align(self, clip: Clip, text: str | Sequence[str] | None = None, frame_rate: float | None = None) -> Alignment:
        """The times and scores of the words of ``text``, or else of the likeliest, and of their phones."""
        given = None if text is None else self.number(title(clip), text.split() if isinstance(text, str) else text)
        viewing = self._view(clip, frame_rate)
        rate = self.clips.frame_rate * len(viewing.frames) / len(viewing.raw)
        if given is None and viewing.is_silent:
            return Alignment(name(clip), len(viewing.frames) / rate, (), (), doubt=NO_SPEECH)
        path = viewing.read if given is None else viewing.aligned(given)
        if not len(path.words):
            raise HtkwrapError(f"{title(clip)}: has no words to align.")
        doubt = NO_SPEECH if viewing.is_silent else viewing.doubt(path)
        found = timed(name(clip), path, self.by_state, self.vocabulary, rate)
        return replace(found, confidences=viewing.confidences(path), doubt=doubt)

    def features(self, clip: Clip, frame_rate: float | None = None) -> NDArray[np.float32]:
        """(frames, dimensions) as the models take them: resampled, transformed and projected."""
        return self._view(clip, frame_rate).frames

    def save(self, path: str | Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> Path:
        """Write the one file that ``htkwrap.load_model`` reads. It never takes the place of one of ``inputs``."""
        from htkwrap.recogniser.stored import RECOGNISER_FILE

        with output_file(path, RECOGNISER_FILE.kind, force, inputs) as partial:
            RECOGNISER_FILE.write(partial, self)
        return Path(path)

    def with_sound(self, clip: Clip, sound: str | Path, frame_rate: float | None = None) -> Utterance:
        """For an audio-visual recogniser, a clip together with a sound file that starts at its first picture."""
        if self.sound is None:
            raise HtkwrapError(f"{sound}: the model reads one stream, so it takes no sound file beside a clip.")
        seen = Features(self.clips.frames(clip, frame_rate), self.clips.frame_rate)
        heard = self.sound.clips.sound(sound, seen.clip_seconds)
        return Utterance(Path(title(clip)).parent.name, name(clip), Path(title(clip)), features=seen, sound=heard)

    def prepared(self, clips: Sequence[NDArray]) -> Ragged:
        """Frames as the front end gives them, through the transforms and the steps."""
        return through(self.steps, Ragged.of([transform(frames, self.transforms) for frames in clips], np.float32))

    def two_streams(self, seen: Ragged, heard: Ragged) -> TwoStreams:
        sound = cast(Recogniser, self.sound)
        return TwoStreams(Stream(self.models, self.spoken, seen), Stream(sound.models, sound.lexicon, heard))

    def best_paths(self, batch: Batch | TwoStreams) -> list[BestPath | None]:
        """Of ``prepared`` frames."""
        if isinstance(batch, TwoStreams):
            return batch.decode(self.network, self.scale, self.penalty, self.sound_weight)
        return batch.decode(self.models, self.spoken, self.network, self.scale, self.penalty)

    @cached_property
    def spoken(self) -> Lexicon:
        """The lexicon of decoding."""
        return self.lexicon if self.long_pauses else self.lexicon.with_short_pauses

    def words(self, path: BestPath | None) -> list[str]:
        return [] if path is None else [self.vocabulary.words[word] for word in path.words.tolist()]

    def __repr__(self) -> str:
        return f"<Recogniser: {len(self.vocabulary.words):,} words, {len(self.models.names):,} models>"

    def _view(self, clip: Clip, frame_rate: float | None) -> "Viewing":
        frames = self.clips.frames(clip, frame_rate)
        if self.calibration is None and len(frames) > 1 and (frames == frames[0]).all():
            raise HtkwrapError(f"{title(clip)}: every frame is the same, so there is nothing to read.")
        return Viewing(self, title(clip), frames, self._hear(clip) if self.sound else None)

    def _hear(self, clip: Clip) -> NDArray[np.float32]:
        if self.clips.kind == "features" and not isinstance(clip, Utterance):
            raise HtkwrapError(f"{title(clip)}: has no sound, which the model needs too. Give its file with --audio.")
        return cast(Recogniser, self.sound).clips.sound(clip).frames

    def number(self, clip_title: str, typed: Sequence[str]) -> NDArray[np.int32]:
        spelt = self._speller.spell(typed)
        if unknown := {word for word, known in zip(typed, spelt, strict=True) if known is None}:
            raise HtkwrapError(
                f"{clip_title}: the model doesn't know {listed(unknown)}. "
                "It knows the words of its training transcripts and its network."
            )
        return self.vocabulary.number([[word for word in spelt if word]])[0]

    @cached_property
    def _speller(self) -> Speller:
        return Speller.of_dictionary({w: tuple(self.vocabulary.say(n)) for n, w in enumerate(self.vocabulary.words)})

    @cached_property
    def by_state(self) -> StateModels:
        return StateModels.of(self.models, self.lexicon)

    @cached_property
    def engine(self) -> "BuiltinEngine":
        """It keeps the models and the networks ready from one clip to the next."""
        from htkwrap.engines.builtin.engine import BuiltinEngine

        return BuiltinEngine()

    @cached_property
    def gaussians(self) -> ModelSet:
        return confidence.apart(self.models)

    @cached_property
    def any_word(self) -> Network:
        return one_word(self.lexicon.word_count, with_silence=False)


class Viewing:
    """One clip before a recogniser. ``raw`` are its frames as the front end gave them. Paths go state by state.

    The MFCCs of its ``sound`` help to read its words. Their times and doubts come from the first stream alone.
    """

    def __init__(
        self, recogniser: Recogniser, title: str, raw: NDArray[np.float32], sound: NDArray | None = None
    ) -> None:
        self.recogniser, self.title, self.raw, self._limits = recogniser, title, raw, recogniser.calibration
        prepared = recogniser.prepared([raw])
        self.frames, self._batch, self._both = prepared.values, recogniser.engine.load(prepared), None
        if recogniser.sound and sound is not None:
            self._both = recogniser.two_streams(prepared, recogniser.sound.prepared([sound]))

    @cached_property
    def read(self) -> BestPath:
        with naming([self.title]):
            [path] = self.recogniser.best_paths(self._both or self._batch)
        if path is None:
            raise HtkwrapError(f"{self.title}: is too short for any sentence that the model knows.")
        return self.aligned(path.words)

    def aligned(self, words: NDArray[np.int32]) -> BestPath:
        lexicon = self.recogniser.by_state.lexicon
        if len(self.frames) * lexicon.pronunciations.lengths[lexicon.first[words]].sum() > MAX_CELLS:
            raise HtkwrapError(f"{self.title}: is too long to align with {len(words):,} words. Cut it into parts.")
        with naming([self.title]):
            [path] = self.recogniser.by_state.align(self._batch, Ragged.of([words]))
        if path is None:
            raise HtkwrapError(f"{self.title}: is too short for its {len(words):,} words. Are they its own?")
        return path

    @cached_property
    def is_silent(self) -> bool:
        """Whether the clip hardly moves, or fits silence alone better than its likeliest words."""
        if self._limits is None:
            return False
        if confidence.movement(self.raw, self._limits.spread) < self._limits.least_movement:
            return True
        return (
            self.recogniser.lexicon.silence is not None and self.read.score <= self.aligned(self.read.words[:0]).score
        )

    def misfit(self, path: BestPath) -> float:
        return confidence.misfit(path, self._best)

    def mismatch(self, path: BestPath) -> float:
        """How much worse the given words score than the likeliest words, in log-likelihood per frame."""
        with suppress(HtkwrapError):
            return max(self.read.score - path.score, 0) / len(self.frames)
        return 0

    def doubt(self, path: BestPath) -> str:
        if self._limits and self.mismatch(path) > self._limits.most_mismatch:
            return f"fits other words far better: {' '.join(self.recogniser.words(self.read))}"
        if self._limits and self.misfit(path) > self._limits.most_misfit:
            return "fits its words far worse than held-out training clips did"
        return ""

    def evidence(self, path: BestPath) -> NDArray[np.float64]:
        own, spans = self.recogniser, confidence.word_frames(path, self.recogniser.by_state.speech)
        if not spans:
            return confidence.word_evidence([], [])
        batch = own.engine.load(Ragged.of([self.frames[span] for span, _ in spans], np.float32))
        scores = batch.word_scores(own.models, own.spoken, own.any_word)
        shortfalls = [(self._best[span].sum() - score) / (span.stop - span.start) for span, score in spans]
        return confidence.word_evidence(
            confidence.leads(own.network, own.scale, path.words.tolist(), scores), shortfalls
        )

    def confidences(self, path: BestPath) -> tuple[float, ...]:
        return self._limits.confidences(self.evidence(path)) if self._limits else ()

    @cached_property
    def _best(self) -> NDArray[np.float64]:
        return confidence.best_scores(self.recogniser.engine, self.recogniser.gaussians, self.frames)


@contextmanager
def naming(titles: Sequence[str]) -> Iterator[None]:
    """Names the utterance that an engine has no room for. ``titles`` are those of the batch's rows."""
    try:
        yield
    except UtteranceTooLong as error:
        raise HtkwrapError(f"{titles[error.row]}: {error.problem}") from None
