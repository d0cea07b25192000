"""A job's task, and the models that it trains or finds kept."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Batch, frames_at_once
from htkwrap.engines.registry import make_engine
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.examples import Examples
from htkwrap.frontends.audio.mfcc import FRAME_RATE
from htkwrap.frontends.transforms import transform
from htkwrap.hmm.lexicon import BestPath
from htkwrap.language.bigram import bigram_network, one_word, word_loop
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recogniser.adaptation import fitted_transform, steps_of_stranger
from htkwrap.recogniser.design import Decoding, Design
from htkwrap.recogniser.recogniser import Recogniser, naming
from htkwrap.recogniser.steps import BySpeaker, Step, merged, rows_by_speaker, through
from htkwrap.recogniser.stored import TRAINED_FILE
from htkwrap.recogniser.times import StartFromTimes, align_sound, word_times
from htkwrap.recogniser.training import Times, Trained, TrainingSet, train
from htkwrap.runner.job import Workspace
from htkwrap.runner.keys import digest

_MOST_PICTURES = 32
_pictures: dict[str, Trained] = {}
"""This worker's latest models of the pictures of audio-visual jobs."""


@dataclass(frozen=True)
class Task:
    """Train once on the rows ``train`` of some examples, and read the rows ``test`` with each of ``decodings``."""

    train: tuple[int, ...]
    test: tuple[int, ...]
    design: Design
    decodings: tuple[Decoding, ...]
    engine: str
    htk: HtkSettings


