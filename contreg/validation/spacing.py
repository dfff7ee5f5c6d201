"""Test sets chosen by the distances between units, each of which is a row or a group of rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

_EXACT, _BLOCK = 3000, 500  # units. All their distances are held, and the time is quadratic

# From squared distances (u, u), each unit's rows (u,) and the test set's rows, to its mask (u,).
Rule = Callable[[np.ndarray, np.ndarray, float], np.ndarray]


class _Spread:
    """A set that starts with the two free units furthest apart, and adds the furthest from it."""

    def __init__(self, distances: np.ndarray, sizes: np.ndarray, free: np.ndarray) -> None:
        self._distances, self._sizes, self._free = distances, sizes, free
        self._gaps = np.max(distances, axis=1, where=free, initial=0)
        self.members, self.rows = np.zeros(len(sizes), bool), 0

    def grow(self, wanted: float) -> bool:
        """Take the next free unit, if that brings the rows nearer to `wanted` and leaves one."""
        unit = np.where(self._free, self._gaps, -1).argmax()
        is_full = self.rows and self.rows + self._sizes[unit] / 2 > wanted
        if is_full or np.count_nonzero(self._free) < 2:
            return False
        own = self._distances[unit]
        self._gaps = np.minimum(self._gaps, own) if self.rows else own
        self._free[unit], self.members[unit] = False, True
        self.rows += self._sizes[unit]
        return True


def kennard_stone(distances: np.ndarray, sizes: np.ndarray, tested: float) -> np.ndarray:
    train = _Spread(distances, sizes, np.ones(len(sizes), bool))
    wanted = sizes.sum() - tested
    while train.grow(wanted):
        pass
    return ~train.members


def duplex(distances: np.ndarray, sizes: np.ndarray, tested: float) -> np.ndarray:
    """The two sets start with a pair each and then take turns, until one is full."""
    free, wanted = np.ones(len(sizes), bool), sizes.sum() - tested
    train = _Spread(distances, sizes, free)
    train.grow(wanted)
    train.grow(wanted)
    test = _Spread(distances, sizes, free)
    test.grow(tested)
    while test.grow(tested):
        if not train.grow(wanted):
            return ~train.members
    return test.members if test.rows else ~train.members


def at_random(sizes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """The mask (u,) of the units to test: at least one, and not all."""
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = np.abs(sizes[order].cumsum()[:-1] - share * sizes.sum()).argmin() + 1
    return np.isin(np.arange(len(sizes)), order[:count])


def by_distance(
    rule: Rule, points: np.ndarray, sizes: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """The same, for centred points (u, p). Very many are dealt into blocks, and each is split."""
    blocks = [np.arange(len(sizes))]
    if len(sizes) > _EXACT:
        order = np.random.default_rng(seed).permutation(len(sizes))
        blocks = np.array_split(order, len(sizes) // _BLOCK)
    is_tested, owed = np.zeros(len(sizes), bool), 0.0
    for block in blocks:
        own = points[block]
        distances, squares = -2 * own @ own.T, np.vecdot(own, own)
        distances += squares
        distances += squares[:, None]
        owed += share * sizes[block].sum()
        is_tested[block] = rule(distances, sizes[block], owed)
        owed -= sizes[block] @ is_tested[block]
    return is_tested
