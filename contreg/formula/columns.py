"""Single columns: the many types that users hold them in, reduced to a few, row for row."""

from typing import Any

import numpy as np
import pandas as pd

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}

Level = str | bool | int | float


def number_in(text: str) -> float | None:
    """Return the number that a name spells, if it does."""
    try:
        return float(text)
    except ValueError:
        return None


def level_of(value: Any) -> Level:
    """Reduce a factor's value to plain data, in which 4 and 4.0 are one level."""
    if isinstance(value, bytes):
        return _decoded(value)
    if isinstance(value, np.float32):
        value = float(str(value))  # 0.1, and not 0.10000000149.
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return str(pd.Index([value])[0])  # pandas writes a time alike in every unit.
    value = value.item() if isinstance(value, (np.number, np.bool_)) else value
    if isinstance(value, float) and np.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value)


def _decoded(value: Any) -> Any:
    """Bytes, as readers of ARFF, SAS and HDF5 files give them, are text."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def distinct_values(column: pd.Series) -> np.ndarray:
    """Return the values that occur, in the order in which they first do."""
    values = column.unique()
    return np.asarray(values[~pd.isna(values)])


def is_polars(values: Any) -> bool:
    """Whether this is a polars Series, without importing polars."""
    kind = type(values)
    return kind.__name__ == "Series" and kind.__module__.startswith("polars.")


def is_float32(dtype: Any) -> bool:
    return getattr(dtype, "kind", "") == "f" and getattr(dtype, "itemsize", 8) == 4


def as_array(values: Any) -> Any:
    """Return a NumPy array, or a pandas array where NumPy would lose levels, digits or gaps."""
    if isinstance(values, (pd.Series, pd.Index)):
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if np.ma.isMaskedArray(values):
        return np.array(values.tolist(), dtype=object)
    if is_polars(values):
        return _from_polars(values)
    array = np.asarray(values)
    # Left alone, NumPy would turn the NaN in ["a", nan] into the text "nan".
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def polars_type(values: Any) -> str:
    return type(values.dtype).__name__


def _from_polars(column: Any) -> Any:
    kind = polars_type(column)
    if kind in ("Enum", "Categorical"):
        return _factor_from_polars(column, ordered=kind == "Enum")
    if kind in ("Date", "Datetime", "Duration"):
        return _times_from_polars(column)
    # NumPy has no such integers, and none with gaps. Nor has it lists of unequal lengths.
    if kind.endswith(("Int128", "List")) or (column.dtype.is_integer() and column.null_count()):
        return pd.Series(column.to_list(), dtype=object).to_numpy()
    return column.to_numpy()


def _factor_from_polars(column: Any, ordered: bool) -> pd.Categorical:
    present = column.drop_nulls().unique()
    levels = column.dtype.categories.to_list() if ordered else sorted(present.to_list())
    # polars' own codes need not be dense, nor in the order of the levels.
    places = pd.Index(levels).get_indexer(present.to_list())
    own_codes = column.to_physical().cast(int).fill_null(-1).to_numpy()
    found = pd.Index(present.to_physical().cast(int).to_numpy()).get_indexer(own_codes)
    return pd.Categorical.from_codes(np.append(places, -1)[found], levels, ordered)


def _times_from_polars(column: Any) -> Any:
    """Go by way of the ticks, since polars 1.0 crashes when it hands times to NumPy 2."""
    kind = "m8" if polars_type(column) == "Duration" else "M8"
    unit = getattr(column.dtype, "time_unit", "D")
    ticks = column.to_physical().fill_null(0).to_numpy().astype(np.int64)
    times = ticks.view(f"{kind}[{unit}]")
    times[column.is_null().to_numpy()] = "NaT"
    if zone := getattr(column.dtype, "time_zone", None):
        return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone).array
    return times


def clean(values: Any, name: str | None = None) -> pd.Series:
    """Turn numbers of any type into float64, and truth values into booleans."""
    if values.dtype.kind in "fiu":
        if isinstance(values, np.ndarray):
            return pd.Series(values.astype(float, copy=False), name=name, copy=False)
        return pd.Series(values.to_numpy(float, na_value=np.nan), name=name, copy=False)
    column = pd.Series(
        values.astype(object) if values.dtype.kind == "S" else values, name=name, copy=False
    )
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "mM":
        return column
    if column.dtype == bool:
        return column
    missing = column.isna().to_numpy()
    present = column[~missing] if missing.any() else column
    kind = pd.api.types.infer_dtype(present) if len(present) else "empty"
    if kind in _NUMBERS:
        numbers = np.full(len(column), np.nan)
        numbers[~missing] = present.to_numpy(object)
        return pd.Series(numbers, name=name, copy=False)
    if kind == "bytes":
        return column.map(_decoded)
    if kind == "boolean":
        return column.astype("boolean" if missing.any() else bool)
    return column


def typed(values: Any, name: str | None = None) -> pd.Series:
    """As `clean`, but integers stay integers and float32 stays float32, as conditions need."""
    if is_float32(values.dtype):
        return clean(values, name).astype(np.float32)
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("integer", "integer-na"):
        column = pd.Series(values, name=name, dtype=object)
        if column.dropna().abs().max() >= 2**63:
            return column
    elif values.dtype.kind in "iu":
        column = pd.Series(values, name=name, copy=False)
        if values.dtype.kind == "u" and (column >= 2**63).any():
            return column
    else:
        return clean(values, name)
    # Arithmetic on narrower integers would overflow.
    if column.dtype == np.int64:
        return column
    if column.hasnans:
        return column.astype("Int64")
    return pd.Series(column.to_numpy(np.int64), name=name, copy=False)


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
