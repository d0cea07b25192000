"""One speaker of a study on sentences: folds, jobs, and the confusions that maps are clustered from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.folds import make_folds, name_seed, partition
from htkwrap.corpus.records import Corpus, Fold, Speaker
from htkwrap.corpus.words import Dictionary, Speller, read_dictionary
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.network_files import Grammar, network_words, read_network
from htkwrap.recipe.recogniser import DecodingSettings, HtkSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.fitting import Design
from htkwrap.recogniser.projection import check_width
from htkwrap.recogniser.units import UnitChoice
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.runner.job import Job, Shared
from htkwrap.runner.keys import digest
from htkwrap.studies.protocol import METHOD_VERSION, Records
from htkwrap.studies.trial import Material, Task, run_trial
from htkwrap.visemes.clustering import Merge, cluster, largest_size, map_of_size
from htkwrap.visemes.maps import VisemeMap


@dataclass(frozen=True)
class Trial:
    """A job, and the row of results that it gives."""

    units: str
    size: int
    fold: Fold
    job: Job


@dataclass(frozen=True)
class Tree:
    """The merges of one confusion matrix. ``largest`` counts the phonemes that were recognised."""

    phonemes: tuple[str, ...]
    merges: tuple[Merge, ...]
    largest: int

    @classmethod
    def of(cls, confusions: NDArray, phonemes: tuple[str, ...], vowels: frozenset[str], seed: int) -> "Tree":
        return cls(phonemes, cluster(confusions, phonemes, vowels, seed), largest_size(confusions))

    def map(self, size: int) -> VisemeMap:
        return map_of_size(self.phonemes, self.merges, size)


class Subject:
    def __init__(self, recipe: Recipe, corpus: Corpus, speaker: Speaker, network_dictionary: Dictionary) -> None:
        """In ``network_dictionary``, a word with no pronunciation is a name for silence."""
        self.recipe, self.speaker, self.name, self._vowels = recipe, speaker, speaker.name, corpus.vowels
        self.folds = make_folds(speaker, recipe.folds, recipe.seed)
        sentences = [utterance.words for utterance in speaker.utterances]
        silent = {word for word, said in network_dictionary.items() if not said}
        words = {word for sentence in sentences for word in sentence}.union(network_dictionary) - silent
        self.vocabulary = Vocabulary.of(words, {**corpus.dictionary, **network_dictionary})
        self.phonemes = self.vocabulary.phonemes

        decoding, network = recipe.decoding, None
        if given := _given_network(decoding):
            network = read_network(given, self.vocabulary.words, silent)
            decoding = decoding.model_copy(update={"network": "bigram", "grammar": None})  # only the network counts
        frames = tuple(utterance.features.frames for utterance in speaker.utterances)
        if recipe.lda:
            check_width(frames[0].shape[1], recipe.lda)
        self.material = Material(frames, self.vocabulary.number(sentences), self.vocabulary, network)
        self._digests = [digest(*pair) for pair in zip(frames, sentences, strict=True)]
        self._shared = Shared(digest(self._digests, self.vocabulary, network), self.material)
        self._decoding, self._htk = decoding, recipe.htk if recipe.engine == "htk" else HtkSettings()
        self._training_key = digest(METHOD_VERSION, recipe.engine, self._htk, self.vocabulary)
        self._testing_key = digest(decoding, network, sentences if decoding.bigram_from == "all" else None)
        self._part_key = cache(lambda part: digest([self._digests[u] for u in part]))
        self._trees: dict[Fold | None, Tree] = {}

    def trial(self, units: str, size: int, fold: Fold, choices: list[UnitChoice]) -> Trial:
        """Train ``choices`` in turn on a fold, and test the last."""
        design = Design.of(choices, self.recipe.model, self.recipe.features, self.recipe.lda)
        reuse_key = digest(self._training_key, self._part_key(fold.train), design)
        key = digest(reuse_key, self._testing_key, self._part_key(fold.test))
        task = Task(fold, design, self._decoding, self.recipe.engine, self._htk)
        label = f"{self.name}, {units} ({size}), fold {fold.name}"
        return Trial(units, size, fold, Job(key, label, run_trial, self._shared, task, reuse_key))

    def phoneme_trials(self, folds: Iterable[Fold]) -> list[Trial]:
        return [self.trial("phonemes", len(self.phonemes), fold, ["phonemes"]) for fold in folds]

    def confusion_folds(self, fold: Fold) -> Sequence[Fold]:
        """The folds whose confusions give this fold's maps."""
        if self.recipe.maps.source == "pooled":
            return self.folds
        if len(fold.train) < 2:
            raise HtkwrapError(f"Speaker {self.name}, fold {fold.name}: maps need at least two training utterances.")
        seed = [self.recipe.seed, name_seed(self.name), name_seed(fold.name)]
        inner = partition(fold.train, self.recipe.maps.inner_folds, seed)
        return [Fold(f"{fold.name} (inner {part.name})", part.train, part.test) for part in inner]

    def confusions(self, fold: Fold | None, records: Records) -> NDArray[np.int64] | None:
        """Equation 1 for a fold's maps or, for no fold, pooled over the test folds; None until its jobs have ended."""
        total = np.zeros((len(self.phonemes),) * 2, np.int64)
        for trial in self.phoneme_trials(self.confusion_folds(fold) if fold else self.folds):
            if (record := records(trial.job.key)) is None:
                return None
            total += record["confusions"]
        return total

    def tree(self, fold: Fold | None, records: Records) -> Tree | None:
        """The clustering of ``confusions``."""
        fold = None if self.recipe.maps.source == "pooled" else fold
        if fold not in self._trees and (confusions := self.confusions(fold, records)) is not None:
            self._trees[fold] = Tree.of(confusions, self.phonemes, self._vowels, self.recipe.seed)
        return self._trees.get(fold)

    def check_size(self, size: int, key: str) -> None:
        if size > len(self.phonemes):
            raise HtkwrapError(
                f"{key}: {size} classes is more than speaker {self.name}'s {len(self.phonemes)} phonemes."
            )


def subjects(recipe: Recipe, corpus: Corpus) -> list[Subject]:
    """A given network's words join every speaker's vocabulary."""
    extra = {}
    if given := _given_network(recipe.decoding):
        named, settings, known = network_words(given), recipe.corpus, dict(corpus.dictionary)
        if None in Speller.of_dictionary(known).spell(named):
            declared = {*settings.vowels, *settings.consonants}
            known = read_dictionary(settings.dictionary, set(named), declared) | known
        spelt = set(Speller.of_dictionary(known).spell(named))
        extra = {word: said for word, said in known.items() if word in spelt or not said}
    return [Subject(recipe, corpus, speaker, extra) for speaker in corpus.speakers]


def _given_network(decoding: DecodingSettings) -> Path | Grammar | None:
    if decoding.grammar is not None:
        return Grammar(decoding.grammar, "decoding.grammar")
    return decoding.network if isinstance(decoding.network, Path) else None
