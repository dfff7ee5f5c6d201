"""Nested cross-validation, which redoes the whole selection in each outer training set.

The error of the model that won a search is too flattering to report. The remedy is to treat the
search as part of the method, and to run all of it on other rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from contreg.core.splits import Splits
from contreg.core.training import Trainer, Training
from contreg.progress import track
from contreg.validation.folds import Folds, Pairs, Scheme
from contreg.validation.request import within_reach
from contreg.validation.screening import Screening
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning


@dataclass(frozen=True)
class Nested:
    """What each outer training set chose, and how that predicted the rows it never saw."""

    errors: np.ndarray  # (E, q) observed minus predicted, for each entry of the outer splits
    baseline: np.ndarray  # (E, q) the same for the zero-factor models
    choices: list[tuple[float, int, int]]  # see `choices_of`


def ignores_order(scheme: Scheme) -> bool:
    """Whether the folds imply nothing about which rows belong together."""
    if isinstance(scheme, Folds):
        return scheme.kind in ("random", "stratified")
    return isinstance(scheme, str)


def searches(
    tuning: Tuning, outer: Splits, screening: Screening | None = None
) -> Iterator[tuple[Tuning, Training, np.ndarray]]:
    """For each outer split: the search within it, the way to apply its fit, and the test rows."""
    study = tuning.study if screening is None else screening.sieve.source
    for fold in track(range(len(outer)), len(outer), "Nested validation", study.progress):
        train = outer.train(fold)
        trainer, training = study.trainer.within(train)
        part = _study_of(study, trainer, train)
        if screening is None:
            inner = Tuning(part.for_a_search(), within_reach(tuning.request, part.problem))
        else:
            inner, own = screening.again(part)
            training = replace(training, problem=inner.problem, X=training.X[:, own.columns])
        yield inner, training, outer.test(fold)


def nested(tuning: Tuning, outer: Splits, screening: Screening | None = None) -> Nested:
    """Choose and fit within each outer training set."""
    Y = (tuning.study if screening is None else screening.sieve.source).trainer.shared[1]
    errors, baseline, choices = [], [], []
    for inner, training, test in searches(tuning, outer, screening):
        errors.append(Y[test] - training.predict(inner.fit.slopes, test))
        baseline.append(Y[test] - training.predict(0 * inner.fit.slopes, test))
        choices.append(choices_of(inner))
    return Nested(np.vstack(errors), np.vstack(baseline), choices)


def choices_of(tuning: Tuning) -> tuple[float, int, int]:
    """The parameter's value, and the numbers of factors and of predictors that were shrunk."""
    (row, ncomp), problem = tuning.choice, tuning.problem
    return tuning.labels[row], ncomp, problem.p - len(problem.units.projection.aside)


def _study_of(study: Study, trainer: Trainer, rows: np.ndarray) -> Study:
    """The study that these rows alone would have given."""
    groups = None if study.groups is None else study.groups[rows]
    scheme = _scheme_of(study, rows, len(rows if groups is None else np.unique(groups)))
    return replace(
        study, trainer=trainer, scheme=scheme, groups=groups, progress=False, same_folds_as=None
    )


def _scheme_of(study: Study, rows: np.ndarray, units: int) -> Scheme:
    scheme = study.scheme
    if isinstance(scheme, Folds):
        return replace(scheme, k=min(scheme.k, units))
    if not isinstance(scheme, np.ndarray | Pairs):
        return scheme
    # Folds that were given row by row are kept, less the rows that are gone.
    splits = study.splits
    pairs = [
        (np.flatnonzero(np.isin(rows, splits.train(f))), np.flatnonzero(np.isin(rows, test)))
        for f, test in enumerate(np.split(splits.rows, splits.starts[1:-1]))
    ]
    usable = tuple((train, test) for train, test in pairs if len(train) and len(test))
    if not usable:
        raise ValueError(
            f"An outer training set lies within one of the model's {study.description}, so nothing "
            "can be chosen in it. Give nested_cv other folds, or fit with more folds."
        )
    return Pairs(usable)
