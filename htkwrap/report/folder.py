"""A run folder, opened for reading."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import read_own_table
from htkwrap.runner.manifest import damaged, not_a_run, read_manifest


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: dict[str, Any]

    @property
    def finished(self) -> bool:
        return self.manifest["state"] == "finished"

    @property
    def settings(self) -> dict[str, Any]:
        """The recipe's values by dotted key, such as ``model.mixtures``."""
        return dict(_flattened(self.manifest["recipe"]))

    @property
    def inputs(self) -> dict[str, str]:
        return dict(_flattened(self.manifest.get("inputs", {})))

    @property
    def seed(self) -> int:
        return self.manifest["recipe"]["seed"]

    @contextmanager
    def table(self, name: str) -> Iterator[Iterator[dict[str, str]]]:
        """The rows of a table, or none if the run has not written it.

        A missing column or a bad number met inside the block is reported as damage to that file.
        """
        path = self.folder / name
        try:
            yield read_own_table(path) if path.is_file() else iter(())
        except (KeyError, ValueError, csv.Error) as error:
            found = f"{error} is missing" if isinstance(error, KeyError) else error
            raise HtkwrapError(
                f"{path}: is not as htkwrap wrote it ({found}). Repeat `htkwrap run` to write it again."
            ) from None

    def rows(self, name: str, *columns: str) -> list[tuple[str, ...]]:
        """Some columns of a table, as text."""
        with self.table(name) as rows:
            return [tuple(row[column] for column in columns) for row in rows]


def open_run(folder: Path) -> Run:
    if not (manifest := read_manifest(folder)):
        raise not_a_run(folder)
    if not {"study", "engine", "recipe", "state", "jobs"} <= manifest.keys():
        raise damaged(folder)
    return Run(folder, manifest)


def _flattened(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
