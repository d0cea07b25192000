"""The Engine protocol on the kernels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin import alignment, decoder, limits, training
from htkwrap.engines.builtin.band import Bands, Choice
from htkwrap.engines.builtin.gaussians import Gaussians, pack, score_frames
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.paths import Paths, Walk
from htkwrap.engines.builtin.search_space import compile_network
from htkwrap.engines.protocol import MIN_EXAMPLES, Pass, Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation import edit_distance
from htkwrap.hmm.lexicon import SILENCE, BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged


class ScoresBatch:
    """Utterances whose frames are the states' log-likelihoods. They can be aligned and decoded."""

    def __init__(self, features: Ragged) -> None:
        self._features = Ragged(np.ascontiguousarray(features.values, np.float32), features.offsets)

    def align(self, models: ModelSet, lexicon: Lexicon, sentences: Ragged) -> list[BestPath | None]:
        features, words = self._features, sentences if lexicon.silence is None else sentences.between(SILENCE)
        variants = Ragged(np.arange(lexicon.first[-1]), lexicon.first).sums(lexicon.pronunciations.sums(models.sizes))
        states = sentences.sums(variants + models.sizes[list(lexicon.pauses)].sum())
        paths = Paths.room(features)
        with limits.aligning(features.lengths, states):
            alignment.align(
                Topology.of(models),
                self._pack(models),
                Spellings.of(lexicon),
                features.values,
                features.offsets,
                words.values.astype(np.int32),
                words.offsets,
                Walk.room(features),
                paths,
            )
        return paths.listed(features, with_unit_scores=True)

    def decode(
        self, models: ModelSet, lexicon: Lexicon, network: Network, scale: float, penalty: float
    ) -> list[BestPath | None]:
        topology, gaussians = Topology.of(models), self._pack(models)
        space = compile_network(topology, len(gaussians.first) - 1, Spellings.of(lexicon), network, scale, penalty)
        with limits.decoding(self._features.lengths, len(space.states.pool), decoder.frame_bytes(space)):
            return decoder.decode(topology, gaussians, space, self._features)

    def _pack(self, models: ModelSet) -> Gaussians:
        found, needed = self._features.values.shape[1], int(models.states.max()) + 1
        if found < needed:
            raise HtkwrapError(f"The scores have {found} columns but the models have {needed} states.")
        return Gaussians.none(found)


class BuiltinBatch(ScoresBatch):
    """Utterances whose frames are features, which the models' Gaussians score as the search goes."""

    def __init__(self, features: Ragged, banded: bool) -> None:
        super().__init__(features)
        self._banded = banded
        self._bands = Bands(features.lengths)

    def moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return training.moments_of(self._features.values)

    def reestimate(self, models: ModelSet, transcripts: Ragged) -> Pass:
        gaussians, units = self._pack(models), transcripts.values.astype(np.int32, copy=False)
        states = transcripts.sums(models.sizes)
        given = (
            Topology.of(models),
            gaussians,
            self._features.values,
            self._features.offsets,
            units,
            transcripts.offsets,
        )
        while True:  # at most twice: a pass that is not accepted is followed by one without bands
            choice = self._bands.choose(transcripts) if self._banded else Choice.whole(len(transcripts))
            with limits.training(self._features.lengths, states):
                statistics = training.accumulate(*given, choice)
            used = np.isfinite(statistics.log_likelihoods)
            if self._bands.accept(choice, used):
                break
        if not used.any():
            return Pass(models, -np.inf, used)
        examples = np.bincount(units[np.repeat(used, transcripts.lengths)], minlength=len(models.names))
        log_likelihood = statistics.log_likelihoods[used].sum() / self._features.lengths[used].sum()
        return Pass(_updated(models, gaussians, statistics, examples >= MIN_EXAMPLES), float(log_likelihood), used)

    def state_scores(self, models: ModelSet) -> Ragged:
        """Rows of (frames, pool) float32: each frame's natural log-likelihood in each state."""
        scores = np.empty((len(self._features.values), len(models.weights)), np.float32)
        score_frames(self._pack(models), self._features.values, scores)
        return Ragged(scores, self._features.offsets)

    def _pack(self, models: ModelSet) -> Gaussians:
        found = self._features.values.shape[1]
        if found != models.dimensions:
            raise HtkwrapError(f"The features have {found} dimensions but the models expect {models.dimensions}.")
        return pack(*(np.ascontiguousarray(a, np.float64) for a in (models.weights, models.means, models.variances)))


def _updated(models: ModelSet, gaussians: Gaussians, statistics: training.Statistics, enough: NDArray) -> ModelSet:
    """Re-estimate the models that have ``enough`` examples; a tied state, if any of its owners has."""
    chosen = np.zeros(len(models.weights) + 1, bool)
    chosen[models.states[enough]] = True  # the padding, -1, falls in the spare place
    weights, means, variances = models.weights.copy(), models.means.copy(), models.variances.copy()
    training.update_gaussians(gaussians, statistics, chosen, models.variance_floor, weights, means, variances)
    totals = statistics.transitions.sum(axis=2, keepdims=True)
    transitions = np.divide(
        statistics.transitions, totals, out=models.transitions.copy(), where=(totals > 0) & enough[:, None, None]
    )
    return replace(models, transitions=transitions, weights=weights, means=means, variances=variances)


class BuiltinEngine:
    """With ``banded``, each training pass keeps to the part of the trellis that the pass before found plausible."""

    def __init__(self, banded: bool = True) -> None:
        self._banded = banded

    def load(self, features: Ragged) -> BuiltinBatch:
        return BuiltinBatch(features, self._banded)

    def load_scores(self, scores: Ragged) -> ScoresBatch:
        """Take rows of (frames, pool) natural log-likelihoods, which stand in for the models' Gaussians."""
        return ScoresBatch(scores)

    def fit_segments(
        self, segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
    ) -> tuple[ModelSet, NDArray[np.bool_]]:
        from htkwrap.engines.builtin.segments.fitting import fit_segments

        return fit_segments(segments, labels, prototypes, rounds)

    def score(self, references: Ragged, hypotheses: Ragged) -> NDArray[np.int64]:
        return edit_distance.count_errors(references, hypotheses)

    def confusions(self, references: Ragged, hypotheses: Ragged, labels: int) -> NDArray[np.int64]:
        return edit_distance.confusions(references, hypotheses, labels)
