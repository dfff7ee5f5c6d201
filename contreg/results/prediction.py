"""Predictions with their intervals, and their errors on a test set."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from contreg.formula import values_of
from contreg.formula.columns import aligned
from contreg.inference.variability import around
from contreg.results.arguments import check_choice
from contreg.results.labels import Labelled, by_response, in_columns, ratio
from contreg.results.predictor import Predictor, Targets

Interval = Literal["prediction", "confidence"]
IntervalMethod = Literal["calibrated", "linear", "jackknife+", "cv+"]


def targets_of(predictor: Predictor, new: Any) -> Targets:
    """New rows, or if there are none, those of the fit."""
    if new is None:
        return predictor.own_rows()
    X, index = predictor.design.matrix(new)
    X -= predictor.equation.x_mean
    return Targets(new, X, index, None)


def _values(predictor: Predictor, targets: Targets) -> np.ndarray:
    return targets.centred @ predictor.equation.slopes + predictor.equation.y_mean


def _predictions(predictor: Predictor, new: Any) -> tuple[np.ndarray, pd.Index]:
    """(m, q) and the rows' index, in bounded memory."""
    if new is None:
        targets = predictor.own_rows()
        return _values(predictor, targets), targets.index
    equation = predictor.equation
    values, index = predictor.design.times(new, equation.x_mean, equation.slopes)
    return values + equation.y_mean, index


def predict(predictor: Predictor, new: Any) -> Labelled:
    return by_response(*_predictions(predictor, new), predictor.design.responses)


def predict_with_interval(
    predictor: Predictor, new: Any, interval: str, level: float, method: str, weights: Any
) -> pd.DataFrame:
    check_choice("interval", interval, Interval)
    check_choice("method", method, IntervalMethod)
    targets = targets_of(predictor, new)
    fit, weights = _values(predictor, targets), weights_of(predictor, targets, weights)
    targets = replace(targets, weights=weights if interval == "prediction" else None)
    if method == "calibrated":
        lower, upper = _calibrated_limits(predictor, targets, fit, level)
    else:
        lower, upper = predictor.limits(targets, fit, level, method)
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


def evaluate(predictor: Predictor, test: Any) -> Labelled:
    observed = predictor.design.response(test)
    predicted = _predictions(predictor, test)[0]
    complete = ~np.isnan(observed + predicted).any(axis=1)
    if not complete.any():
        raise ValueError("The test set has no row with all predictors and responses present.")
    observed, predicted, n = observed[complete], predicted[complete], int(complete.sum())
    errors, deviations = predicted - observed, observed - observed.mean(axis=0)
    msep, variance = np.mean(errors**2, axis=0), np.mean(deviations**2, axis=0)
    covariance = np.mean(deviations * (predicted - predicted.mean(axis=0)), axis=0)
    figures = {
        "rmsep": np.sqrt(msep),
        "bias": errors.mean(axis=0),
        "slope": ratio(covariance, variance),
        "r2": 1 - ratio(msep, variance),
        "rpd": np.sqrt(ratio(variance * n, msep * (n - 1))),
        "nobs": np.full(len(msep), n),
    }
    values = np.array(list(figures.values()))
    return by_response(values, pd.Index(list(figures)), predictor.design.responses)
