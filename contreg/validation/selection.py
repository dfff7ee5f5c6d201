"""Rules that pick one model from a surface of errors.

A rule may trade a little error for fewer factors, but never for none. Zero factors are no simpler
kind of the same model: they say that the predictors have no effect, which needs evidence too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from contreg.core.parameter import eta_of
from contreg.validation.surface import Surface

Select = Literal["auto", "one-se", "one-se-delta", "min", "gcv", "hkb", "lw"]


@dataclass(frozen=True)
class Selection:
    """The chosen row of the grid and number of factors, and the reason."""

    row: int
    ncomp: int
    margin: str = ""  # how far above the minimum the rule allowed, in words
    find_limit: Callable[[], float] | None = None  # which may take a pass over partitions

    @property
    def limit(self) -> float | None:
        """The margin as an MSEP, if it is one for all models."""
        return None if self.find_limit is None else self.find_limit()

    @property
    def place(self) -> tuple[int, int]:
        return self.row, self.ncomp


def minimum(errors: np.ndarray, ncomps: np.ndarray, limit: float | None = None) -> tuple[int, int]:
    """The fewest of `ncomps` that reach `limit` (the minimum, by default), and their best row.

    Many models are the same fit, such as least squares, and differ by rounding alone. They count
    as tied, so that the units of the data cannot decide between them.
    """

    def reaches(values: np.ndarray, bound: float) -> np.ndarray:
        return values <= bound * (1 + 1e-7) + 1e-20 * errors[0, 0]

    best = np.nanmin(errors[:, ncomps], axis=0)
    column = int(np.argmax(reaches(best, best.min() if limit is None else limit)))
    return int(np.argmax(reaches(errors[:, ncomps[column]], best[column]))), int(ncomps[column])


def lowest(surface: Surface, ncomps: np.ndarray) -> Selection:
    """The minimum."""
    return Selection(*minimum(surface.pooled, ncomps))


def one_standard_error(surface: Surface, ncomps: np.ndarray) -> Selection:
    """The fewest factors within one standard error of the minimum, and their best row."""
    best = minimum(surface.pooled, ncomps)
    if not np.any((ncomps > 0) & (ncomps < best[1])):
        return Selection(*best)
    limit = surface.pooled[best] + surface.standard_error(*best)
    return Selection(
        *minimum(surface.pooled, ncomps[ncomps > 0], limit), "one SE", partial(float, limit)
    )


def one_factor_unless_beaten(surface: Surface, ncomps: np.ndarray) -> Selection:
    """For a grid so fine that its first factor alone runs through all of ridge's directions.

    More factors then seldom gain anything. But hundreds of such models compete, and the luckiest
    has a small error and with it a small standard error, however badly it predicts. So it must
    beat the best single factor by two standard errors of that one.
    """
    best = minimum(surface.pooled, ncomps)
    if best[1] > 1 and 1 in ncomps:
        single = minimum(surface.pooled, np.ones(1, int))
        if surface.error_reaches(*single, (surface.pooled[single] - surface.pooled[best]) / 2):
            return Selection(*single, "two SEs", partial(_two_errors_above, surface, best, single))
    return one_standard_error(surface, ncomps)


def _two_errors_above(surface: Surface, best: tuple[int, int], single: tuple[int, int]) -> float:
    return surface.pooled[best] + 2 * surface.standard_error(*single)


def largest_delta(surface: Surface, ncomps: np.ndarray) -> Selection:
    """The strongest shrinkage within one standard error of the minimum, with as many factors."""
    row, ncomp = minimum(surface.pooled, ncomps)
    limit = surface.pooled[row, ncomp] + surface.standard_error(row, ncomp)
    # Negative deltas lie beyond infinity, which eta puts in order.
    etas = eta_of(surface.method.values, surface.study.problem.rough_spectrum.largest)
    within = np.flatnonzero(surface.pooled[:, ncomp] <= limit)
    return Selection(int(within[etas[within].argmax()]), ncomp, "one SE", partial(float, limit))


def half_paired_error(surface: Surface, ncomps: np.ndarray) -> Selection:
    """On one curve, the fewest factors whose excess is within half of its own standard error.

    Neighbouring models err on the same rows, so their difference is known far better than either
    error. The standard error at the minimum would excuse a model that is plainly worse.
    """
    curve, best = surface.pooled[0], minimum(surface.pooled, ncomps)[1]
    fewer = ncomps[(ncomps > 0) & (ncomps < best)].tolist()
    for ncomp, error in zip(fewer, surface.paired_errors(0, fewer, best), strict=True):
        if curve[ncomp] - curve[best] <= 0.5 * error:
            return Selection(0, ncomp, "half a paired SE")
    return Selection(0, best)


def half_paired_error_on_a_grid(surface: Surface, ncomps: np.ndarray) -> Selection:
    """The same for classes, with each number of factors at its best value.

    With one factor fewer than the classes, the grid already runs through the directions of
    penalised discriminant analysis. More factors win mostly by luck, so they need a whole SE.
    """
    best = minimum(surface.pooled, ncomps)
    rivals = [minimum(surface.pooled, k) for k in ncomps[(ncomps > 0) & (ncomps < best[1]), None]]
    if not rivals:
        return Selection(*best)
    at_best = surface.losses(best[0], [best[1]])
    errors: dict[int, float] = {}
    for row, ncomp in rivals:
        if ncomp not in errors:  # a row may have to be fitted again, so its models go together
            own = [k for other, k in rivals if other == row]
            excess = surface.losses(row, own) - at_best
            errors |= zip(own, surface.standard_errors(excess), strict=True)
        error = errors[ncomp]
        is_enough = ncomp == surface.problem.q - 1
        if surface.pooled[row, ncomp] - surface.pooled[best] <= (error if is_enough else error / 2):
            return Selection(row, ncomp, "one paired SE" if is_enough else "half a paired SE")
    return Selection(*best)


def automatic(surface: Surface, ncomps: np.ndarray) -> Selection:
    """On a grid, another value makes up for fewer factors. One curve has no such remedy."""
    if len(surface.pooled) == 1:
        return half_paired_error(surface, ncomps)
    # A Brier score rests on the few rows near a boundary, so one standard error of it is too wide.
    rule = half_paired_error_on_a_grid if surface.study.classifies else one_standard_error
    return rule(surface, ncomps)


RULES: dict[str, Callable[[Surface, np.ndarray], Selection]] = {
    "auto": automatic,
    "one-se": one_standard_error,
    "one-se-delta": largest_delta,
    "min": lowest,
}
