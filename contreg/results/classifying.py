"""What a fitted and a loaded model of classes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NoReturn

import numpy as np
import pandas as pd

from contreg.core.discriminant import Classifier
from contreg.inference import performance
from contreg.partitioned import class_figures, graphs
from contreg.partitioned.class_figures import Scored, Scorer
from contreg.results import lazy, prediction
from contreg.results.arguments import check_choice
from contreg.results.labels import Labelled, ratio
from contreg.results.model import Model
from contreg.results.predictor import Predictor, terms_of

ClassPrediction = Literal["response", "class", "probability"]
FIGURES = ["brier", "accuracy", "balanced_accuracy", "auc"]
_NO_ROWS = "The test set has no row with all predictors and its class present."


def refused(name: str, reason: str) -> Any:
    """A member that a regression has and that a model of classes must not inherit."""

    def refuse(_: object) -> NoReturn:
        raise ValueError(f"{name} has no meaning for classes: {reason}")

    return property(refuse, doc=f"Not for classes: {reason}")


def labels_of(probabilities: np.ndarray, classes: pd.Index, index: pd.Index) -> pd.Series:
    """The most probable class of each row (m, q), or NaN."""
    codes = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
    return pd.Series(classes).reindex(codes).set_axis(index)


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """How well some rows were classified. A figure can also be had by name: ``["accuracy"]``.

    Attributes
    ----------
    brier : float
        The mean over the rows of the probabilities' summed squared errors, from 0 to 2.
    accuracy : float
        The share of rows whose most probable class is the true one.
    balanced_accuracy, auc : float
        The means of ``recall`` and ``auc`` over the classes that occur.
    nobs : int
    confusion : DataFrame
        The rows of each observed class (down) that got each label (across).
    by_class : DataFrame
        ``recall``, ``precision``, and the ``auc`` of each class against the rest.
    """

    brier: float
    accuracy: float
    balanced_accuracy: float
    auc: float
    nobs: int
    confusion: pd.DataFrame
    by_class: pd.DataFrame

    @property
    def figures(self) -> pd.Series:
        """The five single figures."""
        return pd.Series({name: getattr(self, name) for name in [*FIGURES, "nobs"]})

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __repr__(self) -> str:
        return (
            f"Brier score        {self.brier:.4g}\n"
            f"Accuracy           {self.accuracy:.4g} of {self.nobs:,} rows\n"
            f"Balanced accuracy  {self.balanced_accuracy:.4g}\n"
            f"AUC                {self.auc:.4g}\n\n{self.confusion.round(1)}"
        )


def measure(
    probabilities: np.ndarray,
    codes: np.ndarray,
    classes: pd.Index,
    weights: np.ndarray | None = None,
    nobs: int | None = None,
    emphasis: np.ndarray | None = None,
) -> Performance:
    """Of m predictions for `nobs` rows. `emphasis` (m,) replaces the weights in the Brier score."""
    nobs = nobs or len(codes)
    weights = (np.ones(len(codes)) if weights is None else weights) * (nobs / len(codes))
    losses = performance.brier_scores(probabilities, codes)
    table = performance.confusion(probabilities, codes, weights)
    brier = float(np.average(losses, weights=weights if emphasis is None else emphasis))
    return _performance(
        brier, table, performance.areas(probabilities, codes, weights), classes, nobs
    )


def measure_partitions(
    scorer: Scorer, parts: list[Any], classes: pd.Index, priors: np.ndarray | None = None
) -> Performance:
    """The same of rows in partitions. With `priors`, those weigh the classes' Brier scores."""
    sums = class_figures.class_sums(scorer, parts)
    if sums is None:
        raise ValueError(_NO_ROWS)
    sizes = sums.confusion.sum(axis=1)
    brier = sums.brier.sum() / sizes.sum() if priors is None else priors @ (sums.brier / sizes)
    areas = class_figures.areas(scorer, parts, sums)
    return _performance(float(brier), sums.confusion, areas, classes, sums.count)


def _performance(
    brier: float, table: np.ndarray, areas: np.ndarray, classes: pd.Index, nobs: int
) -> Performance:
    right = np.diag(table)
    by_class = {
        "recall": ratio(right, table.sum(axis=1)),
        "precision": ratio(right, table.sum(axis=0)),
        "auc": areas,
    }
    each = pd.DataFrame(by_class, classes)
    counts = table if np.any(table % 1) else table.astype(int)
    return Performance(
        brier=brier,
        accuracy=float(right.sum() / table.sum()),
        balanced_accuracy=float(each["recall"].mean()),
        auc=float(each["auc"].mean()),
        nobs=nobs,
        confusion=pd.DataFrame(counts, classes.rename("observed"), classes.rename("predicted")),
        by_class=each,
    )


