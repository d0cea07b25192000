"""The built-in engine against HTK and Kaldi: CPU time a job, on one recipe for each shape of data.

    python -m benchmarks.engines [SHAPE...] [--grid FOLDER] [--kaldi FOLDER_OF_TOOLS]

Ours is all of `htkwrap run --jobs 1` (start-up, reading, tables and report too) once the kernels are compiled,
divided by its jobs. The peers count only their own processes, on a sample of the same jobs: the first fold's, for
evenly spread map sizes. HTK gets the tutorial's beams. The split of our time by operation, and the correctness of
all three, are those of the sample.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import htkwrap
from benchmarks.kaldi_peer import KaldiJob
from benchmarks.measuring import HTKWRAP, measure
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.experiment.fitting import reopened
from htkwrap.runner.job import Workspace
from htkwrap.studies.viseme_sweep import STUDY

KINDS = {"moments": "training", "reestimate": "training", "align": "alignment", "decode": "decoding"}
SYNTHETIC = {
    "paper": {},
    "13-dimensions": {"dimensions": 13},
    "120-dimensions": {"dimensions": 120},
    "1-mixture": {},
    "16-mixtures": {},
    "2000-frames": {"sentences": 30, "sentence_length": 70},
    "study": {"speakers": 12},
}
CHANGES = {
    "paper": {
        "maps": {"from": "pooled", "sizes": [2, 5, 10, 15, 20, 25, 30, 35, 40]},
        "folds": {"count": 20, "test": 20},
    },
    "1-mixture": {"model": {"passes": 16, "mixtures": 1}},
    "16-mixtures": {"model": {"passes": 16, "mixtures": 16}},
    "2000-frames": {"folds": {"count": 5, "test": 3}},
    "grid-deltas": {"features": {"upsample": 2, "normalise": "mean", "deltas": 2}},
    "study": {"maps": {"from": "pooled", "sizes": list(range(2, 46))}, "model": {}, "folds": {"count": 10, "test": 20}},
}
SHAPES = ("paper", "grid", "grid-deltas", "13-dimensions", "120-dimensions", "1-mixture", "16-mixtures", "2000-frames")


@dataclass
class Tally:
    seconds: Counter = field(default_factory=Counter)
    counts: np.ndarray = field(default_factory=lambda: np.zeros(4))
    peak_bytes: int = 0


class Timed:
    """The built-in engine or one of its batches, with each operation's CPU time added up."""

    def __init__(self, inner, seconds: Counter) -> None:
        self._inner, self._seconds = inner, seconds

    def __getattr__(self, name: str):
        def call(*arguments):
            start = time.process_time()
            result = getattr(self._inner, name)(*arguments)
            self._seconds[KINDS.get(name, "scoring")] += time.process_time() - start
            return Timed(result, self._seconds) if name == "load" else result

        return call


def write_recipe(shape: str, folder: Path, grid: Path, seed: int) -> Path:
    if shape in SYNTHETIC:
        options = {"speakers": 1, "seed": seed, **SYNTHETIC[shape]}
        measure([*HTKWRAP, "synth", folder / "data", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items())])
        files = {"features": "{speaker}/{utterance}.htk", "transcripts": "{speaker}/words.mlf"}
        data = folder / "data"
    else:
        files, data = {"features": "features/{utterance}.htk", "transcripts": "text"}, grid.resolve()
    recipe = {
        "preset": "classic",
        "corpus": {key: str(data / name) for key, name in {**files, "dictionary": "dictionary.txt"}.items()},
        "folds": {"count": 10, "test": 20},
        "model": {"passes": 16},
        "maps": {"from": "pooled", "sizes": list(range(2, 33, 2))},
        **CHANGES.get(shape, {}),
    }
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    return folder / "recipe.yaml"


def sample_of(out: Path, most: int) -> list:
    [experiment] = reopened(htkwrap.Run(out), STUDY)[0].experiments
    by_speaker = [[r.job for r in experiment.results if r.split == own[0]] for own in experiment.splits.values()]
    places = np.unique(np.linspace(0, len(by_speaker[0]) - 1, most).round().astype(int))
    return [by_speaker[number % len(by_speaker)][place] for number, place in enumerate(places)]


