"""Arithmetic, comparisons and logic on columns and matrices, cell by cell.

As in R, a comparison with a missing value is neither true nor false, and `unknown | true` is true.
"""

import operator
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.columns import as_array, typed
from contreg.formula.rowwise import Function, floats, is_integer_column, on_complete_rows, per_row


def cellwise(function: Function) -> Function:
    """Apply to numbers in float64. A column beside a matrix acts along the rows."""

    def call(*args: Any, **kwargs: Any) -> Any:
        matrix = next((arg for arg in args if isinstance(arg, pd.DataFrame)), None)
        if matrix is None:
            return function(*map(floats, args), **kwargs)
        arrays = [floats(a)[:, None] if isinstance(a, pd.Series) else floats(a) for a in args]
        return pd.DataFrame(function(*arrays, **kwargs), columns=matrix.columns, copy=False)

    return call


def _has_matrix(*args: Any) -> bool:
    return any(isinstance(arg, pd.DataFrame) for arg in args)


def _is_integer(value: Any) -> bool:
    return type(value) is int or is_integer_column(value)


def _keeping_integers(function: Function) -> Function:
    """Floats would round a long id, and integers would overflow. So floats go first, to see."""

    def exact(*args: Any) -> Any:
        rough = function(*map(floats, args))
        constants_fit = all(per_row(arg) or abs(arg) < 2**62 for arg in args)
        return function(*args) if constants_fit and np.all(np.abs(rough) < 9.2e18) else rough

    def call(*args: Any) -> Any:
        if all(map(_is_integer, args)):
            return on_complete_rows(exact, args)
        return cellwise(function)(*args)

    return call


def _comparison(function: Function) -> Function:
    def cells(a: Any, b: Any) -> Any:
        unknown = pd.isna(a) | pd.isna(b)
        return np.where(unknown, np.nan, function(a, b)) if unknown.any() else function(a, b)

    def call(a: Any, b: Any) -> Any:
        return cellwise(cells)(a, b) if _has_matrix(a, b) else on_complete_rows(function, (a, b))

    return call


def _truth(value: Any) -> np.ndarray:
    """Return 1 for true, 0 for false and NaN for unknown."""
    truth = np.asarray(value, dtype=float)
    if np.any((truth != 0) & (truth != 1) & ~np.isnan(truth)):
        raise ValueError("&, | and ifelse take conditions, such as x > 2, and not other values")
    return truth


def _logic(when_known: Function, in_general: Function) -> Function:
    def call(*args: Any) -> Any:
        if all(isinstance(arg, pd.Series) and arg.dtype == bool for arg in args):
            return when_known(*map(np.asarray, args))
        truth = cellwise(in_general)(*args)
        if np.ndim(truth) == 1:
            return pd.arrays.BooleanArray(truth == 1, np.isnan(truth))
        return truth if np.ndim(truth) else bool(truth)

    return call


def _and(a: Any, b: Any) -> np.ndarray:
    return np.where((a == 0) | (b == 0), 0.0, _truth(a) * _truth(b))


def _or(a: Any, b: Any) -> np.ndarray:
    return np.where((a == 1) | (b == 1), 1.0, _truth(a) + _truth(b))


def _not(a: Any) -> np.ndarray:
    return np.where(np.isnan(a), np.nan, a == 0)


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    if _has_matrix(test, yes, no):
        return cellwise(_choose)(test, yes, no)
    return _choose(floats(test), _as_choice(yes), _as_choice(no))


def _as_choice(value: Any) -> np.ndarray:
    """Keep NumPy from turning NaN into text, or pandas' NA into a number."""
    array = as_array(value)
    return array if isinstance(array, np.ndarray) else np.asarray(array.astype(object))


def _choose(test: Any, yes: Any, no: Any) -> np.ndarray:
    truth = _truth(test)
    chosen = np.where(truth == 1, yes, no)
    if not np.isnan(truth).any():
        return chosen
    gap = np.array(np.nan if chosen.dtype.kind == "f" or chosen.ndim == 2 else None)
    return np.where(np.isnan(truth), gap, chosen)


def single_precision(value: Any) -> Any:
    """Round floats to float32, so that 0.1 equals the 0.1 in a float32 column."""
    if isinstance(value, pd.DataFrame):
        return value.astype(np.float32)
    array = as_array(value)
    if array.dtype.kind != "f":
        return value
    return typed(array.astype(np.float32)) if per_row(value) else array.astype(np.float32)[()]


OPERATORS: dict[str, Function] = {
    "+": _keeping_integers(operator.add),
    "-": _keeping_integers(operator.sub),
    "*": _keeping_integers(operator.mul),
    "%": _keeping_integers(operator.mod),
    "//": _keeping_integers(operator.floordiv),
    "negative": _keeping_integers(operator.neg),
    "/": cellwise(operator.truediv),
    "**": cellwise(operator.pow),
    "and": _logic(operator.and_, _and),
    "or": _logic(operator.or_, _or),
    "not": _logic(operator.invert, _not),
}

COMPARISONS: dict[str, Function] = {
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
}
