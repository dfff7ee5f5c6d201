"""From an analysis to the facts that a summary and the plots show."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from contreg.core.fit import Fit
from contreg.core.methods.least_squares import LeastSquares
from contreg.core.problem import Weighing
from contreg.core.training import Trainer
from contreg.inference.variability import including
from contreg.report.facts import Choice, Coefficients, DataFacts, Errors, Overall, Uncertainty
from contreg.report.summary import Summary
from contreg.report.wording import count
from contreg.results import uncertainty
from contreg.results.analysis import Analysis
from contreg.results.labels import ratio
from contreg.results.uncertainty import ErrorSource, Spread
from contreg.validation import selection
from contreg.validation.tuning import Tuning

_STEPS_FIXED = (
    "The coefficients' errors hold the learned steps fixed. After a step that uses the response, "
    "as a selector does, they make noise look like an effect: use permutation_test()."
)
_ARBITRARY = (
    "The predictors have tied eigenvalues, or an axis that the response does not see, so this fit "
    "is arbitrary: others meet its criterion just as well. A gamma of 1 or less is unique."
)
_LISTED, _LISTED_ON_REQUEST = 21, 100  # coefficients


def summarise(analysis: Analysis, max_terms: int | None, source: ErrorSource) -> Summary:
    """Gather all that a summary shows."""
    if source.method != "linear":
        uncertainty.require_no_selection(analysis)
    fit = _one_further(analysis.tuning)
    ncomp = analysis.tuning.choice[1]
    # The model is the first factors of that fit, so a large problem needs no second one.
    model = fit
    if fit.ncomp > ncomp:
        model = replace(fit, ncomp=ncomp, slopes=fit.directions[:ncomp].T @ fit.y_loadings[:ncomp])
    notes = [*analysis.notes, _ARBITRARY] if model.is_arbitrary else list(analysis.notes)
    coefficients = _coefficients(analysis, model, max_terms, source)
    if coefficients.uncertainty is not None and analysis.design.has_steps:
        notes.append(_STEPS_FIXED)
    return Summary(
        choice_of(analysis.tuning, fit),
        data_facts(analysis, with_repeats=True),
        _errors(analysis.tuning, fit),
        coefficients,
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
    shown = float if tuning.study.classifies else np.sqrt  # a Brier score is quoted as it is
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
        judge="cross-validation" if request.select in selection.RULES else request.select.upper(),
        takes_the_largest=request.select == "one-se-delta",
        by_formula=request.select in method.own_formulas,
        minimum=(lowest[1], shown(errors[lowest])),
        margin=chosen.margin,
        limit=None if chosen.limit is None else shown(chosen.limit),
        validation=tuning.study.description,
        only_least_squares=_is_only_least_squares(tuning),
    )


def _is_only_least_squares(tuning: Tuning) -> bool:
    return isinstance(tuning.method, LeastSquares) and tuning.request.is_least_squares


def data_facts(analysis: Analysis, with_repeats: bool = False) -> DataFacts:
    """Repeats are counted only on request, since that reads all the rows."""
    frame, design, study = analysis.frame, analysis.design, analysis.study
    copies = study.copies if with_repeats and study.groups is None else 0
    set_aside = design.terms_of(study.problem.units.projection.aside)
    given = study.trainer.given_weights
    return DataFacts(
        formula=design.formula,
        predictors=design.predictors,
        responses=design.responses,
        rows=study.problem.n,
        missing=frame.n_missing,
        excluded=frame.n_excluded,
        weights=frame.weights,
        weighing=study.problem.weighing if given is None else Weighing.of(given),
        copies=copies,
        copies_kept_together=bool(copies) and study.keeps_repeats_together,
        deviations=study.problem.deviations,
        projection=study.problem.units.projection,
        scaling=study.problem.scaling,
        unshrunk=[term.label for term in set_aside if term.is_unshrunk],
        offsets=[term.label for term in set_aside if term.is_offset],
        selection=_selection(analysis),
        robustness=robustness(study.trainer),
    )


def robustness(trainer: Trainer) -> str:
    if trainer.given_weights is None:
        return ""
    rejected, trust = trainer.problem.rows.rejected, trainer.trust
    if trust.min() == 1:
        return "every row has full weight"
    return (
        f"{count(rejected, 'row')} rejected, {np.count_nonzero(trust < 1) - rejected:,} "
        "downweighted (row_weights); errors are weighted alike"
    )


def _selection(analysis: Analysis) -> str:
    screening = analysis.screening
    if screening is None:
        return ""
    available = len(analysis.frame.design.predictors) - len(analysis.problem.units.projection.aside)
    tried = screening.counts
    text = f"{screening.count:,} of {available:,}, selected anew in each fold"
    if len(tried) == 1:
        return text
    return f"{text} (lowest error; {len(tried)} numbers from {tried[0]:,} to {tried[-1]:,} tried)"


def _errors(tuning: Tuning, fit: Fit) -> Errors:
    problem, (of_x, of_y) = fit.problem, fit.explained_squares
    if len(of_x) > fit.ncomp:  # several scores describe what counts as one factor
        of_x, of_y = of_x.sum(keepdims=True), of_y.sum(axis=0, keepdims=True)
    # Counting up from the residuals keeps the digits of an almost perfect fit.
    left = np.vstack([of_y, fit.residual_squares])[::-1].cumsum(axis=0)[::-1]
    return Errors(
        x_explained=ratio(np.append(0, of_x.cumsum()), problem.x_squares.sum()),
        shares=problem.pooling,
        total=problem.y_variation / problem.mass,
        training=np.maximum(left, 0) / problem.mass,
        validated=tuning.surface.msep[_shown_row(tuning), : len(left)],
    )


def _coefficients(
    analysis: Analysis, model: Fit, max_terms: int | None, source: ErrorSource
) -> Coefficients:
    values, problem, is_ols = model.params, model.problem, _is_only_least_squares(analysis.tuning)
    projection = problem.units.projection
    if max_terms is None:
        # Whoever runs `ols`, or names a kind of error, has come for the table.
        is_the_point = source.method != "linear" or (is_ols and analysis.linear.is_least_squares)
        max_terms = _LISTED_ON_REQUEST if is_the_point else _LISTED
    first = int(projection.intercept)
    listed = np.full(len(values), model.ncomp > 0 and values.size <= max_terms)
    if projection.unshrunk:
        listed[np.add(projection.aside, first)] = True
        listed[:first] |= not model.ncomp  # that is then the whole equation
    # After a selection, standard errors and intervals would make noise look like an effect.
    shows_errors = analysis.screening is None and (listed.any() or is_ols)
    return Coefficients(
        terms=analysis.terms,
        values=values,
        standardised=values[first:] * problem.deviations[:, None],
        listed=listed,
        uncertainty=_uncertainty(analysis, source) if shows_errors else None,
    )


def _uncertainty(analysis: Analysis, source: ErrorSource) -> Uncertainty:
    linear, projection = analysis.linear, analysis.problem.units.projection
    spread, first = source.spread(linear), int(projection.intercept)
    columns = {"std err": uncertainty.std_errors(analysis, spread)}
    overall = None
    if linear.is_least_squares:
        columns["t"] = uncertainty.t_values(analysis, spread)
        columns["p"] = uncertainty.p_values(analysis, spread)
        overall = _overall(analysis, source)
    identified = analysis.standardised.estimable & (linear.least_squares is not None)
    # An interval that rests on a prior is not printed, lest it be taken for one that does not.
    # Those of the unshrunk terms are what the fit was made for, and are printed with a note.
    by_prior = np.zeros(len(identified), bool)
    by_prior[first:][list(projection.unshrunk)] = not linear.is_least_squares
    by_prior &= ~identified & ~uncertainty.aliased(analysis)
    if identified.any() or by_prior.any():
        columns["lower 95%"], columns["upper 95%"] = _limits(
            analysis, source, spread, identified, by_prior
        )
    known = np.zeros(len(identified), bool)
    known[first:][list(projection.offsets)] = True
    clustered = analysis.study.is_clustered and source.method not in ("hc3", "hac")
    return Uncertainty(
        columns={name: np.where(known[:, None], np.nan, own) for name, own in columns.items()},
        aliased=uncertainty.aliased(analysis),
        known=known,
        identified=identified,
        by_prior=by_prior,
        least_squares=linear.is_least_squares,
        source=source.description(analysis.problem.n),
        groups=analysis.study.unit_count if clustered else 0,
        unit="distinct row" if analysis.study.groups is None else "group",
        df_model=linear.df_model,
        df_resid=np.where(linear.saturated, 0, linear.df_resid),
        sigma=linear.sigma,
        overall=overall,
    )


def _limits(
    analysis: Analysis,
    source: ErrorSource,
    spread: Spread,
    identified: np.ndarray,
    by_prior: np.ndarray,
) -> np.ndarray:
    """(2, terms, q) those of least squares where it has any, stretched to take in the estimate."""
    linear, estimate = analysis.linear, analysis.fit.params
    limits = np.full((2, *estimate.shape), np.nan)
    if linear.least_squares is not None and identified.any():
        if not linear.is_least_squares:
            spread = source.spread(linear.least_squares)
        own = spread.limits(linear.least_squares.tuning.fit.params, 0.95)
        limits[:, identified] = including(own, estimate)[:, identified]
    if by_prior.any():
        limits[:, by_prior] = uncertainty.limits(analysis, 0.95)[:, by_prior]
    return limits


def _overall(analysis: Analysis, source: ErrorSource) -> Overall:
    # Refits give no covariance of the fitted values, and HC3 is the nearest to theirs.
    if source.refits:
        source = ErrorSource("linear" if analysis.study.is_clustered else "hc3")
    noise, departure = source.linearised(analysis.linear), analysis.space.overall()
    return Overall(
        f=departure.f_values(noise),
        p=departure.p_values(noise),
        df=(departure.df, float(noise.dof[0])),
        source=source.method.upper() if source.method != "linear" else "",
        adjusted=analysis.linear.adjusted_rsquared,
    )
