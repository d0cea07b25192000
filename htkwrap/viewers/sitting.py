"""The rules of a test or training session: what is due for a participant, and what the page may know.

All state is in the store, so a reload or a restarted server resumes. A request names the trial that it means,
and one that is out of date changes nothing. A play counts from its start, so one that is cut short is not given again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.plan import Plan, Trial
from htkwrap.viewers.store import Answer, Store

SILENT, AUDIOVISUAL, SILENT_AGAIN, MOVED_ON = range(4)
"""The steps of a training trial. A test trial has only the first."""
MAX_ANSWER = 500

Place = tuple[str, int]
"""A phase, and a trial's number in it."""


@dataclass(frozen=True)
class _Due:
    place: Place
    order: list[Trial]
    started: int
    seen: dict[int, int]
    answer: Answer | None

    @property
    def trial(self) -> Trial:
        return self.order[self.place[1] - 1]

    @property
    def answerable(self) -> bool:
        """A test clip need only have begun. A training clip can be replayed, so it must be seen to its end."""
        return self.answer is None and (SILENT in self.seen if self.place[0] == "training" else self.started > 0)


class Sitting:
    """Serves ``phase``, or else in turn every phase that is not given as a group test.

    Until the plan is fixed, it follows the folder's, which may be prepared again.
    """

    def __init__(self, folder: ViewerFolder, phase: str | None = None, *, scripted: bool = False) -> None:
        self.folder, self.scripted, self._phase, self._fixed = folder, scripted, phase, False
        self._turn = Lock()
        plan = folder.plan()
        with folder.store(write=True) as store:
            self._adopt(plan, store)

    def state(self, participant: str) -> dict[str, Any]:
        """What the page is told. Nothing in it depends on the clip until a training trial has been answered."""
        with self._store() as store:
            return self._state(self._due(store, participant), participant, store.counts(participant, self.plan.phases))

    def _state(self, due: _Due | None, participant: str, counts: dict[str, int]) -> dict[str, Any]:
        state = {"participant": participant, "returning": bool(counts), "scripted": self.scripted, "done": due is None}
        if due is None:
            return state
        phase, number = due.place
        clip, part = self.plan.clips[due.trial.clip], [trial.part for trial in due.order]
        choices = self.plan.tasks[clip.task]
        return state | {
            "design": self.plan.digest,
            "untrained": phase == "post" and counts.get("training", 0) < self.plan.length("training"),
            "phase": phase,
            "trial": number,
            "part": due.trial.part,
            "parts": part[-1],
            "position": number - part.index(due.trial.part),
            "length": part.count(due.trial.part),
            "task": clip.task,
            "choices": list(choices.items()),
            "seen": sorted(due.seen),
            "answerable": due.answerable,
            "playable": [step for step in range(MOVED_ON) if self._may_take(due, step)],
            "feedback": due.answer
            and {"given": choices.get(due.answer.answer, due.answer.answer), "said": self._said(due.trial)},
        }

    def video(self, participant: str, place: Place, step: int, token: str = "") -> Path | None:
        """The file to play, if that step of that trial is due, or was granted to the page that has this token."""
        with self._store() as store:
            due = self._due(store, participant)
            if due is None or due.place != place or step == MOVED_ON:
                return None
            if not (self._may_take(due, step) or (token and token in store.starts(participant, *place, step))):
                return None
            return self.folder.stimulus(self.plan.clips[due.trial.clip], due.trial.features, sound=step == AUDIOVISUAL)

    def start_step(self, participant: str, place: Place, step: int, token: str = "", design: str = "") -> bool:
        """Count a play, which the page then shows. False if none is left, or the page has another ``design``.

        A page that got no reply asks again with the same ``token``, and is not charged twice.
        """
        with self._store(write=True) as store:
            due = self._due(store, participant)
            if due is None or due.place != place or step == MOVED_ON or design not in ("", self.plan.digest):
                return False
            if token and token in store.starts(participant, *place, step):
                return True
            if not self._may_take(due, step):
                return False
            self.folder.fix(store, self.plan)
            store.add_start(participant, *place, step, token)
        return True

    def finish_step(self, participant: str, place: Place, step: int) -> bool:
        """Record that a play reached its end, or that the viewer moved on. False if it was not begun, or not due."""
        with self._store(write=True) as store:
            due = self._due(store, participant)
            if due is None or due.place != place:
                return False
            playing = len(store.starts(participant, *place, step)) > due.seen.get(step, 0)
            if not (self._may_take(due, step) if step == MOVED_ON else playing):
                return False
            store.add_viewing(participant, *place, step)
        return True

    def answer(self, participant: str, place: Place, text: str, milliseconds: int | None, scripted: bool) -> bool:
        """Store an answer. False if that trial is not due, has not been shown, or has its answer already."""
        with self._store(write=True) as store:
            due = self._due(store, participant)
            if due is None or due.place != place or not due.answerable:
                return False
            clip = self.plan.clips[due.trial.clip]
            if clip.task != "open" and text not in self.plan.tasks[clip.task]:
                raise HtkwrapError("That is not one of the choices.")
            shown = (clip.speaker, clip.utterance, due.trial.features)
            store.add_answers([Answer(participant, *place, *shown, text, scripted or self.scripted, "", milliseconds)])
        return True

    @contextmanager
    def _store(self, *, write: bool = False) -> Iterator[Store]:
        """A transaction in which ``plan`` is the folder's. Threads take turns, so none sees it change."""
        with self._turn, self.folder.store(write=write) as store:
            if not self._fixed:
                text = store.plan_text()
                plan = Plan.load(self.folder.plan_file) if text is None else Plan.parse(text, self.folder.store_file)
                if plan.digest != self.plan.digest:
                    self._adopt(plan, store)
                self._fixed = text is not None
            yield store

    def _adopt(self, plan: Plan, store: Store) -> None:
        if self._phase is not None:
            plan.check_phase(self._phase)
        on_paper = store.sheets().values()
        phases = [self._phase] if self._phase else [name for name in plan.phases if name not in on_paper]
        if not phases:
            raise HtkwrapError("The test is given on answer sheets. To give it in a browser too, add --phase test.")
        self.phases, self._order = phases, lru_cache(maxsize=256)(plan.order)
        self.plan: Plan = plan

    def _due(self, store: Store, participant: str) -> _Due | None:
        """Nobody goes back to a phase before the latest that they have begun."""
        counts, phases = store.counts(participant, self.plan.phases), self.plan.phases
        latest = max((phases.index(phase) for phase in counts), default=0)
        for phase in (phase for phase in phases[latest:] if phase in self.phases):
            number = counts.get(phase, 0)
            if not (phase == "training" and number and MOVED_ON not in store.viewings(participant, phase, number)):
                number += 1
            if number <= self.plan.length(phase):
                order, at = self._order(store.filed_as(participant, phase), phase), (participant, phase, number)
                started = len(store.starts(*at, SILENT))
                return _Due((phase, number), order, started, store.viewings(*at), store.answer(*at))
        return None

    def _may_take(self, due: _Due, step: int) -> bool:
        if due.place[0] != "training":
            return step == SILENT and due.started < self.plan.plays
        if due.answer is None:
            return step == SILENT
        return AUDIOVISUAL <= step <= MOVED_ON and step - 1 in due.seen

    def _said(self, trial: Trial) -> str:
        clip = self.plan.clips[trial.clip]
        words = " ".join(clip.words)
        label = self.plan.tasks[clip.task].get(clip.target, words)
        return f"{label} (in {words})" if clip.task in ("vcv", "cvc") else label
