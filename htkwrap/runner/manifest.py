"""The names in a run folder that every layer needs, and the one reader of its manifest."""

import json
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text

FORMAT = 1
MANIFEST = "manifest.json"
STATE = "htkwrap-state"
"""The folder that holds the lock and the records. Making it is what turns a folder into a run folder."""
LOCK = f"{STATE}/lock"


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty if the run has not written one yet."""
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        manifest = json.loads(read_text(path))
        found = manifest["format"]
    except json.JSONDecodeError as error:
        raise damaged(folder, error) from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise damaged(folder) from None
    if found != FORMAT:
        raise later_format(path, found, FORMAT)
    return manifest


def not_a_run(folder: Path) -> HtkwrapError:
    found = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
    return HtkwrapError(f"{folder}: is not a run folder: {found}. Give the folder that `htkwrap run --out` named.")


def damaged(folder: Path, syntax: json.JSONDecodeError | None = None) -> HtkwrapError:
    found = f", line {syntax.lineno}: is not JSON ({syntax.msg}). It" if syntax else ":"
    return HtkwrapError(
        f"{folder / MANIFEST}{found} is damaged, or is not the manifest of a run. "
        "If this is not a run folder, give another; if it is, delete that file and repeat `htkwrap run`."
    )


def later_format(path: Path, found: object, known: int) -> HtkwrapError:
    return HtkwrapError(f"{path}: has format {found}, and this htkwrap reads up to {known}. Upgrade htkwrap.")
