"""`compare`: run every method, and perhaps several formulas, on the same rows and folds."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from typing_extensions import Unpack

from contreg.core.methods.continuum import Continuum
from contreg.core.methods.fixed_delta import LeastSquaresRidge
from contreg.core.methods.power import Power
from contreg.core.methods.ridge import Ridge
from contreg.formula import ModelFrame
from contreg.options import Common, Options, takes_common
from contreg.results.analysis import Analysis
from contreg.results.comparison import Comparison
from contreg.results.result import Result
from contreg.studies import notes_on, study_for, warn
from contreg.validation.request import UNSET, Request, make_request
from contreg.validation.tuning import Tuning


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
    requests = _requests(options.select)
    if isinstance(formula, Mapping):
        frames: dict[Any, ModelFrame] = _on_the_same_rows(formula, data, options)
    else:
        frames = {None: options.frame(formula, data)}
    fits: dict[Any, Result] = {}
    every_note: list[str] = []
    first = None
    for name, frame in frames.items():
        study = study_for(frame, options, requests["CR"], same_folds_as=first)
        first, notes = first or study, notes_on(frame, study, requests["CR"])
        every_note += notes
        for method, request in requests.items():
            fit = Result(Analysis(frame, Tuning(study, request).start(), notes))
            fits[(name, method) if isinstance(formula, Mapping) else method] = fit
    warn(every_note, depth=2)
    return Comparison(fits)


def _requests(select: str) -> dict[str, Request]:
    return {
        "OLS": make_request(Continuum(UNSET), None, 0.0, None, select),
        "ridge": make_request(Ridge(UNSET), None, None, 1, select),
        "LSRR": make_request(LeastSquaresRidge(UNSET), None, None, 1, select),
        "CR": make_request(Continuum(UNSET), None, None, None, select),
        "CPR": make_request(Power(UNSET), None, None, None, select),
        "PLS": make_request(Continuum(UNSET), None, 1.0, None, select),
        "PCR": make_request(Continuum(UNSET), None, np.inf, None, select),
    }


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
