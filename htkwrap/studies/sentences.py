"""What the studies on sentences share: their plan, their stages and their tables."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Corpus, Fold
from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import file_name
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.job import Job
from htkwrap.studies.protocol import COUNT_COLUMNS, JOB_COLUMNS, RESULT_COLUMNS, Records, Table, counted, scored
from htkwrap.studies.subject import Subject, Tree, Trial, subjects
from htkwrap.visemes.map_files import published_map, read_map
from htkwrap.visemes.maps import VisemeMap

_TOO_SHORT = "Left out of training: it has fewer frames than its transcript has states. Raise features.upsample."
_NO_PATH = "Scored as deletions: it has too few frames for any sentence. Raise features.upsample."
_UTTERANCE_COLUMNS = (*JOB_COLUMNS, "utterance", *COUNT_COLUMNS, "unit_n", "unit_hits", "unit_insertions", "hypothesis")
_TRAINING_COLUMNS = (*JOB_COLUMNS, "examples", "least_examples", "untrained", "log_likelihoods")


class SentenceStudy(ABC):
    """First the phoneme jobs whose confusions maps need; then the trials."""

    needs_dictionary: ClassVar[bool] = True

    def __init__(self, recipe: Recipe, corpus: Corpus, named_maps: Sequence[str | Path]) -> None:
        self.recipe, self.vowels = recipe, corpus.vowels
        self.subjects = subjects(recipe, corpus)
        self.folds = {subject.name: subject.folds for subject in self.subjects}
        self.named_maps: dict[str, VisemeMap] = {}
        for source in dict.fromkeys(named_maps):
            if (name := map_name(source)) in (*self.named_maps, "phonemes", "clustered", "words", "word-phonemes"):
                raise HtkwrapError(
                    f"{source}: results would list this map as '{name}', which is taken. Rename the file."
                )
            self.named_maps[name] = read_map(source) if isinstance(source, Path) else published_map(source)
            if any(self.named_maps[name].completed(s.phonemes)[1] == s.phonemes for s in self.subjects):
                raise HtkwrapError(
                    f"The map {source} has none of the dictionary's phonemes. Use the same symbols in both."
                )
        self._left_out: Counter[tuple[str, str, str]] = Counter()

    @abstractmethod
    def trials(self, subject: Subject, records: Records) -> list[Trial]:
        """In the order of their rows; without those whose maps are not known yet."""

    @abstractmethod
    def clustered_sizes(self, subject: Subject, records: Records | None) -> Sequence[int]:
        """The sizes of the clustered maps in use, largest first; without ``records``, all that may be."""

    @abstractmethod
    def trial_count(self, subject: Subject, records: Records | None) -> int:
        """How many trials there will be beyond those of ``confusion_folds``."""

    def confusion_folds(self, subject: Subject) -> list[Fold]:
        """The folds of the phoneme jobs that the maps wait for."""
        needed = subject.folds if self.clustered_sizes(subject, None) else ()
        return list(dict.fromkeys(source for fold in needed for source in subject.confusion_folds(fold)))

    def job_count(self, records: Records | None) -> int:
        return sum(len(self.confusion_folds(subject)) + self.trial_count(subject, records) for subject in self.subjects)

    def plan(self) -> list[str]:
        lines = [
            f"{subject.name}: {len(subject.vocabulary.words):,} words, {len(subject.phonemes)} phonemes; "
            f"fold 1 of {len(subject.folds)} trains on {len(subject.folds[0].train):,} utterances "
            f"and tests on {len(subject.folds[0].test):,}"
            for subject in self.subjects
        ]
        return [*lines, f"Up to {self.job_count(None):,} jobs"]

    def stages(self, records: Records) -> Iterator[tuple[int, Iterator[Job]]]:
        yield self.job_count(None), (t.job for s in self.subjects for t in s.phoneme_trials(self.confusion_folds(s)))
        yield self.job_count(records), (job for subject in self.subjects for job in self._later_jobs(subject, records))

    def _later_jobs(self, subject: Subject, records: Records) -> list[Job]:
        """Fold by fold, so that a worker prepares each fold's features once."""
        place = {fold.name: place for place, fold in enumerate(subject.folds)}
        trials = sorted(self.trials(subject, records), key=lambda trial: place[trial.fold.name])
        earlier = {trial.job.key for trial in subject.phoneme_trials(self.confusion_folds(subject))}
        return [trial.job for trial in trials if trial.job.key not in earlier]

    def tables(self, records: Records) -> Iterator[Table]:
        self._left_out.clear()
        results: list[Sequence[object]] = []
        training: list[Sequence[object]] = []
        confusions: dict[Subject, NDArray[np.int64]] = {}

        def utterance_rows() -> Iterator[Sequence[object]]:
            for subject in self.subjects:
                for trial in self.trials(subject, records):
                    if (record := records(trial.job.key)) is not None:
                        job = (subject.name, trial.units, trial.size, trial.fold.name)
                        results.append((*job, *scored(*np.sum(record["words"], axis=0).tolist())))
                        lists = (" ".join(map(str, record[name])) for name in ("untrained", "log_likelihoods"))
                        training.append((*job, record["examples"], record["least_examples"], *lists))
                        if "confusions" in record:
                            confusions[subject] = np.add(confusions.get(subject, 0), record["confusions"])
                        yield from ((*job, *row) for row in self._utterances(subject, trial.fold, record))

        yield "utterances.csv", _UTTERANCE_COLUMNS, utterance_rows()
        yield "training.csv", _TRAINING_COLUMNS, training
        yield "results.csv", RESULT_COLUMNS, results
        yield "lexicon.csv", ("speaker", "word", "phonemes"), self._lexicon_rows()
        yield "named-maps.csv", ("speaker", "map", "class", "phoneme", "covered"), self._named_map_rows()
        columns = ("speaker", "size", "class", "phoneme", *(["fold"] if self.recipe.maps.source == "training" else []))
        yield "maps.csv", columns, (row[: len(columns)] for row in self._map_rows(records))
        yield "merges.csv", ("speaker", "fold", "size", "left", "right", "q"), self._merge_rows(records)
        for subject, counts in confusions.items():
            rows = ((phoneme, *row) for phoneme, row in zip(subject.phonemes, counts.tolist(), strict=True))
            yield f"confusions/{file_name(subject.name)}.csv", ("", *subject.phonemes), rows

    def left_out(self) -> Iterator[tuple[str, str, str, int]]:
        return ((*cause, jobs) for cause, jobs in sorted(self._left_out.items()))

    def _utterances(self, subject: Subject, fold: Fold, record: dict[str, Any]) -> Iterator[Sequence[object]]:
        utterances, words = subject.speaker.utterances, subject.vocabulary.words
        self._left_out.update((subject.name, utterances[fold.train[i]].name, _TOO_SHORT) for i in record["too_short"])
        self._left_out.update((subject.name, utterances[fold.test[i]].name, _NO_PATH) for i in record["no_path"])
        for u, counts, units, read in zip(
            fold.test, record["words"], record["units"], record["hypotheses"], strict=True
        ):
            hypothesis = " ".join([words[word] for word in read])
            yield utterances[u].name, *counted(*counts), sum(units[:3]), units[0], units[3], hypothesis

    def _lexicon_rows(self) -> Iterator[Sequence[object]]:
        for subject in self.subjects:
            for number, word in enumerate(subject.vocabulary.words):
                yield from ((subject.name, word, " ".join(said)) for said in subject.vocabulary.say(number))

    def _named_map_rows(self) -> Iterator[Sequence[object]]:
        for subject in self.subjects:
            for name, given in self.named_maps.items():
                whole, uncovered = given.completed(subject.phonemes)
                yield from ((subject.name, name, *row, int(row[1] not in uncovered)) for row in whole.rows())

    def _trees(self, records: Records) -> Iterator[tuple[Subject, str, Tree]]:
        for subject in self.subjects:
            for fold in subject.folds if self.recipe.maps.source == "training" else [None]:
                if self.clustered_sizes(subject, None) and (tree := subject.tree(fold, records)):
                    yield subject, fold.name if fold else "", tree

    def _map_rows(self, records: Records) -> Iterator[Sequence[object]]:
        for subject, fold, tree in self._trees(records):
            for size in self.clustered_sizes(subject, records):
                yield from ((subject.name, size, *row, fold) for row in tree.map(size).rows())

    def _merge_rows(self, records: Records) -> Iterator[Sequence[object]]:
        for subject, fold, tree in self._trees(records):
            yield from ((subject.name, fold, m.size, " ".join(m.left), " ".join(m.right), m.q) for m in tree.merges)


def map_name(source: str | Path) -> str:
    return source.stem if isinstance(source, Path) else source
