"""The result of a fit to a Dask frame.

Its problem has stand-ins for rows, and a member that read them one by one would give nonsense. So
a member is inherited only if it is listed as needing nothing but sums. Any other is refused.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from contreg.inference.nested import choices_of
from contreg.partitioned import nesting
from contreg.partitioned.judging import needs_rows
from contreg.partitioned.passes import FoldEquations, Piece
from contreg.results import lazy, reselection
from contreg.results.analysis import Analysis
from contreg.results.labels import Labelled, by_response
from contreg.results.predictor import Equation
from contreg.results.reselection import NestedCV
from contreg.results.result import Result
from contreg.results.scattered import Judge, OwnRows, ScatteredAnalysis
from contreg.results.validation import CrossValidation
from contreg.results.verdicts import Examined

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

C = TypeVar("C", bound=type)

_FROM_SUMS = """formula gamma delta eta ncomp deltas params std_params nobs rank rsquared
    rsquared_adj directions loadings y_loadings explained update at trace jumps df_model df_resid
    sigma aic bic is_least_squares estimable bse tvalues pvalues std_errors cov_params conf_int
    fvalue f_pvalue t_test f_test kept survival vip selectivity_ratio shrinkage collinearity
    evaluate adjust summary save"""
_CV_FROM_SUMS = "msep rmsep press q2 gcv se chosen description"
_PLOTS_FROM_SUMS = """validation surface coefficients loadings correlation vip shrinkage trace delta
    confusion"""


class _Absent(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr` and editors' inspectors can pass over it."""


def inheriting_only(names: Collection[str]) -> Callable[[C], C]:
    """Refuse every public member of a class that is neither its own nor among these."""

    def refusal(name: str) -> property:
        def refuse(*_: Any, **__: Any) -> NoReturn:
            raise _Absent(*needs_rows(name).args)

        return property(refuse)

    def decorate(kind: C) -> C:
        for name in dir(kind):
            if not (name.startswith("_") or name in names or name in vars(kind)):
                member = refusal(name)
                setattr(kind, name, member.fget if callable(getattr(kind, name)) else member)
        return kind

    return decorate


@inheriting_only(_CV_FROM_SUMS.split())
class ScatteredValidation(CrossValidation):
    """As `CrossValidation`, with `predictions` and `folds` as lazy Dask series."""

    _analysis: ScatteredAnalysis

    def __init__(self, analysis: ScatteredAnalysis, chosen: list[int] | None = None) -> None:
        super().__init__(analysis.tuning, analysis.frame, chosen)
        self.__dict__.update(_analysis=analysis)

    def __getitem__(self, response: str) -> ScatteredValidation:
        return ScatteredValidation(self._analysis, super().__getitem__(response)._chosen)

    @property
    def predictions(self) -> Labelled:
        """The chosen model's held-out predictions."""
        models, responses = self._analysis.fold_models, self._frame.design.responses
        return self._analysis.each_row(partial(_held_out, models, responses, self._chosen))

    @property
    def folds(self) -> Labelled:
        """Each row's fold, from 0."""
        return self._analysis.each_row(_folds)


def _held_out(models: FoldEquations, names: pd.Index, chosen: list[int], piece: Piece) -> Labelled:
    return by_response(models.held_out(piece)[:, 0, chosen], piece.index, names[chosen])


def _folds(piece: Piece) -> pd.Series:
    return pd.Series(piece.folds.astype(np.int64), piece.index, name="fold")


def _also_of_own_rows(name: str) -> Any:
    """A method of new rows, which without any answers lazily for the rows of the fit."""

    @functools.wraps(getattr(Result, name))
    def method(self: ScatteredResult, new: Any = None, *args: Any, **keywords: Any) -> Any:
        if new is not None:
            return getattr(super(ScatteredResult, self), name)(new, *args, **keywords)
        if np.ndim(keywords.get("weights", 1)):
            raise needs_rows("Matching weights to the rows of the fit", "Give those rows as new.")
        light = lazy.detached(self, name, keywords)
        judge = self.analysis.judge if name == "diagnostics" else None
        return self.analysis.each_row(partial(_on_own_rows, light, judge, name, args, keywords))

    return method


