"""The sentences and the note on method that the pages on word scores share."""

from collections import Counter, defaultdict

import numpy as np

from htkwrap.corpus.splits import POOLED
from htkwrap.evaluation.bootstrap import Estimate
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.text import listed
from htkwrap.report.analysis import Analysis, Point
from htkwrap.report.page import Section, counted, fragment
from htkwrap.report.provenance import choices, in_folds
from htkwrap.report.scores import AUTO, PHONEMES
from htkwrap.report.tables import percent, points, shown

_MODELS = {
    PHONEMES: "phoneme models",
    "word-phonemes": "word-specific phoneme models",
    "words": "whole-word models",
    AUTO: "models of the units that each fold chose",
}
NO_RESULTS = "No job has ended, so there are no results."


def in_percent(estimate: Estimate, of: str = "", note: str = "") -> str:
    """As in ``27.5% of words right (95% interval 25.1 to 30.0)``."""
    interval = "" if np.isnan(estimate.low) else f"95% interval {percent(estimate.low)} to {percent(estimate.high)}"
    inside = "; ".join(filter(None, [interval, note]))
    return f"{percent(estimate.value)}%{of}" + f" ({inside})" * bool(inside)


def in_points(gain: Estimate) -> str:
    """As in ``+1.2 points (−0.3 to +2.7)``."""
    value, *interval = shown(gain, points).split(" ", 1)
    return " ".join([value, "points", *interval])


def both_scores(point: Point) -> str:
    """As in ``27.5% (accuracy 21.0%)``."""
    return f"{percent(point.correctness.value)}% (accuracy {percent(point.accuracy.value)}%)"


def scored(analysis: Analysis) -> str:
    """The correctness and accuracy of the run's first units."""
    point = (analysis.overall.points or analysis.speakers[0].points)[0]
    models = _MODELS.get(point.units, f"viseme models ({point.name})")
    chance = "" if np.isnan(point.chance) else f"chance {percent(point.chance)}%"
    speakers, subject = [scores.speaker for scores in point.members], models[0].upper() + models[1:]
    if len(speakers) < analysis.speaker_count:
        subject = f"For {len(speakers)} of the {analysis.speaker_count} speakers ({listed(speakers)}), {models}"
    elif len(speakers) > 1:
        subject = f"Averaged over {len(speakers)} speakers, {models}"
    return (
        f"{subject} got {in_percent(point.correctness, ' of words right', chance)}{' so far' * point.partial}. "
        f"Word accuracy is {in_percent(point.accuracy)}."
    )


def versus_phonemes(analysis: Analysis) -> list[str]:
    """The fixed units after the first, grouped by how they compare with phonemes."""
    groups, overall = defaultdict[str, list[str]](list), analysis.overall
    for units in analysis.fixed_units[1:]:
        if (point := overall.fixed.get(units)) is None:
            points = [(curve.name, curve.fixed[units]) for curve in analysis.speakers if units in curve.fixed]
            groups["For some speakers only"] += [f"{units} {both_scores(own)} for {name}" for name, own in points]
            continue
        verdict = "Partial, so not tested" if point.partial else "Other units"
        if test := analysis.comparisons.get((point, overall.phonemes)):
            side = "better than" if test.better else "worse than" if test.worse else None
            verdict = f"Significantly {side} phonemes" if side else "Not clearly different from phonemes"
            if not side and test.accuracy and (test.sign or test.accuracy.sign):
                verdict = "Correctness and accuracy don't agree on a difference from phonemes"
        groups[verdict].append(f"{point.name} {both_scores(point)}")
    return [" ".join(f"{verdict}: {', '.join(units)}." for verdict, units in groups.items())] if groups else []


def extent(analysis: Analysis, run: RunTables) -> str:
    tests = [scores for curve in analysis.speakers for point in curve.points for scores in point.members]
    utterances = len(np.unique(np.concatenate([scores.utterances for scores in tests])))
    folds = max(scores.fold_count for scores in tests)
    if analysis.by_speaker:
        folds = len({fold for scores in tests for fold in scores.folds})
    text = f"Tested on {counted(utterances, 'distinct utterance')}"
    if analysis.gaps:
        text += " so far."
    else:
        text += f" of {counted(len(analysis.speakers), 'speaker')}, in {counted(folds, 'fold')}."
    if len(analysis.speakers) > 1 and (POOLED,) in run.rows("training.csv", "speaker"):
        text += " The speakers share their models."
    return text + f" The features are the {run.crop_features} of pictures of the mouth." * bool(run.crop_features)


def method_section(run: RunTables, analysis: Analysis) -> Section:
    chosen, tuned = choices(run), run.table("tuning.csv", "scale", "penalty")
    decoding = {
        key: in_folds(Counter(f"{value:g}" for value in tuned[key]), "job")
        or chosen.get(f"decoding.{key}", run.settings.get(f"decoding.{key}"))
        for key in ("scale", "penalty")
    }
    values = {
        "choices": {key: value for key, value in chosen.items() if key not in ("decoding.scale", "decoding.penalty")},
        "decoding": decoding,
        "tuned": len(tuned) > 0,
        "settings": run.settings,
        "comparisons": len(analysis.comparisons),
        "swept": {units for curve in analysis.speakers for units in curve.series},
        "by_speaker": analysis.by_speaker,
    }
    return Section("Method and assumptions", [fragment("report/method.html.j2", **values)])
