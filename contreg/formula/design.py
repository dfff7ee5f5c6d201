"""The record of how a formula made its matrices, replayed on new data by column name.

Each *source* gives some columns: a run of numeric columns, an expression, or a coded factor.
Side by side they are the design matrix, unless there are interactions; then each of its
columns is a product of theirs.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.algebra import check_size
from contreg.formula.axis import Axis, find_axis
from contreg.formula.categories import codes_of
from contreg.formula.columns import Level
from contreg.formula.expression import computing, evaluate
from contreg.formula.gaps import missing_results, missing_rows, not_finite
from contreg.formula.model_terms import Ingredient, Membership, ModelTerm, model_terms
from contreg.formula.rowwise import floats, rows_of
from contreg.formula.steps import Step
from contreg.formula.table import Table, read
from contreg.formula.tree import Columns, Node, columns_in, functions_in

_PIECE = 1 << 22  # Cells of a design that are held at a time while predicting.


@dataclass(frozen=True, eq=False)
class Source:
    """An expression that gives `width` columns; for a factor, `contrast` is (levels, width).

    Unless it `decides_gaps`, it is missing in a row whenever one of its columns is.
    """

    label: str
    node: Node
    width: int
    levels: tuple[Level, ...] | None = None
    contrast: np.ndarray | None = None
    decides_gaps: bool = False

    def encode(self, values: Any, index: pd.Index) -> np.ndarray:
        """Turn the expression's values into finite numbers, (rows, width)."""
        with computing(self.label):
            block = floats(values) if self.contrast is None else self._coded(values)
            if np.size(block) != len(index) * self.width:
                raise ValueError(f"it has shape {np.shape(block)}, not {len(index), self.width}")
        if not np.isfinite(block).all():
            raise not_finite(self.label, block, index)
        return block.reshape(len(index), self.width)

    def ingredient(self, column: int) -> Ingredient:
        """Say what one of the columns came from."""
        if isinstance(self.node, Columns):
            name = self.node.names[column]
            return Ingredient(name, (name,), False)
        return Ingredient(self.label, tuple(columns_in(self.node)), self.levels is not None)

    def _coded(self, values: pd.Series) -> np.ndarray:
        assert self.levels is not None and self.contrast is not None
        undefined = np.full((1, self.width), np.nan)
        return np.vstack([self.contrast, undefined])[codes_of(values, self.levels)]


