"""Figures 2 and 3 of "Finding phonemes": word recognition against map size."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, filterfalse
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from htkwrap.report.analysis import Analysis, Curve, Point
from htkwrap.report.figures import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    RED,
    SMALL,
    Figure,
    in_column,
    label,
    legend_below,
    row_of_panels,
    whole_ticks,
)
from htkwrap.report.scores import PHONEMES, SERIES, WORD_MEASURES, Measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

SIZE_AXIS = "Map size (classes)"
SERIES_COLOURS = dict(zip(SERIES, (BLUE, "#882255", "#117733"), strict=True))
Bar = Callable[[Point, Measure], tuple[float, float]]
"""A point's height and the half-length of its error bar, as fractions."""


def figure_2(analysis: Analysis, measure: Measure) -> Figure:
    caption = f"Word {measure} against map size for each speaker, with bars of one standard error over utterances."
    name = "figure-2-speakers" if measure == "correctness" else "figure-2-speakers-accuracy"
    if measure == "correctness":
        marked = any(analysis.improving_merges(curve) for curve in analysis.speakers)
        caption += " Red triangles mark the merges of Table 2." * marked
        caption += " Chance is the score against sentences drawn at random."
    caption += " The level line is at the phonemes' score." * (PHONEMES in analysis.fixed_units)
    rows, _ = _grid(len(analysis.speakers), narrow=False)
    height = 3.6 if len(analysis.speakers) == 1 else 1.2 + 1.7 * rows
    return Figure(name, f"Figure 2. {caption}", partial(_draw_speakers, analysis, measure), height)


def figure_3(analysis: Analysis) -> Figure:
    caption = "Word correctness and accuracy against map size, with bars of one standard error over utterances."
    if len(analysis.speakers) > 1:
        caption = (
            "Word correctness and accuracy, as the mean over speakers at each size that they all have, "
            "with bars of one standard error between speakers."
        )
    if analysis.by_speaker and analysis.improving_merges(analysis.overall):
        caption += " Red triangles mark the merges of Table 2."
    return Figure("figure-3-mean", f"Figure 3. {caption}", partial(_draw_mean, analysis), 3.1)


def over_utterances(point: Point, measure: Measure) -> tuple[float, float]:
    estimate = point.accuracy if measure == "accuracy" else point.correctness
    return estimate.value, estimate.error


def over_speakers(point: Point, measure: Measure) -> tuple[float, float]:
    values = np.array(point.values(measure))
    if len(values) == 1:
        return over_utterances(point, measure)
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def plot_points(axes: "Axes", points: Sequence[Point], measure: Measure, bar: Bar, **style: Any) -> None:
    """Points at their sizes, in percent, with error bars."""
    if points:
        sizes = [point.size for point in points]
        values, errors = 100 * np.array([bar(point, measure) for point in points]).T
        axes.vlines(sizes, values - errors, values + errors, color=style["color"], linewidth=0.65, alpha=0.85)
        axes.plot(sizes, values, **style)


def _grid(panels: int, narrow: bool) -> tuple[int, int]:
    columns = 1 + (panels > 3) if narrow else 2 if panels == 4 else min(panels, 3)
    return ceil(panels / columns), columns


