"""The ``model``, ``decoding``, ``maps`` and ``htk`` sections."""

from typing import Literal

from pydantic import Field

from htkwrap.recipe.base import RecipePath, Section


class ModelSettings(Section):
    states: int = Field(3, ge=1, le=64)
    """Emitting states a model."""
    mixtures: int = Field(5, ge=1, le=128)
    """Gaussians a state."""
    mixture_start: Literal["stepwise", "identical"] = "stepwise"
    """Grow mixtures by splitting, or flat-start them all alike, which leaves them alike for ever."""
    passes: int = Field(11, ge=1, le=200)
    """Re-estimations of phoneme models, and of any units outside a viseme sweep."""
    viseme_passes: int = Field(16, ge=1, le=200)
    """Re-estimations of viseme models."""
    align_after: int = Field(7, ge=0, le=200)
    """The pass after which forced alignment chooses pronunciations and pauses; 0 for never."""
    variance_floor: float = Field(0.01, gt=0, le=1)
    """Least variance, as a fraction of the training data's."""


class DecodingSettings(Section):
    scale: float = Field(1.0, ge=0, le=1000)
    """Grammar scale factor (HVite's `-s`)."""
    penalty: float = Field(0.5, ge=-1000, le=1000)
    """Added to the score for each word (HVite's `-p`)."""
    bigram_from: Literal["training", "all"] = "training"
    """The sentences that the bigram counts. `all` includes the test sentences and inflates correctness."""


class MapSettings(Section):
    source: Literal["training", "pooled"] = Field("training", alias="from")
    """Confusions from an inner cross-validation of each fold's training sentences, or, as in the paper,
    pooled over the test folds that the maps are then scored on."""
    sizes: Literal["all"] | tuple[int, ...] = "all"
    """Sizes of the clustered maps to try; empty for phonemes alone."""
    inner_folds: int = Field(5, ge=2, le=100)
    """Folds of the inner cross-validation."""
    published: tuple[str, ...] = ()
    """Maps from the literature to try too: `lee`, `jeffers`, `neti`, `bozkurt`."""
    files: tuple[RecipePath, ...] = ()
    """Your own map files to try too."""


class HtkSettings(Section):
    beams: bool = False
    """Prune with the HTK tutorial's beams: about 30% faster, and a little less exact."""
