"""Names as HTK quotes and escapes them."""

import re

NAME = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'(?!\S)|(?:[^\s\\]|\\.)+"""
"""A pattern for one name. An apostrophe that nothing closes, as in ``'EM``, is a letter."""

_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_NEEDS_ESCAPE = re.compile(rb'["\\]|[^ -~]')


def quote(name: str) -> str:
    """Any name, in ASCII that HTK reads back as the name's UTF-8 bytes."""
    return '"' + _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], name.encode()).decode() + '"'


def unquote(text: str) -> str:
    """The name that a match of ``NAME`` stands for."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    plain = _ESCAPE.sub(lambda found: bytes([int(found[1], 8)]) if len(found[1]) == 3 else found[1], text.encode())
    return plain.decode(errors="replace")
