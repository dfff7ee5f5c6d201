"""Continuum regression for any criterion g(R^2, Var) that increases in both.

Its maximiser is a ridge-type direction, so each factor needs only a search along one curve: by
delta from least squares to PLS, then by gamma from PLS to the first principal component. Gamma
serves on the second half because it is continuous there, even in the hard case.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import factors
from contreg.core.methods.above_pls import above_pls
from contreg.core.methods.factors import Stage
from contreg.core.methods.resolvent import Resolvent
from contreg.core.parameter import Parameter

_PLS = 23.0  # the curve's coordinate u is log delta up to here, then 2 * _PLS + log(gamma - 1)
_RIVALS = 3  # local maxima of the scan that are refined
_ELEMENTS = 1 << 21
_GOLDEN = (3 - 5**0.5) / 2

Judge = Callable[[Stage, np.ndarray], np.ndarray]  # the criterion at points u (N,) of the curve


@dataclass(frozen=True, eq=False)
class Criterion(Method):
    """The grid has one entry, which only stands for the function."""

    function: Callable[[float, float], float]
    deflate: bool = False

    parameters: ClassVar[tuple[Parameter, ...]] = (
        Parameter("criterion", "g", has_units=True, numeric=False),
    )
    on_the_continuum: ClassVar[bool] = True

    @property
    def title(self) -> str:
        form = ", deflated form" if self.deflate else ""
        return f"Continuum regression (own criterion{form})"

    @property
    def deflates(self) -> bool:
        return self.deflate

    def path(self, batch: Batch, ncomp: int) -> Path:
        explainable = np.sum(batch.y**2, axis=(1, 2)) / np.maximum(batch.squares, 1e-300)
        unit = factors.largest(batch) / batch.divisor
        function = np.vectorize(self.function, otypes=[float])

        def judge(stage: Stage, u: np.ndarray) -> np.ndarray:
            w = self._direction(stage, u)[0]
            score = factors.project_out((stage.root * w)[:, None], stage.scores)
            squares = np.vecdot(score[:, 0], score[:, 0])
            r2 = np.sum(np.vecdot(stage.residual, score) ** 2, axis=1) / squares
            variance = squares / np.vecdot(w, w)
            merit = function(
                np.minimum(r2 * explainable[stage.rows], 1.0), variance * unit[stage.rows]
            )
            if np.isnan(merit).any():
                raise ValueError(
                    "criterion returned NaN. It must return a number for every R² in [0, 1] "
                    "and every positive variance."
                )
            return merit

        def rule(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
            w, delta = self._direction(stage, _maximise(judge, stage))
            return stage.root * w, delta

        with np.errstate(all="ignore"):
            return factors.extract(batch, self.values, ncomp, rule)

    def _direction(self, stage: Stage, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The direction (N, r) at each point u of the curve, and its delta."""
        w, delta = np.empty(stage.lam.shape), np.exp(u)
        near = u <= _PLS
        if near.any():
            w[near] = Resolvent.of(stage.take(near), self.deflate).solve(delta[near]).w
        if not near.all():
            far = replace(stage.take(~near), values=1 + np.exp(u[~near] - 2 * _PLS))
            score, delta[~near] = above_pls(far, self.deflate)
            w[~near] = score / np.where(far.root > 0, far.root, np.inf)
        return w, delta


def _maximise(judge: Judge, stage: Stage) -> np.ndarray:
    """Scan the curve, then refine the best few local maxima by golden section."""
    smallest = np.log(stage.lam.min(where=stage.lam > 0, initial=1.0))
    grid = np.concatenate(
        [
            smallest - np.array([23.0, 16, 11, 7]),
            np.arange(smallest - 5, 4, 0.5),
            [5, 7, 11, 16, _PLS],
            2 * _PLS + np.array([-16.0, -11, -7, -5, *np.arange(-4, 5, 0.75), 7, 11, 16, 23]),
        ]
    )
    count = len(stage.rows)
    owners, points = np.repeat(np.arange(count), len(grid)), np.tile(grid, count)
    pieces = 1 + len(owners) * (stage.lam[0].size + stage.scores[0].size) // _ELEMENTS
    merits = np.concatenate(
        [
            judge(stage.take(owners[piece]), points[piece])
            for piece in np.array_split(np.arange(len(owners)), min(pieces, len(owners)))
        ]
    ).reshape(count, -1)

    padded = np.pad(merits, ((0, 0), (1, 1)), constant_values=-np.inf)
    peaks = np.where((merits >= padded[:, :-2]) & (merits >= padded[:, 2:]), merits, -np.inf)
    ranked = np.argsort(-peaks, axis=1, kind="stable")[:, :_RIVALS]
    owner, place = np.nonzero(
        (np.take_along_axis(peaks, ranked, axis=1) > -np.inf) | (np.arange(_RIVALS) == 0)
    )
    peak, rivals = ranked[owner, place], stage.take(owner)
    low, high = grid[np.maximum(peak - 1, 0)], grid[np.minimum(peak + 1, len(grid) - 1)]
    best, merit = grid[peak], merits[owner, peak]
    while np.max(high - low) > 1e-7:
        right = high - best > best - low
        trial = best + _GOLDEN * (np.where(right, high, low) - best)
        trial_merit = judge(rivals, trial)
        better = trial_merit > merit
        wall = np.where(better, best, trial)
        low, high = np.where(better == right, wall, low), np.where(better == right, high, wall)
        best, merit = np.where(better, trial, best), np.where(better, trial_merit, merit)
    return _polish(judge, stage, best[np.lexsort((-merit, owner))[np.flatnonzero(place == 0)]])


def _polish(judge: Judge, stage: Stage, u: np.ndarray) -> np.ndarray:
    """Comparing heights places a smooth top to half the digits. A Newton step finds the rest."""
    h = 2e-3
    far_left, left, at, right, far_right = (judge(stage, u + i * h) for i in range(-2, 3))
    slope = (far_left - 8 * left + 8 * right - far_right) / 12
    step = -h * slope / (left - 2 * at + right)
    return np.where(np.abs(step) < 1e-5, u + step, u)  # a longer step means a kink
