"""The ``model``, ``lda``, ``decoding``, ``maps`` and ``htk`` sections."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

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
    context: Literal["none", "word-internal"] = "none"
    """`word-internal` gives phonemes, or the classes of a map, a model for each [context](context.md) within a word,
    with states that are tied by decision trees."""
    questions: RecipePath | None = None
    """For `context`: a file of HHEd's `QS` lines. Unset: the questions are clustered from the training frames."""
    tie_threshold: float | None = Field(None, gt=0)
    """For `context`: the log-likelihood that a split must gain (HHEd's `TB`). Unset: it follows the data."""
    tie_frames: float | None = Field(None, gt=0)
    """For `context`: the fewest frames of a tied state (HHEd's `RO`). Unset: 40 for each `features.upsample`."""
    speakers: Literal["apart", "pooled"] = "apart"
    """Train models for each speaker, or one set for [all of them](speakers.md). Leaving out speakers pools them."""
    adaptive_training: bool = False
    """For pooled speakers who are in the training set: normalise each, and give each a linear transform (fMLLR)."""
    adapt: Literal["none", "unsupervised"] = "none"
    """Whether an unseen speaker's other test clips, without their transcripts, may be used to adapt to them."""
    states: int = Field(3, ge=1, le=64)
    """Emitting states in each model or, with `units: words`, for each of the word's phonemes."""
    word_states: int | None = Field(None, ge=1, le=256)
    """For `units: words`: the same number of states for every word."""
    mixtures: int = Field(5, ge=1, le=128)
    """Gaussians in each state."""
    silence_mixtures: int | None = Field(None, ge=1, le=128)
    """Gaussians in each state of `sil`, doubled before each pass from the second. Unset: as for speech."""
    start: Literal["even", "long-silences", "times"] = "even"
    """`even` is the HTK tutorial's flat start. `long-silences` gives spare frames to the opening and closing silences,
    for clips that are largely silent. `times` starts from the [times](sound.md#times) of the training utterances."""
    mixture_start: Literal["stepwise", "identical"] = "stepwise"
    """Grow mixtures by splitting, or flat-start them all alike, which leaves them alike for ever."""
    passes: int = Field(11, ge=PAUSES_AFTER + 1, le=200)
    """Re-estimations of phoneme and word models."""
    viseme_passes: int = Field(16, ge=PAUSES_AFTER + 1, le=200)
    """Re-estimations of viseme models."""
    align_after: int = Field(7, ge=PAUSES_AFTER, le=200)
    """The pass after which forced alignment chooses pronunciations and pauses, if another pass follows."""
    realign: bool = False
    """Each later round of training, as after tying or LDA, starts with a forced alignment and splits at once."""
    discriminative_passes: int = Field(0, ge=0, le=100)
    """Passes of [boosted MMI](lip-reader.md#discriminative-training) at the end of training."""
    variance_floor: float = Field(0.01, gt=0, le=1)
    """Least variance, as a fraction of the training data's."""

    @property
    def splits(self) -> dict[int, int]:
        """For each pass that starts with a split, how many Gaussians a state then has.

        A split adds one, or more if that is needed to reach the total in four splits. It at most doubles them,
        because a Gaussian that is split twice at once leaves twins that only rounding separates.
        """
        counts, count = {}, self.mixtures if self.mixture_start == "identical" else 1
        for step, number in enumerate(SPLIT_PASSES, 1):
            if count < self.mixtures:
                wanted = max(count + 1, math.ceil(self.mixtures ** (step / 4) - 1e-9))
                counts[number] = count = min(wanted, 2 * count, self.mixtures)
        return counts

    @property
    def early_splits(self) -> dict[int, int]:
        """The same for models that are trained already. They double every other pass, or faster if passes are few."""
        steps = (self.mixtures - 1).bit_length()
        spacing = 2 if 2 * steps <= min(self.passes, self.viseme_passes) else 1
        return {1 + spacing * step: min(2 << step, self.mixtures) for step in range(steps)}

    def check(self) -> None:
        """Raises ValueError if these settings can't be trained together."""
        needed = max(self.splits, default=0)
        if min(self.passes, self.viseme_passes) < needed:
            raise ValueError(f"growing {self.mixtures} mixtures takes {needed} passes; raise passes or lower mixtures")
        if self.mixture_start == "identical" and self.silence_mixtures:
            raise ValueError("silence_mixtures needs mixture_start: stepwise")
        if self.silence_mixtures and self.silence_mixtures > 2 ** (min(self.passes, self.viseme_passes) - 1):
            raise ValueError("silence_mixtures can only double with each pass; raise passes or lower silence_mixtures")
        if self.context != "none" and self.units in ("word-phonemes", "words"):
            raise ValueError(f"units: {self.units} have their context already; set context to none, or change units")
        if self.start_from is not None and self.units not in ("phonemes", "word-phonemes"):
            raise ValueError("start_from needs units: phonemes or word-phonemes")


