"""Context-dependent units: each unit in each context that it has within a word, with states tied by decision trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.hmm import trees
from htkwrap.hmm.edits import as_one_gaussian
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recogniser.alignment import StateModels
from htkwrap.recogniser.training import Trained, TrainingSet
from htkwrap.recogniser.units import Contexts, Units
from htkwrap.recogniser.vocabulary import Vocabulary

EDGE = -1
"""In place of a neighbour: the word starts or ends here."""
LEAST_FRAMES = 40
"""By default, the fewest frames that a tied state may have, counted before upsampling."""


@dataclass(frozen=True)
class Tie:
    """Word-internal triphones take the place of the units, each tied state with one Gaussian of its aligned frames.

    upsample: how many frames stand for each frame of the corpus. questions: the patterns of each of HHEd's QS lines.
    The other fields are those of the ``model`` section.
    """

    upsample: int = 1
    questions: tuple[tuple[str, ...], ...] = ()
    tie_threshold: float | None = None
    tie_frames: float | None = None

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        units, models = earlier.units, earlier.models
        triphones, spelt = np.unique(in_context(units.lexicon.pronunciations), axis=0, return_inverse=True)
        centres, size = triphones[:, 1].astype(np.int64), int(units.sizes[-1])
        moments = _aligned_moments(data, earlier, centres, spelt).reshape(len(triphones), size, -1)
        if self.questions:
            answers = _given_answers(self.questions, data.vocabulary, spelt)
        else:
            answers = _clustered_answers(triphones, moments, units.silence)
        # A split must pay for the parameters that it adds, by the Bayesian information criterion.
        earned = self.upsample * models.dimensions * np.log(max(moments[..., 0].sum() / self.upsample, 2))
        limits = self.tie_threshold or earned, self.tie_frames or LEAST_FRAMES * self.upsample
        states, parents = np.empty((len(triphones), size), np.int32), list[int]()
        for unit, place in np.ndindex(units.silence, size):
            if (own := centres == unit).any():
                clusters = trees.tie(moments[own, place], answers[:, own], *limits)
                states[own, place] = len(parents) + clusters
                parents += [int(models.states[unit, place])] * int(clusters.max() + 1)
        tied = trees.sums_by_class(moments.reshape(states.size, -1), states.ravel(), len(parents))
        _, firsts, physical = np.unique(states, axis=0, return_index=True, return_inverse=True)
        names = triphone_names(triphones, units.names)
        contexts = Contexts(units.names, centres[firsts])
        units = _respelt(units, tuple(names[first] for first in firsts), centres[firsts], physical[spelt])
        models = _tied_models(models, units.names, centres[firsts], states[firsts], np.array(parents), tied)
        return replace(earlier, units=replace(units, contexts=contexts), models=models)


def in_context(spellings: Ragged) -> NDArray[np.int32]:
    """(symbols, 3): each symbol of each row between its neighbours."""
    before, after = np.roll(spellings.values, 1), np.roll(spellings.values, -1)
    before[spellings.offsets[:-1]] = after[spellings.offsets[1:] - 1] = EDGE
    return np.column_stack([before, spellings.values, after])


def triphone_names(triphones: NDArray, names: Sequence[str]) -> tuple[str, ...]:
    """As HTK writes them: ``b-l+uw``, or ``b+l`` and ``l-uw`` at the edges of a word."""
    return tuple(
        f"{names[before]}-" * (before != EDGE) + names[centre] + f"+{names[after]}" * (after != EDGE)
        for before, centre, after in triphones.tolist()
    )


def _respelt(units: Units, names: tuple[str, ...], parents: NDArray, spelt: NDArray) -> Units:
    """Units that each stand for one of ``parents``, and that spell the same pronunciations as ``spelt``."""
    count, spellings = len(names), replace(units.lexicon.pronunciations, values=spelt.astype(np.int32))
    lexicon = replace(units.lexicon, pronunciations=spellings, pauses=(count + 1, count), silence=count)
    return Units(names, units.sizes[[*parents, -1]], units.phonemes[parents], lexicon)


def _aligned_moments(data: TrainingSet, earlier: Trained, centres: NDArray, spelt: NDArray) -> trees.Moments:
    """Of each state of each triphone, by an alignment with the context-free models."""
    models, units, features = earlier.models, earlier.units, data.features(earlier.steps)
    rows, untied = [*centres, units.silence, units.short_pause], _respelt(units, ("",) * len(centres), centres, spelt)
    copies = replace(
        models, names=(*untied.names, "sil", "sp"), states=models.states[rows], transitions=models.transitions[rows]
    )
    by_state = StateModels.of(copies, untied.lexicon)
    states = by_state.frame_models(data.batch(earlier.steps), features, data.sentences)
    speech = (states >= 0) & (states < by_state.speech)
    return trees.moments_by_class(features.values[speech], states[speech], by_state.speech)


def _clustered_answers(triphones: NDArray, moments: trees.Moments, count: int) -> NDArray[np.bool_]:
    """Is the neighbour an edge, or one of some units that look alike in the state that touches this unit?"""
    answers = []
    for side, touching in (0, -1), (2, 0):
        own = trees.sums_by_class(moments[:, touching], triphones[:, 1], count)
        neighbours = triphones[:, side]
        answers += [[neighbours == EDGE], trees.similar_sets(own)[:, neighbours] & (neighbours != EDGE)]
    return np.concatenate(answers)


def _given_answers(questions: Sequence[Sequence[str]], vocabulary: Vocabulary, spelt: NDArray) -> NDArray[np.bool_]:
    """Patterns are matched with phonemes. A triphone of classes answers as most of its triphones of phonemes do."""
    pairs = np.unique(np.column_stack([spelt, in_context(vocabulary.pronunciations)]), axis=0)
    has_case = len({phoneme.lower() for phoneme in vocabulary.phonemes}) < len(vocabulary.phonemes)
    plain = str if has_case else str.lower
    names, matches = [*map(plain, triphone_names(pairs[:, 1:], vocabulary.phonemes))], {}
    for pattern in {pattern for patterns in questions for pattern in patterns}:
        wildcards = plain(pattern).replace("[", "[[]")
        matches[pattern] = np.array([fnmatchcase(name, wildcards) for name in names])
    said = [np.any([matches[pattern] for pattern in patterns], axis=0) for patterns in questions]
    if not np.any(said):
        raise HtkwrapError(
            f"model.questions: no pattern matches any of the dictionary's triphones, such as {names[len(names) // 2]}. "
            "Use the same symbols in both."
        )
    return np.array([2 * np.bincount(pairs[:, 0], own) >= np.bincount(pairs[:, 0]) for own in said])


def _tied_models(
    models: ModelSet, names: Sequence[str], centres: NDArray, states: NDArray, parents: NDArray, moments: trees.Moments
) -> ModelSet:
    """Each tied state also counts one frame of its parent's, which is all that one with no frames has."""
    silent = np.unique(models.states[-2])
    pauses = np.where(models.states[-2:] >= 0, len(parents) + np.searchsorted(silent, models.states[-2:]), -1)
    weights, means, variances = (each[[*parents, *silent]] for each in (models.weights, models.means, models.variances))
    prior = trees.moments_of(np.ones(len(parents)), *(each[parents] for each in as_one_gaussian(models)))
    mean, variance = trees.gaussians(moments + prior)
    weights[: len(parents)] = np.arange(weights.shape[1]) == 0
    means[: len(parents), 0], variances[: len(parents), 0] = mean, np.maximum(variance, models.variance_floor)
    states, transitions = np.vstack([states, pauses]).astype(np.int32), models.transitions[[*centres, -2, -1]]
    return ModelSet((*names, "sil", "sp"), states, transitions, weights, means, variances, models.variance_floor)
