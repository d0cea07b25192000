"""Small synthetic segments, and what HInit and HRest make of them.

To record HTK's results anew, from the project's root: ``python -m tests.segments.cases``.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.edits import flat_start
from htkwrap.ragged import Ragged
from htkwrap.recogniser.steps import through
from htkwrap.recogniser.training import TrainingSet, train
from htkwrap.recogniser.vocabulary import Vocabulary

RECORDED = Path(__file__).parent / "recorded.json"
SEED = 1
CASES = {
    # classes, examples of each, fewest and most frames, dimensions, states, mixtures
    "words": (2, 20, (20, 50), 3, 16, 3),
    "phones": (3, 60, (3, 10), 4, 3, 5),
    "one state": (2, 6, (1, 30), 2, 1, 2),
    "uneven shares": (1, 100, (14, 130), 1, 14, 1),
    "scarce": (12, 4, (4, 14), 2, 2, 4),
}
STAGES = {"clusters": Rounds(0, 0), "HInit": Rounds(20, 0), "one round": Rounds(20, 1), "HRest": Rounds()}
PARAMETERS = ("weights", "means", "variances")


def trajectories(seed, classes, examples, frames, dimensions, noise=0.5):
    """Each class passes through points of its own, at a pace that varies. The classes come in turn."""
    random, rows = np.random.RandomState(seed), []
    points = random.randn(classes, dimensions, 5)
    labels = np.tile(np.arange(classes), examples)
    for label in labels:
        times = 4 * np.linspace(0, 1, random.randint(frames[0], frames[1] + 1)) ** np.exp(0.3 * random.randn())
        path = np.column_stack([np.interp(times, np.arange(5), column) for column in points[label]])
        rows.append(path + noise * random.randn(*path.shape))
    return Ragged.of(rows, np.float32), labels


def train_segments(engine, segments, labels, stage):
    """Each row is one segment."""
    bounds = [np.array([[0.0, length]]) for length in segments.lengths]
    data = TrainingSet(engine, segments, [[label] for label in labels], Vocabulary.of_labels(()), bounds)
    return train([stage], data)


def read(engine, trained, clips, network, penalty=0.0):
    """The labels that are read in each clip."""
    batch = engine.load(through(trained.steps, clips))
    paths = batch.decode(trained.models, trained.units.lexicon, network, 1.0, penalty)
    return [[trained.vocabulary.words[word] for word in path.words] for path in paths]


def case(name, seed):
    classes, examples, frames, dimensions, states, mixtures = CASES[name]
    unit = np.ones(dimensions)
    prototypes = flat_start([f"c{number}" for number in range(classes)], states, mixtures, 0 * unit, unit, 0.01)
    return *trajectories(seed, classes, examples, frames, dimensions), prototypes


def outcome(engine, name, stage, seed):
    return summary(*engine.fit_segments(*case(name, seed), STAGES[stage]))


def summary(models, sound):
    """Which models are sound, and their parameters."""
    found = {key: getattr(models, key)[models.states[sound]] for key in PARAMETERS}
    return {"sound": sound, "self_loops": np.diagonal(models.transitions[sound], axis1=1, axis2=2), **found}


def main():
    def short(array):
        return array.tolist() if array.dtype == bool else np.vectorize(lambda x: float(f"{x:.7g}"))(array).tolist()

    with tempfile.TemporaryDirectory() as scratch:
        engine = HtkEngine(Path(scratch))
        found = {f"{name}: {stage}": outcome(engine, name, stage, SEED) for name in CASES for stage in STAGES}
    lines = (f'"{key}":{json.dumps(value, default=short, separators=(",", ":"))}' for key, value in found.items())
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
