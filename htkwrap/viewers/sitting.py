"""The rules of a test or training session: what is due for a participant, and what the page may know.

All state is in the store, so a reload or a restarted server resumes. A request names the trial that it means,
and one that is out of date changes nothing.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.plan import Trial
from htkwrap.viewers.store import Answer, Store

SILENT, AUDIOVISUAL, SILENT_AGAIN, MOVED_ON = range(4)
"""The steps of a training trial. A test trial has only the first."""
MAX_ANSWER = 500

Place = tuple[str, int]
"""A phase, and a trial's number in it."""


@dataclass(frozen=True)
class _Due:
    place: Place
    trial: Trial
    seen: dict[int, int]
    answer: Answer | None


class Sitting:
    """Serves ``phase``, or else in turn every phase that is not given as a group test."""

    def __init__(self, folder: ViewerFolder, phase: str | None = None, *, scripted: bool = False) -> None:
        self.folder, self.plan, self.scripted = folder, folder.plan(), scripted
        self._order = lru_cache(maxsize=256)(self.plan.order)
        with folder.store(write=True) as store:
            on_paper = set(store.sheets().values())
        if phase is not None:
            self.plan.check_phase(phase)
        self.phases = [phase] if phase else [name for name in self.plan.phases if name not in on_paper]
        if not self.phases:
            raise HtkwrapError("The test is given on answer sheets. To give it in a browser too, add --phase test.")

    def state(self, participant: str) -> dict[str, Any]:
        """What the page is told. Nothing in it depends on the clip until a training trial has been answered."""
        with self.folder.store() as store:
            due, returning = self._due(store, participant), bool(store.counts(participant))
        state = {"participant": participant, "returning": returning, "scripted": self.scripted, "done": due is None}
        if due is None:
            return state
        phase, number = due.place
        clip, order = self.plan.clips[due.trial.clip], self._order(participant, phase)
        part = [trial.part for trial in order]
        choices = self.plan.tasks[clip.task]
        return state | {
            "phase": phase,
            "trial": number,
            "part": due.trial.part,
            "parts": part[-1],
            "position": number - part.index(due.trial.part),
            "length": part.count(due.trial.part),
            "task": clip.task,
            "choices": list(choices.items()),
            "seen": sorted(due.seen),
            "playable": [step for step in range(MOVED_ON) if self._may_take(due, step)],
            "feedback": due.answer
            and {"given": choices.get(due.answer.answer, due.answer.answer), "said": self._said(due.trial)},
        }

    def video(self, participant: str, place: Place, step: int) -> Path | None:
        """The file to play, if that step of that trial is due."""
        with self.folder.store() as store:
            due = self._due(store, participant)
        if due is None or due.place != place or step == MOVED_ON or not self._may_take(due, step):
            return None
        return self.folder.stimulus(self.plan.clips[due.trial.clip], due.trial.features, sound=step == AUDIOVISUAL)

    def finish_step(self, participant: str, place: Place, step: int) -> bool:
        """Record that a step was played to its end, or that the viewer moved on. False if it was not due."""
        with self.folder.store(write=True) as store:
            due = self._due(store, participant)
            if due is None or due.place != place or not self._may_take(due, step):
                return False
            store.bind(self.plan)
            store.add_viewing(participant, *place, step)
        return True

    def answer(self, participant: str, place: Place, text: str, milliseconds: int | None, scripted: bool) -> bool:
        """Store an answer. False if that trial is not due, has not been seen, or has its answer already."""
        with self.folder.store(write=True) as store:
            due = self._due(store, participant)
            if due is None or due.place != place or due.answer or SILENT not in due.seen:
                return False
            clip = self.plan.clips[due.trial.clip]
            if clip.task != "open" and text not in self.plan.tasks[clip.task]:
                raise HtkwrapError("That is not one of the choices.")
            store.bind(self.plan)
            shown = (clip.speaker, clip.utterance, due.trial.features)
            store.add_answers([Answer(participant, *place, *shown, text, scripted or self.scripted, "", milliseconds)])
        return True

    def _due(self, store: Store, participant: str) -> _Due | None:
        """Nobody goes back to a phase before the latest that they have begun."""
        counts, phases = store.counts(participant), self.plan.phases
        latest = max((phases.index(phase) for phase in counts), default=0)
        for phase in (phase for phase in phases[latest:] if phase in self.phases):
            number = counts.get(phase, 0)
            if not (phase == "training" and number and MOVED_ON not in store.viewings(participant, phase, number)):
                number += 1
            if number <= self.plan.length(phase):
                trial, at = self._order(participant, phase)[number - 1], (participant, phase, number)
                return _Due((phase, number), trial, store.viewings(*at), store.answer(*at))
        return None

    def _may_take(self, due: _Due, step: int) -> bool:
        if due.place[0] != "training":
            return step == SILENT and due.seen.get(SILENT, 0) < self.plan.plays
        if due.answer is None:
            return step == SILENT
        return AUDIOVISUAL <= step <= MOVED_ON and step - 1 in due.seen

    def _said(self, trial: Trial) -> str:
        clip = self.plan.clips[trial.clip]
        words = " ".join(clip.words)
        label = self.plan.tasks[clip.task].get(clip.target, words)
        return f"{label} (in {words})" if clip.task in ("vcv", "cvc") else label
