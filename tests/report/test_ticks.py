"""Plain ticks against matplotlib's own."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from htkwrap.report.ticks import fix_ticks


def shared(canvas):
    for axes in canvas.subplots(2, 2, sharex=True, sharey=True).flat:
        axes.plot([2, 45], [-30, 70])
        axes.grid(axis="y")
        axes.set_axisbelow(True)


def named(canvas):
    axes = canvas.add_axes((0.3, 0.3, 0.6, 0.6), xlabel="Setting", ylabel="Reader", ylim=(1.5, -0.5))
    axes.set_xticks([0, 0.5, 1], ["one", "a longer one", "ʃ"], rotation=30)
    axes.set_yticks([0, 1, 2], ["Human", "Machine", "Out of view"])


def colour_bar(canvas):
    canvas.colorbar(ScalarMappable(), canvas.add_axes((0.4, 0.1, 0.05, 0.8)), label="Share", ticks=[0, 0.25, 1])


@pytest.mark.parametrize("draw", [shared, named, colour_bar])
def test_plain_ticks_look_like_real_ones(draw):
    def picture(finish):
        pixels = FigureCanvasAgg(Figure())
        draw(pixels.figure)
        finish(pixels.figure)
        pixels.draw()
        return np.asarray(pixels.buffer_rgba(), float)

    real, plain = picture(lambda _: None), picture(fix_ticks)
    assert np.abs(real - plain).sum() < 0.01 * (255 - real).sum()
