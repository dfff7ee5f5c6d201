"""Checks of the arguments that a result's methods share."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from contreg.formula.columns import aligned


def check_choice(name: str, value: Any, choices: Any) -> None:
    """`choices` is a Literal type."""
    if not (isinstance(value, str) and value in get_args(choices)):
        listed = ", ".join(map(repr, get_args(choices)))
        raise ValueError(f"{name}={value!r} is not understood. Use one of {listed}.")


def check_share(name: str, value: Any, example: float) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(
            f"{name}={value!r} is not between 0 and 1. Use a share, such as {example}."
        )


def check_count(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name}={value!r} is not a whole number of at least {least}.")


def row_weights(weights: Any, index: pd.Index) -> np.ndarray:
    """A positive weight (m,) for each row that is to be predicted."""
    values = np.asarray(
        weights if np.isscalar(weights) else aligned(weights, index, None, "weights")
    )
    if values.dtype.kind not in "iuf" or not np.all(values > 0):
        raise ValueError(
            "weights must be positive numbers, since they divide the noise variance. Give one "
            "for all rows, or a Series or array with one for each."
        )
    return np.broadcast_to(values.astype(float), len(index))
