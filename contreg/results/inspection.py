"""From a model's training data to its check, and to what that finds in the training rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.problem import Problem
from contreg.formula import Design
from contreg.formula.shapes import kernel_columns, shaped_columns
from contreg.inference.alarm import Alarm, make_alarm
from contreg.inference.check import Check, error_size, make_check, rows_to_learn_from
from contreg.inference.subspace import ColumnKinds, mostly_constant
from contreg.results.labels import ratio
from contreg.validation.study import Study


@dataclass(frozen=True, eq=False)
class Inspection:
    """A check, and the training rows as they look to a model that has not seen them."""

    check: Check
    rows: np.ndarray  # (s,) those that the check was learned from; any others are new to it
    distances: np.ndarray  # (s, 2)
    errors: np.ndarray  # (n, q) observed minus held out; NaN for a row that never was
    observed: np.ndarray  # (n, q)


def inspect(
    study: Study, design: Design, tested: np.ndarray, errors: np.ndarray, luck: float = 1.0
) -> Inspection:
    """`errors` (E, q) are the held-out ones of the rows `tested` (E,), which may repeat.

    Choosing by them has made their squares too small by the factor `luck`.
    """
    problem, units = study.problem, study.units
    weights, observed = problem.rows.weights, problem.observed
    rows = rows_to_learn_from(weights, problem.p)
    X = _centred(problem, rows) + problem.units.x_mean

    rounding = 1e-9 * np.abs(observed).max(axis=0) * np.sqrt(weights.max())
    weighted = problem.rows.weigh(errors, tested)[weights[tested] > 0]
    sigma = np.maximum(error_size(weighted) * np.sqrt(luck), rounding)
    check, distances = make_check(
        X,
        weights[rows],
        None if units is None else units[rows],
        _kinds(design, X),
        sigma,
        max(len(np.unique(tested)) - 1, 1),
    )
    sums = np.column_stack([np.bincount(tested, column, problem.n) for column in errors.T])
    means = ratio(sums, np.bincount(tested, minlength=problem.n)[:, None])
    return Inspection(check, rows, distances, means, observed)


def alarm_of(problem: Problem, design: Design) -> Alarm:
    weights = problem.rows.weights
    rows, counted = rows_to_learn_from(weights, problem.p), np.flatnonzero(weights)
    slabs = problem.rows.slabs(None if len(counted) == len(weights) else counted)
    return make_alarm(
        _centred(problem, slice(None) if len(rows) == len(weights) else rows),
        (_centred(problem, slab) for slab in slabs),
        problem.units.x_mean,
        kernel_columns(design),
    )


def _centred(problem: Problem, rows: slice | np.ndarray) -> np.ndarray:
    """Some rows of `Problem.centred`, without a copy of all."""
    units, X = problem.units, problem.rows.Z[rows]
    if problem.scaling.scales:
        X = X * units.x_scale
    if units.projection.aside:
        X = X + problem.rows.Q[rows] @ units.x_parts
        X[:, units.projection.aside] = problem.aside[rows]
    return X


def _kinds(design: Design, X: np.ndarray) -> ColumnKinds:
    shared = kernel_columns(design)
    return ColumnKinds((mostly_constant(X) | shaped_columns(design)) & ~shared, shared)
