"""A corpus's clips, from a pattern of files or from a table."""

from pathlib import Path
from typing import get_args

from htkwrap.corpus.patterns import SPEAKER, UTTERANCE, find
from htkwrap.corpus.records import ClipKind, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import Row, parse_number, read_table
from htkwrap.formats.transcripts import TEXT_ALIASES
from htkwrap.recipe.base import beside

_ALIASES = {**TEXT_ALIASES, "feature": "features", "start_seconds": "start", "end_seconds": "end"}
CLIP_KINDS: tuple[ClipKind, ...] = get_args(ClipKind)
_OWN_COLUMNS = ("speaker", "utterance", *CLIP_KINDS, "text", "start", "end")


def clips_by_pattern(pattern: Path, key: str, speaker: str) -> list[Utterance]:
    """``speaker`` names the speaker if the pattern doesn't. Without ``{utterance}``, a last ``*`` stands for it."""
    if UTTERANCE not in str(pattern):
        pattern = pattern.with_name(pattern.name.replace("*", UTTERANCE, 1)) if "*" in pattern.name else pattern
    found = find(pattern, key, folders=key == "corpus.crops" or (key == "corpus.video" and not pattern.suffix))
    if UTTERANCE not in str(pattern):
        raise HtkwrapError(
            f"{key}: {pattern} has no {UTTERANCE}. Write a pattern such as data/{SPEAKER}/{UTTERANCE}.htk."
        )
    return [Utterance(owner or speaker, name, path) for (owner, name), path in found.items()]


def clips_in_table(path: Path, speaker: str, prefer_video: bool) -> tuple[list[Utterance], ClipKind]:
    """The table's clips, with their words as typed, and what their files hold."""
    rows = read_table(path, ["utterance"], _ALIASES)
    if not rows:
        raise HtkwrapError(f"{path}: has no rows below its header. Add one row an utterance.")
    kinds = [kind for kind in CLIP_KINDS if any(row[kind] for row in rows)]
    if not kinds:
        raise HtkwrapError(f"{path}: needs a column named features, video or crops that gives each utterance's file.")
    kind = "video" if prefer_video and "video" in kinds else kinds[0]
    clips: dict[tuple[str, str], Utterance] = {}
    parts: dict[object, Utterance] = {}
    for row in rows:
        clip = Utterance(
            row.text("speaker") if "speaker" in row.cells else speaker,
            row.text("utterance"),
            beside(path.parent, row.text(kind).replace("\\", "/")),
            tuple(row["text"].split()),
            _span(row),
            columns={column: cell for column, cell in row.cells.items() if column not in _OWN_COLUMNS},
            place=row.place,
        )
        first = clips.setdefault((clip.speaker, clip.name), clip)
        if first is not clip:
            raise HtkwrapError(f"{row.place}: {clip.title} is listed twice (also at {first.place}). Rename one.")
        first = parts.setdefault((clip.speaker, clip.source, clip.span_seconds), clip)
        if first is not clip:
            raise HtkwrapError(
                f"{row.place}: {clip.name} has the same frames as {first.name} ({first.place}), so a fold could "
                "train and test on them. Give each its own file, or its own start and end."
            )
    return [clips[key] for key in sorted(clips)], kind


def _span(row: Row) -> tuple[float, float] | None:
    if not (row["start"] or row["end"]):
        return None
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if not 0 <= start < end:
        raise HtkwrapError(f"{row.place}: start is {start:g} s and end {end:g} s, but end should be the later.")
    return start, end


def _seconds(row: Row, column: str) -> float:
    """Seconds, or minutes:seconds, or hours:minutes:seconds. A comma in a time is always a decimal mark."""
    parts = row.text(column).replace(",", ".").split(":", 2)
    return sum(
        parse_number(part, f"{row.place}, column {column}") * 60**power for power, part in enumerate(parts[::-1])
    )
