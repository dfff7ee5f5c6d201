"""`summary()` and `plot()`: gather what the reports need, and hand it over."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from contreg.core import fit as fits
from contreg.core.fit import Fit
from contreg.report.facts import Choice, Coefficients, Errors, Sample, Uncertainty
from contreg.report.summary import Summary
from contreg.results.fitted import Fitted
from contreg.results.labels import ratio
from contreg.validation import selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from contreg.results.result import Result

Kind = Literal[
    "overview", "validation", "surface", "coefficients", "prediction", "residuals", "qq", "scores",
    "loadings", "biplot", "correlation", "vip", "shrinkage", "outliers", "trace", "delta",
]  # fmt: skip


class Display(Fitted):
    """The part of a result that shows it."""

    def summary(self, max_terms: int = 21) -> Summary:
        """What was fitted, how it was chosen and how well it predicts, on one screen.

        Parameters
        ----------
        max_terms : int
            Up to this many coefficients are all listed, with standard errors and intervals, and
            at least squares with t and p. Of more, only the largest slopes are listed.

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
        if not isinstance(max_terms, int | np.integer):
            raise TypeError(f"max_terms={max_terms!r} is not a whole number, such as 50.")
        fit = self._one_further()
        coefficients = self._coefficients(fit, max_terms)
        return Summary(self._choice(fit), self._sample(), self._errors(fit), coefficients)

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
    ) -> Axes | Figure:
        """Draw an overview of the fit, or one kind of plot. Nothing calls ``show``.

        Parameters
        ----------
        kind : str, optional
            By default, an overview with the first four of these:

            - "validation": RMSEP at each setting, with the choice marked
            - "coefficients": the slopes, against wavelength for a spectrum
            - "prediction": fitted and cross-validated values against observed ones
            - "residuals": against fitted values, with a lowess curve
            - "qq": the residuals against normal quantiles
            - "surface": RMSEP over gamma and the number of factors
            - "scores", "loadings", "biplot", "correlation": the factors
            - "vip": each predictor's importance in the projection
            - "shrinkage": the fit over least squares, along each principal component
            - "outliers": each row's Q against its T², with their limits
            - "trace": the slopes along gamma or delta, broken at jumps
            - "delta": each factor's delta against gamma, broken at jumps
        ax : matplotlib Axes, optional
            Where to draw one kind. By default, a new figure.
        response : str, optional
            One of several responses. By default errors are pooled, and other plots show the first.
        factors : int or sequence of int, optional
            Counted from 1: two for "scores", "biplot" and "correlation", and any number for
            "loadings" and "delta". By default, the first few.
        color : column name or array, optional
            A number or a label for each row, in plots that have a point for each.
        bands : bool, optional
            Whether the coefficients get 95% intervals. These cost a fit for each principal
            component, so by default they are left out of the overview, and where both the rows
            and the predictors number over 500.
        standardize : bool, optional
            Whether "coefficients" and "trace" show slopes per standard deviation of each
            predictor, or in the data's units. By default, per SD if the fit was scaled.

        Returns
        -------
        Axes, or the Figure for the overview

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> from matplotlib.figure import Figure
        >>> fit = pls("octane ~ .", datasets.load("gasoline"))
        >>> fit.plot("scores", Figure().subplots(), color="octane").get_xlabel()
        'Factor 1 (71% of the predictors)'
        """
        from contreg.report import kinds, subject

        return kinds.plot(
            subject.Subject(
                fit=cast("Result", self),
                choice=lambda: self._choice(self._fit),
                sample=self._sample(),
                x_squares=self._tuning.problem.x_squares,
                align=self._frame.align,
                options=subject.Options(response, factors, color, bands, standardize),
            ),
            kind,
            ax,
        )

    @property
    def _shown_row(self) -> int:
        """The chosen row of the grid. Zero factors have none, so then the best rival's."""
        tuning = self._tuning
        row, ncomp = tuning.choice
        return row if ncomp else selection.minimum(tuning.surface.pooled, tuning.ncomps)[0]

    def _one_further(self) -> Fit:
        """The fit with one more factor, if that was tried, to show what the choice gave up.

        The model is its first factors, so a summary of a large problem needs no second fit.
        """
        tuning, ncomp = self._tuning, self._tuning.choice[1]
        if ncomp == tuning.ncomps[-1]:
            return self._fit
        method = tuning.method.at([tuning.method.values[self._shown_row]])
        return fits.fit(tuning.problem, method, ncomp + 1) or self._fit

    def _choice(self, fit: Fit) -> Choice:
        tuning, request, method = self._tuning, self._tuning.request, fit.method
        errors = tuning.surface.pooled
        lowest = selection.minimum(errors, tuning.ncomps)

        def one_se() -> float:
            return np.sqrt(errors[lowest] + tuning.surface.standard_error(*lowest))

        return Choice(
            title=method.title,
            special_case=method.special_case(tuning.problem.q),
            axis=request.axis,
            place={"gamma": fit.gamma, "delta": fit.delta, "eta": fit.eta},
            row=self._shown_row,
            values_tried=len(tuning.labels) if request.searches_values else 0,
            ncomp=tuning.choice[1],
            has_factors=method.has_factors,
            ncomps_tried=tuning.ncomps if request.searches_ncomp else np.empty(0, int),
            select=request.select,
            minimum=(lowest[1], np.sqrt(errors[lowest])),
            one_se=one_se if request.select == "one-se" and len(tuning.ncomps) > 1 else None,
            validation=tuning.study.description,
        )

    def _sample(self) -> Sample:
        frame, design, study = self._frame, self._design, self._tuning.study
        return Sample(
            formula=self.formula,
            predictors=design.predictors,
            responses=design.responses,
            rows=self.nobs,
            missing=frame.n_missing,
            excluded=frame.n_excluded,
            weights=frame.weights,
            deviations=study.problem.deviations * study.problem.x_scale,
            intercept=design.intercept,
            scaled=study.rescale or bool(np.any(study.problem.x_scale != 1)),
            rescaled=study.rescale,
        )

    def _errors(self, fit: Fit) -> Errors:
        tuning, problem = self._tuning, fit.problem
        of_x, of_y = fit.explained_squares
        if not fit.method.has_factors:
            of_x, of_y = of_x.sum(keepdims=True), of_y.sum(axis=0, keepdims=True)
        # Counting up from the residuals keeps the digits of an almost perfect fit.
        left = np.vstack([of_y, fit.residual_squares])[::-1].cumsum(axis=0)[::-1]
        return Errors(
            x_explained=ratio(np.append(0, of_x.cumsum()), problem.x_squares.sum()),
            training=np.maximum(left, 0) / problem.mass,
            validated=tuning.surface.msep[self._shown_row, : len(left)],
        )

    def _coefficients(self, fit: Fit, max_terms: int) -> Coefficients:
        ncomp = self._tuning.choice[1]
        if fit.ncomp > ncomp:
            fit = replace(fit, slopes=fit.directions[:ncomp].T @ fit.y_loadings[:ncomp])
        slopes, intercepts = fit.in_data_units()
        values = np.vstack([intercepts, slopes]) if self._design.intercept else slopes
        listed = ncomp > 0 and values.size <= max_terms
        standardised = fit.slopes * fit.problem.deviations[:, None]
        uncertainty = _gather_uncertainty(cast("Result", self)) if listed else None
        return Coefficients(self._terms, values, standardised, uncertainty)


def _gather_uncertainty(fit: Result) -> Uncertainty:
    tables = {"std err": fit.bse}
    if fit.is_least_squares:
        tables |= {"t": fit.tvalues, "p": fit.pvalues}
    columns = {name: table.to_numpy().reshape(len(table), -1) for name, table in tables.items()}
    limits = fit.conf_int().to_numpy()
    columns |= {"lower 95%": limits[:, 0::2], "upper 95%": limits[:, 1::2]}
    figures = map(np.atleast_1d, (fit.df_model, fit.df_resid, fit.sigma))
    return Uncertainty(columns, fit.is_least_squares, *figures)
