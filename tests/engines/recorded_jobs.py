"""Two whole studies of a tiny synthetic speaker, and recording what HTK does in them.

To record again, from the project's root, with HTK on PATH or in HTK_BIN: ``python -m tests.engines.recorded_jobs``.
"""

import json
import os
import shlex
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np

import htkwrap

RECORDED = Path(__file__).parent / "recorded"
TOOLS = ("HCompV", "HERest", "HVite", "HResults", "HInit", "HRest")
CENTRES = {"aa": (3, 0), "iy": (0, 3), "b": (-3, 0), "p": (-3, 1), "sil": (0, -3)}  # b and p are easily confused
WORDS = {"BAA": ("b", "aa"), "PA": ("p", "aa"), "BEE": ("b", "iy")}
STUDIES = {
    "viseme-sweep": {
        "model": {"states": 1, "mixtures": 2, "passes": 5, "viseme_passes": 4, "align_after": 4},
        "maps": {"from": "pooled", "sizes": [3]},
    },
    "isolated-words": {"model": {"states": 2, "mixtures": 1}},
}
_UTTERANCES, _TESTED = 15, 6


def write_recipe(folder, study, factor=1.0):
    """Writes the corpus, with its features times ``factor``, and returns the recipe."""
    random, lines = np.random.RandomState(0), []  # its stream is the same in every NumPy release
    folder.mkdir()
    for number in range(_UTTERANCES):
        words = [list(WORDS)[number % 3]]
        phones = list(WORDS[words[0]])
        if study != "isolated-words":
            words.append(list(WORDS)[random.randint(3)])
            phones = ["sil", *phones, *["sil"] * (number % 4 == 0), *WORDS[words[1]], "sil"]
        frames = np.repeat([CENTRES[phone] for phone in phones], 3, axis=0)
        frames = factor * (frames + 0.8 * random.randn(*frames.shape)).round(2)
        header = struct.pack(">iihh", len(frames), 400_000, 8, 9)
        (folder / f"s{number:02}.htk").write_bytes(header + frames.astype(">f4").tobytes())
        lines.append(f"s{number:02} {' '.join(words)}\n")
    (folder / "text").write_text("".join(lines))
    (folder / "dictionary").write_text("".join(f"{word} {' '.join(phones)}\n" for word, phones in WORDS.items()))
    (folder / "folds.csv").write_text("utterance,role\n" + "".join(f"s{row:02},test\n" for row in range(_TESTED)))
    corpus = {"features": "{utterance}.htk", "transcripts": "text", "dictionary": "dictionary"}
    recipe = {"study": study, "preset": "classic", "corpus": corpus, "folds": {"file": "folds.csv"}, **STUDIES[study]}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    return folder / "recipe.yaml"


def install_stand_ins(folder, mode, source):
    """Fills a folder for HTK_BIN, and returns the stand-ins' log."""
    folder.mkdir()
    for tool in TOOLS:
        command = [sys.executable, "-IS", Path(__file__).with_name("stand_in.py"), mode, folder / "log", source, tool]
        (folder / tool).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (folder / tool).chmod(0o755)
    return folder / "log"


def scores(recipe, out, overrides=()):
    """Runs a study on HTK, and returns the correctness and accuracy in each row of its results."""
    results = htkwrap.run(recipe, out, overrides, engine="htk", jobs=1).results
    return sorted([round(row["correctness"], 3), round(row["accuracy"], 3)] for row in results)


def main():
    real_tools, found = Path(shutil.which("HERest", path=os.environ.get("HTK_BIN"))).absolute().parent, {}
    for study in STUDIES:
        with tempfile.TemporaryDirectory() as scratch:
            log = install_stand_ins(Path(scratch, "bin"), "record", real_tools)
            os.environ["HTK_BIN"] = str(log.parent)
            found[study] = scores(write_recipe(Path(scratch, "corpus"), study), Path(scratch, "run"))
            calls = {}  # of calls that were given the same, the first is always the one replayed
            for line in log.read_text().splitlines(keepends=True):
                call = json.loads(line)
                calls.setdefault(json.dumps([call["command"], call["files"]]), line)
            (RECORDED / f"{study}.jsonl").write_text("".join(calls.values()))
    (RECORDED / "scores.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    main()
