"""Values with one entry for each row, and their gaps.

In an expression such a value is a Series or a DataFrame on the index 0, 1, ... Anything else is
a constant.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.columns import as_array, clean, typed

Function = Callable[..., Any]


def per_row(value: Any) -> bool:
    return isinstance(value, (pd.Series, pd.DataFrame))


def is_integer_column(value: Any) -> bool:
    return isinstance(value, pd.Series) and value.dtype.kind in "iu"


def floats(value: Any) -> Any:
    """Return the numbers in a column or matrix as an array, with NaN for a gap."""
    if isinstance(value, pd.DataFrame):
        return value.to_numpy(float)
    if not isinstance(value, pd.Series):
        return value
    column = clean(as_array(value), value.name) if value.dtype == object else value
    if column.dtype.kind not in "fiub":
        raise diagnosis.not_numbers(column)
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(float)
    return column.to_numpy(float, na_value=np.nan)


def as_rows(result: Any) -> pd.Series | pd.DataFrame:
    """Bring what a function returned for each row to a Series or a DataFrame."""
    if isinstance(result, pd.DataFrame):
        return result
    array = as_array(result)
    return typed(array) if array.ndim == 1 else pd.DataFrame(array, copy=False)


def rows_of(values: Iterable[Any], rows: Any) -> list[Any]:
    """Take some rows of each value that has rows."""
    return [_taken(value, rows) if per_row(value) else value for value in values]


def _taken(value: Any, rows: Any) -> Any:
    if isinstance(value, pd.Series):  # Integers that have lost their gaps are plain again.
        return typed(as_array(value)[rows], value.name)
    return value.iloc[rows].reset_index(drop=True)


def rows_with_gaps(values: Iterable[Any]) -> np.ndarray:
    """Return the mask of the rows in which any of the values is missing."""
    gaps = np.zeros((), dtype=bool)
    for value in filter(per_row, values):
        missing = pd.isna(as_array(value) if value.ndim == 1 else value.to_numpy())
        gaps = gaps | (missing if missing.ndim == 1 else missing.any(axis=1))
    return gaps


def on_complete_rows(function: Function, values: Sequence[Any]) -> Any:
    """Call a function that cannot take gaps. The result is missing where an argument is."""
    gaps = rows_with_gaps(values)
    if not gaps.any():
        return function(*values)
    if gaps.all():
        first = next(filter(per_row, values))
        blank = np.full(first.shape, np.nan)
        return pd.Series(blank) if first.ndim == 1 else pd.DataFrame(blank, columns=first.columns)
    result = function(*rows_of(values, ~gaps))
    if np.shape(result)[:1] != (np.sum(~gaps),):
        return result  # A summary.
    part = as_rows(result)
    if isinstance(part, pd.DataFrame):
        part = part.astype(float)
    elif part.dtype in (bool, np.int64):
        part = part.astype("boolean" if part.dtype == bool else "Int64")
    return part.set_axis(np.flatnonzero(~gaps)).reindex(range(len(gaps)))


def side_by_side(values: Sequence[Any]) -> pd.DataFrame:
    """Bind columns and matrices. The channels of a spectrum keep their names."""
    matrix = np.column_stack([floats(value) for value in values])
    names: list[Any] = []
    for value in values:
        names += (
            list(value.columns)
            if isinstance(value, pd.DataFrame)
            else [getattr(value, "name", None)]
        )
    if not any(map(has_headings, values)):
        return pd.DataFrame(matrix, copy=False)
    headings = [name if isinstance(name, str) else f"[{j}]" for j, name in enumerate(names)]
    unique = len(set(headings)) == len(headings)
    return pd.DataFrame(matrix, columns=headings if unique else None, copy=False)


def has_headings(value: Any) -> bool:
    return isinstance(value, pd.DataFrame) and not isinstance(value.columns, pd.RangeIndex)
