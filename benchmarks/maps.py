"""The ways of finding maps against one another and against the published maps, and what finding them costs.

    python -m benchmarks.maps CASE... [--grid FOLDER] [--avletters FOLDER] [--sizes N...] [--out FOLDER]

The GRID folder has one speaker's features/, text and dictionary.txt. The AVLetters folder is its Lips/. Every setting
but the folds and the maps is the default. Jobs run in this process, so that each can be timed.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from threadpoolctl import threadpool_limits

import htkwrap
from htkwrap.corpus.synthetic import PLANTED_VISEMES
from htkwrap.experiment.grid import Grid
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Workspace
from htkwrap.runner.manifest import VIDEO_CACHE
from htkwrap.runner.store import as_json
from htkwrap.studies.registry import STUDIES
from htkwrap.visemes.map_files import PUBLISHED
from htkwrap.visemes.maps import VisemeMap

METHODS = ("confusions", "likelihood", "search")
LETTERS = (
    "ey,b iy,s iy,d iy,iy,eh f,jh iy,ey ch,ay,jh ey,k ey,eh l,eh m,eh n,ow,p iy,k y uw,aa,eh s,t iy,y uw,v iy,"
    "d ah b l y uw,eh k s,w ay,z eh d"
)
CASES = ("grid", "avletters-apart", "avletters-others", "avletters-unseen", "synthetic")


def recipe_of(case, options, scratch):
    maps = {"methods": METHODS, "sizes": options.sizes, "published": list(PUBLISHED)}
    if case == "synthetic":
        return {"corpus": {"synthetic": {"speakers": 1}}, "folds": {"count": 5, "test": "partition"}, "maps": maps}
    if case == "grid":
        names = {"features": "features/{utterance}.htk", "transcripts": "text", "dictionary": "dictionary.txt"}
        corpus = {key: options.grid / name for key, name in names.items()}
        return {"corpus": corpus, "folds": {"count": 3, "test": "partition"}, "maps": maps}
    said = zip(ascii_uppercase, LETTERS.split(","), strict=True)
    (scratch / "letters.txt").write_text("".join(f"{letter} {phonemes}\n" for letter, phonemes in said))
    return {
        "corpus": {"crops": options.avletters / "{word}*_{speaker}-lips.mat", "dictionary": scratch / "letters.txt"},
        "folds": {"leave_out": "speaker" if case == "avletters-unseen" else "repetition"},
        "maps": maps | {"from": "others" if case == "avletters-others" else "training"},
    }


def kind_of(job, reused):
    """What a job counts as, if anything. A test counts if it trained on a whole fold."""
    kind = job.function.__name__
    if kind == "test":
        return None if reused or "inner" in job.label else kind
    return ("trial" if "inner" in job.label else None) if kind == "try_out" else kind


def timed_jobs(recipe, out):
    """Run the jobs that the folder lacks. Gives their CPU seconds by kind, and how many maps each search tried."""
    recipe, seconds, tried = htkwrap.load_recipe(recipe), defaultdict(list), []
    with RunFolder.open(out) as folder, threadpool_limits(1):
        (grid := Grid(STUDIES[recipe.study], recipe, out / VIDEO_CACHE, 1)).track()
        grid.advance(store := folder.store)
        while taken := grid.queue.take():
            for job in (job for job in taken if job.key not in store):
                saved, start = job.reuse_key and store.saved(job.reuse_key), time.process_time()
                outcome = job.function(job.shared.value, job.arguments, Workspace(out / "job", saved))
                if kind := kind_of(job, bool(saved)):
                    seconds[kind].append(time.process_time() - start)
                tried += [outcome.record["tried"]] if "tried" in outcome.record else []
                for key, record in zip((job.key, *job.also), (outcome.record, *outcome.also), strict=True):
                    store.add(key, as_json(record))
                if job.reuse_key and outcome.saved:
                    store.save(job.reuse_key, outcome.saved)
            grid.advance()
    return seconds, tried


def show_costs(seconds, tried):
    job, searches = np.mean(seconds["test"]), len(seconds["search_maps"])
    print(f"  A job of training and testing takes {job:.2f} CPU s. Counted in such jobs:")
    print(f"    likelihood, for all sizes of a fold: {np.mean(seconds['align']) / job:.1f}")
    search, trials = (np.sum(seconds[kind]) / searches / job for kind in ("search_maps", "trial"))
    print(f"    search, for a size and fold: {search + trials:.1f}, of which {trials:.1f} train its last maps")
    print(f"    maps that a search read with: {min(tried):,} to {max(tried):,}")


def show_scores(run):
    sums = run.table("results.csv").groupby(["units", "size", "speaker"])[["hits", "insertions", "n"]].sum()
    accuracy = ((sums["hits"] - sums["insertions"]) / sums["n"]).groupby(["units", "size"]).mean()
    print(
        "  Word accuracy:",
        *(f"    {units} ({size}): {value:.1%}" for (units, size), value in accuracy.items()),
        sep="\n",
    )
    tests = run.comparisons.query("measure == 'accuracy' and second != 'phonemes'")
    print("  Differences in accuracy, in points:")
    for each in tests[tests["scope"] == tests["scope"].iloc[-1]].itertuples():
        gain, low, high = (f"{100 * value:+.1f}" for value in (each.difference, each.low, each.high))
        print(f"    {each.first} less {each.second}: {gain} ({low} to {high}), corrected p = {each.p:.3f}")


def show_recovery(run):
    planted, folds = VisemeMap(PLANTED_VISEMES), run.table("results.csv")["fold"].unique()
    for method in METHODS:
        found = [run.map(len(planted), method=method, fold=fold).agreement(planted) for fold in folds]
        print(f"  Agreement of {method} with the planted visemes, by fold: {np.round(found, 2)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--grid", type=lambda text: Path(text).resolve())
    parser.add_argument("--avletters", type=lambda text: Path(text).resolve())
    parser.add_argument("--sizes", type=int, nargs="+", default=[8, 13, 20])
    parser.add_argument("--out", type=Path, help="keep the runs here")
    options = parser.parse_args()
    for data in {case.partition("-")[0] for case in options.cases} - {"synthetic"}:
        if getattr(options, data) is None:
            parser.error(f"give the corpus's folder as --{data}")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.out or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        for case in options.cases:
            recipe = recipe_of(case, options, folder)
            seconds, tried = timed_jobs(recipe, folder / case)
            run = htkwrap.run(recipe, folder / case, jobs=1)
            print(case, flush=True)
            show_scores(run)
            if case == "synthetic" and len(PLANTED_VISEMES) in options.sizes:
                show_recovery(run)
            if tried:
                show_costs(seconds, tried)


if __name__ == "__main__":
    main()
