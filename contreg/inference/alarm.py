"""The test for rows that lie grossly outside the training data, cheap enough for every prediction.

It watches two fixed combinations of the predictors. They are linear, so the product that
predicts gives them too, and they need no decomposition and no validation. A predictor counts in
both of them, so one wrong value shows in both.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

PROBES = 2
_MARGIN = 10  # times as far out as any training row
_LIGHT_TAIL = 3  # the largest of some normal deviations is about this many times their mean
_RARE = 20  # rows
_SPARSE = 100  # times its range, for a column that one row has raised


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


def make_alarm(
    sample: np.ndarray, pieces: Iterable[np.ndarray], mean: np.ndarray, shared: np.ndarray
) -> Alarm:
    """From some of the training rows and from all, in pieces (m, p), each less `mean` (p,).

    `shared` (p,) marks the columns of kernels, which have one unit.
    """
    # A rare level, or a heavy tail, is no further out in units of the range than any other value.
    least, most = sample.min(axis=0), sample.max(axis=0)
    ranges = most - least
    ranges[shared] = ranges[shared].max(initial=0)
    # A column that seldom leaves its floor has not shown its range, and gets a far wider one.
    raised = np.count_nonzero(sample > least + 1e-9 * ranges, axis=0)
    varies = ranges > 1e-12 * np.abs(mean)
    is_dense = varies & (raised >= min(2 * len(sample) / 3, _RARE))
    widening = np.where(is_dense, 1.0, 1 + _SPARSE / np.maximum(raised, 1))
    rng, p = np.random.default_rng(0), len(mean)
    probes = rng.uniform(0.5, 1.5, (p, PROBES))
    probes[:, 1:] *= np.where(rng.random((p, PROBES - 1)) < 0.5, -1.0, 1.0)
    probes /= np.where(varies, ranges * widening, np.inf)[:, None]

    readings = np.concatenate([probes.T @ piece.T for piece in pieces], axis=1)
    centre, n = readings.mean(axis=1), readings.shape[1]
    readings -= centre[:, None]
    sizes = np.abs(readings, out=readings)
    furthest, usual = sizes.max(axis=1), sizes.mean(axis=1)
    # New rows go much further than any so far if those were few and skewed, or their tail is heavy.
    skew = _skew(sample.mean(axis=0) - least, most - least, is_dense & (most > least))
    tail = np.max(furthest / np.where(usual > 0, usual, np.inf)) / _LIGHT_TAIL
    skew += 5 * np.mean(~is_dense & (ranges > 0))  # sparse columns seldom come alone
    margin = _MARGIN * (1 + (20 / n) ** 2 + 40 * skew / n) * np.clip(tail, 1, 10)
    rounding = 1e-6 * (np.abs(mean) + ranges) @ np.abs(probes)
    return Alarm(probes, centre + mean @ probes, np.maximum(margin * furthest, rounding))


def _skew(means: np.ndarray, ranges: np.ndarray, counted: np.ndarray) -> float:
    """0 unless these columns' means, measured from their floors, lie low in their ranges."""
    return max(float(np.mean(ranges[counted] / means[counted])) - 2.5, 0) if counted.any() else 0.0
