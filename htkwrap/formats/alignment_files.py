"""The files that the alignments of some clips are written to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.alignments import FILE_FOR_ALL, FILE_PER_UTTERANCE, Alignment, write_ctm
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import file_name, listed

_SUFFIXES = {suffix.lower(): suffix for suffix in (*FILE_PER_UTTERANCE, *FILE_FOR_ALL)}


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
