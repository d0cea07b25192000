"""HResults' alignment of hypotheses with references.

A substitution costs 10, an insertion or a deletion 7. Tracing back from the end, ties go to a hit or
substitution, then to a deletion. The work is whole-array NumPy across utterances, so nothing is compiled.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.ragged import Ragged

HIT, DELETION, SUBSTITUTION, INSERTION = range(4)
"""The steps of an alignment, and the columns of ``count_errors``."""
GAP = -1
"""In place of a label's number: the missing side of a deletion or an insertion."""
MAX_LABELS = 50_000
"""The most labels in one utterance. Time grows with the square of the length."""

_STOP = 4
_CELLS = 1 << 19  # the most cells of the table that are held at once
# Half of what pairing two labels saves over deleting one and inserting the other: (7 + 7 - cost) / 2.
_HIT_GAIN, _SUBSTITUTION_GAIN = 7, 2

Sentences = Sequence[Sequence[Hashable]]


def count_errors(references: Ragged, hypotheses: Ragged) -> NDArray[np.int64]:
    """(utterances, 4) hits, deletions, substitutions and insertions. An empty hypothesis is all deletions."""
    counts = np.zeros((len(references), 4), np.int64)
    for rows, steps in _batches(references, hypotheses):
        counts[rows] = np.stack([(steps == kind).sum(axis=0) for kind in range(4)], axis=1)
    return counts


def align(references: Ragged, hypotheses: Ragged) -> tuple[Ragged, Ragged]:
    """Both sides with ``GAP`` put in, so that their rows are equally long and pair up."""
    order, lengths, parts = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0, np.uint8)]
    for rows, steps in _batches(references, hypotheses):
        forwards = steps[::-1].T
        taken = forwards != _STOP
        order.append(rows)
        lengths.append(taken.sum(axis=1))
        parts.append(forwards[taken])
    path = Ragged.from_lengths(np.concatenate(parts), np.concatenate(lengths)).take(np.argsort(np.concatenate(order)))
    said, read = np.full((2, len(path.values)), GAP, np.int32)
    said[path.values != INSERTION] = references.values
    read[path.values != DELETION] = hypotheses.values
    return Ragged(said, path.offsets), Ragged(read, path.offsets)


def confusions(references: Ragged, hypotheses: Ragged, labels: int) -> NDArray[np.int64]:
    """(labels, labels) counts of true label (row) recognised as label (column), hits included."""
    said, read = (side.values.astype(np.int64) for side in align(references, hypotheses))
    cells = (said * labels + read)[(said != GAP) & (read != GAP)]
    return np.bincount(cells, minlength=labels * labels).reshape(labels, labels)


def count_word_errors(references: Sentences, hypotheses: Sentences) -> NDArray[np.int64]:
    """``count_errors`` for sentences of strings."""
    return count_errors(*number_words(references, hypotheses)[:2])


def align_words(
    references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]]
) -> list[list[tuple[str | None, str | None]]]:
    """For each sentence its (said, read) pairs, with None for the missing side."""
    numbered_references, numbered_hypotheses, words = number_words(references, hypotheses)
    said, read = align(numbered_references, numbered_hypotheses)
    names = [*words, None]
    pairs = [(names[a], names[b]) for a, b in zip(said.values.tolist(), read.values.tolist(), strict=True)]
    return [pairs[start:end] for start, end in pairwise(said.offsets.tolist())]


def number_words(references: Sentences, hypotheses: Sentences) -> tuple[Ragged, Ragged, list]:
    """Both sides as numbers, and the word that each number stands for."""
    rows, words = number_sentences(chain(references, hypotheses))
    first, second = rows.offsets[: len(references) + 1], rows.offsets[len(references) :]
    return Ragged(rows.values[: second[0]], first), Ragged(rows.values[second[0] :], second - second[0]), words


def number_sentences(sentences: Iterable[Iterable[Hashable]]) -> tuple[Ragged, list]:
    """Rows of numbers, and the word that each number stands for."""
    numbers: defaultdict[Hashable, int] = defaultdict(lambda: len(numbers))
    number, values, offsets = numbers.__getitem__, list[int](), [0]
    for words in sentences:
        values += map(number, words)
        offsets.append(len(values))
    return Ragged(np.fromiter(values, np.int32, len(values)), np.array(offsets, np.int64)), list(numbers)


