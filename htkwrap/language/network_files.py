"""Word networks from users' lattices, ARPA bigrams and grammars."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.words import Speller
from htkwrap.errors import HtkwrapError
from htkwrap.formats.arpa import LanguageModel, is_arpa, parse_arpa
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.grammar import parse_grammar
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.slf import NO_WORD, WordGraph, is_slf, parse_slf
from htkwrap.formats.text import listed, read_text
from htkwrap.hmm.lexicon import SILENCE
from htkwrap.language.bigram import Bigram, back_off_network
from htkwrap.language.network import NULL, Network
from htkwrap.language.tidying import tidy

MAX_BYTES = 1 << 28

_OPENERS = ("<s>", "!enter", "!sent_start", "sent-start")
_CLOSERS = ("</s>", "!exit", "!sent_end", "sent-end")
_UNKNOWN = ("<unk>", "!!unk")
# A short pause may follow every word as it is.
_MARKERS = dict.fromkeys(SILENCES, SILENCE) | dict.fromkeys(("!null", "<eps>", "sp", "<sp>"), NULL)


@dataclass(frozen=True)
class Grammar:
    """A grammar's text, which can stand in place of a file. Errors call it ``name``."""

    text: str
    name: str

    def __str__(self) -> str:
        return self.name


def network_words(path: Path | Grammar) -> list[str]:
    """The words in a network file, as spelt there, without silences and sentence markers."""
    return [word for word in dict.fromkeys(read_graph(path).words) if word_key(word) not in _MARKERS]


def left_out_note(words: Collection[str]) -> str:
    """What the user is told of a language model's words that the dictionary lacks."""
    return f"Left out of the language model, with no pronunciation ({len(words):,}): {listed(words, 50)}"


def read_network(path: Path | Grammar, words: Sequence[str], silent: Collection[str] = ()) -> Network:
    """A lattice, an ARPA bigram or a grammar, with its words numbered as ``words``, matched as in transcripts.

    Sentence markers, ``sil`` and the ``silent`` words become ``SILENCE``. An end with no silence gets one.
    A language model loses the words that are not among these; in any other network they are an error.
    """
    known = {word: number for number, word in enumerate(words)} | dict.fromkeys(silent, SILENCE)
    speller = Speller(known, {word_key(word): word for word in reversed(known)})
    graph = read_graph(path, lambda word: speller.spell_word(word) is not None)
    spellings = {word: speller.spell_word(word) for word in dict.fromkeys(graph.words)}
    numbers = {
        word: _MARKERS.get(word_key(word), NULL if spelt == "" else known.get(spelt or ""))
        for word, spelt in spellings.items()
    }
    return numbered(graph, numbers, path)


def numbered(
    graph: WordGraph, numbers: Mapping[str, int | None], path: Path | Grammar, add_silences: bool = True
) -> Network:
    """The tidy network of a graph whose words have these numbers. A word that has None is an error."""
    if missing := [word for word, number in numbers.items() if number is None]:
        raise HtkwrapError(
            f"{path}: these words have no pronunciation: {listed(missing, 50)}. Add them to the dictionary."
        )
    arcs: NDArray[np.float64] = np.array(graph.arcs, np.float64).reshape(-1, 3)
    nodes = np.array([numbers[word] for word in graph.words], np.int32)
    sources, targets = arcs[:, :2].T.astype(np.int32)
    try:
        return tidy(Network(nodes, sources, targets, arcs[:, 2], graph.start, graph.end), add_silences)
    except HtkwrapError as error:
        raise HtkwrapError(f"{path}: {error}") from None


def read_graph(path: Path | Grammar, kept: Callable[[str], bool] = bool) -> WordGraph:
    """A language model loses the words that are not ``kept``."""
    if isinstance(path, Grammar):
        return parse_grammar(path.text, path.name)
    text = read_text(path, MAX_BYTES)
    suffix = path.suffix.lower()
    if is_arpa(text) or suffix == ".arpa":
        model = parse_arpa(text, str(path))
        spoken = [word for word in model.words if word_key(word) not in (*_MARKERS, *_UNKNOWN)]
        lacking = {word for word in spoken if not kept(word)}
        if spoken and len(lacking) == len(spoken):
            raise HtkwrapError(f"{path}: the dictionary has none of its words, such as {listed(spoken)}. Add them.")
        return _bigram_graph(replace(model, words={w: p for w, p in model.words.items() if w not in lacking}))
    if is_slf(text) or suffix in (".slf", ".lat"):
        return parse_slf(text, str(path))
    return parse_grammar(text, str(path))


def _bigram_graph(model: LanguageModel) -> WordGraph:
    """HBuild's network. The unknown word is left out; without sentence markers, any word may start or end one."""
    keys = {word: word_key(word) for word in model.words}
    opener = next((word for word, key in keys.items() if key in _OPENERS), "<s>")
    closer = next((word for word, key in keys.items() if key in _CLOSERS), "</s>")
    spoken = [word for word, key in keys.items() if word not in (opener, closer) and key not in _UNKNOWN]
    tokens = {word: number for number, word in enumerate([opener, *spoken, closer])}
    unigrams, back_offs = np.array([model.words.get(word, (0.0, 0.0)) for word in tokens]).T
    pairs = [
        (tokens[first], tokens[second], probability)
        for (first, second), probability in model.pairs.items()
        if first in tokens and second in tokens and first != closer and second != opener
    ]
    table = np.array(pairs).reshape(-1, 3)
    histories, successors = table[:, :2].T.astype(np.int64)
    network = back_off_network(Bigram(unigrams, back_offs, histories, successors, table[:, 2]))
    arcs = zip(network.sources.tolist(), network.targets.tolist(), network.log_probabilities.tolist(), strict=True)
    return WordGraph([NO_WORD, *tokens], list(arcs), network.start, network.end)
