"""Plots of a model in routine use: a test set, the rows that it refuses, and why it does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contreg.calibration.expansion import ExpandedDesign
from contreg.plots import canvas, legends, points, profiles
from contreg.plots.scales import PredictorScale, number
from contreg.plots.subject import PlotOptions, Subject, response_among
from contreg.results import evaluation, verdicts
from contreg.results.model import Model, predictor_of
from contreg.results.predictor import Predictor

_LEVEL = 0.95
_WIDE = 20  # times the limit, from which an axis is logarithmic beyond that
_RING: dict[str, Any] = {"s": 110, "facecolors": "none", "edgecolors": "black", "linewidths": 0.8}
_NEW: dict[str, Any] = {"color": canvas.RED, "marker": "D", "label": "new"}


@dataclass(frozen=True)
class Trial:
    """A model, and the rows that it is shown. `subject` has its training rows, if it keeps any."""

    model: Model
    options: PlotOptions
    subject: Subject | None = None

    @property
    def predictor(self) -> Predictor:
        return predictor_of(self.model)

    @cached_property
    def response(self) -> str:
        return response_among(self.predictor.design.responses, self.options.response)

    @property
    def column(self) -> int:
        return list(self.predictor.design.responses).index(self.response)

    def judged(self, new: Any) -> tuple[verdicts.Examined, pd.DataFrame]:
        rows = verdicts.examine(self.predictor, new)
        if np.isnan(rows.distances).all():
            raise ValueError("new has no row with all predictors present, so nothing is drawn.")
        return rows, verdicts.verdicts(self.predictor, rows, _LEVEL)


def add_test_set(trial: Trial, ax: Axes) -> None:
    """The new rows' predictions against their responses, if there are new rows."""
    if (new := trial.options.new) is None:
        return
    figures = pd.DataFrame(trial.model.evaluate(new))[trial.response]
    canvas.remark(ax, f"new: RMSEP = {number(figures['rmsep'])}, bias = {number(figures['bias'])}")
    pairs = evaluation.complete_pairs(trial.predictor, new)
    _scatter_new(ax, *(values[:, trial.column] for values in pairs))
    ax.set_ylabel(f"Predicted {canvas.plain(trial.response)}")


def prediction(trial: Trial, ax: Axes) -> None:
    """Of a model that has no training rows to show."""
    add_test_set(trial, ax)
    middle = trial.predictor.equation.y_mean[trial.column]
    ax.axline((middle, middle), slope=1, **canvas.GUIDE)
    ax.set_xlabel(f"Observed {canvas.plain(trial.response)}")


