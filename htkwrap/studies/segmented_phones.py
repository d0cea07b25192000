"""Phone models from time-marked labels, read with no word list: section 4 of Hilder, Harvey and Theobald."""

from collections.abc import Sequence
from functools import partial

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import Comparison, Scorer, make_scorer
from htkwrap.experiment.examples import Segment
from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.studies import segments

LEAST_SILENCE_FRAMES = 2
"""A shorter silence or gap between labels is no example of silence."""


def segmented_phones(experiment: Experiment) -> None:
    recipe, corpus = experiment.recipe, experiment.corpus
    if recipe.decoding.network not in ("loop", "bigram"):
        raise HtkwrapError(
            "segmented-phones reads with no word list: decoding.network may be loop, or bigram for a phone "
            "bigram of the training clips. Change it."
        )
    phones = {mark.name for clip in corpus.utterances for mark in clip.phone_marks}
    scorer = experiment.once("scorer", lambda: make_scorer(recipe.scoring, corpus.dictionary, (), phones))
    for speaker, splits in experiment.splits.items():
        for examples in segments.examples_of(experiment, speaker, marked_phones):
            size, levels = len(set(segments.labels_of(examples)) - {SILENCE}), partial(open_answer, scorer)
            for split in splits:
                experiment.evaluate(segments.recognise(experiment, split, examples, "phonemes", size, levels), split)


def marked_phones(clip: Utterance) -> tuple[Segment, ...]:
    """Section 4.2: the phones, and as silence all that lies before, between and after them, labelled or not."""
    rate, found, end = clip.features.frame_rate, [], 0.0
    for mark in clip.phone_marks:
        if mark.name != SILENCE:
            start = mark.start_seconds * rate
            found += [(SILENCE, end, start), (mark.name, start, end := mark.end_seconds * rate)]
    if not found:
        raise HtkwrapError(
            f"Clip {clip.name} of speaker {clip.speaker} has no time-marked phones. Point corpus.labels at HTK label "
            "files, an MLF or TextGrids that have them; `htkwrap align` can make some."
        )
    found.append((SILENCE, end, len(clip.features.frames)))
    return tuple(each for each in found if each[0] != SILENCE or round(each[2] - each[1]) >= LEAST_SILENCE_FRAMES)


def open_answer(scorer: Scorer, clip: Utterance, read: Sequence[str]) -> list[Comparison]:
    """Section 4.3: the word, its phones and its visemes. A clip whose words are not known has no word level."""
    levels = scorer.decoded(clip.words, [mark.name for mark in clip.phone_marks], read)
    return [level for level in levels if level.reference]


STUDY = Study(
    segmented_phones, partial(segments.plan, units="phonemes", segments=marked_phones), needs_dictionary=False
)
