"""A run's results, its report, and comparisons of runs."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from htkwrap.api.arguments import Paths, as_paths
from htkwrap.api.collecting import rarely_collecting
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.run_tables import RunTables
from htkwrap.runner.manifest import PAGE, SUMMARY

if TYPE_CHECKING:
    import pandas as pd

    from htkwrap.recogniser.recogniser import Recogniser
    from htkwrap.report.answers import Answers
    from htkwrap.report.page import Page
    from htkwrap.runner.status import Status
    from htkwrap.visemes.maps import VisemeMap


class Run(RunTables):
    """The results in a run folder. ``Run("runs/first")`` reads an earlier run's."""

    @property
    def report(self) -> Path:
        return self.folder / PAGE

    @property
    def headline(self) -> str:
        """The report's finding, after any warnings that stand above it."""
        if not self.point:
            with suppress(OSError, ValueError, KeyError):
                return json.loads((self.folder / SUMMARY).read_bytes())["headline"]
        return self._page().headline

    @property
    def results(self) -> list[dict[str, Any]]:
        """The rows of ``results.csv``, with counts and scores as numbers."""
        return self.table("results.csv").to_dict("records")

    @property
    def comparisons(self) -> "pd.DataFrame":
        """Each difference that the report tests, ``first`` less ``second``, with its 95% interval and corrected p."""
        import pandas as pd

        rows = [
            (*each[:4], each.estimate.value, each.estimate.low, each.estimate.high, each.p)
            for each in self._page().differences()
        ]
        return pd.DataFrame(rows, columns=["scope", "first", "second", "measure", "difference", "low", "high", "p"])

    @property
    def maps(self) -> "pd.DataFrame":
        """A row for each phoneme of each map that was tried. ``fold`` is empty where all folds share the map."""
        import pandas as pd

        from htkwrap.report.map_files import swept_maps

        keys = ["speaker", "units", "size", "fold", "class", "phoneme", *self.manifest["recipe"].get("grid", ())]
        named = self.table("named-maps.csv").rename(columns={"map": "units"})
        if len(named):
            named["size"] = named.groupby(["speaker", "units", *keys[6:]])["class"].transform("nunique")
        found = [table.reindex(columns=keys, fill_value="") for table in (swept_maps(self), named) if len(table)]
        return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=keys)

    def confusions(self, speaker: str | None = None) -> "pd.DataFrame":
        """Counts of true phoneme (row) recognised as phoneme (column), of one speaker or summed over all."""
        from htkwrap.corpus.splits import POOLED

        speakers = [*self.table("results.csv", "speaker")["speaker"].unique().tolist(), POOLED]
        own = [
            matrix for name in ([speaker] if speaker else speakers) if len(matrix := super(Run, self).confusions(name))
        ]
        if not own:
            raise HtkwrapError(f"{self.folder}: has no phoneme confusions of {speaker or 'any speaker'}.")
        total = own[0]
        for matrix in own[1:]:
            total = total.add(matrix, fill_value=0).fillna(0).astype(int)
        return total

    @property
    def answers(self) -> "Answers":
        """What a sweep's report says of its maps: the fewest classes that will do, and what such maps are like."""
        from htkwrap.report.analysis import analyse_run
        from htkwrap.report.answers import questions_of
        from htkwrap.report.map_files import read_maps

        analysis = analyse_run(self) if self.recipe["study"] == "viseme-sweep" else None
        if not (questions := analysis and questions_of(self, analysis, read_maps(self))):
            raise HtkwrapError(f"{self.folder}: has no answers about maps. They need a sweep whose sizes have all run.")
        return questions.answers()

    def final_map(self, size: int | None = None, *, method: str | None = None) -> "VisemeMap":
        """A map that was found from all the run's utterances. By default it is the one that the report puts forward."""
        from htkwrap.report.answers import final_map

        if size is None:
            answers = self.answers
            size, method = answers.size, method or answers.method
        if not (found := final_map(self, _units_of(method, self.recipe), size)):
            raise HtkwrapError(
                f"{self.folder}: has no final map of {size} classes. Add it to maps.sizes, and run again."
            )
        return found

    def map(
        self, units: int | str, *, method: str | None = None, speaker: str | None = None, fold: object = None
    ) -> "VisemeMap":
        """The map of this many classes, or of this name. Give the speaker and the fold where the run has several."""
        from htkwrap.report.map_files import map_from_rows

        recipe = self.manifest["recipe"] if self.points else self.recipe
        named = {"units": units} if isinstance(units, str) else {"units": _units_of(method, recipe), "size": units}
        table, keys = self.maps, ["speaker", "units", "size", "fold", *self.manifest["recipe"].get("grid", ())]
        table = table.assign(fold=table["fold"].replace("", str(fold))) if fold is not None else table
        maps = [(dict(zip(keys, values, strict=True)), rows) for values, rows in table.groupby(keys, sort=False)]
        return map_from_rows(self._only("map", maps, speaker=speaker, fold=fold, **named))

    def model(
        self,
        fold: object = None,
        *,
        speaker: str | None = None,
        units: str | None = None,
        size: int | None = None,
        features: str | None = None,
    ) -> "Recogniser":
        """The recogniser that a fold tested. The corpus is read again, and models that were not kept are trained again.

        Without ``units`` and ``size`` it is that of the study's first units; a ``size`` alone means the first method's.
        ``features`` is ``full`` by default, if the run tried them. Adaptively trained models need a ``speaker``.
        """
        from htkwrap.experiment.fitting import recogniser_of, reopened
        from htkwrap.studies.registry import STUDIES

        grid, store = reopened(self, STUDIES[self.manifest["study"]])
        results = grid.experiments[0].results
        units = units or (results[0].units if size is None and results else _units_of(None, self.recipe))
        features = features or min((r.condition.examples.feature_set for r in results), default=None)
        found = [
            (
                {
                    "speaker": name,
                    "fold": r.split.name,
                    "units": r.units,
                    "size": r.size,
                    "features": r.condition.examples.feature_set,
                },
                (r, name),
            )
            for r in results
            for name in grid.experiments[0].readers(r, speaker)
        ]
        result, speaker = self._only(
            "model", found, speaker=speaker, fold=fold, units=units, size=size, features=features
        )
        if result.job.key not in store:
            raise HtkwrapError(
                f"{self.folder}: that fold has not run, or its inputs have changed. Repeat `htkwrap run`."
            )
        return recogniser_of(grid, result, store.saved(result.job.reuse_key or ""), speaker)[0]

    def _page(self) -> "Page":
        """The report needs plain ``RunTables``, whose ``confusions`` gives an empty table where ours raises."""
        from htkwrap.report.build import page_of

        return page_of(RunTables(self.folder).at(self.point))

    def _only(self, noun: str, found: list[tuple[dict[str, Any], Any]], **wanted: object) -> Any:
        """The one item whose keys have the wanted values. If there are several, the error names a key to give."""
        asked = {key: str(value) for key, value in wanted.items() if value is not None}
        fitting = [(keys, item) for keys, item in found if all(str(keys[key]) == value for key, value in asked.items())]
        if len(fitting) == 1:
            return fitting[0][1]
        if not fitting:
            raise HtkwrapError(f"{self.folder}: has no {noun} with {asked}.")
        key = next(key for key in fitting[0][0] if len({keys[key] for keys, _ in fitting}) > 1)
        values = ", ".join(dict.fromkeys(str(keys[key]) for keys, _ in fitting))
        raise HtkwrapError(f"{self.folder}: has {len(fitting)} such {noun}s. Say which {key}: {values:.200}.")


