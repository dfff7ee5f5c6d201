"""The next factor for gamma > 1, where mu = -delta must exceed the constrained spectrum.

There the criterion has one stationary point, its maximum. The constrained eigenvalues are never
computed: Sylvester's law of inertia tells, at no extra cost, on which side of them mu lies.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from contreg.core.methods import roots
from contreg.core.methods.below_pls import imbalance, tolerance
from contreg.core.methods.factors import Stage, constrained_axes
from contreg.core.methods.resolvent import Resolvent, binding_mixes, operator
from contreg.core.spectrum import irregular

_TIED = 1e-9  # the relative gap below which two singular values are one
_UNSEEN = 1e-13  # the share of the responses that may be rounding error


class AbovePLS:
    """The rule for N problems at finite gammas above 1. It keeps T'AT from factor to factor."""

    def __init__(self, count: int, ncomp: int, deflate: bool) -> None:
        self.compressed, self.deflate = np.empty((count, ncomp, ncomp)), deflate

    def __call__(self, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        rows, k = stage.rows, stage.scores.shape[1]
        if k:
            newest = (stage.scores[:, -1] * operator(stage, self.deflate))[:, None]
            column = np.vecdot(stage.scores, newest)
            self.compressed[rows, k - 1, :k] = self.compressed[rows, :k, k - 1] = column
        return above_pls(stage, self.deflate, self.compressed[rows, :k, :k])


def above_pls(
    stage: Stage, deflate: bool, compressed: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The next scores and deltas. `compressed` (N, k, k) is T'AT, for the operator A."""
    if compressed is None:
        compressed = (stage.scores * operator(stage, deflate)[:, None]) @ stage.scores.mT
    gamma, k = stage.values, stage.scores.shape[1]
    mixes = binding_mixes(stage, deflate)
    resolvent = Resolvent.of(stage, deflate, mixes)
    idle = _idle_eigenvalues(compressed, mixes, deflate)
    # With k constraints the largest eigenvalue lies between lam[k] and lam[0], and
    # mu = gamma / (gamma - 1) * c'Sc / c'c. x is log(mu / lam[k]), to resolve it near lam[k].
    floor = stage.lam[:, k]
    reach = np.log1p(1 / (gamma - 1))
    bracket = (np.zeros(len(gamma)), reach - np.log(floor) + 1e-9)

    def equations(rows: np.ndarray | None) -> Callable:
        part = resolvent if rows is None else resolvent.take(rows)
        g, base, ignored = (a if rows is None else a[rows] for a in (gamma, floor, idle))

        def evaluate(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mu = base * np.exp(x)
            direction = part.solve(-mu)
            above = np.sum(part.lam[:, :k] > mu[:, None], axis=1)
            above -= np.sum(ignored > mu[:, None], axis=1) + np.sum(direction.pivots < 0, axis=0)
            value = imbalance(direction, g)
            # Mirrored, the imbalance carries on through the pole in a straight line.
            return np.where(above > 0, -2 - value, value), direction.w

        return evaluate

    start = reach * 0.9371  # no round number, lest mu fall exactly on an eigenvalue
    slope, accepted = (gamma - 1) / 2, tolerance(gamma, stage.leeway)
    x, residual, w = roots.solve(equations, start, bracket, slope, accepted)
    mu = floor * np.exp(x)
    score = stage.root * w
    # A large gamma magnifies the residual, but not the error in the direction.
    for row in np.flatnonzero(~(np.abs(residual) <= accepted + 1e-9 + 1e-13 * gamma)).tolist():
        score[row] = _corner(stage, row, mu[row], deflate)
    return score, -mu


def _idle_eigenvalues(compressed: np.ndarray, mixes: np.ndarray, deflate: bool) -> np.ndarray:
    """The eigenvalues (N, k - a) that ignoring the constraints that do not bind leaves behind."""
    count, bound, k = mixes.shape
    if bound == k:
        return np.empty((count, 0))
    free = np.eye(k) - np.einsum("nai,naj->nij", mixes, mixes)
    values = np.linalg.eigvalsh(free @ compressed @ free)[:, bound:]
    return values if deflate else 1 / np.fmax(values, 1.0)


def _corner(stage: Stage, row: int, mu: float, deflate: bool) -> np.ndarray:
    """One problem's score where mu alone does not determine it, from an explicit SVD.

    In the hard case of the trust-region problem, the responses are (nearly) orthogonal to the
    top eigenvector, which must be added by hand. With several responses, two mixes of them can
    also tie. Either way the answer lies in a plane, where stationarity is a quadratic equation.
    """
    left, d = (array[0] for array in constrained_axes(stage.take(np.array([row])), deflate))
    cross = stage.residual[row] @ left * d
    top = d >= d[0] * (1 - _TIED)
    is_free = np.linalg.norm(cross[:, top]) < _UNSEEN * d[0]
    # If any top eigenvector will do, of either sign, a fixed rule picks one, and not rounding.
    cross[:, top & is_free] = 0.0
    k = stage.scores.shape[1]
    probe = irregular(k + len(left))[k:]  # another for each factor
    leading = top * (probe @ left if is_free else cross[(cross**2 @ top).argmax()])
    mu = max(mu, d[0] ** 2 * (1 + 1e-14))
    damped = cross / (mu - d**2)
    gains, mixes = np.linalg.eigh(damped @ cross.T)
    tied = len(gains) > 1 and gains[-2] > (1 - 1e-6) * gains[-1]
    second = mixes[:, -2] @ damped if tied else leading
    plane = np.linalg.qr(np.column_stack([second, mixes[:, -1] @ damped]))[0].T

    variances, axes = np.linalg.eigh((plane * d**2) @ plane.T)
    share = np.interp(mu * (1 - 1 / stage.values[row]), variances, [0, 1])
    low, high = np.sqrt([[1 - share], [share]]) * (axes.T @ plane)
    candidates = np.array([high + low, high - low])
    merits = np.linalg.norm(candidates @ cross.T, axis=1)
    if is_free and not tied:  # each side of the responses' direction is as good as the other
        merits = (candidates @ leading) * (candidates @ (mixes[:, -1] @ damped))
        merits *= np.sign(mixes[np.abs(mixes[:, -1]).argmax(), -1])
    return left @ (d * candidates[merits.argmax()])
