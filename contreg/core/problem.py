"""A regression problem after centring and scaling, and what is factorised from it once."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from contreg.core import spectrum as spectra
from contreg.core.spectrum import EPS, Spectrum

_CACHE_SIZED = 1 << 16  # elements
_SLAB = 1 << 20  # elements: enough for BLAS to run at full speed
_CHEAP_SVD = 10_000_000  # n * p * min(n, p) up to which an SVD takes milliseconds

# A cross-product matrix costs eps times its condition number. These bound that number.
REPORTED_CONDITION = 1e7
FOLD_CONDITION = 1e8


class Problem:
    """Centred, and perhaps scaled, predictors and responses.

    Parameters
    ----------
    X : (n, p) array
        Taken over and centred in place, so that large data is held only once.
    Y : (n, q) array
    weights : (n,) array of positive numbers, optional
    intercept : bool
        Without one nothing is centred, and scaling uses the root mean square.
    scale : bool
    grain : (p,) array, optional
        The rounding error that the entries of each column already carry.

    Attributes
    ----------
    Z, Y : the centred and scaled predictors, and the centred responses; neither is weighted
    x_mean, y_mean, x_scale : what was subtracted, and what was divided by
    x_squares, y_squares : weighted sums of squares of the columns of Z and Y; 0 if constant
    """

    def __init__(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        intercept: bool = True,
        scale: bool = False,
        grain: np.ndarray | float = 0.0,
    ) -> None:
        self.n, self.p = X.shape
        self.q: int = Y.shape[1]
        self.weighted = weights is not None
        self.weights = np.ones(self.n) if weights is None else weights
        self.mass = float(self.weights.sum())
        self.intercept = intercept
        self.Z, self.Y = X, np.array(Y, dtype=float, order="F")
        self.y_mean, self.y_squares = self._centre(self.Y, 0.0)
        self.x_mean, self.x_squares = self._centre(self.Z, grain)
        self.x_scale = np.ones(self.p)
        if scale:
            varies = self.x_squares > 0
            self.x_scale[varies] = np.sqrt(self.x_squares[varies] / self.divisor(self.mass))
            self.Z /= self.x_scale
            self.x_squares /= self.x_scale**2
        self.grain = (grain + EPS * np.abs(self.x_mean)) / self.x_scale

    def with_responses(self, Y: np.ndarray) -> Problem:
        """The same predictors, and what has been factorised from them, with other responses."""
        other = copy.copy(self)
        other.Y = np.array(Y, dtype=float, order="F")
        other.y_mean, other.y_squares = other._centre(other.Y, 0.0)
        vars(other).pop("cross", None)
        for name, axes in vars(self).items():
            if isinstance(axes, Spectrum):
                left = axes.left
                y = axes.coordinates(other.cross) if left is None else self.weigh(other.Y).T @ left
                setattr(other, name, replace(axes, y=y))
        return other

    def _centre(self, A: np.ndarray, grain: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Centre A in place, zero its constant columns, and return means and sums of squares."""
        mean, squares = np.zeros((2, A.shape[1]))
        share = self.weights / self.mass
        width = max(1, 4 * _CACHE_SIZED // self.n) if A.flags.f_contiguous else A.shape[1]
        for start in range(0, A.shape[1], width):
            part = slice(start, start + width)
            block = A[:, part]
            # The first mean is off by its own rounding, which matters if it dwarfs the spread.
            for _ in range(2 if self.intercept else 0):
                shift = share @ block
                block -= shift
                mean[part] += shift
                squares[part] = self._squares(block)
                if np.all(self.mass * shift**2 <= 1e4 * squares[part]):
                    break
            if not self.intercept:
                squares[part] = self._squares(block)
        constant = squares <= self.mass * (2 * (grain + EPS * np.abs(mean))) ** 2
        A[:, constant] = squares[constant] = 0.0
        return mean, squares

    def _squares(self, block: np.ndarray) -> np.ndarray:
        if self.weighted:
            return np.einsum("i,ij,ij->j", self.weights, block, block)
        return np.einsum("ij,ij->j", block, block)

    def divisor(self, mass: np.ndarray | float) -> np.ndarray | float:
        """The n - 1 of a variance, for rows whose weights sum to `mass`.

        Weights count rows. Weights below 1 cannot, so the lightest row then counts as one.
        """
        return np.maximum(mass - self._lightest, self._lightest)

    @cached_property
    def _lightest(self) -> float:
        return min(1.0, float(self.weights.min()))

    @property
    def deviations(self) -> np.ndarray:
        """The standard deviation (p,) of each column of Z."""
        squares = self.x_squares
        if not self.intercept:
            squares = np.maximum(squares - (self.weights @ self.Z) ** 2 / self.mass, 0)
        return np.sqrt(squares / self.divisor(self.mass))

    @property
    def wide(self) -> bool:
        return self.n - self.intercept <= self.p

    @property
    def small(self) -> bool:
        return self.n * self.p * min(self.n, self.p) <= _CHEAP_SVD

    @property
    def max_rank(self) -> int:
        """A bound on the rank that costs nothing."""
        return min(self.n - self.intercept, int(np.count_nonzero(self.x_squares)))

    def slabs(self, rows: np.ndarray | None = None) -> Iterator[slice | np.ndarray]:
        """Cut the rows into pieces that are worth a BLAS call and small enough to copy."""
        step = max(_SLAB // self.p, 1 if self.wide else 4 * self.p)
        for start in range(0, self.n if rows is None else len(rows), step):
            yield slice(start, start + step) if rows is None else rows[start : start + step]

    def weigh(self, A: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Multiply each row of A by the square root of its weight."""
        return A * np.sqrt(self.weights[rows])[:, None] if self.weighted else A

    @cached_property
    def kernel(self) -> np.ndarray:
        """ZZ' (n, n), unweighted."""
        return self.Z @ self.Z.T

    @cached_property
    def gram(self) -> np.ndarray:
        """Z'WZ (p, p)."""
        if not self.weighted:
            return self.Z.T @ self.Z
        total = np.zeros((self.p, self.p))
        for rows in self.slabs():
            block = self.weigh(self.Z[rows], rows)
            total += block.T @ block
        return total

    @cached_property
    def cross(self) -> np.ndarray:
        """Y'WZ (q, p)."""
        return (self.Y.T * self.weights) @ self.Z

    @cached_property
    def spectrum(self) -> Spectrum:
        """The principal axes, accurate enough to report."""
        if not self.small and self._squared and self._squared.condition <= REPORTED_CONDITION:
            return self._squared
        return self._unsquared

    @cached_property
    def rough_spectrum(self) -> Spectrum:
        """The principal axes, accurate enough to cross-validate with."""
        return self._squared or self._unsquared

    @cached_property
    def _squared(self) -> Spectrum | None:
        if self.wide:
            return spectra.from_kernel(
                self.kernel, self.Z, self.Y, self.weights, self.intercept, FOLD_CONDITION
            )
        return spectra.from_gram(self.gram, self.cross, self.x_squares > 0, FOLD_CONDITION)

    @cached_property
    def _unsquared(self) -> Spectrum:
        noise = self.noise(self.x_squares, self.grain)
        if self.wide:
            return spectra.from_wide(self.Z, self.Y, self.weights, noise, self.max_rank)
        triangle = np.empty((0, self.p + self.q))
        for rows in self.slabs():
            block = self.weigh(np.hstack([self.Z[rows], self.Y[rows]]), rows)
            triangle = spectra.triangle(np.vstack([triangle, block]))
        return spectra.from_root(triangle[:, : self.p], triangle[:, self.p :].T, noise)

    def noise(self, squares: np.ndarray, grain: np.ndarray) -> np.ndarray:
        """For each column, the length below which a combination of columns is rounding error."""
        stored = 2 * (1 + np.sqrt(self.p / self.n)) * np.sqrt(self.mass) * grain
        return EPS * max(self.n, self.p) * np.sqrt(squares) + stored
