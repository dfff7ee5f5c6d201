"""Any model on the rows of a Dask frame. The workers get what a saved file would hold, no more."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from contreg.formula.names import Resolver
from contreg.formula.rows import rule_of
from contreg.formula.table import read
from contreg.formula.tree import columns_in
from contreg.partitioned import graphs
from contreg.partitioned.judging import needs_rows
from contreg.partitioned.quantiles import quantiles
from contreg.partitioned.source import column_for
from contreg.results.evaluation import NO_ROWS, Agreement, complete_pairs
from contreg.results.labels import Labelled
from contreg.results.predictor import Predictor
from contreg.results.stored import Stored

F = TypeVar("F", bound=Callable[..., Any])


def row_by_row(method: F) -> F:
    """Let a model's method of new rows take a Dask frame, for which it gives a lazy result."""

    @functools.wraps(method)
    def dispatching(model: Any, new: Any = None, *args: Any, **keywords: Any) -> Any:
        if not graphs.is_dask(new):
            return method(model, new, *args, **keywords)
        light = detached(model, method.__name__, keywords)
        frame, keywords = _with_weights(light._predictor, new, method.__name__, keywords)
        each = partial(_called, light, method.__name__, args, keywords)
        return graphs.by_partition(each, frame)

    return cast(F, dispatching)


def detached(model: Any, name: str, keywords: dict[str, Any]) -> Any:
    """The model without its rows, and with only what this call of a method needs."""
    has_intervals = keywords.get("interval") is not None
    if has_intervals and keywords.get("method") in ("linear", "jackknife+", "cv+"):
        raise needs_rows(f"method={keywords['method']!r}", "Use the default method.")
    return model._detached(intervals=has_intervals, check=name == "diagnostics")


def _called(model: Any, name: str, args: tuple, keywords: dict[str, Any], part: Any) -> Any:
    return getattr(model, name)(part, *args, **keywords)


def _with_weights(
    predictor: Predictor, new: Any, name: str, keywords: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The columns that the call reads, among which a series of weights becomes one."""
    new, design = new.to_frame() if new.ndim == 1 else new, predictor.design
    others = [*design.left.columns] if name == "diagnostics" else []
    weights = keywords.get("weights")
    if graphs.is_dask(weights):
        new = graphs.joined(new, column_for("weights"), weights, "weights")
        weights = column_for("weights")
        keywords = keywords | {"weights": weights}
    elif not (weights is None or np.isscalar(weights)):
        raise TypeError(
            f"weights is a {type(weights).__name__}, which cannot be matched to the partitions of "
            "a Dask frame. Give a number, a column's name, or a Dask series."
        )
    rule = design.weights
    if isinstance(weights, str):
        rule = rule_of(weights, Resolver(read(graphs.empty_of(new)), {}))
    if rule is not None and (name == "diagnostics" or keywords.get("interval") is not None):
        others += columns_in(rule)
    return with_columns(new, design.right.columns, others), keywords


def with_columns(frame: Any, needed: list[str], optional: Iterable[str] = ()) -> Any:
    """Only these columns, however the frame spells them."""
    table = read(graphs.empty_of(frame))
    places = [*table.locate(needed), *(j for j in map(table.find, optional) if j is not None)]
    return graphs.narrowed(frame, [table.names[j] for j in places])


def test_set(predictor: Predictor, test: Any) -> list[Any]:
    """Its partitions, with the predictors and the responses."""
    design = predictor.design
    return graphs.partitions(with_columns(test, [*design.right.columns, *design.left.columns]))


def evaluate(predictor: Predictor, test: Any) -> Labelled:
    """One pass for the moments, and one or two for the quartiles."""
    stored, design = Stored.of(predictor, intervals=False, check=False), predictor.design
    parts = test_set(predictor, test)
    found = graphs.merged(_added, graphs.mapped(partial(_agreement, stored), parts))
    if not found.count:
        raise ValueError(NO_ROWS)
    shape = found.count, len(design.responses)
    lower, upper = quantiles(partial(_observed, stored), parts, shape, [0.25, 0.75])
    return found.table(upper - lower, design.responses)


def _agreement(stored: Stored, part: pd.DataFrame, partition: int) -> Agreement:
    return Agreement.of(*complete_pairs(stored, part))


def _added(parts: list[Agreement]) -> Agreement:
    return sum(parts[1:], parts[0])


def _observed(stored: Stored, part: pd.DataFrame) -> np.ndarray:
    return complete_pairs(stored, part)[0]
