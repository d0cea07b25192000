"""Group tests: a playlist to project, and answer sheets to print."""

import re
import shutil
from itertools import count, groupby, islice
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import write_text
from htkwrap.resources import render
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.participants import is_withdrawn
from htkwrap.viewers.plan import Plan, Trial
from htkwrap.viewers.store import Store

_BLANK_COLUMNS = 20


def sheet_order(plan: Plan, sheet: str, phase: str) -> list[Trial]:
    """Lower case keeps a sheet's order apart from that of any participant, whose codes are in capitals."""
    return plan.order(f"sheet {sheet}", phase)


def write_group_test(folder: ViewerFolder, phase: str | None, group: str, pause_seconds: float, force: bool) -> Path:
    """Write one group's test into a folder that can be copied to the projector's computer, and return it.

    Answers on paper depend on the plan, so from now on it is fixed. A table of answers is never written over.
    """
    plan = folder.plan()
    if phase is None and plan.sessions:
        raise HtkwrapError("Say which test the group takes: --phase pre or --phase post.")
    phase = phase or "test"
    plan.check_phase(phase)
    if phase == "training":
        raise HtkwrapError("Training is for one viewer at a time: use `htkwrap viewers serve --phase training`.")
    if not re.fullmatch(r"\w[\w-]{0,39}", group):
        raise HtkwrapError(f"A group's name may have up to 40 letters, digits and hyphens; found {group!r}.")
    if not 0 <= pause_seconds <= 600:
        raise HtkwrapError(f"The pause is {pause_seconds} seconds. Give 0 to 600.")
    sheet = f"{phase}-{group.lower()}"
    place, order = folder.root / "groups" / sheet, sheet_order(plan, sheet, phase)
    with folder.store(write=True) as store:
        folder.fix(store, plan)
        store.add_sheet(sheet, phase)
        people = _codes(store, sheet, phase)
    outputs = folder.outputs(force)
    for number, trial in enumerate(order, start=1):
        with outputs.writing(place / "clips" / f"{number:04d}.mp4") as partial:
            shutil.copyfile(folder.stimulus(plan.clips[trial.clip], trial.features), partial)
    parts = [
        {"task": task, "labels": list(plan.tasks[task].values()), "numbers": list(numbers)}
        for task, numbers in groupby(range(1, len(order) + 1), lambda number: plan.clips[order[number - 1].clip].task)
    ]
    for name in "playlist.html", "playlist.m3u", "sheet.html":
        text = render(f"viewers/{name}.j2", sheet=sheet, parts=parts, plays=plan.plays, pause_seconds=pause_seconds)
        with outputs.writing(place / name) as partial:
            write_text(partial, text)
    if not (place / "answers.csv").exists():
        rows = ([sheet, number, *[""] * len(people)] for number in range(1, len(order) + 1))
        write_table(place / "answers.csv", ["sheet", "trial", *people], rows)
    return place


def _codes(store: Store, sheet: str, phase: str) -> list[str]:
    """The codes that head a blank table: those of viewers who are due for the second test, or else unused ones."""
    group = sheet.partition("-")[2]
    answers = [answer for answer in store.answers() if not is_withdrawn(answer.participant)]
    if phase == "post":
        waiting = {answer.participant for answer in answers}
        waiting -= {answer.participant for answer in answers if answer.phase == phase}
        if f"pre-{group}" in store.sheets():
            waiting &= {answer.participant for answer in answers if answer.sheet == f"pre-{group}"}
        if waiting:
            return sorted(waiting)
    groups = list(dict.fromkeys(name.partition("-")[2] for name in store.sheets()))
    taken = {answer.participant for answer in answers if answer.phase == phase or phase == "pre"}
    for block in count(groups.index(group)):
        codes = (f"P{number:02d}" for number in count(block * _BLANK_COLUMNS + 1))
        if free := [code for code in islice(codes, _BLANK_COLUMNS) if code not in taken]:
            break
    return free