class LdaSettings(Section):
    """Train again on stacked frames, projected to tell apart the states of a first alignment."""

    context: int = Field(2, ge=0, le=20)
    """Frames stacked on each side, counted before upsampling. They take the place of `features.deltas`."""
    dimensions: int = Field(50, ge=1, le=500)
    """Features a frame after the projection; fewer if the stacked frames or the states give fewer."""
    first_columns: int = Field(24, ge=1, le=10_000)
    """The first alignment uses only this many of the first columns, with `features.deltas`."""
    ridge: float = Field(0.03, ge=1e-6, le=100)
    """Adds this fraction to each column's variance within states, so that rare directions don't dominate."""
    variance_floor: float = Field(1.0, gt=0, le=10)
    """Least variance after the projection, as a fraction of the variance within states."""
    rounds: int = Field(1, ge=1, le=10)
    """For sentences: align and project this many times, each time with the models of the time before."""
    mllt: bool = False
    """For sentences: turn the projection so that the states' Gaussians are as nearly diagonal as they can be."""


class TuningSettings(Section):
    """Every pair is tried on a fifth of the training utterances, with models and a bigram from the others."""

    scales: tuple[Annotated[float, Field(ge=0, le=1000)], ...] = Field((1, 5, 15, 40, 100), min_length=1, max_length=32)
    """Values to try in place of `decoding.scale`."""
    penalties: tuple[Annotated[float, Field(ge=-1000, le=1000)], ...] = Field(
        (0, -10, -30, -80), min_length=1, max_length=32
    )
    """Values to try in place of `decoding.penalty`."""


class DecodingSettings(Section):
    replaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "network": ("grammar",),
        "grammar": ("network",),
        **dict.fromkeys(("scale", "penalty"), ("tune",)),
    }

    network: Literal["bigram", "loop", "word", "grammar"] | RecipePath = Field("bigram", union_mode="left_to_right")
    """A `bigram` counted on the sentences, a `loop` of equally likely words, exactly one `word`,
    or an ARPA, SLF or grammar file."""
    grammar: str | None = None
    """The text of a grammar, in place of `network`."""
    scale: float = Field(1.0, ge=0, le=1000)
    """Grammar scale factor (HVite's `-s`)."""
    penalty: float = Field(0.5, ge=-1000, le=1000)
    """Added to the score for each word (HVite's `-p`)."""
    long_pauses: bool = False
    """Let `sil` come between words, as well as `sp`."""
    sound_weight: float | None = Field(None, ge=0, le=1)
    """For `streams: both`: the sound's share of each score. Unset: it is chosen on held-out training utterances."""
    bigram_from: Literal["training", "all"] = "training"
    """The sentences that the bigram counts. `all` includes the test sentences and inflates correctness."""
    tune: TuningSettings | None = None
    """Choose the scale and penalty on held-out training utterances; `{}` tries a default grid."""

    @model_validator(mode="before")
    @classmethod
    def _grammar_is_the_network(cls, values: Any) -> Any:
        return {"network": "grammar", **values} if isinstance(values, Mapping) and values.get("grammar") else values

    @model_validator(mode="after")
    def _has_one_network(self) -> Self:
        if self.grammar is not None and not self.grammar.strip():
            raise ValueError("grammar is empty; write one, such as '( yes | no )'")
        if self.grammar and self.network != "grammar":
            raise ValueError(f"grammar and network: {self.network} can't be used together; keep one")
        if self.network == "grammar" and not self.grammar:
            raise ValueError("network: grammar needs the grammar's text in decoding.grammar")
        return self


class MapSettings(Section):
    methods: tuple[Literal["confusions", "likelihood", "search"], ...] = Field(("confusions",), min_length=1)
    """The [ways of finding maps](finding-maps.md): the paper's `confusions`, `likelihood` and `search`."""
    source: Literal["training", "pooled", "others"] = Field("training", alias="from")
    """Find maps from each fold's `training` sentences; or, as in the paper, from the `pooled` test folds that they are
    then scored on; or from all the speakers but the one who is tested (`others`)."""
    sizes: Literal["all"] | tuple[MapSize, ...] = "all"
    """Sizes of the maps to find and try; empty for phonemes alone."""
    inner_folds: int = Field(5, ge=2, le=100)
    """Folds of the inner cross-validation that gives `confusions`."""
    search_jobs: float = Field(8.0, ge=0, le=10_000)
    """How long a `search` goes on for each size and fold, counted in jobs of training."""
    mix_vowels: bool = False
    """Whether a class that is found may hold both vowels and consonants."""
    margin: float = Field(2.0, gt=0, le=100)
    """The report names the fewest classes that are no worse than phonemes by more than this many points."""
    published: tuple[PublishedMap, ...] = ()
    """Maps from the literature to try too: `lee`, `jeffers`, `neti`, `bozkurt`."""
    files: tuple[RecipePath, ...] = ()
    """Your own map files to try too."""
    across_speakers: tuple[MapSize, ...] = ()
    """At these sizes, also try each speaker with every other speaker's map and with one from all their confusions."""


class HtkSettings(Section):
    pruning: Literal["standard", "none", "tutorial"] = "standard"
    """`standard` is HERest's own forward pruning. `tutorial` adds the HTK tutorial's beams, and changes the models."""
