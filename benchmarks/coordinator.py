"""What the runner itself costs: its time a job and memory at ten times the jobs, and its use of two cores.

Run from the top of the checkout: python -m benchmarks.coordinator.
The jobs are synthetic, with the sizes of the paper's study: a shared input of 10 MB for 45 jobs in a row,
a record of 4 kB and a model of 200 kB.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from htkwrap.runner.job import Job, Outcome, Shared, Workspace

GROUP = 45


def work(shared: bytes, seconds: float, workspace: Workspace) -> Outcome:
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))
    return Outcome({"counts": list(range(1000))}, bytes(200_000))


def plan(count: int, seconds: float) -> Iterator[Job]:
    from benchmarks.coordinator import work  # by a name that workers can import
    from htkwrap.runner.keys import digest

    for number in range(count):
        if number % GROUP == 0:
            shared = Shared(digest(number), b"x" * 10_000_000)
        key = digest(shared.digest, number)
        yield Job(key, f"job {number}", work, shared, seconds, reuse_key=key)


def run(path: Path, count: int, workers: int, seconds: float) -> tuple[float, float, float]:
    """The coordinator's CPU seconds, wall seconds and peak megabytes."""
    from htkwrap.runner.execute import Runner
    from htkwrap.runner.folder import RunFolder

    cpu, wall = time.process_time(), time.monotonic()
    with RunFolder.open(path) as folder, Runner(folder, workers) as runner:
        runner.expect(count)
        runner.run(plan(count, seconds))
        runner.raise_failures()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.process_time() - cpu, time.monotonic() - wall, peak


def main() -> None:
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, TemporaryDirectory() as scratch:
        for count in (5_400, 54_000):
            for what in ("run", "rerun"):
                cpu, _, peak = fresh.submit(run, Path(scratch, str(count)), count, 2, 0).result()
                print(f"{what} of {count:,} jobs: {1000 * cpu / count:.2f} ms of CPU a job, {peak:.0f} MB", flush=True)
        one, two = (fresh.submit(run, Path(scratch, f"{n} cores"), 180, n, 0.1).result()[1] for n in (1, 2))
        print(f"180 jobs of 100 ms: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")


if __name__ == "__main__":
    main()