def _on_own_rows(
    light: Any, judge: Judge | None, name: str, args: tuple, keywords: dict[str, Any], piece: Piece
) -> Any:
    model = type(light)(OwnRows(**vars(light._predictor), piece=piece, judge=judge))
    return getattr(model, name)(None, *args, **keywords)


def _residuals(equation: Equation, responses: pd.Index, piece: Piece) -> Labelled:
    values = (piece.Y - equation.y_mean) - (piece.X - equation.x_mean) @ equation.slopes
    return by_response(values, piece.index, responses)


@inheriting_only(_FROM_SUMS.split())
class ScatteredResult(Result):
    """A `Result` in which whatever has a value for each row is a lazy Dask series or frame."""

    analysis: ScatteredAnalysis

    @staticmethod
    def _claims(analysis: Analysis) -> bool:
        return isinstance(analysis, ScatteredAnalysis)

    predict = _also_of_own_rows("predict")
    transform = _also_of_own_rows("transform")
    diagnostics = _also_of_own_rows("diagnostics")

    def _figures(self, rows: Examined, level: float) -> dict[str, Any]:
        return {}

    @property
    def fittedvalues(self) -> Labelled:
        """The predictions for the rows of the fit."""
        return self.predict()

    @property
    def resid(self) -> Labelled:
        """Observed minus fitted values."""
        analysis = self.analysis
        return analysis.each_row(partial(_residuals, analysis.equation, analysis.design.responses))

    @property
    def scores(self) -> pd.DataFrame:
        """The factors, for the rows of the fit."""
        return self.transform(None)

    @cached_property
    def cv(self) -> CrossValidation:
        """The cross-validation: `rmsep`, `msep`, `press`, `q2`, `predictions` and `folds`."""
        return ScatteredValidation(self.analysis)

    @functools.wraps(Result.anova)
    def anova(self, other: Result | None = None, **options: Any) -> pd.DataFrame:
        if other is not None:
            raise needs_rows("Comparing two fits", "Use f_test() on the larger, or their aic.")
        if not self.is_least_squares:
            raise needs_rows("Refitting without each term", "Use the anova() of ols().")
        return super().anova(**options)

    @functools.wraps(Result.nested_cv)
    def nested_cv(self, cv: Any = None) -> NestedCV:
        return _nested_cv(self.analysis, cv)

    @property
    def _sampled(self) -> ScatteredResult:
        return ScatteredResult(self.analysis.sampled)

    @functools.wraps(Result.plot)
    def plot(self, kind: Any = None, ax: Axes | None = None, **options: Any) -> Axes | Figure:
        from contreg.plots import canvas

        if kind in _PLOTS_FROM_SUMS.split():
            return super().plot(kind, ax, **options)
        drawn = super(ScatteredResult, self._sampled).plot(kind, ax, **options)
        size = len(self.analysis.study.digested.sample)
        if size < self.nobs and (kind != "contributions" or options.get("new") is None):
            canvas.footnote(drawn, f"drawn from a sample of {size:,} of the {self.nobs:,} rows")
        return drawn


def _nested_cv(analysis: ScatteredAnalysis, cv: Any) -> NestedCV:
    study, tuning, problem = analysis.study, analysis.tuning, analysis.problem
    source, outer = nesting.outer_folds(study, cv)
    equations, choices = [], []
    for inner in nesting.searches(study, tuning.request, source, outer):
        equations.append(nesting.equations_about(problem.units.x_mean, inner))
        choices.append(choices_of(inner))
    models = FoldEquations(problem.units.x_mean, np.array(equations))
    msep, baseline = outer.total(partial(_squares, models)) / problem.mass
    held_out = partial(_held_out, models, analysis.design.responses, list(range(problem.q)))
    return reselection.nested_figures(
        analysis,
        msep,
        baseline,
        tuning.surface.pooled[tuning.choice],
        outer.lazy(held_out, study.digested.gathered),
        reselection.choice_table(analysis, choices),
        outer.scan.allotment.description,
    )


def _squares(models: FoldEquations, piece: Piece) -> np.ndarray:
    return np.tensordot(piece.weights, models.errors(piece) ** 2, 1)
