"""From a model frame and the user's options to a study, and what is ambiguous about its rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.scaling import find_channels
from contreg.core.training import Lesson, Trainer
from contreg.formula import Design, ModelFrame
from contreg.inference.nested import ignores_order
from contreg.options import Options
from contreg.schemes import scheme_for
from contreg.validation.folds import Scheme
from contreg.validation.repeats import count_replicates
from contreg.validation.request import Request
from contreg.validation.study import Study


def study_for(
    frame: ModelFrame, options: Options, request: Request, same_folds_as: Study | None = None
) -> Study:
    """Prepare the frame's predictors, in place, and settle how they are validated."""
    design, scheme = frame.design, scheme_for(options.cv, frame)
    channels = None
    if (
        options.scale == "auto"
        and request.leaves_the_scale_open
        and len(frame.X) > frame.X.shape[1]
    ):
        channels = _named_channels(design)
    scaling = options.scaling(request, channels)
    problem = prepare(frame.X, frame.Y, frame.weights, _projection(design), scaling)
    trainer = Trainer(problem)
    if frame.learns:
        trainer = Trainer(problem, partial(_lesson, frame), design.predictors.tolist())
    return study_of(trainer, scheme, frame.groups, options, request, same_folds_as)


def study_of(
    trainer: Trainer,
    scheme: Scheme,
    groups: np.ndarray | None,
    options: Options,
    request: Request,
    same_folds_as: Study | None = None,
) -> Study:
    study = Study(trainer, scheme, groups, int(options.seed), options.progress, same_folds_as)
    if not isinstance(scheme, str):
        _ = study.splits  # a mistake in cv is reported now, even if nothing is searched
    return study.for_a_search() if request.cross_validates else study


def _projection(design: Design) -> Projection:
    return Projection(design.intercept)


def _lesson(frame: ModelFrame, rows: np.ndarray, Y: np.ndarray) -> Lesson:
    X, design = frame.relearn(rows, Y)
    return Lesson(X, _projection(design), partial(_read, design), design.predictors.tolist())


def _read(design: Design, new: Any) -> np.ndarray:
    return design.matrix(new)[0]


def _named_channels(design: Design) -> np.ndarray | None:
    """Those whose names give a wavelength or a wavenumber. Other numbers may be years or ids."""
    if design.axis is None or not design.axis.unit:
        return None
    return np.isin(np.arange(len(design.predictors)), design.axis.columns)


def notes_on(frame: ModelFrame, study: Study, request: Request) -> tuple[str, ...]:
    """What is ambiguous about the data, and how to settle it."""
    count = _replicate_scans(frame.design, study) if request.cross_validates else 0
    if not count:
        return frame.notes
    return (
        *frame.notes,
        f"{count:,} of {study.problem.n:,} rows have the response of another row and nearly its "
        "spectrum. If they are replicate scans, the folds split them and the error is too small: "
        "name each row's sample with groups=.",
    )


def _replicate_scans(design: Design, study: Study) -> int:
    if study.groups is not None or not ignores_order(study.scheme):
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


def warn(notes: Iterable[str], depth: int) -> None:
    """Warn once of each note, at the line `depth` calls above the caller."""
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=depth + 2)
