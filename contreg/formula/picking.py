"""The columns in an expression: by name, in backticks, as `.`, or through cols().

Python's parser reads the expression, but only after each column has been replaced by a
placeholder. So a column may be called anything, and its name is never taken for code.
"""

import ast
import fnmatch
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from contreg.formula import diagnosis
from contreg.formula.functions import FUNCTIONS, SUMMARIES
from contreg.formula.syntax import TOKEN
from contreg.formula.table import Table

FACTORS = ("C", "factor", "as.factor")

# As in R and DataFrame.query, & and | bind more loosely than comparisons.
_SPELLINGS = {"^": "**", "&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not "}
_SPELLINGS |= {".": "_dot_"}


class Picker(ABC):
    """Parse text and find its columns, as positions in the table."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.width = len(table.names)  # Vectors from the caller's scope are appended later.
        self.dot: list[int] = []
        self.removed: set[int] = set()

    @abstractmethod
    def _constant(self, tree: ast.expr) -> Any:
        """Return the value of an expression that has no column in it."""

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
        if called and (token in FUNCTIONS or token in SUMMARIES or token in FACTORS):
            return "C" if token in FACTORS else token
        parts = token.split(".")
        for count in range(len(parts) - called, 0, -1):
            if (j := self.table.position.get(".".join(parts[:count]))) is not None:
                if not all(map(str.isidentifier, parts[count:])):
                    raise self.table.no_such_column([token])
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
        if isinstance(tree, ast.Call) and dotted(tree.func) in ("cols", "Q") and not tree.keywords:
            pairs = zip(tree.args, map(self.selection, tree.args), strict=True)
            given = [self.table.names[js[0]] if js else self._constant(a) for a, js in pairs]
            if dotted(tree.func) == "Q":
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

    def _picked(self, tree: ast.expr, arithmetic: bool) -> list[int] | None:
        """As `selection`, less the columns that the formula subtracts."""
        if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Sub) and not arithmetic:
            start: ast.expr = tree
            while isinstance(start, ast.BinOp):
                start = start.left
            if dotted(start) != "_dot_":
                return None
            left, right = self._picked(tree.left, False), set(self.selection(tree.right) or ())
            return [j for j in left if j not in right] if left and right else None
        picked = self.selection(tree)
        if picked and len(picked) > 1 and self.removed:
            return [j for j in picked if j not in self.removed]
        return picked


def dotted(tree: ast.expr) -> str:
    """Return a dotted name such as np.log, or "" for any other expression."""
    if isinstance(tree, ast.Attribute):
        return (owner := dotted(tree.value)) and f"{owner}.{tree.attr}"
    return tree.id if isinstance(tree, ast.Name) else ""
