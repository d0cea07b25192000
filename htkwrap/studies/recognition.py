"""Train and test one choice of units."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast, get_args

from htkwrap.corpus.records import Corpus, Fold
from htkwrap.recipe.recogniser import PublishedMap
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.units import UnitChoice, make_units
from htkwrap.studies.protocol import JOB_COLUMNS, Records, Table
from htkwrap.studies.sentences import SentenceStudy, map_name
from htkwrap.studies.subject import Subject, Trial


class Recognition(SentenceStudy):
    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        self._stages = _stages(recipe)
        named = [s for s in self._stages if isinstance(s, Path) or (isinstance(s, str) and s in get_args(PublishedMap))]
        super().__init__(recipe, corpus, named)
        for subject in self.subjects:
            subject.check_size(max(self.clustered_sizes(subject, None), default=0), "model")

    @staticmethod
    def needs_classes(recipe: Recipe) -> bool:
        return any(isinstance(stage, int) for stage in _stages(recipe))

    def trials(self, subject: Subject, records: Records) -> list[Trial]:
        last = self._stages[-1]
        name, trials = "clustered" if isinstance(last, int) else map_name(last), []
        for fold in subject.folds:
            if choices := self.choices(subject, fold, records):
                size = len(make_units(choices[-1], subject.vocabulary, self.recipe.model).names)
                trials.append(subject.trial(name, size, fold, choices))
        return trials

    def choices(self, subject: Subject, fold: Fold, records: Records) -> list[UnitChoice]:
        """The units of each stage of training; empty until a clustered map is known."""
        choices: list[UnitChoice] = []
        for stage in self._stages:
            if isinstance(stage, int):
                if (tree := subject.tree(fold, records)) is None:
                    return []
                choices.append(tree.map(stage))
            elif map_name(stage) in self.named_maps:
                choices.append(self.named_maps[map_name(stage)].completed(subject.phonemes)[0])
            else:
                choices.append(cast(UnitChoice, stage))
        return choices

    def clustered_sizes(self, subject: Subject, records: Records | None) -> Sequence[int]:
        return [stage for stage in self._stages if isinstance(stage, int)]

    def trial_count(self, subject: Subject, records: Records | None) -> int:
        return len(subject.folds)

    def tables(self, records: Records) -> Iterator[Table]:
        yield from super().tables(records)
        if self.recipe.decoding.tune:
            rows = (
                (subject.name, trial.units, trial.size, trial.fold.name, *record["tuned"])
                for subject in self.subjects
                for trial in self.trials(subject, records)
                if (record := records(trial.job.key))
            )
            yield "tuning.csv", (*JOB_COLUMNS, "scale", "penalty"), rows


def _stages(recipe: Recipe) -> list[str | int | Path]:
    return [stage for stage in (recipe.model.start_from, recipe.model.units) if stage is not None]
