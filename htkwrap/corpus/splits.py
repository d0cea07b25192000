"""Splits of a corpus into training and test utterances: the recipe's folds, and the inner ones that choices use."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from htkwrap.corpus.records import Corpus, Speaker, Utterance
from htkwrap.corpus.split_lists import listed_for_testing
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import MAX_BYTES, Row, column_name, read_table
from htkwrap.formats.text import listed, read_text
from htkwrap.formats.transcript_lines import ALIASES
from htkwrap.recipe.corpus import REPETITION, FoldSettings

POOLED = "(pooled)"
MOST_REPETITIONS = 10
"""Where no column gives the repetitions, a word's eleventh clip counts as the first repetition again."""

_ROLES = {"train": "train", "training": "train", "test": "test", "testing": "test"}


@dataclass(frozen=True, eq=False)
class Split:
    """``train`` and ``test`` are ascending rows of the corpus, of one ``speaker`` or of ``POOLED`` ones."""

    speaker: str
    name: str
    train: tuple[int, ...]
    test: tuple[int, ...]

    @classmethod
    def of(cls, speaker: str, name: str, rows: Iterable[int], test: Iterable[int]) -> "Split":
        """Tests ``test``, and trains on the other ``rows``."""
        tested = set(test)
        return cls(speaker, name, tuple(sorted(set(rows) - tested)), tuple(sorted(tested)))

    def purged(self, overlaps: Mapping[int, Set[int]]) -> "Split":
        """The split without the training utterances that share frames with a test utterance."""
        if not (leaks := set().union(*(overlaps[row] for row in self.test if row in overlaps))):
            return self
        if leaks.issuperset(self.train):
            raise HtkwrapError(
                f"Speaker {self.speaker}, fold {self.name}: every training utterance is a copy of a test utterance, "
                "or overlaps one. Remove the copies, or choose folds that keep each recording on one side."
            )
        return replace(self, train=tuple(row for row in self.train if row not in leaks))


def make_splits(corpus: Corpus, settings: FoldSettings, seed: int, pooled: bool = False) -> list[Split]:
    """Each speaker's folds in turn or, if speakers are ``pooled``, their folds of the same name joined.

    Drawn folds don't depend on the other speakers, and asking for more draws keeps the first ones.
    """
    pooled = pooled and len(corpus.speakers) > 1
    if column := settings.leave_out:
        groups = {POOLED: corpus.speakers} if pooled else {speaker.name: (speaker,) for speaker in corpus.speakers}
        return [split for name, group in groups.items() for split in _by_column(name, group, column)]
    if settings.file:
        splits = _from_file(corpus, settings.file)
    else:
        splits = [split for speaker in corpus.speakers for split in _drawn(speaker, settings, seed)]
    if pooled:
        joined: dict[str, Split] = {}
        for split in splits:
            earlier = joined.get(split.name, Split(POOLED, split.name, (), ()))
            joined[split.name] = replace(earlier, train=earlier.train + split.train, test=earlier.test + split.test)
        splits = list(joined.values())
    if empty := next((split for split in splits if not (split.train and split.test)), None):
        raise HtkwrapError(
            f"{settings.file}: fold {empty.name} of speaker {empty.speaker} needs both train and test utterances."
        )
    return splits


def inner_splits(split: Split, order: Sequence[int], count: int) -> list[Split]:
    """Splits of ``split``'s training rows, which are dealt out in this ``order`` so that each is tested once."""
    if len(order) < 2:
        raise HtkwrapError(
            f"Speaker {split.speaker}, fold {split.name}: choosing maps or settings needs at least two training "
            "utterances."
        )
    parts = range(min(count, len(order)))
    return [Split.of(split.speaker, f"{split.name} (inner {part + 1})", order, order[part::count]) for part in parts]


def counts_repetitions(speaker: Speaker, column: str | None) -> bool:
    """Whether repetitions are left out but no utterance says which it is."""
    return column == REPETITION and not any(REPETITION in utterance.columns for utterance in speaker.utterances)


def shuffled(rows: Sequence[int], seed: int | Sequence[int]) -> list[int]:
    """A seeded order. It rests on raw random bits, which NumPy keeps the same in every version."""
    keys = np.random.PCG64(seed).random_raw(len(rows))
    return np.asarray(rows)[np.argsort(keys, kind="stable")].tolist()


