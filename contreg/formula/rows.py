"""Which rows take part, and with what weight: `subset`, `weights`, `groups` and missing values."""

from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.columns import aligned, as_array, clean
from contreg.formula.gaps import (
    bad_cell,
    decides_gaps,
    makes_gaps,
    missing_results,
    missing_rows,
    no_rows,
)
from contreg.formula.learning import Learned, Sample, learn, learning
from contreg.formula.names import Resolver, not_too_deep
from contreg.formula.recipe import operand_of, recipe_of
from contreg.formula.rowwise import floats
from contreg.formula.scope import Environment
from contreg.formula.table import Table, read
from contreg.formula.terms import Formula
from contreg.formula.tree import Column, Node, columns_in


def rule_of(given: Any, resolver: Resolver) -> Node | None:
    """Read an option that is a column's name or an expression. Values give None."""
    if not np.isscalar(given):
        return None
    text, table = str(given), resolver.table
    if (j := table.find(text)) is not None:
        return Column(table.names[j])
    if not isinstance(given, str):
        raise table.no_such_column([text])
    node = resolver.resolve(resolver.parse(text))
    if not columns_in(node):
        raise table.no_such_column([text])
    return node


def _computed(rule: Node, table: Table, what: str) -> Learned:
    with learning(what, table):
        learned = learn(rule, table, Sample(slice(None), np.ones(len(table))))
        if not isinstance(learned.values, pd.Series):
            raise ValueError("it does not give one value for each row")
    return learned


def values_of(text: str, data: Any, env: Environment | None = None) -> np.ndarray:
    """Return the (n,) numbers of a column or of an expression such as "1 / hp". Gaps are NaN."""
    resolver = Resolver(read(data), {} if env is None else env)
    with not_too_deep():
        rule = rule_of(text, resolver)
    assert rule is not None
    return floats(_computed(rule, resolver.table, text).values)


def _given_values(given: Any, table: Table, what: str) -> Any:
    """Return one value for each row in view, from a column name, a Series or an array."""
    if np.isscalar(given):
        return table.raw(table.locate([str(given)])[0])
    values = aligned(given, table.source_index, table.rows, what)
    if values.ndim != 1:
        raise ValueError(f"{what} has shape {values.shape}. Give one value for each row.")
    return values


def in_subset(subset: Any, rule: Node | None, table: Table) -> np.ndarray:
    """Return the mask of a subset. As in R, a row for which it is unknown is left out."""
    what = "subset" if rule is None else f"subset={subset!r}"
    if rule is None:
        values = clean(_given_values(subset, table, what))
    else:
        values = _computed(rule, table, what).values
    if values.dtype != bool and not set(values.dropna().unique()) <= {0, 1}:
        raise ValueError(
            f"{what} must be true or false for each row. Give a boolean mask, or a "
            """condition such as "x1 > 2" or "group == 'train'"."""
        )
    return values.to_numpy(float, na_value=np.nan) == 1


def checked_weights(given: Any, rule: Node | None, table: Table) -> tuple[np.ndarray, Node | None]:
    """Return the weights of the rows in view, and how to compute them for new rows."""
    if rule is None:
        values = _given_values(given, table, "weights")
    else:
        column, rule, _ = _computed(rule, table, f"weights={given!r}")
        values = as_array(column)
    column = clean(values, "weights")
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
    return weights, rule


def group_codes(groups: Any, table: Table) -> np.ndarray:
    """Number the groups in the sorted order of their labels, as scikit-learn does."""
    codes, labels = pd.factorize(_given_values(groups, table, "groups"))
    if (ungrouped := codes < 0).any():
        raise ValueError(
            f"groups is missing in row {table.index[ungrouped][0]}, so the row's fold is "
            "unknown. Give it a group, or leave it out with subset=."
        )
    # A categorical would sort by its own order.
    return pd.factorize(np.asarray(labels), sort=True)[0][codes]


def complete_rows(
    formula: Formula, table: Table, weights: np.ndarray, na_action: str, may_be_none: bool = False
) -> np.ndarray:
    """Return the mask of the rows in which every term has a value."""
    left, right = formula.left, formula.right
    nodes = [node for side in (left, right) for _, node in side.expressions.values()]
    optional = table.locate(columns_in(*filter(decides_gaps, nodes)))
    needed = np.concatenate([left.used, right.used])
    if len(optional):
        strict = table.locate(columns_in(*(node for node in nodes if not decides_gaps(node))))
        needed = np.concatenate([left.bare, right.bare, strict])
    kept = ~missing_rows(table, needed, optional)
    if na_action == "raise" and not kept.all():
        raise bad_cell(table, needed, ~kept, infinite=False)

    # The responses come first, because a learned step among the predictors is shown them.
    for side in (left, right):
        for label, node in side.expressions.values():
            if not decides_gaps(node) or not kept.any():
                continue
            view, columns = table.where(kept), table.locate(columns_in(node))
            has_gap = view.gaps(columns)[0]
            if not has_gap.any() and not makes_gaps(node):
                continue
            sample = Sample(slice(None), weights[kept])
            if side is right:
                built = recipe_of(left, formula, view).build(sample)
                sample = sample._replace(responses=built.layout.for_steps(built.matrix))
            node = operand_of(label, node).node
            with learning(label, view):
                lost = missing_results(node, learn(node, view, sample).values, view)
            if na_action == "raise" and (lost & has_gap).any():
                raise bad_cell(view, columns, lost & has_gap, infinite=False)
            if na_action == "raise" and lost.any():
                raise ValueError(
                    f"{label} is missing in row {view.index[lost][0]}. Change the term, or use "
                    'na_action="drop" to leave such rows out.'
                )
            kept[kept] = ~lost
    if not (kept.any() or may_be_none):
        raise no_rows(table, np.append(needed, optional), left.used)
    return kept
