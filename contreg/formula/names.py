"""What each name in an expression stands for: a column, a function, or the caller's value.

A column comes before a variable. A function in `env` comes before a built-in one, and that before
one in the caller's scope. The caller's values are copied at once, so that nothing later depends
on a scope that may have changed.
"""

import ast
import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from enum import Flag, auto
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula import calls
from contreg.formula.aggregates import SUMMARIES
from contreg.formula.columns import level_of, number_in
from contreg.formula.dialect import COLUMN, DOT, PRODUCT, SUM, dotted, operands, parse, sign_of
from contreg.formula.expression import computing
from contreg.formula.functions import FUNCTIONS, LEARNERS, SETTLERS
from contreg.formula.marks import MARKS
from contreg.formula.picking import Picker, is_one_column, starts_with_dot
from contreg.formula.scope import CallerScope, Environment, UserFunction
from contreg.formula.steps import Step, clone, is_step
from contreg.formula.table import Table
from contreg.formula.tree import BARE_PLUS, Call, Column, Columns, Node, Value, depth_of
from contreg.hints import did_you_mean

_SIGNS: dict[type, str] = {
    ast.Pow: "**", ast.USub: "negative", ast.UAdd: "I", ast.Not: "not", ast.Invert: "not",
    ast.And: "and", ast.Or: "or", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Eq: "==", ast.NotEq: "!=", ast.In: "%in%", ast.NotIn: "%in%",
}  # fmt: skip
_CONTRASTS = {
    name: getattr(patsy, name) for name in ("Treatment", "Sum", "Helmert", "Poly", "Diff")
}
_DEFAULTS = {"np": np, "pd": pd, "pi": math.pi, "Inf": math.inf, "NA": math.nan}
_DEFAULTS |= {"TRUE": True, "T": True, "FALSE": False, "F": False}
_DEFAULTS |= {"c": calls.combine, "range": range, "list": list, "len": len}
_BUILT_IN = {*FUNCTIONS, *SUMMARIES, "C"}
_SETTINGS_FOLLOW = {*LEARNERS, *SUMMARIES, *SETTLERS, "C", ".isin", ".map"}
_DEEPEST = 100  # Saving, pickling and copying a tree all recurse.


class Within(Flag):
    """Where an expression stands, which decides how it is read."""

    TERM = 0
    SETTING = auto()  # A vector is a constant, even if it has as many entries as there are rows.
    ARITHMETIC = auto()  # Inside I(), + and - never join or remove columns.


@contextmanager
def not_too_deep() -> Iterator[None]:
    """Explain what Python's parser, patsy's or a `Resolver` means by a RecursionError."""
    try:
        yield
    except RecursionError:
        raise ValueError(
            f"The formula is nested too deeply: about {_DEEPEST} levels of calls or operators can "
            "be read. Use cols() and rowSums() for many columns, or add a column to the data."
        ) from None


