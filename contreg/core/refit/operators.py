"""Products with the training sets' S, in whichever form is cheapest for the shape at hand."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from contreg.core.methods.factors import combine
from contreg.core.refit.job import Job
from contreg.core.spectrum import EPS, times

Multiply = Callable[[np.ndarray], np.ndarray]
# multiply, then Y'WZ (B, q, m), the means (B, m), and a function that gives diag(S) (B, m)
Parts = tuple[Multiply, np.ndarray, np.ndarray, Callable[[], np.ndarray]]


class Operator(NamedTuple):
    """B training sets of features of width m."""

    multiply: Multiply  # (B, m) -> (B, m), by each set's unscaled S
    cross: np.ndarray  # (B, q, m) Y'WZ
    mean: np.ndarray  # (B, m)
    stretch: np.ndarray | None  # (B, m) one over each feature's scale
    size: np.ndarray | float  # (B,) the rounding error of a product is eps times this


class Products:
    """Chooses the features and the form of product for a job."""

    def __init__(self, job: Job) -> None:
        self.job, self.problem = job, job.problem
        n, p = self.problem.n, self.problem.p
        # A pass over the data takes as long as a dozen columns of a large matrix product.
        worth_squaring = 4 * job.ncomp * (len(job.splits) + 12) > min(n, p)
        self.squeezed = worth_squaring and p > n and not job.rescale
        self.features = self._square_root() if self.squeezed else self.problem.Z
        width, tested = self.features.shape[1], int(job.splits.sizes.max())
        self.elements = 2 * job.ncomp * width * self.problem.q + tested * width * job.predicts
        if not (worth_squaring and width <= n and job.splits.trains is None):
            self._parts, self.elements = self._by_rows, (self.elements + 2 * n) // 16
        elif tested > width:
            self._parts, self.elements = self._by_moments, self.elements + width**2
        else:
            self._parts, self.elements = self._by_downdate, self.elements // 4 + tested * width
        if not job.predicts:
            self.elements += job.ncomp * self.problem.q * p // 4

    def _square_root(self) -> np.ndarray:
        """n features with the same inner products as the p predictors."""
        kernel = self.problem.kernel.copy()
        size = np.trace(kernel)
        # A constant feature fills the null direction that centring made, and each training set
        # centres it away. A shift at the level of rounding covers repeated rows.
        kernel += self.problem.intercept * size / len(kernel) ** 2
        kernel[np.diag_indices_from(kernel)] += 2 * EPS * size
        try:
            root = np.linalg.cholesky(kernel)
        except np.linalg.LinAlgError:
            self.squeezed = False
            return self.problem.Z
        self._root = root
        return root - self.problem.intercept * (self.problem.weights @ root) / self.problem.mass

    def lift(self, slopes: np.ndarray) -> np.ndarray:
        """From slopes on the features (..., m) to slopes on Z (..., p)."""
        if not self.squeezed:
            return slopes
        return times(times(slopes, self._inverse_root), self.problem.Z)

    @cached_property
    def _inverse_root(self) -> np.ndarray:
        return np.linalg.inv(self._root)

    def operator(self, folds: np.ndarray) -> Operator:
        multiply, cross, mean, diagonal = self._parts(folds)
        whole = self.problem.x_squares
        if not self.job.rescale:
            return Operator(multiply, cross, mean, None, whole.sum())
        # Scaled, a predictor that is constant in a training set would be rounding error blown up.
        squares = diagonal()
        squares[squares <= 1e-6 * whole] = np.nan
        inverse = np.where(whole > 0, 1 / squares, 0.0)
        return Operator(multiply, cross, mean, np.sqrt(inverse), inverse @ whole)

    def _by_rows(self, folds: np.ndarray) -> Parts:
        """Two passes over the features for each product."""
        job, features = self.job, self.features
        weights = np.array([job.splits.counts(fold) for fold in folds]) * self.problem.weights
        share = weights * (self.problem.intercept / job.mass[folds, None])

        def multiply(vectors: np.ndarray) -> np.ndarray:
            scores = vectors @ features.T
            scores -= np.vecdot(scores, share)[:, None]
            return (scores * weights) @ features

        def diagonal() -> np.ndarray:
            squares = sum(weights[:, rows] @ features[rows] ** 2 for rows in self.problem.slabs())
            return squares - job.mass[folds, None] * mean**2

        mean = share @ features
        centred = self.problem.Y.T - job.y_mean[folds, :, None]
        return multiply, times(centred * weights[:, None], features), mean, diagonal

    def _by_moments(self, folds: np.ndarray) -> Parts:
        """Each training set has its own S."""
        grams, cross, mean = map(np.array, zip(*map(self.job.moments.train, folds), strict=True))
        return (
            lambda vectors: (vectors[:, None] @ grams)[:, 0],
            cross,
            mean,
            lambda: grams.diagonal(axis1=1, axis2=2).copy(),
        )

    @cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.squeezed:
            return self.problem.gram, self.problem.cross
        weighted = self.problem.weigh(self.features)
        return weighted.T @ weighted, self.problem.weigh(self.problem.Y).T @ weighted

    def _by_downdate(self, folds: np.ndarray) -> Parts:
        """The S of all rows, less a term for each row that is left out."""
        job, problem, (gram, cross) = self.job, self.problem, self._whole
        entries, real = job.splits.padded(folds)
        rows = job.splits.rows[entries]
        weights = problem.weights[rows] * real
        # Moving the left-out rows away from the centre by this much also recentres the rest.
        mass = job.mass[folds, None]
        push = 1 / (1 + np.sqrt(problem.mass / mass))

        def left_out(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mean = -problem.intercept * combine(weights / mass, columns)
            return (columns - (push * mean)[:, None]) * np.sqrt(weights)[..., None], mean

        (out, mean), out_y = left_out(self.features[rows]), left_out(problem.Y[rows])[0]

        def multiply(vectors: np.ndarray) -> np.ndarray:
            product = vectors @ gram
            product -= combine(np.vecdot(out, vectors[:, None]), out)
            return product

        return (
            multiply,
            cross - out_y.mT @ out,
            mean,
            lambda: np.diag(gram) - np.sum(out**2, axis=1),
        )
