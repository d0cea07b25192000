"""What a split's examples get from the sound: noise, a second stream, and the times that training starts from."""

from collections.abc import Sequence
from dataclasses import replace

from htkwrap.corpus.records import UNREAD, Features, Utterance
from htkwrap.corpus.splits import Split
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.examples import Examples, KeyedExamples
from htkwrap.experiment.experiment import Experiment
from htkwrap.frontends.audio.mfcc import COEFFICIENTS, FRAME_RATE
from htkwrap.frontends.audio.noise import Noise, noisy
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.recogniser.times import word_times


def as_heard(experiment: Experiment, keyed: KeyedExamples, split: Split) -> KeyedExamples:
    """The examples with all that the recipe asks of their sound. Babble is made of the split's training utterances."""
    recipe, corpus = experiment.recipe, experiment.corpus
    noise = experiment.once("noise", lambda: [Noise.of(recipe.audio, recipe.seed)])[0]
    is_heard = corpus.clips == "audio"
    if not (recipe.streams == "both" or (is_heard and noise) or recipe.model.start == "times"):
        return keyed

    def make() -> KeyedExamples:
        examples = keyed.examples
        utterances = corpus.utterances[keyed.first_row :][: len(examples.titles)]
        if recipe.model.start == "times":
            examples = _with_times(examples, utterances)
        if recipe.streams == "both" or is_heard:
            sounds = [utterance.sound for utterance in utterances if utterance.sound]
            heard: Sequence[Features] = [UNREAD] * len(utterances)  # until the sound is read
            if len(sounds) == len(utterances):
                heard = noisy(sounds, [sounds[row] for row in keyed.rows(split.train)], noise)
            own = _of_sound(examples, heard, recipe.audio.max_mismatch_seconds)
            examples = own if is_heard else replace(examples, sound=own)
        return KeyedExamples(examples, keyed.first_row, keyed.feature_set, keyed.notes)

    return experiment.once(("heard", keyed, noise and noise.babble and split), make)


def _of_sound(examples: Examples, sounds: Sequence[Features], max_mismatch_seconds: float) -> Examples:
    """The same examples with the sound's frames, and with their segments counted in those frames."""
    frames = tuple(sound.frames for sound in sounds)
    segments = tuple(
        tuple((label, start * ratio, end * ratio) for label, start, end in own)
        for own, heard, seen in zip(examples.segments, frames, examples.frames, strict=False)
        for ratio in [len(heard) / max(len(seen), 1)]
    )
    clips = ClipReader(FRAME_RATE, COEFFICIENTS, hears=True, max_mismatch_seconds=max_mismatch_seconds)
    return replace(examples, frames=frames, segments=segments, clips=clips, ordered=False)


def _with_times(examples: Examples, utterances: Sequence[Utterance]) -> Examples:
    """The examples with the user's own times or, if the corpus has none, with the clean sound to find them in."""
    vocabulary = examples.vocabulary
    phonemes = vocabulary.pronunciations.lengths[vocabulary.first[:-1]]
    times = tuple(
        word_times(utterance.word_marks, utterance.phone_marks, phonemes[words].tolist())
        for utterance, words in zip(utterances, vocabulary.number(examples.labels), strict=True)
    )
    if any(times):
        return replace(examples, times=times)
    if not any(utterance.audio or utterance.sound for utterance in utterances):
        raise HtkwrapError(
            "model.start is times, but the corpus has neither times nor sound. "
            "Give it timed transcripts or corpus.audio, or choose another start."
        )
    return replace(examples, clean_sound=tuple((utterance.sound or UNREAD).frames for utterance in utterances))
