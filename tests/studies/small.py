"""A small recipe for each study, on noisy synthetic clips, so that settings make a difference."""

import json

import numpy as np

from htkwrap.formats.features import write_htk
from htkwrap.recipe.studies import PHONES, RECOGNITION, SWEEP, WORDS
from tests.recogniser.spoken import DICTIONARY, GRAMMAR, RATE, say

SENTENCES = {"model": {"mixtures": 1, "passes": 5, "viseme_passes": 5, "align_after": 4}, "maps": {"inner_folds": 2}}
SECTIONS = {
    SWEEP: SENTENCES | {"maps": {"inner_folds": 2, "sizes": [3], "published": ["lee"]}},
    RECOGNITION: SENTENCES,
    WORDS: {"model": {"states": 4, "mixtures": 1}},
    PHONES: {"model": {"mixtures": 1}},
}
FILES = {
    "dictionary": "".join(f"{word} {phones}\n" for word, phones in DICTIONARY.items()),
    "words.grammar": GRAMMAR,
    "mine.txt": "stop: k\nlips: m f\nopen: ae\nclose: iy uw\n",
    "folds.csv": "utterance,role\n" + "".join(f"u{number:02},test\n" for number in range(12)),
}


def write_study(folder, study):
    """Returns the recipe's path."""
    files, words = {"text": ""}, list(DICTIONARY)
    for number in range(48):
        said, frames, phones = say(number, words=[words[number % 6]] if study == WORDS else None)
        write_htk(folder / f"u{number:02}.htk", frames + np.random.RandomState(number).normal(0, 3, frames.shape), RATE)
        times = [0, *(end * 10**7 // RATE for _, end in phones)]
        files[f"u{number:02}.lab"] = "".join(f"{times[n]} {times[n + 1]} {p}\n" for n, (p, _) in enumerate(phones))
        files["text"] += f"u{number:02} {' '.join(said)}\n"
    corpus = {"features": "{utterance}.htk", "transcripts": "text", "dictionary": "dictionary", "shape_columns": 3}
    corpus |= {"labels": "{utterance}.lab"} if study == PHONES else {}
    recipe = {
        "study": study,
        "preset": "classic",
        "corpus": corpus,
        "folds": {"count": 2, "test": 12},
        **SECTIONS[study],
    }
    for name, text in (files | FILES | {"small.yaml": json.dumps(recipe)}).items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "small.yaml"
