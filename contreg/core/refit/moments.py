"""Cross products of tall data for each split, so that nothing later depends on n."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from contreg.core.problem import Problem
from contreg.core.refit.splits import Splits


class Moments:
    """Weighted cross products of [Z, Y, 1], or of [Z @ whitening, Y, 1].

    Z is centred on all rows first, so a large mean costs no digits in the subtractions here.
    """

    def __init__(
        self, problem: Problem, splits: Splits, whitening: np.ndarray | None = None
    ) -> None:
        self.problem, self.splits, self.whitening = problem, splits, whitening
        self.width = problem.p if whitening is None else whitening.shape[1]

    @cached_property
    def worth_keeping(self) -> bool:
        """Whether the test sets' cross products are smaller than their rows."""
        return len(self.splits.rows) > len(self.splits) * (self.problem.p + self.problem.q)

    def _of(self, rows: np.ndarray | None) -> np.ndarray:
        problem, m = self.problem, self.width
        total = np.zeros((m + problem.q + 1,) * 2)
        for slab in problem.slabs(rows):
            Y = problem.Y[slab]
            block = np.empty((len(Y), len(total)), order="F")
            if self.whitening is not None:
                block[:, :m] = problem.Z[slab] @ self.whitening
            elif isinstance(slab, slice) or not problem.Z.flags.f_contiguous:
                block[:, :m] = problem.Z[slab]
            else:  # much faster than indexing when the columns are contiguous
                np.take(problem.Z.T, slab, axis=1, out=block.T[:m], mode="clip")
            block[:, m:-1], block[:, -1] = Y, 1.0
            block = problem.weigh(block, slab)
            total += block.T @ block
        return total

    @cached_property
    def _tests(self) -> list[np.ndarray]:
        # Random folds are interleaved. Taking a piece of each in turn reads the same stretch of
        # memory for all of them, while it is in cache.
        splits = self.splits
        count = min(len(list(self.problem.slabs())), 1 + splits.sizes.min() // (2 * self.width))
        pieces = [np.array_split(splits.test(fold), count) for fold in range(len(splits))]
        sums = [self._of(parts[0]) for parts in pieces]
        for i in range(1, count):
            for total, parts in zip(sums, pieces, strict=True):
                total += self._of(parts[i])
        return sums

    def test(self, fold: int) -> np.ndarray:
        return self._tests[fold] if self.worth_keeping else self._of(self.splits.test(fold))

    @cached_property
    def total(self) -> np.ndarray:
        if not (self.worth_keeping and self.splits.is_partition):
            return self._of(None)
        total = np.sum(self._tests, axis=0)
        if self.whitening is None:  # spare the fit to all rows another pass over them
            self.problem.gram = total[: self.width, : self.width]
        return total

    def train(self, fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A training set's centred Z'WZ (m, m) and Y'WZ (q, m), and the mean (m,) of its Z."""
        trains, m = self.splits.trains, self.width
        sums = self.total - self.test(fold) if trains is None else self._of(trains[fold])
        mean = sums[-1, :m] * (self.problem.intercept / sums[-1, -1])
        centred = sums[:-1, :m] - np.outer(sums[:-1, -1], mean)
        return centred[:m], centred[m:], mean

    def press(self, fold: int, coefficients: np.ndarray) -> np.ndarray:
        """The test rows' weighted squared errors (..., q) under coefficients (..., q, p + 1)."""
        problem, sums = self.problem, self.test(fold)
        flat = coefficients.reshape(-1, problem.p + 1)
        response = np.resize(np.arange(problem.q), len(flat))
        contrast = np.hstack([flat[:, :-1], -np.eye(problem.q)[response], flat[:, -1:]])
        press = np.vecdot(contrast @ sums, contrast)
        # The terms of that sum cancel. Where too much does, go back to the rows.
        redo = np.flatnonzero(press < 1e-8 * (contrast**2 @ np.diag(sums)))
        if len(redo):
            press[redo] = 0.0
            for slab in problem.slabs(self.splits.test(fold)):
                rows = np.column_stack([problem.Z[slab], problem.Y[slab]])
                for part in np.array_split(redo, 1 + len(redo) // max(problem.p, 8)):
                    errors = rows @ contrast[part, :-1].T + contrast[part, -1]
                    press[part] += problem.weights[slab] @ errors**2
        return press.reshape(coefficients.shape[:-1])