def _scatter_new(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    rows = points.visible(x, y)
    ax.scatter(x[rows], y[rows], **_NEW, **points.style(len(x)))
    legends.legend(ax)


def outliers(trial: Trial, ax: Axes) -> None:
    """Each row's distance from the principal axes against its distance along them."""
    new, subject = trial.options.new, trial.subject
    rows, table = trial.judged(new)
    check = trial.predictor.check
    x_limit, y_limit = table["score_limit"].min(), table["orthogonal_limit"].min()
    # Where the axes span the predictors, no row is away from them.
    is_flat = check.is_complete and not np.any(rows.distances[:, 1] > y_limit)
    shows_errors = is_flat and rows.held_out is not None
    label = "Orthogonal distance (from the principal axes)"
    if shows_errors:
        y_limit = check.error_limits(1 - np.sqrt(_LEVEL), np.ones(1))[0, trial.column]
        y_limit /= check.sigma[trial.column]
        label = f"Absolute held-out residual of {canvas.plain(trial.response)} (SD)"
    elif is_flat:
        y_limit, label = np.inf, "Row, counted from 1"

    def places(rows: verdicts.Examined) -> tuple[np.ndarray, np.ndarray]:
        x, y = rows.distances.T
        if shows_errors and rows.held_out is not None:
            y = np.abs(rows.held_out / check.sigma)[:, trial.column] * np.sqrt(rows.weights)
        elif is_flat:
            y = np.arange(1.0, len(x) + 1)
        return x, y

    x, y = places(rows)
    if subject is not None:
        own = (x, y) if new is None else places(trial.judged(None)[0])
        points.scatter(ax, *own, subject.colors, None if new is None else "training, held out")
    if new is not None:
        _scatter_new(ax, x, y)
    misfits = table["reason"].str.contains(verdicts.MISFIT).to_numpy()
    if misfits.any() and not shows_errors:
        ax.scatter(x[misfits][: points.MOST], y[misfits][: points.MOST], **_RING)
        canvas.remark(ax, f"ringed: {verdicts.MISFIT}")
    ax.axvline(x_limit, linestyle="--", **canvas.GUIDE)
    if np.isfinite(y_limit):
        ax.axhline(y_limit, linestyle="--", **canvas.GUIDE)
    ax.set(xlabel="Score distance (along the principal axes)", ylabel=label)
    canvas.remark(ax, f"dashed: limits, which {_LEVEL:.0%} of ordinary rows pass")
    for values, limit, axis in [(x, x_limit, "x"), (y, y_limit, "y")]:
        if np.any(values > _WIDE * limit):
            top, straight = 3 * np.nanmax(values), 10 ** np.ceil(np.log10(limit))
            getattr(ax, f"set_{axis}scale")("symlog", linthresh=straight)
            ax.set(**{f"{axis}lim": (-0.05 * straight, top)})
    excess = np.where(table["outlier"], 1 + np.fmax(x / x_limit, y / y_limit), 0)
    points.name_rows(ax, table.index, x, y, points.worst_first(excess))


def contributions(trial: Trial, ax: Axes) -> None:
    """How much of one row's distance would go if a single predictor were put right."""
    rows, table = trial.judged(trial.options.new)
    limits = table[["score_limit", "orthogonal_limit"]].to_numpy()
    i = _position(table.index, trial.options.row, np.max(rows.distances / limits, axis=1))
    X = verdicts.predictors_of(trial.predictor, rows.targets)
    shares = trial.predictor.check.contributions(X[i], limits[i])
    design = trial.predictor.design
    design = design.plain if isinstance(design, ExpandedDesign) else design
    scale = PredictorScale(design.predictors, design.axis)
    profiles.profile(ax, scale, 100 * shares, canvas.BLUE)
    canvas.remark(
        ax, f"row {canvas.plain(table.index[i])}: {table['reason'].iloc[i] or 'in order'}"
    )
    if not scale.named:
        canvas.remark(ax, f"largest: {canvas.plain(design.predictors[shares.argmax()])}")
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Share of the squared distance (%)")
    scale.label(ax)


def _position(index: pd.Index, label: Any, excess: np.ndarray) -> int:
    """That of the row with this label, or else of the furthest. So too among equal labels."""
    if label is not None:
        excess = np.where(index.isin([label]), excess, np.nan)
    if np.isnan(excess).all():
        raise ValueError(
            f"row={label!r} is not the label of a complete row. Give one from the index of new, "
            "or leave it out for the furthest row."
        )
    return int(np.nanargmax(excess))


KINDS: dict[str, tuple[Callable[[Trial, Axes], None], set[str]]] = {
    "outliers": (outliers, {"response", "color", "new"}),
    "contributions": (contributions, {"new", "row"}),
}


def plot(model: Model, kind: str, ax: Axes | None, options: PlotOptions) -> Axes:
    """For a model without training rows."""
    kinds = {"prediction": (prediction, {"response", "new"}), **KINDS}
    if not isinstance(kind, str) or kind not in kinds:
        raise ValueError(
            f"kind={kind!r} is not a plot of a model without its training rows. "
            f"Choose from {', '.join(kinds)}."
        )
    if options.new is None:
        raise ValueError("A loaded model holds no training rows. Give the rows to draw: new=.")
    draw, takes = kinds[kind]
    options.check(kind, takes)
    with canvas.axes(ax) as ax:
        draw(Trial(model, options), ax)
    return ax
