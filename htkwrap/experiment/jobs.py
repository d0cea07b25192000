"""What a worker does: train a recogniser on some examples, and read others with it."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.engines.protocol import MIN_EXAMPLES, Batch, Engine
from htkwrap.engines.registry import make_engine
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.edit_distance import HIT, INSERTION, count_word_errors
from htkwrap.experiment.examples import Examples
from htkwrap.frontends.transforms import transform
from htkwrap.language.bigram import bigram_network, one_word, word_loop
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recogniser.adaptation import fitted_transform, steps_of_stranger
from htkwrap.recogniser.design import Decoding, Design
from htkwrap.recogniser.recogniser import Recogniser, naming
from htkwrap.recogniser.schedule import realign
from htkwrap.recogniser.steps import BySpeaker, Step, merged, rows_by_speaker, through
from htkwrap.recogniser.stored import TRAINED_FILE
from htkwrap.recogniser.training import Trained, TrainingSet, train
from htkwrap.runner.job import Outcome, Workspace

METHOD_VERSION = 1
"""Part of every job's key. Raise it with any change that would give a stored job another record."""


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
    """A task's models, which are trained unless the workspace has them whole. ``saved`` holds new ones."""

    def __init__(self, examples: Examples, task: Task, workspace: Workspace) -> None:
        self.examples, self.task, self.engine = examples, task, make_engine(task.engine, workspace.folder, task.htk)
        self._kept = None
        with suppress(HtkwrapError):
            self._kept = TRAINED_FILE.read(io.BytesIO(workspace.saved)) if workspace.saved else None
        self.trained = self._kept or self._train()

    @property
    def saved(self) -> bytes | None:
        if self._kept:
            return None
        TRAINED_FILE.write(file := io.BytesIO(), self.trained)
        return file.getvalue()

    def recogniser(self, decoding: Decoding, speaker: str | None = None) -> Recogniser:
        """With a ``speaker``, adaptively trained models get that speaker's own steps."""
        examples, trained = self.examples, self.trained
        vocabulary, lexicon, network = trained.vocabulary, trained.units.lexicon, examples.network
        size = len(vocabulary.words), lexicon.silence is not None
        if decoding.network == "bigram":
            counted = range(len(examples.labels)) if decoding.bigram_from == "all" else self.task.train
            network = bigram_network(vocabulary.number([examples.labels[row] for row in counted]), *size)
        elif network is None:
            network = (one_word if decoding.network == "word" else word_loop)(*size)
        parts = trained.steps, trained.models, vocabulary, lexicon, network, decoding.scale, decoding.penalty
        found = Recogniser(examples.clips, self.task.design.transforms, *parts, examples.synthetic)
        return replace(found, steps=self._steps_of(speaker, found)) if speaker and self.task.design.adaptive else found

    def readings(self) -> Iterator[tuple[Recogniser, Batch]]:
        """For each decoding, its recogniser and the test frames. A stranger's depend on what it reads in them."""
        speakers, batch = [self.examples.speakers[row] for row in self.task.test], None
        inputs = _gather(self.examples, self.task.design.transforms, self.task.test)
        for recogniser in map(self.recogniser, self.task.decodings):
            if self.task.design.adaptive and not self._seen.issuperset(speakers):
                parts = [
                    (rows, through(self._steps_of(speaker, recogniser), inputs.take(rows)))
                    for speaker, rows in rows_by_speaker(speakers).items()
                ]
                batch = self.engine.load(merged(parts))
            batch = batch or self.engine.load(through(self.trained.steps, inputs, speakers))
            yield recogniser, batch

    @cached_property
    def _seen(self) -> set[str]:
        return {self.examples.speakers[row] for row in self.task.train}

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

    def _train(self) -> Trained:
        examples, rows, transforms = self.examples, self.task.train, self.task.design.transforms
        bounds = _bounds(examples, transforms.upsample)
        labels, own = [examples.labels[row] for row in rows], [bounds[row] for row in rows if bounds]
        inputs, speakers = _gathered(examples, transforms, rows), [examples.speakers[row] for row in rows]
        data = TrainingSet(self.engine, inputs, labels, examples.vocabulary, own, speakers)
        with naming([examples.titles[row] for row in rows]):
            return train(self.task.design.schedule, data)


