"""A sweep's answers in words and tables, and its methods against one another."""

from collections import defaultdict
from collections.abc import Iterator

from htkwrap.formats.text import listed
from htkwrap.recipe.studies import SEARCH
from htkwrap.report.analysis import Analysis, Point
from htkwrap.report.answers import Questions
from htkwrap.report.fixed_units import ACCURACY_COLUMNS, gain_cells
from htkwrap.report.gaps import ranges
from htkwrap.report.page import Block
from htkwrap.report.scores import METHOD_OF, SERIES
from htkwrap.report.tables import Column, Table, number, p_value, percent, points
from htkwrap.report.wording import both_scores
from htkwrap.visemes.maps import slashed

_MOST_PAIRS = 5


def fewest_classes(questions: Questions) -> str:
    overall, point = questions.analysis.overall, questions.choice
    within = f"within {questions.margin:g} point{'s' * (questions.margin != 1)}"
    found = f"{point.size}, by {METHOD_OF[point.units]}, with {both_scores(point)}"
    if point in questions.no_worse:
        others = (
            f" By {METHOD_OF[units]} it takes {own.size}." if own else f" By {METHOD_OF[units]}, no size is shown to."
            for units, own in questions.fewest(overall).items()
            if units != point.units
        )
        text = f"Of the sizes tried, the fewest classes that stay {within} of phonemes are {found}."
        return text + "".join(others)
    text = f"Of the sizes tried, none is shown to stay {within} of phonemes."
    return text + f" The fewest classes that scored within that, perhaps by luck, are {found}." * bool(questions.close)


def answer_blocks(questions: Questions) -> list[Block]:
    blocks: list[Block] = [fewest_classes(questions), _fewest_table(questions), *_final_map(questions)]
    if len(questions.map_set(questions.choice)):
        blocks += [*_lasting(questions), *_agreement(questions)]
    return blocks


def methods_in_words(analysis: Analysis) -> Iterator[str]:
    """On the mean curve, each further method against the earlier ones, and against named maps of its size."""
    found = defaultdict[tuple[str, str], dict[int, int]](dict)
    for ours, theirs in analysis.overall.rivals():
        if test := analysis.comparisons.get((ours, theirs)):
            found[ours.units, METHOD_OF.get(theirs.units, theirs.units)][ours.size] = test.better - test.worse
    for units in dict.fromkeys(units for units, _ in found):
        verdicts = []
        for other, signs in ((other, signs) for (own, other), signs in found.items() if own == units):
            sides = (("better", 1), ("worse", -1))
            sizes = {side: [size for size in signs if signs[size] == sign] for side, sign in sides}
            said = [f"significantly {side} at {ranges(own, signs)} classes" for side, own in sizes.items() if own]
            verdicts.append(f"against {other}, {' and '.join(said) or 'no significant difference'}")
        yield f"Maps by {units}: {'; '.join(verdicts)}."


def methods_table(analysis: Analysis) -> list[Block]:
    rows = [
        (curve.name, ours.size, f"{ours.units} less {METHOD_OF.get(theirs.units, theirs.units)}", *gain_cells(test))
        for curve in dict.fromkeys([analysis.overall, *analysis.speakers])
        for ours, theirs in curve.rivals()
        if (test := analysis.comparisons.get((ours, theirs)))
    ]
    columns = [Column("Speaker"), Column("Size", number), Column("Maps"), Column("Gain", points)]
    columns += [Column("Corrected p", p_value), *ACCURACY_COLUMNS]
    caption = "Each method's gain in correctness and in accuracy over other maps of the same size, with 95% intervals."
    return [Table("methods", caption, columns, rows, folded=len(rows) > 20)] if rows else []


def _fewest_table(questions: Questions) -> Table:
    rows = []
    for curve in questions.curves:
        for units, point in questions.fewest(curve).items():
            gains = gain_cells(questions.analysis.comparisons.get((point, curve.phonemes)))[::2]
            rows.append((curve.name, METHOD_OF[units], point and point.size, *gains))
    columns = [Column("Speaker"), Column("Method"), Column("Fewest classes", number)]
    columns += [Column("Gain over phonemes", points), ACCURACY_COLUMNS[0]]
    caption = (
        f"The fewest classes that lose significantly less than the margin (maps.margin: {questions.margin:g}) against "
        "phonemes, in both correctness and accuracy. A dash means that no size that was tried is shown to."
    )
    return Table("fewest-classes", caption, columns, rows)


