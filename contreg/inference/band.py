"""The default intervals for predictions.

The error of a shrunken fit is partly bias, which its residuals do not show and a variance formula
leaves out. So the *size* of the interval comes from held-out errors. Its *shape*, how it widens
away from the training rows, is 1 + x'(S + delta I)^-1 x, the predictive variance of the Bayesian
ridge regression that fits as closely as the model does. That form counts the directions that
were shrunk away as unknown, not as known to be zero, and it is the textbook one at delta = 0.

Held-out errors cannot tell bias from noise, so an interval for the mean must take nearly all of
them for bias. Only least squares, where it is estimable, can narrow that: see `anchor`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from contreg.core.fit import Fit
from contreg.core.problem import Problem
from contreg.core.spectrum import Spectrum, leading
from contreg.inference.heldout import optimism
from contreg.inference.linearised import Linearised
from contreg.inference.misses import AllMisses, Misses, ridge_leverages, size_of
from contreg.validation.tuning import Tuning

_WIDE_AXES = 50  # keeps a saved model of wide data far smaller than the data
_MANY_AXES = 1000
_DOUBT = 0.95  # the share of the held-out error that an interval for the mean takes for bias


@dataclass(frozen=True)
class Band:
    """All that the intervals need. It holds no rows, and too few axes to span them."""

    basis: np.ndarray  # (u, p) gives a centred row's coordinates on the unshrunk terms
    parts: np.ndarray  # (u, p) what each of those explains of the row
    x_scale: np.ndarray  # (p,) 0 for a predictor that is projected out
    axes: np.ndarray  # (k, p) orthonormal, among the scaled predictors
    along: np.ndarray  # (k,) variance for each unit of squared distance along an axis
    across: float  # the same, away from all the axes
    centre: float  # the variance at the mean
    sigma: np.ndarray  # (q,) the unit of all these variances is sigma**2
    dof: float
    typical: float  # the mean of 1 / weight over the training rows
    bias: float  # the share of a typical row's error that does not fall as its weight rises
    doubt: float  # the share of it that may be an error in the mean

    def variances(self, centred: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """(m, q) the expected squared errors at these rows (m, p).

        They are those of new responses with these weights (m,), or else of the means.
        """
        unshrunk = centred @ self.basis.T
        rows = centred - unshrunk @ self.parts if len(self.basis) else centred
        rows = rows / np.where(self.x_scale > 0, self.x_scale, np.inf)
        scores = rows @ self.axes.T
        shape = self.centre + np.vecdot(unshrunk, unshrunk) + scores**2 @ self.along
        if self.across:
            rows -= scores @ self.axes
            shape += self.across * np.vecdot(rows, rows)
        if weights is None:
            shape += self.doubt * self.typical
        else:
            shape += self.bias * self.typical + (1 - self.bias) / weights
        return shape[:, None] * self.sigma**2


def typical_variance(problem: Problem) -> float:
    """The noise variance of an average training row, in units of that at weight 1."""
    weighing = problem.weighing
    return weighing.inverse / weighing.count


def takes_leading_axes(problem: Problem) -> bool:
    """Whether all axes would cost seconds, with too few rows for least squares to be of use."""
    return problem.max_rank > _MANY_AXES and 2 * problem.dof < 3 * problem.max_rank


def is_exact(linear: Linearised) -> bool:
    """Whether the textbook intervals hold."""
    return (
        not linear.tuning.study.is_clustered and not linear.problem.wide and linear.is_least_squares
    )


# From a tuning, its axes, a ridge constant, and whether those are only the leading axes.
FindMisses = Callable[[Tuning, Spectrum, float, bool], AllMisses]


def make_band(linear: Linearised, find: FindMisses | None = None) -> Band:
    """Exact for least squares, and otherwise calibrated on the study's folds."""
    problem = linear.problem
    if not is_exact(linear):
        return calibrated_band(linear.tuning, find)
    spectrum = problem.spectrum
    return _band(problem, spectrum, spectrum.rank, 0.0, linear.sigma, linear.df_resid[0], 0.0, 0.0)


