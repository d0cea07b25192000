"""Scoring an answer at word, group, phone and viseme level: the same code for machines and people.

A ``Scorer`` turns one answer into a ``Comparison`` for each level, and ``trial_rows`` counts them all at once.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.edit_distance import align_words, count_word_errors
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.text import listed
from htkwrap.recipe.segments import ScoringSettings
from htkwrap.visemes.map_files import published_map, read_map

Labels = tuple[str, ...]
_MOST_VARIANTS = 64  # the most pronunciations of one sentence that are tried


class Heading(NamedTuple):
    """Who read which clip."""

    reader: str
    phase: str
    task: str
    speaker: str
    fold: str
    utterance: str
    features: str


class Comparison(NamedTuple):
    level: str
    reference: Labels
    answer: Labels
    chance: float | None = None


class TrialRow(NamedTuple):
    """A row of ``trials.csv``, whose header is ``TrialRow._fields``."""

    reader: str
    phase: str
    task: str
    speaker: str
    fold: str
    utterance: str
    features: str
    level: str
    n: int
    hits: int
    deletions: int
    substitutions: int
    insertions: int
    reference: str
    answer: str
    chance: float | None


def trial_rows(answers: Iterable[tuple[Heading, Sequence[Comparison]]]) -> list[TrialRow]:
    """One row for each comparison, aligned and counted as HResults does."""
    pairs = [(heading, comparison) for heading, comparisons in answers for comparison in comparisons]
    counts = count_word_errors([each.reference for _, each in pairs], [each.answer for _, each in pairs]).tolist()
    return [
        TrialRow._make((*heading, level, len(said), *errors, " ".join(said), " ".join(read), chance))
        for (heading, (level, said, read, chance)), errors in zip(pairs, counts, strict=True)
    ]


@dataclass(frozen=True)
class Scorer:
    """Compares an answer with what was said, at each level that applies.

    dictionary: each word's pronunciations.
    groups: the class of each regrouped word; without any there is no group level.
    visemes: the class of each phoneme that the map covers; without any there is no viseme level.
    """

    dictionary: Mapping[str, Sequence[Labels]] = field(default_factory=dict)
    groups: Mapping[str, str] = field(default_factory=dict)
    visemes: Mapping[str, str] = field(default_factory=dict)

    def closed(self, said: str, chosen: str | None, choices: Sequence[str]) -> list[Comparison]:
        """A word chosen from a list. No choice is a deletion."""
        return _choice(("word", "group"), self.groups, said, chosen, choices)

    def centre(self, said: str, chosen: str | None, choices: Sequence[str]) -> list[Comparison]:
        """A phoneme chosen from a list."""
        return _choice(("phone", "viseme"), self.visemes, said, chosen, choices)

    def decoded(self, words: Sequence[str], phones: Sequence[str], read: Sequence[str]) -> list[Comparison]:
        """Phones read with no word list. ``phones`` are those said; if empty, the words' first pronunciations.

        A word is right if the phones read for it are exactly one of its pronunciations, or the phones said.
        Otherwise it appears between slashes, as ``/b-ae-t/``.
        """
        said, read = self.phones(words, phones), _spoken(read)
        found = tuple(words) if read == said else self._words_in(words, said, read)
        return self._open(tuple(words), found, said, read)

    def typed(self, words: Sequence[str], phones: Sequence[str], typed: Sequence[str]) -> list[Comparison]:
        """Typed words. One that sounds like a word said counts as that word: lips show no spelling.

        The phones read are the pronunciation that scores best. A word that the dictionary lacks gives none.
        """
        said = self.phones(words, phones)
        sounds = {sound: word for word in words for sound in self.dictionary.get(word, ())}
        found = tuple(
            word if word in words else next((sounds[s] for s in self.dictionary.get(word, ()) if s in sounds), word)
            for word in typed
        )
        if found == tuple(words):
            return self._open(found, found, said, said)
        variants = [tuple(chain(*parts)) for parts in self._variants([w for w in typed if w in self.dictionary])]
        return self._open(tuple(words), found, said, variants[_closest(said, variants)])

    def phones(self, words: Sequence[str], marked: Sequence[str] = ()) -> Labels:
        """The reference phones of a clip: its time-marked ones without silences, or else the dictionary's."""
        return _spoken(marked) or tuple(chain(*(self.dictionary[word][0] for word in words)))

    def _open(self, words: Labels, found: Labels, said: Labels, read: Labels) -> list[Comparison]:
        levels = [Comparison("word", words, found), Comparison("phone", said, read)]
        if self.visemes:
            levels.append(Comparison("viseme", _classes(self.visemes, said), _classes(self.visemes, read)))
        return levels

    def _variants(self, words: Sequence[str]) -> list[tuple[Labels, ...]]:
        return list(islice(product(*(self.dictionary[word] for word in words)), _MOST_VARIANTS))

    def _words_in(self, words: Sequence[str], said: Labels, read: Labels) -> Labels:
        """Share the phones read among the words by aligning them. An insertion goes to the word before it."""
        stretches = [read]
        if len(words) > 1 and all(word in self.dictionary for word in words):
            variants = self._variants(words)
            parts = variants[_closest(said, [tuple(chain(*parts)) for parts in variants])]
            owners, owner = iter([index for index, part in enumerate(parts) for _ in part]), 0
            stretches = [()] * len(words)
            for true, phone in align_words([list(chain(*parts))], [read])[0]:
                owner = owner if true is None else next(owners)
                stretches[owner] += () if phone is None else (phone,)
        return tuple(
            word if stretch in self.dictionary.get(word, ()) else f"/{'-'.join(stretch)}/"
            for word, stretch in zip(words, stretches, strict=False)
            if stretch
        )


