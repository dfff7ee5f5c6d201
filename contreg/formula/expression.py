"""Computing an expression's tree on the rows of a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from patsy import PatsyError

from contreg.formula.categories import with_levels
from contreg.formula.columns import level_of, typed
from contreg.formula.functions import AS_FLOATS, FUNCTIONS
from contreg.formula.gaps import is_branch, not_finite, taken_for_gaps
from contreg.formula.rowwise import (
    Function,
    as_rows,
    floats,
    has_headings,
    is_integer_column,
    on_complete_rows,
    per_row,
    rows_of,
    rows_with_gaps,
)
from contreg.formula.scope import UserFunction
from contreg.formula.table import Table
from contreg.formula.tree import Call, Column, Columns, Node, Value

# What a function raises when it cannot take its arguments.
FAULTS = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(PatsyError, pd.errors.InvalidIndexError),
)
_CHECKED_CELLS = 2**16  # About how much of a large input is put to a user's function twice.


@contextmanager
def computing(label: str) -> Iterator[None]:
    """Name the term in any error. Values that are not finite are reported later, by row."""
    try:
        with np.errstate(all="ignore"):
            yield
    except FAULTS as error:
        raise ValueError(f"Cannot compute {label}: {str(error).rstrip('.')}.") from error


def evaluate(node: Node, table: Table, strict: bool = False) -> Any:
    """If `strict`, refuse an undefined value that a call would take for a gap, as a fit does."""
    if isinstance(node, Value):
        return node.value
    if isinstance(node, Column):
        return _read_column(node, table)
    if isinstance(node, Columns):
        values = table.numbers(table.locate(node.names))
        return pd.DataFrame(values, columns=pd.Index(node.names, dtype=object), copy=False)
    assert isinstance(node, Call)
    inputs = []
    for i, arg in enumerate(node.args):
        checked = strict and not is_branch(node, i)
        inputs.append(evaluate(arg, table, checked))
        if checked and (undefined := taken_for_gaps(node, arg, inputs[-1], table)).any():
            raise not_finite("an argument", np.where(undefined, np.nan, 0), table.index)
    result = apply(node, inputs)
    # The training rows may have had no gap with which to find the function out.
    if isinstance(node.function, UserFunction) and rows_with_gaps(inputs).any():
        check_row_by_row(node, inputs, result)
    return result


def described(name: str, values: pd.Series) -> Column:
    """Record what a column is in the training rows."""
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return Column(name, "ordered", tuple(map(level_of, values.cat.categories.to_numpy())))
    if values.dtype.kind in "iu":
        return Column(name, "integer")
    return Column(name, "real" if values.dtype.kind == "f" else "any")


def _read_column(node: Column, table: Table) -> pd.Series:
    j = table.locate([node.name])[0]
    if node.kind == "widened":
        return table.widened(j)
    values = typed(table.raw(j), table.names[j])
    if node.kind == "ordered":
        return with_levels(values, node.order, ordered=True)
    if node.kind == "real" and values.dtype.kind in "iu":
        return table.column(j)
    if node.kind == "integer" and values.dtype.kind == "f":
        present = values.dropna()
        if ((present % 1 == 0) & (present.abs() < 2**63)).all():
            return typed(values.astype("Int64").array, values.name)
    return values


def apply(call: Call, values: Sequence[Any]) -> Any:
    """Call a function, and bring what it returns for each row to a Series or DataFrame."""
    if isinstance(call.function, str):
        args, kwargs = arguments(call, values)
        result = FUNCTIONS[call.function](*args, **kwargs)
    else:
        result = _apply_borrowed(call, values)
    rows = next((len(value) for value in values if per_row(value)), None)
    if rows is None:
        return result
    if np.shape(result)[:1] != (rows,):
        return np.array(result)
    result = as_rows(result)
    if isinstance(call.function, str) or isinstance(result, pd.Series):
        return result
    return _with_headings(result.reset_index(drop=True), values)


def arguments(call: Call, values: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    count = len(values) - len(call.keywords)
    return values[:count], dict(zip(call.keywords, values[count:], strict=True))


def _apply_borrowed(call: Call, values: Sequence[Any]) -> Any:
    """Call the user's code on the columns as they are, since it may want their types or gaps.

    If it fails, it is spared the gaps; and then the integers, which `k ** -1` refuses.
    """

    def run(*given: Any) -> Any:
        assert not isinstance(call.function, str)
        args, kwargs = arguments(call, [v.copy() if per_row(v) else v for v in given])
        return call.function(*args, **kwargs)

    def run_on_floats(*given: Any) -> Any:
        return run(*map(FUNCTIONS[AS_FLOATS], given))

    attempts: list[Function] = [run]
    if rows_with_gaps(values).any():
        attempts.append(lambda *given: on_complete_rows(run, given))
    if any(map(is_integer_column, values)):
        attempts.append(lambda *given: on_complete_rows(run_on_floats, given))
    faults = []
    for attempt in attempts:
        try:
            return attempt(*values)
        except FAULTS as fault:
            faults.append(fault)
    raise faults[0]


def _with_headings(result: pd.DataFrame, inputs: Sequence[Any]) -> pd.DataFrame:
    """Give a bare matrix the headings of an argument of its width, and so a spectrum its axis."""
    for value in inputs:
        if has_headings(value) and value.shape == result.shape and not has_headings(result):
            return result.set_axis(value.columns, axis=1)
    return result


def check_row_by_row(call: Call, inputs: list[Any], values: Any) -> None:
    """Refuse code of the user's whose answer for a row changes with the rows around it."""
    for rows in _probes(inputs):
        try:
            alone = apply(call, rows_of(inputs, rows))
        except (ArithmeticError, LookupError, ValueError):
            alone = None
        if not per_row(alone) or not _same(alone, values.iloc[rows]):
            raise ValueError(
                "its value for one row depends on the other rows, so it would mean something "
                "else on new data. Make it a learned step, which is an object with fit and "
                "transform; or write it with scale() or summaries such as x.mean(), which are "
                "remembered"
            )


def _probes(inputs: list[Any]) -> list[np.ndarray]:
    """Choose sets of rows to compute apart from the others."""
    columns = [value for value in inputs if per_row(value)]
    height, width = len(columns[0]), sum(value[:1].size for value in columns)
    # Two halves between them try every row, unless the input is large.
    count = min(height, max(8, _CHECKED_CELLS // max(width, 1)))
    halves = np.array_split(np.linspace(0, height - 1, count).astype(int), 2)
    # A function that mends a few rows looks for a gap, or for a code such as 0 or -999.
    odd = {0, int(rows_with_gaps(columns).argmax())}
    for value in columns:
        cells = value.to_numpy().reshape(height, -1)
        if cells.dtype.kind in "fiu" and cells.size:
            odd |= {int(cells.min(axis=1).argmin()), int(cells.max(axis=1).argmax())}
    return [*(np.array([row]) for row in sorted(odd)), *(half for half in halves if len(half))]


def _same(alone: Any, together: Any) -> bool:
    gaps = rows_with_gaps([together])
    if not np.array_equal(rows_with_gaps([alone]), gaps):
        return False
    if gaps.all():
        return True
    if alone.shape != together.shape:
        return False
    if alone.ndim == 1 and not {alone.dtype.kind, together.dtype.kind} <= set("fiub"):
        return np.array_equal(np.asarray(alone[~gaps], str), np.asarray(together[~gaps], str))
    first, second = floats(alone)[~gaps], floats(together)[~gaps]
    noise = 1e-9 * np.abs(second[np.isfinite(second)]).max(initial=0)
    return np.allclose(first, second, rtol=1e-6, atol=noise)
