"""Decoding with trained models, and scoring what comes out."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Batch, Engine
from htkwrap.hmm.bigram import bigram_network, word_loop
from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.hmm.network import Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import DecodingSettings
from htkwrap.recogniser.schedule import realign
from htkwrap.recogniser.units import Units


@dataclass(frozen=True, eq=False)
class Tested:
    """words, units: (utterances, 4) hits, deletions, substitutions and insertions. found: (utterances,) has a path.

    The units, without ``sil`` and ``sp``, are those of the decoding against those of the force-aligned reference.
    """

    hypotheses: Ragged
    found: NDArray[np.bool_]
    words: NDArray[np.int64]
    units: NDArray[np.int64]
    units_said: Ragged
    units_read: Ragged


def counted_network(settings: DecodingSettings, sentences: Ragged, word_count: int) -> Network:
    """The network of a recipe that names no network file."""
    if settings.network == "loop":
        return word_loop(word_count, with_silence=True)
    return bigram_network(sentences, word_count)


def decode(
    batch: Batch, models: ModelSet, lexicon: Lexicon, network: Network, settings: DecodingSettings
) -> list[BestPath | None]:
    """As in the HTK tutorial, the pause between decoded words is always ``sp``, the first."""
    return batch.decode(models, replace(lexicon, pauses=lexicon.pauses[:1]), network, settings.scale, settings.penalty)


def words_of(paths: list[BestPath | None]) -> Ragged:
    return Ragged.of([[] if path is None else path.words for path in paths])


def evaluate(
    engine: Engine,
    features: Ragged,
    sentences: Ragged,
    models: ModelSet,
    units: Units,
    network: Network,
    settings: DecodingSettings,
) -> Tested:
    """An utterance with no path is all deletions."""
    batch = engine.load(features)
    paths = decode(batch, models, units.lexicon, network, settings)
    hypotheses = words_of(paths)
    read = _speech(Ragged.of([[] if path is None else path.units for path in paths]), units)
    said = _speech(realign(batch, models, units, sentences, units.spell(sentences, pauses=False)), units)
    found = np.array([path is not None for path in paths])
    return Tested(hypotheses, found, engine.score(sentences, hypotheses), engine.score(said, read), said, read)


def _speech(rows: Ragged, units: Units) -> Ragged:
    kept = rows.values < units.silence
    return Ragged(rows.values[kept], np.concatenate([[0], np.cumsum(kept)])[rows.offsets])
