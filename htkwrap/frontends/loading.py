"""Giving a corpus its features, and checking them before any training."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from htkwrap.corpus.records import Corpus, Features, Sound, Utterance
from htkwrap.corpus.swaps import check_not_swapped
from htkwrap.errors import HtkwrapError
from htkwrap.frontends.feature_files import FeatureFiles
from htkwrap.recipe.presets import WIDE
from htkwrap.recipe.schema import Recipe

if TYPE_CHECKING:
    from htkwrap.frontends.new_clips import ClipReader
    from htkwrap.frontends.protocol import FrontEnd

# Labels made from the sound track may overrun the pictures a little.
_SLACK_FRAMES, _SLACK_SECONDS = 1.5, 0.05
_RATE_TOLERANCE = 0.02


def make_front_end(
    corpus: Corpus, recipe: Recipe, cache: Path, workers: int | None = None, like: "ClipReader | None" = None
) -> "FrontEnd":
    """The front end of the corpus's kind of clip. It keeps what is slow to make in the folder ``cache``.

    With ``like``, a saved recogniser's reader, pictures are measured as that recogniser's were, and at its rate.
    """
    if not corpus.recorded:
        return FeatureFiles(recipe.corpus)
    if like and like.kind != corpus.clips:
        remedy = "streams to audio" if like.hears else f"corpus.{like.kind}"
        raise HtkwrapError(
            f"The model was trained on {like.kind}, but the recipe's clips are {corpus.clips}. Set {remedy}."
        )
    if corpus.clips == "audio":
        from htkwrap.frontends.audio.front_end import AudioFrontEnd

        if recipe.streams not in (None, "audio"):
            raise HtkwrapError(
                f"streams is {recipe.streams}, but the corpus has only sound. Set corpus.video, crops or features."
            )
        return AudioFrontEnd(corpus, recipe.audio, cache, workers)
    if corpus.clips == "crops":
        from htkwrap.frontends.crops.front_end import CropFrontEnd

        return CropFrontEnd(corpus, recipe, cache, workers, like)
    from htkwrap.frontends.aam.front_end import AamFrontEnd

    return AamFrontEnd(corpus, recipe, cache, workers, like)


def with_features(corpus: Corpus, front_end: "FrontEnd") -> Corpus:
    """The corpus with each utterance's features. Utterances whose file is unusable are left out."""
    utterances, unusable = [], dict[Utterance, str]()
    for speaker, found in zip(corpus.speakers, front_end.read(corpus.speakers), strict=True):
        usable = {path: features for path, features in found.items() if isinstance(features, Features)}
        if not usable:
            first = speaker.utterances[0]
            raise HtkwrapError(f"None of speaker {speaker.name}'s clips is usable. {first.name}: {found[first.source]}")
        _check_alike(speaker.name, usable)
        _check_varied(speaker.name, usable)
        utterances += [_given(each, usable[each.source]) for each in speaker.utterances if each.source in usable]
        unusable |= {each: str(found[each.source]) for each in speaker.utterances if each.source not in usable}
    corpus = replace(corpus.without(unusable), utterances=tuple(utterances))
    check_not_swapped(corpus.speakers)
    return corpus


def has_sound(corpus: Corpus) -> bool:
    """Whether any of a few clips has sound. Nothing is decoded."""
    from htkwrap.formats.sound import has_sound_track
    from htkwrap.frontends.batches import spread

    files = [utterance.audio for utterance in corpus.utterances if utterance.audio]
    return any(u.sound for u in corpus.utterances) or bool(files and any(map(has_sound_track, spread(files))))


def with_sound(corpus: Corpus, recipe: Recipe, cache: Path, workers: int | None = None) -> Corpus:
    """Give each utterance its clean ``sound``, cut to the length of the features that it has already.

    An utterance with no usable sound is left out if the recipe recognises both streams. Otherwise it is only named
    in the corpus's notes.
    """
    from htkwrap.frontends.audio.front_end import AudioFrontEnd

    needed = recipe.streams == "both"
    if any(u.sound or isinstance(u.features, Sound) for u in corpus.utterances):
        own = tuple(replace(u, sound=u.features) if isinstance(u.features, Sound) else u for u in corpus.utterances)
        return replace(corpus, utterances=own).without(
            {u: "has no usable sound" for u in own if needed and not u.sound}
        )
    front_end = AudioFrontEnd(corpus, recipe.audio, cache, workers)
    if needed:
        front_end.check()
    found = front_end.sounds({u.source: u.features.clip_seconds for u in corpus.utterances})
    reasons = {u: reason for u in corpus.utterances if isinstance(reason := found[u.source], str)}
    if needed and len(reasons) == len(corpus):
        raise HtkwrapError(f"No clip has usable sound. {corpus.utterances[0].title}: {next(iter(reasons.values()))}.")
    corpus = corpus.without(reasons) if needed else corpus
    utterances = tuple(
        replace(u, sound=_beside(sound, u.features)) if isinstance(sound := found[u.source], Sound) else u
        for u in corpus.utterances
    )
    return replace(corpus, utterances=utterances, notes=(*corpus.notes, *(front_end.notes() if reasons else ())))


