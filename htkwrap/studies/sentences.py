"""The steps that the studies on sentences share: recognising with some units, and reading named maps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from htkwrap.corpus.splits import Split
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.auto import settings_for, settings_for_sound
from htkwrap.experiment.examples import KeyedExamples, sentence_examples
from htkwrap.experiment.experiment import Condition, Experiment
from htkwrap.experiment.sound import as_heard
from htkwrap.formats.questions import read_questions
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import UNITS_OF_METHOD
from htkwrap.recogniser.design import decodings, sentence_design
from htkwrap.recogniser.projection import check_width
from htkwrap.recogniser.units import UnitChoice
from htkwrap.visemes.map_files import published_map, read_map
from htkwrap.visemes.maps import VisemeMap

_TAKEN = ("phonemes", *UNITS_OF_METHOD.values(), "words", "word-phonemes", "auto")


def examples_of(experiment: Experiment, speaker: str) -> KeyedExamples:
    group = experiment.groups[speaker]
    return experiment.once(
        ("examples", speaker), lambda: sentence_examples(experiment.recipe, experiment.corpus, group)
    )


def phonemes_of(experiment: Experiment, speaker: str) -> tuple[str, ...]:
    return examples_of(experiment, speaker).examples.vocabulary.phonemes


def settings_of(experiment: Experiment, split: Split) -> list[Recipe]:
    return settings_for(experiment, heard_in(experiment, split), split)


def heard_in(experiment: Experiment, split: Split) -> KeyedExamples:
    return as_heard(experiment, examples_of(experiment, split.speaker), split)


def recognise(
    experiment: Experiment, split: Split, name: str, size: int, *candidates: Sequence[UnitChoice | None]
) -> Condition:
    """Train each of a candidate's units in turn, and recognise words with the last. None is a map not yet known.

    There is a candidate for each of the split's settings, or one for the first of them.
    """
    examples, recipes, designs = heard_in(experiment, split), settings_of(experiment, split), []
    file = experiment.recipe.model.questions
    questions = experiment.once("questions", lambda: tuple(read_questions(file).values())) if file else ()
    for recipe, units in zip(recipes, candidates, strict=False):
        check_width(examples.examples.clips.columns, recipe)
        if len(known := [each for each in units if each is not None]) == len(units):
            design = sentence_design(recipe, known, questions)
            if examples.examples.sound:
                heard = settings_for_sound(experiment, examples, split, recipe)
                design = replace(design, sound=sentence_design(heard, known, questions))
            designs.append(design)
    ways = experiment.once(("decodings", split), lambda: decodings(recipes[0]))
    return Condition(name, size, examples, tuple(designs), ways, experiment.held_out_fifth, recipes=recipes)


def with_phonemes(experiment: Experiment, split: Split) -> Condition:
    return recognise(experiment, split, "phonemes", len(phonemes_of(experiment, split.speaker)), ["phonemes"])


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
