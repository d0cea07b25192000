"""What a worker does to find maps: align training utterances with phoneme models, and search with their statistics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.registry import make_engine
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.edit_distance import HIT, INSERTION, count_errors
from htkwrap.experiment.examples import Examples
from htkwrap.experiment.tasks import Fitted, Task
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recogniser.alignment import frame_states
from htkwrap.recogniser.design import Decoding, Design
from htkwrap.recogniser.merged import Statistics
from htkwrap.recogniser.recogniser import naming
from htkwrap.recogniser.schedule import Reestimate
from htkwrap.recogniser.units import make_units
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.runner.job import Outcome, Workspace
from htkwrap.visemes.likelihood import Classes, Homophones, MapCost
from htkwrap.visemes.maps import VisemeMap
from htkwrap.visemes.search import HOMOPHONE_WEIGHT, search

MOST_UTTERANCES = 1200
"""The most utterances that a search decodes. With more, it would have time for too few maps."""
# Work is counted, not timed, so that a search gives the same map on any machine. Its unit is a decoder's cell a frame.
_TO_TRAIN_A_FRAME, _TO_TRAIN_A_STATE, _MOST_STATES = 1000, 25, 60  # in each pass, by an utterance's states
_TO_READ_A_FRAME, _TO_READ_AN_UTTERANCE, _TO_BEGIN = 700, 20_000, 7_000_000
_SILENT_FRAMES = 6  # that are kept at each end of an utterance

Part = tuple[tuple[int, ...], tuple[int, ...]]
"""Places among a task's training rows: those whose statistics make models, and those that the models read."""


@dataclass(frozen=True)
class SearchTask:
    """sources: the phoneme models of each speaker whose utterances shape the map. parts: those of each source.

    starts: maps of any size to start from, besides that of ``likelihood``.
    jobs: the search takes about as long as this many jobs of training.
    """

    sources: tuple[Task, ...]
    parts: tuple[tuple[Part, ...], ...]
    phonemes: tuple[str, ...]
    vowels: frozenset[str]
    starts: tuple[Classes, ...]
    size: int
    jobs: float

    @property
    def design(self) -> Design:
        return self.sources[0].design

    @property
    def train(self) -> tuple[int, ...]:
        return self.sources[0].train


def align(examples: Examples, task: Task, workspace: Workspace) -> Outcome:
    """One record: the statistics of the task's training utterances."""
    aligned = _Aligned(Fitted(examples, task, workspace))
    return Outcome(aligned.statistics(range(len(task.train))).record(), aligned.fitted.saved)


def search_maps(examples: Sequence[Examples], task: SearchTask, workspace: Workspace) -> Outcome:
    """One record: the ``maps`` to choose from, with that of ``likelihood`` first, and how many were ``tried``."""
    statistics, readers, work, saved = [], list[_Reader](), 0.0, None
    most = ceil(MOST_UTTERANCES / sum(map(len, task.parts)))
    for number, (own, source, parts) in enumerate(zip(examples, task.sources, task.parts, strict=True)):
        fitted = Fitted(own, source, replace(workspace, folder=workspace.folder / str(number)))
        aligned, saved = _Aligned(fitted), fitted.saved if len(examples) == 1 else None
        statistics.append(aligned.statistics(range(len(source.train))))
        readers += [aligned.reader(train, test[:: ceil(len(test) / most)]) for train, test in parts]
        work += aligned.work_to_train
    cost = map_cost(task.phonemes, task.vowels, statistics, zip(examples, (s.train for s in task.sources), strict=True))
    starts, cost, tried = [cost.resized(cost.singles, task.size)], cost.weighted(HOMOPHONE_WEIGHT), set()
    starts += [cost.resized(start, task.size) for start in (cost.singles, *task.starts)]
    decodings = {(each.scale, each.penalty): each for each in task.sources[0].decodings}
    decoding = max(decodings.values(), key=lambda each: readers[0].read(starts[0], each, mixed=True).sum())

    def trial(classes: Classes, reader: _Reader, mixed: bool) -> NDArray[np.int64]:
        tried.add(classes)
        return reader.read(classes, decoding, mixed)

    trials = [partial(trial, reader=reader, mixed=mixed) for mixed in (True, False) for reader in readers]
    budget = int(task.jobs * work / np.mean([reader.work for reader in readers])) - len(decodings)
    found = dict.fromkeys([starts[0], *search(cost, starts, trials, budget)])
    return Outcome({"maps": list(found), "tried": len(tried)}, saved)


