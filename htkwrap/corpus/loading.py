"""The whole corpus, read and checked before any training."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from htkwrap.corpus.feature_files import read_feature_files
from htkwrap.corpus.listing import ListedSpeaker, Listing, list_corpus
from htkwrap.corpus.records import Clip, Corpus, Features, LeftOut, Speaker, Utterance
from htkwrap.corpus.swaps import check_not_swapped
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.corpus import CorpusSettings

Tracker = Callable[[str, Path, Sequence[Path]], Mapping[Path, Features | str]]
"""(speaker, landmarks folder, videos) -> each video's features, or the reason that it is unusable."""

# Labels made from the sound track may overrun the pictures a little.
_SLACK_FRAMES, _SLACK_SECONDS = 1.5, 0.05
_RATE_TOLERANCE = 0.02


def load_corpus(
    settings: CorpusSettings,
    seed: int,
    *,
    track: Tracker | None = None,
    needs_dictionary: bool = True,
    needs_classes: bool = True,
) -> Corpus:
    """The corpus that a recipe describes. All that ``list_corpus`` checks is checked before ``track`` is called.

    needs_classes: whether a phoneme that is neither a known vowel nor a known consonant is an error.
    """
    listing = list_corpus(settings, seed, needs_dictionary=needs_dictionary, needs_classes=needs_classes)
    return add_features(listing, settings, track)


def add_features(listing: Listing, settings: CorpusSettings, track: Tracker | None = None) -> Corpus:
    """A listed corpus with its features, read from files or tracked."""
    folders = {speaker.name: speaker.landmarks_folder() for speaker in listing.speakers if listing.video}
    sources = (speaker.sources for speaker in listing.speakers if not listing.video)
    stored = listing.generated or read_feature_files(sources, settings.frame_rate)
    speakers, left_out = [], list(listing.left_out)
    for listed in listing.speakers:
        found: Mapping[Path, Features | str]
        if not listing.video:
            found = {path: _with_shape(stored[path], path, settings) for path in listed.sources}
        elif track:
            found = track(listed.name, folders[listed.name], listed.sources)
        else:
            raise HtkwrapError("This command reads features, not video. Write them first with `htkwrap features`.")
        speaker, unusable = _speaker(listed, found)
        speakers.append(speaker)
        left_out += unusable
    check_not_swapped(speakers)
    return Corpus(tuple(speakers), listing.dictionary, listing.vowels, listing.synthetic, tuple(left_out))


def _with_shape(features: Features, path: Path, settings: CorpusSettings) -> Features:
    if settings.shape_columns is None:
        return features
    if settings.shape_columns > (width := features.frames.shape[1]):
        raise HtkwrapError(f"{path}: has {width} columns, fewer than corpus.shape_columns, {settings.shape_columns}.")
    return replace(features, shape_columns=settings.shape_columns)


def _speaker(listed: ListedSpeaker, found: Mapping[Path, Features | str]) -> tuple[Speaker, list[LeftOut]]:
    usable = {path: features for path in listed.sources if isinstance(features := found[path], Features)}
    unusable = [LeftOut(c.speaker, c.name, str(found[c.source])) for c in listed.clips if c.source not in usable]
    if not usable:
        raise HtkwrapError(
            f"None of speaker {listed.name}'s clips is usable. {unusable[0].utterance}: {unusable[0].reason}"
        )
    _check_alike(listed.name, usable)
    _check_varied(listed.name, usable)
    utterances = tuple(_utterance(clip, usable[clip.source]) for clip in listed.clips if clip.source in usable)
    return Speaker(listed.name, utterances, listed.absent.union(gone.utterance for gone in unusable)), unusable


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
    """A column with no variance would give infinite likelihoods."""
    constant = {
        path: (features.frames == features.frames[0]).all(axis=0)
        for path, features in files.items()
        if len(features.frames) > 1
    }
    if constant and (always := np.flatnonzero(np.all(list(constant.values()), axis=0))).size:
        raise HtkwrapError(
            f"{next(iter(constant))}: column {always[0] + 1} is constant, here and in each of speaker {speaker}'s "
            "other files, so it has no variance to model. Remove the column."
        )
    for path, columns in constant.items():
        if columns.all() and len(files[path].frames) > 4:
            raise HtkwrapError(f"{path}: every column is constant, as if nothing was tracked. Mend or remove the file.")


def _utterance(clip: Clip, features: Features) -> Utterance:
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
        features = replace(features, frames=features.frames[first : max(round(end * rate), first + 1)])
    return Utterance(
        clip.name, clip.words, features, clip.source, clip.span_seconds, clip.word_marks, clip.phone_marks, clip.columns
    )
