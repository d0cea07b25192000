"""What an engine does. Everything else is written once, above it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged

MIN_EXAMPLES = 3
"""A model that occurs less often than this in the training transcripts is left unchanged."""
MOST_SCORES = 1 << 24
"""Utterances are worked on in parts, so that about this many scores of frames in states are held at once."""


def frames_at_once(pool: int) -> int:
    """The size of the parts in which utterances are decoded. A large pool gets more memory, to keep the lanes busy."""
    return min(max(2 * MOST_SCORES // pool, 5000), 6 * MOST_SCORES // pool)


@dataclass(frozen=True, eq=False)
class Pass:
    """One re-estimation.

    log_likelihood: a frame, of the used utterances under the models that went in.
    used: (utterances,) bool. False where an utterance has no path, being too short for its transcript.
    """

    models: ModelSet
    log_likelihood: float
    used: NDArray[np.bool_]


class Rounds(NamedTuple):
    """The most rounds of HInit and of HRest; by default, theirs."""

    viterbi: int = 20
    baum_welch: int = 20


class Aligner(Protocol):
    def align(self, models: ModelSet, lexicon: Lexicon, sentences: Ragged) -> list[BestPath | None]:
        """Force rows of word numbers, between two silences if the lexicon has one. None: no path."""
        ...


class Batch(Aligner, Protocol):
    """Utterances that an engine holds. Transcripts and results have one row for each, in order."""

    def moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Mean and variance, (dimensions,) each, of all frames: what a flat start copies (HCompV)."""
        ...

    def reestimate(self, models: ModelSet, transcripts: Ragged) -> Pass:
        """One pass of embedded Baum-Welch over rows of model numbers (HERest).

        An empty row leaves its utterance out. If no utterance is used, the models come back unchanged.
        """
        ...

    def decode(
        self, models: ModelSet, lexicon: Lexicon, network: Network, scale: float, penalty: float
    ) -> list[BestPath | None]:
        """The best path through the network (HVite). ``penalty`` is added for each word and ``SILENCE``."""
        ...


class Engine(Protocol):
    def load(self, features: Ragged) -> Batch:
        """Take rows of (frames, dimensions) float32."""
        ...

    def fit_segments(
        self, segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
    ) -> tuple[ModelSet, NDArray[np.bool_]]:
        """Train each model on the rows of frames that ``labels`` gives it (HInit, then HRest), and say which are sound.

        The prototypes are equally long, no longer than any segment, and as ``flat_start`` makes them, though some may
        lack their last components. A model with no frames for one of its Gaussians is unsound: don't use it.
        """
        ...

    def score(self, references: Ragged, hypotheses: Ragged) -> NDArray[np.int64]:
        """(utterances, 4) hits, deletions, substitutions and insertions, as HResults counts them.

        An empty hypothesis is all deletions.
        """
        ...

    def confusions(self, references: Ragged, hypotheses: Ragged, labels: int) -> NDArray[np.int64]:
        """(labels, labels) counts of true label (row) recognised as label (column), hits included."""
        ...
