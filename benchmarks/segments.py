"""Isolated words and segmented phones on GRID's speaker 1, and the topology search against HInit and HRest.

Run from the top of the checkout: python -m benchmarks.segments FOLDER [--only figures|speed]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import htkwrap
from htkwrap.corpus.records import Mark
from htkwrap.engines.builtin.engine import BuiltinEngine
from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.formats.alignments import Alignment, write_alignment_mlf
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.frontends.transforms import transform
from htkwrap.language.bigram import one_word
from htkwrap.ragged import Ragged
from htkwrap.recogniser.design import sentence_design
from htkwrap.recogniser.segments import Segments, cut
from htkwrap.recogniser.training import TrainingSet, train
from htkwrap.recogniser.vocabulary import Vocabulary
from tests.segments.cases import read
from tests.studies.in_process import grid_of

LETTERS = list("ABCDEF")
DIGITS = ["ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"]
NOT_MONOSYLLABIC = {"AGAIN", "SEVEN", "ZERO"}
WORD_SEARCH = {"states": [4, 8, 12, 16], "mixtures": [1, 2, 3]}
PHONE_SEARCH = {"states": [2, 3, 4], "mixtures": [1, 3, 5], "penalties": [0, -10, -20, -40, -80]}
FASTER = {"features": {"upsample": 4, "deltas": 2}}


def words_recipe(data, words, **more):
    corpus = {"features": f"{data}/features/{{utterance}}.htk", "transcripts": f"{data}/align/{{utterance}}.align"}
    corpus |= {"speaker": "s1", "shape_columns": 8, "cut_words": words, "repetitions": 7}
    groups = [["C", "D", "E"]] * (words == LETTERS)
    return {"study": "isolated-words", "preset": "classic", "corpus": corpus, "scoring": {"groups": groups}, **more}


def phones_recipe(data, scratch):
    """The monosyllables of the reference fold's test sentences are read; the other sentences train everything."""
    sentences = {"speaker": "s1", "features": f"{data}/features/{{utterance}}.htk"}
    sentences |= {"transcripts": data / "text", "dictionary": data / "dictionary.txt"}
    recipe = htkwrap.load_recipe(
        {"preset": "classic", "corpus": sentences, "features": {"upsample": 2, "normalise": "mean", "deltas": 2}}
    )
    corpus = htkwrap.read_corpus(recipe)
    tested = {row["utterance"] for row in read_own_table(data / "reference-fold.csv") if row["role"] == "test"}
    write_alignment_mlf(scratch / "phones.mlf", list(alignments(recipe, corpus, tested)))

    words = sorted(set(corpus.dictionary) - NOT_MONOSYLLABIC)
    said = [(u.name, place, word) for u in corpus.speakers[0].utterances for place, word in enumerate(u.words, 1)]
    rows = [(f"{name}-{place}", "test") for name, place, word in said if name in tested and word in words]
    write_table(scratch / "folds.csv", ("utterance", "role"), rows)
    labelled = {"transcripts": scratch / "phones.mlf", "shape_columns": 8, "cut_words": words}
    return {
        "study": "segmented-phones",
        "preset": "classic",
        "corpus": sentences | labelled,
        "features": {"upsample": 2, "deltas": 2},
        "folds": {"file": scratch / "folds.csv"},
        "scoring": {"map": "lee"},
    }


def alignments(recipe, corpus, tested):
    """Every sentence, force-aligned by phoneme models that were trained without the ``tested`` ones."""
    clips, engine = corpus.speakers[0].utterances, BuiltinEngine()
    vocabulary = Vocabulary.of(corpus.dictionary, corpus.dictionary)
    frames = Ragged.of([transform(clip.features.frames, recipe.features) for clip in clips], np.float32)
    sentences = vocabulary.number([clip.words for clip in clips])
    rows = [number for number, clip in enumerate(clips) if clip.name not in tested]
    data = TrainingSet(engine, frames.take(rows), [clips[row].words for row in rows], vocabulary)
    trained = train(sentence_design(recipe, ["phonemes"]).stages, data)
    models, units = trained.models, trained.units
    for clip, path in zip(clips, engine.load(frames).align(models, units.lexicon, sentences), strict=True):
        times = np.append(0, path.end_frames) / (clip.features.frame_rate * recipe.features.upsample)
        spoken = np.flatnonzero(path.units < units.silence)
        phones = [Mark(units.names[path.units[i]], times[i], times[i + 1]) for i in spoken]
        own = [spoken[path.positions[spoken] == place] for place in range(len(clip.words))]
        words = [Mark(word, times[i[0]], times[i[-1] + 1]) for word, i in zip(clip.words, own, strict=True)]
        yield Alignment(clip.name, times[-1], words, phones)


