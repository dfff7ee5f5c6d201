"""Maps in the plane of two factors: of the rows, of the predictors, and of both."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from contreg.plots import canvas, naming, points
from contreg.plots.subject import Subject

_ARROWS = 8
_NAMED = 24  # variables of one kind whose names fit in the circle
_APART = 12  # degrees


def scores(subject: Subject, ax: Axes) -> None:
    """The rows on two factors, or the response against a single one."""
    table = subject.fit.scores
    factors = subject.factors(table.shape[1], 2)
    if len(factors) == 1:
        x, y = table[factors[0]].to_numpy(), subject.observed
        ax.set(xlabel=_titles(subject, factors)[0], ylabel=subject.name)
    else:
        x, y = table[_plane(subject, ax)].to_numpy().T
    points.scatter(ax, x, y, subject.colors)
    _name_outliers(subject, ax, x, y)


def biplot(subject: Subject, ax: Axes) -> None:
    """The scores, with arrows for the predictors that the two factors move most.

    The scores have unit variance and the arrows carry the rest, so that an inner product is in
    proportion to the two factors' part of a row's value.
    """
    pair = _plane(subject, ax)
    rows = subject.fit.scores[pair].to_numpy()
    spread = np.sqrt(np.average(rows**2, axis=0, weights=subject.sample.weights))
    rows, tips = rows / spread, subject.fit.loadings[pair].to_numpy() * spread
    lengths = np.hypot(*tips.T)
    tips *= 0.9 * np.hypot(*rows.T).max() / lengths.max()
    shown = np.argsort(-lengths) if subject.predictors.named else _distinct(tips)
    shown = shown[lengths[shown] > 0]  # unshrunk terms and offsets take no part in the factors
    x, y = rows.T
    points.scatter(ax, x, y, subject.colors)
    color = canvas.RED if subject.colors is None else canvas.BLACK
    for tip in tips[shown]:
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": color, "shrinkA": 0})
    ax.update_datalim(1.1 * tips[shown])
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    naming.name_points(ax, subject.sample.predictors[shown], tips[shown], color)
    part = f"; {len(shown)} of {len(tips):,} predictors" if len(shown) < len(tips) else ""
    canvas.remark(ax, f"scores per SD{part}")
    _name_outliers(subject, ax, x, y)


def _name_outliers(subject: Subject, ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Classes are meant to lie apart, so a row is measured from the middle of its own."""
    study, places = subject.fit.analysis.study, pd.DataFrame({"x": x, "y": y})
    if study.classifies:
        places -= places.groupby(subject.fit.analysis.frame.Y.argmax(axis=1)).transform("median")
    points.name_rows(ax, subject.row_names, x, y, points.gross_outliers(*places.to_numpy().T))


def _distinct(tips: np.ndarray) -> np.ndarray:
    """The longest arrows that point different ways. Neighbours in a spectrum rarely do."""
    arrows = tips @ [1, 1j]
    lengths = np.abs(arrows)
    shown: list[np.intp] = []
    while len(shown) < _ARROWS and lengths.any():
        shown.append(np.argmax(lengths))
        lengths[np.abs(np.angle(arrows / arrows[shown[-1]], deg=True)) < _APART] = 0
    return np.array(shown)


def correlation(subject: Subject, ax: Axes) -> None:
    """Each variable's correlations with two factors. On the circle, they explain all of it."""
    fit, sample, scale, pair = subject.fit, subject.sample, subject.predictors, _plane(subject, ax)
    problem, rows = fit.analysis.problem, fit.analysis.fit.scores[:, np.subtract(pair, 1)]
    weights, Y = problem.rows.weights, problem.centred()[1]
    lengths = np.sqrt(weights @ rows**2)
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant has no correlation
        of_x = (
            fit.loadings[pair].to_numpy()
            * lengths
            / np.sqrt(fit.analysis.problem.x_squares)[:, None]
        )
        of_y = (Y.T * weights) @ rows / lengths / np.sqrt(weights @ Y**2)[:, None]
    for radius, dashes in [(1, "-"), (0.5**0.5, "--")]:
        ax.add_patch(Circle((0, 0), radius, fill=False, linestyle=dashes, **canvas.GUIDE))
    ax.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), aspect="equal")
    ax.set(xlabel=f"Correlation with factor {pair[0]}", ylabel=f"Correlation with factor {pair[1]}")
    if scale.spectrum:
        x, y = of_x[scale.channels].T
        dots = ax.scatter(x, y, c=scale.positions[scale.channels], cmap="viridis", s=10, zorder=2)
        ax.figure.colorbar(dots, ax=ax, label=scale.title)
    if len(scale.others):
        ax.scatter(*of_x[scale.others].T, color=canvas.BLUE, **points.style(len(scale.others)))
    ax.scatter(*of_y.T, color=canvas.RED, marker="D", zorder=3)
    named = scale.others if len(scale.others) <= _NAMED else scale.others[:0]
    names = [*sample.responses[:_NAMED], *sample.predictors[named]]
    naming.name_points(ax, names, np.vstack([of_y[:_NAMED], of_x[named]]))
    canvas.remark(ax, "circles: 50% and 100% explained; diamonds: responses")


def _plane(subject: Subject, ax: Axes) -> list[int]:
    """Label the axes with two factors, and return those."""
    available = len(subject.fit.explained)
    pair = subject.factors(available, 2)
    if available < 2:
        raise ValueError(
            "This plot needs 2 factors, and the model has 1. Use plot('scores') or "
            "plot('loadings'), or a model with more, such as cr(..., ncomp=2)."
        )
    if len(pair) != 2:
        raise ValueError(
            f"factors={subject.options.factors!r} must name 2 factors, such as (1, 2)."
        )
    ax.axhline(0, **canvas.FAINT)
    ax.axvline(0, **canvas.FAINT)
    x_title, y_title = _titles(subject, pair)
    ax.set(xlabel=x_title, ylabel=y_title)
    return pair


def _titles(subject: Subject, factors: list[int]) -> list[str]:
    shares = np.diff(subject.fit.explained.iloc[:, 0], prepend=0)
    return [f"Factor {k} ({shares[k - 1]:.3g}% of the predictors)" for k in factors]
