"""What the sound adds, on GRID's speaker 1: its times, a start from them, and the recipe `noise`.

    python -m benchmarks.streams GRID_S1 OUT

GRID_S1 has video/, landmarks/, align/, text and dictionary.txt. OUT becomes the run folder of the recipe `noise`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import htkwrap
from benchmarks.accuracy import edges, interval
from htkwrap.formats.transcripts import read_transcript, spoken


def times(data, corpus):
    with tempfile.TemporaryDirectory() as scratch:
        found = htkwrap.times({"corpus": corpus}, scratch, formats="ctm", jobs=1).values()
    truths = [spoken(each.name, read_transcript(data / "align" / f"{each.name}.align")).word_marks for each in found]
    misses = 1000 * np.abs(edges([each.words for each in found]) - edges(truths))
    medians = (np.median(part) for part in (misses[:, 0], misses[:, 1:-1], misses[:, -1]))
    print("Median miss, ms: first start {:.0f}, between words {:.0f}, last end {:.0f}".format(*medians), flush=True)


def start(corpus, out):
    recipe = {"study": "recognition", "corpus": corpus, "folds": {"count": 3, "test": "partition"}}
    scores = htkwrap.run(recipe, out, ["model.units=word-phonemes", "grid.model.start=auto,times"], jobs=1).scores
    plain, timed = (scores[scores["model.start"] == name] for name in ("auto", "times"))
    plain_net, timed_net = ((own["hits"] - own["insertions"]).to_numpy() for own in (plain, timed))
    words = plain["n"].to_numpy()
    print(
        f"The lips: {interval(plain_net, words)}. A start from times adds {interval(timed_net - plain_net, words, '+')}"
    )


def noise(corpus, out):
    scores = htkwrap.run("noise", out, {f"corpus.{key}": value for key, value in corpus.items()}, jobs=1).scores
    sums = scores.groupby(["audio.snr_db", "streams"], sort=False)[["hits", "insertions", "n"]].sum()
    print((100 * (sums["hits"] - sums["insertions"]) / sums["n"]).unstack(sort=False).round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    names = {"video": "video/*.mp4", "landmarks": "landmarks", "transcripts": "text", "dictionary": "dictionary.txt"}
    corpus = {key: options.data.resolve() / name for key, name in names.items()} | {"speaker": "s1"}
    times(options.data, corpus)
    start(corpus, options.out)
    noise(corpus, options.out)


if __name__ == "__main__":
    main()
