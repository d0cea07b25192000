"""What a study hands to the runner."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, eq=False)
class Shared:
    """A large input that many jobs have in common. A worker receives it once and keeps the same object
    while consecutive jobs name it. ``digest`` identifies its content."""

    digest: str
    value: Any


@dataclass(frozen=True)
class Workspace:
    """What a job may use where it runs.

    folder: a path of the job's own that does not exist yet; a job that needs files makes it.
    saved: what an earlier job with the same ``reuse_key`` saved, if the run folder still has it.
    """

    folder: Path
    saved: bytes | None = None


@dataclass(frozen=True)
class Outcome:
    """``record`` is JSON data and is always kept. ``saved`` is kept under the job's ``reuse_key``, if there is room.

    also: the records of the job's further keys.
    """

    record: dict[str, Any]
    saved: bytes | None = None
    also: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class Job:
    """``function(shared.value, arguments, workspace)``, where ``function`` is defined at a module's top level.

    ``key`` covers everything that the record depends on; ``label`` names the job to the user.
    ``also`` are the keys of further jobs that share most of its work, and are done with it.
    """

    key: str
    label: str
    function: Callable[[Any, Any, Workspace], Outcome]
    shared: Shared
    arguments: Any
    reuse_key: str | None = None
    also: tuple[str, ...] = ()