def make_scorer(
    settings: ScoringSettings, dictionary: Mapping[str, Sequence[Labels]], words: Iterable[str], phones: Iterable[str]
) -> Scorer:
    """The recipe's scorer. ``words`` are a closed task's choices. ``phones`` are added to the dictionary's."""
    inventory = {*phones, *(phone for variants in dictionary.values() for variant in variants for phone in variant)}
    visemes = _visemes(settings.map, inventory - {SILENCE}) if settings.map and inventory else {}
    return Scorer(dictionary, _groups(settings.groups, words), visemes)


def _groups(groups: Sequence[Labels], words: Iterable[str]) -> dict[str, str]:
    spelling = {word_key(word): word for word in words}
    if not spelling:
        return {}
    if unknown := [word for word in chain(*groups) if word_key(word) not in spelling]:
        raise HtkwrapError(f"scoring.groups: no clip says {listed(unknown)}. They say {listed(spelling.values())}.")
    spelt = [sorted(spelling[word_key(word)] for word in group) for group in groups]
    return {word: "+".join(group) for group in spelt for word in group}


def _visemes(source: str | Path, inventory: set[str]) -> dict[str, str]:
    """Classes are named as in the whole map, so that names don't depend on the phonemes at hand."""
    whole = read_map(source) if isinstance(source, Path) else published_map(source)
    symbols = {symbol: symbol for symbol in whole.class_of} | whole.symbols_for(sorted(inventory))
    return {phoneme: whole.names[whole.class_of[symbol]] for phoneme, symbol in symbols.items()}


def _choice(
    levels: tuple[str, str], classes: Mapping[str, str], said: str, chosen: str | None, choices: Sequence[str]
) -> list[Comparison]:
    read = (chosen,) if chosen else ()
    found = [Comparison(levels[0], (said,), read, 1 / len(choices))]
    if classes:
        true = _classes(classes, [said])
        chance = _classes(classes, choices).count(true[0]) / len(choices)
        found.append(Comparison(levels[1], true, _classes(classes, read), chance))
    return found


def _classes(classes: Mapping[str, str], labels: Iterable[str]) -> Labels:
    """A label that is in no class is a class of its own."""
    return tuple(classes.get(label, label) for label in labels)


def _spoken(phones: Iterable[str]) -> Labels:
    return tuple(phone for phone in phones if phone != SILENCE)


def _closest(said: Labels, variants: Sequence[Labels]) -> int:
    """The first variant with the most hits less insertions."""
    if len(variants) == 1:
        return 0
    counts = count_word_errors([said] * len(variants), variants)
    return int((counts[:, 0] - counts[:, 3]).argmax())
