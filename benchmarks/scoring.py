"""``htkwrap score`` against HResults on synthetic transcripts, and the start-up time of ``score`` and ``cluster``.

Run from the top of the checkout: python -m benchmarks.scoring [UTTERANCES].
Times are the CPU seconds of whole commands, the best of three.
"""

import os
import random
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import HTKWRAP, measure
from htkwrap.corpus.phonemes import CONSONANTS, VOWELS


def cpu_seconds(command: list[str], folder: Path, repeats: int = 3) -> float:
    return min(measure(command, cwd=folder).cpu_seconds for _ in range(repeats))


def write_transcripts(folder: Path, utterances: int, length: int, labels: list[str], timed: bool) -> None:
    draw = random.Random(1)
    references, hypotheses = ["#!MLF!#"], ["#!MLF!#"]
    for number in range(utterances):
        said = draw.choices(labels, k=draw.randint(length // 2, length * 3 // 2))
        read = [word if draw.random() < 0.6 else draw.choice(labels) for word in said if draw.random() < 0.9]
        read.insert(draw.randint(0, len(read)), draw.choice(labels))
        if timed:
            read = [f"{i * 400000} {(i + 1) * 400000} {word} {-900 * draw.random():f}" for i, word in enumerate(read)]
        references += [f'"*/u{number}.lab"', *said, "."]
        hypotheses += [f'"*/u{number}.rec"', *read, "."]
    for name, lines in [("ref.mlf", references), ("hyp.mlf", hypotheses), ("labels", labels)]:
        (folder / name).write_text("\n".join(lines) + "\n")


def main(utterances: int = 100_000) -> None:
    hresults = shutil.which("HResults", path=os.environ.get("HTK_BIN"))
    words, phonemes = [f"W{number}" for number in range(1000)], sorted(VOWELS | CONSONANTS)
    score = [*HTKWRAP, "score", "ref.mlf", "hyp.mlf"]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_transcripts(folder, 200, 40, phonemes, timed=True)
        print(f"score, 200 utterances: {cpu_seconds([*score, '--confusions', 'K.csv'], folder):.2f} s")
        cluster = [*HTKWRAP, "cluster", "K.csv", "--out", "maps.csv"]
        print(f"cluster, {len(phonemes)} phonemes: {cpu_seconds(cluster, folder):.2f} s")
        for length, labels, timed in [(10, words, False), (10, words, True), (40, phonemes, True)]:
            write_transcripts(folder, utterances, length, labels, timed)
            ours = cpu_seconds(score, folder)
            line = f"score, {utterances:,} utterances of {length} {'timed' if timed else 'bare'} labels: {ours:.2f} s"
            if hresults:
                theirs = cpu_seconds([hresults, "-I", "ref.mlf", "labels", "hyp.mlf"], folder, repeats=1)
                line += f"; HResults {theirs:.2f} s, {theirs / ours:.1f} times as long"
            print(line, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