class Classifying(Model, ABC):
    """A model of the class indicators, with the rule that turns them into probabilities."""

    @property
    @abstractmethod
    def _classifier(self) -> Classifier: ...

    adjust = refused("adjust", "a label has no bias. Refit with the other instrument's rows added.")

    @staticmethod
    def _claims(predictor: Predictor) -> bool:
        return predictor.design.classes is not None

    @property
    def classes(self) -> pd.Index:
        """The labels, in a categorical's own order or else sorted."""
        classes = self._predictor.design.classes
        assert classes is not None
        return classes.copy()

    @property
    def priors(self) -> pd.Series:
        """Each class's probability before the predictors are seen."""
        return pd.Series(self._classifier.priors, self.classes, name="prior", copy=True)

    @property
    def params(self) -> pd.DataFrame:
        """The regression of each class's indicator. The probabilities come from `discriminant`."""
        return pd.DataFrame(super().params).set_axis(self.classes, axis=1)

    @property
    def discriminant(self) -> pd.DataFrame:
        """The intercept and slopes of each class's log probability, less the mean of all classes.

        The difference between two columns gives the log odds of one class against the other.
        """
        values = self._classifier.log_probabilities(self.params.to_numpy())
        return pd.DataFrame(values, terms_of(self._predictor.design), self.classes)

    @lazy.row_by_row
    def predict(  # type: ignore[override]
        self, new: Any = None, *, type: ClassPrediction = "response", **others: Any
    ) -> Labelled:
        """Classify each row of `new`.

        Parameters
        ----------
        new : DataFrame, dict or Series, optional
            By default, the rows of the fit, which flatter it; see ``cv.predictions``. A row with
            a missing value gives NaN.
        type : {"response", "class", "probability"}
            The first two give the most probable class, and the last a column for each class.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> wine = datasets.load("wine")
        >>> pls("cultivar ~ .", wine).predict(wine.iloc[[0, 100]]).tolist()
        ['A', 'B']
        """
        if given := [name for name, value in others.items() if value is not None]:
            raise ValueError(
                f"predict() takes no {given[0]}= for classes: a label has no interval. "
                "Use type='probability' to see how sure it is."
            )
        check_choice("type", type, ClassPrediction)
        probabilities, index = self._probabilities(new)
        if type == "probability":
            return pd.DataFrame(probabilities, index, self.classes)
        return labels_of(probabilities, self.classes, index)

    def _probabilities(self, new: Any) -> tuple[np.ndarray, pd.Index]:
        fitted = prediction.predict(self._predictor, new)
        return self._classifier.probabilities(fitted.to_numpy()), fitted.index

    def evaluate(self, test: Any) -> Performance:
        """Measure the probabilities and labels against the classes of a test set.

        Parameters
        ----------
        test : DataFrame
            Predictors and classes. Rows with a missing value are left out, and a class that the
            model has not seen is an error.
        """
        if graphs.is_dask(test):
            scorer = partial(_scored, self._detached(intervals=False, check=False))
            return measure_partitions(scorer, lazy.test_set(self._predictor, test), self.classes)
        probabilities, codes = tested(self, test)
        return measure(probabilities[codes >= 0], codes[codes >= 0], self.classes)


def tested(model: Classifying, test: Any) -> tuple[np.ndarray, np.ndarray]:
    """A test set's probabilities (m, q), and its classes: -1 where either is missing."""
    probabilities, codes = _with_classes(model, test)
    if np.all(codes < 0):
        raise ValueError(_NO_ROWS)
    return probabilities, codes


def _with_classes(model: Classifying, test: Any) -> tuple[np.ndarray, np.ndarray]:
    observed, probabilities = model._predictor.design.response(test), model._probabilities(test)[0]
    complete = ~np.isnan(observed + probabilities).any(axis=1)
    return probabilities, np.where(complete, observed.argmax(axis=1), -1)


def _scored(model: Any, part: pd.DataFrame, partition: int) -> list[Scored]:
    probabilities, codes = _with_classes(model, part)
    known = np.flatnonzero(codes >= 0)
    return [(probabilities[known], codes[known], np.ones(len(known)))] if len(known) else []
