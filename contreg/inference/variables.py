"""Which predictors a fit leans on, where the slopes of collinear predictors cannot say."""

from __future__ import annotations

import numpy as np

from contreg.core.fit import Fit


def vip(fit: Fit) -> np.ndarray:
    """(p,) variable importance in projection, whose squares average 1. NaN with no factors."""
    explained = fit.explained_squares[1].sum(axis=1)
    if not explained.sum() > 0:
        return np.full(fit.problem.p, np.nan)
    weights = np.linalg.qr(fit.directions.T)[0]  # for PLS, those of NIPALS
    return np.sqrt(fit.problem.p * weights**2 @ explained / explained.sum())


def selectivity_ratio(fit: Fit) -> np.ndarray:
    """(p, q) the variance of each predictor that the fitted values explain, over the rest."""
    problem, total = fit.problem, fit.problem.x_squares[:, None]
    weighted = fit.fitted * problem.weights[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):  # constant fits and predictors give NaN
        explained = (problem.Z.T @ weighted) ** 2 / np.sum(weighted * fit.fitted, axis=0)
        rest = total - explained
        return explained / np.where(rest > 1e-13 * total, rest, 0.0)