def _beside(sound: Sound, pictures: Features) -> Sound:
    """The part of a whole clip's sound that goes with ``pictures``, which may have been cut from that clip."""
    ratio, last = sound.frame_rate / pictures.frame_rate, len(sound.frames) - 1
    first = min(round(pictures.before * ratio), last)
    return sound.cut(first, first + max(round(len(pictures.frames) * ratio), 1))


def _check_alike(speaker: str, files: Mapping[Path, Features]) -> None:
    """One speaker's files have one width and one rate. Other speakers may have their own."""
    [(width, _)] = Counter(features.frames.shape[1] for features in files.values()).most_common(1)
    [(rate, _)] = Counter(features.frame_rate for features in files.values()).most_common(1)
    for path, features in files.items():
        if features.frames.shape[1] != width:
            turned = len({len(other.frames) for other in files.values()}) == 1 < len(files) - 2
            raise HtkwrapError(
                f"{path}: has {features.frames.shape[1]} features a frame, but speaker {speaker}'s other files have "
                f"{width}. Give every file the same width{', with one row a frame' if turned else ''}."
            )
        if abs(features.frame_rate / rate - 1) > _RATE_TOLERANCE:
            raise HtkwrapError(
                f"{path}: has {features.frame_rate:g} frames a second, but speaker {speaker}'s other files have "
                f"{rate:g}. Convert it to the same rate."
            )


def _check_varied(speaker: str, files: Mapping[Path, Features]) -> None:
    """Refuse a constant column, which would give infinite likelihoods, and a file in which nothing changes.

    Wide features may have constant columns, since those from a neural encoder often do.
    """
    constant = {
        path: (features.frames == features.frames[0]).all(axis=0)
        for path, features in files.items()
        if len(features.frames) > 1
    }
    narrow = next(iter(files.values())).frames.shape[1] <= WIDE
    if constant and narrow and (always := np.flatnonzero(np.all(list(constant.values()), axis=0))).size:
        names = files[first := next(iter(constant))].names
        column = names[always[0]].removeprefix("column ") if names else always[0] + 1
        raise HtkwrapError(
            f"{first}: column {column} is constant, here and in each of speaker {speaker}'s "
            "other files, so it has no variance to model. Remove the column."
        )
    for path, columns in constant.items():
        if columns.all() and len(files[path].frames) > 4:
            raise HtkwrapError(f"{path}: every column is constant, as if nothing was tracked. Mend or remove the file.")


def _given(clip: Utterance, features: Features) -> Utterance:
    """The utterance with its part of its file's features, after checking that its labels fit within them."""
    rate, count = features.frame_rate, len(features.frames)
    seconds, slack = count / rate, max(_SLACK_FRAMES / rate, _SLACK_SECONDS)
    start, end = clip.span_seconds or (0, seconds)
    labelled = start + clip.labelled_seconds
    if max(labelled, end) > seconds + slack:
        raise HtkwrapError(
            f"{clip.place}: the labels of {clip.title} end at {max(labelled, end):.2f} s and outlast {clip.source}, "
            f"which has {seconds:.2f} s at {rate:g} frames a second. Check the frame rate, and that they are its own."
        )
    if 0 < labelled < min(0.5 / rate, seconds / 20):
        raise HtkwrapError(
            f"{clip.place}: the labels of {clip.title} end at {labelled:.2g} s, within the first frame. Times count "
            "100 ns in HTK's files, 1/25000 s in .align files, and 1/16000 s in .wrd and .phn files."
        )
    if clip.span_seconds:
        marked = max((mark.end_seconds for mark in clip.word_marks[-1:] + clip.phone_marks[-1:]), default=0)
        if marked > end - start + slack:
            raise HtkwrapError(
                f"{clip.place}: the labels of {clip.title} end at {marked:.2f} s and outlast its segment, which has "
                f"{end - start:.2f} s. Count their times from the segment's start."
            )
        first = min(round(start * rate), count - 1)
        features = features.cut(first, max(round(end * rate), first + 1))
    return replace(clip, features=features)
