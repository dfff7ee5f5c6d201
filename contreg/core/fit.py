"""The reported fit: one method at one setting, on all rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.method import Batch, Method
from contreg.core.methods.factors import project_out
from contreg.core.methods.grids import eta_of
from contreg.core.problem import Problem


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit in the units of the problem's Z, as K factors with uncorrelated scores.

    Ridge has no factors of its own. It gets the principal components of its fitted values, which
    for one response is the direction of its slopes.
    """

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
        if self.method.parameter == "delta":
            return float(self.method.values[0])
        return float(self.deltas[0]) if self.ncomp else np.nan

    @property
    def gamma(self) -> float:
        return self.method.gamma(self.delta, float(self.squares[0]) if self.ncomp else np.nan)

    @property
    def eta(self) -> float:
        # Least squares and PLS have their eta whatever the spectrum, which is costly to find.
        largest = self.problem.rough_spectrum.largest if 0 < abs(self.delta) < np.inf else 1.0
        return float(eta_of(np.array(self.delta), largest))

    @cached_property
    def scores(self) -> np.ndarray:
        """(n, K)"""
        return self.problem.Z @ self.directions.T

    @cached_property
    def loadings(self) -> np.ndarray:
        """(K, p) the regression of Z on each score."""
        return (self.scores.T * self.problem.weights) @ self.problem.Z / self.squares[:, None]

    @cached_property
    def fitted(self) -> np.ndarray:
        """(n, q), centred."""
        return self.problem.Z @ self.slopes

    @cached_property
    def residual_squares(self) -> np.ndarray:
        """(q,)"""
        return self.problem.weights @ (self.problem.Y - self.fitted) ** 2

    @cached_property
    def explained_squares(self) -> tuple[np.ndarray, np.ndarray]:
        """The sums of squares that each factor takes from Z (K,) and from each response (K, q)."""
        covariances = (self.scores.T * self.problem.weights) @ self.problem.Y
        of_y = self.y_loadings * (2 * covariances - self.y_loadings * self.squares[:, None])
        return self.squares * np.sum(self.loadings**2, axis=1), of_y

    def in_data_units(self) -> tuple[np.ndarray, np.ndarray]:
        """The slopes (p, q) and intercepts (q,) for the predictors as they came."""
        slopes = self.slopes / self.problem.x_scale[:, None]
        return slopes, self.problem.y_mean - self.problem.x_mean @ slopes


def fit(problem: Problem, method: Method, ncomp: int) -> Fit | None:
    """Fit `method`, which has a single value. None if `ncomp` exceeds the rank."""
    if ncomp == 0:
        nothing = np.empty((0, problem.p)), np.empty((0, problem.q)), np.empty(0), np.empty(0)
        return Fit(problem, method, 0, *nothing, np.zeros((problem.p, problem.q)))
    quick = None if problem.small else method.quick_factors(problem, ncomp)
    if quick is not None:
        (directions, loadings), deltas = quick, np.full(ncomp, np.inf)
        slopes = directions.T @ loadings
    elif ncomp > problem.spectrum.rank:
        return None
    else:
        path = method.path(Batch.of(problem), ncomp)
        fitted, deltas = path.fitted()[0, 0], np.array(path.deltas[0, 0])
        if method.has_factors:
            scores = _complete(path.vectors[0, 0, :, 0], problem.spectrum.lam)
        else:
            scores = np.linalg.svd(fitted, full_matrices=False)[2]
        loadings = path.loadings[0, 0] if method.has_factors else scores @ fitted.T
        directions, slopes = problem.spectrum.slopes(scores), problem.spectrum.slopes(fitted).T

    if method.deflates:  # the weights on the deflated predictors are the directions, orthogonalised
        lengths = np.abs(np.diag(np.linalg.qr(directions.T, mode="r")))
    else:
        lengths = np.linalg.norm(directions, axis=1)
    signed = np.where(loadings[:, :1] < 0, -1.0, 1.0) * lengths[:, None]
    return Fit(
        problem, method, ncomp, directions / signed, loadings * signed, lengths**-2, deltas, slopes
    )


def _complete(scores: np.ndarray, lam: np.ndarray) -> np.ndarray:
    """Once the responses are used up, go on with the principal components of what is left."""
    used = scores[scores.any(axis=1)]
    if len(used) == len(scores):
        return scores
    rest = project_out(np.diag(np.sqrt(lam))[None], used[None])[0]
    components = np.linalg.svd(rest)[2][: len(scores) - len(used)]
    return np.vstack([used, project_out(components[None], used[None])[0]])
