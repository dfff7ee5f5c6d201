"""Rules that pick one model from a surface of errors."""

from __future__ import annotations

from typing import Literal

import numpy as np

from contreg.validation.surface import Surface

Select = Literal["one-se", "min", "gcv"]


def minimum(errors: np.ndarray, ncomps: np.ndarray, limit: float | None = None) -> tuple[int, int]:
    """The fewest of `ncomps` that reach `limit` (the minimum, by default), and their best row.

    Many models are the same fit, such as least squares, and differ by rounding alone. They count
    as tied, so that the units of the data cannot decide between them.
    """

    def reaches(values: np.ndarray, bound: float) -> np.ndarray:
        return values <= bound * (1 + 1e-7) + 1e-20 * errors[0, 0]

    best = errors[:, ncomps].min(axis=0)
    column = int(np.argmax(reaches(best, best.min() if limit is None else limit)))
    return int(np.argmax(reaches(errors[:, ncomps[column]], best[column]))), int(ncomps[column])


def one_standard_error(surface: Surface, ncomps: np.ndarray) -> tuple[int, int]:
    """The fewest factors within one standard error of the minimum, and their best row."""
    best = minimum(surface.pooled, ncomps)
    if best[1] == ncomps[0]:
        return best
    return minimum(surface.pooled, ncomps, surface.pooled[best] + surface.standard_error(*best))
