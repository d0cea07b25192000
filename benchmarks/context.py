"""The GRID sweep with and without context.

    python -m benchmarks.context GRID_S1 OUT

GRID_S1 has features/, text and dictionary.txt. OUT becomes the run folder.
"""

import argparse
from pathlib import Path

import htkwrap


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    names = {"features": "features/*.htk", "transcripts": "text", "dictionary": "dictionary.txt"}
    recipe = {
        "corpus": {key: options.data / name for key, name in names.items()},
        "folds": {"count": 3, "test": "partition"},
        "maps": {"methods": ["likelihood"], "sizes": [8, 13, 20], "published": ["lee", "neti"]},
        "grid": {"model.context": ["none", "word-internal"]},
    }
    scores = htkwrap.run(recipe, options.out, jobs=1).scores
    sums = scores.groupby(["units", "size", "model.context"])[["hits", "insertions", "n"]].sum()
    print((100 * (sums["hits"] - sums["insertions"]) / sums["n"]).unstack().round(1))


if __name__ == "__main__":
    main()
