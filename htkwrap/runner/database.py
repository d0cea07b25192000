"""What the SQLite files of a run folder share."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.runner.manifest import later_format

MAX_FOLDER_BYTES = 470
"""SQLite opens no file whose full path, with its journal's suffix, is over 512 bytes."""


def check_path(run_folder: Path) -> None:
    if (size := len(os.fsencode(run_folder.resolve()))) > MAX_FOLDER_BYTES:
        raise HtkwrapError(
            f"{run_folder}: its full path has {size:,} bytes; the limit for a run folder is {MAX_FOLDER_BYTES}. "
            "Choose a shorter path, or move the folder to one."
        )


def connect(path: Path, **options: Any) -> sqlite3.Connection:
    """For a file in a subfolder of a run folder. Its schema can call no function with side effects."""
    check_path(path.parents[1])
    connection = sqlite3.connect(path, **options)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def is_new(connection: sqlite3.Connection, path: Path, version: int) -> bool:
    """Whether the tables have yet to be made. A file of another version is refused."""
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found not in (0, version):
        raise later_format(path, found, version)
    return not found
