"""What each name in an expression stands for: a column, a function, or the caller's value.

A column comes before a variable, and a formula function before the caller's own. The caller's
values are copied at once, so that nothing later depends on a scope that may have changed.
"""

import ast
import math
from collections.abc import Iterable
from copy import deepcopy
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula.columns import number_in
from contreg.formula.expression import Call, Column, Columns, Node, Value, apply, computing
from contreg.formula.functions import FUNCTIONS, LEARNERS, SUMMARIES
from contreg.formula.picking import FACTORS, Picker, dotted
from contreg.formula.scope import Environment, UserFunction
from contreg.formula.table import Table
from contreg.hints import did_you_mean

_SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Mod: "%",
    ast.FloorDiv: "//", ast.USub: "negative", ast.UAdd: "I", ast.Not: "not", ast.Invert: "not",
    ast.And: "and", ast.Or: "or", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Eq: "==", ast.NotEq: "!=", ast.In: ".isin",
}  # fmt: skip
_CONTRASTS = {
    name: getattr(patsy, name) for name in ("Treatment", "Sum", "Helmert", "Poly", "Diff")
}
_DEFAULTS = {"np": np, "pd": pd, "pi": math.pi, "TRUE": True, "FALSE": False}
_DEFAULTS |= {"c": lambda *items: list(items), "range": range, "list": list, "len": len}
_SETTINGS_FOLLOW = {*LEARNERS, *SUMMARIES, *FACTORS, "savgol", ".isin", ".map"}


