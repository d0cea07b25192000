"""Reading a group test's answer sheets back from a table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.tables import Row, read_table
from htkwrap.formats.text import listed
from htkwrap.viewers.doubts import Papers, doubtful_papers, papers_of, unheaded_columns
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.group import sheet_order
from htkwrap.viewers.plan import Plan, participant_name
from htkwrap.viewers.sitting import MAX_ANSWER
from htkwrap.viewers.store import Answer

_ALIASES = {"clip": "trial", "viewer": "participant", "subject": "participant", "response": "answer"}
_NOT_PARTICIPANTS = re.compile("(?:sheet|trial|note|comment|remark|date|group|phase|task|test)s?")
_ANSWER_KEY = re.compile(
    r"(?:(?:correct|right|true|expected|actual|target|answer|ground|key|truth|solution|reference|word"
    r"|stimulus|stimuli|utterance|transcript|speaker|video|file|score|total)s?(?:[\W_]+|$))+"
)
"""Headings such as "Correct answer" and "Target word", which describe the trial."""
_NO_ANSWER = {"-", "–", "—", "?"}


class _Cell(NamedTuple):
    place: str
    text: str


class Outcome(NamedTuple):
    """``lines`` say what is stored for each participant, which columns are ignored, and what is in doubt."""

    participants: list[str]
    new: int
    corrected: int
    unchanged: int
    lines: list[str]


def read_sheets(
    folder: ViewerFolder,
    path: Path,
    *,
    scripted: bool = False,
    correct: bool = False,
    allow_empty: bool = False,
    accept: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Store all of a table's answers, or none. Reading the same table again changes nothing.

    With ``correct``, an answer that differs from the stored one supersedes it, and the old one is kept.
    A table that is in doubt is stored only with ``accept``.
    """
    plan, rows = folder.plan(), read_table(path, ["trial"], _ALIASES)
    with folder.store(write=not dry_run) as store:
        if not (phases := store.sheets()):
            raise HtkwrapError(f"{folder.run_folder}: has no group test. Make one with `htkwrap viewers group`.")
        stored = {answer[:3]: answer for answer in store.answers()}
        given = list(_answers(plan, phases, _papers(rows, plan, phases), scripted, allow_empty))
        if not given:
            raise HtkwrapError(f"{path}: has no answers. Type each participant's into a column headed by their code.")
        new = [answer for _, answer in given if answer[:3] not in stored]
        changed = [
            _revised(place, answer, old, correct)
            for place, answer in given
            if (old := stored.get(answer[:3])) and (old.answer, old.sheet) != (answer.answer, answer.sheet)
        ]
        papers = papers_of(answer for _, answer in given)
        doubts = [*unheaded_columns(path, rows), *doubtful_papers(plan, papers, papers_of(stored.values()), correct)]
        lines = [*_summary(papers, new, changed), *_ignored(rows), *(f"In doubt: {doubt}" for doubt in doubts)]
        if not dry_run:
            if doubts and not accept:
                first = f"{path}: nothing was stored, because the table is in doubt. It would give:"
                raise HtkwrapError("\n".join([first, *lines, "Mend the table, or add --accept if it is right."]))
            store.add_answers([*new, *changed])
    names = sorted({name for name, _ in papers})
    return Outcome(names, len(new), len(changed), len(given) - len(new) - len(changed), lines)


def _summary(papers: Papers, new: list[Answer], changed: list[Answer]) -> Iterator[str]:
    added, revised = (Counter((answer.participant, answer.sheet) for answer in each) for each in (new, changed))
    for (name, sheet), paper in papers.items():
        counts = {"new": added[name, sheet], "corrected": revised[name, sheet]}
        found = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count) or "stored already"
        first = ", ".join(f"{answer.answer or '-':.20}" for answer in paper[:3])
        yield f"{name} on {sheet}: {found}. The first answers are {first}."


def _is_participant(heading: str) -> bool:
    return not (_NOT_PARTICIPANTS.fullmatch(heading) or _ANSWER_KEY.fullmatch(heading))


def _ignored(rows: list[Row]) -> Iterator[str]:
    filled = {name for row in rows for name, text in row.cells.items() if text} - {"sheet", "trial"}
    used = {"participant", "answer"} if "participant" in filled else set(filter(_is_participant, filled))
    if ignored := filled - used:
        yield f"Ignored columns: {listed(name.replace('_', ' ') for name in ignored)}."


