"""`compare`: run every method, and perhaps several formulas, on the same rows and folds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from contreg.core.methods.continuum import Continuum
from contreg.core.methods.fixed_delta import LeastSquaresRidge
from contreg.core.methods.power import Power
from contreg.core.methods.ridge import Ridge
from contreg.formula import ModelFrame
from contreg.options import Common, Options, takes_common
from contreg.results.comparison import Comparison
from contreg.results.result import Result
from contreg.validation.request import UNSET, make_request
from contreg.validation.selection import Select
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_common(select="min")
def compare(formula: str | Mapping[str, str], data: Any, **common: Unpack[Common]) -> Comparison:
    """Compare OLS, ridge, LSRR, CR, CPR, PLS and PCR on the same folds.

    Each method is shown at its best, so `select` is "min" here unless you say otherwise.

    Parameters
    ----------
    formula : str, or dict of named formulas
        Several formulas, such as pretreatments, are judged on the rows that all of them can use.
    data : DataFrame or dict
    **common

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from contreg import compare, datasets
    >>> methods = compare("y ~ .", datasets.load("hald"), scale="once")
    >>> methods.table.loc[["OLS", "PLS", "PCR"], "rmsep"].round(3).tolist()
    [2.913, 2.634, 2.632]
    """
    options = Options(**common)
    if not isinstance(formula, Mapping):
        frame = options.frame(formula, data)
        return Comparison(_every_method(frame, options.study(frame), options.select))
    fits: dict[tuple[str, str], Result] = {}
    first = None
    for name, frame in _on_the_same_rows(formula, data, options).items():
        study = replace(options.study(frame), same_folds_as=first)
        first = first or study
        fits |= {(name, m): fit for m, fit in _every_method(frame, study, options.select).items()}
    return Comparison(fits)


def _every_method(frame: ModelFrame, study: Study, select: Select) -> dict[str, Result]:
    full = max(min(study.problem.q, study.problem.rough_spectrum.rank), 1)
    requests = {
        "OLS": make_request(Continuum(UNSET), "gamma", 0.0, full, select),
        "ridge": make_request(Ridge(UNSET), "delta", None, 1, select),
        "LSRR": make_request(LeastSquaresRidge(UNSET), "delta", None, 1, select),
        "CR": make_request(Continuum(UNSET), "gamma", None, None, select),
        "CPR": make_request(Power(UNSET), "gamma", None, None, select),
        "PLS": make_request(Continuum(UNSET), "gamma", 1.0, None, select),
        "PCR": make_request(Continuum(UNSET), "gamma", np.inf, None, select),
    }
    return {name: Result(frame, Tuning(study, wanted).start()) for name, wanted in requests.items()}


def _on_the_same_rows(formulas: Mapping, data: Any, options: Options) -> dict[str, ModelFrame]:
    if not formulas:
        raise ValueError("The dict of formulas is empty. Give some, such as {'raw': 'y ~ .'}.")
    frames = {name: options.frame(formula, data) for name, formula in formulas.items()}
    shared = reduce(np.intersect1d, (frame.rows for frame in frames.values()))
    for name, frame in frames.items():
        if len(frame.rows) > len(shared):
            mask = np.isin(np.arange(len(frame.source_index)), shared)
            frames[name] = options.frame(formulas[name], data, subset=mask)
    first, *others = frames
    for name in others:
        if not np.array_equal(frames[name].Y, frames[first].Y):
            raise ValueError(
                f"The formulas {first!r} and {name!r} have different responses, so their errors "
                "cannot be compared. Give them the same left-hand side."
            )
    return frames
