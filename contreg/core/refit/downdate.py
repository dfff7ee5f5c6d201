"""Leaving out one row, as a rank-one change to the decomposition of all rows.

Let u be the row of U, and slack what its leverage lacks of 1. The training set's eigenvalues
are the roots t of sum(u**2 / (lam - t)) = slack / t, and its left singular vectors are
proportional to u / (lam - t). That costs O(r^2) for each row where a decomposition costs O(r^3).
"""

from __future__ import annotations

import numpy as np
from scipy.linalg.lapack import dlasd4

from contreg.core.refit.job import Job
from contreg.core.spectrum import EPS

_RHO = 1e60  # LAPACK's secular equation has a constant term 1 / rho, and ours has none


def applies(job: Job) -> bool:
    return (
        job.splits.one_row_each
        and not job.rescale
        and job.relearn is None
        and job.problem.max_rank > 1
    )


def separated(lam: np.ndarray) -> bool:
    """Whether the eigenvalues are distinct enough for their roots to be told apart."""
    return len(lam) > 1 and bool(np.all(lam[1:] < (1 - 1e-8) * lam[:-1]))


def leverages(job: Job, folds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Those splits whose slack is known well enough, with u (B, r), slack and residual (B, q).

    The residuals are the weighted ones of least squares on all rows.
    """
    problem, spectrum = job.problem, job.problem.rough_spectrum
    rows = job.splits.rows[folds]
    if spectrum.left is None:
        u = problem.weigh(spectrum.coordinates(problem.Z[rows]), rows)
        error = EPS * (spectrum.condition if spectrum.squared else np.sqrt(spectrum.condition))
    else:
        u, error = spectrum.left[rows], EPS * problem.n
    slack = 1 - problem.intercept * problem.weights[rows] / problem.mass - np.vecdot(u, u)
    residual = problem.weigh(problem.Y[rows], rows) - u @ spectrum.y.T
    saturated = spectrum.rank == problem.n - problem.intercept
    exact = saturated | ((spectrum.left is not None) & (slack < 10 * error))
    slack[exact] = residual[exact] = 0.0
    known = exact | (slack > min(1e7 * error, 0.01))
    if problem.wide and not spectrum.squared:
        known &= ~np.array([job.loses_a_predictor(fold) for fold in folds], bool)
    return folds[known], u[known], slack[known], residual[known]


def without_row(
    lam: np.ndarray, u: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The training set's eigenvalues (r',), and how its left singular vectors are made.

    Those are the rows of the second result (r', r) on U, plus the third (r',) times the
    left-out row's unit vector less its fit. None if LAPACK finds no root.
    """
    poles, z = np.sqrt(lam[::-1] / lam[0]), u[::-1]
    z = np.where(np.abs(z) < 1e-18, 1e-18, z)  # LAPACK needs every pole to have some weight
    if slack:
        poles, z = np.append(0.0, poles), np.append(np.sqrt(slack), z)
    z = z / np.linalg.norm(z)
    values, gaps = np.empty(len(poles) - 1), np.empty((len(poles) - 1, len(poles)))
    for i, gap in enumerate(gaps[::-1]):
        difference, values[i], total, failed = dlasd4(i, poles, z, _RHO)
        if failed:
            return None
        np.multiply(difference, total, gap)
    vectors = z[::-1] / gaps[:, ::-1]
    vectors *= np.vecdot(vectors, vectors)[:, None] ** -0.5
    extra = vectors[:, -1] / np.sqrt(slack) if slack else np.zeros(len(values))
    return lam[0] * values[::-1] ** 2, vectors[:, : len(lam)], extra
