"""HTK's model definitions (MMFs), text or binary: one stream of diagonal Gaussian mixtures."""

import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import unescape
from htkwrap.formats.text import read_bytes

MAX_BYTES = 1 << 29
MAX_COUNT = 4096
"""The most dimensions, Gaussians in a state, or states in a model."""
SUM_TOLERANCE = 0.01
"""How far from 1 HTK lets a state's weights or a row of transitions add up."""

Vector = NDArray[np.float64]

_TOKEN = re.compile(rb"\s*+(?:<([\w: ]{1,40})>|:(.)|(~[a-zA-Z])|\Z)", re.DOTALL)
_NAME = re.compile(rb"""\s*+("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?:[^\s\\]|\\.)++)""")
_NUMBERS = re.compile(rb"[^<~:]*")
_INTEGER = re.compile(rb"\s*(\d{1,9})(?![^\s<~:])")
_KIND = re.compile(r"<(LPC|LPREFC|LPCEPSTRA|LPDELCEP|IREFC|MFCC|FBANK|MELSPEC|USER|PLP)(_\w)*>")
# A binary keyword is a colon and its place in this list.
_BINARY = [
    *("BEGINHMM", "USE", "ENDHMM", "NUMMIXES", "NUMSTATES", "STREAMINFO", "VECSIZE", "NULLD", "POISSOND", "GAMMAD"),
    *("RELD", "GEND", "DIAGC", "FULLC", "XFORMC", "STATE", "TMIX", "MIXTURE", "STREAM", "SWEIGHTS", "MEAN"),
    *("VARIANCE", "INVCOVAR", "XFORM", "GCONST", "DURATION", "INVDIAGC", "TRANSP", "DPROB", "LLTC", "LLTCOVAR"),
]
_UNSUPPORTED = {
    token: feature
    for feature, tokens in {
        "full covariances": "<FULLC> <INVCOVAR> <LLTC> <LLTCOVAR> ~i ~c",
        "inverse variances": "<INVDIAGC>",
        "transforms": "<XFORMC> <XFORM> <INPUTXFORM> <PARENTXFORM> <PROJSIZE> ~x ~y ~j ~a ~f ~g",
        "regression classes": "<RCLASS> ~b ~r",
        "duration models": "<POISSOND> <GAMMAD> <RELD> <GEND> <DURATION> ~d",
        "tied-mixture systems": "<TMIX>",
        "discrete models": "<DISCRETE> <DPROB>",
        "multi-space distributions": "<MSDINFO>",
    }.items()
    for token in tokens.split()
}


@dataclass(frozen=True, eq=False)
class State:
    """The Gaussians that a state lists, in places ``slots`` (from 0) of ``size``. A tied state is one object."""

    size: int
    slots: list[int]
    weights: list[float]
    means: list[Vector]
    variances: list[Vector]


@dataclass(frozen=True, eq=False)
class Model:
    """``transitions`` has a row and a column for the entry, each of ``states`` and the exit."""

    states: list[State]
    transitions: NDArray[np.float64]


@dataclass(eq=False)
class Definitions:
    """What files have defined so far: ``macros["~h"]`` maps names to models, and so on.

    ``kind`` is the parameter kind of the models' features, such as ``MFCC_0_D_A``.
    """

    dimensions: int = 0
    kind: str = "USER"
    macros: dict[str, dict[str, Any]] = field(default_factory=lambda: {f"~{kind}": {} for kind in "hsmuvtw"})


def read_mmf(paths: Sequence[Path]) -> Definitions:
    """The definitions in the files, each of which may use the macros of those before it."""
    definitions = Definitions()
    for path in paths:
        _Parser(read_bytes(path, MAX_BYTES).removeprefix(b"\xef\xbb\xbf"), path, definitions).file()
    return definitions


