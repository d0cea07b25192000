"""Back-off language models in the ARPA format, up to bigrams."""

import math
import re
from dataclasses import dataclass

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import unescape
from htkwrap.formats.slf import MAX_ARCS, MAX_NODES

NEVER = -99
"""By convention, a log-probability this low stands for a probability of 0."""

_START = re.compile(r"^[ \t]*\\data\\[ \t]*$", re.MULTILINE | re.IGNORECASE)
_SIZE = re.compile(r"ngram\s+([0-9]{1,3})\s*=\s*([0-9]{1,18})", re.IGNORECASE)
_SECTION = re.compile(r"\\([0-9]{1,3})-grams:", re.IGNORECASE)


@dataclass(frozen=True)
class LanguageModel:
    """In log10: each word's unigram and back-off weight, and the second word's probability in each seen pair."""

    words: dict[str, tuple[float, float]]
    pairs: dict[tuple[str, str], float]


def is_arpa(text: str) -> bool:
    return _START.search(text) is not None


def parse_arpa(text: str, source: str) -> LanguageModel:
    if not (start := _START.search(text)):
        raise HtkwrapError(f"{source}: has no line '\\data\\', which starts an ARPA language model.")
    model = LanguageModel({}, {})
    sizes = {1: 0, 2: 0}
    order = 0
    for number, content in enumerate(text[start.end() :].split("\n"), text.count("\n", 0, start.end()) + 1):
        if not (line := content.strip()):
            continue
        if line.lower() == "\\end\\":
            break
        try:
            if found := _SECTION.fullmatch(line):
                order = int(found[1])
            elif order:
                _add_entry(model, order, line.split())
            else:
                sizes |= _size(line)
        except HtkwrapError as error:
            raise HtkwrapError(f"{source}, line {number}: {error}") from None
    else:
        raise HtkwrapError(f"{source}: has no line '\\end\\'. Is it cut short?")
    if (sizes[1], sizes[2]) != (len(model.words), len(model.pairs)):
        raise HtkwrapError(
            f"{source}: declares {sizes[1]} unigrams and {sizes[2]} bigrams, but has {len(model.words)} and "
            f"{len(model.pairs)} different ones. Mend the 'ngram' lines or the entries."
        )
    return model


def _size(line: str) -> dict[int, int]:
    if not (found := _SIZE.fullmatch(line)):
        raise HtkwrapError(f"found {line[:30]!r} where a size such as 'ngram 1=50' belongs.")
    order, size = int(found[1]), int(found[2])
    if order > 2 and size:
        raise HtkwrapError(f"{order}-grams are not supported. Train the language model with order 2.")
    if size > (limit := MAX_NODES if order == 1 else MAX_ARCS):
        raise HtkwrapError(f"declares {size:,} {order}-grams; the limit is {limit:,}.")
    return {order: size}


def _add_entry(model: LanguageModel, order: int, fields: list[str]) -> None:
    if order > 2:
        raise HtkwrapError(f"{order}-grams are not supported. Train the language model with order 2.")
    if len(fields) not in (order + 1, order + 2):
        raise HtkwrapError(f"a {order}-gram is a log-probability, {order} word(s) and perhaps a back-off weight.")
    probability = _logarithm(fields[0])
    if probability > 0:
        raise HtkwrapError(f"{fields[0]} is above 0, so it is not the logarithm of a probability.")
    back_off = _logarithm(fields[-1]) if len(fields) == order + 2 else 0.0
    # Single quotes belong to words such as 'n', as they do in a dictionary.
    words = [unescape(word) if '"' in word or "\\" in word else word for word in fields[1 : order + 1]]
    if order == 1:
        model.words[words[0]] = probability, back_off
    elif unknown := [word for word in words if word not in model.words]:
        raise HtkwrapError(f"{unknown[0]!r} is not among the unigrams. Add it there.")
    else:
        model.pairs[words[0], words[1]] = probability


def _logarithm(field: str) -> float:
    try:
        if (value := float(field)) < -NEVER:
            return value if value > NEVER else -math.inf
    except ValueError:
        pass
    raise HtkwrapError(f"found {field[:20]!r} where a logarithm belongs.")
