"""Scoring one set of transcripts against another."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Corpus
from htkwrap.corpus.words import Speller
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation import edit_distance
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.names import fits, in_other_folders, match_names
from htkwrap.formats.text import listed
from htkwrap.formats.transcripts import read_transcript_file
from htkwrap.ragged import Ragged
from htkwrap.visemes.confusions import Confusions

MAX_CONFUSION_LABELS = 5000
Transcripts = str | Path | Corpus | Mapping[str, Sequence[str]] | Iterable[Sequence[str]]
"""A file of transcripts, a corpus, or sentences: each is text, or a list of words."""


@dataclass(frozen=True, eq=False)
class Score:
    """counts: (utterances, 4) hits, deletions, substitutions and insertions, in the order of ``names``.
    references, hypotheses: rows of indices into ``labels``.
    missing: the utterances that the hypothesis file lacks.
    remarks: on how the two sides were read and matched.
    """

    names: tuple[str, ...]
    counts: NDArray[np.int64]
    references: Ragged
    hypotheses: Ragged
    labels: tuple[str, ...]
    missing: tuple[str, ...]
    remarks: tuple[str, ...] = ()

    @property
    def n(self) -> int:
        return len(self.references.values)

    @property
    def correctness(self) -> float:
        return int(self.counts[:, edit_distance.HIT].sum()) / self.n

    @property
    def accuracy(self) -> float:
        return int((self.counts[:, edit_distance.HIT] - self.counts[:, edit_distance.INSERTION]).sum()) / self.n

    def __str__(self) -> str:
        hits, deletions, substitutions, insertions = self.counts.sum(axis=0).tolist()
        return (
            f"H={hits} D={deletions} S={substitutions} I={insertions} N={self.n} "
            f"correctness={self.correctness:.2%} accuracy={self.accuracy:.2%}"
        )

    def notes(self) -> list[str]:
        """What the totals may hide."""
        notes = list(self.remarks)
        if unanswered := int(((self.hypotheses.lengths == 0) & (self.references.lengths > 0)).sum()):
            notes.append(
                f"{unanswered:,} of {len(self.names):,} utterances have no hypothesis or an empty one. They count as "
                "deletions; HResults would leave them out."
            )
        if silences := [label for label in self.labels if label.lower() in SILENCES]:
            notes.append(f"Scored like any label, as HResults does: {' '.join(silences)}. --ignore leaves them out.")
        if len({label.casefold() for label in self.labels}) < len(self.labels):
            notes.append("Some labels differ only in letter case, and count as different. --ignore-case joins them.")
        if len(self.hypotheses.values) and not np.isin(self.hypotheses.values, self.references.values).any():
            notes.append("The two sides have no label in common. Is one of words, and the other of phones?")
        if any(re.search(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{4}", label) for label in self.labels):
            notes.append("Text without spaces counts as one word. --characters scores each character.")
        return notes

    def confusions(self) -> Confusions:
        if len(self.labels) > MAX_CONFUSION_LABELS:
            raise HtkwrapError(f"Found {len(self.labels):,} labels; a matrix takes up to {MAX_CONFUSION_LABELS:,}.")
        return Confusions(self.labels, edit_distance.confusions(self.references, self.hypotheses, len(self.labels)))


@dataclass(frozen=True)
class _Side:
    """The references or the hypotheses. Without ``ids``, the sentences are known only by their order."""

    title: str
    sentences: Mapping[str, Sequence[str]]
    ids: bool
    is_mlf: bool = False
    is_file: bool = False

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(map(word_key, set[str]().union(*self.sentences.values()))) - SILENCES


def score_transcripts(
    reference: Transcripts,
    hypothesis: Transcripts,
    ignore: Collection[str] = (),
    ignore_case: bool = False,
    *,
    strict: bool = False,
    characters: bool = False,
    ids: bool | None = None,
) -> Score:
    """Every reference counts, whether or not it has a hypothesis. A side with no ids pairs by its order."""
    said, read = _side(reference, "The references", ids), _side(hypothesis, "The hypotheses", ids)
    if ids is None and said.ids != read.ids:
        said, read = _with_ids_of(said, read, reference), _with_ids_of(read, said, hypothesis)
    elif ids is None and _start_alike(said, read):
        said, read = _side(reference, said.title, True), _side(hypothesis, read.title, True)
    if not strict:
        said, read = _at_level_of(said, read), _at_level_of(read, said)
    remarks = [
        f"{side.title}: has no ids, so its lines pair by their order. If each line's first word is an id, add --ids."
        for side in (said, read)
        if side.is_file and not side.ids and ids is None
    ][:1]
    pairs = _by_name(said, read, remarks) if said.ids and read.ids else _by_order(said, read)
    truths, answers = [words for words, _ in pairs.values()], [words or () for _, words in pairs.values()]
    *sides, words = edit_distance.number_words(truths, answers)
    spelling = _spellings(words, truths, strict, ignore_case)
    if dropped := [word for word in words if not spelling[word] and word.lower() in SILENCES and word not in ignore]:
        remarks.append(f"Not scored, for they mark no speech: {listed(dropped)}. --strict scores them.")
    same = str if strict and not ignore_case else word_key
    ignored = set(map(same, ignore))
    spelling = {word: "" if {same(word), same(spelt)} & ignored else spelt for word, spelt in spelling.items()}
    if characters:
        split = {word: _characters(spelt, strict) for word, spelt in spelling.items()}
        lines = ([[each for word in line for each in split[word]] for line in side] for side in (truths, answers))
        *sides, words = edit_distance.number_words(*lines)
        spelling = {word: word for word in words}
    labels = sorted(set(spelling.values()) - {""})
    number = {label: index for index, label in enumerate(labels)}
    renumber = np.array([number.get(spelling[word], -1) for word in words], np.int32)
    references, hypotheses = (_without_negatives(renumber[side.values], side.offsets) for side in sides)
    if not len(references.values):
        raise HtkwrapError(f'{said.title}: has no labels to score. Expected an MLF, or "id words" lines.')
    counts = edit_distance.count_errors(references, hypotheses)
    missing = tuple(name for name, (_, answer) in pairs.items() if answer is None)
    return Score(tuple(pairs), counts, references, hypotheses, tuple(labels), missing, tuple(remarks))


def _spellings(
    words: Sequence[str], truths: Sequence[Sequence[str]], strict: bool, ignore_case: bool
) -> dict[str, str]:
    """The label that each word counts as, which is empty for silence and punctuation. The references' spelling wins."""
    if strict:
        return {word: word.casefold() if ignore_case else word for word in words}
    said = {word for line in truths for word in line}
    if _are_symbols({word for word in said if word.lower() not in SILENCES}):
        return {w: "" if w.lower() in SILENCES else w.casefold() if ignore_case else w for w in words}
    speller = Speller((), {**Speller.of_words(words).by_key, **Speller.of_words(said).by_key})
    return {word: speller.spell([word, ""])[0] or "" for word in words}


