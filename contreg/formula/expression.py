"""The expressions in a formula, as trees that are learned once and replayed row by row.

Running the user's text again on new data would recompute `x.mean()` from the new rows. So
`learn` rewrites a tree, putting constants in place of all that depends on other rows, and
`evaluate` walks the result. Nothing here runs text as code.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from patsy import PatsyError

from contreg.formula.columns import as_array, clean
from contreg.formula.functions import FUNCTIONS, LEARNERS, SUMMARIES, floats, per_row
from contreg.formula.scope import UserFunction
from contreg.formula.table import Table


@dataclass(frozen=True)
class Column:
    """One column, of any type."""

    name: str


@dataclass(frozen=True)
class Columns:
    """A matrix of numeric columns."""

    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Value:
    value: Any


@dataclass(frozen=True)
class Call:
    """A call whose last arguments are named by `keywords`."""

    function: str | UserFunction
    args: tuple["Node", ...]
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Known:
    """A part that learns nothing, with its values for the rows of the fit."""

    values: Any
    replay: "Node"


Node = Column | Columns | Value | Call | Known


class Sample(NamedTuple):
    """The rows to learn from, and their weights."""

    rows: np.ndarray | slice
    weights: np.ndarray
    responses: np.ndarray | None = None  # (n, q), for all rows.


class Learned(NamedTuple):
    values: Any
    replay: Node  # Treats each row on its own.
    relearn: Node  # Has each part that learns nothing as Known.

    @property
    def learns(self) -> bool:
        return isinstance(self.relearn, Call)


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for arg in node.args:
            yield from walk(arg)


def columns_in(*nodes: Node) -> list[str]:
    names: list[str] = []
    for part in (part for node in nodes for part in walk(node)):
        if isinstance(part, Column):
            names.append(part.name)
        elif isinstance(part, Columns):
            names += part.names
    return names


@contextmanager
def computing(label: str) -> Iterator[None]:
    """Name the term in any error. Values that are not finite are reported later, by row."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, PatsyError) as e:
        raise ValueError(f"Cannot compute {label}: {str(e).rstrip('.')}.") from e


def evaluate(node: Node, table: Table | None) -> Any:
    if isinstance(node, Value):
        return node.value
    if isinstance(node, Call):
        return apply(node, [evaluate(arg, table) for arg in node.args])
    assert table is not None and not isinstance(node, Known)
    if isinstance(node, Column):
        return table.column(table.locate([node.name])[0])
    values = table.numbers(table.locate(node.names))
    return pd.DataFrame(values, columns=pd.Index(node.names, dtype=object), copy=False)


def apply(call: Call, values: Sequence[Any]) -> Any:
    """Call a function, and bring what it returns for each row to a Series or DataFrame."""
    rows = next((len(value) for value in values if per_row(value)), None)
    if isinstance(call.function, str):
        function = FUNCTIONS[call.function]
    else:
        function, values = call.function, [v.copy() if per_row(v) else v for v in values]
    args, kwargs = _arguments(call, values)
    result = function(*args, **kwargs)
    if rows is None:
        return result
    if np.shape(result)[:1] != (rows,):
        return np.array(result)
    if isinstance(result, pd.DataFrame):
        return result if isinstance(call.function, str) else result.reset_index(drop=True)
    array = as_array(result)
    return clean(array) if array.ndim == 1 else pd.DataFrame(array, copy=False)


def _arguments(call: Call, values: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    count = len(values) - len(call.keywords)
    return values[:count], dict(zip(call.keywords, values[count:], strict=True))


def learn(node: Node, table: Table | None, sample: Sample) -> Learned:
    """Compute an expression for all rows, with what it learns taken from `sample` alone."""
    if isinstance(node, Known):
        return Learned(node.values, node.replay, node)
    if not isinstance(node, Call):
        values = evaluate(node, table)
        return Learned(values, node, Known(values, node))
    parts = [learn(arg, table, sample) for arg in node.args]
    inputs = [part.values for part in parts]
    replay = replace(node, args=tuple(part.replay for part in parts))
    relearn = replace(node, args=tuple(part.relearn for part in parts))
    if node.function in SUMMARIES:
        summary = _from_sample(SUMMARIES, node, inputs, sample)
        return Learned(summary, Value(summary), relearn)
    if node.function in LEARNERS and (state := _from_sample(LEARNERS, node, inputs, sample)):
        replay = Call(node.function, (replay.args[0], *map(Value, state.values())), tuple(state))
        return Learned(apply(replay, [inputs[0], *state.values()]), replay, relearn)
    values = apply(node, inputs)
    if not per_row(values):
        values = apply(node, _rows_of(inputs, _repeated(sample, inputs)))
        return Learned(values, Value(values), relearn)
    if isinstance(node.function, UserFunction) and table is not None:
        _check_row_by_row(node, inputs, values)
    return Learned(
        values, replay, relearn if any(p.learns for p in parts) else Known(values, replay)
    )


def _from_sample(functions: dict[Any, Any], call: Call, inputs: list[Any], sample: Sample) -> Any:
    args, kwargs = _arguments(call, inputs)
    if not args or not per_row(args[0]) or any(map(per_row, inputs[1:])):
        raise ValueError(f"{call.function} takes a column first, and constants after it")
    training = floats(args[0])[sample.rows]
    if not np.isfinite(training).all():
        raise NotFinite(floats(args[0]))
    return functions[call.function](training, sample.weights, *args[1:], **kwargs)


class NotFinite(Exception):
    """Values that would spoil every row if they were learned from."""


def _rows_of(inputs: list[Any], rows: Any) -> list[Any]:
    return [v.iloc[rows].reset_index(drop=True) if per_row(v) else v for v in inputs]


def _repeated(sample: Sample, inputs: list[Any]) -> Any:
    """Return the sample's rows for a function that knows nothing of weights."""
    height = next((len(value) for value in inputs if per_row(value)), None)
    if height is None:
        return None
    if np.any(sample.weights % 1):
        raise ValueError(
            "a summary of your own cannot use fractional weights. Use mean, sd, median or "
            "quantile, or compute the value beforehand"
        )
    return np.repeat(np.arange(height)[sample.rows], sample.weights.astype(int))


def _check_row_by_row(call: Call, inputs: list[Any], values: Any) -> None:
    """Refuse a function whose answer for a row changes with the rows around it."""
    height = len(values)
    for rows in ([0], [height - 1], np.arange(height // 2, height)[:32]):
        try:
            alone = np.asarray(apply(call, _rows_of(inputs, rows)))
        except (ArithmeticError, LookupError, ValueError):
            alone = np.empty(0)
        together = np.asarray(values.iloc[rows])
        if alone.shape != together.shape:
            same = False
        elif alone.dtype.kind == together.dtype.kind == "f":
            noise = 1e-9 * np.abs(together[np.isfinite(together)]).max(initial=0)
            same = np.allclose(alone, together, rtol=1e-6, atol=noise, equal_nan=True)
        else:
            same = np.array_equal(alone.astype(str), together.astype(str))
        if not same:
            raise ValueError(
                "its value for one row depends on the other rows, so it would mean something "
                "else on new data. Write it with scale(), center() or summaries such as "
                "x.mean(), which are remembered, or add it to the data as a column"
            )
