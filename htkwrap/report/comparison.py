"""Runs side by side: their scores, their paired differences from the first, and the settings that differ."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.bootstrap import Estimate, Resampler
from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.analysis import Comparison, Curve, Point, analyse, compare
from htkwrap.report.curve_figures import SIZE_AXIS, over_speakers, plot_points
from htkwrap.report.figures import COLOURS, MARKERS, Figure, label, legend_below, whole_ticks
from htkwrap.report.fixed_units import plot_intervals
from htkwrap.report.page import Block, Page, Section, counted, write_page
from htkwrap.report.provenance import banners, cautions, fingerprints, setting_text
from htkwrap.report.scores import CLUSTERED, WORD_MEASURES, Measure, Utterances, read_scores
from htkwrap.report.tables import Column, Table, number, p_value, percent, points
from htkwrap.report.wording import in_points
from htkwrap.runner.manifest import MANIFEST, folder_outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Pair = tuple[str, Point, Point]
"""A run's name, its point, and the first run's."""
Tests = dict[tuple[Point, Measure], Comparison]


def compare_runs(folders: Sequence[Path], out: Path, force: bool = False) -> Path:
    """Write a report that compares each run with the first. Returns the page's path."""
    runs = _named(folders)
    inputs = [path for run in runs.values() for path in run.files]
    if (out / MANIFEST).exists() or not (
        (outputs := folder_outputs(out, force, inputs)).files or not any(out.glob("[!.]*"))
    ):
        raise HtkwrapError(f"{out}: holds files that are not an earlier comparison. Give a new folder with --out.")
    corpus = Utterances.of(*runs.values())
    resampler = Resampler(corpus.cluster_count, next(iter(runs.values())).seed)
    curves = {}
    for name, run in runs.items():
        if not (scores := read_scores(run, corpus)):
            raise HtkwrapError(f"{run.folder}: no job has ended, so there is nothing to compare.")
        curves[name] = analyse(scores, resampler).overall
    first, *others = curves
    pairs = [(name, *pair) for name in others for pair in _matched(curves[name], curves[first])]
    gains = {(ours, each): ours.gains_over(theirs, each) for _, ours, theirs in pairs for each in WORD_MEASURES}
    tests = compare(gains, resampler)
    leading = {name: (ours, theirs) for name, ours, theirs in reversed(pairs)}
    sentences = [_sentence(name, first, *leading[name], tests) for name in others]
    sections = [
        Section("Scores", _scores(curves)),
        Section("Differences", [_differences(first, pairs, tests)]),
        Section("Settings that differ", [_settings(runs)]),
    ]
    page = Page(
        f"Comparison of {len(runs)} runs",
        "\n".join(sentences),
        sections,
        cautions=_gathered(runs, cautions),
        banners=_gathered(runs, banners),
        synthetic=any(run.manifest.get("synthetic") for run in runs.values()),
    )
    return write_page(page, outputs)


def _named(folders: Sequence[Path]) -> dict[str, RunTables]:
    """Each run by as much of its path as tells it from the others."""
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
    """Points of the same units; or, if the runs have none in common, the leading point of each."""
    other = {point.name: point for point in theirs.points}
    alike = [(point, other[point.name]) for point in ours.points if point.name in other]
    return alike or [(ours.points[0], theirs.points[0])]


def _difference(ours: Point, theirs: Point, measure: Measure, tests: Tests) -> tuple[Estimate, float | None]:
    """Paired, with its corrected p-value; or unpaired and untested where the runs share no test utterance."""
    if comparison := tests.get((ours, measure)):
        return comparison.gain, comparison.p
    count = len(ours.members) + len(theirs.members)
    signed = [  # weighted so that their mean is the difference of the two runs' means
        replace(rate, counts=rate.counts * sign * count / len(point.members))
        for point, sign in ((ours, 1), (theirs, -1))
        for rate in (scores.rate(measure) for scores in point.members)
    ]
    return ours.resampler.estimate(*signed), None


def _shared(ours: Point, tests: Tests) -> int:
    comparison = tests.get((ours, "correctness"))
    return sum(len(gain.totals) for gain in comparison.gains) if comparison else 0


