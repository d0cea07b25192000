"""The rules of ``preset: auto``, which set what a recipe leaves out from a split's training utterances alone."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from htkwrap.corpus.splits import Split
from htkwrap.experiment.examples import Examples, KeyedExamples
from htkwrap.experiment.experiment import Experiment
from htkwrap.experiment.measures import LEAST_TO_CHOOSE, Measures
from htkwrap.recipe.presets import AUTO, WIDE
from htkwrap.recipe.recogniser import PAUSES_AFTER, LdaSettings, ModelSettings, TuningSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import AUTO_METHODS, SEGMENT_STUDIES
from htkwrap.recogniser.projection import MAX_STACKED

LEAST_RATE = 58
"""Frames a second at which a short phoneme has a frame for each of three states."""
PHONEME_SECONDS = 0.09
"""About how long a phoneme of read speech lasts."""
CONTEXT_SECONDS = 0.08
FRAMES_A_COLUMN = 18
"""An LDA with fewer training frames than this for each stacked column learns their noise."""
LDA_SECONDS_A_SPEAKER = 120
"""With less, an LDA of pooled speakers learns their faces. With more it still may, so held-out utterances decide."""
_LDA_OF_SOUND = {"dimensions": 40, "variance_floor": 0.4, "rounds": 2, "mllt": True}
FRAMES_A_GAUSSIAN, SILENT_FRAMES_A_GAUSSIAN = 30, 300
_TIED_STATES = 2  # that a state of a phoneme becomes, roughly
_LEAST_COLUMNS, _MOST_COLUMNS = 12, 200


def settings_for(experiment: Experiment, examples: KeyedExamples, split: Split) -> list[Recipe]:
    """Candidate recipes for a split, with the keys that the user left out filled in.

    If there are several, held-out utterances choose among them, except in a sweep.
    """

    def choose() -> list[Recipe]:
        found = Measures.of(examples.examples, examples.rows(split.train))
        if found.speakers == 1 and split.test and experiment.is_unseen(split) and not found.is_sound:
            # One face shows nothing of how faces differ, so offsets are assumed, and an LDA would learn that face.
            return _candidates(recipe.chosen({"lda": None}), replace(found, speakers=2, offset=1.0), True)
        return _candidates(recipe, found, experiment.is_unseen(split))

    recipe = experiment.recipe
    return experiment.once(("settings", examples, split), choose) if recipe.preset == AUTO else [recipe]


def settings_for_sound(experiment: Experiment, examples: KeyedExamples, split: Split, recipe: Recipe) -> Recipe:
    """Those of a second stream. It has the units of ``recipe``, and the rules choose all else, whatever the preset."""
    sound = cast(Examples, examples.examples.sound)
    found = experiment.once(("sound", examples, split), lambda: Measures.of(sound, examples.rows(split.train)))
    shared = recipe.model.model_dump(include={"units", "start_from", "context", "states", "word_states"})
    shared |= {"start": "times"} if recipe.model.start == "times" else {}
    own = Recipe(study=recipe.study, corpus=recipe.corpus).model_copy(update={"model": ModelSettings(**shared)})
    return _candidates(own, found, experiment.is_unseen(split))[0]


def _candidates(recipe: Recipe, found: Measures, unseen: bool) -> list[Recipe]:
    rules = for_segments if recipe.study in SEGMENT_STUDIES else for_sentences
    candidates = rules(recipe, found)
    if found.speakers > 1 and not found.is_sound and candidates[0].lda and "lda" in recipe.open_keys:
        plain = rules(recipe.chosen({"lda": None}), found)
        if found.frames / found.rate / found.speakers < LDA_SECONDS_A_SPEAKER:
            return plain
        return plain + candidates if unseen else candidates + plain
    return candidates


def for_sentences(recipe: Recipe, found: Measures) -> list[Recipe]:
    """One for each choice of units."""
    open_keys = recipe.open_keys
    recipe = _with_features(
        recipe, found, max(LEAST_RATE / found.rate, recipe.model.states / np.quantile(found.lengths, 0.02))
    )
    model, upsample = recipe.model, recipe.features.upsample
    silent = max(0.0, found.frames - PHONEME_SECONDS * found.rate * found.units)
    speech = max(found.frames - silent, found.frames / 4) * upsample
    given = [getattr(model, key) for key in ("passes", "viseme_passes") if key in model.model_fields_set]
    needed = (
        max(model.splits, default=0) * ("mixtures" in model.model_fields_set),
        (model.silence_mixtures or 1).bit_length(),
    )
    passes = given[0] if given else max(12 if found.is_sound else 8, *needed, model.align_after + 1)
    shared = {
        **dict.fromkeys(("model.passes", "model.viseme_passes"), passes),
        "model.align_after": PAUSES_AFTER + 1,
        "model.realign": True,
        "model.start": "long-silences" if silent > found.frames / 3 else "even",
        "model.variance_floor": 0.1 if speech / found.kinds > 100 * model.states else 0.3,
        "decoding.long_pauses": found.is_sound,
        "maps.methods": AUTO_METHODS,
        "decoding.network": "word" if found.one_word else "bigram",
    }
    recipe, candidates = _with_tuning(recipe.chosen(shared), found), []
    for units, context in _units_to_try(recipe, found):
        own = recipe.chosen({"model.context": context}).chosen({"model.units": units})
        if own.lda and own.model.context != "none" and "lda" in open_keys:  # tying aligns again, as a round would
            own = own.model_copy(update={"lda": own.lda.model_copy(update={"rounds": 1})})
        if found.is_sound and found.speakers > 1 and own.model.context == "none":
            own = own.chosen({"model.discriminative_passes": 6})
        models: float = found.kinds * (1 if own.model.context == "none" else _TIED_STATES)
        if own.model.units in ("word-phonemes", "words"):
            own = own.chosen({"model.start_from": "phonemes" if own.model.units == "word-phonemes" else None})
            models = len(found.words) * found.units / found.words.total()
        supported = speech / models / model.states / FRAMES_A_GAUSSIAN
        mixtures = max(_doubled(supported, 8), _doubled(supported / upsample, 16))
        pauses = _doubled(silent * upsample / model.states / SILENT_FRAMES_A_GAUSSIAN, 1 if found.is_sound else 32)
        candidates.append(_with_mixtures(own, mixtures, pauses))
    return candidates


def _units_to_try(recipe: Recipe, found: Measures) -> list[tuple[str, str]]:
    """Pairs of units and context. Trees leave phonemes as they are where contexts don't differ or frames are few."""
    if "model.units" not in recipe.open_keys or found.utterances < LEAST_TO_CHOOSE or recipe.model.context != "none":
        return [("phonemes", "none")]
    tied = ("phonemes", "word-internal" if "model.context" in recipe.open_keys else "none")
    rival = ("word-phonemes" if found.words_recur else "phonemes", "none")
    return [tied] if found.is_sound or tied == rival else [tied, rival]


