"""Whole-word models, and a closed choice among them: section 3 of Hilder, Harvey and Theobald."""

from collections.abc import Sequence
from functools import partial

from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import Comparison, Scorer, make_scorer
from htkwrap.experiment.examples import Segment
from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.studies import segments


def isolated_words(experiment: Experiment) -> None:
    scorer = make_scorer(
        experiment.recipe.scoring, {}, {" ".join(each.words) for each in experiment.corpus.utterances}, ()
    )
    for speaker, splits in experiment.splits.items():
        for examples in segments.examples_of(experiment, speaker, whole_clip):
            words = segments.labels_of(examples)
            _check_words(experiment, speaker, words)
            levels = partial(closed_choice, scorer, words)
            for split in splits:
                experiment.evaluate(segments.recognise(experiment, split, examples, "words", len(words), levels), split)


def whole_clip(clip: Utterance) -> tuple[Segment, ...]:
    """A clip of several words is one phrase."""
    if not clip.words:
        raise HtkwrapError(f"Clip {clip.name} of speaker {clip.speaker} has no word. Set corpus.transcripts.")
    return ((" ".join(clip.words), 0, len(clip.features.frames)),)


def closed_choice(scorer: Scorer, words: Sequence[str], clip: Utterance, read: Sequence[str]) -> list[Comparison]:
    """Section 3.3: the word, and its class if words are regrouped."""
    return scorer.closed(" ".join(clip.words), next(iter(read), None), words)


def _check_words(experiment: Experiment, speaker: str, words: Sequence[str]) -> None:
    if len(words) < 2:
        raise HtkwrapError(
            f"Speaker {speaker} says only {words[0]}, so there is nothing to choose. Add clips of other words."
        )
    clips, splits, unknown = experiment.corpus.utterances, experiment.splits[speaker], 0
    for split in splits:
        trained = {clips[row].words for row in split.train}
        unknown += sum(clips[row].words not in trained for row in split.test)
    if unknown > (tested := sum(len(split.test) for split in splits)) / 2:
        raise HtkwrapError(
            f"Speaker {speaker}: {unknown:,} of {tested:,} test clips say something that no training "
            "clip of their fold says. Cut words out of sentences with corpus.cut_words, or change folds."
        )


STUDY = Study(isolated_words, partial(segments.plan, units="words", segments=whole_clip), needs_dictionary=False)
