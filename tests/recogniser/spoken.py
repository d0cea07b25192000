"""A tiny synthetic corpus whose phone times are known.

`python -m tests.recogniser.spoken` writes the model file of a new format. Those of released formats never change.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import htkwrap
from htkwrap.formats.features import write_htk
from htkwrap.recogniser.stored import RECOGNISER_FILE

RATE = 25
DICTIONARY = {"CAFÉ": "k ae f", "'EM": "iy m", "MEEK": "m iy k", "42": "f uw", "COO": "k uw", "MA": "m ae"}
GRAMMAR = "$first = café | meek | ma;\n( $first ( 'em | 42 | coo ) [ $first ] )\n"
CENTRES = dict(zip(["k", "ae", "f", "iy", "m", "uw", "sil"], 4 * np.eye(7, 6), strict=True))
BEST = [
    "model.units=word-phonemes",
    "model.start_from=phonemes",
    "model.start=long-silences",
    "model.silence_mixtures=2",
    "lda={context: 1, dimensions: 6}",
]


def say(seed, silence=6, words=None):
    """Words, (frames, 6) features, and each phone with its end frame."""
    random = np.random.RandomState(seed)  # the same numbers in every NumPy
    first, second = ["CAFÉ", "MEEK", "MA"], ["'EM", "42", "COO"]
    words = words or [kind[random.randint(3)] for kind in (first, second, first)[: random.randint(2, 4)]]
    phones = ["sil", *" ".join(DICTIONARY[word] for word in words).split(), "sil"]
    lengths = [silence + random.randint(3) if phone == "sil" else random.randint(4, 7) for phone in phones]
    frames = random.normal(np.repeat([CENTRES[phone] for phone in phones], lengths, axis=0), 0.5)
    return tuple(words), frames.astype(np.float32), list(zip(phones, np.cumsum(lengths).tolist(), strict=True))


def write_corpus(folder, utterances=None):
    """Returns the recipe's path. The first ten utterances are the test set."""
    utterances = utterances or [say(seed) for seed in range(50)]
    for number, (_, frames, _) in enumerate(utterances):
        write_htk(folder / f"u{number:02}.htk", frames, RATE)
    files = {
        "text": [f"u{number:02} {' '.join(words)}" for number, (words, *_) in enumerate(utterances)],
        "dictionary": [f"{word} {phones}" for word, phones in DICTIONARY.items()],
        "folds.csv": ["utterance,role", *(f"u{n:02},{'test' if n < 10 else 'train'}" for n in range(len(utterances)))],
        "recipe.yaml": [
            "study: recognition",
            "preset: classic",
            "corpus: {features: '{utterance}.htk', transcripts: text, dictionary: dictionary}",
            "folds: {file: folds.csv}",
            "maps: {inner_folds: 2}",
            "model: {mixtures: 2, passes: 6, viseme_passes: 6, align_after: 5}",
        ],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "recipe.yaml"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        out = Path(__file__).with_name(f"synthetic-format-{RECOGNISER_FILE.version}.model")
        htkwrap.train(write_corpus(Path(scratch)), out, [*BEST, "features.upsample=2", f"decoding.grammar={GRAMMAR}"])