def _are_symbols(labels: Collection[str]) -> bool:
    """In a phone set such as SAMPA, ``S`` is not ``s``, nor ``a:`` ``a``."""
    return all(len(label) <= 3 for label in labels) and any(
        re.search(r"[@{]|\w:", label) or (label.isupper() and label.lower() in labels and label not in "AI")
        for label in labels
    )


def _characters(word: str, strict: bool) -> list[str]:
    if strict:
        return list(word)
    return [each for each in word_key(word) if each == "'" or not unicodedata.category(each).startswith("P")]


def _side(given: Transcripts, title: str, ids: bool | None) -> _Side:
    if isinstance(given, str | PathLike):
        found = read_transcript_file(Path(given), ids, raw=True)
        sentences = {name: transcript.words for name, transcript in found.transcripts.items()}
        return _Side(str(given), sentences, found.ids, found.is_mlf, is_file=True)
    if isinstance(given, Corpus):
        return _Side(title, {utterance.title: utterance.words for utterance in given.utterances}, True)
    named = given.items() if isinstance(given, Mapping) else enumerate(given, 1)
    typed = {str(name): words.split() if isinstance(words, str) else [*map(str, words)] for name, words in named}
    return _Side(title, typed, isinstance(given, Mapping))


def _with_ids_of(side: _Side, other: _Side, given: Transcripts) -> _Side:
    """First words that don't look like ids are ids all the same if the other side has them."""
    if side.ids or not side.is_file:
        return side
    firsts = {words[0] for words in side.sentences.values() if words}
    matched = match_names(firsts, other.sentences)
    return _side(given, side.title, True) if 2 * len(matched) > min(len(firsts), len(other.sentences)) else side


