"""Continuum regression for arrays and scikit-learn pipelines. Needs the `sklearn` extra."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.training import Trainer
from contreg.options import Options
from contreg.schemes import scheme_of
from contreg.studies import study_of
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
    gamma, ncomp, delta, eta, deflate, scale, scale_y, cv, select, seed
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
        scale: Any = "auto",
        scale_y: bool = False,
        fit_intercept: bool = True,
        cv: Any = "auto",
        select: Select = "auto",
        seed: int = 0,
    ) -> None:
        self.gamma = gamma
        self.ncomp = ncomp
        self.delta = delta
        self.eta = eta
        self.deflate = deflate
        self.scale = scale
        self.scale_y = scale_y
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.select = select
        self.seed = seed

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> ContinuumRegressor:
        """Fit the model. Weight 2 is a repeated row, 0 an absent one. A group stays in one fold."""
        name, values = the_one_given(gamma=self.gamma, delta=self.delta, eta=self.eta)
        method = continuum_method(name, self.deflate)
        request = make_request(method, name, values, self.ncomp, self.select)
        options = Options(scale=self.scale, scale_y=self.scale_y, seed=self.seed, progress=False)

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
        weights = np.ones(len(features))
        if sample_weight is not None:
            weights = _weights(sample_weight, len(features))
        kept = weights > 0
        problem = prepare(
            features[kept],
            targets.reshape(len(kept), -1)[kept],
            None if sample_weight is None else weights[kept],
            Projection(self.fit_intercept),
            options.scaling(request),
        )
        scheme = scheme_of(self.cv, lambda labels: _of_kept_rows("cv", labels, kept), kept)
        study = study_of(Trainer(problem), scheme, _group_codes(groups, kept), options, request)
        fit = Tuning(study, request).start().fit

        slopes = fit.params[-problem.p :]
        intercepts = fit.params[0] if self.fit_intercept else np.zeros(problem.q)
        self.coef_ = slopes.T if targets.ndim > 1 else slopes[:, 0]
        self.intercept_ = intercepts if targets.ndim > 1 else intercepts[0]
        self.gamma_, self.delta_, self.ncomp_ = fit.gamma, fit.delta, fit.ncomp
        self.x_mean_, self.x_rotations_ = problem.units.x_mean, fit.rotations.T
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


def _weights(given: ArrayLike, n: int) -> np.ndarray:
    given = np.full(n, given) if np.isscalar(given) else given
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape} for {n} rows. Give one a row.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor zero for every row.")
    return weights


def _group_codes(groups: ArrayLike | None, kept: np.ndarray) -> np.ndarray | None:
    if groups is None:
        return None
    codes = pd.factorize(_of_kept_rows("groups", groups, kept), sort=True)[0]
    if codes.min() < 0:
        raise ValueError("groups has a missing value, so that row's fold is unknown.")
    return codes


def _of_kept_rows(name: str, labels: Any, kept: np.ndarray) -> np.ndarray:
    if np.shape(labels) != kept.shape:
        raise ValueError(f"{name} has {len(labels)} labels for {len(kept)} rows. Give one a row.")
    return np.asarray(labels)[kept]