def _batches(references: Ragged, hypotheses: Ragged) -> Iterator[tuple[NDArray[np.int64], NDArray[np.uint8]]]:
    """Batches of utterances of about the same length, each with its alignments.

    These are (steps, utterances), run from the last step to the first, and are padded with ``_STOP``.
    """
    if len(references) != len(hypotheses):
        raise ValueError(f"Found {len(references)} references and {len(hypotheses)} hypotheses; expected as many.")
    said, read = references.lengths, hypotheses.lengths
    longer = np.maximum(said, read)
    if longer.max(initial=0) > MAX_LABELS:
        raise HtkwrapError(
            f"Utterance {longer.argmax() + 1} has {longer.max():,} labels; scoring takes up to {MAX_LABELS:,}. "
            "Split it into sentences."
        )
    order = np.argsort(-longer, kind="stable")
    while len(order):
        count = max(1, _CELLS // int(longer[order[0]] + 1) ** 2)
        rows, order = order[:count], order[count:]
        yield rows, _trace(_columns(references, rows), _columns(hypotheses, rows), said[rows], read[rows])


def _columns(labels: Ragged, rows: NDArray[np.int64]) -> NDArray:
    """These rows as (longest, utterances). Shorter ones are padded with whatever follows, which is never read."""
    starts = labels.offsets[rows]
    longest = (labels.offsets[rows + 1] - starts).max()
    return labels.values.take(np.arange(longest)[:, None] + starts, mode="clip")


def _trace(said: NDArray, read: NDArray, row: NDArray[np.int64], column: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Walk each utterance from (row, column) back to the origin.

    A table too large to hold is cut into strips, which are filled a second time from their top rows.
    """
    width, count = len(read) + 1, len(row)
    height = max(1, _CELLS // (width * count), isqrt(len(said)))
    starts = range(0, max(1, len(said)), height)
    tops = [np.zeros((width, count), np.int16 if len(said) * _HIT_GAIN < 1 << 15 else np.int32)]
    for start in starts[:-1]:
        tops.append(_fill(said[start : start + height], read, tops[-1])[0][-1].copy())
    back = np.array([width + 1, width, width + 1, 1, 0]) * count
    taken = [np.full(count, _STOP, np.uint8)]
    for start in reversed(starts):
        steps = _steps(*_fill(said[start : start + height], read, tops.pop()))
        steps[0, 1:] = _STOP if start else INSERTION
        cell = (np.maximum(row - start, 0) * width + column) * count + np.arange(count)
        while (step := steps.take(cell)).tobytes() != taken[0].tobytes():
            taken.append(step)
            cell -= back.take(step)
        row, column = np.minimum(row, start), cell // count % width
    return np.array(taken)


def _fill(said: NDArray, read: NDArray, top: NDArray) -> tuple[NDArray, NDArray]:
    """best[i, j] = max(best[i - 1, j - 1] + gain[i - 1, j - 1], best[i - 1, j], best[i, j - 1]), and the gains."""
    gain = (said[:, None] == read).astype(top.dtype)
    gain *= _HIT_GAIN - _SUBSTITUTION_GAIN
    gain += _SUBSTITUTION_GAIN
    best = np.zeros((len(said) + 1, *top.shape), top.dtype)
    best[0] = top
    for above, here, gained in zip(best[:-1], best[1:, 1:], gain, strict=True):
        np.maximum(above[:-1] + gained, above[1:], out=here)
        if here.shape[1] < 200:
            np.maximum.accumulate(here, axis=0, out=here)
        else:  # accumulate does not vectorise across utterances
            for left, cells in pairwise(here):
                np.maximum(left, cells, out=cells)
    return best, gain


def _steps(best: NDArray, gain: NDArray) -> NDArray[np.uint8]:
    """The step that leads into each cell."""
    steps = np.full(best.shape, DELETION, np.uint8)
    steps[0] = _STOP
    inner = best[1:, 1:]
    paired = inner == best[:-1, :-1] + gain
    # HIT 0, DELETION 1, SUBSTITUTION 2, INSERTION 3: the low bit says unpaired, the high bit which of the two.
    high = (paired & (gain == _SUBSTITUTION_GAIN)) | (~paired & (inner != best[:-1, 1:]))
    steps[1:, 1:] = high.view(np.uint8) * 2 + (~paired).view(np.uint8)
    return steps
