"""Tables 1 to 3 of "Finding phonemes", and the sweep's other tables."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from htkwrap.corpus.splits import POOLED
from htkwrap.formats.text import file_name
from htkwrap.recipe.studies import CLUSTERED
from htkwrap.report.analysis import Analysis, Curve, Point
from htkwrap.report.fixed_units import ACCURACY_COLUMNS, GAIN_COLUMNS, SCORE_COLUMNS, gain_cells
from htkwrap.report.map_files import SpeakerMaps, owner_name
from htkwrap.report.page import Block, Choice, counted
from htkwrap.report.scores import METHOD_OF, WORD_MEASURES
from htkwrap.report.tables import Column, Table, number, p_value, percent, points
from htkwrap.visemes.maps import slashed

_SPEAKER, _SIZE = Column("Speaker"), Column("Size", number)


def table_1(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    """Each speaker's map at their best size, or the map of pooled speakers at the best size of their mean."""
    curves = {POOLED: analysis.overall} if POOLED in maps else {curve.name: curve for curve in analysis.speakers}
    tables = {}
    for speaker, curve in curves.items():
        if curve.best and (folds := maps[speaker].by_fold(curve.best.units, curve.best.size)):
            fold, classes = next(iter(folds.items()))
            caption = f"Table 1. The map of {owner_name(speaker)} at the best size, {curve.best.size}"
            caption += f", by {METHOD_OF[curve.best.units]}" * _has_methods(analysis)
            caption += f", in fold {fold}." if fold else "."
            rows = [(name, slashed(phonemes)) for name, phonemes in classes.items()]
            columns = [Column("Viseme"), Column("Phonemes")]
            tables[speaker] = Table(f"table-1-map-{file_name(speaker)}", caption, columns, rows)
    return [Choice("Speaker", tables)] if tables else []


