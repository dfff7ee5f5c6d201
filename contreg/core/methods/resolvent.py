"""The ridge-type direction at a given delta, among those that the earlier factors leave.

The earlier k scores T impose k constraints, but only q of them ever bind. Every score is a
rational function of lam times the responses, so the operator of the problem (1 / lam in the
constrained form, lam in the deflated one) maps T into T plus at most q further vectors. The part
of T that it maps into T itself is cut off from the rest of the space, and can be ignored. A
direction therefore costs O(r), whatever k is.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contreg.core.methods.factors import Stage, combine, leading_mix, project_out
from contreg.core.spectrum import times

INFINITE_DELTA = 1e100  # in units of the largest eigenvalue


class Direction(NamedTuple):
    """The solution w of (S / delta + I) w = Z'Y a, under the constraints, for the best mix a."""

    w: np.ndarray  # (N, r) on the right singular vectors; the score is root * w, projected
    gain: np.ndarray  # (N,) w'Z'Y a
    length: np.ndarray  # (N,) w'w
    pivots: np.ndarray  # (a, N) of the constraints' matrix; their signs place delta


@dataclass(frozen=True)
class Resolvent:
    """N problems of one stage, ready to be solved at any delta."""

    lam: np.ndarray  # (N, r)
    vectors: np.ndarray  # (N, q + a, r) Z' times the residuals, then times the binding scores
    binding: np.ndarray | None  # (N, a, r) those scores; kept for the deflated form only
    q: int

    @classmethod
    def of(cls, stage: Stage, deflate: bool, mixes: np.ndarray | None = None) -> Resolvent:
        mixes = binding_mixes(stage, deflate) if mixes is None else mixes
        binding = mixes @ stage.scores
        vectors = np.concatenate([stage.residual, binding], axis=1)
        vectors *= stage.root[:, None]
        return cls(stage.lam, vectors, binding if deflate else None, stage.residual.shape[1])

    def take(self, rows: np.ndarray) -> Resolvent:
        binding = None if self.binding is None else self.binding[rows]
        return Resolvent(self.lam[rows], self.vectors[rows], binding, self.q)

    def moments(self, delta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The damped vectors (N, m, r), and their products with the plain ones (m, m, N)."""
        divisor = self.lam * (1 / delta)[:, None]
        divisor += 1
        damped = self.vectors / divisor[:, None]
        moments = _products(damped, self.vectors)
        if self.binding is not None:
            block = _products(self.binding / divisor[:, None], self.binding)
            moments[self.q :, self.q :] = -delta * block
        return damped, moments

    def solve(self, delta: np.ndarray) -> Direction:
        """The direction at each delta (N,)."""
        damped, moments = self.moments(delta)
        eliminate(moments, self.q)
        explained = moments[: self.q, : self.q]
        mix = leading_mix(explained.T)
        coefficients = np.empty(moments.shape[1:])
        coefficients[: self.q] = mix.T
        for i in range(self.q, len(moments)):
            coefficients[i] = -np.vecdot(moments[i, :i].T, coefficients[:i].T) / moments[i, i]
        w = combine(np.ascontiguousarray(coefficients.T), damped)
        gain = np.einsum("ni,ijn,nj->n", mix, explained, mix)
        return Direction(w, gain, np.vecdot(w, w), moments.diagonal().T[self.q :])

    def scan(
        self, deltas: np.ndarray, damping: np.ndarray, rows: np.ndarray, grid: int
    ) -> np.ndarray:
        """The explained matrices (q, q, N, D) at deltas (D,) that all problems share.

        `damping` (B, r, D) is 1 / (1 + lam / delta) for each training set, and `rows` places the
        problems among the B * grid. The problems of one training set share a matrix product.
        """
        m, (count, r, steps) = self.vectors.shape[1], damping.shape
        full = len(rows) == count * grid
        products = np.empty((len(rows), m * (m + 1) // 2, r))  # the lower triangle, row by row
        for i in range(m):
            row = products[:, i * (i + 1) // 2 :][:, : i + 1]
            np.multiply(self.vectors[:, i, None], self.vectors[:, : i + 1], out=row)
            if self.binding is not None and i >= self.q:
                own = self.binding[:, : i + 1 - self.q]
                np.multiply(own[:, -1:], own, out=row[:, self.q :])
        if full:
            sums = (products.reshape(count, -1, r) @ damping).reshape(len(rows), -1, steps)
        else:
            runs = np.split(products, np.searchsorted(rows // grid, np.arange(1, count)))
            sums = np.concatenate(list(map(times, runs, damping)))
        first, second = np.tril_indices(m)
        slots = np.empty((m, m), np.intp)
        slots[first, second] = slots[second, first] = np.arange(len(first))
        moments = sums.swapaxes(0, 1)[slots]
        if self.binding is not None:
            moments[self.q :, self.q :] *= -deltas
        eliminate(moments, self.q)
        return moments[: self.q, : self.q]


def _products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """All inner products (m, m, N) between the vectors of a and b (N, m, r)."""
    if a.shape[1] <= 3:  # below that, a matrix product for each problem is mostly overhead
        return np.vecdot(a.swapaxes(0, 1)[:, None], b.swapaxes(0, 1), order="C")
    return np.ascontiguousarray((a @ b.mT).transpose(1, 2, 0))


def eliminate(moments: np.ndarray, q: int) -> None:
    """Leave in the first q rows and columns of moments (m, m, ...) their Schur complement."""
    for i in range(len(moments) - 1, q - 1, -1):
        row = moments[i, :i]
        moments[:i, :i] -= row[:, None] * (row / moments[i, i])


def operator(stage: Stage, deflate: bool) -> np.ndarray:
    """The diagonal (N, r) of the operator that the scores constrain."""
    return stage.lam if deflate else 1 / np.where(stage.lam > 0, stage.lam, np.inf)


def binding_mixes(stage: Stage, deflate: bool) -> np.ndarray:
    """Orthonormal combinations (N, a, k) of the earlier scores that span the binding ones."""
    (count, k, _), q = stage.scores.shape, stage.residual.shape[1]
    # With several responses the binding combinations differ in size as the eigenvalues do. Where
    # the smaller ones would drown in rounding error, every constraint is kept.
    if k <= q or (q > 1 and stage.lam.min(where=stage.lam > 0, initial=1.0) < 1e-10):
        return np.broadcast_to(np.eye(k), (count, k, k))
    diagonal = operator(stage, deflate)[:, None]
    reached = stage.residual
    if deflate:
        reached = project_out(project_out(reached * diagonal, stage.scores), stage.scores)
    mixes = (reached * diagonal) @ stage.scores.mT
    if q > 1:
        return np.linalg.qr(mixes.mT)[0].mT
    mixes[~mixes.any(axis=(1, 2)), 0, -1] = 1.0  # nothing binds, so any constraint will do
    return mixes / np.linalg.norm(mixes, axis=2, keepdims=True)
