"""The answers, in an SQLite file that only ever grows.

A row is on the disk before the call that adds it returns. Triggers refuse to change or delete one: a corrected
answer is a new revision.

Rows are filed under the code that a participant had when they began a phase. Renaming adds a row to ``renames``, which
says under which code a participant's phase is filed from then on. ``Store`` takes and gives present names only.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import note_read
from htkwrap.runner.manifest import later_format
from htkwrap.viewers.plan import Plan

FORMAT = 2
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
_ADDED_IN_2 = {
    "starts": "participant TEXT, phase TEXT, trial INTEGER, step INTEGER, time TEXT, token TEXT",
    "renames": "number INTEGER PRIMARY KEY, participant TEXT, phase TEXT, filed_as TEXT, time TEXT",
}
_OF_TRIAL = "participant = ? AND phase = ? AND trial = ?"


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


class Plays(NamedTuple):
    """How many plays of a clip were begun, and how many of those did not reach its end."""

    plays: int
    interrupted: int


class Store:
    """One transaction's view of the file."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        renames = self._run("SELECT participant, phase, filed_as FROM renames ORDER BY number")
        self._filed = {(participant, phase): code for participant, phase, code in renames}

    def filed_as(self, participant: str, phase: str) -> str:
        """The code under which a participant's phase is stored. It also seeds the order of their trials."""
        return self._filed.get((participant, phase), participant)

    def rename(self, old: str, new: str, phase: str) -> None:
        """Give one participant's phase to another, who must have no answers in it. The old code is free again."""
        (count,) = self._run("SELECT COUNT(*) FROM renames").fetchone()
        unused = f"{old} after rename {count}"  # typed codes are in capitals
        for name, code in (new, self.filed_as(old, phase)), (old, unused):
            self._run("INSERT INTO renames VALUES (NULL, ?, ?, ?, ?)", (name, phase, code, _now()))
            self._filed[name, phase] = code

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

    def answers(self) -> list[Answer]:
        """The latest revision of each answer, by participant, phase and trial."""
        latest = {row[:3]: row for row in self._named(self._run("SELECT * FROM answers ORDER BY revision"))}
        return [Answer(*latest[key]) for key in sorted(latest)]

    def counts(self, participant: str, phases: Iterable[str]) -> dict[str, int]:
        """How many trials a participant has answered, in each of these phases that has any."""
        query = "SELECT COUNT(*) FROM answers WHERE participant = ? AND phase = ? AND revision = 0"
        found = {phase: self._run(query, (self.filed_as(participant, phase), phase)).fetchone()[0] for phase in phases}
        return {phase: count for phase, count in found.items() if count}

    def answer(self, participant: str, phase: str, trial: int) -> Answer | None:
        query = f"SELECT * FROM answers WHERE {_OF_TRIAL} ORDER BY revision DESC"
        return next(
            (Answer(participant, *row[1:]) for row in self._run(query, self._at(participant, phase, trial))), None
        )

    def add_answers(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            row = answer._replace(participant=self.filed_as(*answer[:2]), time=_now())
            self._run(f"INSERT INTO answers VALUES ({', '.join('?' * len(row))})", row)

    def starts(self, participant: str, phase: str, trial: int, step: int) -> list[str]:
        """The page's token for each play of a step that was begun."""
        query = f"SELECT token FROM starts WHERE {_OF_TRIAL} AND step = ?"
        return [token for (token,) in self._run(query, (*self._at(participant, phase, trial), step))]

    def add_start(self, participant: str, phase: str, trial: int, step: int, token: str) -> None:
        row = (*self._at(participant, phase, trial), step, _now(), token)
        self._run("INSERT INTO starts VALUES (?, ?, ?, ?, ?, ?)", row)

    def viewings(self, participant: str, phase: str, trial: int) -> dict[int, int]:
        """How often each step of a trial was played to its end."""
        query = f"SELECT step, COUNT(*) FROM viewings WHERE {_OF_TRIAL} GROUP BY step"
        return dict(self._run(query, self._at(participant, phase, trial)))

    def add_viewing(self, participant: str, phase: str, trial: int, step: int) -> None:
        self._run("INSERT INTO viewings VALUES (?, ?, ?, ?, ?)", (*self._at(participant, phase, trial), step, _now()))

    def plays(self) -> dict[tuple[str, str, int], Plays]:
        """The plays before the answer, for each participant, phase and trial that was shown in a browser."""
        query = "SELECT participant, phase, trial, COUNT(*) FROM {} WHERE step = 0 GROUP BY 1, 2, 3"
        started, ended = (
            {row[:3]: row[3] for row in self._named(self._run(query.format(table)))} for table in ("starts", "viewings")
        )
        return {at: Plays(count, count - ended.get(at, 0)) for at, count in started.items()}

    def sheets(self) -> dict[str, str]:
        """The phase of each group test, in the order in which they were made."""
        return dict(self._run("SELECT sheet, phase FROM sheets ORDER BY rowid"))

    def add_sheet(self, sheet: str, phase: str) -> None:
        self._run("INSERT OR IGNORE INTO sheets VALUES (?, ?)", (sheet, phase))

    def _at(self, participant: str, phase: str, trial: int) -> tuple[str, str, int]:
        return self.filed_as(participant, phase), phase, trial

    def _named(self, rows: Iterable[tuple]) -> Iterator[tuple]:
        """Rows that start with a code and a phase, under their participants' present names."""
        names = {(code, phase): name for (name, phase), code in self._filed.items()}
        for row in rows:
            if row[:2] in names:
                yield names[row[:2]], *row[1:]
            elif row[:2] not in self._filed:
                yield row


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[Store]:
    """Writers take turns, across threads and processes, and store all of a block or none of it."""
    if (size := len(bytes(path.resolve()))) > MAX_PATH_BYTES:
        raise HtkwrapError(
            f"{path}: its full path has {size:,} bytes; the limit is {MAX_PATH_BYTES}. Use a shorter one."
        )
    note_read(path)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")  # a stored schema may call nothing with side effects
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found not in range(FORMAT + 1):
                raise later_format(path, found, FORMAT)
            if not found:
                _create(connection, _TABLES)
                connection.execute("CREATE INDEX viewings_of_trial ON viewings (participant, phase, trial)")
            if found < FORMAT:
                _upgrade(connection, lasting=write or not found)
            yield Store(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise HtkwrapError(f"{path}: {error}. Nothing was changed.") from None


def _upgrade(connection: sqlite3.Connection, *, lasting: bool) -> None:
    """Add what format 1 lacks. A reader gets temporary tables, so that reading never changes the file."""
    _create(connection, _ADDED_IN_2, "" if lasting else "TEMP")
    connection.execute("INSERT INTO starts SELECT *, '' FROM viewings")  # format 1 knew only of plays that ended
    if lasting:
        connection.execute("CREATE INDEX starts_of_trial ON starts (participant, phase, trial)")
        connection.execute(f"PRAGMA user_version = {FORMAT}")


def _create(connection: sqlite3.Connection, tables: dict[str, str], kind: str = "") -> None:
    for table, columns in tables.items():
        connection.execute(f"CREATE {kind} TABLE {table} ({columns})")
        for change in "UPDATE", "DELETE":
            connection.execute(
                f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'stored rows are final'); END"
            )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
