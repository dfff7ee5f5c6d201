"""Which rows a model should not be trusted on, and why."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.table import read
from contreg.results.arguments import check_share
from contreg.results.prediction import targets_of, values_at, weights_of
from contreg.results.predictor import Predictor, Targets

MISFIT = "large residual"
_REASONS = ("extreme predictors", "unfamiliar pattern", MISFIT)
_UNCHECKED = "not checked: missing value"


@dataclass(frozen=True, eq=False)
class Examined:
    """Some rows, as the check sees them."""

    targets: Targets
    weights: np.ndarray  # (m,)
    distances: np.ndarray  # (m, 2)
    residuals: np.ndarray | None  # (m, q); None if the rows came without responses
    held_out: np.ndarray | None  # the same, from fits that did not see the row


def predictors_of(predictor: Predictor, targets: Targets) -> np.ndarray:
    """(m, p) in the data's units, without the columns that a calibration adds."""
    p = predictor.design.right.width
    return targets.centred[:, :p] + predictor.equation.x_mean[:p]


def examine(predictor: Predictor, new: Any) -> Examined:
    check, design, targets = predictor.check, predictor.design, targets_of(predictor, new)
    distances = check.distances(predictors_of(predictor, targets))
    weights, predicted = weights_of(predictor, targets, None), values_at(predictor, targets)
    if new is None:
        own = predictor.inspection
        distances[own.rows] = own.distances
    if design.classes is not None:  # a label has no residual
        return Examined(targets, weights, distances, None, None)
    if new is None:
        return Examined(targets, weights, distances, own.observed - predicted, own.errors)
    if set(map(read(new).find, design.left.columns)) == {None}:
        return Examined(targets, weights, distances, None, None)
    residuals = design.response(new, may_lack_some=True) - predicted
    return Examined(targets, weights, distances, residuals, residuals)


def verdicts(predictor: Predictor, rows: Examined, level: float) -> pd.DataFrame:
    """Where a response is known, it and the predictors each get half the false alarms."""
    check_share("level", level, 0.95)
    check, half = predictor.check, 1 - np.sqrt(level)
    is_known: Any = np.zeros(len(rows.weights), bool)
    misfits = is_known
    of_responses = {}
    if rows.residuals is not None and rows.held_out is not None:
        # A training row that no fold tested can be judged only by its own residual.
        errors = np.where(np.isnan(rows.held_out), rows.residuals, rows.held_out)
        bounds = check.error_limits(half, rows.weights)
        is_known, misfits = ~np.isnan(errors).all(axis=1), (np.abs(errors) > bounds).any(axis=1)
        figures = {"resid": rows.residuals, "held_out": rows.held_out, "held_out_limit": bounds}
        of_responses = for_each_response(figures, predictor.design.responses)
    limits = check.distance_limits(np.where(is_known, half, 1 - level))
    failed = np.column_stack([rows.distances > limits, misfits])
    table = {
        "outlier": failed.any(axis=1),
        "reason": _reasons(failed, np.isnan(rows.distances[:, 1])),
        "score_distance": rows.distances[:, 0],
        "score_limit": limits[:, 0],
        "orthogonal_distance": rows.distances[:, 1],
        "orthogonal_limit": limits[:, 1],
    }
    # Without rows, pandas could not tell that the reasons are text, and Dask asks just that.
    return pd.DataFrame(table | of_responses, rows.targets.index).astype({"reason": "string"})


def _reasons(failed: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
    bits = 1 << np.arange(len(_REASONS))
    texts = [
        ", ".join(reason for reason, bit in zip(_REASONS, bits, strict=True) if code & bit)
        for code in range(1 << len(_REASONS))
    ]
    return np.array([*texts, _UNCHECKED], object)[np.where(is_missing, -1, failed @ bits)]


def for_each_response(
    figures: Mapping[str, np.ndarray], responses: pd.Index
) -> dict[str, np.ndarray]:
    """Columns of named values (m, q), which for several responses are like ``resid[name]``."""
    return {
        figure if len(responses) == 1 else f"{figure}[{response}]": column
        for figure, values in figures.items()
        for response, column in zip(responses, values.T, strict=True)
    }
