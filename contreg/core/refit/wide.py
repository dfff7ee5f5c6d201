"""Routes for wide data, in which n features stand in for the p predictors."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from contreg.core import spectrum as spectra
from contreg.core.problem import FOLD_CONDITION
from contreg.core.refit.job import Reduced
from contreg.core.refit.route import Reduction
from contreg.core.rounding import EPS
from contreg.core.spectrum import Spectrum, ambiguous_blocks, times

_CHEAP_SVD = 50  # axes


class _Wide(Reduction):
    def _training(self, fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The distinct training rows (m,), their weights, and their projected responses (m, q).

        Then the matrix (f, m) that regresses any column of theirs on Q.
        """
        job, every_row = self.job, self.job.problem.rows
        rows, counts = job.splits.distinct(fold)
        weights, Q = counts * every_row.weights[rows], every_row.Q[rows]
        Y = every_row.Y[rows] - Q @ job.totals.y_parts[fold]
        return rows, weights, Y, job.totals.inverse[fold] @ (Q.T * weights)


class Kernel(_Wide):
    """The eigenvectors of ZZ', if they prove accurate.

    The features are inner products with the training rows, and Z' maps their slopes.
    """

    name = "kernel"

    def suits(self) -> bool:
        problem = self.job.problem
        return problem.wide and not self.job.rescales and problem.rough_spectrum.squared

    def reduce(self, fold: int) -> Reduced | None:
        problem, (rows, weights, Y, regress) = self.job.problem, self._training(fold)
        kernel, Q = problem.kernel[rows].take(rows, axis=1), problem.rows.Q[rows]
        floor = float(np.max(weights * np.diag(kernel)))
        parts = regress @ kernel
        # Projecting the rows projects the kernel on both sides.
        half = parts - 0.5 * (parts @ regress.T) @ Q.T
        kernel -= np.hstack([Q, half.T]) @ np.vstack([half, Q.T])
        rank = len(rows) - problem.projected

        def lift(on_rows: np.ndarray) -> np.ndarray:
            spread = np.zeros((*on_rows.shape[:-1], len(problem.rows)))
            spread[..., rows] = on_rows
            return times(spread, problem.rows.Z)

        def exact_product(on_rows: np.ndarray) -> np.ndarray:
            scores = (problem.rows.Z @ lift(on_rows - (on_rows @ Q) @ regress))[rows]
            return scores - Q @ (regress @ scores)

        found = spectra.from_kernel(kernel, Y, weights, rank, FOLD_CONDITION, floor, exact_product)
        if found is None or ambiguous_blocks(found.lam, found.y):
            return None
        if found.condition > FOLD_CONDITION and self.job.loses_a_predictor(fold):
            return None
        # These are orthogonal to Q already, but not exactly enough for the features' large mean.
        axes = Spectrum(found.lam, found.y, found.rotation - regress.T @ (Q.T @ found.rotation))

        def features(tested: np.ndarray) -> np.ndarray:
            return problem.kernel[tested].take(rows, axis=1)

        apply = self.job.outputs(fold, axes, features, parts, lift=lift)
        return self.job.reduced(self.name, fold, axes.lam, axes.y, apply)


class Scores(_Wide):
    """The principal component scores of all rows stand in for ill-conditioned predictors."""

    name = "scores"

    def suits(self) -> bool:
        problem = self.job.problem
        return problem.wide and not self.job.rescales and problem.rough_spectrum.rank > 0

    @cached_property
    def _scores(self) -> np.ndarray:
        problem = self.job.problem
        whole = problem.spectrum
        assert whole.left is not None
        return whole.left * np.sqrt(whole.lam / problem.rows.weights[:, None])

    def reduce(self, fold: int) -> Reduced | None:
        job, problem, whole = self.job, self.job.problem, self.job.problem.spectrum
        if job.loses_a_predictor(fold):
            return None
        rows, weights, Y, regress = self._training(fold)
        parts, root = regress @ self._scores[rows], np.sqrt(weights)[:, None]
        features = (self._scores[rows] - problem.rows.Q[rows] @ parts) * root
        noise = max(problem.noise.max(), 8 * EPS * np.sqrt(whole.largest * len(rows)))
        if whole.lam[-1] < noise**2:  # only the rows can tell the rank
            return None
        axes, rank = None, min(whole.rank, len(rows) - problem.projected)
        if rank > _CHEAP_SVD:
            axes = spectra.from_scores(features, Y * root, rank)
        if axes is None or axes.lam[-1] <= noise**2:
            left, d, right = np.linalg.svd(features, full_matrices=False)
            rank = min(rank, int(np.count_nonzero(d > noise)))
            axes = Spectrum(d[:rank] ** 2, (Y * root).T @ left[:, :rank], right[:rank].T)
        if not rank or ambiguous_blocks(axes.lam, axes.y):
            return None

        def lift(slopes: np.ndarray) -> np.ndarray:
            return whole.slopes(slopes * np.sqrt(whole.lam))

        apply = job.outputs(fold, axes, self._scores.__getitem__, parts, lift=lift)
        return job.reduced(self.name, fold, axes.lam, axes.y, apply)
