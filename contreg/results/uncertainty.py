"""The tables that say how sure a fit's coefficients are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from contreg.inference import resampling, robust
from contreg.inference.coverage import covering_limits
from contreg.inference.linearised import Linearised
from contreg.inference.resampling import Replicates
from contreg.inference.variability import Variability
from contreg.limits import check_memory
from contreg.results.analysis import RESAMPLES, Analysis
from contreg.results.arguments import check_choice, check_count
from contreg.results.labels import ratio

ErrorMethod = Literal["linear", "hc3", "hac", "jackknife", "bootstrap"]
LimitMethod = Literal["calibrated", ErrorMethod]
Spread = Variability | Replicates

_RESAMPLERS = {"jackknife": resampling.jackknife, "bootstrap": resampling.bootstrap}


class NotLeastSquares(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr` and editors' inspectors can pass over it."""


@dataclass(frozen=True)
class ErrorSource:
    """Where standard errors come from: the user's `method`, with its settings."""

    method: str = "linear"
    resamples: int = RESAMPLES
    lags: int | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, ErrorMethod)
        check_count("resamples", self.resamples, 2)
        if self.lags is None:
            return
        check_count("lags", self.lags, 0)
        if self.method != "hac":
            raise ValueError(f"lags={self.lags} is for method='hac' only. Add that, or omit lags.")

    @property
    def refits(self) -> bool:
        return self.method in _RESAMPLERS

    def lags_for(self, n: int) -> int:
        if self.lags is None:
            return robust.default_lags(n)
        if self.lags >= n:
            raise ValueError(f"lags={self.lags} is too many for {n:,} rows. Use {n - 1} or fewer.")
        return int(self.lags)

    def description(self, n: int) -> str:
        """In words, for a fit to n rows. The default needs none."""
        if self.method == "hac":
            return f"robust to unequal and correlated noise (Newey-West, lags={self.lags_for(n)})"
        return {
            "linear": "",
            "hc3": "robust to unequal variances (HC3)",
            "jackknife": "from the jackknife",
            "bootstrap": f"from {self.resamples:,} bootstrap draws",
        }[self.method]

    def linearised(self, linear: Linearised) -> Variability:
        """By a method that does not refit."""
        if self.method == "hc3":
            return robust.hc3(linear)
        if self.method == "hac":
            return robust.hac(linear, self.lags_for(linear.problem.n))
        return linear.variability

    def spread(self, linear: Linearised) -> Spread:
        """How a fit's parameters vary."""
        if not self.refits:
            return self.linearised(linear)
        tuning = linear.tuning
        return _RESAMPLERS[self.method](tuning.study, tuning.fit, int(self.resamples))


def aliased(analysis: Analysis) -> np.ndarray:
    """(terms,) whether a parameter's value is a convention, and so has no uncertainty to report.

    That holds for a constant predictor, and at least squares for all that it cannot estimate.
    """
    problem, standardised = analysis.problem, analysis.standardised
    # Wide data seldom leaves rows to spare, and is not worth a decomposition to find out.
    may_have_spare_rows = problem.max_rank < problem.dof or problem.small
    if may_have_spare_rows and analysis.linear.is_least_squares:
        return ~standardised.estimable
    return standardised.constant | standardised.confounded


def std_errors(analysis: Analysis, spread: Spread) -> np.ndarray:
    """(terms, q)"""
    return np.where(aliased(analysis)[:, None], np.nan, spread.std_errors)


def covariance(analysis: Analysis, source: ErrorSource) -> pd.DataFrame:
    responses, labels = analysis.design.responses, analysis.terms
    if len(responses) > 1:
        labels = pd.MultiIndex.from_product([responses, labels])
    check_memory(
        16 * len(labels) ** 2,
        f"The covariance matrix of {len(labels):,} parameters",
        "Use std_errors() or conf_int(), which do without it.",
    )
    values = source.spread(analysis.linear).covariance()
    unknown = np.tile(aliased(analysis), len(responses))
    values[unknown] = values[:, unknown] = np.nan
    return pd.DataFrame(values, labels, labels, copy=False)


def limits(
    analysis: Analysis,
    level: float,
    method: str = "calibrated",
    resamples: int = RESAMPLES,
    lags: int | None = None,
) -> np.ndarray:
    """(2, terms, q)"""
    check_choice("method", method, LimitMethod)
    require_no_selection(analysis)
    source = ErrorSource("linear" if method == "calibrated" else method, resamples, lags)
    if method == "calibrated":
        found = covering_limits(analysis.linear, analysis.standardised, level)
        return np.where(analysis.standardised.confounded[:, None], np.nan, found)
    found = source.spread(analysis.linear).limits(analysis.fit.params, level)
    return np.where(aliased(analysis)[:, None], np.nan, found)


def require_no_selection(analysis: Analysis) -> None:
    if analysis.screening is not None:
        raise NotLeastSquares(
            "keep selected these predictors because their slopes were large, so tests and "
            "intervals would find effects in pure noise. Use survival for the predictors and "
            "permutation_test() for the model, or fit those that were kept to new rows."
        )


def require_least_squares(analysis: Analysis) -> None:
    require_no_selection(analysis)
    if not analysis.linear.is_least_squares:
        raise NotLeastSquares(
            "t, F and p values need least squares (gamma=0) with more rows than independent "
            "parameters. Any other fit is biased, so such a test would not hold its level. Use "
            "ols() for the test; or conf_int() for the coefficients, anova() for the terms and "
            "permutation_test() for the model as a whole."
        )


def t_values(analysis: Analysis, spread: Spread | None = None) -> np.ndarray:
    """(terms, q)"""
    require_least_squares(analysis)
    return ratio(analysis.fit.params, std_errors(analysis, spread or analysis.linear.variability))


def p_values(analysis: Analysis, spread: Spread | None = None) -> np.ndarray:
    """(terms, q), two-sided."""
    from scipy.special import stdtr

    sizes, spread = np.abs(t_values(analysis, spread)), spread or analysis.linear.variability
    dof = spread.dof if isinstance(spread, Variability) else analysis.linear.variability.dof
    if isinstance(spread, Replicates) and spread.jackknifed:  # as in its intervals
        dof = np.full_like(dof, len(spread.params) - 1)
    return 2 * stdtr(dof, -sizes)
