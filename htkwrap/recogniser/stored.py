"""The stored forms of a recogniser, and of the trained models that a run folder keeps."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.archive import Arrays, Stored, pack
from htkwrap.frontends.aam import model_files
from htkwrap.frontends.transforms import transform
from htkwrap.hmm.lexicon import SILENCE
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import NULL, Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recogniser.imported import Imported
from htkwrap.recogniser.recogniser import Recogniser
from htkwrap.recogniser.steps import through
from htkwrap.recogniser.training import Trained

_MOST_COLUMNS = 1 << 16


def _from_format_1(data: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Format 1 named each array after its part and field, and had one step at most."""
    for name in arrays:
        part, field, *offsets = name.split("/")
        if part != "aam":
            data[part][field] = {"values": f"{part}/{field}", "offsets": name} if offsets else name
    steps = [{"class": "Projection", **data["projection"]}] if "projection" in data else []
    return data | data["decoding"] | {"class": "Recogniser", "clips": data, "steps": steps}


def _is_sound(recogniser: Recogniser) -> bool:
    if isinstance(recogniser, Imported):
        return _is_sound_import(recogniser)
    clips, models, vocabulary, lexicon = recogniser.clips, recogniser.models, recogniser.vocabulary, recogniser.lexicon
    if not (
        0 < clips.frame_rate <= 10_000
        and 0 < clips.columns <= _MOST_COLUMNS
        and abs(recogniser.scale + recogniser.penalty) < np.inf
    ):
        return False
    if not all(np.isfinite(array).all() for array in pack(recogniser)[1].values()):
        return False
    frames = transform(np.zeros((2, clips.columns))[:, : clips.kept], recogniser.transforms)
    width = through(recogniser.steps, Ragged.of([frames], np.float32)).values.shape[1]
    speech, limits = len(models.names) - len(lexicon.pauses), recogniser.calibration
    return bool(
        (clips.aam is None or model_files.is_sound(clips.aam))
        and (limits is None or (limits.spread.shape, limits.weights.shape) == ((clips.kept or clips.columns,), (3,)))
        and _models_fit(models, width, speech)
        and (lexicon.pauses, lexicon.silence) in (((speech + 1, speech), speech), ((), None))
        and (models.sizes[-1] == 1 if lexicon.pauses else SILENCE not in recogniser.network.words)
        and _spellings_fit(lexicon.pronunciations, lexicon.first, len(vocabulary.words), speech)
        and _spellings_fit(vocabulary.pronunciations, vocabulary.first, len(vocabulary.words), len(vocabulary.phonemes))
        and (np.diff(lexicon.first) <= np.diff(vocabulary.first)).all()
        and _network_fits(recogniser.network, len(vocabulary.words))
        and (recogniser.sound is None or _streams_fit(recogniser, recogniser.sound))
    )


def _streams_fit(seen: Recogniser, heard: Recogniser) -> bool:
    if not (_is_sound(heard) and 0 <= seen.sound_weight <= 1 and len(seen.lexicon.pauses) == len(heard.lexicon.pauses)):
        return False
    shapes = (
        (own.pronunciations.offsets, own.first, each.models.sizes[[*own.pronunciations.values, *own.pauses]])
        for each in (seen, heard)
        for own in [each.lexicon]
    )
    return seen.models.states.shape[1] == heard.models.states.shape[1] and all(map(np.array_equal, *shapes))


def _is_sound_import(own: Imported) -> bool:
    words, lexicon, said = len(own.vocabulary.words), own.lexicon, own.vocabulary.pronunciations
    return bool(
        all(np.isfinite(array).all() for array in pack(own)[1].values())
        and abs(own.scale + own.penalty) < np.inf
        and (own.steps, own.transforms, own.calibration, own.sound) == ((), FeatureSettings(), None, None)
        and (lexicon.pauses, lexicon.silence) == ((), None)
        and _models_fit(own.models, own.clips.columns, -1)
        and _spellings_fit(lexicon.pronunciations, lexicon.first, words, len(own.models.names), shortest=0)
        and _spellings_fit(said, lexicon.first, words, len(own.vocabulary.phonemes), shortest=0)
        and np.array_equal(said.offsets, lexicon.pronunciations.offsets)
        and (len(own.outputs),) == own.log_probabilities.shape == (len(said),)
        and _network_fits(own.network, words)
        and SILENCE not in own.network.words
    )


def _models_fit(models: ModelSet, width: int, speech: int) -> bool:
    (count, most), (pool, mixtures) = models.states.shape, models.weights.shape
    return bool(
        count == len(models.names)
        and models.transitions.shape == (count, most + 2, most + 2)
        and models.means.shape == models.variances.shape == (pool, mixtures, width)
        and _within(models.states, -1, pool)
        and ((models.states >= 0) == (np.arange(most) < models.sizes[:, None])).all()
        and models.sizes.min() >= 1
        and not models.transitions[: speech + 1, 0, 2:].any()
        and min(models.weights.min(), models.transitions.min()) >= 0
        and min(models.weights.max(axis=1).min(), models.variances.min()) > 0
    )


def _spellings_fit(rows: Ragged, first: NDArray, words: int, symbols: int, shortest: int = 1) -> bool:
    return (
        (rows.values.ndim, rows.values.dtype) == (1, np.int32)
        and _within(rows.values, 0, symbols)
        and first.shape == (words + 1,)
        and all(
            offsets.ndim == 1 and (offsets[0], offsets[-1]) == (0, total) and (np.diff(offsets) >= least).all()
            for offsets, total, least in ((rows.offsets, len(rows.values), shortest), (first, len(rows), 1))
        )
    )


def _network_fits(network: Network, words: int) -> bool:
    return (
        network.sources.shape == network.targets.shape == network.log_probabilities.shape
        and network.words.ndim == network.sources.ndim == 1
        and _within(network.words, min(NULL, SILENCE), words)
        and _within(np.r_[network.sources, network.targets, network.start, network.end], 0, len(network.words))
    )


def _within(values: NDArray, least: int, limit: int) -> bool:
    return bool(least <= values.min() and values.max() < limit)


RECOGNISER_FILE = Stored(cast(type[Recogniser], Recogniser | Imported), "lip-reader", 2, _is_sound, {1: _from_format_1})
TRAINED_FILE = Stored(Trained, "trained models", 2)
