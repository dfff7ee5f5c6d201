"""What all plots share: a figure to draw on, colours, and text that stays text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from contreg.report.wording import shorten, shorten_all

# Okabe and Ito's palette, whose colours stay apart in the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK = COLORS
GREY, PALE = "#666666", "#CCCCCC"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}
FAINT: dict[str, Any] = GUIDE | {"color": PALE}
CHOICE: dict[str, Any] = {
    "marker": "*",
    "markersize": 14,
    "color": RED,
    "markeredgecolor": "white",
    "linestyle": "",
    "zorder": 5,
    "clip_on": False,
}


class OnceFigure(Figure):
    """A figure that a notebook shows once, even when it is the value of the cell."""

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> None:
        # It is about to be shown as a value, and the inline backend would show every open figure
        # again when the cell ends.
        if "inline" in matplotlib.get_backend():
            plt.close(self)


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A pyplot figure, which is not left behind empty if drawing fails."""
    figure = plt.figure(figsize=(width, height), layout="constrained", FigureClass=OnceFigure)
    try:
        yield figure
    except BaseException:
        plt.close(figure)
        raise


@contextmanager
def axes(ax: Axes | None) -> Iterator[Axes]:
    """The caller's Axes, or those of a new figure."""
    if ax is None:
        with new_figure(6.8, 4.4) as figure:
            yield tidy(figure.subplots())
    elif isinstance(ax, Axes):
        yield ax
    else:
        raise TypeError(f"ax is a {type(ax).__name__}. Give one matplotlib Axes, or leave it out.")


def tidy(ax: Axes) -> Axes:
    """Remove the lines that carry no scale."""
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object, width: int = 30) -> str:
    """A user's text, kept from being read as mathematics or as a label to hide from legends."""
    return _escaped(shorten(text, width))


def plain_all(texts: Iterable[object], width: int = 30) -> list[str]:
    """The same for names that must stay different from each other."""
    return list(map(_escaped, shorten_all(texts, width)))


def _escaped(line: str) -> str:
    line = line.replace("$", r"\$")
    return " " + line if line.startswith("_") else line


def legend(ax: Axes, *, outside: bool = False, title: str | None = None) -> None:
    """Name what has a label, where it covers least or else to the right."""
    place: dict[str, Any] = {"loc": "best"}
    if outside:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", title=title, edgecolor="none", alignment="left", **place)


def remark(ax: Axes, text: str) -> None:
    """Say something about the plot, above its right corner."""
    # As the label of an empty top axis, it makes a title move up, where plain text would collide.
    top = ax.secondary_xaxis("top")
    top.set_xticks([])
    top.spines["top"].set_visible(False)
    top.set_xlabel(text, loc="right", fontsize="small", color=GREY)


def name_points(ax: Axes, names: Iterable[object], places: np.ndarray, color: str = BLACK) -> None:
    """Write beside each point where there is room. Earlier names have the first pick."""
    ax.apply_aspect()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    size = FontProperties(size="small").get_size_in_points()
    taken: list[Bbox] = []
    for text, (u, v) in zip(plain_all(names, 18), places, strict=True):
        at = np.array([(u - left) / (right - left) * width, (v - bottom) / (top - bottom) * height])
        length = 0.68 * size * len(text)
        # Away from the origin first, since that is where arrows come from.
        across = (4, -4 - length) if u >= 0 else (-4 - length, 4)
        up = (2, -size) if v >= 0 else (-size, 2)
        for offset in [(dx, dy) for dx in across for dy in up]:
            box = Bbox.from_bounds(at[0] + offset[0], at[1] + offset[1], length, size)
            if box.x0 > 0 and box.x1 < width and not box.count_overlaps(taken):
                ax.annotate(text, (u, v), offset, "data", "offset points", color=color, size=size)
                taken.append(box)
                break


def logarithmic_y(ax: Axes, low: float, high: float) -> None:
    """A logarithmic y axis with ordinary numbers on it."""
    ax.set_yscale("log")
    ax.set_ylim(low, high)
    steps = (1, 1.5, 2, 3, 5, 7) if high < 15 * low else (1, 2, 5) if high < 1e3 * low else (1,)
    ax.yaxis.set_major_locator(LogLocator(subs=steps))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
