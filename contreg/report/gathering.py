"""From an analysis to the facts that a summary and the plots show."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from contreg.core.fit import Fit
from contreg.report.facts import Choice, Coefficients, DataFacts, Errors, Uncertainty
from contreg.report.summary import Summary
from contreg.results import uncertainty
from contreg.results.analysis import Analysis
from contreg.results.labels import ratio
from contreg.validation import selection
from contreg.validation.tuning import Tuning

_ARBITRARY = (
    "The predictors have tied eigenvalues, or an axis that the response does not see, so this fit "
    "is arbitrary: others meet its criterion just as well. A gamma of 1 or less is unique."
)


def summarise(analysis: Analysis, max_terms: int) -> Summary:
    """Gather all that a summary shows."""
    fit = _one_further(analysis.tuning)
    ncomp = analysis.tuning.choice[1]
    # The model is the first factors of that fit, so a large problem needs no second one.
    model = fit
    if fit.ncomp > ncomp:
        model = replace(fit, ncomp=ncomp, slopes=fit.directions[:ncomp].T @ fit.y_loadings[:ncomp])
    notes = [*analysis.notes, _ARBITRARY] if model.is_arbitrary else list(analysis.notes)
    return Summary(
        choice_of(analysis.tuning, fit),
        data_facts(analysis, with_repeats=True),
        _errors(analysis.tuning, fit),
        _coefficients(analysis, model, max_terms),
        notes,
    )


def _shown_row(tuning: Tuning) -> int:
    """The chosen row of the grid. Zero factors have none, so then the best rival's."""
    (row, ncomp), rivals = tuning.choice, tuning.ncomps[tuning.ncomps > 0]
    return row if ncomp or not len(rivals) else selection.minimum(tuning.surface.pooled, rivals)[0]


def _one_further(tuning: Tuning) -> Fit:
    """The fit with one more factor, if that was tried, to show what the choice gave up."""
    row, ncomp = _shown_row(tuning), tuning.choice[1]
    if ncomp == tuning.ncomps[-1] or np.isnan(tuning.surface.pooled[row, ncomp + 1]):
        return tuning.fit
    return tuning.fit_at(row, ncomp + 1) or tuning.fit


def choice_of(tuning: Tuning, fit: Fit) -> Choice:
    """`fit` is one at the chosen value, with any number of factors."""
    request, method, errors = tuning.request, fit.method, tuning.surface.pooled
    lowest, row, chosen = (
        selection.minimum(errors, tuning.ncomps),
        _shown_row(tuning),
        tuning.selection,
    )
    place = {"gamma": fit.gamma, "delta": fit.delta, "eta": fit.eta}
    return Choice(
        title=method.title,
        special_case=method.special_case(tuning.problem.q),
        parameter=request.parameter,
        value=float(tuning.labels[row]),
        equivalents={name: v for name, v in place.items() if name != request.parameter.name},
        holds_delta=method.held_delta is not None and not method.parameter.has_units,
        row=row,
        values_tried=len(tuning.labels) if request.searches_values else 0,
        ncomp=chosen.ncomp,
        counts_factors=method.max_ncomp(tuning.problem.q) > 1,
        ncomps_tried=tuning.ncomps if request.searches_ncomp else np.empty(0, int),
        judge=request.select.upper() if request.select in method.own_rules else "cross-validation",
        minimum=(lowest[1], np.sqrt(errors[lowest])),
        margin=chosen.margin,
        limit=None if chosen.limit is None else np.sqrt(chosen.limit),
        validation=tuning.study.description,
    )


def data_facts(analysis: Analysis, with_repeats: bool = False) -> DataFacts:
    """Repeats are counted only on request, since that reads all the rows."""
    frame, design, study = analysis.frame, analysis.design, analysis.study
    copies = study.copies if with_repeats and study.groups is None else 0
    return DataFacts(
        formula=design.formula,
        predictors=design.predictors,
        responses=design.responses,
        rows=study.problem.n,
        missing=frame.n_missing,
        excluded=frame.n_excluded,
        weights=frame.weights,
        copies=copies,
        copies_kept_together=bool(copies) and study.keeps_repeats_together,
        deviations=study.problem.deviations,
        projection=study.problem.units.projection,
        scaling=study.problem.scaling,
    )


def _errors(tuning: Tuning, fit: Fit) -> Errors:
    problem, (of_x, of_y) = fit.problem, fit.explained_squares
    if len(of_x) > fit.ncomp:  # several scores describe what counts as one factor
        of_x, of_y = of_x.sum(keepdims=True), of_y.sum(axis=0, keepdims=True)
    # Counting up from the residuals keeps the digits of an almost perfect fit.
    left = np.vstack([of_y, fit.residual_squares])[::-1].cumsum(axis=0)[::-1]
    return Errors(
        x_explained=ratio(np.append(0, of_x.cumsum()), problem.x_squares.sum()),
        total=problem.y_variation / problem.mass,
        training=np.maximum(left, 0) / problem.mass,
        validated=tuning.surface.msep[_shown_row(tuning), : len(left)],
    )


def _coefficients(analysis: Analysis, model: Fit, max_terms: int) -> Coefficients:
    values, problem = model.params, model.problem
    listed = model.ncomp > 0 and values.size <= max_terms
    standardised = values[-problem.p :] * problem.deviations[:, None]
    return Coefficients(
        analysis.terms, values, standardised, _uncertainty(analysis) if listed else None
    )


def _uncertainty(analysis: Analysis) -> Uncertainty:
    linear, groups = analysis.linear, analysis.study.groups
    columns = {"std err": uncertainty.std_errors(analysis)}
    if linear.is_least_squares:
        columns |= {"t": uncertainty.t_values(analysis), "p": uncertainty.p_values(analysis)}
    # An interval that rests on a prior is not printed, lest it be taken for one that does not.
    identified = analysis.standardised.estimable & (linear.least_squares is not None)
    if identified.any():
        lower, upper = np.where(identified[:, None], uncertainty.limits(analysis, 0.95), np.nan)
        columns |= {"lower 95%": lower, "upper 95%": upper}
    return Uncertainty(
        columns=columns,
        aliased=uncertainty.aliased(analysis),
        identified=identified,
        least_squares=linear.is_least_squares,
        groups=0 if groups is None else analysis.study.unit_count,
        df_model=linear.df_model,
        df_resid=np.where(linear.saturated, 0, linear.df_resid),
        sigma=linear.sigma,
    )
