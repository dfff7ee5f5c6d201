"""The test for rows that lie grossly outside the training data, cheap enough for every prediction.

It watches a few fixed combinations of the predictors. They are linear, so the product that
predicts gives them too, and they need no decomposition and no validation. A predictor counts in
each of them, so one wrong value shows in all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

PROBES = 3
_MARGIN = 10  # times as far out as any training row
_LIGHT_TAIL = 3  # the largest of some normal deviations is about this many times their mean
_RARE = 20  # rows


@dataclass(frozen=True)
class Alarm:
    probes: np.ndarray  # (p, PROBES) the combinations
    centre: np.ndarray  # (PROBES,) their means
    reach: np.ndarray  # (PROBES,) how far from those a row may lie

    def rings(self, readings: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """The mask (m,) of the gross rows, from (X - origin) @ probes. A missing row is not."""
        centre, gross = self.centre - origin @ self.probes, np.zeros(len(readings), bool)
        for values, low, high in zip(
            readings.T, centre - self.reach, centre + self.reach, strict=True
        ):
            gross |= (values < low) | (values > high)
        return gross


def make_alarm(pieces: Callable[[], Iterable[np.ndarray]], mean: np.ndarray) -> Alarm:
    """`pieces` gives the training rows less `mean` (p,), some rows (m, p) at a time."""
    ends = np.array([(piece.min(axis=0), piece.max(axis=0)) for piece in pieces()])
    # A rare level, or a heavy tail, is no further out in units of the range than any other value.
    ranges = np.ptp(ends, axis=(0, 1))
    is_watched = (ranges > 1e-12 * np.abs(mean)) & ~_seldom_vary(next(iter(pieces())), ranges)
    rng, p = np.random.default_rng(0), len(mean)
    probes = rng.uniform(0.5, 1.5, (p, PROBES))
    probes[:, 1:] *= np.where(rng.random((p, PROBES - 1)) < 0.5, -1.0, 1.0)
    probes /= np.where(is_watched, ranges, np.inf)[:, None]

    readings = np.concatenate([probes.T @ piece.T for piece in pieces()], axis=1)
    centre, n = readings.mean(axis=1), readings.shape[1]
    sizes = np.abs(readings - centre[:, None])
    furthest, usual = sizes.max(axis=1), sizes.mean(axis=1)
    # New rows go much further than any so far if those were few, or if their tail is heavy.
    tail = np.max(furthest / np.where(usual > 0, usual, np.inf)) / _LIGHT_TAIL
    margin = _MARGIN * (1 + (20 / n) ** 2) * np.clip(tail, 1, 10)
    rounding = 1e-6 * (np.abs(mean) + ranges) @ np.abs(probes)
    return Alarm(probes, centre + mean @ probes, np.maximum(margin * furthest, rounding))


def _seldom_vary(X: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """The mask (p,) of the columns that leave their floor too seldom to show their range."""
    above = np.count_nonzero(X - X.min(axis=0) > 1e-9 * ranges, axis=0)
    return above < min(2 * len(X) / 3, _RARE)
