"""A regression problem after its projection and scaling, and what is factorised from it once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from contreg.core import spectrum as spectra
from contreg.core.moments import Moments
from contreg.core.observations import Observations
from contreg.core.rounding import EPS
from contreg.core.scaling import Scaling
from contreg.core.spectrum import Spectrum
from contreg.core.threads import blas_for
from contreg.core.units import Units

_CHEAP_SVD = 10_000_000  # n * p * min(n, p) up to which an SVD takes milliseconds
# A column that was computed by differences, such as a derivative, has the rounding error of the
# far larger values that it came from. No measurement is as fine as this.
_CANCELLED = 2e-11

# A cross-product matrix costs eps times its condition number. These bound that number.
REPORTED_CONDITION = 1e7
FOLD_CONDITION = 1e8


@dataclass(frozen=True)
class Tally:
    """How many rows there are, which the rows at hand do not show if they stand in for others."""

    count: int
    mass: float  # the sum of the weights
    lightest: float  # the smallest weight

    @classmethod
    def of(cls, weights: np.ndarray) -> Tally:
        return cls(len(weights), float(weights.sum()), float(weights.min()))

    @property
    def divisor(self) -> float:
        return float(variance_divisor(self.mass, self.lightest))


@dataclass(frozen=True)
class Weighing(Tally):
    """All else that is ever asked of the positive weights."""

    heaviest: float
    inverse: float  # the sum of their reciprocals
    logs: float  # the sum of their logarithms

    @classmethod
    def of(cls, weights: np.ndarray) -> Weighing:
        sums = float(np.sum(1 / weights)), float(np.log(weights).sum())
        tally = Tally.of(weights)
        return cls(tally.count, tally.mass, tally.lightest, float(weights.max()), *sums)

    @classmethod
    def merged(cls, parts: Sequence[Weighing]) -> Weighing:
        count, mass, lightest, heaviest, inverse, logs = zip(
            *(vars(part).values() for part in parts), strict=True
        )
        return cls(sum(count), sum(mass), min(lightest), max(heaviest), sum(inverse), sum(logs))


def variance_divisor(mass: np.ndarray | float, lightest: np.ndarray | float) -> np.ndarray:
    """The n - 1 of a variance, for weights with this sum and this minimum.

    Weights count rows. Weights below 1 cannot, so the lightest row then counts as one.
    """
    one = np.minimum(lightest, 1.0)
    return np.maximum(mass - one, one)


def noise_of(squares: np.ndarray, grain: np.ndarray, n: int, mass: float) -> np.ndarray:
    """For each column, the length below which a combination of columns is rounding error."""
    p = len(squares)
    stored = 2 * (1 + np.sqrt(p / n)) * np.sqrt(mass) * grain
    return max(EPS * max(n, p), _CANCELLED) * np.sqrt(squares) + stored


@dataclass(frozen=True, eq=False)
class Problem:
    """What a method is fitted to. `preparation.prepare` makes one from the data.

    Only `rows` and `aside` have an entry for each row. The rest are sums over rows, and are all
    that fitting, choosing and the summary read.
    """

    rows: Observations
    aside: np.ndarray  # (n, u) the centred predictors that are projected out, and so zero in Z
    tally: Tally
    units: Units
    scaling: Scaling
    x_squares: np.ndarray  # (p,) weighted sums of squares of the columns of Z; 0 if constant
    y_squares: np.ndarray  # (q,) of Y
    y_totals: np.ndarray  # (q,) of the responses when they are only centred
    grain: np.ndarray  # (p,) the rounding error that each entry of a column of Z carries
    # The cross products of folds that cover the rows. Their sum spares another pass over those.
    moments: Moments | None = field(default=None, repr=False)
    # The same predictors with other responses, whose factorisations serve here too.
    twin: Problem | None = field(default=None, repr=False)

    @property
    def n(self) -> int:
        return self.tally.count

    @property
    def n_fitted(self) -> int:
        """The rows that have any weight."""
        return self.n - self.rows.rejected

    @property
    def p(self) -> int:
        return len(self.x_squares)

    @property
    def q(self) -> int:
        return len(self.y_squares)

    @property
    def mass(self) -> float:
        return self.tally.mass

    @property
    def weighing(self) -> Weighing:
        return Weighing.of(self.rows.weights[self.rows.weights > 0])

    @property
    def projected(self) -> int:
        """f, the degrees of freedom that the projection takes."""
        return len(self.units.x_parts)

    @property
    def dof(self) -> int:
        """The degrees of freedom that the projection leaves: n - 1 after centring."""
        return self.n_fitted - self.projected

    @property
    def wide(self) -> bool:
        return self.rows.wide

    @property
    def small(self) -> bool:
        n = len(self.rows)
        return n * self.p * min(n, self.p) <= _CHEAP_SVD

    @cached_property
    def max_rank(self) -> int:
        """A bound on the rank that costs nothing."""
        return min(self.dof, int(np.count_nonzero(self.x_squares)))

    @cached_property
    def y_unit(self) -> np.ndarray:
        """(q,) see `Scaling.response_units`."""
        return self.scaling.response_units(self.y_squares, self.tally.divisor)

    @property
    def pooling(self) -> np.ndarray:
        """(q,) what each response's squared error is multiplied by in the pooled one."""
        return self.y_unit**-2 / self.q

    def pool(self, squares: np.ndarray) -> np.ndarray:
        """The mean over the responses of their squared errors (..., q), each in its unit."""
        return squares @ self.pooling

    def explainable(self, spectrum: Spectrum) -> np.ndarray:
        """(r,) the pooled sum of squares of the responses that lies on each axis."""
        return self.pool(spectrum.y.T**2)

    @cached_property
    def deviations(self) -> np.ndarray:
        """The standard deviation (p,) of each predictor, in the data's units."""
        units, weights = self.units, self.rows.weights
        squares = self.x_squares * units.x_scale**2 + np.sum(units.x_parts**2, axis=0)
        squares[units.projection.aside] = weights @ self.aside**2
        if not units.projection.intercept:
            squares = np.maximum(squares - (weights @ self.centred()[0]) ** 2 / self.mass, 0)
        return np.sqrt(squares / self.tally.divisor)

    def centred(self, scaled: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The predictors and responses less their means only. They may be Z and Y themselves."""
        units, X, Y = self.units, self.rows.Z, self.rows.Y
        if units.projection.aside:
            X = X + self.rows.Q @ (units.x_parts / units.x_scale)
            X[:, units.projection.aside] = self.aside
            Y = Y + self.base_fit
        return X * units.x_scale if self.scaling.scales and not scaled else X, Y

    @cached_property
    def base_fit(self) -> np.ndarray:
        """(n, q) the zero-factor model's fitted values, less the mean."""
        return self.aside @ self.units.base[:, 1:][:, self.units.projection.aside].T

    @property
    def observed(self) -> np.ndarray:
        """(n, q) the responses in the data's units."""
        return self.rows.Y + self.base_fit + self.units.y_mean

    @cached_property
    def gram(self) -> np.ndarray:
        """Z'WZ (p, p)."""
        if self.twin is not None:
            return self.twin.gram
        return self.rows.gram if self.moments is None else self.moments.total[: self.p, : self.p]

    @property
    def kernel(self) -> np.ndarray:
        """ZZ' (n, n), unweighted."""
        return (self.twin or self).rows.kernel

    @cached_property
    def cross(self) -> np.ndarray:
        """Y'WZ (q, p)."""
        if self.moments is None:
            return self.rows.products(self.rows.Y)
        return self.moments.total[self.p : self.p + self.q, : self.p]

    @cached_property
    def noise(self) -> np.ndarray:
        """(p,) see `noise_of`."""
        return noise_of(self.x_squares, self.grain, self.n, self.mass)

    @cached_property
    def floor(self) -> float:
        """A cross product cannot find the rank, so it must not go near the data's own rounding.

        Its eigenvalues are trusted down to this over its limit of condition.
        """
        return FOLD_CONDITION * float(np.max(self.noise[self.x_squares > 0], initial=0)) ** 2

    @cached_property
    def spectrum(self) -> Spectrum:
        """The principal axes, accurate enough to report."""
        if self.twin is not None:
            return self._with_own_responses(self.twin.spectrum)
        if self.small and "rough_spectrum" not in vars(self):
            return self._unsquared()
        rough = self.rough_spectrum
        is_enough = not self.small and rough.condition <= REPORTED_CONDITION
        return rough if is_enough or not rough.squared else self._unsquared()

    @cached_property
    def rough_spectrum(self) -> Spectrum:
        """The principal axes, accurate enough to cross-validate with."""
        if self.twin is not None:
            return self._with_own_responses(self.twin.rough_spectrum)
        return self.decompose()

    def decompose(self) -> Spectrum:
        """Find the rough spectrum. Before Python 3.12, threads would queue for the property."""
        return self._squared() or self._unsquared()

    def _with_own_responses(self, axes: Spectrum) -> Spectrum:
        if axes.left is None:
            return replace(axes, y=axes.coordinates(self.cross))
        return replace(axes, y=self.rows.weigh(self.rows.Y).T @ axes.left)

    def _squared(self) -> Spectrum | None:
        rows = self.rows
        if self.wide:
            kernel, rank = self.kernel, len(rows) - rows.rejected - self.projected
            with blas_for(len(rows) ** 3):
                found = spectra.from_kernel(
                    kernel,
                    rows.Y,
                    rows.weights,
                    rank,
                    FOLD_CONDITION,
                    0.0,
                    lambda v: rows.Z @ (v @ rows.Z),
                )
            if found is None or found.lam[-1] * FOLD_CONDITION <= self.floor:
                return None
            return replace(found, basis=rows.Z.T).with_ties_broken()
        gram, cross, varies = self.gram, self.cross, self.x_squares > 0
        with blas_for(self.p**3):
            found = spectra.from_gram(gram, cross, varies, FOLD_CONDITION, self.floor)
        return found and found.with_ties_broken()

    def _unsquared(self) -> Spectrum:
        rows = self.rows
        with blas_for(min(len(rows), self.p) ** 3):
            if self.wide:
                found = spectra.from_wide(rows.Z, rows.Y, rows.weights, self.noise, self.max_rank)
            else:
                root = rows.triangle()
                found = spectra.from_root(root[:, : self.p], root[:, self.p :].T, self.noise)
        return found.with_ties_broken()

    def left_vectors(self, spectrum: Spectrum, rows: slice | np.ndarray) -> np.ndarray:
        """These rows (m, r) of U, whose columns are orthonormal and so include the weights."""
        if spectrum.left is not None:
            return spectrum.left[rows]
        return self.rows.weigh(spectrum.coordinates(self.rows.Z[rows]), rows)

    @cached_property
    def spans_a_constant(self) -> bool:
        """Whether there is an intercept in effect, as in a factor with a column for each level."""
        if self.units.projection.intercept:
            return True
        rows, spectrum = self.rows, self.spectrum
        if spectrum.rank == self.dof:  # such predictors span anything
            return False
        on_q, on_axes = rows.weights @ rows.Q, spectrum.coordinates(rows.weights @ rows.Z)
        return bool(on_q @ on_q + on_axes @ on_axes > (1 - 1e-9) * self.mass)

    @cached_property
    def y_variation(self) -> np.ndarray:
        """(q,) the sums of squares that R² is a share of: about the mean, if that is fitted."""
        if self.units.projection.intercept or not self.spans_a_constant:
            return self.y_totals
        weights, observed = self.rows.weights, self.observed
        return weights @ (observed - weights @ observed / self.mass) ** 2
