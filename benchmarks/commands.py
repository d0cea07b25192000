"""CPU seconds of every command and its Python call, on small and large inputs.

    python -m benchmarks.commands [--sizes small large] [--only score cluster] [--compile] GRID

command: in a new process, with compiled kernels. cold: the first Python call in a new process, with its imports.
warm: a second call in that process, to a new output. compiling: the command with no kernels cached.
Features, words and confusions are synthetic. The video commands need GRID, and ``landmarks`` needs its extra.
``viewers`` is timed by ``benchmarks.viewers``.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from string import ascii_uppercase

import htkwrap
from benchmarks.measuring import HTKWRAP, measure

OUT = "OUT"  # stands for a new path in each call
_OPTIONS = {"adapt_from": "from", "model_list": "list"}
_CALL_TWICE = """
import json, os, sys
def cpu(): return sum(os.times()[:4])
name, on_each_clip, calls = json.loads(sys.argv[1])
marks = [cpu()]
import htkwrap
def each_clip(model, folder):
    method = getattr(htkwrap.load_model(model), name)
    return [method(entry.path) for entry in os.scandir(folder) if entry.name.endswith(".htk")]
call = each_clip if on_each_clip else getattr(htkwrap, name)
for arguments, options in calls:
    call(*arguments, **options)
    marks.append(cpu())
with open(sys.argv[2], "w") as file:
    json.dump([marks[1] - marks[0], marks[2] - marks[1]], file)