def map_cost(
    phonemes: Sequence[str],
    vowels: frozenset[str],
    statistics: Sequence[Statistics],
    training: Iterable[tuple[Examples, Sequence[int]]],
) -> MapCost:
    """For several speakers, each with their statistics and training rows. Their features need not be alike."""
    sentences, spellings = [], dict[str, Sequence[str]]()
    for examples, rows in training:
        sentences += [examples.labels[row] for row in rows]
        spellings |= {word: examples.vocabulary.say(n)[0] for n, word in enumerate(examples.vocabulary.words)}

    def log_likelihood(members: Sequence[str]) -> float:
        return sum(own.log_likelihood(members) for own in statistics)

    return MapCost(phonemes, vowels, log_likelihood, Homophones(sentences, spellings))


class _Reader:
    """Reads some utterances with any map, by models and a bigram that come from other utterances."""

    def __init__(
        self, statistics: Statistics, vocabulary: Vocabulary, network: Network, frames: Ragged, sentences: Ragged
    ) -> None:
        self._statistics, self._vocabulary, self._network = statistics, vocabulary, network
        self._batch, self._sentences, self._states = make_engine().load(frames), sentences, statistics.visits.shape[1]
        spelt = Ragged(np.arange(vocabulary.first[-1]), vocabulary.first).sums(vocabulary.pronunciations.lengths)
        cells = self._states * int(spelt[network.words[network.words >= 0]].sum()) + len(network.sources)
        self.work = len(frames.values) * (cells + _TO_READ_A_FRAME) + len(frames) * _TO_READ_AN_UTTERANCE + _TO_BEGIN

    def read(self, classes: Classes, decoding: Decoding, mixed: bool) -> NDArray[np.int64]:
        """Each utterance's hits less insertions."""
        visemes = VisemeMap(classes).over(self._vocabulary.phonemes)
        lexicon = make_units(visemes, self._vocabulary, self._states).lexicon.with_short_pauses
        models = self._statistics.models(visemes, mixed)
        paths = self._batch.decode(models, lexicon, self._network, decoding.scale, decoding.penalty)
        counts = count_errors(self._sentences, Ragged.of([path.words if path else [] for path in paths]))
        return counts[:, HIT] - counts[:, INSERTION]


class _Aligned:
    """A task's training utterances, centred and without their long silences, and the state of each frame."""

    def __init__(self, fitted: Fitted) -> None:
        examples, task, trained = fitted.examples, fitted.task, fitted.trained
        self.fitted, self._size, frames = fitted, int(trained.units.sizes[-1]), fitted.training_frames()
        self._sentences = trained.vocabulary.number([examples.labels[row] for row in task.train])
        with naming([examples.titles[row] for row in task.train]):
            batch = fitted.engine.load(frames)
            states = frame_states(batch, frames, self._sentences, trained.models, trained.units.lexicon)
        speech = (states >= 0) & (states < trained.units.silence * self._size)
        if not speech.any():
            raise HtkwrapError("No training utterance could be aligned to find maps. Raise features.upsample.")
        kept = Ragged.of(list(_around(replace(frames, values=speech))), np.int64)
        self._frames = replace(kept, values=frames.values[kept.values] - frames.values[speech].mean(axis=0))
        self._states = replace(kept, values=states[kept.values])
        passes = sum(stage.passes for stage in task.design.stages if isinstance(stage, Reestimate))
        visited = min(np.count_nonzero(np.diff(states)) / len(frames), _MOST_STATES)
        self.work_to_train = passes * len(frames.values) * (_TO_TRAIN_A_FRAME + visited * _TO_TRAIN_A_STATE)

    def statistics(self, places: Sequence[int]) -> Statistics:
        trained, frames, states = self.fitted.trained, self._frames.take(places), self._states.take(places)
        parts = frames.values[states.values >= 0], states.values[states.values >= 0], trained.models.variance_floor
        return Statistics.of(trained.vocabulary.phonemes, self._size, *parts)

    def reader(self, train: Sequence[int], test: Sequence[int]) -> _Reader:
        fitted = self.fitted
        network = fitted.network(fitted.task.decodings[0], [fitted.task.train[place] for place in train])
        read = self._frames.take(test), self._sentences.take(test)
        return _Reader(self.statistics(train), fitted.trained.vocabulary, network, *read)


def _around(speech: Ragged) -> Iterator[NDArray[np.int64]]:
    """For each utterance, the places of its frames from a little before its speech to a little after."""
    for start, own in zip(speech.offsets, speech, strict=False):
        first, last = np.flatnonzero(own)[[0, -1]] if own.any() else (0, len(own))
        yield start + np.arange(max(first - _SILENT_FRAMES, 0), min(last + 1 + _SILENT_FRAMES, len(own)))
