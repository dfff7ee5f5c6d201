"""Names for points and lines, which keep clear of each other.

The room for a name is known only when the figure is drawn, since the layout, the window or the
user may resize the Axes until then. So an artist that draws nothing arranges the names each time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from contreg.plots import canvas

# Lengths are in points.
_DISTANCES = (3, 12, 22, 34, 48)  # from a point to its name; all but the first need a leader
_DIRECTIONS = ((1, 1), (1, -1), (-1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1))
_DETOUR = 10  # how much further a name will go to leave one mark uncovered
_LEADER = 16  # from the end of a line to its name
_SMALLEST_TYPE = 6
_LEADING = 1.25  # the distance between names in a column, over the size of their type
_MOST_LINES = 30


def name_points(
    ax: Axes, names: Iterable[object], places: np.ndarray, color: str = canvas.BLACK
) -> None:
    """Write beside each point, or further off with a leader. Earlier names have the first pick."""
    labels = []
    for text, place in zip(canvas.plain_all(names, 18), places, strict=True):
        if np.isfinite(place).all():
            labels.append(_label(ax, text, place, color))
            labels[-1].set_in_layout(False)
    earlier = [artist for artist in ax.artists if isinstance(artist, _BesidePoints)]
    if earlier:
        earlier[0].labels += labels
    elif labels:
        ax.add_artist(_BesidePoints(labels))


def room_for_lines(ax: Axes) -> int:
    """How many lines can be named legibly."""
    height = ax.bbox.height / _pixels_per_point(ax)
    return int(np.clip(height // (_LEADING * _SMALLEST_TYPE), 1, _MOST_LINES))


def name_lines(
    ax: Axes, names: Iterable[object], x: np.ndarray, lines: np.ndarray, colors: Sequence[str]
) -> None:
    """Name the columns of `lines` (m, k) at the side of the plot where they lie further apart."""
    first, last = np.nanargmin(x), np.nanargmax(x)
    on_right = np.ptp(np.append(lines[last], 0)) >= np.ptp(np.append(lines[first], 0))
    end, offset = (last, _LEADER) if on_right else (first, -_LEADER)
    labels = []
    for text, height, color in zip(canvas.plain_all(names, 20), lines[end], colors, strict=True):
        # The leader leaves from the near edge of the name, and needs no clipping by it.
        start = {"relpos": (0 if on_right else 1, 0.5), "patchA": None, "shrinkA": 1}
        label = _label(ax, text, np.array([x[end], height]), color, **start)
        label.set(x=offset, horizontalalignment="left" if on_right else "right")
        labels.append(label)
    widest = max(Text.get_window_extent(label).width for label in labels)
    _widen(ax, widest + _LEADER * _pixels_per_point(ax), on_right)
    ax.add_artist(_InColumn(labels))


def _widen(ax: Axes, pixels: float, on_right: bool) -> None:
    """Add a margin without ticks. Within the Axes, names need no help from a layout."""
    left, right = ax.get_xlim()
    ticks = ax.get_xticks()
    if ticks[0] < left or ticks[-1] > right:
        ax.set_xticks(ticks[(ticks >= left) & (ticks <= right)])
    share = min(pixels / ax.bbox.width, 0.45)
    margin = (right - left) * share / (1 - share)
    ax.set_xlim((left, right + margin) if on_right else (left - margin, right))


def _label(ax: Axes, text: str, place: np.ndarray, color: str, **start: Any) -> Annotation:
    leader = {"arrowstyle": "-", "color": color, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2}
    return ax.annotate(
        text,
        tuple(place),
        (0, 0),
        textcoords="offset points",
        arrowprops=leader | start,
        color=color,
        size="small",
        horizontalalignment="center",
        verticalalignment="center",
        zorder=6,
    )


def _pixels_per_point(ax: Axes) -> float:
    return ax.figure.dpi / 72


class _Arranger(Artist):
    """Moves its labels just before they are drawn."""

    zorder = 0

    def __init__(self, labels: list[Annotation]) -> None:
        super().__init__()
        self.labels = labels
        self.set_in_layout(False)

    def anchors(self) -> tuple[Axes, np.ndarray]:
        """The Axes, and the pixels (k, 2) that the labels refer to."""
        ax = self.axes
        assert isinstance(ax, Axes)
        return ax, ax.transData.transform([label.xy for label in self.labels])


class _BesidePoints(_Arranger):
    def draw(self, renderer: RendererBase) -> None:
        ax, anchors = self.anchors()
        unit, legend = _pixels_per_point(ax), ax.get_legend()
        taken = [Bbox([anchor, anchor]).padded(2 * unit) for anchor in anchors]
        if legend is not None:
            taken.append(legend.get_window_extent(renderer))
        marks = _marks(ax)
        for label, anchor in zip(self.labels, anchors, strict=True):
            label.set_visible(True)  # hidden text has no size
            size = np.array(Text.get_window_extent(label, renderer).size)
            best, lowest = None, np.inf
            for distance, offset in _offsets(size / unit, outward=np.sign(label.xy)):
                if distance >= lowest:
                    break
                centre = anchor + offset * unit
                box = Bbox([centre - size / 2, centre + size / 2]).padded(0.5 * unit)
                if ax.bbox.count_contains(box.corners()) < 4 or box.count_overlaps(taken):
                    continue
                cost = distance + _DETOUR * box.count_contains(marks)
                if cost < lowest:
                    best, lowest = (distance, offset, box), cost
            label.set_visible(best is not None)
            if best is not None:
                distance, offset, box = best
                label.set_position(tuple(offset))
                label.arrow_patch.set_visible(distance > _DISTANCES[0])  # type: ignore[union-attr]
                taken.append(box)


def _marks(ax: Axes) -> np.ndarray:
    """The pixels (m, 2) of dots and along arrows, which a name had better not cover."""
    places = [np.empty((0, 2))]
    places += [
        np.asarray(dots.get_offsets())
        for dots in ax.collections
        if isinstance(dots, PathCollection)
    ]
    for text in ax.texts:
        if isinstance(text, Annotation) and not text.get_text():
            places.append(np.linspace(text.xyann, text.xy, 20))
    return ax.transData.transform(np.vstack(places))


def _offsets(size: np.ndarray, outward: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Where the centre of a name may go, best first: near, and away from where arrows start."""
    directions = np.array(_DIRECTIONS) * np.where(outward < 0, -1, 1)
    for distance in _DISTANCES:
        for direction in directions:
            yield distance, direction * (distance + size / 2)