def figures(data, phones, scratch, engine):
    runs = {}
    for name, words in ("Letters A-F", LETTERS), ("Digits", DIGITS):
        runs[f"{name}, 16 x 3, features as given"] = words_recipe(data, words)
        runs[f"{name}, searched, upsampled, deltas"] = words_recipe(
            data, words, **FASTER, segments={"search": WORD_SEARCH}
        )
    runs["Monosyllables, 3 x 5, upsampled, deltas"] = phones
    runs["Monosyllables, searched, upsampled, deltas"] = phones | {"segments": {"search": PHONE_SEARCH}}
    for number, (name, recipe) in enumerate(runs.items()):
        totals = defaultdict(int)
        for row in htkwrap.run(recipe, scratch / f"run{number}", engine=engine, jobs=1).results:
            totals[row["level"], row["features"]] += np.array([row["n"], row["hits"], row["insertions"]])
        print(name)
        for (level, look), (n, hits, insertions) in totals.items():
            print(f"  {level:6} {look:5} N={n:<5} correct {hits / n:6.1%}  accuracy {(hits - insertions) / n:6.1%}")


def speed(name, mapping, search, scratch):
    """Every topology on one fold. HTK's time is its own processes'; ours is all of the ``Segments`` stage."""
    [experiment] = grid_of(mapping, "segments.features=full").experiments
    job, settings = experiment.results[0].job, experiment.recipe.features
    examples, task = job.shared.value, job.arguments
    frames = Ragged.of([transform(each, settings) for each in examples.frames], np.float32)
    every, inputs, tests = examples.bounds(settings.upsample), frames.take(task.train), frames.take(task.test)
    labels, bounds = [examples.labels[row] for row in task.train], [every[row] for row in task.train]
    segments = cut(inputs, bounds)

    def fitted(engine, topology):
        return train([Segments(*topology)], TrainingSet(engine, inputs, labels, examples.vocabulary, bounds))

    ours, theirs, seconds, same = BuiltinEngine(), HtkEngine(scratch / f"htk-{name}"), 0.0, []
    fitted(ours, (2, 2))  # loads the kernels
    for topology in product(search["states"], search["mixtures"]):
        reference = fitted(theirs, topology)
        start = time.process_time()
        trained = fitted(ours, topology)
        seconds += time.process_time() - start
        network = one_word(len(trained.models.names), False)
        answers = (read(ours, each, tests, network) for each in (trained, reference))
        same += [our == their for our, their in zip(*answers, strict=True)]
    htk = theirs.usage["training"].cpu_seconds
    print(
        f"{name}: {len(segments):,} segments of {segments.lengths.mean():.0f} frames x {segments.values.shape[1]}; "
        f"HInit and HRest {htk:.2f} s, built-in {seconds:.3f} s, {htk / seconds:.1f} times; "
        f"the same best model for {sum(same):,} of {len(same):,} test clips"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with features/, align/, text and dictionary.txt")
    parser.add_argument("--only", choices=["figures", "speed"])
    parser.add_argument("--engine", choices=["builtin", "htk"], default="builtin", help="for the figures")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        scratch = Path(name)
        phones = phones_recipe(data, scratch)
        if arguments.only != "speed":
            figures(data, phones, scratch, arguments.engine)
        if arguments.only != "figures":
            synthetic = {"speakers": 1, "sentences": 210, "vocabulary": 6, "sentence_length": 1}
            paper = {
                "study": "isolated-words",
                "preset": "classic",
                "corpus": {"synthetic": synthetic, "repetitions": 7},
            }
            speed("Synthetic, the paper's scale", paper, WORD_SEARCH, scratch)
            speed("Letters A-F", words_recipe(data, LETTERS, **FASTER), WORD_SEARCH, scratch)
            speed("Digits", words_recipe(data, DIGITS, **FASTER), WORD_SEARCH, scratch)
            speed("Phones", phones, PHONE_SEARCH, scratch)


if __name__ == "__main__":
    main()