def calibrated_band(tuning: Tuning, find: FindMisses | None = None) -> Band:
    """Of the size of the held-out errors, even at least squares."""
    study, problem = tuning.study, tuning.problem
    in_part = takes_leading_axes(problem)
    if in_part:
        spectrum = leading(problem.rows.Z, problem.rows.Y, problem.rows.weights, _WIDE_AXES + 1)
    else:
        spectrum = problem.rough_spectrum
    lam, delta = spectrum.lam, _matching_delta(tuning.fit, spectrum)
    most = _WIDE_AXES if problem.wide or in_part else problem.p
    count = min(len(lam), (problem.n_fitted - study.copies - 1) // 2, most)
    if count < len(lam):
        # The other axes are treated as if they had no variance, which is fair only below delta.
        # This also keeps an interpolating fit from claiming that there is no noise.
        delta = max(delta, 2 * float(lam[count]))
    count = min(count, int(np.count_nonzero(lam > delta / 20)))

    misses = (find or _misses)(tuning, spectrum, delta, in_part)
    variance, bias, dof = size_of(misses, problem, has_units=study.units is not None)
    sigma = np.sqrt(optimism(tuning) * variance)
    return _band(problem, spectrum, count, delta, sigma, dof, bias, max(bias, _DOUBT))


def _misses(tuning: Tuning, spectrum: Spectrum, delta: float, in_part: bool) -> Misses:
    study, problem = tuning.study, tuning.problem
    counted = problem.rows.weights[study.splits.rows] > 0
    rows, squares = study.splits.rows[counted], tuning.held_out_errors[counted] ** 2
    leverages = _leverages(problem, spectrum, delta, in_part)
    if study.keeps_repeats_together:  # a row is left out with its copies
        assert study.repeats is not None
        leverages = np.bincount(study.repeats, leverages)[study.repeats]
    relative = problem.rows.weights[rows] * typical_variance(problem)
    units = rows if study.units is None else study.units[rows]
    return Misses(squares, leverages[rows], relative, rows, units)


def _band(
    problem: Problem,
    spectrum: Spectrum,
    count: int,
    delta: float,
    sigma: np.ndarray,
    dof: float,
    bias: float,
    doubt: float,
) -> Band:
    lam, units, projection = spectrum.lam, problem.units, problem.units.projection
    first = int(projection.intercept)
    basis = np.zeros((problem.projected - first, problem.p))
    basis[:, projection.unshrunk] = units.basis.slopes[:, first:].T
    x_scale = units.x_scale.copy()
    x_scale[projection.aside] = 0.0
    # A direction in which the training rows never vary is no better known than the weakest axis.
    has_others = len(lam) > 0 and count < problem.p - len(projection.aside)
    return Band(
        basis=basis,
        parts=units.x_parts[first:],
        x_scale=x_scale,
        axes=spectrum.slopes(np.eye(count, len(lam)) * np.sqrt(lam)),
        along=1 / (lam[:count] + delta),
        across=float(1 / max(delta, lam[-1])) if has_others else 0.0,
        centre=first / problem.mass,
        sigma=sigma,
        dof=float(dof),
        typical=typical_variance(problem),
        bias=bias,
        doubt=doubt,
    )


def _matching_delta(fit: Fit, spectrum: Spectrum) -> float:
    """The constant at which ridge regression leaves the same residual sum of squares."""
    if not fit.ncomp:
        return np.inf
    problem = fit.problem
    explained = problem.explainable(spectrum)
    excess = problem.pool(fit.residual_squares - problem.y_squares) + explained.sum()
    logs = np.linspace(np.log(1e-3 * spectrum.lam[-1]), np.log(1e3 * spectrum.lam[0]), 200)
    lost = (1 + spectrum.lam / np.exp(logs)[:, None]) ** -2 @ explained
    return float(np.exp(np.interp(excess, lost, logs)))


def _leverages(problem: Problem, spectrum: Spectrum, delta: float, in_part: bool) -> np.ndarray:
    """(n,) under ridge regression. `in_part` says that the spectrum has only the leading axes."""
    rows, parts = problem.rows, []
    for slab in rows.slabs():
        lengths = rows.weights[slab] * np.vecdot(rows.Z[slab], rows.Z[slab]) if in_part else None
        base, left = rows.base_leverages[slab], problem.left_vectors(spectrum, slab)
        parts.append(ridge_leverages(base, left, spectrum.lam, delta, lengths))
    return np.concatenate(parts)
