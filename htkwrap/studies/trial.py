"""One job of a study on sentences: train on a fold, decode its test utterances and score them. It runs in a worker."""

import io
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Fold
from htkwrap.corpus.transforms import transform
from htkwrap.engines.choice import make_engine
from htkwrap.engines.protocol import MIN_EXAMPLES
from htkwrap.formats.archive import read_archive, write_archive
from htkwrap.hmm.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import DecodingSettings, HtkSettings
from htkwrap.recogniser.fitting import Design, fit, from_arrays, to_arrays
from htkwrap.recogniser.recognition import counted_network, evaluate
from htkwrap.recogniser.tuning import tuned
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.runner.job import Outcome, Workspace

_SAVED = "trained models", 1


@dataclass(frozen=True, eq=False)
class Material:
    """One speaker's utterances, and the recipe's network if it gives one."""

    frames: tuple[NDArray[np.float32], ...]
    sentences: Ragged
    vocabulary: Vocabulary
    network: Network | None


@dataclass(frozen=True)
class Task:
    fold: Fold
    design: Design
    decoding: DecodingSettings
    engine: str
    htk: HtkSettings


def run_trial(material: Material, task: Task, workspace: Workspace) -> Outcome:
    """The record's lists of utterances are positions in the fold's ``train`` or ``test``."""
    engine, vocabulary = make_engine(task.engine, workspace.folder, task.htk), material.vocabulary
    split, units = _split(material, task.design.inputs, task.fold, task.decoding), task.design.units(vocabulary)
    saved = io.BytesIO(workspace.saved or b"")
    if workspace.saved:
        trained = from_arrays(*read_archive(saved, *_SAVED))
    else:
        trained = fit(engine, *split.train, vocabulary, task.design)
        write_archive(saved, *_SAVED, *to_arrays(trained))
    decoding = task.decoding
    if decoding.tune:
        decoding = tuned(engine, *split.train, vocabulary, task.design, material.network, decoding)
    features, sentences = split.test
    tested = evaluate(engine, trained.project(features), sentences, trained.models, units, split.network, decoding)
    record = {
        "words": tested.words.tolist(),
        "units": tested.units.tolist(),
        "hypotheses": [row.tolist() for row in tested.hypotheses],
        "no_path": np.flatnonzero(~tested.found).tolist(),
        "too_short": np.flatnonzero(~trained.used).tolist(),
        "log_likelihoods": trained.log_likelihoods.round(5).tolist(),
        "examples": int(trained.examples.sum()),
        "least_examples": int(trained.examples.min()),
        "untrained": [units.names[unit] for unit in np.flatnonzero(trained.examples < MIN_EXAMPLES)],
    }
    if task.decoding.tune:
        record["tuned"] = [decoding.scale, decoding.penalty]
    if task.design.stages[-1].units == "phonemes":
        record["confusions"] = engine.confusions(tested.units_said, tested.units_read, len(units.names)).tolist()
    return Outcome(record, saved.getvalue())


class _Split:
    """A fold's features and sentences, which consecutive jobs have in common."""

    def __init__(self, material: Material, features: FeatureSettings, fold: Fold, decoding: DecodingSettings) -> None:
        self._material, self._features, self._fold, self._decoding = material, features, fold, decoding

    @cached_property
    def train(self) -> tuple[Ragged, Ragged]:
        return self._part(self._fold.train)

    @cached_property
    def test(self) -> tuple[Ragged, Ragged]:
        return self._part(self._fold.test)

    @cached_property
    def network(self) -> Network:
        sentences = self._material.sentences
        counted = sentences if self._decoding.bigram_from == "all" else sentences.take(self._fold.train)
        return self._material.network or counted_network(self._decoding, counted, len(self._material.vocabulary.words))

    def _part(self, utterances: tuple[int, ...]) -> tuple[Ragged, Ragged]:
        frames = _transformed(self._material, self._features)
        return Ragged.of([frames[u] for u in utterances], np.float32), self._material.sentences.take(utterances)


_split = lru_cache(maxsize=1)(_Split)


@lru_cache(maxsize=1)
def _transformed(material: Material, features: FeatureSettings) -> list[NDArray[np.float32]]:
    return [transform(frames, features) for frames in material.frames]
