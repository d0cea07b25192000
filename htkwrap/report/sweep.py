"""The report of a ``viseme-sweep`` study."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from htkwrap.report import sweep_tables
from htkwrap.report.analysis import Analysis, analyse_run
from htkwrap.report.confusions import confusion_section
from htkwrap.report.curve_figures import figure_2, figure_3
from htkwrap.report.diagnostics import read_training, training_section, worst_section
from htkwrap.report.effects import effects_section
from htkwrap.report.explorer import explorer
from htkwrap.report.folder import Run
from htkwrap.report.map_files import read_maps
from htkwrap.report.page import Block, Choice, Page, Section, counted
from htkwrap.report.recognition import (
    NO_RESULTS,
    extent,
    fixed_units,
    in_points,
    method_section,
    scored,
    versus_phonemes,
)
from htkwrap.report.scores import WORD_MEASURES
from htkwrap.report.tables import percent

_TITLE = "Word recognition against viseme map size"


def page(run: Run) -> Page:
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
    return Page(_TITLE, _finding(analysis), sections, details, _cautions(run, analysis))


def _finding(analysis: Analysis) -> str:
    overall = analysis.overall
    opening = scored(overall.points[0]) if overall.points else ""
    tested = [c for curve in analysis.speakers if (c := analysis.comparisons.get((curve.best, curve.phonemes)))]
    if not tested:
        return opening or NO_RESULTS
    winners = sum(comparison.better for comparison in tested)
    if len(analysis.speakers) > 1:
        claim = f"The best map size beats phonemes significantly for {winners} of {counted(len(tested), 'speaker')}"
        held_out = "On utterances that did not choose them, the best sizes' mean gain"
    else:
        assert overall.best
        claim = f"The best map, of {overall.best.size} classes, got {percent(overall.best.correctness.value)}% and "
        claim += "beats phonemes significantly" if winners else "does not beat phonemes significantly"
        held_out = "On utterances that did not choose it, the best size's gain"
    gain = analysis.held_out_gain(overall)
    if not np.isnan(gain.value):
        claim += f". {held_out} is {in_points(gain)}"
    return f"{opening} {claim}."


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
    if tried := sum(len(curve.merges()) for curve in analysis.speakers):
        improving = [merge for curve in analysis.speakers for merge in analysis.improving_merges(curve)]
        simple, corrected = sum(apart for *_, apart in improving), sum(each.better for _, each, _ in improving)
        found.append(
            f"Merges that improve correctness, of {tried:,}: {simple or 'none'} by the simple standard-error "
            f"criterion, {corrected or 'none'} after correction for {counted(len(analysis.comparisons), 'comparison')}."
        )
    return found


def _cautions(run: Run, analysis: Analysis) -> list[str]:
    settings, found = run.settings, []
    swept = any(curve.clustered for curve in analysis.speakers)
    if swept and settings.get("maps.from") == "pooled":
        found.append(
            "The maps come from confusions on the very sentences that they are then scored on (maps.from: pooled), "
            "which may flatter them, even in the held-out gain. The default, training, keeps the two apart."
        )
    passes, viseme_passes = settings.get("model.passes"), settings.get("model.viseme_passes")
    if analysis.comparisons and passes != viseme_passes:
        found.append(
            f"Phoneme models had {passes} training passes and the maps' models {viseme_passes}, so a difference "
            "between them is not of the units alone. Set model.passes and model.viseme_passes alike to remove that."
        )
    return found


def _ranges(sizes: Sequence[int], tried: Sequence[int]) -> str:
    """As in ``2–9, 12``. A range runs over the sizes that were tried."""
    runs = [list(group) for chosen, group in groupby(tried, key=set(sizes).__contains__) if chosen]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs) or "none"