def _papers(rows: list[Row], plan: Plan, phases: Mapping[str, str]) -> dict[tuple[str, str], dict[int, _Cell]]:
    """Each participant's answers by sheet. The table has a column for each participant, or a row for each answer."""
    papers: dict[tuple[str, str], dict[int, _Cell]] = defaultdict(dict)
    lengths = {sheet: plan.length(phase) for sheet, phase in phases.items()}
    sheet = next(iter(phases)) if len(phases) == 1 else ""
    for row in rows:
        if (sheet := row["sheet"].lower() or sheet) not in phases:
            raise HtkwrapError(f"{row.place}: the sheet column has {sheet!r}, but needs one of {listed(phases)}.")
        if (trial := row.number("trial")) not in range(1, lengths[sheet] + 1):
            raise HtkwrapError(f"{row.place}: has trial {row['trial']}, but sheet {sheet} has 1 to {lengths[sheet]}.")
        cells = {name: text for name, text in row.cells.items() if _is_participant(name)}
        if "participant" in cells:
            if "answer" not in row.cells:
                raise HtkwrapError(f"{row.path}: has a participant column, so it needs an answer column too.")
            cells = {row.text("participant"): row["answer"]}
        for typed, text in cells.items():
            paper = papers[participant_name(typed, row.place), sheet]
            if trial in paper:
                raise HtkwrapError(f"{row.place}: repeats trial {trial:g} of {paper[int(trial)].place}. Keep one.")
            paper[int(trial)] = _Cell(row.place, text)
    return {key: paper for key, paper in papers.items() if any(cell.text for cell in paper.values())}


def _answers(
    plan: Plan,
    phases: Mapping[str, str],
    papers: Mapping[tuple[str, str], Mapping[int, _Cell]],
    scripted: bool,
    allow_empty: bool,
) -> Iterator[tuple[str, Answer]]:
    orders = {sheet: sheet_order(plan, sheet, phases[sheet]) for sheet in {sheet for _, sheet in papers}}
    taken: dict[tuple[str, str], str] = {}
    for (name, sheet), paper in papers.items():
        first = next(iter(paper.values())).place
        if (other := taken.setdefault((name, phases[sheet]), sheet)) != sheet:
            raise HtkwrapError(f"{first}: {name} has answers on both {other} and {sheet}, which are one test.")
        for number, trial in enumerate(orders[sheet], start=1):
            place, text = paper.get(number, (first, ""))
            if not (text or allow_empty):
                raise HtkwrapError(
                    f"{place}: {name} has nothing for trial {number}, which may not be typed in yet. "
                    "Type - where a viewer gave no answer, or add --allow-empty to take every gap as that."
                )
            clip = plan.clips[trial.clip]
            text = _as_stored(text, plan.tasks[clip.task], f"{place}: {name}'s answer {text!r:.60}")
            shown = (clip.speaker, clip.utterance, trial.features)
            yield place, Answer(name, phases[sheet], number, *shown, text, scripted, sheet)


def _as_stored(text: str, choices: Mapping[str, str], what: str) -> str:
    """A choice may be given by its label, which is what the sheet shows, or by itself; case counts only if it must."""
    if not text or (text in _NO_ANSWER and text not in choices):
        return ""
    if len(text) > MAX_ANSWER:
        raise HtkwrapError(f"{what} is longer than {MAX_ANSWER} characters.")
    if not choices:
        return text
    for fold in str, word_key:
        for names in choices.values(), choices:
            found = [choice for choice, name in zip(choices, names, strict=True) if fold(name) == fold(text)]
            if len(found) == 1:
                return found[0]
    raise HtkwrapError(f"{what} is not one of {listed(choices.values(), 50)}. Type - for none, or for several.")


def _revised(place: str, answer: Answer, old: Answer, correct: bool) -> Answer:
    if not old.sheet:
        raise HtkwrapError(f"{place}: {old.participant} took this test in a browser. Give this sheet another code.")
    if old.sheet != answer.sheet:
        raise HtkwrapError(
            f"{place}: {old.participant} took this test on sheet {old.sheet}, so the viewer on {answer.sheet} needs "
            "another code. If it is the stored sheet that is wrong, use `htkwrap viewers withdraw` first."
        )
    if not correct:
        raise HtkwrapError(
            f"{place}: {old.participant} has {answer.answer!r} for trial {old.trial}, but {old.answer!r} is stored "
            f"from sheet {old.sheet}. If this is a correction, add --correct; if another viewer, change the code."
        )
    return answer._replace(revision=old.revision + 1, scripted=answer.scripted or old.scripted)
