"""Plots with a value for each predictor: points or bars for a few, a curve for a spectrum."""

from __future__ import annotations

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from contreg.inference import importance
from contreg.plots import canvas
from contreg.plots.scales import PredictorScale
from contreg.plots.subject import Subject

_CHEAP_BANDS = 500  # rows or predictors, whichever are fewer: intervals need a decomposition


def coefficients(subject: Subject, ax: Axes) -> None:
    """The slopes, with their 95% intervals."""
    fit, scale, sample = subject.fit, subject.predictors, subject.sample
    p, bands = len(sample.predictors), subject.options.bands
    unit = sample.deviations if subject.standardized else 1.0
    slopes = subject.one(fit.params)[-p:] * unit
    if not fit.ncomp:
        canvas.remark(ax, "no factors, so every slope is 0")
    elif bands or (bands is None and min(sample.rows, p) <= _CHEAP_BANDS):
        lower, upper = subject.one(fit.conf_int())[-p:].T * unit
        _band(ax, scale, lower, upper)
        canvas.remark(ax, _kind_of_interval(subject))
        # Least squares may know next to nothing of a spectrum's slopes, which must stay visible.
        reach = 4 * np.abs(slopes).max()
        if scale.curve and np.any(upper - lower > 2 * reach) and reach > 0:
            ax.set_ylim(-reach, reach)
    elif scale.named:
        ax.vlines(scale.positions, 0, slopes, color=canvas.PALE, zorder=1)
    if scale.named:
        ax.plot(scale.positions, slopes, "o", color=canvas.BLUE)
    else:
        _profile(ax, scale, slopes, canvas.BLUE)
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
        _profile(ax, scale, table[k].to_numpy(), color, f"Factor {k}", shift, width)
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel("Loading")
    scale.label(ax)
    canvas.legend(ax, outside=True)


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
    _profile(ax, subject.predictors, values, canvas.BLUE)
    ax.axhline(1, linestyle="--", **canvas.GUIDE)
    ax.set_ylim(bottom=0)
    ax.set_ylabel(label)
    canvas.remark(ax, "above the dashed line: more important than average")
    subject.predictors.label(ax)


def _profile(
    ax: Axes,
    scale: PredictorScale,
    values: np.ndarray,
    color: str,
    label: str | None = None,
    shift: float = 0.0,
    width: float = 0.6,
) -> None:
    x = scale.positions
    if scale.named:
        ax.bar(x + shift, values, width, color=color, label=label)
    elif scale.curve:
        ax.plot(scale.broken(x), scale.broken(values), color=color, linewidth=1.1, label=label)
    else:
        ax.plot(
            x + shift, values, ".", color=color, markersize=5 if len(x) < 500 else 2, label=label
        )


def _band(ax: Axes, scale: PredictorScale, lower: np.ndarray, upper: np.ndarray) -> None:
    if scale.curve:
        x, lower, upper = map(scale.broken, (scale.positions, lower, upper))
        ax.fill_between(x, lower, upper, color=canvas.SKY, alpha=0.45, linewidth=0)
    else:
        ax.vlines(
            scale.positions, lower, upper, color=canvas.SKY, linewidth=2.5 if scale.named else 1
        )