@dataclass(frozen=True, eq=False)
class Layout:
    """One side of a formula. Row j of `products` lists column j's factors, padded with -1."""

    sources: tuple[Source, ...]
    products: np.ndarray | None = None
    membership: Membership | None = None  # A file of format version 1 has none.

    @cached_property
    def columns(self) -> list[str]:
        """The names of the data's columns that are needed."""
        return columns_in(*(source.node for source in self.sources))

    @property
    def width(self) -> int:
        return sum(s.width for s in self.sources) if self.products is None else len(self.products)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((source.width for source in self.sources), initial=0))

    def ingredients(self, column: int) -> tuple[Ingredient, ...]:
        """Say what a column of the matrix is the product of."""
        factors = [column] if self.products is None else self.products[column].tolist()
        places = [(bisect_right(self._starts, f) - 1, f) for f in factors if f >= 0]
        return tuple(self.sources[i].ingredient(f - self._starts[i]) for i, f in places)

    @property
    def is_plain(self) -> bool:
        """Whether the matrix is only numeric columns of the data, as they stand."""
        return self.products is None and all(isinstance(s.node, Columns) for s in self.sources)

    @property
    def classes(self) -> tuple[Level, ...] | None:
        """On the left side, the classes that the columns indicate. None for numbers."""
        return self.sources[0].levels

    def for_steps(self, Y: np.ndarray) -> np.ndarray:
        """The responses as a learned step is shown them. scikit-learn's expect classes as codes."""
        return Y if self.classes is None else Y.argmax(axis=1)[:, None]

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
        """Make the matrix for new rows, with NaN throughout a row in which a term is missing."""
        deciding = {i: source for i, source in enumerate(self.sources) if source.decides_gaps}
        optional = columns_in(*(source.node for source in deciding.values()))
        needed = columns_in(*(source.node for source in self.sources if not source.decides_gaps))
        kept = ~missing_rows(table, table.locate(needed), table.locate(optional))
        values: list[Any] = [None] * len(self.sources)
        if deciding and kept.any():
            view = table.where(kept)
            lost = np.zeros(len(view), dtype=bool)
            for i, source in deciding.items():
                with computing(source.label):
                    values[i] = evaluate(source.node, view, strict=True)
                lost |= missing_results(source.node, values[i], view)
            kept[kept] = ~lost
            values = rows_of(values, ~lost) if lost.any() else values
        if len(table) and kept.all():
            return self.build(table, values)
        matrix = np.full((len(table), self.width), np.nan)
        if kept.any():
            matrix[kept] = self.build(table.where(kept), values)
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
    """All that is needed to treat new rows as the training rows were. Only a kernel keeps rows.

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
    weights: Node | None = None
    matrices: Mapping[str, list[str]] = field(default_factory=dict)  # As in `Table`.

    def __repr__(self) -> str:
        return f"<Design {self.formula!r}: {len(self.predictors):,} predictors>"

    @cached_property
    def classes(self) -> pd.Index | None:
        """If the response is a class, the label of each of its indicator columns."""
        labels = self.left.classes
        return None if labels is None else pd.Index(labels, name=self.left.sources[0].label)

    @cached_property
    def terms(self) -> list[ModelTerm]:
        """The terms behind the predictors, in R's order."""
        return self.terms_of(range(len(self.predictors)))

    def terms_of(self, columns: Sequence[int]) -> list[ModelTerm]:
        """Return the terms behind some of the predictors, given by position."""
        if not columns:
            return []
        if self.right.membership is None:
            raise ValueError(
                "A model that was saved by release 0.1.0 does not say which columns belong to "
                "which term. Fit it again, and save that."
            )
        return model_terms(self.right.membership, columns, self.right.ingredients)

    @property
    def unshrunk(self) -> tuple[int, ...]:
        """The positions of the predictors that are fitted by least squares."""
        return self.right.membership.unshrunk if self.right.membership else ()

    @property
    def offsets(self) -> tuple[int, ...]:
        """The positions of the predictors that have slope 1."""
        return self.right.membership.offsets if self.right.membership else ()

    def matrix(self, new: Any) -> tuple[np.ndarray, pd.Index]:
        """Return the (m, p) predictors of new rows, and their index.

        Parameters
        ----------
        new : DataFrame, dict or Series
            A Series, or a dict of scalars, is one row; but a Series that is named after the
            only column needed is that column. A row in which a term is missing gives NaN.
        """
        table = self._read(new, self.right.columns)
        return self.right.replay(table), table.index

    def times(self, new: Any, mean: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        """Return (`matrix` - mean) @ slopes (m, q) and the index, without holding that matrix."""
        table, layout = self._read(new, self.right.columns), self.right
        if layout.is_plain and len(table) * layout.width > _PIECE:
            product, constant = table.times(table.locate(layout.columns), slopes), mean @ slopes
            # Gaps and infinities need the usual checks, and large means would cancel digits.
            if product is not None and np.isfinite(product).all():
                product -= constant
                keeps_digits = np.abs(mean) @ np.abs(slopes) <= 1e4 * np.ptp(product[:1000], axis=0)
                if keeps_digits[: len(self.responses)].all():  # further columns may be rough
                    return product, table.index
        parts = []
        for piece in table.pieces(max(_PIECE // layout.width, 1)):
            X = layout.replay(piece)
            X -= mean
            parts.append(X @ slopes)
        return np.concatenate(parts), table.index

    @property
    def _functions(self) -> list[Any]:
        return [f for source in self.right.sources for f in functions_in(source.node)]

    @property
    def holds_rows(self) -> bool:
        """Whether some of the training rows are in it after all, as they are in a kernel."""
        return "kernel" in self._functions

    @property
    def has_steps(self) -> bool:
        """Whether a predictor comes from a learned step, which is shown the response."""
        return any(isinstance(function, Step) for function in self._functions)

    def response(self, new: Any, may_lack_some: bool = False) -> np.ndarray:
        """Return the (m, q) responses of new rows, each NaN where it is missing."""
        table = self._read(new, self.left.columns)
        parts = [
            Source(name, Columns((name,)), 1) if name else source
            for source in self.left.sources
            for name in (source.node.names if isinstance(source.node, Columns) else [""])
        ]
        return np.hstack(
            [
                np.full((len(table), part.width), np.nan)
                if may_lack_some and None in map(table.find, columns_in(part.node))
                else Layout((part,)).replay(table)
                for part in parts
            ]
        )

    def weights_of(self, new: Any) -> np.ndarray | None:
        """Return the (m,) weights of new rows, if the fit's were columns that these have too."""
        if self.weights is None:
            return None
        table = self._read(new, self.right.columns)
        if None in map(table.find, columns_in(self.weights)):
            return None
        with computing("the weights"):
            return floats(evaluate(self.weights, table)).reshape(len(table))

    def _read(self, new: Any, needed: list[str]) -> Table:
        if isinstance(new, pd.Series) and set(needed) == {str(new.name)}:
            new = new if new.name in new.index else new.to_frame()
        table = read(new)
        for name, fields in self.matrices.items():
            if (found := table.matrices.get(name, fields)) != fields:
                raise ValueError(
                    f"The columns of {name!r} are matched by position. The model had "
                    f"{len(fields):,} ({diagnosis.listed(fields)}), and the new data has "
                    f"{len(found):,} ({diagnosis.listed(found)}). Give the same, in that order."
                )
        return table

    @cached_property
    def axis(self) -> Axis | None:
        """The axis of the spectrum among the predictors, if there is one."""
        # The dummy columns of C(year) are numbered too.
        factors = tuple(f"{s.label}[" for s in self.right.sources if s.levels is not None)
        names = ["" if name.startswith(factors) else name for name in self.predictors.tolist()]
        axis = find_axis(names)
        return axis if axis is not None and axis.is_spectrum else None
