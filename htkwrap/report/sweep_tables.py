"""Tables 1 to 3 of "Finding phonemes", and the sweep's other tables."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from htkwrap.formats.text import file_name
from htkwrap.report.analysis import Analysis, Curve, Point
from htkwrap.report.fixed_units import GAIN_COLUMNS, SCORE_COLUMNS, gain_cells
from htkwrap.report.map_files import SpeakerMaps, slashed
from htkwrap.report.page import Block, Choice
from htkwrap.report.tables import Column, Table, number, p_value, percent, points

_SPEAKER, _SIZE = Column("Speaker"), Column("Size", number)


def table_1(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> list[Block]:
    """Each speaker's map at their best size."""
    tables = {}
    for curve in analysis.speakers:
        if curve.best and curve.best.size in maps[curve.name].clustered:
            fold, classes = maps[curve.name].first_of_size(curve.best.size)
            caption = f"Table 1. The map of {curve.name} at the best size, {curve.best.size}"
            caption += f", in fold {fold}." if fold else "."
            rows = [(name, slashed(phonemes)) for name, phonemes in classes.items()]
            columns = [Column("Viseme"), Column("Phonemes")]
            tables[curve.name] = Table(f"table-1-map-{file_name(curve.name)}", caption, columns, rows, folded=True)
    return [Choice("Speaker", tables)] if tables else []


def table_2(analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> Table:
    """Merges that improve recognition by either criterion. Where folds merged differently, the commonest merge."""
    by_fold = any(fold for own in maps.values() for folds in own.clustered.values() for fold in folds)
    rows = []
    for curve in analysis.speakers:
        for after, comparison, simple in analysis.improving_merges(curve):
            merges = Counter(tuple(sorted((m.left, m.right))) for m in maps[curve.name].merges_to(after.size))
            (left, right), folds = merges.most_common(1)[0] if merges else (((), ()), 0)
            merge = f"{slashed(left)} + {slashed(right)} → {slashed(sorted(left + right))}" if merges else None
            where = (f"{after.size + 1} → {after.size}", merge, *[f"{folds} of {merges.total()}"] * by_fold)
            rows.append((curve.name, *where, comparison.gain, simple, comparison.p, comparison.better))
    columns = [_SPEAKER, Column("Sizes"), Column("Vi + Vj → Vn", key="merge"), *[Column("In folds")] * by_fold]
    columns += [Column("Gain", points), Column("Error bars apart"), Column("Corrected p", p_value)]
    caption = (
        "Table 2. Merges that improve word correctness: by the simple criterion, that the two sizes' bars of one "
        "standard error are apart, or by the corrected test. The simple criterion also passes merges by luck."
    )
    caption += " Each fold has its own maps: the commonest merge is shown, and the gain is over all folds." * by_fold
    return Table("table-2-merges", caption, [*columns, Column("Significant")], rows)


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
    rows = []
    for curve in analysis.curves:
        if curve.best:
            comparison = analysis.comparisons.get((curve.best, curve.phonemes))
            seen = (comparison.gain.value, comparison.p, comparison.better) if comparison else (None, None, None)
            held_out = analysis.held_out_gain(curve)
            rows.append((curve.name, curve.best.size, curve.best.correctness, *seen, held_out))
    columns = [_SPEAKER, Column("Best size", number), SCORE_COLUMNS[0], Column("Apparent gain", points)]
    columns += [GAIN_COLUMNS[1], Column("Beats phonemes"), Column("Held-out gain", points)]
    caption = (
        "Each speaker's best size. The apparent gain over phonemes is too high, since the same utterances chose "
        "the size; quote the held-out gain."
    )
    if len(analysis.speakers) > 1:
        caption += " The last row has the best size of the mean curve, and the mean of the speakers' held-out gains."
    return Table("best-sizes", caption, columns, rows)


def all_sizes(analysis: Analysis) -> Table:
    """The numbers behind Figures 2 and 3."""

    def row(curve: Curve, point: Point) -> tuple:
        comparison = analysis.comparisons.get((point, curve.phonemes))
        scores = (point.correctness, point.accuracy, point.chance)
        return curve.name, point.size, point.folds, *scores, *gain_cells(comparison)

    rows = [row(curve, point) for curve in analysis.curves for point in curve.clustered.values()]
    columns = [_SPEAKER, _SIZE, Column("Jobs", number), *SCORE_COLUMNS, *GAIN_COLUMNS]
    return Table("sizes", "Word scores at every size, with 95% intervals.", columns, rows, folded=True)


def borrowed_maps(analysis: Analysis) -> list[Block]:
    """How each speaker does under their own map, the others' and the pooled one."""
    rows, each = [], []
    for size in sorted({*analysis.overall.pooled, *analysis.overall.others}):
        for curve in analysis.curves:
            own, others, pooled = (kind.get(size) for kind in (curve.clustered, curve.others, curve.pooled))
            if others or pooled:
                values = [point and float(np.mean(point.values("correctness"))) for point in (own, others, pooled)]
                gains = [cell for p in (others, pooled) for cell in gain_cells(analysis.comparisons.get((p, own)))]
                rows.append((curve.name, size, *values, *gains))
            if others and curve in analysis.speakers:
                each += [(curve.name, size, s.units, s.rate("correctness").value) for s in others.members]
    if not rows:
        return []
    columns = [_SPEAKER, _SIZE, Column("Own", percent), Column("Others", percent), Column("Pooled", percent)]
    for name in "Others", "Pooled":
        columns += [Column(f"{name} less own", points), Column("Corrected p", p_value, key=f"{name.lower()}_p")]
    caption = (
        "Word correctness of each speaker under their own map, under the other speakers' maps (the mean) and under "
        "the map from all speakers' confusions. The models are always trained on the speaker's own data."
    )
    detail = [_SPEAKER, _SIZE, Column("Units"), SCORE_COLUMNS[0]]
    return [
        Table("speakers-maps", caption, columns, rows),
        Table("speakers-maps-each", "Under each other speaker's map.", detail, each, folded=True),
    ]
