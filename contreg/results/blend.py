"""The record behind a calibration: its rows, its ensemble, and the error of the whole search."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from contreg.calibration.ensemble import Ensemble, TrainingRows, fit_ensemble
from contreg.calibration.expansion import ExpandedDesign
from contreg.calibration.views import OwnViews, bank_for, parts_of
from contreg.core.methods.ridge import Ridge
from contreg.core.splits import Splits
from contreg.core.threads import in_threads
from contreg.formula import Design, ModelFrame
from contreg.formula.syntax import sides
from contreg.inference.alarm import Alarm
from contreg.inference.band import Band, make_band, typical_variance
from contreg.inference.check import Check
from contreg.inference.heldout import optimism
from contreg.inference.linearised import Linearised
from contreg.options import Options
from contreg.progress import track
from contreg.results.analysis import Analysis
from contreg.results.inspection import Inspection, inspect
from contreg.results.labels import ratio
from contreg.results.origin import Origin
from contreg.results.predictor import AVERAGE, Equation, Targets
from contreg.studies import notes_on, projection_of, study_for, warn
from contreg.validation.folds import Folds, Scheme
from contreg.validation.request import UNSET, make_request
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning

_FEWEST_UNITS = 4  # one to test, one to tune by, and two to find a slope
_OUTER_FOLDS = 10


@dataclass(frozen=True, eq=False)
class OuterErrors:
    """Observed minus predicted, by searches that saw nothing of the row."""

    splits: Splits
    description: str
    errors: np.ndarray  # (E, q) for each entry of the splits
    baseline: np.ndarray  # (E, q) the same for the unshrunk terms alone
    shares: np.ndarray  # (E,) of the weight
    heaviest: list[str]  # each fold's view with the most weight

    @property
    def msep(self) -> np.ndarray:
        """(q,)"""
        return self.shares @ self.errors**2

    @property
    def baseline_msep(self) -> np.ndarray:
        """(q,)"""
        return self.shares @ self.baseline**2


@dataclass(frozen=True, eq=False)
class Blend:
    """An average of fits with its training data. It is a `Predictor`."""

    # Plain ridge on the formula's predictors, which has the folds and the facts about the rows.
    # It is fitted only for the shape of the intervals.
    reference: Analysis
    X: np.ndarray  # (n, p) in the data's units
    nonlinear: bool
    own_views: OwnViews | None
    ensemble: Ensemble

    anchor = None  # no least squares fit bounds the bias

    @property
    def frame(self) -> ModelFrame:
        return self.reference.frame

    @property
    def study(self) -> Study:
        return self.reference.study

    @cached_property
    def design(self) -> Design:
        return ExpandedDesign.of(self.frame.design, self.ensemble.expansion)

    @cached_property
    def equation(self) -> Equation:
        x_mean, model = self.ensemble.x_mean, self.ensemble.equation
        return Equation(
            title=AVERAGE,
            gamma=np.nan,
            delta=np.nan,
            eta=np.nan,
            ncomp=0,
            x_mean=x_mean,
            y_mean=model[:, 0],
            slopes=model[:, 1:].T,
            directions=np.empty((0, len(x_mean))),
        )

    @cached_property
    def fitted(self) -> np.ndarray:
        """(n, q)"""
        return self.ensemble.predict(self.X)[0]

    @property
    def residual_squares(self) -> np.ndarray:
        """(q,)"""
        return self.study.problem.rows.weights @ (self.frame.Y - self.fitted) ** 2

    @property
    def rsquared(self) -> np.ndarray:
        """(q,)"""
        return 1 - ratio(self.residual_squares, self.study.problem.y_variation)

    @cached_property
    def outer(self) -> OuterErrors:
        """On the folds that `cv` gave, or else on ten random ones."""
        study = self.study
        if study.is_automatic:
            many = study.unit_count > _OUTER_FOLDS
            return self.validate(Folds(_OUTER_FOLDS) if many else "loo")
        return self.validate(study.scheme)

    def validate(self, scheme: Scheme) -> OuterErrors:
        """Redo the whole search in each training set."""
        study, frame = self.study, self.frame
        splits, description = study.split(scheme)

        def predict(fold: int) -> tuple[np.ndarray, str]:
            train = splits.train(fold)
            X, design = frame.relearn(train) if frame.learns else (self.X, frame.design)
            weights = study.trainer.weights_learned_from(train)
            rows = _rows(frame, design, X, train, weights, study.units)
            ensemble = fit_ensemble(rows, bank_for(design, rows.X, self.own_views), self.nonlinear)
            return ensemble.predict(X[splits.test(fold)]), _heaviest(ensemble)

        # A user's own step may not be safe in threads, and large data is not worth copying twice.
        each = map if frame.learns or self.X.size > 1 << 20 else in_threads
        folds = each(predict, range(len(splits)))
        found = list(track(folds, len(splits), "Nested validation", study.progress))
        errors = frame.Y[splits.rows] - np.concatenate([part for part, _ in found], axis=1)
        weights = study.problem.rows.weights[splits.rows]
        heaviest = [label for _, label in found]
        shares = weights / weights.sum()
        return OuterErrors(splits, description, errors[0], errors[1], shares, heaviest)

    @cached_property
    def band(self) -> Band:
        """Ridge's intervals widen away from the training rows. These are those, to our scale."""
        ridge = self.reference.tuning
        band = make_band(Linearised(ridge))
        of_ridge = optimism(ridge) * ridge.surface.msep[ridge.choice]
        sigma = band.sigma * np.sqrt(np.nan_to_num(ratio(self.outer.msep, of_ridge)))
        added = self.ensemble.expansion.width - self.X.shape[1]

        def padded(array: np.ndarray) -> np.ndarray:
            return np.concatenate([array, np.zeros((*array.shape[:-1], added))], axis=-1)

        wide = {name: padded(getattr(band, name)) for name in ("basis", "parts", "x_scale", "axes")}
        return replace(band, sigma=sigma, **wide)  # type: ignore[arg-type]

    @cached_property
    def inspection(self) -> Inspection:
        return inspect(self.study, self.frame.design, self.outer.splits.rows, self.outer.errors)

    @property
    def check(self) -> Check:
        return self.inspection.check

    @property
    def alarm(self) -> Alarm:
        return self.reference.alarm

    @property
    def typical_weight(self) -> float:
        return 1 / typical_variance(self.study.problem)

    def own_rows(self) -> Targets:
        centred = self.ensemble.expansion(self.X) - self.ensemble.x_mean
        return Targets(None, centred, self.frame.index, self.study.trainer.own_weights)

    def limits(self, targets: Targets, fit: np.ndarray, level: float, method: str) -> NoReturn:
        raise ValueError(
            f"method={method!r} holds one model's setting fixed, and so would leave out the "
            "search that made this average. Use the default method."
        )


