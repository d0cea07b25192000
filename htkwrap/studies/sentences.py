"""The steps that the studies on sentences share: recognising with some units, and finding maps for them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.splits import Split, name_seed, shuffled
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.examples import KeyedExamples, sentence_examples
from htkwrap.experiment.experiment import Condition, Experiment
from htkwrap.recogniser.design import decodings, sentence_design
from htkwrap.recogniser.projection import check_width
from htkwrap.recogniser.units import UnitChoice
from htkwrap.visemes.clustering import Tree
from htkwrap.visemes.map_files import published_map, read_map
from htkwrap.visemes.maps import VisemeMap

HELD_OUT_EVERY = 5
"""``decoding.tune`` tries its values on every fifth training utterance."""
_TAKEN = ("phonemes", "clustered", "words", "word-phonemes")


def examples_of(experiment: Experiment, speaker: str) -> KeyedExamples:
    def make() -> KeyedExamples:
        examples = sentence_examples(experiment.recipe, experiment.corpus, experiment.groups[speaker])
        if experiment.recipe.lda:
            check_width(examples.examples.clips.columns, experiment.recipe.lda)
        return examples

    return experiment.once(("examples", speaker), make)


def phonemes_of(experiment: Experiment, speaker: str) -> tuple[str, ...]:
    return examples_of(experiment, speaker).examples.vocabulary.phonemes


def recognise(
    experiment: Experiment, speaker: str, name: str, size: int, units: Sequence[UnitChoice | None]
) -> Condition:
    """Train each of ``units`` in turn, and recognise words with the last. None stands for a map not yet known."""

    def held_out(split: Split) -> list[Split]:
        return experiment.once(
            ("tuning", split), lambda: experiment.inner_splits(split, split.train, HELD_OUT_EVERY)[:1]
        )

    recipe, known = experiment.recipe, [each for each in units if each is not None]
    designs = (sentence_design(recipe, known),) if len(known) == len(units) else ()
    ways = experiment.once("decodings", lambda: decodings(recipe))
    return Condition(name, size, examples_of(experiment, speaker), designs, ways, held_out)


def with_phonemes(experiment: Experiment, speaker: str) -> Condition:
    return recognise(experiment, speaker, "phonemes", len(phonemes_of(experiment, speaker)), ["phonemes"])


def confusions(experiment: Experiment, speaker: str, split: Split | None) -> NDArray[np.int64] | None:
    """Equation 1: the phoneme confusions within a split's training utterances or, for none, over all the test folds."""
    recipe, sources = experiment.recipe, experiment.splits[speaker]
    if split:
        seed = [recipe.seed, name_seed(speaker), name_seed(split.name)]
        inner = recipe.maps.inner_folds
        sources = experiment.once(
            ("maps", split), lambda: experiment.inner_splits(split, shuffled(split.train, seed), inner)
        )
    return experiment.summed(with_phonemes(experiment, speaker), sources, "confusions")


def source_of_maps(experiment: Experiment, split: Split) -> Split | None:
    """The split whose confusions give this one's maps: itself, or none with ``maps.from: pooled``."""
    return None if experiment.recipe.maps.source == "pooled" and split.test else split


def cluster_phonemes(experiment: Experiment, speaker: str, split: Split | None) -> Tree | None:
    """Equations 2 and 3: the tree of merges of ``confusions``."""
    if (counts := confusions(experiment, speaker, split)) is None:
        return None
    phonemes, vowels, seed = phonemes_of(experiment, speaker), experiment.corpus.vowels, experiment.recipe.seed
    return experiment.once(("tree", speaker, split), lambda: Tree.of(counts, phonemes, vowels, seed))


def clustered_maps(experiment: Experiment, split: Split, sizes: Sequence[int], key: str) -> list[VisemeMap | None]:
    """A split's maps of these sizes, which the recipe's ``key`` asks for."""
    if max(sizes, default=0) > (count := len(phonemes_of(experiment, split.speaker))):
        raise HtkwrapError(f"{key}: {max(sizes)} classes is more than speaker {split.speaker}'s {count} phonemes.")
    source = source_of_maps(experiment, split)
    if not sizes or (tree := cluster_phonemes(experiment, split.speaker, source)) is None:
        return [None] * len(sizes)
    experiment.trees[split.speaker, source.name if source else ""] = tree, sizes
    return [tree.map(size) for size in sizes]


def named_map(experiment: Experiment, speaker: str, source: str | Path) -> tuple[str, VisemeMap]:
    """The name of a published map or of a map's file, and that map over the speaker's phonemes."""
    name = source.stem if isinstance(source, Path) else source
    if name in _TAKEN or experiment.once(("named", name), lambda: source) != source:
        raise HtkwrapError(f"{source}: results would list this map as '{name}', which is taken. Rename the file.")
    given = experiment.once(source, lambda: read_map(source) if isinstance(source, Path) else published_map(source))
    visemes, uncovered = experiment.named_maps[speaker, name] = given.completed(phonemes_of(experiment, speaker))
    if uncovered == phonemes_of(experiment, speaker):
        raise HtkwrapError(f"The map {source} has none of the dictionary's phonemes. Use the same symbols in both.")
    return name, visemes


def plan(experiment: Experiment) -> list[str]:
    return [
        f"{speaker}: {len(examples_of(experiment, speaker).examples.vocabulary.words):,} words, "
        f"{len(phonemes_of(experiment, speaker))} phonemes; fold 1 of {len(splits)} trains on "
        f"{len(splits[0].train):,} utterances and tests on {len(splits[0].test):,}"
        for speaker, splits in experiment.splits.items()
    ]
