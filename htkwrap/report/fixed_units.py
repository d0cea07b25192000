"""Scores under units that don't vary in size: phonemes, words and named maps."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from htkwrap.evaluation.bootstrap import Estimate
from htkwrap.report.analysis import Analysis, Comparison, Point
from htkwrap.report.figures import row_of_panels
from htkwrap.report.map_files import SpeakerMaps
from htkwrap.report.page import Block
from htkwrap.report.scores import PHONEMES, WORD_MEASURES
from htkwrap.report.tables import Column, Table, number, p_value, percent, points
from htkwrap.visemes.map_files import PUBLISHED
from htkwrap.visemes.maps import slashed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

SCORE_COLUMNS = (Column("Correctness", percent), Column("Accuracy", percent), Column("Chance", percent))
ACCURACY_COLUMNS = (Column("Gain in accuracy", points), Column("Corrected p", p_value, key="accuracy_p"))
GAIN_COLUMNS = (Column("Gain over phonemes", points), Column("Corrected p", p_value), *ACCURACY_COLUMNS)


def gain_cells(comparison: Comparison | None) -> tuple[Estimate | float | None, ...]:
    """The gain in correctness and its p-value, and then the same in accuracy."""
    if comparison is None or comparison.accuracy is None:
        return (None,) * 4
    return comparison.gain, comparison.p, comparison.accuracy.gain, comparison.accuracy.p


def fixed_units(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    """Tables of phonemes, words and named maps, with notes on where the maps come from and what they lack."""
    compared = PHONEMES in analysis.fixed_units and len(analysis.fixed_units) > 1
    rows, counts = [], []
    for curve in dict.fromkeys([analysis.overall, *analysis.speakers]):
        for point in curve.fixed.values():
            gain = gain_cells(analysis.comparisons.get((point, curve.phonemes))) * compared
            names = (curve.name, point.units, point.size)
            rows.append((*names, point.correctness, point.accuracy, point.chance, *gain))
            if curve in analysis.speakers:
                counts.append((*names, *map(point.total, ("n", "hits", "deletions", "substitutions", "insertions"))))
    heads = [Column("Speaker"), Column("Units"), Column("Size", number)]
    kinds = [Column(kind, number) for kind in ("N", "Hits", "Deletions", "Substitutions", "Insertions")]
    caption = "Word scores by speaker and units, with 95% intervals."
    return [
        Table("units", caption, [*heads, *SCORE_COLUMNS, *GAIN_COLUMNS * compared], rows),
        *_map_notes(analysis, maps),
        Table("counts", "Word counts, summed over the folds.", heads + kinds, counts, folded=True),
    ]


def interval_panels(canvas: "Canvas") -> list["Axes"]:
    """The two panels that ``plot_intervals`` fills."""
    return row_of_panels(canvas, 2, max(1.0, canvas.get_figheight() - 0.6), sharey=True)


def plot_intervals(panels: Iterable["Axes"], rows: Mapping[Any, Point], **style: Any) -> None:
    """Correctness in one panel and accuracy in the other, with intervals. ``rows`` has each point by its height."""
    for axes, measure in zip(panels, WORD_MEASURES, strict=True):
        estimates = [point.estimate(measure) for point in rows.values()]
        value, low, high = 100 * np.array([(each.value, each.low, each.high) for each in estimates]).T
        axes.hlines(list(rows), low, high, color=style["color"])
        axes.plot(value, list(rows), linestyle="", markersize=4.5, **style)
        axes.set_xlabel(f"Word {measure} (%)")
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])  # long names may leave the panel narrow
        axes.grid(True, axis="x")


def _map_notes(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    notes: list[Block] = []
    if published := [name for name in analysis.fixed_units if name in PUBLISHED]:
        notes.append(
            f"The published maps ({', '.join(published)}) come from secondary copies, "
            "not from the original papers. Check their classes before citing them."
        )
    lacking = {
        name: sorted({phoneme for own in maps.values() for phoneme in own.uncovered.get(name, ())})
        for name in analysis.fixed_units
    }
    if parts := [f"{name} lacks {slashed(phonemes)}" for name, phonemes in lacking.items() if phonemes]:
        notes.append(f"A phoneme that a map lacks keeps a class of its own, counted in its size: {'; '.join(parts)}.")
    return notes
