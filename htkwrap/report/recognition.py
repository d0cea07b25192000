"""The report of a ``recognition`` study."""

from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.analysis import Analysis, analyse_run
from htkwrap.report.confusions import confusion_section
from htkwrap.report.diagnostics import read_training, training_section, worst_section
from htkwrap.report.figures import COLOURS, GREY, MARKERS, Figure, label, legend_below
from htkwrap.report.fixed_units import fixed_units, interval_panels, plot_intervals
from htkwrap.report.map_files import read_maps
from htkwrap.report.page import Page, Section
from htkwrap.report.wording import NO_RESULTS, extent, method_section, scored, versus_phonemes

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def page(run: RunTables) -> Page:
    title = "Word recognition"
    analysis = analyse_run(run, swept=False)
    if analysis is None:
        return Page(title, NO_RESULTS, [])
    maps = read_maps(run)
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
    return Page(
        title,
        scored(analysis),
        sections,
        details=[*versus_phonemes(analysis), extent(analysis, run)],
        differences=analysis.differences,
    )


def _draw(analysis: Analysis, canvas: "Canvas") -> None:
    curves, names = analysis.curves, list(analysis.overall.fixed)
    panels = interval_panels(canvas)
    for index, (name, colour, marker) in enumerate(zip(names, cycle(COLOURS), cycle(MARKERS), strict=False)):
        shift = 0.7 * ((index + 0.5) / len(names) - 0.5)
        found = {row + shift: curve.fixed[name] for row, curve in enumerate(curves) if name in curve.fixed}
        plot_intervals(panels, found, color=colour, marker=marker, label=label(analysis.overall.fixed[name].name))
        panels[0].plot([100 * point.chance for point in found.values()], list(found), "x", color=GREY, label="Chance")
    panels[0].set_yticks(range(len(curves)), [label(curve.name) for curve in curves])
    panels[0].set(xlim=(0, None), ylim=(len(curves) - 0.5, -0.5))
    legend_below(canvas)
