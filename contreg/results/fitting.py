"""From a formula, data and a request to an analysis: for the first time, or with changes."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np

from contreg.core.method import Method
from contreg.formula import ModelFrame
from contreg.formula.editing import edited
from contreg.formula.scope import Environment, UserFunction
from contreg.hints import did_you_mean
from contreg.options import Options
from contreg.partitioned.graphs import is_dask
from contreg.partitioned.judging import ScatteredStudy
from contreg.results.analysis import Analysis
from contreg.results.origin import Origin
from contreg.results.scattered import ScatteredAnalysis, scattered_study
from contreg.studies import notes_on, study_for, tuning_of, warn
from contreg.validation.request import (
    Request,
    continuum_method,
    make_request,
    set_by,
    the_one_given,
)
from contreg.validation.screening import counts_to_keep, screen
from contreg.validation.study import Study

_OPTIONS = [field.name for field in fields(Options)]


def analyse(
    formula: str, data: Any, options: Options, request: Request, scaled_as: Request | None = None
) -> Analysis:
    """Build the design, and carry out the request. `scaled_as` settles the scale in its place."""
    scaled_as = scaled_as or request
    if is_dask(data):
        frame, study, notes = scattered_study(formula, data, options, request, scaled_as)
    else:
        frame = options.frame(formula, data)
        study = study_for(frame, options, request, scaled_as=scaled_as)
        notes = notes_on(frame, study, request)
    warn(notes)
    origin = Origin.of(formula, data, options, request, scaled_as)
    return carry_out(frame, study, origin, notes)


def carry_out(frame: ModelFrame, study: Study, origin: Origin, notes: tuple[str, ...]) -> Analysis:
    """Choose and fit, among all the predictors or among those that `keep` selects."""
    if origin.options.keep is None:
        kind = ScatteredAnalysis if isinstance(study, ScatteredStudy) else Analysis
        return kind(frame, tuning_of(study, origin.request), origin, notes)
    counts = counts_to_keep(origin.options.keep)
    available = study.problem.p - len(study.problem.units.projection.aside)
    if counts[0] > available:
        raise ValueError(
            f"keep={counts[0]} is too many: there are {available:,} predictors to select from. "
            "Use fewer, or leave it out."
        )
    tuning, screening = screen(study, origin.request, np.unique(np.minimum(counts, available)))
    return Analysis(frame, tuning.start(), origin, notes, screening)


def update(
    analysis: Analysis, formula: str | None, data: Any, changes: dict[str, Any], scope: Environment
) -> Analysis:
    """Make the call again with some changes. `scope` is that of whoever asks for it."""
    origin, design = analysis.origin, analysis.frame.design
    data = origin.data if data is None else data
    if data is None:
        raise ValueError(
            "A pickled fit does not keep the caller's data. Give it: update(data=...)."
        )
    shared = {name: value for name, value in changes.items() if name in _OPTIONS}
    settings = {name: value for name, value in changes.items() if name not in _OPTIONS}
    shared["env"] = origin.names_beside(scope) if shared.get("env") is None else scope
    options = replace(origin.options, **shared)
    request = _changed(origin.request, settings, shared.get("select", origin.request.select))
    formula = design.formula if formula is None else edited(design, formula)
    return analyse(formula, data, options, request, None if settings else origin.scaled_as)


def _changed(request: Request, settings: dict[str, Any], select: str) -> Request:
    method, name, values = request.method, request.parameter.name, request.values
    places = [parameter.name for parameter in method.parameters]
    known = [*places, "ncomp"]
    if method.on_the_continuum:
        places = list(dict.fromkeys([*places, "gamma", "delta", "eta", "criterion"]))
        known = [*places, "ncomp", "deflate"]
    if unknown := [name for name in settings if name not in known]:
        raise TypeError(
            f"update() got the keyword {unknown[0]!r}, which this method does not take."
            + did_you_mean(unknown[0], [*known, *_OPTIONS])
        )
    if given := {place: settings[place] for place in places if place in settings}:
        # None asks for the default search, as it does in the fitting functions.
        chosen, values = the_one_given(**given)
        name = chosen or next(iter(given))
        if select == request.select and select in method.own_formulas and values is not None:
            select = "auto"
    elif select in method.own_formulas:  # which works the value out, in place of the old one
        name, values = method.parameter.name, None
    method = _relative(method, name, settings)
    return make_request(method, name, values, settings.get("ncomp", request.ncomp), select)


def _relative(method: Method, name: str, settings: dict[str, Any]) -> Method:
    """The method that has a parameter of this name, in the form that the settings ask for."""
    if "deflate" not in settings and "criterion" not in settings:
        return set_by(method, name)
    criterion = settings.get("criterion", getattr(method, "function", None))
    if callable(criterion):
        criterion = UserFunction("criterion", criterion)
    return continuum_method(name, settings.get("deflate", method.deflates), criterion)
