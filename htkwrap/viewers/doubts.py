"""Signs that a table of answer sheets is not what it seems, although every cell of it could be stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.tables import Row, read_cells
from htkwrap.viewers.participants import is_withdrawn
from htkwrap.viewers.plan import Plan
from htkwrap.viewers.store import Answer

_ALIKE = 0.9  # the share of equal answers from which two sheets are taken for one, typed in twice
_FEWEST_REPLACED = 3  # fewer changes are a correction, however short the sheet
_FEWEST_FLAWLESS = 10  # a viewer may well get all of a shorter sheet right

Papers = dict[tuple[str, str], list[Answer]]
"""Each participant's answers on a sheet, in order."""


def papers_of(answers: Iterable[Answer]) -> Papers:
    papers = defaultdict(list)
    for answer in answers:
        papers[answer.participant, answer.sheet].append(answer)
    return dict(papers)


def unheaded_columns(path: Path, rows: list[Row]) -> Iterator[str]:
    """The filled columns that ``read_table`` dropped for want of a heading. One that numbers the rows is no loss."""
    for delimiter in "\t;|,":
        with suppress(HtkwrapError):  # the table is split by another delimiter
            lines = dict(read_cells(path, delimiter=delimiter))
            above = (cells for line, cells in lines.items() if line < rows[0].line)
            if header := next((cells for cells in above if sum(map(bool, cells)) == len(rows[0].cells) > 1), None):
                for column in (number for number, name in enumerate(header) if not name):
                    cells = ["".join(lines.get(row.line, [])[column : column + 1]) for row in rows]
                    counting = ([str(first + step) for step in range(len(cells))] for first in (0, 1))
                    if any(cells) and cells not in counting:
                        yield (
                            f"Column {column + 1} is filled but has no heading, so it would be left out. "
                            "Head it with its participant's code, or with `notes`."
                        )
                return


def doubtful_papers(plan: Plan, given: Papers, stored: Papers, correct: bool) -> Iterator[str]:
    known = {name for name, _ in stored}
    absent = {key: paper for key, paper in stored.items() if key not in given}
    numbered = any(_has_digit(name) for name, _ in given)
    for (name, sheet), paper in given.items():
        if old := stored.get((name, sheet)):
            replaced = sum(bool(was.answer) and was.answer != now.answer for was, now in zip(old, paper, strict=True))
            if replaced >= _FEWEST_REPLACED and 2 * replaced > len(paper):
                yield f"{replaced} of {name}'s {len(paper)} answers would change. Another viewer needs another code."
            continue
        others = {other: _agreement(paper, theirs) for (other, on), theirs in absent.items() if on == sheet}
        others = {
            other: share for other, share in others.items() if share >= _ALIKE or (correct and not is_withdrawn(other))
        }
        if others:
            other = max(others, key=others.__getitem__)
            advice = "take their column out" if is_withdrawn(other) else "use `htkwrap viewers rename`"
            yield (
                f"{name} is new, and shares {others[other]:.0%} of the answers of {other}, who is stored but not in "
                f"this table. If they are one viewer, {advice}."
            )
        elif name not in known and not _has_digit(name) and (numbered or _is_flawless(plan, paper)):
            yield f"The heading {name.lower()!r} may be no participant's code. If it isn't, take the column out."


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def _agreement(one: list[Answer], other: list[Answer]) -> float:
    return sum(word_key(a.answer) == word_key(b.answer) for a, b in zip(one, other, strict=True)) / len(one)


def _is_flawless(plan: Plan, paper: list[Answer]) -> bool:
    targets = {(clip.speaker, clip.utterance): word_key(clip.target) for clip in plan.clips}
    right = (word_key(each.answer) == targets[each.speaker, each.utterance] for each in paper)
    return len(paper) >= _FEWEST_FLAWLESS and all(right)
