"""Calibrating a recogniser's doubts on training utterances that a second recogniser was not trained on."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.edit_distance import align_words
from htkwrap.recogniser.confidence import LEAST_MOVEMENT, Calibration, fit_weights, movement, upper_limit
from htkwrap.recogniser.recogniser import Recogniser, Viewing

LEAST_HELD_OUT, MOST_HELD_OUT = 4, 150
UNCALIBRATED = "There are too few utterances to learn when to doubt a clip, so words will have no confidence."


def calibrate(
    held_out: Recogniser, clips: Sequence[NDArray], said: Sequence[Sequence[str]], sounds: Sequence[NDArray] = ()
) -> Calibration | None:
    """``clips`` are frames as a front end gives them, which ``held_out`` has never seen. None if they are too few."""
    step, misfits, mismatches, evidence, right = -(-len(clips) // MOST_HELD_OUT), [], [], [], []
    for frames, words, sound in zip_longest(clips[::step], said[::step], sounds[::step]):
        with suppress(HtkwrapError):  # it is too short for its words, or has one that the others lack
            viewing = Viewing(held_out, "A held-out utterance", frames, sound)
            mismatches.append(viewing.mismatch(viewing.aligned(held_out.number(viewing.title, words))))
            misfits.append(viewing.misfit(viewing.read))
            evidence.append(viewing.evidence(viewing.read))
            [pairs] = align_words([words], [held_out.words(viewing.read)])
            right += [true == read for true, read in pairs if read is not None]
    if len(misfits) < LEAST_HELD_OUT or not right:
        return None
    spread = np.mean([frames.var(axis=0, dtype=np.float64) for frames in clips], axis=0)
    stillest = np.quantile([movement(frames, spread) for frames in clips], 0.02)
    least_movement = float(LEAST_MOVEMENT * stillest) if stillest > 0 else -1.0
    most_mismatch = max(upper_limit(mismatches), *mismatches, float(np.std(misfits)))
    weights = fit_weights(np.concatenate(evidence), np.array(right))
    return Calibration(spread, least_movement, upper_limit(misfits), most_mismatch, weights)
