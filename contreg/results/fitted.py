"""A model together with its training data: fitted values, factors and validation."""

from __future__ import annotations

from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from contreg.core.fit import Fit
from contreg.formula import ModelFrame
from contreg.inference.linearised import Linearised
from contreg.results.labels import Labelled, by_factor, by_response, per_response, ratio
from contreg.results.model import Equation, Model
from contreg.results.trace import Trace, make_trace
from contreg.results.validation import CrossValidation
from contreg.validation.request import Counts, Grid, continuum_method, make_request, the_one_given
from contreg.validation.tuning import Tuning

Self = TypeVar("Self", bound="Fitted")


class Fitted(Model):
    """The part of a result that the other parts build on."""

    _frame: ModelFrame
    _tuning: Tuning

    def __init__(self, frame: ModelFrame, tuning: Tuning) -> None:
        self.__dict__.update(_frame=frame, _tuning=tuning, _design=frame.design)

    @property
    def _fit(self) -> Fit:
        return self._tuning.fit

    @cached_property
    def _linear(self) -> Linearised:
        return Linearised(self._tuning)

    @cached_property
    def _equation(self) -> Equation:
        fit, problem = self._fit, self._fit.problem
        return Equation(
            title=fit.method.title,
            gamma=fit.gamma,
            delta=fit.delta,
            eta=fit.eta,
            ncomp=fit.ncomp,
            x_mean=problem.x_mean,
            y_mean=problem.y_mean,
            slopes=fit.in_data_units()[0],
            directions=fit.directions / problem.x_scale,
        )

    def _by_row(self, values: np.ndarray) -> Labelled:
        return by_response(values, self._frame.index, self._design.responses)

    @property
    def nobs(self) -> int:
        """The number of rows in the fit."""
        return self._tuning.problem.n

    @property
    def rank(self) -> int:
        """The rank of the centred predictors."""
        return self._tuning.problem.spectrum.rank

    @property
    def deltas(self) -> pd.Series:
        """Each factor's ridge constant; NaN for one that has none or that adds nothing."""
        index = pd.RangeIndex(1, self.ncomp + 1, name="factor")
        return pd.Series(self._fit.deltas, index, name="delta", copy=True)

    @property
    def std_params(self) -> Labelled:
        """The slopes per standard deviation of each predictor."""
        slopes = self._fit.slopes * self._fit.problem.deviations[:, None]
        return by_response(slopes, self._design.predictors, self._design.responses)

    @property
    def fittedvalues(self) -> Labelled:
        """The predictions for the rows of the fit."""
        return self._by_row(self._fit.fitted + self._fit.problem.y_mean)

    @property
    def resid(self) -> Labelled:
        """Observed minus fitted values."""
        return self._by_row(self._fit.problem.Y - self._fit.fitted)

    @property
    def rsquared(self) -> float | pd.Series:
        """The share of each response's variation that the fit explains."""
        unexplained = ratio(self._fit.residual_squares, self._fit.problem.y_squares)
        return per_response(1 - unexplained, self._design.responses)

    @property
    def scores(self) -> pd.DataFrame:
        """The uncorrelated factors: the centred, perhaps scaled, predictors times `directions`."""
        return by_factor(self._fit.scores, self._frame.index)

    @property
    def directions(self) -> pd.DataFrame:
        """Each factor's direction among the centred, perhaps scaled, predictors.

        Each has unit length. In the deflated form and in power regression it is the part
        orthogonal to the earlier ones that has unit length, as in NIPALS.
        """
        return by_factor(self._fit.directions.T, self._design.predictors)

    @property
    def loadings(self) -> pd.DataFrame:
        """The regression of each centred, perhaps scaled, predictor on the scores."""
        return by_factor(self._fit.loadings.T, self._design.predictors)

    @property
    def y_loadings(self) -> pd.DataFrame:
        """The coefficients of the scores, for each response."""
        return by_factor(self._fit.y_loadings.T, self._design.responses)

    @property
    def explained(self) -> pd.DataFrame:
        """The cumulative percentage of the predictors (column X) and of each response."""
        problem = self._fit.problem
        totals = np.append(problem.x_squares.sum(), problem.y_squares)
        shares = ratio(np.column_stack(self._fit.explained_squares).cumsum(axis=0), totals)
        index = pd.RangeIndex(1, len(shares) + 1, name="ncomp")
        name = "predictors" if "X" in self._design.responses else "X"
        return pd.DataFrame(100 * shares, index, [name, *self._design.responses])

    @cached_property
    def cv(self) -> CrossValidation:
        """The cross-validation: `rmsep`, `msep`, `press`, `q2`, `predictions` and `folds`."""
        return CrossValidation(self._tuning, self._frame)

    def trace(self) -> Trace:
        """The slopes along gamma or delta, with this number of factors. For ridge, its trace."""
        return make_trace(self._fit, self._design)

    def jumps(self) -> pd.DataFrame:
        """The gammas at which the fit with this number of factors jumps; see `Trace`."""
        return self.trace().jumps

    def at(
        self: Self,
        gamma: Grid = None,
        ncomp: Counts = None,
        *,
        delta: Grid = None,
        eta: Grid = None,
    ) -> Self:
        """Another model of the same data, on the same folds and without factorising again.

        Parameters
        ----------
        gamma, ncomp, delta, eta : number or sequence, optional
            A number is fixed and a sequence is searched. What is not given stays as it is here.

        Examples
        --------
        >>> from contreg import cr, datasets
        >>> fit = cr("y ~ .", datasets.load("hald"), gamma=0.5, ncomp=2, scale=True)
        >>> fit.at(gamma=1).params.round(3).tolist()
        [85.402, 1.272, 0.282, -0.132, -0.383]
        """
        tuning, request = self._tuning, self._tuning.request
        axis, values = the_one_given(gamma=gamma, delta=delta, eta=eta)
        method = request.method
        if axis is None:
            axis, values = request.axis, tuning.labels[tuning.choice[0]]
        elif method.parameter != ("gamma" if axis == "gamma" else "delta"):
            if not method.on_the_continuum:
                raise ValueError(
                    f"{method.title} is not set by {axis}. Give {method.parameter}, or use cr()."
                )
            method = continuum_method(axis, method.deflates)
        ncomp = tuning.choice[1] if ncomp is None else ncomp
        wanted = make_request(method, axis, values, ncomp, request.select)
        return type(self)(self._frame, Tuning(tuning.study, wanted).start())
