"""The ``aam`` and ``crops`` sections."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from htkwrap.recipe.base import Section

CROP_COMPONENTS = 20  # as many as an AAM has appearance parameters


class FeatureModelSettings(Section):
    """What is measured on a tracked frame. The tracker always uses every landmark."""

    parameters: Literal["shape", "appearance", "both"] = "both"
    """Which parameters make the features. Shape comes first."""
    region: Literal["lips", "lower-face", "face-and-neck"] | None = None
    """What the features describe. `face-and-neck` is the lower face with the throat below it.
    Unset: `lips`, or `lower-face` if it isn't known which landmarks are the lips."""
    shape_modes: int | None = Field(None, ge=1, le=200)
    """Shape parameters. Unset: 8, or as many as the labelled frames give; 3 where several AAMs are pooled."""
    appearance_modes: int | None = Field(None, ge=1, le=1000)
    """Appearance parameters. Unset: 20, or as many as the labelled frames give. PCA gives one fewer than the frames."""
    appearance: Literal["pca", "dct"] = "pca"
    """The appearance parameters: the labelled frames' principal components, or the lowest 2-D DCT frequencies."""
    warp: Literal["shape", "pose"] | None = None
    """Warp the region to the mean shape, as an AAM does, or remove only pose, which keeps the mouth's opening.
    Unset: `shape`, but `pose` for `face-and-neck`."""
    resolution: int = Field(48, ge=8, le=160)
    """Pixels along the warped region's longer side."""
    lip_points: tuple[PositiveInt, ...] = ()
    """The lips' landmarks, counted from 1. Not needed for htkwrap's 38 points, or for iBUG's 49, 51, 66 or 68."""
    space: Literal["own", "common"] | None = None
    """`common` measures every face alike, so that features carry over to other speakers. `own` follows each
    speaker's labelled frames. Unset: `common` if speakers are pooled, and with `preset: auto` wherever it can be."""

    @model_validator(mode="after")
    def _neck_has_no_shape(self) -> Self:
        if (self.region, self.warp) == ("face-and-neck", "shape"):
            raise ValueError("the neck has no landmarks, so `region: face-and-neck` needs `warp: pose`")
        return self


class AamSettings(FeatureModelSettings):
    lost_residual: float = Field(5.0, ge=1, le=50)
    """A frame is lost if the model explains it this many times worse than it does a labelled frame."""
    max_gap_seconds: float = Field(0.3, ge=0, le=10)
    """The longest run of lost or missing frames that is bridged; twice this at either end of a clip."""
    max_lost_fraction: float = Field(0.25, ge=0, le=0.9)
    """A clip with a larger share of lost or missing frames is unusable."""
    frame_rate: float | None = Field(None, ge=1, le=1000)
    """Frames a second of the features. Unset: the commonest rate among the speaker's clips."""


def auto_values(given: AamSettings) -> dict[str, object]:
    """What ``preset: auto`` measures of a tracked face. A recipe that asks for an AAM's own parameters gets those."""
    if given.parameters == "shape" or (given.appearance == "pca" and "appearance" in given.model_fields_set):
        return {}
    resolution = given.resolution if "resolution" in given.model_fields_set else 64
    region = "lower-face" if given.warp == "shape" else "face-and-neck"
    modes = min(250, resolution**2 // 4)
    return {"aam.region": region, "aam.appearance": "dct", "aam.appearance_modes": modes, "aam.resolution": resolution}


class CropSettings(Section):
    """What is measured on pictures of the mouth."""

    features: Literal["dct", "pca"] = "dct"
    """The lowest 2-D DCT frequencies, or the principal components of each fold's training clips.
    `features.reduce` counts those: 20 if `preset: classic` leaves it unset."""
    coefficients: int | None = Field(None, ge=1, le=1000)
    """How many DCT coefficients are measured. Unset: 100, or as many as the resolution gives."""
    resolution: int | None = Field(None, ge=8, le=64)
    """Pixels along each side of the square that every picture is scaled to. Unset: 32 for `dct`, 24 for `pca`."""
    symmetric: bool = True
    """Measure only what the left and right halves share. Set it to false for a mouth that is seen from the side."""
    frame_axis: Literal["first", "last"] | None = None
    """The axis along which array files have their frames. Unset: it is told from their shapes and their pictures."""

    @property
    def side(self) -> int:
        return self.resolution or (32 if self.features == "dct" else 24)

    @property
    def count(self) -> int:
        """The number of DCT coefficients."""
        return self.coefficients or min(100, self._values)

    @property
    def _values(self) -> int:
        return self.side * (-(-self.side // 2) if self.symmetric else self.side)

    @model_validator(mode="after")
    def _has_enough_pixels(self) -> Self:
        if self.coefficients and self.features == "pca":
            raise ValueError("coefficients counts those of `dct`; for `pca`, set features.reduce")
        if self.count > self._values:
            raise ValueError(
                f"a resolution of {self.side} gives {self._values} coefficients; raise it, or ask for fewer"
            )
        return self


def crop_defaults(recipe: Any) -> dict[str, dict[str, Any]]:
    """Under ``preset: classic``, a PCA of crops needs a default for ``features.reduce``. Takes the raw recipe."""
    if not isinstance(recipe, Mapping) or recipe.get("preset") != "classic":
        return {}
    crops, features = recipe.get("crops"), recipe.get("features", {})
    is_pca = isinstance(crops, Mapping) and crops.get("features") == "pca" and recipe.get("streams") != "audio"
    is_open = isinstance(features, Mapping) and features.get("reduce") is None
    return {"features": {"reduce": CROP_COMPONENTS}} if is_pca and is_open else {}
