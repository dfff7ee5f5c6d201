"""The result of a fit to a Dask frame whose response is a class."""

from __future__ import annotations

import functools
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from contreg.core.discriminant import Classifier
from contreg.inference import performance
from contreg.inference.nested import choices_of
from contreg.partitioned import nesting
from contreg.partitioned.class_figures import Scored
from contreg.partitioned.class_judging import FoldClassifiers
from contreg.partitioned.passes import FoldEquations, Passes, Piece
from contreg.results import reselection
from contreg.results.class_validation import ClassValidation, NestedClasses
from contreg.results.classification import Classification
from contreg.results.classifying import Performance, labels_of, measure_partitions
from contreg.results.labels import Labelled
from contreg.results.predictor import Equation
from contreg.results.result import Result
from contreg.results.scattered import ScatteredAnalysis
from contreg.results.scattered_result import (
    ScatteredResult,
    ScatteredValidation,
    inheriting_only,
)
from contreg.validation.brier import Calibrated
from contreg.validation.surface import standard_errors_of

Probabilities = Callable[[Piece], np.ndarray]

_CV_FROM_SUMS = """msep rmsep press gcv brier q2 accuracy balanced_accuracy auc confusion by_class
    chosen description"""


def _scored(probabilities: Probabilities, piece: Piece) -> Scored:
    return probabilities(piece), piece.codes, piece.weights


def _measured(
    passes: Passes, probabilities: Probabilities, priors: np.ndarray | None = None
) -> Performance:
    scorer = partial(passes.scan.apply, partial(_scored, probabilities))
    return measure_partitions(scorer, passes.parts, passes.scan.design.classes, priors)


def _table(probabilities: Probabilities, classes: pd.Index, piece: Piece) -> pd.DataFrame:
    return pd.DataFrame(probabilities(piece), piece.index, classes)


def _labels(probabilities: Probabilities, classes: pd.Index, piece: Piece) -> pd.Series:
    return labels_of(probabilities(piece), classes, piece.index)


def _deviations(
    probabilities: Probabilities, emphasis: np.ndarray, mean: float, piece: Piece
) -> np.ndarray:
    losses = performance.brier_scores(probabilities(piece), piece.codes)
    return ((losses - mean) * piece.weights * emphasis[piece.codes])[:, None]


def _fitted(equation: Equation, rule: Classifier, piece: Piece) -> np.ndarray:
    return rule.probabilities((piece.X - equation.x_mean) @ equation.slopes + equation.y_mean)


@inheriting_only(_CV_FROM_SUMS.split())
class ScatteredClassValidation(ClassValidation):
    """As `ClassValidation`, with `probabilities`, `predictions` and `folds` lazy."""

    _analysis: ScatteredAnalysis

    def __init__(self, analysis: ScatteredAnalysis) -> None:
        super().__init__(analysis.tuning, analysis.frame)
        self.__dict__.update(_analysis=analysis)

    @cached_property
    def _held_out(self) -> Probabilities:
        return FoldClassifiers.of(self._calibrated).probabilities

    @cached_property
    def _performance(self) -> Performance:
        return _measured(self._analysis.study.passes, self._held_out, self._calibrated.priors)

    @cached_property
    def se(self) -> float:
        """The standard error of the chosen model's Brier score."""
        study = self._analysis.study
        emphasis = self._calibrated.priors / study.class_weights
        each = partial(_deviations, self._held_out, emphasis, self._performance.brier)
        squares = study.passes.squared_sums(each, 1)
        return float(standard_errors_of(squares, 1.0, study.unit_count)[0])

    @property
    def probabilities(self) -> pd.DataFrame:
        """The chosen model's held-out probabilities."""
        return self._analysis.each_row(partial(_table, self._held_out, self._frame.design.classes))

    @property
    def predictions(self) -> pd.Series:
        """The most probable class by `probabilities`."""
        return self._analysis.each_row(partial(_labels, self._held_out, self._frame.design.classes))

    @property
    def folds(self) -> Labelled:
        """Each row's fold, from 0."""
        return ScatteredValidation(self._analysis).folds


@inheriting_only([*dir(ScatteredResult), "classes", "priors", "discriminant"])
class ScatteredClassification(ScatteredResult, Classification):  # type: ignore[misc]
    """A `Classification` in which whatever has a value for each row is lazy."""

    @staticmethod
    def _claims(analysis: Any) -> bool:
        return ScatteredResult._claims(analysis) and Classification._claims(analysis)

    resid = Classification.resid
    anova = Classification.anova

    @cached_property
    def cv(self) -> ClassValidation:
        """The cross-validation: `brier`, `accuracy`, `confusion`, `probabilities` and more."""
        return ScatteredClassValidation(self.analysis)

    @cached_property
    def _training(self) -> Performance:
        fitted = partial(_fitted, self.analysis.equation, self._classifier)
        return _measured(self.analysis.study.passes, fitted, self.cv._calibrated.priors)

    @property
    def _sampled(self) -> ScatteredResult:
        """Its figures are of all rows in any case, and need not be worked out again."""
        return self

    @property
    def _regression(self) -> Result:
        return super()._sampled

    @functools.wraps(Classification.nested_cv)
    def nested_cv(self, cv: Any = None) -> Any:
        analysis, classes = self.analysis, self.classes
        study, x_mean = analysis.study, analysis.problem.units.x_mean
        source, outer = nesting.outer_folds(study, cv)
        equations, rules, choices = [], [], []
        for inner in nesting.searches(study, analysis.tuning.request, source, outer):
            equations.append(nesting.equations_about(x_mean, inner)[:1])
            rules.append(Calibrated(inner).classifier)
            choices.append(choices_of(inner))
        held_out = FoldClassifiers(FoldEquations(x_mean, np.array(equations)), rules).probabilities
        example = study.digested.gathered
        return NestedClasses(
            **vars(_measured(outer, held_out, self.cv._calibrated.priors)),
            cv_brier=self.cv._performance.brier,
            probabilities=outer.lazy(partial(_table, held_out, classes), example),
            predictions=outer.lazy(partial(_labels, held_out, classes), example),
            choices=reselection.choice_table(analysis, choices),
            description=outer.scan.allotment.description,
        )
