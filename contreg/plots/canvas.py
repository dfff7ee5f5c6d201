"""What all plots share: a figure to draw on, colours, and text that stays text.

Legends are in `legends`, names for points and lines in `naming`, and the rows in `points`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from contreg.plots import legends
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
_REMARKS = "remarks"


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
    """The caller's Axes, or those of a new figure. When all is drawn, the legend is placed."""
    if ax is None:
        with new_figure(6.8, 4.4) as figure:
            ax = tidy(figure.subplots())
            yield ax
            legends.settle(ax)
    elif isinstance(ax, Axes):
        yield ax
        legends.settle(ax)
    else:
        raise TypeError(f"ax is a {type(ax).__name__}. Give one matplotlib Axes, or leave it out.")


def overview(title: str, panels: Mapping[str, Callable[[Axes], None]]) -> Figure:
    """A figure of four plots, each under its name."""
    with new_figure(10.5, 7.2) as figure:
        for (name, draw), ax in zip(panels.items(), figure.subplots(2, 2).flat, strict=True):
            draw(tidy(ax))
            legends.settle(ax)
            ax.set_title(name.capitalize(), loc="left", y=1, fontsize="medium", fontweight="bold")
            ax.yaxis.get_offset_text().set_horizontalalignment("right")  # clear of the title
        figure.suptitle(plain(title, 100))
    return figure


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


def remark(ax: Axes, text: str) -> None:
    """Say something about the plot, above its right corner. Each remark gets its own line."""
    for child in ax.child_axes:
        if child.get_gid() == _REMARKS:
            child.xaxis.label.set_text(f"{child.get_xlabel()}\n{text}")
            return
    # As the label of an empty top axis, it makes a title move up, where plain text would collide.
    # The default functions are lambdas, with which the figure would not pickle.
    top = ax.secondary_xaxis("top", functions=(np.asarray, np.asarray))
    top.set_gid(_REMARKS)
    top.set_xticks([])
    top.spines["top"].set_visible(False)
    top.set_xlabel(text, loc="right", fontsize="small", color=GREY)


def footnote(drawn: Axes | Figure, text: str) -> None:
    """Say something about one plot, or below all the panels of a figure."""
    if isinstance(drawn, Axes):
        remark(drawn, text)
    else:
        drawn.supxlabel(f"Points are {text}", x=0.99, ha="right", fontsize="small", color=GREY)


def logarithmic_y(ax: Axes, low: float, high: float) -> None:
    """A logarithmic y axis with ordinary numbers on it."""
    ax.set_yscale("log")
    ax.set_ylim(low, high)
    steps = (1, 1.5, 2, 3, 5, 7) if high < 15 * low else (1, 2, 5) if high < 1e3 * low else (1,)
    ax.yaxis.set_major_locator(LogLocator(subs=steps))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
