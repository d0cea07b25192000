"""Which transcript belongs to which clip."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from htkwrap.corpus.patterns import find
from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Transcript
from htkwrap.formats.transcripts import read_timed_transcripts, read_transcript


@dataclass(frozen=True, eq=False)
class Entry:
    """A transcript, or its own file, not yet read.

    ``speaker`` is the one that the file's path names, and ``claimed`` the one that its name in the file does.
    Either may be empty: speakers who read the same sentences can share transcripts.
    """

    speaker: str
    claimed: str
    name: str
    content: Transcript | Path

    @property
    def place(self) -> str:
        return str(self.content) if isinstance(self.content, Path) else self.content.place

    def read(self) -> Transcript:
        return read_transcript(self.content) if isinstance(self.content, Path) else self.content


def find_entries(pattern: Path, key: str, speakers: Collection[str], chosen: Callable[[str], bool]) -> list[Entry]:
    """The transcripts that a pattern leads to, but for the files of speakers who are not ``chosen``."""
    entries = []
    for (speaker, utterance), path in find(pattern, key).items():
        if speaker and not chosen(speaker):
            continue
        if utterance:
            entries.append(Entry(speaker, "", utterance, path))
            continue
        for full_name, transcript in read_timed_transcripts(path).items():
            *folders, name = full_name.split("/")
            claimed = [folder for folder in folders if folder in speakers]
            entries.append(Entry(speaker, speaker if speaker in claimed else "".join(claimed[-1:]), name, transcript))
    return entries


def match(clips: Sequence[Utterance], entries: Iterable[Entry]) -> list[Entry | None]:
    """Each clip's entry: the one with its name, or its file's, that no other speaker has a claim to."""
    by_owner: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.claimed in ("", entry.speaker) or not entry.speaker:
            by_owner[_key(entry.speaker or entry.claimed, entry.name)].append(entry)

    def entry_of(clip: Utterance) -> Entry | None:
        names = [f"{clip.speaker}_{clip.name}", f"{clip.speaker}-{clip.name}", clip.name]
        names += [] if clip.span_seconds else [clip.source.name, clip.source.stem]
        keys = (_key(speaker, name) for speaker in (clip.speaker, "") for name in names)
        found = next((by_owner[key] for key in keys if key in by_owner), [])
        if len(found) > 1:
            raise HtkwrapError(
                f"{found[0].place} and {found[1].place} could both be the transcript of {clip.title}. "
                "Keep one, or make their folders the speakers' names."
            )
        return found[0] if found else None

    return [entry_of(clip) for clip in clips]


def _key(speaker: str, name: str) -> tuple[str, str]:
    """macOS stores the accents of file names apart from their letters, and editors don't."""
    return normalize("NFC", speaker), normalize("NFC", name)