class Resolver(Picker):
    """Turn parsed text into trees."""

    def __init__(self, table: Table, env: Environment) -> None:
        super().__init__(table)
        self._env = env

    def resolve(self, tree: ast.expr, setting: bool = False, arithmetic: bool = False) -> Node:
        """Build a tree. A `setting` is never per row; `arithmetic` holds inside I()."""
        if (picked := self._picked(tree, arithmetic)) is not None:
            names = tuple(self.table.names[j] for j in picked)
            if not names:
                raise ValueError("No columns are left for `.` or cols() to stand for.")
            single = (
                dotted(tree).startswith("_column_") or dotted(getattr(tree, "func", tree)) == "Q"
            )
            return Column(names[0]) if single else Columns(names)
        if isinstance(tree, ast.Constant):
            return Value(tree.value)
        if isinstance(tree, (ast.List, ast.Tuple, ast.Set)):
            return Value([self._constant(item) for item in tree.elts])
        if isinstance(tree, ast.Dict):
            pairs = zip(tree.keys, tree.values, strict=True)
            return Value({self._constant(k): self._constant(v) for k, v in pairs if k})
        if isinstance(tree, ast.Call):
            return self._call(tree, setting, arithmetic)
        if isinstance(tree, ast.Attribute) and self._is_data(_root(tree)):
            return self._call(ast.Call(tree, [], []), setting, arithmetic)
        if isinstance(tree, (ast.Name, ast.Attribute, ast.Subscript)):
            return self._borrow(tree, self._lookup(tree), setting)
        return self._operation(tree, setting, arithmetic)

    def _operation(self, tree: ast.expr, setting: bool, arithmetic: bool) -> Node:
        def combine(sign: ast.AST, *operands: ast.expr) -> Node:
            if isinstance(sign, ast.NotIn):
                return _folded(Call("not", (combine(ast.In(), *operands),)))
            if type(sign) not in _SIGNS:
                raise _unsupported(tree)
            args = [self.resolve(operands[0], setting, arithmetic)]
            args += [
                self.resolve(o, setting or type(sign) is ast.In, arithmetic) for o in operands[1:]
            ]
            return _joined(_SIGNS[type(sign)], args)

        if isinstance(tree, ast.UnaryOp):
            return combine(tree.op, tree.operand)
        if isinstance(tree, ast.BinOp):
            return combine(tree.op, tree.left, tree.right)
        if isinstance(tree, ast.BoolOp):
            return combine(tree.op, *tree.values)
        if isinstance(tree, ast.Compare):
            lefts = [tree.left, *tree.comparators]
            return _joined("and", list(map(combine, tree.ops, lefts, tree.comparators)))
        raise _unsupported(tree)

    def _call(self, tree: ast.Call, setting: bool, arithmetic: bool) -> Node:
        name, given = dotted(tree.func), [*tree.args, *(keyword.value for keyword in tree.keywords)]
        function: str | UserFunction = name
        if name not in FUNCTIONS and name not in SUMMARIES and name != "C":
            root = _root(tree.func)
            if isinstance(tree.func, ast.Attribute) and (
                self._is_data(root) or self._is_vector(root)
            ):
                function, owner = _method(tree.func)
                given.insert(0, owner)
            else:
                function = UserFunction(name, self._function(tree.func))
        settings = function in _SETTINGS_FOLLOW
        args = tuple(
            self.resolve(arg, setting or (settings and i > 0), arithmetic or name == "I")
            for i, arg in enumerate(given)
        )
        call = Call(function, args, tuple(str(keyword.arg) for keyword in tree.keywords))
        node = _folded(call)
        return self._borrow(tree, node.value, setting) if isinstance(node, Value) else node

    def _is_data(self, root: ast.expr) -> bool:
        if isinstance(root, ast.Name):
            return root.id.startswith(("_column_", "_dot_"))
        return not isinstance(self.resolve(root, setting=True), Value)

    def _is_vector(self, root: ast.expr) -> bool:
        return isinstance(root, ast.Name) and self._has_rows(_get(self._env, root.id), (1,))

    def _has_rows(self, value: Any, dimensions: tuple[int, ...] = (1, 2)) -> bool:
        if not isinstance(value, (list, tuple, range)) and not hasattr(value, "shape"):
            return False
        index = self.table.source_index
        if isinstance(value, pd.Series) and len(value) > len(index):
            return bool(index.isin(value.index).all())
        return np.ndim(value) in dimensions and len(value) == len(index)

    def _constant(self, tree: ast.expr) -> Any:
        node = self.resolve(tree, setting=True)
        if not isinstance(node, Value):
            raise ValueError(
                'A list in a formula holds constants. For columns, use cols(["a", "b"]).'
            )
        return node.value

    def _function(self, tree: ast.expr) -> Any:
        name = dotted(tree)
        if isinstance(tree, ast.Name):
            options = (_CONTRASTS.get(name), _get(self._env, name), _DEFAULTS.get(name))
            if function := next((option for option in options if callable(option)), None):
                return function
            hint = did_you_mean(name, [*FUNCTIONS, *SUMMARIES, *FACTORS, "cols"])
            hint = hint or " Define it, or pass it in env=."
            raise ValueError(f"There is no function {name!r} for the formula to call.{hint}")
        return self._lookup(tree)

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
            raise _unsupported(tree)
        return self._constant(tree)

    def _key(self, tree: ast.expr) -> Any:
        if isinstance(tree, ast.Tuple):
            return tuple(map(self._key, tree.elts))
        if isinstance(tree, ast.Slice):
            return slice(*(p and self._constant(p) for p in (tree.lower, tree.upper, tree.step)))
        return self._constant(tree)

    def _borrow(self, tree: ast.expr, value: Any, setting: bool) -> Node:
        """Take a value from the caller: a vector becomes a column, anything else is copied."""
        name = ast.unparse(tree)
        if not setting and self._has_rows(value):
            names = self.table.add(name, value)
            return Column(name) if names == [name] else Columns(tuple(names))
        if callable(value):
            return Value(value if value in _CONTRASTS.values() else UserFunction(name, value))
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
            f"{len(self.table.source_index):,} rows. Name columns bare or in backticks."
        )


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
    if name not in FUNCTIONS and name not in SUMMARIES:
        raise ValueError(
            f"A formula cannot use {name} on a column, since it could not be replayed row by "
            "row on new data. Add the result to the data as a column."
        )
    return name, owner


def _folded(call: Call) -> Node:
    """Compute at once a call that involves no column."""
    values = [arg.value for arg in call.args if isinstance(arg, Value)]
    if len(values) < len(call.args):
        return call
    name = call.function if isinstance(call.function, str) else call.function.name
    with computing(f"{name}() of constants"):
        if call.function in SUMMARIES:
            x = np.asarray(values[0], dtype=float)
            return Value(SUMMARIES[name](x, np.ones(len(x)), *values[1:]))
        if name in LEARNERS or name == "C":
            raise ValueError("it needs a column, named bare or in backticks")
        return Value(apply(call, values))


def _joined(sign: str, args: Iterable[Node]) -> Node:
    first, *others = args
    if not others and sign != "and":
        return _folded(Call(sign, (first,)))
    return reduce(lambda left, right: _folded(Call(sign, (left, right))), others, first)


def _unsupported(tree: ast.expr) -> ValueError:
    return ValueError(
        f"A formula holds arithmetic, comparisons and calls, and no {type(tree).__name__} of "
        "this kind. Move it into a function of your own, or into a column of the data."
    )
