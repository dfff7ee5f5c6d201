"""Plots that show how well each row is fitted, and which rows stand out."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from contreg.plots import canvas, legends, points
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
    errors = _weighted(subject, observed - held_out)
    if not subject.is_rounding_error(observed - held_out):
        points.name_rows(ax, subject.row_names, observed, held_out, points.gross_outliers(errors))


def residuals(subject: Subject, ax: Axes) -> None:
    """Residuals against fitted values, with a lowess curve."""
    fitted, (values, label) = subject.one(subject.fit.fittedvalues), _residuals(subject)
    points.scatter(ax, fitted, values, subject.colors)
    ax.axhline(0, **canvas.GUIDE)
    ax.set(xlabel=f"Fitted {subject.name}", ylabel=label)
    if subject.fits_exactly:
        canvas.remark(ax, _EXACT)
        return
    points.name_rows(ax, subject.row_names, fitted, values, points.gross_outliers(values))
    rows = points.sample(len(fitted), _SMOOTHED[-1])
    if len(np.unique(fitted[rows])) in _SMOOTHED:
        from statsmodels.nonparametric.smoothers_lowess import lowess

        with np.errstate(all="ignore"):  # a neighbourhood of tied values has no width
            curve = lowess(values[rows], fitted[rows], delta=0.01 * np.ptp(fitted))
        ax.plot(*curve.T, color=canvas.RED if subject.colors is None else canvas.GREY, zorder=3)


def qq(subject: Subject, ax: Axes) -> None:
    """Residuals against normal quantiles, with a line through the quartiles."""
    from statsmodels.graphics.gofplots import ProbPlot, qqline

    values, label = _residuals(subject)
    quantiles = ProbPlot(values, a=0.5)
    x, y = quantiles.theoretical_quantiles, quantiles.sample_quantiles
    points.scatter(ax, x, y, None)
    ax.set(xlabel="Normal quantile", ylabel=label + subject.of_response)
    if subject.fits_exactly:
        canvas.remark(ax, _EXACT)
        return
    qqline(ax, "q", x, y, quantiles.dist, fmt="-", **canvas.GUIDE)
    points.name_rows(ax, subject.row_names[np.argsort(values)], x, y, points.gross_outliers(y))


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
    canvas.remark(ax, "dashed: limits")
    with np.errstate(all="ignore"):
        excess = np.fmax(x / x_limit, y / y_limit)
    # A group of outliers inflates the limits, and can hide within them.
    robust = points.robust_excess(*fit.scores.to_numpy().T[:2])
    if np.any((robust > 1) & (excess <= 1)):
        canvas.remark(ax, "named within them: far out on a leading factor")
    points.name_rows(ax, table.index, x, y, points.worst_first(np.fmax(excess, robust)))


def _weighted(subject: Subject, errors: np.ndarray) -> np.ndarray:
    weights = subject.sample.weights
    return errors if weights is None else errors * np.sqrt(weights)


def _residuals(subject: Subject) -> tuple[np.ndarray, str]:
    label = "Residual" if subject.sample.weights is None else "Residual × √weight"
    return _weighted(subject, subject.one(subject.fit.resid)), label
