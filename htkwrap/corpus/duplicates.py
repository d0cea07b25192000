"""Utterances that hold the same recording, in whole or in part. A fold must not train on one and test on the other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Utterance

# A copy that was encoded again keeps the fine detail of its changes from frame to frame, and another take does not.
_LEAST_CORRELATION, _LEAST_VALUES = 0.9, 400
_RUN_FRAMES, _RUN_VALUES = 3, 48  # a run of equal frames must be this long to be no coincidence
_MOST_SHARING = 16  # a run that more utterances have is a title or a placeholder, not speech
_BLOCK = 1024


def find_copies(utterances: Sequence[Utterance]) -> dict[int, int]:
    """For each utterance with the words and the frames of an earlier one, exactly or nearly, the first such one."""
    alike = defaultdict(list)
    for row, utterance in enumerate(utterances):
        if len(utterance.features.frames) > 1:
            alike[utterance.words, utterance.features.frames.shape].append(row)
    originals: dict[int, int] = {}
    for rows in (rows for rows in alike.values() if len(rows) > 1):
        firsts = _first_alike(np.array([utterances[row].features.frames for row in rows]))
        originals |= {row: rows[first] for row, first in zip(rows, firsts, strict=True) if rows[first] != row}
    return dict(sorted(originals.items()))


def find_overlaps(utterances: Sequence[Utterance]) -> dict[int, set[int]]:
    """For each utterance that shares frames with others, those others."""
    copies = defaultdict(list)
    for row, original in find_copies(utterances).items():
        copies[original].append(row)
    overlaps = defaultdict(set)
    for group in (*([first, *rows] for first, rows in copies.items()), *_spans(utterances), *_runs(utterances)):
        for one, other in combinations(group, 2):
            overlaps[one].add(other)
            overlaps[other].add(one)
    return dict(overlaps)


def _first_alike(clips: NDArray[np.float32]) -> list[int]:
    """For each of (clips, frames, columns), the first that is the same recording."""
    changes = np.diff(clips, axis=1)
    if changes[0].size < _LEAST_VALUES:
        seen: dict[bytes, int] = {}
        return [seen.setdefault(clip.tobytes(), number) for number, clip in enumerate(clips)]
    changes /= np.maximum(changes.std(axis=(0, 1), dtype=np.float64), 1e-30)
    flat = changes.reshape(len(clips), -1)
    flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-30)
    firsts: list[int] = []
    for start in range(0, len(flat), _BLOCK):
        close = flat[start : start + _BLOCK] @ flat[: start + _BLOCK].T > _LEAST_CORRELATION
        for own, row in enumerate(close, start):
            firsts.append(firsts[first] if row[:own].any() and (first := int(row.argmax())) < own else own)
    return firsts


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
    factors = _FACTORS[: max(frames.shape[1], length)]
    single = np.ascontiguousarray(frames).view(np.uint32) @ factors[: frames.shape[1]]
    single = single[np.append(True, single[1:] != single[:-1])]
    single ^= single >> np.uint64(29)
    return np.correlate(single, factors[:length]) if len(single) >= length else single[:0]


_FACTORS = np.random.PCG64(0).random_raw(1 << 13) | np.uint64(1)
