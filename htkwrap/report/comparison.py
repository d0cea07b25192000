"""Runs side by side: their scores, their paired differences from the first, and the settings that differ."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.bootstrap import Estimate, Resampler
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.outputs import Outputs
from htkwrap.report.analysis import Comparison, Curve, Point, analyse, compare
from htkwrap.report.curve_figures import SIZE_AXIS, over_speakers, plot_points
from htkwrap.report.figures import COLOURS, MARKERS, Figure, in_column, label, legend_below, row_of_panels, whole_ticks
from htkwrap.report.fixed_units import interval_panels, plot_intervals
from htkwrap.report.gaps import find_gaps
from htkwrap.report.page import Block, Page, Section, counted, write_page
from htkwrap.report.provenance import banners, cautions, marks
from htkwrap.report.scores import SERIES, WORD_MEASURES, Measure, Scores, Utterances, read_scores
from htkwrap.report.tables import Column, Table, number, p_value, percent, points
from htkwrap.report.unlike_runs import differing, named_settings, settings_block, unequal_training
from htkwrap.report.wording import in_points
from htkwrap.runner.manifest import MANIFEST, folder_outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Pair = tuple[str, Point, Point]
"""A run's name, its point, and the first run's."""
Tests = dict[tuple[Point, Measure], Comparison]
_MOST_NAMED = 3


def compare_runs(folders: Sequence[Path], out: Path, force: bool = False, column_figures: bool = False) -> Path:
    """Write a report that compares each run with the first. Returns the page's path."""
    runs = _named(folders)
    inputs = [path for run in runs.values() for path in run.files]
    outputs = _outputs(out, force, inputs)
    corpus = Utterances.of(*runs.values())
    resampler = Resampler(corpus.cluster_count, next(iter(runs.values())).seed)
    scores = {name: read_scores(run, corpus) for name, run in runs.items()}
    for name, own in scores.items():
        if not own:
            raise HtkwrapError(f"{runs[name].folder}: no job has ended, so there is nothing to compare.")
    several = all(len({each.speaker for each in own}) > 1 for own in scores.values())
    unseen = several and any(run.unseen_speakers for run in runs.values())
    curves = {name: _overall(scores[name], resampler, unseen, run) for name, run in runs.items()}
    first, *others = curves
    pairs = [(name, *pair) for name in others for pair in _matched(curves[name], curves[first])]
    gains = {
        (ours, measure): ours.gains_over(theirs, measure)
        for _, ours, theirs in pairs
        for measure in WORD_MEASURES
        if not (ours.partial or theirs.partial)
    }
    tests, settings, lines = compare(gains, curves[first].points[0].resampler), differing(runs), []
    for name in others:
        matched = [(ours, theirs) for other, ours, theirs in pairs if other == name]
        lines += [
            named_settings(settings, first, name),
            _sentence(name, first, *matched[0], tests),
            _that_matter(matched, tests),
            unequal_training({each: runs[each] for each in (first, name)}, matched),
        ]
    sections = [
        Section("Scores", _scores(curves)),
        Section("Differences", [_differences(first, pairs, tests)]),
        Section("Settings that differ", [settings_block(runs, settings)]),
    ]
    page = Page(
        f"Comparison of {len(runs)} runs",
        "\n".join(filter(None, lines)),
        sections,
        details=["Intervals and tests are over speakers, as some run's speakers were unseen in training."] * unseen,
        cautions=_gathered(runs, cautions),
        banners=_gathered(runs, banners),
        marks=sorted({mark for run in runs.values() for mark in marks(run)}),
    )
    return write_page(page, outputs, column_figures)


def _outputs(out: Path, force: bool, inputs: Sequence[Path]) -> Outputs:
    """The folder must be new, empty or an earlier comparison."""
    if out.is_file():
        raise HtkwrapError(f"{out}: is a file. Give a new folder with --out.")
    if not (out / MANIFEST).exists():
        outputs = folder_outputs(out, force, inputs)
        if outputs.files or not any(out.glob("[!.]*")):
            return outputs
    raise HtkwrapError(f"{out}: holds files that are not an earlier comparison. Give a new folder with --out.")


