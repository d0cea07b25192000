"""Training and searching a set of utterances with HCompV, HERest and HVite."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.htk.feature_files import FeatureFiles
from htkwrap.engines.htk.folder import Call, JobFolder
from htkwrap.engines.htk.limits import MAX_TRAINING_LENGTH, require
from htkwrap.engines.htk.words import aligned_path, dictionary_entries, model_names, word_name, word_number
from htkwrap.engines.protocol import MIN_EXAMPLES, Pass
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.lexicon import SILENCE, BestPath, Lexicon
from htkwrap.hmm.model_files import read_models, write_models
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged

_NO_VARIANCE = 2.0**-100  # what HCompV writes for a constant feature, since a model can't hold 0
# For each setting of htk.pruning: HERest's options and HVite's.
_PRUNING = {
    "standard": ((), ()),
    "none": (("-c", 1000), ()),
    "tutorial": (("-t", 250, 150, 1000), ("-t", 250)),
}


class _Found(NamedTuple):
    """The fields of an utterance's lines in HVite's MLF, and the total score in its trace."""

    lines: list[list[str]]
    total: float


class HtkBatch:
    """HTK adds up in single precision, so it gets the features less their mean, and models moved to match."""

    def __init__(self, folder: JobFolder, features: Ragged, pruning: str) -> None:
        self._folder, (self._pruning, self._beam) = folder, _PRUNING[pruning]
        self._lengths = features.lengths
        self._written: tuple[ModelSet, str] | None = None
        frames = features.values
        self._centre = np.zeros(0, np.float32)
        if len(frames):  # with no frames, no tool is ever run
            self._centre = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
            step = folder.step("data")
            folder.write_list(f"{step}/centre", map(repr, self._centre.tolist()))
            self._features = FeatureFiles(folder, step, features, self._centre)

    def moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        step = self._folder.step("flat-start")
        prototype = self._folder.write(f"{step}/proto", "prototype", width=len(self._centre))
        files = self._features.script(step, np.flatnonzero(self._lengths).tolist())
        arguments = ("-B", "-m", "-v", _NO_VARIANCE, "-S", files, "-M", step, "-o", "flat", prototype)
        flat = read_output(self._folder.run("training", step, "HCompV", *arguments), f"{step}/flat")
        return flat.means[0, 0] + self._centre, np.where(flat.variances[0, 0] > _NO_VARIANCE, flat.variances[0, 0], 0)

    def reestimate(self, models: ModelSet, transcripts: Ragged) -> Pass:
        used = np.zeros(len(self._lengths), np.bool_)
        if not (rows := np.flatnonzero((transcripts.lengths > 0) & (self._lengths > 0)).tolist()):
            return Pass(models, -np.inf, used)
        for counted, lengths in (("frames", self._lengths), ("models in its transcript", transcripts.lengths)):
            what = f"The longest training utterance has {{}} {counted}"
            require(int(lengths[rows].max()), MAX_TRAINING_LENGTH, what, "Split it")
        step = self._folder.step("train")
        source, model_list = self._models(step, models)
        names = model_names(models)
        spelt = ((f"u{row}", [names[unit] for unit in transcripts[row].tolist()]) for row in rows)
        labels = self._folder.write_labels(f"{step}/units.mlf", spelt)
        (self._folder.path / step / "new").mkdir()
        files = ("-I", labels, "-S", self._features.script(step, rows), "-H", source, "-M", f"{step}/new", model_list)
        call = self._folder.run("training", step, "HERest", "-T", 1, "-B", "-m", MIN_EXAMPLES, *self._pruning, *files)

        log = call.log
        done = _succeeded(call, rows, r"Processing Data: u(\d+)\.htk", "Utterance prob per frame", "WARNING [-7324]")
        used[done] = True
        if not used.any():
            return Pass(models, -np.inf, used)
        summary = re.search(r"average log prob per frame = (-?\d\S*)\s+- total frames seen += (\d\S*)", log)
        if not summary or not np.isclose(float(summary[2]), self._lengths[used].sum(), rtol=1e-6, atol=0):
            raise call.failure(f"It did not report a likelihood for the {self._lengths[used].sum()} frames it took.")
        result = f"{step}/new/models.mmf"
        self._written = self._updated(call, result, models), result
        return Pass(self._written[0], float(summary[1]), used)

    def align(self, models: ModelSet, lexicon: Lexicon, sentences: Ragged) -> list[BestPath | None]:
        said = sentences if lexicon.silence is None else sentences.between(SILENCE)
        rows = {row: words.tolist() for row, words in enumerate(said)}
        paths = self._force("alignment", models, lexicon, rows, self._beam)
        return [paths.get(row) for row in range(len(self._lengths))]

    def decode(
        self, models: ModelSet, lexicon: Lexicon, network: Network, scale: float, penalty: float
    ) -> list[BestPath | None]:
        """Decodes words, then aligns them: tracing units through the whole network takes about twice as long."""
        if not (rows := np.flatnonzero(self._lengths).tolist()):
            return [None] * len(self._lengths)
        step = self._folder.step("decode")
        words = network.words.tolist()
        arcs = zip(network.sources.tolist(), network.targets.tolist(), network.log_probabilities.tolist(), strict=True)
        lattice = self._folder.write(f"{step}/network.slf", "network.slf", words=[*map(word_name, words)], arcs=[*arcs])
        options = ("-w", lattice, "-s", float(scale), "-p", float(penalty), *self._beam)
        decoded = self._search("decoding", step, models, lexicon, words, rows, options)
        sentences = {row: [word_number(line[2]) for line in found.lines] for row, found in decoded.items()}
        paths = self._force("decoding", models, lexicon, sentences, beam=())
        if lost := decoded.keys() - paths.keys():
            raise HtkwrapError(
                f"HVite could not align the words that it decoded for u{min(lost)}; see {self._folder.path}."
            )
        # The words' scores leave out arcs after the last word. The total has them, and one penalty too many.
        return [
            replace(paths[row], score=decoded[row].total - penalty, unit_scores=None) if row in paths else None
            for row in range(len(self._lengths))
        ]

    def _force(
        self, kind: str, models: ModelSet, lexicon: Lexicon, sentences: Mapping[int, Sequence[int]], beam: tuple
    ) -> dict[int, BestPath]:
        if not (rows := [row for row, words in sentences.items() if words and self._lengths[row]]):
            return {}
        step = self._folder.step("align")
        named = ((f"u{row}", [*map(word_name, sentences[row])]) for row in rows)
        options = ("-a", "-m", "-I", self._folder.write_labels(f"{step}/words.mlf", named), *beam)
        words = (word for row in rows for word in sentences[row])
        aligned = self._search(kind, step, models, lexicon, words, rows, options)
        numbers = {name: number for number, name in enumerate(model_names(models))}
        return {row: aligned_path(found.lines, numbers) for row, found in aligned.items()}

    def _search(
        self,
        kind: str,
        step: str,
        models: ModelSet,
        lexicon: Lexicon,
        words: Iterable[int],
        rows: Sequence[int],
        options: Sequence[object],
    ) -> dict[int, _Found]:
        """Run HVite. It leaves out each utterance for which it finds no path, and says so only in its trace."""
        source, model_list = self._models(step, models)
        spellings = dictionary_entries(lexicon, words, model_names(models))
        dictionary = self._folder.write(f"{step}/dictionary", "dictionary", entries=spellings)
        result = f"{step}/result.mlf"
        files = ("-S", self._features.script(step, rows), "-H", source, "-i", result, dictionary, model_list)
        call = self._folder.run(kind, step, "HVite", "-T", 1, *options, *files)
        expected = _succeeded(call, rows, r"File: u(\d+)\.htk", " [Ac=", "No tokens survived")
        entries = re.findall(
            r'^"u(\d+)\.rec"\n(.*?)^\.$', call.output(result).read_text("ascii"), re.MULTILINE | re.DOTALL
        )
        if [int(row) for row, _ in entries] != expected:
            raise call.failure(f"It wrote {len(entries)} of its {len(expected)} results to {result}. Is the disk full?")
        totals = [int(frames) * float(mean) for frames, mean in re.findall(r"\[(\d+) frames\] (\S+) \[Ac=", call.log)]
        return {
            row: _Found([line.split() for line in text.splitlines()], total)
            for row, (_, text), total in zip(expected, entries, totals, strict=True)
        }

    def _models(self, step: str, models: ModelSet) -> tuple[str, str]:
        """An MMF and its list of models. One that HERest has just written is passed on as it is."""
        names = model_names(models)
        if self._written is None or self._written[0] is not models:
            self._written = models, f"{step}/models.mmf"
            centred = replace(models, names=names, means=models.means - self._centre)
            write_models(self._folder.path / self._written[1], centred)
        return self._written[1], self._folder.write_list(f"{step}/models", names)

    def _updated(self, call: Call, result: str, models: ModelSet) -> ModelSet:
        """``models`` with the parameters that HERest saved, in an order of its own."""
        saved = read_output(call, result)
        place = {name: number for number, name in enumerate(saved.names)}
        order = [place.get(name, -1) for name in model_names(models)]
        if -1 in order or not np.array_equal(saved.sizes[order], models.sizes):
            raise call.failure(f"{result} lacks some of the models. Is the disk full?")
        ours, theirs = models.states[models.states >= 0], saved.states[order][saved.states[order] >= 0]
        state, slot = np.nonzero(saved.weights[theirs])
        into, out_of = (ours[state], slot), (theirs[state], slot)
        weights, means, variances = models.weights.copy(), models.means.copy(), models.variances.copy()
        weights[ours] = 0
        weights[into], variances[into] = saved.weights[out_of], saved.variances[out_of]
        means[into] = saved.means[out_of] + self._centre
        transitions = np.zeros_like(models.transitions)
        size = saved.transitions.shape[1]
        transitions[:, :size, :size] = saved.transitions[order]
        return replace(models, transitions=transitions, weights=weights, means=means, variances=variances)


def read_output(call: Call, name: str) -> ModelSet:
    path = call.output(name)
    try:
        return read_models(path)
    except HtkwrapError as error:
        raise call.failure(f"What it wrote is unusable: {error}") from None


def _succeeded(call: Call, rows: Sequence[int], heading: str, success: str, no_path: str) -> list[int]:
    """The utterances that went well. Raises an error unless the trace reports a success or no path for each."""
    _, *parts = re.split(heading, call.log)
    traces = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    for row in rows:
        if success not in traces.get(row, "") and no_path not in traces.get(row, ""):
            raise call.failure(f"Its log does not say what became of utterance u{row}.")
    return [row for row in rows if success in traces[row]]
