"""A formula for data that comes in pieces, of which none shows all the rows.

Each piece can say which of its rows take part. The design needs more: the levels of every factor.
So each piece also gives *witnesses*, a row for each of its levels, and the ordinary design of all
the witnesses is that of all the rows. A term that learns anything else from them is refused.
"""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.columns import as_array
from contreg.formula.expression import arguments, computing, evaluate
from contreg.formula.functions import LEARNERS, SUMMARY
from contreg.formula.learning import Sample, learn, learning
from contreg.formula.names import Resolver, not_too_deep
from contreg.formula.rows import checked_weights, complete_rows, in_subset, rule_of
from contreg.formula.scope import Environment, UserFunction
from contreg.formula.steps import Step
from contreg.formula.table import Table, read
from contreg.formula.terms import Formula, Side, interpret
from contreg.formula.tree import Call, Column, Node, Value, columns_in, walk

MOST_LEVELS = 4000  # The cross products of more columns are too large to send around.

# These only put levels in order, for which they need to see them all.
_ORDERING = ("C", "factor", "relevel")
# The arguments that leave a function nothing to learn, if they are all given as numbers.
_SETTLED_BY = {
    "scale": ("center", "scale"),
    "poly": ("raw",),
    "bs": ("knots", "lower_bound", "upper_bound"),
    "ns": ("knots", "Boundary_knots"),
    "msc": ("reference",),
    "emsc": ("reference",),
    "cut": ("breaks",),
}
_WAYS_ON = {
    "scale": "Pass scale=True to the fit, or give scale() numbers for center= and scale=.",
    "poly": "Use poly(x, degree, raw=True).",
    "bs": "Give bs() its knots=, lower_bound= and upper_bound=.",
    "ns": "Give ns() its knots= and Boundary_knots=.",
    "msc": "Give it a reference= spectrum, or use snv().",
    "emsc": "Give it a reference= spectrum, or use snv().",
    "cut": "Give cut() a list of breaks.",
}


class Kept(NamedTuple):
    """The rows of a piece that take part."""

    table: Table
    weights: np.ndarray
    eligible: int  # How many would, if no value were missing.


@dataclass(frozen=True, eq=False)
class Reading:
    """What a piece needs to know of a formula and of the options that pick rows."""

    bare: tuple[str, ...]  # The columns that are terms as they stand.
    expressions: tuple[tuple[str, Node], ...]  # The other terms, with their labels.
    rules: Mapping[str, tuple[Any, Node]]  # For subset and weights: as given, and as read.
    na_action: str
    keys: tuple[tuple[str, Node], ...] = ()  # What has levels. `with_keys` finds them.

    @classmethod
    def of(
        cls,
        text: str,
        empty: pd.DataFrame,
        roles: Mapping[str, Any],
        na_action: str,
        env: Environment,
    ) -> "Reading":
        """Read a formula against a frame's headings. `roles` has the options that are text."""
        resolver = _ColumnsOnly(read(empty), env)
        table = resolver.table
        table.refuse_duplicates(table.names)
        reserved = [j for j in map(table.find, map(str, roles.values())) if j is not None]
        with not_too_deep():
            parsed = interpret(text, resolver, reserved)
            found = {role: rule_of(roles.get(role), resolver) for role in ("subset", "weights")}
        sides = parsed.left, parsed.right
        reading = cls(
            tuple(table.names[j] for side in sides for j in side.bare.tolist()),
            tuple(pair for side in sides for pair in side.expressions.values()),
            {role: (roles[role], rule) for role, rule in found.items() if rule is not None},
            na_action,
        )
        for label, call in reading._calls():
            if _learns(call):
                raise _refusal(label, call)
        return reading

    def with_columns(self, columns: Mapping[str, str]) -> "Reading":
        """Let the subset or the weights be columns that the formula did not see."""
        own = {r: (r, Column(columns[r])) for r in ("subset", "weights") if r in columns}
        return replace(self, rules={**self.rules, **own})

    @property
    def _trees(self) -> list[tuple[str, Node]]:
        rules = [(f"{role}={given!r}", rule) for role, (given, rule) in self.rules.items()]
        return [*self.expressions, *rules]

    def _calls(self) -> Iterator[tuple[str, Call]]:
        for label, node in self._trees:
            yield from ((label, part) for part in walk(node) if isinstance(part, Call))

    @property
    def columns(self) -> set[str]:
        return {*self.bare, *columns_in(*(node for _, node in self._trees))}

    @property
    def term_columns(self) -> set[str]:
        return replace(self, rules={}).columns

    @property
    def constant_lengths(self) -> set[int]:
        """A frame with so many rows would take one of the formula's constants for a column."""
        parts = (part for _, node in self._trees for part in walk(node))
        values = (part.value for part in parts if isinstance(part, Value))
        return {len(value) for value in values if isinstance(value, list | tuple | np.ndarray)}

    def kept(self, piece: pd.DataFrame) -> Kept:
        """Apply the subset, the weights and the rule for missing values."""
        table = read(piece)
        if "subset" in self.rules and len(table):
            table = table.where(in_subset(*self.rules["subset"], table))
        weights = np.ones(len(table))
        if "weights" in self.rules and len(table):
            weights = checked_weights(*self.rules["weights"], table)[0]
            table, weights = table.where(weights > 0), weights[weights > 0]
        if not len(table):
            return Kept(table, weights, 0)
        terms = self._terms(table)
        complete = complete_rows(terms, table, weights, self.na_action, may_be_none=True)
        return Kept(table.where(complete), weights[complete], len(table))

    def _terms(self, table: Table) -> Formula:
        """The terms as far as their gaps go. None is shown the responses, so all are one side."""
        bare = table.locate(self.bare)
        inside = table.locate(columns_in(*(node for _, node in self.expressions)))
        trees = {i: (label, _unordered(node)) for i, (label, node) in enumerate(self.expressions)}
        side = Side([], trees, bare, np.union1d(bare, inside))
        return Formula(side, Side([], {}, bare[:0], bare[:0]), True, set())

    @property
    def has_functions(self) -> bool:
        return any(isinstance(call.function, UserFunction) for _, call in self._calls())

    def check_functions(self, table: Table) -> None:
        """Refuse code of the user's that these rows show to depend on other rows."""
        for label, call in self._calls():
            if isinstance(call.function, UserFunction):
                with learning(label, table):
                    learned = learn(call, table, Sample(slice(None), np.ones(len(table))))
                if learned.learns:
                    raise _refusal(label, call)

    def with_keys(self, table: Table) -> "Reading":
        """Find out from some rows which values have levels."""
        bare = table.not_numeric(table.locate(self.bare))
        keys: list[tuple[str, Node]] = [(table.names[j], Column(table.names[j])) for j in bare]
        for label, node in self.expressions:
            keys += [(label, _unordered(call)) for call in walk(node) if _orders(call)]
            if not _orders(node):
                values = _values(label, node := _unordered(node), table)
                if isinstance(values, pd.Series) and values.dtype.kind not in "fiu":
                    keys.append((label, node))
        return replace(self, keys=tuple(keys))

    def of_keys(self) -> "Reading":
        """The same with only the terms that have levels, which are far cheaper to read."""
        return replace(self, bare=(), expressions=self.keys, na_action="drop")

    def witnesses(self, table: Table) -> list[np.ndarray]:
        """For each key, the position in the piece of the first row with each of its levels."""
        found = []
        for label, node in self.keys if len(table) else ():
            values = _values(label, node, table)
            codes, levels = pd.factorize(as_array(values))
            if len(levels) > MOST_LEVELS:
                raise _too_many_levels(label, values, len(levels))
            first = pd.Series(codes).drop_duplicates().index
            found.append(table.selected[first])
        return found


