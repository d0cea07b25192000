"""The machine's and the viewers' trials in a run folder, sorted by condition."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import Any, NamedTuple

from htkwrap.evaluation.bootstrap import Estimate
from htkwrap.evaluation.levels import TrialRow
from htkwrap.evaluation.t_tests import score
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.dictionary import word_key
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.plan import participant_name
from htkwrap.viewers.results import Results, read_results

HUMAN, SCRIPTED, MACHINE = "Human", "Scripted (not human)", "Machine"
PHASES = {"test": "Test", "pre": "Pre-train", "training": "Training", "post": "Post-train"}
TASKS = {"closed": "Closed test", "open": "Open test", "vcv": "VCV", "cvc": "CVC"}
FEATURE_SETS = {"shape": "Shape only", "full": "Shape and appearance"}
LEVELS = {"word": "Word", "group": "Regrouped", "phone": "Phone", "viseme": "Viseme"}
_ORDERS = (TASKS, (HUMAN, SCRIPTED, MACHINE), PHASES, FEATURE_SETS, LEVELS)
_CLASSES_OF = {"group": "word", "viseme": "phone"}


class Condition(NamedTuple):
    task: str
    readers: str
    phase: str
    features: str
    level: str

    @property
    def who(self) -> str:
        return self.readers if self.phase == "test" else f"{self.readers}, {PHASES[self.phase].lower()}"


@dataclass(frozen=True)
class Trials:
    """rows: each condition's trials, in the order of the page.
    unlike: the levels at which the machine and the viewers have different transcripts or classes.
    everyone: the viewers' trials, with those of training and of incomplete participants, which ``rows`` leaves out.
    misstated: the viewers' settings in force, where the run's recipe has others.
    unseen: whether the machine read speakers that it was not trained on.
    crops: ``DCT`` or ``PCA`` if its features are those of pictures of the mouth.
    streams: what the machine recognised.
    partial: whether some of its jobs have not ended.
    """

    rows: dict[Condition, list[TrialRow]]
    viewers: Results | None
    unlike: Collection[str]
    everyone: dict[Condition, list[TrialRow]] = field(default_factory=dict)
    misstated: Collection[str] = ()
    unseen: bool = False
    crops: str = ""
    streams: str = "video"
    partial: bool = False

    def features(self, condition: Condition) -> str:
        """The title of what was read."""
        is_machine, seen = condition.readers == MACHINE, FEATURE_SETS[condition.features]
        seen = "Pictures of the mouth" + f" ({self.crops})" * is_machine if self.crops else seen
        return {"audio": "Sound (MFCCs)", "both": f"{seen}, with sound"}.get(self.streams, seen) if is_machine else seen

    def score(self, rows: Sequence[TrialRow], *, accuracy: bool = False) -> Estimate:
        """The trials' score. If they are the machine's on unseen speakers, its interval is over speakers."""
        return score(rows, accuracy=accuracy, by_speaker=self.unseen and rows[0].reader == "machine")

    def conditions(self, *tasks: str) -> list[Condition]:
        """The conditions of these tasks, apart from training."""
        return [each for each in self.rows if each.task in tasks and each.phase != "training"]


def read_trials(run: RunTables) -> Trials:
    found = defaultdict(list)
    machine = [
        TrialRow(*row)._replace(chance=None if isnan(row[-1]) else row[-1])
        for row in run.rows("trials.csv", *TrialRow._fields)
    ]
    for row in machine:
        condition = Condition(row.task, MACHINE, row.phase, row.features, row.level)
        if any(value not in order for order, value in zip(_ORDERS, condition, strict=True)):
            raise run.not_as_written("trials.csv", f"it has a row of {', '.join(condition)}")
        found[condition].append(row)
    folder, everyone = ViewerFolder(run.folder), defaultdict(list)
    if not (folder.key_file.exists() or folder.store_file.exists()):
        return Trials(_in_order(found), None, ())
    viewers = read_results(folder)
    for row in viewers.rows:
        readers = SCRIPTED if row.reader in viewers.scripted else HUMAN
        everyone[condition := Condition(row.task, readers, row.phase, row.features, row.level)].append(row)
        if viewers.is_counted(row):
            found[condition].append(row)
    misstated = _misstated(run.manifest["recipe"], viewers)
    return Trials(_in_order(found), viewers, _unlike(machine, viewers), _in_order(everyone), misstated)


def _in_order(rows: dict[Condition, list[TrialRow]]) -> dict[Condition, list[TrialRow]]:
    return {condition: rows[condition] for condition in sorted(rows, key=_rank)}


def _misstated(recipe: dict[str, Any], viewers: Results) -> list[str]:
    """The report lists the recipe of the machine's run, which need not be the one that viewers were prepared with."""
    if not (stated := recipe.get("viewers")):
        return []
    plan, key = viewers.plan, viewers.key
    pairs = {
        "seed": (recipe["seed"], plan.seed),
        "viewers.tasks": ([task["task"] for task in stated["tasks"]], list(plan.tasks)),
        "viewers.stimuli": (sorted(stated["stimuli"]), list(plan.stimuli)),
        "viewers.repetitions": (stated["repetitions"], plan.repetitions),
        "viewers.plays": (stated["plays"], plan.plays),
        "viewers.height": (stated["height"], plan.height),
        "viewers.margin": (stated.get("margin", 0), plan.margin_seconds),
        "viewers.training.sessions": ((stated["training"] or {}).get("sessions", 0), plan.sessions),
        "viewers.exclude": (sorted(map(participant_name, stated["exclude"])), list(key.exclude)),
        "viewers.count_incomplete": (stated.get("count_incomplete", False), key.count_incomplete),
    }
    for task in stated["tasks"]:
        tested = sum(clip.task == task["task"] and clip.role == "test" for clip in plan.clips)
        pairs[f"the {task['task']} task's draw"] = (task["draw"] or tested, tested)
    return [f"{name} is {json.dumps(used, ensure_ascii=False)}" for name, (said, used) in pairs.items() if said != used]


def _rank(condition: Condition) -> list[int]:
    return [list(order).index(value) for order, value in zip(_ORDERS, condition, strict=True)]


def _unlike(machine: list[TrialRow], viewers: Results) -> list[str]:
    """The machine is scored by `htkwrap run` and viewers by `viewers prepare`, perhaps under different recipes."""
    plain = {(*row[:7], row.level): row for row in machine}
    said = {(clip.speaker, clip.utterance): word_key(" ".join(clip.words)) for clip in viewers.plan.clips}
    unlike = set[str]()
    for row in machine:
        if row.level == "word" and said.get((row.speaker, row.utterance)) not in (None, word_key(row.reference)):
            unlike.update(LEVELS)
        if source := plain.get((*row[:7], _CLASSES_OF.get(row.level, ""))):
            classes = viewers.key.groups if row.level == "group" else viewers.key.visemes
            for labels, found in (source.reference, row.reference), (source.answer, row.answer):
                parts = [labels] if row.level == "group" else labels.split()
                if " ".join(classes.get(part, part) for part in parts) != found:
                    unlike.add(row.level)
    return sorted(unlike & {row.level for row in viewers.rows})
