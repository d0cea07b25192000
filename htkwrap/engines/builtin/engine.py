"""The Engine protocol on the kernels."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin import alignment, decoder, limits, training
from htkwrap.engines.builtin.band import Bands
from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians, score_frames
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.prepared import Prepared
from htkwrap.engines.builtin.search_space import SearchSpace
from htkwrap.engines.builtin.trellis import Trellises
from htkwrap.engines.protocol import MIN_EXAMPLES, Pass, Rounds, frames_at_once
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation import edit_distance
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import SILENCE, BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import rehearsal
from htkwrap.language.bigram import one_word
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged


class ScoresBatch:
    """Utterances whose frames are the states' log-likelihoods. They can be aligned and decoded."""

    def __init__(self, features: Ragged, prepared: Prepared) -> None:
        self._features, self._frames, self._prepared = features, Frames.of(features), prepared

    def align(self, models: ModelSet, lexicon: Lexicon, sentences: Ragged) -> list[BestPath | None]:
        words = sentences if lexicon.silence is None else sentences.between(SILENCE)
        variants = Ragged(np.arange(lexicon.first[-1]), lexicon.first).sums(lexicon.pronunciations.sums(models.sizes))
        states = sentences.sums(variants + models.sizes[list(lexicon.pauses)].sum())
        with limits.aligning(self._features.lengths, states):
            return alignment.align(Topology.of(models), self._pack(models), Spellings.of(lexicon), self._frames, words)

    def decode(
        self, models: ModelSet, lexicon: Lexicon, network: Network, scale: float, penalty: float
    ) -> list[BestPath | None]:
        with self._searching(models, lexicon, network, scale, penalty) as (space, parts):
            topology = Topology.of(models)
            return [path for part in parts for path in decoder.decode(topology, space, part)]

    def word_scores(self, models: ModelSet, lexicon: Lexicon, network: Network) -> NDArray[np.float64]:
        """(utterances, the nodes that have words): the score of the best path that ends with each, or -inf."""
        with self._searching(models, lexicon, network, 1, 0) as (space, parts):
            return np.concatenate([decoder.word_scores(space, part) for part in parts])

    @contextmanager
    def _searching(
        self, models: ModelSet, lexicon: Lexicon, network: Network, scale: float, penalty: float
    ) -> Iterator[tuple[SearchSpace, Iterator[Frames]]]:
        gaussians = self._pack(models)
        space = self._prepared.search_space(models, len(gaussians.first) - 1, lexicon, network, scale, penalty)
        with limits.decoding(self._features.lengths, len(space.states.pool), decoder.frame_bytes(space)):
            yield space, self._scores(gaussians)

    def _scores(self, gaussians: Gaussians) -> Iterator[Frames]:
        """The states' scores, for some consecutive utterances at a time."""
        yield self._frames

    def _pack(self, models: ModelSet) -> Gaussians:
        found, needed = self._frames.dimensions, int(models.states.max()) + 1
        if found < needed:
            raise HtkwrapError(f"The scores have {found} columns but the models have {needed} states.")
        return Gaussians.none(found)


