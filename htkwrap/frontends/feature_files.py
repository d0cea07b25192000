"""The front end of feature files, which gives the same feature in the same column of each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from htkwrap.corpus.records import UNREAD, Features, Speaker
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import read_features
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import listed
from htkwrap.recipe.corpus import CorpusSettings

if TYPE_CHECKING:
    from htkwrap.frontends.new_clips import ClipReader


@dataclass(frozen=True)
class FeatureFiles:
    """Utterances that have their features already, as synthetic ones do, keep them."""

    settings: CorpusSettings

    def check(self) -> None:
        pass

    def write_summary(self, outputs: Outputs) -> None:
        pass

    def notes(self) -> list[str]:
        return []

    def read(self, speakers: Sequence[Speaker]) -> Iterator[dict[Path, Features]]:
        found = {u.source: u.features for speaker in speakers for u in speaker.utterances if u.features is not UNREAD}
        found = found or _read_files((speaker.sources for speaker in speakers), self.settings.frame_rate)
        return ({path: self._with_shape(found[path], path) for path in speaker.sources} for speaker in speakers)

    def for_new_clips(self, reader: "ClipReader", speaker: str) -> "ClipReader":
        return reader

    def _with_shape(self, features: Features, path: Path) -> Features:
        if (shape := self.settings.shape_columns) is None:
            return features
        if shape > (width := features.frames.shape[1]):
            raise HtkwrapError(f"{path}: has {width} columns, fewer than corpus.shape_columns, {shape}.")
        return replace(features, shape_columns=shape)


def _read_files(speakers: Iterable[Iterable[Path]], frame_rate: float | None) -> dict[Path, Features]:
    """The features in each speaker's files. Named columns are put in the order that most files have them in."""
    files: dict[Path, tuple[NDArray, float, tuple[str, ...]]] = {}
    for paths in speakers:
        own = {path: read_features(path, frame_rate) for path in paths}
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
    frames, rate, names = read_features(path, frame_rate)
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
