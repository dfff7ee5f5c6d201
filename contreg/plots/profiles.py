"""Plots with a value for each predictor: points or bars for a few, a curve for a spectrum."""

from __future__ import annotations

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from contreg.inference import importance
from contreg.plots import canvas, legends
from contreg.plots.scales import PredictorScale, number
from contreg.plots.subject import Subject
from contreg.report.wording import count

_CHEAP_BANDS = 500  # rows or predictors, whichever are fewer: intervals need a decomposition
_REACH = 4  # how far the scale follows the intervals, as a multiple of the largest slope


def coefficients(subject: Subject, ax: Axes) -> None:
    """The slopes, with their 95% intervals."""
    fit, scale, sample = subject.fit, subject.predictors, subject.sample
    p, bands = len(sample.predictors), subject.options.bands
    if bands is None and sample.selection:  # which leaves no valid intervals
        bands = False
    unit = sample.deviations if subject.standardized else 1.0
    slopes = subject.one(fit.params)[-p:] * unit
    if not fit.ncomp and not slopes.any():
        canvas.remark(ax, "no factors, so every slope is 0")
    elif bands or (bands is None and min(sample.rows, p) <= _CHEAP_BANDS):
        lower, upper = subject.one(fit.conf_int())[-p:].T * unit
        _band(ax, scale, lower, upper)
        canvas.remark(ax, _kind_of_interval(subject))
        # Least squares may know next to nothing of the slopes, which must stay visible.
        reach = _REACH * np.abs(slopes).max()
        if reach > 0 and np.any(upper - lower > 2 * reach):
            ax.set_ylim(-reach, reach)
            cut = np.count_nonzero((lower < -reach) | (upper > reach))
            ends = f"{number(np.nanmin(lower))} to {number(np.nanmax(upper))}"
            canvas.remark(ax, f"off the scale: {count(int(cut), 'interval')}, within {ends}")
        if (missing := np.isnan(lower)).any():
            x, y = scale.positions[missing], slopes[missing]
            ax.plot(x, y, "x", color=canvas.RED, markersize=9 if scale.named else 4, zorder=3)
            canvas.remark(ax, "×: no interval, as the slope cannot be estimated")
    elif scale.named:
        ax.vlines(scale.positions, 0, slopes, color=canvas.PALE, zorder=1)
    if scale.named:
        ax.plot(scale.positions, slopes, "o", color=canvas.BLUE)
    else:
        profile(ax, scale, slopes, canvas.BLUE)
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel(subject.slope_label)
    scale.label(ax)


def _kind_of_interval(subject: Subject) -> str:
    analysis = subject.fit.analysis
    if analysis.linear.is_least_squares:
        return "95% intervals"
    known = analysis.standardised.estimable | analysis.standardised.constant
    if analysis.linear.least_squares is not None and known.all():
        return "95% intervals, allowing for bias"
    return "95% intervals, under a normal prior"


def loadings(subject: Subject, ax: Axes) -> None:
    """The loadings of a few factors."""
    table, scale = subject.fit.loadings, subject.predictors
    factors = subject.factors(table.shape[1], 3)
    width = 0.8 / len(factors)
    for i, (k, color) in enumerate(zip(factors, cycle(canvas.COLORS))):
        shift = (i - (len(factors) - 1) / 2) * width
        profile(ax, scale, table[k].to_numpy(), color, f"Factor {k}", shift, width)
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel("Loading")
    scale.label(ax)
    legends.legend(ax, outside=True)


def vip(subject: Subject, ax: Axes) -> None:
    """Variable importance in the projection, whose mean square is 1."""
    subject.require_factors()
    response, label = subject.options.response, "Variable importance (VIP)"
    if response is None:
        values = subject.fit.vip.to_numpy()
    else:
        values = importance.vip(
            subject.fit.analysis.fit, subject.sample.responses.get_loc(response)
        )
        label += subject.of_response
    profile(ax, subject.predictors, values, canvas.BLUE)
    ax.axhline(1, linestyle="--", **canvas.GUIDE)
    ax.set_ylim(bottom=0)
    ax.set_ylabel(label)
    canvas.remark(ax, "above the dashed line: more important than average")
    subject.predictors.label(ax)


def profile(
    ax: Axes,
    scale: PredictorScale,
    values: np.ndarray,
    color: str,
    label: str | None = None,
    shift: float = 0.0,
    width: float = 0.6,
) -> None:
    """Draw a value for each predictor."""
    x = scale.positions
    if scale.named:
        ax.bar(x + shift, values, width, color=color, label=label)
        return
    if scale.curve:
        ax.plot(scale.broken(x), scale.broken(values), color=color, linewidth=1.1, label=label)
        label = None
    if len(loose := scale.loose):
        size = 5 if len(loose) < 500 else 2
        ax.plot(x[loose] + shift, values[loose], ".", color=color, markersize=size, label=label)


def _band(ax: Axes, scale: PredictorScale, lower: np.ndarray, upper: np.ndarray) -> None:
    if scale.curve:
        x, low, high = map(scale.broken, (scale.positions, lower, upper))
        ax.fill_between(x, low, high, color=canvas.SKY, alpha=0.45, linewidth=0)
    if len(loose := scale.loose):
        width = 2.5 if scale.named else 1
        x = scale.positions[loose]
        ax.vlines(x, lower[loose], upper[loose], color=canvas.SKY, linewidth=width)
