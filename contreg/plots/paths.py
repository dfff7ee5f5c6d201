"""Plots of what a method does to least squares, and of how that changes along the continuum.

The fit can jump as gamma moves. A line across a jump would show models that do not exist, so
every path is drawn with a gap there.
"""

from __future__ import annotations

from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from contreg.core.parameter import DELTA
from contreg.plots import canvas, legends, naming
from contreg.plots.scales import ContinuumScale, PredictorScale, number
from contreg.plots.subject import Subject
from contreg.report.wording import count
from contreg.results.trace import Trace

_PATHS = 80
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))  # for each round of the colours
_TITLES = {"df": "Effective degrees of freedom", "ncomp": "Number of factors"}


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
    """The slopes along gamma or delta, the degrees of freedom, or the number of factors."""
    fit, scale, along = subject.fit, subject.predictors, subject.options.along
    path = fit.trace(along)
    if path.parameter in _TITLES:
        x, rows, own = _along_size(subject, path, ax)
    else:
        x, rows, own = _along(subject, path, ax)
    table = path.std_params if subject.standardized else path.params
    slopes = _drawn(path, subject.one(table), rows)
    ax.set_ylabel(subject.slope_label)
    ax.plot([np.nanmin(x), np.nanmax(x)], [0, 0], **canvas.GUIDE)
    if note := _what_is_fixed(subject, path):
        canvas.remark(ax, note)
    if subject.choice.holds_delta and fit.ncomp and path.parameter != "ncomp":
        # Gamma may jump over this model, so its slopes need not be where the lines cross its mark.
        apart = subject.one(fit.std_params if subject.standardized else fit.params)
        apart = apart[-len(scale.names) :]
        label = "its slopes, with δ held fixed"
        ax.plot(np.full(len(apart), own), apart, "k.", markersize=3, label=label)
    if scale.spectrum:
        _spectrum_paths(ax, scale, x, slopes)
    if len(scale.others):
        _named_paths(ax, scale, x, slopes)
    if ax.get_legend_handles_labels()[0]:
        legends.below(ax)


def _what_is_fixed(subject: Subject, path: Trace) -> str:
    choice = subject.choice
    if path.parameter != "ncomp":
        return count(path.deltas.shape[1], "factor") if choice.counts_factors else ""
    if choice.holds_delta:
        return f"δ held at {number(subject.fit.delta)}"
    if not choice.parameter.numeric:
        return ""
    parameter = subject.fit.analysis.fit.method.parameter
    return f"{parameter.symbol} = {number(path.settings.iloc[0])}"


def _spectrum_paths(ax: Axes, scale: PredictorScale, x: np.ndarray, slopes: np.ndarray) -> None:
    """Evenly spaced channels, which a colour bar names."""
    total = len(scale.channels)
    shown = scale.channels[np.unique(np.linspace(0, total - 1, _PATHS).astype(int))]
    paths = [np.column_stack([x, slopes[:, j]]) for j in shown]
    lines = LineCollection(paths, array=scale.positions[shown], cmap="viridis", linewidths=0.8)
    ax.add_collection(lines)
    ax.autoscale_view()
    ax.figure.colorbar(lines, ax=ax, label=scale.title)
    if len(shown) < total:
        canvas.remark(ax, f"{len(shown)} of {total:,} channels, evenly spaced")


def _named_paths(ax: Axes, scale: PredictorScale, x: np.ndarray, slopes: np.ndarray) -> None:
    """The predictors outside a spectrum, or as many of the largest as can be named."""
    sizes = np.nanmean(np.abs(slopes[:, scale.others]), axis=0)
    shown = np.sort(scale.others[np.argsort(-sizes)[: naming.room_for_lines(ax)]])
    colors = []
    for j, (dashes, color) in zip(shown, product(_DASHES, canvas.COLORS), strict=False):
        ax.plot(x, slopes[:, j], color=color, linestyle=dashes, linewidth=1.2, gid=scale.names[j])
        colors.append(color)
    naming.name_lines(ax, scale.names[shown], x, slopes[:, shown], colors)
    if left_out := len(sizes) - len(shown):
        canvas.remark(ax, f"left out: {count(left_out, 'predictor')} with smaller slopes")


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
    x, rows, _ = _along(subject, path, ax)
    scale = ContinuumScale(path.deltas[factors].to_numpy()[rows])
    for k, color in zip(factors, cycle(canvas.COLORS)):
        ax.plot(x, _drawn(path, scale(deltas[:, k - 1]), rows), color=color, label=f"Factor {k}")
    ax.axhline(float(scale(np.inf)), **canvas.FAINT)
    scale.label(ax.yaxis, DELTA)
    canvas.remark(ax, "δ passes through infinity at PLS")
    legends.legend(ax, outside=True)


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


def _along(subject: Subject, path: Trace, ax: Axes) -> tuple[np.ndarray, np.ndarray, float]:
    """Set up the x axis and mark the model and the jumps.

    Return the positions, their rows of the path, and the position of the model.
    """
    method = subject.fit.analysis.fit.method
    own = float(method.values[0])
    values, rows = path.params.index.to_numpy(), _eventful(path, own)
    scale = ContinuumScale(np.append(values[rows], own))
    scale.label(ax.xaxis, method.parameter)
    if subject.fit.ncomp:
        ax.axvline(float(scale(own)), linestyle="--", label="this model", **canvas.GUIDE)
    for i, place in enumerate(scale(path.jumps[path.parameter].to_numpy())):
        ax.axvline(place, linestyle=":", label=None if i else "jump", **canvas.GUIDE)
    return _drawn(path, scale(values), rows), rows, float(scale(own))


def _along_size(subject: Subject, path: Trace, ax: Axes) -> tuple[np.ndarray, np.ndarray, float]:
    """The same for degrees of freedom or numbers of factors, which need no special scale."""
    fit, title = subject.fit, _TITLES[path.parameter]
    if path.parameter == "ncomp":
        own = float(fit.ncomp)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    else:
        own = float(np.mean(fit.df_model))
        if subject.several:
            title += ", mean over the responses"
        if len(path.jumps):
            canvas.remark(ax, "the lines break where the fit jumps")
    ax.set_xlabel(title)
    ax.axvline(own, linestyle="--", label="this model", **canvas.GUIDE)
    rows = np.arange(len(path.params))
    return _drawn(path, path.params.index.to_numpy(float), rows), rows, own
