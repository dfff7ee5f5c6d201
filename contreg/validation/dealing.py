"""Folds by position, of which any stretch can be dealt without the rest.

That is what gives rows the same folds whether they are in memory or in partitions.
"""

from __future__ import annotations

import numpy as np

AT_ONCE = 1 << 20  # units, up to which all are shuffled together
_BLOCK = 1 << 14  # more are shuffled in blocks of this many


def by_position(
    kind: str, k: int, count: int, rng: np.random.Generator, start: int, stop: int
) -> np.ndarray:
    """The folds of the units from `start` up to `stop`, when `count` are dealt into k."""
    if kind == "consecutive":
        ends = np.cumsum(count // k + (np.arange(k) < count % k))
        return np.searchsorted(ends, np.arange(start, stop), side="right")
    if kind == "interleaved":
        return np.arange(start, stop) % k
    if count <= AT_ONCE:
        return rng.permutation(np.arange(count) % k)[start:stop]
    key, first = int(rng.integers(2**63)), start - start % _BLOCK
    blocks = [
        np.random.default_rng([key, at]).permutation(np.arange(at, min(at + _BLOCK, count)) % k)
        for at in range(first, max(stop, first + 1), _BLOCK)
    ]
    return np.concatenate(blocks)[start - first : stop - first]
