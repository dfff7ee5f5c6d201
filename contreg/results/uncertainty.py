"""The tables that say how sure a fit's coefficients are."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pandas as pd

from contreg.inference import resampling
from contreg.inference.coverage import covering_limits
from contreg.inference.resampling import Replicates
from contreg.inference.variability import Variability
from contreg.limits import check_memory
from contreg.results.analysis import RESAMPLES, Analysis
from contreg.results.arguments import check_choice, check_count
from contreg.results.labels import ratio

ErrorMethod = Literal["linear", "jackknife", "bootstrap"]
LimitMethod = Literal["calibrated", ErrorMethod]


class NotLeastSquares(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr` and editors' inspectors can pass over it."""


def _variability(analysis: Analysis, method: str, resamples: int) -> Variability | Replicates:
    check_choice("method", method, ErrorMethod)
    check_count("resamples", resamples, 2)
    if method == "linear":
        return analysis.linear.variability
    resample = resampling.jackknife if method == "jackknife" else resampling.bootstrap
    return resample(analysis.study, analysis.fit, int(resamples))


def aliased(analysis: Analysis) -> np.ndarray:
    """(terms,) whether a parameter's value is a convention, and so has no uncertainty to report.

    That holds for a constant predictor, and at least squares for all that it cannot estimate.
    """
    problem, standardised = analysis.problem, analysis.standardised
    # Wide data seldom leaves rows to spare, and is not worth a decomposition to find out.
    may_have_spare_rows = problem.max_rank < problem.dof or problem.small
    if may_have_spare_rows and analysis.linear.is_least_squares:
        return ~standardised.estimable
    return standardised.constant


def std_errors(
    analysis: Analysis, method: str = "linear", resamples: int = RESAMPLES
) -> np.ndarray:
    """(terms, q)"""
    errors = _variability(analysis, method, resamples).std_errors
    return np.where(aliased(analysis)[:, None], np.nan, errors)


def covariance(analysis: Analysis, method: str, resamples: int) -> pd.DataFrame:
    responses, labels = analysis.design.responses, analysis.terms
    if len(responses) > 1:
        labels = pd.MultiIndex.from_product([responses, labels])
    check_memory(
        16 * len(labels) ** 2,
        f"The covariance matrix of {len(labels):,} parameters",
        "Use std_errors() or conf_int(), which do without it.",
    )
    values = _variability(analysis, method, resamples).covariance()
    return pd.DataFrame(values, labels, labels, copy=False)


def limits(
    analysis: Analysis, level: float, method: str = "calibrated", resamples: int = RESAMPLES
) -> np.ndarray:
    """(2, terms, q)"""
    check_choice("method", method, LimitMethod)
    if method == "calibrated":
        return covering_limits(analysis.linear, analysis.standardised, level)
    found = _variability(analysis, method, resamples).limits(analysis.fit.params, level)
    return np.where(aliased(analysis)[:, None], np.nan, found)


def t_values(analysis: Analysis) -> np.ndarray:
    """(terms, q)"""
    if not analysis.linear.is_least_squares:
        raise NotLeastSquares(
            "t and p values need least squares (gamma=0) with more rows than independent "
            "parameters. Any other fit is biased, so such a test would not hold its level. Use "
            "conf_int() for the coefficients, or permutation_test() for the model as a whole."
        )
    return ratio(analysis.fit.params, std_errors(analysis))


def p_values(analysis: Analysis) -> np.ndarray:
    """(terms, q), two-sided."""
    from scipy.special import stdtr

    sizes = np.abs(t_values(analysis))
    return 2 * stdtr(analysis.linear.variability.dof, -sizes)
