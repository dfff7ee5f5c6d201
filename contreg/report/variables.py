"""Plots with a value for each predictor: points or bars for a few, a curve for a spectrum."""

from __future__ import annotations

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from contreg.report import canvas
from contreg.report.scales import PredictorScale
from contreg.report.subject import Subject

_CHEAP_BANDS = 500  # rows or predictors, whichever are fewer: intervals cost that many fits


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
        text = "95% intervals" + ": the variability of a biased estimator" * (
            not fit.is_least_squares
        )
        canvas.remark(
            ax, text if np.isfinite(lower).any() else "no degrees of freedom for intervals"
        )
    elif scale.named:
        ax.vlines(scale.positions, 0, slopes, color=canvas.PALE, zorder=1)
    if scale.named:
        ax.plot(scale.positions, slopes, "o", color=canvas.BLUE)
    else:
        _profile(ax, scale, slopes, canvas.BLUE)
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel(subject.slope_label)
    scale.label(ax)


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
    table = subject.fit.vip
    _profile(ax, subject.predictors, subject.one(table), canvas.BLUE)
    ax.axhline(1, linestyle="--", **canvas.GUIDE)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Variable importance (VIP)" + subject.of_response * (table.ndim > 1))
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
