"""A formula read against the columns of the data, before any term is computed."""

import ast
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from contreg.formula import diagnosis
from contreg.formula.algebra import Term, expand
from contreg.formula.dialect import fingerprint
from contreg.formula.marks import NO_MARKS, Marks, argument_of, offset_arguments, without_unshrunk
from contreg.formula.names import Resolver
from contreg.formula.syntax import bound_columns, label_of, sides
from contreg.formula.table import Table
from contreg.formula.tree import Call, Column, Columns, Node, Value, columns_in, walk


@dataclass(frozen=True)
class Side:
    """Terms whose factors are positions of columns or, if negative, keys of `expressions`."""

    terms: list[Term]
    expressions: dict[int, tuple[str, Node]]
    bare: np.ndarray  # The columns that are factors as they stand,
    used: np.ndarray  # and these together with the columns inside expressions.
    marks: Marks = NO_MARKS


@dataclass(frozen=True)
class Formula:
    left: Side
    right: Side
    intercept: bool
    named: set[int]  # Columns that the user wrote out, as against those that `.` brought in.


def interpret(text: str, resolver: Resolver, reserved: Iterable[int]) -> Formula:
    """Expand a formula. The `reserved` columns have other roles, and are not part of `.`."""
    left_text, right_text = sides(text)
    left = _responses(left_text, resolver)
    unnamed = _unnamed(resolver.table.names)
    blank = [j for j in unnamed if resolver.table.column(j).isna().all()]
    in_dot = np.ones(len(resolver.table.names), dtype=bool)
    in_dot[[*_with_copies(left.used.tolist(), resolver), *reserved, *blank]] = False
    in_dot[_namesakes(left, resolver)] = False
    in_dot[_offset_columns(right_text, resolver)] = False
    resolver.dot = np.flatnonzero(in_dot[: resolver.width]).tolist()

    operands = _Operands(resolver)
    terms, intercept, marks = _right_side(right_text, operands, len(resolver.table))
    own = _with_copies(_own_columns(left, resolver.table), resolver)
    if not own.isdisjoint(chain.from_iterable(operands.picked)):
        terms = [term for term in terms if len(term) > 1 or term[0] not in own]
    # In snv(.) + unshrunk(dose), the dose is no channel of the spectrum.
    set_aside = {f for term in marks.unshrunk for f in term if f >= 0}
    resolver.left_out = own | set_aside | operands.only_subtracted(terms)
    right = replace(operands.side(terms), marks=marks)
    resolver.left_out = set()

    table = resolver.table
    if leaked := own.intersection(right.used.tolist()):
        raise ValueError(
            f"The response {table.names[min(leaked)]!r} is also part of a predictor, so the model "
            "would predict it from itself. Remove it from the right of the ~."
        )
    if unnamed and (headless := set(unnamed).intersection(right.used.tolist()) - operands.named):
        j = min(headless)
        raise diagnosis.no_heading(table.column(j), table.names[:j])
    return Formula(left, right, intercept, operands.named)


def _right_side(text: str, operands: "_Operands", rows: int) -> tuple[list[Term], bool, Marks]:
    """Return the terms, whether there is an intercept, and which terms are marked."""
    text, insides = without_unshrunk(text)
    terms, intercept = expand(text, operands.factors, rows)
    unshrunk: set[frozenset[int]] = set()
    for inside, is_subtracted in insides:
        marked, keeps_intercept = expand(inside, operands.factors, rows)
        change = unshrunk.difference_update if is_subtracted else unshrunk.update
        change(map(frozenset, marked))
        intercept &= keeps_intercept
    for term in terms if operands.offsets else ():
        if len(term) > 1 and not operands.offsets.isdisjoint(term):
            raise ValueError(
                "An offset has slope 1, so it cannot be part of an interaction. Add it to the "
                "other terms with +, or put the product inside: offset(a * b)."
            )
    return terms, intercept, Marks(frozenset(unshrunk), frozenset(operands.offsets))


def _offset_columns(text: str, resolver: Resolver) -> list[int]:
    """Return the columns that are offsets as they stand. A slope of their own would undo that."""
    if resolver.is_offered("offset"):
        return []
    picked = (resolver.selection(resolver.parse(inside)) for inside in offset_arguments(text))
    return [j for columns in picked for j in columns or ()]


def _own_columns(left: Side, table: Table) -> list[int]:
    """Return the columns that are a response. I(after - before) ~ before is a fair model."""
    inputs = (set(columns_in(node)) for _, node in left.expressions.values())
    alone = [name for names in inputs if len(names) == 1 for name in names]
    return [*left.bare.tolist(), *table.locate(alone).tolist()]


def _with_copies(responses: list[int], resolver: Resolver) -> set[int]:
    """Add the other names that the responses have: in `d.y ~ .`, the column y is one."""
    table, found = resolver.table, set(responses)
    if len(table.names) == resolver.width:
        return found
    for j in responses:
        borrowed = j >= resolver.width
        candidates = np.arange(0 if borrowed else resolver.width, len(table.names))
        found.update(table.equal_to(j, candidates))
    return found