def _draw_speakers(analysis: Analysis, measure: Measure, canvas: "Canvas") -> None:
    speakers = analysis.speakers
    rows, columns = _grid(len(speakers), in_column(canvas))
    if in_column(canvas):
        canvas.set_figheight(2.5 if rows == 1 else 0.6 + rows * (1.5 if columns == 1 else 1.1))
    panels = list(canvas.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for axes, curve in zip(panels, speakers, strict=False):
        _draw_curve(axes, analysis, curve, measure, over_utterances, scale=1.0 if len(speakers) == 1 else 0.75)
        axes.set_title(label(curve.name, int(10 * canvas.get_figwidth()) // columns))
        if measure == "correctness":
            _mark_merges(axes, analysis, curve)
    for spare in panels[len(speakers) :]:
        spare.remove()
    for axes in panels[: len(speakers)][-columns:]:
        axes.xaxis.set_tick_params(labelbottom=True)
        axes.set_xlabel(SIZE_AXIS)
    canvas.supylabel(f"Word {measure} (%)")
    if measure == "correctness":
        panels[0].set_ylim(0, panels[0].get_ylim()[1] * 1.08)  # room for the merges' labels
    legend_below(canvas)


def _draw_mean(analysis: Analysis, canvas: "Canvas") -> None:
    for axes, measure in zip(row_of_panels(canvas, 2), WORD_MEASURES, strict=True):
        _draw_curve(axes, analysis, analysis.overall, measure, over_speakers, scale=0.85)
        axes.set(xlabel=SIZE_AXIS, ylabel=f"Word {measure} (%)")
    if analysis.by_speaker:
        _mark_merges(canvas.axes[0], analysis, analysis.overall)
    canvas.axes[0].set_ylim(bottom=0)
    legend_below(canvas)


def _draw_curve(axes: "Axes", analysis: Analysis, curve: Curve, measure: Measure, bar: Bar, scale: float) -> None:
    # Sizes that ran in fewer folds were scored on other utterances, so they stay off the line.
    for (units, colour), marker, dashes in zip(SERIES_COLOURS.items(), "ovp", ("-", "--", "-."), strict=True):
        points = curve.series.get(units, {}).values()
        dots = {"color": colour, "marker": marker, "markersize": 3 * scale}
        plot_points(axes, [*filter(curve.is_whole, points)], measure, bar, label=SERIES[units], ls=dashes, **dots)
        fewer = [*filterfalse(curve.is_whole, points)]
        plot_points(axes, fewer, measure, bar, label="Maps in fewer folds", linestyle="", mfc="white", **dots)
    if curve.phonemes:
        axes.axhline(100 * bar(curve.phonemes, measure)[0], color="black", linewidth=0.5, alpha=0.5, zorder=1)
        star = {"color": "black", "marker": "*", "markersize": 8 * scale, "markeredgewidth": 0, "zorder": 4}
        plot_points(axes, [curve.phonemes], measure, bar, label="Phonemes", linestyle="", **star)
    named = [name for name in analysis.fixed_units if name != PHONEMES]
    for name, colour, marker in zip(named, cycle(COLOURS[1:]), cycle(MARKERS[1:]), strict=False):
        if name in curve.fixed:
            edge = {"markersize": 5.5 * scale, "markeredgecolor": "black", "markeredgewidth": 0.4, "zorder": 3}
            style = {"color": colour, "marker": marker, "linestyle": "", "label": label(name), **edge}
            plot_points(axes, [curve.fixed[name]], measure, bar, **style)
    if measure == "correctness":
        along = [*max(curve.series.values(), key=len, default={}).values(), *filter(None, [curve.phonemes])]
        chance = {point.size: 100 * point.chance for point in along}
        line = "--" if len(chance) > 1 else "x"
        axes.plot(list(chance), list(chance.values()), line, color=GREY, linewidth=0.8, label="Chance", zorder=1)
    whole_ticks(axes)


def _mark_merges(axes: "Axes", analysis: Analysis, curve: Curve) -> None:
    for after, comparison, _ in analysis.improving_merges(curve):
        value, error = after.correctness.value * 100, after.correctness.error * 100
        name, fill = ("corrected test", RED) if comparison.better else ("error bars only", "white")
        axes.plot(after.size, value, "^", color=RED, mfc=fill, ms=5, label=f"Merge improves: {name}", zorder=5)
        above: dict[str, Any] = {"xytext": (0, 2.5), "textcoords": "offset points", "ha": "center", "in_layout": False}
        axes.annotate(str(after.size), (after.size, value + error), color=RED, size=SMALL, zorder=6, **above)
