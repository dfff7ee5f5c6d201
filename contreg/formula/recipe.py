"""One side of a formula, learned from some rows: the same operation for a fit and for a fold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.algebra import Term
from contreg.formula.categories import levels_of
from contreg.formula.classes import check_labels, classes_of
from contreg.formula.coding import Factor, lay_out
from contreg.formula.design import Layout
from contreg.formula.learning import Learned, Sample, learn, learning
from contreg.formula.marks import Marks
from contreg.formula.table import Table
from contreg.formula.terms import Formula, Side
from contreg.formula.tree import Call, Column, Node, Value, functions_in


@dataclass(frozen=True)
class Operand:
    """What to compute for a factor. `coding` has the contrast and levels of C(), if it is one."""

    label: str
    node: Node
    coding: tuple[Any, Any] | None = None


class Built(NamedTuple):
    matrix: np.ndarray
    names: pd.Index
    layout: Layout
    factors: dict[int, Factor]


@dataclass(frozen=True, eq=False)
class Recipe:
    """Terms whose factors are keys of `operands`, or else positions among `headings`."""

    terms: list[Term]
    intercept: bool
    marks: Marks
    operands: dict[int, Operand]
    headings: list[str]
    table: Table
    is_response: bool
    first_time: bool = True

    def build(self, sample: Sample) -> Built:
        """Make the matrix for all the table's rows, with each term learned from the sample."""
        factors = {f: self._factor(operand, sample) for f, operand in self.operands.items()}
        for f in self.marks.offsets & factors.keys():
            _check_offset(factors[f])
        empty = [f for f, factor in factors.items() if factor.learned.values.size == 0]
        if not self.first_time:
            factors |= {f: _as_zeros(factors[f]) for f in empty}
        intercept = self.intercept and not self.is_response  # every class gets a column
        layout, names, learned = lay_out(
            self.terms, intercept, self.marks, factors, self.headings, len(self.table)
        )
        if not names and empty:
            raise ValueError(
                f"{factors[empty[0]].label} keeps no column, so the formula leaves no predictors. "
                "Make the step less strict, or add another term."
            )
        if not names:
            raise ValueError("The formula leaves no predictors. Name at least one after the ~.")
        matrix = layout.build(self.table, [part and part.values for part in learned])
        return Built(matrix, pd.Index(names), layout, factors)

    def for_folds(self, built: Built, table: Table) -> "Recipe":
        """Keep all that learns nothing as it was computed. `table` has the plain columns."""
        operands = {
            f: replace(operand, node=built.factors[f].learned.relearn)
            for f, operand in self.operands.items()
        }
        return replace(self, operands=operands, table=table, first_time=False)

    def _factor(self, operand: Operand, sample: Sample) -> Factor:
        label = operand.label
        with learning(label, self.table):
            learned = learn(operand.node, self.table if self.first_time else None, sample)
            values = learned.values
            if isinstance(values, pd.DataFrame) and operand.coding is None:
                return Factor(label, learned)
            if not isinstance(values, pd.Series):
                raise ValueError("it does not give one value for each row")
            if operand.coding is None and _is_numeric(values, self.is_response):
                return Factor(label, learned)
            if not self.is_response:
                unchecked = self.first_time and operand.coding is None
                if unchecked and (fault := diagnosis.text_fault(values)):
                    raise ValueError(fault)
                contrast, levels = operand.coding or (None, None)
                return Factor(label, learned, levels_of(values, levels), contrast)
        if operand.coding is None:
            whole = values
            if isinstance(operand.node, Column):
                whole = self.table.all_rows().column(self.table.position[label])
            check_labels(label, values, whole)
        return Factor(
            label, learned, classes_of(label, values, operand.coding and operand.coding[1])
        )


def _as_zeros(factor: Factor) -> Factor:
    """Keep a fold going whose selector kept nothing. The sum of no columns is a constant 0."""
    values, replay, relearn = factor.learned
    zeros = pd.Series(np.zeros(len(values)))
    return Factor(factor.label, Learned(zeros, Call("rowSums", (replay,)), relearn))


def _check_offset(factor: Factor) -> None:
    if factor.levels is not None or not isinstance(factor.learned.values, pd.Series):
        kind = "several columns" if factor.levels is None else "categories"
        raise ValueError(
            f"{factor.label} has {kind}, and an offset is one number for each row. To fit it "
            "without shrinking, use unshrunk()."
        )


def _is_numeric(values: pd.Series, is_response: bool) -> bool:
    """True and false are 1 and 0 in a response, and two levels in a predictor."""
    return values.dtype.kind in ("fiub" if is_response else "fiu")


def recipe_of(side: Side, formula: Formula, table: Table) -> Recipe:
    is_response = side is formula.left
    operands = {f: operand_of(label, node) for f, (label, node) in side.expressions.items()}
    for j in table.not_numeric(side.bare):
        if not is_response:
            whole = partial(table.all_rows().column, j)
            diagnosis.check_factor(table.column(j), j in formula.named, whole)
        operands[j] = Operand(table.names[j], Column(table.names[j]))
    return Recipe(
        side.terms, formula.intercept, side.marks, operands, table.names, table, is_response
    )


def operand_of(label: str, node: Node) -> Operand:
    """Unwrap C(x, contrast, levels)."""
    operand = Operand(label, node)
    if isinstance(node, Call) and node.function == "C":
        values = [arg.value for arg in node.args[1:] if isinstance(arg, Value)]
        names = (*("contrast", "levels")[: len(values) - len(node.keywords)], *node.keywords)
        if len(names) != len(node.args) - 1 or not set(names) <= {"contrast", "levels"}:
            raise ValueError(f"{label} takes one column, and then contrast= and levels=.")
        options = dict(zip(names, values, strict=True))
        operand = Operand(label, node.args[0], (options.get("contrast"), options.get("levels")))
    if "C" in functions_in(operand.node):
        raise ValueError(f"In {label}, C() must be the outermost call. Inside one, use factor().")
    return operand
