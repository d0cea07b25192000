"""The steps that Hilder, Harvey and Theobald's studies share, in which each model is trained on its own segments."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.records import Utterance
from htkwrap.corpus.splits import MOST_REPETITIONS, Split, counts_repetitions, name_seed, shuffled
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.auto import settings_for, settings_for_sound
from htkwrap.experiment.examples import KeyedExamples, Segment, common_columns, segment_examples
from htkwrap.experiment.experiment import Condition, Experiment
from htkwrap.experiment.sound import as_heard
from htkwrap.ragged import Ragged
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.design import Decoding, Design, decodings, segment_designs, sound_weights
from htkwrap.recogniser.projection import check_width
from htkwrap.recogniser.segments import Segments, cut

INNER_FOLDS = 5


def examples_of(
    experiment: Experiment, speaker: str, segments: Callable[[Utterance], tuple[Segment, ...]]
) -> list[KeyedExamples]:
    """The examples under each set of features that is tried: shape alone, and shape with appearance."""
    group = experiment.groups[speaker]
    return experiment.once(
        ("examples", speaker),
        lambda: [
            segment_examples(experiment.corpus, group, name, segments) for name in _feature_sets(experiment, speaker)
        ],
    )


def labels_of(examples: KeyedExamples) -> list[str]:
    return sorted({label for labels in examples.examples.labels for label in labels})


def recognise(
    experiment: Experiment, split: Split, examples: KeyedExamples, units: str, size: int, levels: Callable
) -> Condition:
    """Every topology and decoding that is to be tried. Without a search, a held-out fifth chooses among them."""
    examples = as_heard(experiment, examples, split)
    recipes = settings_for(experiment, examples, split)
    recipe, pairs = recipes[0], [(design, each) for each in recipes for design in segment_designs(each)]
    designs, own = zip(*pairs, strict=True)
    if examples.examples.sound:
        designs = tuple(replace(pair[0], sound=_of_sound(experiment, examples, split, *pair)) for pair in pairs)
    check_width(examples.examples.frames[0].shape[1], recipe)
    closed = tuple(Decoding("word", 1.0, 0.0, sound_weight=weight) for weight in sound_weights(recipe))
    ways = closed if units == "words" else decodings(recipe)
    searched = any(value for _, value in recipe.segments.search)
    inner = partial(search_splits, experiment) if searched else experiment.held_out_fifth
    return Condition(units, size, examples, designs, ways, inner, levels, own)


def _of_sound(experiment: Experiment, examples: KeyedExamples, split: Split, design: Design, recipe: Recipe) -> Design:
    """A second stream, whose models have as many states as those of ``design``."""
    model = recipe.model.model_copy(update={"states": cast(Segments, design.stages[-1]).states, "word_states": None})
    return segment_designs(settings_for_sound(experiment, examples, split, recipe.model_copy(update={"model": model})))[
        0
    ]


def search_splits(experiment: Experiment, split: Split) -> Sequence[Split]:
    """The inner splits of ``segments.search``.

    They are the other folds, if a few folds test each clip once. Otherwise each word's clips are dealt out evenly.
    """

    def make() -> Sequence[Split]:
        folds, count = experiment.splits[split.speaker], experiment.recipe.segments.search.inner_folds
        tested = Counter(row for fold in folds for row in fold.test)
        once = set(tested.values()) == {1} and all(tested.keys() == {*fold.train, *fold.test} for fold in folds)
        if once and not count and 3 <= len(folds) <= MOST_REPETITIONS:
            return [Split.of(split.speaker, fold.name, split.train, fold.test) for fold in folds if fold is not split]
        order = shuffled(split.train, [experiment.recipe.seed, name_seed(split.speaker), folds.index(split)])
        order.sort(key=lambda row: str(experiment.corpus.utterances[row].words))
        return experiment.inner_splits(split, order, count or INNER_FOLDS)

    return experiment.once(("search", split), make)


def plan(experiment: Experiment, units: str, segments: Callable[[Utterance], tuple[Segment, ...]]) -> list[str]:
    lines = [
        f"{speaker}: {line}" for speaker in experiment.splits for line in _plan(experiment, speaker, units, segments)
    ]
    if (count := len(segment_designs(experiment.recipe)) * len(decodings(experiment.recipe))) > 1:
        lines.append(f"Each fold chooses among {count} settings, on its training clips alone")
    return lines


def _plan(
    experiment: Experiment, speaker: str, units: str, segments: Callable[[Utterance], tuple[Segment, ...]]
) -> Iterator[str]:
    every, splits, group = (
        examples_of(experiment, speaker, segments),
        experiment.splits[speaker],
        experiment.groups[speaker],
    )
    size, feature_sets = len(set(labels_of(every[0])) - {SILENCE}), " and ".join(each.feature_set for each in every)
    yield (
        f"{size:,} {units} from {feature_sets} features; "
        f"{len(splits)} folds, the first of {len(splits[0].train):,} training and {len(splits[0].test):,} test clips"
    )
    if any(counts_repetitions(each, experiment.recipe.folds.leave_out) for each in group):
        yield "no column gives the repetitions, so each word's clips are counted off in order of name"
    shape, appearance = common_columns(group)
    if any(each.utterances[0].features.frames.shape[1] > shape + appearance for each in group):
        yield f"all speakers keep only the {shape} shape and {appearance} appearance columns they share"
    if shape + appearance:  # video has no frames until it is tracked
        yield from _shortfalls(experiment, every[0], splits[0])


def _shortfalls(experiment: Experiment, keyed: KeyedExamples, split: Split) -> Iterator[str]:
    """What the largest topology asks for that the clips, or the first fold's, don't have."""
    examples, upsample = keyed.examples, settings_for(experiment, keyed, split)[0].features.upsample
    stage = cast(Segments, segment_designs(experiment.recipe)[-1].stages[-1])
    counts = [len(frames) * upsample for frames in examples.frames]
    lengths = cut(Ragged.from_lengths(np.empty(sum(counts)), counts), examples.bounds(upsample)).lengths
    if short := np.sum(lengths < stage.states):
        yield (
            f"{short:,} of {len(lengths):,} segments have fewer frames than {stage.states} states and "
            "are stretched to fit; a higher features.upsample would keep their durations"
        )
    by_row, frames = Ragged.from_lengths(lengths, [*map(len, examples.labels)]), Counter[str]()
    for row in keyed.rows(split.train):
        for label, length in zip(examples.labels[row], by_row[row].tolist(), strict=True):
            frames[label] += length
    if few := np.sum(stage.affordable(np.array(list(frames.values()))) < stage.mixtures):
        yield f"{few:,} of {len(frames):,} models have too few frames for {stage.mixtures} mixtures and get fewer"


def _feature_sets(experiment: Experiment, speaker: str) -> tuple[str, ...]:
    asked = tuple(dict.fromkeys(experiment.recipe.segments.features))
    shape, appearance = common_columns(experiment.groups[speaker])
    if not shape + appearance:  # recordings that are yet to be read
        return asked or ("shape",) * (experiment.corpus.clips == "video") + ("full",)
    if "shape" in asked and not shape:
        raise HtkwrapError(
            "segments.features has shape, but the feature files don't say which columns are shape. "
            "Set corpus.shape_columns, or set segments.features to full."
        )
    if "full" in asked and not appearance:
        raise HtkwrapError(
            f"segments.features has full, but all {shape} columns are shape. "
            "Lower corpus.shape_columns, or set segments.features to shape."
        )
    return asked or ("shape",) * bool(shape) + ("full",) * bool(appearance)
