"""Forced alignment state by state, which engines give if each state is a model of its own."""

from dataclasses import dataclass, replace

import numpy as np

from htkwrap.engines.protocol import Batch
from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged


@dataclass(frozen=True, eq=False)
class StateModels:
    """The same paths at the same scores, since speech models skip no state. ``sil`` and ``sp`` stay whole, and last."""

    models: ModelSet
    lexicon: Lexicon

    @classmethod
    def of(cls, models: ModelSet, lexicon: Lexicon) -> "StateModels":
        sizes = models.sizes[:-2]
        owners, places = np.nonzero(models.states[:-2] >= 0)
        count, most = len(owners), int(models.sizes[-2])
        states = np.full((count + 2, most), -1, np.int32)
        states[:count, 0], states[count:] = models.states[owners, places], models.states[-2:, :most]
        transitions = np.zeros((count + 2, most + 2, most + 2))
        transitions[:count, 0, 1] = 1
        transitions[:count, 1, 1] = models.transitions[owners, places + 1, places + 1]
        transitions[:count, 1, 2] = models.transitions[owners, places + 1, places + 2]
        transitions[count:] = models.transitions[-2:, : most + 2, : most + 2]
        names = (*map(str, range(count)), *models.names[-2:])

        spelt = Ragged.from_lengths(np.arange(count, dtype=np.int32), sizes).take(lexicon.pronunciations.values)
        pronunciations = Ragged(spelt.values, spelt.offsets[lexicon.pronunciations.offsets])
        return cls(
            replace(models, names=names, states=states, transitions=transitions),
            Lexicon(pronunciations, lexicon.first, pauses=(count + 1, count), silence=count),
        )

    @property
    def silence(self) -> int:
        return len(self.models.names) - 2

    def align(self, batch: Batch, sentences: Ragged) -> list[BestPath | None]:
        return batch.align(self.models, self.lexicon, sentences)
