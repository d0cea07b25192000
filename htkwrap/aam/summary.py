"""The tracking summary: a table with the worst clips first, and a sheet of their worst frames."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from htkwrap.aam.extraction import Outcome
from htkwrap.aam.model import to_complex
from htkwrap.formats.tables import write_table
from htkwrap.formats.video import read_frames

WORST_CLIPS = 12
_MOST_LISTED = 10
_COLUMNS = "speaker clip used frames lost missing damaged longest_gap_seconds median_residual worst_residual reason"


def worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Unusable clips, then those with most bridged frames, then those with the highest residual."""

    def badness(outcome: Outcome) -> tuple[float, ...]:
        if not (outcome.track and outcome.verdict):
            return (2,)
        return bool(outcome.reason), outcome.verdict.lost + outcome.verdict.missing, outcome.track.residuals.max()

    return sorted(outcomes, key=badness, reverse=True)


def write_tracking_table(path: Path, outcomes: Sequence[Outcome]) -> None:
    write_table(path, _COLUMNS.split(), map(_row, worst_first(outcomes)))


def write_worst_frames(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Each of the worst clips at its highest residual; for a usable clip, among the frames that were kept."""
    from htkwrap.aam.pictures import face_tile, write_sheet

    tiles: list[Any] = []
    for outcome in worst_first(outcomes):
        track, verdict = outcome.track, outcome.verdict
        if track and verdict and len(tiles) < WORST_CLIPS:
            index = int(np.argmax(track.residuals * (verdict.good | bool(outcome.reason))))
            frame = next(islice(read_frames(outcome.clip), index, None))
            state = "unusable" if outcome.reason else f"{verdict.lost + verdict.missing} frames bridged"
            caption = f"{outcome.clip.name}: {state}\n{frame.seconds:.2f} s, residual {track.residuals[index]:.1f}"
            tiles.append(face_tile(frame.rgb(), to_complex(track.points[index]), caption, verdict.good[index]))
    if tiles:
        write_sheet(path, tiles, columns=4)


def tracking_digest(outcomes: Sequence[Outcome]) -> str:
    """A few lines for the terminal: the counts, and the unusable clips with their reasons."""
    used = [outcome.verdict for outcome in outcomes if outcome.verdict and not outcome.reason]
    bridged = [verdict.lost + verdict.missing for verdict in used]
    unusable = [f"  {outcome.clip}: {outcome.reason}." for outcome in outcomes if outcome.reason]
    lines = [
        f"Tracked {len(used)} of {len(outcomes)} clips; "
        f"{sum(bridged)} lost or missing frames were bridged in {np.count_nonzero(bridged)} of them."
    ]
    if unusable:
        lines += ["Unusable:", *unusable[:_MOST_LISTED]]
    if len(unusable) > _MOST_LISTED:
        lines.append(f"  and {len(unusable) - _MOST_LISTED} more.")
    return "\n".join(lines)


def _row(outcome: Outcome) -> list[object]:
    track, verdict = outcome.track, outcome.verdict
    figures: list[object] = [""] * 7
    if track and verdict:
        measures = verdict.longest_gap_seconds, np.median(track.residuals), track.residuals.max()
        figures = [len(track.seconds), verdict.lost, verdict.missing, track.damaged.sum()]
        figures += [f"{value:.2f}" for value in measures]
    return [outcome.speaker, str(outcome.clip), int(not outcome.reason), *figures, outcome.reason]
