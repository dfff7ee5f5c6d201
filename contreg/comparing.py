"""`compare`: run every method, and perhaps several formulas, on the same rows and folds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
from typing_extensions import Unpack

from contreg.formula import ModelFrame
from contreg.hints import did_you_mean
from contreg.options import Common, Options, takes_common
from contreg.partitioned.graphs import is_dask
from contreg.results.class_comparison import ClassComparison
from contreg.results.comparison import METHODS, Comparison, request_for
from contreg.results.fitting import carry_out
from contreg.results.origin import Origin
from contreg.results.result import Result
from contreg.results.scattered import scattered_study
from contreg.studies import notes_on, study_for, warn
from contreg.validation.request import Request
from contreg.validation.study import Study


@takes_common(select="min")
def compare(
    formula: str | Mapping[str, str],
    data: Any,
    *,
    methods: str | Iterable[str] | None = None,
    **common: Unpack[Common],
) -> Comparison:
    """Compare OLS, ridge, LSRR, CR, CPR, PLS and PCR on the same folds.

    Each method is shown at its best, so `select` is "min" here unless you say otherwise.

    Parameters
    ----------
    formula : str, or dict of named formulas
        Several formulas, such as pretreatments, are judged on the rows that all of them can use.
    data : DataFrame or dict
    methods : list of str, optional
        Some of those names, in the order to show them. Case does not matter.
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
    requests = {name: request_for(name, options.select) for name in _method_names(methods)}
    # All methods share one study, so it is scaled as for a search, whichever of them are run.
    search = request_for("CR", "min")
    fits: dict[Any, Result] = {}
    every_note: list[str] = []
    for name, (frame, study, notes) in _studies(formula, data, options, search):
        every_note += notes
        for method, request in requests.items():
            origin = Origin.of(frame.design.formula, data, options, request, search)
            fit = Result._of(carry_out(frame, study, origin, notes))
            fits[(name, method) if isinstance(formula, Mapping) else method] = fit
    warn(every_note)
    return ClassComparison(fits) if study.classifies else Comparison(fits)


def _studies(
    formula: str | Mapping[str, str], data: Any, options: Options, search: Request
) -> Iterator[tuple[Any, tuple[ModelFrame, Study, tuple[str, ...]]]]:
    """Each formula's name, with its frame, its study and its notes."""
    if isinstance(formula, Mapping):
        frames: dict[Any, ModelFrame] = _on_the_same_rows(formula, data, options)
    elif is_dask(data):
        yield None, scattered_study(formula, data, options, search, search)
        return
    else:
        frames = {None: options.frame(formula, data)}
    first = None
    for name, frame in frames.items():
        study = study_for(frame, options, search, same_folds_as=first)
        first = first or study
        yield name, (frame, study, notes_on(frame, study, search))


def _method_names(given: str | Iterable[str] | None) -> list[str]:
    if given is None:
        return list(METHODS)
    spellings = {name.lower(): name for name in METHODS}
    wanted = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not wanted:
        raise ValueError(f"methods is empty. Name some of {', '.join(METHODS)}.")
    # The function pls names its method as well as the text "pls" does.
    names = [str(getattr(method, "__name__", method)) for method in wanted]
    for name in names:
        if name.lower() not in spellings:
            raise ValueError(
                f"There is no method {name!r} to compare.{did_you_mean(name, METHODS)} "
                f"Choose from {', '.join(METHODS)}."
            )
    return [spellings[name.lower()] for name in names]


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
