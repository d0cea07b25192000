"""AN4's ten unseen test speakers, from its sound files, dictionary and language model, and Kaldi on the same data.

    python -m benchmarks.an4 AN4 [--kaldi TOOLS CHECKOUT]

AN4 has wav/ and etc/. Our times are those of a whole `htkwrap run` in a new folder, with compiled kernels.
"""

import argparse
import json
import tempfile
from pathlib import Path

import htkwrap
from benchmarks.kaldi_recipe import KaldiRecipe
from benchmarks.measuring import HTKWRAP, measure

SETTINGS = {"phonemes alone": "model.units=phonemes", "defaults, adapted": "model.adapt=unsupervised"}


def recipe_of(an4):
    files = {"audio": "wav/*/{speaker}/{utterance}.wav", "transcripts": "etc/an4_*.transcription"}
    return {
        "study": "recognition",
        "corpus": {key: str(an4 / name) for key, name in (files | {"dictionary": "etc/an4.dic"}).items()},
        "folds": {"file": str(an4 / "etc/an4_test.fileids")},
        "model": {"speakers": "pooled"},
        "decoding": {"network": str(an4 / "etc/an4.lm")},
    }


def errors(table):
    wrong = table["n"].sum() - table["hits"].sum() + table["insertions"].sum()
    return f"{wrong} of {table['n'].sum()} words wrong, {wrong / table['n'].sum():.2%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("an4", type=Path)
    parser.add_argument("--kaldi", type=Path, nargs=2, help="the folder of Kaldi's programs, and a checkout of it")
    options = parser.parse_args()
    recipe = recipe_of(options.an4.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "an4.yaml")).write_text(json.dumps(recipe))
        for name, setting in SETTINGS.items():
            cost = measure(
                [*HTKWRAP, "run", file, "--out", (out := Path(scratch, name)), "--jobs", 1, "--set", setting]
            )
            print(
                f"{name}: {errors(htkwrap.Run(out).table('results.csv'))}, in {cost.cpu_seconds:.1f} CPU s", flush=True
            )
        print(f"The same without adaptation: {errors(htkwrap.Run(out).table('unadapted.csv'))}", flush=True)
        if options.kaldi:
            corpus, total = htkwrap.read_corpus(recipe), 0
            train, test = ([u for u in corpus.utterances if ("an4test" in str(u.source)) == side] for side in (0, 1))
            kaldi = KaldiRecipe(*(path.resolve() for path in options.kaldi), Path(scratch, "kaldi"))
            kaldi.prepare(train, test, corpus.dictionary)
            for name, training, decoding, wrong in kaldi.stages():
                print(
                    f"Kaldi's {name}: {wrong}% wrong; {training:.1f} CPU s to train, {decoding:.1f} to decode",
                    flush=True,
                )
                total += training + decoding
            print(f"Kaldi: {total:.0f} CPU s, {total / cost.cpu_seconds:.1f} times ours")


if __name__ == "__main__":
    main()
