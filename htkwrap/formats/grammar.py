"""Grammars as HParse takes them: ``$name = ...;``, ``a | b``, ``[optional]``, ``{any}``, ``<one or more>``, ``( )``."""

import re
from dataclasses import dataclass
from itertools import pairwise

from htkwrap.errors import HtkwrapError
from htkwrap.formats.slf import MAX_NODES, NO_WORD, WordGraph

MAX_DEPTH = 100
"""How deeply brackets and variables may be nested."""

_NAME = r"(?:[^\s{}\[\]<>|=$();\\/*%]|\\.)+"
_TOKEN = re.compile(rf"(?P<comment>/\*(?s:.*?)(?:\*/|\Z))|(?P<name>\$?{_NAME})(?:%%|%{_NAME})?|<<|\S")
_DEFINITION = re.compile(rf"\${_NAME}\s*(?:/\*(?:[^*]|\*(?!/))*\*/\s*)*=")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_AFTER_SEQUENCE = {*_CLOSERS.values(), "|", ";", "=", ""}


@dataclass(frozen=True)
class _Rule:
    """``operator`` is an opening bracket, "|", " " for a sequence, or "" for ``word``. ``size`` counts its nodes."""

    operator: str
    parts: tuple["_Rule", ...] = ()
    word: str = ""
    size: int = 1
    depth: int = 0


def parse_grammar(text: str, source: str) -> WordGraph:
    """Every path has probability 1. A loop around something optional gives a cycle of wordless nodes."""
    rule = _Parser(text, source).grammar()
    if not re.search(r"[(\[{<|$]", text):
        raise HtkwrapError(f"{source}: is not a grammar, a lattice or an ARPA file. A grammar is like '( yes | no )'.")
    words: list[str] = []
    arcs: list[tuple[int, int, float]] = []

    def node(word: str) -> int:
        words.append(word)
        return len(words) - 1

    def build(rule: _Rule) -> tuple[int, int]:
        """Add the rule's nodes, and return its first and last."""
        if not rule.operator:
            return (node(rule.word),) * 2
        parts = [build(part) for part in rule.parts]
        if rule.operator in "<{":
            arcs.append((parts[0][1], parts[0][0], 0.0))
        if rule.operator in " (<":
            arcs.extend((before[1], after[0], 0.0) for before, after in pairwise(parts))
            return parts[0][0], parts[-1][1]
        fork, join = node(NO_WORD), node(NO_WORD)
        for first, last in parts:
            arcs.extend([(fork, first, 0.0), (last, join, 0.0)])
        if rule.operator != "|":
            arcs.append((fork, join, 0.0))
        return fork, join

    return WordGraph(words, arcs, *build(rule))


class _Parser:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.source = text, source
        self.variables: dict[str, _Rule] = {}
        self.tokens = _TOKEN.finditer(text)
        self.token, self.is_name, self.position = "", False, 0
        self.advance()

    def advance(self) -> None:
        for found in self.tokens:
            self.position = found.start()
            if not found["comment"]:
                self.token, self.is_name = found["name"] or found[0], bool(found["name"])
                return
            if not found[0][2:].endswith("*/"):
                raise self.error("this comment is never closed with */.")
        self.token, self.is_name = "", False

    def error(self, problem: str) -> HtkwrapError:
        line = self.text.count("\n", 0, self.position) + 1
        return HtkwrapError(f"{self.source}, line {line}: {problem}")

    def unexpected(self, wanted: str) -> HtkwrapError:
        return self.error(f"found {repr(self.token[:20]) if self.token else 'the end'} where {wanted} belongs.")

    def take(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected(repr(token) if token else "the end of the grammar")
        self.advance()

    def at_definition(self) -> bool:
        return self.token.startswith("$") and _DEFINITION.match(self.text, self.position) is not None

    def grammar(self) -> _Rule:
        while self.at_definition():
            if (name := self.token) in self.variables:
                raise self.error(f"{name} is defined twice.")
            self.advance()
            self.take("=")
            self.variables[name] = self.alternatives(0)
            self.take(";")
        rule = self.alternatives(0)
        if self.token == ";":
            self.advance()
        self.take("")
        return rule

    def alternatives(self, depth: int) -> _Rule:
        parts = [self.sequence(depth)]
        while self.token == "|":
            self.advance()
            parts.append(self.sequence(depth))
        return self.joined("|", parts) if len(parts) > 1 else parts[0]

    def sequence(self, depth: int) -> _Rule:
        parts = [self.factor(depth)]
        while self.token not in _AFTER_SEQUENCE and not self.at_definition():
            parts.append(self.factor(depth))
        return self.joined(" ", parts) if len(parts) > 1 else parts[0]

    def factor(self, depth: int) -> _Rule:
        token = self.token
        if token in _CLOSERS:
            self.check_depth(depth + 1)
            self.advance()
            rule = self.joined(token, [self.alternatives(depth + 1)])
            self.take(_CLOSERS[token])
            return rule
        if token == "<<":
            raise self.error("context-dependent loops (<< >>) are not supported. For a loop in a loop, write '< <'.")
        if not self.is_name:
            raise self.unexpected("a word, a $variable or a bracket")
        if token.startswith("$") and token not in self.variables:
            raise self.error(f"{token} is not defined. Define it above this line, as '{token} = ... ;'.")
        self.advance()
        if token.startswith("$"):
            return self.joined("(", [self.variables[token]])
        return _Rule("", word=re.sub(r"\\(.)", r"\1", token))

    def joined(self, operator: str, parts: list[_Rule]) -> _Rule:
        size = sum(part.size for part in parts) + 2 * (operator in "|[{")
        if size > MAX_NODES:
            raise self.error(f"the grammar expands to more than {MAX_NODES:,} nodes, which is the limit.")
        depth = max(part.depth for part in parts) + (operator in _CLOSERS)
        self.check_depth(depth)
        return _Rule(operator, tuple(parts), size=size, depth=depth)

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"brackets and variables are nested more than {MAX_DEPTH} deep, which is the limit.")