def test(examples: Examples, task: Task, workspace: Workspace) -> Outcome:
    """A record for each decoding. Its lists of utterances are positions in the task's ``train`` or ``test``."""
    fitted = Fitted(examples, task, workspace)
    trained, engine, records = fitted.trained, fitted.engine, []
    units, aligned = trained.units, dict[Batch, Ragged]()
    with naming([examples.titles[row] for row in task.test]):
        for recogniser, batch in fitted.readings():
            paths = recogniser.best_paths(batch)
            record = {"hypotheses": [*map(recogniser.words, paths)], **_training_record(trained)}
            if not examples.segments:
                sentences = trained.vocabulary.number([examples.labels[row] for row in task.test])
                if batch not in aligned:
                    plain = units.spell(sentences, pauses=False)
                    aligned = {batch: realign(batch, trained.models, units, sentences, plain)}
                record |= _scores(engine, trained, sentences, aligned[batch], paths)
            records.append(record)
    return Outcome(records[0], fitted.saved, tuple(records[1:]))


def try_out(examples: Examples, task: Task, workspace: Workspace) -> Outcome:
    """One record: the labels said in each test utterance and, for each decoding, its hits less insertions."""

    def spoken(rows: Sequence[Sequence[str]]) -> list[list[str]]:
        return [[label for label in labels if label != SILENCE] for labels in rows]

    fitted, said = Fitted(examples, task, workspace), spoken([examples.labels[row] for row in task.test])
    net = []
    with naming([examples.titles[row] for row in task.test]):
        for recogniser, batch in fitted.readings():
            counts = count_word_errors(said, spoken([*map(recogniser.words, recogniser.best_paths(batch))]))
            net.append((counts[:, HIT] - counts[:, INSERTION]).tolist())
    return Outcome({"n": [*map(len, said)], "net": net}, None if examples.segments else fitted.saved)


def _training_record(trained: Trained) -> dict[str, Any]:
    names, examples = trained.units.scored, trained.examples
    if trained.mixtures:
        return {"models": [*map(list, zip(names, examples, trained.stretched, trained.mixtures, strict=True))]}
    return {
        "too_short": list(trained.skipped),
        "log_likelihoods": np.round(trained.log_likelihoods, 5).tolist(),
        "examples": sum(examples),
        "least_examples": min(examples),
        "untrained": [name for name, count in zip(names, examples, strict=True) if count < MIN_EXAMPLES],
    }


def _scores(engine: Engine, trained: Trained, sentences: Ragged, said: Ragged, paths: Sequence[Any]) -> dict[str, Any]:
    """Counts of the words, and of the units read against those ``said`` by a forced alignment, without pauses."""
    said, read = map(trained.units.speech, (said, Ragged.of([path.units if path else [] for path in paths])))
    record = {
        "words": engine.score(sentences, Ragged.of([path.words if path else [] for path in paths])).tolist(),
        "units": engine.score(said, read).tolist(),
        "no_path": [place for place, path in enumerate(paths) if path is None],
    }
    if trained.units.scored == trained.vocabulary.phonemes:
        record["confusions"] = engine.confusions(said, read, len(trained.units.scored)).tolist()
    return record


# Consecutive jobs mostly have their examples and their split in common.
@lru_cache(maxsize=1)
def _transformed(examples: Examples, settings: FeatureSettings) -> list[NDArray[np.float32]]:
    return [transform(frames, settings) for frames in examples.frames]


def _gather(examples: Examples, settings: FeatureSettings, rows: tuple[int, ...]) -> Ragged:
    frames = _transformed(examples, settings)
    return Ragged.of([frames[row] for row in rows], np.float32)


_gathered = lru_cache(maxsize=1)(_gather)
_bounds = lru_cache(maxsize=1)(Examples.bounds)
