"""Cross-validation folds: drawn by a seed, read from a file, or one for each value of a column."""

import re
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from htkwrap.corpus.records import Fold, Speaker
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import MAX_BYTES, Row, column_name, read_table
from htkwrap.formats.text import listed, read_text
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
    """A fold that lists only its test utterances trains on all others. Words cut from a clip share its role."""
    indices: dict[str, list[int]] = {}
    for index, utterance in enumerate(speaker.utterances):
        indices.setdefault(utterance.name, []).append(index)
        if (clip := utterance.columns.get("clip")) in speaker.absent:
            indices.setdefault(clip, []).append(index)
    by_speaker = _rows_by_speaker(path, read_text(path, MAX_BYTES))
    rows = by_speaker.get(speaker.name) or by_speaker.get("")
    if not rows:
        raise HtkwrapError(
            f"{path}: has no rows for speaker {speaker.name} (its speakers: {listed(by_speaker)}). "
            "Add some, or set corpus.speaker or corpus.speakers."
        )
    roles: dict[str, dict[int, str]] = {}
    lists_training = set()
    for row in rows:
        name, role = row.text("utterance"), _ROLES.get(row["role"].lower())
        fold = row.text("fold") if "fold" in row.cells else "1"
        if role is None:
            raise HtkwrapError(f"{row.place}: the role is {row['role']!r}, but should be train or test.")
        if name not in indices and name not in speaker.absent:
            raise HtkwrapError(f"{row.place}: speaker {speaker.name} has no utterance {name}. Correct or remove it.")
        role_of = roles.setdefault(fold, {})
        if any(role_of.setdefault(index, role) != role for index in indices.get(name, ())):
            raise HtkwrapError(f"{row.place}: {name} is both trained and tested on in fold {fold}. Keep one role.")
        if role == "train":
            lists_training.add(fold)
    folds = tuple(
        _fold(
            fold,
            roles[fold] if fold in lists_training else range(len(speaker.utterances)),
            (index for index, role in roles[fold].items() if role == "test"),
        )
        for fold in sorted(roles, key=_natural)
    )
    if empty := [fold.name for fold in folds if not (fold.train and fold.test)]:
        raise HtkwrapError(f"{path}: fold {empty[0]} of speaker {speaker.name} needs both train and test utterances.")
    return folds


@lru_cache(maxsize=1)
def _rows_by_speaker(path: Path, text: str) -> dict[str, list[Row]]:
    """Parsed once for all the speakers. A file with no speaker column has its rows under the empty name."""
    rows: dict[str, list[Row]] = {}
    for row in read_table(path, ["utterance", "role"], text=text):
        rows.setdefault(row.text("speaker") if "speaker" in row.cells else "", []).append(row)
    return rows
