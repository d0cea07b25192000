"""The run folder: one run at a time, and whole after a kill at any moment."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import LEDGER
from htkwrap.formats.text import listed, write_text
from htkwrap.recipe.running import KeepSettings
from htkwrap.runner.job import Job
from htkwrap.runner.lock import locked
from htkwrap.runner.manifest import LOCK, MANIFEST, OLD_RECORDS, STATE, has_old_records, read_manifest
from htkwrap.runner.status import Status
from htkwrap.runner.store import Store, cannot_write

_LEFT_BY_THE_SYSTEM = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", LEDGER}
_PARTIAL = f".partial-{'[0-9a-f]' * 12}*"  # as ``formats.text.replacing`` names them


class RunFolder:
    """Use ``RunFolder.open``."""

    def __init__(self, path: Path, keep: KeepSettings, store: Store, earlier_manifest: dict[str, Any]) -> None:
        self.path, self.keep, self.store = path, keep, store
        self.status = Status()
        self._earlier = earlier_manifest
        self.has_old_records = has_old_records(earlier_manifest)
        self._fields: dict[str, Any] = {}
        self._written = False

    @classmethod
    @contextmanager
    def open(cls, path: str | Path, keep: KeepSettings | None = None) -> Iterator["RunFolder"]:
        """Make or reopen a run folder, and hold its lock. The manifest gets its last state on the way out."""
        path, keep = Path(path).absolute(), keep or KeepSettings()
        _claim(path)
        with locked(path, LOCK):
            earlier = read_manifest(path)
            for partial in (*path.glob(_PARTIAL), *path.glob(f"*/{_PARTIAL}")):
                if partial.is_file():
                    partial.unlink()
            folder = cls(path, keep, Store(path / STATE, keep.models), earlier)
            try:
                yield folder
            except BaseException:
                with suppress(HtkwrapError):  # a full disk must not hide the first error
                    folder._end("failed" if folder.status.state == "failed" else "stopped")
                raise
            folder._end("finished" if folder.status.state == "running" else folder.status.state)

    def write_manifest(self, **fields: Any) -> None:
        """Write these fields, those given before in this run, and the format, state, jobs and failures.

        The state is ``running`` until a ``Runner`` has closed.
        """
        self._fields.update(fields)
        manifest = {**(self._fields or self._earlier), **self.status.as_manifest()}
        manifest |= {OLD_RECORDS: True} if self.has_old_records else {}
        try:
            write_text(self.path / MANIFEST, json.dumps(manifest, indent=1, default=str) + "\n")
        except OSError as error:
            raise cannot_write(self.path / MANIFEST, error.strerror) from None
        self._written = True

    def job_folder(self, job: Job) -> Path:
        words = re.findall(r"[A-Za-z0-9]+", f"{job.label[:60]} {job.key[:12]}")
        return self.path / "htk" / "-".join(words)

    def _end(self, state: str) -> None:
        self.status.state = state
        if self._written:
            self.write_manifest()


def _claim(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise HtkwrapError(f"{path}: is a file. A run needs a new or empty folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir()} - _LEFT_BY_THE_SYSTEM
        if names and not (path / STATE).is_dir():
            raise HtkwrapError(
                f"{path}: holds other files ({listed(names, 3)}) and has no {STATE}/, so it is not a run "
                "folder. Choose a new or empty folder."
            )
        (path / STATE).mkdir(exist_ok=True)
    except OSError as error:
        raise cannot_write(path, error.strerror) from None
