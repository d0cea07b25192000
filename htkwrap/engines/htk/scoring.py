"""Counts and confusions from HResults."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.htk.folder import Call, JobFolder
from htkwrap.errors import HtkwrapError
from htkwrap.formats.hresults import parse_hresults
from htkwrap.ragged import Ragged

MAX_LABELS = 200
"""HResults prints no larger matrix."""
MAX_CELL = 999
"""Larger counts touch their neighbours."""

_COUNTS = re.compile(r"^u(\d+)\.rec:.*\[H= *(\d+), D= *(\d+), S= *(\d+), I= *(\d+), N= *\d+\]", re.MULTILINE)


def score(folder: JobFolder, references: Ragged, hypotheses: Ragged) -> NDArray[np.int64]:
    """HResults skips an empty hypothesis and refuses an empty reference, so those are counted here."""
    counts = np.zeros((len(references), 4), np.int64)
    counts[:, 1], counts[:, 3] = references.lengths, hypotheses.lengths
    if rows := _scorable(references, hypotheses):
        names = {label: f"w{label}" for label in np.union1d(references.values, hypotheses.values).tolist()}
        call = _hresults(folder, "score", "-f", references, hypotheses, rows, names)
        found = np.array(_COUNTS.findall(call.log), np.int64).reshape(-1, 5)
        if found[:, 0].tolist() != rows or (found[:, 1:4].sum(axis=1) != references.lengths[rows]).any():
            raise call.failure(f"It did not score each of the {len(rows)} utterances in full.")
        counts[rows] = found[:, 1:]
    return counts


def confusions(folder: JobFolder, references: Ragged, hypotheses: Ragged, labels: int) -> NDArray[np.int64]:
    matrix = np.zeros((labels, labels), np.int64)
    for rows, used in _legible_batches(references, hypotheses):
        # With few enough labels, their names hold their own numbers.
        names = {label: f"m{label if labels <= 1000 else place}" for place, label in enumerate(used)}
        call = _hresults(folder, "confusions", "-p", references, hypotheses, rows, names)
        runs = parse_hresults(call.log, str(call.output(call.log_name)))
        scored = [run.hits + run.deletions + run.substitutions for run in runs if run.cells is not None]
        if scored != [references.lengths[rows].sum()]:
            raise call.failure(f"It did not print one matrix of all {len(rows)} utterances.")
        matrix[np.ix_(used, used)] += runs[0].matrix(list(names.values()))
    return matrix


def _scorable(references: Ragged, hypotheses: Ragged) -> list[int]:
    return np.flatnonzero((references.lengths > 0) & (hypotheses.lengths > 0)).tolist()


def _legible_batches(references: Ragged, hypotheses: Ragged) -> Iterator[tuple[list[int], list[int]]]:
    """Utterances, and the labels in them, few enough for a matrix whose cells stay apart."""
    rows: list[int] = []
    bounds: Counter[int] = Counter()  # no count in a label's row or column is larger
    for row in _scorable(references, hypotheses):
        own = Counter(references[row].tolist()) | Counter(hypotheses[row].tolist())
        if len(own) > MAX_LABELS:
            raise HtkwrapError(
                f"An utterance and its hypothesis have {len(own)} different units, and HResults' matrix holds "
                f"{MAX_LABELS}. Split the utterance, or use --engine builtin."
            )
        together = bounds + own
        if rows and (len(together) > MAX_LABELS or max(together.values()) > MAX_CELL):
            yield rows, sorted(bounds)
            rows, together = [], own
        rows.append(row)
        bounds = together
    if rows:
        yield rows, sorted(bounds)


def _hresults(
    folder: JobFolder,
    purpose: str,
    option: str,
    references: Ragged,
    hypotheses: Ragged,
    rows: Sequence[int],
    names: dict[int, str],
) -> Call:
    step = folder.step(purpose)
    reference, hypothesis = (
        folder.write_labels(
            f"{step}/{name}", ((f"u{row}", [names[n] for n in side[row].tolist()]) for row in rows), suffix
        )
        for name, side, suffix in (("reference.mlf", references, "lab"), ("hypothesis.mlf", hypotheses, "rec"))
    )
    label_list = folder.write_list(f"{step}/labels", names.values())
    return folder.run("scoring", step, "HResults", option, "-I", reference, label_list, hypothesis)
