"""Cross-validation folds: drawn by a seed, read from a file, or one for each value of a column."""

import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from htkwrap.corpus.records import Fold, Speaker
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import column_name, read_table
from htkwrap.formats.text import listed
from htkwrap.recipe.corpus import FoldSettings

_ROLES = {"train": "train", "training": "train", "test": "test", "testing": "test"}


def make_folds(speaker: Speaker, settings: FoldSettings, seed: int) -> tuple[Fold, ...]:
    """A speaker's folds, which don't depend on the other speakers. Asking for more draws keeps the first ones."""
    if settings.file:
        return _from_file(speaker, settings.file)
    if settings.leave_out:
        return _by_column(speaker, settings.leave_out)
    everything = range(len(speaker.utterances))
    own_seed = (seed, name_seed(speaker.name))
    if settings.test == "partition":
        if not 2 <= settings.count <= len(everything):
            raise HtkwrapError(
                f"Speaker {speaker.name}: {len(everything)} utterances can't be split into {settings.count} folds. "
                "Set folds.count between 2 and the number of utterances."
            )
        return tuple(partition(everything, settings.count, own_seed))
    if settings.test >= len(everything):
        raise HtkwrapError(
            f"Speaker {speaker.name} has {len(everything)} utterances, so testing {settings.test} leaves none "
            "to train on. Lower folds.test, or set it to partition."
        )
    draws = (shuffled(everything, (*own_seed, number))[: settings.test] for number in range(settings.count))
    return tuple(_fold(str(number), everything, test) for number, test in enumerate(draws, 1))


def partition(indices: Sequence[int], count: int, seed: int | Sequence[int]) -> list[Fold]:
    """Folds that test each of ``indices`` once and train on the rest; fewer than ``count`` if there are fewer."""
    order = shuffled(indices, seed)
    return [_fold(str(number + 1), order, order[number::count]) for number in range(min(count, len(order)))]


def shuffled(indices: Sequence[int], seed: int | Sequence[int]) -> list[int]:
    """A seeded order. It rests on raw random bits, which NumPy keeps the same in every version."""
    keys = np.random.PCG64(seed).random_raw(len(indices))
    return np.asarray(indices)[np.argsort(keys, kind="stable")].tolist()


def name_seed(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def _fold(name: str, everything: Iterable[int], test: Iterable[int]) -> Fold:
    tested = set(test)
    return Fold(name, tuple(sorted(set(everything) - tested)), tuple(sorted(tested)))


def _natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def _by_column(speaker: Speaker, column: str) -> tuple[Fold, ...]:
    groups: dict[str, list[int]] = {}
    for index, utterance in enumerate(speaker.utterances):
        value = utterance.columns.get(column_name(column))
        if not value:
            raise HtkwrapError(
                f"folds.leave_out: utterance {utterance.name} of speaker {speaker.name} has no {column}. Give it in "
                f"corpus.table (columns: {', '.join(utterance.columns) or 'none'}), or use corpus.repetitions."
            )
        groups.setdefault(value, []).append(index)
    if len(groups) < 2:
        raise HtkwrapError(
            f"folds.leave_out: all utterances of speaker {speaker.name} have the same {column}, so leaving it out "
            "leaves none to train on. Choose another column."
        )
    return tuple(_fold(name, range(len(speaker.utterances)), groups[name]) for name in sorted(groups, key=_natural))


def _from_file(speaker: Speaker, path: Path) -> tuple[Fold, ...]:
    index_of = {utterance.name: index for index, utterance in enumerate(speaker.utterances)}
    rows = read_table(path, ["utterance", "role"])
    roles: dict[str, dict[str, str]] = {}
    for row in rows:
        if "speaker" in row.cells and row.text("speaker") != speaker.name:
            continue
        name, role = row.text("utterance"), _ROLES.get(row["role"].lower())
        if role is None:
            raise HtkwrapError(f"{row.place}: the role is {row['role']!r}, but should be train or test.")
        if name not in index_of and name not in speaker.absent:
            raise HtkwrapError(f"{row.place}: speaker {speaker.name} has no utterance {name}. Correct or remove it.")
        if roles.setdefault(row.text("fold") if "fold" in row.cells else "1", {}).setdefault(name, role) != role:
            raise HtkwrapError(f"{row.place}: {name} is both trained and tested on in one fold. Keep one role.")
    if not roles:
        raise HtkwrapError(
            f"{path}: has no rows for speaker {speaker.name}, only for {listed({row['speaker'] for row in rows})}. "
            "Add some, or set corpus.speaker or corpus.speakers."
        )
    folds = []
    for name in sorted(roles, key=_natural):
        role_of = {index_of[utterance]: role for utterance, role in roles[name].items() if utterance in index_of}
        used = role_of if "train" in roles[name].values() else index_of.values()
        fold = _fold(name, used, (index for index, role in role_of.items() if role == "test"))
        if not (fold.train and fold.test):
            raise HtkwrapError(f"{path}: fold {name} of speaker {speaker.name} needs both train and test utterances.")
        folds.append(fold)
    return tuple(folds)
