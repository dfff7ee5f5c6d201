"""Where a robust fit sets out from: a centre, units and a subspace that outliers cannot move."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from contreg.core.projection import Basis
from contreg.core.scaling import find_channels
from contreg.core.training import Lesson

LEADING = 8  # axes that describe the predictors, or one for every five rows
_SAMPLE = 2000  # rows that are enough for a median and a spread
_WILD = 4.5  # spreads; the ends of a polynomial are nearer
_UPPER_QUARTILE = 1.15  # of the size of a standard normal variable


@dataclass(frozen=True, eq=False)
class RobustTerms:
    """The predictors as the pilot fit takes them."""

    F: np.ndarray  # (n, f) a basis of those that it fits by least squares
    Z: np.ndarray  # (n, k) the others, about their medians
    cells: np.ndarray  # (n,) codes of the rows that have the same dummies among those
    wildness: np.ndarray  # (n,) see `wildness_in`
    is_a_table: bool  # whether the rows outnumber those, and they are no spectrum
    has_shaped: bool = False  # whether the columns of factors and curves were too many for F


def robust_terms(lesson: Lesson, weights: np.ndarray) -> RobustTerms:
    """The columns of factors and curves are not shrunk, if they are few.

    A rare level is then no outlier for being rare, nor for an effect that shrinkage would deny it.
    As with scale="auto", only a table's columns are freed of their units.
    """
    X, projection = lesson.X, lesson.projection
    free = np.ptp(X, axis=0) > 0
    free[projection.aside] = False
    dummies = _dummies(X)
    shaped = free & (dummies if lesson.shaped is None else dummies | lesson.shaped())
    fixed = list(projection.unshrunk)
    if 2 * shaped.sum() <= len(X):
        fixed, free = fixed + np.flatnonzero(shaped).tolist(), free & ~shaped
    centred = X[:, fixed] - weights @ X[:, fixed] / weights.sum()
    F = Basis.of(True, centred, weights, 1e-9 * np.sqrt(weights @ centred**2)).at(centred)
    wildness, levels = wildness_in(X[:, fixed]), X[:, [j for j in fixed if dummies[j]]]
    cells = np.zeros(len(X), np.intp)
    if levels.size:
        bits = np.packbits(levels > levels.min(axis=0), axis=1)
        cells = np.unique(bits, axis=0, return_inverse=True)[1].ravel()

    Z = X[:, free]
    Z -= quantile(_sample(Z))
    if len(Z) <= Z.shape[1]:
        return RobustTerms(F, Z, cells, wildness, False)
    sizes = spreads(Z)
    channels = find_channels(np.clip(_sample(Z), -3 * sizes, 3 * sizes), sizes) & ~shaped[free]
    Z /= np.where(channels, sizes.max(initial=0, where=channels), sizes)
    return RobustTerms(F, Z, cells, wildness, not channels.any(), bool(shaped[free].any()))


def wildness_in(A: np.ndarray) -> np.ndarray:
    """(n,) a row's furthest value in spreads, if that is wild, among the dense columns.

    The terms of F give a row no distance, but a wild value there must not shape the first fit.
    """
    if not A.size:
        return np.zeros(len(A))
    sizes = np.abs(A - quantile(_sample(A)))
    units = spreads(sizes)
    furthest = np.max(sizes / units, axis=1, initial=0, where=quantile(_sample(sizes)) > units / 3)
    return np.where(furthest > _WILD, furthest, 0.0)


def _dummies(X: np.ndarray) -> np.ndarray:
    """The mask (p,) of the columns with two values."""
    low, high = X.min(axis=0), X.max(axis=0)
    found = np.all((X[:20] == low) | (X[:20] == high), axis=0)
    highs, lows = (np.count_nonzero(X[:, found] == end[found], axis=0) for end in (high, low))
    # Among many columns, most rows would have a rare one of their own to excuse them.
    fewest = 3 if len(X) <= X.shape[1] else 1
    found[found] = (highs + lows == len(X)) & (np.minimum(highs, lows) >= fewest)
    return found


def quantile(A: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Of each column. On a few hundred rows NumPy's own takes ten times as long as this."""
    ordered, place = np.sort(A, axis=0), share * (len(A) - 1)
    return (ordered[math.floor(place)] + ordered[math.ceil(place)]) / 2


def _sample(A: np.ndarray) -> np.ndarray:
    """Random rows, since evenly spaced ones might all be of one kind."""
    if len(A) <= _SAMPLE:
        return A
    return A[np.random.default_rng(0).integers(len(A), size=_SAMPLE)]


def spreads(centred: np.ndarray) -> np.ndarray:
    """Each column's robust standard deviation; the plain one if it is mostly zero; else 1."""
    found = quantile(np.abs(_sample(centred)), 0.75) / _UPPER_QUARTILE
    sparse = found == 0
    found[sparse] = np.sqrt(np.mean(centred[:, sparse] ** 2, axis=0))
    return np.where(found > 0, found, 1.0)


def spherical_scores(Z: np.ndarray) -> np.ndarray:
    """The rows (n, min(n, k)) on the principal axes of their directions, the leading axis last.

    Every row has the same pull on those axes, however far out it lies (Locantore et al. 1999).
    """
    lengths = np.linalg.norm(Z, axis=1, keepdims=True)
    signs = Z / np.where(lengths > 0, lengths, 1.0)
    if Z.shape[1] <= len(Z):
        return Z @ np.linalg.eigh(signs.T @ signs)[1]
    lam, left = np.linalg.eigh(signs @ signs.T)
    return left * np.sqrt(np.maximum(lam, 0)) * lengths


def oddness(scores: np.ndarray) -> np.ndarray:
    """(n,) the distance within the leading axes or from them, whichever is the more unusual."""
    count = min(LEADING, len(scores) // 5, scores.shape[1])
    rest, leading = np.hsplit(scores, [scores.shape[1] - count])
    leading = leading - quantile(_sample(leading))
    sizes = spreads(leading)
    leading /= np.maximum(sizes, 1e-6 * sizes.max(initial=0))  # an empty axis is all rounding
    within, across = np.vecdot(leading, leading), np.vecdot(rest, rest)
    across[across < 1e-12 * np.vecdot(scores, scores)] = 0.0
    return np.maximum(over_the_median(within), over_the_median(across))


def over_the_median(squares: np.ndarray) -> np.ndarray:
    """Distances, given squared, in units of their median. All are 0 if that is."""
    typical = quantile(squares)
    return np.sqrt(np.maximum(squares, 0) / typical) if typical > 0 else np.zeros(len(squares))
