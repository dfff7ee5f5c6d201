"""The fitted and the loaded model whose response is a class."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from contreg.core.discriminant import Classifier
from contreg.inference.influence import distances
from contreg.results import saved
from contreg.results.arguments import check_count
from contreg.results.class_validation import ClassValidation, NestedClasses, nested_classes
from contreg.results.classifying import Classifying, Performance, measure, refused
from contreg.results.result import Result
from contreg.results.stored import Stored
from contreg.results.verdicts import Examined

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NO_RESIDUAL = "a label has no residual. See cv.chosen and cv.confusion for how well it predicts."
_NOT_NORMAL = (
    "it rests on normal noise in the response, and a class has none. Use permutation_test() to "
    "test the model, and compare() with several formulas to judge a term."
)


class Classification(Classifying, Result):
    """A fitted model of classes. Its factors are those of the regression on their indicators."""

    @cached_property
    def cv(self) -> ClassValidation:
        """The cross-validation: `brier`, `accuracy`, `confusion`, `probabilities` and more."""
        return ClassValidation(self.analysis.tuning, self.analysis.frame)

    @property
    def _classifier(self) -> Classifier:
        return self.cv._calibrated.classifier

    @property
    def fittedvalues(self) -> pd.Series:
        """The labels of the rows of the fit. They flatter it; see ``cv.predictions``."""
        return self.predict()

    def nested_cv(self, cv: Any = None) -> NestedClasses:  # type: ignore[override]
        """Measure the whole procedure, by choosing and calibrating anew within each outer fold.

        Parameters
        ----------
        cv : "loo", int, array, `folds` or scikit-learn splitter, optional
            As for `Result.nested_cv`. A number of folds is stratified.
        """
        return nested_classes(self.analysis, self.cv, cv)

    def summary(self, max_terms: int | None = None) -> Any:  # type: ignore[override]
        """How the model was chosen, how well it classifies, and what it confuses.

        Parameters
        ----------
        max_terms : int, optional
            Up to this many terms are all listed, by default 10. Of more, only the largest are.

        Returns
        -------
        A summary that prints, shows as HTML in a notebook, and has ``as_latex()`` and ``tables``.
        """
        from contreg.report.class_summary import summarise_classes

        if max_terms is not None:
            check_count("max_terms", max_terms, 0)
        return summarise_classes(self.analysis, self, self._training, self.cv, max_terms)

    @cached_property
    def _training(self) -> Performance:
        """As in `cv`, each class counts as its prior in the Brier score."""
        probabilities, study = self.predict(type="probability").to_numpy(), self.analysis.study
        weights = study.problem.rows.weights
        emphasis = weights * (self.cv._calibrated.priors / study.class_weights)[study.codes]
        return measure(probabilities, study.codes, self.classes, weights, emphasis=emphasis)

    @property
    def _regression(self) -> Result:
        """The fit of the indicators, from which the plots take their rows."""
        return Result(self.analysis)

    def _detached(self, intervals: bool, check: bool) -> SavedClassification:
        stored = Stored.of(self.analysis, intervals=False, check=check)
        return SavedClassification(replace(stored, classifier=self._classifier))

    def plot(  # type: ignore[override]
        self, kind: str | None = None, ax: Axes | None = None, **options: Any
    ) -> Axes | Figure:
        """Draw an overview of the fit, or one kind of plot. Nothing calls ``show``.

        Parameters
        ----------
        kind : str, optional
            By default, an overview of these four:

            - "validation": the Brier score at each setting, with the choice marked
            - "discriminant": the scores that part the classes most, in training and held out
            - "confusion": observed against predicted classes, for held-out rows
            - "coefficients": the slopes of `discriminant`

            The plots of the factors and the predictors are as in `Result.plot`, coloured by class.
        ax : matplotlib Axes, optional
        **options
            As for `Result.plot`. ``response`` names a class.
        """
        from contreg.plots.separation import plot_classes

        return plot_classes(
            self._regression, lambda: (self.cv.confusion, self.discriminant), kind, ax, options
        )

    def _figures(self, rows: Examined, level: float) -> dict[str, Any]:
        is_new, units = rows.targets.data is not None, self.analysis.problem.units
        Z = units.convert(rows.targets.centred)[0] if is_new else None
        return vars(distances(self.analysis.fit, level, Z))

    def save(self, path: str | os.PathLike[str], *, intervals: bool = True) -> None:
        """Write a model that classifies without its training data, as `Result.save` does.

        Classes have no intervals, so `intervals` only says whether `diagnostics` is kept.
        """
        self._detached(intervals=False, check=intervals).save(path)

    resid = refused("resid", _NO_RESIDUAL)
    rsquared = refused("rsquared", _NO_RESIDUAL)
    rsquared_adj = refused("rsquared_adj", _NO_RESIDUAL)
    sigma = refused("sigma", _NO_RESIDUAL)
    df_model = refused("df_model", _NO_RESIDUAL)
    df_resid = refused("df_resid", _NO_RESIDUAL)
    aic = refused("aic", _NOT_NORMAL)
    bic = refused("bic", _NOT_NORMAL)
    bse = refused("bse", _NOT_NORMAL)
    tvalues = refused("tvalues", _NOT_NORMAL)
    pvalues = refused("pvalues", _NOT_NORMAL)
    fvalue = refused("fvalue", _NOT_NORMAL)
    f_pvalue = refused("f_pvalue", _NOT_NORMAL)
    std_errors = refused("std_errors", _NOT_NORMAL)
    cov_params = refused("cov_params", _NOT_NORMAL)
    conf_int = refused("conf_int", _NOT_NORMAL)
    anova = refused("anova", _NOT_NORMAL)
    t_test = refused("t_test", _NOT_NORMAL)
    f_test = refused("f_test", _NOT_NORMAL)


class SavedClassification(Classifying, saved.SavedModel):
    """A model of classes from `contreg.load`."""

    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        if stored.classifier is None or len(self.classes) != len(stored.classifier.priors):
            raise ValueError(
                "The saved model is damaged: it has no rule for its classes. Save it again."
            )

    def _detached(self, intervals: bool, check: bool) -> SavedClassification:
        return self

    def plot(self, kind: Any = "outliers", ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the "outliers" among the rows of `new`, or one row's "contributions"."""
        if kind == "prediction":
            raise ValueError("Classes have no plot of predictions. See evaluate(new).confusion.")
        return super().plot(kind, ax, **options)

    @property
    def _classifier(self) -> Classifier:
        assert self._predictor.classifier is not None
        return self._predictor.classifier
