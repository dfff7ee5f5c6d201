"""Degrees of freedom and variances, from treating the fit as linear near the responses at hand.

Rows are independent, and a row of weight w has noise of covariance `noise` / w, as in weighted
least squares. At least squares everything here is exact.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from contreg.core.spectrum import triangle
from contreg.inference.heldout import held_out_errors
from contreg.inference.jacobian import jacobian
from contreg.validation.tuning import Tuning


class Linearised:
    """The linear approximation of a tuning's fit, with its setting held fixed."""

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self.fit, self.problem = tuning, tuning.fit, tuning.problem
        self.jacobian = jacobian(self.fit, tuning.study.progress)
        self.joint = len(self.jacobian) > 1
        # Rounded, so that a projection spends a whole number.
        self.df_model = np.resize(np.einsum("jjii->j", self.jacobian), self.problem.q).round(10)
        self.df_resid = self.problem.n - self.problem.intercept - self.df_model
        # The residuals of a fit that all but interpolates say nothing of the noise.
        self.saturated = self.df_resid < 1 - 1e-6
        self.mean_variance = self.problem.intercept / self.problem.mass

    @property
    def sigma(self) -> np.ndarray:
        """(q,) the residual standard deviations."""
        return np.sqrt(self.fit.residual_squares / np.where(self.saturated, np.nan, self.df_resid))

    def information(self, penalty: float) -> np.ndarray:
        """(q,) minus twice the normal log-likelihood, plus `penalty` a degree of freedom."""
        problem, squares = self.problem, self.fit.residual_squares
        variance = np.where(self.saturated | (squares == 0), np.nan, squares / problem.n)
        deviance = problem.n * (np.log(2 * np.pi * variance) + 1) - np.log(problem.weights).sum()
        return deviance + penalty * (self.df_model + problem.intercept)

    @property
    def dof(self) -> np.ndarray:
        """(q,) the degrees of freedom of `noise`."""
        return np.where(self.saturated.any(), max(self.problem.n - 1, 1), self.df_resid)

    @cached_property
    def noise(self) -> np.ndarray:
        """(q, q) the covariance of the noise; held-out errors stand in for missing residuals."""
        if self.saturated.any():
            errors = held_out_errors(self.tuning)
            return errors.T @ errors / len(errors)
        errors = self.problem.weigh(self.problem.Y - self.fit.fitted) / np.sqrt(self.df_resid)
        return errors.T @ errors

    @cached_property
    def _noise_root(self) -> np.ndarray:
        """(q, q) an R with R'R = noise, whatever the responses' units and the rank."""
        size = np.sqrt(np.diag(self.noise))
        unit = np.where(size > 0, size, 1.0)
        values, vectors = np.linalg.eigh(self.noise / np.outer(unit, unit))
        return (vectors * np.sqrt(np.maximum(values, 0))).T * size

    def _effects(self, response: int) -> np.ndarray:
        """(q r, r) how independent unit noises move this response's fitted values on the axes."""
        if self.joint:
            return np.concatenate(np.tensordot(self._noise_root, self.jacobian[response], axes=1))
        return np.kron(self._noise_root[:, [response]], self.jacobian[0, 0])

    @cached_property
    def _roots(self) -> list[np.ndarray]:
        """For each response, an R (r, r) with R'R the covariance of its fitted values."""
        if not self.joint:
            return [size * self.jacobian[0, 0] for size in np.sqrt(np.diag(self.noise))]
        return [triangle(self._effects(j)) for j in range(self.problem.q)]

    def variances(self, u: np.ndarray) -> np.ndarray:
        """(m, q) of the predictions for rows whose coordinates on the axes are u (m, r)."""
        of_slopes = np.column_stack([np.sum((u @ root.T) ** 2, axis=1) for root in self._roots])
        return of_slopes + self.mean_variance * np.diag(self.noise)

    def leverages(self, u: np.ndarray) -> np.ndarray:
        """(m,) each row's pull on its own fit at weight 1, averaged over the responses."""
        own = np.einsum("jjab->ab", self.jacobian) / len(self.jacobian)
        return np.vecdot(u @ own, u) + self.mean_variance

    def covariances_with_own(self, u: np.ndarray) -> np.ndarray:
        """(m, q) between a training row's fitted and observed values."""
        variance = np.diag(self.noise)
        if not self.joint:
            return self.leverages(u)[:, None] * variance
        blocks = np.einsum("ja,jabc->jbc", self.noise, self.jacobian)
        of_slopes = np.column_stack([np.vecdot(u @ block, u) for block in blocks])
        return of_slopes + self.mean_variance * variance

    def _on_params(self, effects: np.ndarray) -> np.ndarray:
        """From effects on the axes (s, r) to those on the intercept, if any, and the slopes."""
        problem = self.problem
        slopes = problem.spectrum.slopes(effects)
        slopes /= problem.x_scale
        return np.column_stack([-slopes @ problem.x_mean, slopes]) if problem.intercept else slopes

    @cached_property
    def std_errors(self) -> np.ndarray:
        """(terms, q) in the data's units."""
        effects = map(self._on_params, self._roots)
        variances = np.column_stack([np.einsum("ij,ij->j", part, part) for part in effects])
        variances[0] += self.mean_variance * np.diag(self.noise)
        return np.sqrt(variances)

    def limits(self, estimate: np.ndarray, level: float) -> np.ndarray:
        """(2, terms, q)"""
        return around(estimate, self.std_errors, level, self.dof)

    def covariance(self) -> np.ndarray:
        """(q terms, q terms) of the parameters, one response after another."""
        effects = np.hstack([self._on_params(self._effects(j)) for j in range(self.problem.q)])
        covariance = effects.T @ effects
        terms = self.problem.p + self.problem.intercept
        covariance[::terms, ::terms] += self.mean_variance * self.noise
        return covariance


def around(
    centre: np.ndarray, std_errors: np.ndarray, level: float, dof: np.ndarray | float
) -> np.ndarray:
    """The lower and upper limits (2, ...) of Student's interval."""
    from scipy.special import stdtrit

    half = stdtrit(dof, (1 + level) / 2) * std_errors
    return np.stack([centre - half, centre + half])