def for_segments(recipe: Recipe, found: Measures) -> list[Recipe]:
    """Models that are each trained on their own segments."""
    states = min(recipe.segments.search.states or [recipe.model.word_states or recipe.model.states])
    recipe = _with_features(recipe, found, min(2 * states / np.median(found.lengths), 4))
    mixtures = _doubled(found.lengths.sum() / found.kinds / states / FRAMES_A_GAUSSIAN, 8)
    return [_with_tuning(recipe.chosen({"model.variance_floor": 0.3, "model.mixtures": mixtures}), found)]


def _with_features(recipe: Recipe, found: Measures, upsample: float) -> Recipe:
    smooth = found.smoothness > 0.5
    recipe = recipe.chosen(
        {
            "model.adaptive_training": True,
            "features.upsample": min(math.ceil(upsample - 0.05), 8) or 1,
            "features.normalise": ("mean-half-variance" if found.speakers > 1 and not found.is_sound else "mean")
            if found.offset > 0.3
            else "none",
            "features.deltas": 2 if smooth and not found.has_deltas else 0,
        }
    )
    stacked, columns = min(found.frames // FRAMES_A_COLUMN, MAX_STACKED), recipe.features.width(found.columns)
    context = min(max(round(CONTEXT_SECONDS * found.rate), 2), 4, max((stacked // columns - 1) // 2, 2))
    context = 1 if found.has_deltas else context
    narrower = "features.first_columns" if found.ordered else "features.reduce"
    fits = narrower in recipe.open_keys or columns * (2 * context + 1) <= stacked
    lda = LdaSettings(
        context=context, first_columns=24 if columns > WIDE or (smooth and not found.has_deltas) else WIDE
    )
    lda = lda.model_copy(update=_LDA_OF_SOUND) if found.is_sound else lda
    recipe = recipe.chosen({"lda": lda if fits and stacked >= _LEAST_COLUMNS * (2 * context + 1) else None})
    most = stacked // (2 * recipe.lda.context + 1) if recipe.lda else 24 if found.columns > WIDE else WIDE
    most = min(max(most, _LEAST_COLUMNS), _MOST_COLUMNS)
    given = recipe.features.first_columns or recipe.features.reduce
    return recipe.chosen({narrower: min(most, columns - 1)} if columns > min(most, WIDE) and not given else {})


def _with_tuning(recipe: Recipe, found: Measures) -> Recipe:
    """The first pair wins a tie, so each list starts with its most usual value. Only a bigram has a scale."""
    decoding, unset = recipe.decoding, recipe.open_keys
    scales: tuple[float, ...] = (3, 8, 1, 20) if recipe.lda and found.speakers == 1 else (8, 3, 20, 1, 50)
    scales = (10, 6, 15) if found.is_sound else scales
    penalties: tuple[float, ...] = (0, -15)
    if recipe.streams == "both":  # each pair is tried with every weight
        scales, penalties = (8, 3, 20), (0,)
    if decoding.network in ("loop", "grammar"):
        scales, penalties = (1,), (-15, 0, -40, -100)
    if decoding.network == "word":
        scales, penalties = (1,), (0,)
    if found.utterances < LEAST_TO_CHOOSE:
        scales, penalties = scales[:1], penalties[:1]
    scales = scales if "decoding.scale" in unset else (decoding.scale,)
    penalties = penalties if "decoding.penalty" in unset else (decoding.penalty,)
    return recipe.chosen({"decoding.tune": TuningSettings(scales=scales, penalties=penalties)})


def _with_mixtures(recipe: Recipe, speech: int, silence: int) -> Recipe:
    """As many as are wanted, or as the passes allow."""
    for mixtures in range(speech, 0, -1):
        own = recipe.chosen({"model.mixtures": mixtures})
        for pauses in (*(count for count in (32, 16, 8, 4, 2) if own.model.mixtures < count <= silence), None):
            with suppress(ValueError):
                (found := own.chosen({"model.silence_mixtures": pauses})).model.check()
                return found
    return recipe.chosen({"model.mixtures": 1})


def _doubled(count: float, most: int) -> int:
    """The power of two that is nearest to ``count``, from 1 to ``most``."""
    return min(2 ** round(math.log2(max(count, 1))), most)
