"""Scoring one set of transcripts against another."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.words import Speller
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation import edit_distance
from htkwrap.evaluation.pairing import MISSING, Side, Transcripts, at_level_of, pair_up, read_sides
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.text import listed
from htkwrap.ragged import Ragged
from htkwrap.visemes.confusions import Confusions

MAX_CONFUSION_LABELS = 5000


@dataclass(frozen=True, eq=False)
class Score:
    """counts: (utterances, 4) hits, deletions, substitutions and insertions, in the order of ``names``.
    references, hypotheses: rows of indices into ``labels``.
    missing: the utterances that the hypothesis file lacks.
    remarks: what the user should know of how the two sides were read and matched.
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
        said, read = self.references.values, self.hypotheses.values
        if len(read) and not self.counts[:, edit_distance.HIT].any() and not np.isin(read, said).any():
            notes.append("The two sides have no label in common. Is one of words, and the other of phones?")
        if any(re.search(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{4}", label) for label in self.labels):
            notes.append("Text without spaces counts as one word. --characters scores each character.")
        return notes

    def confusions(self) -> Confusions:
        if len(self.labels) > MAX_CONFUSION_LABELS:
            raise HtkwrapError(f"Found {len(self.labels):,} labels; a matrix takes up to {MAX_CONFUSION_LABELS:,}.")
        return Confusions(self.labels, edit_distance.confusions(self.references, self.hypotheses, len(self.labels)))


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
    said, read = read_sides(reference, hypothesis, ids)
    if not strict:
        said, read = at_level_of(said, read), at_level_of(read, said)
    pairs, remarks = pair_up(said, read, ids)
    spelling = _spellings(said.words, read.words, strict, ignore_case)
    dropped = [word for word, spelt in spelling.items() if not spelt and word.lower() in SILENCES]
    if dropped := [word for word in dropped if word not in ignore]:
        remarks.append(f"Not scored, because they mark silence or noise: {listed(dropped)}. --strict scores them.")
    same = str if strict and not ignore_case else word_key
    ignored = set(map(same, ignore))
    spelling = {word: "" if {same(word), same(spelt)} & ignored else spelt for word, spelt in spelling.items()}
    labels_of = {
        word: _characters(spelt, strict) if characters else [spelt] if spelt else [] for word, spelt in spelling.items()
    }
    labels = sorted({label for own in labels_of.values() for label in own})
    references = _as_labels(said, pairs.references, labels_of, labels)
    hypotheses = _as_labels(read, pairs.hypotheses, labels_of, labels)
    if not len(references.values):
        raise HtkwrapError(f'{said.title}: has no labels to score. Expected an MLF, or "id words" lines.')
    counts = edit_distance.count_errors(references, hypotheses)
    missing = tuple(name for name, row in zip(pairs.names, pairs.hypotheses, strict=True) if row == MISSING)
    return Score(tuple(pairs.names), counts, references, hypotheses, tuple(labels), missing, tuple(remarks))


def _as_labels(side: Side, rows: Sequence[int], labels_of: Mapping[str, Sequence[str]], labels: list[str]) -> Ragged:
    """These rows of a side as indices into ``labels``. A word may give no label, one or several."""
    number = {label: index for index, label in enumerate(labels)}
    own = [labels_of[word] for word in side.words]
    table = np.array([number[label] for each in own for label in each], np.int32)
    if all(len(each) == 1 for each in own):
        values, offsets = table[side.rows.values], side.rows.offsets
    else:
        spelt = Ragged.from_lengths(table, [*map(len, own)]).take(side.rows.values)
        values, offsets = spelt.values, spelt.offsets[side.rows.offsets]
    if np.array_equal(rows, np.arange(len(side.rows))):
        return Ragged(values, offsets)
    return Ragged(values, np.append(offsets, offsets[-1])).take(rows)  # MISSING picks the empty row at the end.


def _spellings(said: Sequence[str], read: Sequence[str], strict: bool, ignore_case: bool) -> dict[str, str]:
    """The label that each word counts as, which is empty for silence and punctuation. The references' spelling wins."""
    words = {*said, *read}
    if strict:
        return {word: word.casefold() if ignore_case else word for word in words}
    if _are_symbols({word for word in said if word.lower() not in SILENCES}):
        return {w: "" if w.lower() in SILENCES else w.casefold() if ignore_case else w for w in words}
    speller = Speller((), {**Speller.of_words(words).by_key, **Speller.of_words(said).by_key})
    return {word: speller.spell_word(word) or "" for word in words}


def _are_symbols(labels: Collection[str]) -> bool:
    """Whether the labels seem to be a phone set such as SAMPA, in which case and marks such as ``:`` matter."""
    return all(len(label) <= 3 for label in labels) and any(
        re.search(r"[@{]|\w:", label) or (label.isupper() and label.lower() in labels and label not in "AI")
        for label in labels
    )


def _characters(word: str, strict: bool) -> list[str]:
    if strict:
        return list(word)
    return [each for each in word_key(word) if each == "'" or not unicodedata.category(each).startswith("P")]
