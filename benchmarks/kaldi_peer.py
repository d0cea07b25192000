"""One train-and-decode job on Kaldi's monophone tools, on the same data and schedule as ours."""

import struct
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.measuring import measure
from htkwrap.evaluation.edit_distance import count_errors
from htkwrap.frontends.transforms import transform
from htkwrap.language.bigram import bigram_network
from htkwrap.ragged import Ragged
from htkwrap.recogniser.units import make_units

# Those of Kaldi's train_mono.sh.
SCALES = ("--transition-scale=1.0", "--acoustic-scale=0.1", "--self-loop-scale=0.1")


class KaldiJob:
    """Phones and words are numbered from 1; silence is the last phone, and optional between words."""

    def __init__(self, tools: Path, folder: Path) -> None:
        self.tools, self.folder = tools, folder
        self.seconds: Counter[str] = Counter()
        self.peak_bytes = 0

    def run(self, examples, task) -> np.ndarray:
        """The test utterances' hits, deletions, substitutions and insertions."""
        self.folder.mkdir()
        (start, *_, schedule), vocabulary = task.design.stages, examples.vocabulary
        units, sentences = make_units(start.units, vocabulary, start.states), vocabulary.number(examples.labels)
        phones, words = units.silence + 1, len(vocabulary.words)
        frames = [transform(own, task.design.transforms) for own in examples.frames]
        self._write_features("train.ark", frames, task.train)
        self._write_features("test.ark", frames, task.test)
        self._write("text", (f"u{u} {' '.join(map(str, sentences[u] + 1))}" for u in task.train))
        self._write_topology(phones, start.states)
        self._write_lexicon(units.lexicon, phones, words)
        self._write_grammar(bigram_network(sentences.take(task.train), words), words, task.decodings[0])

        self._call(
            "training", "gmm-init-mono", "--train-feats=ark:train.ark", "topo", frames[0].shape[1], "mdl", "tree"
        )
        self._call("training", "compile-train-graphs", "tree", "mdl", "L.fst", "ark:text", "ark:graphs")
        self._call("training", "align-equal-compiled", "ark:graphs", "ark:train.ark", "ark:ali")
        mixtures = 1
        for number in range(1, schedule.passes + 1):
            if number > 1:
                beams = (f"--beam={6 if number == 2 else 10}", "--retry-beam=40")
                self._call(
                    "training", "gmm-align-compiled", *SCALES, *beams, "mdl", "ark:graphs", "ark:train.ark", "ark:ali"
                )
            self._call("training", "gmm-acc-stats-ali", "mdl", "ark:train.ark", "ark:ali", "acc")
            mixtures = dict(schedule.splits).get(number + 1, mixtures)
            growth = (f"--mix-up={mixtures * start.states * phones}", "--power=0.0", "--min-count=3")
            self._call("training", "gmm-est", "--min-gaussian-occupancy=3", *growth, "mdl", "acc", "mdl")

        self._call(
            "decoding", "compile-graph", "--read-disambig-syms=marks", "tree", "mdl", "Lmarked.fst", "G.fst", "HCLG"
        )
        # Kaldi's usual beam, 13, at an acoustic scale of 1 rather than 0.1.
        search = ("--acoustic-scale=1.0", "--beam=130", "--max-active=7000")
        self._call("decoding", "gmm-decode-faster", *search, "mdl", "HCLG", "ark:test.ark", "ark,t:read")
        read = {name: [int(w) - 1 for w in rest] for name, *rest in map(str.split, (self.folder / "read").open())}
        hypotheses = Ragged.of([read.get(f"u{u}", []) for u in task.test])
        return count_errors(sentences.take(task.test), hypotheses).sum(axis=0)

    def _call(self, kind: str, tool: str, *arguments: object) -> None:
        cost = measure([self.tools / tool, *arguments], cwd=self.folder, env={"OPENBLAS_NUM_THREADS": "1"})
        self.seconds[kind] += cost.cpu_seconds
        self.peak_bytes = max(self.peak_bytes, cost.peak_bytes)

    def _write(self, name: str, lines) -> None:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def _write_fst(self, name: str, lines, sort_by: str) -> None:
        """Preparing these is not counted, as preparing HTK's files is not."""
        self._write(f"{name}.txt", lines)
        measure([self.tools / "fstcompile", f"{name}.txt", f"{name}.raw"], cwd=self.folder)
        measure([self.tools / "fstarcsort", f"--sort_type={sort_by}", f"{name}.raw", name], cwd=self.folder)

    def _write_features(self, name: str, frames, utterances) -> None:
        with (self.folder / name).open("wb") as file:
            for u in utterances:
                file.write(b"u%d \0BFM " % u + struct.pack("<bibi", 4, len(frames[u]), 4, frames[u].shape[1]))
                file.write(frames[u].astype("<f4").tobytes())

    def _write_topology(self, phones: int, states: int) -> None:
        emitting = [
            f"<State> {s} <PdfClass> {s} <Transition> {s} 0.6 <Transition> {s + 1} 0.4 </State>" for s in range(states)
        ]
        opening = f"<Topology> <TopologyEntry> <ForPhones> {' '.join(map(str, range(1, phones + 1)))} </ForPhones>"
        self._write("topo", [opening, *emitting, f"<State> {states} </State> </TopologyEntry> </Topology>"])

    def _write_lexicon(self, lexicon, phones: int, words: int) -> None:
        """For decoding, each spelling ends in a mark that tells homophones and prefixes apart."""
        spellings = [
            (word, spelling)
            for word in range(words)
            for spelling in {tuple(lexicon.pronunciations[row] + 1) for row in range(*lexicon.first[word : word + 2])}
        ]
        for name, marked in (("L.fst", False), ("Lmarked.fst", True)):
            half = np.log(2)
            lines, node, seen = (
                [f"0 1 {phones} 0", f"2 1 0 0 {half}", f"2 1 {phones} 0 {half}", "1"],
                3,
                defaultdict(int),
            )
            lines += [f"1 1 {phones + 1} {words + 1}"] if marked else []
            for word, spelling in spellings:
                seen[spelling] += 1
                symbols, source = [*spelling, *([phones + 1 + seen[spelling]] if marked else [])], 1
                for place, symbol in enumerate(symbols):
                    target = 2 if place + 1 == len(symbols) else node
                    lines.append(f"{source} {target} {symbol} {word + 1 if place == 0 else 0}")
                    source, node = target, node + 1
            self._write_fst(name, lines, "olabel")
        self._write("marks", range(phones + 1, phones + 2 + max(seen.values())))

    def _write_grammar(self, network, words: int, decoding) -> None:
        """Our network's node 0 backs off, node 1 starts and the last node ends."""
        arcs = sorted(
            zip(network.sources, network.targets, network.log_probabilities, strict=True), key=lambda a: a[0] != 1
        )
        lines = []
        for source, target, weight in arcs:
            cost = -decoding.scale * weight
            if target == network.end:
                lines.append(f"{source} {cost}")
            elif target == 0:
                lines.append(f"{source} 0 {words + 1} 0 {cost}")
            else:
                lines.append(f"{source} {target} {target - 1} {target - 1} {cost - decoding.penalty}")
        self._write_fst("G.fst", lines, "ilabel")
