"""Splits of a corpus into training and test utterances: the recipe's folds, and the inner ones that choices use."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from htkwrap.corpus.fold_files import read_folds
from htkwrap.corpus.records import Corpus, Speaker, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import column_name
from htkwrap.recipe.corpus import REPETITION, FoldSettings

POOLED = "(pooled)"
MOST_REPETITIONS = 10
"""Where no column gives the repetitions, a word's eleventh clip counts as the first repetition again."""

_POOL = "To train on some speakers and test on others, set model.speakers: pooled."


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
        return [split for name, group in _groups(corpus, pooled).items() for split in _by_column(name, group, column)]
    if settings.file:
        return _from_file(corpus, settings.file, pooled)
    splits = [split for speaker in corpus.speakers for split in _drawn(speaker, settings, seed)]
    if not pooled:
        return splits
    joined: dict[str, Split] = {}
    for split in splits:
        earlier = joined.get(split.name, Split(POOLED, split.name, (), ()))
        joined[split.name] = replace(earlier, train=earlier.train + split.train, test=earlier.test + split.test)
    return list(joined.values())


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
    """Each utterance's value. If no column gives repetitions, each word's clips are counted in order of name."""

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


def _from_file(corpus: Corpus, path: Path, pooled: bool) -> list[Split]:
    """A fold that lists no training utterances trains on all those to which it gives no role."""
    folds, splits = read_folds(corpus, path), []
    hint = "" if pooled or len(corpus.speakers) == 1 else f" {_POOL}"
    for name, group in _groups(corpus, pooled).items():
        named = [fold for fold in sorted(folds, key=_natural) if any(each.name in folds[fold] for each in group)]
        if not named:
            raise HtkwrapError(
                f"{path}: has no rows for speaker {name}. Add some, or choose others with corpus.speakers.{hint}"
            )
        for fold in named:
            given = [folds[fold][each.name] for each in group if each.name in folds[fold]]
            role_of = {row: role for roles in given for row, role in roles.by_row.items()}
            default = "unused" if any(roles.lists_training for roles in given) else "train"
            train, test = (
                tuple(row for each in group for row in each.rows if role_of.get(row, default) == role)
                for role in ("train", "test")
            )
            if not (train and test):
                raise HtkwrapError(
                    f"{path}: fold {fold} of speaker {name} needs both train and test utterances, but has none to "
                    f"{'test' if train else 'train on'}.{hint}"
                )
            splits.append(Split(name, fold, train, test))
    return splits


def _groups(corpus: Corpus, pooled: bool) -> dict[str, tuple[Speaker, ...]]:
    return {POOLED: corpus.speakers} if pooled else {speaker.name: (speaker,) for speaker in corpus.speakers}
