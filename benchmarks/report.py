"""The report's error rates on synthetic scores, and the cost of a report at the paper's scale.

Run from the top of the checkout: python -m benchmarks.report [--studies N]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.report.simulate import Study, claims, flat, speakers

PLANTED_SIZE = 20


def no_difference(count, studies):
    """How often a study of units that are all equally good claims otherwise."""
    found = []
    for seed in range(studies):
        analysis = Study(flat, speakers(count), seed=seed).analysis()
        gain = analysis.held_out_gain(analysis.overall)
        seen = [analysis.comparisons[curve.best, curve.phonemes].gain.value for curve in analysis.speakers]
        simple = any(apart for curve in analysis.speakers for *_, apart in analysis.improving_merges(curve))
        differs = any(each.better or each.worse for each in analysis.comparisons.values())
        phonemes = analysis.overall.phonemes.correctness
        covered = phonemes.low <= flat(0, "phonemes", 45) <= phonemes.high
        found.append(
            (claims(analysis), differs, simple, np.mean(seen), gain.value, gain.low <= 0 <= gain.high, covered)
        )
    claimed, differs, simple, seen, held_out, holds, covered = 100 * np.mean(found, axis=0)
    print(f"No true difference, {count} speaker(s), {studies} studies")
    print(f"  a significant merge or a best size that beats phonemes: {claimed:.1f}% of studies")
    print(f"  any significant difference, either way: {differs:.1f}%")
    print(f"  a merge by the simple criterion: {simple:.1f}%")
    print(f"  gain of the best size: apparent {seen:+.2f} points, held-out {held_out:+.2f}")
    print(f"  95% intervals that hold the truth: held-out gain {holds:.1f}%, phonemes' correctness {covered:.1f}%")


def planted(count, gain, gainers, studies):
    """How often one size that is truly better, for the first ``gainers`` speakers, is found."""

    def truth(speaker, units, size):
        return flat(speaker, units, size) + gain * (speaker < gainers and size == PLANTED_SIZE)

    found = []
    for seed in range(studies):
        analysis = Study(truth, speakers(count), seed=seed).analysis()
        curve = analysis.overall if gainers == count else analysis.speakers[0]
        best = curve.best.size == PLANTED_SIZE and analysis.comparisons[curve.best, curve.phonemes].better
        merge = analysis.comparisons[curve.clustered[PLANTED_SIZE], curve.clustered[PLANTED_SIZE + 1]].better
        found.append((best, merge, analysis.held_out_gain(curve).value))
    best, merge, held_out = 100 * np.mean(found, axis=0)
    print(
        f"{100 * gain:.0f} points planted in {gainers} of {count} speaker(s), {studies} studies: "
        f"best size found in {best:.0f}%, merge in {merge:.0f}%, held-out gain {held_out:+.1f}"
    )


def cost(count):
    """`htkwrap report` in a new process, on a sweep with a set of maps for each fold."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Study(speakers=speakers(count), by_fold=True).write(Path(scratch))
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, "-m", "htkwrap", "report", folder], check=True, capture_output=True)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        page = (folder / "report.html").stat().st_size
        files = sum(path.stat().st_size for name in ("figures", "tables") for path in (folder / name).iterdir())
    print(
        f"{450 * count:,} jobs: {cpu:.1f} CPU s ({wall:.1f} s wall); "
        f"page {page / 1e6:.1f} MB, figures and tables {files / 1e6:.1f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="12-speaker studies with no true difference")
    studies = parser.parse_args().studies
    cost(1)
    cost(12)
    no_difference(1, 5 * studies)
    no_difference(12, studies)
    for count, gain, gainers in (1, 0.1, 1), (12, 0.1, 1), (12, 0.04, 12):
        planted(count, gain, gainers, max(1, studies // 4))


if __name__ == "__main__":
    main()
