"""From the data's matrices to a problem: project, find what is only rounding error, and scale."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from contreg.core import rounding
from contreg.core.observations import Observations
from contreg.core.problem import Problem, Tally, noise_of
from contreg.core.projection import (
    Basis,
    Projection,
    centre,
    column_squares,
    removal_error,
    remove,
)
from contreg.core.rounding import EPS
from contreg.core.scaling import UNSCALED, Scaling
from contreg.core.units import Units

CENTRING = Projection()


def prepare(
    X: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray | None = None,
    projection: Projection = CENTRING,
    scaling: Scaling = UNSCALED,
    *,
    grain: np.ndarray | None = None,
    count: int | None = None,
    lightest: np.ndarray | None = None,
) -> Problem:
    """Make the problem of some rows.

    Parameters
    ----------
    X : (n, p) array
        Taken over and changed in place, so that large data is held only once.
    Y : (n, q) array
    weights : (n,) array, optional
        A row of weight 0 keeps its place, and has no say.
    projection, scaling
        Without an intercept nothing is centred, and scaling uses the root mean square.
    grain : (p,) array, optional
        The rounding error of each column's entries. By default it is read from their digits.
    count : int, optional
    lightest : (n,) array, optional
        If these rows stand for others: how many those are, and the smallest weight behind each.
    """
    every_weight = np.ones(len(X)) if weights is None else weights
    fitted = slice(None) if every_weight.all() else every_weight > 0
    lightest = np.where(every_weight > 0, every_weight if lightest is None else lightest, np.inf)
    tally = Tally(count or len(X), float(every_weight.sum()), float(lightest.min()))
    rounding.check_weights(every_weight[fitted])
    x_mean, x_squares, grain = _centre_predictors(X, weights, projection, tally, grain)

    aside, unshrunk = X[:, projection.aside], list(projection.unshrunk)
    noise = noise_of(x_squares[unshrunk], grain[unshrunk], tally.count, tally.mass)
    basis = Basis.of(projection.intercept, X[:, unshrunk], every_weight, noise)
    Q = basis.at(aside[:, : len(unshrunk)])
    x_parts = np.zeros((Q.shape[1], X.shape[1]))
    if projection.aside:
        X[:, projection.offsets] = 0.0
        x_parts = remove(X, Q, every_weight)
        X[:, unshrunk] = 0.0
        error = removal_error(basis, x_squares[unshrunk])
        grain = grain + error * np.sqrt(x_squares / tally.mass)
        x_squares = _zero_constants(X, column_squares(X, weights), grain, tally.mass)

    scaling = scaling.settle(X[fitted], x_squares)
    x_scale = scaling.divisors(x_squares / tally.divisor)
    if scaling.scales:
        X /= x_scale
    # The responses come last, by the same steps that serve for any others.
    nothing = np.empty(0)
    predictors = Problem(
        Observations(X, nothing, Q, every_weight, lightest),
        aside,
        tally,
        Units(projection, basis, x_mean, nothing, x_parts, nothing, x_scale),
        scaling,
        x_squares / x_scale**2,
        nothing,
        nothing,
        grain / x_scale,
    )
    return _with_responses(predictors, Y)


def with_responses(problem: Problem, Y: np.ndarray) -> Problem:
    """The same predictors, and what is factorised from them, with other responses (n, q)."""
    return replace(_with_responses(problem, Y), moments=None, twin=problem)


def _with_responses(problem: Problem, Y: np.ndarray) -> Problem:
    rows, units, projection = problem.rows, problem.units, problem.units.projection
    Y, weights = np.array(Y, dtype=float, order="F"), rows.given_weights
    mean, totals = _centre(Y, weights, projection, "Response")
    grain = EPS * np.abs(mean)
    squares = totals = _zero_constants(Y, totals, grain, problem.mass)
    parts = np.zeros((problem.projected, Y.shape[1]))
    if projection.aside:
        Y -= problem.aside[:, len(projection.unshrunk) :].sum(axis=1, keepdims=True)
        parts = remove(Y, rows.Q, rows.weights)
        squares = column_squares(Y, weights)
    return replace(
        problem,
        rows=replace(rows, Y=Y),
        units=replace(units, y_mean=mean, y_parts=parts),
        y_squares=squares,
        y_totals=totals,
    )


def _centre_predictors(
    X: np.ndarray,
    weights: np.ndarray | None,
    projection: Projection,
    tally: Tally,
    grain: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre X in place. Return each column's mean, sum of squares and rounding error."""
    precision: np.ndarray | float = 0.0
    if grain is None:  # centring destroys the digits that tell
        precision, grain = rounding.precision(X), np.zeros(X.shape[1])
        constants = rounding.disguised_constants(X)
        X[:, constants] = X[0, constants]
        X[:, rounding.disguised_zeros(X)] = 0.0
    mean, squares = _centre(X, weights, projection, "Predictor")
    grain = grain + EPS * np.abs(mean) + precision * np.hypot(mean, np.sqrt(squares / tally.mass))
    return mean, _zero_constants(X, squares, grain, tally.mass), grain


def _centre(
    A: np.ndarray, weights: np.ndarray | None, projection: Projection, what: str
) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore", invalid="ignore"):  # which the check reports
        if projection.intercept:
            mean, squares = centre(A, weights)
        else:
            mean, squares = np.zeros(A.shape[1]), column_squares(A, weights)
    mass = len(A) if weights is None else weights.sum()
    rounding.check_range(what, A, squares / mass, mean)
    return mean, squares


def _zero_constants(
    A: np.ndarray, squares: np.ndarray, grain: np.ndarray, mass: float
) -> np.ndarray:
    """Zero the columns that vary by no more than their rounding. Return the sums of squares."""
    constant = np.sqrt(squares / mass) <= 2 * grain
    A[:, constant] = 0.0
    return np.where(constant, 0.0, squares)
