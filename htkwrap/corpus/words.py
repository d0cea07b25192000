"""From words as transcripts type them to words of the dictionary."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from htkwrap.corpus.phonemes import plain_symbols
from htkwrap.formats.dictionary import Pronunciation, read_entries, word_key
from htkwrap.formats.labels import SILENCES

Dictionary = dict[str, tuple[Pronunciation, ...]]
_SENTENCE_MARKS = '.,;:!?"“”„«»()…—–¿¡'
_MARKS = _SENTENCE_MARKS + "'‘’-"


def read_dictionary(
    paths: Sequence[Path], wanted: Collection[str] | None = None, keep: Collection[str] = ()
) -> Dictionary:
    """The pronunciations of the ``wanted`` words, whatever their case or punctuation, or of all words.

    Words are spelt as the first dictionary that has them spells them. Spellings that differ only in case are
    one word, unless ``wanted`` has several of them. Phonemes lose their stress marks and ARPAbet its capitals,
    except those in ``keep``. A word for silence has no pronunciations.
    """
    keys = None if wanted is None else {word_key(form) for word in wanted for form in _forms(word)}
    return dictionary_of([read_entries(path, keys) for path in paths], wanted, keep)


def dictionary_of(
    sources: Iterable[Sequence[tuple[str, Pronunciation]]], wanted: Collection[str] | None, keep: Collection[str]
) -> Dictionary:
    """What ``read_dictionary`` makes of each file's entries."""
    typed = None if wanted is None else {form for word in wanted for form in _forms(word)}
    entries = []
    for found in sources:
        plain = plain_symbols({symbol for _, phonemes in found for symbol in phonemes}, keep)
        entries += [(word, tuple(filter(None, map(plain.get, phonemes)))) for word, phonemes in found]
    spellings: dict[str, dict[str, None]] = {}
    for word, _ in entries:
        spellings.setdefault(word_key(word), {})[word] = None
    pronunciations: dict[str, dict[Pronunciation, None]] = {}
    for word, phonemes in entries:
        alike = spellings[word_key(word)]
        apart = typed is not None and len(typed.intersection(alike)) > 1
        pronunciations.setdefault(word if apart else next(iter(alike)), {})[phonemes] = None
    return {word: tuple(filter(None, variants)) for word, variants in pronunciations.items()}


@lru_cache(maxsize=1 << 16)
def _forms(word: str) -> tuple[str, ...]:
    """A typed word, then the same with less and less of the punctuation around it."""
    bare = _strip(word, _SENTENCE_MARKS)
    forms = (word, _strip(word, _SENTENCE_MARKS[1:]), bare, bare.rstrip(_MARKS), _strip(bare, _MARKS))
    return tuple(dict.fromkeys(form for form in forms if form))


def _strip(word: str, marks: str) -> str:
    """A word without these marks at its ends. A sign or a decimal point is part of its number."""
    return word.rstrip(marks) if re.match(r"[-.]\d", word) else word.strip(marks)


@dataclass(frozen=True)
class Speller:
    """Finds each typed word's one spelling. ``silent`` words stand for no speech."""

    known: Collection[str]
    by_key: Mapping[str, str]
    silent: Collection[str] = ()

    @classmethod
    def of_dictionary(cls, dictionary: Dictionary) -> "Speller":
        by_key = {word_key(word): word for word in reversed(dictionary)}
        return cls(dictionary, by_key, {word for word, variants in dictionary.items() if not variants})

    @classmethod
    def of_words(cls, words: Iterable[str]) -> "Speller":
        """With no dictionary, a word is spelt as it is most often typed, without a sentence's punctuation."""
        counts = Counter(bare for word in words if (bare := _strip(word, _SENTENCE_MARKS)))
        return cls((), {word_key(word): word for word in sorted(counts, key=lambda word: (counts[word], word))})

    def spell(self, words: Sequence[str]) -> list[str | None]:
        """Each word's spelling: empty for silence or stray punctuation, and None where it is unknown."""
        spelt = [*map(self.spell_word, words)]
        # Dictionaries hold abbreviations such as "IN.", but in prose a last full stop ends the sentence.
        if words and words[-1].endswith(".") and any(word != word.upper() for word in words):
            spelt[-1] = self.spell_word(words[-1].rstrip(".")) or spelt[-1]
        return spelt

    def spell_word(self, typed: str) -> str | None:
        """``spell`` for a word that is not the last of a sentence."""
        for form in (forms := _forms(typed)):
            if form.lower() in SILENCES:
                return ""
            if word := form if form in self.known else self.by_key.get(word_key(form)):
                return "" if word in self.silent else word
        return None if "".join(forms).strip(_MARKS) else ""
