"""The front end of imported models: it gives features the qualifiers of the models' parameter kind, as HTK does."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.arrays import checked_array
from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.feature_columns import FrameTable, find_roles
from htkwrap.formats.feature_rows import FeatureFile, NoFrameRate
from htkwrap.formats.features import open_features, table_features
from htkwrap.formats.sound import SOUND_SUFFIXES
from htkwrap.formats.video import VIDEO_SUFFIXES
from htkwrap.frontends.new_clips import MAX_SECONDS, Clip, ClipReader, title
from htkwrap.frontends.transforms import deltas

_ENERGIES = {"0": "c0", "E": "energy"}  # In their order at the end of each block.
_USUAL_RATE = 100.0


@dataclass(frozen=True)
class ParameterKind:
    """A frame has a block of statics, then one for each order of deltas. ``_N`` drops the last static."""

    name: str

    @property
    def base(self) -> str:
        return self.name.partition("_")[0]

    def has(self, qualifier: str) -> bool:
        return qualifier in self.name.split("_")[1:]

    @property
    def blocks(self) -> int:
        return 1 + sum(map(self.has, "DAT"))

    @property
    def energies(self) -> list[str]:
        return [qualifier for qualifier in _ENERGIES if self.has(qualifier)]

    def statics(self, width: int) -> int:
        """The columns of a block in frames this wide, or 0 if the kind can have no such frames."""
        count, rest = divmod(width + self.has("N"), self.blocks)
        return 0 if rest or count < len(self.energies) else count


def converted(frames: NDArray, given: ParameterKind, wanted: ParameterKind) -> NDArray[np.float32]:
    """Frames with the wanted energies, mean removal and deltas. The mean of ``_E`` is never removed."""
    count = given.statics(frames.shape[1])
    plain = count - len(given.energies)
    kept = [*range(plain), *(plain + given.energies.index(energy) for energy in wanted.energies)]
    blocks = [frames[:, count * order :][:, kept] for order in range(min(given.blocks, wanted.blocks))]
    if wanted.has("Z") and not given.has("Z"):
        centred = blocks[0][:, : plain + wanted.has("0")]
        centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
    while len(blocks) < wanted.blocks:
        blocks.append(deltas(blocks[-1]))
    return np.hstack([blocks[0][:, : len(kept) - wanted.has("N")], *blocks[1:]], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class KindReader(ClipReader):
    """It gives ``columns`` features of a ``parameter_kind``. Models in HTK have no frame rate, so none is resampled."""

    parameter_kind: str = "USER"

    def frames(self, clip: Clip, frame_rate: float | None = None) -> NDArray[np.float32]:
        return self.frames_and_rate(clip, frame_rate)[0]

    def frames_and_rate(self, clip: Clip, frame_rate: float | None) -> tuple[NDArray[np.float32], float | None]:
        """The rate is the clip's own, or else ``frame_rate``."""
        try:
            found = _features(clip, frame_rate)
            frame_rate = found.frame_rate
        except NoFrameRate:
            found = _features(clip, _USUAL_RATE)
        if (seconds := len(found.frames) / found.frame_rate) > MAX_SECONDS:
            raise HtkwrapError(f"{title(clip)}: lasts {seconds:,.0f} s; the limit is {MAX_SECONDS} s. Cut it up.")
        return self._of_kind(found, title(clip)), frame_rate

    def _of_kind(self, found: FeatureFile, place: str) -> NDArray[np.float32]:
        """A file that states no kind must hold either all the columns that the models take, or only the statics."""
        wanted, width = ParameterKind(self.parameter_kind), found.frames.shape[1]
        given = ParameterKind(found.kind or "_".join([wanted.base, *wanted.energies]))
        same = set(given.name.split("_")) == set(wanted.name.split("_"))
        if width == self.columns and (same or (not found.kind and wanted.blocks > 1)):
            return found.frames
        lacking = [_ENERGIES[energy] for energy in wanted.energies if not given.has(energy)]
        if given.base != wanted.base or lacking or given.has("N"):
            raise HtkwrapError(
                f"{place}: holds {given.name}, from which the models' {wanted.name} can't be made"
                f"{f', for it has no {lacking[0]}' if lacking else ''}. Code it again as the training files were."
            )
        statics = given.statics(width)
        if not statics or statics - len(given.energies) != wanted.statics(self.columns) - len(wanted.energies):
            raise HtkwrapError(
                f"{place}: has {width} features a frame, which don't give the models' {self.columns} of "
                f"{wanted.name}. Give it features that were made in the same way as the training files."
            )
        return converted(found.frames, given, wanted)


def _features(clip: Clip, frame_rate: float | None) -> FeatureFile:
    if isinstance(clip, Utterance):
        return FeatureFile(clip.features.frames, clip.features.frame_rate)
    if not isinstance(clip, str | Path):
        if frame_rate is None:
            raise NoFrameRate(title(clip))
        return FeatureFile(checked_array(clip, title(clip)), frame_rate)
    if Path(clip).is_dir() or Path(clip).suffix.lower() in SOUND_SUFFIXES | VIDEO_SUFFIXES:
        raise HtkwrapError(
            f"{clip}: is a recording, but imported models read only features. Make them as the training files were "
            "made, as with HCopy."
        )
    found = open_features(Path(clip), frame_rate)
    return table_features(found, find_roles([found]), frame_rate) if isinstance(found, FrameTable) else found