def _units_of(method: str | None, recipe: dict[str, Any]) -> str:
    """What results call a method's maps. The default is the run's first method, which is the paper's if it ran."""
    from htkwrap.recipe.studies import UNITS_OF_METHOD, map_series

    if method is None:
        return map_series(recipe["maps"].get("methods", ["confusions"]))[0]
    if method not in (*UNITS_OF_METHOD, *UNITS_OF_METHOD.values()):
        raise HtkwrapError(f"There is no method {method!r}. Choose from {', '.join(UNITS_OF_METHOD)}.")
    return UNITS_OF_METHOD.get(method, method)


def status(folder: str | Path) -> "Status":
    """A run's state, progress and failures, also while it runs."""
    from htkwrap.runner.status import read_status

    return read_status(folder)


@rarely_collecting()
def build_report(folder: str | Path, *, force: bool = False, column_figures: bool = False) -> Path:
    """Build a run folder's report, and return its page. ``column_figures`` adds figures of one column's width."""
    from htkwrap.report import build

    return build.build_report(Path(folder), force, column_figures)


@rarely_collecting()
def compare(
    folders: Paths, out: str | Path = "comparison", *, force: bool = False, column_figures: bool = False
) -> Path:
    """Compare runs, or their folders, with the first of them, and return the page."""
    from htkwrap.report.comparison import compare_runs

    return compare_runs(as_paths(folders), Path(out), force, column_figures)
