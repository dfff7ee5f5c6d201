"""Learning an expression once, so that it can be replayed row by row.

Running the user's text again on new data would recompute `x.mean()` from the new rows. So `learn`
rewrites a tree, putting constants and fitted steps in place of all that depends on other rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contreg.formula import diagnosis, matching
from contreg.formula.aggregates import summarise
from contreg.formula.elementwise import COMPARISONS
from contreg.formula.expression import (
    FAULTS,
    apply,
    arguments,
    check_row_by_row,
    computing,
    described,
    evaluate,
)
from contreg.formula.functions import LEARN_BY_COLUMN, LEARNERS, REORDERED, SETTLERS, SUMMARY
from contreg.formula.gaps import is_branch, not_finite, taken_for_gaps
from contreg.formula.rowwise import Function, floats, per_row, rows_of, rows_with_gaps
from contreg.formula.scope import UserFunction
from contreg.formula.steps import Step
from contreg.formula.table import Table, places_of
from contreg.formula.tree import BARE_PLUS, Call, Column, Known, Node, Value


class Sample(NamedTuple):
    """The rows to learn from with their weights, and the (n, q) responses of all rows."""

    rows: np.ndarray | slice
    weights: np.ndarray
    responses: np.ndarray | None = None


class Learned(NamedTuple):
    values: Any
    replay: Node  # Treats each row on its own.
    relearn: Node  # Has each part that learns nothing as Known.

    @property
    def learns(self) -> bool:
        return isinstance(self.relearn, Call)


class _Infinite(Exception):
    """Values that would spoil every row if they were learned from."""


@contextmanager
def learning(label: str, table: Table) -> Iterator[None]:
    """Name the term, and if it can the row, in any error."""
    try:
        with computing(label):
            yield
    except _Infinite as error:
        raise not_finite(label, error.args[0], table.index) from None


def learn(node: Node, table: Table | None, sample: Sample, in_branch: bool = False) -> Learned:
    """Compute an expression for all rows, with what it learns taken from `sample` alone.

    A tree from `Learned.relearn` holds its own data, and needs no table.
    """
    if isinstance(node, Known):
        return Learned(node.values, node.replay, node)
    if not isinstance(node, Call):
        assert table is not None
        values = evaluate(node, table)
        replay = described(node.name, values) if isinstance(node, Column) else node
        return Learned(values, replay, Known(values, replay))

    parts = _arguments(node, table, sample, in_branch)
    if node.function == BARE_PLUS:
        matching.refuse_two_ranges(*(part.values for part in parts))
        node = replace(node, function="+")
    parts = _matched(node, parts)
    inputs = [part.values for part in parts]
    call = replace(node, args=tuple(part.replay for part in parts))
    relearn = replace(node, args=tuple(part.relearn for part in parts))
    if call.function == SUMMARY:
        summary = _from_sample(summarise, call, inputs, sample)
        return Learned(summary, Value(summary), relearn)

    learns = True
    if isinstance(call.function, Step):
        call, values = _fit_step(call, inputs, sample)
    elif state := _learned_state(call, parts, sample):
        call, values = _with_state(call, inputs[0], state)
    else:
        learns = any(part.learns for part in parts)
        if call.function in SETTLERS:
            args, kwargs = arguments(call, inputs)
            call, values = _with_state(call, args[0], SETTLERS[call.function](*args, **kwargs))
        else:
            values = apply(call, inputs)
    if not per_row(values):
        values = _own_summary(call, inputs, sample) if any(map(per_row, inputs)) else values
        return Learned(values, Value(values), relearn)
    if not isinstance(call.function, str) and table is not None:
        check_row_by_row(call, inputs, values)
    return Learned(values, call, relearn if learns else Known(values, call))


def _arguments(call: Call, table: Table | None, sample: Sample, in_branch: bool) -> list[Learned]:
    """Learn each argument. Refuse an undefined value that the call would take for a gap."""
    parts = []
    for i, arg in enumerate(call.args):
        guarded = in_branch or is_branch(call, i)
        part = learn(arg, table, sample, guarded)
        if table is not None and not guarded:
            undefined = taken_for_gaps(call, arg, part.values, table)
            if undefined.any():
                raise _Infinite(np.where(undefined, np.nan, 0))
        parts.append(part)
    return parts


def _matched(call: Call, parts: list[Learned]) -> list[Learned]:
    """Bring the arguments into line with each other."""
    if not isinstance(call.function, str):
        parts = _along_the_axis(parts)
    elif call.function not in ("cbind", "te"):
        parts = _like_the_first_matrix(parts)
    parts = _matched_by_label(call, parts)
    if call.function in (*COMPARISONS, ".isin") and len(parts) == 2:
        return [_comparable(parts[0], parts[1]), _comparable(parts[1], parts[0])]
    return parts


def _along_the_axis(parts: list[Learned]) -> list[Learned]:
    """The user's code may take neighbouring columns to be neighbouring channels."""
    unlabelled = [part.values for part in parts if not getattr(part.replay, "labels", None)]
    ordered = []
    for part in parts:
        width = part.values.shape[1] if isinstance(part.values, pd.DataFrame) else 0
        # An array beside the matrix goes by the order that the data has.
        if width and not any(matching.is_by_position(value, width) for value in unlabelled):
            part = _reordered(part, matching.axis_order(part.values))
        ordered.append(part)
    return ordered


