"""A formula's text, expanded into terms.

The operators are patsy's, with R's `.`, `^` and backticks. patsy's own parser recurses once
a term and takes quadratic time, so it cannot serve spectra. Here a factor is an integer and
a term a tuple of them, which makes 20,000 terms a matter of milliseconds.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from contreg.limits import check_memory

MOST_TERMS = 1_000_000

TOKEN = re.compile(
    r"""`[^`]*` | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? | \.?[^\W\d]\w*(?:\.\w+)*
    | \*\* | [=!<>]= | &&? | \|\|? | \s+ | .""",
    re.VERBOSE,
)
_OPERATORS = {"+", "-", "*", "/", ":", "^", "**"}
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}

Term = tuple[int, ...]
Terms = dict[Term, Term]  # From the factors in sorted order to the factors as written.


def sides(formula: str) -> tuple[str, str]:
    """Split a formula at its tilde."""
    if not isinstance(formula, str):
        raise TypeError(
            f'The formula must be text such as "y ~ .", not {type(formula).__name__}. '
            "It comes first, before the data."
        )
    tokens = TOKEN.findall(formula)
    at = tokens.index("~") if "~" in tokens else 0
    left, right = "".join(tokens[:at]).strip(), "".join(tokens[at + 1 :]).strip()
    if not left or not right:
        raise ValueError(
            f'The formula {formula!r} needs a response, a ~ and predictors, as in "y ~ .".'
        )
    return left, right


def check_size(rows: int, columns: int) -> None:
    check_memory(
        8 * rows * columns,
        f"a design of {rows:,} rows and {columns:,} columns",
        "Use fewer interactions or factor levels, or pick columns with cols().",
    )


@dataclass
class Sum:
    """Terms, and whether the intercept was asked for, removed or not mentioned."""

    terms: Terms
    intercept: bool | None = None


class Parser:
    """Expand a right-hand side. `factors` turns the text of an operand into its factors."""

    def __init__(self, text: str, factors: Callable[[str], Iterable[int]], rows: int) -> None:
        self._text, self._factors, self._rows = text, factors, rows
        self._tokens = self._split(text)[::-1]
        self.removed: set[int] = set()

    def parse(self) -> Sum:
        result = self._sum()
        if self._tokens:
            raise self._error(f"{self._tokens[-1]!r} is out of place")
        return result

    def _error(self, fault: str) -> ValueError:
        return ValueError(
            f"Cannot read {self._text[:200]!r}: {fault}. Put arithmetic inside I(), and a "
            "name that is a number or has spaces or signs in backticks."
        )

    def _split(self, text: str) -> list[str]:
        """Return operators, grouping brackets, and the whole text of each operand between."""
        tokens, operand, depth = [], "", 0
        for token in TOKEN.findall(text):
            if depth == 0 and (
                token in _OPERATORS or token == ")" or (token, operand) == ("(", "")
            ):
                tokens += [operand.strip(), token]
                operand = ""
            elif operand or not token.isspace():
                operand += token
                depth += _DEPTH.get(token, 0)
        if depth:
            raise self._error("its brackets do not match")
        return [token for token in (*tokens, operand.strip()) if token]

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else ""

    def _sum(self) -> Sum:
        total, sign = Sum({}), self._take("+", "-") or "+"
        while sign:
            while again := self._take("+", "-"):
                sign = "+" if again == sign else "-"
            part = self._product()
            if part.intercept is not None:
                total.intercept = part.intercept == (sign == "+")
            if sign == "+":
                total.terms = _union(total.terms, part.terms)
            else:
                self.removed.update(key[0] for key in part.terms if len(key) == 1)
                for key in part.terms:
                    total.terms.pop(key, None)
            sign = self._take("+", "-")
        return total

    def _product(self) -> Sum:
        left = self._interaction()
        while operator := self._take("*", "/"):
            right = self._interaction()
            if operator == "*":
                crossed = self._cross(left, right)
                left = Sum(_union(_union(left.terms, right.terms), crossed))
            else:
                every = tuple(dict.fromkeys(f for term in left.terms.values() for f in term))
                outer = Sum({tuple(sorted(every)): every}, left.intercept)
                left = Sum(_union(left.terms, self._cross(outer, right)))
        return left

    def _interaction(self) -> Sum:
        left = self._power()
        while self._take(":"):
            left = Sum(self._cross(left, self._power()))
        return left

    def _power(self) -> Sum:
        base = self._operand()
        while self._take("^", "**"):
            text = self._tokens.pop() if self._tokens else ""
            if not text.isdecimal() or int(text) < 1:
                raise self._error(f"the power {text!r} is not a positive whole number")
            power = min(int(text), len(base.terms))
            if all(len(term) == 1 for term in base.terms):
                # Past a few factors the count is refused anyway, and need not be exact.
                orders = range(1, min(power, 20) + 1)
                self._check(sum(math.comb(len(base.terms), order) for order in orders))
            total, highest = dict(base.terms), base
            for _ in range(power - 1):
                highest = Sum(self._cross(base, highest))
                total = _union(total, highest.terms)
            base = Sum(total)
        return base

    def _operand(self) -> Sum:
        if self._take("("):
            inner = self._sum()
            if not self._take(")"):
                raise self._error("a bracket is not closed")
            return inner
        if not self._tokens or self._tokens[-1] in (*_OPERATORS, ")"):
            raise self._error("an operator lacks a term")
        text = self._tokens.pop()
        if text in ("0", "1"):
            return Sum({}, text == "1")
        terms = list(zip(self._factors(text)))
        return Sum(dict(zip(terms, terms, strict=True)))

    def _cross(self, left: Sum, right: Sum) -> Terms:
        if left.intercept is not None or right.intercept is not None:
            raise self._error("0 and 1 cannot be part of an interaction")
        # Crossing a set with itself gives each pair twice.
        shared = len(left.terms.keys() & right.terms.keys())
        self._check(len(left.terms) * len(right.terms) - math.comb(shared, 2))
        terms: Terms = {}
        for first in left.terms.values():
            for second in right.terms.values():
                term = tuple(dict.fromkeys(first + second))
                terms.setdefault(tuple(sorted(term)), term)
        return terms

    def _check(self, count: int) -> None:
        check_size(self._rows, count)
        if count > MOST_TERMS:
            raise MemoryError(
                f"The formula expands to {count:,} terms, and the limit is {MOST_TERMS:,}. "
                "Use fewer interactions, or pick columns with cols()."
            )


def _union(left: Terms, right: Terms) -> Terms:
    """Add to `left`, in place, the terms that it lacks."""
    if not left:
        return right
    for key, term in right.items():
        left.setdefault(key, term)
    return left
