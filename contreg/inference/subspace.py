"""Where the training rows lie: a few principal axes of the standardised predictors.

The model's own factors may describe little of the predictors, so these ignore the response.

A column that mostly has one value, such as a factor's, has no spread to measure by: its rare
values would all be far out. It is *bounded* instead, and counts only where it leaves its range.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.spectrum import leading

NEGLIGIBLE = 1e-8  # standard deviations: a shorter distance may be rounding error
MAD = 0.6745  # the median absolute value of a standard normal variable
_LEEWAY = 0.5  # of its range, by which a bounded column may leave that
_EXACT = 300  # rows or columns, up to which the axes come from a whole decomposition
_PIECE = 1 << 18  # elements


@dataclass(frozen=True)
class ColumnKinds:
    """Masks (p,) of the predictors that are not simply standardised."""

    bounded: np.ndarray
    shared: np.ndarray  # those of kernels, which have one unit


@dataclass(frozen=True)
class Subspace:
    low: np.ndarray  # (p,) the mean; for a bounded column, the least value that is in order
    high: np.ndarray  # (p,) the mean again, or the greatest such value
    x_scale: np.ndarray  # (p,) 0 for a predictor that never varied, and so has no effect
    axes: np.ndarray  # (k, p) orthonormal
    spreads: np.ndarray  # (k,) the standard deviation along each

    def standardised(self, X: np.ndarray) -> np.ndarray:
        """(m, p) from rows in the data's units."""
        Z = X - X.clip(self.low, self.high)
        Z /= np.where(self.x_scale > 0, self.x_scale, np.inf)
        return Z

    def distances(self, X: np.ndarray) -> np.ndarray:
        """(m, 2) Mahalanobis's distance along the axes, and the plain one away from them."""
        parts = []
        for piece in np.array_split(X, 1 + X.size // _PIECE):
            Z = self.standardised(piece)
            scores = Z @ self.axes.T
            Z -= scores @ self.axes
            parts.append(np.column_stack([scores**2 @ self.spreads**-2, np.vecdot(Z, Z)]))
        distances = np.sqrt(np.concatenate(parts))
        distances[distances <= NEGLIGIBLE] = 0.0
        return distances

    @property
    def is_complete(self) -> bool:
        """Whether the axes span all predictors that vary freely."""
        return len(self.axes) >= int(np.sum((self.low == self.high) & (self.x_scale > 0)))

    def contributions(self, x: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """(p,) the share of a row's squared distances, over their limits, that each predictor has.

        That is what would go if it alone took its most ordinary value. Unlike the terms of a sum
        of squares, this never blames a sound predictor more than the one that is wrong.
        """
        z, (along, across) = self.standardised(x), limits**-2.0
        extra = along / self.spreads**2 - across
        pull = across * z + (self.axes @ z * extra) @ self.axes
        stiffness = across + extra @ self.axes**2
        return pull**2 / stiffness / (pull @ z or 1.0)


def mostly_constant(X: np.ndarray) -> np.ndarray:
    """The mask (p,) of the columns in which at least half the rows have one value."""
    tolerance = 1e-9 * np.ptp(X, axis=0)
    middles = np.quantile(X, [0.49, 0.51], axis=0, method="nearest")
    counts = [np.count_nonzero(np.abs(X - middle) <= tolerance, axis=0) for middle in middles]
    return 2 * np.maximum(*counts) >= len(X)


def fit_subspace(X: np.ndarray, weights: np.ndarray, kinds: ColumnKinds, count: int) -> Subspace:
    """With at most `count` axes, from the weighted means and cross products."""
    shares = weights / weights.sum()
    mean = shares @ X
    frame = _framed(X, mean, np.sqrt(shares @ (X - mean) ** 2), kinds)
    axes, spreads = _principal(frame.standardised(X), shares, count)
    return Subspace(frame.low, frame.high, frame.x_scale, axes, spreads)


def resistant_subspace(X: np.ndarray, kinds: ColumnKinds, count: int) -> Subspace:
    """One that a group of outliers cannot pull: every row counts only by its direction."""
    median = np.median(X, axis=0)
    frame = _framed(X, median, np.median(np.abs(X - median), axis=0) / MAD, kinds)
    Z = frame.standardised(X)
    squares = np.maximum(np.vecdot(Z, Z), NEGLIGIBLE**2)
    axes = _principal(Z, 1 / squares, count)[0]
    spreads = np.maximum(np.median(np.abs(Z @ axes.T), axis=0) / MAD, NEGLIGIBLE)
    return Subspace(frame.low, frame.high, frame.x_scale, axes, spreads)


def _framed(X: np.ndarray, centre: np.ndarray, scale: np.ndarray, kinds: ColumnKinds) -> Subspace:
    """The origin and the units, with no axes yet."""
    low, high, bounded = centre.copy(), centre.copy(), kinds.bounded
    least, most = X[:, bounded].min(axis=0), X[:, bounded].max(axis=0)
    scale[bounded] = most - least
    low[bounded], high[bounded] = least - _LEEWAY * (most - least), most + _LEEWAY * (most - least)
    scale[kinds.shared] = scale[kinds.shared].max(initial=0)
    scale[scale <= 1e-12 * np.abs(centre)] = 0.0
    return Subspace(low, high, scale, np.empty((0, len(scale))), np.empty(0))


def _principal(Z: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes (k, p) that are more than rounding error, and the singular values (k,)."""
    if min(Z.shape) > _EXACT:
        spectrum = leading(Z, Z[:, :0], weights, count)
        lam, axes = spectrum.lam, spectrum.rotation.T
    else:
        Z, is_wide = Z * np.sqrt(weights)[:, None], len(Z) < Z.shape[1]
        lam, vectors = np.linalg.eigh(Z @ Z.T if is_wide else Z.T @ Z)
        lam, axes = lam[::-1][:count], vectors.T[::-1][:count]
        axes = axes @ Z if is_wide else axes
    real = lam > 1e-11 * lam.max(initial=0)
    axes = axes[real]
    return axes / np.linalg.norm(axes, axis=1, keepdims=True), np.sqrt(lam[real])
