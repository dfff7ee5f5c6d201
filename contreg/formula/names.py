"""What each name in an expression stands for: a column, a function, or the caller's value.

Python's parser reads the expression, but only after each column has been replaced by a
placeholder. So a column may be called anything, and its name is never taken for code.
"""

import ast
import builtins
import difflib
import fnmatch
import math
from collections.abc import Iterable
from copy import deepcopy
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula import diagnosis
from contreg.formula.columns import number_in
from contreg.formula.expression import Call, Column, Columns, Node, Value, apply, computing
from contreg.formula.functions import FUNCTIONS, LEARNERS, SUMMARIES
from contreg.formula.scope import Environment, UserFunction
from contreg.formula.syntax import TOKEN
from contreg.formula.table import Table

# As in R and DataFrame.query, & and | bind more loosely than comparisons.
_SPELLINGS = {"^": "**", "&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not "}
_SPELLINGS |= {".": "_dot_"}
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
_FACTORS = ("C", "factor", "as.factor")
_SETTINGS_FOLLOW = {*LEARNERS, *SUMMARIES, *_FACTORS, "savgol", ".isin", ".map"}


class Resolver:
    """Turn text into trees. `dot` holds the positions of the columns that `.` stands for."""

    def __init__(self, table: Table, env: Environment) -> None:
        self.table, self._env = table, env
        self.dot: list[int] = []
        self.removed: set[int] = set()
        self.width = len(table.names)

    def parse(self, text: str) -> ast.expr:
        tokens = TOKEN.findall(text)
        following, code = "", []
        for token in reversed(tokens):
            code.append(self._placeholder(token, following))
            following = following if token.isspace() else token
        try:
            return ast.parse("".join(reversed(code)).strip(), mode="eval").body
        except SyntaxError as error:
            raise ValueError(
                f"Cannot read {text!r}: {error.msg}. Join terms with +, and put a name that has "
                "spaces or signs in backticks."
            ) from None

    def _placeholder(self, token: str, following: str) -> str:
        if len(token) > 1 and token[0] == "`":
            return f" _column_{self.table.locate([token[1:-1]])[0]}"
        if token.isspace():
            return " "
        called = following == "("
        if not token[0].isidentifier() or following == "=":
            return _SPELLINGS.get(token, token)
        if called and (token in FUNCTIONS or token in SUMMARIES or token in _FACTORS):
            return "C" if token in _FACTORS else token
        parts = token.split(".")
        for count in range(len(parts) - called, 0, -1):
            if (j := self.table.position.get(".".join(parts[:count]))) is not None:
                return ".".join([f"_column_{j}", *parts[count:]])
        return token

    def selection(self, tree: ast.expr) -> list[int] | None:
        """Return the positions of the columns, if `tree` only picks columns."""
        if isinstance(tree, ast.Name) and tree.id == "_dot_":
            return self.dot
        if isinstance(tree, ast.Name) and tree.id.startswith("_column_"):
            return [int(tree.id.removeprefix("_column_"))]
        if isinstance(tree, ast.Name):  # A matrix in a dict.
            prefix = tree.id + "["
            return [j for j, name in enumerate(self.table.names) if name.startswith(prefix)] or None
        if isinstance(tree, ast.Call) and _path(tree.func) in ("cols", "Q") and not tree.keywords:
            args = [self.resolve(arg, setting=True) for arg in tree.args]
            given = [a.value if isinstance(a, Value) else getattr(a, "name", a) for a in args]
            if _path(tree.func) == "Q":
                return self.table.locate(list(map(str, given))).tolist()
            return self._cols(given)
        return None

    def _cols(self, given: list[Any]) -> list[int]:
        names = self.table.names[: self.width]
        if len(given) == 2:
            first, last = self.table.locate(list(map(str, given))).tolist()
            step = 1 if first <= last else -1
            return list(range(first, last + step, step))
        if len(given) == 1 and np.ndim(given[0]) == 1:
            return self.table.locate(list(map(str, given[0]))).tolist()
        if len(given) != 1:
            raise ValueError(
                'cols takes a pattern, a first and a last name, or a list: cols("nm*").'
            )
        pattern = str(given[0])
        matches = [pattern] if pattern in self.table.position else None
        matches = matches or [name for name in names if fnmatch.fnmatchcase(name, pattern)]
        if not matches:
            raise ValueError(f"cols({pattern!r}) matches none of {diagnosis.listed(names, 8)}.")
        return self.table.locate(matches).tolist()

    def resolve(self, tree: ast.expr, setting: bool = False, arithmetic: bool = False) -> Node:
        """Build a tree. A `setting` is never per row; `arithmetic` holds inside I()."""
        if (picked := self._picked(tree, arithmetic)) is not None:
            names = tuple(self.table.names[j] for j in picked)
            if not names:
                raise ValueError("No columns are left for `.` or cols() to stand for.")
            single = _path(tree).startswith("_column_") or _path(getattr(tree, "func", tree)) == "Q"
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

    def _picked(self, tree: ast.expr, arithmetic: bool) -> list[int] | None:
        """As `selection`, less the columns that the formula subtracts."""
        if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Sub) and not arithmetic:
            start: ast.expr = tree
            while isinstance(start, ast.BinOp):
                start = start.left
            if _path(start) != "_dot_":
                return None
            left, right = self._picked(tree.left, False), set(self.selection(tree.right) or ())
            return [j for j in left if j not in right] if left and right else None
        picked = self.selection(tree)
        if picked and len(picked) > 1 and self.removed:
            return [j for j in picked if j not in self.removed]
        return picked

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
        name, given = _path(tree.func), [*tree.args, *(keyword.value for keyword in tree.keywords)]
        function: str | UserFunction = name
        if name not in FUNCTIONS and name not in SUMMARIES and name != "C":
            if isinstance(tree.func, ast.Attribute) and self._is_data(_root(tree.func)):
                function, owner = _method(tree.func)
                given.insert(0, owner)
            elif isinstance(tree.func, ast.Attribute) and self._is_vector(_root(tree.func)):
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
        name = _path(tree)
        if isinstance(tree, ast.Name):
            options = (_CONTRASTS.get(name), _get(self._env, name), _DEFAULTS.get(name))
            if function := next((option for option in options if callable(option)), None):
                return function
            near = difflib.get_close_matches(name, [*FUNCTIONS, *SUMMARIES, *_FACTORS, "cols"], 1)
            hint = f"Did you mean {near[0]}?" if near else "Define it, or pass it in env=."
            raise ValueError(f"There is no function {name!r} for the formula to call. {hint}")
        return self._lookup(tree)

    def _lookup(self, tree: ast.expr) -> Any:
        if isinstance(tree, ast.Name):
            if tree.id in ("float", "int", "str", "bool"):
                return getattr(builtins, tree.id).__name__  # What astype takes, as plain data.
            for scope in (self._env, _CONTRASTS, _DEFAULTS):
                if (value := _get(scope, tree.id, ...)) is not ...:
                    return value
            raise diagnosis.no_such_column([tree.id], self.table)
        if isinstance(tree, ast.Attribute):
            root = _path(_root(tree))
            if root and root not in _DEFAULTS and _get(self._env, root) is None:
                raise diagnosis.no_such_column([_path(tree)], self.table)
            owner = self._lookup(tree.value)
            attribute = tree.attr
            if attribute.startswith("_column_"):
                attribute = self.table.names[int(attribute.removeprefix("_column_"))]
            with computing(ast.unparse(tree)):
                return getattr(owner, attribute)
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
        return Value(deepcopy(value))

    def constant_term(self, text: str, value: Any) -> ValueError:
        """Explain a term that does not depend on the data."""
        if number_in(text) is not None:
            return ValueError(f"{text} is a number. For a column of that name, write `{text}`.")
        if text.isidentifier() and np.ndim(value) == 0:
            return diagnosis.no_such_column([text], self.table)
        return ValueError(
            f"{text} is not a column, and does not have a value for each of the data's "
            f"{len(self.table.source_index):,} rows. Name columns bare or in backticks."
        )


def _get(scope: Any, name: str, default: Any = None) -> Any:
    try:
        return scope[name]
    except KeyError:
        return default


def _path(tree: ast.expr) -> str:
    """Return a dotted name such as np.log, or "" for any other expression."""
    if isinstance(tree, ast.Attribute):
        return (owner := _path(tree.value)) and f"{owner}.{tree.attr}"
    return tree.id if isinstance(tree, ast.Name) else ""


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
