"""Adapting a trained recogniser to a new speaker, from a few clips whose words are known.

A speaker who is much like the old ones needs only a linear transform (fMLLR). To a new face the old projection gives
frames that the old Gaussians can't even align, though they still hold most of what tells states apart. So the frames
are regressed on the old states' means, and each state gets a new Gaussian where the regression puts it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.engines.registry import make_engine
from htkwrap.evaluation.edit_distance import HIT, INSERTION, count_word_errors
from htkwrap.hmm import trees
from htkwrap.hmm.edits import as_one_gaussian
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recogniser.adaptation import SILENCE_WEIGHT, fitted_transform
from htkwrap.recogniser.alignment import frame_states
from htkwrap.recogniser.recogniser import Recogniser
from htkwrap.recogniser.steps import Projection

FOLDS = 5
LEAST_CLIPS = 2
_RANKS, _LAST_RANK = (3, 3, 5, 5, 10, 10), 20
"""The dimensions of each round's regression. A rough alignment supports only a few."""
_RIDGE = 10.0
"""The regression adds this, divided by sqrt(frames), to the variance of each standardised column."""
_PRIOR_FRAMES = 30  # the regression's mean counts as this many frames when a state's own mean is estimated
_MOVING_COLUMNS = 24
_SCALING = 3  # Gaussians from so few clips are less to be trusted against the network

Method = Callable[[Recogniser, Sequence[NDArray], Ragged], Recogniser]


@dataclass(frozen=True)
class Adapted:
    """accuracies: of each method, in cross-validation on the clips. held_out: the chosen one without ``rows``."""

    recogniser: Recogniser
    method: str
    accuracies: dict[str, float]
    held_out: Recogniser
    rows: range


def adapt(old: Recogniser, clips: Sequence[NDArray], sentences: Ragged) -> Adapted:
    """``clips`` are frames as a front end gives them. The method that reads held-out clips best is used."""
    old, count = replace(old, calibration=None), min(FOLDS, len(clips))
    folds, said = [range(first, len(clips), count) for first in range(count)], [_words(old, own) for own in sentences]
    net, firsts = dict.fromkeys(METHODS, 0), dict[str, Recogniser]()
    for rows in folds:
        others = [row for row in range(len(clips)) if row not in rows]
        for name, method in METHODS.items():
            tried = method(old, [clips[row] for row in others], sentences.take(others))
            paths = tried.best_paths(make_engine().load(tried.prepared([clips[row] for row in rows])))
            counts = count_word_errors([said[row] for row in rows], [_words(old, p.words if p else ()) for p in paths])
            net[name] += int((counts[:, HIT] - counts[:, INSERTION]).sum())
            firsts.setdefault(name, tried)
    best, total = max(net, key=net.__getitem__), sum(map(len, said))
    accuracies = {name: hits / total for name, hits in net.items()}
    return Adapted(METHODS[best](old, clips, sentences), best, accuracies, firsts[best], folds[0])


def transformed(old: Recogniser, clips: Sequence[NDArray], sentences: Ragged) -> Recogniser:
    step = fitted_transform(make_engine(), old.prepared(clips), old.models, old.lexicon, lambda _: sentences)
    return replace(old, steps=(*old.steps, step))


def regressed(old: Recogniser, clips: Sequence[NDArray], sentences: Ragged) -> Recogniser:
    """Each clip is aligned by a regression of the other clips, so that no wrong alignment confirms itself."""
    features = old.prepared(clips)
    states, owners = _by_movement(old, clips, features, sentences), np.repeat(range(len(clips)), features.lengths)
    count = min(FOLDS, len(clips))
    for rank in _RANKS if count > 1 else ():
        aligned = states.copy()
        for fold in range(count):
            rows, own = np.arange(fold, len(clips), count), owners % count == fold
            step, models = _regression(old, features.values[~own], states[~own], rank, with_own_frames=False)
            frames = step(features.take(rows))
            found = frame_states(make_engine().load(frames), frames, sentences.take(rows), models, old.lexicon)
            aligned[own] = np.where(found >= 0, found, states[own])
        states = aligned
    step, models = _regression(old, features.values, states, _LAST_RANK, with_own_frames=True)
    return replace(old, steps=(*old.steps, step), models=models, scale=_SCALING * old.scale)


METHODS: dict[str, Method] = {"a transform": transformed, "a regression": regressed, "no change": lambda old, *_: old}
"""The first wins a tie."""


