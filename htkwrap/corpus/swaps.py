"""Transcripts that were swapped between speakers who use the same utterance names.

No name is then unmatched, but longer sentences take longer to say: a speaker's clips' lengths follow the
transcripts that are really theirs.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Speaker
from htkwrap.errors import HtkwrapError

# A swap is reported only if two or more speakers each pass all three, which almost never happens by chance.
_FEWEST_UTTERANCES, _LEAST_CORRELATION, _STANDARD_ERRORS = 12, 0.6, 3.5


def check_not_swapped(speakers: Sequence[Speaker]) -> None:
    """Refuse speakers whose clips fit each other's transcripts far better than their own."""
    alike: dict[tuple[str, ...], list[Speaker]] = defaultdict(list)
    for speaker in speakers:
        alike[tuple(utterance.name for utterance in speaker.utterances)].append(speaker)
    for names, group in alike.items():
        if len(group) > 1 and len(names) >= _FEWEST_UTTERANCES:
            _check_group(group, len(names))


def _check_group(group: Sequence[Speaker], count: int) -> None:
    frames = np.array([_unit_ranks([len(u.features.frames) for u in speaker.utterances]) for speaker in group])
    letters = np.array([_unit_ranks([len(" ".join(u.words)) for u in speaker.utterances]) for speaker in group])
    correlations = frames @ letters.T  # Spearman's, of one speaker's clips (row) with another's transcripts.
    own, best, fits = correlations.diagonal(), correlations.max(axis=1), correlations.argmax(axis=1)
    fisher_own, fisher_best = np.arctanh(np.clip([own, best], -0.999, 0.999))
    misfit = (best > _LEAST_CORRELATION) & (fisher_best - fisher_own > _STANDARD_ERRORS * np.sqrt(2 / (count - 3)))
    for _ in group:  # Keep only speakers whose best fit is with another speaker who misfits.
        misfit &= misfit[fits]
    if misfit.any():
        first = misfit.argmax()
        speaker, other = group[first].name, group[fits[first]].name
        raise HtkwrapError(
            f"{other}'s transcripts seem to be {speaker}'s: the lengths of {speaker}'s clips match theirs (rank "
            f"correlation {best[first]:.2f}) and not those of {speaker}'s own ({own[first]:.2f}). Are their folders "
            "swapped? Give each speaker their own transcripts."
        )


def _unit_ranks(values: Sequence[int]) -> NDArray[np.float64]:
    """Centred ranks, shared among ties, as a vector of length 1; zeros if the values are all the same."""
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") - len(values)
    return ranks / max(float(np.linalg.norm(ranks)), 1)
