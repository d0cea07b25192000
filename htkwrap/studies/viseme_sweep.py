"""Bear, Harvey and Lan, "Finding phonemes": recognise with phonemes, cluster their confusions, and try every map."""

from collections.abc import Sequence

import numpy as np

from htkwrap.corpus.splits import Split
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.studies import sentences
from htkwrap.studies.sentences import cluster_phonemes, confusions, phonemes_of, recognise, source_of_maps
from htkwrap.visemes.clustering import Tree
from htkwrap.visemes.maps import VisemeMap

Maps = dict[tuple[str, int], Sequence[VisemeMap | None]]
"""By the name and size that results give it, a map for each fold."""


def viseme_sweep(experiment: Experiment) -> None:
    for speaker in experiment.splits:
        phoneme_recognition(experiment, speaker)
        maps = (
            phoneme_clustering(experiment, speaker) | fixed_maps(experiment, speaker) | others_maps(experiment, speaker)
        )
        viseme_recognition(experiment, speaker, maps)


def phoneme_recognition(experiment: Experiment, speaker: str) -> None:
    """Step one, section 3.1."""
    for split in experiment.splits[speaker]:
        experiment.evaluate(sentences.with_phonemes(experiment, split), split)


def phoneme_clustering(experiment: Experiment, speaker: str) -> Maps:
    """Step two, section 3.2. ``all`` runs up to the number of phonemes that every fold recognised, so folds pair up."""
    settings, splits = experiment.recipe.maps, experiment.splits[speaker]
    if (asked := settings.sizes) == "all":
        trees = [cluster_phonemes(experiment, speaker, source_of_maps(experiment, split)) for split in splits]
        largest = min((tree.largest for tree in trees if tree), default=len(phonemes_of(experiment, speaker)))
        asked = tuple(range(2, largest + 1))
    sizes = sorted({*asked, *settings.across_speakers}, reverse=True)
    by_fold = [sentences.clustered_maps(experiment, split, sizes, "maps") for split in splits]
    return {("clustered", size): maps for size, maps in zip(sizes, zip(*by_fold, strict=True), strict=True)}


def viseme_recognition(experiment: Experiment, speaker: str, maps: Maps) -> None:
    """Step three, section 3.3."""
    for (name, size), by_fold in maps.items():
        for split, visemes in zip(experiment.splits[speaker], by_fold, strict=True):
            experiment.evaluate(recognise(experiment, split, name, size, [visemes]), split)


def fixed_maps(experiment: Experiment, speaker: str) -> Maps:
    """The maps of the literature, section 4, and the user's own."""
    settings, folds = experiment.recipe.maps, len(experiment.splits[speaker])
    named = (sentences.named_map(experiment, speaker, source) for source in (*settings.published, *settings.files))
    return {(name, len(visemes)): [visemes] * folds for name, visemes in named}


def others_maps(experiment: Experiment, speaker: str) -> Maps:
    """The future work of section 5. Other speakers' maps come from all their folds, none of which is tested here."""
    if not (sizes := sorted(set(experiment.recipe.maps.across_speakers), reverse=True)):
        return {}
    if not (others := [other for other in experiment.splits if other != speaker]):
        raise HtkwrapError("maps.across_speakers needs at least two speakers, with models of their own.")
    splits, phonemes = experiment.splits[speaker], phonemes_of(experiment, speaker)
    trees = {f"map of {other}": [cluster_phonemes(experiment, other, None)] * len(splits) for other in others}
    trees["map of all speakers"] = [_joint_tree(experiment, speaker, source_of_maps(experiment, s)) for s in splits]
    return {
        (name, size): [tree.map(size).completed(phonemes)[0] if tree else None for tree in by_fold]
        for name, by_fold in trees.items()
        for size in sizes
    }


def _joint_tree(experiment: Experiment, speaker: str, split: Split | None) -> Tree | None:
    """The clustering of a split's own confusions added to all the other speakers'."""

    def make() -> Tree | None:
        phonemes = sorted({phoneme for each in experiment.splits for phoneme in phonemes_of(experiment, each)})
        total = np.zeros((len(phonemes),) * 2, np.int64)
        for each in experiment.splits:
            if (counts := confusions(experiment, each, split if each == speaker else None)) is None:
                return None
            places = [phonemes.index(phoneme) for phoneme in phonemes_of(experiment, each)]
            total[np.ix_(places, places)] += counts
        return Tree.of(total, phonemes, experiment.corpus.vowels, experiment.recipe.seed)

    return experiment.once(("joint tree", split and (speaker, split)), make)


STUDY = Study(viseme_sweep, sentences.plan, True, lambda recipe: bool(recipe.maps.sizes or recipe.maps.across_speakers))
