"""Which transcript belongs to which clip."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from unicodedata import normalize

from htkwrap.corpus.patterns import find_all
from htkwrap.corpus.records import Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Transcript
from htkwrap.formats.names import fits, is_wildcard, numbered_alike, plain_name
from htkwrap.formats.transcripts import read_transcript, read_transcript_file


@dataclass(frozen=True, eq=False)
class Entry:
    """A transcript, or its own file, not yet read.

    ``speaker`` is the one that the file's path names, and ``claimed`` the one that its name in the file does.
    Either may be empty: speakers who read the same sentences can share transcripts. ``folders`` come before the name.
    ``by_order`` says that the file has no ids, so that the name is that of the clip in the same place.
    """

    speaker: str
    claimed: str
    name: str
    content: Transcript | Path
    folders: tuple[str, ...] = ()
    by_order: bool = False

    @property
    def place(self) -> str:
        return str(self.content) if isinstance(self.content, Path) else self.content.place

    @property
    def full_name(self) -> str:
        return "/".join([*self.folders, self.name])

    def read(self, speaker: str = "") -> Transcript:
        return read_transcript(self.content, speaker) if isinstance(self.content, Path) else self.content


def find_entries(
    pattern: Path, key: str, clips: Sequence[Utterance], chosen: Callable[[str], bool], ordered: bool = False
) -> list[Entry]:
    """The transcripts that a pattern leads to, without the files of speakers who are not ``chosen``.

    ``ordered`` says that the user gave the clips their order, as the rows of a table do.
    """
    entries, speakers = [], {clip.speaker for clip in clips}
    for speaker, utterance, (path, folders, _) in find_all(pattern, key):
        if speaker and not chosen(speaker):
            continue
        if utterance:
            entries.append(Entry(speaker, "", utterance, path, folders))
            continue
        found = read_transcript_file(path)
        if not found.ids:
            own = [clip for clip in clips if speaker in ("", clip.speaker)]
            lines = [line for line in found.transcripts.values() if line.words]
            names = {name for clip in own for name in _names(clip)}
            if 2 * sum(line.words[0] in names and len(line.words) > 1 for line in lines) <= min(len(lines), len(own)):
                entries += _by_order(path, lines, own, ordered)
                continue
            found = read_transcript_file(path, ids=True)
        named = named_entries(found.transcripts, speakers, speaker)
        entries += [replace(entry, folders=(*folders, *entry.folders)) for entry in named] if folders else named
    return entries


def named_entries(transcripts: Mapping[str, Transcript], speakers: Collection[str], speaker: str = "") -> list[Entry]:
    """One file's entries. A folder in a name gives its speaker if it is a speaker's, or stands where those do."""
    parts = {name: normalize("NFC", name).replace("\\", "/").split("/") for name in transcripts}
    depths = {depth for own in parts.values() for depth in range(2, len(own) + 1) if own[-depth] in speakers}
    folders = {folder for own in parts.values() for folder in own[:-1]}
    lettered = {re.sub(r"\d+", "0", known) for known in speakers if not known.isdigit()}
    alike = set() if depths else {f for f in folders if any(numbered_alike(f, known) for known in lettered)}
    entries = []
    for name, (*above, last) in parts.items():
        claimed = [folder for folder in above if folder in speakers or folder in alike]
        claimed = claimed or [above[1 - depth] for depth in depths if depth <= len(above) + 1]
        owner = speaker if speaker in claimed else "".join(claimed[-1:])
        entries.append(Entry(speaker, "" if is_wildcard(owner) else owner, last, transcripts[name], tuple(above)))
    return entries


def _by_order(path: Path, lines: Sequence[Transcript], clips: Sequence[Utterance], ordered: bool) -> list[Entry]:
    """Give the lines to the clips in turn. Names such as u2 and u10, which sort in two ways, are refused."""
    titles = [clip.title for clip in clips]
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), title).casefold() for title in titles]
    if len(lines) != len(clips) or not (ordered or padded == sorted(padded)):
        problem = f"{len(lines):,} lines for {len(clips):,} clips" if len(lines) != len(clips) else "no clear order"
        raise HtkwrapError(
            f"{path}: seems to hold a sentence a line, with no ids, and has {problem}. Start each line with its clip's "
            "name, or list the clips in the lines' order in corpus.table."
        )
    return [
        Entry(clip.speaker, "", name, line, tuple(folders), by_order=True)
        for clip, line in zip(clips, lines, strict=True)
        for *folders, name in [clip.name.split("/")]
    ]


def match(clips: Sequence[Utterance], entries: Iterable[Entry]) -> list[Entry | None]:
    """Each clip's entry: the one with its name, or its file's, that no other speaker or folder has a claim to.

    Failing that, it is the first whose name is a wildcard that fits.
    """
    by_owner: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    by_folder: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    wildcards = []
    for entry in entries:
        if entry.claimed in ("", entry.speaker) or not entry.speaker:
            by_owner[key := _key(entry.speaker or entry.claimed, entry.name)].append(entry)
            for folder in set(entry.folders):
                by_folder[*key, folder].append(entry)
            wildcards += [entry] * (is_wildcard(entry.full_name) and isinstance(entry.content, Transcript))
    namesakes = Counter((clip.speaker, clip.name.rpartition("/")[2]) for clip in clips)
    folders = [{*clip.name.split("/")[:-1], *clip.source.parts[:-1], clip.speaker} for clip in clips]
    # The folders that tell the clips apart: some clips lie in them, and others don't.
    telling = set().union(*folders) - set.intersection(*folders) if clips else set()

    def entry_of(clip: Utterance, own: set[str]) -> Entry | None:
        *needed, last = clip.name.split("/")
        needed = needed if namesakes[clip.speaker, last] > 1 else []
        found: list[Entry] = []
        for speaker, name in product((clip.speaker, ""), _names(clip)):
            # A name that several of the speaker's clips have needs its folders, before it or joined to it.
            bare = needed and needed[-1] not in name.removesuffix(last)
            named = by_folder.get((*_key(speaker, name), needed[-1])) if bare else by_owner.get(_key(speaker, name))
            if found := [entry for entry in named or () if telling.intersection(entry.folders) <= own]:
                break
        most = max((len(own.intersection(entry.folders)) for entry in found), default=0)
        found = [entry for entry in found if len(own.intersection(entry.folders)) == most]
        if len(found) > 1:
            raise HtkwrapError(
                f"{found[0].place} and {found[1].place} could both be the transcript of {clip.title}. "
                "Keep one, or make their folders the speakers' names."
            )
        fitting = (
            entry
            for entry in wildcards
            if (entry.speaker or entry.claimed) in ("", clip.speaker)
            and any(fits(entry.full_name, name) for name in (clip.title, plain_name(clip.source.as_posix())))
        )
        return found[0] if found else next(fitting, None)

    return list(map(entry_of, clips, folders))


def _names(clip: Utterance) -> list[str]:
    """What a file of transcripts may call the clip, from the most telling name to the least."""
    *folders, last = clip.name.split("/")
    names = [mark.join([*first, *folders, last]) for first in ([clip.speaker], []) for mark in "_-"]
    return list(dict.fromkeys([*names, last, *([] if clip.span_seconds else [clip.source.name, clip.source.stem])]))


def _key(speaker: str, name: str) -> tuple[str, str]:
    return normalize("NFC", speaker), plain_name(name)
