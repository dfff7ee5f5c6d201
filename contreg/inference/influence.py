"""How unusual each row is: within the factors' space, away from it, and in its response."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.fit import Fit
from contreg.inference.linearised import Linearised


@dataclass(frozen=True)
class Distances:
    t2: np.ndarray  # (m,) Hotelling's T², within the space of the factors
    t2_limit: float
    q: np.ndarray  # (m,) the squared distance from that space
    q_limit: float


@dataclass(frozen=True)
class Influence:
    leverage: np.ndarray  # (m,)
    studentized: np.ndarray  # (m, q)
    cooks_d: np.ndarray  # (m, q)


def _pieces(Z: np.ndarray) -> list[np.ndarray]:
    return np.array_split(Z, 1 + Z.size // (1 << 20))


def _position(fit: Fit, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """T² and Q, each (m,)."""
    problem = fit.problem
    scores = Z @ fit.directions.T
    t2 = scores**2 @ (problem.mass / fit.squares) * (problem.dof / problem.n_fitted)
    rests = (piece - piece @ fit.directions.T @ fit.loadings for piece in _pieces(Z))
    q = np.concatenate([np.vecdot(rest, rest) for rest in rests])
    q[q <= 1e-20 * problem.x_squares.sum() / problem.mass] = 0.0  # the factors span everything
    return t2, q


def distances(fit: Fit, level: float, new: np.ndarray | None = None) -> Distances:
    """For the training rows or for `new` rows of Z, with limits that `level` of them stay under."""
    from scipy.special import betaincinv, fdtri

    problem, (t2, q) = fit.problem, _position(fit, fit.problem.rows.Z)
    k, dof, centre = len(fit.squares), problem.dof, problem.projected / problem.n_fitted
    fitted = problem.rows.weights > 0
    if new is None:
        share = betaincinv(k / 2, (dof - k) / 2, level) if 0 < k < dof else np.nan
        q_limit = _chi_square_limit(q[fitted], level)
        return Distances(t2, float(dof * (1 - centre) * share), q, q_limit)
    limit = (1 + centre) * k * dof / (dof - k + 1) * fdtri(k, dof - k + 1, level) if k else np.nan
    # The loadings were fitted to the training rows, which therefore lie too close. These are the
    # distances that they would have if each were left out of that regression.
    slack = (
        1 - problem.rows.base_leverages - problem.rows.weights / problem.mass * t2 / (1 - centre)
    )
    q_limit = _chi_square_limit(q[fitted] / np.maximum(slack[fitted], 1e-8) ** 2, level)
    t2, q = _position(fit, new)
    return Distances(t2, float(limit), q, q_limit)


def _chi_square_limit(q: np.ndarray, level: float) -> float:
    """The quantile of the multiple of a chi-square that has the same mean and variance."""
    from scipy.special import chdtri

    mean = q.mean()
    if not q.std() > 1e-9 * mean:
        return float(mean)
    dof = 2 / np.var(q / mean, ddof=1)
    return float(mean * chdtri(dof, 1 - level) / dof)


def influence(
    linear: Linearised,
    residuals: np.ndarray,
    weights: np.ndarray,
    new: tuple[np.ndarray, np.ndarray] | None = None,
) -> Influence:
    """For the training rows, or for `new` rows of Z and Q as if each were added at its weight."""
    problem, variability = linear.problem, linear.independent
    noise, (Z, Q) = np.diag(variability.noise), new or (problem.rows.Z, problem.rows.Q)
    parts, pieces = [], _pieces(Z)
    for piece, on_q in zip(pieces, np.array_split(Q, len(pieces)), strict=True):
        u = linear.coordinates(piece, on_q)
        parts.append(
            (linear.leverages(u), variability.variances(u), linear.covariances_with_own(u))
        )
    leverage, of_fit, shared = map(np.concatenate, zip(*parts, strict=True))
    # A row that a robust fit rejected is as new to it as any other.
    inside = ((problem.rows.weights > 0) if new is None else np.zeros(len(Z), bool))[:, None]
    of_noise = noise / weights[:, None]
    pull = problem.rows.weights / weights if new is None else np.ones(len(Z))
    of_residual = of_noise + of_fit - 2 * shared * (inside * pull[:, None])
    # A row that is fitted exactly whatever its response has no residual to judge.
    of_residual[~(of_residual > 1e-9 * of_noise) | (noise == 0)] = np.nan
    studentized = residuals / np.sqrt(of_residual)
    terms = problem.n_fitted - linear.df_resid
    with np.errstate(divide="ignore", invalid="ignore"):
        cooks = studentized**2 * of_fit / np.where(inside, of_residual, of_noise) / terms
    return Influence(leverage * weights * pull, studentized, cooks)
