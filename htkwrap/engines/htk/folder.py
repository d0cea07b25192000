"""A job's folder of HTK files: one subfolder a step, and a script that repeats the commands."""

import errno
import shlex
import signal
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from htkwrap.engines.htk.tools import Ending, Usage, execute, find_tools
from htkwrap.errors import HtkwrapError
from htkwrap.resources import render

SCRIPT = "commands.sh"
_MESSAGE_CHARACTERS = 800
# Signs of a fault in what a tool printed or in how it ended, and what to do about each.
_ADVICE = {
    "ERROR [+5105]": "It ran out of memory, of which a 32-bit HTK can use 4 GB at most. "
    "Use shorter utterances, a 64-bit HTK, or --engine builtin.",
    "error while loading shared libraries": "Install that library, in its 32-bit form if HTK is a 32-bit build.",
    str(signal.strsignal(signal.SIGILL)): "It may be built for another processor. Build it without -march=native.",
}


class JobFolder:
    """Files are named relative to ``path``, where the tools run, so that HTK never sees a long or odd name.

    A tool that runs for longer than ``patience_seconds``, if that is given, is killed.
    """

    def __init__(self, path: Path, patience_seconds: float | None = None) -> None:
        self.path = path.absolute()
        self._patience_seconds = patience_seconds
        self.usage: defaultdict[str, Usage] = defaultdict(Usage)
        self._steps = 0

    def step(self, name: str) -> str:
        """A new, empty subfolder."""
        if not self._steps:
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / SCRIPT).exists():
                self.write("config", "config")
                (self.path / self.write(SCRIPT, SCRIPT)).chmod(0o755)
        self._steps += 1
        while any(self.path.glob(f"step{self._steps:02}-*")):
            self._steps += 1
        step = f"step{self._steps:02}-{name}"
        (self.path / step).mkdir()
        return step

    def write(self, name: str, template: str, /, **values: object) -> str:
        (self.path / name).write_text(render(f"htk/{template}.j2", **values), encoding="ascii")
        return name

    def write_list(self, name: str, names: Iterable[str]) -> str:
        return self.write(name, "list", names=names)

    def write_labels(self, name: str, rows: Iterable[tuple[str, Sequence[str]]], suffix: str = "lab") -> str:
        """An MLF of (utterance, labels) rows."""
        return self.write(name, "labels.mlf", rows=rows, suffix=suffix)

    def run(self, kind: str, step: str, tool: str, *arguments: object) -> "Call":
        """Run a tool, keep what it prints in the step's log, and add its cost to ``usage[kind]``."""
        words = ["-C", "config", *map(_spelt, arguments)]
        call = Call(self.path, shlex.join([tool, *words]), f"{step}/log")
        program = find_tools([tool])[tool]
        with (self.path / SCRIPT).open("a", encoding="ascii") as script:
            script.write(f"{call.command} > {call.log_name}\n")
        with (self.path / call.log_name).open("wb") as log:
            try:
                ending = execute([str(program), *words], self.path, log, self._patience_seconds)
            except OSError as error:
                raise call.failure(f"{program} can't be started: {_obstacle(program, error)}") from None
            log.write(ending.errors.encode())
        self.usage[kind] += ending.usage
        if ending.timed_out:
            raise call.failure(f"It hangs: it had not ended after {self._patience_seconds:g} seconds.")
        errors = [line.strip() for line in call.log.splitlines() if "ERROR [" in line]
        if ending.status or errors:
            raise call.failure(_problem(ending, errors))
        return call


def _obstacle(program: Path, error: OSError) -> str:
    """Why a program did not start. If its loader is missing, the system only says that there is no such file."""
    if error.errno == errno.ENOEXEC:
        return "it is damaged, or built for another kind of machine."
    if error.errno != errno.ENOENT or not program.is_file():
        return f"{error.strerror}."
    with program.open("rb") as file:
        if not file.read(5).startswith(b"\x7fELF\x01"):
            return "the loader or interpreter that it names is missing."
    return (
        "it is a 32-bit program, and this machine has no 32-bit loader. Install the 32-bit C library "
        "(libc6-i386 on Debian and Ubuntu, glibc.i686 on Fedora and Red Hat), or build HTK with -m64 in place of -m32."
    )


def _problem(ending: Ending, errors: Sequence[str]) -> str:
    """How a tool failed, on one line. ``errors`` are the lines of its log that report one."""
    killed = f"It was killed: {signal.strsignal(-ending.status)}." if ending.status < 0 else ""
    said = " ".join((ending.errors or " ".join(errors)).split())[:_MESSAGE_CHARACTERS]
    problem = f"{killed} {said}".strip() or f"It ended with status {ending.status}."
    return next((f"{problem.rstrip('.')}. {advice}" for sign, advice in _ADVICE.items() if sign in problem), problem)


def _spelt(argument: object) -> str:
    """HTK does not take ``1e-05`` for a number."""
    return np.format_float_positional(argument, trim="0") if isinstance(argument, float) else str(argument)


class Call:
    """A command that has run. HTK often ends with status 0 after failing, so callers check what it left."""

    def __init__(self, folder: Path, command: str, log_name: str) -> None:
        self.folder, self.command, self.log_name = folder, command, log_name

    @property
    def log(self) -> str:
        return self.output(self.log_name).read_text(encoding="ascii", errors="replace")

    def output(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise self.failure(f"It did not write {name}.")
        return self.folder / name

    def failure(self, problem: str) -> HtkwrapError:
        tool = self.command.split()[0]
        return HtkwrapError(f"{tool} failed. {problem}\nCommand, in {self.folder}: {self.command}")