"""


@dataclass(frozen=True)
class Size:
    corpus: dict[str, int]
    dictionary_words: int
    folds: int
    scored_utterances: int
    clips: int


SIZES = {
    "small": Size({"speakers": 1, "sentences": 50, "vocabulary": 30, "dimensions": 10}, 0, 2, 100, 12),
    "large": Size({"speakers": 12, "sentences": 200}, 250_000, 1, 100_000, 200),
}
STUDIES = {
    "grid": {"grid": {"model.mixtures": [1, 4], "model.states": [2, 3]}, "maps": {"sizes": []}},
    "context": {"model": {"context": "word-internal"}},
    "search": {"maps": {"sizes": [10], "methods": ["search"]}},
}
"""Changes to the recipe, each of which is run on one speaker."""


@dataclass(frozen=True)
class Case:
    """A function's arguments. The command takes the same ones, with ``options`` as ``--name value``.

    function: what Python calls, if that is not named as the command is.
    on_each_clip: Python loads the model once, and calls its method of that name on each clip in the folder.
    """

    command: str
    about: str
    arguments: list
    options: dict = field(default_factory=dict)
    function: str = ""
    on_each_clip: bool = False

    def given(self, out: Path) -> tuple[list, dict]:
        return json.loads(json.dumps([self.arguments, self.options], default=str).replace(OUT, out.name))

    def words(self, out: Path) -> list:
        arguments, options = self.given(out)
        flat = [word for each in arguments for word in (each if isinstance(each, list) else [each])]
        named = (f"--{_OPTIONS.get(name, name)}={value}" for name, value in options.items())
        return [*HTKWRAP, self.command, *flat, *named]


def feature_cases(size: Size, folder: Path) -> Iterator[Case]:
    about = f"{size.corpus['speakers']} x {size.corpus['sentences']} sentences"
    yield Case("init", "", [OUT])
    yield Case("synth", about, [OUT], size.corpus)
    corpus = htkwrap.synth(folder / "corpus", **size.corpus).parent
    rng, lines = random.Random(1), (corpus / "dictionary.txt").read_text().splitlines()
    phonemes = sorted({phoneme for line in lines for phoneme in line.split()[1:]})
    for _ in range(size.dictionary_words):
        lines.append(" ".join(["".join(rng.choices(ascii_uppercase, k=10)), *rng.choices(phonemes, k=7)]))
    (corpus / "dictionary.txt").write_text("\n".join(lines))
    settings = {
        "corpus": {
            "features": "{speaker}/{utterance}.htk",
            "transcripts": "{speaker}/words.mlf",
            "dictionary": "dictionary.txt",
        },
        "folds": {"count": size.folds, "test": 10},
        "maps": {"sizes": [10]},
    }
    (recipe := corpus / "timed.yaml").write_text(json.dumps(settings))
    yield Case("check", f"{about}, {len(lines):,} words", [recipe])
    yield Case("run", f"{about}, {size.folds} fold(s), one map", [recipe], {"out": OUT, "jobs": 1})

    said = {f"u{number}": rng.choices(phonemes, k=20) for number in range(size.scored_utterances)}
    for name, right in ("said", 1), ("read", 0.6):
        rows = ([u, *(p if rng.random() < right else rng.choice(phonemes) for p in row)] for u, row in said.items())
        (folder / name).write_text("".join(" ".join(row) + "\n" for row in rows))
    yield Case("score", f"{len(said):,} utterances", ["said", "read"])
    htkwrap.score(folder / "said", folder / "read", confusions=folder / "confusions.csv")
    yield Case("cluster", f"{len(phonemes)} phonemes", ["confusions.csv"], {"out": OUT})

    run = htkwrap.run(recipe, folder / "run", jobs=1).folder
    shutil.copytree(run, folder / "copy")
    yield Case("run", "finished already", [recipe], {"out": run, "jobs": 1})
    yield Case("status", about, [run])
    yield Case("report", about, [run], function="build_report")
    yield Case("compare", about, [[run, folder / "copy"]], {"out": OUT})

    clip = sorted(corpus.glob("*/*.htk"))[0]
    options = {"speaker": clip.parent.name, "jobs": 1}
    yield Case("train", f"{size.corpus['sentences']} sentences", [recipe], {"out": OUT, **options})
    htkwrap.train(recipe, folder / "model", ["model.units=phonemes"], mmf=folder / "model.mmf", **options)
    yield Case("transcribe", "one feature file", ["model", clip])
    yield Case("align", "one feature file", ["model", clip])
    many = f"{size.corpus['sentences']} feature files"
    yield Case("transcribe", many, ["model", clip.parent], on_each_clip=True)
    yield Case("align", many, ["model", clip.parent], on_each_clip=True)
    options |= {"out": OUT, "speaker": sorted(corpus.glob("*/*.htk"))[-1].parent.name, "adapt_from": "model"}
    yield Case("train", f"--from, on {size.corpus['sentences']} sentences", [recipe], options)
    yield import_case(folder, corpus / "dictionary.txt")

    settings["corpus"]["speakers"] = [clip.parent.name]
    for name, more in STUDIES.items():
        (own := corpus / f"{name}.yaml").write_text(json.dumps(settings | more))
        yield Case("run", f"{name}, on {size.corpus['sentences']} sentences", [own], {"out": OUT, "jobs": 1})


def import_case(folder: Path, dictionary: Path) -> Case:
    """The models that ``train`` wrote, with a grammar of any run of their words."""
    reader = htkwrap.load_model(folder / "model")
    words, models = reader.vocabulary.words, reader.models.names
    tied = folder / "model.tiedlist"
    if not tied.exists():
        tied.write_text("\n".join(models))
    (folder / "loop.grammar").write_text(f"( < {' | '.join(words)} > )")
    options = {"model_list": tied, "dictionary": dictionary, "network": "loop.grammar", "out": OUT}
    about = f"{len(models):,} models, {len(words):,} words"
    return Case("import", about, ["model.mmf"], options, "import_models")


def video_cases(size: Size, folder: Path, data: Path) -> Iterator[Case]:
    (folder / "clips").mkdir()
    clips = [shutil.copy(clip, folder / "clips") for clip in sorted(data.glob("video/*.mp4"))[: size.clips]]
    corpus = {"video": "clips/{utterance}.mp4", "landmarks": str(data / "landmarks")}
    (folder / "video.yaml").write_text(json.dumps({"corpus": corpus}))
    if find_spec("dlib"):
        yield Case("landmarks", f"{len(clips)} clips", ["clips"], {"out": OUT})
    yield Case("features", f"{len(clips)} clips", ["video.yaml"], {"out": OUT, "jobs": 1})
    yield Case("modes", "30 labelled frames", [data / "landmarks"], {"out": f"{OUT}.png"})
    yield Case("overlay", "one clip", [data / "landmarks", clips[0]], {"out": f"{OUT}.mp4"})
    corpus |= {"transcripts": str(data / "text"), "dictionary": str(data / "dictionary.txt"), "unmatched": "skip"}
    (folder / "sound.yaml").write_text(json.dumps({"corpus": corpus}))
    yield Case("times", f"{len(clips)} clips", ["sound.yaml"], {"out": OUT, "jobs": 1})
    both = {"study": "recognition", "streams": "both", "audio": {"snr_db": 5}, "folds": {"count": 1, "test": 1}}
    (folder / "both.yaml").write_text(json.dumps({"corpus": corpus, **both}))
    yield Case("run", f"both streams, on {len(clips)} clips", ["both.yaml"], {"out": OUT, "jobs": 1})


def timed(case: Case, folder: Path, compiling: bool) -> list[float]:
    outs = [folder / f"out-{os.urandom(4).hex()}" for _ in range(5)]
    runs = [measure(case.words(out), cwd=folder).cpu_seconds for out in outs[:2]]  # the first may compile
    calls = json.dumps([case.function or case.command, case.on_each_clip, [case.given(out) for out in outs[2:4]]])
    measure([sys.executable, "-c", _CALL_TWICE, calls, "seconds.json"], cwd=folder)
    seconds = [min(runs), *json.loads((folder / "seconds.json").read_text())]
    if compiling:
        empty = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        seconds.append(measure(case.words(outs[4]), cwd=folder, env=empty).cpu_seconds)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", metavar="COMMAND", help="time only these")
    parser.add_argument("--compile", action="store_true", help="also time each command with no kernels cached")
    parser.add_argument(
        "data", type=Path, help="a GRID speaker's folder, with video/, landmarks/, text and dictionary.txt"
    )
    options = parser.parse_args()
    print(f"--help: {min(measure([*HTKWRAP, '--help']).cpu_seconds for _ in range(5)):.2f}")
    print(f"{'':52}command    cold    warm{' compiling' * options.compile}")
    for name in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            folder, left = Path(scratch), set(options.only or ())
            groups = [feature_cases(SIZES[name], folder)]
            if options.data.is_dir():
                groups.insert(0, video_cases(SIZES[name], folder, options.data.resolve()))
            for case in (case for group in groups for case in group):
                if not options.only or case.command in options.only:
                    cells = "".join(f"{each:8.2f}" for each in timed(case, folder, options.compile))
                    print(f"{case.command:11}{case.about:40}{cells}", flush=True)
                    left.discard(case.command)
                if options.only and not left:  # the later cases' inputs take time to make
                    break


if __name__ == "__main__":
    main()
