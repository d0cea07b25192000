"""Running a study's jobs in the test's own process, and running one into a folder with no report."""

import json
from pathlib import Path

import htkwrap
from htkwrap.experiment.grid import Grid
from htkwrap.experiment.running import run_study
from htkwrap.experiment.tables import run_tables
from htkwrap.runner.job import Workspace
from htkwrap.studies.registry import STUDIES


def grid_of(recipe, overrides=(), corpus=None, cache=Path()):
    loaded = htkwrap.load_recipe(recipe, overrides)
    return Grid(STUDIES[loaded.study], loaded, cache, 1, corpus=corpus)


def run_unreported(recipe, out, overrides=(), workers=1):
    run_study(grid_of(recipe, overrides), out, lambda folder: None, workers)
    return htkwrap.Run(out)


class Ledger:
    """Keeps records and models from one run to the next, as a run folder does."""

    def __init__(self, scratch=Path()):
        self.scratch, self.records, self.saved = scratch, {}, {}

    def run(self, grid):
        """Returns how many jobs ran, and how many of them saved new models."""
        jobs = trainings = 0
        grid.advance(self.records)
        while taken := grid.queue.take():
            for job in (job for job in taken if job.key not in self.records):
                workspace = Workspace(self.scratch / job.key, self.saved.get(job.reuse_key))
                outcome = job.function(job.shared.value, job.arguments, workspace)
                for key, record in zip((job.key, *job.also), (outcome.record, *outcome.also), strict=True):
                    self.records[key] = json.loads(json.dumps(record))
                if outcome.saved:
                    self.saved[job.reuse_key] = outcome.saved
                jobs, trainings = jobs + 1, trainings + bool(outcome.saved)
            grid.advance()
        return jobs, trainings

    def tables(self, grid):
        """The rows of each table, as dictionaries."""
        self.run(grid)
        found = run_tables(grid.experiments).items()
        return {name: [dict(zip(top, row, strict=True)) for row in rows] for name, (top, rows) in found}
