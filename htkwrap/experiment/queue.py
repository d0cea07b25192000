"""The jobs that a run's studies have asked for, and which of them to run next."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from htkwrap.experiment import jobs
from htkwrap.runner.job import Job


class Records(Protocol):
    """Jobs' records by key."""

    def __contains__(self, key: str) -> bool: ...

    def get(self, key: str, /) -> dict[str, Any] | None: ...


class JobQueue:
    """``wanted`` are the jobs of the latest pass through the studies. ``waiting`` counts those that it could not make.

    migrate: if the records may be of an earlier format, what gives a job the record that it had there.
    """

    def __init__(self, records: Records) -> None:
        self.records = records
        self.wanted: dict[str, Job] = {}
        self.waiting: dict[object, int] = {}
        self.migrate: Callable[..., None] | None = None
        self._given: set[str] = set()
        self._trained: set[str | None] = set()

    def __len__(self) -> int:
        return len(self.wanted) + sum(self.waiting.values())

    def clear(self) -> None:
        self.wanted, self.waiting = {}, {}

    def take(self) -> list[Job]:
        """The wanted jobs that were not given out before. Those with a record come first, only to be counted.

        Tests that differ only in their decoding become one job. Other jobs with the same training wait for the first
        of them, whose models they then reuse. Jobs of one split stay together, so that a worker gathers it once.
        """
        done, training = [], set[str | None]()
        merged: dict[object, Job] = {}
        for job in (job for key, job in self.wanted.items() if key not in self._given):
            task = job.arguments
            kin = (job.reuse_key, job.shared.digest, task.test) if job.function is jobs.test else job.key
            if job.key in self.records:
                done.append(job)
            elif first := merged.get(kin):
                together = replace(first.arguments, decodings=first.arguments.decodings + task.decodings)
                merged[kin] = replace(first, arguments=together, also=(*first.also, job.key))
            elif job.reuse_key is None or job.reuse_key not in training or job.reuse_key in self._trained:
                merged[kin] = job
                training.add(job.reuse_key)
            else:
                continue
            self._given.add(job.key)
        self._trained |= training
        return [*done, *_together(list(merged.values()))]


def _together(found: list[Job]) -> list[Job]:
    """In the order in which their examples, transforms and training rows first come."""
    ranks: dict[object, int] = {}

    def rank(job: Job) -> list[int]:
        parts = job.shared.digest, job.arguments.design.transforms, job.arguments.train
        return [ranks.setdefault(parts[:count], len(ranks)) for count in (1, 2, 3)]

    return sorted(found, key=rank)
