"""A tiny triphone system on synthetic features, and what HVite makes of it.

``HTK_BIN=... python -m tests.importing.recording`` records the folder ``system`` again.
"""

import os
import shutil
import struct
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from htkwrap.formats.labels import SILENCES
from tests.importing.tutorial import run, train_triphones, write_mlf

SYSTEM = Path(__file__).with_name("system")
KIND = "MFCC_E_D_N_Z"
WORDS = {
    "BAM": [("b", "a", "m")],
    "BEE": [("b", "i")],
    "ME": [("m", "i"), ("m", "a")],
    "AIM": [("a", "i", "m")],
    "IBM": [("i", "b", "m")],
}
SAID = {"t0": "BAM ME AIM", "t1": "BEE BEE", "t2": "AIM BAM ME BEE", "t3": "ME"}
"""The test utterances. No utterance has IBM, so its triphones come from the trees."""
FILES = {
    "dict": """SENT-START [] sil
SENT-END [] sil
BAM b a m sp
BAM b a m sil
BEE [B] 0.8 b i sp
BEE [B] 0.2 b i sil
ME 0.6 m i sp
ME [MA] 0.4 m a sp
AIM a i m sp
IBM i b m sp
MEBEE m i sp b i sp
""",
    "gram": "$word = BAM | BEE | ME | AIM | IBM | MEBEE; ( SENT-START < $word > SENT-END )\n",
    "plain.dict": "START []\nsil sil\nsp sp\nBAM b a m\nBEE b i\nME m i\nAIM a i m\n",
    "plain.gram": "( START [sil] < ( BAM | BEE | ME | AIM ) [sp] > [sil] )\n",
}
SEARCHES = {
    "loop": ("dict", "loop.slf", 1, 0),
    "bigram": ("dict", "bigram.slf", 5, -7),
    "plain": ("plain.dict", "plain.slf", 1, 3),
    "forced": ("dict", "loop.slf", 1, 0),
}
"""Each search's dictionary, network, scale and penalty."""


def write_features(path, frames, kind=6 + 0o100):
    """By default MFCC_E, at 50 frames a second."""
    path.write_bytes(
        struct.pack(">iihH", len(frames), 200_000, 4 * frames.shape[1], kind) + frames.astype(">f4").tobytes()
    )


def speak(words, random):
    """Each phone glides towards its own target, so that its context matters."""
    targets = {"sil": (0, 0, -2), "a": (3, 0, 2), "i": (0, 3, 2), "b": (-3, 0, 0), "m": (0, -3, 1)}
    phones = [p for word in words for p in (*WORDS[word][0], *["sil"] * (random.random() < 0.3))]
    steps = np.repeat([targets[p] for p in ("sil", *phones, "sil")], random.integers(5, 10, len(phones) + 2), axis=0)
    frames = steps.astype(float)
    for frame in range(1, len(frames)):
        frames[frame] += 0.5 * (frames[frame - 1] - frames[frame])
    return frames + random.normal(0, 0.5, frames.shape) + np.append(random.normal(0, 3, 2), 0)


def hvite(htk, folder, search, out, options="", models="-H macros -H hmmdefs"):
    dictionary, network, scale, penalty = SEARCHES[search]
    task = "-a -b SENT-START -I said.mlf" if search == "forced" else f"-w {network}"
    options += f" -s {scale} -p {penalty} -l * -i {out} -C config -S test.scp"
    run(htk, folder, f"HVite {task} {options} {models} {dictionary} tiedlist")


def record(htk, folder):
    random, transcripts = np.random.default_rng(0), {}
    for number in range(80):
        transcripts[f"u{number}"] = random.choice(["BAM", "BEE", "ME", "AIM"], random.integers(1, 5)).tolist()
    for name, words in (transcripts | {name: text.split() for name, text in SAID.items()}).items():
        write_features(folder / f"{name}.fea", speak(words, random))
    lists = {"train.scp": transcripts, "test.scp": SAID}
    for name, text in (FILES | {scp: "".join(f"{u}.fea\n" for u in names) for scp, names in lists.items()}).items():
        (folder / name).write_text(text)
    write_mlf(folder / "said.mlf", {name: text.split() for name, text in SAID.items()})
    write_mlf(folder / "train.mlf", transcripts)
    (folder / "words").write_text("\n".join(["SENT-START", "SENT-END", *WORDS, ""]))
    train_triphones(htk, folder, transcripts, WORDS, KIND, 5, gain=150)
    run(htk, folder, "HParse gram loop.slf")
    run(htk, folder, "HParse plain.gram plain.slf")
    run(htk, folder, "HLStats -b bigram.arpa -o -s SENT-START SENT-END words train.mlf")
    run(htk, folder, "HBuild -n bigram.arpa -s SENT-START SENT-END words bigram.slf")
    for search in SEARCHES:
        hvite(htk, folder, search, f"{search}.mlf")
    hvite(htk, folder, "forced", "phones.mlf", "-m")


def read_output(path):
    """Each utterance's lines in HVite's MLF: start and end in seconds, name and score."""
    found = {}
    for line in path.read_text().splitlines()[1:]:
        if line.startswith('"'):
            lines = found[Path(line.strip('"')).stem] = []
        elif line != ".":
            start, end, name, score, *_ = line.split()
            lines.append((int(start) / 1e7, int(end) / 1e7, name, float(score)))
    return found


def assert_same(marks, scores, lines):
    assert [mark.name for mark in marks] == [line[2] for line in lines]
    assert [(m.start_seconds, m.end_seconds) for m in marks] == [pytest.approx(line[:2]) for line in lines]
    assert list(scores) == pytest.approx([line[3] for line in lines], rel=1e-5, abs=2e-3)


def spoken(lines):
    return [line for line in lines if line[2] not in SILENCES]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        record(os.environ["HTK_BIN"], Path(scratch))
        shutil.rmtree(SYSTEM, ignore_errors=True)
        SYSTEM.mkdir()
        kept = ["macros", "hmmdefs", "tiedlist", "config", "test.scp", "said.mlf", "phones.mlf", "bigram.arpa", *FILES]
        for name in {*kept, *(f"{u}.fea" for u in SAID), *(each[1] for each in SEARCHES.values())}:
            shutil.copy(Path(scratch) / name, SYSTEM)
        for search in SEARCHES:
            shutil.copy(Path(scratch) / f"{search}.mlf", SYSTEM)
