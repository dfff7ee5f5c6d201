"""The rows of a problem, and the cross products that are all that most work needs of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from contreg.core.spectrum import triangle
from contreg.core.threads import in_threads

_SLAB = 1 << 20  # elements: enough for BLAS to run at full speed


@dataclass(frozen=True, eq=False)
class Observations:
    """What the projection and the scaling leave of each row. None of the arrays is weighted."""

    Z: np.ndarray  # (n, p) predictors
    Y: np.ndarray  # (n, q) responses
    Q: np.ndarray  # (n, f) what was projected out, orthonormal under the weights
    weights: np.ndarray  # (n,) 0 for a row that a robust fit rejects, and still predicts
    lightest: np.ndarray  # (n,) the smallest weight among the rows that each one stands for

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def weighted(self) -> bool:
        return bool(np.any(self.weights != 1))

    @cached_property
    def rejected(self) -> int:
        return len(self) - int(np.count_nonzero(self.weights))

    @property
    def given_weights(self) -> np.ndarray | None:
        """None if all are 1, which lets the functions that take them skip the weighting."""
        return self.weights if self.weighted else None

    @property
    def wide(self) -> bool:
        """Whether the predictors are enough to fit any response exactly."""
        return len(self) - self.rejected - self.Q.shape[1] <= self.Z.shape[1]

    def slabs(self, rows: np.ndarray | None = None) -> Iterator[slice | np.ndarray]:
        """Cut the rows into pieces that are worth a BLAS call and small enough to copy."""
        p = self.Z.shape[1]
        step = max(_SLAB // p, 1 if self.wide else 4 * p)
        for start in range(0, len(self if rows is None else rows), step):
            yield slice(start, start + step) if rows is None else rows[start : start + step]

    def weigh(self, A: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Multiply each row of A by the square root of its weight."""
        return A * np.sqrt(self.weights[rows])[:, None] if self.weighted else A

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The predictions (rows, m) of m models whose coefficients (m, p + f) are on [Z, Q]."""
        on_z, on_q = np.split(coefficients.T, [self.Z.shape[1]])
        return np.vstack([self.Z[slab] @ on_z + self.Q[slab] @ on_q for slab in self.slabs(rows)])

    def products(self, scores: np.ndarray) -> np.ndarray:
        """The weighted inner products (m, p) of m scores (n, m) with the predictors."""
        return (scores.T * self.weights) @ self.Z

    def response_scatter(self) -> np.ndarray:
        """The weighted inner products (q, q) of the responses with each other."""
        return (self.Y.T * self.weights) @ self.Y

    def triangle(self) -> np.ndarray:
        """The R of a QR decomposition of the weighted [Z, Y]."""

        def of_slab(rows: slice | np.ndarray) -> np.ndarray:
            return triangle(self.weigh(np.hstack([self.Z[rows], self.Y[rows]]), rows))

        parts = in_threads(of_slab, self.slabs())
        return reduce(lambda upper, lower: triangle(np.vstack([upper, lower])), parts)

    @cached_property
    def base_leverages(self) -> np.ndarray:
        """(n,) each row's leverage in the projection: 1 / n for an intercept alone."""
        return self.weights * np.vecdot(self.Q, self.Q)

    @cached_property
    def kernel(self) -> np.ndarray:
        """ZZ' (n, n), unweighted."""
        return self.Z @ self.Z.T

    @cached_property
    def gram(self) -> np.ndarray:
        """Z'WZ (p, p)."""
        if not self.weighted:
            return self.Z.T @ self.Z
        total = np.zeros((self.Z.shape[1],) * 2)
        for rows in self.slabs():
            block = self.weigh(self.Z[rows], rows)
            total += block.T @ block
        return total