def merges_tested(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> str:
    """As in ``4 of the 86 merges``: a merge is tested only if the sizes before and after it have both run."""
    tested = sum(len(analysis.tested_merges(curve)) for curve in analysis.judged)
    made = sum(max(map(len, maps[curve.name].merges.values()), default=0) for curve in analysis.judged)
    return f"{tested} of the {made} merges" if tested < made else counted(tested, "merge")


def table_2(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> Table:
    """Merges that improve recognition by either criterion. Where folds merged differently, the commonest merge."""
    by_fold = any(fold for own in maps.values() for fold in own.merges)
    rows = []
    for curve in analysis.judged:
        for after, comparison, simple in analysis.improving_merges(curve):
            merges = Counter(tuple(sorted((m.left, m.right))) for m in maps[curve.name].merges_to(after.size))
            (left, right), folds = merges.most_common(1)[0] if merges else (((), ()), 0)
            merge = f"{slashed(left)} + {slashed(right)} → {slashed(sorted(left + right))}" if merges else None
            where = (f"{after.size + 1} → {after.size}", merge, *[f"{folds} of {merges.total()}"] * by_fold)
            gain, p, *accuracy = gain_cells(comparison)
            rows.append((curve.name, *where, gain, simple, p, comparison.better, *accuracy))
    columns = [_SPEAKER, Column("Sizes"), Column("Vi + Vj → Vn", key="merge"), *[Column("In folds")] * by_fold]
    columns += [Column("Gain", points), Column("Error bars apart"), Column("Corrected p", p_value)]
    caption = (
        "Table 2. Merges by confusions that improve word recognition. By the simple criterion, the two sizes' bars of "
        "one standard error in correctness are apart and accuracy rises; it also passes merges by luck. By the "
        "corrected test, correctness and accuracy both gain significantly."
    )
    caption += " Each fold has its own maps: the commonest merge is shown, and the gain is over all folds." * by_fold
    caption += (
        f" Tested: {merges_tested(analysis, maps)}. A merge is tested if the sizes before and after it have both run."
    )
    tested = any(analysis.tested_merges(curve) for curve in analysis.judged)
    empty = f"No merge passed. Tested: {merges_tested(analysis, maps)}." if tested else "No merge was tested."
    return Table("table-2-merges", caption, [*columns, Column("Significant"), *ACCURACY_COLUMNS], rows, empty=empty)


def table_3(analysis: Analysis) -> Table:
    rows = [
        (curve.name, point.size, point.correctness, point.accuracy, point.chance, point.estimate("unit correctness"))
        for curve in analysis.curves
        if (point := curve.phonemes)
    ]
    columns = [_SPEAKER, Column("Phonemes", number), *SCORE_COLUMNS, Column("Unit correctness", percent)]
    caption = "Table 3. Word scores with phoneme models, and the correctness of the phonemes, with 95% intervals."
    return Table("table-3-phonemes", caption, columns, rows)


def best_sizes(analysis: Analysis) -> Table:
    rows, method = [], [Column("Method")] * _has_methods(analysis)
    for curve in analysis.judged if analysis.by_speaker else analysis.curves:
        if curve.best:
            comparison = analysis.comparisons.get((curve.best, curve.phonemes))
            seen = (comparison.gain.value, comparison.p, comparison.better) if comparison else (None, None, None)
            held_out = [analysis.held_out_gain(curve, measure) for measure in WORD_MEASURES]
            scores = curve.best.size, curve.best.correctness, curve.best.accuracy
            rows.append((curve.name, *[METHOD_OF[curve.best.units]] * len(method), *scores, *seen, *held_out))
    columns = [_SPEAKER, *method, Column("Best size", number), *SCORE_COLUMNS[:2], Column("Apparent gain", points)]
    columns += [GAIN_COLUMNS[1], Column("Beats phonemes"), Column("Held-out gain", points)]
    columns += [Column("Held-out gain in accuracy", points)]
    caption = (
        "The size with the highest correctness. Its apparent gain over phonemes is too high, since the same tests "
        "chose it; quote the held-out gain. It beats phonemes only if correctness and accuracy both gain significantly."
    )
    if len(analysis.judged) > 1 and analysis.overall.best:
        caption += " The last row has the best size of the mean curve, and the mean of the speakers' held-out gains."
    return Table("best-sizes", caption, columns, rows, empty="No size is called the best until all of them have run.")


def all_sizes(analysis: Analysis) -> Table:
    """The numbers behind Figures 2 and 3."""

    def row(curve: Curve, point: Point) -> tuple:
        comparison = analysis.comparisons.get((point, curve.phonemes))
        scores = (point.correctness, point.accuracy, point.chance)
        where = curve.name, *[METHOD_OF[point.units]] * len(method), point.size, point.folds
        return *where, *scores, *gain_cells(comparison)

    method = [Column("Method")] * _has_methods(analysis)
    rows = [row(curve, point) for curve in analysis.curves for point in curve.swept]
    columns = [_SPEAKER, *method, _SIZE, Column("Jobs", number), *SCORE_COLUMNS, *GAIN_COLUMNS]
    return Table("sizes", "Word scores at every size, with 95% intervals.", columns, rows, folded=True)


def borrowed_maps(analysis: Analysis) -> list[Block]:
    """How each speaker does under their own map, the others' and the pooled one."""
    rows, each = [], []
    for size in sorted({*analysis.overall.pooled, *analysis.overall.others}):
        for curve in analysis.curves:
            own, others, pooled = (kind.get(size) for kind in (curve.clustered, curve.others, curve.pooled))
            if others or pooled:
                values = [point and float(np.mean(point.values("correctness"))) for point in (own, others, pooled)]
                first, second = (gain_cells(analysis.comparisons.get((p, own))) for p in (others, pooled))
                rows.append((curve.name, size, *values, *first[:2], *second[:2], first[2], second[2]))
            if others and curve in analysis.speakers:
                each += [(curve.name, size, s.units, s.rate("correctness").value) for s in others.members]
    if not rows:
        return []
    columns = [_SPEAKER, _SIZE, Column("Own", percent), Column("Others", percent), Column("Pooled", percent)]
    for name in "Others", "Pooled":
        columns += [Column(f"{name} less own", points), Column("Corrected p", p_value, key=f"{name.lower()}_p")]
    columns += [Column(f"{name} less own in accuracy", points) for name in ("Others", "Pooled")]
    caption = (
        "Word correctness of each speaker under their own map, under the other speakers' maps (the mean) and under "
        "the map from all speakers' confusions. The models are always trained on the speaker's own data."
    )
    detail = [_SPEAKER, _SIZE, Column("Units"), SCORE_COLUMNS[0]]
    return [
        Table("speakers-maps", caption, columns, rows),
        Table("speakers-maps-each", "Under each other speaker's map.", detail, each, folded=True),
    ]


def _has_methods(analysis: Analysis) -> bool:
    """Whether there are other maps than the paper's, so that a size alone does not name one."""
    return any(units != CLUSTERED for curve in analysis.speakers for units in curve.series)
