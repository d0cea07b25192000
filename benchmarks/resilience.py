"""Kills, a full disk and a dead Dask worker, each ending in the results.csv of an undisturbed run.

Run from the top of the checkout: python -m benchmarks.resilience. The corpus is synthetic.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.runner.disturb import Disturber


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--engine", choices=["builtin", "htk"], default="builtin")
    parser.add_argument("--small-disk", type=Path, help="an empty folder on a tmpfs of about 64 MB, which gets filled")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        study = Disturber(Path(scratch), options.engine, folds=12 if options.engine == "builtin" else 1)
        print(f"Undisturbed: {study.jobs} jobs", flush=True)
        for kilobytes in (0, 100, 600, 2000) if options.small_disk else (3, 20, 100):
            if options.small_disk:
                message = study.fill(options.small_disk, 1000 * kilobytes)
                print(f"Disk with {kilobytes} kB free: identical after a rerun. {message}", flush=True)
            else:
                message = study.limit_files(1000 * kilobytes)
                print(f"Files limited to {kilobytes} kB: identical after a rerun. {message}", flush=True)
        study.kill_dask_worker()
        print("A Dask worker killed mid-job: identical, with no rerun", flush=True)
        began = time.monotonic()
        assert study.finish(Path(scratch, "timed")) == study.expected
        done = study.kill(options.kills, seconds=0.5 * (time.monotonic() - began))
        print(f"{len(done)} SIGKILLs: identical after each rerun, and no process left. Jobs done when killed: {done}")


if __name__ == "__main__":
    main()
