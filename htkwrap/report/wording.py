"""The sentences and the note on method that the pages on word scores share."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from htkwrap.evaluation.bootstrap import Estimate
from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.analysis import Analysis, Point
from htkwrap.report.page import Section, counted, fragment
from htkwrap.report.provenance import chosen_values, in_folds
from htkwrap.report.scores import PHONEMES
from htkwrap.report.tables import percent, points, shown

_MODELS = {
    PHONEMES: "phoneme models",
    "word-phonemes": "word-specific phoneme models",
    "words": "whole-word models",
    "auto": "models of the units that each fold chose",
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


def method_section(run: RunTables, analysis: Analysis) -> Section:
    swept = any(curve.clustered for curve in analysis.speakers)
    chosen = {key: in_folds(values) for key, values in chosen_values(run).items()}
    tuned = run.rows("tuning.csv", "scale", "penalty")
    for key, column in zip(("decoding.scale", "decoding.penalty"), zip(*tuned, strict=True), strict=False):
        chosen[key] = in_folds(Counter(f"{value:g}" for value in column))
    values = {
        "chosen": chosen,
        "tuned": bool(tuned),
        "settings": run.settings,
        "comparisons": len(analysis.comparisons),
        "swept": swept,
    }
    return Section("Method and assumptions", [fragment("report/method.html.j2", **values)])
