"""Utterances that hold the same recording, in whole or in part. A fold must not train on one and test on the other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Utterance

# A copy that was encoded again keeps the fine detail of its changes from frame to frame, and another take does not.
# Short takes are more often alike by chance, so the least correlation depends on the number of values compared.
_LEAST_CORRELATIONS = {1000: 0.8, 400: 0.85, 48: 0.995}
_LEAST_AGREEMENT = 0.65  # the share of changes with the same sign, which one large jump in both clips can't raise
_MOST_COMPARED = 5000  # where more clips have one shape, only those with the same words are compared
_RUN_FRAMES, _RUN_VALUES = 3, 48  # a run of equal frames must be this long to be no coincidence
_MOST_SHARING = 16  # a run that more utterances have is a title or a placeholder, not speech
_BLOCK = 1024


def find_copies(utterances: Sequence[Utterance]) -> dict[int, int]:
    """For each utterance with the words and the frames of an earlier one, exactly or nearly, the first such one."""
    originals: dict[int, int] = {}
    for rows in _grouped(utterances, range(len(utterances)), lambda each: (each.words, each.features.frames.shape)):
        for first, *others in _alike(utterances, rows):
            originals |= dict.fromkeys(others, first)
    return dict(sorted(originals.items()))


def find_overlaps(utterances: Sequence[Utterance]) -> dict[int, set[int]]:
    """For each utterance that shares frames with others, those others."""
    copies = []
    for shaped in _grouped(utterances, range(len(utterances)), lambda each: each.features.frames.shape):
        parts = [shaped] if len(shaped) <= _MOST_COMPARED else _grouped(utterances, shaped, lambda each: each.words)
        copies += [group for rows in parts for group in _alike(utterances, rows)]
    overlaps = defaultdict(set)
    for group in (*copies, *_spans(utterances), *_runs(utterances)):
        for one, other in combinations(group, 2):
            overlaps[one].add(other)
            overlaps[other].add(one)
    return dict(overlaps)


def _grouped(
    utterances: Sequence[Utterance], rows: Iterable[int], key: Callable[[Utterance], Hashable]
) -> list[list[int]]:
    """The groups of two or more rows with one key. A single frame says too little to be compared."""
    groups = defaultdict(list)
    for row in rows:
        if len(utterances[row].features.frames) > 1:
            groups[key(utterances[row])].append(row)
    return [group for group in groups.values() if len(group) > 1]


def _alike(utterances: Sequence[Utterance], rows: Sequence[int]) -> list[list[int]]:
    """The groups of these rows, whose frames have one shape, that are one recording."""
    equal = defaultdict(list)
    for row in rows:
        equal[utterances[row].features.frames.tobytes()].append(row)
    groups = list(equal.values())
    clips = [utterances[group[0]].features.frames for group in groups]
    firsts = list(range(len(groups)))
    if (least := _least_correlation(clips[0][1:].size)) < 1:
        details = np.array([_detail(np.diff(clip, axis=0)) for clip in clips])
        for start in range(0, len(clips), _BLOCK):
            close = np.tril(details[start : start + _BLOCK] @ details[: start + _BLOCK].T > least, start - 1)
            for own in (start + np.flatnonzero(close.any(axis=1))).tolist():
                earlier = np.flatnonzero(close[own - start]).tolist()
                firsts[own] = next((firsts[other] for other in earlier if _is_copy(clips[own], clips[other])), own)
    joined: dict[int, list[int]] = defaultdict(list)
    for first, group in zip(firsts, groups, strict=True):
        joined[first] += group
    return [sorted(group) for group in joined.values() if len(group) > 1]


def _is_copy(one: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    """Whether two clips are alike where both move. Padding, and a jump that they share, are no evidence."""
    changes = np.diff([one, other], axis=1)
    moving = np.count_nonzero(changes, axis=2).min(axis=0) > 0
    moving[np.abs(changes).sum(axis=(0, 2)).argmax()] = False
    changes = changes[:, moving]
    if (least := _least_correlation(changes[0].size)) == 1:
        return False
    signs = np.sign(changes).prod(axis=0)
    agree = np.sum(signs > 0) > _LEAST_AGREEMENT * np.count_nonzero(signs)
    return bool(agree and _detail(changes[0]) @ _detail(changes[1]) > least)


def _detail(changes: NDArray[np.float32]) -> NDArray[np.float32]:
    """(frames, columns) changes as a unit vector in which each column counts alike. A steady drift counts nothing."""
    centred = changes - changes.mean(axis=0, dtype=np.float64)
    flat = (centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)).ravel()
    return (flat / max(float(np.linalg.norm(flat)), 1e-30)).astype(np.float32)


def _least_correlation(values: int) -> float:
    """1 where there are so few values that only an exact copy counts."""
    return next((least for fewest, least in _LEAST_CORRELATIONS.items() if values >= fewest), 1)


def _spans(utterances: Sequence[Utterance]) -> Iterator[list[int]]:
    """Pairs that are parts of one file, and have more than half a frame in common."""
    parts = defaultdict(list)
    for row, utterance in enumerate(utterances):
        parts[utterance.source].append((*(utterance.span_seconds or (0, np.inf)), row))
    for spans in parts.values():
        running: list[tuple[float, int]] = []
        for start, end, row in sorted(spans):
            slack = 0.5 / (utterances[row].features.frame_rate or 25)
            running = [(last, other) for last, other in running if last > start + slack]
            yield from ([other, row] for _, other in running)
            running.append((end, row))


def _runs(utterances: Sequence[Utterance]) -> set[tuple[int, ...]]:
    """Groups that have a run of exactly the same frames, as cuts of one recording have in files of their own."""
    hashes = [_run_hashes(utterance.features.frames) for utterance in utterances]
    found, owners = np.concatenate(hashes), np.repeat(np.arange(len(hashes)), [*map(len, hashes)])
    ordered = np.sort(found)
    repeated = np.isin(found, ordered[1:][ordered[1:] == ordered[:-1]])
    sharing = defaultdict(set)
    for value, owner in zip(found[repeated].tolist(), owners[repeated].tolist(), strict=True):
        sharing[value].add(owner)
    return {tuple(sorted(group)) for group in sharing.values() if 1 < len(group) <= _MOST_SHARING}


def _run_hashes(frames: NDArray[np.float32]) -> NDArray[np.uint64]:
    """A hash of each run of frames. A frame that repeats the one before it, as a still picture's do, is skipped."""
    if not frames.size:
        return np.empty(0, np.uint64)
    length = max(_RUN_FRAMES, -(-_RUN_VALUES // frames.shape[1]))
    factors = _factors(max(frames.shape[1], length))
    single = np.ascontiguousarray(frames).view(np.uint32) @ factors[: frames.shape[1]]
    single = single[np.append(True, single[1:] != single[:-1])]
    single ^= single >> np.uint64(29)
    return np.correlate(single, factors[:length]) if len(single) >= length else single[:0]


@cache
def _factors(count: int) -> NDArray[np.uint64]:
    return np.random.PCG64(0).random_raw(count) | np.uint64(1)
