"""The one rule for the files that commands write.

A file is replaced or removed only if htkwrap wrote it and it has not been changed since, or with ``force``. A file that
the command reads is never replaced. A hidden ledger in the folder holds the hash of each file that was written there.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import replacing

LEDGER = ".htkwrap-files"


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Outputs:
    """The files of one ``kind`` in a folder and below it. One kind of output never replaces another."""

    def __init__(self, folder: Path, kind: str, force: bool = False, inputs: Iterable[Path] = ()) -> None:
        self.folder, self._kind, self._force = folder, kind, force
        self._inputs = {identity for path in inputs if (identity := _identity(path))}
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        if (folder / LEDGER).is_file():
            for line in (folder / LEDGER).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that a kill cut short
                    owner, name, digest = json.loads(line)
                    if owner == kind:
                        self._written[name].add(digest)

    @property
    def files(self) -> list[Path]:
        """The files that were written at some time and still exist, changed or not."""
        inside = (self.folder / name for name in self._written if is_inside(name))
        return [path for path in inside if path.is_file()]

    def is_input(self, path: Path) -> bool:
        return _identity(path) in self._inputs

    def is_ours(self, path: Path) -> bool:
        """Whether the file is as htkwrap wrote it."""
        name = self._name(path)
        return name in self._written and path.is_file() and file_digest(path) in self._written[name]

    def may_replace(self, path: Path) -> bool:
        """Whether the rule lets a file be written there."""
        if not path.exists():
            return True
        return (
            path.is_file()
            and not self.is_input(path)
            and (self._force or self.is_ours(path) or not path.stat().st_size)
        )

    def check(self, *paths: Path) -> None:
        """Refuse, before any work, a file that may not be replaced."""
        for path in filterfalse(self.may_replace, paths):
            self._check_regular(path)
            if self.is_input(path):
                raise HtkwrapError(
                    f"{path}: is an input of this command, and is never written over. Write elsewhere, or read a copy."
                )
            known = self._name(path) in self._written
            found = "has been changed since htkwrap wrote it" if known else "exists already, and is not this command's"
            raise HtkwrapError(f"{path}: {found}. Move it away, write elsewhere, or replace it with --force.")

    @contextmanager
    def writing(self, path: Path, *, mend: bool = False) -> Iterator[Path]:
        """A temporary path that takes ``path``'s place, if the rule allows it or the content is the same.

        With ``mend``, a file that holds only the beginning of the new content was cut off, and is replaced.
        """
        if path.exists():
            self._check_regular(path)
        with replacing(path.resolve() if path.is_symlink() else path) as partial:
            yield partial
            digest = file_digest(partial)
            if path.exists() and file_digest(path) != digest:
                cut_off = mend and not self.is_input(path) and partial.read_bytes().startswith(path.read_bytes())
                if not cut_off:
                    self.check(path)
            self._note(path, digest)

    def remove(self, path: Path) -> None:
        """Remove a file if the rule allows it, and otherwise leave it."""
        if self.may_replace(path):
            path.unlink(missing_ok=True)

    def adopt(self, paths: Iterable[Path]) -> None:
        """Take these files, as they are now, for htkwrap's own."""
        for path in filter(Path.is_file, paths):
            self._note(path, file_digest(path))

    def _note(self, path: Path, digest: str) -> None:
        """The ledger only grows, and does so before the file is in place, so a kill never makes a file foreign."""
        if digest not in self._written[name := self._name(path)]:
            self._written[name].add(digest)
            with suppress(PermissionError), (self.folder / LEDGER).open("a", encoding="ascii") as ledger:
                ledger.write(f"\n{json.dumps([self._kind, name, digest])}")

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    @staticmethod
    def _check_regular(path: Path) -> None:
        if not path.is_file():
            raise HtkwrapError(f"{path}: is a folder, a pipe or a device. Give the name of an ordinary file.")


@contextmanager
def output_file(path: str | Path, kind: str, force: bool = False, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """``Outputs.writing`` for a command's one file."""
    with Outputs(Path(path).parent, kind, force, inputs).writing(Path(path)) as partial:
        yield partial


def check_output(path: str | Path, kind: str, force: bool = False, inputs: Iterable[Path] = ()) -> None:
    """``Outputs.check`` for a command's one file."""
    Outputs(Path(path).parent, kind, force, inputs).check(Path(path))


def is_inside(name: str) -> bool:
    """Whether a stored name stays within its folder."""
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
