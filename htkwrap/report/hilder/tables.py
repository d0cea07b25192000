"""Tables 1 to 4 of "Comparison of human and machine-based lip-reading", and its significance tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from htkwrap.evaluation.levels import TrialRow
from htkwrap.evaluation.t_tests import (
    Contrast,
    against_chance,
    against_machine,
    clip_of,
    holm,
    paired,
)
from htkwrap.report.hilder.trials import LEVELS, MACHINE, SCRIPTED, TASKS, Condition, Trials
from htkwrap.report.page import Difference
from htkwrap.report.tables import Column, Table, number, p_value, percent, points

KINDS = {
    "chance": ("Against chance", "Score", "Chance"),
    "training": ("After training against before", "After", "Before"),
    "machine": ("Viewers against the machine, on the clips that both read", "Viewers", "Machine"),
    "appearance": ("Shape and appearance against shape only", "Both", "Shape"),
}
"""Each kind of test: its title, and those of its two sides."""

_Entry = tuple[tuple[str, ...], str, Sequence[TrialRow]]
"""A cell of a table: its row's labels, its column's title and its trials."""


@dataclass(frozen=True)
class Test:
    """``condition`` is the first side. ``corrected`` is the p-value after Holm's correction among tests of its kind.

    accuracy: in the open test, where insertions can raise correctness, the same test of accuracy.
    """

    kind: str
    condition: Condition
    contrast: Contrast
    corrected: float
    features: str
    accuracy: "Test | None" = None


def paper_tables(trials: Trials) -> dict[str, list[Table]]:
    """For each of the paper's experiments, the tables that have any trials."""
    closed, words, nonsense = trials.conditions("closed"), trials.conditions("open"), trials.conditions("vcv", "cvc")
    viewers = [each for each in words if each.readers != MACHINE]
    final = [each for each in words if each.phase != "pre"] if len(viewers) < len(words) else []

    def entries(conditions: list[Condition], label: Callable, column: Callable) -> Iterator[_Entry]:
        for each in conditions:
            yield (each.who, label(each)), column(each), trials.rows[each]
        seen = {clip_of(row) for each in conditions if each.readers != MACHINE for row in trials.rows[each]}
        for each in conditions:
            shared = [row for row in trials.rows[each] if clip_of(row) in seen]
            if 0 < len(shared) < len(trials.rows[each]):
                yield ("Machine, same clips", label(each)), column(each), shared

    def level(condition: Condition) -> str:
        return LEVELS[condition.level]

    features, pivot = trials.features, partial(_pivot, trials)
    centres = entries(nonsense, features, lambda each: f"{TASKS[each.task]} {each.level}")
    both = list(entries(final, features, level))
    tables = {
        "Closed test": [
            pivot("1", "Correctness in the closed test", "Classes", list(entries(closed, level, features)))
        ],
        "Open test and nonsense words": [
            pivot("2", "Viewers' correctness in the open test", "Stimuli", list(entries(viewers, features, level))),
            pivot("3", "Centre phonemes of nonsense words correct", "Stimuli", list(centres)),
            pivot("4", "Correctness in the open test", "Features", both),
            pivot("4b", "The same as accuracy, which insertions lower", "Features", both, accuracy=True),
        ],
    }
    return {title: [table for table in found if table.rows] for title, found in tables.items()}


def run_tests(trials: Trials) -> list[Test]:
    net = {
        each: [row._replace(hits=row.hits - row.insertions) for row in trials.rows[each]]
        for each in trials.conditions("open")
    }
    accuracy = {(test.kind, test.condition): test for test in _tests(replace(trials, rows=net))}
    return [replace(test, accuracy=accuracy.get((test.kind, test.condition))) for test in _tests(trials)]


