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
        _check_names({path: names for path, (_, _, names) in own.items() if names})
        files |= own
    usual: dict[frozenset[str], tuple[str, ...]] = {}
    for names, _ in Counter(names for _, _, names in files.values()).most_common():
        usual.setdefault(frozenset(names), names)
    found = {}
    for path, (frames, rate, names) in files.items():
        order = usual[frozenset(names)]
        found[path] = Features(frames if names == order else frames.take([*map(names.index, order)], axis=1), rate)
    return found


def _check_names(files: dict[Path, tuple[str, ...]]) -> None:
    """Headers with no name in common say nothing about each other, and their columns are taken as they come."""
    for usual, _ in Counter(map(frozenset, files.values())).most_common(1):
        for path, names in files.items():
            if usual != set(names) and not usual.isdisjoint(names):
                raise HtkwrapError(
                    f"{path}: its columns are not those of the speaker's other files (missing: "
                    f"{listed(usual.difference(names))}; extra: {listed(set(names) - usual)}). Give them the same ones."
                )
