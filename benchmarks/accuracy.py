"""recipes/grid-best.yaml on GRID's speaker 1: what each step adds, two-pass training, word boundaries and speed.

Run from the top of the checkout: python -m benchmarks.accuracy GRID_S1 [--out FOLDER]

The recipe's settings were chosen by cross-validation within 500 clips. The other 200, `set_aside`, had no say.
One speaker and these folds differ from those of published figures.
"""

import argparse
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

import htkwrap
from benchmarks.measuring import HTKWRAP, measure
from htkwrap.evaluation.bootstrap import Rate, Resampler
from htkwrap.evaluation.edit_distance import count_errors
from htkwrap.formats.tables import read_own_table
from htkwrap.formats.transcripts import read_transcript, spoken
from htkwrap.formats.video import read_frames
from tests.aam.faces import write_clip

PLAIN_AAM = "aam={region: null, appearance: pca, appearance_modes: null, resolution: 48}"
PLAIN_MODEL = "model={start: even, silence_mixtures: null, mixtures: 5, passes: 11}"
# Each step, with the overrides that take it out of the recipe again.
STEPS = {
    "The paper's phonemes and bigram, with five real mixtures": [],
    "+ upsampling, mean removal and deltas": ["features={upsample: 1, normalise: none, deltas: 0}"],
    "+ tuned scale and penalty": ["decoding.tune=null"],
    "+ GRID's grammar in their place": ["decoding.network=bigram", "decoding.tune={}"],
    "+ the long-silences start, and the recipe's mixtures": [PLAIN_MODEL],
    "+ each word's own phonemes": ["model.units=phonemes"],
    "+ started from shared phonemes": ["model.start_from=null"],
    "+ 250 DCT features of the face and neck": [PLAIN_AAM],
    "+ LDA of stacked frames: the recipe": ["lda=null"],
}
TWO_PASS = {
    "Phonemes, 11 passes": [],
    "Phonemes, 27 passes": ["model.passes=27"],
    "Lee's visemes for 16 passes, then phonemes for 11": ["model.start_from=lee"],
}


def set_aside(names):
    return sorted(np.random.default_rng(2016).permutation(sorted(names))[:200].tolist())


def without(steps):
    """The overrides that leave only the first ``steps`` steps."""
    return [override for undo in reversed([*STEPS.values()][steps:]) for override in undo]


def interval(counts, totals, sign=""):
    found = Resampler(len(counts), 1).estimate(Rate(np.arange(len(counts)), counts, totals))
    return f"{100 * found.value:{sign}.1f} ({100 * found.low:{sign}.1f} to {100 * found.high:{sign}.1f})"


def table(designs, corpus, out, jobs, against_first=False):
    """Ten-fold word accuracy, and its paired gain over the row above or over the first."""
    print("| | Accuracy on all, % (95% interval) | Gain | On the 200 set aside |\n|---|---|---|---|")
    earlier = None
    for title, overrides in designs.items():
        htkwrap.run("grid-best", out, [*corpus, *overrides], jobs=jobs)
        rows = sorted(read_own_table(out / "utterances.csv"), key=lambda row: row["utterance"])
        names = [row["utterance"] for row in rows]
        right, words = np.array([(int(row["hits"]) - int(row["insertions"]), int(row["n"])) for row in rows]).T
        gain, aside = "" if earlier is None else interval(right - earlier, words, "+"), np.isin(names, set_aside(names))
        print(f"| {title} | {interval(right, words)} | {gain} | {interval(right[aside], words[aside])} |", flush=True)
        earlier = earlier if against_first and earlier is not None else right
    print()


def saved_reader(data, corpus, out, jobs, scratch):
    """Train on the 500 and read the 200 from their files."""
    names = {clip.stem for clip in (data / "video").glob("*.mp4")}
    aside, model = set_aside(names), scratch / "model"
    chosen = f"corpus.utterances={','.join(sorted(names - set(aside)))}"
    htkwrap.train("grid-best", model, [*corpus, chosen], cache=out, jobs=jobs)
    reader, clips = htkwrap.load_model(model), [data / "video" / f"{name}.mp4" for name in aside]
    truths = [spoken(name, read_transcript(data / "align" / f"{name}.align")) for name in aside]
    said = reader.vocabulary.number([[word.upper() for word in truth.words] for truth in truths])

    def accuracy(read):
        counts = count_errors(said, reader.vocabulary.number(read))
        return interval(counts[:, 0] - counts[:, 3], said.lengths)

    reader.transcribe(clips[0])
    start = process_time()
    read = [reader.transcribe(clip) for clip in clips]
    spent = process_time() - start
    print(f"Trained on {len(names) - len(aside)} clips, accuracy on the {len(aside)} set aside: {accuracy(read)}")
    copies = [scratch / f"{clip.stem}.mpg" for clip in clips]
    for clip, copy in zip(clips, copies, strict=True):
        pictures = [frame.grey() for frame in read_frames(clip)][:74]
        write_clip(copy, [np.full_like(pictures[0], 128)] * 12 + pictures[12:], codec="mpeg1video")
    print(f"The same as MPEG-1 of 74 frames, the first 12 grey: {accuracy([*map(reader.transcribe, copies)])}")

    timed = [reader.align(clip, truth.words) for clip, truth in zip(clips, truths, strict=True)]
    misses = 1000 * (edges([each.words for each in timed]) - edges([truth.word_marks for truth in truths]))
    print("\n| Boundary | Median miss, ms | Mean lag, ms | Within 40 ms, % | Within 80 ms, % |\n|---|---|---|---|---|")
    for title, part in (("First start", misses[:, 0]), ("Between words", misses[:, 1:-1]), ("Last end", misses[:, -1])):
        near = " | ".join(f"{100 * (np.abs(part).round(3) <= limit).mean():.0f}" for limit in (40, 80))
        print(f"| {title} | {np.median(np.abs(part)):.0f} | {part.mean():+.0f} | {near} |")

    print(f"\nLoaded, from video: {sum(each.seconds for each in timed) / spent:.0f} times real time on one core")
    cold = min((measure([*HTKWRAP, "transcribe", model, clips[0]]) for _ in range(3)), key=lambda c: c.wall_seconds)
    print(f"A new process on one clip, kernels cached: {cold.wall_seconds:.2f} s ({cold.cpu_seconds:.2f} s of CPU)")
    print(f"Model file: {model.stat().st_size / 1e6:.1f} MB")


def edges(sentences):
    """(sentences, words + 1) seconds: each word's start, and the last one's end."""
    return np.array([[*(word.start_seconds for word in words), words[-1].end_seconds] for words in sentences])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, help="a run folder that keeps the tracks and jobs for another time")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--only", choices=["steps", "two-pass", "reader"])
    options = parser.parse_args()
    data = options.data
    paths = {"video": "video/{utterance}.mp4", "landmarks": "landmarks", "transcripts": "text"}
    corpus = [f"corpus.{key}={data / name}" for key, name in (paths | {"dictionary": "dictionary.txt"}).items()]
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        out = options.out or Path(scratch, "run")
        if options.only in (None, "reader"):
            saved_reader(data, corpus, out, options.jobs, Path(scratch))
        if options.only in (None, "steps"):
            table({title: without(count) for count, title in enumerate(STEPS, 1)}, corpus, out, options.jobs)
        if options.only in (None, "two-pass"):
            designs = {title: [*without(2), *overrides] for title, overrides in TWO_PASS.items()}
            table(designs, corpus, out, options.jobs, against_first=True)


if __name__ == "__main__":
    main()
