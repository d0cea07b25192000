"""A corpus's feature files, with the same feature in the same column of each."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from numpy.typing import NDArray

from htkwrap.corpus.records import Features
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import read_named_features
from htkwrap.formats.text import listed


def read_feature_files(speakers: Iterable[Iterable[Path]], frame_rate: float | None) -> dict[Path, Features]:
    """The features in each speaker's files. Named columns are put in the order that most files have them in."""
    files: dict[Path, tuple[NDArray, float, tuple[str, ...]]] = {}
    for paths in speakers:
        own = {path: read_named_features(path, frame_rate) for path in paths}
        for commonest, _ in Counter(frozenset(names) for _, _, names in own.values() if names).most_common(1):
            for path, (_, _, names) in own.items():
                _check_names(path, names, commonest)
        files |= own
    usual: dict[frozenset[str], tuple[str, ...]] = {}
    for names, _ in Counter(names for _, _, names in files.values()).most_common():
        usual.setdefault(frozenset(names), names)
    return {
        path: Features(_in_order(frames, names, usual[frozenset(names)]), rate, names=usual[frozenset(names)])
        for path, (frames, rate, names) in files.items()
    }


def read_like(path: Path, frame_rate: float, usual: tuple[str, ...]) -> Features:
    """One more file, with its named columns in the order of a corpus's."""
    frames, rate, names = read_named_features(path, frame_rate)
    _check_names(path, names, frozenset(usual))
    return Features(_in_order(frames, names, usual) if set(names) == set(usual) else frames, rate)


def _in_order(frames: NDArray, names: tuple[str, ...], order: tuple[str, ...]) -> NDArray:
    return frames if names == order else frames.take([*map(names.index, order)], axis=1)


def _check_names(path: Path, names: tuple[str, ...], usual: frozenset[str]) -> None:
    """Headers with no name in common say nothing about each other, and their columns are taken as they come."""
    if usual != set(names) and not usual.isdisjoint(names):
        raise HtkwrapError(
            f"{path}: its columns are not those of the speaker's other files (missing: "
            f"{listed(usual.difference(names))}; extra: {listed(set(names) - usual)}). Give them the same ones."
        )
