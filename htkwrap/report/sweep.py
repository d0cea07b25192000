"""The report of a ``viseme-sweep`` study."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.text import listed
from htkwrap.report import sweep_tables
from htkwrap.report.analysis import Analysis, Comparison, Curve, analyse_run
from htkwrap.report.answer_wording import answer_blocks, fewest_classes, methods_in_words, methods_table
from htkwrap.report.answers import questions_of
from htkwrap.report.confusions import confusion_section
from htkwrap.report.curve_figures import figure_2, figure_3
from htkwrap.report.diagnostics import Training, passes_of, read_training, training_section, worst_section
from htkwrap.report.effects import effects_section
from htkwrap.report.explorer import explorer
from htkwrap.report.fixed_units import fixed_units
from htkwrap.report.gaps import ranges
from htkwrap.report.map_files import SpeakerMaps, read_maps
from htkwrap.report.page import Block, Choice, Page, Section, counted
from htkwrap.report.scores import METHOD_OF, PHONEMES, WORD_MEASURES
from htkwrap.report.wording import NO_RESULTS, both_scores, extent, in_points, method_section, scored, versus_phonemes

_TITLE = "Word recognition against viseme map size"
_FROM_OTHERS = "Each speaker's maps were found from the other speakers alone, and their models are their own."


def page(run: RunTables) -> Page:
    analysis = analyse_run(run)
    if analysis is None:
        return Page(_TITLE, NO_RESULTS, [])
    maps, training = read_maps(run), read_training(run)
    swept, questions = any(curve.swept for curve in analysis.speakers), questions_of(run, analysis, maps)
    named = set(analysis.fixed_units) - {PHONEMES}
    curves: list[Block] = [figure_2(analysis, "correctness"), figure_3(analysis)]
    if len(analysis.speakers) > 1:
        curves[0] = Choice("Measure", {name: figure_2(analysis, name) for name in WORD_MEASURES})
    sizes = [sweep_tables.best_sizes(analysis), *sweep_tables.table_1(analysis, maps)]
    sizes += [sweep_tables.table_2(analysis, maps)] * any(curve.clustered for curve in analysis.speakers)
    sizes += [sweep_tables.all_sizes(analysis), *methods_table(analysis)]
    sections = [
        Section("Curves", curves),
        Section("Which map to use", answer_blocks(questions) if questions else []),
        Section("Best sizes and merges", sizes * swept),
        Section("Phonemes", [sweep_tables.table_3(analysis)] if PHONEMES in analysis.fixed_units else []),
        Section("Named maps", fixed_units(analysis, maps) if named else []),
        Section("Other speakers' maps", sweep_tables.borrowed_maps(analysis)),
        Section("Explore the maps", explorer(analysis, maps)),
        effects_section(analysis, maps, training),
        confusion_section(run, (curve.name for curve in analysis.speakers), maps),
        training_section(analysis, training),
        worst_section(analysis),
        method_section(run, analysis),
    ]
    details = [*([fewest_classes(questions)] if questions else []), *_details(analysis, maps)]
    details += [*methods_in_words(analysis), *versus_phonemes(analysis), *_largest_sizes(run, analysis)]
    details += [_FROM_OTHERS] * (swept and run.settings.get("maps.from") == "others")
    finding, unequal = f"{scored(analysis)} {_verdict(analysis)}".strip(), _unequal_passes(analysis, training)
    if unequal and any(
        test.better for (_, other), test in analysis.comparisons.items() if other and other.units == PHONEMES
    ):
        finding += " The maps and the phonemes had unequal training."
    return Page(_TITLE, finding, sections, [*details, extent(analysis, run)], unequal, differences=analysis.differences)


def _verdict(analysis: Analysis) -> str:
    overall, tested = analysis.overall, _best_against_phonemes(analysis)
    if not tested:
        return "There is no verdict on map size until its jobs have ended." * overall.partial
    winners = [curve.name for curve, test in tested.items() if test.better]
    if analysis.speaker_count > 1 and not analysis.by_speaker:
        claim = f"The best map size beats phonemes significantly for {len(winners)} of "
        claim += counted(len(tested), "finished speaker" if len(tested) < analysis.speaker_count else "speaker")
        claim += f" ({', '.join(winners)})" * bool(winners)
        held_out = "On utterances that did not choose them, the best sizes' mean gain"
    else:
        assert overall.best
        claim = f"The best map, of {overall.best.name}, got {both_scores(overall.best)}"
        claim += f" in {overall.best.folds} of {overall.folds} folds" * (overall.best.folds < overall.folds)
        claim += " and beats phonemes significantly" if winners else " and does not beat phonemes significantly"
        claim += ": its gain in correctness does not hold in accuracy" * (not winners and tested[overall].sign > 0)
        held_out = f"On {'speakers' if analysis.by_speaker else 'utterances'} that did not choose it, its gain"
    correctness, accuracy = (analysis.held_out_gain(overall, measure) for measure in WORD_MEASURES)
    if not np.isnan(correctness.value):
        claim += f". {held_out} is {in_points(correctness)} in correctness and {in_points(accuracy)} in accuracy"
    return f"{claim}."


def _best_against_phonemes(analysis: Analysis) -> dict[Curve, Comparison]:
    tests = ((curve, analysis.comparisons.get((curve.best, curve.phonemes))) for curve in analysis.judged)
    return {curve: test for curve, test in tests if test}


def _details(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> Iterator[str]:
    overall = analysis.overall
    if len(analysis.judged) > 1 and overall.best:
        yield f"The mean over speakers peaks at {both_scores(overall.best)} with {overall.best.name}."
    for units, sizes in overall.series.items() if overall.best else ():
        against = {size: analysis.comparisons.get((point, overall.phonemes)) for size, point in sizes.items()}
        better = ranges([size for size, each in against.items() if each and each.better], against)
        worse = ranges([size for size, each in against.items() if each and each.worse], against)
        start = "On that mean, sizes" if len(analysis.judged) > 1 else "Sizes"
        start += f" by {METHOD_OF[units]}" * (len(overall.series) > 1)
        if any(against.values()):
            yield f"{start} significantly better than phonemes: {better}. Significantly worse: {worse}."
    gains = all(analysis.held_out_gain(overall, measure).low > 0 for measure in WORD_MEASURES)
    if gains and not any(test.better for test in _best_against_phonemes(analysis).values()):
        yield (
            "The held-out gain's interval is above zero, but it stands alone. The test of significance is stricter: "
            f"it allows for all {len(analysis.comparisons):,} comparisons in this report."
        )
    if any(analysis.tested_merges(curve) for curve in analysis.judged):
        improving = [merge for curve in analysis.judged for merge in analysis.improving_merges(curve)]
        simple, corrected = sum(apart for *_, apart in improving), sum(each.better for _, each, _ in improving)
        yield (
            f"With {sweep_tables.merges_tested(analysis, maps)} tested, {simple or 'none'} improved recognition by the "
            f"simple standard-error criterion, and {corrected or 'none'} after correction for multiple comparisons."
        )


def _largest_sizes(run: RunTables, analysis: Analysis) -> list[str]:
    """A sentence on where ``sizes: all`` stopped, if that is short of one class for each phoneme."""
    stopped = defaultdict(list)
    for curve in analysis.speakers:
        if curve.best and curve.clustered and curve.phonemes and max(curve.clustered) < curve.phonemes.size:
            stopped[f"{max(curve.clustered)} classes of {curve.phonemes.size} phonemes"].append(curve.name)
    if run.settings.get("maps.sizes") != "all" or not stopped:
        return []
    where = "; ".join(f"{size} for {listed(speakers)}" for size, speakers in stopped.items())
    return [
        f"maps.sizes: all stopped at {where}. Some fold never recognised the other phonemes, which clustering needs."
    ]


def _unequal_passes(analysis: Analysis, training: Training) -> list[str]:
    for curve in analysis.speakers:
        phonemes = passes_of(filter(None, [curve.phonemes]), training)
        maps = passes_of(
            (point for point in curve.points if point is not curve.phonemes and not point.partial), training
        )
        if phonemes and maps and phonemes != maps and not (curve.phonemes and curve.phonemes.partial):
            return [
                f"Phoneme models had {phonemes} training passes and the maps' models {maps}, so a difference "
                "between them is not of the units alone. Set model.passes and model.viseme_passes alike to remove that."
            ]
    return []
