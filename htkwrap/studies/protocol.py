"""What a study is, and the tables that every study writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Protocol

from htkwrap.corpus.records import Corpus, Fold
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.job import Job

Records = Callable[[str], dict[str, Any] | None]
"""A job's key -> its record, or None if it has not ended well."""
Table = tuple[str, Sequence[str], Iterable[Sequence[object]]]
"""A file's place in the run folder, its columns and its rows."""

JOB_COLUMNS = ("speaker", "units", "size", "fold")
COUNT_COLUMNS = ("n", "hits", "deletions", "substitutions", "insertions")
RESULT_COLUMNS = (*JOB_COLUMNS, *COUNT_COLUMNS, "correctness", "accuracy")

METHOD_VERSION = 1
"""Part of every job's key. Raise it with any change that would give a stored job another record."""


class Study(Protocol):
    """An experiment on a corpus. Making one checks all that can be checked before training."""

    needs_dictionary: ClassVar[bool]
    folds: Mapping[str, Sequence[Fold]]
    """By speaker."""

    def __init__(self, recipe: Recipe, corpus: Corpus) -> None: ...

    @staticmethod
    def needs_classes(recipe: Recipe) -> bool:
        """Whether every phoneme must be known as a vowel or a consonant."""
        ...

    def plan(self) -> list[str]:
        """What will be done, for ``htkwrap check``. For video, the corpus has no frames yet."""
        ...

    def stages(self, records: Records) -> Iterable[tuple[int, Iterable[Job]]]:
        """The best estimate of the number of all jobs, and some jobs, which end before the next are asked for."""
        ...

    def tables(self, records: Records) -> Iterable[Table]:
        """The results so far. Each table is written before the next is asked for."""
        ...

    def left_out(self) -> Iterable[tuple[str, str, str, int]]:
        """Speaker, utterance, reason and number of jobs, as found by the last ``tables``."""
        ...


def counted(hits: int, deletions: int, substitutions: int, insertions: int) -> tuple[int, ...]:
    """The values of COUNT_COLUMNS."""
    return hits + deletions + substitutions, hits, deletions, substitutions, insertions


def scored(hits: int, deletions: int, substitutions: int, insertions: int) -> tuple[float, ...]:
    """The counts, then correctness, H / N, and accuracy, (H - I) / N."""
    counts = counted(hits, deletions, substitutions, insertions)
    return *counts, hits / counts[0], (hits - insertions) / counts[0]
