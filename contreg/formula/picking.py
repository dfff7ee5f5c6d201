"""Sets of columns in an expression: `.`, cols(), and their unions and differences.

A set of columns is not yet a matrix of numbers. Between sets, + joins and - removes, as they do
between the terms of a formula; inside I(), or under another operator, they are arithmetic.
"""

import ast
import fnmatch
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from contreg.formula import diagnosis
from contreg.formula.axis import Axis, axis_like, find_axis, long_axes, split_heading
from contreg.formula.columns import number_in
from contreg.formula.dialect import COLUMN, DOT, SUM, dotted, operands, sign_of
from contreg.formula.table import Table


class Picker(ABC):
    """Find the columns that an expression picks, as positions in the table.

    Attributes
    ----------
    dot : list of int
        What `.` stands for.
    left_out : set of int
        Columns that `.`, patterns and ranges pass over.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.width = len(table.names)  # Vectors from the caller's scope are appended later.
        self.dot: list[int] = []
        self.left_out: set[int] = set()

    @abstractmethod
    def _constant(self, tree: ast.expr) -> Any:
        """Return the value of an expression that has no column in it."""

    def selection(self, tree: ast.expr) -> list[int] | None:
        """Return the positions of the columns, if `tree` is a column, a matrix or a set."""
        if isinstance(tree, ast.Name) and tree.id == DOT:
            return self._remaining(self.dot)
        if isinstance(tree, ast.Name) and tree.id.startswith(COLUMN):
            return [int(tree.id.removeprefix(COLUMN))]
        if isinstance(tree, ast.Name):  # A matrix in a dict.
            prefix = tree.id + "["
            return [j for j, name in enumerate(self.table.names) if name.startswith(prefix)] or None
        if isinstance(tree, ast.Call) and dotted(tree.func) in ("cols", "Q") and not tree.keywords:
            given = [self._heading(arg) for arg in tree.args]
            if dotted(tree.func) == "Q":
                return self._named(given)
            return self._cols(given)
        return None

    def combination(self, tree: ast.expr) -> list[int] | None:
        """Return the positions of the columns, if `tree` adds and subtracts sets of them."""
        leaves = _leaves(tree)
        if not any(map(_is_set, leaves)) or not all(map(_picks, leaves)):
            return None
        return self._combined(tree)

    def _combined(self, tree: ast.expr) -> list[int] | None:
        if sign_of(tree) not in SUM:
            return self.selection(tree)
        total: dict[int, None] = {}
        for sign, operand in operands(tree, SUM):
            columns = self._combined(operand)
            if columns is None:
                return None
            if sign != "-":
                total.update(dict.fromkeys(columns))
                continue
            # `. - y` is harmless, but cols("a*") - cols("b*") was meant as a difference.
            if columns and total.keys().isdisjoint(columns) and not starts_with_dot(tree):
                raise ValueError(
                    f"Between sets of columns, - removes, and {self.table.names[columns[0]]!r} "
                    "is not in the set. To subtract its values, put the difference inside I()."
                )
            for j in columns:
                total.pop(j, None)
        return list(total)

    def _heading(self, tree: ast.expr) -> Any:
        picked = self.selection(tree)
        return self.table.names[picked[0]] if picked else self._constant(tree)

    def _named(self, names: Any) -> list[int]:
        return self.table.locate(list(map(str, names))).tolist()

    def _remaining(self, columns: list[int]) -> list[int]:
        return [j for j in columns if j not in self.left_out] if self.left_out else columns

    def _cols(self, given: list[Any]) -> list[int]:
        if len(given) == 2:
            return self._remaining(self._range(str(given[0]), str(given[1])))
        if len(given) != 1:
            raise ValueError(
                'cols takes a pattern, a first and a last name, or a list: cols("nm*").'
            )
        if np.ndim(given[0]) == 1:
            return self._named(given[0])
        pattern, names = str(given[0]), self.table.names[: self.width]
        if pattern in self.table.position:
            return self._named([pattern])
        matches = [name for name in names if fnmatch.fnmatchcase(name, pattern)]
        if not matches:
            raise ValueError(f"cols({pattern!r}) matches none of {diagnosis.listed(names, 8)}.")
        return self._remaining(self.table.locate(matches).tolist())

    def _range(self, first: str, last: str) -> list[int]:
        """Return the channels between two places on an axis, or the columns between two names."""
        names = self.table.names[: self.width]
        start, stop = number_in(first), number_in(last)
        if start is not None and stop is not None and None in map(self.table.find, (first, last)):
            axis = axis_like(first, names) or _axis_covering(start, stop, names)
            if axis is not None and (axis.is_long or not axis.prefix):
                return _channels(axis, start, stop)
        i, j = self._named([first, last])
        in_frame = list(range(i, j + 1) if i <= j else range(i, j - 1, -1))
        axis, ends = axis_like(names[i], names), [split_heading(names[k]) for k in (i, j)]
        if axis is None or not axis.is_long or j not in axis.columns:
            return in_frame
        along = _channels(axis, *(end.number for end in ends if end))
        # Between q1 and q20 of a questionnaire there may be other columns that belong there.
        if not axis.is_spectrum and np.array_equal(along, _among(in_frame, axis)):
            return in_frame
        return along


def _axis_covering(start: float, stop: float, names: list[str]) -> Axis | None:
    covering = [axis for axis in long_axes(names) if len(axis.between(start, stop))]
    if len(covering) > 1:
        ends = (axis.between(start, stop)[[0, -1]] for axis in covering)
        choices = " or ".join(f"cols({names[i]!r}, {names[j]!r})" for i, j in ends)
        raise ValueError(
            f"cols({start:g}, {stop:g}) is ambiguous: {len(covering)} sets of headings have "
            f"channels in that range. Write {choices}."
        )
    return covering[0] if covering else find_axis(names)


def _among(columns: list[int], axis: Axis) -> np.ndarray:
    return np.compress(np.isin(columns, axis.columns), columns)


def _channels(axis: Axis, start: float, stop: float) -> list[int]:
    columns = axis.between(start, stop).tolist()
    if not columns:
        raise ValueError(
            f"cols({start:g}, {stop:g}) has no channel in it. The headings run from "
            f"{axis.positions.min():g} to {axis.positions.max():g}."
        )
    return columns


def _leaves(tree: ast.expr) -> list[ast.expr]:
    if sign_of(tree) not in SUM:
        return [tree]
    return [leaf for _, operand in operands(tree, SUM) for leaf in _leaves(operand)]


def _is_set(tree: ast.expr) -> bool:
    return dotted(tree) == DOT or (isinstance(tree, ast.Call) and dotted(tree.func) == "cols")


def is_one_column(tree: ast.expr) -> bool:
    if isinstance(tree, ast.Call):
        return dotted(tree.func) == "Q"
    return isinstance(tree, ast.Name) and tree.id.startswith(COLUMN)


def _picks(tree: ast.expr) -> bool:
    return _is_set(tree) or is_one_column(tree)


def starts_with_dot(tree: ast.expr) -> bool:
    return dotted(_leaves(tree)[0]) == DOT