def _overall(scores: Sequence[Scores], resampler: Resampler, unseen: bool, run: RunTables) -> Curve:
    """The mean over speakers, which is partial wherever any speaker's results are."""
    speakers = {each.speaker for each in scores}
    gaps = [gap._replace(speaker=min(speakers)) if len(speakers) == 1 else gap for gap in find_gaps(run)]
    return analyse(scores, resampler, unseen=unseen, gaps=gaps).overall


def _named(folders: Sequence[Path]) -> dict[str, RunTables]:
    """The runs by name. A name has as much of the folder's path as it takes to tell the runs apart."""
    runs = [RunTables(folder) for folder in folders]
    for run in runs:
        run.verify()
        if run.points:
            raise HtkwrapError(
                f"{run.folder}: holds a grid, whose own report compares its points. Give runs of one recipe each."
            )
    paths = [folder.resolve() for folder in folders]
    if len(paths) < 2 or len(set(paths)) < len(paths):
        raise HtkwrapError("Give two run folders or more, each once.")
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        common = os.path.commonpath([path.parent for path in paths])
        names = [path.relative_to(common).as_posix() for path in paths]
    return dict(zip(names, runs, strict=True))


def _gathered(runs: dict[str, RunTables], notes: Callable[[RunTables], list[str]]) -> list[str]:
    """Each note once, followed by the runs that it is about."""
    about = defaultdict(list)
    for name, run in runs.items():
        for note in notes(run):
            about[note].append(name)
    return [f"{note} ({', '.join(names)})" for note, names in about.items()]


def _matched(ours: Curve, theirs: Curve) -> list[tuple[Point, Point]]:
    """Pairs of points with the same units. If the runs have none in common, their first points are paired."""
    other = {point.name: point for point in theirs.points}
    alike = [(point, other[point.name]) for point in ours.points if point.name in other]
    return alike or [(ours.points[0], theirs.points[0])]


def _difference(ours: Point, theirs: Point, measure: Measure, tests: Tests) -> tuple[Estimate, float | None]:
    """A difference and its corrected p-value. There is no p-value if a side is partial or no test is shared."""
    if comparison := tests.get((ours, measure)):
        return comparison.gain, comparison.p
    if gains := ours.gains_over(theirs, measure):
        return ours.resampler.estimate(*gains), None
    sides = (ours.rates(measure), 1), (theirs.rates(measure), -1)
    count = sum(len(rates) for rates, _ in sides)
    signed = [  # weighted so that their mean is the difference of the two runs' means
        replace(rate, counts=rate.counts * sign * count / len(rates)) for rates, sign in sides for rate in rates
    ]
    return ours.resampler.estimate(*signed), None


def _shared(ours: Point, theirs: Point) -> int:
    here, there = (np.concatenate([scores.utterances for scores in point.members]) for point in (ours, theirs))
    return len(np.intersect1d(here, there))


def _sentence(name: str, first: str, ours: Point, theirs: Point, tests: Tests) -> str:
    parts = []
    for measure in WORD_MEASURES:
        test = tests.get((ours, measure))
        verdict = "" if test is None else ", significant" if test.sign else ", not significant"
        parts.append(f"{measure} by {in_points(_difference(ours, theirs, measure, tests)[0])}{verdict}")
    shared = _shared(ours, theirs)
    basis = f"On {counted(shared, 'shared test utterance')}" if shared else "With no test utterance in common"
    text = f"{basis}, {name} ({ours.name}) differs from {first} ({theirs.name}) in {', and in '.join(parts)}."
    text += f" Accuracy is {percent(ours.accuracy.value)}% against {percent(theirs.accuracy.value)}%"
    text += " on their own tests." if shared < max(_shared(ours, ours), _shared(theirs, theirs)) else "."
    return text + " These results are partial, so they are not tested." * (ours.partial or theirs.partial)


