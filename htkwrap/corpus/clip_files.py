"""The clips that a lip-reader is given, their ids and their transcripts."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from htkwrap.corpus.matching import Entry, find_entries, match
from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import is_htk_file
from htkwrap.formats.frame_folders import is_frame_folder
from htkwrap.formats.sound import SOUND_SUFFIXES
from htkwrap.formats.text import listed
from htkwrap.formats.video import VIDEO_SUFFIXES
from htkwrap.recipe.base import beside


def find_clips(paths: Sequence[Path], hears: bool = False) -> list[Path]:
    """The files given, and for a folder the videos directly in it, or else its feature files.

    For a model that ``hears``, sound files come before both.
    """
    clips = []
    for path in paths:
        found = [path]
        if path.is_dir() and not is_frame_folder(path):
            inside = sorted(file for file in path.iterdir() if not file.name.startswith("."))
            kinds = _kinds(inside, hears)
            found = next(filter(None, ([f for f in inside if f.suffix.lower() in kind] for kind in kinds)), [])
        if not found:
            raise HtkwrapError(f"{path}: holds no {'sound files, ' * hears}videos or feature files. Name the clips.")
        clips += found
    return clips


def _kinds(files: Sequence[Path], hears: bool) -> Iterator[Collection[str]]:
    """Sets of suffixes, best first. Any suffix counts if one of its files has HTK's header."""
    yield from (SOUND_SUFFIXES, VIDEO_SUFFIXES) if hears else (VIDEO_SUFFIXES,)
    yield from ({suffix} for suffix in (".htk", ".npy", ".npz", ".mat"))
    yield {file.suffix.lower() for file in files if is_htk_file(file)}
    yield from ({".csv"}, {".tsv"})


def clip_ids(clips: Sequence[Path]) -> dict[Path, str]:
    """Each clip's name, with as many of its folders as it takes to tell all the clips apart."""
    whole = {clip: beside("", clip) for clip in clips}
    for depth in range(1, max((len(path.parts) for path in whole.values()), default=1) + 1):
        ids = {
            clip: "_".join("/".join([*path.parts[1:-1], path.stem][-depth:]).split()) for clip, path in whole.items()
        }
        if len(set(ids.values())) == len(set(whole.values())):
            return ids
    twice = [name for name, count in Counter(ids.values()).items() if count > 1]
    raise HtkwrapError(f"Several clips would have the id {listed(twice)}. Give one of each, or rename them.")


def find_transcripts(clips: Sequence[Path], pattern: Path) -> list[Entry | None]:
    """Each clip's transcript, matched as in a recipe. A clip's folder stands for its speaker."""
    named = [Utterance(clip.absolute().parent.name, clip.stem, clip) for clip in clips]
    entries = find_entries(pattern.absolute(), "--transcripts", named, lambda _: True)
    return match(named, entries)