def blend(formula: str | Mapping[str, str], data: Any, options: Options, nonlinear: bool) -> Blend:
    """Build the design, and fit the ensemble to all rows."""
    _check(options, nonlinear)
    designs: dict[str, Design] = {}
    if isinstance(formula, Mapping):
        designs = {str(name): options.frame(text, data).design for name, text in formula.items()}
        formula = _joined(designs)
    frame, request = options.frame(formula, data), make_request(Ridge(UNSET), None, None, 1, "min")
    if frame.design.classes is not None:
        raise ValueError(
            "calibrate() weighs its fits by their squared errors, which a class does not have. "
            "Use cr(), or compare() with a dict of formulas to choose a pretreatment."
        )
    own_views = _own_views(designs, frame.design) if designs else None
    X = frame.X.copy()  # the study takes over the frame's own
    study = study_for(frame, options, request)
    if not study.problem.max_rank:
        raise ValueError("No predictor that may be shrunk varies, so there is nothing to average.")
    if study.unit_count < _FEWEST_UNITS:
        raise ValueError(
            f"There are {study.unit_count} distinct rows or groups, and validating a search takes "
            f"at least {_FEWEST_UNITS}. Fit one model, as with ridge(delta=1)."
        )
    notes = notes_on(frame, study, request)
    warn(notes)
    origin = Origin.of(formula, data, options, request, request)
    reference = Analysis(frame, Tuning(study, request), origin, notes)
    rows = _rows(frame, frame.design, X, slice(None), study.problem.rows.weights, study.units)
    ensemble = fit_ensemble(rows, bank_for(frame.design, rows.X, own_views), nonlinear)
    return Blend(reference, X, bool(nonlinear), own_views, ensemble)


