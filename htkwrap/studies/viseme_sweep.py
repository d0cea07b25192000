"""Bear, Harvey and Lan, "Finding phonemes": recognise with phonemes, cluster their confusions, and try every map."""

from collections.abc import Sequence

from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import CLUSTERED, LIKELIHOOD, MAP_OF, MAP_OF_ALL, SEARCH
from htkwrap.studies import sentences
from htkwrap.studies.finding_maps import (
    Source,
    by_confusions,
    by_likelihood,
    by_search,
    check_sizes,
    clustered_maps,
    fold_of_maps,
    joined,
    others_of,
    source_of_maps,
    whole,
)
from htkwrap.studies.sentences import phonemes_of, recognise
from htkwrap.visemes.maps import VisemeMap

Maps = dict[tuple[str, int], Sequence[VisemeMap | None]]
"""By the name and size that results give it, a map for each fold."""


def viseme_sweep(experiment: Experiment) -> None:
    for speaker in experiment.splits:
        phoneme_recognition(experiment, speaker)
        maps = phoneme_clustering(experiment, speaker) | found_maps(experiment, speaker)
        viseme_recognition(
            experiment, speaker, maps | fixed_maps(experiment, speaker) | others_maps(experiment, speaker)
        )
    final_maps(experiment)


def phoneme_recognition(experiment: Experiment, speaker: str) -> None:
    """Step one, section 3.1."""
    for split in experiment.splits[speaker]:
        experiment.evaluate(sentences.with_phonemes(experiment, split), split)


def phoneme_clustering(experiment: Experiment, speaker: str) -> Maps:
    """Step two, section 3.2. ``all`` runs up to the number of phonemes that every fold recognised, so folds pair up."""
    settings, splits = experiment.recipe.maps, experiment.splits[speaker]
    if (asked := settings.sizes if CLUSTERED in experiment.recipe.map_series else ()) == "all":
        trees = [by_confusions(experiment, source_of_maps(experiment, split)) for split in splits]
        largest = min((tree.largest for tree in trees if tree), default=len(phonemes_of(experiment, speaker)))
        asked = tuple(range(2, largest + 1))
    sizes = sorted({*asked, *settings.across_speakers}, reverse=True)
    by_fold = [clustered_maps(experiment, split, sizes, "maps") for split in splits]
    return {(CLUSTERED, size): maps for size, maps in zip(sizes, zip(*by_fold, strict=True), strict=True)}


def viseme_recognition(experiment: Experiment, speaker: str, maps: Maps) -> None:
    """Step three, section 3.3."""
    for (name, size), by_fold in maps.items():
        for split, visemes in zip(experiment.splits[speaker], by_fold, strict=True):
            experiment.evaluate(recognise(experiment, split, name, size, [visemes]), split)


def found_maps(experiment: Experiment, speaker: str) -> Maps:
    """In place of step two: the maps of ``likelihood`` and of ``search``."""
    maps = dict[tuple[str, int], list[VisemeMap | None]]()
    check_sizes(experiment, speaker, sizes := _sizes(experiment, phonemes_of(experiment, speaker)), "maps")
    for units in (units for units in experiment.recipe.map_series if units != CLUSTERED and sizes):
        for split in experiment.splits[speaker]:
            source, fold = source_of_maps(experiment, split), fold_of_maps(experiment, split)
            for size, visemes in _maps_of(experiment, source, units, sizes).items():
                maps.setdefault((units, size), []).append(visemes)
                if visemes:
                    experiment.found_maps[speaker, units, size, fold] = visemes
            if units == LIKELIHOOD and (tree := by_likelihood(experiment, source)):
                experiment.likelihood_trees[speaker, fold] = tree
    return {**maps}


def fixed_maps(experiment: Experiment, speaker: str) -> Maps:
    """The maps of the literature, section 4, and the user's own."""
    settings, folds = experiment.recipe.maps, len(experiment.splits[speaker])
    named = (sentences.named_map(experiment, speaker, source) for source in (*settings.published, *settings.files))
    return {(name, len(visemes)): [visemes] * folds for name, visemes in named}


def others_maps(experiment: Experiment, speaker: str) -> Maps:
    """The future work of section 5. Other speakers' maps come from all their folds, none of which is tested here."""
    if not (sizes := sorted(set(experiment.recipe.maps.across_speakers), reverse=True)):
        return {}
    others, splits = others_of(experiment, speaker, "maps.across_speakers"), experiment.splits[speaker]
    sources = {MAP_OF + other.speaker: [joined(experiment, [other])] * len(splits) for other in others}
    own = [whole(experiment, speaker)] * len(splits) if experiment.recipe.maps.source == "pooled" else splits
    sources[MAP_OF_ALL] = [joined(experiment, sorted([each, *others], key=lambda s: s.speaker)) for each in own]
    trees = {name: [by_confusions(experiment, source) for source in by_fold] for name, by_fold in sources.items()}
    phonemes = phonemes_of(experiment, speaker)
    return {
        (name, size): [tree.map(size).completed(phonemes)[0] if tree else None for tree in by_fold]
        for name, by_fold in trees.items()
        for size in sizes
    }


def final_maps(experiment: Experiment) -> None:
    """For use elsewhere: each method's map of each size, from all the utterances of all the speakers."""
    source = joined(experiment, [whole(experiment, speaker) for speaker in experiment.splits])
    for units in experiment.recipe.map_series if (sizes := _sizes(experiment, source.phonemes)) else ():
        found = _maps_of(experiment, source, units, sizes).items()
        experiment.final_maps |= {(units, size): visemes for size, visemes in found if visemes}


def _sizes(experiment: Experiment, phonemes: Sequence[str]) -> list[int]:
    asked = experiment.recipe.maps.sizes
    return sorted(range(2, len(phonemes) + 1) if asked == "all" else set(asked), reverse=True)


def _maps_of(experiment: Experiment, source: Source, units: str, sizes: Sequence[int]) -> dict[int, VisemeMap | None]:
    if units == SEARCH:
        return {size: by_search(experiment, source, size) for size in sizes}
    tree = (by_likelihood if units == LIKELIHOOD else by_confusions)(experiment, source)
    return {size: tree.map(size) if tree else None for size in sizes}


def _needs_classes(recipe: Recipe) -> bool:
    return bool(recipe.maps.sizes or recipe.maps.across_speakers) and not recipe.maps.mix_vowels


STUDY = Study(viseme_sweep, sentences.plan, True, _needs_classes)
