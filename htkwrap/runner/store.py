"""Jobs' records and saved models, in one SQLite file that only the coordinator opens."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from htkwrap.errors import HtkwrapError
from htkwrap.runner.database import connect, is_new

MAX_SAVED_BYTES = 200_000_000
_VERSION = 1
# An exclusive write-ahead log needs no shared memory, so it works on network file systems, and no sync a job.
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
"""
_TABLES = f"""
BEGIN;
CREATE TABLE records (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE saved (key TEXT PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_SPARE = "SELECT key, length(data) FROM saved WHERE key NOT IN pinned ORDER BY rowid"


def cannot_write(path: Path, cause: object) -> HtkwrapError:
    return HtkwrapError(
        f"{path}: can't be written: {cause}. If the disk or your quota is full, make room and run the same "
        "command again: finished jobs are kept."
    )


class Store:
    """Safe to use from several threads.

    Saved models that this run has not asked for are spare, and give way to new ones, the oldest first. With
    ``keep_all``, those that it saves or asks for are pinned, and are never spare again.
    """

    def __init__(self, path: Path, keep_all: bool) -> None:
        self._path, self._keep_all = path, keep_all
        self._lock = threading.Lock()
        with self._using():
            self._db = connect(path, check_same_thread=False)
            try:
                self._db.executescript(_SETUP)
                if is_new(self._db, path, _VERSION):
                    self._db.executescript(_TABLES)
                self._db.execute("CREATE TABLE IF NOT EXISTS pinned (key TEXT PRIMARY KEY)")
                self._saved_bytes = self._db.execute("SELECT total(length(data)) FROM saved").fetchone()[0]
                self._spare: dict[str, int] = dict(self._db.execute(_SPARE))
                self._spare_bytes = sum(self._spare.values())
            except BaseException:
                self._db.close()
                raise

    def __contains__(self, key: str) -> bool:
        return self._one("SELECT 1 FROM records WHERE key = ?", key) is not None

    def record(self, key: str) -> dict[str, Any] | None:
        text = self._one("SELECT json FROM records WHERE key = ?", key)
        return None if text is None else json.loads(text)

    def saved(self, reuse_key: str) -> bytes | None:
        return self._one("SELECT data FROM saved WHERE key = ?", reuse_key)

    def want(self, reuse_key: str) -> None:
        """Hold on to these models, if they are here."""
        with self._using(), self._db:
            if reuse_key in self._spare:
                self._spare_bytes -= self._spare.pop(reuse_key)
                self._pin(reuse_key)

    @property
    def room_bytes(self) -> float:
        """How much more may be saved."""
        return float("inf") if self._keep_all else MAX_SAVED_BYTES - self._saved_bytes + self._spare_bytes

    def add(self, key: str, record_json: str, reuse_key: str | None, saved: bytes | None) -> None:
        """Store a job's outcome, whole or not at all."""
        with self._using(), self._db:
            self._db.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (key, record_json))
            if reuse_key is not None and saved is not None and len(saved) <= self.room_bytes:
                added = self._db.execute("INSERT OR IGNORE INTO saved VALUES (?, ?)", (reuse_key, saved)).rowcount
                self._saved_bytes += added * len(saved)
                self._pin(reuse_key)
                while self._saved_bytes > MAX_SAVED_BYTES and not self._keep_all:
                    self._drop(next(iter(self._spare)))

    def close(self) -> None:
        with self._using():
            self._db.close()

    def _pin(self, reuse_key: str) -> None:
        if self._keep_all:
            self._db.execute("INSERT OR IGNORE INTO pinned VALUES (?)", (reuse_key,))

    def _drop(self, reuse_key: str) -> None:
        self._db.execute("DELETE FROM saved WHERE key = ?", (reuse_key,))
        size = self._spare.pop(reuse_key)
        self._saved_bytes -= size
        self._spare_bytes -= size

    def _one(self, query: str, key: str) -> Any:
        with self._using():
            rows = self._db.execute(query, (key,)).fetchall()
        return rows[0][0] if rows else None

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.OperationalError as error:
            raise cannot_write(self._path, error) from None
        except sqlite3.DatabaseError as error:
            raise HtkwrapError(f"{self._path}: is damaged ({error}). Delete it to run every job again.") from None
