"""The result of a fit whose response is a class."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import pandas as pd

from contreg.core.discriminant import Classifier
from contreg.results.analysis import Analysis
from contreg.results.class_validation import ClassValidation, NestedClasses, nested_classes
from contreg.results.classifying import Classifying, refused
from contreg.results.result import Result

_NO_RESIDUAL = "a label has no residual. See cv.chosen and cv.confusion for how well it predicts."
_NOT_NORMAL = (
    "it rests on normal noise in the response, and a class has none. Use permutation_test() to "
    "test the model, and compare() with several formulas to judge a term."
)


class Classification(Classifying, Result):
    """A fitted model of classes. Its factors are those of the regression on their indicators."""

    @staticmethod
    def _claims(analysis: Analysis) -> bool:
        return analysis.study.classifies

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