def _sentence(name: str, first: str, ours: Point, theirs: Point, tests: Tests) -> str:
    parts = []
    for measure in WORD_MEASURES:
        test = tests.get((ours, measure))
        verdict = "" if test is None else ", significant" if test.better or test.worse else ", not significant"
        parts.append(f"{measure} by {in_points(_difference(ours, theirs, measure, tests)[0])}{verdict}")
    shared = _shared(ours, tests)
    basis = f"On {counted(shared, 'shared test utterance')}" if shared else "With no test utterance in common"
    return f"{basis}, {name} ({ours.name}) differs from {first} ({theirs.name}) in {', and in '.join(parts)}."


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
    if swept := {name: curve for name, curve in curves.items() if curve.clustered}:
        about = "Against map size, with bars of one standard error: between speakers, or over utterances for one."
        blocks.append(Figure("curves", f"{about} Stars are phonemes.", partial(_draw_curves, swept), 3.0))
        caption += " A sweep also shows its best size, whose score is flattered by being the best."
    return [*blocks, Table("runs", caption, columns, rows)]


def _differences(first: str, pairs: list[Pair], tests: Tests) -> Table:
    rows = []
    for name, ours, theirs in sorted(pairs, key=lambda pair: pair[1].units == CLUSTERED):
        units = ours.name if ours.name == theirs.name else f"{ours.name} against {theirs.name}"
        cells = [cell for measure in WORD_MEASURES for cell in _difference(ours, theirs, measure, tests)]
        rows.append((name, units, _shared(ours, tests), *cells))
    columns = [Column("Run"), Column("Units"), Column("Shared utterances", number)]
    for measure in WORD_MEASURES:
        columns += [Column(measure.capitalize(), points), Column("Corrected p", p_value, key=f"{measure}_p")]
    caption = (
        f"Each run less {first}, with 95% intervals. Differences are paired on the utterances that both runs tested, "
        "and p-values are corrected for the whole table. With none in common they are unpaired and untested."
    )
    return Table("differences", caption, columns, rows)


def _settings(runs: dict[str, RunTables]) -> Block:
    files = {run: dict(run.rows("inputs.csv", "file", "sha256")) for run in runs.values()}
    shared = sorted(set.intersection(*map(set, files.values())))

    def facts(run: RunTables) -> dict[str, Any]:
        versions = {f"version of {part}": version for part, version in run.manifest.get("versions", {}).items()}
        inputs = fingerprints(run) | {name: files[run][name] for name in shared}
        return run.settings | versions | {f"input {name}": digest[:12] for name, digest in inputs.items()}

    values = [facts(run) for run in runs.values()]
    keys = dict.fromkeys(key for each in values for key in each)
    rows = [(key, *(setting_text(each.get(key)) for each in values)) for key in keys]
    if not (rows := [row for row in rows if len(set(row[1:])) > 1]):
        if all("files" in fingerprints(run) for run in runs.values()):
            return "The runs have the same settings, versions and inputs."
        return "Settings, versions, features, transcripts and dictionaries agree. No hashes were kept of other files."
    columns = [Column("Setting"), *(Column(name, key=name) for name in runs)]
    return Table("settings", "Settings, versions and fingerprints of inputs that differ.", columns, rows)


def _draw_runs(curves: dict[str, Curve], canvas: "Canvas") -> None:
    panels = canvas.subplots(1, 2, sharey=True)
    plot_intervals(panels, dict(enumerate(curve.points[0] for curve in curves.values())), color=COLOURS[0], marker="o")
    names = [f"{label(name)} ({label(curve.points[0].name, 32)})" for name, curve in curves.items()]
    for axes, measure in zip(panels, WORD_MEASURES, strict=True):
        axes.set_xlabel(f"{measure.capitalize()} (%)")  # segmented phones are not scored as words
    panels[0].set_yticks(np.arange(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)


def _draw_curves(curves: dict[str, Curve], canvas: "Canvas") -> None:
    for axes, measure in zip(canvas.subplots(1, 2), WORD_MEASURES, strict=True):
        for (name, curve), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS), strict=False):
            plot = partial(plot_points, axes, measure=measure, bar=over_speakers, color=colour)
            plot(curve.candidates, marker=marker, markersize=2.5, label=label(name))
            plot([*filter(None, [curve.phonemes])], marker="*", markersize=7)
        axes.set(xlabel=SIZE_AXIS, ylabel=f"Word {measure} (%)")
        whole_ticks(axes)
    legend_below(canvas)
