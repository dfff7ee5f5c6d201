"""One method along its whole continuum, and the places where it jumps.

Below gamma = 1 the global maximum can pass from one peak of the criterion to another. A jump is
told from a steep stretch by halving: a smooth change halves with its interval, a jump does not.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.method import Batch, Method
from contreg.core.problem import Problem

_STEEP = 0.05  # a change this large, in radians, is always looked into
_SLIGHT = 1e-4  # and one this small never is
_NARROW = 1e-10  # the relative width of an interval that can only hold a jump
_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class Points:
    """Fits at M values of a method's parameter."""

    values: np.ndarray  # (M,)
    fitted: np.ndarray  # (M, q, r)
    deltas: np.ndarray  # (M, K)
    directions: np.ndarray  # (M, K, r) unit vectors; zero for a factor that adds nothing

    def take(self, keep: np.ndarray | slice) -> Points:
        return Points(*(array[keep] for array in vars(self).values()))

    @staticmethod
    def join(parts: list[Points]) -> Points:
        return Points(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


def evaluate(problem: Problem, method: Method, values: np.ndarray, ncomp: int) -> Points:
    """Fit all rows at each of `values`."""
    batch, parts = Batch.of(problem), []
    pieces = min(len(values), 1 + len(values) * ncomp * batch.y.size // _ELEMENTS)
    for piece in np.array_split(values, pieces):
        path = method.at(piece).fits(batch, ncomp)
        directions = path.vectors[0, :, :, 0] / np.sqrt(batch.lam[0])
        loadings = path.loadings[0] / batch.y_unit[0]
        matters = np.linalg.norm(loadings, axis=2) > 1e-6 * np.linalg.norm(batch.y)
        lengths = np.linalg.norm(directions, axis=2)
        directions /= np.where(matters & (lengths > 0), lengths, np.inf)[..., None]
        parts.append(Points(piece, path.fitted()[0], path.deltas[0], directions))
    return Points.join(parts)


def factor_by_factor(problem: Problem, method: Method, ncomp: int) -> Points:
    """The fits with 0 ... `ncomp` factors at the method's single value, without directions."""
    path = method.fits(Batch.of(problem), ncomp)
    added = path.vectors[0, 0] * path.loadings[0, 0, :, :, None]
    fitted = np.concatenate([np.zeros_like(added[:1]), added.cumsum(axis=0)])
    in_model = np.tri(ncomp + 1, ncomp, -1, dtype=bool)
    deltas = np.where(in_model, path.deltas[0, 0], np.nan)
    values = np.full(ncomp + 1, method.values[0])
    return Points(values, fitted, deltas, np.zeros((ncomp + 1, ncomp, 0)))


def angles(below: Points, above: Points) -> np.ndarray:
    """The angle (M, K) through which each factor's direction turns."""
    cosines = np.abs(np.vecdot(below.directions, above.directions))
    both = below.directions.any(axis=2) & above.directions.any(axis=2)
    return np.where(both, np.arccos(np.minimum(cosines, 1.0)), 0.0)


def find_jumps(problem: Problem, method: Method, grid: Points) -> tuple[Points, Points]:
    """The fits just below and just above each jump between the finite, positive grid values."""
    ncomp = grid.deltas.shape[1]
    inner = grid.take((grid.values > 0) & np.isfinite(grid.values))
    below, above = inner.take(slice(None, -1)), inner.take(slice(1, None))
    change = angles(below, above).max(axis=1)
    suspect = change > _SLIGHT
    while True:
        below, above, change = below.take(suspect), above.take(suspect), change[suspect]
        if np.all(above.values - below.values <= _NARROW * above.values):
            order = np.argsort(below.values)
            return below.take(order), above.take(order)
        middle = evaluate(problem, method, (below.values + above.values) / 2, ncomp)
        below, above = Points.join([below, middle]), Points.join([middle, above])
        whole, change = np.tile(change, 2), angles(below, above).max(axis=1)
        suspect = (change > _STEEP) | (change > np.maximum(0.7 * whole, _SLIGHT))


def first_to_jump(below: Points, above: Points) -> tuple[np.ndarray, np.ndarray]:
    """At each jump, the factor (from 0) that causes it, and the angle that it turns through."""
    turned = angles(below, above)
    factor = np.argmax(turned > _SLIGHT, axis=1)
    return factor, turned[np.arange(len(factor)), factor]
