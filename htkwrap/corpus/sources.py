"""A corpus's clips, from a pattern of files or from a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from htkwrap.corpus.patterns import SPEAKER, UTTERANCE, WORD, find
from htkwrap.corpus.records import ClipKind, Corpus, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import ALIASES, Row, known_as, parse_number, read_table
from htkwrap.formats.text import listed
from htkwrap.recipe.base import beside

_ALIASES = {**ALIASES, "feature": "features"} | {
    f"{name}{time}{unit}": f"{column}_ms" if unit in ("ms", "msec") else column
    for column, names in {"start": ("start", "begin", "onset"), "end": ("end", "stop", "offset")}.items()
    for name in names
    for time in ("", "time")
    for unit in ("", "s", "sec", "secs", "seconds", "ms", "msec")
}
_LIKE_A_TIME = re.compile(r"(?:.*_)?(?:start|begin|end|stop)(?:[\W_].*|frame|sample)?")
_LIKE_A_SPEAKER = re.compile("speaker|talker|subject|participant|person")
CLIP_KINDS: tuple[ClipKind, ...] = get_args(ClipKind)
_TIME_COLUMNS = ("start", "end", "start_ms", "end_ms")
_OWN_COLUMNS = ("speaker", "utterance", *CLIP_KINDS, "text", *_TIME_COLUMNS)


def clips_by_pattern(pattern: Path, key: str, speaker: str) -> list[Utterance]:
    """``speaker`` names the speaker if the pattern doesn't. Without ``{utterance}``, a last ``*`` stands for it."""
    if UTTERANCE not in str(pattern):
        pattern = pattern.with_name(pattern.name.replace("*", UTTERANCE, 1)) if "*" in pattern.name else pattern
    found = find(pattern, key, folders=key == "corpus.crops" or (key == "corpus.video" and not pattern.suffix))
    if UTTERANCE not in str(pattern) and WORD not in str(pattern):
        raise HtkwrapError(
            f"{key}: {pattern} has no {UTTERANCE}. Write a pattern such as data/{SPEAKER}/{UTTERANCE}.htk."
        )
    return [
        Utterance(owner or speaker, name, file.path, tuple(file.word.split())) for (owner, name), file in found.items()
    ]


def clips_in_table(path: Path, speaker: str, prefer_video: bool) -> Corpus:
    """The table's clips in its own order, with their words as typed."""
    rows = read_table(path, ["utterance"], _ALIASES)
    if not rows:
        raise HtkwrapError(f"{path}: has no rows below its header. Add one row an utterance.")
    kinds = [kind for kind in CLIP_KINDS if any(row[kind] for row in rows)]
    if not kinds:
        raise HtkwrapError(
            f"{path}: needs a column named features, video, crops or audio that gives each utterance's file."
        )
    kind = "video" if prefer_video and "video" in kinds else kinds[0]
    sound = next((column for column in ("audio", "video") if column in kinds), None)
    clips: dict[tuple[str, str], Utterance] = {}
    parts: dict[object, Utterance] = {}
    for row in rows:
        clip = Utterance(
            row.text("speaker") if "speaker" in row.cells else speaker,
            row.text("utterance"),
            _file(path, row, kind),
            tuple(row["text"].split()),
            _span(row),
            columns={column: cell for column, cell in row.cells.items() if column not in _OWN_COLUMNS},
            place=row.place,
            audio=_file(path, row, sound) if sound and row[sound] else None,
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
    return Corpus(tuple(clips.values()), clips=kind, notes=_unused_columns(path, rows[0]))


def columns_to_save(columns: Sequence[str]) -> list[str]:
    """A corpus's own columns, as a table must have them for ``clips_in_table`` to give them back.

    Empty columns of times keep a column such as ``onset`` from being read as the start of a part of the clip.
    """
    if taken := [column for column in columns if column in _OWN_COLUMNS]:
        raise HtkwrapError(
            f"A run saves its corpus as a table, in which these columns have a meaning of their own: {listed(taken)}. "
            "Give them other names."
        )
    timed = any(known_as(column, _ALIASES) in _TIME_COLUMNS or _LIKE_A_TIME.fullmatch(column) for column in columns)
    return [*columns, *(_TIME_COLUMNS if timed else ())]


def _file(table: Path, row: Row, column: str) -> Path:
    return beside(table.parent, row.text(column).replace("\\", "/"))


def _unused_columns(path: Path, row: Row) -> tuple[str, ...]:
    """Notes on the columns that seem meant to give speakers. Those that seem meant to give times are an error."""
    others = [column for column in row.cells if column not in _OWN_COLUMNS]
    times = [column for column in others if _LIKE_A_TIME.fullmatch(column)]
    if len(times) > 1 and {"start", "start_ms"}.isdisjoint(row.cells):
        raise HtkwrapError(
            f"{path}: do the columns {listed(times)} give the part of each file to use? If so, give them in seconds "
            "and name them start and end. If not, add empty columns of those names."
        )
    return tuple(
        f"{path.name}: all rows count as one speaker's. If the column {column} gives their speakers, name it speaker."
        for column in others
        if _LIKE_A_SPEAKER.search(column) and "speaker" not in row.cells
    )


def _span(row: Row) -> tuple[float, float] | None:
    if not any(row[column] for column in _TIME_COLUMNS):
        return None
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if not 0 <= start < end:
        raise HtkwrapError(f"{row.place}: start is {start:g} s and end {end:g} s, but end should be the later.")
    return start, end


def _seconds(row: Row, column: str) -> float:
    """Seconds, or minutes:seconds, or hours:minutes:seconds. A comma in a time is always a decimal mark."""
    if column not in row.cells and f"{column}_ms" in row.cells:
        return row.number(f"{column}_ms") / 1000
    parts = row.text(column).replace(",", ".").split(":", 2)
    return sum(
        parse_number(part, f"{row.place}, column {column}") * 60**power for power, part in enumerate(parts[::-1])
    )
