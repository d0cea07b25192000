"""From a recipe's settings to the stages of training and the ways of decoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from htkwrap.engines.protocol import Rounds
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import ModelSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.adaptation import AdaptiveTraining, NormaliseSpeakers
from htkwrap.recogniser.context import Tie
from htkwrap.recogniser.discriminative import Discriminate
from htkwrap.recogniser.lda import FirstColumns, Lda, Reduce, SegmentLda
from htkwrap.recogniser.schedule import FlatStart, Inherit, Reestimate
from htkwrap.recogniser.segments import Segments
from htkwrap.recogniser.steps import Columns
from htkwrap.recogniser.streams import WEIGHTS
from htkwrap.recogniser.times import StartFromTimes
from htkwrap.recogniser.training import Stage
from htkwrap.recogniser.units import UnitChoice
from htkwrap.visemes.maps import VisemeMap

PASSES_BEFORE_LDA = 3
"""Training passes for states that have just been tied or projected.

Few are needed: the states start from one alignment, and only have to give the next LDA another."""


@dataclass(frozen=True)
class Design:
    """All that training depends on, beyond its utterances. ``adaptive`` models need to know who is speaking.

    sound: the design of a second stream.
    """

    transforms: FeatureSettings
    stages: tuple[Stage, ...]
    adaptive: bool = False
    sound: "Design | None" = None

    @property
    def schedule(self) -> tuple[Stage, ...]:
        """Speakers get their transforms before a last round of training, so that its mixtures needn't model them."""
        if not self.adaptive:
            return self.stages
        rounds = [place for place, stage in enumerate(self.stages) if isinstance(stage, Reestimate)]
        place = max(rounds[-1], rounds[0] + 1) if rounds else len(self.stages)
        return NormaliseSpeakers(), *self.stages[:place], AdaptiveTraining(), *self.stages[place:]


@dataclass(frozen=True)
class Decoding:
    """network: a counted ``bigram``, a ``loop``, exactly one ``word``, or the one that the recipe has ``given``."""

    network: str
    scale: float
    penalty: float
    bigram_from: str = "training"
    sound_weight: float = 0.0
    long_pauses: bool = False


def sentence_design(recipe: Recipe, units: Sequence[UnitChoice], questions: tuple[tuple[str, ...], ...] = ()) -> Design:
    """Train each of ``units`` in turn, the first from a flat start.

    Before tying or LDA they get single Gaussians, for an alignment. After each, the last are trained again.
    """
    model, features, lda = recipe.model, recipe.features, recipe.lda
    single, tied = model.model_copy(update={"mixtures": 1}), model.context != "none"
    first = single if lda or tied else model
    alike = first.mixtures if model.mixture_start == "identical" else 1
    word_states = model.word_states if units[0] == "words" else None
    stages: list[Stage] = [FlatStart(units[0], model.states, model.variance_floor, word_states, alike, model.start)]
    stages += [*[StartFromTimes()] * (model.start == "times"), _reestimate(first, units[0], is_first=True)]
    for finer in units[1:]:
        stages += [Inherit(finer), _reestimate(first, finer)]
    between = replace(_reestimate(single, "phonemes"), passes=PASSES_BEFORE_LDA)
    if tied:
        stages.append(Tie(features.upsample, questions, model.tie_threshold, model.tie_frames))
        stages.append(between if lda else _reestimate(model, units[-1]))
    if lda:
        narrow = FirstColumns(Columns(lda.first_columns, features.deltas))
        for _ in range(lda.rounds - 1):
            stages += [Lda(lda.model_copy(update={"mllt": False}), features.upsample), between]
        stages = [narrow, *stages, Lda(lda, features.upsample), _reestimate(model, units[-1])]
    return _design(recipe, [*stages, *[Discriminate(model.discriminative_passes)] * bool(model.discriminative_passes)])


def segment_designs(recipe: Recipe) -> tuple[Design, ...]:
    """One for each topology that ``segments.search`` tries. Those with fewest Gaussians come first, and win ties."""
    model, settings = recipe.model, recipe.segments
    lengths = settings.search.states or [model.word_states or model.states]
    topologies = sorted(
        set(product(lengths, settings.search.mixtures or [model.mixtures])), key=lambda pair: (pair[0] * pair[1], pair)
    )
    rounds = Rounds(settings.viterbi_rounds, settings.baum_welch_rounds)
    floor, upsample = model.variance_floor, recipe.features.upsample
    return tuple(
        _design(
            recipe,
            [
                *([SegmentLda(recipe.lda, upsample, states)] if recipe.lda else []),
                Segments(states, mixtures, floor, settings.frames_per_gaussian, rounds),
            ],
        )
        for states, mixtures in topologies
    )


def decodings(recipe: Recipe) -> tuple[Decoding, ...]:
    """One for each scale and penalty that ``decoding.tune`` or ``segments.search`` tries. The first wins a tie."""
    settings = recipe.decoding
    searched = sorted(set(recipe.segments.search.penalties), key=lambda penalty: (abs(penalty), penalty))
    pairs = product([settings.scale], searched or [settings.penalty])
    if settings.tune:
        pairs = product(settings.tune.scales, searched or settings.tune.penalties)
    network = settings.network if settings.network in ("bigram", "loop", "word") else "given"
    return tuple(
        Decoding(str(network), float(scale), float(penalty), settings.bigram_from, weight, settings.long_pauses)
        for (scale, penalty), weight in product(pairs, sound_weights(recipe))
    )


def sound_weights(recipe: Recipe) -> tuple[float, ...]:
    if recipe.streams != "both":
        return (0.0,)
    return WEIGHTS if recipe.decoding.sound_weight is None else (recipe.decoding.sound_weight,)


def _design(recipe: Recipe, stages: Sequence[Stage]) -> Design:
    """Deltas are taken after a reduction, and an LDA takes their place."""
    features, first = recipe.features, list[Stage]()
    if features.reduce:
        first = [Reduce(features.reduce), *[FirstColumns(Columns(features.reduce, features.deltas))] * (not recipe.lda)]
    plain = {"reduce": None} | ({"deltas": 0} if features.reduce or recipe.lda else {})
    return Design(features.model_copy(update=plain), (*first, *stages))


def _reestimate(model: ModelSettings, units: UnitChoice, is_first: bool = False) -> Reestimate:
    passes = model.viseme_passes if isinstance(units, VisemeMap) else model.passes
    again = model.realign and not is_first
    splits = model.early_splits if again else model.splits
    return Reestimate(passes, model.align_after, tuple(splits.items()), model.silence_mixtures, again)
