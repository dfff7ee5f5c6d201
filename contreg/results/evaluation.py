"""The errors on a test set, from moments that add up over its parts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contreg.results.labels import Labelled, by_response, ratio
from contreg.results.prediction import predictions
from contreg.results.predictor import Predictor

NO_ROWS = "The test set has no row with all predictors and responses present."


@dataclass(frozen=True)
class Agreement:
    """The moments of the observed values and of the errors, predicted minus observed."""

    count: int
    means: np.ndarray  # (2, q)
    products: np.ndarray  # (2, 2, q) sums, about the means

    @classmethod
    def of(cls, observed: np.ndarray, predicted: np.ndarray) -> Agreement:
        """Of complete rows (m, q), of which there may be none."""
        values = np.stack([observed, predicted - observed])
        means = values.sum(axis=1) / max(len(observed), 1)
        values -= means[:, None]
        return cls(len(observed), means, np.einsum("amq,bmq->abq", values, values))

    def __add__(self, other: Agreement) -> Agreement:
        count, step = self.count + other.count, other.means - self.means
        share = other.count / max(count, 1)
        between = self.count * share * step[:, None] * step
        return Agreement(count, self.means + share * step, self.products + other.products + between)

    def table(self, quartile_range: np.ndarray, responses: pd.Index) -> Labelled:
        """`quartile_range` (q,) is that of the observed values."""
        n, (mean, bias) = self.count, self.means
        (of_y, shared), (_, of_errors) = self.products
        msep, sep = of_errors / n + bias**2, np.sqrt(ratio(of_errors, n - 1))
        tilt = ratio(shared, of_y)
        # The test is of observed on predicted. Predicted on observed has a slope below 1 even for
        # the best model there is, and enough rows would always reject that.
        of_fit, with_fit = of_y + 2 * shared + of_errors, shared + of_errors
        lean = ratio(with_fit, of_fit)
        lean_variance = ratio(ratio(of_errors - lean * with_fit, n - 2), of_fit)
        figures = {
            "rmsep": np.sqrt(msep),
            "bias": bias,
            "slope": 1 + tilt,
            "r2": 1 - ratio(msep * n, of_y),
            "rpd": np.sqrt(ratio(of_y, msep * (n - 1))),
            "nobs": np.full(len(msep), n),
            "sep": sep,
            "intercept": bias - tilt * mean,
            "rpiq": ratio(quartile_range, np.sqrt(msep)),
            "bias_pvalue": _p_values(bias, sep**2 / n, n - 1),
            "slope_pvalue": _p_values(lean, lean_variance, n - 2),
        }
        return by_response(np.array(list(figures.values())), pd.Index(list(figures)), responses)


def _p_values(estimates: np.ndarray, variances: np.ndarray, dof: int) -> np.ndarray:
    from scipy.special import stdtr

    return 2 * stdtr(max(dof, 1), -np.sqrt(ratio(estimates**2, variances)))


def complete_pairs(predictor: Predictor, test: Any) -> tuple[np.ndarray, np.ndarray]:
    """The observed and predicted values (m, q) of the rows that lack none."""
    observed, predicted = predictor.design.response(test), predictions(predictor, test).values
    complete = ~np.isnan(observed + predicted).any(axis=1)
    return observed[complete], predicted[complete]


def evaluate(predictor: Predictor, test: Any) -> Labelled:
    observed, predicted = complete_pairs(predictor, test)
    if not len(observed):
        raise ValueError(NO_ROWS)
    lower, upper = np.quantile(observed, [0.25, 0.75], axis=0)
    return Agreement.of(observed, predicted).table(upper - lower, predictor.design.responses)