def _tests(trials: Trials) -> list[Test]:
    """The machine's results are not tested while they are partial."""
    found: dict[str, list[tuple[Condition, Contrast | None]]] = {kind: [] for kind in KINDS}
    for each in trials.conditions(*TASKS):
        rows, unseen = trials.rows[each], trials.unseen and each.readers == MACHINE
        if trials.partial and each.readers == MACHINE:
            continue
        if each.task != "open":
            found["chance"].append((each, against_chance(rows, unseen)))
        if each.phase == "post":
            found["training"].append((each, paired(rows, trials.rows.get(each._replace(phase="pre"), ()))))
        if each.readers != MACHINE and each.level not in trials.unlike and not trials.partial:
            machine = trials.rows.get(each._replace(readers=MACHINE, phase="test"), ())
            found["machine"].append((each, against_machine(rows, machine, trials.unseen)))
        if each.features == "full":
            shape = trials.rows.get(each._replace(features="shape"), ())
            found["appearance"].append((each, paired(rows, shape, unseen)))
    tests = []
    for kind, scripted in product(found, (False, True)):  # scripted answers must not move a real p-value
        made = [(each, result) for each, result in found[kind] if result and scripted == (each.readers == SCRIPTED)]
        corrected = holm([contrast.p for _, contrast in made])
        tests += [Test(kind, *pair, p, trials.features(pair[0])) for pair, p in zip(made, corrected, strict=True)]
    return tests


def tables_of_tests(tests: Sequence[Test]) -> Iterator[Table]:
    for kind, (title, first, second) in KINDS.items():
        columns = [
            Column("Condition"),
            *(Column(side, percent) for side in (first, second)),
            Column("Difference", points),
            Column("p", p_value),
            Column("Holm p", p_value),
            Column("Test"),
        ]
        own = [test for test in tests if test.kind == kind]
        if with_accuracy := any(test.accuracy for test in own):
            columns += [Column("Difference in accuracy", points), Column("Holm p", p_value, key="accuracy_holm_p")]
        if rows := [_test_row(test) + _accuracy_cells(test) * with_accuracy for test in own]:
            yield Table(f"tests-{kind}", f"{title}. Differences have 95% intervals.", columns, rows)


def in_sentence(title: str) -> str:
    return title[0].lower() + title[1:]


def described(test: Test) -> str:
    task, *_, level = test.condition
    parts = [
        TASKS[task],
        *[in_sentence(test.features)] * (test.kind != "appearance"),
        f"{LEVELS[level].lower()} level",
    ]
    return ", ".join(parts)


def differences(tests: Sequence[Test]) -> Iterator[Difference]:
    """The differences in correctness, and then those in accuracy."""
    of_accuracy = [test.accuracy for test in tests if test.accuracy]
    for measure, own in ("correctness", tests), ("accuracy", of_accuracy):
        for test in own:
            _, first, second = KINDS[test.kind]
            where = f"{test.condition.who}. {described(test)}"
            yield Difference(where, first, second, measure, test.contrast.difference, test.corrected)


def _test_row(test: Test) -> tuple:
    found = test.contrast
    readers = test.condition.readers if test.kind == "training" else test.condition.who
    name = found.test + f", df {round(found.freedom, 1):g}" * (found.freedom > 0)
    return f"{readers}. {described(test)}", found.first, found.second, found.difference, found.p, test.corrected, name


def _accuracy_cells(test: Test) -> tuple:
    return (test.accuracy.contrast.difference, test.accuracy.corrected) if test.accuracy else (None, None)


def _pivot(
    every: Trials, name: str, caption: str, second: str, entries: Sequence[_Entry], *, accuracy: bool = False
) -> Table:
    cells: dict[tuple[str, ...], dict[str, Sequence[TrialRow]]] = {}
    for labels, title, trials in entries:
        cells.setdefault(labels, {})[title] = trials
    titles = list(dict.fromkeys(title for _, title, _ in entries))
    rows = [
        (
            *labels,
            *(every.score(found[title], accuracy=accuracy) if title in found else None for title in titles),
            len({row.reader for trials in found.values() for row in trials}),
            len({clip_of(row) for trials in found.values() for row in trials}),
        )
        for labels, found in cells.items()
    ]
    columns = [Column("Reader"), Column(second), *(Column(title, percent) for title in titles)]
    columns += [Column("Readers", number), Column("Clips", number)]
    single = (
        "for a single viewer, over clips; the machine's are over speakers"
        if every.unseen
        else "for a single reader, over clips"
    )
    return Table(
        f"table-{name}", f"Table {name}. {caption}, with 95% intervals over participants or, {single}.", columns, rows
    )
