"""Which parameters the data determine, judged on standardised predictors so no unit decides."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.preparation import prepare
from contreg.core.problem import Problem
from contreg.core.projection import Projection
from contreg.core.spectrum import Spectrum

_OUTSIDE = 1e-9  # the share of a squared length that may lie outside the span by rounding


@dataclass(frozen=True, eq=False)
class Standardised:
    """The problem with each of its v varying predictors at unit length."""

    problem: Problem

    @cached_property
    def varies(self) -> np.ndarray:
        """(v,) their positions."""
        return np.flatnonzero(self.problem.x_squares)

    @cached_property
    def lengths(self) -> np.ndarray:
        """(v,) in Z."""
        return np.sqrt(self.problem.x_squares[self.varies])

    @cached_property
    def root(self) -> np.ndarray:
        """(r, v) rows with the same correlations as the n."""
        spectrum = self.problem.spectrum
        return spectrum.slopes(np.diag(spectrum.lam))[:, self.varies] / self.lengths

    @cached_property
    def spectrum(self) -> Spectrum:
        Y, exact = self.problem.spectrum.y.T, np.zeros(len(self.varies))
        return prepare(self.root.copy(), Y, None, Projection(False), grain=exact).spectrum

    @cached_property
    def axes(self) -> np.ndarray:
        """(r, v) orthonormal."""
        return self.spectrum.slopes(np.diag(np.sqrt(self.spectrum.lam)))

    @cached_property
    def spanned(self) -> np.ndarray:
        """(v,) whether each slope is free of exact dependencies."""
        if self.problem.spectrum.rank == len(self.varies):
            return np.ones(len(self.varies), bool)
        return np.einsum("ij,ij->j", self.axes, self.axes) > 1 - _OUTSIDE

    @cached_property
    def derived(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The parameters that make way for the slopes: the intercept and the unshrunk ones.

        Returns their places (k,) among the terms, and each as a combination of the standardised
        slopes (k, v) and of the coefficients on Q (k, f).
        """
        units, p = self.problem.units, self.problem.p
        intercept, unshrunk = int(units.projection.intercept), list(units.projection.unshrunk)
        # A slope is the change in the prediction along its predictor, and the intercept is the
        # prediction where all predictors are zero.
        rows = np.zeros((2 + len(unshrunk), p))
        rows[1], rows[range(2, len(rows)), unshrunk] = -units.x_mean, 1.0
        Z, Q = units.convert(rows)
        Q[2:] -= Q[0]
        places = np.append(np.zeros(intercept, int), np.add(unshrunk, intercept).astype(int))
        return places, Z[2 - intercept :, self.varies] / self.lengths, Q[2 - intercept :]

    @cached_property
    def estimable(self) -> np.ndarray:
        """(terms,) whether every least squares solution gives the parameter the same value.

        A constant predictor has none of its own, and by convention takes nothing from the others.
        """
        units = self.problem.units
        first = int(units.projection.intercept)
        estimable = np.zeros(first + self.problem.p, bool)
        estimable[first + self.varies] = self.spanned
        places, on_slopes, _ = self.derived
        estimable[places] = True
        if not self.spanned.all():
            inside = np.sum((on_slopes @ self.axes.T) ** 2, axis=1)
            estimable[places] = inside >= (1 - _OUTSIDE) * np.vecdot(on_slopes, on_slopes)
        estimable[[first + j for j in units.projection.offsets]] = True
        return estimable & ~self.confounded

    @cached_property
    def confounded(self) -> np.ndarray:
        """(terms,) whether aliasing among the unshrunk terms leaves a parameter to convention."""
        units, unshrunk = self.problem.units, list(self.problem.units.projection.unshrunk)
        first = int(units.projection.intercept)
        confounded = np.zeros(first + self.problem.p, bool)
        if units.basis.slopes.shape[1] - first == len(unshrunk):
            return confounded
        parts = units.x_parts[first:, unshrunk]
        lengths = np.linalg.norm(parts, axis=0)
        lengths[lengths == 0] = np.inf
        span = np.linalg.qr((parts / lengths).T)[0]
        confounded[np.add(unshrunk, first)] = np.vecdot(span, span) < 1 - _OUTSIDE
        origin = units.x_mean[unshrunk] / lengths
        confounded[:first] = np.sum((origin @ span) ** 2) < (1 - _OUTSIDE) * (origin @ origin)
        return confounded

    @cached_property
    def constant(self) -> np.ndarray:
        """(terms,) whether the parameter belongs to a predictor of which nothing is left to fit."""
        projection = self.problem.units.projection
        constant = self.problem.x_squares == 0
        constant[list(projection.unshrunk)] = ~self.problem.units.basis.slopes.any(axis=1)
        constant[list(projection.offsets)] = False
        return np.append(False, constant) if projection.intercept else constant
