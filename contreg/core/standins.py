"""The problem of rows that are known only by the digests of their folds, and by a sample.

The sample decides what `prepare` decides from a few rows too: whether a column was once float32 or
is one number in disguise, and which columns are a spectrum.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from contreg.core import rounding
from contreg.core.digest import Digest
from contreg.core.preparation import CENTRING, prepare
from contreg.core.problem import Problem, Weighing
from contreg.core.projection import Projection
from contreg.core.rounding import EPS
from contreg.core.scaling import UNSCALED, Automatic, Scaling


@dataclass(frozen=True, eq=False)
class StandIns(Problem):
    """Its sums over rows are those of the data. Its single rows mean nothing."""

    behind: Weighing = field(kw_only=True)

    @property
    def weighing(self) -> Weighing:
        return self.behind


def from_digests(
    folds: Sequence[Digest],
    sample: np.ndarray,
    projection: Projection = CENTRING,
    scaling: Scaling = UNSCALED,
    spaced: np.ndarray | slice = slice(None),
) -> tuple[StandIns, np.ndarray]:
    """The problem of all the folds, and the fold of each of its rows.

    `sample` (m, p) has some rows of X. Those at `spaced` are the ones of `scaling.looked_at`.
    """
    whole, p = Digest.merged(folds), sample.shape[1]
    mean, weighing = whole.origin + whole.shift, whole.weighing
    rounding.check_weights(np.array([weighing.lightest, weighing.heaviest]))
    # A stand-in that had the mean added to it would lose the digits that the mean takes up.
    point = mean if projection.intercept else np.zeros(len(mean))
    parts = [fold.stand_ins(point, len(projection.unshrunk)) for fold in folds]
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    labels = np.repeat(np.arange(len(folds)), [len(part[1]) for part in parts])
    lightest = np.array([fold.weighing.lightest for fold in folds])[labels]

    spreads = np.hypot.reduce(whole.root, axis=0, initial=0.0) / np.sqrt(weighing.mass)
    is_constant = spreads <= 2 * EPS * np.abs(mean)
    constants, zeros = _disguised(sample, mean[:p], spreads[:p])
    is_constant[constants] = True
    rows[:, is_constant] = (mean - point)[is_constant]
    rows[:, zeros] = point[zeros] = 0.0
    grain = EPS * np.abs(point[:p]) + rounding.precision(sample) * np.hypot(mean, spreads)[:p]

    def prepared(scaling: Scaling) -> Problem:
        X, Y, count = rows[:, :p].copy(), rows[:, p:], weighing.count
        return prepare(
            X, Y, weights, projection, scaling, grain=grain, count=count, lightest=lightest
        )

    if isinstance(scaling, Automatic):
        unscaled = prepared(UNSCALED)
        Z = unscaled.units.convert(sample[spaced] - point[:p])[0] * (unscaled.x_squares > 0)
        scaling = scaling.settle(Z, unscaled.x_squares, weighing.count)
    problem = prepared(scaling)
    units = problem.units
    units = replace(units, x_mean=units.x_mean + point[:p], y_mean=units.y_mean + point[p:])
    return StandIns(**vars(replace(problem, units=units)), behind=weighing), labels


def _disguised(
    sample: np.ndarray, mean: np.ndarray, spreads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the columns that are one number, and of those that are zero, rounded.

    The spread over all rows shows whether any row outside the sample says otherwise.
    """
    is_typical = spreads <= np.maximum(np.ptp(sample, axis=0), 64 * EPS * np.abs(mean))
    constants, zeros = rounding.disguised_constants(sample), rounding.disguised_zeros(sample)
    return constants[is_typical[constants]], zeros[is_typical[zeros]]
