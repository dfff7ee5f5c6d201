"""Degrees of freedom and variances, from treating the fit as linear near the responses at hand.

At least squares everything here is exact.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contreg.core.methods.ridge import Ridge
from contreg.core.problem import Problem
from contreg.inference.clustered import clustered
from contreg.inference.jacobian import jacobian
from contreg.inference.variability import Independent, Variability
from contreg.validation.request import UNSET, make_request
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning


def spare_rows(study: Study) -> int:
    """The degrees of freedom that least squares leaves. Copies of a row add none."""
    problem = study.problem
    return problem.dof - study.copies - problem.rough_spectrum.rank


def leverages_of(jacobian: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """See `Linearised.leverages`."""
    own = np.einsum("jjab->ab", jacobian) / len(jacobian)
    Q, u = np.hsplit(coordinates, [coordinates.shape[1] - len(own)])
    return np.vecdot(u @ own, u) + np.vecdot(Q, Q)


@dataclass(frozen=True, eq=False)
class Linearised:
    """The linear approximation of a tuning's fit, with its setting held fixed."""

    tuning: Tuning

    @property
    def problem(self) -> Problem:
        return self.tuning.problem

    @cached_property
    def is_least_squares(self) -> bool:
        """Whether the fit is least squares, with residuals to spare."""
        return self.tuning.fit.is_projection and spare_rows(self.tuning.study) > 0

    @property
    def _has_rows_to_spare(self) -> bool:
        """With fewer than a group has, least squares passes through some mix of its rows."""
        study = self.tuning.study
        return spare_rows(study) >= study.largest_group

    @cached_property
    def least_squares(self) -> Linearised | None:
        """Least squares on the same rows, if it leaves residuals to judge the noise by."""
        if self.is_least_squares:
            return replace(self)
        if not self._has_rows_to_spare:
            return None
        request = make_request(Ridge(UNSET), None, 0.0, min(self.problem.max_rank, 1), "min")
        return replace(self, tuning=Tuning(self.tuning.study, request))

    @cached_property
    def jacobian(self) -> np.ndarray:
        return jacobian(self.tuning.fit, self.tuning.study.progress)

    @cached_property
    def _spent(self) -> np.ndarray:
        """(q,) the degrees of freedom of the fit, with the projected terms."""
        # Rounded, so that a projection spends a whole number.
        traces = np.resize(np.einsum("jjii->j", self.jacobian), self.problem.q).round(10)
        return traces + self.problem.projected

    @property
    def df_model(self) -> np.ndarray:
        """(q,) without the intercept, be it written or implied by the predictors."""
        problem = self.problem
        implied = self.is_least_squares and problem.spans_a_constant
        return self._spent - (problem.units.projection.intercept or implied)

    @property
    def df_resid(self) -> np.ndarray:
        return self.problem.n_fitted - self._spent

    @property
    def saturated(self) -> np.ndarray:
        """(q,) whether the fit all but interpolates, so that its residuals hide the noise."""
        return self.df_resid - self.tuning.study.copies < 1 - 1e-6

    @property
    def sigma(self) -> np.ndarray:
        """(q,) the residual standard deviations."""
        squares = self.tuning.fit.residual_squares
        return np.sqrt(squares / np.where(self.saturated, np.nan, self.df_resid))

    @property
    def adjusted_rsquared(self) -> np.ndarray:
        """(q,) one minus the residual variance over that of the response."""
        variation = np.where(self.problem.y_variation > 0, self.problem.y_variation, np.nan)
        return 1 - self.sigma**2 * (self.df_model + self.df_resid) / variation

    def information(self, penalty: float) -> np.ndarray:
        """(q,) minus twice the normal log-likelihood, plus `penalty` a degree of freedom."""
        problem, squares = self.problem, self.tuning.fit.residual_squares
        n, of_weights = problem.n_fitted, problem.weighing.logs
        variance = np.where(self.saturated | (squares == 0), np.nan, squares / n)
        return n * (np.log(2 * np.pi * variance) + 1) - of_weights + penalty * self._spent

    @cached_property
    def independent(self) -> Independent:
        """The variability if rows are independent. Held-out errors replace missing residuals."""
        problem = self.problem
        if self.saturated.any():
            errors = self._held_out_root()
            dof = np.full(problem.q, max(problem.n_fitted - 1.0, 1))
        else:
            errors = problem.rows.weigh(self.tuning.fit.residuals) / np.sqrt(self.df_resid)
            dof = self.df_resid
        return Independent(problem, self.jacobian, dof, errors.T @ errors)

    def _held_out_root(self) -> np.ndarray:
        """Rows whose cross product is the mean one of the held-out errors."""
        tested = np.count_nonzero(self.problem.rows.weights[self.tuning.study.splits.rows])
        return self.tuning.held_out_errors / np.sqrt(tested)

    @cached_property
    def variability(self) -> Variability:
        """The variability that allows for the study's clusters, if it has any."""
        if not self.tuning.study.is_clustered:
            return self.independent
        return clustered(self.tuning, self.jacobian, self.is_least_squares, self._has_rows_to_spare)

    def coordinates(self, Z: np.ndarray, Q: np.ndarray) -> np.ndarray:
        """(m, f + r) of some rows, before weighting."""
        return np.hstack([Q, self.problem.spectrum.coordinates(Z)])

    def basis(self) -> np.ndarray:
        """(n, f + r) the weighted coordinates of the fit's own rows, in orthonormal columns."""
        problem = self.problem
        on_axes = problem.left_vectors(problem.spectrum, slice(None))
        return np.hstack([problem.rows.weigh(problem.rows.Q), on_axes])

    def leverages(self, coordinates: np.ndarray) -> np.ndarray:
        """(m,) each row's pull on its own fit at weight 1, averaged over the responses."""
        return leverages_of(self.jacobian, coordinates)

    def covariances_with_own(self, coordinates: np.ndarray) -> np.ndarray:
        """(m, q) between a training row's fitted and observed values."""
        noise = self.independent.noise
        if len(self.jacobian) == 1:
            return self.leverages(coordinates)[:, None] * np.diag(noise)
        Q, u = np.hsplit(coordinates, [self.problem.projected])
        blocks = np.einsum("ja,jabc->jbc", noise, self.jacobian)
        of_slopes = np.column_stack([np.vecdot(u @ block, u) for block in blocks])
        return of_slopes + np.vecdot(Q, Q)[:, None] * np.diag(noise)
