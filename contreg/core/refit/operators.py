"""Products with the training sets' S, in whichever form is cheapest for the shape at hand."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from contreg.core.methods.factors import combine
from contreg.core.problem import Problem
from contreg.core.refit.job import Job, Map
from contreg.core.rounding import EPS
from contreg.core.spectrum import times

_VECTORS_A_PASS = 12  # a product with this many vectors takes as long as reading the matrix


class Operator(NamedTuple):
    """B training sets of features of width m."""

    multiply: Map  # (B, m) -> (B, m), by each set's unscaled S
    cross: np.ndarray  # (B, q, m) Y'WZ
    y_unit: np.ndarray  # (B, q) in which the responses are weighed
    parts: np.ndarray  # (B, f, m) the features' regression on Q
    stretch: np.ndarray | None  # (B, m) one over each feature's scale
    size: np.ndarray | float  # (B,) the rounding error of a product is eps times this
    kernel: np.ndarray | None = None  # ZZ', if gradients are residuals and directions are scores
    y_squares: np.ndarray | None = None  # (B, q) if the features came from ZZ'


class _Unscaled(NamedTuple):
    """Some parts of an operator, and a function that gives diag(S) (B, m)."""

    multiply: Map
    cross: np.ndarray
    parts: np.ndarray
    diagonal: Callable[[], np.ndarray]


class Form(Enum):
    """How a product is made."""

    ROWS = auto()  # two passes over the features
    KERNEL = auto()  # each row is its own feature: S only projects and weighs, and ZZ' follows
    MOMENTS = auto()  # each training set has its own S
    DOWNDATE = auto()  # the S of all rows, less a term for each row that is left out
    DIAGONAL = auto()  # the same on the axes of S, where a product with it costs next to nothing


def transform(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`vectors @ matrix.T`. With the large matrix on the left, BLAS takes a fifth less time."""
    return np.ascontiguousarray((matrix @ vectors.T).T)


def _kernel_root(problem: Problem) -> np.ndarray | None:
    """n features with the same inner products as the p predictors, once they are projected."""
    Q, size = problem.rows.Q, np.trace(problem.kernel)
    # Q fills the null directions that the projection made, and each training set projects it
    # away. A shift at the level of rounding covers repeated rows.
    unit = Q / np.linalg.norm(Q, axis=0)
    kernel = problem.kernel + (size / len(Q) * unit) @ unit.T
    kernel[np.diag_indices_from(kernel)] += 2 * EPS * size
    try:
        return np.linalg.cholesky(kernel)
    except np.linalg.LinAlgError:
        return None


