"""Fit every view by ridge, and average the fits by their held-out errors.

Picking the best view gains little, since among a hundred the winner is partly lucky. Stacking
is erratic for the same reason. Weights that fall smoothly with the error are neither.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from contreg.calibration.expansion import Expansion
from contreg.calibration.views import Bank, View
from contreg.core.preparation import prepare
from contreg.core.problem import Problem
from contreg.core.projection import Projection
from contreg.core.threads import in_threads
from contreg.validation.closed_form import BestRidge, RidgeSearch

_STEEPEST = 5


@dataclass(frozen=True, eq=False)
class Member:
    """One fit of the average."""

    view: str
    part: tuple[int, int] | None  # the range of the channels, unless it has all of them
    msep: np.ndarray  # (q,) at its own minimum, and so too hopeful
    df: np.ndarray  # (q,)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The average, as one equation in the t columns of its expansion."""

    bank: Bank
    expansion: Expansion
    members: list[Member]
    weights: np.ndarray  # (M, q) each response's sum to 1
    x_mean: np.ndarray  # (t,)
    equation: np.ndarray  # (q, 1 + t) on centred rows
    base: np.ndarray  # (q, 1 + t) the same for the unshrunk terms alone

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(2, m, q) for predictors (m, p): by the average, and by the unshrunk terms alone."""
        both = np.vstack([self.equation, self.base])
        values = self.expansion.times(X, self.x_mean, both[:, 1:].T) + both[:, 0]
        return np.stack(np.hsplit(values, 2))


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """All that an ensemble may learn from."""

    X: np.ndarray  # (n, p)
    Y: np.ndarray  # (n, q)
    weights: np.ndarray | None  # (n,)
    units: np.ndarray | None  # (n,) codes of the rows that are left out together
    projection: Projection


@dataclass(frozen=True, eq=False)
class _ViewFits:
    view: View
    parts: list[tuple[int, int]]  # the whole comes first
    fits: list[BestRidge]  # their slopes are on the part, and then on what is beside it
    beside: list[np.ndarray]  # what each multiplied the other predictors by


def fit_ensemble(rows: TrainingRows, bank: Bank, nonlinear: bool) -> Ensemble:
    """Learn the kernels, each member's delta and the weights from these rows."""
    expansion = bank.expansion(rows.X, nonlinear)
    # A view mixes the columns and the projection mixes the rows, so either may come first.
    # The smallest delta is far above the rounding error, which so need not be measured.
    no_grain = np.zeros(expansion.width)
    problem = prepare(expansion(rows.X), rows.Y, rows.weights, rows.projection, grain=no_grain)
    search = RidgeSearch.of(problem.rows, rows.units)
    views = [*bank.views(problem), *bank.kernel_views(expansion)]
    found = list(in_threads(partial(_fit_view, problem, search), views))
    members = [
        Member(one.view.label, part if i else None, fit.msep, fit.df)
        for one in found
        for i, (part, fit) in enumerate(zip(one.parts, one.fits, strict=True))
    ]
    bounds = np.array([fit.bound for one in found for fit in one.fits])
    weights, units = _weights(bounds, sum(map(len, search.sets))), problem.units
    slopes, ends = np.zeros((problem.p, problem.q)), np.cumsum([len(one.fits) for one in found])
    for one, shares in zip(found, np.split(weights, ends[:-1]), strict=True):
        _add_slopes(slopes, one, shares)
    equation, base = units.equation(slopes.T), units.equation(0 * slopes.T)
    return Ensemble(bank, expansion, members, weights, units.x_mean, equation, base)


def _fit_view(problem: Problem, search: RidgeSearch, view: View) -> _ViewFits:
    rows, squares = problem.rows, problem.x_squares[view.beside]
    treated = rows.weigh(view.filter.apply(rows.Z.take(view.columns, axis=1)))
    others = rows.weigh(rows.Z[:, view.beside])
    parts, fits, beside = [(0, treated.shape[1]), *view.parts], [], []
    for start, stop in parts:
        Z, factors = treated[:, start:stop], np.empty(0)
        if len(squares):
            # They are in other units, so each gets the spread of the view's liveliest column.
            largest = np.einsum("ij,ij->j", Z, Z).max() or 1.0
            factors = np.sqrt(largest / np.where(squares > 0, squares, np.inf))
            Z = np.hstack([Z, others * factors])
        fits.append(search.best(Z))
        beside.append(factors)
    return _ViewFits(view, parts, fits, beside)


def _weights(errors: np.ndarray, count: int) -> np.ndarray:
    """A negative power of the squared errors (M, q), which come from so many rows or groups."""
    # The fewer those are, the more of a difference between two errors is chance.
    steepness = min(np.sqrt(count) / 2, _STEEPEST)
    errors = np.maximum(errors, np.finfo(float).tiny)
    weights = (errors.min(axis=0) / errors) ** steepness
    return weights / weights.sum(axis=0)


def _add_slopes(slopes: np.ndarray, found: _ViewFits, weights: np.ndarray) -> None:
    """Add a view's fits to the slopes (t, q). They are summed first, and so filtered only once."""
    view, on_view = found.view, np.zeros((found.parts[0][1], slopes.shape[1]))
    for (start, stop), fit, factors, weight in zip(
        found.parts, found.fits, found.beside, weights, strict=True
    ):
        weighted = fit.slopes * weight
        on_view[start:stop] += weighted[: stop - start]
        slopes[view.beside] += weighted[stop - start :] * factors[:, None]
    slopes[view.columns] += view.filter.back(on_view)
