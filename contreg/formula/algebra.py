"""The terms of a formula, as patsy expands them.

patsy spends tens of microseconds on a term and recurses once for each, which is too much for a
spectrum. So it is given a short formula of the same shape, in which a placeholder stands for a
whole run of factors. A factor is an integer here, and a term a tuple of them.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate, chain, groupby, pairwise, product
from typing import Any

from patsy import INTERCEPT, ModelDesc, PatsyError
from patsy.parse_formula import parse_formula

from contreg.formula.syntax import SYMBOLS, pieces, unreadable
from contreg.limits import check_memory

MOST_TERMS = 1_000_000
_LONGEST_SUM = 16  # Longer ones are bracketed, to bound patsy's recursion.

Term = tuple[int, ...]
Piece = str | list[int]  # An operator, a bracket or a number; or the factors of an operand.


def check_size(rows: int, columns: int) -> None:
    check_memory(
        8 * rows * columns,
        f"a design of {rows:,} rows and {columns:,} columns",
        "Use fewer interactions or factor levels, or pick columns with cols().",
    )


def expand(text: str, factors_of: Callable[[str], list[int]], rows: int) -> tuple[list[Term], bool]:
    """Return the terms of a right-hand side, and whether it has an intercept.

    Examples
    --------
    >>> expand("(. - b) * d - 1", {".": [1, 2, 3], "b": [2], "d": [4]}.get, rows=10)
    ([(1,), (3,), (4,), (1, 4), (3, 4)], False)
    """
    formula = _collapse_sums(_read_operands(pieces(text), factors_of))
    factors, operands = _as_ranges([piece for piece in formula if isinstance(piece, list)])
    # Cut wherever any operand starts or stops, so that each has all of a run or none of it.
    ends = {end for span in chain.from_iterable(operands) for end in (span.start, span.stop)}
    # The head of each run gets a placeholder of its own, to show what becomes of the others.
    cuts = ends | {end + 1 for end in ends if end < len(factors)}
    while True:
        runs = {start: factors[start:stop] for start, stop in pairwise(sorted(cuts))}
        short = _short_formula(formula, operands, runs)
        try:
            _check_count(_parsed(short), runs, rows)
            terms, intercept = _expanded(short)
        except PatsyError as error:
            raise unreadable(text, _in_plain_words(error)) from None
        if not (tangled := _tangled(terms, runs)):
            return _with_factors(terms, runs), intercept
        cuts.update(*(range(start, start + len(runs[start])) for start in tangled))


def _read_operands(texts: list[str], factors_of: Callable[[str], list[int]]) -> list[Piece]:
    formula: list[Piece] = ["("]
    for text in texts:
        last = formula[-1]
        if text in ("+", "-") and last in ("+", "-"):
            # As in R, x + -1 has no intercept. patsy would pass over the -1.
            formula[-1] = "+" if text == last else "-"
        elif text == "+" and isinstance(last, str) and last in SYMBOLS and last != ")":
            continue  # A sign that adds to nothing.
        elif text in SYMBOLS or text in ("0", "1") or last == "**":
            formula.append(text)
        else:
            formula.append(list(factors_of(text)))
    return [*formula, ")"]


def _collapse_sums(formula: list[Piece]) -> list[Piece]:
    """Make one operand of `a + b + c`, of `- a - b`, and of `. - a` at the start of a sum."""
    collapsed: list[Any] = []
    for piece in formula:
        if piece in ("+", "-", ")") and len(collapsed) > 3:
            before, first, sign, second = collapsed[-4:]
            same_sign = (before, sign) in (("(", "+"), ("+", "+"), ("-", "-"))
            if same_sign and isinstance(first, list) and isinstance(second, list):
                first += second
                del collapsed[-2:]
        collapsed.append(piece)
    # Only now, so that a long list of removals takes one pass over the columns.
    for i in reversed(range(len(collapsed) - 4)):
        match collapsed[i : i + 5]:
            case ["(", list(kept), "-", list(removed), "+" | "-" | ")"]:
                unwanted = set(removed)
                collapsed[i + 1 : i + 4] = [[f for f in kept if f not in unwanted]]
    return collapsed[1:-1]


def _as_ranges(operands: list[list[int]]) -> tuple[list[int], list[list[range]]]:
    """List the factors as they first appear, and give each operand as ranges in that list."""
    distinct = [list(dict.fromkeys(operand)) for operand in operands]
    everything = list(chain.from_iterable(distinct))
    if len(distinct) == 1 or len(set(everything)) == len(everything):
        stops = accumulate(map(len, distinct), initial=0)
        return everything, [[range(start, stop)] for start, stop in pairwise(stops)]
    factors = list(dict.fromkeys(everything))
    place = dict(zip(factors, range(len(factors)), strict=True))
    return factors, [_ranges(list(map(place.__getitem__, operand))) for operand in distinct]


def _ranges(places: list[int]) -> list[range]:
    jumps = [i for i, (a, b) in enumerate(pairwise(places), 1) if b != a + 1]
    bounds = pairwise([0, *jumps, len(places)]) if places else ()
    return [range(places[start], places[stop - 1] + 1) for start, stop in bounds]


def _short_formula(
    formula: list[Piece], operands: list[list[range]], runs: dict[int, list[int]]
) -> str:
    """Write the formula with the placeholder f7 for the run that starts at 7."""
    spans = iter(operands)
    # For each open bracket, the signs and texts of its summands so far.
    sums: list[list[tuple[str, str]]] = [[("", "")]]
    for piece in formula:
        if isinstance(piece, list):
            text = _sum_of([f"f{start}" for span in next(spans) for start in _starts(span, runs)])
        elif piece == "(":
            sums.append([("", "")])
            continue
        elif piece in ("+", "-"):
            sums[-1].append((piece, ""))
            continue
        else:
            text = f"({_joined(sums.pop())})" if piece == ")" and len(sums) > 1 else piece
        sign, so_far = sums[-1][-1]
        sums[-1][-1] = sign, f"{so_far} {text}"
    return " (".join(map(_joined, sums))


def _starts(span: range, runs: dict[int, list[int]]) -> list[int]:
    starts, start = [], span.start
    while start < span.stop:
        starts.append(start)
        start += len(runs[start])
    return starts


def _joined(summands: list[tuple[str, str]]) -> str:
    def kind(summand: tuple[str, str]) -> tuple[str, bool]:
        # Brackets would change what a 0 or a 1 does to the intercept.
        sign, text = summand
        return sign, bool(text) and not re.search(r"\b[01]\b", text)

    parts = []
    for (sign, may_bracket), group in groupby(summands, kind):
        texts = [text for _, text in group]
        if may_bracket and len(texts) > _LONGEST_SUM:
            texts = [_sum_of(texts)]
        parts += [f"{sign} {text}" for text in texts]
    return " ".join(parts)


def _sum_of(texts: list[str]) -> str:
    if len(texts) > _LONGEST_SUM:
        half = len(texts) // 2
        texts = [_sum_of(texts[:half]), _sum_of(texts[half:])]
    return f"({' + '.join(texts)})" if texts else "(none - none)"


_parsed = lru_cache(maxsize=16)(parse_formula)


@lru_cache(maxsize=16)
def _expanded(short: str) -> tuple[list[Term], bool]:
    """Return patsy's terms, as tuples of the starts of runs."""
    terms = ModelDesc.from_formula(_parsed(short)).rhs_termlist
    starts = [tuple([int(factor.code[1:]) for factor in term.factors]) for term in terms]
    return [term for term in starts if term], INTERCEPT in terms[:1]


