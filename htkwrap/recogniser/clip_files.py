"""The clips that a lip-reader is given, their transcripts, and the files that their alignments go to."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from htkwrap.corpus.matching import Entry, find_entries, match
from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.alignments import FILE_FOR_ALL, FILE_PER_UTTERANCE, Alignment, write_ctm
from htkwrap.formats.features import is_htk_file
from htkwrap.formats.frame_folders import is_frame_folder
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.sound import SOUND_SUFFIXES
from htkwrap.formats.text import file_name, listed
from htkwrap.formats.video import VIDEO_SUFFIXES
from htkwrap.recipe.base import beside

_SUFFIXES = {suffix.lower(): suffix for suffix in (*FILE_PER_UTTERANCE, *FILE_FOR_ALL)}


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


@dataclass(frozen=True)
class AlignmentFiles:
    """One file, in the format of its suffix, or a folder with the formats asked for, or all."""

    out: Path
    suffixes: tuple[str, ...]
    single: bool
    outputs: Outputs

    @classmethod
    def plan(
        cls, out: Path, formats: Sequence[str], names: Sequence[str], force: bool, inputs: Iterable[Path]
    ) -> "AlignmentFiles":
        """Refuses before any work what could not be written, or would replace a file that it may not."""
        if unknown := [name for name in formats if f".{name.lower()}" not in _SUFFIXES]:
            raise HtkwrapError(f"{listed(unknown)}: no such format. Choose among {listed([s[1:] for s in _SUFFIXES])}.")
        asked = tuple(_SUFFIXES[f".{name.lower()}"] for name in formats)
        own = None if out.is_dir() else _SUFFIXES.get(out.suffix.lower())
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise HtkwrapError(f"Several clips are named {listed(twice)}. Align them into different folders.")
        if own and set(asked) - {own}:
            raise HtkwrapError(f"{out}: holds one format, {own[1:]}. For others, give a folder as --out.")
        if own in FILE_PER_UTTERANCE and len(names) > 1:
            raise HtkwrapError(f"{out}: holds one clip, but there are {len(names)}. Give a folder as --out.")
        if not own and out.is_file():
            raise HtkwrapError(f"{out}: is a file. Give a folder, or a name ending in {', '.join(_SUFFIXES.values())}.")
        outputs = Outputs(out.parent if own else out, "alignments", force, list(inputs))
        files = cls(out, (own,) if own else asked or tuple(_SUFFIXES.values()), own is not None, outputs)
        outputs.check(*(path for suffix in files.suffixes for path in files._paths(suffix, names)))
        return files

    def write(self, alignments: Sequence[Alignment]) -> None:
        """A clip with no words gets no labels."""
        alignments = [alignment for alignment in alignments if alignment.words]
        for suffix in self.suffixes if alignments else ():
            for number, path in enumerate(self._paths(suffix, [alignment.name for alignment in alignments])):
                with self.outputs.writing(path) as partial:
                    if suffix in FILE_PER_UTTERANCE:
                        FILE_PER_UTTERANCE[suffix](partial, alignments[number])
                    elif number:
                        write_ctm(partial, alignments, phones=True)
                    else:
                        FILE_FOR_ALL[suffix](partial, alignments)

    def _paths(self, suffix: str, names: Sequence[str]) -> list[Path]:
        if self.single:
            return [self.out]
        stems = {".mlf": ["alignments"], ".ctm": ["words", "phones"]}.get(suffix, names)
        parts = (f"{stem}{suffix}".split("/") for stem in stems)  # a corpus's names may have folders, but not outside
        return [self.out.joinpath(*(file_name(part) if part == ".." else part for part in own)) for own in parts]