def run_on(engine, job, folder: Path) -> np.ndarray:
    with patch("htkwrap.experiment.jobs.make_engine", return_value=engine):
        return np.sum(job.function(job.shared.value, job.arguments, Workspace(folder)).record["words"], axis=0)


def compare(shape: str, folder: Path, options: argparse.Namespace) -> None:
    recipe, out = write_recipe(shape, folder, options.grid, options.seed), folder / "run"
    whole = measure([*HTKWRAP, "run", recipe, "--out", out, "--jobs", options.jobs])
    if shape == "study":
        again = measure([*HTKWRAP, "run", recipe, "--out", out, "--jobs", options.jobs]).wall_seconds
        report = measure([*HTKWRAP, "report", out]).wall_seconds
        page = (out / "report.html").stat().st_size / 1e6
        print(f"Running it again takes {again:.1f} s, of which the report, of {page:.1f} MB, takes {report:.1f} s")
    jobs = json.loads((out / "manifest.json").read_text())["jobs"]["total"]
    sample = sample_of(out, options.sample)
    tallies = {"built-in": Tally(peak_bytes=whole.child_bytes), "HTK": Tally()}
    if options.kaldi and shape == "paper":
        tallies["Kaldi"] = Tally()
    run_on(BuiltinEngine(), sample[0], folder / "job")  # loads the kernels into this process
    for job in sample:
        scratch = folder / "job"
        tallies["built-in"].counts += run_on(Timed(BuiltinEngine(), tallies["built-in"].seconds), job, scratch)
        engine = HtkEngine(scratch, "tutorial")
        tallies["HTK"].counts += run_on(engine, job, scratch)
        for kind, usage in engine.usage.items():
            tallies["HTK"].seconds[kind] += usage.cpu_seconds
            tallies["HTK"].peak_bytes = max(tallies["HTK"].peak_bytes, usage.peak_bytes)
        shutil.rmtree(scratch)
        if tally := tallies.get("Kaldi"):
            kaldi = KaldiJob(options.kaldi, scratch)
            tally.counts += kaldi.run(job.shared.value, job.arguments)
            tally.seconds += kaldi.seconds
            tally.peak_bytes = max(tally.peak_bytes, kaldi.peak_bytes)
            shutil.rmtree(scratch)

    ours = whole.cpu_seconds / jobs
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(
        f"\n{shape} ({'synthetic' if shape in SYNTHETIC else 'real'}): {jobs} jobs in {whole.cpu_seconds:.1f} CPU s "
        f"and {whole.wall_seconds:.1f} s, leaving {size / 1e6:.0f} MB; a sample of {len(sample)}"
    )
    print(
        f"{'':9}{'s a job':>9}{'ratio':>7}{'training':>10}{'alignment':>10}{'decoding':>10}{'peak MB':>9}{'correct':>9}"
    )
    for name, tally in tallies.items():
        each = ours if name == "built-in" else tally.seconds.total() / len(sample)
        split = "".join(f"{tally.seconds[kind] / len(sample):10.3f}" for kind in ("training", "alignment", "decoding"))
        correct = tally.counts[0] / tally.counts[:3].sum()
        print(f"{name:9}{each:9.3f}{each / ours:7.1f}{split}{tally.peak_bytes / 1e6:9.0f}{correct:9.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help=f"{', '.join(SHAPES)}, or study: all 5,400 jobs")
    parser.add_argument("--grid", type=Path, default=Path("../shared/data/grid-s1"))
    parser.add_argument("--kaldi", type=Path, help="the folder of Kaldi's tools")
    parser.add_argument("--sample", type=int, default=10, help="the most jobs to give each peer")
    parser.add_argument("--jobs", type=int, default=1, help="our workers")
    parser.add_argument("--seed", type=int, default=7, help="of the synthetic data")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        tiny = {"corpus": {"synthetic": {"speakers": 1, "sentences": 30}}, "folds": {"count": 1, "test": 5}}
        htkwrap.run({**tiny, "maps": {"sizes": []}}, Path(scratch, "compiling"))
        for shape in options.shapes:
            (folder := Path(scratch, shape)).mkdir()
            compare(shape, folder, options)
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
