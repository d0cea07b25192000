"""Pronunciation dictionaries in the styles of BEEP, CMUdict, Britfone, TIMIT and HTK."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import SILENCES, escape, unescape
from htkwrap.formats.tables import column_name, read_cells
from htkwrap.formats.text import read_text, write_text

Pronunciation = tuple[str, ...]
MAX_BYTES = 1 << 27

_COMMENT = re.compile(r"\s*(?:;;|//|#(?![A-Z-]+  \S))")  # CMUdict has words such as #HASH-MARK.
_DELIMITED = re.compile(r'\s*+(?:"[^"]++"|[^\s,;|]++)\s*+([,;|])(?!\d)')
_VARIANT = re.compile(r"(.+)\((\d{1,6})\)")
_OUTPUT = re.compile(r"\[[^\]]*\]")
_PROBABILITY = re.compile(r"\d*+[.,]\d++(?:[eE][-+]?\d++)?|\d++\.|\d++[eE]-\d++")
_HEADER = ("word", "words"), ("phonemes", "phones", "pronunciation")


def word_key(word: str) -> str:
    """What spellings of one word have in common, whatever their case, accents' encoding or apostrophe."""
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.casefold()).replace("’", "'")


def read_entries(path: Path, wanted: Collection[str] | None = None) -> list[tuple[str, Pronunciation]]:
    """A file's words with their phonemes, for those whose ``word_key`` is wanted, or for all.

    Numbered variants come in their order, and others in the file's. Output symbols, probabilities and pauses
    are dropped, so a word for silence has no phonemes.
    """
    found = []
    # Most lines of a large dictionary are a word that is not wanted and its phonemes, and need no closer look.
    lines = [
        (line, word, rest)
        for line, word, rest in _lines(path)
        if wanted is None or not (word.isalpha() and rest[:1].isalpha()) or "sp" in rest or word_key(word) in wanted
    ]
    paused = any(rest.rstrip().endswith(" sp") and "[]" not in rest for _, _, rest in lines)
    for line, word, rest in lines:
        # Where entries end with a pause, a word that has only the pause has lost its phonemes.
        if word.lower() not in SILENCES and (not rest or (paused and rest.rstrip() == "sp" and word[0].isalnum())):
            advice = "Add them, put [] after a word for silence, or" if rest else "Add them or"
            raise HtkwrapError(f"{path}, line {line}: {word:.80} has no phonemes. {advice} remove the line.")
        variant = 0
        if word[-1] == ")" and (numbered := _VARIANT.fullmatch(word)):
            word, variant = numbered[1], int(numbered[2])
        if '"' in word or "\\" in word:  # Single quotes belong to words such as 'N'.
            word = unescape(word)
        is_wanted = wanted is None or word_key(word) in wanted
        if is_wanted or not rest[:1].isalpha():  # A line that starts its phonemes with a letter has some.
            entry = f"{path}, line {line}: {word:.80}"
            variants = [(variant, word, _symbols(part, entry)) for part in _pronunciations(rest, entry)]
            found += variants if is_wanted else []
    found.sort(key=lambda entry: entry[0])
    drop_one = _one_is_a_probability([symbols for _, _, symbols in found])
    return [(word, _phonemes(symbols, drop_one)) for _, word, symbols in found]


class HtkEntry(NamedTuple):
    """A pronunciation as HVite takes it. ``output`` is what is printed for the word, which may be nothing."""

    output: str
    probability: float
    phones: Pronunciation


def read_htk_entries(path: Path) -> dict[str, list[HtkEntry]]:
    """Each word's lines, ``WORD [output] probability phones``, with their pauses and their spelling as typed."""
    entries: dict[str, list[HtkEntry]] = {}
    for line, word, rest in _lines(path):
        word = unescape(word) if '"' in word or "\\" in word else word
        symbol = _OUTPUT.match(rest)
        phones, probability = rest[symbol.end() if symbol else 0 :].split(), 1.0
        if phones and (_PROBABILITY.fullmatch(phones[0]) or phones[0] in ("0", "1")):
            probability = float(phones.pop(0).replace(",", "."))
        if not 0 < probability <= 1:
            raise HtkwrapError(f"{path}, line {line}: {probability:g} is no probability. Give one above 0, up to 1.")
        if not (phones or symbol or word.lower() in SILENCES):
            raise HtkwrapError(f"{path}, line {line}: {word:.80} has no phonemes. Add them or remove the line.")
        output = unescape(symbol[0][1:-1]) if symbol else word
        entries.setdefault(word, []).append(HtkEntry(output, probability, tuple(map(unescape, phones))))
    return entries


