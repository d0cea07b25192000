"""Which columns of a tracker's table are features, and which are its counters, clocks and flags."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Role = Literal["feature", "counter", "clock", "success", "failure", "confidence", "visibility", "point", "flag", "id"]

_HEADINGS: dict[Role, str] = {
    "counter": r"frames?_?(?:no|nr|num|number|id|idx|index|count)?|index|idx|unnamed_0",
    "clock": r"(?:frame_?|video_?)?time(?:_?stamps?)?_?(?:s|secs?|seconds|ms|msec|us|ns)?",
    "success": r"(?:is_?|face_?|tracking_?)?(?:success|valid|detected|tracked|found|present|ok)|has_?face",
    "failure": r"(?:is_|face_)?(?:lost|failed|missing)",
    "confidence": r"(?:face_|detection_|tracking_)?(?:confidence|conf)|face_?score",
    "visibility": r"(?:.*_)?(?:likelihood|visibility|presence|confidence)(?:_?\d+)?",
    "point": r"(?:landmark|point|keypoint)_?(?:id|idx|index|no)?",
    "flag": r"au\d+_c",
    "id": r"(?:face|person|track|speaker|subject|clip|video)_?(?:id|idx|index)|id|fps|frame_?(?:width|height)",
}
_CLOCK_LIKE = re.compile(r"(?:.*_)?(?:t|ts|pts|s|secs?|seconds|ms|millis|milliseconds)|.*(?:time|stamp|clock).*")
LEAST_ROWS = 12
"""In fewer rows than this, a feature may look like a counter or a flag by chance."""


@dataclass(frozen=True, eq=False)
class FrameTable:
    """(rows, columns) numbers as a file has them. ``names`` are empty if no header tells the columns apart.

    headings: each column's names in all the header's rows. text: the names of the columns of words, which are gone.
    """

    path: Path
    values: NDArray[np.float64]
    names: tuple[str, ...] = ()
    headings: tuple[tuple[str, ...], ...] = ()
    text: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names or tuple(f"column {number + 1}" for number in range(self.values.shape[1]))


def find_roles(tables: Sequence[FrameTable], features: Collection[str] | None = None) -> dict[str, Role]:
    """The role of each column of tables that have the same columns, by its heading or else by its values in them all.

    ``features`` are the columns that a model was trained on, which are not judged again.
    """
    first, roles = tables[0], dict[str, Role]()
    for label, headings in zip(first.labels, first.headings or [()] * len(first.labels), strict=True):
        plain = [re.sub(r"[\W_]+", "_", heading).strip("_") for heading in headings]
        known = (role for role, pattern in _HEADINGS.items() if any(re.fullmatch(pattern, each) for each in plain))
        roles[label] = "feature" if label in (features or ()) else next(known, "feature")
    # A model that was trained on nameless columns kept them all.
    if sum(len(table.values) for table in tables) < LEAST_ROWS or (
        features is not None and not features and not first.names
    ):
        return roles
    judged, binary, rising, whole = dict(roles), set(roles), set(roles), set(roles)
    for table in tables:
        values, labels = table.values, np.array(table.labels)
        binary &= set(labels[((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)])
        with np.errstate(all="ignore"):
            never_falls = np.flatnonzero((np.diff(values, axis=0) >= 0).all(axis=0))
            if len(values) > 3:
                rising &= {labels[column] for column in never_falls if _rises_steadily(values[:, column])}
        whole &= set(labels[(values == values.round()).all(axis=0)])
    for label in (label for label, role in roles.items() if role == "feature" and label not in (features or ())):
        if label in binary and (
            first.names or any(np.ptp(table.values[:, first.labels.index(label)]) for table in tables)
        ):
            judged[label] = "flag"
        elif label in rising and any(len(table.values) > 3 for table in tables):
            named_clock = _CLOCK_LIKE.fullmatch(re.sub(r"\W+", "_", label).strip("_"))
            judged[label] = "clock" if named_clock or label not in whole else "counter"
    return judged if "feature" in judged.values() else roles


def _rises_steadily(values: NDArray[np.float64]) -> bool:
    """Whether most of a column's steps are alike, or it keeps close to a straight line, as a webcam's clock does."""
    steps = np.diff(values)
    steps = steps[steps > 0]
    return len(steps) > 2 and bool(
        np.mean(abs(steps / np.median(steps) - 1) < 0.4) >= 0.7
        or np.corrcoef(values, np.arange(len(values)))[0, 1] > 0.995
    )
