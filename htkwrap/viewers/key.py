"""All that scoring needs from a recipe, kept in the run folder. Unlike the plan, it may change."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from htkwrap.corpus.words import Speller
from htkwrap.evaluation.levels import Scorer
from htkwrap.formats.dictionary import word_key
from htkwrap.viewers.plan import Stored


class Key(Stored):
    """With an open task ``dictionary`` has every word, since viewers may type any. Spaces separate the phonemes."""

    groups: dict[str, str]
    visemes: dict[str, str]
    dictionary: dict[str, tuple[str, ...]]
    exclude: tuple[str, ...]
    count_incomplete: bool = False

    def words(self, text: str) -> list[str]:
        """A typed answer's words as the dictionary spells them. Those that it lacks are put in lower case."""
        typed = re.findall(r"[^\s,;]+", unicodedata.normalize("NFKC", text))
        spelt = self._speller.spell(typed)
        found = (
            [word] if word is not None else self._unpunctuated(raw) for raw, word in zip(typed, spelt, strict=True)
        )
        return [word for words in found for word in words if word]

    def _unpunctuated(self, typed: str) -> list[str]:
        """The words of something that the dictionary lacks as it is typed, such as ``[bin]`` or ``bin-blue``."""
        parts = _parts(typed)
        spelt = [
            word if word is not None else self._by_letters.get(_letters(part))
            for part, word in zip(parts, self._speller.spell(parts), strict=True)
        ]
        if None in spelt and (
            whole := self._speller.spell([_letters(typed)])[0] or self._by_letters.get(_letters(typed))
        ):
            return [whole]
        return [word_key(part).strip("'") if word is None else word for part, word in zip(parts, spelt, strict=True)]

    def scorer(self, words: Iterable[str]) -> Scorer:
        """A scorer with the dictionary's pronunciations of these words."""
        known = {
            word: [tuple(each.split()) for each in self.dictionary[word]] for word in self.dictionary.keys() & words
        }
        return Scorer(known, self.groups, self.visemes)

    @cached_property
    def _speller(self) -> Speller:
        return Speller.of_dictionary(self.dictionary)  # type: ignore[arg-type]

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        """The words that are spelt with punctuation, such as DON'T, by their letters alone."""
        return {_letters(word): word for word in reversed(self.dictionary) if not word.isalnum() and _letters(word)}


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


def _parts(text: str) -> list[str]:
    """Split at every punctuation mark or symbol but the apostrophe."""
    return "".join(" " if _is_mark(each) and each not in "'’" else each for each in text).split()


def _letters(text: str) -> str:
    return word_key("".join(each for each in text if not _is_mark(each)))
