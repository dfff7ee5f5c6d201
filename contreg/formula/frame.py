"""Formula and data in, matrices out, with what validation needs to redo them for a fold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.cells import not_finite
from contreg.formula.coding import Factor, lay_out, levels_of
from contreg.formula.columns import aligned
from contreg.formula.design import Design, Layout
from contreg.formula.expression import (
    Call,
    Column,
    Known,
    Node,
    NotFinite,
    Sample,
    Value,
    computing,
    evaluate,
    learn,
    walk,
)
from contreg.formula.names import Resolver
from contreg.formula.rows import (
    checked_weights,
    column_rule,
    complete_rows,
    in_subset,
    per_row_values,
)
from contreg.formula.scope import Environment
from contreg.formula.table import Table, read
from contreg.formula.terms import Formula, Side, interpret


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """The matrices of a model, which share no memory with the data that they came from.

    Attributes
    ----------
    X : ndarray, (n, p)
        The predictors, without the intercept. The owner may overwrite it: nothing here reads it.
    Y : ndarray, (n, q)
    index, rows
        The labels of the n rows that were kept, and their positions in the data.
    source_index : pandas.Index
        The labels of all the data's rows.
    n_missing, n_excluded : int
        Rows dropped for a missing value; rows outside the subset or of weight 0.
    weights, groups : ndarray, (n,), or None
        Positive weights, and codes in the sorted order of the groups' labels.
    design : Design
    notes : tuple of str
        Warnings about the data, for the caller to show.
    """

    X: np.ndarray = field(repr=False)
    Y: np.ndarray = field(repr=False)
    index: pd.Index = field(repr=False)
    rows: np.ndarray = field(repr=False)
    source_index: pd.Index = field(repr=False)
    n_missing: int
    n_excluded: int
    weights: np.ndarray | None = field(repr=False)
    groups: np.ndarray | None = field(repr=False)
    design: Design
    _others: Table = field(repr=False)  # The columns that are not in X as they stand.
    _relearn: tuple[Node, ...] = field(repr=False)  # For each source, if any of them learns.
    notes: tuple[str, ...] = ()

    @property
    def learns(self) -> bool:
        """Whether some predictor depends on other rows than its own, as scale(x) does."""
        return bool(self._relearn)

    def relearn(self, train: np.ndarray, Y: np.ndarray | None = None) -> tuple[np.ndarray, Design]:
        """Learn each term again, from some of the rows.

        Parameters
        ----------
        train : array of int
            Positions among the n rows. They may repeat.
        Y : ndarray, (n, q), optional
            Other responses for the learned steps to see, in the data's units.

        Returns
        -------
        X : ndarray, (n, p)
            A fresh matrix for all the rows.
        design : Design
            It treats new rows in the same way.
        """
        if not self.learns:
            raise ValueError("No term of this formula learns from the data, so X stays as it is.")
        train, layout = np.asarray(train), self.design.right
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        sample, values, sources = Sample(train, weights[train], self.Y if Y is None else Y), [], []
        for source, node in zip(layout.sources, self._relearn, strict=True):
            with _learning(source.label, self._others):
                learned = learn(node, None, sample)
            values.append(learned.values)
            sources.append(replace(source, node=learned.replay))
        layout = replace(layout, sources=tuple(sources))
        return layout.build(self._others, values), replace(self.design, right=layout)

    def refit(self, train: np.ndarray) -> np.ndarray:
        """Return the matrix of `relearn`."""
        return self.relearn(train)[0]

    def align(self, values: Any, what: str) -> np.ndarray:
        """Return one value for each kept row.

        Parameters
        ----------
        values : str, Series or array
            A column's name, a Series that is matched by its index, or an array with an entry
            for each row of the data or for each kept row.
        what : str
            The argument's name, for messages.
        """
        if np.isscalar(values):
            if self._others.find(name := str(values)) is None and name in self.design.right.columns:
                raise ValueError(
                    f"{what}={values!r} names a numeric predictor, of which no copy is kept. "
                    f"Pass data[{values!r}], or leave the column out of the formula."
                )
            return np.array(self._others.raw(self._others.locate([name])[0]))
        if not isinstance(values, pd.Series) and np.shape(values)[:1] == self.rows.shape:
            return np.array(aligned(values, self.index, None, what))
        return np.array(aligned(values, self.source_index, self.rows, what))


def model_frame(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "drop",
    env: Environment,
) -> ModelFrame:
    """Build the matrices of a formula.

    Parameters
    ----------
    formula : str
    data : pandas or polars DataFrame, or dict of columns
    weights, groups : str, Series or array, optional
        A column that is named here is not part of ``.``.
    subset : str, Series or array, optional
        A boolean mask, the name of one, or a condition.
    na_action : {"drop", "raise"}
    env : mapping
        Where names that are neither columns nor formula functions are found.

    Examples
    --------
    >>> data = {"y": [1, 2, 4], "x": [0, 1, None], "g": ["a", "b", "a"]}
    >>> frame = model_frame("y ~ .", data, env={})
    >>> list(frame.design.predictors), frame.X.tolist(), frame.n_missing
    (['g[T.b]', 'x'], [[0.0, 0.0], [1.0, 1.0]], 1)
    """
    if na_action not in ("drop", "raise"):
        raise ValueError(f'na_action={na_action!r} must be "drop" or "raise".')
    whole = read(data)
    if len(whole.position) < len(whole.names):
        whole.refuse_duplicates(whole.names)
    resolver = Resolver(whole, env)
    roles = (whole.find(str(role)) for role in (weights, groups, subset) if np.isscalar(role))
    parsed = interpret(formula, resolver, [j for j in roles if j is not None])
    table = whole if subset is None else whole.where(in_subset(subset, resolver))
    rule = column_rule(str(weights), resolver) if np.isscalar(weights) else None
    if rule is not None and whole.find(str(weights)) is None:
        weights = rule.replay(whole)[:, 0]
    if weights is not None:
        table = table.where(checked_weights(weights, table) > 0)
    if not (eligible := len(table)):
        cause = "subset and weights exclude them all" if len(whole) else "the data is empty"
        raise ValueError(f"No rows are left: {cause}.")
    used = np.concatenate([parsed.left.used, parsed.right.used])
    table = table.where(complete_rows(table, used, groups, na_action))
    weights = None if weights is None else checked_weights(weights, table)
    if groups is not None:
        labels = np.asarray(per_row_values(groups, table, "groups"))
        groups = pd.factorize(labels, sort=True)[0]

    sample = Sample(slice(None), np.ones(len(table)) if weights is None else weights)
    left, responses, Y, _ = _matrix(parsed.left, parsed, table, sample)
    right, predictors, X, relearn = _matrix(parsed.right, parsed, table, sample)
    design = Design(formula, predictors, responses, parsed.intercept, right, left, rule)
    others = np.arange(len(table.names)) < resolver.width
    others[parsed.right.bare] = False
    others[table.not_numeric(parsed.right.bare)] = True
    snapshot = table.snapshot(np.flatnonzero(others))
    index = snapshot.source_index = table.index.copy(deep=True)
    source_index = index if table.rows is None else whole.index.copy(deep=True)
    dropped = eligible - len(table), len(whole) - eligible
    return ModelFrame(
        X,
        Y,
        index,
        table.selected,
        source_index,
        *dropped,
        weights,
        groups,
        design,
        snapshot,
        relearn,
    )


def _matrix(
    side: Side, formula: Formula, table: Table, sample: Sample
) -> tuple[Layout, pd.Index, np.ndarray, tuple[Node, ...]]:
    """Return a side's layout, names and matrix, and the trees to relearn it from."""
    predicts = side is formula.right
    operands = dict(side.expressions)
    for j in table.not_numeric(side.bare):
        if predicts:
            diagnosis.check_factor(table.column(j), j in formula.named)
        operands[j] = table.names[j], Column(table.names[j])
    make = _predictor if predicts else _response
    factors = {f: make(label, node, table, sample) for f, (label, node) in operands.items()}
    layout, names, learned = lay_out(
        side.terms, formula.intercept, factors, table.names, len(table)
    )
    if not names:
        raise ValueError("The formula leaves no predictors. Name at least one after the ~.")
    matrix = layout.build(table, [part and part.values for part in learned])
    relearn: tuple[Node, ...] = ()
    if predicts and any(part and part.learns for part in learned):
        pairs = zip(layout.sources, learned, strict=True)
        relearn = tuple(
            p.relearn if p else Known(evaluate(s.node, table), s.node) for s, p in pairs
        )
    return layout, pd.Index(names), matrix, relearn


