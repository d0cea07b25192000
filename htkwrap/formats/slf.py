"""Word networks in HTK's Standard Lattice Format."""

import math
import re
from dataclasses import dataclass

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import unescape

NO_WORD = "!NULL"
MAX_NODES = 1_000_000
MAX_ARCS = 5_000_000

_FIELD = re.compile(r"""\s*+(\w++)=("(?:[^"\\]|\\.)*+"|(?:\\ |\S)++)""")
_SHORT = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E", "language": "l"}


@dataclass(frozen=True)
class WordGraph:
    """A word, or ``NO_WORD``, on each node, and arcs of (source, target, natural log of a probability)."""

    words: list[str]
    arcs: list[tuple[int, int, float]]
    start: int
    end: int


def is_slf(text: str) -> bool:
    return re.search(r"^[ \t]*(?:VERSION|N|NODES|J)=\d", text, re.MULTILINE) is not None


def parse_slf(text: str, source: str) -> WordGraph:
    """A word on an arc gets a node of its own. As in HVite, only the language scores (``l=``) count."""
    header = _Line("", source)
    nodes: dict[int, _Line] = {}
    links: dict[int, _Line] = {}
    node_count = link_count = 0
    for number, content in enumerate(text.split("\n"), 1):
        if content.strip() in ("", ".") or content.lstrip().startswith("#"):
            continue
        line = _Line(content, f"{source}, line {number}")
        if "I" in line.fields or "J" in line.fields:
            if not node_count or "L" not in header.fields:
                raise line.error("comes before the line with the sizes, such as 'N=4 L=5'.")
            key, found, count = ("J", links, link_count) if "J" in line.fields else ("I", nodes, node_count)
            if found.setdefault(line.integer(key, count - 1), line) is not line:
                raise line.error(f"{key}={line.fields[key]} is defined twice.")
            if key == "I" and "L" in line.fields:
                raise line.error("sub-lattices (L=) are not supported. Expand them with HBuild -x.")
        elif "SUBLAT" in line.fields or "S" in line.fields:
            raise line.error("sub-lattices (SUBLAT=) are not supported. Expand them with HBuild -x.")
        elif node_count and (nodes or links):
            raise line.error("is neither a node (I=) nor an arc (J=). A file holds one lattice.")
        else:
            header.fields |= line.fields
            node_count = line.integer("N", MAX_NODES) if "N" in line.fields else node_count
            link_count = line.integer("L", MAX_ARCS) if "L" in line.fields else link_count
    if not node_count:
        raise header.error("has no nodes. A lattice starts with its sizes, such as 'N=4 L=5'.")
    if len(links) != link_count or len(nodes) not in (0, node_count):
        raise header.error(
            f"declares {node_count} nodes and {link_count} arcs, but has {len(nodes)} and {len(links)}. "
            "Is it cut short?"
        )
    return _graph(header, [nodes.get(node, header).word for node in range(node_count)], links)


def _graph(header: "_Line", words: list[str], links: dict[int, "_Line"]) -> WordGraph:
    last = len(words) - 1
    base = header.real("base", math.e)
    if base < 0 or base == 1:
        raise header.error(f"base={base:g} is no base for logarithms. Give 0 for plain probabilities.")
    arcs = []
    for _, link in sorted(links.items()):
        source, target = link.integer("S", last), link.integer("E", last)
        if base:
            weight = link.real("l", 0) * math.log(base)
        elif (probability := link.real("l", 1)) >= 0:
            weight = math.log(probability) if probability else -math.inf
        else:
            raise link.error("has a negative probability, though base=0 says that they are not logarithms.")
        if link.word not in (NO_WORD, words[target]):
            if words[target] != NO_WORD:
                raise link.error(f"has the word {link.word!r}, but ends at a node with {words[target]!r}. Keep one.")
            words.append(link.word)
            arcs.append((len(words) - 1, target, 0.0))
            target = len(words) - 1
        arcs.append((source, target, weight))

    ends = []
    for key, side, direction in (("start", 1, "into"), ("end", 0, "out of")):
        free = sorted(set(range(last + 1)) - {arc[side] for arc in arcs})
        if key not in header.fields and len(free) != 1:
            listed = f" ({', '.join(map(str, free[:5]))})" if free else ""
            raise header.error(f"needs one {key} node, with no arc {direction} it, but has {len(free)}{listed}.")
        ends.append(header.integer(key, last) if key in header.fields else free[0])
    return WordGraph(words, arcs, *ends)


class _Line:
    """The ``name=value`` fields of a line, under their short names."""

    __slots__ = ("fields", "place")

    def __init__(self, content: str, place: str) -> None:
        self.place = place
        self.fields: dict[str, str] = {}
        position = 0
        while found := _FIELD.match(content, position):
            self.fields[_SHORT.get(found[1], found[1])] = found[2]
            position = found.end()
        if (rest := content[position:].strip()) and rest[0] != "#":
            raise self.error(f"found {rest[:20]!r} where a field such as W=word belongs. Lattices must be text.")

    @property
    def word(self) -> str:
        return unescape(self.fields.get("W", NO_WORD))

    def integer(self, key: str, most: int) -> int:
        value = self.fields.get(key, "")
        if not re.fullmatch(r"[0-9]{1,18}", value) or int(value) > most:
            raise self.error(f"needs {key}= with a whole number from 0 to {most:,}; found {value[:20] or 'none'}.")
        return int(value)

    def real(self, key: str, default: float) -> float:
        try:
            if math.isfinite(value := float(self.fields.get(key, default))):
                return value
        except ValueError:
            pass
        raise self.error(f"{key}={self.fields[key][:20]} is not a number.")

    def error(self, problem: str) -> HtkwrapError:
        return HtkwrapError(f"{self.place}: {problem}")
