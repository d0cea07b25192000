"""Each speaker's confusion heat map, beside the tree of its merges."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.splits import POOLED
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.text import file_name
from htkwrap.report.figures import BLUE, GREY, SMALL, Figure, in_column, label
from htkwrap.report.map_files import SpeakerMaps, owner_name
from htkwrap.report.page import Choice, Section
from htkwrap.visemes.clustering import Merge, column_normalised

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas


def confusion_section(run: RunTables, speakers: Iterable[str], maps: Mapping[str, SpeakerMaps]) -> Section:
    figures = {}
    for speaker in dict.fromkeys([*speakers, POOLED]):
        matrix = run.confusions(speaker)
        if phonemes := list(matrix):
            chains = maps[speaker].merges
            fold = min(chains, key=bool, default="")  # the pooled merges, or else the first fold's
            merges = list(chains.get(fold, {}).values())
            caption = (
                f"Phoneme confusions of {owner_name(speaker)}, summed over the test folds, with each column normalised."
            )
            if merges:
                source = f"of fold {fold}, from its training sentences" if fold else "that they give"
                source = "of the other speakers' confusions" if run.recipe["maps"].get("from") == "others" else source
                caption += f" The tree has the merges {source}: a vertical cut is the map of that size."
            draw = partial(_draw, speaker, phonemes, matrix.to_numpy(), merges)
            figures[speaker] = Figure(f"confusions-{file_name(speaker)}", caption, draw, 5.5, 7.0 if merges else 6.0)
    return Section("Confusions", [Choice("Speaker", figures)] if figures else [])


def leaf_order(phonemes: Sequence[str], merges: Sequence[Merge]) -> list[str]:
    """The phonemes in an order that keeps every class together."""
    classes = {phoneme: [phoneme] for phoneme in phonemes}
    for merge in merges:
        joined = classes[merge.left[0]] + classes[merge.right[0]]
        classes.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(phoneme for members in classes.values() for phoneme in members))


def _draw(speaker: str, phonemes: list[str], counts: NDArray, merges: list[Merge], canvas: "Canvas") -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import PowerNorm

    # The panels are placed by hand, since an automatic layout would measure a hundred names several times.
    canvas.set_layout_engine(None)
    leaves, narrow = leaf_order(phonemes, merges), in_column(canvas)
    names = [label(leaf, 5) for leaf in leaves]
    side = 2.2 if narrow else 4.3
    lanes = min(ceil(SMALL * len(leaves) / (72 * side)), 4)  # names that would touch take turns in several lanes
    lane = 0.05 + 0.075 * max(map(len, names))
    margin, width = lanes * lane + 0.25, canvas.get_figwidth()
    if narrow:
        side = width - margin - 0.1
    left, bottom = (margin, margin + 0.55) if narrow else (width - side - 0.75, margin)
    canvas.set_figheight(height := bottom + side + 0.4)

    def place(x: float, y: float, across: float, up: float, **options: Any) -> "Axes":
        return canvas.add_axes((x / width, y / height, across / width, up / height), **options)

    heat = place(left, bottom, side, side, xticks=[], yticks=[])
    order = [phonemes.index(phoneme) for phoneme in leaves]
    shares = column_normalised(counts)[np.ix_(order, order)]
    colours = ScalarMappable(PowerNorm(0.5, 0, 1), "Blues")
    heat.imshow(colours.to_rgba(shares, bytes=True), interpolation="none")  # colour each cell, not each pixel
    heat.spines[:].set(visible=True, color=GREY)
    heat.set_title(label(speaker, int(10 * side)))
    for index, name in enumerate(names):
        gap = (0.04 + lane * (index % lanes)) / side * len(leaves)
        heat.text(-0.5 - gap, index, name, size=SMALL, ha="right", va="center")
        heat.text(index, len(leaves) - 0.5 + gap, name, size=SMALL, ha="center", va="top", rotation=90)
    heat.set_xlabel("Recognised phoneme", labelpad=72 * lanes * lane + 4)
    scale = place(left, 0.4, side, 0.08) if narrow else place(left + side + 0.1, bottom + side / 4, 0.1, side / 2)
    ticks, direction = [0, 0.1, 0.25, 0.5, 1], "horizontal" if narrow else "vertical"
    canvas.colorbar(colours, scale, label="Pr(true | recognised)", ticks=ticks, format="{x:g}", orientation=direction)
    if merges and not narrow:
        tree = place(0.3, bottom, max(0.3, left - margin - 0.1), side, yticks=[])
        _draw_tree(tree, leaves, merges)
        tree.set_ylabel("True phoneme")
    else:
        heat.set_ylabel("True phoneme", labelpad=72 * lanes * lane + 4)


def _draw_tree(axes: "Axes", leaves: list[str], merges: list[Merge]) -> None:
    tips = {phoneme: (float(len(leaves)), float(place)) for place, phoneme in enumerate(leaves)}
    strokes: list[tuple[float, float]] = []
    for merge in merges:
        upper, lower, at = tips[merge.left[0]], tips[merge.right[0]], merge.size + 0.5
        strokes += [upper, (at, upper[1]), (at, lower[1]), lower, (np.nan, np.nan)]
        tips.update(dict.fromkeys(merge.left + merge.right, (at, (upper[1] + lower[1]) / 2)))
    for tip in sorted(set(tips.values())):
        strokes += [tip, (1, tip[1]), (np.nan, np.nan)]
    axes.plot(*np.array(strokes).T, color=BLUE, linewidth=0.8)
    axes.set(xlim=(1, len(leaves)), ylim=(len(leaves) - 0.5, -0.5), xlabel="Map size (classes)")
    axes.locator_params(axis="x", integer=True, nbins=5, steps=[1, 2, 5, 10])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
