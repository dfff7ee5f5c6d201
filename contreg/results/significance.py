"""The tests that hold at least squares: of the whole regression, and of linear contrasts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from contreg.formula.contrasts import contrast_label, read_contrasts
from contreg.inference.hypotheses import departure_of
from contreg.inference.variability import Variability
from contreg.results.analysis import Analysis
from contreg.results.arguments import check_choice
from contreg.results.uncertainty import ErrorSource, require_least_squares

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults

WaldMethod = Literal["linear", "hc3", "hac"]


def noise_for_tests(analysis: Analysis, method: str, lags: int | None) -> Variability:
    check_choice("method", method, WaldMethod)
    source = ErrorSource(method, lags=lags)
    require_least_squares(analysis)
    return source.linearised(analysis.linear)


def overall_f(analysis: Analysis, method: str = "linear", lags: int | None = None) -> np.ndarray:
    """(2, q) the F statistic of all slopes together, and its p-value."""
    noise, departure = noise_for_tests(analysis, method, lags), analysis.space.overall()
    return np.array([departure.f_values(noise), departure.p_values(noise)])


def t_test(
    analysis: Analysis, hypothesis: Any, method: str, lags: int | None, response: str | None
) -> ContrastResults:
    from statsmodels.stats.contrast import ContrastResults

    noise, j = noise_for_tests(analysis, method, lags), _place_of(analysis, response)
    directions, estimates, values, labels = _contrasts(analysis, hypothesis)
    errors = np.linalg.norm(noise.root(j) @ directions.T, axis=0)
    errors[noise.is_blind_to(directions) | (errors == 0)] = np.nan
    t = (estimates[j] - values) / errors
    result = ContrastResults(t=t, sd=errors, effect=estimates[j], df_denom=float(noise.dof[j]))
    result.c_names = labels
    return result


def f_test(
    analysis: Analysis, hypothesis: Any, method: str, lags: int | None, response: str | None
) -> ContrastResults:
    from statsmodels.stats.contrast import ContrastResults

    noise, j = noise_for_tests(analysis, method, lags), _place_of(analysis, response)
    directions, estimates, values, labels = _contrasts(analysis, hypothesis)
    departure = departure_of(directions, estimates - values)
    if departure is None:
        raise ValueError(f"{'; '.join(labels)} cannot all hold. Leave out one of them.")
    statistic = float(departure.f_values(noise)[j])
    return ContrastResults(F=statistic, df_num=departure.df, df_denom=float(noise.dof[j]))


def _contrasts(
    analysis: Analysis, hypothesis: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """Their directions (k, f + r), estimates (q, k), values under the hypothesis, and names."""
    names = analysis.terms.tolist()
    matrix, values = read_contrasts(hypothesis, names)
    labels = [contrast_label(row, value, names) for row, value in zip(matrix, values, strict=True)]
    directions, estimable = analysis.space.of_contrasts(matrix)
    if not estimable.all():
        raise ValueError(
            f"{labels[estimable.argmin()]} cannot be tested: the data do not determine that "
            "contrast, since some predictors are aliased. See fit.estimable and fit.collinearity()."
        )
    if not directions.any(axis=1).all():
        raise ValueError(
            f"{labels[directions.any(axis=1).argmin()]} cannot be tested: nothing in it is "
            "estimated. To test an offset's slope, make it an ordinary term."
        )
    return directions, (matrix @ analysis.fit.params).T, values, labels


def _place_of(analysis: Analysis, response: str | None) -> int:
    responses = analysis.design.responses.tolist()
    if response is None and len(responses) == 1:
        return 0
    if response not in responses:
        raise ValueError(
            f"response={response!r} does not say which response to test. "
            f"Choose from {', '.join(map(repr, responses))}."
        )
    return responses.index(response)
