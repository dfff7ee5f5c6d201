"""The fitting functions. Each checks its arguments, builds the design, runs and wraps."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from typing_extensions import Unpack

from contreg.core.method import Method
from contreg.core.methods.fixed_delta import LeastSquaresRidge
from contreg.core.methods.least_squares import LeastSquares
from contreg.core.methods.power import Power
from contreg.core.methods.ridge import Ridge
from contreg.formula.scope import UserFunction
from contreg.options import Common, Options, takes_common
from contreg.results.blend import blend
from contreg.results.calibration import Calibration
from contreg.results.fitting import analyse
from contreg.results.result import Result
from contreg.validation.request import (
    UNSET,
    Counts,
    Grid,
    continuum_method,
    make_request,
    the_one_given,
)


def run(
    formula: str,
    data: Any,
    method: Method,
    name: str | None,
    values: Grid,
    ncomp: Counts,
    common: Common,
) -> Result:
    """Fit any method. `name` is that of the parameter that has `values`; by default its own."""
    options = Options(**common)
    request = make_request(method, name, values, ncomp, options.select)
    return Result._of(analyse(formula, data, options, request))


@takes_common()
def cr(
    formula: str,
    data: Any,
    gamma: Grid = None,
    ncomp: Counts = None,
    *,
    delta: Grid = None,
    eta: Grid = None,
    criterion: Callable[[float, float], float] | None = None,
    deflate: bool = False,
    **common: Unpack[Common],
) -> Result:
    """Continuum regression, from least squares through PLS to principal components regression.

    Each factor t = Xc maximises R²(t, y) Var(t)^gamma among unit vectors c whose factor is
    uncorrelated with the earlier ones. The response is then regressed on the factors. For `gamma`,
    `ncomp`, `delta` and `eta`, a number is fixed, a sequence is searched by cross-validation, and
    None searches a default grid. Give at most one of `gamma`, `delta`, `eta` and `criterion`.

    Parameters
    ----------
    formula : str
        Such as "y ~ ." or "log(y) ~ a * b". "cbind(y1, y2) ~ ." is joint continuum regression.
    data : DataFrame or dict
    gamma : float or sequence, optional
        0 is least squares, 1 is partial least squares, and inf is principal components regression.
        The default search also holds delta fixed where the first factor jumps over a range of it.
    ncomp : int or sequence, optional
        The number of factors. For gamma=0 alone, as many as least squares takes.
    delta : float or sequence, optional
        Hold this ridge constant fixed, in place of gamma: 0 or more up to PLS, and at most minus
        the largest eigenvalue of X'X beyond it.
    eta : float or sequence, optional
        Give delta as delta / (2 delta + largest eigenvalue), from 0 to 1.
    criterion : callable, optional
        Maximise ``criterion(r2, var)``, which must increase in both.
    deflate : bool
        Apply the rule to the predictors' residuals on the earlier factors. For several responses
        at gamma=1 that is NIPALS, where the default is SIMPLS.
    **common

    Returns
    -------
    Result

    Examples
    --------
    >>> from contreg import cr, datasets
    >>> fit = cr("y ~ .", datasets.load("hald"), gamma=0.5, ncomp=2, scale=True)
    >>> round(float(fit.params["x1"]), 4), round(fit.delta, 2)
    (1.3149, 26.7)
    """
    name, values = the_one_given(gamma=gamma, delta=delta, eta=eta, criterion=criterion)
    if callable(criterion):  # so that a lambda pickles with the result
        criterion = UserFunction("criterion", criterion)
    method = continuum_method(name, deflate, criterion)
    return run(formula, data, method, name, values, ncomp, common)


@takes_common()
def ols(formula: str, data: Any, **common: Unpack[Common]) -> Result:
    """Ordinary least squares: `cr` at gamma=0.

    Parameters
    ----------
    formula : str
    data : DataFrame or dict
    **common

    Returns
    -------
    Result
        With ``tvalues``, ``pvalues``, ``fvalue``, ``t_test``, ``f_test`` and the F tests of
        ``anova``, unless there are too many predictors to leave any residual.

    Examples
    --------
    >>> from contreg import datasets, ols
    >>> fit = ols("y ~ x1 + x2", datasets.load("hald"))
    >>> round(fit.fvalue, 1), round(fit.rsquared_adj, 4)
    (229.5, 0.9744)
    """
    return run(formula, data, LeastSquares(UNSET), "gamma", 0.0, None, common)


@takes_common()
def pls(
    formula: str,
    data: Any,
    ncomp: Counts = None,
    *,
    deflate: bool = False,
    **common: Unpack[Common],
) -> Result:
    """Partial least squares regression: `cr` at gamma=1.

    Parameters
    ----------
    formula : str
    data : DataFrame or dict
    ncomp : int or sequence, optional
        A number is fixed, a sequence is searched, and None searches a default range.
    deflate : bool
        For several responses, False gives SIMPLS and True gives NIPALS.
    **common

    Returns
    -------
    Result

    Examples
    --------
    >>> from contreg import datasets, pls
    >>> fit = pls("octane ~ .", datasets.load("gasoline").iloc[:50], ncomp=3)
    >>> fit.cv.rmsep.loc[1].round(4).tolist()
    [1.5451, 1.357, 0.2966, 0.2524]
    """
    return run(formula, data, continuum_method("gamma", deflate), "gamma", 1.0, ncomp, common)


@takes_common()
def pcr(formula: str, data: Any, ncomp: Counts = None, **common: Unpack[Common]) -> Result:
    """Principal components regression: `cr` at gamma=inf.

    Parameters
    ----------
    formula : str
    data : DataFrame or dict
    ncomp : int or sequence, optional
        A number is fixed, a sequence is searched, and None searches a default range.
    **common

    Returns
    -------
    Result

    Examples
    --------
    >>> from contreg import datasets, pcr
    >>> pcr("y ~ .", datasets.load("hald"), scale=True, select="min").ncomp
    3
    """
    return run(formula, data, continuum_method("gamma", False), "gamma", np.inf, ncomp, common)


@takes_common()
def lsrr(
    formula: str, data: Any, delta: Grid = None, *, eta: Grid = None, **common: Unpack[Common]
) -> Result:
    """Least squares ridge regression: least squares on the one factor that ridge gives.

    This is `cr` at a fixed delta with one factor. Unlike ridge, it shrinks only to make up for
    collinearity.

    Parameters
    ----------
    formula : str
    data : DataFrame or dict
    delta, eta : float or sequence, optional
        As for `cr`. A number is fixed, a sequence is searched, and None searches a default grid.
    **common

    Returns
    -------
    Result

    Examples
    --------
    >>> from contreg import datasets, lsrr
    >>> round(lsrr("y ~ .", datasets.load("hald"), delta=26.703738, scale=True).gamma, 6)
    0.5
    """
    name, values = the_one_given(delta=delta, eta=eta)
    return run(formula, data, LeastSquaresRidge(UNSET), name, values, 1, common)


@takes_common()
def ridge(
    formula: str,
    data: Any,
    delta: Grid = None,
    *,
    eta: Grid = None,
    df: Grid = None,
    **common: Unpack[Common],
) -> Result:
    """Ridge regression: slopes (X'X + delta I)^-1 X'y, with no penalty on the intercept.

    Parameters
    ----------
    formula : str
    data : DataFrame or dict
    delta : float or sequence, optional
        The ridge constant, scikit-learn's alpha. A number is fixed, a sequence is searched, and
        None searches a default grid.
    eta : float or sequence, optional
        Give delta as delta / (2 delta + largest eigenvalue), from 0 to 0.5.
    df : float or sequence, optional
        Give delta by the effective degrees of freedom of the slopes on all rows, up to the rank.
    **common

    Returns
    -------
    Result

    Examples
    --------
    >>> from contreg import datasets, ridge
    >>> fit = ridge("y ~ .", datasets.load("hald"), eta=[0.001, 0.003, 0.01], scale="once")
    >>> fit.cv.rmsep[1].round(4).tolist()
    [2.7212, 2.6766, 2.6976]
    """
    name, values = the_one_given(delta=delta, eta=eta, df=df)
    return run(formula, data, Ridge(UNSET), name, values, 1, common)


@takes_common()
def cpr(
    formula: str, data: Any, gamma: Grid = None, ncomp: Counts = None, **common: Unpack[Common]
) -> Result:
    """Continuum power regression: PLS after raising the singular values of X to a power.

    Parameters
    ----------
    formula : str
    data : DataFrame or dict
    gamma : float or sequence, optional
        The power. 0 is least squares, 1 is PLS, and inf is principal components regression.
    ncomp : int or sequence, optional
        For both, a number is fixed, a sequence is searched, and None searches a default grid.
    **common

    Returns
    -------
    Result

    Examples
    --------
    >>> from contreg import cpr, datasets
    >>> fit = cpr("y ~ .", datasets.load("hald"), gamma=0.5, ncomp=2, scale=True)
    >>> round(float(fit.params["x1"]), 4)
    1.3369
    """
    return run(formula, data, Power(UNSET), "gamma", gamma, ncomp, common)


@takes_common()
def calibrate(
    formula: str | Mapping[str, str],
    data: Any,
    *,
    nonlinear: bool = False,
    **common: Unpack[Common],
) -> Calibration:
    """Average ridge fits over pretreatments and ranges of a spectrum, by their held-out errors.

    The error that the result reports, and its intervals, come from redoing all of that in each of
    the folds of `cv`: by default, ten. `scale`, `select` and `keep` do not apply.

    Parameters
    ----------
    formula : str, or dict of named formulas
        Give the spectrum untreated, as in "protein ~ cols('nm*')". A table that is no spectrum is
        averaged over scalings. With a dict, each formula is one view, and there are no others.
    data : DataFrame or dict
    nonlinear : bool
        Also average fits with Gaussian kernels. The model then holds training rows.
    **common

    Returns
    -------
    Calibration

    Examples
    --------
    >>> from contreg import calibrate, datasets
    >>> fit = calibrate("octane ~ .", datasets.load("gasoline"))
    >>> len(fit.members), round(fit.cv.rmsep, 1)
    (113, 0.2)
    """
    return Calibration(blend(formula, data, Options(**common), nonlinear))
