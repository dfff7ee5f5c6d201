"""Cross products of tall data for each split, so that nothing later depends on n."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.observations import Observations
from contreg.core.splits import Splits
from contreg.core.threads import in_threads

_RUN = 1000  # rows with which a cross product runs at full speed
_FEW = 256  # rows that stay in cache


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted cross products of [Z, Y, Q], or of [Z @ whitening, Y, Q].

    Z is centred on all rows first, so a large mean costs no digits in the subtractions here.
    """

    rows: Observations
    splits: Splits
    whitening: np.ndarray | None = None  # (p, m)

    @property
    def _width(self) -> int:
        """m, the number of features."""
        return (self.rows.Z if self.whitening is None else self.whitening).shape[1]

    @property
    def _size(self) -> int:
        return self._width + self.rows.Y.shape[1] + self.rows.Q.shape[1]

    @cached_property
    def worth_keeping(self) -> bool:
        """Whether the test sets' cross products are smaller than their rows."""
        return not self.rows.wide and len(self.splits.rows) >= len(self.splits) * self._size

    @property
    def add_up(self) -> bool:
        """Whether the total comes for free, as the sum over the test sets."""
        return self.worth_keeping and self.splits.is_partition

    def _block(self, rows: np.ndarray | slice) -> np.ndarray:
        """The weighted rows themselves, in the memory order of Z."""
        Z, Y, m = self.rows.Z, self.rows.Y[rows], self._width
        by_column = Z.flags.f_contiguous
        block = np.empty((len(Y), self._size), order="F" if by_column else "C")
        if self.whitening is not None:
            block[:, :m] = Z[rows] @ self.whitening
        elif isinstance(rows, slice):
            block[:, :m] = Z[rows]
        elif by_column:  # much faster than indexing
            np.take(Z.T, rows, axis=1, out=block.T[:m], mode="clip")
        else:
            for start in range(0, len(rows), _FEW):
                block[start : start + _FEW, :m] = Z[rows[start : start + _FEW]]
        block[:, m : m + Y.shape[1]] = Y
        block[:, m + Y.shape[1] :] = self.rows.Q[rows]
        return self.rows.weigh(block, rows)

    def _of(self, rows: np.ndarray | None) -> np.ndarray:
        total = np.zeros((self._size, self._size))
        for block in map(self._block, self.rows.slabs(rows)):
            total += block.T @ block
        return total

    @cached_property
    def _tests(self) -> np.ndarray:
        # Random folds are interleaved, so gathering one would read nearly all of Z. One stretch of
        # rows is gathered for all the folds at once.
        splits, size = self.splits, self._size
        stretch = len(splits) * max(_RUN, 4 * size)
        order = np.argsort(splits.rows // stretch, kind="stable")
        runs = 10 if self.rows.Z.flags.f_contiguous else 2  # whole rows are cheap to pick
        sums, step = np.zeros((len(splits), size, size)), min(stretch, runs * max(_RUN, size))

        def products(start: int) -> list[tuple[int, np.ndarray]]:
            entries = order[start : start + step]
            block, owners = self._block(splits.rows[entries]), splits.owners[entries]
            cuts = np.flatnonzero(np.diff(owners)) + 1
            runs = zip(owners[np.append(0, cuts)], np.split(block, cuts), strict=True)
            return [(fold, run.T @ run) for fold, run in runs]

        for part in in_threads(products, range(0, len(order), step)):
            for fold, product in part:
                sums[fold] += product
        return sums

    def test(self, fold: int) -> np.ndarray:
        return self._tests[fold] if self.worth_keeping else self._of(self.splits.test(fold))

    @cached_property
    def total(self) -> np.ndarray:
        return np.sum(self._tests, axis=0) if self.add_up else self._of(None)

    def train(self, fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A training set's Z'WZ (m, m) and Y'WZ (q, m) after its own projection.

        Then what that projection takes from Z, as coefficients (f, m) on Q.
        """
        trains, m = self.splits.trains, self._width
        sums = self.total - self.test(fold) if trains is None else self._of(trains[fold])
        end = m + self.rows.Y.shape[1]
        parts = np.linalg.inv(sums[end:, end:]) @ sums[end:, :m]
        left = sums[:end, :m] - sums[:end, end:] @ parts
        return left[:m], left[m:], parts

    def press(self, fold: int, coefficients: np.ndarray) -> np.ndarray:
        """The test rows' weighted squared errors (..., q) under coefficients (..., q, p + f)."""
        (p, q), sums = (self._width, self.rows.Y.shape[1]), self.test(fold)
        flat = coefficients.reshape(-1, coefficients.shape[-1])
        response = np.resize(np.arange(q), len(flat))
        predictors = np.delete(np.arange(self._size), np.s_[p : p + q])
        products = sums[predictors]
        observed = np.diag(sums)[p + response]
        both = products[:, p : p + q].T[response]
        press = observed + np.vecdot(flat @ products[:, predictors] - 2 * both, flat)
        # The terms of that sum cancel. Where too much does, go back to the rows.
        redo = np.flatnonzero(press < 1e-8 * (observed + flat**2 @ np.diag(sums)[predictors]))
        if len(redo):
            rows = self.splits.test(fold)
            for part in np.array_split(redo, 1 + len(redo) // max(p, 8)):
                errors = self.rows.predict(rows, flat[part]) - self.rows.Y[rows][:, response[part]]
                press[part] = self.rows.weights[rows] @ errors**2
        return press.reshape(coefficients.shape[:-1])
