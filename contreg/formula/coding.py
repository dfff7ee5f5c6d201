"""From terms to named columns: the levels and contrasts of factors, and interactions.

Whether a factor needs a column for every level depends on the other terms. patsy decides that,
from tiny stand-ins, and supplies the contrasts; the columns come in patsy's order.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby, product, repeat
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula.algebra import Term, check_size
from contreg.formula.columns import Level
from contreg.formula.design import Layout, Source
from contreg.formula.expression import computing
from contreg.formula.functions import PRETREATMENTS
from contreg.formula.gaps import decides_gaps
from contreg.formula.learning import Learned
from contreg.formula.marks import Marks
from contreg.formula.model_terms import Membership
from contreg.formula.rowwise import has_headings
from contreg.formula.steps import Step
from contreg.formula.tree import Columns, columns_in, functions_in

Part = int | tuple[int, bool]  # A numeric factor; or a categorical one, and if it has all levels.


@dataclass(frozen=True)
class Factor:
    """A computed operand of the formula: anything but a numeric column as it stands."""

    label: str
    learned: Learned
    levels: tuple[Level, ...] | None = None
    contrast: Any = None


def lay_out(
    terms: Sequence[Term],
    intercept: bool,
    marks: Marks,
    factors: Mapping[int, Factor],
    columns: Sequence[str],
    rows: int,
) -> tuple[Layout, list[str], list[Learned | None]]:
    """Return the layout, its columns' names, and what was computed for each source."""
    categorical = {f for f, factor in factors.items() if factor.levels is not None}
    coded: Sequence[tuple[Part, ...]] = terms
    origins = np.arange(len(terms))
    if categorical:
        coded, origins = _coded_terms(terms, intercept, categorical)
    parts: dict[Any, None] = dict.fromkeys(chain.from_iterable(coded))
    computed = {*factors, *product(categorical, (False, True))}
    headings = _unshared_headings(parts, factors, columns)
    learned: list[Learned | None] = []
    names: list[str] = []
    sources, widths = [], {}
    for is_computed, run in groupby(parts, computed.__contains__):
        if not is_computed:
            plain = tuple(map(columns.__getitem__, run))
            sources.append(Source("columns", Columns(plain), len(plain)))
            learned.append(None)
            names += plain
            continue
        for part in run:
            f = part if isinstance(part, int) else part[0]
            factor = factors[f]
            source, named = _source(factor, part, headings.get(f), rows)
            sources.append(source)
            learned.append(factor.learned)
            names += named
            widths[part] = source.width
    products = None
    if max(map(len, coded), default=1) > 1:
        every_width = {part: widths.get(part, 1) for part in parts}
        products, names = _products(coded, every_width, names, rows)
    membership = _membership(terms, marks, origins.repeat(_widths_of(coded, widths)))
    return Layout(tuple(sources), products, membership), names, learned


def _widths_of(coded: Sequence[tuple[Part, ...]], widths: Mapping[Part, int]) -> np.ndarray:
    """Count the columns of each piece. `widths` has only the parts that are computed."""
    if not widths:
        return np.ones(len(coded), dtype=np.intp)
    of_parts = np.fromiter(map(widths.get, chain.from_iterable(coded), repeat(1)), dtype=np.intp)
    degrees = np.fromiter(map(len, coded), dtype=np.intp)
    return np.multiply.reduceat(of_parts, degrees.cumsum() - degrees)


def _membership(terms: Sequence[Term], marks: Marks, origins: np.ndarray) -> Membership:
    """`origins` has the position among the terms of each column's."""
    degrees = np.fromiter(map(len, terms), dtype=np.intp, count=len(terms))
    places = np.argsort(np.argsort(degrees, kind="stable"))
    if not (marks.unshrunk or marks.offsets):
        return Membership(places[origins])
    is_offset = np.array([term[0] in marks.offsets for term in terms], dtype=bool)
    is_unshrunk = np.array([frozenset(term) in marks.unshrunk for term in terms], dtype=bool)
    unshrunk, offsets = (
        tuple(np.flatnonzero(mask[origins]).tolist())
        for mask in (is_unshrunk & ~is_offset, is_offset)
    )
    return Membership(places[origins], unshrunk, offsets)


