"""A model that predicts without its training data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from contreg.formula import Design
from contreg.inference.band import Band
from contreg.inference.linearised import around
from contreg.results.arguments import check_choice, check_share, row_weights
from contreg.results.labels import Labelled, ReadOnly, by_factor, by_response, ratio, side_by_side

Interval = Literal["prediction", "confidence"]
IntervalMethod = Literal["calibrated", "linear", "jackknife+", "cv+"]


@dataclass(frozen=True)
class Equation:
    """A fit in the data's units, with its place on the continuum."""

    title: str
    gamma: float
    delta: float
    eta: float
    ncomp: int
    x_mean: np.ndarray  # (p,)
    y_mean: np.ndarray  # (q,)
    slopes: np.ndarray  # (p, q)
    directions: np.ndarray  # (K, p) scores = (X - x_mean) @ directions.T


class Model(ReadOnly, ABC):
    """What a fitted and a loaded model have in common."""

    _design: Design

    @property
    @abstractmethod
    def _equation(self) -> Equation: ...

    @property
    def _band(self) -> Band:
        raise NotImplementedError

    def _training_rows(self) -> tuple[np.ndarray, pd.Index, np.ndarray]:
        """The centred predictors, their index and their weights."""
        raise ValueError("A loaded model holds no training rows. Give the rows: predict(new).")

    @property
    def formula(self) -> str:
        """The formula, as it was given."""
        return self._design.formula

    @property
    def gamma(self) -> float:
        """The model's gamma; at a fixed delta, the gamma that matches its first factor."""
        return self._equation.gamma

    @property
    def delta(self) -> float:
        """The first factor's ridge constant; NaN where there is none."""
        return self._equation.delta

    @property
    def eta(self) -> float:
        """delta / (2 delta + largest eigenvalue): 0 is least squares, 0.5 PLS and 1 PCR."""
        return self._equation.eta

    @property
    def ncomp(self) -> int:
        """The number of factors."""
        return self._equation.ncomp

    @property
    def params(self) -> Labelled:
        """The intercept, then the slopes in the data's units."""
        equation, design = self._equation, self._design
        values = equation.slopes
        if design.intercept:
            values = np.vstack([equation.y_mean - equation.x_mean @ values, values])
        return by_response(values, self._terms, design.responses)

    @property
    def _terms(self) -> pd.Index:
        predictors = self._design.predictors
        return predictors.insert(0, "Intercept") if self._design.intercept else predictors

    def _centred(self, new: Any) -> tuple[np.ndarray, pd.Index]:
        X, index = self._design.matrix(new)
        X -= self._equation.x_mean
        return X, index

    def predict(
        self,
        new: Any = None,
        *,
        interval: Interval | None = None,
        level: float = 0.95,
        method: IntervalMethod = "calibrated",
        weights: Any = None,
    ) -> Labelled:
        """Predict each row of `new`, with an interval if one is asked for.

        Parameters
        ----------
        new : DataFrame, dict or Series, optional
            By default, the rows of the fit. A row with a missing value gives NaN.
        interval : {"prediction", "confidence"}, optional
            For a new response, or for the mean response.
        level : float
        method : {"calibrated", "linear", "jackknife+", "cv+"}
            "calibrated" is exact at least squares. Otherwise it takes its size from the held-out
            errors, with an allowance for having chosen by them, and so includes bias. "linear"
            uses `cov_params` and `sigma`, and ignores both bias and choice. "jackknife+" and
            "cv+" are distribution-free prediction intervals, from leaving out each row (or each
            of 1,000 parts) and each of the model's folds.
        weights : number, Series or array, optional
            A new response has the noise variance divided by its weight. By default 1, or for the
            rows of the fit their own weights.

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
        equation, responses = self._equation, self._design.responses
        X, index, own_weights = self._training_rows() if new is None else (*self._centred(new), 1.0)
        fit = X @ equation.slopes + equation.y_mean
        if interval is None:
            return by_response(fit, index, responses)
        check_choice("interval", interval, Interval)
        check_choice("method", method, IntervalMethod)
        check_share("level", level, 0.95)
        weights = row_weights(own_weights if weights is None else weights, index)
        # The mean response is that of a row with no noise.
        weights = weights if interval == "prediction" else np.full(len(X), np.inf)
        lower, upper = self._limits(X, fit, weights, level, method)
        return side_by_side({"fit": fit, "lower": lower, "upper": upper}, index, responses)

    def _limits(
        self, X: np.ndarray, fit: np.ndarray, weights: np.ndarray, level: float, method: str
    ) -> np.ndarray:
        """(2, m, q) for centred rows X (m, p) whose predictions are `fit` (m, q)."""
        band = self._band
        variances = band.variances(X) + band.sigma**2 / weights[:, None]
        return around(fit, np.sqrt(variances), level, band.dof)

    def transform(self, new: Any) -> pd.DataFrame:
        """The factor scores of each row of `new`."""
        X, index = self._centred(new)
        return by_factor(X @ self._equation.directions.T, index)

    def evaluate(self, test: Any) -> Labelled:
        """Measure the predictions against the responses of a test set.

        Parameters
        ----------
        test : DataFrame
            Predictors and responses. Rows with a missing value are left out.

        Returns
        -------
        Series, or a DataFrame with a column for each response
            ``rmsep``; ``bias``, the mean of predicted minus observed; ``slope``, of predicted on
            observed; ``r2``, one minus the squared errors over the test set's own variation;
            ``rpd``, the observed standard deviation over the RMSEP; and ``nobs``, the rows used.
        """
        observed = self._design.response(test)
        predicted = self._centred(test)[0] @ self._equation.slopes + self._equation.y_mean
        complete = ~np.isnan(observed + predicted).any(axis=1)
        if not complete.any():
            raise ValueError("The test set has no row with all predictors and responses present.")
        observed, predicted, n = observed[complete], predicted[complete], int(complete.sum())
        errors, deviations = predicted - observed, observed - observed.mean(axis=0)
        msep, variance = np.mean(errors**2, axis=0), np.mean(deviations**2, axis=0)
        covariance = np.mean(deviations * (predicted - predicted.mean(axis=0)), axis=0)
        figures = {
            "rmsep": np.sqrt(msep),
            "bias": errors.mean(axis=0),
            "slope": ratio(covariance, variance),
            "r2": 1 - ratio(msep, variance),
            "rpd": np.sqrt(ratio(variance * n, msep * (n - 1))),
            "nobs": np.full(len(msep), n),
        }
        values = np.array(list(figures.values()))
        return by_response(values, pd.Index(list(figures)), self._design.responses)

    def __repr__(self) -> str:
        equation = self._equation
        settings = [
            f"{name}={value:.4g}"
            for name in ("gamma", "delta", "ncomp")
            if not np.isnan(value := getattr(equation, name))
        ]
        formula = self.formula if len(self.formula) <= 60 else self.formula[:57] + "..."
        return f"<{equation.title}: {formula}; {', '.join(settings)}>"