class _Scanner:
    """``token`` is the next keyword or macro sign, or "" at the end. Numbers are coded as their keyword is."""

    def __init__(self, content: bytes, path: Path) -> None:
        self.content, self.path = content, path
        self.position = 0
        self.binary = False
        self.token = ""
        self.advance()

    def error(self, problem: str) -> HtkwrapError:
        line = self.content.count(b"\n", 0, self.position) + 1
        return HtkwrapError(f"{self.path}, {f'byte {self.position}' if self.binary else f'line {line}'}: {problem}")

    def advance(self) -> None:
        if not (found := _TOKEN.match(self.content, self.position)):
            rest = self.content[self.position :].lstrip()
            self.position = len(self.content) - len(rest)
            raise self.error(f"found {rest.split(None, 1)[0][:20].decode(errors='replace')!r} where a keyword belongs.")
        self.position = found.end()
        text, code, sign = found.groups()
        if code:
            self.binary = True
            self.token = f"<{_BINARY[code[0]]}>" if code[0] < len(_BINARY) else f"binary keyword {code[0]}"
        elif text:
            self.binary = False
            self.token = f"<{text.decode().upper()}>"
        else:
            self.token = (sign or b"").decode().lower()
        if self.token in _UNSUPPORTED:
            raise self.unsupported(f"{_UNSUPPORTED[self.token]} ({self.token})")

    def unsupported(self, feature: str) -> HtkwrapError:
        return self.error(f"{feature} are not supported. Models must have one stream of diagonal Gaussians.")

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.error(f"found {self.token or 'the end of the file'} where {token} belongs.")

    def name(self) -> str:
        if not (found := _NAME.match(self.content, self.position)):
            raise self.error(f"{self.token} needs a name.")
        self.position = found.end()
        return unescape(found[1].decode(errors="replace"))

    def integer(self, least: int = 1, most: int = MAX_COUNT) -> int:
        if self.binary:
            (value,) = struct.unpack(">h", self._bytes(2))
        elif found := _INTEGER.match(self.content, self.position):
            value, self.position = int(found[1]), found.end()
        else:
            raise self.error(f"{self.token} needs a whole number.")
        if not least <= value <= most:
            allowed = least if least == most else f"from {least} to {most}"
            raise self.error(f"{self.token} is {value}; it must be {allowed}.")
        return value

    def numbers(self, count: int) -> Vector:
        """The last values of the current keyword. Moves on to the next one."""
        if self.binary:
            values = np.frombuffer(self._bytes(4 * count), ">f4")
            end = self.position
        else:
            found = _NUMBERS.match(self.content, self.position)
            words, end = (found[0].split(), found.end()) if found else ([], self.position)
            try:
                values = np.array(words, np.float64)
            except ValueError:
                raise self.error(f"{self.token} is followed by something that is not a number.") from None
            if len(values) != count:
                raise self.error(f"{self.token} has {len(values)} numbers; it needs {count}.")
        if not np.isfinite(values).all():
            raise self.error(f"{self.token} holds NaN or infinity.")
        self.position = end
        self.advance()
        return values.astype(np.float64)

    def _bytes(self, count: int) -> bytes:
        if self.position + count > len(self.content):
            raise self.error(f"the file ends inside {self.token}.")
        self.position += count
        return self.content[self.position - count : self.position]