def _like_the_first_matrix(parts: list[Learned]) -> list[Learned]:
    matrices = [i for i, part in enumerate(parts) if isinstance(part.values, pd.DataFrame)]
    matched = list(parts)
    for i in matrices[1:]:
        order = matching.order_like(parts[matrices[0]].values, parts[i].values)
        matched[i] = _reordered(parts[i], order)
    return matched


def _reordered(part: Learned, order: np.ndarray | None) -> Learned:
    if order is None or np.all(np.diff(order) > 0):
        return part
    replay = Call(REORDERED, (part.replay, Value(order)))
    values = apply(replay, [part.values, order])
    # What learns may have other columns in a fold, and is put in order there.
    return Learned(values, replay, part.relearn if part.learns else Known(values, replay))


def _comparable(part: Learned, other: Learned) -> Learned:
    values = matching.comparable(part.values, other.values)
    return part if values is part.values else Learned(values, Value(values), part.relearn)


def _matched_by_label(call: Call, parts: list[Learned]) -> list[Learned]:
    """Put each constant that was a Series in the order of the columns of the matrix beside it."""
    matrix = next((part.values for part in parts if isinstance(part.values, pd.DataFrame)), None)
    matched = []
    for part in parts:
        if matrix is not None and isinstance(part.replay, Value) and part.replay.labels:
            headings = list(map(str, matrix.columns))
            places = places_of(headings, list(map(str, part.replay.labels)))
            if None not in places:
                values = part.values[places]
                part = Learned(values, Value(values), part.relearn)
            elif not isinstance(call.function, UserFunction) and call.function != ".isin":
                absent = [name for name, j in zip(headings, places, strict=True) if j is None]
                raise ValueError(
                    f"a Series is matched to the columns by its index, which lacks "
                    f"{diagnosis.listed(absent)}. To match by position, use its .to_numpy()"
                )
        matched.append(part)
    return matched


def _with_state(call: Call, x: Any, state: dict[str, Any]) -> tuple[Call, Any]:
    settled = Call(call.function, (call.args[0], *map(Value, state.values())), tuple(state))
    return settled, apply(settled, [x, *state.values()])


def _learned_state(call: Call, parts: list[Learned], sample: Sample) -> dict[str, Any] | None:
    """Return the keywords with which a built-in function treats each row alone, if it learns."""
    if call.function not in LEARNERS:
        return None
    if call.function == "cut":
        # Only a number of intervals, or breaks such as quantile(x, ...), come from the data.
        args, kwargs = arguments(call, parts)
        breaks = args[1] if len(args) > 1 else kwargs.get("breaks")
        if breaks is None or (np.ndim(breaks.values) and not breaks.learns):
            return None
    return _from_sample(LEARNERS[call.function], call, [part.values for part in parts], sample)


def _from_sample(function: Function, call: Call, inputs: list[Any], sample: Sample) -> Any:
    args, kwargs = arguments(call, inputs)
    if not args or not per_row(args[0]) or any(map(per_row, inputs[1:])):
        raise ValueError(f"{call.function} takes a column first, and constants after it")
    training, weights = floats(args[0])[sample.rows], sample.weights
    if not np.isfinite(training).all():
        if np.isinf(training).any() or np.isnan(training).all():
            raise _Infinite(floats(args[0]))
        if call.function not in LEARN_BY_COLUMN:
            complete = ~np.isnan(training).reshape(len(training), -1).any(axis=1)
            training, weights = training[complete], weights[complete]
    return function(training, weights, *args[1:], **kwargs)


def _fit_step(call: Call, inputs: list[Any], sample: Sample) -> tuple[Call, Any]:
    """Fit a step and transform all rows. One that fails on a DataFrame is tried on an array."""
    assert isinstance(call.function, Step)
    if call.keywords or not all(map(per_row, inputs)):
        raise ValueError("a learned step takes only columns. Give it its settings when you make it")
    y = None if sample.responses is None else sample.responses[sample.rows]
    training, faults = rows_of(inputs, sample.rows), []
    for takes_arrays in (False, True):
        step = replace(call.function, takes_arrays=takes_arrays)
        try:
            fitted = replace(call, function=step.fit(training, y, sample.weights))
            return fitted, apply(fitted, inputs)
        except FAULTS as fault:
            faults.append(fault)
    raise faults[0]


def _own_summary(call: Call, inputs: list[Any], sample: Sample) -> Any:
    """Compute a summary that knows nothing of weights or gaps, on the sample's rows."""
    if np.any(sample.weights % 1):
        raise ValueError(
            "a summary of your own cannot use fractional weights. Use mean, sd, median or "
            "quantile, or compute the value beforehand"
        )
    gaps = rows_with_gaps(inputs)
    rows = np.repeat(np.arange(len(gaps))[sample.rows], sample.weights.astype(int))
    return apply(call, rows_of(inputs, rows[~gaps[rows]]))
