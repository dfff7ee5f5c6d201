"""The next factor for gamma > 1, where mu = -delta must exceed the constrained spectrum.

There the criterion has one stationary point, its maximum. The constrained eigenvalues are never
computed: Sylvester's law of inertia tells, at no extra cost, on which side of them mu lies.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from contreg.core.methods import roots
from contreg.core.methods.below_pls import imbalance, tolerance
from contreg.core.methods.factors import Stage, project_out
from contreg.core.methods.resolvent import Resolvent, binding_mixes, eliminate, operator


def above_pls(stage: Stage, deflate: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rule for problems whose `values` are finite gammas above 1."""
    gamma, k = stage.values, stage.scores.shape[1]
    mixes = binding_mixes(stage, deflate)
    resolvent = Resolvent.of(stage, deflate, mixes)
    idle = _idle_eigenvalues(stage, mixes, deflate)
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
    slope = (gamma - 1) / 2
    x, residual, w = roots.solve(equations, start, bracket, slope, tolerance(gamma))
    mu = floor * np.exp(x)
    stuck = np.flatnonzero(~(np.abs(residual) <= 1e-9))
    if len(stuck):
        safe = floor[stuck] * np.exp(x[stuck] + 1e-14 * (1 + x[stuck]))
        w[stuck] = _corner(stage.take(stuck), resolvent.take(stuck), safe)
    return stage.root * w, -mu


def _idle_eigenvalues(stage: Stage, mixes: np.ndarray, deflate: bool) -> np.ndarray:
    """The eigenvalues (N, k - a) that ignoring the constraints that do not bind leaves behind."""
    count, bound, k = mixes.shape
    if bound == k:
        return np.empty((count, 0))
    compressed = (stage.scores * operator(stage, deflate)[:, None]) @ stage.scores.mT
    free = np.eye(k) - mixes.mT @ mixes
    values = np.linalg.eigvalsh(free @ compressed @ free)[:, bound:]
    return values if deflate else 1 / np.fmax(values, 1.0)


def _corner(stage: Stage, resolvent: Resolvent, mu: np.ndarray) -> np.ndarray:
    """The direction where mu alone does not determine it.

    In the hard case of the trust-region problem, the responses are (nearly) orthogonal to the
    top eigenvector, which must be added by hand. With several responses, two mixes of them can
    also tie. Either way the answer lies in a plane, where stationarity is a quadratic equation.
    """
    q, r = stage.residual.shape[1:]
    probe = np.broadcast_to(np.cos(np.arange(1, r + 1) ** 2) * stage.root[:, None], (len(mu), 1, r))
    other = probe
    for _ in range(2):  # inverse iteration
        other = project_out(other, stage.scores)
        vectors = np.concatenate([other * stage.root[:, None], resolvent.vectors[:, q:]], axis=1)
        second = Resolvent(resolvent.lam, vectors, resolvent.binding, 1).solve(-mu).w
        second /= np.linalg.norm(second, axis=1, keepdims=True)
        other = (second * stage.root)[:, None]
    if q > 1:
        moments = resolvent.moments(-mu)[1]
        eliminate(moments, q)
        values, mixes = np.linalg.eigh(moments[:q, :q].T)
        tied = values[:, -2] > (1 - 1e-6) * values[:, -1]
        second[tied] = resolvent.solve(-mu, mixes[:, :, -2]).w[tied]

    first = resolvent.solve(-mu).w
    plane = np.linalg.qr(np.stack([second, first], axis=2))[0].mT  # (N, 2, r)
    scores = project_out(plane * stage.root[:, None], stage.scores)
    variances, axes = np.linalg.eigh(scores @ scores.mT)
    target = mu * (1 - 1 / stage.values)
    share = np.clip((target - variances[:, 0]) / np.ptp(variances, axis=1), 0, 1)
    low = np.sqrt(1 - np.nan_to_num(share, nan=1.0))[:, None] * axes[:, :, 0]
    high = np.sqrt(np.nan_to_num(share, nan=1.0))[:, None] * axes[:, :, 1]
    options = np.stack([high + low, high - low], axis=1)
    covariances = np.linalg.norm(options @ scores @ stage.residual.mT, axis=2)
    return (options @ plane)[np.arange(len(mu)), covariances.argmax(axis=1)]
