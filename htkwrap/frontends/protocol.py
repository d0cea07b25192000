"""What a front end is."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from htkwrap.corpus.records import Features, Speaker
from htkwrap.formats.outputs import Outputs
from htkwrap.frontends.new_clips import ClipReader


class FrontEnd(Protocol):
    """Turns the files of a corpus into features."""

    def check(self) -> None:
        """Check what is quick to check, without making any features."""
        ...

    def write_summary(self, outputs: Outputs) -> None:
        """Write files in a run folder that show how ``read`` went."""
        ...

    def notes(self) -> list[str]:
        """A few lines for the terminal that say how ``read`` went."""
        ...

    def read(self, speakers: Sequence[Speaker]) -> Iterable[Mapping[Path, Features | str]]:
        """For each speaker in turn, the features of each of their files, or the reason why it is unusable."""
        ...

    def for_new_clips(self, reader: ClipReader, speaker: str) -> ClipReader:
        """``reader`` with whatever else a saved recogniser needs to make the same features of this speaker's clips."""
        ...
