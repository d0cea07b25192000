"""Paths with ``{speaker}``, ``{utterance}``, ``{word}`` and ``*`` in them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import listed

SPEAKER, UTTERANCE, WORD = "{speaker}", "{utterance}", "{word}"
_SPECIAL = re.compile(r"(\{speaker\}|\{utterance\}|\{word\}|\*+)")


class Found(NamedTuple):
    """A file, the ``folders`` that ``*`` or ``{word}`` stood for on the way to it, and its ``word``."""

    path: Path
    folders: tuple[str, ...]
    word: str


def find(pattern: Path, key: str, folders: bool = False) -> dict[tuple[str, str], Found]:
    """The files that match, by speaker and utterance, either of which is empty if the pattern lacks it.

    If a speaker has one name in several folders, every utterance is named with its folders, as in ``100/00001``.
    """
    files = find_all(pattern, key, folders)
    nested = len({(speaker, name) for speaker, name, _ in files}) < len(files)
    found: dict[tuple[str, str], Found] = {}
    for speaker, name, file in files:
        other = found.setdefault((speaker, "/".join([*file.folders, name]) if nested and name else name), file)
        if other != file:
            raise HtkwrapError(f"{key}: both {other.path} and {file.path} match for one utterance. Narrow the pattern.")
    return dict(sorted(found.items()))


def find_all(pattern: Path, key: str, folders: bool = False) -> list[tuple[str, str, Found]]:
    """Each file that matches, with the speaker and the utterance in its path.

    Hidden files never match, and the suffix's case doesn't matter. ``key`` is the recipe's, for errors.
    With ``folders``, a folder matches as a file does.
    """
    fixed = next((number for number, part in enumerate(pattern.parts) if _SPECIAL.search(part)), len(pattern.parts))
    root = Path(*pattern.parts[:fixed])
    if root == pattern and pattern.is_dir():
        raise HtkwrapError(
            f"{key}: {pattern} is a folder. Give a pattern, such as {pattern}/{UTTERANCE}{_suffix(root)}."
        )
    varying = [
        n for n, part in enumerate(pattern.parts[:-1]) if ("*" in part or WORD in part) and UTTERANCE not in part
    ]
    files = []
    for path, names in _walk(root, pattern.parts[fixed:], {}, folders) if root.exists() else ():
        word = names.get(WORD, "")
        name = path.stem if word and WORD in pattern.name else names.get(UTTERANCE, path.stem if word else "")
        files.append((names.get(SPEAKER, ""), name, Found(path, tuple(path.parts[n] for n in varying), word)))
    if not files:
        nearest = next(folder for folder in (root, *root.parents) if folder.is_dir())
        raise HtkwrapError(
            f"{key}: no file matches {pattern}. {nearest} holds: {listed(_visible(nearest), 5)}. "
            f"Paths are relative to the recipe, and may have {SPEAKER}, {UTTERANCE}, {WORD} and * in them."
        )
    return files


def for_speaker(pattern: Path, speaker: str) -> Path:
    return Path(str(pattern).replace(SPEAKER, speaker))


def _walk(
    folder: Path, parts: tuple[str, ...], names: dict[str, str], folders: bool
) -> Iterator[tuple[Path, dict[str, str]]]:
    if not parts:
        yield folder, names
        return
    regex = _regex(parts[0], names, last=len(parts) == 1)
    with os.scandir(folder) as children:
        matches = [(child, found) for child in children if (found := regex.fullmatch(child.name))]
    for child, found in sorted(matches, key=lambda match: match[0].name):
        if (child.is_dir() == (len(parts) > 1) or (folders and child.is_dir())) and (
            child.name[0] != "." or parts[0][0] == "."
        ):
            more = {f"{{{group}}}": name for group, name in found.groupdict().items()}
            yield from _walk(folder / child.name, parts[1:], names | more, folders)


def _regex(part: str, names: dict[str, str], last: bool) -> re.Pattern[str]:
    pieces = _SPECIAL.split(part)
    regex = ""
    for number, piece in enumerate(pieces):
        if number % 2 == 0:
            regex += f"(?i:{re.escape(piece)})" if last and number == len(pieces) - 1 else re.escape(piece)
        elif piece[0] == "*":
            regex += ".*"
        elif piece in names:
            regex += re.escape(names[piece])
        elif piece in pieces[:number]:
            regex += f"(?P={piece[1:-1]})"
        else:
            regex += "(?P<utterance>.+)" if piece == UTTERANCE else f"(?P<{piece[1:-1]}>.+?)"
    return re.compile(regex)


def _visible(folder: Path) -> list[str]:
    return [child.name for child in folder.iterdir() if child.name[0] != "."]


def _suffix(folder: Path) -> str:
    return Path(min(_visible(folder), default="")).suffix
