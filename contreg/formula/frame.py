"""Formula and data in, matrices out, with what validation needs to redo them for a fold."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.ambiguities import notes_on
from contreg.formula.classes import check_model, notes_on_classes
from contreg.formula.columns import aligned
from contreg.formula.design import Design
from contreg.formula.learning import Sample
from contreg.formula.names import Resolver, not_too_deep
from contreg.formula.recipe import Built, Recipe, recipe_of
from contreg.formula.rows import checked_weights, complete_rows, group_codes, in_subset, rule_of
from contreg.formula.scope import Environment
from contreg.formula.table import Table, read
from contreg.formula.terms import Formula, interpret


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
    notes: tuple[str, ...]
    _others: Table = field(repr=False)  # The columns that are not in X as they stand.
    _recipe: Recipe | None = field(repr=False)  # For the predictors, if any of them learns.

    @property
    def learns(self) -> bool:
        """Whether some predictor depends on other rows than its own, as scale(x) does."""
        return self._recipe is not None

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
            A fresh matrix for all the rows. A step that selects may give it other columns.
        design : Design
            It treats new rows in the same way.
        """
        if self._recipe is None:
            raise ValueError("No term of this formula learns from the data, so X stays as it is.")
        train = np.asarray(train)
        weights = np.ones(len(train)) if self.weights is None else self.weights[train]
        shown = self.design.left.for_steps(self.Y if Y is None else Y)
        built = self._recipe.build(Sample(train, weights, shown))
        return built.matrix, replace(self.design, predictors=built.names, right=built.layout)

    def column(self, name: str) -> np.ndarray | None:
        """Return a column of the data for the kept rows, if there is one, while X is unchanged."""
        if name in self.design.predictors:
            return self.X[:, self.design.predictors.get_loc(name)]
        return None if self._others.find(name) is None else self.align(name, name)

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
        A column whose name is given is not part of ``.``. Weights may be an expression.
    subset : str, Series or array, optional
        A boolean mask, the name of one, or a condition.
    na_action : {"drop", "raise"}
    env : mapping
        Where names that are not columns are found. See `capture`.

    Examples
    --------
    >>> data = {"y": [1, 2, 4], "x": [0, 1, None], "g": ["a", "b", "a"]}
    >>> frame = model_frame("y ~ .", data, env={})
    >>> list(frame.design.predictors), frame.X.tolist(), frame.n_missing
    (['g[T.b]', 'x'], [[0.0, 0.0], [1.0, 1.0]], 1)
    """
    if na_action not in ("drop", "raise"):
        raise ValueError(f'na_action={na_action!r} must be "drop" or "raise".')
    resolver = Resolver(_distinct_columns(read(data)), env)
    names = (str(role) for role in (weights, groups, subset) if np.isscalar(role))
    reserved = [j for j in map(resolver.table.find, names) if j is not None]
    with not_too_deep():
        parsed = interpret(formula, resolver, reserved)
        subset_rule, weights_rule = rule_of(subset, resolver), rule_of(weights, resolver)

    whole = resolver.table  # It now has any vectors that were borrowed from the caller.
    eligible = whole if subset is None else whole.where(in_subset(subset, subset_rule, whole))
    w = np.ones(len(eligible))
    if weights is not None and len(eligible):
        w, weights_rule = checked_weights(weights, weights_rule, eligible)
        eligible, w = eligible.where(w > 0), w[w > 0]
    if not len(eligible):
        cause = "subset and weights exclude them all" if len(whole) else "the data is empty"
        raise ValueError(f"No rows are left: {cause}.")
    complete = complete_rows(parsed, eligible, w, na_action)
    table, w = eligible.where(complete), w if complete.all() else w[complete]
    codes = None if groups is None else group_codes(groups, table)

    left = recipe_of(parsed.left, parsed, table).build(Sample(slice(None), w))
    class_notes = _checked_classes(left, parsed)
    recipe = recipe_of(parsed.right, parsed, table)
    right = recipe.build(Sample(slice(None), w, left.layout.for_steps(left.matrix)))
    design = Design(
        formula,
        right.names,
        left.names if left.layout.classes is None else pd.Index([*map(str, left.layout.classes)]),
        parsed.intercept,
        right.layout,
        left.layout,
        weights_rule,
        _matrices_used(parsed, table),
    )

    index = table.index.copy(deep=True)
    in_matrix = np.zeros(len(table.names), dtype=bool)
    in_matrix[parsed.right.bare] = True
    in_matrix[table.not_numeric(parsed.right.bare)] = False
    for_folds = None
    if any(factor.learned.learns for factor in right.factors.values()):
        for_folds = recipe.for_folds(right, table.snapshot(np.flatnonzero(in_matrix), index))
    # A factor of a product may have no column of its own.
    in_matrix[[f for term in parsed.right.terms if len(term) > 1 for f in term if f >= 0]] = False
    return ModelFrame(
        X=right.matrix,
        Y=left.matrix,
        index=index,
        rows=table.selected,
        source_index=index if table.rows is None else whole.index.copy(deep=True),
        n_missing=len(eligible) - len(table),
        n_excluded=len(whole) - len(eligible),
        weights=None if weights is None else w,
        groups=codes,
        design=design,
        notes=(
            *resolver.notes.values(),
            *notes_on(parsed, eligible, table, left.factors | right.factors),
            *class_notes,
        ),
        _others=table.snapshot(np.flatnonzero(~in_matrix[: resolver.width]), index),
        _recipe=for_folds,
    )


def _checked_classes(left: Built, formula: Formula) -> list[str]:
    """If the response is a class, check the formula, and return any warnings about the labels."""
    for factor in left.factors.values():
        if factor.levels is not None:
            offsets = bool(formula.right.marks.offsets)
            check_model(factor.label, len(formula.left.terms), formula.intercept, offsets)
            return list(notes_on_classes(factor.label, factor.levels, left.matrix.sum(axis=0)))
    return []


def _distinct_columns(table: Table) -> Table:
    if len(table.position) < len(table.names):
        table.refuse_duplicates(table.names)
    return table


def _matrices_used(formula: Formula, table: Table) -> dict[str, list[str]]:
    if not table.matrices:
        return {}
    used = np.concatenate([formula.left.used, formula.right.used]).tolist()
    owners = {table.names[j].rpartition("[")[0] for j in used}
    return {name: fields for name, fields in table.matrices.items() if name in owners}