def write_dictionary(path: Path, dictionary: Mapping[str, Sequence[Pronunciation]]) -> None:
    """Write one line a pronunciation, in HTK's style."""
    lines = (
        f"{escape(word)}  {' '.join(map(escape, phonemes))}\n" for word in dictionary for phonemes in dictionary[word]
    )
    write_text(path, "".join(lines))


def _lines(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each entry's line number, its word, and the rest of its line."""
    text = read_text(path, MAX_BYTES)
    # Comments become empty lines, so that the others keep their numbers.
    lines = [
        line if line[:1].isalpha() or (line.strip() and not _COMMENT.match(line)) else "" for line in text.split("\n")
    ]
    if not (entries := [*filter(None, lines)]):
        raise HtkwrapError(f"{path}: has no entries. Each line should be a word and its phonemes.")
    half = len(entries) / 2
    if text.count("/") > half and sum(line.rstrip().endswith("/") for line in entries) > half:
        # TIMIT has "; comment" and "live~v".
        plain = ["" if line[:1] == ";" else re.sub(r"~\w+(?=\s)", "", line) for line in lines]
        lines, entries = (plain, [*filter(None, plain)]) if any(plain) else (lines, entries)
    sample = [_DELIMITED.match(line) for line in entries[:: max(1, len(entries) // 200)]]
    [(delimiter, _)] = Counter(found and found[1] for found in sample).most_common(1)
    if delimiter:
        table = read_cells(path, "\n".join(lines), delimiter)
        rows = ((number, cells[0], "\t".join(cells[1:]).strip()) for number, cells in table)
    else:
        rows = (_word_and_rest(number, line) for number, line in enumerate(lines, 1) if line)
    for count, (number, word, rest) in enumerate(rows):
        if not word:
            raise HtkwrapError(f"{path}, line {number}: has phonemes but no word. Add it or remove the line.")
        if count or not (word.lower() in _HEADER[0] and column_name(rest) in _HEADER[1]):
            yield number, word, rest


def _word_and_rest(number: int, line: str) -> tuple[int, str, str]:
    if line[0] == '"' and (quoted := re.match(r'("(?:\\.|[^"\\])++")\s+(.*)', line)):
        return number, quoted[1], quoted[2].strip()
    parts = line.split(None, 1)
    return number, parts[0], parts[1] if len(parts) > 1 else ""


def _pronunciations(rest: str, entry: str) -> list[str]:
    """A line may hold several, each between slashes, or parted by tabs, commas or bars."""
    if re.fullmatch(r"(?:/[^/]++/[\s,]*+)++", rest):
        return re.findall(r"/([^/]+)/", rest)
    parts = [part.strip() for part in re.split(r"\t|[,;] | \| ", re.split(r"\s#(?:\s|$)", rest)[0])]
    said = [p for p in parts if p and p.lower() not in SILENCES and not re.fullmatch(r"\[.*\]|[\d.,e\s-]*\d", p)]
    if len(said) < 2 or not any(" " in part for part in said):
        return [rest]
    if not all(" " in part for part in said):
        raise HtkwrapError(f"{entry} has several columns after it. Give each line a word and one pronunciation.")
    return said


def _symbols(rest: str, entry: str) -> list[str]:
    """What follows a word, without its output symbol or a comment."""
    output = _OUTPUT.match(rest)
    symbols = re.split(r"(?:^|\s)#(?:\s|$)", rest[output.end() if output else 0 :])[0].split()
    if rest and all(map(_PROBABILITY.fullmatch, symbols)) and not (output and output[0] == "[]"):
        raise HtkwrapError(f"{entry} has no phonemes. Add them or remove the line.")
    return symbols


def _one_is_a_probability(entries: list[list[str]]) -> bool:
    """A bare 1 before the phonemes is a probability if no phoneme is a number, and if every entry starts with 1 or
    some entry starts with another probability.
    """
    spoken = [symbols for symbols in entries if symbols]
    return not any(symbol.isdigit() for symbols in spoken for symbol in symbols[1:]) and (
        any(_PROBABILITY.fullmatch(symbols[0]) for symbols in spoken)
        or all(symbols[0] == "1" and len(symbols) > 1 for symbols in spoken)
    )


def _phonemes(symbols: list[str], drop_one: bool) -> Pronunciation:
    start = 0
    while start < len(symbols) and (_PROBABILITY.fullmatch(symbols[start]) or (drop_one and symbols[start] == "1")):
        start += 1
    return tuple(unescape(symbol) for symbol in symbols[start:] if symbol.lower() not in SILENCES)
