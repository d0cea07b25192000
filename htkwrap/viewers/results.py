"""The stored answers, scored from the run folder alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import Comparison, Heading, TrialRow, trial_rows
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import write_table
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.key import Key
from htkwrap.viewers.participants import is_withdrawn
from htkwrap.viewers.plan import Plan
from htkwrap.viewers.store import Answer, Plays


@dataclass(frozen=True)
class Results:
    """``answers`` are all but the ``withdrawn``. ``rows`` and ``unknown`` also leave out those that the key excludes.

    plays: how often each trial was played in a browser, by participant, phase and trial.
    scripted: the participants with any scripted answer. They are not people.
    unknown: how often each word that the dictionary lacks was typed.
    """

    plan: Plan
    key: Key
    answers: list[Answer]
    rows: list[TrialRow]
    scripted: frozenset[str]
    unknown: Counter[str]
    withdrawn: list[Answer]
    plays: dict[tuple[str, str, int], Plays]

    @cached_property
    def incomplete(self) -> dict[tuple[str, str], str]:
        """Each participant and test that is left out of the group's score, and what they have yet to complete.

        A test must be completed, and the second must follow the whole training. Once anyone has completed all three
        phases, the scores before and after training are of just those who have, so that they can be compared.
        """
        counts = Counter(answer[:2] for answer in self.answers if answer.participant not in self.key.exclude)
        lengths = {phase: self.plan.length(phase) for phase in self.plan.phases}
        missing = {name: [phase for phase in lengths if counts[name, phase] < lengths[phase]] for name, _ in counts}
        kinds_finished = {name in self.scripted for name, phases in missing.items() if not phases}
        found = {}
        for name, phase in counts:
            needed = [phase, "training"] if phase == "post" else [phase]
            needed = list(lengths) if (name in self.scripted) in kinds_finished else needed
            if phase != "training" and (lacking := [each for each in missing[name] if each in needed]):
                found[name, phase] = ", ".join(f"{each} {counts[name, each]}/{lengths[each]}" for each in lacking)
        return found

    def is_counted(self, row: TrialRow) -> bool:
        """Whether a row is part of the report's group scores and tests."""
        return row.phase != "training" and (self.key.count_incomplete or (row.reader, row.phase) not in self.incomplete)

    def cut_short(self) -> list[Answer]:
        """The answers to clips of which no play reached its end."""
        unseen = {at for at, (plays, interrupted) in self.plays.items() if plays == interrupted}
        return [answer for answer in self.answers if answer[:3] in unseen and not answer.sheet]

    def progress(self) -> list[tuple[str, str, list[int]]]:
        """Each participant, a remark, and their number of answers in each of the plan's phases."""
        counts = Counter(answer[:2] for answer in (*self.answers, *self.withdrawn))
        remarks = {"scripted": self.scripted, "excluded": self.key.exclude}
        return [
            (
                name,
                ", ".join(remark for remark, names in remarks.items() if name in names),
                [counts[name, phase] for phase in self.plan.phases],
            )
            for name in sorted({name for name, _ in counts})
        ]


def read_results(folder: ViewerFolder) -> Results:
    plan, key, stored, plays = folder.plan(), Key.load(folder.key_file), [], {}
    if folder.store_file.exists():
        with folder.store() as store:
            stored, plays = store.answers(), store.plays()
    gone = set(filter(is_withdrawn, {answer.participant for answer in stored}))
    answers = [answer for answer in stored if answer.participant not in gone]
    withdrawn = [answer for answer in stored if answer.participant in gone]
    clips = {(clip.speaker, clip.utterance): clip for clip in plan.clips}
    if any((answer.speaker, answer.utterance) not in clips for answer in answers):
        raise HtkwrapError(f"{folder.store_file}: has answers to clips that its plan lacks. Restore the file.")
    typed = {answer.answer for answer in answers if clips[answer.speaker, answer.utterance].task == "open"}
    words = {text: key.words(text) for text in typed}
    scorer = key.scorer(chain(*words.values(), *(clip.words for clip in plan.clips)))

    @cache
    def compare(speaker: str, utterance: str, text: str) -> list[Comparison]:
        clip = clips[speaker, utterance]
        if clip.task == "open":
            return scorer.typed(clip.words, clip.phones, words[text])
        score = scorer.closed if clip.task == "closed" else scorer.centre
        return score(clip.target, text, list(plan.tasks[clip.task]))

    scored, unknown = [], Counter[str]()
    for participant, phase, _, speaker, utterance, features, text, *_ in answers:
        if participant not in key.exclude:
            task = clips[speaker, utterance].task
            heading = Heading(participant, phase, task, speaker, "", utterance, features)
            scored.append((heading, compare(speaker, utterance, text)))
            if task == "open":
                unknown.update(word for word in words[text] if word not in key.dictionary)
    scripted = frozenset(answer.participant for answer in answers if answer.scripted)
    return Results(plan, key, answers, trial_rows(scored), scripted, unknown, withdrawn, plays)


def export_results(results: Results, outputs: Outputs) -> None:
    """Write the answers as they were given and as they are scored."""
    given, scored = ViewerFolder(outputs.folder).export_files
    with outputs.writing(given) as partial:
        answers = ((*answer, *results.plays.get(answer[:3], ("", ""))) for answer in results.answers)
        write_table(partial, (*Answer._fields, *Plays._fields), answers)
    rows = ((*row, int(row.reader in results.scripted), int(results.is_counted(row))) for row in results.rows)
    with outputs.writing(scored) as partial:
        write_table(partial, (*TrialRow._fields, "scripted", "counted"), rows)
