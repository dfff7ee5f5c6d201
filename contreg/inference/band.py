"""The default intervals for predictions.

The error of a shrunken fit is partly bias, which its residuals do not show and a variance formula
leaves out. So the *size* of the interval comes from held-out errors. Its *shape*, how it widens
away from the training rows, is 1 + x'(S + delta I)^-1 x, the predictive variance of the Bayesian
ridge regression that fits as closely as the model does. That form counts the directions that
were shrunk away as unknown, not as known to be zero, and it is the textbook one at delta = 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.fit import Fit
from contreg.core.problem import Problem
from contreg.core.spectrum import Spectrum
from contreg.inference.heldout import held_out_errors, optimism
from contreg.inference.jacobian import is_projection
from contreg.validation.tuning import Tuning

_WIDE_AXES = 50  # keeps a saved model of wide data far smaller than the data


@dataclass(frozen=True)
class Band:
    """All that the intervals need. It holds no rows, and too few axes to span them."""

    x_scale: np.ndarray  # (p,)
    axes: np.ndarray  # (k, p) orthonormal, among the scaled predictors
    along: np.ndarray  # (k,) variance for each unit of squared distance along an axis
    across: float  # the same, away from all the axes
    centre: float  # the variance at the mean
    sigma: np.ndarray  # (q,) the unit of all three is sigma**2
    dof: float

    def variances(self, centred: np.ndarray) -> np.ndarray:
        """(m, q) the expected squared errors of the means at these rows (m, p)."""
        rows = centred / self.x_scale
        scores = rows @ self.axes.T
        shape = self.centre + scores**2 @ self.along
        if self.across:
            rows -= scores @ self.axes
            shape += self.across * np.vecdot(rows, rows)
        return shape[:, None] * self.sigma**2


def make_band(tuning: Tuning) -> Band:
    """Exact for least squares, and otherwise calibrated on the study's folds."""
    fit, problem = tuning.fit, tuning.problem
    if problem.wide or not is_projection(fit):
        return _calibrated(tuning)
    dof = problem.n - problem.intercept - problem.spectrum.rank
    sigma = np.sqrt(fit.residual_squares / dof)
    return _band(problem, problem.spectrum, problem.spectrum.rank, 0.0, sigma, dof)


def _calibrated(tuning: Tuning) -> Band:
    study, problem, spectrum = tuning.study, tuning.problem, tuning.problem.rough_spectrum
    lam, delta = spectrum.lam, _matching_delta(tuning.fit, spectrum)
    count = min(len(lam), (problem.n - 1) // 2, _WIDE_AXES if problem.wide else problem.p)
    if count < len(lam):
        # The other axes are treated as if they had no variance, which is fair only below delta.
        # This also keeps an interpolating fit from claiming that there is no noise.
        delta = max(delta, 2 * float(lam[count]))
    count = min(count, int(np.count_nonzero(lam > delta / 20)))

    # A row's variance when it is left out is 1 / (1 - its leverage when it is in).
    rows = study.splits.rows
    slack = np.maximum(1 - _leverages(problem, spectrum, lam / (lam + delta)), 0)[rows]
    variance = optimism(tuning) * slack @ held_out_errors(tuning) ** 2 / len(rows)
    units = len(np.unique(rows if study.groups is None else study.groups[rows]))
    return _band(problem, spectrum, count, delta, np.sqrt(variance), max(units - 1, 1))


def _band(
    problem: Problem, spectrum: Spectrum, count: int, delta: float, sigma: np.ndarray, dof: int
) -> Band:
    lam = spectrum.lam
    axes = spectrum.slopes(np.eye(count, len(lam)) * np.sqrt(lam))
    # A direction in which the training rows never vary is no better known than the weakest axis.
    across = 1 / max(delta, lam[-1]) if count < problem.p and len(lam) else 0.0
    centre = problem.intercept / problem.mass
    along = 1 / (lam[:count] + delta)
    return Band(problem.x_scale, axes, along, float(across), centre, sigma, float(dof))


def _matching_delta(fit: Fit, spectrum: Spectrum) -> float:
    """The constant at which ridge regression leaves the same residual sum of squares."""
    if not fit.ncomp:
        return np.inf
    explained = np.sum(spectrum.y**2, axis=0)
    excess = fit.residual_squares.sum() - (fit.problem.y_squares.sum() - explained.sum())
    logs = np.linspace(np.log(1e-3 * spectrum.lam[-1]), np.log(1e3 * spectrum.lam[0]), 200)
    lost = (1 + spectrum.lam / np.exp(logs)[:, None]) ** -2 @ explained
    return float(np.exp(np.interp(excess, lost, logs)))


def _leverages(problem: Problem, spectrum: Spectrum, kept: np.ndarray) -> np.ndarray:
    """(n,) under the linear fit that keeps these shares of the axes."""
    centre = problem.intercept * problem.weights / problem.mass
    if spectrum.left is not None:
        return centre + spectrum.left**2 @ kept
    parts = [spectrum.coordinates(problem.Z[rows]) ** 2 @ kept for rows in problem.slabs()]
    return centre + problem.weights * np.concatenate(parts)
