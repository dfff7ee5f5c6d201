"""A model that predicts without its training data."""

from __future__ import annotations

from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from contreg.partitioned.graphs import is_dask
from contreg.results import contributions, evaluation, lazy, prediction, verdicts
from contreg.results.arguments import check_choice, level_of
from contreg.results.labels import Labelled, ReadOnly, by_factor, by_response
from contreg.results.prediction import Interval, IntervalMethod
from contreg.results.predictor import AVERAGE, Predictor, terms_of
from contreg.results.stored import Stored

PredictionType = Literal["response", "terms"]
M = TypeVar("M", bound="Model")


class Model(ReadOnly):
    """What a fitted and a loaded model have in common."""

    _predictor: Predictor

    def __init__(self, predictor: Predictor) -> None:
        self.__dict__.update(_predictor=predictor)

    @classmethod
    def _of(cls: type[M], predictor: Any) -> M:
        """The object for a record: of this class, or of a subclass that claims the record."""
        for kind in cls.__subclasses__():
            if kind._claims(predictor):
                return kind._of(predictor)
        return cls(predictor)

    @staticmethod
    def _claims(predictor: Any) -> bool:
        return False

    def _detached(self, intervals: bool, check: bool) -> Model:
        """The same model without any rows, to be sent to other machines."""
        return Model(Stored.of(self._predictor, intervals, check))

    @property
    def formula(self) -> str:
        """The formula, as it was given."""
        return self._predictor.design.formula

    @property
    def gamma(self) -> float:
        """The model's gamma; at a fixed delta, the gamma that matches its first factor."""
        return self._predictor.equation.gamma

    @property
    def delta(self) -> float:
        """The first factor's ridge constant; NaN where there is none."""
        return self._predictor.equation.delta

    @property
    def eta(self) -> float:
        """delta / (2 delta + largest eigenvalue): 0 is least squares, 0.5 PLS and 1 PCR."""
        return self._predictor.equation.eta

    @property
    def ncomp(self) -> int:
        """The number of factors."""
        return self._predictor.equation.ncomp

    @property
    def params(self) -> Labelled:
        """The intercept, then the slopes in the data's units."""
        equation, design = self._predictor.equation, self._predictor.design
        values = equation.slopes
        if design.intercept:
            values = np.vstack([equation.y_mean - equation.x_mean @ values, values])
        return by_response(values, terms_of(design), design.responses)

    @lazy.row_by_row
    def predict(
        self,
        new: Any = None,
        *,
        type: PredictionType = "response",
        interval: Interval | None = None,
        level: float | None = None,
        alpha: float | None = None,
        method: IntervalMethod = "calibrated",
        weights: Any = None,
    ) -> Labelled:
        """Predict each row of `new`, with an interval if one is asked for.

        One warning names any rows that lie grossly outside the training data, as after a mistake
        in units. `diagnostics` is the finer test.

        Parameters
        ----------
        new : DataFrame, dict or Series, optional
            By default, the rows of the fit. A row with a missing value gives NaN. A Dask frame
            gives a lazy result.
        type : {"response", "terms"}
            "terms" gives a column for each term of the formula, with what it adds to the
            prediction, measured from its mean in the fit. ``attrs["constant"]`` has the rest.
        interval : {"prediction", "confidence"}, optional
            For a new response, or for the mean response.
        level, alpha : float
            The confidence level, by default 0.95, or one minus it.
        method : {"calibrated", "linear", "jackknife+", "cv+"}
            "calibrated" is exact at least squares. Otherwise it takes its size from the held-out
            errors, with an allowance for having chosen by them, and so includes bias. "linear"
            uses `cov_params` and `sigma`, and ignores both bias and choice. "jackknife+" and
            "cv+" are distribution-free prediction intervals, from leaving out each row (or each
            of 1,000 parts) and each of the model's folds.
        weights : number, column name, Series or array, optional
            A new response has the noise variance divided by its weight. By default that comes from
            the fit's weight column, if `new` has it, and else is a typical training row's.

        Returns
        -------
        Series or DataFrame
            On the index of `new`. An interval gives the columns ``fit``, ``lower`` and ``upper``,
            under each response's name if there are several.

        Examples
        --------
        >>> from contreg import cr, datasets
        >>> hald = datasets.load("hald")
        >>> cr("y ~ .", hald, gamma=0, ncomp=1).predict(hald[:1], interval="prediction").round(4)
               fit    lower    upper
        0  78.4952  71.4722  85.5183
        """
        check_choice("type", type, PredictionType)
        if type == "terms" and interval is not None:
            raise ValueError("type='terms' gives no intervals. Leave out interval, or type.")
        if type == "terms":
            return contributions.by_term(self._predictor, new)
        if interval is None:
            return prediction.predict(self._predictor, new)
        return prediction.predict_with_interval(
            self._predictor, new, interval, level_of(level, alpha), method, weights
        )

    @lazy.row_by_row
    def transform(self, new: Any) -> pd.DataFrame:
        """The factor scores of each row of `new`."""
        if self._predictor.equation.title.startswith(AVERAGE):
            raise ValueError("An average of fits has no factors to score. Fit pls() for those.")
        rows = prediction.targets_of(self._predictor, new)
        return by_factor(rows.centred @ self._predictor.equation.directions.T, rows.index)

    def evaluate(self, test: Any) -> Labelled:
        """Measure the predictions against the responses of a test set.

        Parameters
        ----------
        test : DataFrame
            Predictors and responses. Rows with a missing value are left out.

        Returns
        -------
        Series, or a DataFrame with a column for each response
            ``rmsep``; ``bias``, the mean of predicted minus observed, and ``sep``, the standard
            deviation of that; ``slope`` and ``intercept``, of predicted on observed; ``r2``, one
            minus the squared errors over the test set's own variation; ``rpd`` and ``rpiq``, the
            observed standard deviation and interquartile range over the RMSEP; and ``nobs``, the
            rows used. ``bias_pvalue`` is from the t test of no bias, and ``slope_pvalue`` from
            that of slope 1 for observed on predicted, which is the slope that `adjust` corrects.
        """
        return (lazy if is_dask(test) else evaluation).evaluate(self._predictor, test)

    @lazy.row_by_row
    def diagnostics(self, new: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Which rows the model should not be trusted on, and why.

        Parameters
        ----------
        new : DataFrame, optional
            Rows with or without their responses, weighted as in `predict`. By default those of the
            fit, each judged as if it were held out.
        level : float
            The share of ordinary rows that should pass.

        Returns
        -------
        DataFrame
            ``outlier`` and its ``reason``. ``score_distance`` is the distance along the principal
            axes of the standardised predictors and ``orthogonal_distance`` that away from them,
            with ``score_limit`` and ``orthogonal_limit``. Known responses add ``resid``, the
            residual ``held_out`` and its ``held_out_limit``; for several, like ``resid[name]``.

            A single fit with its training rows adds ``leverage``, the pull of a row's response on
            its own fitted value; ``t2`` and ``q``, the squared distances within and from the space
            of its own factors, with their limits; and ``studentized`` (internally) and ``cooks_d``.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> gasoline = datasets.load("gasoline")
        >>> fit = pls("octane ~ .", gasoline[:40], ncomp=3)
        >>> spiked = gasoline[40:41].assign(nm1200=lambda rows: rows["nm1200"] + 0.2)
        >>> fit.diagnostics(spiked.drop(columns="octane"))["reason"].item()
        'unfamiliar pattern'
        """
        rows = verdicts.examine(self._predictor, new)
        return verdicts.verdicts(self._predictor, rows, level).assign(**self._figures(rows, level))

    def _figures(self, rows: verdicts.Examined, level: float) -> dict[str, Any]:
        """The columns that this kind of model adds to `diagnostics`."""
        return {}

    def __repr__(self) -> str:
        equation = self._predictor.equation
        settings = [
            f"{name}={value:.4g}"
            for name in ("gamma", "delta", "ncomp")
            if not np.isnan(value := getattr(equation, name))
            and not equation.title.startswith(AVERAGE)
        ]
        formula = self.formula if len(self.formula) <= 60 else self.formula[:57] + "..."
        parts = filter(None, [f"{equation.title}: {formula}", ", ".join(settings)])
        return f"<{'; '.join(parts)}>"


def predictor_of(model: Model) -> Predictor:
    """The record behind a fitted or a loaded model."""
    return model._predictor
