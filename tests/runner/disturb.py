"""Ways to disturb ``htkwrap run``. Each ends with a rerun, and checks its tables against an undisturbed run's."""

import os
import random
import resource
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil

from htkwrap.runner.status import read_status
from tests.runner.dask_cluster import dask_cluster
from tests.runner.jobs import is_gone, wait_until

RECIPE = """
corpus:
  synthetic: {{speakers: 1, sentences: 30, vocabulary: 25, dimensions: 8, sentence_length: 3}}
engine: {engine}
folds: {{count: {folds}, test: 5}}
model: {{mixtures: 2}}
maps: {{from: pooled, sizes: {sizes}}}
"""


class Disturber:
    def __init__(self, scratch, engine="builtin", folds=4, sizes="all"):
        self.scratch = scratch
        (scratch / "recipe.yaml").write_text(RECIPE.format(engine=engine, folds=folds, sizes=sizes))
        self.expected = self.finish(scratch / "undisturbed")
        self.jobs = read_status(scratch / "undisturbed").total

    def start(self, out, *options, **popen):
        command = [sys.executable, "-m", "htkwrap", "run", self.scratch / "recipe.yaml", "--out", out, "--jobs", "2"]
        return subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **popen)

    def finish(self, out):
        with self.start(out) as run:
            message = run.stderr.read()
        assert run.returncode == 0, message.decode()
        return tables(out)

    def kill(self, times, seconds, seed=1):
        """SIGKILL within ``seconds`` of each start, every other time with the workers. Returns the jobs then done."""
        draw, done, out = random.Random(seed), [], self.scratch / "killed"
        while len(done) < times:
            with self.start(out) as run:
                try:
                    message = run.communicate(timeout=draw.uniform(0, seconds))[1]
                except subprocess.TimeoutExpired:
                    kill(psutil.Process(run.pid), with_children=len(done) % 2)
                    done.append(read_status(out).done if out.exists() and any(out.iterdir()) else 0)
                    if len(done) % 5 and len(done) < times:
                        continue
                else:
                    assert run.returncode == 0, message.decode()
            assert self.finish(out) == self.expected
            shutil.rmtree(out)
        return done

    def limit_files(self, limit_bytes):
        """No file may grow past the limit. Returns the message."""
        out = self.scratch / f"limited-{limit_bytes}"
        message = self._fail(out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes,) * 2))
        assert self.finish(out) == self.expected
        return message

    def fill(self, disk, free_bytes):
        """Leave only this much room in an empty folder on a small file system. Returns the message."""
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - free_bytes))
        message = self._fail(disk / "run")
        (disk / "ballast").unlink()
        assert self.finish(disk / "run") == self.expected
        shutil.rmtree(disk / "run")
        return message

    def kill_dask_worker(self):
        """Kill one of two workers while jobs are under way. The run itself must finish."""
        out = self.scratch / "dask"
        with dask_cluster(self.scratch) as (address, processes), self.start(out, "--scheduler", address) as run:
            victim = psutil.Process(processes[1].pid)
            wait_until(lambda: (out / "manifest.json").exists() and read_status(out).done, 120)
            wait_until(lambda: any(child.status() == psutil.STATUS_RUNNING for child in victim.children()))
            kill(victim, with_children=False)
            message = run.stderr.read()
        assert run.returncode == 0, message.decode()
        assert tables(out) == self.expected

    def _fail(self, out, **popen):
        with self.start(out, **popen) as run:
            message = run.stderr.read().decode()
        assert run.returncode == 1, message
        assert "Traceback" not in message, message
        return message.strip().splitlines()[-1].replace(os.fspath(out), "DIR")


def tables(out):
    return {name: (out / name).read_bytes() for name in ("results.csv", "utterances.csv", "maps.csv")}


def kill(process, with_children):
    """Nothing that the process started may outlive it."""
    children = process.children(recursive=True)
    for victim in (process, *(children if with_children else ())):
        with suppress(psutil.NoSuchProcess):
            victim.kill()
    wait_until(lambda: all(is_gone(each.pid) for each in (process, *children)), 10)
