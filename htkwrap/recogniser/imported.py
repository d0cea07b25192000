"""A recogniser of models that were trained with HTK. It reads and aligns as HVite does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.words import Speller
from htkwrap.errors import HtkwrapError
from htkwrap.formats.alignments import Alignment
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.labels import Mark
from htkwrap.formats.text import listed
from htkwrap.frontends.new_clips import Clip, name, title
from htkwrap.frontends.parameter_kinds import KindReader
from htkwrap.hmm.lexicon import BestPath
from htkwrap.language.network import NULL, Network
from htkwrap.language.pronouncing import Pronounced, arcs_from, next_words
from htkwrap.language.tidying import backwards
from htkwrap.ragged import Ragged
from htkwrap.recogniser.alignment import StateModels
from htkwrap.recogniser.recogniser import Recogniser, naming


@dataclass(frozen=True, eq=False, repr=False)
class Imported(Recogniser):
    """Silences and pauses are where the dictionary and the network put them, so the ``lexicon`` adds none.

    Each of its rows has an output symbol, empty for silence, and the log of its probability. A row may be empty.
    The words of a path are those of a ``Pronounced`` network. notes: what the user should know of the import.
    """

    clips: KindReader
    outputs: tuple[str, ...] = ()
    log_probabilities: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    notes: tuple[str, ...] = ()

    def best_paths(self, batch: Any) -> list[BestPath | None]:
        return batch.decode(self.models, self._free.lexicon, self._free.network, 1, 0)

    def words(self, path: BestPath | None) -> list[str]:
        return [] if path is None else [self.outputs[row] or SILENCE for row in self._free.rows[path.words]]

    @cached_property
    def by_state(self) -> StateModels:
        """The models stay whole, since any of them may skip states."""
        return StateModels(self.models, self._free.lexicon, len(self.models.names))

    def align(self, clip: Clip, text: str | Sequence[str] | None = None, frame_rate: float | None = None) -> Alignment:
        """As in HVite's output, a word has its pause, and its score has what the network and the dictionary add."""
        typed = text.split() if isinstance(text, str) else text
        search = self._free if typed is None else self._pronounced(self._forced(title(clip), typed))
        frames, rate = self.clips.frames_and_rate(clip, frame_rate)
        if rate is None:
            raise HtkwrapError(f"{title(clip)}: states no frame rate, and nor do HTK's models. Give --frame-rate.")
        batch = self.engine.load(Ragged.of([frames], np.float32))
        with naming([title(clip)]):
            [read] = batch.decode(self.models, search.lexicon, search.network, 1, 0)
            [path] = batch.align(self.models, search.lexicon, Ragged.of([read.words])) if read else [None]
        if path is None:
            wanted = "any sentence that the model knows" if typed is None else f"its {len(typed):,} words"
            raise HtkwrapError(f"{title(clip)}: is too short for {wanted}.")
        words, phones = [], []
        weights = search.weights(path.words, search.lexicon.pronunciations.sums(self._tees == 0) == 0)
        for position, (row, weight) in enumerate(zip(search.rows[path.words].tolist(), weights, strict=True)):
            own = list(self._phones(path, position, row, rate))
            phones += own
            if self.outputs[row]:
                mark = Mark(self.outputs[row], own[0][0].start_seconds, own[-1][0].end_seconds)
                words.append((mark, weight + sum(score for _, score in own)))
        if not words:
            raise HtkwrapError(f"{title(clip)}: has no words to align.")
        (word_marks, word_scores), (phone_marks, phone_scores) = zip(*words, strict=True), zip(*phones, strict=True)
        return Alignment(name(clip), len(frames) / rate, word_marks, phone_marks, word_scores, phone_scores)

    def number(self, clip_title: str, typed: Sequence[str]) -> NDArray[np.int32]:
        """The dictionary's own words for silence count as words."""
        pairs = zip(typed, self._speller.spell(typed), strict=True)
        spelt = [word if word in self._numbers else found for word, found in pairs]
        if unknown := {word for word, found in zip(typed, spelt, strict=True) if found is None}:
            raise HtkwrapError(f"{clip_title}: the model doesn't know {listed(unknown)}. Import a larger dictionary.")
        return np.array([self._numbers[word] for word in spelt if word], np.int32)

    def _phones(self, path: BestPath, position: int, row: int, rate: float) -> Iterator[tuple[Mark, float]]:
        """A word's phones with their scores. One that the path skips lasts no time."""
        places = np.flatnonzero(path.positions == position).tolist()
        seconds, scores = (np.append(0, path.end_frames) / rate).tolist(), np.asarray(path.unit_scores).tolist()
        place = places[0]
        for model, phone in zip(self.lexicon.pronunciations[row], self.vocabulary.pronunciations[row], strict=True):
            taken = place <= places[-1] and bool(path.units[place] == model)
            mark = Mark(self.vocabulary.phonemes[phone], seconds[place], seconds[place + taken])
            yield mark, scores[place] if taken else float(np.log(self._tees[model]))
            place += taken

    def _forced(self, clip_title: str, typed: Sequence[str]) -> Network:
        """The words in a row, between the silences that the network's sentences open and close with."""
        words = self.number(clip_title, typed).tolist()
        silent = set(self._silent.tolist())
        if silent.issuperset(words):
            raise HtkwrapError(f"{clip_title}: has no words to align.")
        opening, closing = ([] if words[end] in silent else self._boundaries[end] for end in (0, -1))
        steps = filter(None, [[NULL], opening, *([word] for word in words), closing, [NULL]])
        nodes, arcs, before = list[int](), list[tuple[int, int]](), range(0)
        for choices in steps:
            own = range(len(nodes), len(nodes) + len(choices))
            nodes += choices
            arcs += [(source, target) for source in before for target in own]
            before = own
        sources, targets = np.array(arcs, np.int32).T
        return Network(np.array(nodes, np.int32), sources, targets, np.zeros(len(arcs)), 0, len(nodes) - 1)

    @cached_property
    def _boundaries(self) -> list[list[int]]:
        """The silent words that can open a sentence, with ``NULL`` if a spoken one can too, and those that close it."""
        instant = self.lexicon.pronunciations.sums(self._tees == 0) == 0
        skippable, found = np.append(self._count_by_word(instant) == np.diff(self.lexicon.first), True), []
        for network in (self.network, backwards(self.network)):
            free, first = skippable[network.words], [network.start]
            if free[network.start]:
                first = np.flatnonzero(
                    ~free & (next_words(network, arcs_from(network), free, first) > -np.inf)
                ).tolist()
            words = network.words[first]
            found.append(np.unique(np.where(np.isin(words, self._silent), words, NULL)).tolist())
        return found

    @cached_property
    def _silent(self) -> NDArray[np.int64]:
        """The words that print nothing."""
        return np.flatnonzero(self._count_by_word(np.array([*map(bool, self.outputs)])) == 0)

    def _count_by_word(self, rows: NDArray[np.bool_]) -> NDArray[np.int64]:
        """(words,) how many of each word's pronunciations are among these rows."""
        return Ragged(np.arange(len(rows)), self.lexicon.first).sums(rows)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary.words)}

    @cached_property
    def _speller(self) -> Speller:
        """A word may also be typed as its output symbol."""
        words, firsts = self.vocabulary.words, self.lexicon.first[:-1].tolist()
        by_key = {word_key(self.outputs[row]): word for word, row in zip(words[::-1], firsts[::-1], strict=True)}
        return Speller(self._numbers, by_key | {word_key(word): word for word in reversed(words)})

    @cached_property
    def _tees(self) -> NDArray[np.float64]:
        """(models,) the probability of passing through each in no time."""
        return self.models.transitions[np.arange(len(self.models.names)), 0, self.models.sizes + 1]

    @cached_property
    def _free(self) -> Pronounced:
        return self._pronounced(self.network)

    def _pronounced(self, network: Network) -> Pronounced:
        return Pronounced.of(network, self.lexicon, self.log_probabilities, self.scale, self.penalty)
