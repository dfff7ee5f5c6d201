"""Continuum regression for arrays and scikit-learn pipelines. Needs the `sklearn` extra."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.training import Lesson, Trainer
from contreg.options import Options
from contreg.schemes import scheme_of
from contreg.studies import study_of
from contreg.validation.brier import Calibrated
from contreg.validation.request import Counts, Grid, continuum_method, make_request, the_one_given
from contreg.validation.selection import Select
from contreg.validation.trust import robust_trainer
from contreg.validation.tuning import Tuning


class _Continuum(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The search and the factors, which the regressor and the classifier share."""

    gamma: Grid
    ncomp: Counts
    delta: Grid
    eta: Grid
    deflate: bool
    scale: Any
    scale_y: bool
    cv: Any
    select: Select
    seed: int

    def _validated(self, X: ArrayLike, y: ArrayLike, **checks: bool) -> Any:
        fewest = max(self.ncomp, 1) if isinstance(self.ncomp, int | np.integer) else 1
        return validate_data(
            self, X, y, dtype=float, ensure_min_samples=2, ensure_min_features=fewest, **checks
        )

    def _tune(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        weights: np.ndarray,
        groups: ArrayLike | None,
        intercept: bool = True,
        classes: list[Any] | None = None,
        priors: Any = None,
        robust: bool = False,
    ) -> Tuning:
        name, values = the_one_given(gamma=self.gamma, delta=self.delta, eta=self.eta)
        method = continuum_method(name, self.deflate)
        request = make_request(method, name, values, self.ncomp, self.select)
        options = Options(
            scale=self.scale,
            scale_y=self.scale_y,
            robust=robust,
            priors=priors,
            seed=self.seed,
            progress=False,
        )
        kept = weights > 0
        given = weights[kept] if np.any(weights[kept] != 1) else None
        align = partial(_of_kept_rows, "cv", kept=kept)
        scheme, codes = scheme_of(self.cv, align, kept, bool(classes)), _group_codes(groups, kept)
        X, Y, projection, scaling = (
            X[kept],
            Y[kept],
            Projection(intercept),
            options.scaling(request),
        )
        if robust:
            lesson = Lesson(X, projection, np.asarray, ())
            trainer = robust_trainer(lesson.always, Y.astype(float), given, codes, scaling)
        else:
            trainer = Trainer(prepare(X, Y, given, projection, scaling))
        study = study_of(trainer, scheme, codes, options, request, classes=classes)
        tuning = Tuning(study, request).start()

        fit = tuning.fit
        self.gamma_, self.delta_, self.ncomp_ = fit.gamma, fit.delta, fit.ncomp
        self.x_mean_, self.x_rotations_ = study.problem.units.x_mean, fit.rotations.T
        self._n_features_out = fit.ncomp
        return tuning

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The factor scores of each row of X."""
        return (self._checked(X) - self.x_mean_) @ self.x_rotations_

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


class ContinuumRegressor(MultiOutputMixin, RegressorMixin, _Continuum):
    """Continuum regression as a scikit-learn estimator.

    Parameters
    ----------
    gamma, ncomp, delta, eta, deflate, scale, scale_y, robust, cv, select, seed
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
    row_weights_ : array (n_samples,)
        What `robust` left of each row's weight, from 1 to 0.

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
        robust: bool = False,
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
        self.robust = robust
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
        features, targets = self._validated(X, y, multi_output=True, y_numeric=True)
        Y, weights = targets.reshape(len(targets), -1), _weights(sample_weight, len(targets))
        tuning = self._tune(features, Y, weights, groups, self.fit_intercept, robust=self.robust)
        self.row_weights_, params = np.zeros(len(Y)), tuning.fit.params
        self.row_weights_[weights > 0] = tuning.study.trainer.trust
        slopes = params[-features.shape[1] :]
        intercepts = params[0] if self.fit_intercept else np.zeros(Y.shape[1])
        self.coef_ = slopes.T if targets.ndim > 1 else slopes[:, 0]
        self.intercept_ = intercepts if targets.ndim > 1 else intercepts[0]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each row of X."""
        return self._checked(X) @ self.coef_.T + self.intercept_


class ContinuumClassifier(ClassifierMixin, _Continuum):
    """The continuum from discriminant analysis through PLS-DA, as a scikit-learn estimator.

    Parameters
    ----------
    gamma, ncomp, delta, eta, deflate, scale, scale_y, priors, cv, select, seed
        As for `contreg.cr` with a class as the response. The estimator's own cross-validation
        calibrates the probabilities, even if it has nothing to choose.

    Attributes
    ----------
    classes_, priors_ : array (n_classes,)
        A class whose rows all have weight 0 is left out.
    coef_, intercept_ : array (n_classes, n_features), array (n_classes,)
        Of each class's log probability, less the mean of all classes. Two classes have one row,
        with the log odds of the second.
    gamma_, delta_, ncomp_, x_rotations_
        As for `ContinuumRegressor`.

    Examples
    --------
    >>> from contreg import datasets
    >>> wine = datasets.load("wine")
    >>> X, y = wine.drop(columns="cultivar"), wine["cultivar"]
    >>> ContinuumClassifier().fit(X, y).predict(X.iloc[[0, 100]]).tolist()
    ['A', 'B']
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
        priors: Any = None,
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
        self.priors = priors
        self.cv = cv
        self.select = select
        self.seed = seed

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> ContinuumClassifier:
        """Fit the model. Weight 2 is a repeated row, 0 an absent one. A group stays in one fold."""
        features, labels = self._validated(X, y)
        check_classification_targets(labels)
        weights = _weights(sample_weight, len(labels))
        self.classes_ = np.unique(labels[weights > 0])
        if len(self.classes_) < 2:
            raise ValueError(
                f"y has only one class, {self.classes_.tolist()[0]!r}, in the rows that have a "
                "weight. Telling classes apart takes rows of at least two."
            )
        Y, classes = labels[:, None] == self.classes_, self.classes_.tolist()
        tuning = self._tune(features, Y, weights, groups, classes=classes, priors=self.priors)
        self._rule, self._equation = Calibrated(tuning).classifier, tuning.fit.equation
        params = self._rule.log_probabilities(tuning.fit.params).T
        params = params[1:] - params[:1] if len(classes) == 2 else params
        self.intercept_, self.coef_, self.priors_ = params[:, 0], params[:, 1:], self._rule.priors
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each of `classes_`, for each row of X."""
        centred = self._checked(X) - self.x_mean_
        return self._rule.probabilities(centred @ self._equation[:, 1:].T + self._equation[:, 0])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row of X."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]


def _weights(given: ArrayLike | None, n: int) -> np.ndarray:
    if given is None:
        return np.ones(n)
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
