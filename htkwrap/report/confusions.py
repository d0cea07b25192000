"""Each speaker's confusion heat map, beside the tree of its merges."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.text import file_name
from htkwrap.report.figures import BLUE, GREY, Figure, label
from htkwrap.report.map_files import SpeakerMaps
from htkwrap.report.page import Choice, Section
from htkwrap.visemes.clustering import Merge, column_normalised

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas


def confusion_section(run: RunTables, speakers: Iterable[str], maps: Mapping[str, SpeakerMaps]) -> Section:
    figures = {}
    for speaker in speakers:
        matrix = run.confusions(speaker)
        if phonemes := list(matrix):
            chains = maps[speaker].merges
            fold = min(chains, key=bool, default="")  # the pooled merges, or else the first fold's
            merges = list(chains.get(fold, {}).values())
            caption = f"Phoneme confusions of {speaker}, summed over the test folds, with each column normalised."
            if merges:
                source = f"of fold {fold}, from its training sentences" if fold else "that they give"
                caption += f" On the left are the merges {source}: a vertical cut is the map of that size."
            draw = partial(_draw, speaker, phonemes, matrix.to_numpy(), merges)
            figures[speaker] = Figure(f"confusions-{file_name(speaker)}", caption, draw, 5.2, 7.0 if merges else 6.0)
    return Section("Confusions", [Choice("Speaker", figures)] if figures else [])


def leaf_order(phonemes: Sequence[str], merges: Sequence[Merge]) -> list[str]:
    """The phonemes in an order that keeps every class together."""
    classes = {phoneme: [phoneme] for phoneme in phonemes}
    for merge in merges:
        joined = classes[merge.left[0]] + classes[merge.right[0]]
        classes.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(phoneme for members in classes.values() for phoneme in members))


def _draw(speaker: str, phonemes: list[str], counts: NDArray, merges: list[Merge], canvas: "Canvas") -> None:
    from matplotlib.colors import PowerNorm

    # Placed by hand, with plain texts for ticks: a hundred real ticks and their layout take a second a speaker.
    canvas.set_layout_engine(None)
    width, height = canvas.get_size_inches()
    side, bottom = 4.3, 0.6
    left = width - side - 0.75
    heat = canvas.add_axes((left / width, bottom / height, side / width, side / height), xticks=[], yticks=[])
    leaves = leaf_order(phonemes, merges)
    order = [phonemes.index(phoneme) for phoneme in leaves]
    shares = column_normalised(counts)[np.ix_(order, order)]
    image = heat.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="none")
    heat.spines[:].set(visible=True, color=GREY)
    heat.set_title(label(speaker, 48))
    size = min(7.5, 0.9 * 72 * side / len(leaves))
    gap = 0.04 / side * len(leaves)
    for place, name in enumerate(label(leaf, 5) for leaf in leaves):
        heat.text(-0.5 - gap, place, name, size=size, ha="right", va="center")
        heat.text(place, len(leaves) - 0.5 + gap, name, size=size, ha="center", va="top", rotation=90)
    heat.set_xlabel("Recognised phoneme", labelpad=26)
    scale = canvas.add_axes(((left + side + 0.1) / width, (bottom + side / 4) / height, 0.1 / width, side / 2 / height))
    canvas.colorbar(image, scale, label="Pr(true | recognised)", ticks=[0, 0.1, 0.25, 0.5, 1], format="{x:g}")
    if merges:
        tree = canvas.add_axes((0.3 / width, bottom / height, (left - 0.62) / width, side / height), yticks=[])
        _draw_tree(tree, leaves, merges)
    (tree if merges else heat).set_ylabel("True phoneme", labelpad=4 if merges else 28)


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