def _that_matter(pairs: Sequence[tuple[Point, Point]], tests: Tests) -> str:
    """The significant differences under the units after the first, the largest in accuracy first."""
    found = {
        ours: [tests[ours, measure] for measure in WORD_MEASURES]
        for ours, _ in pairs[1:]
        if (ours, "accuracy") in tests
    }
    differ = [ours for ours, both in found.items() if any(test.sign for test in both)]
    if not differ:
        return f"No significant difference under the other {counted(len(found), 'set')} of units." * bool(found)
    parts = []
    for ours in sorted(differ, key=lambda ours: -abs(found[ours][1].gain.value))[:_MOST_NAMED]:
        gains = (
            f"{measure} {points(test.gain.value)}{'' if test.sign else ', not significant'}"
            for measure, test in zip(WORD_MEASURES, found[ours], strict=True)
        )
        parts.append(f"{ours.name} ({'; '.join(gains)})")
    return (
        f"It differs significantly under {len(differ)} of the other {counted(len(found), 'set')} of units. "
        f"{'The largest, in' if len(differ) > _MOST_NAMED else 'In'} points: {', '.join(parts)}."
    )


def _scores(curves: dict[str, Curve]) -> list[Block]:
    rows = [
        (name, point.name, len(point.members), point.total("n"), point.correctness, point.accuracy)
        for name, curve in curves.items()
        for point in [*curve.fixed.values(), *filter(None, [curve.best])]
    ]
    columns = [Column("Run"), Column("Units"), Column("Speakers", number), Column("N", number)]
    columns += [Column("Correctness", percent), Column("Accuracy", percent)]
    caption = "Each run on all its own test utterances, as the mean over its speakers, with 95% intervals."
    blocks: list[Block] = [Figure("runs", caption, partial(_draw_runs, curves), 0.8 + 0.3 * len(curves))]
    if swept := {name: curve for name, curve in curves.items() if curve.swept}:
        about = "Against map size, with bars of one standard error: between speakers, or over utterances for one."
        blocks.append(Figure("curves", f"{about} Stars are phonemes.", partial(_draw_curves, swept), 3.0))
        caption += " A sweep also shows its best size, whose score is flattered by being the best."
    return [*blocks, Table("runs", caption, columns, rows)]


def _differences(first: str, pairs: list[Pair], tests: Tests) -> Table:
    rows = []
    for name, ours, theirs in sorted(pairs, key=lambda pair: pair[1].units in SERIES):
        units = ours.name if ours.name == theirs.name else f"{ours.name} against {theirs.name}"
        cells = [cell for measure in WORD_MEASURES for cell in _difference(ours, theirs, measure, tests)]
        rows.append((name, units, _shared(ours, theirs), *cells))
    columns = [Column("Run"), Column("Units"), Column("Shared utterances", number)]
    for measure in WORD_MEASURES:
        columns += [Column(measure.capitalize(), points), Column("Corrected p", p_value, key=f"{measure}_p")]
    caption = (
        f"Each run less {first}, with 95% intervals. Differences are paired on the utterances that both runs tested, "
        "and p-values are corrected for the whole table. With none in common they are unpaired and untested."
    )
    return Table("differences", caption, columns, rows)


def _draw_runs(curves: dict[str, Curve], canvas: "Canvas") -> None:
    panels = interval_panels(canvas)
    plot_intervals(panels, dict(enumerate(curve.points[0] for curve in curves.values())), color=COLOURS[0], marker="o")
    between = "\n" if in_column(canvas) else " "
    names = [f"{label(name)}{between}({label(curve.points[0].name, 32)})" for name, curve in curves.items()]
    for axes, measure in zip(panels, WORD_MEASURES, strict=True):
        axes.set_xlabel(f"{measure.capitalize()} (%)")  # segmented phones are not scored as words
    panels[0].set_yticks(np.arange(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)


def _draw_curves(curves: dict[str, Curve], canvas: "Canvas") -> None:
    several = len({units for curve in curves.values() for units in curve.series}) > 1
    for axes, measure in zip(row_of_panels(canvas, 2), WORD_MEASURES, strict=True):
        for (name, curve), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS), strict=False):
            plot = partial(plot_points, axes, measure=measure, bar=over_speakers, color=colour)
            for units, dashes in zip(SERIES, ("-", "--", ":"), strict=True):
                title = label(name) + f" ({units})" * several
                own = [point for point in curve.candidates if point.units == units]
                plot(own, marker=marker, markersize=2.5, linestyle=dashes, label=title)
            plot([*filter(None, [curve.phonemes])], marker="*", markersize=7)
        axes.set(xlabel=SIZE_AXIS, ylabel=f"Word {measure} (%)")
        whole_ticks(axes)
    legend_below(canvas)