class Resolver(Picker):
    """Turn text into trees."""

    def __init__(self, table: Table, env: Environment) -> None:
        super().__init__(table)
        self._env = env
        self.origins: dict[str, str] = {}  # The name that each borrowed Series had.
        self.notes: dict[str, str] = {}  # A warning for each name that may be misread.
        self._text = ""  # What is being read, for messages.

    def parse(self, text: str) -> ast.expr:
        self._text = text
        return parse(text, self.table, _BUILT_IN)

    def resolve(self, tree: ast.expr) -> Node:
        node = self._node(tree, Within.TERM)
        if depth_of(node) > _DEEPEST:
            raise RecursionError
        return node

    def _node(self, tree: ast.expr, within: Within, is_operand: bool = False) -> Node:
        picked = self.selection(tree)
        may_join = sign_of(tree) in SUM and Within.ARITHMETIC not in within
        if may_join:
            picked = self.combination(tree)
        if picked is not None:
            names = tuple(map(self.table.names.__getitem__, picked))
            if not names:
                raise ValueError("No columns are left for `.` or cols() to stand for.")
            return Column(names[0]) if is_one_column(tree) else Columns(names)
        if isinstance(tree, ast.Constant):
            return Value(tree.value)
        if isinstance(tree, (ast.List, ast.Tuple, ast.Set)):
            return Value([self._constant(item) for item in tree.elts])
        if isinstance(tree, ast.Dict):
            pairs = zip(tree.keys, tree.values, strict=True)
            return Value({self._constant(k): self._constant(v) for k, v in pairs if k})
        if isinstance(tree, ast.Call):
            return self._call(tree, within)
        if isinstance(tree, ast.Attribute) and self._is_data(_root(tree)):
            return self._call(ast.Call(tree, [], []), within)
        if isinstance(tree, (ast.Name, ast.Attribute, ast.Subscript)):
            return self._borrow(tree, self._lookup(tree), within)
        return self._operation(tree, within, may_join and not is_operand)

    def _operand(self, sign: str, tree: ast.expr, within: Within) -> Node:
        """Read what follows an operator. In (cols(a) + cols(b)) / 2, the sum is of numbers."""
        if sign == "%in%":
            within |= Within.SETTING
        if sign_of(tree) in SUM and not starts_with_dot(tree):
            return self._operation(tree, within)
        return self._node(tree, within, is_operand=True)

    def _operation(self, tree: ast.expr, within: Within, may_join: bool = False) -> Node:
        if sign := sign_of(tree):
            parts = operands(tree, SUM if sign in SUM else PRODUCT)
            if any(sign == "@" for sign, _ in parts):
                raise self._unsupported("matrix product")
            chain = [(sign, self._operand(sign, part, within)) for sign, part in parts]
            for i, (before, node) in enumerate(chain):
                if may_join and before == "+" and not isinstance(node, Value):
                    chain[i] = BARE_PLUS, node
            return calls.sum_of(chain) if sign in SUM else calls.product_of(chain, self.table)
        if isinstance(tree, ast.Compare):
            pairs = zip(tree.ops, [tree.left, *tree.comparators], tree.comparators, strict=False)
            return calls.joined("and", [self._comparison(*pair, within) for pair in pairs])
        if isinstance(tree, ast.UnaryOp):
            return calls.folded(
                Call(self._sign(tree.op), (self._operand("", tree.operand, within),))
            )
        if isinstance(tree, (ast.BinOp, ast.BoolOp)):
            sides = tree.values if isinstance(tree, ast.BoolOp) else [tree.left, tree.right]
            return calls.joined(
                self._sign(tree.op), [self._operand("", side, within) for side in sides]
            )
        raise self._unsupported("expression of this kind")

    def _sign(self, op: ast.AST) -> str:
        if type(op) not in _SIGNS:
            raise self._unsupported("operator of this kind")
        return _SIGNS[type(op)]

    def _unsupported(self, what: str) -> ValueError:
        return ValueError(
            f"Cannot compute {self._text}: a formula holds arithmetic, comparisons and calls, and "
            f"no {what}. Move it into a function of your own, or into a column of the data."
        )

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr, within: Within) -> Node:
        sign = self._sign(op)
        sides = [self._operand("", left, within), self._operand(sign, right, within)]
        node = calls.in_own_precision(calls.joined(sign, sides), self.table)
        return calls.folded(Call("not", (node,))) if isinstance(op, ast.NotIn) else node

    def _call(self, tree: ast.Call, within: Within) -> Node:
        name, given = dotted(tree.func), [*tree.args, *(keyword.value for keyword in tree.keywords)]
        function: str | UserFunction | Step = name
        if name not in _BUILT_IN or self._overridden(name):
            root = _root(tree.func)
            if isinstance(tree.func, ast.Attribute) and (
                self._is_data(root) or self._is_vector(root)
            ):
                function, owner = _method(tree.func)
                given.insert(0, owner)
            else:
                function = _borrowed(name or ast.unparse(tree.func), self._function(tree.func))
        first = within | Within.ARITHMETIC if function == "I" else within
        takes_settings = isinstance(function, str) and function in _SETTINGS_FOLLOW
        later = first | Within.SETTING if takes_settings else first
        args = tuple(self._node(arg, later if i else first) for i, arg in enumerate(given))
        node = calls.call_of(function, args, tuple(str(keyword.arg) for keyword in tree.keywords))
        if isinstance(node, Value) and node.labels is None:
            return self._borrow(tree, node.value, within)
        return calls.in_own_precision(node, self.table)

    def _overridden(self, name: str) -> bool:
        """Whether `env` has a function of the user's own under a built-in name."""
        if isinstance(self._env, CallerScope):
            if is_step(own := _get(self._env, name)) and not isinstance(own, type):
                self.notes[name] = (
                    f"{name}() in the formula is the built-in function, and not the "
                    f"{type(own).__name__} that you have named {name}. To use yours, pass "
                    f"env={{{name!r}: {name}}}, or give it another name."
                )
            return False
        root, _, attribute = name.partition(".")
        own = _get(self._env, root)
        if attribute:
            return own is not None and own is not np and hasattr(own, attribute)
        # env=globals() may well have the function cr, or patsy's own bs.
        package = str(getattr(own, "__module__", "")).partition(".")[0]
        same = package in ("contreg", "patsy") or own is getattr(np, name, None)
        return (callable(own) or is_step(own)) and not same

    def is_offered(self, name: str) -> bool:
        """Whether the user has a function or a step of this name, in `env` or in scope."""
        own = _get(self._env, name)
        return callable(own) or is_step(own)

    def _is_data(self, root: ast.expr) -> bool:
        if isinstance(root, ast.Name):
            return root.id.startswith((COLUMN, DOT))
        return not isinstance(self._node(root, Within.SETTING), Value)

    def _is_vector(self, root: ast.expr) -> bool:
        return isinstance(root, ast.Name) and self._has_rows(_get(self._env, root.id), (1,))

    def _has_rows(self, value: Any, dimensions: tuple[int, ...] = (1, 2)) -> bool:
        if not isinstance(value, (list, tuple, range)) and not hasattr(value, "shape"):
            return False
        index = self.table.source_index
        if isinstance(value, pd.Series) and not value.index.equals(index):
            if len(value) > len(index):
                return bool(index.isin(value.index).all())
            if all(self.table.find(str(label)) is not None for label in value.index):
                return False  # It has a value for each column, which may be as many.
        return np.ndim(value) in dimensions and len(value) == len(index)

    def _constant(self, tree: ast.expr) -> Any:
        node = self._node(tree, Within.SETTING)
        if not isinstance(node, Value):
            raise ValueError(
                'A list in a formula holds constants. For columns, use cols(["a", "b"]).'
            )
        return node.value

    def _function(self, tree: ast.expr) -> Any:
        if not isinstance(tree, ast.Name):
            return self._lookup(tree)
        name = tree.id
        own = _get(self._env, name)
        options = [_CONTRASTS.get(name), own, _DEFAULTS.get(name)]
        for option in options if isinstance(self._env, CallerScope) else [own, *options]:
            if callable(option) or is_step(option):
                return option
        if name in MARKS:
            raise ValueError(
                f"{name}() marks whole terms on the right of the ~, so it must be the outermost "
                f"call, as in y ~ {name}(log(x)) + z."
            )
        hint = did_you_mean(name, [*filter(str.isidentifier, _BUILT_IN), "cols", *MARKS])
        hint = hint or " Define it, or pass it in env=."
        raise ValueError(f"There is no function {name!r} for the formula to call.{hint}")

    def _lookup(self, tree: ast.expr) -> Any:
        if isinstance(tree, ast.Name):
            if tree.id in ("float", "int", "str", "bool"):
                return tree.id  # What astype takes, as plain data.
            for scope in (self._env, _CONTRASTS, _DEFAULTS):
                if (value := _get(scope, tree.id, ...)) is not ...:
                    return value
            raise self.table.no_such_column([tree.id])
        if isinstance(tree, ast.Attribute):
            root = dotted(_root(tree))
            if root and root not in _DEFAULTS and _get(self._env, root) is None:
                raise self.table.no_such_column([dotted(tree)])
            owner = self._lookup(tree.value)
            with computing(ast.unparse(tree)):
                return getattr(owner, tree.attr)
        if isinstance(tree, ast.Subscript) and not self._is_data(tree.value):
            owner, key = self._lookup(tree.value), self._key(tree.slice)
            with computing(ast.unparse(tree)):
                return owner[key]
        if isinstance(tree, ast.Subscript):
            raise self._unsupported("indexing of a column")
        return self._constant(tree)

    def _key(self, tree: ast.expr) -> Any:
        if isinstance(tree, ast.Tuple):
            return tuple(map(self._key, tree.elts))
        if isinstance(tree, ast.Slice):
            return slice(*(p and self._constant(p) for p in (tree.lower, tree.upper, tree.step)))
        return self._constant(tree)

    def _borrow(self, tree: ast.expr, value: Any, within: Within) -> Node:
        """Take a value from the caller: a vector becomes a column, anything else is copied."""
        if Within.SETTING not in within and self._has_rows(value):
            name = ast.unparse(tree)
            self.table, names = self.table.with_column(name, value)
            if isinstance(value, pd.Series):
                self.origins[name] = str(value.name)
            return Column(name) if names == [name] else Columns(tuple(names))
        if is_step(value):
            return Value(value)  # One that is made in the formula, and called next.
        if callable(value):
            is_contrast = value in _CONTRASTS.values()
            return Value(value if is_contrast else UserFunction(ast.unparse(tree), value))
        # An index that only counts from 0 is no set of labels.
        if isinstance(value, pd.Series) and not value.index.equals(pd.RangeIndex(len(value))):
            return Value(np.array(value), tuple(map(level_of, value.index)))
        if isinstance(value, (pd.Series, pd.DataFrame, pd.Index, range)):
            return Value(np.array(value))
        # patsy's contrasts refuse to be copied, and only their matrices are kept.
        return Value(value if type(value).__module__ == "patsy.contrasts" else deepcopy(value))

    def constant_term(self, text: str, value: Any) -> ValueError:
        """Explain a term that does not depend on the data."""
        if number_in(text) is not None:
            return ValueError(f"{text} is a number. For a column of that name, write `{text}`.")
        if text.isidentifier() and np.ndim(value) == 0:
            return self.table.no_such_column([text])
        return ValueError(
            f"{text} is not a column, and does not have a value for each of the data's "
            f"{len(self.table.source_index):,} rows. Name columns bare or in backticks, and "
            "put a condition inside I()."
        )


def _borrowed(name: str, code: Any) -> UserFunction | Step:
    if is_step(code) and not isinstance(code, type):
        return Step(name, clone(code))
    return UserFunction(name, code)


def _get(scope: Any, name: str, default: Any = None) -> Any:
    try:
        return scope[name]
    except KeyError:
        return default


def _root(tree: ast.expr) -> ast.expr:
    return _root(tree.value) if isinstance(tree, ast.Attribute) else tree


def _method(tree: ast.Attribute) -> tuple[str, ast.expr]:
    name, owner = f".{tree.attr}", tree.value
    if isinstance(owner, ast.Attribute) and owner.attr in ("str", "dt"):
        name, owner = f".{owner.attr}{name}", owner.value
    if name not in _BUILT_IN:
        raise ValueError(
            f"A formula cannot use {name} on a column, since it could not be replayed row by "
            "row on new data. Add the result to the data as a column."
        )
    return name, owner
