"""Audio-visual decoding: each state's score is a weighted sum of its scores on the sound and on the pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import MOST_SCORES
from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged

WEIGHTS = (0.5, 0.65, 0.35, 0.8, 0.2, 0.9, 0.1, 1.0, 0.0)
"""Of the sound, to be tried on held-out utterances. The first wins a tie."""


@dataclass(frozen=True, eq=False)
class Stream:
    """Some utterances' frames, as its models take them."""

    models: ModelSet
    lexicon: Lexicon
    frames: Ragged


class TwoStreams:
    """The same utterances seen and heard, by models that spell each word with the same numbers of units and states.

    The search runs at the sound's frames and with its transitions. A picture's score is shared among the frames
    that it lasts. Only the built-in engine decodes from such scores.
    """

    def __init__(self, seen: Stream, heard: Stream) -> None:
        from htkwrap.engines.builtin.engine import BuiltinEngine

        self._seen, self._heard, self._engine = seen, heard, BuiltinEngine()
        spelt = np.column_stack([each.lexicon.pronunciations.values for each in (seen, heard)])
        pairs, spelt = np.unique(spelt, axis=0, return_inverse=True)
        self._lexicon = replace(
            seen.lexicon, pronunciations=replace(seen.lexicon.pronunciations, values=spelt.astype(np.int32))
        )
        if seen.lexicon.silence is not None:
            pauses = tuple(len(pairs) + pause - seen.lexicon.silence for pause in seen.lexicon.pauses)
            self._lexicon = replace(self._lexicon, pauses=pauses, silence=len(pairs))
            pairs = np.vstack([pairs, np.add.outer([0, 1], [seen.lexicon.silence, heard.lexicon.silence or 0])])
        both = np.stack([seen.models.states[pairs[:, 0]], heard.models.states[pairs[:, 1]]], axis=-1)
        states = np.full(both.shape[:2], -1, np.int32)
        self._states, states[both[..., 0] >= 0] = np.unique(both[both[..., 0] >= 0], axis=0, return_inverse=True)
        self._models = replace(heard.models, states=states, transitions=heard.models.transitions[pairs[:, 1]])
        self._seen_units = pairs[:, 0].astype(np.int32)

    def decode(self, network: Network, scale: float, penalty: float, weight: float) -> list[BestPath | None]:
        """``weight`` is the sound's, from 0 to 1. The paths' units are those of the pictures' models."""
        if weight == 0:
            seen = self._seen
            return self._engine.load(seen.frames).decode(seen.models, seen.lexicon, network, scale, penalty)
        paths = []
        for pictures, sound in self._all_scores or self._scores():
            scores = replace(sound, values=pictures + np.float32(weight) * (sound.values - pictures))
            paths += self._engine.load_scores(scores).decode(self._models, self._lexicon, network, scale, penalty)
        return [path and replace(path, units=self._seen_units[path.units]) for path in paths]

    @cached_property
    def _all_scores(self) -> list[tuple[NDArray, Ragged]]:
        """They are kept for the next decoding if they are few."""
        return list(self._scores()) if len(self._heard.frames.values) * len(self._states) <= 2 * MOST_SCORES else []

    def _scores(self) -> Iterator[tuple[NDArray, Ragged]]:
        """A few utterances at a time, (the sound's frames, joint states) of the pictures and of the sound."""
        for rows in self._heard.frames.parts(MOST_SCORES // len(self._states)):
            seen, heard = (
                self._engine.load(each.frames.take(rows)).state_scores(each.models)
                for each in (self._seen, self._heard)
            )
            shares = np.repeat(seen.lengths / heard.lengths, heard.lengths)
            places = np.arange(len(shares)) - np.repeat(heard.offsets[:-1], heard.lengths)
            shown = np.repeat(seen.offsets[:-1], heard.lengths) + ((places + 0.5) * shares).astype(np.int64)
            yield (
                seen.values.take(self._states[:, 0], axis=1)[shown] * shares[:, None].astype(np.float32),
                replace(heard, values=heard.values.take(self._states[:, 1], axis=1)),
            )
