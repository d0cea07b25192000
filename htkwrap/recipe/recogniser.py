"""The ``model``, ``decoding``, ``maps`` and ``htk`` sections."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from htkwrap.recipe.base import RecipePath, Section


PAUSES_AFTER = 3
"""The pass after which ``sil`` gains its jumps and ``sp`` is added."""
SPLIT_PASSES = (3, 5, 6, 7, 9, 10, 11)
"""The passes before which mixtures may grow."""

PublishedMap = Literal["lee", "jeffers", "neti", "bozkurt"]
MapSize = Annotated[int, Field(ge=2)]


class ModelSettings(Section):
    units: Literal["phonemes", "word-phonemes", "words"] | PublishedMap | MapSize | RecipePath = Field(
        "phonemes", union_mode="left_to_right"
    )
    """For `recognition`: `phonemes`, `word-phonemes` (each word's own), `words`, or a map: a published one,
    a file, or the size of one to cluster."""
    start_from: Literal["phonemes"] | PublishedMap | MapSize | RecipePath | None = Field(
        None, union_mode="left_to_right"
    )
    """Two-pass training for `recognition`: train these units first, and start each model from its class's."""
    states: int = Field(3, ge=1, le=64)
    """Emitting states a model; for `units: words`, for each of the word's phonemes."""
    word_states: int | None = Field(None, ge=1, le=256)
    """For `units: words`: the same number of states for every word."""
    mixtures: int = Field(5, ge=1, le=128)
    """Gaussians a state."""
    mixture_start: Literal["stepwise", "identical"] = "stepwise"
    """Grow mixtures by splitting, or flat-start them all alike, which leaves them alike for ever."""
    passes: int = Field(11, ge=PAUSES_AFTER + 1, le=200)
    """Re-estimations of phoneme and word models."""
    viseme_passes: int = Field(16, ge=PAUSES_AFTER + 1, le=200)
    """Re-estimations of viseme models."""
    align_after: int = Field(7, ge=PAUSES_AFTER, le=200)
    """The pass after which forced alignment chooses pronunciations and pauses, if another pass follows."""
    variance_floor: float = Field(0.01, gt=0, le=1)
    """Least variance, as a fraction of the training data's."""

    @property
    def splits(self) -> dict[int, int]:
        """Pass -> the Gaussians a state to have by then: one more each time, or what reaches the total in four steps.

        They at most double, as a Gaussian that is split twice at once leaves twins that only rounding separates.
        """
        counts, count = {}, self.mixtures if self.mixture_start == "identical" else 1
        for step, number in enumerate(SPLIT_PASSES, 1):
            if count < self.mixtures:
                wanted = max(count + 1, math.ceil(self.mixtures ** (step / 4) - 1e-9))
                counts[number] = count = min(wanted, 2 * count, self.mixtures)
        return counts

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        needed = max(self.splits, default=0)
        if min(self.passes, self.viseme_passes) < needed:
            raise ValueError(f"growing {self.mixtures} mixtures takes {needed} passes; raise passes or lower mixtures")
        if self.start_from is not None and self.units not in ("phonemes", "word-phonemes"):
            raise ValueError("start_from needs units: phonemes or word-phonemes")
        return self


class DecodingSettings(Section):
    network: Literal["bigram", "loop"] | RecipePath = Field("bigram", union_mode="left_to_right")
    """A `bigram` counted on the sentences, a `loop` of equally likely words, or an ARPA, SLF or grammar file."""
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
    sizes: Literal["all"] | tuple[MapSize, ...] = "all"
    """Sizes of the clustered maps to try; empty for phonemes alone."""
    inner_folds: int = Field(5, ge=2, le=100)
    """Folds of the inner cross-validation."""
    published: tuple[PublishedMap, ...] = ()
    """Maps from the literature to try too: `lee`, `jeffers`, `neti`, `bozkurt`."""
    files: tuple[RecipePath, ...] = ()
    """Your own map files to try too."""
    across_speakers: tuple[MapSize, ...] = ()
    """At these sizes, also try each speaker with every other speaker's map and with one from all their confusions."""


class HtkSettings(Section):
    pruning: Literal["standard", "none", "tutorial"] = "standard"
    """HERest's own forward pruning, none at all, or also the HTK tutorial's beams, which change the models."""
