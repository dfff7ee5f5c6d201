"""Predictions with their intervals, and the warning about rows that lie grossly outside."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from contreg.formula import values_of
from contreg.formula.columns import aligned
from contreg.inference.variability import around
from contreg.results.arguments import check_choice
from contreg.results.labels import Labelled, by_response, in_columns
from contreg.results.predictor import Predictor, Targets
from contreg.studies import warn

Interval = Literal["prediction", "confidence"]
IntervalMethod = Literal["calibrated", "linear", "jackknife+", "cv+"]
_NAMED = 5  # rows, in the warning


class Predicted(NamedTuple):
    values: np.ndarray  # (m, q)
    index: pd.Index
    gross: np.ndarray  # (m,) whether the alarm rings


def targets_of(predictor: Predictor, new: Any) -> Targets:
    """New rows, or if there are none, those of the fit."""
    if new is None:
        return predictor.own_rows()
    X, index = predictor.design.matrix(new)
    X -= predictor.equation.x_mean
    return Targets(new, X, index, None)


def values_at(predictor: Predictor, targets: Targets) -> np.ndarray:
    """(m, q)"""
    return targets.centred @ predictor.equation.slopes + predictor.equation.y_mean


def predictions(predictor: Predictor, new: Any) -> Predicted:
    """Without a warning, and without holding the predictors of all new rows."""
    if new is None:
        targets = predictor.own_rows()
        return Predicted(values_at(predictor, targets), targets.index, _gross(predictor, targets))
    equation, alarm = predictor.equation, predictor.alarm
    width, q = equation.slopes.shape
    # A calibration has more columns than the formula's own, which are all that the alarm watches.
    probes = np.empty((0, 0)) if alarm is None else alarm.probes
    both = np.zeros((width, q + probes.shape[1]))
    both[:, :q], both[: len(probes), q:] = equation.slopes, probes
    values, index = predictor.design.times(new, equation.x_mean, both)
    gross = np.zeros(len(index), bool)
    if alarm is not None:
        gross = alarm.rings(values[:, q:], equation.x_mean[: len(probes)])
    return Predicted(values[:, :q] + equation.y_mean, index, gross)


def _gross(predictor: Predictor, targets: Targets) -> np.ndarray:
    if targets.data is None or (alarm := predictor.alarm) is None:
        return np.zeros(len(targets.index), bool)
    p = len(alarm.probes)
    return alarm.rings(targets.centred[:, :p] @ alarm.probes, predictor.equation.x_mean[:p])


def _warn_of(gross: np.ndarray, index: pd.Index) -> None:
    """Give one warning for all the rows of a mask, if there are any."""
    if not gross.any():
        return
    rows = np.flatnonzero(gross)
    names = ", ".join(f"{name!s:.40}" for name in index[rows[:_NAMED]])
    note = (
        f"Far outside the training data: {len(rows):,} of {len(index):,} rows "
        f"({names}{', ...' if len(rows) > _NAMED else ''}). Do not trust their predictions. "
        "Check their units and columns, and see diagnostics(new)."
    )
    warn([note])


def predict(predictor: Predictor, new: Any) -> Labelled:
    values, index, gross = predictions(predictor, new)
    _warn_of(gross, index)
    return by_response(values, index, predictor.design.responses)


def predict_with_interval(
    predictor: Predictor, new: Any, interval: str, level: float, method: str, weights: Any
) -> pd.DataFrame:
    check_choice("interval", interval, Interval)
    check_choice("method", method, IntervalMethod)
    targets = targets_of(predictor, new)
    fit, weights = values_at(predictor, targets), weights_of(predictor, targets, weights)
    targets = replace(targets, weights=weights if interval == "prediction" else None)
    if method == "calibrated":
        lower, upper = _calibrated_limits(predictor, targets, fit, level)
    else:
        lower, upper = predictor.limits(targets, fit, level, method)
    _warn_of(_gross(predictor, targets), targets.index)
    tables = {"fit": fit, "lower": lower, "upper": upper}
    return in_columns(tables, targets.index, predictor.design.responses)


def _calibrated_limits(
    predictor: Predictor, targets: Targets, fit: np.ndarray, level: float
) -> np.ndarray:
    band = predictor.band
    errors = np.sqrt(band.variances(targets.centred, targets.weights))
    limits = around(fit, errors, level, band.dof)
    if targets.weights is None and predictor.anchor is not None:
        return predictor.anchor.narrow(limits, targets.centred, fit, level)
    return limits


def weights_of(predictor: Predictor, targets: Targets, given: Any) -> np.ndarray:
    """(m,) as given, or else by the fit's own weight column, or else a typical training row's."""
    if given is None:
        own = targets.weights if targets.data is None else predictor.design.weights_of(targets.data)
        typical = np.full(len(targets.index), predictor.typical_weight)
        if own is None:
            return typical
        # A weight of 0 only keeps a row out of a fit, and says nothing about its noise.
        given = np.where((own == 0) | np.isnan(own), typical, own)
    if isinstance(given, str):
        if targets.data is None:
            raise ValueError(f"weights={given!r} is looked up in the new rows. Give those too.")
        given = values_of(given, targets.data)
    if not np.isscalar(given):
        given = aligned(given, targets.index, None, "weights")
    values = np.asarray(given)
    if values.dtype.kind not in "iuf" or not np.all((values > 0) & np.isfinite(values)):
        raise ValueError(
            "weights must be positive numbers, and finite, since they divide the noise variance. "
            "Give one for all rows, a column's name, or a Series or array with one for each."
        )
    return np.broadcast_to(values.astype(float), len(targets.index))
