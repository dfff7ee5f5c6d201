"""Exact quantiles of values that are spread over partitions, in bounded memory.

A pass gives a sketch of the values within a bracket, whose error in any rank is known. That narrows
the bracket ten thousandfold, and the sketch of few enough values is exact.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from contreg.partitioned import graphs

_POINTS = 1 << 16  # values that a sketch keeps

Bracket = tuple[int, float, float]  # a column, and the limits of (low, high]


@dataclass(frozen=True, eq=False)
class Sketch:
    """The values up to one of `values` number `below` and the `counts` so far, or `slack` more."""

    values: np.ndarray  # rising
    counts: np.ndarray
    below: int
    slack: int

    @classmethod
    def of(cls, column: np.ndarray, low: float, high: float) -> Sketch:
        inside = np.unique(column[(low < column) & (column <= high)], return_counts=True)
        return cls(*inside, int(np.count_nonzero(column <= low)), 0)._thinned()

    @classmethod
    def merged(cls, parts: Sequence[Sketch]) -> Sketch:
        values, places = np.unique(np.concatenate([s.values for s in parts]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([s.counts for s in parts])).astype(np.int64)
        below, slack = sum(s.below for s in parts), sum(s.slack for s in parts)
        return cls(values, counts, below, slack)._thinned()

    def _thinned(self) -> Sketch:
        if len(self.values) <= _POINTS:
            return self
        ranks = self.counts.cumsum()
        step = int(-(-ranks[-1] // _POINTS))
        kept = np.union1d(np.searchsorted(ranks, np.arange(step, ranks[-1], step)), len(ranks) - 1)
        counts = np.diff(ranks[kept], prepend=0)
        return Sketch(self.values[kept], counts, self.below, self.slack + step)

    def narrowed(self, rank: int, low: float) -> tuple[float, float]:
        """The limits of the value with this rank, from 1. They are equal once it is known."""
        ranks = self.below + self.counts.cumsum()
        high = float(self.values[np.searchsorted(ranks, rank)])
        if not self.slack:
            return high, high
        lower = self.values[ranks + self.slack < rank]
        return float(lower[-1]) if len(lower) else low, high


def _sketches(values: Callable, brackets: list[Bracket], part: Any, number: int) -> list[Sketch]:
    table = values(part)
    return [Sketch.of(table[:, column], low, high) for column, low, high in brackets]


def _merged(parts: list[list[Sketch]]) -> list[Sketch]:
    return [Sketch.merged(sketches) for sketches in zip(*parts, strict=True)]


def quantiles(
    values: Callable[[Any], np.ndarray],
    parts: Sequence[Any],
    shape: tuple[int, int],
    shares: Sequence[float],
) -> np.ndarray:
    """(shares, q) as NumPy's. `values` gives each part's rows of a finite table of this shape."""
    q, places = shape[1], np.multiply(shares, shape[0] - 1)
    lower, upper = np.floor(places).astype(int) + 1, np.ceil(places).astype(int) + 1
    limits = {(j, rank): (-np.inf, np.inf) for j in range(q) for rank in {*lower, *upper}}
    while unknown := {key: (key[0], *ends) for key, ends in limits.items() if ends[0] < ends[1]}:
        brackets = sorted(set(unknown.values()))
        found = graphs.merged(_merged, graphs.mapped(partial(_sketches, values, brackets), parts))
        for key, bracket in unknown.items():
            limits[key] = found[brackets.index(bracket)].narrowed(key[1], bracket[1])
    low, high = (
        np.array([[limits[j, rank][0] for j in range(q)] for rank in ranks])
        for ranks in (lower, upper)
    )
    return low + (places % 1)[:, None] * (high - low)
