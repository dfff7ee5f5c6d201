"""Does a term matter? F tests at least squares, and otherwise what it costs to do without."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from contreg.core.methods.least_squares import LeastSquares
from contreg.formula import ModelTerm
from contreg.inference import hypotheses, paired
from contreg.inference.hypotheses import Departure
from contreg.inference.nested import within_reach
from contreg.inference.variability import Variability
from contreg.progress import track
from contreg.results.analysis import Analysis
from contreg.results.significance import noise_for_tests
from contreg.results.uncertainty import require_least_squares, require_no_selection
from contreg.studies import study_without
from contreg.validation.request import UNSET, make_request
from contreg.validation.tuning import Tuning

_OF_F_TESTS = ["df", "sum_sq", "mean_sq", "F", "PR(>F)"]  # as statsmodels names them
_OF_HELD_OUT = ["rmsep", "msep_change", "se"]
_NO_FACTORS = make_request(LeastSquares(UNSET), None, 0.0, 0, "min")
_LEAST_SQUARES = make_request(LeastSquares(UNSET), None, 0.0, None, "min")


def anova(
    analysis: Analysis, other: Analysis | None, typ: int | None, method: str, lags: int | None
) -> pd.DataFrame:
    if typ not in (None, 1, 2):
        raise ValueError(
            f"typ={typ!r} is not understood. Use 1 to add the terms in turn, or 2 to test each "
            "after all that do not contain it."
        )
    if other is None:
        require_no_selection(analysis)
    else:
        _check_comparable(analysis, other, typ)
    asks_for_f = typ is not None or method != "linear" or lags is not None
    if asks_for_f or all(map(_has_f_tests, (analysis, other or analysis))):
        if other is None:
            return _of_terms(analysis, typ or 1, noise_for_tests(analysis, method, lags))
        return _of_nested_models(analysis, other, method, lags)
    return _dropping_terms(analysis) if other is None else _on_the_same_folds(analysis, other)


def _has_f_tests(analysis: Analysis) -> bool:
    return analysis.screening is None and analysis.linear.is_least_squares


def _fitted_terms(analysis: Analysis) -> list[ModelTerm]:
    return [term for term in analysis.design.terms if not term.is_offset]


def _with_those_containing(term: ModelTerm, terms: list[ModelTerm]) -> list[ModelTerm]:
    return [other for other in terms if other.contains(term)]


# At least squares


def _of_terms(analysis: Analysis, typ: int, noise: Variability) -> pd.DataFrame:
    terms = _fitted_terms(analysis)
    if typ == 1:
        departures = analysis.space.in_turn([term.columns for term in terms])
    else:
        departures = list(_after_the_others(analysis, terms))
    rows = [_f_test(departure, noise) for departure in departures]
    squares, df = analysis.fit.residual_squares, analysis.linear.df_resid
    rows.append([df, squares, squares / df, *np.full((2, len(df)), np.nan)])
    labels = pd.Index([*(term.label for term in terms), "Residual"], name="term")
    return _with_denominator(_by_response(np.array(rows), labels, _OF_F_TESTS, analysis), noise, df)


def _after_the_others(analysis: Analysis, terms: list[ModelTerm]) -> Iterator[Departure]:
    for term in terms:
        others = np.ones(analysis.problem.p, bool)
        for containing in _with_those_containing(term, terms):
            others[containing.columns] = False
        yield analysis.space.in_turn([np.flatnonzero(others), term.columns])[1]


def _f_test(departure: Departure, noise: Variability) -> list[np.ndarray]:
    """The figures of `_OF_F_TESTS`, each (q,)."""
    squares = departure.squares
    return [
        np.full(len(squares), departure.df),
        squares,
        squares / (departure.df or np.nan),
        departure.f_values(noise),
        departure.p_values(noise),
    ]


def _of_nested_models(
    one: Analysis, other: Analysis, method: str, lags: int | None
) -> pd.DataFrame:
    small, large = sorted([one, other], key=lambda analysis: -analysis.linear.df_resid[0])
    require_least_squares(small)
    noise = noise_for_tests(large, method, lags)
    departure = hypotheses.from_smaller(small.linear, large.linear)
    if departure is None:
        raise ValueError(
            f"{small.design.formula!r} is not a special case of {large.design.formula!r}, so no F "
            "test compares them. Use their aic, or compare() with both formulas."
        )
    test = _f_test(departure, noise)
    rows = [
        [small.linear.df_resid, small.fit.residual_squares, *np.full_like(test, np.nan)],
        [large.linear.df_resid, large.fit.residual_squares, *test],
    ]
    labels = pd.Index([small.design.formula, large.design.formula], name="model")
    table = _by_response(np.array(rows), labels, ["df_resid", "ssr", *_OF_F_TESTS], large)
    return _with_denominator(table, noise, large.linear.df_resid)


def _with_denominator(
    table: pd.DataFrame, noise: Variability, df_resid: np.ndarray
) -> pd.DataFrame:
    """Say what the degrees of freedom of the tests are, if not those of the residuals."""
    if np.array_equal(noise.dof, df_resid):
        return table
    return table.assign(df_denom=np.where(table["F"].isna(), np.nan, noise.dof[0]))


def _by_response(
    values: np.ndarray, labels: pd.Index, columns: list[str], analysis: Analysis
) -> pd.DataFrame:
    """Label values (rows, columns, q). Several responses come one below another."""
    responses = analysis.design.responses
    if len(responses) > 1:
        labels = pd.MultiIndex.from_product([responses, labels], names=["response", labels.name])
    return pd.DataFrame(values.transpose(2, 0, 1).reshape(len(labels), -1), labels, columns)


# By held-out error


def _dropping_terms(analysis: Analysis) -> pd.DataFrame:
    study, whole, terms = analysis.study, analysis.tuning, _fitted_terms(analysis)
    request = whole.request
    if request.cross_validates and request.select != "min":
        # A rule that trades error for simplicity would add jumps of its own to each change, and
        # those can be far larger than the paired standard error.
        request = replace(request, select="min")
        whole = Tuning(study, request)
    rows = [_held_out(whole, whole)]
    for term in track(terms, len(terms), "Dropping terms", study.progress):
        dropped = [other.label for other in _with_those_containing(term, terms)]
        smaller = study_without(study, analysis.frame, dropped)
        own = within_reach(request, smaller.problem) if smaller.problem.max_rank else _NO_FACTORS
        if own.select in own.method.own_formulas and smaller.problem.spectrum.rank < 3:
            own = _LEAST_SQUARES  # the formulas have a factor of the rank less 2
        rows.append(_held_out(Tuning(smaller, own), whole))
    labels = pd.Index(["<none>", *(term.label for term in terms)], name="dropped")
    return pd.DataFrame(rows, labels, _OF_HELD_OUT)


def _on_the_same_folds(one: Analysis, other: Analysis) -> pd.DataFrame:
    ours, theirs = one.study.splits, other.study.splits
    if not (np.array_equal(ours.rows, theirs.rows) and np.array_equal(ours.starts, theirs.starts)):
        raise ValueError(
            f"The fits have different folds ({one.study.description}; {other.study.description}), "
            "so their errors cannot be paired. Give both the same cv, groups and seed."
        )
    rows = [_held_out(analysis.tuning, one.tuning) for analysis in (one, other)]
    labels = pd.Index([one.design.formula, other.design.formula], name="model")
    return pd.DataFrame(rows, labels, _OF_HELD_OUT)


def _held_out(tuning: Tuning, reference: Tuning) -> list[float]:
    """The figures of `_OF_HELD_OUT`."""
    rmsep = np.sqrt(paired.held_out_msep(tuning, reference))
    if tuning is reference:
        return [rmsep, np.nan, np.nan]
    excess = paired.held_out_excess(tuning, reference)
    return [rmsep, excess.mean, excess.se]


def _check_comparable(one: Analysis, other: Analysis, typ: int | None) -> None:
    if typ is not None:
        raise ValueError(f"typ={typ} is for the terms of one fit. Leave it out to compare two.")
    if not one.frame.index.equals(other.frame.index):
        raise ValueError(
            f"The fits have different rows ({one.problem.n:,} and {other.problem.n:,}), so they "
            "cannot be compared. Fit both to the rows that are complete for the larger model."
        )
    same_weights = np.array_equal(one.problem.rows.weights, other.problem.rows.weights)
    if not (same_weights and np.array_equal(one.frame.Y, other.frame.Y)):
        raise ValueError(
            "The fits have different responses or weights, so their errors cannot be compared. "
            "Give them the same left-hand side and the same weights. For robust fits, give both "
            "weights=fit.row_weights of the larger model, in place of robust=True."
        )
