"""Choosing the grammar scale and the penalty on training utterances that are held out."""

from itertools import product

import numpy as np

from htkwrap.engines.protocol import Engine
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import DecodingSettings
from htkwrap.recogniser.fitting import Design, fit
from htkwrap.recogniser.recognition import counted_network, decode, words_of
from htkwrap.recogniser.vocabulary import Vocabulary

HELD_OUT_EVERY = 5


def tuned(
    engine: Engine,
    features: Ragged,
    sentences: Ragged,
    vocabulary: Vocabulary,
    design: Design,
    network: Network | None,
    settings: DecodingSettings,
) -> DecodingSettings:
    """The settings with the first pair of ``settings.tune`` that makes fewest word errors.

    Without a ``network``, one is counted on the utterances that are not held out.
    """
    if settings.tune is None:
        return settings
    if len(sentences) < 2:
        raise HtkwrapError("decoding.tune needs at least two training utterances. Remove it.")
    held = np.arange(0, len(sentences), HELD_OUT_EVERY)
    kept = np.setdiff1d(np.arange(len(sentences)), held)
    trained = fit(engine, features.take(kept), sentences.take(kept), vocabulary, design)
    network = network or counted_network(settings, sentences.take(kept), len(vocabulary.words))
    batch, units = engine.load(trained.project(features.take(held))), design.units(vocabulary)

    def errors(candidate: DecodingSettings) -> int:
        read = words_of(decode(batch, trained.models, units.lexicon, network, candidate))
        return int(engine.score(sentences.take(held), read)[:, 1:].sum())

    pairs = product(settings.tune.scales, settings.tune.penalties)
    return min((settings.model_copy(update={"scale": s, "penalty": p, "tune": None}) for s, p in pairs), key=errors)
