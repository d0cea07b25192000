"""The built-in engine against HTK and Kaldi: CPU time a job, on one recipe for each shape of data.

    python -m benchmarks.engines SHAPE... [--grid FOLDER] [--avletters FOLDER] [--an4 FOLDER] [--kaldi FOLDER_OF_TOOLS]

First `htkwrap run --jobs 1` runs the recipe, with the kernels compiled. Then each engine in turn does a sample of the
same jobs: evenly spread map sizes, or else folds. The built-in engine counts the whole of each job. The peers
count only their own processes, and HTK gets the tutorial's beams. The last line divides all of `htkwrap run`
(start-up, reading, tables and report too) by its jobs.

To hold the built-in engine to AVX2 on a processor that has AVX-512, set
NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import htkwrap
from benchmarks.kaldi_peer import KaldiJob
from benchmarks.measuring import HTKWRAP, measure
from htkwrap.engines.builtin.engine import BuiltinEngine, rehearse
from htkwrap.engines.builtin.segments.fitting import rehearse_segments
from htkwrap.engines.builtin.vectors import LANES
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.evaluation.edit_distance import count_word_errors
from htkwrap.experiment.fitting import reopened
from htkwrap.runner.job import Workspace
from htkwrap.runner.process import KEEP_MEMORY
from htkwrap.studies.registry import STUDIES

KINDS = dict.fromkeys(("moments", "reestimate", "fit_segments"), "training") | {
    "align": "alignment",
    "decode": "decoding",
}
SYNTHETIC = {
    "paper": {},
    "13-dimensions": {"dimensions": 13},
    "120-dimensions": {"dimensions": 120},
    "1-mixture": {},
    "16-mixtures": {},
    "2000-frames": {"sentences": 30, "sentence_length": 70},
    "study": {"speakers": 12},
}
GRID = {"features": "features/{utterance}.htk", "transcripts": "text", "dictionary": "dictionary.txt"}
CORPORA = {
    "grid": GRID,
    "avletters": {"crops": "Lips/{word}*_{speaker}-lips.mat"},
    "an4": {
        "audio": "wav/*/{speaker}/{utterance}.wav",
        "transcripts": "etc/an4_*.transcription",
        "dictionary": "etc/an4.dic",
    },
}
"""A real shape's name starts with that of its corpus. These are the files in the corpus's folder."""
DELTAS = {"upsample": 2, "normalise": "mean", "deltas": 2}
SWEEP = {
    "preset": "classic",
    "folds": {"count": 10, "test": 20},
    "model": {"passes": 16},
    "maps": {"from": "pooled", "sizes": list(range(2, 33, 2))},
}
RECIPES = {
    **dict.fromkeys([*SYNTHETIC, "grid"], SWEEP),
    "paper": SWEEP | {"maps": {"from": "pooled", "sizes": [2, *range(5, 41, 5)]}, "folds": {"count": 20, "test": 20}},
    "1-mixture": SWEEP | {"model": {"passes": 16, "mixtures": 1}},
    "16-mixtures": SWEEP | {"model": {"passes": 16, "mixtures": 16}},
    "2000-frames": SWEEP | {"folds": {"count": 5, "test": 3}},
    "study": SWEEP | {"maps": {"from": "pooled", "sizes": list(range(2, 46))}, "model": {}},
    "grid-deltas": SWEEP | {"features": DELTAS},
    "grid-auto": {"study": "recognition", "folds": {"count": 3, "test": 100}},
    "an4": SWEEP
    | {
        "features": {"normalise": "mean", "deltas": 2},
        "model": {"passes": 16, "speakers": "pooled"},
        "maps": {"from": "pooled", "sizes": list(range(3, 31, 3))},
    },
    "avletters": {
        "study": "recognition",
        "preset": "classic",
        "features": DELTAS | {"first_columns": 24},
        "model": {"passes": 16, "speakers": "pooled", "units": "words", "word_states": 12},
        "decoding": {"network": "word"},
        "folds": {"leave_out": "speaker"},
    },
    "avletters-segments": {
        "study": "isolated-words",
        "preset": "classic",
        "features": DELTAS | {"first_columns": 24},
        "model": {"speakers": "pooled"},
        "folds": {"leave_out": "speaker"},
    },
}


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


def write_recipe(shape: str, folder: Path, options: argparse.Namespace) -> Path:
    if shape in SYNTHETIC:
        settings, data = {"speakers": 1, "seed": options.seed, **SYNTHETIC[shape]}, folder / "data"
        measure([*HTKWRAP, "synth", data, *(f"--{key.replace('_', '-')}={value}" for key, value in settings.items())])
        files = GRID | {"features": "{speaker}/{utterance}.htk", "transcripts": "{speaker}/words.mlf"}
    else:
        files, data = CORPORA[corpus_of(shape)], getattr(options, corpus_of(shape)).resolve()
    recipe = RECIPES[shape] | {"corpus": {key: str(data / name) for key, name in files.items()}}
    if shape == "avletters":  # whole words have no use for phonemes, so each letter is spelt as itself
        (folder / "letters.txt").write_text("".join(f"{letter} {letter.lower()}\n" for letter in ascii_uppercase))
        recipe["corpus"]["dictionary"] = str(folder / "letters.txt")
    if shape == "an4":
        recipe["folds"] = {"file": str(data / "etc/an4_test.fileids")}
    if options.folds and "count" in recipe["folds"]:
        recipe["folds"] = recipe["folds"] | {"count": options.folds}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    return folder / "recipe.yaml"


def corpus_of(shape: str) -> str:
    return shape.split("-")[0]


def sample_of(out: Path, shape: str, most: int) -> list:
    """The jobs in the middle of ``most`` equal shares of the first fold's, or of all folds' if each has one."""
    [experiment] = reopened(htkwrap.Run(out), STUDIES[RECIPES[shape].get("study", "viseme-sweep")])[0].experiments
    by_speaker = [[r.job for r in experiment.results if r.split == own[0]] for own in experiment.splits.values()]
    if len(by_speaker[0]) == 1:
        by_speaker = [[result.job for result in experiment.results]]
    places = np.unique(((np.arange(most) + 0.5) * len(by_speaker[0]) / most).astype(int))
    return [by_speaker[number % len(by_speaker)][place] for number, place in enumerate(places)]  # speakers take turns


def record_of(engine, job, folder: Path) -> dict:
    with patch("htkwrap.experiment.tasks.make_engine", return_value=engine):
        return job.function(job.shared.value, job.arguments, Workspace(folder)).record


def run_on(engine, job, folder: Path) -> np.ndarray:
    """The hits, deletions, substitutions and insertions of words."""
    read = record_of(engine, job, folder)["hypotheses"]
    return count_word_errors([job.shared.value.labels[row] for row in job.arguments.test], read).sum(axis=0)


def effect_of_bands(sample: list, folder: Path) -> str:
    gaps, changed = [], []
    for job in sample:
        banded, whole = (record_of(BuiltinEngine(on), job, folder) for on in (True, False))
        if "log_likelihoods" in whole:
            gaps.append(np.abs(np.subtract(banded["log_likelihoods"], whole["log_likelihoods"])).max())
        changed += [ours != exact for ours, exact in zip(banded["hypotheses"], whole["hypotheses"], strict=True)]
    gap = f", and a pass's log-likelihood a frame by at most {max(gaps):.5f}" if gaps else ""
    return f"Bands changed the words of {sum(changed)} of {len(changed)} test utterances{gap}."


def compare(shape: str, folder: Path, options: argparse.Namespace) -> None:
    recipe, out = write_recipe(shape, folder, options), folder / "run"
    whole = measure([*HTKWRAP, "run", recipe, "--out", out, "--jobs", options.jobs])
    if shape == "study":
        again = measure([*HTKWRAP, "run", recipe, "--out", out, "--jobs", options.jobs]).wall_seconds
        report = measure([*HTKWRAP, "report", out]).wall_seconds
        page = (out / "report.html").stat().st_size / 1e6
        print(f"Running it again takes {again:.1f} s, of which the report, of {page:.1f} MB, takes {report:.1f} s")
    jobs = json.loads((out / "manifest.json").read_text())["jobs"]["total"]
    sample = sample_of(out, shape, options.sample)
    tallies = {"built-in": Tally(peak_bytes=whole.child_bytes), "HTK": Tally()}
    if options.kaldi and shape == "paper":
        tallies["Kaldi"] = Tally()
    run_on(BuiltinEngine(), sample[0], folder / "job")  # loads the kernels into this process
    for job in sample:
        scratch, ours = folder / "job", tallies["built-in"]
        start = time.process_time() - ours.seconds.total()
        ours.counts += run_on(Timed(BuiltinEngine(), ours.seconds), job, scratch)
        ours.seconds["outside the engine"] += time.process_time() - start - ours.seconds.total()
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

    a_job = {name: tally.seconds.total() / len(sample) for name, tally in tallies.items()}
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(
        f"\n{shape} ({'synthetic' if shape in SYNTHETIC else 'real'}): {jobs} jobs in {whole.cpu_seconds:.1f} CPU s "
        f"and {whole.wall_seconds:.1f} s, leaving {size / 1e6:.0f} MB; a sample of {len(sample)}; {LANES} lanes"
    )
    print(
        f"{'':9}{'s a job':>9}{'ratio':>7}{'training':>10}{'alignment':>10}{'decoding':>10}{'peak MB':>9}{'correct':>9}"
    )
    for name, tally in tallies.items():
        each, ratio = a_job[name], a_job[name] / a_job["built-in"]
        split = "".join(f"{tally.seconds[kind] / len(sample):10.3f}" for kind in ("training", "alignment", "decoding"))
        correct = tally.counts[0] / tally.counts[:3].sum()
        print(f"{name:9}{each:9.3f}{ratio:7.1f}{split}{tally.peak_bytes / 1e6:9.0f}{correct:9.1%}")
    print(effect_of_bands(sample, folder / "job"))
    each = whole.cpu_seconds / jobs
    print(f"The whole run took {each:.3f} s a job. HTK's sample took {a_job['HTK'] / each:.1f} times that.", flush=True)


def main() -> None:
    if not KEEP_MEMORY.keys() <= os.environ.keys():  # the sample's jobs run here, so allocate as a worker does
        os.execve(sys.executable, sys.orig_argv, KEEP_MEMORY | os.environ)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="+", choices=RECIPES, metavar="SHAPE", help=", ".join(RECIPES))
    parser.add_argument("--grid", type=Path, help="a GRID speaker's folder, with features/, text and dictionary.txt")
    parser.add_argument("--avletters", type=Path, help="AVLetters' folder, with Lips/")
    parser.add_argument("--an4", type=Path, help="AN4's folder, with wav/ and etc/")
    parser.add_argument("--kaldi", type=Path, help="the folder of Kaldi's tools")
    parser.add_argument("--folds", type=int, help="random folds, in place of the shape's own number")
    parser.add_argument("--sample", type=int, default=5, help="the most jobs to give each engine in turn")
    parser.add_argument("--jobs", type=int, default=1, help="our workers")
    parser.add_argument("--seed", type=int, default=7, help="of the synthetic data")
    options = parser.parse_args()
    for shape in options.shapes:
        if shape not in SYNTHETIC and getattr(options, corpus_of(shape)) is None:
            parser.error(f"{shape} needs its data: give --{corpus_of(shape)} FOLDER")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        rehearse()
        rehearse_segments()
        for shape in options.shapes:
            (folder := Path(scratch, shape)).mkdir()
            compare(shape, folder, options)
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