class BuiltinBatch(ScoresBatch):
    """Utterances whose frames are features, which the models' Gaussians score."""

    def __init__(self, features: Ragged, prepared: Prepared, banded: bool) -> None:
        super().__init__(features, prepared)
        self._bands = Bands(self._frames, banded)
        self._trained: tuple[Ragged, Trellises] | None = None  # the last pass's transcripts
        self._decoded: tuple[Gaussians, Frames] | None = None  # the last scores, for another scale or penalty

    def moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return training.moments_of(self._frames)

    def reestimate(self, models: ModelSet, transcripts: Ragged) -> Pass:
        gaussians, lengths = Gaussians.of(self._fitting(models)), self._features.lengths
        with limits.training(lengths, transcripts.sums(models.sizes)):
            trellises = self._trellises(Topology.of(models), transcripts)
            statistics = self._bands.accumulate(trellises, gaussians, trellises.passable)
        used = np.isfinite(statistics.log_likelihoods)
        if not used.any():
            return Pass(models, -np.inf, used)
        examples = np.bincount(transcripts.values[np.repeat(used, transcripts.lengths)], minlength=len(models.names))
        log_likelihood = float(statistics.log_likelihoods[used].sum() / lengths[used].sum())
        return Pass(
            training.updated(models, trellises, gaussians, statistics, examples >= MIN_EXAMPLES), log_likelihood, used
        )

    def state_scores(self, models: ModelSet) -> Ragged:
        """Rows of (frames, pool) float32: each frame's natural log-likelihood in each state."""
        return Ragged(score_frames(self._pack(models), self._frames), self._features.offsets)

    def _trellises(self, topology: Topology, transcripts: Ragged) -> Trellises:
        if self._trained is not None:
            old, trellises = self._trained
            same = np.array_equal(old.offsets, transcripts.offsets) and np.array_equal(old.values, transcripts.values)
            if same and trellises.suit(topology):
                trellises.weigh(topology)
                return trellises
        trellises = Trellises(topology, Spellings.of_models(len(topology.sizes)), transcripts, self._frames.offsets)
        self._trained = Ragged(transcripts.values.copy(), transcripts.offsets), trellises
        return trellises

    def _scores(self, gaussians: Gaussians) -> Iterator[Frames]:
        if self._decoded is not None and self._decoded[0] is gaussians:
            yield self._decoded[1]
            return
        self._decoded, offsets = None, self._features.offsets
        parts = self._features.parts(frames_at_once(len(gaussians.first) - 1))
        for rows in filter(len, parts):
            own = offsets[rows[0] : rows[-1] + 2]
            part = Ragged(self._features.values[own[0] : own[-1]], own - own[0])
            scores = Frames.of(Ragged(score_frames(gaussians, Frames.of(part)), part.offsets))
            if len(parts) == 1:
                self._decoded = gaussians, scores
            yield scores

    def _pack(self, models: ModelSet) -> Gaussians:
        return self._prepared.gaussians(self._fitting(models))

    def _fitting(self, models: ModelSet) -> ModelSet:
        found = self._frames.dimensions
        if found != models.dimensions:
            raise HtkwrapError(f"The features have {found} dimensions but the models expect {models.dimensions}.")
        return models


class BuiltinEngine:
    """With ``banded``, each training pass keeps to the part of the trellis that the pass before found plausible."""

    def __init__(self, banded: bool = True) -> None:
        self._banded, self._prepared = banded, Prepared()

    def load(self, features: Ragged) -> BuiltinBatch:
        return BuiltinBatch(features, self._prepared, self._banded)

    def load_scores(self, scores: Ragged) -> ScoresBatch:
        """Take rows of (frames, pool) natural log-likelihoods, which stand in for the models' Gaussians."""
        return ScoresBatch(scores, self._prepared)

    def fit_segments(
        self, segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
    ) -> tuple[ModelSet, NDArray[np.bool_]]:
        from htkwrap.engines.builtin.segments.fitting import fit_segments

        return fit_segments(segments, labels, prototypes, rounds, self._banded)

    def score(self, references: Ragged, hypotheses: Ragged) -> NDArray[np.int64]:
        return edit_distance.count_errors(references, hypotheses)

    def confusions(self, references: Ragged, hypotheses: Ragged, labels: int) -> NDArray[np.int64]:
        return edit_distance.confusions(references, hypotheses, labels)


@rehearsal
def rehearse() -> None:
    """Train, align and decode one tiny utterance, which compiles all that sentences need."""
    batch, said = BuiltinEngine().load(Ragged.of([[[0], [1], [3]]], np.float32)), Ragged.of([[0]])
    models, lexicon = flat_start(["a"], 1, 1, *batch.moments(), 0.01), Lexicon(said, np.arange(2))
    batch.reestimate(models, said)
    batch.align(models, lexicon, said)
    batch.decode(models, lexicon, one_word(1, with_silence=False), 1, 0)
