"""Each training set's own projection, from sums over the rows that it leaves out.

Z and Y are orthogonal to Q on all rows, but not on a training set. That set takes a little more
out of them: their regression on its own rows of Q. With an intercept alone, it is its own mean.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.observations import Observations
from contreg.core.problem import variance_divisor
from contreg.core.splits import Splits


@dataclass(frozen=True, eq=False)
class Totals:
    """Sums over each of F training sets. G is a set's Q'WQ, which for all rows is the identity."""

    regular: np.ndarray  # (F,) whether G is far from singular; if not, the rest is void
    inverse: np.ndarray  # (F, f, f) of G
    push: np.ndarray  # (F, f, f) the inverse of G + sqrt(G)
    y_parts: np.ndarray  # (F, f, q) the regression of Y on Q
    y_squares: np.ndarray  # (F, q) what that leaves
    divisor: np.ndarray  # (F,) the n - 1 of a variance

    @classmethod
    def of(cls, rows: Observations, splits: Splits) -> Totals:
        Q, Y, weights = rows.Q, rows.Y, rows.weights
        f = Q.shape[1]
        products = np.empty((len(splits), f, f + Y.shape[1]))
        both = np.column_stack([Q, Y]) * weights[:, None]
        for i, column in enumerate(Q.T):
            products[:, i] = _training_sums(splits, both * column[:, None])
        sums = _training_sums(splits, np.column_stack([weights, both[:, f:] * Y]))

        sizes, axes = np.linalg.eigh(products[:, :, :f])
        regular = np.all(sizes > 1e-6, axis=1)
        sizes = np.where(regular[:, None], sizes, 1.0)[:, None]
        inverse, push = (axes / sizes) @ axes.mT, (axes / (sizes + np.sqrt(sizes))) @ axes.mT
        y_parts = inverse @ products[:, :, f:]
        y_squares = sums[:, 1:] - np.sum(y_parts * products[:, :, f:], axis=1)
        # Without an intercept, only the weights show that nearly everything was left out.
        regular &= sums[:, 0] > 1e-6 * weights.sum()
        divisor = variance_divisor(sums[:, 0], _lightest(rows.lightest, splits))
        return cls(regular, inverse, push, y_parts, y_squares, divisor)

    def y_scatters(self, rows: Observations, splits: Splits) -> np.ndarray:
        """(F, q, q) the cross products whose diagonals are `y_squares`."""
        Y = rows.weigh(rows.Y)
        if splits.trains is None:
            parts = (Y[splits.test(fold)] for fold in range(len(splits)))
            products = Y.T @ Y - np.array([part.T @ part for part in parts])
        else:
            products = np.array([Y[train].T @ Y[train] for train in splits.trains])
        return products - self.y_parts.mT @ np.linalg.solve(self.inverse, self.y_parts)


def _training_sums(splits: Splits, columns: np.ndarray) -> np.ndarray:
    """(F, m) the sums of columns (n, m) over each training set."""
    if splits.trains is not None:
        return np.array([splits.counts(fold) @ columns for fold in range(len(splits))])
    if not len(splits.rows):
        return np.tile(columns.sum(axis=0), (len(splits), 1))
    by_column = np.ascontiguousarray(columns.T)
    tested = np.add.reduceat(by_column.take(splits.rows, axis=1), splits.starts[:-1], axis=1)
    return by_column.sum(axis=1) - tested.T


def _lightest(weights: np.ndarray, splits: Splits) -> np.ndarray:
    """(F,) each training set's smallest weight, where that is below 1."""
    lightest = np.full(len(splits), weights.min())
    if weights.min() < 1:
        folds = np.arange(len(splits))
        if splits.trains is None:  # only those that test the lightest row can differ
            folds = splits.owners[splits.rows == weights.argmin()]
        lightest[folds] = [weights[splits.train(fold)].min() for fold in folds.tolist()]
    return lightest
