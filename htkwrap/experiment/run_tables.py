"""A run folder's manifest and tables, opened for reading. pandas is imported only when a table is read."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import as_typed_cell, read_own_table
from htkwrap.formats.text import file_name
from htkwrap.runner.manifest import MANIFEST, damaged, not_a_run, read_manifest
from htkwrap.runner.old_tables import find_cut_table

if TYPE_CHECKING:
    import pandas as pd

Rows = Iterable[Sequence[object]]
Tables = dict[str, tuple[Sequence[str], Rows]]
"""By its place in the run folder, each table's columns and rows."""

CHOSEN = "chosen.csv"
FOUND_MAPS, LIKELIHOOD_MERGES, FINAL_MAPS = "found-maps.csv", "likelihood-merges.csv", "final-maps.csv"
JOB = ("speaker", "units", "size", "fold")
COUNTS = ("n", "hits", "deletions", "substitutions", "insertions")
_WHOLE = "size unit_n unit_hits unit_insertions examples least_examples stretched states mixtures chosen covered"
_FRACTIONS = ("correctness", "accuracy", "chance", "q", "cost", "scale", "penalty")
_TYPES = dict.fromkeys((*COUNTS, *_WHOLE.split()), "int64")


def confusions_name(speaker: str, point: int | None) -> str:
    """``point`` counts a grid's points from 1."""
    return f"confusions/{f'{point}/' if point else ''}{file_name(speaker)}.csv"


