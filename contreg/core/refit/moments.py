"""Cross products of tall data for each split, so that nothing later depends on n."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from contreg.core.problem import Problem
from contreg.core.refit.splits import Splits

_RUN = 1000  # rows with which a cross product runs at full speed
_FEW = 256  # rows that stay in cache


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

    def _block(self, rows: np.ndarray | slice) -> np.ndarray:
        """The weighted rows themselves, in the memory order of Z."""
        problem, Z, m = self.problem, self.problem.Z, self.width
        Y, by_column = problem.Y[rows], Z.flags.f_contiguous
        block = np.empty((len(Y), m + problem.q + 1), order="F" if by_column else "C")
        if self.whitening is not None:
            block[:, :m] = Z[rows] @ self.whitening
        elif isinstance(rows, slice):
            block[:, :m] = Z[rows]
        elif by_column:  # much faster than indexing
            np.take(Z.T, rows, axis=1, out=block.T[:m], mode="clip")
        else:
            for start in range(0, len(rows), _FEW):
                block[start : start + _FEW, :m] = Z[rows[start : start + _FEW]]
        block[:, m:-1], block[:, -1] = Y, 1.0
        return problem.weigh(block, rows)

    def _of(self, rows: np.ndarray | None) -> np.ndarray:
        total = np.zeros((self.width + self.problem.q + 1,) * 2)
        for block in map(self._block, self.problem.slabs(rows)):
            total += block.T @ block
        return total

    @cached_property
    def _tests(self) -> np.ndarray:
        # Random folds are interleaved, so gathering one would read nearly all of Z. One stretch of
        # rows is gathered for all the folds at once.
        splits, size = self.splits, self.width + self.problem.q + 1
        stretch = len(splits) * max(_RUN, 4 * size)
        order = np.argsort(splits.rows // stretch, kind="stable")
        folds = np.repeat(np.arange(len(splits)), splits.sizes)[order]
        runs = 10 if self.problem.Z.flags.f_contiguous else 2  # whole rows are cheap to pick
        sums, step = np.zeros((len(splits), size, size)), min(stretch, runs * max(_RUN, size))
        for start in range(0, len(order), step):
            block, owners = (
                self._block(splits.rows[order[start : start + step]]),
                folds[start : start + step],
            )
            cuts = np.flatnonzero(np.diff(owners)) + 1
            for fold, run in zip(owners[np.append(0, cuts)], np.split(block, cuts), strict=True):
                sums[fold] += run.T @ run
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
