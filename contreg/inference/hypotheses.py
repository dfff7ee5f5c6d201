"""Linear hypotheses at least squares, as directions in the space of the fitted values.

That space has the f + r orthonormal coordinates of `variability`. A hypothesis says where the mean
response lies along some directions in it. So the F test of a term, of a smaller model or of a
contrast is one Wald test, and works with any estimate of the noise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from contreg.core.problem import Problem
from contreg.inference.linearised import Linearised
from contreg.inference.variability import Variability

_ALIASED = 1e-7  # as in R, the share of a column's length below which it adds nothing


@dataclass(frozen=True)
class Departure:
    """How far the fitted values lie from a hypothesis."""

    directions: np.ndarray  # (k, f + r) orthonormal
    distances: np.ndarray  # (q, k) along them

    @property
    def df(self) -> int:
        return len(self.directions)

    @property
    def squares(self) -> np.ndarray:
        """(q,) what the hypothesis would add to the residual sums of squares."""
        return np.vecdot(self.distances, self.distances)

    def f_values(self, variability: Variability) -> np.ndarray:
        """(q,) NaN where the noise is not known along every direction."""
        values = np.full(len(self.distances), np.nan)
        if not self.df or variability.is_blind_to(self.directions).any():
            return values
        for response, distances in enumerate(self.distances):
            effects = variability.root(response) @ self.directions.T
            _, sizes, axes = np.linalg.svd(effects, full_matrices=False)
            if len(sizes) == self.df and sizes[-1] > _ALIASED * sizes[0]:
                values[response] = np.mean((axes @ distances / sizes) ** 2)
        return values

    def p_values(self, variability: Variability) -> np.ndarray:
        """(q,)"""
        from scipy.special import fdtrc

        return fdtrc(self.df, variability.dof, self.f_values(variability))


@dataclass(frozen=True, eq=False)
class FittedSpace:
    """A problem's predictors and responses, in the coordinates of its fitted values."""

    problem: Problem

    @cached_property
    def _centred(self) -> np.ndarray:
        """(p, f + r) the centred predictors. Offsets and constants are zero."""
        units, spectrum = self.problem.units, self.problem.spectrum
        on_axes = spectrum.slopes(np.diag(spectrum.lam)) * units.x_scale
        columns = np.vstack([units.x_parts, on_axes]).T
        # What centring leaves along the constant is rounding error.
        columns[:, : int(units.projection.intercept)] = 0.0
        return columns

    @cached_property
    def _lengths(self) -> np.ndarray:
        """(p,) with 1 in place of 0."""
        lengths = np.linalg.norm(self._centred, axis=1)
        return np.where(lengths > 0, lengths, 1.0)

    @cached_property
    def _predictors(self) -> np.ndarray:
        """(p, f + r) at unit length, so that no unit decides a rank."""
        return self._centred / self._lengths[:, None]

    @property
    def _intercept(self) -> np.ndarray:
        """(1, f + r), or no row if there is none."""
        return np.eye(int(self.problem.units.projection.intercept), self._centred.shape[1])

    def _along(self, directions: np.ndarray) -> Departure:
        """From the hypothesis that the mean has no part along these directions."""
        responses = np.hstack([self.problem.units.y_parts.T, self.problem.spectrum.y])
        return Departure(directions, responses @ directions.T)

    def overall(self) -> Departure:
        """From a constant mean, or from zero if the predictors span no constant."""
        problem, rows = self.problem, self.problem.rows
        if problem.units.projection.intercept or not problem.spans_a_constant:
            return self._along(np.eye(self._centred.shape[1])[len(self._intercept) :])
        on_axes = problem.spectrum.coordinates(rows.weights @ rows.Z)
        return self._along(null_space(np.append(rows.weights @ rows.Q, on_axes)[None]).T)

    def in_turn(self, terms: Sequence[np.ndarray]) -> list[Departure]:
        """What the columns of each term add to those of the terms before it."""
        known, departures = self._intercept, []
        for columns in terms:
            added = _beyond(known, self._predictors[columns])
            departures.append(self._along(added))
            known = np.vstack([known, added])
        return departures

    def of_contrasts(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The direction (k, f + r) that gives each contrast (k, terms), and whether one does.

        None does for a contrast that is not estimable, whose value is only a convention.
        """
        units, slopes = self.problem.units, contrasts[:, -self.problem.p :]
        constant = contrasts[:, : len(self._intercept)]
        on_centred = slopes - constant * units.x_mean if constant.size else slopes
        # An offset's slope is known. A constant predictor takes nothing from the intercept.
        idle = np.linalg.norm(self._centred, axis=1) == 0
        unknown = idle.copy()
        unknown[list(units.projection.offsets)] = False
        wanted = np.where(idle, 0.0, on_centred) / self._lengths
        directions = np.linalg.lstsq(self._predictors, wanted.T)[0].T
        missed = np.linalg.norm(directions @ self._predictors.T - wanted, axis=1)
        estimable = missed <= 100 * _ALIASED * np.linalg.norm(wanted, axis=1)
        directions += constant @ self._intercept / np.sqrt(self.problem.mass)
        return directions, estimable & ~slopes[:, unknown].any(axis=1)


def _beyond(known: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Orthonormal rows for what some unit vectors add to the span of the orthonormal `known`."""
    for _ in range(2):  # one pass leaves too much rounding error where little remains
        vectors = vectors - vectors @ known.T @ known
    _, sizes, directions = np.linalg.svd(vectors, full_matrices=False)
    return directions[sizes > _ALIASED]


def departure_of(directions: np.ndarray, differences: np.ndarray) -> Departure | None:
    """From contrasts with these directions (k, f + r) and estimates less hypotheses (q, k).

    A contrast that follows from the others is dropped. None if it contradicts them.
    """
    lengths = np.linalg.norm(directions, axis=1)
    lengths[lengths == 0] = 1.0
    mixes, sizes, orthonormal = np.linalg.svd(directions / lengths[:, None], full_matrices=False)
    kept, differences = sizes > _ALIASED, differences / lengths
    along = differences @ mixes[:, kept]
    if np.linalg.norm(differences - along @ mixes[:, kept].T) > 1e-6 * np.linalg.norm(differences):
        return None
    return Departure(orthonormal[kept], along / sizes[kept])


def from_smaller(small: Linearised, large: Linearised) -> Departure | None:
    """From the hypothesis that a smaller model of the same rows holds. None if it is not nested."""
    basis = large.basis()
    inside = small.basis().T @ basis
    gap = large.problem.rows.weigh(small.tuning.fit.residuals - large.tuning.fit.residuals)
    moved = gap.T @ basis
    # Offsets may differ, as long as the larger model can make up the difference.
    outside = np.linalg.norm(gap - basis @ moved.T)
    size = np.sqrt(small.tuning.fit.residual_squares.sum())
    if np.any(np.vecdot(inside, inside) < 1 - _ALIASED) or outside > _ALIASED * size:
        return None
    directions = np.linalg.svd(inside)[2][len(inside) :]
    return Departure(directions, moved @ directions.T)
