"""Linear maps along the rows of a matrix. Each can also carry slopes back to what it was given."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import factorial
from typing import Protocol

import numpy as np

from contreg.formula.pretreatments import detrend


class Filter(Protocol):
    def apply(self, X: np.ndarray) -> np.ndarray:
        """X F, for rows X (n, k)."""

    def back(self, slopes: np.ndarray) -> np.ndarray:
        """F b: the slopes (k, q) on X that predict as these slopes on X F do."""


@dataclass(frozen=True, eq=False)
class Rescale:
    """Multiply each column by a number. By default, leave it as it is."""

    factors: np.ndarray | None = None  # (k,)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X if self.factors is None else X * self.factors

    def back(self, slopes: np.ndarray) -> np.ndarray:
        return self.apply(slopes.T).T


@dataclass(frozen=True, eq=False)
class Mix:
    """Multiply by a matrix."""

    matrix: np.ndarray  # (k, r)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X @ self.matrix

    def back(self, slopes: np.ndarray) -> np.ndarray:
        return self.matrix @ slopes


@dataclass(frozen=True, eq=False)
class Detrend:
    """Take a parabola out of each row."""

    def apply(self, X: np.ndarray) -> np.ndarray:
        return detrend(X, 2)

    def back(self, slopes: np.ndarray) -> np.ndarray:
        return self.apply(slopes.T).T  # a projection is its own transpose


@dataclass(frozen=True, eq=False)
class Derivative:
    """Savitzky and Golay's, from local parabolas: the formula's savgol(X, window, 2, order).

    SciPy's filter has no transpose, and at a window of 1,000 channels it is 50 times slower than
    the Fourier transform.
    """

    window: int
    order: int

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """From a window to its parabola (w, 3), and on to the derivative at each place (3, w)."""
        half = self.window // 2
        powers = np.vander(np.linspace(-1, 1, self.window), 3, increasing=True)
        derivatives = np.zeros((3, self.window))
        for power in range(self.order, 3):
            factor = factorial(power) / factorial(power - self.order)
            derivatives[power] = factor * powers[:, power - self.order]
        return np.linalg.pinv(powers).T, derivatives / half**self.order

    def apply(self, X: np.ndarray) -> np.ndarray:
        (fit, derivatives), w, half = self._pieces, self.window, self.window // 2
        middle = _convolve(X, (fit @ derivatives[:, half])[::-1], X.shape[1])[:, w - 1 :]
        first = X[:, :w] @ fit @ derivatives[:, :half]
        last = X[:, -w:] @ fit @ derivatives[:, -half:]
        return np.hstack([first, middle, last])

    def back(self, slopes: np.ndarray) -> np.ndarray:
        (fit, derivatives), w, half = self._pieces, self.window, self.window // 2
        found = _convolve(slopes[half:-half].T, fit @ derivatives[:, half], len(slopes)).T
        found[:w] += fit @ (derivatives[:, :half] @ slopes[:half])
        found[-w:] += fit @ (derivatives[:, -half:] @ slopes[-half:])
        return found


def _convolve(X: np.ndarray, taps: np.ndarray, length: int) -> np.ndarray:
    """The first `length` terms for each row. Later ones may wrap round onto the first few."""
    from scipy import fft

    size = fft.next_fast_len(length, real=True)
    return fft.irfft(fft.rfft(X, size) * fft.rfft(taps, size), size)[:, :length]


@dataclass(frozen=True, eq=False)
class ByStretch:
    """Filter each unbroken stretch of a spectrum alone. One too short for that is left out."""

    inner: Filter
    edges: tuple[int, ...]  # from 0 to k
    shortest: int

    def apply(self, X: np.ndarray) -> np.ndarray:
        parts = [
            self.inner.apply(X[:, a:b]) if b - a >= self.shortest else 0 * X[:, a:b]
            for a, b in pairwise(self.edges)
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def back(self, slopes: np.ndarray) -> np.ndarray:
        parts = [
            self.inner.back(slopes[a:b]) if b - a >= self.shortest else 0 * slopes[a:b]
            for a, b in pairwise(self.edges)
        ]
        return np.vstack(parts)
