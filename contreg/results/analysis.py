"""The record behind a result: its data, its tuning, and what is worked out from them on demand."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from contreg.core.fit import Fit
from contreg.core.problem import Problem
from contreg.formula import Design, ModelFrame
from contreg.formula.narrowing import narrowed
from contreg.inference.alarm import Alarm
from contreg.inference.anchor import Anchor, make_anchor
from contreg.inference.band import Band, calibrated_band, make_band, typical_variance
from contreg.inference.check import Check
from contreg.inference.crossfits import CrossFits
from contreg.inference.heldout import optimism, winners_luck
from contreg.inference.hypotheses import FittedSpace
from contreg.inference.identified import Standardised
from contreg.inference.linearised import Linearised
from contreg.inference.variability import around
from contreg.results.inspection import Inspection, alarm_of, inspect
from contreg.results.labels import Labelled, by_response
from contreg.results.origin import Origin
from contreg.results.predictor import Equation, Targets, terms_of
from contreg.validation.screening import Screening
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning

RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Analysis:
    """A fit with its training data. It is a `Predictor`."""

    frame: ModelFrame
    tuning: Tuning
    origin: Origin
    notes: tuple[str, ...] = ()  # what was ambiguous in the data
    screening: Screening | None = None  # if `keep` selected the tuning's predictors

    def retuned(self, tuning: Tuning) -> Analysis:
        """Another model of the same study."""
        origin, screening = replace(self.origin, request=tuning.request), self.screening
        if screening is not None:
            origin = replace(origin, options=replace(origin.options, keep=screening.count))
            screening = replace(screening, request=tuning.request, press=None)
        return replace(self, tuning=tuning, origin=origin, screening=screening)

    @cached_property
    def design(self) -> Design:
        """Of the model's predictors. The frame's has all the formula's."""
        if self.screening is None:
            return self.frame.design
        return narrowed(self.frame.design, self.screening.columns)

    @property
    def study(self) -> Study:
        return self.tuning.study

    @property
    def problem(self) -> Problem:
        return self.tuning.problem

    @property
    def fit(self) -> Fit:
        return self.tuning.fit

    @cached_property
    def terms(self) -> pd.Index:
        return terms_of(self.design)

    def by_term(self, values: np.ndarray) -> Labelled:
        return by_response(values, self.terms, self.design.responses)

    def by_predictor(self, values: np.ndarray) -> Labelled:
        return by_response(values, self.design.predictors, self.design.responses)

    def by_row(self, values: np.ndarray) -> Labelled:
        return by_response(values, self.frame.index, self.design.responses)

    @cached_property
    def equation(self) -> Equation:
        fit, model = self.fit, self.fit.equation
        return Equation(
            title=fit.method.title,
            gamma=fit.gamma,
            delta=fit.delta,
            eta=fit.eta,
            ncomp=fit.ncomp,
            x_mean=self.problem.units.x_mean,
            y_mean=model[:, 0],
            slopes=model[:, 1:].T,
            directions=fit.rotations,
        )

    @cached_property
    def linear(self) -> Linearised:
        return Linearised(self.tuning)

    @cached_property
    def standardised(self) -> Standardised:
        return Standardised(self.problem)

    @cached_property
    def space(self) -> FittedSpace:
        return FittedSpace(self.problem)

    @cached_property
    def band(self) -> Band:
        if self.screening is None:
            return make_band(self.linear)
        # Least squares on selected predictors has none of its textbook properties.
        band = calibrated_band(self.tuning)
        return replace(band, sigma=band.sigma * np.sqrt(self._luck_of_selection))

    @property
    def _luck_of_selection(self) -> float:
        press = None if self.screening is None else self.screening.press
        return 1.0 if press is None else winners_luck(press, self.study.seed)

    @cached_property
    def anchor(self) -> Anchor | None:
        return make_anchor(self.linear) if self.screening is None else None

    @cached_property
    def inspection(self) -> Inspection:
        errors = self.tuning.surface.errors(*self.tuning.choice)
        luck = optimism(self.tuning) * self._luck_of_selection
        return inspect(self.study, self.design, self.study.splits.rows, errors, luck)

    @property
    def check(self) -> Check:
        return self.inspection.check

    @cached_property
    def alarm(self) -> Alarm:
        return alarm_of(self.problem, self.design)

    @property
    def typical_weight(self) -> float:
        return 1 / typical_variance(self.problem)

    def own_rows(self) -> Targets:
        weights = self.study.trainer.own_weights
        return Targets(None, self.problem.centred()[0], self.frame.index, weights)

    @property
    def row_weights(self) -> pd.Series:
        return pd.Series(self.study.trainer.trust, self.frame.index, name="weight")

    @cached_property
    def _left_out_fits(self) -> CrossFits:
        return CrossFits.of(self.study, self.fit, self.study.leave_out(RESAMPLES))

    @cached_property
    def _fold_fits(self) -> CrossFits:
        return CrossFits.of(self.study, self.fit, self.study.splits)

    def limits(self, targets: Targets, fit: np.ndarray, level: float, method: str) -> np.ndarray:
        if method == "linear":
            linear = self.linear
            rows = linear.coordinates(*self.problem.units.convert(targets.centred))
            variances = linear.variability.variances(rows)
            if targets.weights is not None:
                variances += np.diag(linear.independent.noise) / targets.weights[:, None]
            return around(fit, np.sqrt(variances), level, linear.variability.dof)
        if targets.weights is None:
            raise ValueError(
                f"method={method!r} gives intervals for a new response, not for the mean. "
                "Use interval='prediction', or method='calibrated' or 'linear'."
            )
        fits = self._left_out_fits if method == "jackknife+" else self._fold_fits
        limits = fits.limits(targets.data, targets.centred, targets.weights, level)
        return limits + self.problem.units.y_mean