def _rows(
    frame: ModelFrame,
    design: Design,
    X: np.ndarray,
    train: np.ndarray | slice,
    weights: np.ndarray,
    units: np.ndarray | None,
) -> TrainingRows:
    """Those of the training set that have any weight."""
    if not weights.all():
        train = np.arange(len(X))[train][weights[train] > 0]
    return TrainingRows(
        X[train],
        frame.Y[train],
        weights[train] if np.any(weights != 1) else None,
        None if units is None else units[train],
        projection_of(design),
    )


def _heaviest(ensemble: Ensemble) -> str:
    labels, codes = np.unique([member.view for member in ensemble.members], return_inverse=True)
    return str(labels[np.bincount(codes, ensemble.weights.sum(axis=1)).argmax()])


def _check(options: Options, nonlinear: Any) -> None:
    if not isinstance(nonlinear, bool | np.bool_):
        raise ValueError(f"nonlinear={nonlinear!r} is not True or False.")
    if options.scale != "auto":
        raise ValueError(
            f"scale={options.scale!r} would settle what calibrate() averages over. Leave it out, "
            "or give a dict of formulas, with scale() where you want it."
        )
    if options.keep is not None:
        raise ValueError(
            "keep selects predictors for one model, and calibrate() weighs ranges of them instead. "
            "Leave it out, or use it with ridge() or pls()."
        )
    if options.select != "auto":
        raise ValueError(
            f"select={options.select!r} chooses one model, and calibrate() averages many, each "
            "at its minimum. Leave it out."
        )


def _joined(designs: dict[str, Design]) -> str:
    """One formula with the terms of all, so that all have the same rows."""
    if not designs:
        raise ValueError("The dict has no formula. Give one for each view: {'raw': 'y ~ .', ...}.")
    (first_name, first), *others = designs.items()
    for name, design in others:
        if _frame_of(design) != _frame_of(first):
            raise ValueError(
                f"The formulas {first_name!r} and {name!r} differ in their responses, offsets or "
                "intercept, so their fits cannot be averaged. Make those the same."
            )
    rights = " + ".join(f"({sides(design.formula)[1]})" for design in designs.values())
    return f"{sides(first.formula)[0]} ~ {rights}{'' if first.intercept else ' - 1'}"


def _frame_of(design: Design) -> tuple[list[str], list[str], bool]:
    """What all views must have in common."""
    offsets = sorted(term.label for term in design.terms_of(design.offsets))
    return design.responses.tolist(), offsets, design.intercept


def _own_views(designs: dict[str, Design], joined: Design) -> OwnViews:
    """The terms of each design, if the joined one still has all their columns.

    An interaction loses columns to a main effect, even to one that only another view has.
    """
    widths = {parts_of(term): len(term.columns) for term in joined.terms}
    for name, design in designs.items():
        for term in design.terms:
            if len(term.ingredients) > 1 and widths[parts_of(term)] < len(term.columns):
                raise ValueError(
                    f"{term.label} in the formula {name!r} overlaps with a term of another "
                    "formula. Write its main effects too, with * in place of the colon."
                )
    return {name: set(map(parts_of, design.terms)) for name, design in designs.items()}
