"""The report of a ``viseme-sweep`` study."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from htkwrap.experiment.run_tables import RunTables
from htkwrap.report import sweep_tables
from htkwrap.report.analysis import Analysis, Comparison, analyse_run
from htkwrap.report.confusions import confusion_section
from htkwrap.report.curve_figures import figure_2, figure_3
from htkwrap.report.diagnostics import read_training, training_section, worst_section
from htkwrap.report.effects import effects_section
from htkwrap.report.explorer import explorer
from htkwrap.report.fixed_units import fixed_units
from htkwrap.report.map_files import read_maps
from htkwrap.report.page import Block, Choice, Page, Section, counted
from htkwrap.report.scores import WORD_MEASURES
from htkwrap.report.tables import percent
from htkwrap.report.wording import NO_RESULTS, extent, in_points, method_section, scored, versus_phonemes

_TITLE = "Word recognition against viseme map size"


def page(run: RunTables) -> Page:
    analysis = analyse_run(run)
    if analysis is None:
        return Page(_TITLE, NO_RESULTS, [])
    maps, training = read_maps(run), read_training(run)
    swept = any(curve.clustered for curve in analysis.speakers)
    named = [point for point in analysis.overall.fixed.values() if point is not analysis.overall.phonemes]
    curves: list[Block] = [figure_2(analysis, "correctness"), figure_3(analysis)]
    if len(analysis.speakers) > 1:
        curves[0] = Choice("Measure", {name: figure_2(analysis, name) for name in WORD_MEASURES})
    sizes = [sweep_tables.best_sizes(analysis), sweep_tables.table_2(analysis, maps), sweep_tables.all_sizes(analysis)]
    sections = [
        Section("Curves", curves),
        Section("Best sizes and merges", sizes * swept),
        Section("Phonemes", [sweep_tables.table_3(analysis)] if analysis.overall.phonemes else []),
        Section("Named maps", fixed_units(analysis, maps) if named else []),
        Section("Other speakers' maps", sweep_tables.borrowed_maps(analysis)),
        Section("Explore the maps", [*explorer(analysis, maps), *sweep_tables.table_1(analysis, maps)]),
        effects_section(analysis, maps, training),
        confusion_section(run, (curve.name for curve in analysis.speakers), maps),
        training_section(analysis, training),
        worst_section(analysis),
        method_section(run, analysis),
    ]
    details = [*_details(analysis), *versus_phonemes(analysis, named), extent(analysis)]
    return Page(
        _TITLE, _finding(analysis), sections, details, _unequal_passes(run, analysis), differences=analysis.differences
    )


def _finding(analysis: Analysis) -> str:
    overall = analysis.overall
    opening = scored(overall.points[0]) if overall.points else ""
    tested = _best_against_phonemes(analysis)
    if not tested:
        return opening or NO_RESULTS
    winners = sum(comparison.better for comparison in tested)
    if len(analysis.speakers) > 1:
        claim = f"The best map size beats phonemes significantly for {winners} of {counted(len(tested), 'speaker')}"
        held_out = "On utterances that did not choose them, the best sizes' mean gain"
    else:
        assert overall.best
        claim = f"The best map, of {overall.best.size} classes, got {percent(overall.best.correctness.value)}%"
        claim += f" in {overall.best.folds} of {overall.folds} folds" * (overall.best.folds < overall.folds)
        claim += " and beats phonemes significantly" if winners else " and does not beat phonemes significantly"
        held_out = "On utterances that did not choose it, the best size's gain"
    gain = analysis.held_out_gain(overall)
    if not np.isnan(gain.value):
        claim += f". {held_out} is {in_points(gain)}"
    return f"{opening} {claim}."


def _best_against_phonemes(analysis: Analysis) -> list[Comparison]:
    return [test for curve in analysis.speakers if (test := analysis.comparisons.get((curve.best, curve.phonemes)))]


def _details(analysis: Analysis) -> list[str]:
    overall, found = analysis.overall, []
    against = {size: analysis.comparisons.get((point, overall.phonemes)) for size, point in overall.clustered.items()}
    if any(against.values()):
        better = _ranges([size for size, each in against.items() if each and each.better], list(against))
        worse = _ranges([size for size, each in against.items() if each and each.worse], list(against))
        start = "Sizes"
        if len(analysis.speakers) > 1 and overall.best:
            peak = f"{percent(overall.best.correctness.value)}% with {overall.best.size} classes"
            start = f"The mean curve peaks at {peak}. On it, sizes"
        found.append(f"{start} significantly better than phonemes: {better}. Significantly worse: {worse}.")
    if analysis.held_out_gain(overall).low > 0 and not any(test.better for test in _best_against_phonemes(analysis)):
        found.append(
            "The held-out gain's interval is above zero, but it stands alone. The test of significance is stricter: "
            f"it allows for all {len(analysis.comparisons):,} comparisons in this report."
        )
    if tried := sum(len(curve.merges()) for curve in analysis.speakers):
        improving = [merge for curve in analysis.speakers for merge in analysis.improving_merges(curve)]
        simple, corrected = sum(apart for *_, apart in improving), sum(each.better for _, each, _ in improving)
        found.append(
            f"Of {counted(tried, 'merge')} tested, {simple or 'none'} improved correctness by the simple "
            f"standard-error criterion, and {corrected or 'none'} after correction for multiple comparisons."
        )
    return found


def _unequal_passes(run: RunTables, analysis: Analysis) -> list[str]:
    passes, viseme_passes = (run.settings.get(f"model.{key}") for key in ("passes", "viseme_passes"))
    if passes == viseme_passes or not analysis.comparisons:
        return []
    return [
        f"Phoneme models had {passes} training passes and the maps' models {viseme_passes}, so a difference "
        "between them is not of the units alone. Set model.passes and model.viseme_passes alike to remove that."
    ]


def _ranges(sizes: Sequence[int], tried: Sequence[int]) -> str:
    """As in ``2–9, 12``. A range runs over the sizes that were tried."""
    runs = [list(group) for chosen, group in groupby(tried, key=set(sizes).__contains__) if chosen]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs) or "none"
