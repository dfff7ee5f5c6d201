"""What is fitted by least squares before any method starts, and so is never shrunk.

The method works on what this leaves of the predictors and the responses. The simplest case is an
intercept alone, where the projection is centring.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.rounding import EPS
from contreg.core.spectrum import from_root, triangle

_CACHE_SIZED = 1 << 18  # elements


@dataclass(frozen=True)
class Projection:
    """Which terms are projected out. Positions are among the predictors."""

    intercept: bool = True
    unshrunk: tuple[int, ...] = ()
    offsets: tuple[int, ...] = ()  # these have slope 1

    @property
    def aside(self) -> list[int]:
        """The predictors that the method never sees."""
        return [*self.unshrunk, *self.offsets]


@dataclass(frozen=True, eq=False)
class Basis:
    """An orthonormal basis Q of the projected terms, as a function of a row's predictors."""

    constant: np.ndarray  # (f,) the intercept's column, which comes first; zero elsewhere
    slopes: np.ndarray  # (u, f) on the u centred, unshrunk predictors

    @classmethod
    def of(
        cls, intercept: bool, centred: np.ndarray, weights: np.ndarray, noise: np.ndarray
    ) -> Basis:
        """From the centred, unshrunk predictors (n, u), which need not be independent."""
        slopes = np.zeros((centred.shape[1], 0))
        if centred.shape[1]:
            root = triangle(centred * np.sqrt(weights)[:, None])
            axes = from_root(root, np.empty((0, len(root))), noise)
            slopes = axes.rotation / np.sqrt(axes.lam)
        constant = np.zeros(slopes.shape[1])
        if intercept:
            constant = np.append(weights.sum() ** -0.5, constant)
            slopes = np.column_stack([np.zeros(len(slopes)), slopes])
        return cls(constant, slopes)

    def at(self, centred: np.ndarray) -> np.ndarray:
        """Q (m, f) for rows with these centred, unshrunk predictors (m, u)."""
        return centred @ self.slopes + self.constant


def column_squares(A: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each column's weighted sum of squares."""
    if weights is None:
        return np.einsum("ij,ij->j", A, A)
    return np.einsum("i,ij,ij->j", weights, A, A)


def centre(A: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Centre A in place, and return its columns' means and sums of squares."""
    n, mass = len(A), len(A) if weights is None else weights.sum()
    share = np.full(n, 1 / n) if weights is None else weights / mass
    mean, squares = np.zeros((2, A.shape[1]))
    # A few columns at a time stay in cache through all three steps.
    width = max(1, _CACHE_SIZED // n) if A.flags.f_contiguous else A.shape[1]
    for start in range(0, A.shape[1], width):
        part = slice(start, start + width)
        block = A[:, part]
        # The first mean is off by its own rounding, which matters if it dwarfs the spread.
        for _ in range(2):
            shift = share @ block
            block -= shift
            mean[part] += shift
            squares[part] = column_squares(block, weights)
            if np.all(mass * shift**2 <= 1e4 * squares[part]):
                break
    return mean, squares


def remove(A: np.ndarray, Q: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Take out of A, in place, its regression on Q, and return the coefficients (f, columns)."""
    parts = (Q.T * weights) @ A
    step = max(1, _CACHE_SIZED // len(A))
    for start in range(0, A.shape[1], step):
        columns = slice(start, start + step)
        A[:, columns] -= (parts[:, columns].T @ Q.T).T
    return parts


def removal_error(basis: Basis, squares: np.ndarray) -> float:
    """The relative error that `remove` leaves, for unshrunk terms with these sums of squares."""
    collinearity = np.linalg.norm(basis.slopes * np.sqrt(squares)[:, None])
    return 8 * EPS * float(1 + collinearity)
