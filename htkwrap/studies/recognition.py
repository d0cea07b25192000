"""Train and test one choice of units, perhaps starting from coarser ones."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from htkwrap.corpus.splits import Split
from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.units import UnitChoice, make_units
from htkwrap.studies import sentences
from htkwrap.studies.finding_maps import clustered_maps
from htkwrap.visemes.map_files import PUBLISHED


def recognition(experiment: Experiment) -> None:
    for speaker, splits in experiment.splits.items():
        vocabulary = sentences.examples_of(experiment, speaker).examples.vocabulary
        for split in splits:
            candidates = [
                [_units(experiment, split, each) for each in _asked(recipe)]
                for recipe in sentences.settings_of(experiment, split)
            ]
            names = [
                (name, len(make_units(units, vocabulary, 1).names) if units else 0) for *_, (name, units) in candidates
            ]
            units = ([units for _, units in candidate] for candidate in candidates)
            experiment.evaluate(sentences.recognise(experiment, split, *names[0], *units), split, names)
    both = experiment.results, experiment.unadapted
    if len({result.units for results in both for result in results}) > 1:  # the folds' scores must add up to one
        for results in both:
            results[:] = [replace(result, units="auto", size=result.condition.size) for result in results]


def _asked(recipe: Recipe) -> list[str | int | Path]:
    return [units for units in (recipe.model.start_from, recipe.model.units) if units is not None]


def _units(experiment: Experiment, split: Split, asked: str | int | Path) -> tuple[str, UnitChoice | None]:
    """The name that results give the units, and the units."""
    if isinstance(asked, int):
        return "clustered", clustered_maps(experiment, split, [asked], "model")[0]
    if isinstance(asked, Path) or asked in PUBLISHED:
        return sentences.named_map(experiment, split.speaker, asked)
    return asked, cast(UnitChoice, asked)


def _needs_classes(recipe: Recipe) -> bool:
    return any(isinstance(each, int) for each in _asked(recipe)) and not recipe.maps.mix_vowels


STUDY = Study(recognition, sentences.plan, True, _needs_classes)
