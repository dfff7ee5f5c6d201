"""The part of a result that redoes its whole selection, and the records of doing so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contreg.inference import reselection
from contreg.inference.resampling import count_units
from contreg.options import scheme_of
from contreg.results.arguments import check_count
from contreg.results.fitted import Fitted
from contreg.results.labels import Labelled, per_response, ratio
from contreg.validation.folds import make_splits


@dataclass(frozen=True, eq=False, repr=False)
class NestedCV:
    """The error of choosing and fitting, on rows that neither has seen.

    Attributes
    ----------
    rmsep, q2 : float
        Pooled over the responses, as in ``fit.cv``.
    rmsep_by_response : float or Series
    cv_rmsep : float
        The chosen model's ordinary cross-validated error, for comparison.
    predictions : Series or DataFrame
        Averaged over repeats; NaN for a row that is never held out.
    choices : DataFrame
        The setting and the number of factors that each outer fold chose.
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
        ranges = [
            f"{name} {values.min():.4g}" + f" to {values.max():.4g}" * (values.nunique() > 1)
            for name, values in self.choices.items()
        ]
        return (
            f"Nested cross-validation: {self.description}\n"
            f"RMSEP   {self.rmsep:.4g} ({self.cv_rmsep:.4g} on the folds that chose the model)\n"
            f"Q²      {self.q2:.4g}\n"
            f"Chosen  {', '.join(ranges)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """Whether the predictors predict better than they would by chance.

    Attributes
    ----------
    statistic : float
        The chosen model's cross-validated Q², pooled over the responses.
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


class Reselected(Fitted):
    """Error and significance that allow for the search."""

    def nested_cv(self, cv: Any = None) -> NestedCV:
        """Estimate the error of the whole procedure, by choosing anew within each outer fold.

        Parameters
        ----------
        cv : "loo", int, array, `folds` or scikit-learn splitter, optional
            The outer folds, which keep groups whole; each costs about one fit. By default, 10
            random ones, or the model's own if those were given or are not random. The inner
            folds are made as the model's were.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> print(pls("y ~ .", datasets.load("hald"), scale=True).nested_cv("loo"))
        Nested cross-validation: leave-one-out
        RMSEP ...
        """
        tuning, study, problem = self._tuning, self._tuning.study, self._tuning.problem
        outer, description = study.splits, study.description
        if cv is not None or reselection.ignores_order(study.scheme):
            cv = min(10, count_units(study)) if cv is None else cv
            scheme = scheme_of(cv, lambda labels: self._frame.align(labels, "cv"), self._frame.rows)
            y = problem.Y[:, 0] + problem.y_mean[0]
            outer, description = make_splits(scheme, y, study.groups, study.seed)
        found, rows = reselection.nested(tuning, outer), outer.rows
        share = problem.weights[rows] / problem.weights[rows].sum()
        msep, baseline = share @ found.errors**2, share @ found.baseline**2
        errors = pd.DataFrame(found.errors).groupby(rows).mean().reindex(range(problem.n))
        choices = pd.DataFrame({tuning.request.axis: found.values, "ncomp": found.ncomps})
        return NestedCV(
            rmsep=float(np.sqrt(msep.mean())),
            q2=float(1 - ratio(msep.sum(), baseline.sum())),
            rmsep_by_response=per_response(np.sqrt(msep), self._design.responses),
            cv_rmsep=float(np.sqrt(tuning.surface.pooled[tuning.choice])),
            predictions=self._by_row(problem.Y + problem.y_mean - errors.to_numpy()),
            choices=choices.drop(columns="criterion", errors="ignore").rename_axis("fold"),
            description=description,
        )

    def permutation_test(self, permutations: int = 99) -> PermutationTest:
        """Test whether the predictors predict at all, by choosing anew on shuffled responses.

        Parameters
        ----------
        permutations : int
            Each costs about one fit, and the smallest p-value is 1 / (permutations + 1). They
            follow the model's seed. Groups change places as wholes, with others of their size.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> pls("y ~ .", datasets.load("hald"), scale=True).permutation_test().pvalue
        0.01
        """
        check_count("permutations", permutations, 1)
        own = reselection.merits(self._tuning)
        null = reselection.permuted_merits(self._tuning, int(permutations))
        pvalue = reselection.pvalue(own, null)
        return PermutationTest(float(own[0]), pd.Series(null[:, 0], name="q2"), pvalue)
