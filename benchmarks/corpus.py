"""CPU time to read a corpus: ``htkwrap check`` at the paper's scale, and each reader on small and large files.

Run from the top of the checkout: python -m benchmarks.corpus. All the inputs are synthetic.
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks.measuring import HTKWRAP, measure
from htkwrap import read_corpus
from htkwrap.corpus.synthetic import synthesise
from htkwrap.corpus.synthetic_files import write_synthetic
from htkwrap.corpus.words import read_dictionary
from htkwrap.formats.features import read_features
from htkwrap.formats.labels import Mark
from htkwrap.formats.mlf import write_mlf
from htkwrap.formats.transcripts import read_transcript_file
from htkwrap.frontends.transforms import upsample
from htkwrap.recipe.corpus import SyntheticSettings
from htkwrap.recipe.loading import load_recipe


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    before = time.process_time()
    work(*arguments, **options)
    return time.process_time() - before


def check(folder: Path) -> None:
    recipe = write_synthetic(folder / "paper", SyntheticSettings())
    dictionary = recipe.with_name("dictionary.txt")
    own = [line.split(None, 1) for line in dictionary.read_text().splitlines()]
    entries = own + [(f"WORD{number}", own[number % len(own)][1]) for number in range(249_000)]
    for style, separator in ("BEEP", "  "), ("Britfone", ", "):
        dictionary.write_text("".join(f"{word}{separator}{said}\n" for word, said in entries))
        whole = measure([*HTKWRAP, "check", recipe]).cpu_seconds
        part = seconds(read_dictionary, [dictionary], [word for word, _ in own])
        print(f"check, 2,400 utterances, 250,000 words in {style}'s style: {whole:.2f} s (dictionary {part:.2f} s)")


def corpus_growth(folder: Path) -> None:
    for sentences in 100, 10_000:
        recipe = write_synthetic(
            folder / str(sentences), SyntheticSettings(speakers=2, sentences=sentences, dimensions=4)
        )
        each = seconds(read_corpus, load_recipe(recipe)) / (2 * sentences)
        print(f"read_corpus, {2 * sentences:,} utterances: {each * 1e6:.0f} us each")


def transcripts(folder: Path) -> None:
    words = [f"W{number}" for number in range(8)]
    for kind, labels in ("plain", words), ("timed", [Mark(word, n, n + 1) for n, word in enumerate(words)]):
        write_mlf(folder / "words.mlf", ((f"u{number}", labels) for number in range(100_000)))
        raw, checked = (seconds(read_transcript_file, folder / "words.mlf", raw=raw) for raw in (True, False))
        print(f"{kind} MLF of 100,000 utterances: {raw:.2f} s raw, {checked:.2f} s checked")


def features(folder: Path) -> None:
    said = [utterance.features.frames for utterance in synthesise(SyntheticSettings(speakers=1)).speakers[0].utterances]
    ours = seconds(lambda: [len(upsample(x, 2)) for x in said])
    theirs = seconds(lambda: [len(CubicSpline(np.arange(len(x)), x)(np.arange(2 * len(x)) / 2)) for x in said])
    print(f"upsample: {theirs / ours:.1f} times the speed of SciPy's CubicSpline")
    for count in 280, 50_000:
        path, repeats = folder / "frames.csv", range(50_000 // count)
        np.savetxt(path, np.concatenate(said)[:count], "%.6g", ",")
        ours = sum(seconds(read_features, path, 60) for _ in repeats)
        theirs = sum(seconds(np.loadtxt, path, delimiter=",") for _ in repeats)
        print(f"read_features, CSV of {count:,} frames: {ours / theirs:.1f} times numpy.loadtxt's time")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for part in check, corpus_growth, transcripts, features:
            part(Path(scratch))
