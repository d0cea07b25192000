"""The names in a run folder that every layer needs, its manifest, and which of its files are htkwrap's own."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import Outputs, is_inside
from htkwrap.formats.text import read_text

FORMAT = 2
MANIFEST, PAGE, SUMMARY = "manifest.json", "report.html", "summary.json"
STATE = "htkwrap-state"
"""The folder that holds the lock and the records. Making it is what turns a folder into a run folder."""
LOCK, VIDEO_CACHE = f"{STATE}/lock", f"{STATE}/video"
OLD_RECORDS = "has_format_1_records"
"""A key of the manifest, which is true in a folder that was first written in format 1."""

_UNLISTED = (
    *("tracking.csv", "aam/*", "features/*/*.htk", "viewers/folds.csv", "viewers/exported-*.csv"),
    *("viewers/groups/*/*.html", "viewers/groups/*/*.m3u", "viewers/groups/*/clips/*"),
)
"""What format 1 wrote without listing it anywhere."""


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
    if found not in range(1, FORMAT + 1):
        raise later_format(path, found, FORMAT)
    return _with_todays_keys(manifest)


def _with_todays_keys(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had ``segments.speakers`` for ``model.speakers``."""
    with suppress(KeyError, TypeError, AttributeError):
        manifest["recipe"]["model"]["speakers"] = manifest["recipe"]["segments"].pop("speakers")
    return manifest


def has_old_records(manifest: dict[str, Any]) -> bool:
    return manifest.get("format") == 1 or bool(manifest.get(OLD_RECORDS))


def folder_outputs(folder: Path, force: bool = False, inputs: Iterable[Path] = ()) -> Outputs:
    """The files that htkwrap wrote in a run folder or a comparison.

    Format 1 kept no ledger, so there the files that it always replaced are taken for ours.
    """
    answers = [*folder.glob("viewers/answers.sqlite"), *folder.glob("viewers/*.json")]
    outputs, listing = Outputs(folder, "results", force, [*inputs, *answers]), folder / ".report-files"
    if not outputs.files and (has_old_records(manifest := read_manifest(folder)) or not manifest):
        names = [*manifest.get("tables", [])]
        names += [PAGE, *read_text(listing).splitlines()] if listing.is_file() else []
        unlisted = [path for pattern in _UNLISTED for path in folder.glob(pattern)] * (folder / STATE).is_dir()
        outputs.adopt([*(folder / name for name in names if is_inside(name)), *unlisted])
        listing.unlink(missing_ok=True)
    return outputs


def is_of_report(name: Path) -> bool:
    """Whether a file in a run folder, by its path from there, is one of the report's."""
    return name.parts[0] in (PAGE, SUMMARY, "figures", "tables")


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
