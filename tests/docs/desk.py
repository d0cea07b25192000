"""A folder with the files that the manual's examples name. All of it is synthetic."""

import shutil

import numpy as np
import yaml

import htkwrap
from htkwrap.formats.tables import write_table
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.model_files import write_models
from tests.aam import faces
from tests.importing.recording import SYSTEM

DICTIONARY = {"BIN": "b ih n", "LAY": "l ey", "BLUE": "b l uw", "AT": "ae t", "F": "eh f", "TWO": "t uw", "NOW": "n aw"}
FEATURES = {
    "corpus": {
        "features": "data/{speaker}/{utterance}.htk",
        "transcripts": "data/{speaker}/words.mlf",
        "dictionary": "data/dictionary.txt",
    },
    "folds": {"count": 1, "test": 5},
    "maps": {"from": "pooled", "sizes": [2]},
    "engine": "builtin",
}
VIDEO = {
    "corpus": {
        "video": "clips/{utterance}.mp4",
        "landmarks": "landmarks",
        "transcripts": "transcripts.txt",
        "dictionary": "dictionary.txt",
    },
    "folds": {"count": 1, "test": 2},
    "decoding": {},
}
VIEWERS = {
    "study": "isolated-words",
    "corpus": {"table": "words.csv", "landmarks": "landmarks"},
    "folds": {"count": 1, "test": 2},
    "viewers": {"tasks": [{"task": "closed", "each": 1}]},
}


def lay_out(folder):
    htkwrap.synth(folder / "data", speakers=1, sentences=30, vocabulary=20, dimensions=6, sentence_length=3)
    _film(folder)
    shutil.copytree(SYSTEM, folder / "htk")
    write_recipe(folder / "recipe.yaml", FEATURES)
    for name, orders in (("grid", 0), ("deltas", 1)):
        htkwrap.run(folder / "recipe.yaml", folder / "runs" / name, [f"features.deltas={orders}"], jobs=1)

    phonemes = ["aa", "ae", "ao", "ih", "iy", "uw", "b", "m", "p", "s", "t", "z"]
    counts = np.random.default_rng(0).integers(1, 9, (len(phonemes),) * 2).tolist()
    for name in ("hresults.txt", "fold1.txt", "fold2.txt"):
        write_table(folder / name, ["", *phonemes], ([p, *row] for p, row in zip(phonemes, counts, strict=True)))
    (folder / "reference.mlf").write_text('#!MLF!#\n"*/a.lab"\nA\nB\nC\n.\n"*/b.lab"\nD\nE\nF\n.\n')
    (folder / "recognised.mlf").write_text('#!MLF!#\n"*/a.rec"\nA\nB\nX\nY\n.\n')
    write_models(folder / "hmm9" / "hmmdefs", flat_start(["a"], 3, 1, np.zeros(39), np.ones(39), 0.01))
    (folder / "hmm9" / "macros").write_text("~o <VECSIZE> 39 <USER>\n")


def write_recipe(path, sections):
    """Set these sections of a recipe, as a user would point it at their data."""
    earlier = yaml.safe_load(path.read_text()) if path.exists() else {}
    path.write_text(yaml.safe_dump(earlier | sections))


def _film(folder):
    random = np.random.default_rng(0)
    mouths = {phoneme: random.uniform(size=2) for phoneme in sorted(set(" ".join(DICTIONARY.values()).split()))}
    sentences = {f"c{number}": [["BIN", "LAY"][number % 2], "BLUE", "AT", "F", "TWO", "NOW"] for number in range(10)}
    for name, words in sentences.items():
        spoken = [mouths[phoneme] for word in words for phoneme in DICTIONARY[word].split()]
        path = np.repeat([*[(0, 0.5)] * 2, *spoken, *[(0, 0.5)] * 2], 2, axis=0)
        shapes = np.clip(path + random.normal(0, 0.03, path.shape), 0, 1)
        faces.write_clip(folder / "clips" / f"{name}.mp4", [faces.draw(*shape)[0] for shape in shapes])
    faces.write_labelled(folder / "landmarks")
    (folder / "new").mkdir()
    for name in ("new.mp4", "clip.mp4", "new/one.mp4"):
        shutil.copy(folder / "clips" / "c0.mp4", folder / name)
    (folder / "transcripts.txt").write_text("".join(f"{name} {' '.join(said)}\n" for name, said in sentences.items()))
    (folder / "dictionary.txt").write_text("".join(f"{word} {said}\n" for word, said in DICTIONARY.items()))
    rows = ((name, f"clips/{name}.mp4", words[0]) for name, words in sentences.items())
    write_table(folder / "words.csv", ["utterance", "video", "text"], rows)
