"""The report of a ``recognition`` study, and the parts on fixed units that a sweep shares."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from htkwrap.report.analysis import Analysis, Comparison, Point, analyse_run
from htkwrap.report.confusions import confusion_section
from htkwrap.report.diagnostics import read_training, training_section, worst_section
from htkwrap.report.figures import COLOURS, GREY, MARKERS, Figure, label, legend_below
from htkwrap.report.folder import Run
from htkwrap.report.map_files import SpeakerMaps, read_maps, slashed
from htkwrap.report.page import Block, Page, Section, counted, fragment
from htkwrap.report.scores import PHONEMES, WORD_MEASURES
from htkwrap.report.statistics import Estimate
from htkwrap.report.tables import Column, Table, number, p_value, percent, points, shown
from htkwrap.visemes.map_files import PUBLISHED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MODELS = {PHONEMES: "phoneme models", "word-phonemes": "word-specific phoneme models", "words": "whole-word models"}
NO_RESULTS = "No job has ended, so there are no results."
SCORE_COLUMNS = (Column("Correctness", percent), Column("Accuracy", percent), Column("Chance", percent))
GAIN_COLUMNS = (Column("Gain over phonemes", points), Column("Corrected p", p_value))


def page(run: Run) -> Page:
    title = "Word recognition"
    analysis = analyse_run(run, swept=False)
    if analysis is None:
        return Page(title, NO_RESULTS, [])
    maps = read_maps(run)
    first, *others = analysis.overall.points
    caption = "Word correctness and accuracy for each speaker, with 95% intervals."
    height = 1.2 + len(analysis.curves) * (0.12 + 0.1 * len(analysis.overall.fixed))
    results = [Figure("recognition", caption, partial(_draw, analysis), height), *fixed_units(analysis, maps)]
    sections = [
        Section("Results", results),
        confusion_section(run, (curve.name for curve in analysis.speakers), maps),
        training_section(analysis, read_training(run)),
        worst_section(analysis),
        method_section(run, analysis),
    ]
    finding = f"{scored(first)} Word accuracy is {in_percent(first.accuracy)}."
    return Page(title, finding, sections, details=[*versus_phonemes(analysis, others), extent(analysis)])


def in_percent(estimate: Estimate, of: str = "", note: str = "") -> str:
    """As in ``27.5% of words right (95% interval 25.1 to 30.0)``."""
    interval = "" if np.isnan(estimate.low) else f"95% interval {percent(estimate.low)} to {percent(estimate.high)}"
    inside = "; ".join(filter(None, [interval, note]))
    return f"{percent(estimate.value)}%{of}" + f" ({inside})" * bool(inside)


def in_points(gain: Estimate) -> str:
    """As in ``+1.2 points (−0.3 to +2.7)``."""
    value, *interval = shown(gain, points).split(" ", 1)
    return " ".join([value, "points", *interval])


def scored(point: Point) -> str:
    models = _MODELS.get(point.units, f"viseme models ({point.name})")
    chance = "" if np.isnan(point.chance) else f"chance {percent(point.chance)}%"
    speakers = len(point.members)
    subject = f"Averaged over {speakers} speakers, {models}" if speakers > 1 else models[0].upper() + models[1:]
    return f"{subject} got {in_percent(point.correctness, ' of words right', chance)}."


def versus_phonemes(analysis: Analysis, others: Iterable[Point]) -> list[str]:
    """Other fixed units, grouped by how they compare with phonemes."""
    groups = defaultdict(list)
    for point in others:
        test = analysis.comparisons.get((point, analysis.overall.phonemes))
        verdict = "Other units"
        if test:
            side = "better than" if test.better else "worse than" if test.worse else None
            verdict = f"Significantly {side} phonemes" if side else "Not clearly different from phonemes"
        groups[verdict].append(f"{point.name} {percent(point.correctness.value)}%")
    return [" ".join(f"{verdict}: {', '.join(units)}." for verdict, units in groups.items())] if groups else []


def extent(analysis: Analysis) -> str:
    tests = [scores for curve in analysis.speakers for point in curve.points for scores in point.members]
    utterances = len(np.unique(np.concatenate([scores.utterances for scores in tests])))
    folds = max(scores.fold_count for scores in tests)
    speakers = counted(len(analysis.speakers), "speaker")
    return f"Tested on {counted(utterances, 'distinct utterance')} of {speakers}, in {counted(folds, 'fold')}."


def gain_cells(comparison: Comparison | None) -> tuple[Estimate | None, float | None]:
    return (comparison.gain, comparison.p) if comparison else (None, None)


def fixed_units(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    """Tables of phonemes, words and named maps, with what must be said of the maps."""
    compared = analysis.overall.phonemes is not None and len(analysis.fixed_units) > 1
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


def method_section(run: Run, analysis: Analysis) -> Section:
    swept = any(curve.clustered for curve in analysis.speakers)
    values = {"settings": run.settings, "comparisons": len(analysis.comparisons), "swept": swept}
    return Section("Method and assumptions", [fragment("report/method.html.j2", **values)])


def plot_intervals(panels: Iterable["Axes"], rows: Mapping[Any, Point], **style: Any) -> None:
    """Correctness and accuracy with their intervals, a panel each, with every point at the height of its key."""
    for axes, measure in zip(panels, WORD_MEASURES, strict=True):
        estimates = [point.estimate(measure) for point in rows.values()]
        value, low, high = 100 * np.array([(each.value, each.low, each.high) for each in estimates]).T
        axes.hlines(list(rows), low, high, color=style["color"])
        axes.plot(value, list(rows), linestyle="", markersize=4.5, **style)
        axes.set_xlabel(f"Word {measure} (%)")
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


def _draw(analysis: Analysis, canvas: "Canvas") -> None:
    curves, names = analysis.curves, list(analysis.overall.fixed)
    panels = canvas.subplots(1, 2, sharey=True)
    for index, (name, colour, marker) in enumerate(zip(names, cycle(COLOURS), cycle(MARKERS), strict=False)):
        shift = 0.7 * ((index + 0.5) / len(names) - 0.5)
        found = {row + shift: curve.fixed[name] for row, curve in enumerate(curves) if name in curve.fixed}
        plot_intervals(panels, found, color=colour, marker=marker, label=label(analysis.overall.fixed[name].name))
        panels[0].plot([100 * point.chance for point in found.values()], list(found), "x", color=GREY, label="Chance")
    panels[0].set_yticks(range(len(curves)), [label(curve.name) for curve in curves])
    panels[0].set(xlim=(0, None), ylim=(len(curves) - 0.5, -0.5))
    legend_below(canvas)
