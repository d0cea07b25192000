"""The report of a grid: its points against one another, and then the study's own report at the best of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, cycle
from typing import TYPE_CHECKING

import numpy as np

from htkwrap.evaluation.bootstrap import Rate, Resampler, SpeakerResampler, mean_gain
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.tables import as_float
from htkwrap.recipe.grid import point_name
from htkwrap.recipe.studies import SWEEP
from htkwrap.report.analysis import Comparison, Point, compare, resampler_of_means
from htkwrap.report.figures import COLOURS, MARKERS, Figure, label, legend_below, row_of_panels
from htkwrap.report.gaps import find_gaps
from htkwrap.report.page import Block, Difference, Page, Section, counted
from htkwrap.report.scores import WORD_MEASURES, Scores, Utterances, numbered_scores, scores_of
from htkwrap.report.tables import Column, Table, p_value, percent, points
from htkwrap.report.unseen import about_speakers
from htkwrap.report.wording import NO_RESULTS, in_percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Values = tuple[str, ...]
"""A point of the grid: the value of each key, as typed."""
_MOST_LINES = 12


def page(run: RunTables, study_page: Callable[[RunTables], Page]) -> Page:
    keys, swept = [key for key in run.points[0] if key not in run.point], run.manifest["study"] == SWEEP
    corpus = Utterances.of(run)
    resampler, table = Resampler(corpus.cluster_count, run.seed), numbered_scores(run, corpus)
    if table.empty:
        return Page("A grid of settings", NO_RESULTS, [])
    found = {values: scores_of(rows, corpus) for values, rows in table.groupby(keys, sort=False)}
    runs = {values: run.at(dict(zip(keys, values, strict=True))) for values in found}
    unfinished = {values for values in found if find_gaps(runs[values])}
    found = _leading(found, swept) | _leading({v: own for v, own in found.items() if v not in unfinished}, swept)
    resampler = resampler_of_means([each for own in found.values() for each in own], resampler, run.unseen_speakers)
    scored = {values: Point(members, resampler, values in unfinished) for values, members in found.items()}
    whole = {values: point for values, point in scored.items() if not point.partial}
    names = {values: point_name(dict(zip(keys, values, strict=True))) for values in scored}
    best = max(whole, key=lambda values: round(whole[values].accuracy.value, 9), default=None)
    pairs = [pair[::-1] if pair[0] == best else pair for pair in combinations(whole, 2)]
    tests = compare({(a, b): _gains(whole[a], whole[b], swept) for a, b in pairs}, resampler)

    def differences() -> Iterator[Difference]:
        return (Difference("grid", names[a], names[b], "accuracy", test.gain, test.p) for (a, b), test in tests.items())

    units = {point.name for point in scored.values()}
    what = f"for {min(units)}" if len(units) == 1 else "for each point's own units"
    what = "the mean over phonemes and the maps that every point tried" if swept else what
    caption = f"Correctness and accuracy at each point of the grid, {what}, with 95% intervals."
    every = [tuple(point[key] for key in keys) for point in run.points]
    blocks: list[Block] = [Figure("grid", caption, partial(_draw, keys, whole), 3.2)] if whole else []
    blocks.append(_table(keys, every, scored, best, tests, caption))
    size = counted(len(every), "setting")
    if best is None:
        finding = "No point of the grid has finished, so none is called the best."
        return Page(f"A grid of {size}", finding, [Section("The grid", blocks)])
    own = study_page(runs[best])
    worse = sum(test.worse for (_, other), test in tests.items() if other == best)
    finding = _finding(names[best], whole[best], list(whole.values()), worse) + about_speakers(runs[best])
    if len(scored) < len(every):
        finding += f" No results have come from {counted(len(every) - len(scored), 'point')}."
    if len(whole) < len(every):
        finding = f"Only {len(whole)} of the {len(every)} points can be compared so far. {finding}"
    return replace(
        own,
        title=f"{own.title}: a grid of {size}",
        finding=finding,
        details=[
            f"The sections after the grid's are of the best point alone, whose scores are flattered. {own.finding}"
        ],
        sections=[Section("The grid", blocks), *own.sections],
        differences=differences,
    )


def _leading(found: Mapping[Values, list[Scores]], swept: bool) -> dict[Values, list[Scores]]:
    """The scores that stand for each point: its first units and, in a sweep, every map that all points tried."""
    common = set.intersection(*({each.name for each in own} for own in found.values())) if swept and found else set()
    return {
        values: [each for each in own if each.name in common or each.units == own[0].units]
        for values, own in found.items()
    }


def _gains(ours: Point, theirs: Point, swept: bool) -> list[Rate]:
    """Paired differences in accuracy, speaker by speaker and, in a sweep, map by map."""
    other = {(each.speaker, swept and each.name): each for each in theirs.members}
    return ours.for_resampling(
        (each, each.gain_over(other[key], "accuracy"))
        for each in ours.members
        if (key := (each.speaker, swept and each.name)) in other
    )


def _accuracy(point: Point) -> Rate:
    """One rate, in which each member weighs alike."""
    rates = point.rates("accuracy")
    most = max(rate.totals.sum() for rate in rates)
    weights = np.concatenate([np.full(len(rate.totals), most / rate.totals.sum()) for rate in rates])
    clusters, counts, totals = (np.concatenate([vars(rate)[name] for rate in rates]) for name in vars(rates[0]))
    return Rate(clusters, counts * weights, totals * weights)


def _finding(name: str, best: Point, points: Sequence[Point], worse: int) -> str:
    held_out = mean_gain([*filter(None, [best.resampler.choose_apart([*map(_accuracy, points)])])])
    text = f"The most accurate point is {name}, with {percent(best.accuracy.value)}%."
    if others := len(points) - 1:
        text += f" It is significantly better than {worse or 'none'} of the other {others}."
    if others and not np.isnan(held_out.value):
        tests = "speakers" if isinstance(best.resampler, SpeakerResampler) else "utterances"
        text += f" On {tests} that did not choose it, the best point's accuracy is {in_percent(held_out)}."
    return text


def _table(
    keys: Sequence[str],
    every: Sequence[Values],
    scored: Mapping[Values, Point],
    best: Values | None,
    tests: Mapping[object, Comparison],
    caption: str,
) -> Table:
    rows: list[tuple] = [
        (
            *values,
            *((point.correctness, point.accuracy) if point else (None, None)),
            *((test.gain, test.p) if test else (None, None)),
        )
        for values in every
        for point, test in [(scored.get(values), tests.get((values, best)))]
    ]
    columns = [*(Column(key, key=key) for key in keys), Column("Correctness", percent), Column("Accuracy", percent)]
    columns += [Column("Accuracy less the best", points), Column("Corrected p", p_value)]
    caption += " Differences are paired. As any point could have been the best, p is corrected for all pairs."
    if any(point.partial for point in scored.values()):
        columns.append(Column("Finished"))
        rows = [
            (*row, values in scored and not scored[values].partial) for row, values in zip(rows, every, strict=True)
        ]
    return Table("grid", caption, columns, rows)


def _draw(keys: Sequence[str], scored: Mapping[Values, Point], canvas: "Canvas") -> None:
    """The x-axis is the key with most values, preferring numbers. Each combination of the other keys is a line."""
    axes_values = [list(dict.fromkeys(column)) for column in zip(*scored, strict=True)]
    numeric = [sum(as_float(value) is not None for value in values) > 1 for values in axes_values]
    along = max(range(len(keys)), key=lambda key: (numeric[key], len(axes_values[key])))
    lines: dict[str, dict[int, Point]] = {}
    for values, point in scored.items():
        name = ", ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True) if key != keys[along])
        lines.setdefault(name, {})[axes_values[along].index(values[along])] = point
    named = sorted(lines, key=lambda name: -max(point.accuracy.value for point in lines[name].values()))[:_MOST_LINES]
    inserted = any(point.correctness.value != point.accuracy.value for point in scored.values())
    measures = WORD_MEASURES if inserted else WORD_MEASURES[-1:]  # a closed choice would give two equal panels
    for axes, measure in zip(row_of_panels(canvas, len(measures), sharey=True), measures, strict=True):
        styles = zip(cycle(COLOURS), cycle(MARKERS))
        for number, (name, line) in enumerate(lines.items()):
            found = [getattr(point, measure) for point in line.values()]
            value, low, high = 100 * np.array([(each.value, each.low, each.high) for each in found]).T
            at = np.array(list(line)) + 0.25 * ((number + 0.5) / len(lines) - 0.5)
            if name not in named:
                axes.plot(at, value, ".-", color="#CCCCCC", linewidth=0.5, zorder=1)
                continue
            colour, marker = next(styles)
            axes.vlines(at, low, high, color=colour, linewidth=0.65)
            axes.plot(
                at, value, color=colour, marker=marker, linestyle="-" if numeric[along] else "", label=label(name, 64)
            )
        ticks = [label(value, 16) for value in axes_values[along]]
        axes.set_xticks(range(len(ticks)), ticks, rotation=30 * (len("".join(ticks)) > 36))
        axes.set(xlabel=keys[along], ylabel=f"{measure.capitalize()} (%)", xlim=(-0.5, len(ticks) - 0.5))
        axes.tick_params(labelleft=True)
        axes.grid(axis="y")
    legend_below(canvas)