def _start_alike(said: _Side, read: _Side) -> bool:
    """Whether plain first words are ids: each side has each once, and they pair the lines better than order does."""
    if any(side.ids or not side.is_file for side in (said, read)):
        return False
    truths, answers = ([words for words in side.sentences.values() if words] for side in (said, read))
    ours, theirs = ({words[0]: set(words[1:]) for words in side} for side in (truths, answers))
    if (len(ours), len(theirs)) != (len(truths), len(answers)) or not theirs.keys() <= ours.keys():
        return False
    in_order = zip(said.sentences.values(), read.sentences.values(), strict=False)
    return sum(len(ours[first] & theirs[first]) for first in theirs) > sum(
        len({*one[1:]} & {*other[1:]}) for one, other in in_order
    )


def _at_level_of(side: _Side, other: _Side) -> _Side:
    """An MLF's words in place of its first level of phones or states, if it is words that the other side has."""
    if not side.is_mlf:
        return side
    theirs = other.vocabulary
    if 2 * len(side.vocabulary & theirs) > len(theirs):
        return side
    with suppress(HtkwrapError):  # Its times need not be sound to be scored.
        found = read_transcript_file(Path(side.title)).transcripts
        upper = replace(side, sentences={name: transcript.words for name, transcript in found.items()})
        return upper if len(upper.vocabulary & theirs) > len(side.vocabulary & theirs) else side
    return side


_Pairs = dict[str, tuple[Sequence[str], Sequence[str] | None]]


def _by_order(said: _Side, read: _Side) -> _Pairs:
    """Empty lines at the end of a file are sentences only if the other side has as many."""
    truths, answers = list(said.sentences.values()), list(read.sentences.values())
    for side, longer, shorter in ((said, truths, answers), (read, answers, truths)):
        while side.is_file and len(longer) > len(shorter) and not longer[-1]:
            longer.pop()
    if len(truths) != len(answers):
        raise HtkwrapError(
            f"There are {len(truths):,} references and {len(answers):,} hypotheses, and no ids to pair them by. "
            "Give as many of each or, if each line's first word is an id, add --ids."
        )
    return dict(zip(said.sentences, zip(truths, answers, strict=True), strict=False))


def _by_name(said: _Side, read: _Side, remarks: list[str]) -> _Pairs:
    """Each utterance's reference and hypothesis. An MLF's pattern is the reference of every hypothesis that it fits."""
    matches = match_names(read.sentences, said.sentences, paths=said.is_mlf or read.is_mlf)
    if strays := [name for name in read.sentences if name not in matches]:
        raise HtkwrapError(
            f"{read.title}: {len(strays):,} utterances match no reference in {said.title}, or several: "
            f"{', '.join(strays[:5])}. Give each one reference, with the same name and folders. If the lines have no "
            "ids, add --no-ids."
        )
    if moved := next((pair for pair in matches.items() if in_other_folders(*pair)), None):
        remarks.append(f"Paired by name, though their folders differ: {moved[0]} with {moved[1]}, and any like them.")
    served: dict[str, list[str]] = {}
    for name, match in matches.items():
        served.setdefault(match, []).append(name)
    pairs: _Pairs = {}
    for match, words in said.sentences.items():
        names = served.get(match, [])
        if len(names) < 2:
            pairs[match] = words, read.sentences[names[0]] if names else None
        elif said.is_mlf and all(fits(match, name) for name in names):
            pairs |= {name: (words, read.sentences[name]) for name in names}
        else:
            raise HtkwrapError(
                f"{read.title}: {names[0]} and {names[1]} both match the reference {match} in {said.title}. "
                "Name the references with their folders."
            )
    return pairs


def _without_negatives(values: NDArray[np.int32], offsets: NDArray[np.int64]) -> Ragged:
    return Ragged(values[values >= 0], offsets - np.searchsorted(np.flatnonzero(values < 0), offsets))