class Fitted:
    """A task's models, which are trained unless they are ``kept`` or the workspace has them whole.

    ``saved`` holds new ones.
    """

    def __init__(self, examples: Examples, task: Task, workspace: Workspace, kept: Trained | None = None) -> None:
        self.examples, self.task, self.engine = examples, task, make_engine(task.engine, workspace.folder, task.htk)
        self._kept, self._sound = kept, None
        with suppress(HtkwrapError):
            self._kept = TRAINED_FILE.read(io.BytesIO(workspace.saved)) if workspace.saved else kept
        self.trained = self._kept or (self._train_pictures() if task.design.sound else self._train())
        if examples.sound and task.design.sound:
            heard = replace(task, design=replace(task.design.sound, adaptive=task.design.adaptive))
            self._sound = Fitted(examples.sound, heard, Workspace(workspace.folder), self.trained.sound)
            self.trained = replace(self.trained, sound=self._sound.trained)

    @property
    def saved(self) -> bytes | None:
        if self._kept:
            return None
        TRAINED_FILE.write(file := io.BytesIO(), self.trained)
        return file.getvalue()

    def recogniser(self, decoding: Decoding, speaker: str | None = None) -> Recogniser:
        """With a ``speaker``, adaptively trained models get that speaker's own steps."""
        examples, trained = self.examples, self.trained
        vocabulary, lexicon = trained.vocabulary, trained.units.lexicon
        network = self.network(decoding, self.task.train)
        parts = trained.steps, trained.models, vocabulary, lexicon, network, decoding.scale, decoding.penalty
        found = Recogniser(
            examples.clips,
            self.task.design.transforms,
            *parts,
            examples.synthetic,
            long_pauses=decoding.long_pauses,
            contexts=trained.units.contexts,
        )
        if speaker and self.task.design.adaptive:
            found = replace(found, steps=self._steps_of(speaker, found))
        if self._sound:
            found = replace(found, sound=self._sound.recogniser(decoding, speaker), sound_weight=decoding.sound_weight)
        return found

    def network(self, decoding: Decoding, train: Sequence[int]) -> Network:
        """A bigram counts the rows ``train``, unless the decoding is to count all."""
        examples, vocabulary = self.examples, self.trained.vocabulary
        size = len(vocabulary.words), self.trained.units.lexicon.silence is not None
        if decoding.network == "bigram":
            counted = range(len(examples.labels)) if decoding.bigram_from == "all" else train
            return bigram_network(vocabulary.number([examples.labels[row] for row in counted]), *size)
        return examples.network or (one_word if decoding.network == "word" else word_loop)(*size)

    def training_frames(self) -> Ragged:
        """As the models take them."""
        inputs = _gathered(self.examples, self.task.design.transforms, self.task.train)
        return through(self.trained.steps, inputs, [self.examples.speakers[row] for row in self.task.train])

    def readings(self, adapt_once: bool = False) -> Iterator[tuple[Recogniser, Batch, list[BestPath | None]]]:
        """For each decoding: its recogniser, the test frames, and the paths through them.

        An unseen speaker's frames are adapted using the words that are decoded from them. That is done again for
        each decoding or, with ``adapt_once``, only for the first.
        """
        adapts = self.task.design.adaptive and not self._seen.issuperset(self._tested)
        every = [*map(self.recogniser, self.task.decodings)]
        for first, *others in [[each] for each in every] if adapts and not adapt_once else [every]:
            batch = self.engine.load(frames := self._test_frames(first))
            heard = self._sound and first.sound and self._sound._test_frames(first.sound)
            parts = frames.parts(frames_at_once(len(first.models.weights)))
            if others and len(parts) > 1 and not heard:
                paths = self._read_in_parts([first, *others], frames, parts)
            else:
                source = first.two_streams(frames, heard) if heard else batch
                paths = [each.best_paths(source) for each in (first, *others)]
            yield from zip([first, *others], repeat(batch), paths, strict=False)

    def _read_in_parts(
        self, recognisers: Sequence[Recogniser], frames: Ragged, parts: Sequence[NDArray]
    ) -> list[list[BestPath | None]]:
        """All the recognisers read one part before the next, so that its states are scored only once."""
        paths: list[list[BestPath | None]] = [[] for _ in recognisers]
        for rows in parts:
            batch = self.engine.load(frames.take(rows))
            with naming([self.examples.titles[self.task.test[row]] for row in rows]):
                for own, recogniser in zip(paths, recognisers, strict=True):
                    own += recogniser.best_paths(batch)
        return paths

    @cached_property
    def _seen(self) -> set[str]:
        return {self.examples.speakers[row] for row in self.task.train}

    @cached_property
    def _tested(self) -> list[str]:
        return [self.examples.speakers[row] for row in self.task.test]

    def _test_frames(self, recogniser: Recogniser) -> Ragged:
        inputs = _gather(self.examples, self.task.design.transforms, self.task.test)
        if not self.task.design.adaptive:
            return through(self.trained.steps, inputs)
        speakers = rows_by_speaker(self._tested).items()
        return merged([(rows, through(self._steps_of(name, recogniser), inputs.take(rows))) for name, rows in speakers])

    def _steps_of(self, speaker: str, recogniser: Recogniser) -> tuple[Step, ...]:
        """A stranger's are fitted to their test clips, by the words that are read there."""
        steps, rows = self.trained.steps, [row for row in self.task.test if self.examples.speakers[row] == speaker]
        if speaker in self._seen:
            return tuple(step.of(speaker) if isinstance(step, BySpeaker) else step for step in steps)

        def read(batch: Batch) -> Ragged:
            return Ragged.of([path.words if path else [0] for path in recogniser.best_paths(batch)])

        fit = partial(fitted_transform, self.engine, models=recogniser.models, lexicon=recogniser.lexicon, words=read)
        with naming([self.examples.titles[row] for row in rows]):
            return steps_of_stranger(steps, _gather(self.examples, self.task.design.transforms, tuple(rows)), fit)

    def _train_pictures(self) -> Trained:
        """The first of two streams, which is the same at every level of noise."""
        examples, rows = self.examples, self.task.train
        parts = (
            examples.frames,
            examples.labels,
            examples.speakers,
            examples.segments,
            examples.times,
            examples.clean_sound,
        )
        own = [[part[row] for row in rows] for part in parts if part]
        key = digest(replace(self.task.design, sound=None), examples.vocabulary, own)
        _pictures[key] = _pictures.pop(key) if key in _pictures else self._train()
        if len(_pictures) > _MOST_PICTURES:
            del _pictures[next(iter(_pictures))]
        return _pictures[key]

    def _train(self) -> Trained:
        examples, rows, design = self.examples, self.task.train, self.task.design
        bounds, rate = _bounds(examples, design.transforms.upsample), examples.clips.frame_rate
        labels, own = [examples.labels[row] for row in rows], [bounds[row] for row in rows if bounds]
        inputs, speakers = _gathered(examples, design.transforms, rows), [examples.speakers[row] for row in rows]
        with naming([examples.titles[row] for row in rows]):
            seconds = _times(examples, rows) if StartFromTimes() in design.stages else ()
            times = [tuple(edges * rate * design.transforms.upsample for edges in each) for each in seconds]
            return train(
                design.schedule, TrainingSet(self.engine, inputs, labels, examples.vocabulary, own, speakers, times)
            )


@lru_cache(maxsize=8)
def _times(examples: Examples, rows: tuple[int, ...]) -> list[Times]:
    """In seconds. Those from sound are found with no other utterances than these."""
    if examples.times:
        return [examples.times[row] for row in rows]
    heard = [row for row in rows if examples.clean_sound[row].size]
    if not heard:
        raise HtkwrapError("model.start is times, but no training utterance has usable sound. Choose another start.")
    sounds, said = [examples.clean_sound[row] for row in heard], [examples.labels[row] for row in heard]
    found = dict(zip(heard, align_sound(sounds, FRAME_RATE, said, examples.vocabulary), strict=True))
    return [word_times(own.words, own.phones, [1] * len(own.words)) if (own := found.get(row)) else () for row in rows]


# Consecutive jobs mostly have their examples and their split in common. There may be two streams.
@lru_cache(maxsize=2)
def _transformed(examples: Examples, settings: FeatureSettings) -> list[NDArray[np.float32]]:
    return [transform(frames, settings) for frames in examples.frames]


def _gather(examples: Examples, settings: FeatureSettings, rows: tuple[int, ...]) -> Ragged:
    frames = _transformed(examples, settings)
    return Ragged.of([frames[row] for row in rows], np.float32)


_gathered = lru_cache(maxsize=1)(_gather)
_bounds = lru_cache(maxsize=1)(Examples.bounds)
