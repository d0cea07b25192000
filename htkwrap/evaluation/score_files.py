"""Scoring one set of transcripts against another."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Corpus
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation import edit_distance
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.transcripts import match_names, read_transcripts
from htkwrap.ragged import Ragged
from htkwrap.visemes.confusions import Confusions

MAX_CONFUSION_LABELS = 5000
Transcripts = str | Path | Corpus | Mapping[str, Sequence[str]] | Iterable[Sequence[str]]
"""An MLF, a file of "id words" lines, a corpus, or sentences: each is text, or a list of words."""


@dataclass(frozen=True, eq=False)
class Score:
    """counts: (utterances, 4) hits, deletions, substitutions and insertions, in the order of ``names``.
    references, hypotheses: rows of indices into ``labels``.
    missing: the utterances that the hypothesis file lacks.
    """

    names: tuple[str, ...]
    counts: NDArray[np.int64]
    references: Ragged
    hypotheses: Ragged
    labels: tuple[str, ...]
    missing: tuple[str, ...]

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
        notes = []
        if unanswered := int(((self.hypotheses.lengths == 0) & (self.references.lengths > 0)).sum()):
            notes.append(
                f"{unanswered:,} of {len(self.names):,} utterances have no hypothesis or an empty one. They count as "
                "deletions; HResults would leave them out."
            )
        if silences := [label for label in self.labels if label.lower() in SILENCES]:
            notes.append(f"Scored like any label, as HResults does: {' '.join(silences)}. --ignore leaves them out.")
        if len({label.casefold() for label in self.labels}) < len(self.labels):
            notes.append("Some labels differ only in letter case, and count as different. --ignore-case joins them.")
        return notes

    def confusions(self) -> Confusions:
        if len(self.labels) > MAX_CONFUSION_LABELS:
            raise HtkwrapError(f"Found {len(self.labels):,} labels; a matrix takes up to {MAX_CONFUSION_LABELS:,}.")
        return Confusions(self.labels, edit_distance.confusions(self.references, self.hypotheses, len(self.labels)))


def score_transcripts(
    reference: Transcripts, hypothesis: Transcripts, ignore: Collection[str] = (), ignore_case: bool = False
) -> Score:
    """Every reference counts, whether or not it has a hypothesis. A list pairs with the other side by its order."""
    said, read = _by_name(reference), _by_name(hypothesis)
    if any(not isinstance(side, str | PathLike | Mapping | Corpus) for side in (reference, hypothesis)):
        if len(said) != len(read):
            raise HtkwrapError(
                f"There are {len(said):,} references and {len(read):,} hypotheses. Give as many of each."
            )
        read = dict(zip(said, read.values(), strict=True))
    reference = str(reference) if isinstance(reference, str | PathLike) else "The references"
    hypothesis = str(hypothesis) if isinstance(hypothesis, str | PathLike) else "The hypotheses"
    answers = {match: read[name] for name, match in _pair(read, said, hypothesis, reference).items()}
    *sides, words = edit_distance.number_words(list(said.values()), [answers.get(name, ()) for name in said])
    fold = str.casefold if ignore_case else str
    labels = sorted(set(map(fold, words)) - set(map(fold, ignore)))
    number = {label: index for index, label in enumerate(labels)}
    renumber = np.array([number.get(fold(word), -1) for word in words], np.int32)
    references, hypotheses = (_without_negatives(renumber[side.values], side.offsets) for side in sides)
    if not len(references.values):
        raise HtkwrapError(f'{reference}: has no labels to score. Expected an MLF, or "id words" lines.')
    counts = edit_distance.count_errors(references, hypotheses)
    missing = tuple(name for name in said if name not in answers)
    return Score(tuple(said), counts, references, hypotheses, tuple(labels), missing)


def _by_name(given: Transcripts) -> Mapping[str, Sequence[str]]:
    if isinstance(given, str | PathLike):
        return read_transcripts(Path(given), raw=True)
    if isinstance(given, Corpus):
        return {utterance.title: utterance.words for utterance in given.utterances}
    named = given.items() if isinstance(given, Mapping) else enumerate(given, 1)
    return {str(name): words.split() if isinstance(words, str) else [*map(str, words)] for name, words in named}


def _pair(read: Collection[str], said: Collection[str], hypothesis: object, reference: object) -> dict[str, str]:
    """Each hypothesis's reference."""
    matches = match_names(read, said)
    if len(matches) < len(read):
        strays = [name for name in read if name not in matches]
        raise HtkwrapError(
            f"{hypothesis}: {len(strays):,} utterances match no reference in {reference}, or several: "
            f"{', '.join(strays[:5])}. Give each one reference, with the same name and folders."
        )
    if len(set(matches.values())) < len(matches):
        first: dict[str, str] = {}
        name, match = next(pair for pair in matches.items() if first.setdefault(pair[1], pair[0]) != pair[0])
        raise HtkwrapError(
            f"{hypothesis}: {first[match]} and {name} both match the reference {match} in {reference}. "
            "Name the references with their folders."
        )
    return matches


def _without_negatives(values: NDArray[np.int32], offsets: NDArray[np.int64]) -> Ragged:
    return Ragged(values[values >= 0], offsets - np.searchsorted(np.flatnonzero(values < 0), offsets))
