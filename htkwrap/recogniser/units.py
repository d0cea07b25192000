"""What the models stand for: phonemes, classes of phonemes, each word's own phonemes, or whole words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from htkwrap.hmm.lexicon import Lexicon
from htkwrap.ragged import Ragged
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.visemes.maps import VisemeMap

UnitChoice = Literal["phonemes", "word-phonemes", "words"] | VisemeMap


@dataclass(frozen=True, eq=False)
class Contexts:
    """What context-dependent units stand for. Triphones whose states are all tied alike are one unit.

    names: of the context-free units. centres: (units,) which of those each unit is a form of.
    """

    names: tuple[str, ...]
    centres: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Units:
    """The speech models. ``sil`` is numbered after them, and ``sp`` after that.

    sizes: (units + 1,) emitting states, with ``sil``'s last.
    phonemes: (units,) a phoneme that each unit says.
    """

    names: tuple[str, ...]
    sizes: NDArray[np.int64]
    phonemes: NDArray[np.int32]
    lexicon: Lexicon
    contexts: Contexts | None = None

    @classmethod
    def without_pauses(cls, names: Sequence[str], states: int) -> "Units":
        """A model for each name, which is also a word, and no ``sil`` or ``sp`` of their own."""
        own = Vocabulary.of_labels(names)
        sizes, lexicon = np.full(len(names), states), Lexicon(own.pronunciations, own.first)
        return cls(own.words, sizes, own.pronunciations.values, lexicon)

    @property
    def silence(self) -> int:
        return len(self.names)

    @property
    def short_pause(self) -> int:
        return len(self.names) + 1

    @property
    def scored(self) -> tuple[str, ...]:
        """The names by which units are counted and scored, which have no contexts."""
        return self.contexts.names if self.contexts else self.names

    def speech(self, rows: Ragged) -> Ragged:
        """Rows of models as rows of ``scored`` units, without the pauses."""
        kept = rows.values < self.silence
        spoken = self.contexts.centres[rows.values[kept]].astype(np.int32) if self.contexts else rows.values[kept]
        return Ragged(spoken, np.concatenate([[0], np.cumsum(kept)])[rows.offsets])

    def spell(self, sentences: Ragged, *, pauses: bool) -> Ragged:
        """Each word's first pronunciation, perhaps with ``sp`` after it, between two ``sil``."""
        words = self.lexicon.pronunciations.take(self.lexicon.first[sentences.values])
        if pauses:
            words = Ragged.from_lengths(np.insert(words.values, words.offsets[1:], self.short_pause), words.lengths + 1)
        return Ragged(words.values, words.offsets[sentences.offsets]).between(self.silence)


def make_units(choice: UnitChoice, vocabulary: Vocabulary, states: int, word_states: int | None = None) -> Units:
    """Word-specific units follow a word's first pronunciation, and learn its others as variation."""
    spellings, first = vocabulary.pronunciations, vocabulary.first
    sizes: int | NDArray = states
    if isinstance(choice, VisemeMap):
        classes = np.array([choice.class_of[phoneme] for phoneme in vocabulary.phonemes], np.int32)
        names, phonemes = choice.names, np.unique(classes, return_index=True)[1]
        spellings = replace(spellings, values=classes[spellings.values])
    elif choice == "phonemes":
        names, phonemes = vocabulary.phonemes, np.arange(len(vocabulary.phonemes))
    else:
        spellings, first = spellings.take(first[:-1]), np.arange(len(first))
        if choice == "words":
            names, phonemes = vocabulary.words, spellings.values[spellings.offsets[:-1]]
            sizes = word_states or states * spellings.lengths
            spellings = Ragged(np.arange(len(names), dtype=np.int32), first)
        else:
            names = tuple(
                f"{word}.{place}.{vocabulary.phonemes[phoneme]}"
                for word, spelling in zip(vocabulary.words, spellings, strict=True)
                for place, phoneme in enumerate(spelling, 1)
            )
            phonemes, spellings = spellings.values, replace(spellings, values=np.arange(len(names), dtype=np.int32))
    count = len(names)
    lexicon = Lexicon(spellings, first, pauses=(count + 1, count), silence=count)
    all_sizes = np.append(np.broadcast_to(sizes, count), states)
    return Units(names, all_sizes, phonemes.astype(np.int32), lexicon)


def parents(units: Units, classes: Units, vocabulary: Vocabulary) -> NDArray[np.int64]:
    """For each of ``units``' models, ``sil`` and ``sp`` too, the model of ``classes`` that says its phoneme."""
    class_of = np.empty(len(vocabulary.phonemes), np.int64)
    class_of[vocabulary.pronunciations.values] = classes.lexicon.pronunciations.values
    return np.append(class_of[units.phonemes], [classes.silence, classes.short_pause])
