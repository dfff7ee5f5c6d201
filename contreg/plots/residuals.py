"""Plots that show how well each row is fitted, and which rows stand out."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from contreg.plots import canvas, points
from contreg.plots.subject import Subject

_SMOOTHED = range(20, 2001)  # fewer rows show no trend, and more do not change it
_NAMED_OUTLIERS = 6


def prediction(subject: Subject, ax: Axes) -> None:
    """Cross-validated and fitted values against observed ones."""
    fit, observed = subject.fit, subject.observed
    held_out = fit.cv[subject.response].predictions.to_numpy()
    points.scatter(ax, observed, held_out, subject.colors, "cross-validated")
    ax.set(xlabel=f"Observed {subject.name}", ylabel=f"Predicted {subject.name}")
    if subject.colors is None:
        rows, fitted = points.visible(observed, held_out), subject.one(fit.fittedvalues)
        look = points.style(len(observed))
        look.update(linewidths=1, zorder=1.5, marker="+")
        ax.scatter(observed[rows], fitted[rows], color=canvas.ORANGE, label="fitted", **look)
        canvas.legend(ax)
    else:
        ax.set_ylabel(f"Cross-validated {subject.name}")
    ax.axline((observed[0], observed[0]), slope=1, **canvas.GUIDE)


def residuals(subject: Subject, ax: Axes) -> None:
    """Residuals against fitted values, with a lowess curve."""
    fitted, (values, label) = subject.one(subject.fit.fittedvalues), _residuals(subject)
    points.scatter(ax, fitted, values, subject.colors)
    rows = points.sample(len(fitted), _SMOOTHED[-1])
    if len(np.unique(fitted[rows])) in _SMOOTHED:
        from statsmodels.nonparametric.smoothers_lowess import lowess

        with np.errstate(all="ignore"):  # a neighbourhood of tied values has no width
            curve = lowess(values[rows], fitted[rows], delta=0.01 * np.ptp(fitted))
        ax.plot(*curve.T, color=canvas.RED if subject.colors is None else canvas.GREY, zorder=3)
    ax.axhline(0, **canvas.GUIDE)
    ax.set(xlabel=f"Fitted {subject.name}", ylabel=label)


def qq(subject: Subject, ax: Axes) -> None:
    """Residuals against normal quantiles, with a line through the quartiles."""
    from statsmodels.graphics.gofplots import ProbPlot, qqline

    values, label = _residuals(subject)
    quantiles = ProbPlot(values, a=0.5)
    x, y = quantiles.theoretical_quantiles, quantiles.sample_quantiles
    points.scatter(ax, x, y, None)
    qqline(ax, "q", x, y, quantiles.dist, fmt="-", **canvas.GUIDE)
    ax.set(xlabel="Normal quantile", ylabel=label + subject.of_response)


def outliers(subject: Subject, ax: Axes) -> None:
    """Each row's distance from the factors' space against its distance within it."""
    subject.require_factors()
    fit = subject.fit
    table = fit.diagnostics()
    x, x_limit = table["t2"].to_numpy(), table["t2_limit"].iloc[0]
    y, y_limit = table["q"].to_numpy(), table["q_limit"].iloc[0]
    label = "Q (distance from the factors)"
    if fit.scores.shape[1] >= fit.rank:  # the factors span the predictors, so every Q is 0
        column = f"studentized[{subject.response}]" if subject.several else "studentized"
        y, y_limit = np.abs(table[column].to_numpy()), 2.0
        label = f"Absolute studentized residual{subject.of_response}"
    points.scatter(ax, x, y, subject.colors)
    ax.axvline(x_limit, linestyle="--", **canvas.GUIDE)
    ax.axhline(y_limit, linestyle="--", **canvas.GUIDE)
    ax.set(xlabel="Hotelling's T² (distance within the factors)", ylabel=label)
    if len(x) <= points.MOST:
        canvas.remark(ax, "dashed: limits")
    with np.errstate(all="ignore"):
        excess = np.fmax(x / x_limit, y / y_limit)
    beyond = np.flatnonzero(excess > 1)
    worst = beyond[np.argsort(-excess[beyond])[:_NAMED_OUTLIERS]]
    canvas.name_points(ax, table.index[worst], np.column_stack([x[worst], y[worst]]))


def _residuals(subject: Subject) -> tuple[np.ndarray, str]:
    values, weights = subject.one(subject.fit.resid), subject.sample.weights
    if weights is None:
        return values, "Residual"
    return values * np.sqrt(weights), "Residual × √weight"
