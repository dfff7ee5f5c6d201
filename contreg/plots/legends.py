"""Legends that hide nothing. Matplotlib's "best" place is only the one that hides least."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox, ScaledTranslation

_INSIDE = "inside"  # marks a legend that has yet to find its place
_PLACES: dict[Any, Any] = {
    "upper right": "NE",
    "upper left": "NW",
    "lower right": "SE",
    "lower left": "SW",
    "upper center": "N",
}
_SLACK = 1.15  # the layout may yet shrink the Axes, though not the legend


def legend(ax: Axes, *, outside: bool = False, title: str | None = None) -> None:
    """Name what has a label: to the right, or else wherever `settle` finds room."""
    if not ax.get_legend_handles_labels()[0]:
        return
    if outside:
        made = _make(ax, title, loc="upper left", bbox_to_anchor=(1, 1))
        _give_up(ax, width=made.get_window_extent().width)
    else:
        _make(ax, title, loc="upper right").set_gid(_INSIDE)


def settle(ax: Axes) -> None:
    """Once all is drawn, move the legend to an empty corner, or else under the plot."""
    made = ax.get_legend()
    if made is None or made.get_gid() != _INSIDE:
        return
    made.set_gid("")
    ax.get_xlim()  # brings automatic limits up to date
    margin = 8 * ax.figure.dpi / 72
    needed = Bbox.from_bounds(0, 0, *(_SLACK * np.array(made.get_window_extent().size) + margin))
    for place, compass in _PLACES.items():
        if _is_empty(ax, needed.anchored(compass, container=ax.bbox)):
            made.set_loc(place)
            return
    below(ax, made.get_title().get_text() or None)


def below(ax: Axes, title: str | None = None) -> None:
    """Put the legend under the x axis, in as many columns as fit."""
    axis = ax.xaxis.get_tightbbox() or ax.bbox
    down = ScaledTranslation(0, (axis.y0 - ax.bbox.y0) / ax.figure.dpi, ax.figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "columnspacing": 1}
    for columns in (3, 2, 1):
        made = _make(ax, title, ncols=columns, bbox_transform=ax.transAxes + down, **place)
        box = made.get_window_extent()
        if box.width <= 1.2 * ax.bbox.width:
            break
    _give_up(ax, height=box.height)


def _make(ax: Axes, title: str | None, **place: Any) -> Legend:
    return ax.legend(fontsize="small", title=title, frameon=False, alignment="left", **place)


def _is_empty(ax: Axes, box: Bbox) -> bool:
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        if box.count_contains(path.vertices) or path.intersects_bbox(box, filled=False):
            return False
    for dots in ax.collections:
        if not isinstance(dots, PathCollection):
            paths = map(dots.get_transform().transform_path, dots.get_paths())
            if any(path.intersects_bbox(box) for path in paths):
                return False
        elif box.count_contains(ax.transData.transform(np.asarray(dots.get_offsets()))):
            return False
    return not box.count_overlaps([patch.get_window_extent() for patch in ax.patches])


def _give_up(ax: Axes, width: float = 0.0, height: float = 0.0) -> None:
    """Yield some pixels to a legend, as to a colour bar, unless a layout will see to that."""
    if ax.figure.figure.get_layout_engine() is not None:
        return
    across, up = min(width / ax.bbox.width, 0.5), min(height / ax.bbox.height, 0.5)
    x, y, w, h = ax.get_position().bounds
    ax.set_position((x, y + up * h, w * (1 - across), h * (1 - up)))
    ax.set_in_layout(True)  # so that a later tight_layout() still counts it
