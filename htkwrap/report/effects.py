"""The two effects that compete as maps shrink: more homophones, and more training examples a class."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from htkwrap.report.analysis import Analysis, Point
from htkwrap.report.curve_figures import SIZE_AXIS
from htkwrap.report.diagnostics import Training, jobs_of
from htkwrap.report.figures import BLUE, ORANGE, Figure, row_of_panels, whole_ticks
from htkwrap.report.map_files import SpeakerMaps
from htkwrap.report.page import Block, Section
from htkwrap.report.scores import SERIES, Scores
from htkwrap.report.tables import Column, Table, number, percent, whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_TITLE = "Homophones and training data"
_EXAMPLE_SIZE, _EXAMPLE_GROUPS, _EXAMPLE_WORDS = 10, 3, 4


@dataclass(frozen=True)
class Effects:
    """``homophones`` is the share of the vocabulary that is spelt like another word."""

    homophones: float
    examples: float
    least_examples: float
    unit_correctness: float
    correctness: float


def effects_section(analysis: Analysis, maps: Mapping[str, SpeakerMaps], training: Training) -> Section:
    if not analysis.overall.swept:
        return Section(_TITLE, [])
    homophones = cache(_homophones)  # pooled speakers share their maps
    groups = {
        scores: homophones(scores.units, scores.size, maps[curve.name])
        for curve in analysis.speakers
        for point in curve.points
        for scores in point.members
    }
    shares: dict[Scores, float] = defaultdict(lambda: np.nan)
    for scores, found in groups.items():
        if found is not None:
            shares[scores] = len(set().union(*found)) / len(maps[scores.speaker].lexicon)
    effects = {point: _effects(point, shares, training) for curve in analysis.curves for point in curve.points}
    examples = {p: _examples(groups[p.members[0]] or []) for curve in analysis.speakers for p in curve.points}
    rows = [
        (curve.name, point.units, point.size, *astuple(effects[point]), examples.get(point, ""))
        for curve in analysis.curves
        for point in curve.points
    ]
    columns = [Column("Speaker"), Column("Units"), Column("Size", number), Column("Homophones", percent)]
    columns += [Column("Examples a class", whole), Column("Of the rarest", whole)]
    columns += [Column("Unit correctness", percent), Column("Word correctness", percent), Column("Spelt alike")]
    over = ", as means over speakers" * (len(analysis.speakers) > 1)
    caption = (
        f"Fewer classes make more homophones but have more training examples each{over}. "
        "Unit correctness is easier with fewer classes whatever happens to words, so it can't compare maps."
    )
    units, sizes = next(iter(analysis.overall.series.items()))
    along = {size: effects[point] for size, point in sizes.items()}
    caption += f" The figure shows the {SERIES[units].lower()}." * (len(analysis.overall.series) > 1)
    table = "These effects for every map, with examples of homophones. Where maps differ by fold, the first fold's."
    blocks: list[Block] = [Figure("effects", caption, partial(_draw, along), 2.5)]
    curve = next(curve for curve in analysis.speakers if curve.swept)
    point = min(curve.swept, key=lambda point: abs(point.size - _EXAMPLE_SIZE))
    if examples[point]:
        blocks.append(f"With {point.name}, for example, these words of {curve.name} are spelt alike: {examples[point]}")
    return Section(_TITLE, [*blocks, Table("effects", table, columns, rows, folded=True)])


def _homophones(units: str, size: int, own: SpeakerMaps) -> list[tuple[str, ...]] | None:
    """None if the run folder lacks the map or the lexicon."""
    classes = next(iter(own.by_fold(units, size).values()), None) if units in SERIES else own.fixed(units)
    return own.homophones(classes) if classes and own.lexicon else None


def _effects(point: Point, shares: Mapping[Scores, float], training: Training) -> Effects:
    counts = [(job.examples, job.least_examples) for job in jobs_of(point, training)]
    examples, least = np.mean(counts, axis=0) if counts else (np.nan, np.nan)
    return Effects(
        float(np.mean([shares[scores] for scores in point.members])),
        float(examples / point.size),
        float(least),
        float(np.mean(point.values("unit correctness"))),
        point.correctness.value,
    )


def _examples(groups: list[tuple[str, ...]]) -> str:
    shortened = (group[:_EXAMPLE_WORDS] + ("…",) * (len(group) > _EXAMPLE_WORDS) for group in groups[:_EXAMPLE_GROUPS])
    return "; ".join(" = ".join(group) for group in shortened)


def _draw(along: dict[int, Effects], canvas: "Canvas") -> None:
    from matplotlib.ticker import NullLocator

    sizes = list(along)
    homophones, examples, least, units, words = np.array([astuple(each) for each in along.values()]).T
    first: dict[str, Any] = {"color": BLUE, "marker": "o", "ms": 2}
    second: dict[str, Any] = {"color": ORANGE, "marker": "s", "ms": 2, "ls": "--"}
    left, middle, right = row_of_panels(canvas, 3, 2.0)
    left.plot(sizes, 100 * homophones, **first)
    left.set(ylabel="Homophones (% of words)", ylim=(-3, 103))
    middle.plot(sizes, examples, label="Mean", **first)
    middle.plot(sizes, least, label="Rarest class", **second)
    middle.set_yscale("symlog", linthresh=1, linscale=0.3)  # the rarest class may have no examples
    middle.yaxis.set(major_formatter="{x:,.0f}", minor_locator=NullLocator())
    middle.set(ylabel="Training examples a class", ylim=(0, None))
    right.plot(sizes, 100 * words, label="Words", **first)
    right.plot(sizes, 100 * units, label="Units", **second)
    right.set(ylabel="Correctness (%)", ylim=(0, 100))
    for axes in left, middle, right:
        axes.set_xlabel(SIZE_AXIS)
        whole_ticks(axes)
    for axes in middle, right:
        axes.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=2, borderaxespad=0, columnspacing=0.8)
