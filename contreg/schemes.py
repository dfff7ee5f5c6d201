"""From a user's `cv`, which speaks of the caller's rows, to a scheme for the kept ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from contreg.formula import ModelFrame
from contreg.validation.folds import Folds, Pairs, Scheme, Splitter, folds, positions


def scheme_for(cv: Any, frame: ModelFrame) -> Scheme:
    """Interpret `cv` for the rows of a model frame."""
    kept = np.zeros(len(frame.source_index), bool)
    kept[frame.rows] = True
    classifies = frame.design.classes is not None
    return scheme_of(cv, lambda labels: frame.align(labels, "cv"), kept, classifies)


def scheme_of(
    cv: Any, align: Callable[[Any], np.ndarray], kept: np.ndarray, classifies: bool = False
) -> Scheme:
    """`kept` marks the caller's rows that are in the fit, and `align` picks their fold labels."""
    if isinstance(cv, str) and cv.lower() in ("auto", "loo"):
        return "auto" if cv.lower() == "auto" else "loo"
    if isinstance(cv, int | np.integer) and not isinstance(cv, bool) and cv >= 2:
        return folds(int(cv), "stratified" if classifies else "random")
    if isinstance(cv, Splitter) and hasattr(cv, "test_fold"):
        # scikit-learn's PredefinedSplit is a label for each row, with -1 for never tested.
        labels = align(cv.test_fold)
        tests = (labels == label for label in np.unique(labels[labels != -1]))
        return Pairs(tuple((np.flatnonzero(~test), np.flatnonzero(test)) for test in tests))
    if isinstance(cv, Folds | Splitter):
        return cv
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise ValueError(
            f"cv={cv!r} is not understood. Use 'auto', 'loo', a number of folds from 2 up, an "
            "array with each row's fold, contreg.folds(...) or a scikit-learn splitter."
        )
    cv = list(cv) if isinstance(cv, Iterator) else cv
    if isinstance(cv, list | tuple) and cv and is_list_like(cv[0]):
        return _pairs(cv, kept)
    labels, names = pd.factorize(align(cv), sort=True)
    if len(names) < 2 or labels.min() < 0:
        raise ValueError("cv must give every row a fold label, and name at least 2 folds.")
    return labels


def _pairs(given: Iterable[Any], kept: np.ndarray) -> Pairs:
    places, pairs = np.cumsum(kept) - 1, []
    for pair in given:
        if len(pair) != 2:
            raise ValueError(f"cv has a split of {len(pair)} parts. Give (train, test) pairs.")
        train, test = (positions(side, len(kept)) for side in pair)
        if kept[test].any() or not len(test):  # a split whose test rows were all dropped is void
            pairs.append((places[train[kept[train]]], places[test[kept[test]]]))
    return Pairs(tuple(pairs))
