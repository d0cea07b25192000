"""Renaming and withdrawing participants. Both only add to the store, so both can be undone."""

import re
from itertools import count

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import listed
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.plan import participant_name
from htkwrap.viewers.store import Store


def is_withdrawn(name: str) -> bool:
    """Withdrawn answers are kept under a name that nobody can type as a code, for codes are put in capitals."""
    return bool(re.search(r" \(withdrawn( \d+)?\)$", name))


def rename(folder: ViewerFolder, participant: str, to: str | None, phase: str | None) -> str:
    """Move a participant's answers, in one phase or all, to another code, or with None withdraw them.

    Returns the name that they then have.
    """
    plan = folder.plan()
    if phase is not None:
        plan.check_phase(phase)
    with folder.store(write=True) as store:
        names = {answer.participant for answer in store.answers()}
        old = participant if participant in names else participant_name(participant)
        if not (phases := store.counts(old, [phase] if phase else plan.phases)):
            where = f" in phase {phase}" if phase else ""
            raise HtkwrapError(f"{old} has no answers{where}. The participants are: {listed(names, 50)}.")
        new = _withdrawn_name(old, names) if to is None else participant_name(to)
        _check_free(store, old, new, list(phases))
        for each in [phase] if phase else plan.phases:
            # A clip that was begun moves too, even in a phase with no answer yet, or it would be shown again.
            if each in phases or (store.starts(old, each, 1, 0) and not store.counts(new, [each])):
                store.rename(old, new, each)
    return new


def _withdrawn_name(name: str, taken: set[str]) -> str:
    if is_withdrawn(name):
        raise HtkwrapError(f"{name} is withdrawn already.")
    candidates = (f"{name} (withdrawn{f' {number}' * (number > 1)})" for number in count(1))
    return next(each for each in candidates if each not in taken)


def _check_free(store: Store, old: str, new: str, phases: list[str]) -> None:
    if new == old:
        raise HtkwrapError(f"{old} has that code already.")
    if both := store.counts(new, phases):
        raise HtkwrapError(
            f"{old} and {new} both have answers in phase {listed(both)}, so they can't become one participant. "
            "Choose another code, or withdraw one of the two from that phase first."
        )
