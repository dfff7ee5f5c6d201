"""The size of a model's held-out errors, from sums that add up over any pieces of the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from contreg.core.problem import Problem

_SHARES = np.linspace(0, 0.99, 23)


@dataclass(frozen=True, eq=False)
class Misses:
    """E held-out errors. Rows in memory make one such piece, which is then `AllMisses`."""

    squares: np.ndarray  # (E, q) weighted
    leverages: np.ndarray  # (E,) that each row has when it is not held out
    relative: np.ndarray  # (E,) its weight over that of a typical row
    rows: np.ndarray  # (E,)
    units: np.ndarray  # (E,)

    def expected(self, share: float) -> np.ndarray:
        """(E,) in proportion to each square's mean, if this share of it ignores the weights.

        Without such a share, a row's variance when it is left out is one over its slack when in.
        """
        return 1 / np.maximum(1 - self.leverages, 1e-12) + share * (self.relative - 1)

    @property
    def row_count(self) -> int:
        return len(np.unique(self.rows))

    @property
    def unit_count(self) -> int:
        return len(np.unique(self.units))

    def total(self, function: Callable[[Misses], np.ndarray]) -> np.ndarray:
        return function(self)

    def squared_sums(self, function: Callable[[Misses], np.ndarray]) -> float:
        sums = np.bincount(self.units, function(self))
        return float(sums @ sums)


class AllMisses(Protocol):
    @property
    def row_count(self) -> int: ...

    @property
    def unit_count(self) -> int: ...

    def total(self, function: Callable[[Misses], np.ndarray]) -> np.ndarray:
        """The sum of a function of each piece."""

    def squared_sums(self, function: Callable[[Misses], np.ndarray]) -> float:
        """Add up a value for each entry within its unit, and then the squares of those sums."""


def ridge_leverages(
    base: np.ndarray, left: np.ndarray, lam: np.ndarray, delta: float, lengths: np.ndarray | None
) -> np.ndarray:
    """(m,) of rows with these leverages in the projection, and these rows (m, r) of U.

    If U has only the leading axes, `lengths` has the rows' weighted sums of squares.
    """
    leverages = base + left**2 @ (lam / (lam + delta))
    if lengths is None:
        return leverages
    # What is left of each row is taken to be its own, as the band takes it for a new row.
    rest = np.maximum(lengths - left**2 @ lam, 0)
    return 1 - 1 / (1 / np.maximum(1 - leverages, 1e-12) + rest / delta)


def size_of(
    misses: AllMisses, problem: Problem, has_units: bool
) -> tuple[np.ndarray, float, float]:
    """The variance (q,) at weight 1, the likeliest share that ignores the weights, and the dof."""
    weighing = problem.weighing
    weights_differ = weighing.heaviest > (1 + 1e-9) * weighing.lightest
    shares = _SHARES if weights_differ else _SHARES[:1]
    sums = misses.total(partial(_sums, shares))
    count, logs, scales = sums[0, 0], sums[:, 1], sums[:, 2:]
    varied = scales[:, scales.any(axis=0)]
    best = int(np.argmin(np.log(varied).mean(axis=1) + logs / count)) if varied.size else 0
    share, variance = float(shares[best]), scales[best] / count
    dof = max(misses.row_count - 1.0, 1.0)
    if has_units:
        mean = float(problem.pool(variance))
        squares = misses.squared_sums(partial(_deviations, share, problem.pooling, mean))
        dof = min(dof, _effective_dof(squares / (count * mean or 1.0) ** 2, misses.unit_count))
    return variance, share, dof


def _sums(shares: np.ndarray, misses: Misses) -> np.ndarray:
    """(shares, 2 + q) the count, the logs of the expected squares, and the squares over those."""
    each = map(misses.expected, shares)
    return np.array([[len(own), np.log(own).sum(), *(1 / own @ misses.squares)] for own in each])


def _deviations(share: float, pooling: np.ndarray, mean: float, misses: Misses) -> np.ndarray:
    return misses.squares @ pooling / misses.expected(share) - mean


def _effective_dof(squares: float, count: int) -> float:
    """Those of a mean of squares, from how its `count` units depart from their shares of it.

    A chi-square's variance is twice its squared mean over its degrees of freedom. They are at
    least the units less one, which they reach when the rows of a unit err alike.
    """
    variance = squares * count / max(count - 1, 1)
    return max(2 / variance if variance else np.inf, count - 1.0, 1.0)
