"""The tracking summary: a table with the worst clips first, and a sheet of their worst frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.formats.text import file_name
from htkwrap.formats.video import read_frames
from htkwrap.frontends.aam.clips import Track, Verdict
from htkwrap.frontends.aam.model import Aam, to_complex
from htkwrap.frontends.aam.model_files import AAM_FILE
from htkwrap.frontends.batches import unusable_lines

TRACKING_TABLE = "tracking.csv"
WORST_CLIPS = 12
_COLUMNS = "speaker clip used frames lost missing damaged longest_gap_seconds median_residual worst_residual reason"


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a clip fared. ``track`` and ``verdict`` are None if it couldn't be read. ``reason`` is empty if usable."""

    speaker: str
    clip: Path
    reason: str
    track: Track | None = None
    verdict: Verdict | None = None


def write_tracking_summary(outputs: Outputs, aams: Mapping[str, Aam], outcomes: Sequence[Outcome]) -> None:
    """``tracking.csv``, and under ``aam/`` each speaker's model, its modes and the worst frames.

    The table keeps the rows of other speakers who were tracked into this folder before.
    """
    from htkwrap.frontends.aam.pictures import write_modes, write_sheet

    table = outputs.folder / TRACKING_TABLE
    others = (
        [row.values() for row in read_own_table(table) if row["speaker"] not in aams] if outputs.is_ours(table) else []
    )
    with outputs.writing(table) as partial:
        write_table(partial, _COLUMNS.split(), [*map(_row, worst_first(outcomes)), *map(list, others)])
    for speaker, aam in aams.items():
        stem = outputs.folder / "aam" / file_name(speaker)
        with outputs.writing(Path(f"{stem}.aam")) as partial:
            AAM_FILE.write(partial, aam)
        with outputs.writing(Path(f"{stem}.modes.png")) as partial:
            write_modes(partial, aam)
        if tiles := _worst_frames([outcome for outcome in outcomes if outcome.speaker == speaker]):
            with outputs.writing(Path(f"{stem}.worst.png")) as partial:
                write_sheet(partial, tiles, columns=4)


def worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Unusable clips, then those with most bridged frames, then those with the highest residual."""

    def badness(outcome: Outcome) -> tuple[float, ...]:
        if not (outcome.track and outcome.verdict):
            return (2,)
        return bool(outcome.reason), outcome.verdict.lost + outcome.verdict.missing, outcome.track.residuals.max()

    return sorted(outcomes, key=badness, reverse=True)


def _worst_frames(outcomes: Sequence[Outcome]) -> list[Any]:
    """The frame with the highest residual in each of the worst clips. In a usable clip, only kept frames count."""
    from htkwrap.frontends.aam.pictures import face_tile

    tiles: list[Any] = []
    for outcome in worst_first(outcomes):
        track, verdict = outcome.track, outcome.verdict
        if track and verdict and len(tiles) < WORST_CLIPS:
            index = int(np.argmax(track.residuals * (verdict.good | bool(outcome.reason))))
            frame = next(islice(read_frames(outcome.clip), index, None))
            state = "unusable" if outcome.reason else f"{verdict.lost + verdict.missing} frames bridged"
            caption = f"{outcome.clip.name}: {state}\n{frame.seconds:.2f} s, residual {track.residuals[index]:.1f}"
            tiles.append(face_tile(frame.rgb(), to_complex(track.points[index]), caption, verdict.good[index]))
    return tiles


def tracking_digest(outcomes: Sequence[Outcome]) -> str:
    """A few lines for the terminal: the counts, and the unusable clips with their reasons."""
    used = [outcome.verdict for outcome in outcomes if outcome.verdict and not outcome.reason]
    bridged = [verdict.lost + verdict.missing for verdict in used]
    lines = [
        f"Tracked {len(used)} of {len(outcomes)} clips; "
        f"{sum(bridged)} lost or missing frames were bridged in {np.count_nonzero(bridged)} of them."
    ]
    return "\n".join(lines + unusable_lines({outcome.clip: outcome.reason for outcome in outcomes if outcome.reason}))


def _row(outcome: Outcome) -> list[object]:
    track, verdict = outcome.track, outcome.verdict
    figures: list[object] = [""] * 7
    if track and verdict:
        measures = verdict.longest_gap_seconds, np.median(track.residuals), track.residuals.max()
        figures = [len(track.seconds), verdict.lost, verdict.missing, track.damaged.sum()]
        figures += [f"{value:.2f}" for value in measures]
    return [outcome.speaker, str(outcome.clip), int(not outcome.reason), *figures, outcome.reason]