def _final_map(questions: Questions) -> list[Block]:
    if not (visemes := questions.final_map):
        return []
    caption = (
        f"The map for use elsewhere: {_called(questions.choice)}, found from all the utterances of this run. No test "
        "here is of this very map, since it has seen them all. Give its CSV file to another recipe as model.units."
    )
    rows = [(name, slashed(members)) for name, members in zip(visemes.names, visemes.classes, strict=True)]
    return [Table("final-map", caption, [Column("Viseme"), Column("Phonemes")], rows)]


def _lasting(questions: Questions) -> list[Block]:
    maps = questions.map_set(point := questions.choice)
    if len(maps) == 1:
        return [f"The run has only one map of {_called(point)}, so it can't show which classes last."]
    text = f"The folds and speakers have {len(maps)} maps of {_called(point)}. "
    if maps.together:
        text += f"These phonemes stay together in all of them: {', '.join(map(slashed, maps.together))}."
    else:
        pairs = {tuple(sorted((phoneme, other))): share for phoneme, (other, share) in maps.companions.items()}
        best = sorted(pairs, key=lambda pair: -pairs[pair])[:_MOST_PAIRS]
        text += "No two phonemes stay together in all of them."
        said = ", ".join(f"{slashed(pair)} ({pairs[pair]:.0%})" for pair in best)
        text += f" Most often together are {said}." * bool(best)
    text += f" These are always alone: {slashed(maps.alone)}." * bool(maps.alone)
    text += (
        f" These wander, the least constant first: {slashed(maps.wandering)}." if maps.wandering else " None wander."
    )
    rows = [
        (METHOD_OF[each.units], each.size, len(own), ", ".join(map(slashed, own.together)), slashed(own.wandering))
        for each in questions.analysis.overall.swept
        if len(own := questions.map_set(each))
    ]
    columns = [Column("Method"), Column("Size", number), Column("Maps", number)]
    columns += [Column("Always together"), Column("Wandering")]
    companions = [(slashed([phoneme]), slashed([other]), share) for phoneme, (other, share) in maps.companions.items()]
    heads = [Column("Phoneme"), Column("Most often with"), Column("Share of maps", percent)]
    return [
        text,
        Table("companions", "Each phoneme's commonest companion in those maps.", heads, companions, folded=True),
        Table("lasting-classes", "What stays together and what wanders, at every size.", columns, rows, folded=True),
    ]


def _agreement(questions: Questions) -> list[Block]:
    overall, point = questions.analysis.overall, questions.choice
    if not (own := questions.agreement(point)):
        return ["The published maps are in other symbols than the dictionary, so agreement with them is not measured."]
    found = {each: questions.agreement(each) for each in overall.swept if len(questions.map_set(each))}
    indices = ", ".join(f"{name} {number(own[name])}" for name in sorted(own, key=lambda name: -own[name]))
    text = (
        f"The maps of {_called(point)} agree with the published ones as follows, where 1 is the same classes and 0 is "
        f"chance (the adjusted Rand index): {indices}."
    )
    for units in overall.series:
        rows = [
            (index, name, each.size) for each in found if each.units == units for name, index in found[each].items()
        ]
        for index, name, size in sorted(rows)[-1:]:
            text += f" {SERIES[units]} come closest to {name}, at {size} classes ({number(index)})."
    if SEARCH in overall.series:
        text += f" A search may start from {listed(own)}, so its agreement with them is no independent evidence."
    columns = [Column("Method"), Column("Size", number), *(Column(name, number) for name in own)]
    table = [(METHOD_OF[each.units], each.size, *map(indexes.get, own)) for each, indexes in found.items()]
    caption = "Each map's agreement with the published ones, as the mean over folds and speakers."
    return [text, Table("agreement", caption, columns, table, folded=len(table) > 20)]


def _called(point: Point) -> str:
    return f"{point.size} classes by {METHOD_OF[point.units]}"
