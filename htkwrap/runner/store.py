"""Jobs' records and saved models: a file each, written whole or not at all, by the coordinator alone."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import file_name

MAX_SAVED_BYTES = 200_000_000


def as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"), default=lambda array: array.tolist())


def cannot_write(path: Path, cause: object) -> HtkwrapError:
    return HtkwrapError(
        f"{path}: can't be written: {cause}. If the disk or your quota is full, make room and run the same "
        "command again: finished jobs are kept."
    )


class Store:
    """Safe to use from several threads.

    Files in ``models/`` that this run has not asked for are spare, and the oldest are deleted to make room. With
    ``keep_all``, the models that it saves or asks for go to ``kept-models/``, from which nothing is deleted.
    """

    def __init__(self, folder: Path, keep_all: bool) -> None:
        self._records, self._models, self._kept = (folder / name for name in ("records", "models", "kept-models"))
        self._partial, self._keep_all, self._lock = folder / "partial", keep_all, threading.Lock()
        found = sorted((path.stat().st_mtime_ns, path.name, path.stat().st_size) for path in self._models.glob("*"))
        self._spare = {name: size for _, name, size in found}
        self._spare_bytes, self._wanted_bytes = sum(self._spare.values()), 0

    def __contains__(self, key: str) -> bool:
        return self._record_file(key).is_file()

    def get(self, key: str) -> dict[str, Any] | None:
        """What the job with this key returned, in this run or an earlier one."""
        try:
            return json.loads(self._record_file(key).read_bytes())
        except FileNotFoundError:
            return None
        except (ValueError, RecursionError):
            raise HtkwrapError(f"{self._record_file(key)}: is damaged. Delete it to run its job again.") from None

    def saved(self, reuse_key: str) -> bytes | None:
        with self._lock:
            paths = (folder / file_name(reuse_key) for folder in (self._models, self._kept))
            return next((path.read_bytes() for path in paths if path.is_file()), None)

    def want(self, reuse_key: str) -> None:
        """Hold on to these models, if they are here."""
        with self._lock:
            if (size := self._spare.pop(name := file_name(reuse_key), None)) is not None:
                self._spare_bytes -= size
                self._wanted_bytes += size
                if self._keep_all:
                    self._kept.mkdir(exist_ok=True)
                    (self._models / name).replace(self._kept / name)

    @property
    def room_bytes(self) -> float:
        """How much more may be saved."""
        return float("inf") if self._keep_all else MAX_SAVED_BYTES - self._wanted_bytes

    def save(self, reuse_key: str, saved: bytes) -> None:
        """Keep trained models, if there is room."""
        with self._lock:
            if len(saved) <= self.room_bytes:
                self._wanted_bytes += len(saved)
                while self._spare_bytes > self.room_bytes:
                    self._spare_bytes -= self._spare.pop(oldest := next(iter(self._spare)))
                    (self._models / oldest).unlink(missing_ok=True)
                self._write((self._kept if self._keep_all else self._models) / file_name(reuse_key), saved)

    def add(self, key: str, record_json: str) -> None:
        """Store a job's record, which marks it as done."""
        with self._lock:
            self._write(self._record_file(key), record_json.encode())

    def _record_file(self, key: str) -> Path:
        return self._records / f"{file_name(key)}.json"

    def _write(self, path: Path, content: bytes) -> None:
        """Synced before it gets its name, so that a power cut can't leave it half written."""
        try:
            path.parent.mkdir(exist_ok=True)
            with self._partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self._partial.replace(path)
        except OSError as error:
            self._partial.unlink(missing_ok=True)
            raise cannot_write(path, error.strerror) from None
