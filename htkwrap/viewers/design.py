"""From the recipe's ``viewers`` section and the corpus's clips to a plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path

from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import Scorer
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.outputs import file_digest
from htkwrap.formats.tables import column_name
from htkwrap.formats.text import listed
from htkwrap.recipe.viewers import TaskSettings, ViewerSettings
from htkwrap.viewers.plan import Clip, Plan, shuffled, widened

MAX_TRIALS = 100_000
"""The most trials that one participant may have in one phase."""
MAX_CHOICES = 200
Name = tuple[str, str]
"""A speaker and an utterance."""


def recordings_of(corpus: Corpus) -> dict[Name, Utterance]:
    return {(clip.speaker, clip.name): clip for clip in corpus.utterances}


def copied_videos(corpus: Corpus) -> dict[Path, Path]:
    """Maps each video that is a copy of an earlier one to that one. Only files of equal size are compared."""
    by_size, originals = defaultdict(list), dict[str, Path]()
    for video in filter(Path.is_file, dict.fromkeys(clip.source for clip in corpus.utterances)):
        by_size[video.stat().st_size].append(video)
    alike = (video for videos in by_size.values() if len(videos) > 1 for video in videos)
    return {video: first for video in alike if (first := originals.setdefault(file_digest(video), video)) != video}


def make_plan(
    settings: ViewerSettings, seed: int, corpus: Corpus, left_out: Mapping[Name, str], copies: Mapping[Path, Path]
) -> Plan:
    usable = {name: recording for name, recording in recordings_of(corpus).items() if name not in left_out}
    tasks, clips = {}, dict[Name, Clip]()
    for task in settings.tasks:
        targets = {name: _target(task, each, corpus) for name, each in _having(usable, task.where, "where").items()}
        tasks[task.task] = choices = _choices(task, set(targets.values()))
        targets = {name: target for name, target in targets.items() if target in choices or not choices}
        tested = _test_clips(task, {name: usable[name] for name in targets}, targets, seed)
        for name, target in targets.items():
            if name in clips:
                raise HtkwrapError(
                    f"viewers.tasks: utterance {name[1]} of speaker {name[0]} is in both the {clips[name].task} and "
                    f"the {task.task} task. Keep the tasks' clips apart with `where`."
                )
            clips[name] = Clip(
                speaker=name[0],
                utterance=name[1],
                task=task.task,
                role="test" if name in tested else "train",
                words=usable[name].words,
                target=target,
                phones=_phones(usable[name], corpus) if task.task == "open" else (),
                span_seconds=usable[name].span_seconds,
            )
    test = [name for name, clip in clips.items() if clip.role == "test"]
    train = [name for name, clip in clips.items() if clip.role == "train"]
    train = _apart(train, test, {name: _shown(usable[name], copies, settings.margin) for name in clips})
    training = settings.training
    plan = Plan(
        seed=seed,
        tasks=tasks,
        clips=tuple(clips[name] for name in sorted([*test, *(train if training else ())])),
        stimuli=tuple(sorted(settings.stimuli)),
        repetitions=settings.repetitions,
        plays=settings.plays,
        height=settings.height,
        sessions=training.sessions if training else 0,
        session_clips=(training.clips or len(train)) if training else 0,
        left_out=tuple((*name, reason) for name, reason in sorted(left_out.items())),
        margin_seconds=settings.margin,
    )
    if training and not 0 < plan.session_clips <= len(train):
        raise HtkwrapError(
            f"viewers.training: only {len(train)} clips are not test clips. Test on fewer, with `draw`, `each` or "
            "`test` in each task, or lower viewers.training.clips."
        )
    if (longest := max(map(plan.length, plan.phases))) > MAX_TRIALS:
        raise HtkwrapError(f"viewers: a phase would have {longest:,} trials; the limit is {MAX_TRIALS:,}.")
    return plan


def _having(recordings: Mapping[Name, Utterance], wanted: Mapping[str, str], key: str) -> dict[Name, Utterance]:
    found = dict(recordings)
    for column, value in wanted.items():
        cells = {
            name: {"speaker": name[0], **each.columns}.get(column_name(column), "") for name, each in found.items()
        }
        found = {name: found[name] for name, cell in cells.items() if word_key(cell) == word_key(value)}
        if not found:
            values = listed(set(cells.values()) - {""})
            raise HtkwrapError(
                f"viewers.tasks.{key}: no clip has {value!r} in the column {column}. It holds: {values}."
            )
    return found


def _phones(recording: Utterance, corpus: Corpus) -> tuple[str, ...]:
    """The clip's phones, from its labels or the dictionary. Empty if neither has them."""
    words = recording.words if all(word in corpus.dictionary for word in recording.words) else ()
    return Scorer(corpus.dictionary).phones(words, [mark.name for mark in recording.phone_marks])