def _coded_terms(
    terms: Sequence[Term], intercept: bool, categorical: set[int]
) -> tuple[list[tuple[Part, ...]], np.ndarray]:
    """Split terms into pieces that together have full rank. Also return each piece's term."""
    # Only terms with the same numeric factors can overlap. The intercept's place is -1.
    every_term = [*terms, ()]
    buckets: dict[Term, list[int]] = {(): [-1] if intercept else []}
    for place, term in enumerate(terms):
        numeric = term if categorical.isdisjoint(term) else set(term) - categorical
        buckets.setdefault(tuple(sorted(numeric)), []).append(place)
    coded: list[tuple[Part, ...]] = []
    origins: list[int] = []
    for numeric, places in buckets.items():
        if len(places) == 1 and numeric and every_term[places[0]] == numeric:
            coded.append(numeric)
            origins += places
            continue
        places.sort(key=lambda place: len(every_term[place]))
        pattern = tuple(tuple(f for f in every_term[i] if f in categorical) for i in places)
        for place, pieces in zip(places, _pieces(pattern) if places else (), strict=True):
            for full in pieces if place >= 0 else ():
                kept = (f for f in terms[place] if f in full or f in numeric)
                coded.append(tuple((f, full[f]) if f in full else f for f in kept))
                origins.append(place)
    return coded, np.array(origins, dtype=np.intp)


@lru_cache(maxsize=128)
def _pieces(pattern: tuple[Term, ...]) -> list[list[dict[int, bool]]]:
    """For each term, its pieces: which factors they have, and which of those keep all levels."""
    stand_ins = {f: patsy.LookupFactor(str(f)) for term in pattern for f in term}
    terms = [patsy.Term([stand_ins[f] for f in term]) for term in pattern]
    data = {str(f): np.array([False, True]) for f in stand_ins}
    (info,) = patsy.design_matrix_builders([terms], lambda: iter([data]), patsy.EvalEnvironment([]))
    return [
        [
            {int(f.name()): c.matrix.shape[1] == 2 for f, c in piece.contrast_matrices.items()}
            for piece in info.term_codings[term]
        ]
        for term in terms
    ]


def _own_headings(factor: Factor) -> list[str]:
    """Return the headings of a pretreated matrix, whose columns are still the data's."""
    values, node = factor.learned.values, factor.learned.replay
    if not has_headings(values):
        return []
    functions, headings = functions_in(node), list(map(str, values.columns.tolist()))
    if any(isinstance(function, Step) for function in functions):
        return headings if set(columns_in(node)).issuperset(headings) else []
    return headings if any(isinstance(f, str) and f in PRETREATMENTS for f in functions) else []


def _unshared_headings(
    parts: Iterable[Any], factors: Mapping[int, Factor], columns: Sequence[str]
) -> dict[int, list[str]]:
    """Find the factors that can go by their own headings, since no other column has them."""
    own = {f: names for f, factor in factors.items() if (names := _own_headings(factor))}
    if not own:
        return {}
    plain = (columns[f] for f in parts if isinstance(f, int) and f not in factors)
    shared = {name for name, count in Counter(chain(plain, *own.values())).items() if count > 1}
    return {f: names for f, names in own.items() if shared.isdisjoint(names)}


def _source(
    factor: Factor, part: Part, headings: list[str] | None, rows: int
) -> tuple[Source, list[str]]:
    label, values, node = factor.label, factor.learned.values, factor.learned.replay
    matrix = None
    if factor.levels is not None and isinstance(part, tuple):
        check_size(rows + len(factor.levels), len(factor.levels))
        with computing(label):
            contrast = _contrast(factor.contrast, list(factor.levels), full=part[1])
        names = [label + suffix for suffix in contrast.column_suffixes]
        matrix = contrast.matrix.astype(float)
    elif isinstance(values, pd.Series):
        names = [label]
    else:
        names = headings or [f"{label}[{column}]" for column in values.columns.tolist()]
    return Source(label, node, len(names), factor.levels, matrix, decides_gaps(node)), names


def _contrast(given: Any, levels: list[Level], full: bool) -> Any:
    coding = patsy.Treatment if given is None else given
    coding = coding() if callable(coding) else coding
    if hasattr(coding, "code_with_intercept"):
        return (coding.code_with_intercept if full else coding.code_without_intercept)(levels)
    if not isinstance(coding, patsy.ContrastMatrix):
        matrix = np.array(coding, dtype=float).reshape(len(coding), -1)
        coding = patsy.ContrastMatrix(matrix, [f"[custom{j}]" for j in range(matrix.shape[1])])
    if len(coding.matrix) != len(levels):
        raise ValueError(f"the contrasts have {len(coding.matrix)} rows for {len(levels)} levels")
    return coding


def _products(
    terms: Sequence[tuple[Part, ...]], widths: dict[Part, int], names: list[str], rows: int
) -> tuple[np.ndarray, list[str]]:
    check_size(rows, sum(math.prod(map(widths.__getitem__, term)) for term in terms))
    spans, start = {}, 0
    for part, width in widths.items():
        spans[part] = range(start, start := start + width)
    # The first factor varies fastest, as in R.
    columns = [c[::-1] for term in terms for c in product(*map(spans.__getitem__, term[::-1]))]
    degree = max(map(len, terms))
    padded = [column + (-1,) * (degree - len(column)) for column in columns]
    labels = [":".join(map(names.__getitem__, column)) for column in columns]
    return np.array(padded, dtype=np.intp).reshape(-1, degree), labels
