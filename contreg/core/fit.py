"""The reported fit: one method at one setting, on all rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.method import Batch, Method
from contreg.core.parameter import eta_of
from contreg.core.problem import Problem
from contreg.core.refit import routes
from contreg.core.spectrum import ambiguous_blocks


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit in the units of the problem's Z and Y, as K factors with uncorrelated scores."""

    problem: Problem
    method: Method  # at a single value
    ncomp: int
    directions: np.ndarray  # (K, p) scores = Z @ directions.T
    y_loadings: np.ndarray  # (K, q) fitted values = scores @ y_loadings
    squares: np.ndarray  # (K,) each score's weighted sum of squares
    deltas: np.ndarray  # (ncomp,) NaN for a factor that has none
    slopes: np.ndarray  # (p, q)

    @property
    def delta(self) -> float:
        """The fixed ridge constant, or else the first factor's."""
        if self.method.held_delta is not None:
            return self.method.held_delta
        return float(self.deltas[0]) if self.ncomp else np.nan

    @property
    def gamma(self) -> float:
        return self.method.gamma(self.delta, float(self.squares[0]) if self.ncomp else np.nan)

    @property
    def eta(self) -> float:
        # Least squares and PLS have their eta whatever the spectrum, which is costly to find.
        largest = self.problem.rough_spectrum.largest if 0 < abs(self.delta) < np.inf else 1.0
        return float(eta_of(np.array(self.delta), largest))

    @property
    def equation(self) -> np.ndarray:
        """(q, 1 + p) the prediction at the predictors' mean, and the slopes in the data's units."""
        return self.problem.units.equation(self.slopes.T)

    @property
    def params(self) -> np.ndarray:
        """(terms, q) the intercept, if there is one, and the slopes in the data's units."""
        return self.problem.units.params(self.slopes.T).T

    @property
    def rotations(self) -> np.ndarray:
        """(K, p) the directions that give the scores from centred rows in the data's units."""
        return self.problem.units.changes(self.directions)[:, 1:]

    @cached_property
    def scores(self) -> np.ndarray:
        """(n, K)"""
        return self.problem.rows.Z @ self.directions.T

    @cached_property
    def loadings(self) -> np.ndarray:
        """(K, p) the regression of Z on each score."""
        return self.problem.rows.products(self.scores) / self.squares[:, None]

    @cached_property
    def fitted(self) -> np.ndarray:
        """(n, q) what the factors add to the zero-factor model."""
        return self.problem.rows.Z @ self.slopes

    @property
    def residuals(self) -> np.ndarray:
        """(n, q)"""
        return self.problem.rows.Y - self.fitted

    @cached_property
    def residual_squares(self) -> np.ndarray:
        """(q,)"""
        return self.problem.rows.weights @ self.residuals**2

    @cached_property
    def explained_squares(self) -> tuple[np.ndarray, np.ndarray]:
        """The sums of squares that each factor takes from Z (K,) and from each response (K, q)."""
        rows = self.problem.rows
        covariances = (self.scores.T * rows.weights) @ rows.Y
        of_y = self.y_loadings * (2 * covariances - self.y_loadings * self.squares[:, None])
        return self.squares * np.sum(self.loadings**2, axis=1), of_y

    def on_axes(self, y: np.ndarray | None = None) -> np.ndarray:
        """The fitted values (B, q, r) for responses y (B, q, r), by default the fit's own."""
        batch = Batch.of(self.problem, y)
        if not self.ncomp:
            return np.zeros_like(batch.y)
        return self.method.fits(batch, self.ncomp).fitted()[:, 0]

    @cached_property
    def is_projection(self) -> bool:
        """Whether the fit is least squares, by whatever route it got there."""
        if not self.ncomp:
            return not self.problem.max_rank
        # Least squares leaves residuals at right angles to every predictor. That is a cheap test.
        problem = self.problem
        sizes = np.sqrt(np.outer(problem.y_squares, problem.x_squares))
        if np.any(np.abs(problem.rows.products(self.residuals)) > 1e-4 * sizes):
            return False
        # The responses at hand may be reproduced by luck, so others near them are tried as well.
        y = self.problem.spectrum.y
        size = np.linalg.norm(y, axis=1, keepdims=True)
        probes = np.stack([y, y + 1e-2 * size * np.random.default_rng(0).normal(size=y.shape)])
        return bool(np.all(np.abs(self.on_axes(probes) - probes) <= 1e-11 * size))

    @property
    def is_arbitrary(self) -> bool:
        """Whether another choice among tied axes, which is just as valid, gives another fit."""
        # Up to PLS, a direction follows the responses, and ties do not matter.
        if not self.ncomp or self.gamma <= 1:
            return False
        spectrum, rng = self.problem.spectrum, np.random.default_rng(0)
        blocks = ambiguous_blocks(spectrum.lam, spectrum.y)
        if not blocks:
            return False
        turns = np.tile(np.eye(spectrum.rank), (3, 1, 1))
        for block in blocks:
            turn = np.linalg.qr(rng.normal(size=(len(block),) * 2))[0]
            turns[np.ix_(np.array([1, 2]), block, block)] = [turn, -turn]
        fits = self.on_axes(spectrum.y @ turns) @ turns.mT
        return bool(np.ptp(fits, axis=0).max() > 1e-6 * np.linalg.norm(spectrum.y))


def fit(problem: Problem, method: Method, ncomp: int) -> Fit | None:
    """Fit `method`, which has a single value. None if `ncomp` exceeds the rank."""
    if ncomp == 0:
        nothing = np.empty((0, problem.p)), np.empty((0, problem.q)), np.empty(0), np.empty(0)
        return Fit(problem, method, 0, *nothing, np.zeros((problem.p, problem.q)))
    if ncomp > problem.max_rank:
        return None
    quick = routes.quick_factors(problem, method, ncomp)
    if quick is not None:
        (directions, loadings), deltas = quick, np.full(ncomp, np.inf)
        slopes = directions.T @ loadings
    elif ncomp > problem.spectrum.rank:
        return None
    else:
        spectrum, path = problem.spectrum, method.fits(Batch.of(problem), ncomp)
        scores, loadings = method.factors(path, spectrum.lam)
        directions, slopes = spectrum.slopes(scores), spectrum.slopes(path.fitted()[0, 0]).T
        deltas = np.array(path.deltas[0, 0])

    if method.deflates:  # the weights on the deflated predictors are the directions, orthogonalised
        lengths = np.abs(np.diag(np.linalg.qr(directions.T, mode="r")))
    else:
        lengths = np.linalg.norm(directions, axis=1)
    # A factor rises with the first response that it has any bearing on.
    sizes = np.abs(loadings) / np.sqrt(np.where(problem.y_squares > 0, problem.y_squares, np.inf))
    first = np.argmax(sizes > 1e-8 * sizes.max(axis=1, keepdims=True), axis=1, keepdims=True)
    signed = np.where(np.take_along_axis(loadings, first, axis=1) < 0, -1.0, 1.0) * lengths[:, None]
    return Fit(
        problem, method, ncomp, directions / signed, loadings * signed, lengths**-2, deltas, slopes
    )
