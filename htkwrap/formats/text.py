"""Reading users' files, and writing files whole or not at all."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.layouts import refuse_other_layouts

MAX_TEXT_BYTES = 1 << 30
_UNSAFE = re.compile(r"[^\w .-]|^[.-]|[ .]$")
_READ: ContextVar[set[Path]] = ContextVar("files read")


@contextmanager
def files_read() -> Iterator[set[Path]]:
    """Collects the files that are read inside the block, so that they can be hashed and never written over."""
    token = _READ.set(paths := set[Path]())
    try:
        yield paths
    finally:
        _READ.reset(token)


def note_read(*paths: Path) -> None:
    """Tell ``files_read`` of files that are not read by ``read_bytes`` or ``read_text``."""
    _READ.get(set()).update(paths)


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """A user's file, unless it is too large or is of a known kind that no text reader takes."""
    note_read(path)
    try:
        size = path.stat().st_size
        if size > limit_bytes:
            raise HtkwrapError(f"{path}: has {size:,} bytes; the limit for this kind of file is {limit_bytes:,}.")
        content = path.read_bytes()
    except OSError as error:
        raise HtkwrapError(f"{path}: can't be read: {error.strerror}.") from None
    refuse_other_layouts(path, content)
    return content


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    """A file's text, from UTF-8, UTF-16 or Windows-1252, without its BOM and with every line ending as ``\\n``."""
    from bs4.dammit import UnicodeDammit

    if not (content := read_bytes(path, limit_bytes)):
        return ""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise HtkwrapError(f"{path}: has null characters, so it is not a text file. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, with the same suffix, that takes ``path``'s place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text with ``\\n`` line endings, atomically."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def file_name(name: str) -> str:
    """A user's name for a speaker or clip, percent-encoded so that it is one harmless path component."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def listed(names: Iterable[str], most: int = 10) -> str:
    """Names for a message: ``a, b, c and 12 more``."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most:,} more" if len(ordered) > most else ""
    return (", ".join(ordered[:most]) or "none") + rest
