"""How the arguments of a call meet: matrices column by column, and constants with levels.

This is decided once, from the training rows, and the tree keeps the outcome. So new rows are
treated alike, and a saved model means what it meant when it was fitted.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.axis import find_axis, long_axes
from contreg.formula.categories import places_among
from contreg.formula.columns import level_of
from contreg.formula.rowwise import has_headings, per_row


def _headings(matrix: pd.DataFrame) -> tuple[str, ...]:
    return tuple(map(str, matrix.columns.tolist()))


def _own_label(heading: Any) -> str:
    """Column z of a borrowed frame o is headed o[z]."""
    text = str(heading)
    return text[:-1].rpartition("[")[2] if text.endswith("]") else text


def is_by_position(value: Any, width: int) -> bool:
    """Whether this has an entry for each of so many columns, and no labels to say which."""
    if isinstance(value, pd.DataFrame):
        return value.shape[1] == width and _own_label(value.columns[0]) == "0"
    if isinstance(value, (list, tuple)):
        return len(value) == width
    return isinstance(value, np.ndarray) and value.shape[-1:] == (width,)


def axis_order(matrix: pd.DataFrame) -> np.ndarray:
    """Return the order that puts each spectrum along its axis. Other columns stay in place."""
    return _axis_order(_headings(matrix))


@lru_cache(maxsize=4)  # Each fold asks again.
def _axis_order(headings: tuple[str, ...]) -> np.ndarray:
    order = np.arange(len(headings))
    for axis in long_axes(headings):
        if axis.is_spectrum:
            order[np.sort(axis.columns)] = axis.columns
    return order


def order_like(first: pd.DataFrame, other: pd.DataFrame) -> np.ndarray | None:
    """Return where `other` has each column of `first`, if they have the same labels or places."""
    if not (has_headings(first) and has_headings(other)) or first.shape != other.shape:
        return None
    if first.columns.equals(other.columns):
        return None
    wanted, found = (pd.Index(map(_own_label, m.columns.tolist())) for m in (first, other))
    if not found.is_unique or set(wanted) != set(found):
        wanted, found = _places(first), _places(other)
    if found.empty or set(wanted) != set(found):
        return None
    return found.get_indexer(wanted)


def _places(matrix: pd.DataFrame) -> pd.Index:
    """Return each column's place on the axis, or nothing if the matrix is not one spectrum."""
    axis = find_axis(_headings(matrix))
    if axis is None or not axis.is_spectrum or len(axis.columns) < matrix.shape[1]:
        return pd.Index([])
    return pd.Index(axis.positions[np.argsort(axis.columns)])


def refuse_two_ranges(left: Any, right: Any) -> None:
    """Between sets + joins, so between two pretreated ranges it was hardly meant to add."""
    if not (has_headings(left) and has_headings(right)):
        return
    first, second = _headings(left), _headings(right)
    if set(first) == set(second):
        return
    both = dict.fromkeys(first + second)
    axis = find_axis(both)
    if axis is not None and axis.is_spectrum and len(axis.columns) == len(both):
        raise ValueError(
            f"+ would add different channels of one spectrum, those from {first[0]!r} and those "
            f"from {second[0]!r}. To join them, write cbind(a, b); to add their values, I(a + b)"
        )


def comparable(value: Any, other: Any) -> Any:
    """Return `value` as it is to be compared with `other`: beside a factor, 6 is the level "6"."""
    if not per_row(value) and isinstance(getattr(other, "dtype", None), pd.CategoricalDtype):
        return _as_levels(value, other.dtype.categories.to_numpy())
    if per_row(other) and not isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        _refuse_numbers_and_text(value, other)
    return value


def _items(constant: Any) -> list[Any]:
    if isinstance(constant, np.ndarray):
        return list(constant.ravel())
    return list(constant) if isinstance(constant, (list, tuple, set, frozenset)) else [constant]


def _as_levels(constant: Any, categories: np.ndarray) -> Any:
    if categories.dtype.kind in "mM":
        return constant
    items = _items(constant)
    places = places_among(list(map(level_of, items)), list(map(level_of, categories)))
    levels = [categories[j] if j >= 0 else item for item, j in zip(items, places, strict=True)]
    return levels[0] if np.isscalar(constant) else levels


def _refuse_numbers_and_text(value: Any, column: Any) -> None:
    kind = _kind(column)
    for item in [value] if per_row(value) else _items(value):
        if {kind, _kind(item)} == {"numbers", "text"}:
            other = f"a column of {_kind(item)}" if per_row(item) else repr(level_of(item))
            raise ValueError(
                f"it compares a column of {kind} with {other}, and a number never equals text. "
                "Write numbers without quotes and text with them, or convert the column"
            )


def _kind(value: Any) -> str:
    """Return "numbers", "text", or "" for anything else, such as dates or a gap."""
    if isinstance(value, pd.DataFrame):
        return "numbers"
    if isinstance(value, pd.Series):
        is_factor = isinstance(value.dtype, pd.CategoricalDtype)
        values = value.dtype.categories if is_factor else value
    else:
        values = [value] if np.isscalar(value) and not pd.isna(value) else []
    inferred = pd.api.types.infer_dtype(values)
    if inferred in ("integer", "floating", "mixed-integer-float", "boolean"):
        return "numbers"
    return "text" if inferred == "string" else ""
