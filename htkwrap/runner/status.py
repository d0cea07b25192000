"""How far a run has come, as its manifest tells it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from textwrap import indent
from typing import Any

from htkwrap.runner.lock import is_locked
from htkwrap.runner.manifest import FORMAT, LOCK, MANIFEST, STATE, damaged, not_a_run, read_manifest

_CAUSES_SHOWN = 10
_PARTICULARS = re.compile(r"\S*[/\\]\S*|(?<![+\-\d])\d+")  # paths and numbers, but not HTK's signed error codes


@dataclass(frozen=True)
class Failure:
    job: str
    message: str


@dataclass
class Status:
    """``state`` is ``running``, ``stopped``, ``failed`` or ``finished``; ``read_status`` may also find ``killed``."""

    state: str = "running"
    total: int = 0
    done: int = 0
    failed: int = 0
    seconds_left: int | None = None
    failures: list[Failure] = field(default_factory=list)

    def __str__(self) -> str:
        failed = f", {self.failed:,} failed" if self.failed else ""
        left = "" if self.seconds_left is None else f", {timedelta(seconds=self.seconds_left)} left"
        return f"{self.done:,} of {self.total:,} jobs done{failed}{left}"

    def as_manifest(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "state": self.state,
            "jobs": {"total": self.total, "done": self.done, "failed": self.failed},
            "seconds_left": self.seconds_left,
            "failures": [vars(failure) for failure in self.failures],
        }


def read_status(folder: str | Path) -> Status:
    """The status of a run folder, also while a run is using it."""
    folder = Path(folder)
    if not (folder / STATE).is_dir() and not (folder / MANIFEST).is_file():
        raise not_a_run(folder)
    in_use = _in_use(folder)
    manifest = read_manifest(folder) or Status().as_manifest()
    try:
        counts = [int(manifest["jobs"][name]) for name in ("total", "done", "failed")]
        failures = [Failure(str(failure["job"]), str(failure["message"])) for failure in manifest["failures"]]
        status = Status(manifest["state"], counts[0], counts[1], counts[2], manifest.get("seconds_left"), failures)
    except (ValueError, TypeError, KeyError):
        raise damaged(folder) from None
    if in_use:
        status.state = "running"
    elif status.state == "running" and not _in_use(folder):
        status.state, status.seconds_left = "killed", None
    return status


def failure_digest(failures: Iterable[Failure]) -> str:
    """The causes, commonest first. Messages that differ only in paths and numbers count as one."""
    causes = defaultdict(list)
    for failure in failures:
        causes[_PARTICULARS.sub("", failure.message.replace(failure.job, ""))].append(failure)
    lines = []
    for group in sorted(causes.values(), key=len, reverse=True)[:_CAUSES_SHOWN]:
        who = group[0].job if len(group) == 1 else f"{len(group):,} jobs, such as {group[0].job}"
        lines.append(f"{who}:\n{indent(group[0].message, '  ')}")
    if len(causes) > _CAUSES_SHOWN:
        lines.append(f"{len(causes) - _CAUSES_SHOWN:,} more causes are in {MANIFEST}.")
    return "\n".join(lines)


def _in_use(folder: Path) -> bool:
    try:
        return is_locked(folder, LOCK)
    except OSError:  # someone else's folder, whose lock we may not try
        return read_manifest(folder).get("state") == "running"