class _ColumnsOnly(Resolver):
    """The caller's vectors have no pieces, so they can only be constants."""

    def _has_rows(self, value: Any, dimensions: tuple[int, ...] = (1, 2)) -> bool:
        if hasattr(value, "__dask_graph__"):
            raise self.constant_term(self._text, [])
        return False

    def constant_term(self, text: str, value: Any) -> ValueError:
        if np.ndim(value) == 0:
            return super().constant_term(text, value)
        return ValueError(
            f"{text} takes its values from outside the Dask frame, and they cannot be matched to "
            "its partitions. Add them with data.assign(...), and name the column."
        )


def _orders(node: Node) -> bool:
    return isinstance(node, Call) and node.function in _ORDERING


def _unordered(node: Node) -> Node:
    """The same values, where a piece that lacks some of the levels can compute them."""
    if not isinstance(node, Call):
        return node
    if _orders(node):
        return _unordered(node.args[0])
    if node.function == "interaction":
        return replace(node, args=tuple(map(_unordered, node.args)))
    return node


def _values(label: str, node: Node, table: Table) -> Any:
    if isinstance(node, Column):
        return evaluate(node, table)
    with learning(label, table):
        return learn(node, table, Sample(slice(None), np.ones(len(table)))).values


def _learns(call: Call) -> bool:
    """Whether a built-in function or a step would take something from the rows."""
    if isinstance(call.function, Step) or call.function == SUMMARY:
        return True
    if not isinstance(call.function, str) or call.function not in LEARNERS:
        return False
    if call.function not in _SETTLED_BY:
        return True
    args, kwargs = arguments(call, [getattr(arg, "value", None) for arg in call.args])
    with computing(f"{call.function}()"):
        given = inspect.signature(LEARNERS[call.function]).bind(None, *args, **kwargs).arguments
    values: list[Any] = [given.get(name) for name in _SETTLED_BY[call.function]]
    if call.function == "poly":
        return not values[0]
    if call.function == "cut":
        return np.ndim(values[0]) == 0
    return "options" in given or any(value is None or value is True for value in values)


def _refusal(label: str, call: Call) -> ValueError:
    way_on = "Compute what it needs beforehand, and give that as a constant or a column."
    return ValueError(
        f"{label} learns from the rows, so on a Dask frame every fold would have to read them "
        f"again. {_WAYS_ON.get(str(call.function), way_on)} Or fit a sample in memory."
    )


def _too_many_levels(label: str, values: pd.Series, count: int) -> ValueError:
    fault = "" if values.dtype.kind in "fiu" else diagnosis.text_fault(values)
    fault = fault or (
        f"{label} has at least {count:,} levels, and on a Dask frame a factor may have "
        f"{MOST_LEVELS:,}, as each level is a column of every summary. Merge some of them."
    )
    return ValueError(f"{fault} If it is a label, leave it out, or name it in groups=.")
