"""Error and significance that allow for the search, by redoing all of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contreg.core.splits import Splits
from contreg.inference import nested, permutation
from contreg.results.analysis import Analysis
from contreg.results.arguments import check_count
from contreg.results.labels import Labelled, per_response, ratio
from contreg.schemes import scheme_for


@dataclass(frozen=True, eq=False, repr=False)
class NestedCV:
    """The error of choosing and fitting, on rows that neither has seen.

    Attributes
    ----------
    rmsep, q2 : float
        Pooled over the responses, as in ``fit.cv``.
    rmsep_by_response : float or Series
    cv_rmsep : float
        The chosen model's ordinary cross-validated error, for comparison. For a calibration, the
        weighted mean of its members'.
    predictions : Series or DataFrame
        Averaged over repeats; NaN for a row that is never held out.
    choices : DataFrame
        The setting and the number of factors that each outer fold chose, and any `keep`. For a
        calibration, the view that got the most weight.
    description : str
        The outer folds.
    """

    rmsep: float
    q2: float
    rmsep_by_response: float | pd.Series
    cv_rmsep: float
    predictions: Labelled
    choices: pd.DataFrame
    description: str

    def __repr__(self) -> str:
        return (
            f"Nested cross-validation: {self.description}\n"
            f"RMSEP   {self.rmsep:.4g} ({self.cv_rmsep:.4g} by the errors that made the choice)\n"
            f"Q²      {self.q2:.4g}\n"
            f"Chosen  {in_words(self.choices)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """Whether the predictors predict better than they would by chance.

    Attributes
    ----------
    statistic : float
        The chosen model's cross-validated Q², pooled over the responses. For classes, the share
        of the Brier score that the factors remove.
    null : Series
        The same for each shuffle of the responses.
    pvalue : float
        The share of all these, the data's own included, that reach the statistic. Where zero
        factors win in both, the best model with factors breaks the tie.
    """

    statistic: float
    null: pd.Series
    pvalue: float

    def __repr__(self) -> str:
        return (
            f"Permutation test: the selection redone on {len(self.null)} shuffles\n"
            f"Q²       {self.statistic:.4g} (shuffled: median {self.null.median():.3g}, "
            f"largest {self.null.max():.3g})\n"
            f"p-value  {self.pvalue:.3g}"
        )


def in_words(choices: pd.DataFrame) -> str:
    ranges = []
    for name, values in choices.items():
        if values.dtype.kind not in "iuf":  # the commonest of some labels
            tally = values.value_counts()
            ranges.append(f"{name} {tally.index[0]!r} in {tally.iloc[0]} of {len(values)}")
            continue
        upper = f" to {values.max():.4g}" if values.nunique() > 1 else ""
        ranges.append(f"{name} {values.min():.4g}{upper}")
    return ", ".join(ranges)


def outer_folds(analysis: Analysis, cv: Any) -> tuple[Splits, str]:
    study = analysis.study
    if cv is None and not nested.ignores_order(study.scheme):
        return study.splits, study.description
    return study.split(scheme_for(min(10, study.unit_count) if cv is None else cv, analysis.frame))


def choice_table(analysis: Analysis, chosen: list[tuple[float, int, int]]) -> pd.DataFrame:
    parameter = analysis.tuning.request.parameter
    table = pd.DataFrame(chosen, columns=[parameter.name, "ncomp", "keep"]).rename_axis("fold")
    return table.loc[:, [parameter.numeric, True, analysis.screening is not None]]


def nested_cv(analysis: Analysis, cv: Any) -> NestedCV:
    tuning, (outer, description) = analysis.tuning, outer_folds(analysis, cv)
    found = nested.nested(tuning, outer, analysis.screening)
    choices = choice_table(analysis, found.choices)
    hopeful = tuning.surface.pooled[tuning.choice]
    return labelled(analysis, outer, description, found.errors, found.baseline, hopeful, choices)


def labelled(
    analysis: Analysis,
    outer: Splits,
    description: str,
    errors: np.ndarray,
    baseline: np.ndarray,
    hopeful: float,
    choices: pd.DataFrame,
) -> NestedCV:
    """From the errors (E, q) of a search and of its baseline. `hopeful` is its own pooled MSEP."""
    problem, rows = analysis.problem, outer.rows
    share = problem.rows.weights[rows] / problem.rows.weights[rows].sum()
    msep, baseline_msep = share @ errors**2, share @ baseline**2
    by_row = pd.DataFrame(errors).groupby(rows).mean().reindex(range(problem.n))
    predictions = analysis.by_row(problem.observed - by_row.to_numpy())
    return nested_figures(analysis, msep, baseline_msep, hopeful, predictions, choices, description)


def nested_figures(
    analysis: Analysis,
    msep: np.ndarray,
    baseline_msep: np.ndarray,
    hopeful: float,
    predictions: Labelled,
    choices: pd.DataFrame,
    description: str,
) -> NestedCV:
    """From the mean squared errors (q,) of a search and of its baseline."""
    problem = analysis.problem
    return NestedCV(
        rmsep=float(np.sqrt(problem.pool(msep))),
        q2=float(1 - ratio(problem.pool(msep), problem.pool(baseline_msep))),
        rmsep_by_response=per_response(np.sqrt(msep), analysis.design.responses),
        cv_rmsep=float(np.sqrt(hopeful)),
        predictions=predictions,
        choices=choices.rename_axis("fold"),
        description=description,
    )


def permutation_test(analysis: Analysis, permutations: int) -> PermutationTest:
    check_count("permutations", permutations, 1)
    own = permutation.merits(analysis.tuning)
    null = permutation.permuted_merits(analysis.tuning, int(permutations), analysis.screening)
    pvalue = permutation.pvalue(own, null)
    return PermutationTest(float(own[0]), pd.Series(null[:, 0], name="q2"), pvalue)
