"""The data of the page's explorer, in which choosing a point on a curve shows that map."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from htkwrap.corpus.splits import POOLED
from htkwrap.report.analysis import Analysis, Curve, Point
from htkwrap.report.curve_figures import SERIES_COLOURS
from htkwrap.report.latex import latex_text
from htkwrap.report.map_files import Classes, SpeakerMaps
from htkwrap.report.page import Block, fragment
from htkwrap.report.scores import SERIES
from htkwrap.report.tables import percent, shown


def explorer(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    """Pooled speakers share their maps, so their mean has a curve here too."""
    curves = dict.fromkeys([*[analysis.overall] * (POOLED in maps), *analysis.speakers])
    speakers = [_speaker(analysis, curve, maps[curve.name]) for curve in curves]
    speakers = [speaker for speaker in speakers if speaker["points"]]
    marked = any(point["improves"] for speaker in speakers for point in speaker["points"])
    return [fragment("report/explorer.html.j2", speakers=speakers, marked=marked)] if speakers else []


def _speaker(analysis: Analysis, curve: Curve, own: SpeakerMaps) -> dict[str, Any]:
    """A phoneme is given as its index in ``phonemes``, and a map as the index in ``names`` of each one's class."""
    phonemes = own.phonemes
    numbers = {phoneme: index for index, phoneme in enumerate(phonemes)}
    names: dict[str, int] = {}
    improving = {after: "corrected" if test.better else "simple" for after, test, _ in analysis.improving_merges(curve)}

    def described(point: Point, fold: str, classes: Classes) -> dict[str, Any]:
        of = {phoneme: names.setdefault(name, len(names)) for name, members in classes.items() for phoneme in members}
        merge = own.chains.get(point.units, {}).get(fold, {}).get(point.size)
        last = merge and [[numbers[p] for p in side if p in numbers] for side in (merge.left, merge.right)]
        return {
            "fold": fold,
            "latex": latex_text(fold),
            "of": [of[p] for p in phonemes],
            "merge": last,
            "q": merge and round(merge.q, 3),
        }

    def maps_of(point: Point) -> list[dict[str, Any]]:
        if point.units in SERIES:
            tested = {"", *(fold for scores in point.members for fold in scores.folds)}
            folds = own.by_fold(point.units, point.size)
            return [described(point, fold, classes) for fold, classes in folds.items() if fold in tested]
        return [described(point, "", classes)] if (classes := own.fixed(point.units)) else []

    points = [
        {
            "name": point.name,
            "size": point.size,
            "kind": "fixed" if point.units not in SERIES else "line" if curve.is_whole(point) else "fewer",
            "units": point.units,
            "latex": latex_text(point.name),
            "improves": improving.get(point),
            "best": point is curve.best,
            "value": round(100 * point.correctness.value, 2),
            "error": round(100 * float(np.nan_to_num(point.correctness.error)), 2),
            "scores": f"Correctness {shown(point.correctness, percent)}, accuracy {shown(point.accuracy, percent)}",
            "maps": found,
        }
        for point in [*curve.swept, *curve.fixed.values()]
        if phonemes and (found := maps_of(point))
    ]
    return {
        "name": curve.name,
        "phonemes": phonemes,
        "names": list(names),
        "latex": {
            "name": latex_text(curve.name),
            "phonemes": [*map(latex_text, phonemes)],
            "names": [*map(latex_text, names)],
        },
        "lexicon": [[word, *([numbers[p] for p in each] for each in said)] for word, said in own.lexicon.items()],
        "points": points,
        "series": [[units, SERIES[units], SERIES_COLOURS[units]] for units in curve.series],
    }
