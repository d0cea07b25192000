"""The stored answers, scored from the run folder alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import chain

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import Comparison, Heading, TrialRow, trial_rows
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import write_table
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.key import Key
from htkwrap.viewers.plan import Plan
from htkwrap.viewers.store import Answer


@dataclass(frozen=True)
class Results:
    """``answers`` are all that are stored; ``rows`` and ``unknown`` leave out the participants that the key excludes.

    scripted: the participants with any scripted answer. They are not people.
    unknown: how often each word that the dictionary lacks was typed.
    """

    plan: Plan
    key: Key
    answers: list[Answer]
    rows: list[TrialRow]
    scripted: frozenset[str]
    unknown: Counter[str]

    def progress(self) -> list[tuple[str, str, list[int]]]:
        """Each participant, a remark, and their number of answers in each of the plan's phases."""
        counts = Counter(answer[:2] for answer in self.answers)
        remarks = {"scripted": self.scripted, "excluded": self.key.exclude}
        return [
            (
                name,
                ", ".join(remark for remark, names in remarks.items() if name in names),
                [counts[name, phase] for phase in self.plan.phases],
            )
            for name in sorted({answer.participant for answer in self.answers})
        ]


def read_results(folder: ViewerFolder) -> Results:
    plan, key, answers = folder.plan(), Key.load(folder.key_file), []
    if folder.store_file.exists():
        with folder.store() as store:
            answers = store.answers()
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
    return Results(plan, key, answers, trial_rows(scored), scripted, unknown)


def export_results(results: Results, outputs: Outputs) -> None:
    """Write the answers as they were given and as they are scored."""
    given, scored = ViewerFolder(outputs.folder).export_files
    with outputs.writing(given) as partial:
        write_table(partial, Answer._fields, results.answers)
    rows = ((*row, int(row.reader in results.scripted)) for row in results.rows)
    with outputs.writing(scored) as partial:
        write_table(partial, (*TrialRow._fields, "scripted"), rows)
