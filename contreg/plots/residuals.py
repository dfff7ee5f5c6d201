"""Plots that show how well each row is fitted, and which rows stand out."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from contreg.plots import canvas, checks, legends, points
from contreg.plots.scales import number
from contreg.plots.subject import Subject

_SMOOTHED = range(20, 2001)  # fewer rows show no trend, and more do not change it
_EXACT = "the residuals are only rounding error"


def prediction(subject: Subject, ax: Axes) -> None:
    """Cross-validated and fitted values against observed ones."""
    fit, observed = subject.fit, subject.observed
    validation = fit.cv[subject.response]
    held_out, (rmsep, _, q2) = validation.predictions.to_numpy(), validation.chosen
    gain = f", Q² = {number(q2)}" if np.isfinite(q2) else ""
    canvas.remark(ax, f"cross-validated: RMSEP = {number(rmsep)}{gain}")
    points.scatter(ax, observed, held_out, subject.colors, "cross-validated")
    ax.set(xlabel=f"Observed {subject.name}", ylabel=f"Predicted {subject.name}")
    if subject.colors is None:
        rows, fitted = (
            points.visible(observed, held_out, held_out - observed),
            subject.one(fit.fittedvalues),
        )
        look = points.style(len(observed))
        look.update(linewidths=1, zorder=1.5, marker="+")
        ax.scatter(observed[rows], fitted[rows], color=canvas.ORANGE, label="fitted", **look)
        legends.legend(ax)
    else:
        ax.set_ylabel(f"Cross-validated {subject.name}")
    ax.axline((observed[0], observed[0]), slope=1, **canvas.GUIDE)
    checks.add_test_set(checks.Trial(fit, subject.options), ax)
    errors = _weighted(subject, observed - held_out)
    if not subject.is_rounding_error(observed - held_out):
        points.name_rows(ax, subject.row_names, observed, held_out, points.gross_outliers(errors))


def residuals(subject: Subject, ax: Axes) -> None:
    """Held-out residuals against their predictions, with a lowess curve."""
    fitted, values, label = _held_out(subject)
    points.scatter(ax, fitted, values, subject.colors)
    ax.axhline(0, **canvas.GUIDE)
    ax.set(xlabel=f"Predicted {subject.name}", ylabel=label)
    if subject.is_rounding_error(subject.observed - fitted):
        canvas.remark(ax, _EXACT)
        return
    points.name_rows(ax, subject.row_names, fitted, values, points.gross_outliers(values))
    tested = np.flatnonzero(~np.isnan(fitted))
    rows = tested[points.sample(len(tested), _SMOOTHED[-1])]
    if len(np.unique(fitted[rows])) in _SMOOTHED:
        from statsmodels.nonparametric.smoothers_lowess import lowess

        with np.errstate(all="ignore"):  # a neighbourhood of tied values has no width
            curve = lowess(values[rows], fitted[rows], delta=0.01 * np.ptp(fitted))
        ax.plot(*curve.T, color=canvas.RED if subject.colors is None else canvas.GREY, zorder=3)


def qq(subject: Subject, ax: Axes) -> None:
    """Held-out residuals against normal quantiles, with a line through the quartiles."""
    from statsmodels.graphics.gofplots import ProbPlot, qqline

    fitted, values, label = _held_out(subject)
    names, values = subject.row_names[~np.isnan(values)], values[~np.isnan(values)]
    quantiles = ProbPlot(values, a=0.5)
    x, y = quantiles.theoretical_quantiles, quantiles.sample_quantiles
    points.scatter(ax, x, y, None)
    ax.set(xlabel="Normal quantile", ylabel=label + subject.of_response)
    if subject.is_rounding_error(subject.observed - fitted):
        canvas.remark(ax, _EXACT)
        return
    qqline(ax, "q", x, y, quantiles.dist, fmt="-", **canvas.GUIDE)
    points.name_rows(ax, names[np.argsort(values)], x, y, points.gross_outliers(y))


def _weighted(subject: Subject, errors: np.ndarray) -> np.ndarray:
    weights = subject.sample.weights
    return errors if weights is None else errors * np.sqrt(weights)


def _held_out(subject: Subject) -> tuple[np.ndarray, np.ndarray, str]:
    """Predictions, residuals and their name. A fit may pass right through its own worst row."""
    predicted = subject.one(subject.fit.cv.predictions)
    label = "Held-out residual" if subject.sample.weights is None else "Held-out residual × √weight"
    return predicted, _weighted(subject, subject.observed - predicted), label
