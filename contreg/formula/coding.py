"""From terms to named columns: the levels and contrasts of factors, and interactions.

Whether a factor needs a column for every level depends on the other terms. patsy decides that,
from tiny stand-ins, and supplies the contrasts; the columns come in patsy's order.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby, product
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula import diagnosis
from contreg.formula.design import Layout, Level, Source, level_of
from contreg.formula.expression import Call, Columns, Learned, computing, walk
from contreg.formula.functions import PRETREATMENTS
from contreg.formula.syntax import Term, check_size

Part = int | tuple[int, bool]  # A numeric factor; or a categorical one, and if it has all levels.


@dataclass(frozen=True)
class Factor:
    """A computed operand of the formula: anything but a numeric column as it stands."""

    label: str
    learned: Learned
    levels: tuple[Level, ...] | None = None
    contrast: Any = None


def levels_of(values: pd.Series, given: Any = None) -> tuple[Level, ...]:
    """Return the levels that occur, in the order given, a categorical's own, or sorted."""
    if values.dtype == bool and given is None:
        return (False, True)
    present = dict.fromkeys(map(level_of, values.dropna().unique()))
    if given is None and isinstance(values.dtype, pd.CategoricalDtype):
        given = values.cat.categories
    if given is None:
        return tuple(sorted(present, key=lambda level: (isinstance(level, str), level)))
    ordered = tuple(level for level in dict.fromkeys(map(level_of, given)) if level in present)
    if extra := list(present.keys() - set(ordered)):
        raise ValueError(f"levels= lacks {diagnosis.listed(extra)}, which the data has")
    return ordered


def lay_out(
    terms: Sequence[Term],
    intercept: bool,
    factors: Mapping[int, Factor],
    columns: Sequence[str],
    rows: int,
) -> tuple[Layout, list[str], list[Learned | None]]:
    """Return the layout, its columns' names, and what was computed for each source."""
    categorical = {f for f, factor in factors.items() if factor.levels is not None}
    coded = _coded_terms(terms, intercept, categorical) if categorical else terms
    parts: dict[Any, None] = dict.fromkeys(chain.from_iterable(coded))
    computed = {*factors, *product(categorical, (False, True))}
    shared = _shared_names(parts, factors, columns)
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
            factor = factors[part if isinstance(part, int) else part[0]]
            source, named = _source(factor, part, shared, rows)
            sources.append(source)
            learned.append(factor.learned)
            names += named
            widths[part] = source.width
    if max(map(len, coded), default=1) == 1:
        return Layout(tuple(sources)), names, learned
    products, names = _products(coded, {part: widths.get(part, 1) for part in parts}, names, rows)
    return Layout(tuple(sources), products), names, learned


def _coded_terms(
    terms: Sequence[Term], intercept: bool, categorical: set[int]
) -> list[tuple[Part, ...]]:
    """Split terms into pieces that together have full rank."""
    # Only terms with the same numeric factors can overlap.
    buckets: dict[Term, list[Term]] = {(): [()] if intercept else []}
    for term in terms:
        numeric = term if categorical.isdisjoint(term) else set(term) - categorical
        buckets.setdefault(tuple(sorted(numeric)), []).append(term)
    coded: list[tuple[Part, ...]] = []
    for numeric, bucket in buckets.items():
        if not bucket or bucket == [numeric]:
            coded += bucket
            continue
        bucket.sort(key=len)
        pattern = tuple(tuple(f for f in term if f in categorical) for term in bucket)
        for term, pieces in zip(bucket, _pieces(pattern), strict=True):
            coded += [
                tuple((f, full[f]) if f in full else f for f in term if f in full or f in numeric)
                for full in pieces
            ]
    return [term for term in coded if term]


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


def _is_spectrum(factor: Factor) -> bool:
    calls = (node for node in walk(factor.learned.replay) if isinstance(node, Call))
    columns = getattr(factor.learned.values, "columns", None)
    named = columns is not None and not isinstance(columns, pd.RangeIndex)
    return named and any(call.function in PRETREATMENTS for call in calls)


def _shared_names(
    parts: Iterable[Any], factors: Mapping[int, Factor], columns: Sequence[str]
) -> set[str]:
    """Find the wavelengths that would name two columns."""
    spectra = [factor.learned.values.columns for factor in factors.values() if _is_spectrum(factor)]
    if not spectra:
        return set()
    plain = (columns[f] for f in parts if isinstance(f, int) and f not in factors)
    return {name for name, count in Counter(chain(plain, *spectra)).items() if count > 1}


def _source(factor: Factor, part: Part, shared: set[str], rows: int) -> tuple[Source, list[str]]:
    label, values, node = factor.label, factor.learned.values, factor.learned.replay
    if factor.levels is not None and isinstance(part, tuple):
        check_size(rows + len(factor.levels), len(factor.levels))
        with computing(label):
            contrast = _contrast(factor.contrast, list(factor.levels), full=part[1])
        names = [label + suffix for suffix in contrast.column_suffixes]
        return Source(label, node, len(names), factor.levels, contrast.matrix.astype(float)), names
    if isinstance(values, pd.Series):
        names = [label]
    elif _is_spectrum(factor) and shared.isdisjoint(values.columns):
        names = list(map(str, values.columns))
    else:
        names = [f"{label}[{column}]" for column in values.columns]
    return Source(label, node, len(names)), names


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
