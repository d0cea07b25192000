"""The data of the page's explorer, in which choosing a point on a curve shows that map."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from htkwrap.report.analysis import Analysis, Curve, Point
from htkwrap.report.map_files import Classes, SpeakerMaps
from htkwrap.report.page import Block, fragment
from htkwrap.report.scores import CLUSTERED
from htkwrap.report.tables import latex_text, percent, shown


def explorer(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    speakers = [_speaker(analysis, curve, maps[curve.name]) for curve in analysis.speakers]
    speakers = [speaker for speaker in speakers if speaker["points"]]
    return [fragment("report/explorer.html.j2", speakers=speakers)] if speakers else []


def _speaker(analysis: Analysis, curve: Curve, own: SpeakerMaps) -> dict[str, Any]:
    """Phonemes go by their number in ``phonemes``, and a map is each phoneme's number in ``names``."""
    phonemes = own.phonemes
    numbers = {phoneme: index for index, phoneme in enumerate(phonemes)}
    names: dict[str, int] = {}
    improving = {after: "corrected" if test.better else "simple" for after, test, _ in analysis.improving_merges(curve)}

    def described(fold: str, classes: Classes, size: int | None = None) -> dict[str, Any]:
        of = {phoneme: names.setdefault(name, len(names)) for name, members in classes.items() for phoneme in members}
        merge = own.merges.get(fold, {}).get(size or 0)
        last = merge and [[numbers[p] for p in side if p in numbers] for side in (merge.left, merge.right)]
        return {"fold": fold, "of": [of[p] for p in phonemes], "merge": last, "q": merge and round(merge.q, 3)}

    def maps_of(point: Point) -> list[dict[str, Any]]:
        if point.units == CLUSTERED:
            return [described(*each, point.size) for each in own.clustered.get(point.size, {}).items()]
        return [described("", classes)] if (classes := own.fixed(point.units)) else []

    points = [
        {
            "name": point.name,
            "size": point.size,
            "kind": "fixed" if point.units != CLUSTERED else "line" if point.folds == curve.folds else "fewer",
            "improves": improving.get(point),
            "best": point is curve.best,
            "value": round(100 * point.correctness.value, 2),
            "error": round(100 * float(np.nan_to_num(point.correctness.error)), 2),
            "scores": f"Correctness {shown(point.correctness, percent)}, accuracy {shown(point.accuracy, percent)}",
            "maps": found,
        }
        for point in [*curve.clustered.values(), *curve.fixed.values()]
        if phonemes and (found := maps_of(point))
    ]
    return {
        "name": curve.name,
        "phonemes": phonemes,
        "names": list(names),
        "latex": {"phonemes": [*map(latex_text, phonemes)], "names": [*map(latex_text, names)]},
        "lexicon": [[word, *([numbers[p] for p in each] for each in said)] for word, said in own.lexicon.items()],
        "points": points,
    }