class _InColumn(_Arranger):
    def draw(self, renderer: RendererBase) -> None:
        ax, anchors = self.anchors()
        unit = _pixels_per_point(ax)
        heights, room = (anchors[:, 1] - ax.bbox.y0) / unit, ax.bbox.height / unit
        usual = FontProperties(size="small").get_size_in_points()
        pitch = min(_LEADING * usual, room / len(heights))
        for label, shift in zip(self.labels, _spread(heights, pitch, room) - heights, strict=True):
            label.set(y=shift, fontsize=pitch / _LEADING)


def _spread(wanted: np.ndarray, pitch: float, room: float) -> np.ndarray:
    """The nearest heights that keep their order, lie `pitch` apart, and fit from 0 to `room`."""
    order = np.argsort(wanted)
    steps = pitch * np.arange(len(wanted))
    # With the steps taken off, the heights need only rise, which is isotonic regression.
    runs: list[list[float]] = []
    for height in wanted[order] - steps:
        runs.append([height])
        while len(runs) > 1 and np.mean(runs[-2]) > np.mean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    rising = np.concatenate([np.full(len(run), np.mean(run)) for run in runs])
    heights = np.clip(rising, pitch / 2, room - pitch / 2 - steps[-1]) + steps
    return heights[np.argsort(order)]
