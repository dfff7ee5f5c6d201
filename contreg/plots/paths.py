"""Plots of what a method does to least squares, and of how that changes along the continuum.

The fit can jump as gamma moves. A line across a jump would show models that do not exist, so
every path is drawn with a gap there.
"""

from __future__ import annotations

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from contreg.core.parameter import DELTA
from contreg.plots import canvas
from contreg.plots.scales import ContinuumScale
from contreg.plots.subject import Subject
from contreg.report.wording import count
from contreg.results.trace import Trace

_PATHS = 80


def shrinkage(subject: Subject, ax: Axes) -> None:
    """The fit as a multiple of least squares, along each principal component."""
    table = subject.fit.shrinkage
    factors = subject.one(table)
    ax.plot(table.index, factors, color=canvas.BLUE, marker="o" if len(table) <= 30 else ".")
    ax.axhline(1, linestyle="--", **canvas.GUIDE)
    ax.axhline(0, **canvas.GUIDE)
    # Where least squares has next to nothing, the multiple can be huge without mattering.
    if np.any(np.abs(factors) > 5):
        ax.set_yscale("symlog", linthresh=1, linscale=2)
        ax.yaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set(xlabel="Principal component", ylabel=f"Shrinkage factor{subject.of_response}")
    canvas.remark(ax, "1 is least squares, 0 drops the component")


def trace(subject: Subject, ax: Axes) -> None:
    """The slopes along gamma or delta."""
    path, scale = subject.fit.trace(), subject.predictors
    table = path.std_params if subject.standardized else path.params
    (x, rows), p = _along(subject, path, ax), len(scale.names)
    slopes = _drawn(path, subject.one(table), rows)
    if scale.spectrum:
        shown = np.unique(np.linspace(0, p - 1, _PATHS).astype(int))
        paths = [np.column_stack([x, slopes[:, j]]) for j in shown]
        lines = LineCollection(paths, array=scale.positions[shown], cmap="viridis", linewidths=0.8)
        ax.add_collection(lines)
        ax.autoscale_view()
        ax.figure.colorbar(lines, ax=ax, label=scale.title)
    else:
        shown = np.argsort(-np.nanmean(np.abs(slopes), axis=0))[:_PATHS]
        named = np.sort(shown[: len(canvas.COLORS)])
        labels = canvas.plain_all(scale.names[named], 20)
        for j, label, color in zip(named, labels, canvas.COLORS, strict=False):
            ax.plot(x, slopes[:, j], color=color, label=label)
        ax.plot(x, slopes[:, shown[len(named) :]], color=canvas.PALE, linewidth=0.8, zorder=0.5)
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel(subject.slope_label)
    ncomp = path.deltas.shape[1]
    notes = [count(ncomp, "factor")] if subject.fit.analysis.fit.method.max_ncomp(1) > 1 else []
    if len(shown) < p:
        notes.append(f"{len(shown)} of {p:,} predictors")
    canvas.remark(ax, "; ".join(notes))
    canvas.legend(ax, outside=not scale.spectrum)


def delta(subject: Subject, ax: Axes) -> None:
    """Each factor's ridge constant against gamma."""
    path = subject.fit.trace()
    deltas = path.deltas.to_numpy()
    if subject.fit.analysis.fit.method.parameter.has_units or not np.any(
        np.isfinite(deltas) & (deltas > 0)
    ):
        raise ValueError(
            "This plot needs a fit whose gamma sets its delta, and ridge, a fixed delta and power "
            "regression have none. Use plot('trace'), or cr() with a gamma."
        )
    factors = subject.factors(deltas.shape[1], 4) if subject.fit.ncomp else [1]
    x, rows = _along(subject, path, ax)
    scale = ContinuumScale(path.deltas[factors].to_numpy()[rows])
    for k, color in zip(factors, cycle(canvas.COLORS)):
        ax.plot(x, _drawn(path, scale(deltas[:, k - 1]), rows), color=color, label=f"Factor {k}")
    ax.axhline(float(scale(np.inf)), **canvas.FAINT)
    scale.label(ax.yaxis, DELTA)
    canvas.remark(ax, "δ passes through infinity at PLS")
    canvas.legend(ax, outside=True)


def _drawn(path: Trace, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These rows, with a row of NaN, which no line crosses, between the pieces of the path."""
    gaps = np.flatnonzero(np.diff(path.pieces.to_numpy()[rows])) + 1
    return np.insert(values[rows], gaps, np.nan, axis=0)


def _eventful(path: Trace, own: float) -> np.ndarray:
    """The rows to draw. Next to either end, the slopes can stay the same for decades."""
    slopes, values = path.std_params.to_numpy(), path.params.index.to_numpy()
    rows, pieces = np.arange(len(values)), path.pieces.to_numpy()
    if values[0] != 0 or values[-1] != np.inf:
        return rows
    flat = np.zeros(len(rows), bool)
    for end, outward in [(0, values < min(own or 1, 0.1)), (-1, values > 10)]:
        distance = np.linalg.norm(slopes - slopes[end], axis=1)
        same = (distance <= 1e-3 * distance.max()) & (pieces == pieces[end]) & outward
        step = 1 if end == 0 else -1
        flat |= np.logical_and.accumulate(same[::step])[::step]
    # Both ends stay, and so does the last row of each flat stretch.
    return rows[~(flat & np.append(False, flat[:-1]) & np.append(flat[1:], False))]


def _along(subject: Subject, path: Trace, ax: Axes) -> tuple[np.ndarray, np.ndarray]:
    """Set up the x axis and mark the model and the jumps. Return positions, and their rows."""
    method = subject.fit.analysis.fit.method
    own = float(method.values[0])
    values, rows = path.params.index.to_numpy(), _eventful(path, own)
    scale = ContinuumScale(np.append(values[rows], own))
    scale.label(ax.xaxis, method.parameter)
    if subject.fit.ncomp:
        ax.axvline(float(scale(own)), linestyle="--", label="this model", **canvas.GUIDE)
    for i, place in enumerate(scale(path.jumps[path.parameter].to_numpy())):
        ax.axvline(place, linestyle=":", label=None if i else "jump", **canvas.GUIDE)
    return _drawn(path, scale(values), rows), rows
