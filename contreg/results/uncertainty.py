"""The part of a result that says how sure its coefficients and predictions are."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from contreg.inference import resampling
from contreg.inference.band import Band, make_band
from contreg.inference.jacobian import is_projection
from contreg.inference.linearised import Linearised, around
from contreg.inference.resampling import CrossFits, Replicates
from contreg.limits import check_memory
from contreg.results.arguments import check_choice, check_count, check_share
from contreg.results.fitted import Fitted
from contreg.results.labels import Labelled, by_response, per_response, ratio, side_by_side

ErrorMethod = Literal["linear", "jackknife", "bootstrap"]
_RESAMPLES = 1000


class Uncertain(Fitted):
    """Degrees of freedom, standard errors and intervals."""

    @cached_property
    def _band(self) -> Band:
        return make_band(self._tuning)

    @property
    def df_model(self) -> float | pd.Series:
        """The effective degrees of freedom, without the intercept.

        This is the trace of the Jacobian of the fitted values in the response. A method that
        looks at the response to choose its factors usually spends more than one on each.
        """
        return per_response(self._linear.df_model, self._design.responses)

    @property
    def df_resid(self) -> float | pd.Series:
        """The number of rows, less `df_model` and one for the intercept."""
        return per_response(self._linear.df_resid, self._design.responses)

    @property
    def sigma(self) -> float | pd.Series:
        """The residual standard deviation, at weight 1. NaN if `df_resid` is below 1."""
        return per_response(self._linear.sigma, self._design.responses)

    @property
    def aic(self) -> float | pd.Series:
        """Akaike's criterion as in statsmodels, with the effective degrees of freedom."""
        return per_response(self._linear.information(2.0), self._design.responses)

    @property
    def bic(self) -> float | pd.Series:
        """Schwarz's criterion as in statsmodels, with the effective degrees of freedom."""
        return per_response(self._linear.information(np.log(self.nobs)), self._design.responses)

    @cached_property
    def is_least_squares(self) -> bool:
        """Whether the fit is least squares at full column rank, with residuals to spare."""
        problem = self._tuning.problem
        return not problem.wide and self.rank == problem.p and is_projection(self._fit)

    @property
    def bse(self) -> Labelled:
        """The standard errors of `params`, by linearisation; see `std_errors`."""
        return self.std_errors()

    @property
    def tvalues(self) -> Labelled:
        """`params` over `bse`. For least squares only."""
        if not self.is_least_squares:
            raise NotLeastSquares(
                "t and p values need least squares (gamma=0) with independent predictors and more "
                "rows than parameters. Any other fit is biased, so such a test would not hold its "
                "level. Use conf_int() for the variability of the coefficients, or "
                "permutation_test() for the model as a whole."
            )
        return self._by_term(ratio(self._estimate, self._linear.std_errors))

    @property
    def pvalues(self) -> Labelled:
        """Two-sided p-values of `tvalues`. For least squares only."""
        from scipy.special import stdtr

        t = self.tvalues.to_numpy().reshape(len(self._terms), -1)
        return self._by_term(2 * stdtr(self._linear.dof, -np.abs(t)))

    @property
    def _estimate(self) -> np.ndarray:
        return self.params.to_numpy().reshape(len(self._terms), -1)

    def _by_term(self, values: np.ndarray) -> Labelled:
        return by_response(values, self._terms, self._design.responses)

    def _variability(self, method: ErrorMethod, resamples: int) -> Linearised | Replicates:
        check_choice("method", method, ErrorMethod)
        check_count("resamples", resamples, 2)
        if method == "linear":
            return self._linear
        resample = resampling.jackknife if method == "jackknife" else resampling.bootstrap
        return resample(self._tuning.study, self._fit, int(resamples))

    def std_errors(self, method: ErrorMethod = "linear", resamples: int = _RESAMPLES) -> Labelled:
        """The standard errors of `params`, with gamma and the number of factors held fixed.

        For a shrunken fit they describe the variability of a biased estimator, not its distance
        from the truth.

        Parameters
        ----------
        method : {"linear", "jackknife", "bootstrap"}
            "linear" treats the fit as linear in the response, and is exact at least squares.
            The others leave out, or draw, rows or whole groups, and allow for unequal variances.
        resamples : int
            The number of bootstrap draws, which follow the model's seed. With more rows than
            this, the jackknife leaves out this many random parts in turn.

        Examples
        --------
        >>> from contreg import cr, datasets
        >>> fit = cr("y ~ .", datasets.load("hald"), gamma=0, ncomp=1)
        >>> fit.std_errors().round(3).tolist()
        [70.071, 0.745, 0.724, 0.755, 0.709]
        """
        return self._by_term(self._variability(method, resamples).std_errors)

    def cov_params(
        self, method: ErrorMethod = "linear", resamples: int = _RESAMPLES
    ) -> pd.DataFrame:
        """The covariance matrix of `params`; for several responses, by (response, term).

        Parameters
        ----------
        method, resamples
            As for `std_errors`.
        """
        responses, labels = self._design.responses, self._terms
        if len(responses) > 1:
            labels = pd.MultiIndex.from_product([responses, labels])
        check_memory(
            16 * len(labels) ** 2,
            f"The covariance matrix of {len(labels):,} parameters",
            "Use std_errors() or conf_int(), which do without it.",
        )
        covariance = self._variability(method, resamples).covariance()
        return pd.DataFrame(covariance, labels, labels, copy=False)

    def conf_int(
        self, alpha: float = 0.05, method: ErrorMethod = "linear", resamples: int = _RESAMPLES
    ) -> pd.DataFrame:
        """Intervals for `params`: Student's, or for the bootstrap its percentiles.

        Parameters
        ----------
        alpha : float
            One minus the level.
        method, resamples
            As for `std_errors`.

        Returns
        -------
        DataFrame
            Columns ``lower`` and ``upper``, under each response's name if there are several.
        """
        check_share("alpha", alpha, 0.05)
        lower, upper = self._variability(method, resamples).limits(self._estimate, 1 - alpha)
        return side_by_side({"lower": lower, "upper": upper}, self._terms, self._design.responses)

    def _training_rows(self) -> tuple[np.ndarray, pd.Index, np.ndarray]:
        problem = self._tuning.problem
        X = problem.Z * problem.x_scale if np.any(problem.x_scale != 1) else problem.Z
        return X, self._frame.index, problem.weights

    @cached_property
    def _left_out_fits(self) -> CrossFits:
        study = self._tuning.study
        return CrossFits.of(study, self._fit, resampling.leave_out(study, _RESAMPLES))

    @cached_property
    def _fold_fits(self) -> CrossFits:
        return CrossFits.of(self._tuning.study, self._fit, self._tuning.study.splits)

    def _limits(
        self, X: np.ndarray, fit: np.ndarray, weights: np.ndarray, level: float, method: str
    ) -> np.ndarray:
        if method == "calibrated":
            return super()._limits(X, fit, weights, level, method)
        problem = self._tuning.problem
        Z = X / problem.x_scale
        if method == "linear":
            variances = self._linear.variances(problem.spectrum.coordinates(Z))
            variances += np.diag(self._linear.noise) / weights[:, None]
            return around(fit, np.sqrt(variances), level, self._linear.dof)
        if np.isinf(weights).any():
            raise ValueError(
                f"method={method!r} gives intervals for a new response, not for the mean. "
                "Use interval='prediction', or method='calibrated' or 'linear'."
            )
        fits = self._left_out_fits if method == "jackknife+" else self._fold_fits
        return fits.limits(Z, weights, level) + problem.y_mean


class NotLeastSquares(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr` and editors' inspectors can pass over it."""
