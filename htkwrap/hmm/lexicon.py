"""Words spelt in models, and the paths that engines find through them. Everything is numbered."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.ragged import Ragged

SILENCE = -2
"""In place of a word's number: the silence that opens or closes a sentence. It is never output."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    """pronunciations: rows of model numbers, none empty. Word ``w`` has rows ``first[w]:first[w + 1]``.
    first: (words + 1,) int64.
    pauses: the models of which one follows every word (``sp`` and ``sil``); empty for none.
    silence: the model that says ``SILENCE``, with no pause after it; None if there is no such model.
    """

    pronunciations: Ragged
    first: NDArray[np.int64]
    pauses: tuple[int, ...] = ()
    silence: int | None = None

    @property
    def word_count(self) -> int:
        return len(self.first) - 1

    @property
    def with_short_pauses(self) -> "Lexicon":
        """The same with only ``sp`` after a word, which is how the HTK tutorial decodes."""
        return replace(self, pauses=self.pauses[:1])


@dataclass(frozen=True, eq=False)
class BestPath:
    """The Viterbi path through one utterance, model by model. A skipped tee model stays, with no frames.

    words: (words,) word numbers, without ``SILENCE``.
    units: (units,) model numbers, silences and pauses included.
    end_frames: (units,) exclusive; each unit starts where the one before ends.
    positions: (units,) index into ``words`` of the word that the unit spells or pauses after; -1 in ``SILENCE``.
    score: log-likelihood plus scaled network weights and penalties.
    unit_scores: (units,) log-likelihood of each unit, its transitions included. Only alignments have them.
    """

    words: NDArray[np.int32]
    units: NDArray[np.int32]
    end_frames: NDArray[np.int32]
    positions: NDArray[np.int32]
    score: float
    unit_scores: NDArray[np.float64] | None = None
