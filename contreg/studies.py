"""From a model frame and the user's options to a study, and what is ambiguous about its rows."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from contreg.core.methods.least_squares import LeastSquares
from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.scaling import Scaling, find_channels
from contreg.core.training import Learner, Lesson, Trainer
from contreg.formula import Design, ModelFrame
from contreg.formula.shapes import inputs_of_curves, shaped_with_parts
from contreg.inference.nested import ignores_order
from contreg.options import Options
from contreg.schemes import scheme_for
from contreg.validation.folds import Scheme
from contreg.validation.priors import for_classes
from contreg.validation.repeats import count_replicates
from contreg.validation.request import UNSET, Request, make_request
from contreg.validation.study import Study
from contreg.validation.trust import Reweighting, robust_trainer
from contreg.validation.tuning import Tuning


def study_for(
    frame: ModelFrame,
    options: Options,
    request: Request,
    same_folds_as: Study | None = None,
    scaled_as: Request | None = None,
) -> Study:
    """Prepare the frame's predictors, in place, and settle how they are validated.

    Whether the scale is left open is up to the request, or else to `scaled_as`.
    """
    design, scheme, scaled_as = frame.design, scheme_for(options.cv, frame), scaled_as or request
    scaling = scaling_for(design, len(frame.X), options, scaled_as)
    learn: Learner | None = partial(_lesson, frame, ()) if frame.learns else None
    if options.robust:
        if design.classes is not None:
            raise ValueError(
                "robust=True judges a row by the size of its error, which a class does not have. "
                "Leave it out, and find odd rows with diagnostics()."
            )
        learn = learn or _lesson_of(frame.X, design).always
        inputs = inputs_of_curves(frame)
        trainer = robust_trainer(learn, frame.Y, frame.weights, frame.groups, scaling, inputs)
    else:
        if learn is None and options.keep is not None:  # the selection starts from a lesson
            learn = _lesson_of(frame.X.copy(), design).always
        problem = prepare(frame.X, frame.Y, frame.weights, projection_of(design), scaling)
        trainer = Trainer(problem, learn, design.predictors.tolist() if learn else ())
    return study_of(
        trainer, scheme, frame.groups, options, request, same_folds_as, design.left.classes
    )


def scaling_for(design: Design, n: int, options: Options, request: Request) -> Scaling:
    decides = options.scale == "auto" and request.leaves_the_scale_open
    if decides and design.holds_rows:  # the sizes of a kernel's columns are what makes it a kernel
        return Scaling(reason="a kernel", responses=options.scale_y)
    is_tall = n > len(design.predictors)
    return options.scaling(request, _named_channels(design) if decides and is_tall else None)


def study_of(
    trainer: Trainer,
    scheme: Scheme,
    groups: np.ndarray | None,
    options: Options,
    request: Request,
    same_folds_as: Study | None = None,
    classes: Sequence[Any] | None = None,
) -> Study:
    """`classes` has the labels, if the responses are their indicators."""
    seed, selects = int(options.seed), options.keep is not None or options.robust
    study = Study(trainer, scheme, groups, seed, options.progress, same_folds_as, selects)
    study = for_classes(study, classes, options.priors, request)
    if not isinstance(scheme, str):
        _ = study.splits  # a mistake in cv is reported now, even if nothing is searched
    return study.for_a_search() if request.cross_validates else study


def study_without(study: Study, frame: ModelFrame, dropped: Collection[str]) -> Study:
    """The same study as if some terms, given by their labels, were not in the formula.

    Their columns become constant, so that all others keep their places and the scaling holds.
    """
    whole = study.problem
    X, grain = whole.centred()[0] + whole.units.x_mean, whole.grain * whole.units.x_scale
    _blank(X, frame.design, dropped)
    weights = whole.rows.given_weights
    learn: Learner | None = partial(_lesson, frame, dropped) if frame.learns else None
    if isinstance(study.trainer.learn, Reweighting):  # the rows keep the whole model's weights
        learn = learn or _lesson_of(X.copy(), frame.design).always
        learn = partial(_weighted_as, study.trainer.learn, learn)
    problem = prepare(X, frame.Y, weights, whole.units.projection, whole.scaling, grain=grain)
    trainer = replace(study.trainer, problem=problem, learn=learn)
    return replace(study, trainer=trainer, progress=False, same_folds_as=study)


def tuning_of(study: Study, request: Request) -> Tuning:
    """Carry out a request. If no predictor is left to shrink, every method is least squares."""
    problem = study.problem
    if problem.units.projection.aside and not problem.max_rank:
        request = make_request(LeastSquares(UNSET), None, 0.0, None, "auto")
    return Tuning(study, request).start()


def projection_of(design: Design) -> Projection:
    return Projection(design.intercept, design.unshrunk, design.offsets)


def _lesson(frame: ModelFrame, dropped: Collection[str], rows: np.ndarray, Y: np.ndarray) -> Lesson:
    X, design = frame.relearn(rows, Y)
    _blank(X, design, dropped)
    return _lesson_of(X, design)


def _lesson_of(X: np.ndarray, design: Design) -> Lesson:
    read, names = partial(_read, design), design.predictors.tolist()
    return Lesson(X, projection_of(design), read, names, shaped=partial(shaped_with_parts, design))


def _weighted_as(other: Learner, learn: Learner, rows: np.ndarray, Y: np.ndarray) -> Lesson:
    return replace(learn(rows, Y), weights=other(rows, Y).weights)


def _blank(X: np.ndarray, design: Design, dropped: Collection[str]) -> None:
    for term in design.terms if dropped else ():
        if term.label in dropped:
            X[:, term.columns] = 0.0


def _read(design: Design, new: Any) -> np.ndarray:
    return design.matrix(new)[0]


def _named_channels(design: Design) -> np.ndarray | None:
    """Those whose names give a wavelength or a wavenumber. Other numbers may be years or ids."""
    if design.axis is None or not design.axis.unit:
        return None
    return np.isin(np.arange(len(design.predictors)), design.axis.columns)


def notes_on(frame: ModelFrame, study: Study, request: Request) -> tuple[str, ...]:
    """What is ambiguous about the data, and how to settle it."""
    notes, problem = list(frame.notes), study.problem
    count = _replicate_scans(frame.design, study) if request.cross_validates else 0
    if count:
        notes.append(
            f"{count:,} of {problem.n:,} rows have the response of another row and nearly its "
            "spectrum. If they are replicate scans, the folds split them and the error is too "
            "small: name each row's sample with groups=."
        )
    if 5 * problem.rows.rejected > problem.n:
        notes.append(
            f"robust=True rejected {problem.rows.rejected:,} of {problem.n:,} rows. So many may be "
            "a group of their own, or a pattern that the formula lacks: see row_weights."
        )
    return tuple(notes)


def _replicate_scans(design: Design, study: Study) -> int:
    if study.classifies or study.groups is not None or not ignores_order(study.scheme):
        return 0
    problem = study.problem
    # Replicates share their response, and that alone rules out most data at little cost.
    if len(np.unique(problem.observed[:, 0])) > problem.n - 5:
        return 0
    many = problem.wide and problem.p > 20
    if not (many or design.axis or find_channels(problem.rows.Z, problem.x_squares**0.5).any()):
        return 0
    distinct = np.arange(problem.n)
    if study.keeps_repeats_together:
        distinct = np.unique(np.asarray(study.repeats), return_index=True)[1]
    return count_replicates(problem, distinct)


def warn(notes: Iterable[str]) -> None:
    """Warn once of each note, at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("contreg."):
        frame, level = frame.f_back, level + 1
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=level)
