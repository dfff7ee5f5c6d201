"""The next factor for 0 < gamma < 1, where the criterion can have several local maxima.

Maximising the criterion over directions is the same as maximising

    H(x) = (gamma - 1) x + log gain(delta),    x = log delta,

over one number. At a stationary point H'' >= -gamma (1 - gamma), which bounds how far a peak can
rise above a grid. So H is scanned, and every peak that could be the highest is refined.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from contreg.core.methods import roots
from contreg.core.methods.factors import Stage, leading_mix
from contreg.core.methods.resolvent import Direction, Resolvent

_STEP = 0.5  # of the scan, in log delta
_REACH = 3  # a peak is interpolated from this many points on either side
_NODES = np.arange(-_REACH, _REACH + 1)
_FINE = np.linspace(-1.5, 1.5, 49)
_INTERPOLATE = np.linalg.solve(np.vander(_NODES).T, np.vander(_FINE, len(_NODES)).T)


def imbalance(direction: Direction, gamma: np.ndarray) -> np.ndarray:
    """Zero where delta = gamma / (1 - gamma) * c'Sc / c'c, and nearly linear near a pole."""
    return np.sqrt(np.abs(gamma * direction.gain / direction.length)) - 1


def tolerance(gamma: np.ndarray, leeway: np.ndarray) -> np.ndarray:
    """The imbalance to accept. It shrinks near gamma = 1, where the imbalance is flat."""
    return np.maximum(np.clip(leeway, 1e-10, 1e-4) * np.minimum(np.abs(1 - gamma), 1), 2e-15)


class BelowPLS:
    """The rule for B spectra (B, r) that start at 1, each at `grid` gammas between 0 and 1."""

    def __init__(self, lam: np.ndarray, gammas: np.ndarray, grid: int, deflate: bool) -> None:
        odds = np.log(gammas / (1 - gammas))
        # c'Sc / c'c lies within the spectrum, which bounds delta.
        first = np.floor((odds.min() + np.log(lam.min(where=lam > 0, initial=1.0))) / _STEP)
        last = np.ceil(odds.max() / _STEP)
        self.x = _STEP * np.arange(first - _REACH, last + _REACH + 1)
        self.damping = 1 / (1 + lam[:, :, None] * np.exp(-self.x))
        self.grid, self.deflate = grid, deflate

    def __call__(self, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        resolvent = Resolvent.of(stage, self.deflate)
        explained = resolvent.scan(np.exp(self.x), self.damping, stage.rows, self.grid)
        heights = _heights(explained, (stage.values[:, None] - 1) * self.x)
        owner, peak = _peaks(heights, stage.values)
        gamma = stage.values[owner]
        rivals = len(owner) > len(stage.rows)
        resolvent = resolvent.take(owner) if rivals else resolvent
        offset, curvature = _interpolate(heights[owner[:, None], peak[:, None] + _NODES])
        start = self.x[peak] + offset

        def equations(rows: np.ndarray | None) -> Callable:
            part, g = (resolvent, gamma) if rows is None else (resolvent.take(rows), gamma[rows])

            def evaluate(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                direction = part.solve(np.exp(x))
                return -imbalance(direction, g), direction.w

            return evaluate

        bracket = (start - _STEP, start + _STEP)
        x, _, w = roots.solve(
            equations,
            start,
            bracket,
            -curvature / (2 * gamma),
            tolerance(gamma, stage.leeway[owner]),
        )
        if rivals:
            height = (gamma - 1) * x + np.log(resolvent.solve(np.exp(x)).gain)
            order = np.lexsort((-height, owner))
            best = order[np.flatnonzero(np.diff(owner, prepend=-1))]
            x, w = x[best], w[best]
        return stage.root * w, np.exp(x)


def _heights(explained: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """H on the grid (N, D), from the explained matrices (q, q, N, D)."""
    if len(explained) == 1:
        return tilt + np.log(np.fmax(explained[0, 0], 1e-300))
    # The largest eigenvalue lies between |M|^2 / trace and |M|. Far from the top, that will do.
    explained = np.nan_to_num(explained)
    norm = np.fmax(np.sqrt(np.einsum("ijnd,ijnd->nd", explained, explained)), 1e-300)
    upper = tilt + np.log(norm)
    lower = upper + np.log(norm / np.fmax(np.trace(explained), norm))
    near = upper >= lower.max(axis=1, keepdims=True) - _STEP**2 / 16
    for _ in range(_REACH):
        near[:, 1:] |= near[:, :-1].copy()
        near[:, :-1] |= near[:, 1:].copy()
    matrices = np.ascontiguousarray(explained[:, :, near].T)
    mixes = leading_mix(matrices)
    top = np.vecdot(np.vecdot(matrices, mixes[:, None]), mixes)
    upper[near] = tilt[near] + np.log(np.fmax(top, 1e-300))
    return upper


def _peaks(heights: np.ndarray, gamma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The problem and grid position of each local maximum that could be the global one."""
    inner = heights[:, _REACH:-_REACH]
    margin = gamma * (1 - gamma) * _STEP**2 / 4  # twice what the bound on H'' requires
    possible = inner >= (inner.max(axis=1) - margin)[:, None]
    possible[:, 1:] &= inner[:, 1:] > inner[:, :-1]
    possible[:, :-1] &= inner[:, :-1] >= inner[:, 1:]
    owner, peak = np.nonzero(possible)
    return owner, peak + _REACH


def _interpolate(around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset of the top, and H'' there, from the heights (N, 7) around a grid point."""
    fine = (around - around[:, _REACH, None]) @ _INTERPOLATE
    top = fine[:, 1:-1].argmax(axis=1) + 1
    before, at, after = fine[np.arange(len(top))[:, None], top[:, None] + [-1, 0, 1]].T
    bend = np.minimum(before - 2 * at + after, -1e-300)
    spacing = _STEP * (_FINE[1] - _FINE[0])
    shift = np.clip(0.5 * (before - after) / bend, -1, 1)
    return _STEP * _FINE[top] + spacing * shift, bend / spacing**2
