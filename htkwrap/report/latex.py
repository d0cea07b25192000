"""A table's text as LaTeX that fits the line it is put on, be that a page's or a column's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # `\\` would take these as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "\n": " ", "\r": " "}
    | {"−": "$-$", "→": r"$\rightarrow$", "±": r"$\pm$", "–": "--", "…": r"\ldots{}"}
)
# Lengths are in TeX's points. These are the widths of LaTeX's own two-column article, which few journals go below.
_PAGE, _COLUMN, _GAP = 468, 228, 7
_SHORT_TEXT, _LONG_WORD, _LINES_A_PAGE, _MOST_KEYS = 60, 100, 48, 3
# Upper bounds on the characters of Computer Modern at 8 points, which is wider than Times.
_WIDTHS = {
    character: width
    for characters, width in {
        "il.,:;!'[]|": 2.4,
        " fj-": 2.9,
        "rst()I": 3.4,
        "cez": 3.8,
        "0123456789ago/–*$_{}\\J": 4.4,
        "bdhknpquvxyS": 4.8,
        "wBCEFLPTZ": 6.2,
        "ADGHKNOQRUVXY+−<>=±&": 6.7,
        "m%#": 7.1,
    }.items()
    for character in characters
}
_WIDEST = 8.8


@dataclass(frozen=True)
class TextColumn:
    """``numeric`` cells align to the right, and break only before their interval."""

    heading: str
    cells: Sequence[str]
    numeric: bool
    width: float = 0.0

    def at_least(self, stacked: bool) -> "TextColumn":
        """The column at its least width. With ``stacked``, intervals go under their values."""
        if self.numeric:
            need = _widest([part for cell in self.cells for part in (_stacked(cell) if stacked else [cell])])
        else:
            words = _widest([word for cell in self.cells for word in cell.split()])
            need = min(_widest(self.cells), max(_SHORT_TEXT, min(words, _LONG_WORD)))
        return replace(self, width=max(need, min(_widest(self.heading.split()), _LONG_WORD)))

    def lines(self, cell: str) -> list[str]:
        if not self.numeric:
            return _wrapped(cell, self.width)
        return [cell] if _width(cell) <= self.width else _stacked(cell)


def latex_text(text: str) -> str:
    return text.translate(_ESCAPES)


def latex_table(caption: str, columns: Sequence[TextColumn], notes: Sequence[str]) -> str:
    """One layout for a page and one for a column, between which LaTeX chooses. ``notes`` are printed underneath."""
    wide, narrow = (_parts(columns, room) for room in (_PAGE, _COLUMN))
    body, needed = _tabulars(wide, notes), max(map(_total, wide))
    if needed > _COLUMN:
        choice = rf"\ifdim\linewidth<{ceil(needed)}pt % in a column"
        body = [choice, *_tabulars(narrow, notes), r"\else % across a page", *body, r"\fi"]
    lines = [
        f"% {' '.join(caption.split())}",
        r"% Needs \usepackage{booktabs}",
        rf"{{\fontsize{{8}}{{9.5}}\selectfont\setlength{{\tabcolsep}}{{{_GAP / 2}pt}}%",
        *body,
        r"\par}",
    ]
    return "\n".join(lines) + "\n"


def _parts(columns: Sequence[TextColumn], room: float) -> list[list[TextColumn]]:
    """Split the columns into parts that each fit the room. Every part repeats the columns that name the rows."""
    if _total(least := [column.at_least(stacked=False) for column in columns]) <= room:
        return [_widened(least, room)]
    least = [column.at_least(stacked=True) for column in columns]
    count = _key_count(columns)
    while count and any(_total([*least[:count], column]) > room for column in least[count:]):
        count -= 1
    parts = [least[:count]]
    for column in least[count:]:
        if _total([*parts[-1], column]) > room:
            is_p = column.heading.split()[-1:] == ["p"]  # a p-value stays beside its difference
            along = is_p and parts[-1][count + 1 :] and _total([*least[:count], parts[-1][-1], column]) <= room
            parts.append([*least[:count], *([parts[-1].pop()] if along else [])])
        parts[-1].append(column)
    flat = ([column.at_least(stacked=False) for column in part] for part in parts)
    return [_widened(own if _total(own) <= room else part, room) for own, part in zip(flat, parts, strict=True)]


def _key_count(columns: Sequence[TextColumn]) -> int:
    """How many of the first columns it takes to tell the rows apart."""
    most = min(_MOST_KEYS, len(columns) - 1)
    for count in range(1, most):
        if len(set(zip(*(column.cells for column in columns[:count]), strict=True))) == len(columns[0].cells):
            return count
    return most


def _widened(columns: Sequence[TextColumn], room: float) -> list[TextColumn]:
    """Spare room goes to the text that would be wrapped."""
    wanted = [0 if each.numeric else max(0, _widest(each.cells) + 0.1 - each.width) for each in columns]
    share = min(1, (room - _total(columns)) / (sum(wanted) or 1))
    return [replace(each, width=each.width + share * more) for each, more in zip(columns, wanted, strict=True)]


def _tabulars(parts: Sequence[Sequence[TextColumn]], notes: Sequence[str]) -> list[str]:
    """The lines of each part, cut into tabulars that fit a page, since ``longtable`` does not work in two columns."""
    lines: list[str] = []
    for columns in parts:
        sides = "".join("lr"[column.numeric] for column in columns)
        heading = _row([_wrapped(column.heading, column.width) for column in columns], sides, "b")
        foot = [rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\emph{{{latex_text(note)}}}}} \\" for note in notes]
        for rows in _pages(columns):
            lines += [r"\par\medskip"] * bool(lines)
            lines += [rf"\noindent\begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"\toprule", heading, r"\midrule"]
            lines += [*(_row(row, sides, "t") for row in rows), r"\bottomrule", *foot, r"\end{tabular}"]
    return lines


def _pages(columns: Sequence[TextColumn]) -> Iterator[list[Sequence[list[str]]]]:
    rows, height = list[Sequence[list[str]]](), 0
    for row in zip(*([*map(column.lines, column.cells)] for column in columns), strict=True):
        if rows and height + max(map(len, row)) > _LINES_A_PAGE:
            yield rows
            rows, height = [], 0
        rows.append(row)
        height += max(map(len, row))
    yield rows


def _row(cells: Sequence[list[str]], sides: str, anchor: str) -> str:
    texts = []
    for lines, side in zip(cells, sides, strict=True):
        text = r"\\".join(map(latex_text, lines))
        texts.append(rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}" if lines[1:] else text)
    return " & ".join(texts) + r" \\"


def _wrapped(text: str, room: float) -> list[str]:
    """Lines break between words. A word that is too long breaks after its punctuation, or else anywhere."""
    if _width(text) <= room:
        return [text]
    lines = [""]
    for word in re.findall(r"\S+\s*", text):
        for part in [word] if _width(word.rstrip()) <= room else re.split(r"(?<=[/._=-])", word):
            for piece in [part] if _width(part.rstrip()) <= room else part:
                if _width((lines[-1] + piece).rstrip()) > room:
                    lines.append("")
                lines[-1] += piece
    return [line.rstrip() for line in lines]


def _stacked(cell: str) -> list[str]:
    return re.split(r" (?=\()", cell)


def _total(columns: Sequence[TextColumn]) -> float:
    return sum(column.width + _GAP for column in columns) - _GAP


def _widest(texts: Sequence[str]) -> float:
    return max(map(_width, texts), default=0)


@lru_cache(maxsize=8192)
def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, _WIDEST) for character in text)
