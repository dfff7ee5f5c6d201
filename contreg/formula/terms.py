"""A formula read against the columns of the data, before any value is looked at."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from contreg.formula import diagnosis
from contreg.formula.expression import Call, Column, Columns, Node, Value, columns_in, walk
from contreg.formula.names import Resolver
from contreg.formula.syntax import TOKEN, Parser, Term, sides


@dataclass(frozen=True)
class Side:
    """Terms whose factors are positions of columns or, if negative, keys of `expressions`."""

    terms: list[Term]
    expressions: dict[int, tuple[str, Node]]
    bare: np.ndarray  # The columns that are factors as they stand,
    used: np.ndarray  # and these together with the columns inside expressions.


@dataclass(frozen=True)
class Formula:
    left: Side
    right: Side
    intercept: bool
    named: set[int]  # Columns that the user wrote out, as against those that `.` brought in.


def interpret(text: str, resolver: Resolver, reserved: Iterable[int]) -> Formula:
    """Expand a formula. The `reserved` columns have other roles, and are not part of `.`."""
    left_text, right_text = sides(text)
    table, width = resolver.table, len(resolver.table.names)
    left = _responses(left_text, resolver)
    unnamed = _unnamed(table.names)
    blank = [j for j in unnamed if table.column(j).isna().all()]
    in_dot = np.ones(len(table.names), dtype=bool)
    in_dot[[*left.used, *reserved, *blank, *range(width, len(in_dot))]] = False
    resolver.dot = np.flatnonzero(in_dot[: resolver.width]).tolist()

    operands = _Operands(resolver)
    parser = Parser(right_text, operands.factors, len(table))
    total = parser.parse()
    # I(after - before) ~ before is a fair model; log(y) ~ y is not.
    alone = (columns_in(node) for _, node in left.expressions.values())
    own = {*left.bare.tolist(), *(table.position[c[0]] for c in alone if len(set(c)) == 1)}
    for j in own:
        total.terms.pop((j,), None)
    resolver.removed = parser.removed | own
    right = operands.side(list(total.terms.values()))
    for j in own.intersection(right.used.tolist()):
        raise ValueError(
            f"The response {table.names[j]!r} is also part of a predictor, so the model would "
            "predict it from itself. Remove it from the right of the ~."
        )
    for j in set(unnamed).intersection(right.used.tolist() if unnamed else ()) - operands.named:
        raise ValueError(
            f"Column {table.names[j]!r} had no heading in its file, and may be a saved index. "
            f"Read the file with index_col={j}, give the column a name, or write "
            f"- {diagnosis.quoted(table.names[j])} in the formula."
        )
    return Formula(left, right, total.intercept is not False, operands.named)


def _unnamed(names: list[str]) -> list[int]:
    """Return the positions of the columns that had no heading in their file."""
    if all(names) and "Unnamed: " not in "".join(names):
        return []
    return [j for j, name in enumerate(names) if not name or name.startswith("Unnamed: ")]


def _label(text: str) -> str:
    """Return an operand as it was typed, without backticks and line breaks."""
    tokens = TOKEN.findall(text)
    return "".join(" " if t.isspace() else t[1:-1] if t[0] == "`" else t for t in tokens)


class _Operands:
    """Number the operands of one side."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._numbers: dict[str, int] = {}
        self._trees: dict[int, tuple[str, ast.expr]] = {}
        self.named: set[int] = set()

    def factors(self, text: str) -> list[int]:
        resolver, table = self._resolver, self._resolver.table
        if text == ".":
            return resolver.dot
        if text.isidentifier() and text in table.position:
            picked: list[int] | None = [table.position[text]]
        else:
            tree = resolver.parse(text)
            picked = resolver.selection(tree)
        if picked is None:
            # Resolved now so that a misspelt name is an error even in a term that is removed.
            node = resolver.resolve(tree)
            if isinstance(node, Value):
                raise resolver.constant_term(text, node.value)
            if isinstance(node, Call):
                number = self._numbers.setdefault(ast.dump(tree), -1 - len(self._numbers))
                self._trees.setdefault(number, (_label(text), tree))
                return [number]
            picked = table.locate(columns_in(node)).tolist()
        if len(picked) == 1:
            self.named.update(picked)
        return picked

    def side(self, terms: list[Term]) -> Side:
        factors = np.fromiter(chain.from_iterable(terms), dtype=np.intp)
        expressions = {
            f: (self._trees[f][0], self._resolver.resolve(self._trees[f][1]))
            for f in np.unique(factors[factors < 0]).tolist()[::-1]
        }
        table = self._resolver.table
        nodes = [node for _, node in expressions.values()]
        single = [n.name for node in nodes for n in walk(node) if isinstance(n, Column)]
        self.named.update(table.locate(single).tolist())
        mask = np.zeros(len(table.names), dtype=bool)
        mask[factors[factors >= 0]] = True
        bare = np.flatnonzero(mask)
        mask[table.locate(columns_in(*nodes))] = True
        return Side(terms, expressions, bare, np.flatnonzero(mask))


def _responses(text: str, resolver: Resolver) -> Side:
    operands, factors = _Operands(resolver), []
    if text == ".":
        raise ValueError("`.` cannot be the response. Name the columns, as in cbind(y1, y2) ~ .")
    for part in _bound(text):
        if not part.isidentifier() and isinstance(tree := resolver.parse(part), ast.BinOp):
            node = resolver.resolve(tree)
            if part == text and (isinstance(node, Columns) or len(set(columns_in(node))) > 1):
                raise ValueError(
                    f"The response {text} is ambiguous. For several responses write "
                    f"cbind(y1, y2), and for one that is computed, I({text})."
                )
        factors += operands.factors(part)
    return operands.side(list(zip(dict.fromkeys(factors))))


def _bound(text: str) -> list[str]:
    """Return the arguments of cbind(...), or any other text alone."""
    tokens = TOKEN.findall(text)
    if [token for token in tokens if not token.isspace()][:2] != ["cbind", "("]:
        return [text]
    parts, depth = [""], 0
    for token in tokens[tokens.index("(") + 1 : -1]:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0:
            return [text]
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts] if tokens[-1] == ")" else [text]
