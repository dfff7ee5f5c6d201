"""Ridge regression at the minimum of its held-out error, for work that needs hundreds of them.

A `Tuning` serves any method on any folds, and takes milliseconds to set up. Ridge alone has a
formula for the error of leaving out a row or a group, so one decomposition gives the whole search.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.observations import Observations
from contreg.core.splits import Splits

# Deltas over the largest eigenvalue. A cross product is good to 1e-16 of that, so the smallest
# still leaves five digits, and no rank needs to be found.
MULTIPLES = np.geomspace(1e-11, 1e3, 43)
# A row that an unshrunk term fits by itself has an error of 0 / 0, which this makes 0.
_JITTER = 1e-13
_DOUBT = 6  # an error that rests on so many degrees of freedom counts double
_CHUNK = 1 << 22  # elements


@dataclass(frozen=True, eq=False)
class BestRidge:
    """The fit of each response at its own best delta."""

    slopes: np.ndarray  # (k, q)
    msep: np.ndarray  # (q,)
    bound: np.ndarray  # (q,) the MSEP, raised by the doubt about it
    df: np.ndarray  # (q,) the effective degrees of freedom of the slopes


@dataclass(frozen=True, eq=False)
class RidgeSearch:
    """The responses of a problem and its sets of rows to leave out, for any predictors."""

    Y: np.ndarray  # (n, q) times the roots of the weights
    Q: np.ndarray  # (n, f) likewise
    mass: float
    sets: list[np.ndarray]  # for each size m, the rows (G, m) of the sets that have it

    @classmethod
    def of(cls, rows: Observations, units: np.ndarray | None) -> RidgeSearch:
        """Rows that share a code in `units` (n,) are left out together."""
        splits = Splits.from_labels((np.arange(len(rows)) if units is None else units)[None])
        sets = [
            splits.rows[splits.padded(np.flatnonzero(splits.sizes == size))[0]]
            for size in np.unique(splits.sizes)
        ]
        return cls(rows.weigh(rows.Y), rows.weigh(rows.Q), float(rows.weights.sum()), sets)

    def best(self, Z: np.ndarray) -> BestRidge:
        """Z (n, k) is what the projection leaves of the predictors, weighted like Y."""
        lam, U = self._axes(Z)
        deltas, msep, bounds = self.errors(lam, U)
        best = bounds.argmin(axis=0)
        on_rows = U @ ((U.T @ self.Y) / (lam[:, None] + deltas[best]))
        at_best, df = (best, np.arange(len(best))), np.sum(lam / (lam + deltas[best, None]), axis=1)
        return BestRidge(Z.T @ on_rows, msep[at_best], bounds[at_best], df)

    @property
    def _dof(self) -> int:
        return max(len(self.Y) - self.Q.shape[1], 1)

    def _axes(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rising eigenvalues (r,) and the left singular vectors (n, r) that a delta reaches."""
        is_wide = Z.shape[1] >= len(Z)
        lam, vectors = np.linalg.eigh(Z @ Z.T if is_wide else Z.T @ Z)
        real = np.flatnonzero(lam > 1e-15 * lam.max(initial=0))[-self._dof :]
        lam, vectors = lam[real], vectors[:, real]
        return lam, vectors if is_wide else Z @ (vectors / np.sqrt(lam))

    def errors(
        self, lam: np.ndarray, U: np.ndarray, multiples: np.ndarray = MULTIPLES
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The deltas (D,) to try on these axes, with the `msep` and `bound` (D, q) of each."""
        deltas = multiples * (lam[-1] if len(lam) else 1.0)
        msep = self._press(U, lam / (lam + deltas[:, None])) / self.mass
        return deltas, msep, msep * (1 + _DOUBT / _residual_dof(lam, deltas, self._dof))[:, None]

    def _press(self, U: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """(D, q) the held-out squares of the fits that keep these shares (D, r) of the axes."""
        # What was projected out is a few more axes, which are kept whole.
        axes = np.hstack([self.Q, U])
        kept = np.hstack([np.ones((len(kept), self.Q.shape[1])), kept])
        on_axes = axes.T @ self.Y
        press = np.zeros((len(kept), self.Y.shape[1]))
        for sets in self.sets:
            size = sets.shape[1]
            errors_of = _by_leverages if size <= max(axes.shape[1], 1) else _by_refitting
            elements = (
                sets.size * len(kept) * (self.Y.shape[1] + (axes.shape[1] if size > 1 else 1))
            )
            for rows in np.array_split(sets, min(1 + elements // _CHUNK, len(sets))):
                errors = errors_of(axes[rows], self.Y[rows], on_axes, kept)
                press += np.einsum("dgmq,dgmq->dq", errors, errors)
        return press


def _residual_dof(lam: np.ndarray, deltas: np.ndarray, dof: int) -> np.ndarray:
    """(D,) how many independent squares each fit's residuals amount to, by Satterthwaite's rule.

    With about as many useful columns as rows, nearly all of them lie along the weakest axis. The
    held-out error is then in effect one number, often tiny by chance, while the slopes blow up.
    """
    squares, spare = (deltas[:, None] / (lam + deltas[:, None])) ** 2, dof - len(lam)
    return (spare + squares.sum(axis=1)) ** 2 / (spare + np.vecdot(squares, squares))


def _by_leverages(
    axes: np.ndarray, Y: np.ndarray, on_axes: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """The errors (D, G, m, q) of G sets of m rows: (I - H)^-1 times their residuals.

    `axes` (G, m, r) and `Y` (G, m, q) are those rows, and `on_axes` (r, q) has all rows' responses.
    """
    count, size, rank = axes.shape
    flat = axes.reshape(count * size, rank)
    fitted = (kept * on_axes.T[:, None]) @ flat.T
    residuals = Y - np.moveaxis(fitted, 0, 2).reshape(len(kept), *Y.shape)
    if size == 1:
        slack = np.maximum(1 - kept @ (flat**2).T, 0) + _JITTER
        return residuals / slack[:, :, None, None]
    leverages = (axes * kept[:, None, None]) @ axes.mT
    return np.linalg.solve((1 + _JITTER) * np.eye(size) - leverages, residuals)


def _by_refitting(
    axes: np.ndarray, Y: np.ndarray, on_axes: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """The same from the normal equations of the other rows, which is quicker for large sets."""
    of_all_rows = np.eye(axes.shape[2]) * (_JITTER + 1 / kept)[:, None, None]
    coefficients = np.linalg.solve(of_all_rows - axes.mT @ axes, (on_axes - axes.mT @ Y)[None])
    return Y - axes @ coefficients