def _namesakes(left: Side, resolver: Resolver) -> list[int]:
    """Return the columns whose name a borrowed response has, as np.log(d.y) has that of y.

    That is no proof of a leak, since d.y.shift(-1) has the name too. So only `.` heeds it.
    """
    table = resolver.table
    origins = (resolver.origins.get(table.names[j]) for j in left.used.tolist())
    return [table.position[name] for name in origins if name in table.position]


def _unnamed(names: list[str]) -> list[int]:
    """Return the positions of the columns that had no heading in their file."""
    if all(names) and "Unnamed: " not in "".join(names):
        return []
    return [j for j, name in enumerate(names) if diagnosis.is_unnamed(name)]


class _Operands:
    """Number the operands of one side."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._numbers: dict[str, int] = {}
        self._trees: dict[int, tuple[str, ast.expr, Node]] = {}
        self.picked: list[list[int]] = []  # The columns of each operand that is not computed.
        self.named: set[int] = set()
        self.offsets: set[int] = set()

    def factors(self, text: str) -> list[int]:
        resolver = self._resolver
        # A baseline correction of the user's own may well go by this name.
        if (inside := argument_of("offset", text)) and not resolver.is_offered("offset"):
            return [self._offset(text, inside)]
        if text == ".":
            picked = resolver.dot
        elif text.isidentifier() and text in resolver.table.position:
            picked = [resolver.table.position[text]]
        elif (selected := resolver.selection(tree := resolver.parse(text))) is not None:
            picked = selected
        else:
            # Resolved now so that a misspelt name is an error even in a term that is removed.
            node = resolver.resolve(tree)
            if isinstance(node, Value):
                raise resolver.constant_term(text, node.value)
            if isinstance(node, Call):
                return [self._number(fingerprint(tree), text, tree, node)]
            picked = resolver.table.locate(columns_in(node)).tolist()
        if len(picked) == 1 and text != ".":
            self.named.update(picked)
        self.picked.append(picked)
        return picked

    def _number(self, key: str, text: str, tree: ast.expr, node: Node) -> int:
        number = self._numbers.setdefault(key, -1 - len(self._numbers))
        self._trees.setdefault(number, (label_of(text), tree, node))
        return number

    def _offset(self, text: str, inside: str) -> int:
        """As in I(), + and * are arithmetic here."""
        tree = self._resolver.parse(f"I({inside})")
        node = self._resolver.resolve(tree)
        if isinstance(node, Value):
            raise self._resolver.constant_term(inside, node.value)
        number = self._number(f"offset {fingerprint(tree)}", text, tree, node)
        self.offsets.add(number)
        return number

    def only_subtracted(self, terms: list[Term]) -> set[int]:
        """Return the columns that are subtracted without being a term, as in `snv(.) - id`.

        That can only mean to leave them out of `.`. Removing a term changes no other term.
        """
        if not self._trees:
            return set()
        mentions = Counter(chain.from_iterable(self.picked))
        unused = mentions.keys() - set(chain.from_iterable(terms))
        return {j for j in unused if mentions[j] == 1}

    def side(self, terms: list[Term]) -> Side:
        factors = np.fromiter(chain.from_iterable(terms), dtype=np.intp)
        numbers = sorted(set(factors[factors < 0].tolist()), reverse=True)
        expressions = {f: self._expression(f) for f in numbers}
        table = self._resolver.table
        nodes = [node for _, node in expressions.values()]
        single = [n.name for node in nodes for n in walk(node) if isinstance(n, Column)]
        self.named.update(table.locate(single).tolist())
        mask = np.zeros(len(table.names), dtype=bool)
        mask[factors[factors >= 0]] = True
        bare = np.flatnonzero(mask)
        mask[table.locate(columns_in(*nodes))] = True
        return Side(terms, expressions, bare, np.flatnonzero(mask))

    def _expression(self, number: int) -> tuple[str, Node]:
        label, tree, node = self._trees[number]
        resolver = self._resolver
        left_out = {resolver.table.names[j] for j in resolver.left_out}
        return label, node if left_out.isdisjoint(columns_in(node)) else resolver.resolve(tree)


def _responses(text: str, resolver: Resolver) -> Side:
    operands, factors = _Operands(resolver), []
    if text == ".":
        raise ValueError("`.` cannot be the response. Name the columns, as in cbind(y1, y2) ~ .")
    for part in bound_columns(text):
        if argument_of("offset", part) and not resolver.is_offered("offset"):
            raise ValueError(f"{part} is no response. Put it on the right of the ~.")
        if not part.isidentifier() and isinstance(tree := resolver.parse(part), ast.BinOp):
            node = resolver.resolve(tree)
            if part == text and (isinstance(node, Columns) or len(set(columns_in(node))) > 1):
                raise ValueError(
                    f"The response {text} is ambiguous. For several responses write "
                    f"cbind(y1, y2), and for one that is computed, I({text})."
                )
        factors += operands.factors(part)
    return operands.side(list(zip(dict.fromkeys(factors))))
