"""The record of how a formula made its matrices, replayed on new data by column name.

Each *source* gives some columns: a run of numeric columns, an expression, or a coded factor.
Side by side they are the design matrix, unless there are interactions; then each of its
columns is a product of theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.axis import Axis, find_axis
from contreg.formula.cells import bad_cell, not_finite
from contreg.formula.expression import Columns, Node, columns_in, computing, evaluate
from contreg.formula.functions import floats
from contreg.formula.syntax import check_size
from contreg.formula.table import Table, read

Level = str | bool | int | float


def level_of(value: Any) -> Level:
    """Reduce a factor's value to plain data, in which 4 and 4.0 are one level."""
    value = value.item() if isinstance(value, (np.number, np.bool_)) else value
    if isinstance(value, float) and np.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value)


@dataclass(frozen=True, eq=False)
class Source:
    """An expression that gives `width` columns; for a factor, `contrast` is (levels, width)."""

    label: str
    node: Node
    width: int
    levels: tuple[Level, ...] | None = None
    contrast: np.ndarray | None = None

    def encode(self, values: Any, index: pd.Index) -> np.ndarray:
        """Turn the expression's values into finite numbers, (rows, width)."""
        with computing(self.label):
            block = floats(values) if self.contrast is None else self._coded(values)
            if np.size(block) != len(index) * self.width:
                raise ValueError(f"it has shape {np.shape(block)}, not {len(index), self.width}")
        if not np.isfinite(block).all():
            raise not_finite(self.label, block, index)
        return block.reshape(len(index), self.width)

    def _coded(self, values: pd.Series) -> np.ndarray:
        assert self.levels is not None and self.contrast is not None
        codes, found = pd.factorize(values)
        known: dict[Level, int] = {str(level): i for i, level in enumerate(self.levels)}
        known |= {level: i for i, level in enumerate(self.levels)}
        seen = [level_of(value) for value in found]
        places = [known.get(level, known.get(str(level), -1)) for level in seen]
        if -1 in places:
            unseen = [level for level, place in zip(seen, places, strict=True) if place < 0]
            raise ValueError(
                f"the level {diagnosis.listed(unseen)} is not among the model's, which are "
                f"{diagnosis.listed(self.levels, 10)}. Recode it, or set it to NaN"
            )
        undefined = np.full((1, self.width), np.nan)
        return np.vstack([self.contrast[places], undefined])[codes]


@dataclass(frozen=True, eq=False)
class Layout:
    """One side of a formula. Row j of `products` lists column j's factors, padded with -1."""

    sources: tuple[Source, ...]
    products: np.ndarray | None = None

    @cached_property
    def columns(self) -> list[str]:
        """The names of the data's columns that are needed."""
        return columns_in(*(source.node for source in self.sources))

    @property
    def width(self) -> int:
        return sum(s.width for s in self.sources) if self.products is None else len(self.products)

    def build(self, table: Table, values: Sequence[Any] | None = None) -> np.ndarray:
        """Make a fresh matrix from complete rows. `values` has what is already computed."""
        check_size(len(table), self.width)
        given = values or [None] * len(self.sources)
        copied = {
            i: table.locate(source.node.names)
            for i, source in enumerate(self.sources)
            if isinstance(source.node, Columns) and given[i] is None
        }
        widest = max(copied.values(), key=len, default=np.empty(0, dtype=int))
        basis, start = table.empty(widest, sum(source.width for source in self.sources)), 0
        for i, (source, value) in enumerate(zip(self.sources, given, strict=True)):
            out = basis[:, start : (start := start + source.width)]
            if i in copied:
                table.numbers(copied[i], out)
                continue
            with computing(source.label):
                value = evaluate(source.node, table) if value is None else value
            out[:] = source.encode(value, table.index)
        return basis if self.products is None else _multiplied(basis, self.products, table.index)

    def replay(self, table: Table) -> np.ndarray:
        """Make the matrix for new rows, with NaN throughout a row that has a missing value."""
        positions = table.locate(self.columns)
        missing, infinite = table.gaps(positions)
        if (infinite := infinite & ~missing).any():
            raise bad_cell(table, positions, infinite, infinite=True)
        if len(table) and not missing.any():
            return self.build(table)
        matrix = np.full((len(table), self.width), np.nan)
        if not missing.all():
            matrix[~missing] = self.build(table.where(~missing))
        return matrix


def _multiplied(basis: np.ndarray, products: np.ndarray, index: pd.Index) -> np.ndarray:
    matrix = np.empty((len(basis), len(products)), order="F")
    step = 2**18 // len(basis) + 1
    for start in range(0, len(products), step):
        out, (first, *others) = matrix[:, start : start + step], products[start : start + step].T
        out[:] = basis[:, first]
        with np.errstate(all="ignore"):
            for factor in others:
                np.multiply(out, basis[:, factor], out=out, where=factor >= 0)
        if not np.isfinite(out).all():
            raise not_finite("An interaction", out, index)
    return matrix


@dataclass(frozen=True, eq=False)
class Design:
    """All that is needed to treat new rows as the training rows were, and none of those rows.

    Attributes
    ----------
    formula : str
        As it was typed.
    predictors, responses : pandas.Index
        The names of the matrices' columns. The intercept is not among them.
    intercept : bool
        False after ``- 1`` or ``+ 0``.
    """

    formula: str
    predictors: pd.Index
    responses: pd.Index
    intercept: bool
    right: Layout
    left: Layout
    weights: Layout | None = None

    def __repr__(self) -> str:
        return f"<Design {self.formula!r}: {len(self.predictors):,} predictors>"

    def matrix(self, new: Any) -> tuple[np.ndarray, pd.Index]:
        """Return the (m, p) predictors of new rows, and their index.

        Parameters
        ----------
        new : DataFrame, dict or Series
            A Series, or a dict of scalars, is one row. A row with a missing value gives NaN.
        """
        table = read(new)
        return self.right.replay(table), table.index

    def response(self, new: Any) -> np.ndarray:
        """Return the (m, q) responses of new rows, each NaN where it is missing."""
        table = read(new)
        parts = [
            Source(name, Columns((name,)), 1) if name else source
            for source in self.left.sources
            for name in (source.node.names if isinstance(source.node, Columns) else [""])
        ]
        return np.hstack([Layout((part,)).replay(table) for part in parts])

    def weights_of(self, new: Any) -> np.ndarray | None:
        """Return the (m,) weights of new rows, if the fit's were columns that these have too."""
        table = read(new)
        if self.weights is None or None in map(table.find, self.weights.columns):
            return None
        return self.weights.replay(table)[:, 0]

    @cached_property
    def axis(self) -> Axis | None:
        """The axis of the spectrum among the predictors, if there is one."""
        # The dummy columns of C(year) are numbered too.
        factors = tuple(f"{s.label}[" for s in self.right.sources if s.levels is not None)
        names = ["" if name.startswith(factors) else name for name in self.predictors.tolist()]
        axis = find_axis(names)
        return axis if axis is not None and axis.is_spectrum else None
