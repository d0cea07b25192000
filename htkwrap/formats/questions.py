"""The questions about contexts in an HHEd script."""

import re
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import unescape
from htkwrap.formats.text import read_text

MAX_BYTES = 1 << 24
_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])++'|(?:\\.|[^\s,{}\\])++"""
_COMMAND = re.compile(r"^[ \t]*QS\s", re.MULTILINE)
_QUESTION = re.compile(rf"\s*({_STRING})\s*\{{\s*((?:{_STRING})(?:\s*,\s*(?:{_STRING}))*+)[\s,]*\}}")


def read_questions(path: Path) -> dict[str, tuple[str, ...]]:
    """Each ``QS`` command's name with its patterns, such as ``("b-*", "p-*")``. Other commands are skipped."""
    text = read_text(path, MAX_BYTES)
    questions: dict[str, tuple[str, ...]] = {}

    def error(command: re.Match[str], problem: str) -> HtkwrapError:
        line = text.count("\n", 0, command.start()) + 1
        return HtkwrapError(f"{path}, line {line}: {problem}")

    for command in _COMMAND.finditer(text):
        if not (found := _QUESTION.match(text, command.end())):
            raise error(command, 'expected a question such as QS "L_Lips" { p-*,b-*,m-* }. Correct it.')
        name, patterns = unescape(found[1]), tuple(map(unescape, re.findall(_STRING, found[2])))
        if questions.setdefault(name, patterns) != patterns:
            raise error(command, f"there is already another question named {name}. Rename one.")
    if not questions:
        raise HtkwrapError(f'{path}: has no questions. Each is a line such as QS "L_Lips" {{ p-*,b-*,m-* }}.')
    return questions