@dataclass(frozen=True, eq=False)
class Products:
    """The features and the form of product for a job."""

    job: Job
    ncomp: int
    form: Form
    root: np.ndarray | None = None  # (n, n) see `_kernel_root`; if None, the features are Z

    @classmethod
    def of(cls, job: Job, ncomp: int) -> Products:
        """Choose by the work that each form would take, counted in passes over the data."""
        problem, folds = job.problem, len(job.splits)
        n, width = len(problem.rows), problem.p
        passes = 2 * ncomp * (1 + folds / _VECTORS_A_PASS)
        squaring = min(n, width) / _VECTORS_A_PASS * (1 + n / width if width > n else 1)
        worth_turning = job.predicts and not job.rescales and folds * ncomp > 8 * min(n, width)
        root = None
        if width > n and passes > squaring and not job.rescales:
            if job.predicts and problem.q == 1 and not worth_turning:
                return cls(job, ncomp, Form.KERNEL)
            root = _kernel_root(problem)
            if root is not None:  # with square features, S saves only half the passes
                width, squaring = n, 2 * n / _VECTORS_A_PASS
        if passes <= squaring or width > n or job.splits.trains is not None:
            return cls(job, ncomp, Form.ROWS, root)
        if job.splits.sizes.max() > width:
            return cls(job, ncomp, Form.MOMENTS)
        return cls(job, ncomp, Form.DIAGONAL if worth_turning else Form.DOWNDATE, root)

    @property
    def elements(self) -> int:
        """About how much memory a training set keeps busy. Large products want large batches."""
        job, problem = self.job, self.job.problem
        n, tested = len(problem.rows), int(job.splits.sizes.max())
        width = problem.p if self.root is None else n
        vectors = 2 * self.ncomp * width * problem.q + tested * width * job.predicts
        busy = {
            Form.ROWS: (vectors + 2 * n) // 16,
            Form.KERNEL: n * (self.ncomp + tested) // 16,
            Form.MOMENTS: vectors + width**2,
            Form.DOWNDATE: vectors // 4 + tested * width,
            Form.DIAGONAL: 3 * (vectors // 4 + tested * width),
        }[self.form]
        return busy if job.predicts else busy + self.ncomp * problem.q * problem.p // 4

    @cached_property
    def _unturned(self) -> np.ndarray:
        rows = self.job.problem.rows
        if self.root is None:
            return rows.Z
        return self.root - rows.Q @ ((rows.Q.T * rows.weights) @ self.root)

    @cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features of all rows, their S (or its eigenvalues, if turned), and their Y'WZ."""
        problem, rows, features = self.job.problem, self.job.problem.rows, self._unturned
        if self.root is None:
            gram, cross = problem.gram, problem.cross
        else:
            weighted = rows.weigh(features)
            gram, cross = weighted.T @ weighted, rows.weigh(rows.Y).T @ weighted
        if self.form is not Form.DIAGONAL:
            return features, gram, cross
        lam, axes = np.linalg.eigh(gram)
        return features @ axes, lam, cross @ axes

    def scores(self, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(B, t, K) each training set's test rows (B, t) on its directions (B, K, m)."""
        if self.form is Form.KERNEL:
            return np.take_along_axis(directions.mT, rows[:, :, None], axis=1)
        features = self._whole[0] if self.form is Form.DIAGONAL else self._unturned
        return features[rows] @ directions.mT

    def lift(self, slopes: np.ndarray) -> np.ndarray:
        """From slopes on the features (..., m) to slopes on Z (..., p)."""
        if self.root is None:
            return slopes
        on_rows = np.linalg.solve(self.root.T, slopes.reshape(-1, slopes.shape[-1]).T).T
        return (on_rows @ self.job.problem.rows.Z).reshape(*slopes.shape[:-1], -1)

    def operator(self, folds: np.ndarray) -> Operator:
        job, problem = self.job, self.job.problem
        make = {
            Form.ROWS: self._by_rows,
            Form.KERNEL: self._by_kernel,
            Form.MOMENTS: self._by_moments,
        }.get(self.form, self._by_downdate)
        multiply, cross, parts, diagonal = make(folds)
        whole, totals = problem.x_squares, job.totals
        y_unit = problem.scaling.response_units(totals.y_squares[folds], totals.divisor[folds])
        if not job.rescales:
            kernel = problem.kernel if self.form is Form.KERNEL else None
            from_kernel = kernel is not None or self.root is not None
            y_squares = job.totals.y_squares[folds] if from_kernel else None
            size = max(whole.sum(), problem.floor)
            return Operator(multiply, cross, y_unit, parts, None, size, kernel, y_squares)
        # Scaled, a predictor that is constant in a training set would be rounding error blown up.
        squares = diagonal()
        squares[squares <= 1e-6 * whole] = np.nan
        squares[:, whole == 0] = 0.0
        stretch = 1 / job.divisors(folds, squares)
        sizes = np.maximum(stretch**2 @ whole, problem.floor)
        return Operator(multiply, cross, y_unit, parts, stretch, sizes)

    def _training(self, folds: np.ndarray) -> tuple[Map, np.ndarray, np.ndarray, np.ndarray]:
        """A function that projects and weighs scores (B, n), and the projected Y'W (B, q, n).

        Then the matrices (B, f, n) that regress a column on Q, and each row's weight (B, n).
        """
        job, rows = self.job, self.job.problem.rows
        weights = np.array([job.splits.counts(fold) for fold in folds]) * rows.weights
        regress = job.totals.inverse[folds] @ rows.Q.T * weights[:, None]

        def weigh(scores: np.ndarray) -> np.ndarray:
            return (scores - np.dot(np.vecdot(regress, scores[:, None]), rows.Q.T)) * weights

        responses = rows.Y.T - times(job.totals.y_parts[folds].mT, rows.Q.T)
        return weigh, responses * weights[:, None], regress, weights

    def _by_kernel(self, folds: np.ndarray) -> _Unscaled:
        weigh, responses, regress, weights = self._training(folds)
        Q = self.job.problem.rows.Q
        return _Unscaled(
            weigh, responses, regress, lambda: weights * (1 - np.sum(regress * Q.T, axis=1))
        )

    def _by_rows(self, folds: np.ndarray) -> _Unscaled:
        job, features = self.job, self._unturned
        weigh, responses, regress, weights = self._training(folds)
        parts = times(regress, features)

        def multiply(vectors: np.ndarray) -> np.ndarray:
            return transform(features.T, weigh(transform(features, vectors)))

        def diagonal() -> np.ndarray:
            slabs = job.problem.rows.slabs()
            squares = sum(weights[:, rows] @ features[rows] ** 2 for rows in slabs)
            projected = np.linalg.inv(job.totals.inverse[folds]) @ parts
            return squares - np.einsum("bfm,bfm->bm", parts, projected)

        return _Unscaled(multiply, times(responses, features), parts, diagonal)

    def _by_moments(self, folds: np.ndarray) -> _Unscaled:
        grams, cross, parts = map(np.array, zip(*map(self.job.moments.train, folds), strict=True))
        return _Unscaled(
            lambda vectors: (vectors[:, None] @ grams)[:, 0],
            cross,
            parts,
            lambda: grams.diagonal(axis1=1, axis2=2).copy(),
        )

    def _by_downdate(self, folds: np.ndarray) -> _Unscaled:
        job, every_row, (features, gram, cross) = self.job, self.job.problem.rows, self._whole
        entries, real = job.splits.padded(folds)
        rows = job.splits.rows[entries]
        roots = np.sqrt(every_row.weights[rows] * real)[..., None]
        Q = every_row.Q[rows] * roots
        # Moving the left-out rows away from the rest by this much also projects the rest anew.
        push = np.eye(rows.shape[1]) + Q @ job.totals.push[folds] @ Q.mT
        left_out = features[rows] * roots
        parts = _stacked(-job.totals.inverse[folds] @ Q.mT, left_out)
        out, out_y = _stacked(push, left_out), push @ (every_row.Y[rows] * roots)

        def multiply(vectors: np.ndarray) -> np.ndarray:
            product = vectors @ gram if gram.ndim == 2 else vectors * gram
            product -= combine(np.vecdot(out, vectors[:, None]), out)
            return product

        return _Unscaled(
            multiply,
            cross - _stacked(out_y.mT, out),
            parts,
            lambda: np.diag(gram) - np.sum(out**2, axis=1),
        )


def _stacked(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, which for a single left-out row is much faster as a plain product."""
    return left * right if left.shape[-1] == 1 else left @ right
