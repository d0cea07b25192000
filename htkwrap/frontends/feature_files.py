"""The front end of feature files. Columns that have names are put in the same order in every file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from htkwrap.corpus.records import SHAPE_COLUMNS, UNREAD, Features, Speaker, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.feature_columns import FrameTable, find_roles
from htkwrap.formats.feature_rows import FeatureFile, TooManyLost
from htkwrap.formats.features import open_features, read_features, table_features
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import listed
from htkwrap.recipe.corpus import CorpusSettings

if TYPE_CHECKING:
    from htkwrap.frontends.new_clips import ClipReader


@dataclass(frozen=True)
class FeatureFiles:
    """Reads each utterance's file, unless the corpus has its features already, as a synthetic one does."""

    settings: CorpusSettings
    _notes: list[str] = field(default_factory=list, compare=False)

    def check(self) -> None:
        pass

    def write_summary(self, outputs: Outputs) -> None:
        pass

    def notes(self) -> list[str]:
        return list(self._notes)

    def read(self, speakers: Sequence[Speaker]) -> Iterator[dict[Path, Features | str]]:
        found: Mapping[Path, Features | str]
        found = {u.source: u.features for speaker in speakers for u in speaker.utterances if u.features is not UNREAD}
        if not found:
            files = _read_files(speakers, self.settings.frame_rate)
            self._notes[:] = _describe({path: file for path, file in files.items() if not isinstance(file, str)})
            found = _in_usual_order(files)
        return ({u.source: self._with_shape(found[u.source], u) for u in speaker.utterances} for speaker in speakers)

    def for_new_clips(self, reader: "ClipReader", speaker: str) -> "ClipReader":
        return reader

    def _with_shape(self, features: Features | str, clip: Utterance) -> Features | str:
        own = clip.columns.get(SHAPE_COLUMNS, "")
        if own and not (own.isdecimal() and int(own)):
            raise HtkwrapError(f"{clip.place}: {SHAPE_COLUMNS} is {own!r:.60}, but should be a whole number from 1.")
        if isinstance(features, str) or (shape := int(own) if own else self.settings.shape_columns) is None:
            return features
        if shape > (width := features.frames.shape[1]):
            raise HtkwrapError(f"{clip.source}: has {width} columns, fewer than corpus.shape_columns, {shape}.")
        return replace(features, shape_columns=shape)


def _read_files(speakers: Sequence[Speaker], frame_rate: float | None) -> dict[Path, FeatureFile | str]:
    """Each file's features, or why it is unusable. Tables that have the same header use the same columns."""
    files: dict[Path, FeatureFile | str] = {}
    tables: dict[frozenset[str], list[FrameTable]] = defaultdict(list)
    for path in dict.fromkeys(path for speaker in speakers for path in speaker.sources):
        try:
            if isinstance(found := open_features(path, frame_rate), FrameTable):
                tables[frozenset(found.labels)].append(found)
            else:
                files[path] = found
        except TooManyLost as error:
            files[path] = error.reason
    for alike in tables.values():
        roles = find_roles(alike)
        while alike:  # Each table is freed once its features are made.
            try:
                table = alike.pop()
                files[table.path] = table_features(table, roles, frame_rate)
            except TooManyLost as error:
                files[error.path] = error.reason
    for speaker in speakers:
        own = {path: file.names for path in speaker.sources if isinstance(file := files[path], FeatureFile)}
        for commonest, _ in Counter(frozenset(names) for names in own.values() if names).most_common(1):
            for path, names in own.items():
                _check_names(path, names, commonest)
    return {path: files[path] for speaker in speakers for path in speaker.sources}


def _in_usual_order(files: Mapping[Path, FeatureFile | str]) -> dict[Path, Features | str]:
    """Named columns are put in the order that most files have them in."""
    usual: dict[frozenset[str], tuple[str, ...]] = {}
    for names, _ in Counter(file.names for file in files.values() if not isinstance(file, str)).most_common():
        usual.setdefault(frozenset(names), names)

    def features(file: FeatureFile) -> Features:
        order = usual[frozenset(file.names)]
        return Features(_in_order(file.frames, file.names, order), file.frame_rate, names=order)

    return {path: file if isinstance(file, str) else features(file) for path, file in files.items()}


def _describe(files: Mapping[Path, FeatureFile]) -> list[str]:
    """Notes on the columns that were used or left out, and on frames that were bridged, repeated or resampled."""
    notes = []
    for title, columns in {
        "used": [f.names for f in files.values()],
        "left out": [f.left_out for f in files.values()],
    }.items():
        if names := list(dict.fromkeys(name for own in columns for name in own)):
            shown = names if len(names) <= 20 else [*names[:15], "...", *names[-2:]]
            notes.append(f"Columns {title} ({len(names):,}): {', '.join(shown)}")
    for what, counts in {
        "Frames that the tracker lost were bridged": {path: file.failed for path, file in files.items()},
        "Frames missing by the time stamps or frame numbers were bridged": {p: f.missing for p, f in files.items()},
        "Frames repeat the one before, as when a video's rate was raised": {p: f.repeated for p, f in files.items()},
    }.items():
        if total := sum(counts.values()):
            worst, count = max(counts, key=counts.__getitem__), sum(map(bool, counts.values()))
            notes.append(f"{what}: {total:,} in {count:,} of {len(files):,} files, most in {worst.name}.")
    if resampled := [path for path, file in files.items() if file.resampled]:
        notes.append(
            f"Resampled by their time stamps to {files[resampled[0]].frame_rate:g} frames a second: {len(resampled):,} "
            f"of {len(files):,} files, such as {resampled[0].name}."
        )
    return notes


def read_like(path: Path, frame_rate: float, usual: tuple[str, ...]) -> Features:
    """Read a new file with the columns that the training files had, which are named in ``usual``, in that order."""
    frames, rate, names = read_features(path, frame_rate, usual)
    if not (usual and set(usual) <= set(names)):
        _check_names(path, names, frozenset(usual))
        return Features(frames, rate)
    return Features(_in_order(frames, names, usual), rate)


def _in_order(frames: NDArray, names: tuple[str, ...], order: tuple[str, ...]) -> NDArray:
    return frames if names == order else frames.take([*map(names.index, order)], axis=1)


def _check_names(path: Path, names: tuple[str, ...], usual: frozenset[str]) -> None:
    """Headers with no name in common say nothing about each other, and their columns are taken as they come."""
    if usual != set(names) and not usual.isdisjoint(names):
        raise HtkwrapError(
            f"{path}: its columns are not those of the speaker's other files (missing: "
            f"{listed(usual.difference(names))}; extra: {listed(set(names) - usual)}). Give them the same ones."
        )
