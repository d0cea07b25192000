"""Models that are each trained on their own segments, whole words or time-marked phones, and reading with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import MIN_EXAMPLES, Engine, Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.bigram import bigram_network, word_loop
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import SILENCE, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.hmm.network import NULL, Network
from htkwrap.ragged import Ragged

LEAST_SELF_LOOP = 0.01
"""A state that no training segment stayed in must still be able to take a slower clip."""


@dataclass(frozen=True)
class SegmentDesign:
    """What training depends on, beyond its segments."""

    states: int
    mixtures: int
    variance_floor: float = 0.01
    frames_per_gaussian: int = 10
    rounds: Rounds = field(default_factory=Rounds)

    def affordable(self, frames: NDArray) -> NDArray[np.int64]:
        """The Gaussians a state for models with these numbers of training frames."""
        return np.clip(frames // (self.states * self.frames_per_gaussian), 1, self.mixtures).astype(np.int64)


@dataclass(frozen=True, eq=False)
class SegmentModels:
    """The models are of ``(frames - centre) / deviation``, since HInit's clusters and floor depend on the units.

    examples, stretched, mixtures: (models,) segments, those with fewer frames than states, and Gaussians a state.
    """

    models: ModelSet
    centre: NDArray[np.float32]
    deviation: NDArray[np.float32]
    examples: NDArray[np.int64]
    stretched: NDArray[np.int64]
    mixtures: NDArray[np.int64]


def train_segments(engine: Engine, segments: Ragged, labels: Sequence[str], design: SegmentDesign) -> SegmentModels:
    """A model for each label, sorted. One whose frames can't fill its Gaussians is trained again with one fewer."""
    names = sorted(set(labels))
    number_of = {name: number for number, name in enumerate(names)}
    numbers = np.array([number_of[label] for label in labels])
    centre, deviation = _moments(segments.values)
    prepared = _prepared(segments, centre, deviation, design.states)

    mixtures = design.affordable(np.bincount(numbers, segments.lengths))
    unit = np.ones(len(centre))
    models = flat_start(names, design.states, int(mixtures.max()), 0 * unit, unit, design.variance_floor)
    prototypes, wanted = models, np.ones(len(names), np.bool_)
    while wanted.any():
        counts = np.repeat(mixtures, design.states)[:, None]
        prototypes = replace(prototypes, weights=(np.arange(models.weights.shape[1]) < counts) / counts)
        rows = np.flatnonzero(wanted[numbers])
        chosen = prepared if wanted.all() else prepared.take(rows)
        fitted, sound = engine.fit_segments(chosen, numbers[rows], prototypes, design.rounds)
        models = _with(models, fitted, sound)
        wanted &= ~sound
        mixtures[wanted] -= 1
        if not mixtures.all():
            raise HtkwrapError(f"No model could be trained for {names[mixtures.argmin()]}. Check its clips' features.")
    examples = np.bincount(numbers)
    stretched = np.bincount(numbers[segments.lengths < design.states], minlength=len(names))
    return SegmentModels(_guarded(models, examples), centre, deviation, examples, stretched, mixtures)


def read(
    engine: Engine, trained: SegmentModels, clips: Ragged, network: Network, scale: float, penalties: Sequence[float]
) -> Iterator[list[list[str]]]:
    """For each penalty, the names of the models on each clip's best path."""
    models, count = trained.models, len(trained.models.names)
    batch = engine.load(_prepared(clips, trained.centre, trained.deviation, models.states.shape[1]))
    lexicon = Lexicon(Ragged(np.arange(count, dtype=np.int32), np.arange(count + 1)), np.arange(count + 1))
    for penalty in penalties:
        paths = batch.decode(models, lexicon, network, scale, penalty)
        yield [[models.names[word] for word in path.words] if path else [] for path in paths]


def one_of(count: int) -> Network:
    """Exactly one of the models."""
    models = np.arange(count, dtype=np.int32)
    sources = np.concatenate([np.zeros_like(models), models + 1])
    targets = np.concatenate([models + 1, np.full_like(models, count + 1)])
    words = np.concatenate([[NULL], models, [NULL]]).astype(np.int32)
    return Network(words, sources, targets, np.zeros(2 * count), 0, count + 1)


def any_of(names: Sequence[str], counted: Sequence[Sequence[str]] | None) -> Network:
    """Any run of the models: all equally likely, or weighted by a bigram of the ``counted`` runs."""
    if counted is None:
        return word_loop(len(names), with_silence=False)
    number_of = {name: number for number, name in enumerate(names)}
    network = bigram_network(Ragged.of([[number_of[name] for name in run] for run in counted]), len(names))
    return replace(network, words=np.where(network.words == SILENCE, NULL, network.words).astype(np.int32))


def stretch(segments: Ragged, least: int) -> Ragged:
    """Rows of fewer than ``least`` frames become that many, by linear interpolation from first frame to last."""
    old = segments.lengths
    if old.min() >= least:
        return segments
    new = np.maximum(old, least)
    step = np.arange(new.sum()) - np.repeat(np.cumsum(new) - new, new)
    whole, part = np.divmod(step * np.repeat(old - 1, new), np.repeat(new - 1, new))
    before = np.repeat(segments.offsets[:-1], new) + whole
    frames, between = segments.values.take(before, axis=0), np.flatnonzero(part)
    towards = segments.values[before[between] + 1] - frames[between]
    frames[between] += (part / np.repeat(new - 1, new))[between, None].astype(frames.dtype) * towards
    return Ragged.from_lengths(frames, new)


def _moments(frames: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Mean and standard deviation; 1 for a constant column's. Blocks of float64 stay in the processor's cache."""
    sums, squares = np.zeros((2, frames.shape[1]))
    for start in range(0, len(frames), 512):
        block = frames[start : start + 512] - frames[0].astype(np.float64)
        sums += np.ones(len(block)) @ block
        squares += np.einsum("td,td->d", block, block)
    variance = squares / len(frames) - (sums / len(frames)) ** 2
    deviation = np.sqrt(np.where(variance > 0, variance, 1))
    return (frames[0] + sums / len(frames)).astype(np.float32), deviation.astype(np.float32)


def _prepared(segments: Ragged, centre: NDArray, deviation: NDArray, states: int) -> Ragged:
    frames = segments.values - centre
    frames /= deviation
    return stretch(replace(segments, values=frames), states)


def _with(models: ModelSet, others: ModelSet, taken: NDArray[np.bool_]) -> ModelSet:
    """``models``, but for those ``taken`` from ``others``."""
    states = np.repeat(taken, models.states.shape[1])[:, None]
    return replace(
        models,
        transitions=np.where(taken[:, None, None], others.transitions, models.transitions),
        weights=np.where(states, others.weights, models.weights),
        means=np.where(states[..., None], others.means, models.means),
        variances=np.where(states[..., None], others.variances, models.variances),
    )


def _guarded(models: ModelSet, examples: NDArray[np.int64]) -> ModelSet:
    """Floor the self-loops. One or two examples say too little of their spread, so those models get the average."""
    transitions, variances = models.transitions.copy(), models.variances.copy()
    row = np.arange(1, models.states.shape[1] + 1)
    transitions[:, row, row] = np.maximum(transitions[:, row, row], LEAST_SELF_LOOP)
    transitions[:, row, row + 1] = 1 - transitions[:, row, row]
    weights = models.weights * np.repeat(examples, len(row))[:, None]
    average = np.einsum("sm,smd->d", weights, variances) / weights.sum()
    variances[np.repeat(examples < MIN_EXAMPLES, len(row))] = average
    return replace(models, transitions=transitions, variances=variances)
