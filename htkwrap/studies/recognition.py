"""Train and test one choice of units, perhaps starting from coarser ones."""

from pathlib import Path
from typing import cast

from htkwrap.corpus.splits import Split
from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.units import UnitChoice, make_units
from htkwrap.studies import sentences
from htkwrap.visemes.map_files import PUBLISHED


def recognition(experiment: Experiment) -> None:
    for speaker, splits in experiment.splits.items():
        vocabulary = sentences.examples_of(experiment, speaker).examples.vocabulary
        for split in splits:
            names, units = zip(*(_units(experiment, split, each) for each in _asked(experiment.recipe)), strict=True)
            size = len(make_units(units[-1], vocabulary, 1).names) if units[-1] else 0
            experiment.evaluate(sentences.recognise(experiment, speaker, names[-1], size, units), split)


def _asked(recipe: Recipe) -> list[str | int | Path]:
    return [units for units in (recipe.model.start_from, recipe.model.units) if units is not None]


def _units(experiment: Experiment, split: Split, asked: str | int | Path) -> tuple[str, UnitChoice | None]:
    """The name that results give the units, and the units."""
    if isinstance(asked, int):
        return "clustered", sentences.clustered_maps(experiment, split, [asked], "model")[0]
    if isinstance(asked, Path) or asked in PUBLISHED:
        return sentences.named_map(experiment, split.speaker, asked)
    return asked, cast(UnitChoice, asked)


STUDY = Study(recognition, sentences.plan, True, lambda recipe: any(isinstance(each, int) for each in _asked(recipe)))