@contextmanager
def _learning(label: str, table: Table) -> Iterator[None]:
    try:
        with computing(label):
            yield
    except NotFinite as error:
        raise not_finite(label, error.args[0], table.index) from None


def _predictor(label: str, node: Node, table: Table, sample: Sample) -> Factor:
    with _learning(label, table):
        node, options = _factor_options(node)
        if any(isinstance(part, Call) and part.function == "C" for part in walk(node)):
            raise ValueError("C() and factor() must be the outermost call of a term")
        learned = learn(node, table, sample)
        values = learned.values
        if not isinstance(values, pd.Series):
            if options is not None or not isinstance(values, pd.DataFrame):
                raise ValueError("it does not give one value for each row")
        elif options is not None or values.dtype != float:
            if options is None and (fault := diagnosis.text_fault(values)):
                raise ValueError(fault)
            contrast, levels = options or (None, None)
            return Factor(label, learned, levels_of(values, levels), contrast)
    return Factor(label, learned)


def _factor_options(node: Node) -> tuple[Node, tuple[Any, Any] | None]:
    """Unwrap C(x, contrast, levels)."""
    if not isinstance(node, Call) or node.function != "C":
        return node, None
    values = [arg.value for arg in node.args[1:] if isinstance(arg, Value)]
    names = (*("contrast", "levels")[: len(values) - len(node.keywords)], *node.keywords)
    if len(names) != len(node.args) - 1 or not set(names) <= {"contrast", "levels"}:
        raise ValueError("a factor takes one column, and then contrast= and levels=")
    options = dict(zip(names, values, strict=True))
    return node.args[0], (options.get("contrast"), options.get("levels"))


def _response(label: str, node: Node, table: Table, sample: Sample) -> Factor:
    factor = _predictor(label, node, table, sample) if isinstance(node, Call) else None
    learned = factor.learned if factor else learn(node, table, sample)
    values = learned.values
    numeric = isinstance(values, pd.DataFrame) or values.dtype == bool
    if not numeric and (factor is None or factor.levels is not None):
        remedy = diagnosis.text_fault(values) or (
            "It holds text or categories; for two classes, write it as I(y == 'yes')."
        )
        raise ValueError(f"The response {label!r} must be numeric. {remedy}")
    return Factor(label, learned)
