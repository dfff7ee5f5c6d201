"""Single columns: the many types that users hold them in, reduced to a few, row for row."""

from typing import Any

import numpy as np
import pandas as pd

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def number_in(text: str) -> float | None:
    """Return the number that a name spells, if it does."""
    try:
        return float(text)
    except ValueError:
        return None


def as_array(values: Any) -> Any:
    """Return a NumPy array, or a pandas array where NumPy would lose levels or gaps."""
    if isinstance(values, (pd.Series, pd.Index)):
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if np.ma.isMaskedArray(values):
        return np.array(values.tolist(), dtype=object)
    if type(getattr(values, "dtype", None)).__name__ == "Enum":  # polars' factor
        return pd.Categorical(values.to_list(), values.dtype.categories.to_list())
    array = np.asarray(values)
    # Left alone, NumPy would turn the NaN in ["a", nan] into the text "nan".
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def clean(values: Any, name: str | None = None) -> pd.Series:
    """Turn numbers of any type into float64, and truth values into booleans."""
    if values.dtype.kind in "fiu":
        if isinstance(values, np.ndarray):
            return pd.Series(values.astype(float, copy=False), name=name, copy=False)
        return pd.Series(values.to_numpy(float, na_value=np.nan), name=name, copy=False)
    column = pd.Series(values, name=name, copy=False)
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "mM":
        return column
    missing = column.isna().to_numpy()
    present = column[~missing] if missing.any() else column
    kind = pd.api.types.infer_dtype(present) if len(present) else "empty"
    if kind in _NUMBERS:
        numbers = np.full(len(column), np.nan)
        numbers[~missing] = present.to_numpy(object)
        return pd.Series(numbers, name=name, copy=False)
    if kind == "boolean":
        return column.astype("boolean" if missing.any() else bool)
    return column


def aligned(values: Any, index: pd.Index, rows: np.ndarray | None, what: str) -> Any:
    """Return one value for each of `rows`: from a Series by label, otherwise by position."""
    if isinstance(values, (pd.Series, pd.DataFrame)) and not values.index.equals(index):
        wanted = index if rows is None else index[rows]
        if values.index.equals(wanted):
            return as_array(values)
        found = values.index.get_indexer(wanted) if values.index.is_unique else None
        if found is None or (found < 0).any():
            fault = "repeats labels" if found is None else f"lacks row {wanted[found < 0][0]}"
            raise ValueError(
                f"{what} is matched to the data by its index, which {fault}. Give it the "
                "data's index, or pass .to_numpy() to match by position."
            )
        return as_array(values)[found]
    array = as_array(values)
    if array.ndim == 0 or len(array) != len(index):
        raise ValueError(
            f"{what} has {len(array) if array.ndim else 'no'} rows, but the data has "
            f"{len(index)}. Give a column name, or one value for each row."
        )
    return array if rows is None else array[rows]
