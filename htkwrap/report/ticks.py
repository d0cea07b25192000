"""Plain lines and texts in place of a figure's ticks.

Matplotlib chooses, formats and measures an axis's ticks again whenever it lays the figure out or saves it, and each
tick is five objects. That is a large part of a figure's time. These plain ticks look the same and are made once.
"""

from typing import Any

from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import NullLocator


def fix_ticks(canvas: Canvas) -> None:
    """Call this last, since the ticks no longer follow the axes' limits. Minor ticks are dropped."""
    every = [axis for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis)]
    for axis in every:
        if labels := _labels_in_view(axis):
            _add_marks(axis, list(labels))
            _add_labels(axis, labels)
    for axis in every:  # only now, since panels may share a locator
        axis.set_major_locator(NullLocator())
        axis.set_minor_locator(NullLocator())


def _labels_in_view(axis: Axis) -> dict[float, str]:
    """Each tick's place and label."""
    places, formatter = list(axis.get_majorticklocs()), axis.get_major_formatter()
    low, high = sorted(axis.get_view_interval())
    slack = 1e-10 * (high - low)
    labels = zip(places, formatter.format_ticks(places), strict=True)
    return {place: label for place, label in labels if low - slack <= place <= high + slack}


def _add_marks(axis: Axis, places: list[float]) -> None:
    """One line draws all the grid's lines, and one all the marks. They copy the style of the axis's first tick."""
    tick = _first_tick(axis)
    for model in (each for each in (tick.gridline, tick.tick1line, tick.tick2line) if each.get_visible()):
        across = [*(model.get_ydata() if isinstance(axis, XAxis) else model.get_xdata()), float("nan")]
        points = [(place, end) for place in places for end in across]
        line = Line2D(*zip(*(_oriented(axis, *point) for point in points), strict=True))
        line.update_from(model)
        line.set(zorder=axis.get_zorder(), clip_on=model is tick.gridline, in_layout=False, snap=True)
        axis.axes.add_artist(line)


def _add_labels(axis: Axis, labels: dict[float, str]) -> None:
    """The axis's title moves out to make room for them."""
    tick, is_x = _first_tick(axis), isinstance(axis, XAxis)
    depth_points = 0.0
    for side, model in enumerate((tick.label1, tick.label2)):
        if model.get_visible():
            texts = [Text(*_oriented(axis, place, side), label) for place, label in labels.items()]
            for text in texts:
                text.update_from(model)
                text.set(clip_on=False, in_layout=False, zorder=axis.get_zorder())
                axis.axes.add_artist(text)
            depths = {text: text.get_window_extent().size[int(is_x)] for text in texts}
            deepest = max(depths, key=depths.__getitem__)
            for text in texts[0], texts[-1], deepest:  # the others lie within the room that these take
                text.set_in_layout(True)
            depth_points = tick.get_pad() + tick.get_tick_padding() + 72 * depths[deepest] / axis.axes.figure.dpi
    axis.labelpad += depth_points


def _first_tick(axis: Axis) -> Any:
    """Its type is left open, since matplotlib's stubs for ticks are wrong."""
    return axis.get_major_ticks(1)[0]


def _oriented(axis: Axis, along: float, across: float) -> tuple[float, float]:
    return (along, across) if isinstance(axis, XAxis) else (across, along)
