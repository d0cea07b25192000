"""Bigram, word-loop and one-word networks, laid out as HBuild lays them out."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.hmm.lexicon import SILENCE
from htkwrap.language.network import NULL, Network
from htkwrap.ragged import Ragged

DISCOUNT = 0.5
"""What each seen pair gives up of its count for the unseen ones."""


@dataclass(frozen=True, eq=False)
class Bigram:
    """A back-off bigram, in log10. Token 0 opens a sentence, word ``w`` is token ``w + 1`` and the last one closes it.

    unigrams, back_offs: (tokens,). A token with a unigram of -inf is reached only by its seen pairs.
    histories, successors, conditionals: (pairs,) the seen pairs.
    """

    unigrams: NDArray[np.float64]
    back_offs: NDArray[np.float64]
    histories: NDArray[np.int64]
    successors: NDArray[np.int64]
    conditionals: NDArray[np.float64]


def bigram_network(sentences: Ragged, word_count: int, with_silence: bool = True) -> Network:
    """What ``HLStats -b -o`` and ``HBuild -n`` make of rows of word numbers."""
    network = back_off_network(count_bigram(sentences, word_count))
    return network if with_silence else replace(network, words=np.where(network.words == SILENCE, NULL, network.words))


def count_bigram(sentences: Ragged, word_count: int) -> Bigram:
    """Absolute discounting, with unseen words counted once. Rounded to the four decimals of HLStats' file."""
    tokens = word_count + 2
    spoken = sentences.values.astype(np.int64) + 1
    before = np.insert(spoken, sentences.offsets[:-1], 0)
    after = np.insert(spoken, sentences.offsets[1:], tokens - 1)
    pairs, counts = np.unique(before * tokens + after, return_counts=True)
    histories, successors = np.divmod(pairs, tokens)

    occurrences = np.maximum(np.bincount(after, minlength=tokens), 1)
    occurrences[0] = 0
    total = occurrences.sum()
    conditionals = (counts - DISCOUNT) / np.bincount(before, minlength=tokens)[histories]
    spare = 1 - np.bincount(histories, conditionals, tokens)
    unseen = 1 - np.bincount(histories, occurrences[successors], tokens) / total
    back_offs = np.divide(spare, unseen, out=np.zeros(tokens), where=unseen > 0)
    with np.errstate(divide="ignore"):
        logs = [np.log10(values).round(4) for values in (occurrences / total, back_offs, conditionals)]
    return Bigram(logs[0], logs[1], histories, successors, logs[2])


def back_off_network(bigram: Bigram) -> Network:
    """Node 0 is the back-off node and token ``t`` is node ``t + 1``. Weights have the two decimals of HBuild's file."""
    tokens = len(bigram.unigrams)
    nodes = np.arange(1, tokens + 1)
    null = np.zeros(tokens - 1, np.int64)
    sources = np.concatenate([nodes[:-1], null, bigram.histories + 1])
    targets = np.concatenate([null, nodes[1:], bigram.successors + 1])
    weights = np.concatenate([bigram.back_offs[:-1], bigram.unigrams[1:], bigram.conditionals]) * np.log(10)
    order = np.argsort(targets * (tokens + 1) + sources)
    order = order[np.isfinite(weights[order])]
    return Network(
        words=np.concatenate([[NULL, SILENCE], np.arange(tokens - 2), [SILENCE]]).astype(np.int32),
        sources=sources[order].astype(np.int32),
        targets=targets[order].astype(np.int32),
        log_probabilities=weights[order].round(2),
        start=1,
        end=tokens,
    )


def word_loop(word_count: int, with_silence: bool) -> Network:
    """One or more words, all equally likely; between two silences if ``with_silence``."""
    edge = SILENCE if with_silence else NULL
    word_nodes = np.arange(2, word_count + 2)
    after = word_count + 2
    weights = np.zeros(2 * word_count + 3)
    weights[2:after] = np.round(-np.log(word_count), 2)
    return Network(
        words=np.concatenate([[edge, NULL], np.arange(word_count), [NULL, edge]]).astype(np.int32),
        sources=np.concatenate([[0, after], np.full(word_count, 1), word_nodes, [after]]).astype(np.int32),
        targets=np.concatenate([[1, 1], word_nodes, np.full(word_count, after), [after + 1]]).astype(np.int32),
        log_probabilities=weights,
        start=0,
        end=after + 1,
    )


def one_word(word_count: int, with_silence: bool) -> Network:
    """Exactly one of the words, all equally likely; between two silences if ``with_silence``."""
    edge, words = SILENCE if with_silence else NULL, np.arange(word_count, dtype=np.int32)
    sources = np.concatenate([np.zeros_like(words), words + 1])
    targets = np.concatenate([words + 1, np.full_like(words, word_count + 1)])
    nodes = np.concatenate([[edge], words, [edge]]).astype(np.int32)
    return Network(nodes, sources, targets, np.zeros(2 * word_count), 0, word_count + 1)
