"""Intervals that cover the true parameters, although a shrunken estimate is biased.

Where least squares can estimate a parameter, its interval covers whatever the truth is, and is
stretched to take in the fit's own value. Where it cannot, no interval can do without an
assumption. Ours is that the slopes of the standardised predictors are independent draws from one
normal distribution. The interval is then from the estimate's posterior mean squared error.
"""

from __future__ import annotations

import numpy as np

from contreg.inference.identified import Standardised
from contreg.inference.linearised import Linearised, spare_rows
from contreg.inference.variability import around, including

_PLAUSIBLE = 1.92  # in log-likelihood below the maximum: half the 95% point of a chi-square


def covering_limits(linear: Linearised, standardised: Standardised, level: float) -> np.ndarray:
    """(2, terms, q). NaN for a constant predictor, and at least squares for an aliased one."""
    estimate, least_squares = linear.tuning.fit.params, linear.least_squares
    limits = np.full((2, *estimate.shape), np.nan)
    bounded = standardised.estimable & (least_squares is not None)
    if least_squares is not None and bounded.any():
        own = least_squares.variability.limits(least_squares.tuning.fit.params, level)
        limits[:, bounded] = including(own, estimate)[:, bounded]
    rest = ~bounded & ~standardised.constant
    if rest.any() and not linear.is_least_squares and linear.problem.spectrum.rank:
        errors = np.sqrt(_posterior_squared_errors(linear, standardised))
        dof = max(linear.tuning.study.unit_count - linear.problem.projected, 1)
        limits[:, rest] = around(estimate, errors, level, dof)[:, rest]
    return limits


def _posterior_squared_errors(linear: Linearised, standardised: Standardised) -> np.ndarray:
    """(terms, q) the largest under any plausible ratio of noise to prior variance."""
    problem, estimate, spectrum = linear.problem, linear.tuning.fit.params, standardised.spectrum
    units, varies, axes = problem.units, standardised.varies, standardised.axes
    places, on_slopes, on_q = standardised.derived
    slopes, sizes = (
        units.projection.intercept + varies,
        standardised.lengths * units.x_scale[varies],
    )
    on_axes, squared_axes = (on_slopes @ axes.T) ** 2, axes**2
    spare = max(spare_rows(linear.tuning.study), 0)

    worst = np.zeros(estimate.shape)
    for j, y in enumerate(spectrum.y):
        unexplained = max(problem.y_squares[j] - y @ y, 0.0) if spare else 0.0
        for delta, prior in _plausible_priors(spectrum.lam, y, unexplained, spare):
            learned = spectrum.lam / (spectrum.lam + delta)  # the share of each axis's variance
            variances = np.zeros(len(estimate))
            variances[slopes] = np.maximum(1 - learned @ squared_axes, 0) / sizes**2
            variances[places] = np.vecdot(on_slopes, on_slopes) - on_axes @ learned
            variances[places] += delta * np.vecdot(on_q, on_q)
            on_z = np.zeros((problem.q, problem.p))
            on_z[j, varies] = spectrum.slopes(learned * y) / standardised.lengths
            bias = estimate[:, j] - units.params(on_z)[j]
            worst[:, j] = np.maximum(worst[:, j], prior * variances + bias**2)
    return worst


def _plausible_priors(
    lam: np.ndarray, y: np.ndarray, unexplained: float, spare: int
) -> list[tuple[float, float]]:
    """The likeliest and the extreme plausible pairs of noise over prior variance, and the latter.

    A coordinate y has variance prior * (lam + delta), and each spare row prior * delta. With
    about equal eigenvalues, the data cannot tell the two parts apart, and all ratios are plausible.
    """
    deltas = np.geomspace(1e-2 * lam[-1], 1e3 * lam[0], 120)
    sizes, count = lam + deltas[:, None], len(lam) + spare
    priors = (np.sum(y**2 / sizes, axis=1) + unexplained / deltas) / count
    if not priors.all():  # a constant response
        return []
    likelihood = -(count * np.log(priors) + np.log(sizes).sum(axis=1) + spare * np.log(deltas)) / 2
    plausible = np.flatnonzero(likelihood >= likelihood.max() - _PLAUSIBLE)
    return [(deltas[i], priors[i]) for i in {plausible[0], likelihood.argmax(), plausible[-1]}]
