"""Decision trees that tie the states of context-dependent models, as HHEd's TB does (Young, Odell and Woodland, 1994).

The *moments* of some frames are one row of 1 + 2 * dimensions: their count, their sums and their sums of squares.
The moments of a cluster are the sum of its members'.
"""

import numpy as np
from numpy.typing import NDArray

Moments = NDArray[np.float64]


def moments_by_class(frames: NDArray, classes: NDArray, count: int) -> Moments:
    """(count, 1 + 2 * dimensions) of (frames, dimensions), each of which is in one of ``count`` classes."""
    sums = (sums_by_class(each, classes, count) for each in (frames, np.square(frames, dtype=np.float64)))
    return np.column_stack([np.bincount(classes, minlength=count), *sums])


def sums_by_class(rows: NDArray, classes: NDArray, count: int) -> NDArray[np.float64]:
    from scipy.sparse import csc_array

    return csc_array((np.ones(len(rows)), classes, np.arange(len(rows) + 1)), (count, len(rows))) @ rows


def moments_of(counts: NDArray, means: NDArray, variances: NDArray) -> Moments:
    return counts[:, None] * np.column_stack([np.ones(len(counts)), means, variances + np.square(means)])


def gaussians(moments: Moments) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The means and the variances, (..., dimensions) each. They are 0 where there are no frames."""
    means, squares = np.split(moments[..., 1:] / np.maximum(moments[..., :1], 1e-30), 2, axis=-1)
    return means, squares - np.square(means)


def log_likelihood(moments: Moments) -> NDArray[np.float64]:
    """Of each row's frames under their own Gaussian, but for a constant a frame."""
    return -0.5 * moments[..., 0] * np.log(np.maximum(gaussians(moments)[1], 1e-30)).sum(axis=-1)


def tie(moments: Moments, answers: NDArray[np.bool_], threshold: float, least_frames: float) -> NDArray[np.int64]:
    """The cluster of each of some states. One with no frames goes where its answers lead.

    answers: (questions, states). threshold: what a split must gain in log-likelihood, and a merge must not lose.
    least_frames: what each side of a split must have (HHEd's RO).
    """
    leaves = _grown(np.arange(len(moments)), moments, answers, threshold, least_frames)
    clusters = np.empty(len(moments), np.int64)
    for number, members in enumerate(_merged(leaves, moments, threshold)):
        clusters[members] = number
    return clusters


def _grown(members: NDArray, moments: Moments, answers: NDArray, threshold: float, least: float) -> list[NDArray]:
    """The leaves below a node, which splits by the first of the questions that gain most."""
    whole, yes = moments[members].sum(axis=0), answers[:, members] @ moments[members]
    gains = log_likelihood(yes) + log_likelihood(whole - yes) - log_likelihood(whole)
    gains[np.minimum(yes[:, 0], whole[0] - yes[:, 0]) < max(least, 1e-6)] = -np.inf
    if gains.max(initial=-np.inf) <= threshold:
        return [members]
    said = answers[np.argmax(gains > gains.max() - 1e-6), members]
    return [leaf for side in (said, ~said) for leaf in _grown(members[side], moments, answers, threshold, least)]


def _merged(leaves: list[NDArray], moments: Moments, threshold: float) -> list[NDArray]:
    """Each leaf in turn takes in the later leaf that costs least to join, if that costs less than ``threshold``."""
    clusters = []
    while leaves:
        clusters.append(leaves.pop(0))
        if leaves:
            losses = _losses(moments[clusters[-1]].sum(axis=0), np.array([moments[own].sum(axis=0) for own in leaves]))
            if losses.min() < threshold:
                clusters[-1] = np.concatenate([clusters[-1], leaves.pop(int(losses.argmin()))])
    return clusters


def _losses(ours: Moments, theirs: Moments) -> NDArray[np.float64]:
    return log_likelihood(ours) + log_likelihood(theirs) - log_likelihood(ours + theirs)


def similar_sets(moments: Moments) -> NDArray[np.bool_]:
    """(sets, units): each unit alone, and each set that comes of merging the two which lose least, again and again."""
    sets = np.eye(len(moments), dtype=np.bool_)
    live = sets[moments[:, 0] > 0]
    while len(live) > 1:
        own = live @ moments
        losses = _losses(own[:, None], own[None]) + np.diag(np.full(len(own), np.inf))
        pair = list(np.unravel_index(losses.argmin(), losses.shape))
        live = np.vstack([np.delete(live, pair, axis=0), live[pair].any(axis=0)])
        sets = np.vstack([sets, live[-1]])
    return sets