class RunTables:
    """A run folder. In a grid, ``point`` has the values chosen by ``at``, and tables keep only their rows."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.point: dict[str, str] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RunTables) and (self.folder, self.point) == (other.folder, other.point)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __hash__(self) -> int:
        return hash(self.folder)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r}){f'.at({self.point})' if self.point else ''}"

    @property
    def manifest(self) -> dict[str, Any]:
        if not (manifest := read_manifest(self.folder)):
            raise not_a_run(self.folder)
        if not {"study", "engine", "recipe", "state", "jobs"} <= manifest.keys():
            raise damaged(self.folder)
        return manifest

    @property
    def points(self) -> list[dict[str, str]]:
        """The grid's points that agree with ``point``, as typed. Empty with no grid, or once every key is chosen."""
        grid = self.manifest["recipe"].get("grid", {})
        every = [dict(zip(grid, names, strict=True)) for names in product(*grid.values())]
        return [point for point in every if self.point.items() < point.items()]

    def at(self, point: Mapping[str, object]) -> Self:
        """The run at these values of the grid's keys."""
        from htkwrap.recipe.shaping import as_typed

        grid, narrowed = self.manifest["recipe"].get("grid", {}), copy(self)
        narrowed.point = self.point | {key: as_typed(value) for key, value in point.items()}
        for key, name in narrowed.point.items():
            if name not in grid.get(key, ()):
                found = "; ".join(f"{key}: {', '.join(names)}" for key, names in grid.items()) or "nothing"
                raise HtkwrapError(f"{self.folder}: its grid has no {key}={name}. It has {found}.")
        return narrowed

    @property
    def settings(self) -> dict[str, Any]:
        """By dotted key, such as ``model.mixtures``, the settings that had a say in the results."""
        from htkwrap.recipe.studies import settings_in_effect

        recipe, video = self.manifest["recipe"], (self.folder / "tracking.csv").exists()
        if self.points:
            open_keys = {key: list(names) for key, names in recipe["grid"].items() if key not in self.point}
            return settings_in_effect(recipe, video) | self.point | open_keys
        return settings_in_effect(self.recipe, video)

    @property
    def recipe(self) -> dict[str, Any]:
        """The recipe with every default filled in. In a grid, it is the chosen point's."""
        found = self.manifest["points"][number - 1] if (number := self._number) else self.manifest["recipe"]
        return {"preset": "classic", **found}  # format 1 knew no other

    @property
    def seed(self) -> int:
        return self.manifest["recipe"]["seed"]

    @property
    def unseen_speakers(self) -> bool:
        """Whether the tested speakers were left out of training. Where the manifest can't tell, the folds do."""
        if (stated := self.manifest.get("unseen_speakers")) is not None and (stated or not self.point):
            return bool(stated)
        trained, tested = self.folds("train"), self.folds("test")
        return bool(trained and tested) and not any(trained.get(name, set()) & own for name, own in tested.items())

    @property
    def crop_features(self) -> str:
        """``DCT`` or ``PCA`` if the corpus is of pictures of the mouth, and otherwise empty."""
        recipe = self.recipe
        is_crops = recipe["corpus"].get("crops") or self.manifest.get("clips") == "crops"
        return recipe["crops"]["features"].upper() if is_crops and self.streams != "audio" else ""

    @property
    def streams(self) -> str:
        """What was recognised: ``video``, ``audio`` or ``both``."""
        return self.recipe.get("streams") or ("audio" if self.manifest.get("clips") == "audio" else "video")

    @property
    def folds_name(self) -> str:
        """The run's own table of folds, which has another name if it read a ``folds.csv`` from its folder."""
        return "folds-used.csv" if "folds-used.csv" in self.manifest.get("tables", ()) else "folds.csv"

    def folds(self, role: str) -> dict[str, set[str]]:
        """By speaker, the folds in which some utterance of theirs has the role ``train`` or ``test``."""
        table, found = self.table(self.folds_name, "speaker", "fold", "role"), defaultdict(set)
        for speaker, fold in table.loc[table["role"] == role, ["speaker", "fold"]].drop_duplicates().to_numpy():
            found[speaker].add(fold)
        return dict(found)

    def table(self, name: str, *needed: str) -> "pd.DataFrame":
        """A table with its numbers as numbers. One that is not written yet is empty, with the ``needed`` columns."""
        import pandas as pd

        if not (path := self.folder / name).is_file():
            if not read_manifest(self.folder):
                raise not_a_run(self.folder)
            return pd.DataFrame(columns=list(needed))
        try:
            types = defaultdict(lambda: "object", _TYPES)
            table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values={"chance": [""]}, index_col=False)
            if missing := [column for column in needed if column not in table]:
                raise KeyError(missing[0])
            for column in table.columns.difference(list(_TYPES)):
                if column in _FRACTIONS:  # the parser of pandas 2 may change the last digit
                    table[column] = table[column].astype(float)
                elif any(cell[:1] == "'" for cell in table[column].unique()):
                    table[column] = table[column].map(as_typed_cell)
            for key, value in self.point.items():
                table = table[table[key] == value]
        except (KeyError, ValueError, TypeError, OverflowError) as error:
            raise self.not_as_written(name, f"{error} is missing" if isinstance(error, KeyError) else error) from None
        return table.reset_index(drop=True)

    def rows(self, name: str, *columns: str) -> list[tuple[Any, ...]]:
        """Some columns of a table."""
        table = self.table(name, *columns)
        return list(zip(*(table[column].tolist() for column in columns), strict=True))

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each test of an utterance: its counts, its ``reference`` and the ``hypothesis`` that was read."""
        if (name := self._scores_name) == "trials.csv":
            table = self.table(name, "speaker", "fold", "utterance", "task", "features", "level", "answer", *COUNTS)
            table = table.rename(columns={"answer": "hypothesis"})
        else:
            table = self.table(name, *JOB, "utterance", *COUNTS, "unit_n", "unit_hits", "hypothesis")
            said = self.table("transcripts.csv", "speaker", "utterance", "words").rename(columns={"words": "reference"})
            table = table.merge(said, how="left")
        return table

    def confusions(self, speaker: str) -> "pd.DataFrame":
        """Counts of true phoneme (row) recognised as phoneme (column), over the test folds. Empty if there are none."""
        import pandas as pd

        if not (path := self.folder / (name := confusions_name(speaker, self._number))).is_file():
            return pd.DataFrame()
        try:
            rows = {row.pop(next(iter(row))): row for row in read_own_table(path)}
            return pd.DataFrame([[int(row[read]) for read in rows] for row in rows.values()], list(rows), list(rows))
        except (KeyError, ValueError, csv.Error) as error:
            raise self.not_as_written(name, error) from None

    @property
    def files(self) -> list[Path]:
        """The manifest and the tables, which a report reads."""
        return [self.folder / name for name in (MANIFEST, *self.manifest.get("tables", []))]

    def verify(self) -> None:
        """Refuse a table that is missing or changed. If no hashes were kept, check the tables against each other."""
        outputs = Outputs(self.folder, "results")
        for name in self.manifest.get("tables", []):
            path = self.folder / name
            if name.endswith(".csv") and not name.startswith("folds") and not outputs.is_ours(path):
                if not path.exists():
                    raise self.not_as_written(name, "it is missing")
                if path in outputs.files:
                    raise self.not_as_written(name, "it has been changed or cut off")
        unhashed, state = self.manifest["format"] == 1 or not outputs.files, self.manifest["state"]
        if unhashed and state == "finished" and (cut := find_cut_table(self.folder, self.manifest.get("tables", []))):
            raise self.not_as_written(cut, "it has been cut off")
        if unhashed and state != "running":
            names = self._scores_name, "results.csv"
            sums = [self.table(name, "n")["n"].sum() for name in names]
            if sums[0] != sums[1]:
                raise self.not_as_written(names[int(sums[1] < sums[0])], "it lacks rows that the other scores have")

    def not_as_written(self, name: str, found: object) -> HtkwrapError:
        return HtkwrapError(
            f"{self.folder / name}: is not as htkwrap wrote it ({found}). Repeat `htkwrap run`, which writes it again "
            "from the jobs' records. If you have edited it, move it away first."
        )

    @property
    def _scores_name(self) -> str:
        return "trials.csv" if (self.folder / "trials.csv").is_file() else "utterances.csv"

    @property
    def _number(self) -> int:
        """The number of the chosen point of the grid, counted from 1. It is 0 with no grid."""
        if self.points:
            raise HtkwrapError(f"{self.folder}: holds a grid. Choose a point first, as in run.at({self.points[0]}).")
        return RunTables(self.folder).points.index(self.point) + 1 if self.point else 0
