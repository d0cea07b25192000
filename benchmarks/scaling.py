"""How the built-in engine scales: with cores, utterances, vocabulary and the length of one utterance.

Run from the top of the checkout, on an idle machine: python -m benchmarks.scaling [PART...]. The data is synthetic.
"""

import argparse
import json
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import HTKWRAP, measure
from htkwrap import load_recipe
from htkwrap.corpus.synthetic import synthesise
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.language.bigram import bigram_network
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import SyntheticSettings
from htkwrap.recogniser.design import sentence_design
from htkwrap.recogniser.training import TrainingSet, train
from htkwrap.recogniser.units import make_units
from htkwrap.recogniser.vocabulary import Vocabulary

RECIPE = load_recipe({"preset": "classic", "corpus": {}, "model": {"passes": 16}})


class Speaker:
    def __init__(self, **settings) -> None:
        corpus = synthesise(SyntheticSettings(speakers=1, seed=11, **settings))
        utterances = corpus.speakers[0].utterances
        self.vocabulary = Vocabulary.of(corpus.dictionary, corpus.dictionary)
        self.units = make_units("phonemes", self.vocabulary, RECIPE.model.states)
        self.features = Ragged.of([u.features.frames for u in utterances], np.float32)
        self.words = [u.words for u in utterances]
        self.sentences = self.vocabulary.number(self.words)

    def train(self, count: int):
        data = TrainingSet(BuiltinEngine(), self.features.take(range(count)), self.words[:count], self.vocabulary)
        return train(sentence_design(RECIPE, ["phonemes"]).stages, data).models


def least_seconds(function) -> float:
    """The CPU time of the best of three calls."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def cores() -> None:
    recipe = {
        "preset": "classic",
        "corpus": {"synthetic": {"speakers": 1}},
        "maps": {"from": "pooled", "sizes": list(range(2, 46))},
    }
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "recipe.yaml")).write_text(json.dumps(recipe))
        measure([*HTKWRAP, "run", path, "--out", Path(scratch, "compiling"), "--set", "maps.sizes=[]"])
        one, two = (measure([*HTKWRAP, "run", path, "--out", Path(scratch, str(n)), "--jobs", n]) for n in (1, 2))
    print(
        f"One speaker's 450 jobs, report included: {one.wall_seconds:.1f} s on one core and {two.wall_seconds:.1f} s "
        f"on two, {one.wall_seconds / two.wall_seconds:.2f} times as fast. A worker: {two.child_bytes / 1e6:.0f} MB"
    )


def utterances() -> None:
    speaker = Speaker(sentences=1800)
    few, many = (least_seconds(lambda count=count: speaker.train(count)) for count in (180, 1800))
    print(f"Training on 180 and 1,800 utterances: {few:.2f} and {many:.2f} s, {many / few:.1f} times as long")


def vocabulary() -> None:
    for words, sentences in ((1000, 600), (10_000, 6000)):
        speaker = Speaker(vocabulary=words, sentences=sentences)
        models, batch = speaker.train(180), BuiltinEngine().load(speaker.features.take(range(180, 200)))
        network = bigram_network(speaker.sentences, len(speaker.vocabulary.words))
        lexicon = speaker.units.lexicon.with_short_pauses
        search = partial(batch.decode, models, lexicon, network, RECIPE.decoding.scale, RECIPE.decoding.penalty)
        seconds = least_seconds(search)
        tracemalloc.start()
        search()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"Decoding 20 utterances with {len(speaker.vocabulary.words):,} words and {len(network.sources):,} arcs: "
            f"{seconds * 1e3:.0f} ms, {megabytes:.0f} MB"
        )


def length() -> None:
    cost = measure([sys.executable, "-c", "from benchmarks.scaling import align_five_minutes as f; f()"])
    print(f"A process that trains models and aligns 18,000 frames at once: {cost.peak_bytes / 1e6:.0f} MB at most")


def align_five_minutes() -> None:
    speaker = Speaker()
    count = int(np.searchsorted(speaker.features.offsets, 5 * 60 * 60))
    frames, words = (
        Ragged.of([np.concatenate(list(rows)[:count])], rows.values.dtype)
        for rows in (speaker.features, speaker.sentences)
    )
    [path] = BuiltinEngine().load(frames).align(speaker.train(180), speaker.units.lexicon, words)
    if path is None or path.words.tolist() != words.values.tolist():
        raise RuntimeError("The alignment failed.")


PARTS = {part.__name__: part for part in (cores, utterances, vocabulary, length)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    for name in parser.parse_args().parts:
        PARTS[name]()
