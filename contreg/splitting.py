"""Dividing data into a training set and a test set."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd

from contreg.core.preparation import prepare
from contreg.core.scaling import Automatic
from contreg.formula import capture
from contreg.formula.rows import group_codes
from contreg.formula.table import read
from contreg.options import Options
from contreg.results.arguments import check_choice, check_share
from contreg.validation import spacing
from contreg.validation.repeats import find_repeats

SplitKind = Literal["kennard-stone", "duplex", "random"]
_RULES = {"kennard-stone": spacing.kennard_stone, "duplex": spacing.duplex}


def split(
    data: Any,
    formula: str,
    kind: SplitKind = "kennard-stone",
    *,
    test_size: float = 0.25,
    groups: Any = None,
    seed: int = 0,
    env: Any = None,
) -> tuple[Any, Any]:
    """Divide the rows into a training set and a test set.

    Parameters
    ----------
    data : DataFrame or dict
    formula : str
        Distances are between its predictors, after any pretreatment. A table in mixed units is
        scaled, as by ``scale="auto"``. If the response is a class, each class is split by itself,
        so that both sets have it unless it is one row or one group.
    kind : {"kennard-stone", "duplex", "random"}
        "kennard-stone" trains on rows that span the data, so the test rows lie inside them and
        their error is on the hopeful side. "duplex" spreads both sets out. Over 3,000 rows or
        groups are first dealt into random blocks of about 500, and each block is split.
    test_size : float
        The share of the complete rows to test on, as nearly as whole groups allow.
    groups : column name or array, optional
        Rows of a group stay together, at their mean. By default exact repeats of a row do.
    seed : int
        For "random", and for the blocks.
    env : mapping, optional
        Where the formula's functions and constants are found. By default, the caller's scope.

    Returns
    -------
    train, test : DataFrame
        With all columns, in the data's order. A row with a missing value goes with its group, or
        else into `train`.

    Examples
    --------
    >>> from contreg import datasets, split
    >>> train, test = split(datasets.load("gasoline"), "octane ~ .")
    >>> len(train), len(test)
    (45, 15)
    """
    if isinstance(data, str):
        raise TypeError("split() takes the data first: split(data, formula).")
    check_choice("kind", kind, SplitKind)
    check_share("test_size", test_size, 0.25)
    frame = Options(groups=groups, seed=seed, env=capture(env, 1)).frame(formula, data)
    problem = prepare(frame.X, frame.Y, scaling=Automatic())
    codes = find_repeats(problem) if frame.groups is None else frame.groups
    codes = np.arange(problem.n) if codes is None else codes
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise ValueError("All complete rows are one row or one group, so they cannot be divided.")

    points = problem.rows.Z
    if kind != "random" and len(sizes) < problem.n:
        points = pd.DataFrame(points, copy=False).groupby(codes).mean().to_numpy()
    elif kind != "random" and frame.groups is not None:
        points = points[np.argsort(codes)]

    def divide(units: np.ndarray | slice, share: float) -> np.ndarray:
        if kind == "random":
            return spacing.at_random(sizes[units], share, seed)
        return spacing.by_distance(_RULES[kind], points[units], sizes[units], share, seed)

    strata = [] if frame.design.classes is None else _strata(frame.Y.argmax(axis=1), codes)
    if strata:
        is_tested = _by_strata(divide, strata, sizes, test_size)
    else:
        is_tested = divide(slice(None), test_size)

    every = np.arange(len(frame.source_index))
    if groups is not None and frame.n_missing:
        every = group_codes(groups, read(data))
    in_test = np.isin(every, every[frame.rows[is_tested[codes]]])
    return _rows(data, ~in_test), _rows(data, in_test)


def _strata(classes: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """The units of each class that has several, rarest first. A mixed unit goes with its rarest."""
    ranks = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(codes.max() + 1, len(ranks))
    np.minimum.at(rarest, codes, ranks[classes])
    return [np.flatnonzero(rarest == rank) for rank in np.flatnonzero(np.bincount(rarest) > 1)]


def _by_strata(
    divide: Callable[[np.ndarray, float], np.ndarray],
    strata: list[np.ndarray],
    sizes: np.ndarray,
    share: float,
) -> np.ndarray:
    """The mask of the units to test. Later strata make up for the rounding of earlier ones."""
    is_tested = np.zeros(len(sizes), bool)
    owed, left = share * sizes.sum(), sum(sizes[units].sum() for units in strata)
    for units in strata:
        is_tested[units] = divide(units, float(np.clip(owed / left, 0, 1)))
        owed -= sizes[units] @ is_tested[units]
        left -= sizes[units].sum()
    return is_tested


def _rows(data: Any, mask: np.ndarray) -> Any:
    if isinstance(data, pd.DataFrame):
        return data.loc[mask].copy()
    if not hasattr(data, "items"):  # a polars frame
        return data[np.flatnonzero(mask)]
    if any(np.ndim(values) > 1 for values in data.values()):  # a matrix fits in no column
        return {name: np.asarray(values)[mask] for name, values in data.items()}
    return pd.DataFrame(data).loc[mask].copy()
