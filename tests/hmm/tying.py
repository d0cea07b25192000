"""Seeded synthetic statistics of triphones, and how HHEd ties them.

`HTK_BIN=... python -m tests.hmm.tying` records its answers in tying.json.
"""

import json
import os
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.model_files import read_models, write_models
from htkwrap.hmm.trees import moments_of, tie

RECORDED = Path(__file__).with_suffix(".json")
PHONES, SEEDS = "bdfgkmpt", range(40)


class Case:
    """One state of the phone `a`. Some of its contexts are unseen, and have no frames."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        pairs = list(product(range(len(PHONES)), repeat=2))
        left, right = np.transpose(pairs)
        self.names = [f"{PHONES[before]}-a+{PHONES[after]}" for before, after in pairs]
        effects = random.normal(0, 0.5, (2, len(PHONES), 4))
        means = effects[0, left] + effects[1, right] + random.normal(0, 0.3, (len(pairs), 4))
        self.means, self.variances = means.round(3), random.uniform(0.5, 1.5, means.shape).round(3)
        self.counts = random.integers(3, 120, len(pairs)) * (random.random(len(pairs)) < 0.7)
        sets = [random.permutation(len(PHONES))[: random.integers(1, 5)] for _ in range(20)]
        shapes = ["{}-*", "*+{}"] * 10
        self.questions = [[shape.format(PHONES[p]) for p in own] for shape, own in zip(shapes, sets, strict=True)]
        self.answers = np.array([np.isin((left, right)[number % 2], own) for number, own in enumerate(sets)])
        self.threshold, self.least = random.choice([15, 30, 60]), random.choice([0, 50, 150])

    def ours(self):
        moments = moments_of(self.counts, self.means, self.variances)
        return in_order(tie(moments, self.answers, self.threshold, self.least))

    def by_hhed(self, tools, folder):
        seen = np.flatnonzero(self.counts)
        names = [self.names[row] for row in seen]
        models = flat_start(names, 1, 1, np.zeros(4), np.ones(4), 1e-6)
        models.means[:, 0], models.variances[:, 0] = self.means[seen], self.variances[seen]
        write_models(folder / "models", models)
        files = {
            "list": names,
            "all": self.names,
            "stats": [f'{n + 1} "{self.names[row]}" 3 {self.counts[row]}' for n, row in enumerate(seen)],
            "script": [
                f"RO {self.least} stats",
                *(f'QS "q{number}" {{ {",".join(own)} }}' for number, own in enumerate(self.questions)),
                f'TB {self.threshold} "s" {{(*-a+*).state[2]}}',
                "AU all",
            ],
        }
        for name, lines in files.items():
            (folder / name).write_text("".join(f"{line}\n" for line in lines))
        command = [Path(tools, "HHEd"), "-H", "models", "-w", "tied", "script", "list"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        tied = read_models(folder / "tied")
        return in_order([tied.states[tied.names.index(name), 0] for name in self.names])


def in_order(clusters):
    """One letter a state, so that equal partitions are equal."""
    first = list(dict.fromkeys(clusters))
    return "".join(chr(ord("0") + first.index(cluster)) for cluster in clusters)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found = [Case(seed).by_hhed(os.environ["HTK_BIN"], Path(scratch)) for seed in SEEDS]
    RECORDED.write_text(json.dumps(found, indent=0) + "\n")
