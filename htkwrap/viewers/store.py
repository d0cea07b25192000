"""The answers, in an SQLite file that only ever grows.

A row is on the disk before the call that adds it returns. Triggers refuse to change or delete one: a corrected
answer is a new revision.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.runner.manifest import later_format
from htkwrap.viewers.plan import Plan

FORMAT = 1
MAX_PATH_BYTES = 500
"""SQLite opens no file whose full path, with its journal's suffix, is over 512 bytes."""
_TABLES = {
    "plans": "digest TEXT PRIMARY KEY, plan TEXT NOT NULL",
    "sheets": "sheet TEXT PRIMARY KEY, phase TEXT NOT NULL",
    "viewings": "participant TEXT, phase TEXT, trial INTEGER, step INTEGER, time TEXT",
    "answers": """participant TEXT, phase TEXT, trial INTEGER, speaker TEXT, utterance TEXT, features TEXT,
        answer TEXT, scripted INTEGER, sheet TEXT, milliseconds INTEGER, revision INTEGER, time TEXT,
        PRIMARY KEY (participant, phase, trial, revision)""",
}


class Answer(NamedTuple):
    """``trial`` counts from 1. ``answer`` is as typed, or the choice; empty for none. ``sheet`` names a group test."""

    participant: str
    phase: str
    trial: int
    speaker: str
    utterance: str
    features: str
    answer: str
    scripted: bool
    sheet: str = ""
    milliseconds: int | None = None
    revision: int = 0
    time: str = ""


class Store:
    """One transaction's view of the file."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def plan_text(self) -> str | None:
        """The plan that the stored rows belong to; None while there are none."""
        return next((text for (text,) in self._run("SELECT plan FROM plans")), None)

    def bind(self, plan: Plan) -> None:
        """Tie the store to a plan, for good."""
        digest = next((digest for (digest,) in self._run("SELECT digest FROM plans")), None)
        if digest is None:
            self._run("INSERT INTO plans VALUES (?, ?)", (plan.digest, plan.model_dump_json()))
        elif digest != plan.digest:
            raise HtkwrapError("The experiment was prepared again with other settings. Start the command again.")

    def answers(self, participant: str | None = None) -> list[Answer]:
        """The latest revision of each answer, of one participant or all."""
        where, values = ("", ()) if participant is None else ("WHERE participant = ?", (participant,))
        rows = self._run(f"SELECT * FROM answers {where} ORDER BY participant, phase, trial, revision", values)
        return list({row[:3]: Answer(*row) for row in rows}.values())

    def counts(self, participant: str) -> dict[str, int]:
        """How many trials of each phase a participant has answered."""
        query = "SELECT phase, COUNT(*) FROM answers WHERE participant = ? AND revision = 0 GROUP BY phase"
        return dict(self._run(query, (participant,)))

    def answer(self, participant: str, phase: str, trial: int) -> Answer | None:
        query = "SELECT * FROM answers WHERE participant = ? AND phase = ? AND trial = ? ORDER BY revision DESC"
        return next((Answer(*row) for row in self._run(query, (participant, phase, trial))), None)

    def add_answers(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            self._run(f"INSERT INTO answers VALUES ({', '.join('?' * len(answer))})", answer._replace(time=_now()))

    def viewings(self, participant: str, phase: str, trial: int) -> dict[int, int]:
        """How often each step of a trial was played to its end."""
        query = "SELECT step, COUNT(*) FROM viewings WHERE participant = ? AND phase = ? AND trial = ? GROUP BY step"
        return dict(self._run(query, (participant, phase, trial)))

    def add_viewing(self, participant: str, phase: str, trial: int, step: int) -> None:
        self._run("INSERT INTO viewings VALUES (?, ?, ?, ?, ?)", (participant, phase, trial, step, _now()))

    def sheets(self) -> dict[str, str]:
        """The phase of each group test that has been made."""
        return dict(self._run("SELECT sheet, phase FROM sheets"))

    def add_sheet(self, sheet: str, phase: str) -> None:
        self._run("INSERT OR IGNORE INTO sheets VALUES (?, ?)", (sheet, phase))


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[Store]:
    """Writers take turns, across threads and processes, and store all of a block or none of it."""
    if (size := len(bytes(path.resolve()))) > MAX_PATH_BYTES:
        raise HtkwrapError(
            f"{path}: its full path has {size:,} bytes; the limit is {MAX_PATH_BYTES}. Use a shorter one."
        )
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")  # a stored schema may call nothing with side effects
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found not in (0, FORMAT):
                raise later_format(path, found, FORMAT)
            if not found:
                _create(connection)
            yield Store(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise HtkwrapError(f"{path}: {error}. Nothing was changed.") from None


def _create(connection: sqlite3.Connection) -> None:
    for table, columns in _TABLES.items():
        connection.execute(f"CREATE TABLE {table} ({columns})")
        for change in "UPDATE", "DELETE":
            connection.execute(
                f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'stored rows are final'); END"
            )
    connection.execute("CREATE INDEX viewings_of_trial ON viewings (participant, phase, trial)")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
