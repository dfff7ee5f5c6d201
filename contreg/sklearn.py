"""Continuum regression for arrays and scikit-learn pipelines. Needs the `sklearn` extra."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from contreg.core.problem import Problem
from contreg.options import Options, scheme_of
from contreg.validation.request import Counts, Grid, continuum_method, make_request, the_one_given
from contreg.validation.selection import Select
from contreg.validation.tuning import Tuning


class ContinuumRegressor(
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
    BaseEstimator,
):
    """Continuum regression as a scikit-learn estimator.

    Parameters
    ----------
    gamma, ncomp, delta, eta, deflate, scale, cv, select, seed
        As for `contreg.cr`: a number is fixed, a sequence is searched by the estimator's own
        cross-validation, and None searches a default grid.
    fit_intercept : bool

    Attributes
    ----------
    coef_ : array (n_features,) or (n_targets, n_features)
    intercept_ : float or array (n_targets,)
    gamma_, delta_, ncomp_ : number
        The values that were given or chosen.
    x_rotations_ : array (n_features, n_factors)
        Takes the centred features, in their own units, to the scores.

    Examples
    --------
    >>> from contreg import datasets
    >>> hald = datasets.load("hald")
    >>> model = ContinuumRegressor(gamma=0.5, ncomp=2, scale=True)
    >>> model.fit(hald.drop(columns="y"), hald["y"]).coef_.round(3)
    array([ 1.315,  0.274, -0.137, -0.376])
    """

    def __init__(
        self,
        gamma: Grid = None,
        ncomp: Counts = None,
        *,
        delta: Grid = None,
        eta: Grid = None,
        deflate: bool = False,
        scale: Any = False,
        fit_intercept: bool = True,
        cv: Any = "auto",
        select: Select = "one-se",
        seed: int = 0,
    ) -> None:
        self.gamma = gamma
        self.ncomp = ncomp
        self.delta = delta
        self.eta = eta
        self.deflate = deflate
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.select = select
        self.seed = seed

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ContinuumRegressor:
        """Fit the model. Weight 2 is a repeated row, and 0 an absent one."""
        axis, values = the_one_given(gamma=self.gamma, delta=self.delta, eta=self.eta)
        method = continuum_method(axis or "gamma", self.deflate)
        request = make_request(method, axis or "gamma", values, self.ncomp, self.select)
        options = Options(scale=self.scale, seed=self.seed, progress=False)

        features, targets = validate_data(
            self,
            X,
            y,
            dtype=float,
            multi_output=True,
            y_numeric=True,
            ensure_min_samples=2,
            ensure_min_features=max(request.ncomp, 1) if isinstance(request.ncomp, int) else 1,
        )
        weights = _check_sample_weight(sample_weight, features, dtype=float)
        if weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight must not be negative, nor zero for every row.")
        kept = weights > 0
        problem = Problem(
            features[kept],
            targets.reshape(len(kept), -1)[kept],
            None if sample_weight is None else weights[kept],
            intercept=self.fit_intercept,
            scale=bool(self.scale),
        )
        scheme = scheme_of(self.cv, lambda labels: _labels(labels, kept), np.flatnonzero(kept))
        fit = Tuning(options.study_of(problem, scheme), request).start().fit

        slopes, intercepts = fit.in_data_units()
        self.coef_ = slopes.T if targets.ndim > 1 else slopes[:, 0]
        self.intercept_ = intercepts if targets.ndim > 1 else intercepts[0]
        self.gamma_, self.delta_, self.ncomp_ = fit.gamma, fit.delta, fit.ncomp
        self.x_mean_, self.x_rotations_ = problem.x_mean, (fit.directions / problem.x_scale).T
        self._n_features_out = fit.ncomp
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each row of X."""
        return self._checked(X) @ self.coef_.T + self.intercept_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The factor scores of each row of X."""
        return (self._checked(X) - self.x_mean_) @ self.x_rotations_

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


def _labels(labels: Any, kept: np.ndarray) -> np.ndarray:
    if np.shape(labels) != kept.shape:
        raise ValueError(f"cv has {len(labels)} fold labels for {len(kept)} rows. Give one a row.")
    return np.asarray(labels)[kept]