class _Parser(_Scanner):
    """One method for each rule of the HMM definition language."""

    def __init__(self, content: bytes, path: Path, definitions: Definitions) -> None:
        super().__init__(content, path)
        self.definitions = definitions
        self.rules: dict[str, Callable[[], Any]] = {
            "~h": self.model,
            "~s": self.state,
            "~m": self.gaussian,
            "~u": lambda: self.vector("<MEAN>"),
            "~v": self.variance,
            "~t": self.transitions,
            "~w": self.stream_weights,
        }

    def file(self) -> None:
        while sign := self.token:
            if sign == "~o":
                self.advance()
                self.options()
                continue
            if sign == "<BEGINHMM>":  # a model alone in its file is named after the file
                sign, name = "~h", self.path.name
            elif sign in self.rules:
                name = self.name()
                self.advance()
            else:
                raise self.error(f"found {sign} where a macro such as ~h belongs.")
            if name in self.definitions.macros[sign]:
                raise self.error(f"{sign} {name!r} is defined twice.")
            self.definitions.macros[sign][name] = self.rules[sign]()

    def part(self, sign: str) -> Any:
        """Either a macro's use or what it would stand for."""
        if self.token != sign:
            return self.rules[sign]()
        name = self.name()
        if name not in self.definitions.macros[sign]:
            raise self.error(f"{sign} {name!r} is not defined. Give the file that defines it first.")
        self.advance()
        return self.definitions.macros[sign][name]

    def options(self) -> None:
        while True:
            if self.token == "<STREAMINFO>" and self.integer() > 1:
                raise self.unsupported("several streams (<STREAMINFO>)")
            if self.token in ("<STREAMINFO>", "<VECSIZE>"):
                self.width()
            elif self.token == "<HMMSETID>":
                self.name()
            elif _KIND.fullmatch(self.token):
                self.definitions.kind = self.token[1:-1]
            elif self.token not in ("<DIAGC>", "<NULLD>"):
                return
            self.advance()

    def width(self) -> int:
        known = self.definitions.dimensions
        self.definitions.dimensions = self.integer(known or 1, known or MAX_COUNT)
        return self.definitions.dimensions

    def model(self) -> Model:
        self.expect("<BEGINHMM>")
        self.advance()
        self.options()
        self.expect("<NUMSTATES>")
        size = self.integer(3)
        self.advance()
        self.options()
        states: dict[int, State] = {}
        while len(states) < size - 2:
            self.expect("<STATE>")
            if (number := self.integer(2, size - 1)) in states:
                raise self.error(f"state {number} is defined twice.")
            self.advance()
            states[number] = self.part("~s")
        transitions = self.part("~t")
        if len(transitions) != size:
            raise self.error(f"a model of {size} states has transitions for {len(transitions)}.")
        self.expect("<ENDHMM>")
        self.advance()
        return Model([states[number] for number in sorted(states)], transitions)

    def state(self) -> State:
        size = 1
        if self.token == "<NUMMIXES>":
            size = self.integer()
            self.advance()
        if self.token in ("~w", "<SWEIGHTS>"):
            self.part("~w")
        if self.token == "<STREAM>":
            self.integer(1, 1)
            self.advance()
        state = State(size, [], [], [], [])
        while not state.slots or self.token == "<MIXTURE>":
            slot, weight = 0, 1.0
            if self.token == "<MIXTURE>":
                slot, weight = self.integer(1, size) - 1, float(self.numbers(1)[0])
            if slot in state.slots:
                raise self.error(f"<MIXTURE> {slot + 1} is defined twice.")
            mean, variance = self.part("~m")
            state.slots.append(slot)
            state.weights.append(weight)
            state.means.append(mean)
            state.variances.append(variance)
        if min(state.weights) < 0 or abs(sum(state.weights) - 1) > SUM_TOLERANCE:
            raise self.error("the weights of the state that ends here must be probabilities that add up to 1.")
        return state

    def stream_weights(self) -> None:
        self.expect("<SWEIGHTS>")
        if self.numbers(self.integer(1, 1))[0] != 1:
            raise self.unsupported("stream weights other than 1 (<SWEIGHTS>)")

    def gaussian(self) -> tuple[Vector, Vector]:
        mean, variance = self.part("~u"), self.part("~v")
        if variance.min() <= 0:
            raise self.error("the Gaussian that ends here has a variance of 0 or less. Is a feature constant?")
        if self.token == "<GCONST>":  # follows from the variances
            self.numbers(1)
        return mean, variance

    def vector(self, keyword: str) -> Vector:
        self.expect(keyword)
        return self.numbers(self.width())

    def variance(self) -> Vector:
        return self.vector("<VARIANCE>")

    def transitions(self) -> NDArray[np.float64]:
        self.expect("<TRANSP>")
        size = self.integer(3)
        matrix = self.numbers(size * size).reshape(size, size)
        matrix[-1] = 0  # HTK never reads the exit state's row.
        if matrix.min() < 0 or np.abs(matrix[:-1].sum(axis=1) - 1).max() > SUM_TOLERANCE:
            raise self.error("each row but the last of the transitions that end here must add up to 1.")
        if matrix[:, 0].any():
            raise self.error("the transitions that end here lead into the entry state.")
        return matrix