def _target(task: TaskSettings, recording: Utterance, corpus: Corpus) -> str:
    words, phones = " ".join(recording.words), _phones(recording, corpus)
    what = f"Utterance {recording.name} of speaker {recording.speaker}, {words!r},"
    if task.task != "closed" and not phones:
        raise HtkwrapError(f"{what} has no phones, which the {task.task} task needs. Give corpus.dictionary.")
    if task.task in ("closed", "open"):
        return words
    if "".join("v" if phone in corpus.vowels else "c" for phone in phones) != task.task:
        raise HtkwrapError(
            f"{what} is /{' '.join(phones)}/, which is not a {task.task.upper()} word. "
            "Choose the task's clips with `where`, or correct the dictionary."
        )
    return phones[1]


def _choices(task: TaskSettings, targets: set[str]) -> dict[str, str]:
    """Each choice as the corpus spells it, and its label. A choice that no clip has is a foil."""
    if task.task == "open":
        return {}
    spelling = {word_key(target): target for target in sorted(targets)}

    def spelt(typed: str) -> str:
        return typed if typed in targets else spelling.get(word_key(typed), typed)

    choices = {choice: choice for choice in map(spelt, task.choices or sorted(targets))}
    labels = {spelt(choice): label for choice, label in task.labels.items()}
    what = f"viewers.tasks: the {task.task} task"
    if not targets & choices.keys():
        raise HtkwrapError(f"{what} has no clip of any of its choices. The clips have {listed(targets)}.")
    if not 2 <= len(choices) <= MAX_CHOICES:
        raise HtkwrapError(f"{what} needs 2 to {MAX_CHOICES} choices, but has {len(choices)}. List them in `choices`.")
    if unknown := labels.keys() - choices:
        raise HtkwrapError(f"{what} labels {listed(unknown)}, but its choices are {listed(choices, 50)}.")
    if len(set((choices | labels).values()) - {""}) < len(choices) or "" in choices:
        raise HtkwrapError(f"{what} needs a different label for each choice, and none empty.")
    return choices | labels


def _test_clips(
    task: TaskSettings, pool: Mapping[Name, Utterance], targets: Mapping[Name, str], seed: int
) -> set[Name]:
    if not (count := task.draw or task.each):
        return set(_having(pool, task.test, "test"))
    strata = defaultdict(list)
    for name in shuffled(pool, seed, "test clips"):
        strata[f"clips of speaker {name[0]} saying {targets[name]}" if task.each else "clips"].append(name)
    for what, names in strata.items():
        if len(names) < count:
            raise HtkwrapError(f"viewers.tasks: the {task.task} task asks for {count} {what}, but has {len(names)}.")
    return {name for names in strata.values() for name in names[:count]}


def _shown(recording: Utterance, copies: Mapping[Path, Path], margin_seconds: float) -> tuple[Path, float, float]:
    start, end = widened(recording.span_seconds, margin_seconds) or (0, inf)
    return copies.get(recording.source, recording.source), start, end


def _apart(train: Sequence[Name], test: Sequence[Name], shown: Mapping[Name, tuple[Path, float, float]]) -> list[Name]:
    """The training clips that show no part of a test clip. ``shown`` has each clip's video, start and end."""
    tested = defaultdict(list)
    for video, first, last in (shown[name] for name in test):
        tested[video].append((first, last))

    def overlaps(video: Path, start: float, end: float) -> bool:
        return any(start < last and first < end for first, last in tested[video])

    return [name for name in train if not overlaps(*shown[name])]
