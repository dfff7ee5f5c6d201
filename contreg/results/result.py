"""The result that the fitting functions return. Each member labels a record, or hands over."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from contreg.formula import capture
from contreg.inference import importance, jacobian
from contreg.results import (
    anova,
    diagnostics,
    fitting,
    reselection,
    saved,
    significance,
    uncertainty,
)
from contreg.results.analysis import RESAMPLES, Analysis
from contreg.results.arguments import level_of
from contreg.results.diagnostics import Collinearity
from contreg.results.labels import Labelled, by_factor, by_response, in_columns, per_response, ratio
from contreg.results.reselection import NestedCV, PermutationTest
from contreg.results.saved import Deployable
from contreg.results.significance import WaldMethod
from contreg.results.stored import Stored
from contreg.results.trace import Trace, make_trace
from contreg.results.uncertainty import ErrorMethod, ErrorSource, LimitMethod
from contreg.results.validation import CrossValidation
from contreg.results.verdicts import Examined
from contreg.validation.request import Counts, Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from statsmodels.stats.contrast import ContrastResults

    from contreg.report.summary import Summary

Kind = Literal[
    "overview", "validation", "surface", "coefficients", "prediction", "residuals", "qq", "scores",
    "loadings", "biplot", "correlation", "vip", "shrinkage", "outliers", "trace", "delta",
    "effects", "spectra", "kept", "contributions",
]  # fmt: skip


class Result(Deployable):
    """A fitted model. It is read-only, and whatever is costly is computed on first use."""

    analysis: Analysis

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self.__dict__.update(analysis=analysis)

    def _for_each_response(self, values: np.ndarray) -> float | pd.Series:
        return per_response(values, self.analysis.design.responses)

    # The fit

    @property
    def nobs(self) -> int:
        """The number of rows in the fit."""
        return self.analysis.problem.n

    @property
    def rank(self) -> int:
        """The rank of the centred predictors."""
        return self.analysis.problem.spectrum.rank

    @property
    def deltas(self) -> pd.Series:
        """Each factor's ridge constant; NaN for one that has none or that adds nothing."""
        index = pd.RangeIndex(1, self.ncomp + 1, name="factor")
        return pd.Series(self.analysis.fit.deltas, index, name="delta", copy=True)

    @property
    def std_params(self) -> Labelled:
        """The slopes per standard deviation of each predictor."""
        analysis = self.analysis
        return analysis.by_predictor(
            analysis.equation.slopes * analysis.problem.deviations[:, None]
        )

    @property
    def fittedvalues(self) -> Labelled:
        """The predictions for the rows of the fit."""
        problem, fit = self.analysis.problem, self.analysis.fit
        return self.analysis.by_row(fit.fitted + problem.base_fit + problem.units.y_mean)

    @property
    def resid(self) -> Labelled:
        """Observed minus fitted values."""
        return self.analysis.by_row(self.analysis.fit.residuals)

    @property
    def rsquared(self) -> float | pd.Series:
        """The share of each response's variation that the fit explains.

        As in statsmodels, that is the variation about zero if the predictors span no constant.
        """
        fit = self.analysis.fit
        return self._for_each_response(1 - ratio(fit.residual_squares, fit.problem.y_variation))

    @property
    def rsquared_adj(self) -> float | pd.Series:
        """`rsquared`, adjusted for the effective degrees of freedom."""
        return self._for_each_response(self.analysis.linear.adjusted_rsquared)

    # The factors

    @property
    def scores(self) -> pd.DataFrame:
        """The uncorrelated factors: the centred, perhaps scaled, predictors times `directions`."""
        return by_factor(self.analysis.fit.scores, self.analysis.frame.index)

    @property
    def directions(self) -> pd.DataFrame:
        """Each factor's direction among the centred, perhaps scaled, predictors.

        Each has unit length. In the deflated form and in power regression it is the part
        orthogonal to the earlier ones that has unit length, as in NIPALS.
        """
        return by_factor(self.analysis.fit.directions.T, self.analysis.design.predictors)

    @property
    def loadings(self) -> pd.DataFrame:
        """The regression of each centred, perhaps scaled, predictor on the scores."""
        return by_factor(self.analysis.fit.loadings.T, self.analysis.design.predictors)

    @property
    def y_loadings(self) -> pd.DataFrame:
        """The coefficients of the scores, for each response."""
        return by_factor(self.analysis.fit.y_loadings.T, self.analysis.design.responses)

    @property
    def explained(self) -> pd.DataFrame:
        """The cumulative percentage of the predictors (column X) and of each response."""
        return diagnostics.explained(self.analysis)

    # Validation, and other models of the same data

    @cached_property
    def cv(self) -> CrossValidation:
        """The cross-validation: `rmsep`, `msep`, `press`, `q2`, `predictions` and `folds`."""
        return CrossValidation(self.analysis.tuning, self.analysis.frame)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Result:
        """Make the call again with some changes. What it searched is searched anew.

        Parameters
        ----------
        formula : str, optional
            As in R, a `.` stands for that side of this fit's formula: ". ~ . + x - z".
        data : DataFrame or dict, optional
            By default the same object, as it is now. A fit that was pickled needs it given.
        **changes
            Any keyword of the fitting function, such as ``ncomp``, ``subset`` or ``cv``.

        Examples
        --------
        >>> from contreg import datasets, ols
        >>> ols("y ~ x1", datasets.load("hald")).update("log(.) ~ . + x2").formula
        'log(y) ~ x1 + x2'
        """
        scope = capture(changes.get("env"), 1)
        return Result._of(fitting.update(self.analysis, formula, data, changes, scope))

    def at(
        self,
        gamma: Grid = None,
        ncomp: Counts = None,
        *,
        delta: Grid = None,
        eta: Grid = None,
        **setting: Grid,
    ) -> Result:
        """Another model of the same data, on the same folds and without factorising again.

        Parameters
        ----------
        gamma, ncomp, delta, eta : number or sequence, optional
            A number is fixed and a sequence is searched. What is not given stays as it is here,
            and so does the scaling.
        **setting
            The same for a method whose parameter has another name.

        Examples
        --------
        >>> from contreg import cr, datasets
        >>> fit = cr("y ~ .", datasets.load("hald"), gamma=0.5, ncomp=2, scale=True)
        >>> fit.at(gamma=1).params.round(3).tolist()
        [85.402, 1.272, 0.282, -0.132, -0.383]
        """
        settings = {"gamma": gamma, "delta": delta, "eta": eta, **setting}
        return Result._of(self.analysis.retuned(self.analysis.tuning.at(settings, ncomp)))

    def trace(self, along: str | None = None) -> Trace:
        """The slopes along gamma or delta, with this number of factors. For ridge, its trace.

        Parameters
        ----------
        along : {"df", "ncomp"}, optional
            "df" indexes the same fits by their effective degrees of freedom. "ncomp" keeps gamma
            or delta as it is here, and adds one factor at a time, starting from none.
        """
        return make_trace(self.analysis.fit, self.analysis.design, along)

    def jumps(self) -> pd.DataFrame:
        """The gammas at which the fit with this number of factors jumps; see `Trace`."""
        return self.trace().jumps

    def nested_cv(self, cv: Any = None) -> NestedCV:
        """Estimate the error of the whole procedure, by choosing anew within each outer fold.

        Parameters
        ----------
        cv : "loo", int, array, `folds` or scikit-learn splitter, optional
            The outer folds, which keep groups whole; each costs about one fit. By default, 10
            random ones, or the model's own if those were given or are not random. The inner
            folds are made as the model's were.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> print(pls("y ~ .", datasets.load("hald"), scale=True).nested_cv("loo"))
        Nested cross-validation: leave-one-out
        RMSEP ...
        """
        return reselection.nested_cv(self.analysis, cv)

    def permutation_test(self, permutations: int = 99) -> PermutationTest:
        """Test whether the predictors predict at all, by choosing anew on shuffled responses.

        Parameters
        ----------
        permutations : int
            Each costs about one fit, and the smallest p-value is 1 / (permutations + 1). They
            follow the model's seed. Groups change places as wholes, with others of their size.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> pls("y ~ .", datasets.load("hald"), scale=True).permutation_test().pvalue
        0.01
        """
        return reselection.permutation_test(self.analysis, permutations)

    # Uncertainty

    @property
    def df_model(self) -> float | pd.Series:
        """The effective degrees of freedom, without the intercept.

        This is the trace of the Jacobian of the fitted values in the response. A method that
        looks at the response to choose its factors usually spends more than one on each.
        """
        return self._for_each_response(self.analysis.linear.df_model)

    @property
    def df_resid(self) -> float | pd.Series:
        """The number of rows, less `df_model` and one for the intercept."""
        return self._for_each_response(self.analysis.linear.df_resid)

    @property
    def sigma(self) -> float | pd.Series:
        """The residual standard deviation, at weight 1. NaN if `df_resid` is below 1."""
        return self._for_each_response(self.analysis.linear.sigma)

    @property
    def aic(self) -> float | pd.Series:
        """Akaike's criterion as in statsmodels, with the effective degrees of freedom."""
        return self._for_each_response(self.analysis.linear.information(2.0))

    @property
    def bic(self) -> float | pd.Series:
        """Schwarz's criterion as in statsmodels, with the effective degrees of freedom."""
        return self._for_each_response(
            self.analysis.linear.information(np.log(self.analysis.problem.n_fitted))
        )

    @property
    def is_least_squares(self) -> bool:
        """Whether the fit is least squares, with residuals to spare."""
        return self.analysis.linear.is_least_squares

    @property
    def estimable(self) -> pd.Series:
        """Whether least squares determines each parameter.

        A constant or aliased predictor's slope is only a convention, the shortest solution.
        """
        return pd.Series(
            self.analysis.standardised.estimable, self.analysis.terms, name="estimable", copy=True
        )

    @property
    def bse(self) -> Labelled:
        """The standard errors of `params`, by linearisation; see `std_errors`."""
        return self.std_errors()

    @property
    def tvalues(self) -> Labelled:
        """`params` over `bse`. For least squares only."""
        return self.analysis.by_term(uncertainty.t_values(self.analysis))

    @property
    def pvalues(self) -> Labelled:
        """Two-sided p-values of `tvalues`. For least squares only."""
        return self.analysis.by_term(uncertainty.p_values(self.analysis))

    def std_errors(
        self, method: ErrorMethod = "linear", resamples: int = RESAMPLES, *, lags: int | None = None
    ) -> Labelled:
        """The standard errors of `params`, with gamma and the number of factors held fixed.

        For a shrunken fit they describe the variability of a biased estimator, not its distance
        from the truth. With `groups` they are cluster-robust. They are NaN for a constant
        predictor, and at least squares for any parameter that is not `estimable`.

        Parameters
        ----------
        method : {"linear", "hc3", "hac", "jackknife", "bootstrap"}
            "linear" treats the fit as linear in the response, and is exact at least squares.
            The others allow for unequal variances. "hc3" is the sandwich estimate, and "hac" is
            Newey and West's, for rows in the order of time; neither looks at `groups`. The last
            two leave out, or draw, rows or whole groups.
        resamples : int
            The number of bootstrap draws, which follow the model's seed. With more rows than
            this, the jackknife leaves out this many random parts in turn.
        lags : int, optional
            For "hac", how many rows apart the noise may be correlated. By default, the whole part
            of 4 (n / 100)^(2/9).

        Examples
        --------
        >>> from contreg import cr, datasets
        >>> fit = cr("y ~ .", datasets.load("hald"), gamma=0, ncomp=1)
        >>> fit.std_errors().round(3).tolist()
        [70.071, 0.745, 0.724, 0.755, 0.709]
        """
        spread = ErrorSource(method, resamples, lags).spread(self.analysis.linear)
        return self.analysis.by_term(uncertainty.std_errors(self.analysis, spread))

    def cov_params(
        self, method: ErrorMethod = "linear", resamples: int = RESAMPLES, *, lags: int | None = None
    ) -> pd.DataFrame:
        """The covariance matrix of `params`; for several responses, by (response, term).

        Parameters
        ----------
        method, resamples, lags
            As for `std_errors`.
        """
        return uncertainty.covariance(self.analysis, ErrorSource(method, resamples, lags))

    def conf_int(
        self,
        share: float | None = None,
        /,
        method: LimitMethod = "calibrated",
        resamples: int = RESAMPLES,
        *,
        level: float | None = None,
        alpha: float | None = None,
        lags: int | None = None,
    ) -> pd.DataFrame:
        """Intervals that cover the true parameters, by default with 95% confidence.

        Parameters
        ----------
        share : float
            `alpha`, by position as in statsmodels. It may be at most one half.
        method : {"calibrated", "linear", "hc3", "hac", "jackknife", "bootstrap"}
            "calibrated" allows for the bias of shrinking. It gives the interval of least squares,
            stretched to take in the estimate. Where least squares determines none, it rests on a
            normal prior for the standardised slopes. The others describe the variability of the
            estimator alone, as `std_errors` does: by Student's t, or the bootstrap's percentiles.
        resamples, lags : int
            As for `std_errors`.
        level, alpha : float
            The confidence level, or one minus it.

        Returns
        -------
        DataFrame
            Columns ``lower`` and ``upper``, under each response's name if there are several.
        """
        analysis = self.analysis
        lower, upper = uncertainty.limits(
            analysis, level_of(level, alpha, share), method, resamples, lags
        )
        return in_columns(
            {"lower": lower, "upper": upper}, analysis.terms, analysis.design.responses
        )

    # Tests

    @property
    def fvalue(self) -> float | pd.Series:
        """The F statistic of all slopes together. For least squares only."""
        return self._for_each_response(significance.overall_f(self.analysis)[0])

    @property
    def f_pvalue(self) -> float | pd.Series:
        """The p-value of `fvalue`."""
        return self._for_each_response(significance.overall_f(self.analysis)[1])

    def anova(
        self,
        other: Result | None = None,
        *,
        typ: Literal[1, 2] | None = None,
        method: WaldMethod = "linear",
        lags: int | None = None,
    ) -> pd.DataFrame:
        """Whether each term matters: by F tests at least squares, and else by held-out error.

        Parameters
        ----------
        other : Result, optional
            Compare with this fit of the same rows, in place of testing the terms.
        typ : {1, 2}, optional
            For F tests. 1, the default, adds the terms in turn, as R's anova does. 2 tests each
            after all the terms that do not contain it.
        method : {"linear", "hc3", "hac"}
        lags : int, optional
            For F tests, as for `std_errors`. With these or with `groups` they are Wald tests;
            the latter have one degree of freedom fewer than groups, shown as ``df_denom``.

        Returns
        -------
        DataFrame
            At least squares, ``df``, ``sum_sq``, ``mean_sq``, ``F`` and ``PR(>F)``. For any other
            fit, the ``rmsep`` on the same folds without each term and the interactions that
            contain it, the ``msep_change`` from the whole model, and the paired ``se`` of that.
            What the fit searched is searched again for each, and taken at its minimum.

        Examples
        --------
        >>> from contreg import datasets, ols, pls
        >>> hald = datasets.load("hald")
        >>> ols("y ~ x1 + x2", hald).anova().round(2)
                    df   sum_sq  mean_sq       F  PR(>F)
        term
        x1         1.0  1450.08  1450.08  250.43     0.0
        x2         1.0  1207.78  1207.78  208.58     0.0
        Residual  10.0    57.90     5.79     NaN     NaN
        >>> pls("y ~ .", hald, ncomp=2).anova().columns.tolist()
        ['rmsep', 'msep_change', 'se']
        """
        if other is not None and not isinstance(other, Result):
            raise TypeError(f"other={other!r:.60} is not a fit. Give one, or name typ=.")
        rival = None if other is None else other.analysis
        return anova.anova(self.analysis, rival, typ, method, lags)

    def t_test(
        self,
        hypothesis: Any,
        method: WaldMethod = "linear",
        *,
        lags: int | None = None,
        response: str | None = None,
    ) -> ContrastResults:
        """Test linear contrasts of `params`, each by itself. For least squares only.

        Parameters
        ----------
        hypothesis : str, array or (array, array)
            Equations such as "x1 = x2, x3 = 1"; or a matrix R for R @ params = 0; or (R, r).
        method : {"linear", "hc3", "hac"}
        lags : int, optional
            As for `std_errors`.
        response : str, optional
            Needed if there are several.

        Returns
        -------
        statsmodels' ContrastResults
            With ``effect``, ``sd``, ``tvalue``, ``pvalue``, ``conf_int()`` and ``summary_frame()``.

        Examples
        --------
        >>> from contreg import datasets, ols
        >>> test = ols("y ~ .", datasets.load("hald")).t_test("x1 = x2")
        >>> test.effect.round(3).tolist(), test.sd.round(3).tolist()
        ([1.041], [0.231])
        """
        return significance.t_test(self.analysis, hypothesis, method, lags, response)

    def f_test(
        self,
        hypothesis: Any,
        method: WaldMethod = "linear",
        *,
        lags: int | None = None,
        response: str | None = None,
    ) -> ContrastResults:
        """Test linear contrasts of `params`, all together. For least squares only.

        Parameters
        ----------
        hypothesis, method, lags, response
            As for `t_test`.

        Returns
        -------
        statsmodels' ContrastResults
            With ``fvalue``, ``pvalue``, ``df_num`` and ``df_denom``.
        """
        return significance.f_test(self.analysis, hypothesis, method, lags, response)

    # Variables and rows

    @property
    def kept(self) -> pd.Index:
        """The names of the predictors that `keep` selected on all rows; without it, of all."""
        analysis = self.analysis
        return analysis.design.predictors.delete(analysis.problem.units.projection.aside)

    @property
    def row_weights(self) -> pd.Series:
        """What `robust` left of each row's weight: from 1 for all of it to 0 for an outlier."""
        return self.analysis.row_weights

    @property
    def survival(self) -> pd.Series:
        """For each of the formula's predictors, the share of the folds in which `keep` kept it."""
        screening, names = self.analysis.screening, self.analysis.frame.design.predictors
        return pd.Series(
            1.0 if screening is None else screening.survivals(), names, name="survival"
        )

    @property
    def vip(self) -> pd.Series:
        """Variable importance in projection, over all responses. Its squares average 1."""
        return pd.Series(
            importance.vip(self.analysis.fit), self.analysis.design.predictors, name="vip"
        )

    @property
    def selectivity_ratio(self) -> Labelled:
        """The variance of each predictor that the fitted values explain, over what they leave."""
        return self.analysis.by_predictor(importance.selectivity_ratio(self.analysis.fit))

    @property
    def shrinkage(self) -> Labelled:
        """The slope along each principal component, as a share of the least squares slope.

        Ridge and PCR keep it between 0 and 1; the other methods can stretch a component too. It is
        NaN where it depends on the response and the least squares slope is zero.
        """
        values = jacobian.shrinkage(self.analysis.fit)
        index = pd.RangeIndex(1, len(values) + 1, name="component")
        return by_response(values, index, self.analysis.design.responses)

    def collinearity(self, threshold: float = 30) -> Collinearity:
        """Condition indices, variance inflation factors, and the near-dependencies by name.

        Parameters
        ----------
        threshold : float
            The condition index above which a dependency is reported.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> pls("y ~ .", datasets.load("hald"), ncomp=2).collinearity()
        Collinearity of 4 predictors, of rank 4
        Largest condition index: 37.11
        Variance inflation: x4 282.5, x2 254.4, x3 46.87, x1 38.5
        Dependencies (condition index above 30): 1
          x1 + 1.01 x2 + 1.02 x3 + 0.995 x4 = 98.16 ± 0.99
        """
        return diagnostics.collinearity(self.analysis, threshold)

    def _figures(self, rows: Examined, level: float) -> dict[str, Any]:
        return diagnostics.of_rows(self.analysis, rows, level)

    # Showing and saving

    def summary(
        self,
        max_terms: int | None = None,
        *,
        method: ErrorMethod = "linear",
        resamples: int = RESAMPLES,
        lags: int | None = None,
    ) -> Summary:
        """What was fitted, how it was chosen and how well it predicts, on one screen.

        Parameters
        ----------
        max_terms : int, optional
            Up to this many coefficients are all listed, with standard errors and intervals, and
            at least squares with t and p. Of more, only the unshrunk terms and the largest slopes
            are listed. By default 21, and 100 for `ols` or when `method` is given.
        method, resamples, lags
            Where the errors, tests and intervals come from, as for `std_errors`. The intervals of
            a shrunken fit still allow for its bias.

        Returns
        -------
        Summary
            It prints, shows as HTML in a notebook, and has ``as_latex()`` and the DataFrames
            ``factors``, ``responses`` and ``coefficients``.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> summary = pls("octane ~ .", datasets.load("gasoline"), ncomp=3).summary()
        >>> summary.factors["RMSE", "CV"].round(3).tolist()
        [1.543, 1.328, 0.381, 0.258]
        """
        from contreg.report.gathering import summarise

        if not isinstance(max_terms, int | np.integer | None):
            raise TypeError(f"max_terms={max_terms!r} is not a whole number, such as 50.")
        return summarise(self.analysis, max_terms, ErrorSource(method, resamples, lags))

    def plot(
        self,
        kind: Kind | None = None,
        ax: Axes | None = None,
        *,
        response: str | None = None,
        factors: int | tuple[int, ...] | list[int] | None = None,
        color: Any = None,
        bands: bool | None = None,
        standardize: bool | None = None,
        along: Literal["df", "ncomp"] | None = None,
        term: str | None = None,
        new: Any = None,
        row: Any = None,
    ) -> Axes | Figure:
        """Draw an overview of the fit, or one kind of plot. Nothing calls ``show``.

        Parameters
        ----------
        kind : str, optional
            By default, an overview with the first four of these:

            - "validation": RMSEP at each setting, with the choice marked
            - "coefficients": the slopes, against wavelength for a spectrum
            - "prediction": fitted and cross-validated values against observed ones
            - "residuals": held-out residuals against their predictions, with a lowess curve
            - "qq": the same residuals against normal quantiles
            - "surface": RMSEP over gamma and the number of factors
            - "scores", "loadings", "biplot", "correlation": the factors
            - "vip": each predictor's importance in the projection
            - "shrinkage": the fit over least squares, along each principal component
            - "outliers": each row's two distances in `diagnostics`, with their limits
            - "contributions": which predictors make one row odd
            - "trace": the slopes along gamma or delta, broken at jumps
            - "delta": each factor's delta against gamma, broken at jumps
            - "effects": each term against its variable, with partial residuals
            - "spectra": the predictors as the formula made them, a line for each row
            - "kept": how often each predictor survived the selection by `keep`
        ax : matplotlib Axes, optional
            Where to draw one kind. By default, a new figure.
        response : str, optional
            One of several responses. By default errors are pooled, and other plots show the first.
        factors : int or sequence of int, optional
            Counted from 1: two for "scores", "biplot" and "correlation", and any number for
            "loadings" and "delta". By default, the first few.
        color : column name or array, optional
            A number or a label for each row, in plots that have a point or a line for each.
        bands : bool, optional
            Whether the coefficients get the 95% intervals of `conf_int`. These cost another
            decomposition, so by default they are left out of the overview, and where both the
            rows and the predictors number over 500.
        standardize : bool, optional
            Whether "coefficients" and "trace" show slopes per standard deviation of each
            predictor, or in the data's units. By default, per SD if the fit was scaled.
        along : {"df", "ncomp"}, optional
            Draw "trace" against the effective degrees of freedom, or the number of factors.
        term : str, optional
            The one term, or its variable, that "effects" shows. By default each has a panel.
        new : DataFrame, optional
            A test set, or other rows to show, in "prediction", "outliers" and "contributions".
        row : label, optional
            The row that "contributions" shows. By default, the furthest.

        Returns
        -------
        Axes, or the Figure for the overview and for all effects

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> from matplotlib.figure import Figure
        >>> fit = pls("octane ~ .", datasets.load("gasoline"))
        >>> fit.plot("scores", Figure().subplots(), color="octane").get_xlabel()
        'Factor 1 (71% of the predictors)'
        """
        from contreg.plots import kinds

        options = kinds.PlotOptions(
            response, factors, color, bands, standardize, along, term, new, row
        )
        return kinds.plot(self, kind, ax, options)

    def save(self, path: str | os.PathLike[str], *, intervals: bool = True) -> None:
        """Write a model that predicts without its training data; `contreg.load` reads it.

        The file holds no pickle and no code, and is replaced in one step. It holds no training
        rows either, unless the formula has a kernel; a warning then says so.

        Parameters
        ----------
        path : str or path
        intervals : bool
            Whether to keep what the default intervals and `diagnostics` need, which takes a
            cross-validation.
        """
        saved.write(path, Stored.of(self.analysis, intervals, check=intervals))
