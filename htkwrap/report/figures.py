"""The figures' shared style, and their files."""

import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from htkwrap.formats.outputs import Outputs
from htkwrap.report.fonts import WHOLE_FONT, small_font

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure as Canvas

# Okabe and Ito's colours, which colour-blind readers can tell apart. Series differ in marker or dash as well.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D11A00",
    "#666666",
)
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, "#000000")
MARKERS = ("o", "s", "D", "P", "X", "v", "p", "<", ">", "h", "d")
WIDTH_INCHES, COLUMN_INCHES = 7.0, 3.3
"""The widths of a two-column paper's text, and of one of its columns."""
SMALL = 7.6
"""The smallest text, in points. It is still 7 when a figure is shrunk to fit LaTeX's two-column article."""
COLUMN_FOLDER = "figures/column"

_STYLE: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "figure.labelsize": 8,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "text.parse_math": False,  # users' names stay text
    "axes.formatter.useoffset": False,  # each tick's label is its whole value
    "axes.formatter.limits": (-99, 99),
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "htkwrap",
}
_DOTS_AN_INCH = 200


@dataclass(frozen=True)
class Figure:
    """Written as ``figures/<name>.svg``, ``.pdf`` and ``.png``. ``draw`` fills an empty matplotlib figure."""

    name: str
    caption: str
    draw: Callable[["Canvas"], None]
    height_inches: float = 3.0
    width_inches: float = WIDTH_INCHES

    def write(self, outputs: Outputs, marks: Sequence[str] = ()) -> list[Path]:
        """The figure shows the page's ``marks``, since it may be used without the page."""
        return self._write(outputs, marks, "figures", self.width_inches)

    def write_for_column(self, outputs: Outputs, marks: Sequence[str]) -> list[Path]:
        return self._write(outputs, marks, COLUMN_FOLDER, COLUMN_INCHES)

    def _write(self, outputs: Outputs, marks: Sequence[str], folder: str, width_inches: float) -> list[Path]:
        import matplotlib.style
        from PIL import Image

        svg, pdf, png = (outputs.folder / folder / f"{self.name}.{suffix}" for suffix in ("svg", "pdf", "png"))
        fonts = {"font.family": [small_font(), "sans-serif"], "font.sans-serif": [WHOLE_FONT, "Verdana"]}
        with matplotlib.style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            pixels = self._laid_out(marks, width_inches)
            pixels.draw()
            with outputs.writing(png) as partial:  # savefig would also compress an alpha channel, which takes longer
                picture = Image.fromarray(np.asarray(pixels.buffer_rgba())).convert("RGB")
                picture.save(partial, dpi=(_DOTS_AN_INCH, _DOTS_AN_INCH), compress_level=3)
            for path, date in (svg, "Date"), (pdf, "CreationDate"):
                with outputs.writing(path) as partial:  # with no date, the same run gives the same bytes
                    pixels.figure.savefig(partial, metadata={date: None})
        return [svg, pdf, png]

    def _laid_out(self, marks: Sequence[str], width_inches: float) -> "FigureCanvasAgg":
        """The figure with its layout done and switched off, so that it is not done again for each format."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure as Canvas

        from htkwrap.report.ticks import fix_ticks

        canvas = Canvas((width_inches, self.height_inches), _DOTS_AN_INCH, layout="constrained")
        pixels = FigureCanvasAgg(canvas)
        self.draw(canvas)
        if marks:
            canvas.suptitle("; ".join(marks), x=0.995, ha="right", size=SMALL, color=GREY)
        fix_ticks(canvas)
        if layout := canvas.get_layout_engine():
            layout.execute(canvas)
            canvas.set_layout_engine(None)
        return pixels


def in_column(canvas: "Canvas") -> bool:
    return canvas.get_figwidth() <= COLUMN_INCHES


def row_of_panels(canvas: "Canvas", count: int, inches_each: float = 1.9, **options: Any) -> list["Axes"]:
    """Panels side by side or, in a column, one above another and each ``inches_each`` high."""
    if in_column(canvas):
        canvas.set_figheight(0.2 + count * inches_each)
    shape = (count, 1) if in_column(canvas) else (1, count)
    return list(canvas.subplots(*shape, squeeze=False, **options).flat)


def label(name: str, longest: int = 24) -> str:
    """A user's name, fit for a figure: printable, short, and not hidden from legends by a leading underscore."""
    name = "".join(character if character.isprintable() else " " for character in name)
    if len(name) > longest:
        name = f"{name[: longest // 2]}…{name[-(longest // 2 - 1) :]}"
    return f" {name}" if name.startswith("_") else name


def legend_below(canvas: "Canvas", given: Mapping[str, Any] | None = None) -> None:
    """One legend under all the panels, with each label once, in fewer columns if the labels are long."""
    handles, room, columns = dict(given or {}), int(15.5 * canvas.get_figwidth()), 5
    for axes in canvas.axes:
        handles.update({name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)})
    if not handles:
        return
    names = [textwrap.wrap(name, room - 9) or [""] for name in handles]
    lengths = [max(map(len, lines)) + 7 for lines in names]
    while columns > 1 and sum(part.max(initial=0) for part in np.array_split(lengths, columns)) > room:
        columns -= 1
    rows = ceil(len(names) / columns)
    if in_column(canvas):
        canvas.set_figheight(canvas.get_figheight() + 0.16 * rows * max(map(len, names)))
    labels = ["\n".join(lines) for lines in names]
    canvas.legend(
        handles.values(), labels, loc="outside lower center", ncols=ceil(len(names) / rows), columnspacing=1.2
    )


def whole_ticks(axes: "Axes") -> None:
    """Whole numbers along the bottom, and a light grid from the side."""
    from matplotlib.ticker import MaxNLocator

    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.grid(axis="y")
