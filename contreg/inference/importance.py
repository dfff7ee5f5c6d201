"""Which predictors a fit leans on, where the slopes of collinear predictors cannot say."""

from __future__ import annotations

import numpy as np

from contreg.core.fit import Fit


def vip(fit: Fit, response: int | None = None) -> np.ndarray:
    """(p,) variable importance in projection, for one response or all. NaN with no factors."""
    by_response = fit.explained_squares[1]
    explained = fit.problem.pool(by_response) if response is None else by_response[:, response]
    if not explained.sum() > 0:
        return np.full(fit.problem.p, np.nan)
    weights = np.linalg.qr(fit.directions.T)[0]  # for PLS, those of NIPALS
    shrunk = fit.problem.p - len(fit.problem.units.projection.aside)
    return np.sqrt(shrunk * weights**2 @ explained / explained.sum())


def selectivity_ratio(fit: Fit) -> np.ndarray:
    """(p, q) the variance of each predictor that the fitted values explain, over the rest."""
    problem, total = fit.problem, fit.problem.x_squares[:, None]
    squares = problem.rows.weights @ fit.fitted**2
    with np.errstate(divide="ignore", invalid="ignore"):  # constant fits and predictors give NaN
        explained = problem.rows.products(fit.fitted).T ** 2 / squares
        rest = total - explained
        return explained / np.where(rest > 1e-13 * total, rest, 0.0)
