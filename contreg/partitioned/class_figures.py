"""How well probabilities tell the classes of rows in partitions, exactly.

The area under a ROC curve needs the rows in order. A first pass finds edges that cut each class's
probabilities into buckets, and a shuffle brings each bucket together. Pairs of rows in different
buckets are then counted from the buckets' totals.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from contreg.inference import performance
from contreg.partitioned import graphs

_EDGES = 4096  # for each class

Scored = tuple[np.ndarray, np.ndarray, np.ndarray]  # probabilities (m, q), classes and weights
Scorer = Callable[[pd.DataFrame, int], list[Scored]]  # of a partition; no piece may be empty


@dataclass(frozen=True, eq=False)
class ClassSums:
    count: int
    brier: np.ndarray  # (q,) the weighted sum over the rows of each class
    confusion: np.ndarray  # (q, q)
    edges: np.ndarray  # (e, q) some of each class's probabilities, rising

    @classmethod
    def of(cls, probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> ClassSums:
        losses = weights * performance.brier_scores(probabilities, codes)
        brier = np.bincount(codes, losses, probabilities.shape[1])
        confusion = performance.confusion(probabilities, codes, weights)
        return cls(len(codes), brier, confusion, _thinned(probabilities))

    @classmethod
    def merged(cls, parts: Sequence[ClassSums]) -> ClassSums:
        count, brier, confusion, edges = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(sum(count), np.sum(brier, 0), np.sum(confusion, 0), _thinned(np.vstack(edges)))


def _thinned(probabilities: np.ndarray) -> np.ndarray:
    return np.sort(probabilities, axis=0)[:: -(-len(probabilities) // _EDGES)]


def class_sums(scorer: Scorer, parts: Sequence[Any]) -> ClassSums | None:
    """None if there are no rows."""
    return graphs.merged_lists(ClassSums.merged, graphs.mapped(partial(_sums, scorer), parts))


def _sums(scorer: Scorer, part: pd.DataFrame, partition: int) -> list[ClassSums]:
    return [ClassSums.of(*scored) for scored in scorer(part, partition)]


def areas(scorer: Scorer, parts: Sequence[Any], sums: ClassSums) -> np.ndarray:
    """(q,) as `performance.areas`."""
    edges = sums.edges
    keyed, finish = partial(_in_buckets, scorer, edges), partial(_within_buckets, edges.shape)
    found = graphs.by_key(
        keyed, parts, (sums.count * edges.shape[1], 3), finish, partial(np.sum, axis=0)
    )
    within, own, others = found.transpose(2, 0, 1)
    between = map(partial(performance.concordance, np.arange(len(edges) + 1)), own, others)
    pairs = own.sum(axis=1) * others.sum(axis=1)
    return (within.sum(axis=1) + list(between)) / np.where(pairs > 0, pairs, np.nan)


def _in_buckets(
    scorer: Scorer, edges: np.ndarray, part: pd.DataFrame, partition: int
) -> list[graphs.Keyed]:
    """For each class, every row's bucket, with its probability and its weight in or out of it."""
    found = []
    for probabilities, codes, weights in scorer(part, partition):
        for k, column in enumerate(probabilities.T):
            buckets = k * (len(edges) + 1) + np.searchsorted(edges[:, k], column)
            sides = np.column_stack([weights * (codes == k), weights * (codes != k)])
            # Tied rows would all meet in one bucket, so they travel as one.
            first, places = np.unique(column, return_index=True, return_inverse=True)[1:]
            sums = [np.bincount(places, side) for side in sides.T]
            found.append((buckets[first], np.column_stack([column[first], *sums])))
    return found


def _within_buckets(shape: tuple[int, int], keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(q, buckets, 3) what the order within the buckets adds, and their two weights."""
    found = np.zeros((shape[1], shape[0] + 1, 3))
    classes, buckets = np.divmod(keys, shape[0] + 1)
    for k in np.unique(classes):
        (column, *sides), own = values[classes == k].T, buckets[classes == k]
        gain = performance.concordance(column, *sides) - performance.concordance(own, *sides)
        found[k, 0, 0] = gain
        found[k, :, 1:] = np.transpose([np.bincount(own, side, shape[0] + 1) for side in sides])
    return found
