"""Which rows take part, and with what weight: `subset`, `weights` and missing values."""

from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.cells import bad_cell, no_rows
from contreg.formula.columns import aligned, clean
from contreg.formula.design import Layout, Source
from contreg.formula.expression import Column, Sample, columns_in, computing, learn
from contreg.formula.names import Resolver
from contreg.formula.scope import Environment
from contreg.formula.table import Table, read


def per_row_values(given: Any, table: Table, what: str) -> Any:
    """Return one value for each row in view, from a column name, a Series or an array."""
    if np.isscalar(given):
        return table.raw(table.locate([str(given)])[0])
    values = aligned(given, table.source_index, table.rows, what)
    if values.ndim != 1:
        raise ValueError(f"{what} has shape {values.shape}. Give one value for each row.")
    return values


def column_rule(text: str, resolver: Resolver) -> Layout:
    """Return how to compute a column, or an expression of columns, on any rows."""
    table = resolver.table
    if table.find(text) is not None:
        return Layout((Source(text, Column(text), 1),))
    node = resolver.resolve(resolver.parse(text))
    if not columns_in(node):
        raise table.no_such_column([text])
    known = ~table.gaps(table.locate(columns_in(node)))[0]
    with computing(text):
        learned = learn(node, table.where(known), Sample(slice(None), np.ones(known.sum())))
    return Layout((Source(text, learned.replay, 1),))


def values_of(text: str, data: Any, env: Environment | None = None) -> np.ndarray:
    """Return the (n,) numbers of a column or of an expression such as "1 / hp". Gaps are NaN."""
    resolver = Resolver(read(data), {} if env is None else env)
    return column_rule(text, resolver).replay(resolver.table)[:, 0]


def in_subset(subset: Any, resolver: Resolver) -> np.ndarray:
    """Return the mask of a subset. As in R, a row for which it is unknown is left out."""
    table = resolver.table
    mask, known = np.zeros((2, len(table)), dtype=bool)
    if isinstance(subset, str) and subset not in table.position:
        node = resolver.resolve(resolver.parse(subset))
        known = ~table.gaps(table.locate(columns_in(node)))[0]
        with computing(f"subset={subset!r}"):
            values = learn(node, table.where(known), Sample(slice(None), np.ones(known.sum())))[0]
    else:
        values, known = clean(per_row_values(subset, table, "subset")), ~known
    if not isinstance(values, pd.Series) or not set(values.dropna().unique()) <= {0, 1}:
        shown = f"={subset!r}" if isinstance(subset, str) else ""
        raise ValueError(
            f"subset{shown} must be true or false for each row. Give a boolean mask, or a "
            """condition such as "x1 > 2" or "group == 'train'"."""
        )
    mask[known] = values.to_numpy(float, na_value=0.0) == 1
    return mask


def checked_weights(given: Any, table: Table) -> np.ndarray:
    column = clean(per_row_values(given, table, "weights"), "weights")
    if column.dtype.kind not in "fb":
        raise diagnosis.not_numbers(column)
    weights = column.to_numpy(float, na_value=np.nan, copy=True)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        value = weights[bad][0]
        fault = "missing" if np.isnan(value) else "negative" if value < 0 else "infinite"
        raise ValueError(
            f"The weight of row {table.index[bad][0]} is {fault} ({value}). All weights must be "
            "finite and at least 0; a weight of 0 leaves the row out."
        )
    return weights


def complete_rows(table: Table, used: np.ndarray, groups: Any, na_action: str) -> np.ndarray:
    """Return the mask of the rows that have a value in each used column, and a group."""
    missing, infinite = table.gaps(used)
    if na_action == "raise" and missing.any():
        raise bad_cell(table, used, missing, infinite=False)
    if missing.all():
        raise no_rows(table, used)
    if groups is not None:
        ungrouped = pd.isna(per_row_values(groups, table, "groups")) & ~missing
        if ungrouped.any():
            raise ValueError(
                f"groups is missing in row {table.index[ungrouped][0]}, so the row's fold is "
                "unknown. Give it a group, or leave it out with subset=."
            )
    if (infinite := infinite & ~missing).any():
        raise bad_cell(table, used, infinite, infinite=True)
    return ~missing