def _words(old: Recogniser, numbers: Sequence[int] | NDArray) -> list[str]:
    return [word for number in numbers if (word := old.vocabulary.words[number]) != SILENCE]


def _by_movement(old: Recogniser, clips: Sequence[NDArray], features: Ragged, sentences: Ragged) -> NDArray[np.int64]:
    """(frames,) a first alignment. States last as long as they used to, in the part of the clip that moves most."""
    models, lexicon, rows = old.models, old.lexicon, []
    spread = np.concatenate(clips)[:, :_MOVING_COLUMNS].std(axis=0) + 1e-12
    for clip, count, words in zip(clips, features.lengths, sentences, strict=True):
        units = lexicon.pronunciations.take(lexicon.first[words]).values
        unit, place = np.nonzero(models.states[units] >= 0)
        ends = np.cumsum(1 / np.maximum(1 - models.transitions[units[unit], place + 1, place + 1], 0.03))
        length = count if lexicon.silence is None else min(int(ends[-1]), count)
        speeds = np.linalg.norm(
            np.diff(clip[:, :_MOVING_COLUMNS], axis=0, prepend=clip[:1, :_MOVING_COLUMNS]) / spread, axis=1
        )
        speeds = np.minimum(speeds, np.quantile(speeds, 0.8))[np.arange(count) * len(clip) // count]
        start = int(np.convolve(speeds, np.ones(length), "valid").argmax())
        states = np.full(count, models.states[lexicon.silence or 0, 0], np.int64)
        places = np.searchsorted(ends / ends[-1], (np.arange(length) + 0.5) / length)
        states[start : start + length] = models.states[units[unit], place][places]
        rows.append(states)
    return np.concatenate(rows)


def _regression(
    old: Recogniser, frames: NDArray, states: NDArray, rank: int, with_own_frames: bool
) -> tuple[Projection, ModelSet]:
    """A projection of (frames, dimensions) to ``rank`` dimensions of variance 1 within states, and its models."""
    (targets, old_variances), silent = as_one_gaussian(old.models), np.zeros(len(old.models.weights), np.bool_)
    if old.lexicon.silence is not None:
        silent[np.setdiff1d(old.models.states[old.lexicon.silence], [-1])] = True
        targets[silent] = targets[silent].mean(axis=0)
    weights = np.where(silent, SILENCE_WEIGHT, 1)
    shares = weights * np.bincount(states, minlength=len(weights))
    ridge, weights, shares = _RIDGE / np.sqrt(shares.sum()), weights / shares.sum(), shares / shares.sum()
    centre = weights[states] @ frames
    x = frames - centre
    deviation = np.sqrt(np.maximum(np.einsum("td,td->d", x, x) / len(x) - np.square(x.mean(axis=0)), 0)) + 1e-12
    sums = trees.sums_by_class(x, states, len(shares)) * weights[:, None] / deviation
    x *= np.sqrt(weights)[states, None]
    spread = x.T @ x / np.outer(deviation, deviation)
    targets = (targets - shares @ targets) / np.sqrt(old_variances[~silent].mean(axis=0))
    cross = sums.T @ targets
    matrix = np.linalg.solve(spread + ridge * np.eye(len(centre)), cross)
    best = np.linalg.eigh(cross.T @ matrix)[1][:, ::-1][:, :rank]
    matrix, targets, size = matrix @ best, targets @ best, best.shape[1]
    sums = sums @ matrix
    means = targets @ np.linalg.solve(targets.T * shares @ targets + 1e-6 * np.eye(size), targets.T @ sums)
    within = matrix.T @ spread @ matrix - sums.T @ means - means.T @ sums + means.T * shares @ means
    variances, directions = np.linalg.eigh(within + (0.1 * np.trace(within) / size + 1e-12) * np.eye(size))
    matrix, means = (each @ (directions / np.sqrt(variances)) for each in (matrix / deviation[:, None], means))
    variances = np.ones_like(means)
    if with_own_frames:
        moments = trees.moments_by_class((frames - centre) @ matrix, states, len(means))
        means = (moments[:, 1 : 1 + size] + _PRIOR_FRAMES * means) / (moments[:, :1] + _PRIOR_FRAMES)
        means[silent], spread = trees.gaussians(moments[silent].sum(axis=0))
        variances[silent] = np.maximum(spread, 1)
    step = Projection.of_one_frame(centre, matrix)
    parts = {"weights": np.ones((len(means), 1)), "means": means[:, None], "variances": variances[:, None]}
    return step, replace(old.models, variance_floor=np.ones(size), **parts)
