"""Functions that make factors, as R's do: factor, relevel, interaction and cut.

A result's categories only say in which order the levels come. The design remembers the levels of
the training rows, so a value that is new to it is found out there.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.columns import Level, as_array, distinct_values, level_of
from contreg.formula.rowwise import floats


def levels_of(values: pd.Series, given: Any = None) -> tuple[Level, ...]:
    """Return the levels that occur, in the order given, a categorical's own, or sorted."""
    if values.dtype == bool and given is None:
        return (False, True)
    present = dict.fromkeys(map(level_of, distinct_values(values)))
    if given is None and isinstance(values.dtype, pd.CategoricalDtype):
        given = values.dtype.categories.to_numpy()
    if given is None:
        return tuple(sorted(present, key=lambda level: (isinstance(level, str), level)))
    wanted = list(map(level_of, given))
    places = dict(zip(present, places_among(list(present), wanted), strict=True))
    if extra := [level for level, place in places.items() if place < 0]:
        raise ValueError(f"levels= lacks {diagnosis.listed(extra)}, which the data has")
    return tuple(sorted(present, key=places.__getitem__))


def places_among(found: Sequence[Level], levels: Sequence[Level]) -> list[int]:
    """Return where each value is among the levels, or -1. The text "6" finds the level 6."""
    known: dict[Level, int] = {str(level): i for i, level in enumerate(levels)}
    known |= {level: i for i, level in enumerate(levels)}
    return [known.get(value, known.get(str(value), -1)) for value in found]


def codes_of(values: pd.Series, levels: Sequence[Level]) -> np.ndarray:
    """Return each row's place among the levels, or -1 where it is missing."""
    codes, distinct = pd.factorize(as_array(values))
    found = [level_of(value) for value in np.asarray(distinct)]
    places = places_among(found, levels)
    if unseen := [value for value, place in zip(found, places, strict=True) if place < 0]:
        raise ValueError(
            f"the level {diagnosis.listed(unseen)} is not among the model's, which are "
            f"{diagnosis.listed(levels, 10)}. Recode it, or set it to NaN"
        )
    return np.array([*places, -1])[codes]


def with_levels(values: pd.Series, levels: Sequence[Level], ordered: bool = False) -> pd.Series:
    categories = pd.Index(levels, dtype=object)
    coded = pd.Categorical.from_codes(codes_of(values, levels), categories, ordered)
    return pd.Series(coded, name=values.name)


def _column(x: Any) -> pd.Series:
    if not isinstance(x, pd.Series):
        raise ValueError("a factor takes one column")
    return x


def factor(x: Any, levels: Any = None, labels: Any = None, ordered: bool = False) -> pd.Series:
    present = levels_of(_column(x), levels)
    if levels is None and labels is None:
        return with_levels(x, present, ordered)
    if levels is None:
        raise ValueError("labels= needs levels=, to say which value gets which label")
    coded = with_levels(x, list(map(level_of, levels)), ordered)
    return coded if labels is None else coded.cat.rename_categories(list(labels))


def settle_factor(x: Any, levels: Any = None, labels: Any = None, ordered: bool = False) -> dict:
    """Labels and comparisons go by place among the levels, so those must be the training rows'."""
    if levels is None and (labels is not None or ordered):
        levels = list(levels_of(_column(x)))
    return {"levels": levels, "labels": labels, "ordered": ordered}


def settle_relevel(x: Any, ref: Any) -> dict[str, Any]:
    """Find the reference level. As in R, text is a level and a number is a place among them."""
    levels = levels_of(_column(x))
    place = places_among([ref], levels)[0] if isinstance(ref, (str, bool)) else int(ref) - 1
    if not 0 <= place < len(levels):
        raise ValueError(
            f"ref={ref!r} is neither a level in quotes nor a place among the levels, which are "
            f"{diagnosis.listed(levels, 10)}"
        )
    return {"first": levels[place]}


def relevel(x: pd.Series, first: Level) -> pd.Series:
    return with_levels(x, sorted(levels_of(x), key=lambda level: level != first))


def interaction(*columns: Any, sep: str = ".", drop: bool = True) -> pd.Categorical:
    """Give each combination a level. Those that do not occur are dropped, whatever `drop` is."""
    levels = [levels_of(_column(column)) for column in columns]
    codes = np.column_stack(list(map(codes_of, columns, levels)))
    complete = (codes >= 0).all(axis=1)
    # The first factor varies fastest, so the last is sorted on first.
    combinations, which = np.unique(codes[complete, ::-1], axis=0, return_inverse=True)
    names = [
        sep.join(str(own[code]) for own, code in zip(levels, row[::-1], strict=True))
        for row in combinations
    ]
    if len(set(names)) < len(names):
        raise ValueError(f"sep={sep!r} gives two combinations the same name. Choose another")
    combined = np.full(len(codes), -1)
    combined[complete] = which.ravel()
    return pd.Categorical.from_codes(combined, names)


def learn_cut(
    x: np.ndarray, w: np.ndarray, breaks: Any, labels: Any = None, **options: Any
) -> dict[str, Any]:
    """Place breaks that depend on the data. Rows beyond them belong to the outer intervals."""
    if np.ndim(breaks) == 0:
        if breaks < 2:
            raise ValueError(f"breaks={breaks} must be 2 or more intervals, or a list of breaks")
        margin = np.ptp(x) / 1000
        breaks = np.linspace(x.min(), x.max(), int(breaks) + 1)
        breaks[[0, -1]] += [-margin, margin]
    return {"breaks": breaks, "labels": labels, **options, "open_ends": True}


def cut(
    x: pd.Series,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    open_ends: bool = False,
) -> Any:
    """Return the interval of each value. It is missing outside the breaks."""
    values, edges = floats(_column(x)), np.sort(np.asarray(breaks, dtype=float))
    if len(edges) < 2 or not np.all(np.diff(edges) > 0):
        raise ValueError(f"it needs two or more different breaks, not {edges.tolist()}")
    last = len(edges) - 2
    codes = np.searchsorted(edges, values, side="left" if right else "right") - 1
    if include_lowest:
        codes[values == edges[0 if right else -1]] = 0 if right else last
    if open_ends:
        codes = codes.clip(0, last)
    codes[(codes > last) | np.isnan(values)] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1)
    names = _interval_names(edges, right, include_lowest) if labels is None else list(labels)
    if len(names) != last + 1:
        raise ValueError(f"it has {len(names)} labels for {last + 1} intervals")
    return pd.Categorical.from_codes(codes, names)


def _interval_names(edges: np.ndarray, right: bool, include_lowest: bool) -> list[str]:
    for digits in range(3, 18):
        texts = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if include_lowest and right:
        names[0] = "[" + names[0][1:]
    elif include_lowest:
        names[-1] = names[-1][:-1] + "]"
    return names