def _in_plain_words(error: PatsyError) -> str:
    if error.message.startswith("expected a noun"):
        return "an operator lacks a term"
    if error.message.startswith("expected an operator"):
        return "two terms have no operator between them"
    return error.message


def _check_count(tree: Any, runs: dict[int, list[int]], rows: int) -> None:
    """Refuse a formula that patsy would take hours to expand."""
    sizes = {f"f{start}": len(run) for start, run in runs.items()}
    subsets = 2 ** min(sum(sizes.values()), 100)

    def most_terms(node: Any) -> int:
        if not node.args:
            return sizes.get(node.token.extra, 0)
        counts = list(map(most_terms, node.args))
        left, right = counts[0], counts[-1]
        if node.type == "**":
            power = str(node.args[1].token.extra)
            # Past a few factors the count is refused anyway, and need not be exact.
            orders = range(1, min(int(power), 20) + 1) if power.isdecimal() else ()
            return min(sum(math.comb(left, order) for order in orders), subsets)
        by_operator = {"-": left, ":": left * right, "*": left + right + left * right}
        return min(by_operator.get(node.type, sum(counts)), subsets)

    count = most_terms(tree)
    if count > MOST_TERMS:
        raise MemoryError(
            f"The formula expands to as many as {count:,} terms, and the limit is "
            f"{MOST_TERMS:,}. Use fewer interactions, or pick columns with cols()."
        )
    check_size(rows, count)


def _tangled(terms: list[Term], runs: dict[int, list[int]]) -> list[int]:
    """Find the runs that one placeholder cannot stand for, such as `.` in `(.)^2`.

    A long run follows its head. If each term with the head is followed by the same term with
    the run, and the run is nowhere else, then patsy would treat all its factors in that way.
    """
    tails = [start for start, run in runs.items() if len(run) > 1]
    places = defaultdict(list)
    for i, term in enumerate(terms if tails else ()):
        for start in term:
            places[start].append(i)

    def follows_its_head(tail: int) -> bool:
        head = tail - 1
        expected = [
            (i + 1, tuple(tail if f == head else f for f in terms[i])) for i in places[head]
        ]
        return expected == [(i, terms[i]) for i in places[tail]]

    return [tail for tail in tails if not follows_its_head(tail)]


def _with_factors(terms: list[Term], runs: dict[int, list[int]]) -> list[Term]:
    return list(chain.from_iterable(product(*map(runs.__getitem__, term)) for term in terms))
