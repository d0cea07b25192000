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
    """``dictionary`` is whole if there is an open task, for viewers may type any word. Spaces part the phonemes."""

    groups: dict[str, str]
    visemes: dict[str, str]
    dictionary: dict[str, tuple[str, ...]]
    exclude: tuple[str, ...]

    def words(self, text: str) -> list[str]:
        """A typed answer's words as the dictionary spells them. Those that it lacks are put in lower case."""
        typed = re.findall(r"[^\s,;]+", unicodedata.normalize("NFKC", text))
        spelt = self._speller.spell(typed)
        return [word or word_key(raw) for raw, word in zip(typed, spelt, strict=True) if word != ""]

    def scorer(self, words: Iterable[str]) -> Scorer:
        """One that can pronounce those of these words that the dictionary has."""
        known = {
            word: [tuple(each.split()) for each in self.dictionary[word]] for word in self.dictionary.keys() & words
        }
        return Scorer(known, self.groups, self.visemes)

    @cached_property
    def _speller(self) -> Speller:
        return Speller.of_dictionary(self.dictionary)  # type: ignore[arg-type]
