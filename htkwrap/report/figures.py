"""The figures' shared style, and their files."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from htkwrap.formats.outputs import Outputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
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
WIDTH_INCHES = 7.0
"""The text width of a two-column paper."""

_STYLE: dict[str, Any] = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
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
    "legend.fontsize": 7.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "text.parse_math": False,  # users' names stay text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "htkwrap",
}
# Without dates, the same run gives the same bytes.
_FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"dpi": 200, "pil_kwargs": {"compress_level": 3}},
}


@dataclass(frozen=True)
class Figure:
    """Written as ``figures/<name>.svg``, ``.pdf`` and ``.png``. ``draw`` fills an empty matplotlib figure."""

    name: str
    caption: str
    draw: Callable[["Canvas"], None]
    height_inches: float = 3.0
    width_inches: float = WIDTH_INCHES

    def write(self, outputs: Outputs, synthetic: bool = False) -> list[Path]:
        """A figure of synthetic data says so itself, since it travels without the page."""
        import matplotlib.style
        from matplotlib.figure import Figure as Canvas

        logging.getLogger("fontTools").setLevel(logging.ERROR)
        paths = [outputs.folder / "figures" / f"{self.name}.{suffix}" for suffix in _FORMATS]
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            canvas = Canvas((self.width_inches, self.height_inches), layout="constrained")
            self.draw(canvas)
            if synthetic:
                canvas.suptitle("Synthetic data", x=0.995, ha="right", size=7, color=GREY)
            if layout := canvas.get_layout_engine():  # lay out once, not again for each format
                layout.execute(canvas)
                canvas.set_layout_engine(None)
            for path, options in zip(paths, _FORMATS.values(), strict=True):
                with outputs.writing(path) as partial:
                    canvas.savefig(partial, **options)
        return paths


def label(name: str, longest: int = 24) -> str:
    """A user's name, fit for a figure: printable, short, and not hidden from legends by a leading underscore."""
    name = "".join(character if character.isprintable() else " " for character in name)
    if len(name) > longest:
        name = f"{name[: longest // 2]}…{name[-(longest // 2 - 1) :]}"
    return f" {name}" if name.startswith("_") else name


def legend_below(canvas: "Canvas", columns: int = 5) -> None:
    """One legend under all the panels, with each label once, in fewer columns if the labels are long."""
    handles = {}
    for axes in canvas.axes:
        handles.update({name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)})
    lengths = sorted((len(name) + 7 for name in handles), reverse=True)
    while columns > 1 and sum(lengths[:columns]) > 17 * canvas.get_figwidth():
        columns -= 1
    if handles:
        columns = ceil(len(handles) / ceil(len(handles) / columns))
        canvas.legend(handles.values(), handles, loc="outside lower center", ncols=columns, columnspacing=1.4)


def whole_ticks(axes: "Axes") -> None:
    """Whole numbers along the bottom, and a light grid from the side."""
    from matplotlib.ticker import MaxNLocator

    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.grid(axis="y")
