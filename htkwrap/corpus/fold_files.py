"""Folds from a file: a table of roles, or a corpus's own list of its test or training clips or speakers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from htkwrap.corpus.matching import match, named_entries
from htkwrap.corpus.records import Corpus, Speaker, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Transcript
from htkwrap.formats.names import plain_name
from htkwrap.formats.tables import ALIASES, MAX_BYTES, Row, known_as, read_table
from htkwrap.formats.text import listed, read_text

_ALIASES = ALIASES | dict.fromkeys(("split", "set", "subset", "partition"), "role")
_ROLES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), "unused"
)
_WHOLE_SPEAKER = ("", "*")


@dataclass
class Roles:
    """What a file says of one speaker in one fold.

    ``lists_training`` says whether it gives any utterance for training, even one that the recipe has not chosen.
    """

    by_row: dict[int, str] = field(default_factory=dict)
    lists_training: bool = False


Folds = dict[str, dict[str, Roles]]
"""By the fold's name, and then by speaker. A speaker whom a fold doesn't name is absent from it."""


def read_folds(corpus: Corpus, path: Path) -> Folds:
    """A file with no header is a list, which gives one fold."""
    text = read_text(path, MAX_BYTES)
    if any(map(_is_header, text[:10_000].split("\n"))):
        return _from_table(corpus, path, read_table(path, ["role"], _ALIASES, text))
    rows, name = _listed(corpus, path, text), path.stem.lower()
    training = "train" in name and "test" not in name
    return {
        "1": {
            each.name: Roles({row: "test" for row in each.rows if (row in rows) != training})
            for each in corpus.speakers
        }
    }


def _is_header(line: str) -> bool:
    """Any words may follow a clip's name in a list, so "set" alone makes no header of a line that starts with one."""
    headings = [known_as(word, _ALIASES) for word in re.findall(r'[^\s,;|"]+', line.lower())]
    known = {"role", "utterance", "speaker", "fold"}.intersection(headings)
    return bool(known & {"role", "utterance"}) and (len(known) > 1 or headings[0] in known)


def _from_table(corpus: Corpus, path: Path, lines: list[Row]) -> Folds:
    """A line with no speaker serves every speaker who has its utterance, and one with no utterance a whole speaker."""
    if not lines or {"speaker", "utterance"}.isdisjoint(lines[0].cells):
        raise HtkwrapError(f"{path}: needs a column named utterance or speaker beside role, and rows below them.")
    rows = {speaker.name: _rows_by_name(speaker, corpus) for speaker in corpus.speakers}
    owners = defaultdict(list)
    for owner, name in sorted({*corpus.known, *((each, name) for each in rows for name in rows[each])}):
        owners[name].append(owner)
    everyone = {speaker for own in owners.values() for speaker in own}
    folds: Folds = {}
    for line in lines:
        speaker = line.text("speaker") if "speaker" in line.cells else ""
        name = line["utterance"] if speaker else line.text("utterance")
        if (role := _ROLES.get(line["role"].lower())) is None:
            raise HtkwrapError(f"{line.place}: the role is {line['role']!r}, but should be train or test.")
        if name in _WHOLE_SPEAKER and speaker not in everyone:
            raise HtkwrapError(f"{line.place}: there is no speaker {speaker}. The speakers are {listed(everyone)}.")
        if speaker and speaker not in rows:
            continue
        if name not in _WHOLE_SPEAKER and not any(speaker in ("", owner) or not owner for owner in owners[name]):
            whose = f"speaker {speaker or min(rows)}" if speaker or len(rows) == 1 else "the corpus"
            raise HtkwrapError(f"{line.place}: {whose} has no utterance {name}. Correct or remove it.")
        fold = line.text("fold") if "fold" in line.cells else "1"
        for owner in [speaker] if speaker else owners[name]:
            roles = folds.setdefault(fold, {}).setdefault(owner, Roles())
            roles.lists_training |= role == "train"
            if any(roles.by_row.setdefault(row, role) != role for row in rows.get(owner, {}).get(name, ())):
                raise HtkwrapError(
                    f"{line.place}: {name or speaker} is both trained and tested on in fold {fold}. Keep one role."
                )
    if not folds:
        raise HtkwrapError(
            f"{path}: has no rows for speaker {min(rows)} (its speakers: {listed({line['speaker'] for line in lines})})"
            ". Add some, or set corpus.speaker or corpus.speakers."
        )
    return folds


def _rows_by_name(speaker: Speaker, corpus: Corpus) -> dict[str, list[int]]:
    """Words that were cut from a clip also go by its name."""
    rows = {utterance.name: [row] for row, utterance in zip(speaker.rows, speaker.utterances, strict=True)}
    whole = set(rows)
    for row, utterance in zip(speaker.rows, speaker.utterances, strict=True):
        if (speaker.name, clip := utterance.columns.get("clip", "")) in corpus.known and clip not in whole:
            rows.setdefault(clip, []).append(row)
    return {name: list(speaker.rows) for name in _WHOLE_SPEAKER} | rows


def _listed(corpus: Corpus, path: Path, text: str) -> set[int]:
    """The rows of the speakers or clips that a list names. Words cut from a clip are listed with it.

    What follows a name on its line, such as Kaldi's path or LRS2's tag, is ignored.
    """
    names = {}
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip().strip('"')).strip("/") and not line.startswith("# "):
            first = line.split()[0]
            has_spaces = plain_name(line) != line and "/" in first and plain_name(first) == first
            names[line if has_spaces else first.partition("=")[0]] = Transcript(f"{path}, line {number}", ())
    clips = [
        replace(each, name=clip) if (each.speaker, clip := each.columns.get("clip", "")) in corpus.known else each
        for each in corpus.utterances
    ]
    whole = {(clip.speaker, clip.name): clip for clip in clips}
    unchosen = sorted(corpus.known - whole.keys())
    whole |= {key: Utterance(*key, Path(key[1])) for key in unchosen}
    speakers = {speaker for speaker, _ in whole if speaker}
    if speakers.issuperset(names):
        return {row for row, clip in enumerate(clips) if clip.speaker in names}
    entries = named_entries(names, speakers)
    matched = dict(zip(whole, match(list(whole.values()), entries), strict=True))
    used, excused = set(matched.values()), {name.rpartition("/")[2] for _, name in unchosen}
    if strays := [entry for entry in entries if entry not in used and plain_name(entry.name) not in excused]:
        raise HtkwrapError(
            f"{strays[0].place}: the corpus has no clip {strays[0].full_name!r:.80} ({len(strays):,} such lines). "
            "Give a clip a line, or a speaker a line, or a table with the columns utterance and role."
        )
    return {row for row, clip in enumerate(clips) if matched[clip.speaker, clip.name]}