def name_seed(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def _drawn(speaker: Speaker, settings: FoldSettings, seed: int) -> list[Split]:
    rows, own_seed = speaker.rows, (seed, name_seed(speaker.name))
    if settings.test == "partition":
        if not 2 <= settings.count <= len(rows):
            raise HtkwrapError(
                f"Speaker {speaker.name}: {len(rows)} utterances can't be split into {settings.count} folds. "
                "Set folds.count between 2 and the number of utterances."
            )
        order = shuffled(rows, own_seed)
        tests = [order[number :: settings.count] for number in range(settings.count)]
    elif settings.test >= len(rows):
        raise HtkwrapError(
            f"Speaker {speaker.name} has {len(rows)} utterances, so testing {settings.test} leaves none "
            "to train on. Lower folds.test, or set it to partition."
        )
    else:
        tests = [shuffled(rows, (*own_seed, number))[: settings.test] for number in range(settings.count)]
    return [Split.of(speaker.name, str(number), rows, test) for number, test in enumerate(tests, 1)]


def _natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def _by_column(name: str, speakers: Sequence[Speaker], column: str) -> list[Split]:
    tests = defaultdict(list)
    for speaker in speakers:
        for row, value in zip(speaker.rows, _values(speaker, column), strict=True):
            tests[value].append(row)
    if len(tests) < 2:
        raise HtkwrapError(
            f"folds.leave_out: all utterances of speaker {name} have the same {column}, so leaving it out "
            "leaves none to train on. Choose another column."
        )
    rows = [row for speaker in speakers for row in speaker.rows]
    return [Split.of(name, value, rows, tests[value]) for value in sorted(tests, key=_natural)]


def _values(speaker: Speaker, column: str) -> list[str]:
    """Each utterance's value. Repetitions that no column gives go by name: each word's first clip, its second..."""

    def value(utterance: Utterance) -> str:
        if not (found := {**utterance.columns, "speaker": speaker.name}.get(column_name(column))):
            raise HtkwrapError(
                f"folds.leave_out: utterance {utterance.name} of speaker {speaker.name} has no {column}. Give it in "
                f"corpus.table (columns: {', '.join(utterance.columns) or 'none'}), or use corpus.repetitions."
            )
        return found

    if not counts_repetitions(speaker, column):
        return [*map(value, speaker.utterances)]
    values, seen = [], Counter[tuple[str, ...]]()
    for utterance in speaker.utterances:
        values.append(str(seen[utterance.words] % MOST_REPETITIONS + 1))
        seen[utterance.words] += 1
    if max(seen.values()) == 1:
        raise HtkwrapError(
            f"Speaker {speaker.name} says nothing twice, so there is no repetition to leave out. "
            "Cut words out of sentences with corpus.cut_words, or set folds."
        )
    return values


def _from_file(corpus: Corpus, path: Path) -> list[Split]:
    """A table with no speaker column serves every speaker. A file with no header lists one fold's clips."""
    text = read_text(path, MAX_BYTES)
    if not re.search(r"(?im)(^|[\s,;|\"])(utterance|role)\b", text[:10_000]):
        tested = listed_for_testing(corpus, path, text)
        return [Split.of(each.name, "1", each.rows, tested.intersection(each.rows)) for each in corpus.speakers]
    by_speaker: dict[str, list[Row]] = {}
    for row in read_table(path, ["utterance", "role"], ALIASES, text):
        by_speaker.setdefault(row.text("speaker") if "speaker" in row.cells else "", []).append(row)
    splits = []
    for speaker in corpus.speakers:
        if not (lines := by_speaker.get(speaker.name) or by_speaker.get("")):
            raise HtkwrapError(
                f"{path}: has no rows for speaker {speaker.name} (its speakers: {listed(by_speaker)}). "
                "Add some, or set corpus.speaker or corpus.speakers."
            )
        splits += _from_lines(speaker, lines, corpus.known)
    return splits


def _from_lines(speaker: Speaker, lines: Sequence[Row], known: Set[tuple[str, str]]) -> list[Split]:
    """A fold that lists only its test utterances trains on all others. Words cut from a clip share its role."""
    rows = {utterance.name: [row] for row, utterance in zip(speaker.rows, speaker.utterances, strict=True)}
    whole = set(rows)
    for row, utterance in zip(speaker.rows, speaker.utterances, strict=True):
        if (speaker.name, clip := utterance.columns.get("clip", "")) in known and clip not in whole:
            rows.setdefault(clip, []).append(row)
    roles: dict[str, dict[int, str]] = {}
    lists_training = set()
    for line in lines:
        name, role = line.text("utterance"), _ROLES.get(line["role"].lower())
        fold = line.text("fold") if "fold" in line.cells else "1"
        if role is None:
            raise HtkwrapError(f"{line.place}: the role is {line['role']!r}, but should be train or test.")
        if name not in rows and known.isdisjoint([(speaker.name, name), ("", name)]):
            raise HtkwrapError(f"{line.place}: speaker {speaker.name} has no utterance {name}. Correct or remove it.")
        role_of = roles.setdefault(fold, {})
        if any(role_of.setdefault(row, role) != role for row in rows.get(name, ())):
            raise HtkwrapError(f"{line.place}: {name} is both trained and tested on in fold {fold}. Keep one role.")
        if role == "train":
            lists_training.add(fold)
    return [
        Split.of(
            speaker.name,
            fold,
            roles[fold] if fold in lists_training else speaker.rows,
            (row for row, role in roles[fold].items() if role == "test"),
        )
        for fold in sorted(roles, key=_natural)
    ]
