"""Pooled, unseen and new speakers.

    python -m benchmarks.speakers letters AVLETTERS_LIPS
    python -m benchmarks.speakers sweep AVLETTERS_LIPS OUT
    python -m benchmarks.speakers new-face GRID_S1 GRID_OTHERS
    python -m benchmarks.speakers scaling

GRID_S1 has video/, text and dictionary.txt. GRID_OTHERS has video/s4 and align/s4.
"""

import argparse
import tempfile
from pathlib import Path
from time import process_time

import htkwrap
from benchmarks.accuracy import interval
from benchmarks.measuring import HTKWRAP, measure
from htkwrap.experiment.grid import Grid
from htkwrap.experiment.tasks import Fitted
from htkwrap.recogniser import adaptation
from htkwrap.runner.job import Workspace
from htkwrap.studies.registry import STUDIES

LETTERS = (
    "ey, b iy, s iy, d iy, iy, eh f, jh iy, ey ch, ay, jh ey, k ey, eh l, eh m, eh n, ow, p iy, k y uw, aa, eh s, "
    "t iy, y uw, v iy, d ah b l y uw, eh k s, w ay, z eh d"
)


def avletters(lips):
    return {"crops": lips / "{word}*_{speaker}-lips.mat", "frame_rate": 25}


def accuracy(table):
    return f"{(table['hits'].sum() - table['insertions'].sum()) / table['n'].sum():.1%}"


def letters(scratch, lips):
    recipe = {"study": "isolated-words", "corpus": avletters(lips), "model": {"speakers": "pooled"}}
    seen = htkwrap.run(recipe, scratch / "seen", jobs=1).table("results.csv")
    print(f"Pooled: {accuracy(seen)}; repetition 3: {accuracy(seen[seen['fold'].astype(str) == '3'])}")
    run = htkwrap.run(recipe, scratch / "unseen", ["folds.leave_out=speaker", "model.adapt=unsupervised"], jobs=1)
    print(f"Unseen: {accuracy(run.table('unadapted.csv'))}; adapted: {accuracy(run.table('results.csv'))}")
    print(run.headline)


def sweep(scratch, lips, out):
    """The paper's sweep: apart and with each other's maps, and pooled on unseen speakers."""
    lines = [f"{chr(ord('A') + number)} {said}\n" for number, said in enumerate(LETTERS.split(", "))]
    (scratch / "letters.txt").write_text("".join(lines))
    corpus = avletters(lips) | {"dictionary": scratch / "letters.txt"}
    maps = {"methods": ["confusions"], "sizes": [3, 6, 9, 12, 16, 20], "published": ["lee", "neti"]}
    for name, own in (
        ("apart", {"folds.leave_out": "repetition", "maps.across_speakers": [12]}),
        ("unseen", {"folds.leave_out": "speaker", "maps.inner_folds": 3}),
    ):
        run = htkwrap.run({"corpus": corpus, "maps": maps}, out / name, own, jobs=1)
        scores = run.scores.assign(units=run.scores["units"].str.replace(r"map of (?!all).*", "another's", regex=True))
        print(name, run.headline, scores.groupby(["units", "size"]).apply(accuracy), sep="\n", flush=True)


def new_face(scratch, s1, others):
    """Speaker 4's clips, in order of name, are in turn for adapting and for testing."""
    words = {"dictionary": s1 / "dictionary.txt"}
    first = {"study": "recognition", "corpus": {"video": s1 / "video/*.mp4", "transcripts": s1 / "text", **words}}
    htkwrap.train(first, old := scratch / "s1.model", jobs=1)
    s4 = {"video": others / "video/s4/*.mp4", "transcripts": others / "align/s4/{utterance}.align", **words}
    said = {each.name: each.words for each in htkwrap.read_corpus({"corpus": s4}).utterances}
    names, tests = list(said)[::2], list(said)[1::2]

    def score(model):
        reader = htkwrap.load_model(model)
        read = reader.decode([others / f"video/s4/{name}.mp4" for name in tests])
        counts = htkwrap.score([said[name] for name in tests], read).counts
        return interval(counts[:, 0] - counts[:, 3], counts[:, :3].sum(axis=1))

    print(f"Speaker 1's model, unadapted, on {len(tests)} clips: {score(old)}")
    for count in 5, 10, 25:
        chosen = [names[place * len(names) // count] for place in range(count)]
        recipe = {"study": "recognition", "corpus": s4 | {"utterances": chosen}}
        htkwrap.train(recipe, scratch / "adapted.model", adapt_from=old, jobs=1)
        htkwrap.train(recipe, scratch / "alone.model", jobs=1)
        print(
            f"{count} clips: adapted {score(scratch / 'adapted.model')}; alone {score(scratch / 'alone.model')}",
            flush=True,
        )


def scaling(scratch):
    """Synthetic speakers of 200 sentences. Mixtures are fixed, since auto gives more data more Gaussians."""
    fixed = ["study=recognition", "preset=auto", "model={speakers: pooled, units: phonemes, mixtures: 4}", "lda=null"]
    for count in 3, 6, 12:
        corpus = f"corpus: {{synthetic: {{speakers: {count}, sentences: 200}}}}\nfolds: {{count: 1, test: 10}}\n"
        (recipe := scratch / f"{count}.yaml").write_text(corpus)
        sets = [f"--set={each}" for each in fixed]
        cost = measure([*HTKWRAP, "train", recipe, "--out", scratch / f"{count}.model", *sets])
        print(
            f"{count} speakers: train takes {cost.cpu_seconds:.1f} CPU s and {cost.peak_bytes / 1e6:.0f} MB", flush=True
        )
    settings = htkwrap.load_recipe(recipe, [*fixed, "decoding={scale: 8, penalty: 0}"])
    [result] = Grid(STUDIES[settings.study], settings, scratch).experiments[0].results
    spent = []

    def timed(function):
        def call(*arguments):
            start, found = process_time(), function(*arguments)
            spent.append(process_time() - start)
            return found

        return call

    adaptation.frame_states, adaptation.Target.transform = map(
        timed, (adaptation.frame_states, adaptation.Target.transform)
    )
    start = process_time()
    Fitted(result.job.shared.value, result.job.arguments, Workspace(scratch / "job"))
    print(
        f"Transforms and their alignments: {sum(spent):.1f} CPU s. The rest: {process_time() - start - sum(spent):.1f}"
    )


def main():
    parts = {"letters": letters, "sweep": sweep, "new-face": new_face, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", type=Path, nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](Path(scratch), *(folder.resolve() for folder in options.folders))


if __name__ == "__main__":
    main()
