"""The study of "Finding phonemes": recognise with phonemes, cluster their confusions, and try every map."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Corpus, Fold
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.schema import Recipe
from htkwrap.studies.protocol import Records
from htkwrap.studies.sentences import SentenceStudy
from htkwrap.studies.subject import Subject, Tree, Trial


class VisemeSweep(SentenceStudy):
    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        if recipe.model.units != "phonemes" or recipe.model.start_from is not None:
            raise HtkwrapError("model.units and model.start_from are for `study: recognition`; a sweep uses `maps`.")
        super().__init__(recipe, corpus, [*recipe.maps.published, *recipe.maps.files])
        if recipe.maps.across_speakers and len(self.subjects) < 2:
            raise HtkwrapError("maps.across_speakers needs at least two speakers.")
        for subject in self.subjects:
            subject.check_size(max(self.clustered_sizes(subject, None), default=0), "maps")

    @staticmethod
    def needs_classes(recipe: Recipe) -> bool:
        return bool(recipe.maps.sizes or recipe.maps.across_speakers)

    def trials(self, subject: Subject, records: Records) -> list[Trial]:
        return [
            *subject.phoneme_trials(subject.folds),
            *self._clustered_trials(subject, records),
            *self._named_trials(subject),
            *self._trials_across_speakers(subject, records),
        ]

    def confusion_folds(self, subject: Subject) -> list[Fold]:
        return list(dict.fromkeys([*subject.folds, *super().confusion_folds(subject)]))

    def clustered_sizes(self, subject: Subject, records: Records | None) -> Sequence[int]:
        """``all`` runs up to the number of phonemes that every fold recognised, so that the folds pair up."""
        sizes = self.recipe.maps.sizes
        if sizes == "all":
            trees = [subject.tree(fold, records) for fold in subject.folds] if records else []
            largest = min((tree.largest for tree in trees if tree), default=len(subject.phonemes))
            sizes = tuple(range(2, largest + 1))
        return sorted({*sizes, *self.recipe.maps.across_speakers}, reverse=True)

    def trial_count(self, subject: Subject, records: Records | None) -> int:
        borrowed = len(set(self.recipe.maps.across_speakers)) * len(self.subjects)
        return len(subject.folds) * (len(self.clustered_sizes(subject, records)) + len(self.named_maps) + borrowed)

    def _clustered_trials(self, subject: Subject, records: Records) -> Iterator[Trial]:
        sizes = self.clustered_sizes(subject, records)
        trees = [(fold, tree) for fold in subject.folds if sizes and (tree := subject.tree(fold, records))]
        return (subject.trial("clustered", size, fold, [tree.map(size)]) for size in sizes for fold, tree in trees)

    def _named_trials(self, subject: Subject) -> Iterator[Trial]:
        for name, given in self.named_maps.items():
            whole, _ = given.completed(subject.phonemes)
            yield from (subject.trial(name, len(whole), fold, [whole]) for fold in subject.folds)

    def _trials_across_speakers(self, subject: Subject, records: Records) -> Iterator[Trial]:
        """The paper's future work. Other speakers' maps come from all their folds, none of which is tested here."""
        sizes = sorted(set(self.recipe.maps.across_speakers), reverse=True)
        others = [other for other in self.subjects if other is not subject and sizes]
        trees = {f"map of {other.name}": [other.tree(None, records)] * len(subject.folds) for other in others}
        if others:
            trees["map of all speakers"] = self._joint_trees(subject, others, records)
        for name, by_fold in trees.items():
            for size in sizes:
                for fold, tree in zip(subject.folds, by_fold, strict=True):
                    if tree:
                        yield subject.trial(name, size, fold, [tree.map(size).completed(subject.phonemes)[0]])

    def _joint_trees(self, subject: Subject, others: list[Subject], records: Records) -> list[Tree | None]:
        """For each fold, the clustering of its own confusions added to all the other speakers'."""
        phonemes = tuple(sorted({phoneme for each in self.subjects for phoneme in each.phonemes}))

        def over_all_phonemes(owner: Subject, fold: Fold | None) -> NDArray[np.int64] | None:
            if (confusions := owner.confusions(fold, records)) is None:
                return None
            places = [phonemes.index(phoneme) for phoneme in owner.phonemes]
            widened = np.zeros((len(phonemes),) * 2, np.int64)
            widened[np.ix_(places, places)] = confusions
            return widened

        theirs = [confusions for other in others if (confusions := over_all_phonemes(other, None)) is not None]
        if len(theirs) < len(others):
            return [None] * len(subject.folds)
        rest, own = np.sum(theirs, axis=0), (over_all_phonemes(subject, fold) for fold in subject.folds)
        return [None if each is None else Tree.of(each + rest, phonemes, self.vowels, self.recipe.seed) for each in own]
