"""Products with the training sets' S, in whichever form is cheapest for the shape at hand."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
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
    kernel: np.ndarray | None = None  # ZZ', if gradients are residuals and directions are scores
    y_squares: np.ndarray | None = None  # (B,) of all responses, if the features came from ZZ'


def transform(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`vectors @ matrix.T`. With the large matrix on the left, BLAS takes a fifth less time."""
    return np.ascontiguousarray((matrix @ vectors.T).T)


class Products:
    """Chooses the features and the form of product for a job."""

    def __init__(self, job: Job) -> None:
        self.job, self.problem = job, job.problem
        n, p, folds = self.problem.n, self.problem.p, len(job.splits)
        # In passes over the data: a product with many vectors takes one for each dozen of them.
        passes = 2 * job.ncomp * (1 + folds / 12)
        worth_squaring = passes > min(n, p) / 12 * (1 + (n / p if p > n else 0))
        self.features = self.problem.Z
        self._root: np.ndarray | None = None
        self._kernel: np.ndarray | None = None
        worth_turning = job.predicts and not job.rescale and folds * job.ncomp > 8 * min(n, p)
        worth_kernel = worth_squaring and p > n and not job.rescale
        if worth_kernel and job.predicts and self.problem.q == 1 and not worth_turning:
            self.features, self._kernel = np.eye(n), self.problem.kernel
        elif worth_kernel:
            self._squeeze()
            worth_squaring = passes / 2 > n / 12  # with square features, S saves half the passes
        width, tested = self.features.shape[1], int(job.splits.sizes.max())
        self.elements = 2 * job.ncomp * width * self.problem.q + tested * width * job.predicts
        if self._kernel is not None:
            self._form, self.elements = Products._by_scores, n * (job.ncomp + tested) // 16
        elif not (worth_squaring and width <= n and job.splits.trains is None):
            self._form, self.elements = Products._by_rows, (self.elements + 2 * n) // 16
        elif tested > width:
            self._form, self.elements = Products._by_moments, self.elements + width**2
        else:
            self._form, self.elements = Products._by_downdate, self.elements // 4 + tested * width
            if worth_turning:
                self._diagonalise()
        if not job.predicts:
            self.elements += job.ncomp * self.problem.q * p // 4

    def _squeeze(self) -> None:
        """Take n features with the same inner products as the p predictors."""
        problem, kernel = self.problem, self.problem.kernel
        size = np.trace(kernel)
        # A constant feature fills the null direction that centring made, and each training set
        # centres it away. A shift at the level of rounding covers repeated rows.
        kernel = kernel + problem.intercept * size / len(kernel) ** 2
        kernel[np.diag_indices_from(kernel)] += 2 * EPS * size
        with suppress(np.linalg.LinAlgError):
            self._root = root = np.linalg.cholesky(kernel)
            self.features = root - problem.intercept * (problem.weights @ root) / problem.mass

    def _diagonalise(self) -> None:
        """Turn the features to the axes of S, where a product with it costs next to nothing."""
        gram, cross = self._whole
        lam, axes = np.linalg.eigh(gram)
        self.features, self._whole = self.features @ axes, (lam, cross @ axes)
        self.elements *= 3

    def lift(self, slopes: np.ndarray) -> np.ndarray:
        """From slopes on the features (..., m) to slopes on Z (..., p)."""
        if self._root is None:
            return slopes
        on_rows = np.linalg.solve(self._root.T, slopes.reshape(-1, slopes.shape[-1]).T).T
        return (on_rows @ self.problem.Z).reshape(*slopes.shape[:-1], -1)

    def operator(self, folds: np.ndarray) -> Operator:
        multiply, cross, mean, diagonal = self._form(self, folds)
        whole = self.problem.x_squares
        if not self.job.rescale:
            raw = self._root is None and self._kernel is None
            y_squares = None if raw else self.job.y_squares[folds].sum(axis=1)
            return Operator(multiply, cross, mean, None, whole.sum(), self._kernel, y_squares)
        # Scaled, a predictor that is constant in a training set would be rounding error blown up.
        squares = diagonal()
        squares[squares <= 1e-6 * whole] = np.nan
        inverse = np.where(whole > 0, 1 / squares, 0.0)
        return Operator(multiply, cross, mean, np.sqrt(inverse), inverse @ whole)

    def _training(self, folds: np.ndarray) -> tuple[Multiply, np.ndarray, np.ndarray, np.ndarray]:
        """A function that centres and weighs scores (B, n), and the centred Y'W (B, q, n).

        Then each row's share (B, n) in the mean, and its weight (B, n).
        """
        job, problem = self.job, self.problem
        weights = np.array([job.splits.counts(fold) for fold in folds]) * problem.weights
        share = weights * (problem.intercept / job.mass[folds, None])

        def weigh(scores: np.ndarray) -> np.ndarray:
            return (scores - np.vecdot(scores, share)[:, None]) * weights

        return weigh, (problem.Y.T - job.y_mean[folds, :, None]) * weights[:, None], share, weights

    def _by_scores(self, folds: np.ndarray) -> Parts:
        """Each row is its own feature, so S only centres and weighs; the kernel does the rest."""
        weigh, responses, share, weights = self._training(folds)
        return weigh, responses, share, lambda: weights * (1 - share)

    def _by_rows(self, folds: np.ndarray) -> Parts:
        """Two passes over the features for each product."""
        job, features = self.job, self.features
        weigh, responses, share, weights = self._training(folds)

        def multiply(vectors: np.ndarray) -> np.ndarray:
            return transform(features.T, weigh(transform(features, vectors)))

        def diagonal() -> np.ndarray:
            squares = sum(weights[:, rows] @ features[rows] ** 2 for rows in self.problem.slabs())
            return squares - job.mass[folds, None] * mean**2

        mean = share @ features
        return multiply, times(responses, features), mean, diagonal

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
        """The features' S, or once diagonalised its eigenvalues, and their Y'WZ."""
        if self._root is None:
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
            product = vectors @ gram if gram.ndim == 2 else vectors * gram
            product -= combine(np.vecdot(out, vectors[:, None]), out)
            return product

        return (
            multiply,
            cross - out_y.mT @ out,
            mean,
            lambda: np.diag(gram) - np.sum(out**2, axis=1),
        )
