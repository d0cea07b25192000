"""`preset: auto` against `classic` on many kinds of corpus, and how well a lip-reader doubts.

    python -m benchmarks.presets GRID_S1 GRID_OTHERS [--only NAME...]

GRID_S1 has features/, video/, landmarks/, align/, text and dictionary.txt. GRID_OTHERS has video/s4 and align/s4.
Recipes give only the study, the corpus and three folds.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import htkwrap
from htkwrap.evaluation.edit_distance import align_words
from htkwrap.formats.features import write_htk

DIGITS = ["ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"]


def corpora(s1, others, scratch):
    words = {"transcripts": s1 / "text", "dictionary": s1 / "dictionary.txt"}
    features = {"features": s1 / "features/{utterance}.htk", **words}
    video = {"video": s1 / "video/{utterance}.mp4", "landmarks": s1 / "landmarks", **words}
    names = sorted(path.stem for path in (s1 / "features").iterdir())
    some = {count: {"utterances": names[:: len(names) // count][:count]} for count in (50, 200)}
    s4 = {"video": others / "video/s4/{utterance}.mp4", "transcripts": others / "align/s4/{utterance}.align"}
    cut = {"transcripts": s1 / "align/{utterance}.align", "cut_words": DIGITS}
    isolated = {"speakers": 1, "sentences": 150, "vocabulary": 10, "sentence_length": 1}
    yield "features", "recognition", features
    yield "video", "recognition", video
    for count, chosen in some.items():
        yield f"features-{count}", "recognition", features | chosen
        yield f"video-{count}", "recognition", video | chosen
    yield "s4", "recognition", words | s4
    yield "768-columns", "recognition", lambda: features | some[200] | widened(features | some[200], scratch)
    yield "synthetic", "recognition", {"synthetic": {"speakers": 1}}
    yield "synthetic-small", "recognition", {"synthetic": {"speakers": 1, "sentences": 60, "vocabulary": 20}}
    yield "digits", "isolated-words", features | cut | {"shape_columns": 8}
    yield "digits-video", "isolated-words", video | cut | some[200]
    yield "digits-as-sentences", "recognition", features | cut
    yield "synthetic-words", "isolated-words", {"synthetic": isolated}
    yield "synthetic-phones", "segmented-phones", {"synthetic": isolated}


def widened(corpus, scratch):
    """A synthetic encoder of real features: a random layer with noise, unequal scales and a constant column."""
    random, utterances = np.random.default_rng(1), htkwrap.read_corpus({"corpus": corpus}).utterances
    every = np.concatenate([utterance.features.frames for utterance in utterances])
    layer, scales = random.normal(size=(every.shape[1], 768)) / every.shape[1] ** 0.5, np.exp(random.normal(size=768))
    for utterance in utterances:
        frames = np.tanh((utterance.features.frames - every.mean(axis=0)) / every.std(axis=0) @ layer)
        frames = (frames + random.normal(0, 0.3, frames.shape)) * scales
        write_htk(scratch / "constant" / f"{utterance.name}.htk", np.where(np.arange(768) == 5, 1, frames), 25)
        write_htk(scratch / "wide" / f"{utterance.name}.htk", frames, 25)
    return {"features": scratch / "constant/{utterance}.htk"}


def against_classic(name, study, corpus, scratch):
    """Classic can't take a constant column, so it gets the same features without it."""
    recipe = {"study": study, "corpus": corpus, "folds": {"count": 3, "test": "partition"}}
    plain = {"corpus.features": scratch / "wide/{utterance}.htk"} if name == "768-columns" else {}
    runs = [
        htkwrap.run(recipe, scratch / name / preset, {"preset": preset, **own}, jobs=1)
        for preset, own in (("classic", plain), ("auto", {}))
    ]
    compared = htkwrap.Run(htkwrap.compare(runs, scratch / name / "compared").parent)
    scores = ", ".join(f"{value:.1%}" for value in compared.table("tables/runs.csv")["accuracy"])
    first = compared.table("tables/differences.csv").iloc[0]
    interval = " to ".join(f"{100 * float(first[f'accuracy_{end}']):+.1f}" for end in ("low", "high"))
    print(f"{name:20} accuracy {scores} ({interval}; p = {first['accuracy_p']})", flush=True)


def doubts(corpus):
    """A lip-reader of 400 clips is shown the others, as they are and spoilt."""
    corpus, random = htkwrap.read_corpus({"corpus": corpus}), np.random.default_rng(0)
    order = random.permutation([utterance.name for utterance in corpus.utterances]).tolist()
    reader, tests = htkwrap.fit(corpus.where(name=order[:400])), corpus.where(name=order[400:]).utterances
    changes = {
        "ordinary": lambda x: x,
        "reversed": lambda x: x[::-1],
        "one frame, with jitter": lambda x: x[:1] + 0.1 * x.std(axis=0) * random.normal(size=x.shape),
        "the opening silence, looped": lambda x: np.tile(np.concatenate([x[1:9], x[9:1:-1]]), (5, 1)),
        "noise": lambda x: random.normal(x.mean(axis=0), x.std(axis=0), x.shape),
    }
    for name, change in changes.items():
        found = [reader.read(change(each.features.frames), confidences=False) for each in tests]
        doubtful, empty = (np.mean([bool(each.doubt) for each in found]), np.mean([not each.words for each in found]))
        print(f"  {name:28} doubtful {doubtful:6.1%}, with no words {empty:6.1%}")
    for name, shift in ("its own", 0), ("another clip's", 97):
        named = [reader.align(each, tests[number - shift].words).doubt != "" for number, each in enumerate(tests)]
        print(f"  aligned with {name} words: doubtful {np.mean(named):.1%}")
    readings = [reader.read(each) for each in tests]
    pairs = align_words([each.words for each in tests], [each.words for each in readings])
    right = np.array([said == read for own in pairs for said, read in own if read])
    sure = np.concatenate([each.confidences for each in readings])
    for low, high in (0, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1.01):
        if (inside := (sure >= low) & (sure < high)).any():
            print(f"  {inside.sum():5} words of confidence {sure[inside].mean():.2f}: {right[inside].mean():.2f} right")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("s1", type=Path)
    parser.add_argument("others", type=Path)
    parser.add_argument("--only", nargs="*", help="names of corpora, or doubts-features or doubts-video")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, study, corpus in corpora(options.s1.resolve(), options.others.resolve(), Path(scratch)):
            if not options.only or name in options.only:
                against_classic(name, study, corpus() if callable(corpus) else corpus, Path(scratch))
            if name in ("features", "video") and (not options.only or f"doubts-{name}" in options.only):
                print(f"Doubts, from {name}:")
                doubts(corpus)


if __name__ == "__main__":
    main()
