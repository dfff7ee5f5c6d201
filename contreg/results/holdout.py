"""The squared errors of models on a test set, row by row."""

from __future__ import annotations

from typing import Any

import numpy as np

from contreg.results.evaluation import NO_ROWS
from contreg.results.model import Model, predictor_of
from contreg.results.prediction import predictions


def squared_errors(model: Model, test: Any) -> np.ndarray:
    """(m, q) NaN throughout a row in which a predictor or a response is missing."""
    predictor = predictor_of(model)
    observed = predictor.design.response(test)
    squares = (predictions(predictor, test).values - observed) ** 2
    squares[np.isnan(squares).any(axis=1)] = np.nan
    if np.isnan(squares).all():
        raise ValueError(NO_ROWS)
    return squares
