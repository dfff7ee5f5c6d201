"""The held-out performance of a model of classes: `fit.cv`, and its nested form."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from contreg.formula import ModelFrame
from contreg.inference import nested, performance
from contreg.results import reselection
from contreg.results.analysis import Analysis
from contreg.results.classifying import FIGURES, Performance, labels_of, measure, refused
from contreg.results.validation import CrossValidation
from contreg.validation.brier import Calibrated, Panel

_NO_DISTANCE = "a wrong label is at no distance from the right one. Use cv.brier or cv.accuracy."


def _measured(panel: Panel, probabilities: np.ndarray, frame: ModelFrame) -> Performance:
    study, rows = panel.study, panel.rows
    weights, nobs = study.problem.rows.weights[rows], len(np.unique(rows))
    classes = frame.design.classes
    return measure(probabilities, study.codes[rows], classes, weights, nobs, panel.weights)


def _by_row(rows: np.ndarray, probabilities: np.ndarray, frame: ModelFrame) -> pd.DataFrame:
    """Averaged over repeats, and NaN for a row that is never held out."""
    table = pd.DataFrame(probabilities, columns=frame.design.classes).groupby(rows).mean()
    return table.reindex(range(len(frame.index))).set_axis(frame.index)


def _labelled(table: pd.DataFrame) -> pd.Series:
    return labels_of(table.to_numpy(), table.columns, table.index)


class ClassValidation(CrossValidation):
    """The Brier score at every setting that was tried, and more figures for the chosen model.

    With `priors`, the Brier score weighs each class by its prior.
    """

    msep = refused("cv.msep", _NO_DISTANCE)
    rmsep = refused("cv.rmsep", _NO_DISTANCE)
    press = refused("cv.press", _NO_DISTANCE)
    gcv = refused("cv.gcv", _NO_DISTANCE)

    def __getitem__(self, response: str) -> NoReturn:
        raise ValueError("The classes are judged together. See cv.by_class for each one's figures.")

    @cached_property
    def _calibrated(self) -> Calibrated:
        return Calibrated(self._tuning)

    @property
    def _msep(self) -> np.ndarray:
        return self._tuning.surface.pooled

    @property
    def brier(self) -> pd.DataFrame:
        """By the value of gamma, delta or eta, and by the number of factors."""
        return self._table(self._msep)

    @property
    def q2(self) -> pd.DataFrame:
        """One minus the Brier score over that of the zero-factor model: the Brier skill score."""
        return super().q2

    @cached_property
    def _performance(self) -> Performance:
        return _measured(self._calibrated.panel, self._calibrated.probabilities, self._frame)

    @property
    def accuracy(self) -> float:
        """The share of held-out rows that the chosen model labels rightly."""
        return self._performance.accuracy

    @property
    def balanced_accuracy(self) -> float:
        """The mean of that share over the classes."""
        return self._performance.balanced_accuracy

    @property
    def auc(self) -> float:
        """The area under the ROC curve: the mean over the classes, each against the rest."""
        return self._performance.auc

    @property
    def confusion(self) -> pd.DataFrame:
        """The held-out rows of each observed class (down) that got each label (across)."""
        return self._performance.confusion.copy()

    @property
    def by_class(self) -> pd.DataFrame:
        """Each class's ``recall``, ``precision`` and ``auc``."""
        return self._performance.by_class.copy()

    @property
    def se(self) -> float:
        """The standard error of the chosen model's Brier score."""
        return float(self._tuning.surface.standard_errors(self._losses[:, None])[0])

    @cached_property
    def _losses(self) -> np.ndarray:
        panel = self._calibrated.panel
        losses = performance.brier_scores(
            self._calibrated.probabilities, panel.study.codes[panel.rows]
        )
        return panel.as_entries(losses[None])[:, 0]

    @property
    def chosen(self) -> pd.Series:
        """The chosen model's Brier score with its standard error, its accuracies and its AUC."""
        figures = self._performance.figures[FIGURES]
        return pd.concat([figures[:1], pd.Series({"se": self.se}), figures[1:]])

    @property
    def probabilities(self) -> pd.DataFrame:
        """The chosen model's held-out probabilities; averaged over repeats."""
        return _by_row(self._calibrated.panel.rows, self._calibrated.probabilities, self._frame)

    @property
    def predictions(self) -> pd.Series:
        """The most probable class by `probabilities`; NaN for a row that is never held out."""
        return _labelled(self.probabilities)

    def __repr__(self) -> str:
        return (
            f"Brier score by cross-validation: {self.description}\n{self.brier}\n\n"
            f"The chosen model\n{self._performance}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class NestedClasses(Performance):
    """The `Performance` of choosing, fitting and calibrating, on rows that none of them has seen.

    Attributes
    ----------
    cv_brier : float
        The chosen model's ordinary cross-validated score, for comparison.
    probabilities, predictions : DataFrame, Series
        Averaged over repeats; NaN for a row that is never held out.
    choices : DataFrame
        The setting and the number of factors that each outer fold chose, and any `keep`.
    description : str
        The outer folds.
    """

    cv_brier: float
    probabilities: pd.DataFrame
    predictions: pd.Series
    choices: pd.DataFrame
    description: str

    def __repr__(self) -> str:
        return (
            f"Nested cross-validation: {self.description}\n"
            f"Chosen             {reselection.in_words(self.choices)}\n"
            f"Inner Brier score  {self.cv_brier:.4g} (by the errors that made the choice)\n"
            + super().__repr__()
        )


def nested_classes(analysis: Analysis, own: ClassValidation, cv: Any) -> NestedClasses:
    (outer, description), frame = reselection.outer_folds(analysis, cv), analysis.frame
    # A training set sees the indicators less their mean over all rows.
    shift, parts, choices = analysis.problem.units.y_mean, [], []
    for inner, training, test in nested.searches(analysis.tuning, outer, analysis.screening):
        fitted = training.predict(inner.fit.slopes, test) + shift
        parts.append(Calibrated(inner).classifier.probabilities(fitted))
        choices.append(nested.choices_of(inner))
    probabilities = np.vstack(parts)
    panel = Panel.whole(analysis.study, own._calibrated.priors, outer)
    table = _by_row(outer.rows, probabilities, frame)
    return NestedClasses(
        **vars(_measured(panel, probabilities, frame)),
        cv_brier=own._performance.brier,
        probabilities=table,
        predictions=_labelled(table),
        choices=reselection.choice_table(analysis, choices),
        description=description,
    )
