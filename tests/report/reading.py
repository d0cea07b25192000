"""Reading a report back."""

import html

from htkwrap.formats.tables import read_own_table


def table(folder, name):
    return list(read_own_table(folder / "tables" / f"{name}.csv"))


def text(folder):
    return " ".join(html.unescape((folder / "report.html").read_text(encoding="utf-8")).split())
