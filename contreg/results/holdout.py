"""The squared errors of models on a test set, row by row."""

from __future__ import annotations

from typing import Any

import numpy as np

from contreg.results.model import Model, predictor_of
from contreg.results.prediction import predict


def squared_errors(model: Model, test: Any) -> np.ndarray:
    """(m, q) NaN throughout a row in which a predictor or a response is missing."""
    predictor = predictor_of(model)
    observed = predictor.design.response(test)
    squares = (predict(predictor, test).to_numpy().reshape(observed.shape) - observed) ** 2
    squares[np.isnan(squares).any(axis=1)] = np.nan
    if np.isnan(squares).all():
        raise ValueError("The test set has no row with all predictors and responses present.")
    return squares
