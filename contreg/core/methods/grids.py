"""Default grids, which follow the spectrum of the data."""

from __future__ import annotations

import numpy as np

from contreg.core.methods.rediagonalised import MANY_RESPONSES
from contreg.core.problem import Problem
from contreg.core.spectrum import Spectrum

POWERS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.5, 2, 4, 8, np.inf])
# With many responses the number of factors does most of the shrinking, and each value is costly.
_FEW_GAMMAS = np.array([0, 0.01, 0.1, 0.4, 1, 2.5, np.inf])
_UPPER_GAMMAS = [0.4, 0.5, 0.65, 0.8, 1, 1.5, 2.5, 6, np.inf]


def deltas(spectrum: Spectrum) -> np.ndarray:
    """Zero, then ridge constants from far below the spectrum to far above it."""
    return np.append(0.0, spectrum.largest * np.geomspace(0.01 / spectrum.condition, 100.0, 80))


def gammas(problem: Problem) -> np.ndarray:
    """Gammas from 0 to inf, with most of them where the fit changes fastest.

    The first factor leaves least squares when its delta, about gamma times the least squares
    direction's c'Sc / c'c, nears the smallest eigenvalue.
    """
    spectrum = problem.rough_spectrum
    squares = problem.explainable(spectrum)
    if min(problem.q, spectrum.rank) >= MANY_RESPONSES:
        return _FEW_GAMMAS
    lowest = 0.01
    if squares.any():
        variance = squares.sum() / np.sum(squares / spectrum.lam)
        lowest = min(lowest, 0.03 * spectrum.lam[-1] / variance)
    decades = np.clip(np.ceil(np.log10(0.3 / lowest)), 2, 8)
    # With several responses a value costs ten times as much. Held deltas fill the wider gaps.
    steps = min(int(4 * decades), 20) if problem.q == 1 else min(int(decades), 5)
    lower = 0.3 * np.logspace(-decades, 0, steps + 1)
    return np.array([0, *(float(f"{gamma:.2g}") for gamma in lower), *_UPPER_GAMMAS])
