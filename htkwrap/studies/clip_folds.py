"""Folds over the clips of one speaker or of several, and the inner folds that a search is judged on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from htkwrap.corpus.folds import make_folds, shuffled
from htkwrap.corpus.records import Fold, Speaker, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.corpus import FoldSettings
from htkwrap.recipe.segments import REPETITION

MOST_FOLDS = 10
"""Of repetitions that are counted off, and of outer folds that also serve as inner ones."""
INNER_FOLDS = 5


def joint_folds(name: str, speakers: Sequence[Speaker], settings: FoldSettings, seed: int) -> tuple[Fold, ...]:
    """Folds over the speakers' clips, numbered one speaker after another. ``leave_out`` may also be ``speaker``."""
    if settings.leave_out:
        clips = [clip for speaker in speakers for clip in _with_columns(speaker, settings)]
        return make_folds(Speaker(name, tuple(clips)), settings, seed)
    parts: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for speaker, (first, _) in zip(speakers, _ranges(speakers), strict=True):
        for fold in make_folds(speaker, settings, seed):
            for joint, own in zip(parts[fold.name], (fold.train, fold.test), strict=True):
                joint += [first + clip for clip in own]
    return tuple(Fold(fold, tuple(train), tuple(test)) for fold, (train, test) in parts.items())


def own_folds(speakers: Sequence[Speaker], folds: Sequence[Fold]) -> dict[str, list[Fold]]:
    """Each speaker's part of joint folds."""
    return {
        speaker.name: [
            Fold(fold.name, *(tuple(c - first for c in part if first <= c < end) for part in (fold.train, fold.test)))
            for fold in folds
        ]
        for speaker, (first, end) in zip(speakers, _ranges(speakers), strict=True)
    }


def counts_repetitions(speaker: Speaker, settings: FoldSettings) -> bool:
    """Whether repetitions are left out but no clip says which it is."""
    return settings.leave_out == REPETITION and not any(REPETITION in clip.columns for clip in speaker.utterances)


def inner_folds(
    folds: Sequence[Fold], classes: Sequence[object], count: int | None, seed: Sequence[int]
) -> dict[Fold, list[Fold]]:
    """For each fold, folds that test each of its training clips once. Seeded ones share out each class evenly."""
    tested = Counter(clip for fold in folds for clip in fold.test)
    once = max(tested.values()) == 1 and all(tested.keys() == {*fold.train, *fold.test} for fold in folds)
    found = {}
    for number, fold in enumerate(folds):
        if len(fold.train) < 2:
            raise HtkwrapError(f"segments.search needs two training clips or more, but fold {fold.name} has one.")
        parts: list[Sequence[int]] = [other.test for other in folds if other is not fold]
        if count or not (once and 3 <= len(folds) <= MOST_FOLDS):
            order = sorted(shuffled(fold.train, [*seed, number]), key=lambda clip: str(classes[clip]))
            step = min(count or INNER_FOLDS, len(order))
            parts = [order[start::step] for start in range(step)]
        found[fold] = [Fold(fold.name, tuple(sorted({*fold.train} - {*part})), tuple(sorted(part))) for part in parts]
    return found


def _ranges(speakers: Sequence[Speaker]) -> list[tuple[int, int]]:
    return list(pairwise(accumulate((len(speaker.utterances) for speaker in speakers), initial=0)))


def _with_columns(speaker: Speaker, settings: FoldSettings) -> list[Utterance]:
    """Uncounted repetitions go by name: the first clip of each word, the second, and after ten from the start."""
    clips, seen, counted = [], Counter[tuple[str, ...]](), counts_repetitions(speaker, settings)
    for clip in speaker.utterances:
        added = {REPETITION: str(seen[clip.words] % MOST_FOLDS + 1)} if counted else {}
        clips.append(replace(clip, columns={**clip.columns, **added, "speaker": speaker.name}))
        seen[clip.words] += 1
    if counted and max(seen.values()) == 1:
        raise HtkwrapError(
            f"Speaker {speaker.name} says nothing twice, so there is no repetition to leave out. "
            "Cut words out of sentences with corpus.cut_words, or set folds."
        )
    return clips
