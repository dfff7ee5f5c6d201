"""Nested cross-validation and the permutation test, which both redo the whole selection.

The error of the model that won a search is too flattering to report or to test. The remedy is to
treat the search as part of the method, and to run all of it on other rows or other responses.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import lgamma, log

import numpy as np

from contreg.core.problem import Problem
from contreg.core.refit.splits import Splits
from contreg.inference.resampling import leave_out
from contreg.progress import track
from contreg.validation.folds import Folds, Pairs, Scheme
from contreg.validation.study import Study
from contreg.validation.tuning import Request, Tuning


@dataclass(frozen=True)
class Nested:
    """What each outer training set chose, and how that predicted the rows it never saw."""

    errors: np.ndarray  # (E, q) observed minus predicted, for each entry of the outer splits
    baseline: np.ndarray  # (E, q) the same for the training sets' means
    values: np.ndarray  # (F,) on the axis that was searched
    ncomps: np.ndarray  # (F,)


def ignores_order(scheme: Scheme) -> bool:
    """Whether the folds imply nothing about which rows belong together."""
    if isinstance(scheme, Folds):
        return scheme.kind in ("random", "stratified")
    return isinstance(scheme, str)


def nested(tuning: Tuning, outer: Splits) -> Nested:
    """Choose and fit within each outer training set."""
    problem, study = tuning.problem, tuning.study
    errors, baseline, values, ncomps = [], [], [], []
    for fold in track(range(len(outer)), len(outer), "Nested validation", study.progress):
        train, test = outer.train(fold), outer.test(fold)
        Z = problem.Z if study.relearn is None else study.relearn(train) / problem.x_scale
        part = _study_of(study, Z, train)
        inner = Tuning(part, _within_reach(tuning.request, part.problem))
        slopes, intercepts = inner.fit.in_data_units()
        errors.append(problem.Y[test] - Z[test] @ slopes - intercepts)
        baseline.append(problem.Y[test] - part.problem.y_mean)
        values.append(inner.labels[inner.choice[0]])
        ncomps.append(inner.choice[1])
    return Nested(np.vstack(errors), np.vstack(baseline), np.array(values), np.array(ncomps))


def _study_of(study: Study, Z: np.ndarray, rows: np.ndarray) -> Study:
    """The study that these rows alone would have given."""
    whole, relearn = study.problem, study.relearn
    problem = Problem(
        Z[rows],
        whole.Y[rows],
        whole.weights[rows] if whole.weighted else None,
        intercept=whole.intercept,
        scale=study.rescale,
        grain=whole.grain,
    )
    groups = None if study.groups is None else study.groups[rows]
    return replace(
        study,
        problem=problem,
        scheme=_scheme_of(study, rows, len(rows if groups is None else np.unique(groups))),
        groups=groups,
        progress=False,
        relearn=relearn and (lambda train: relearn(rows[train])[rows] / whole.x_scale),
        same_folds_as=None,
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


def _within_reach(request: Request, problem: Problem) -> Request:
    """Fewer rows may have a lower rank or a larger eigenvalue. Take the limit, as a fold does."""
    if request.ncomp is not None and np.min(request.ncomp) > problem.rough_spectrum.rank:
        request = replace(request, ncomp=problem.rough_spectrum.rank)
    if request.axis == "delta" and request.values is not None:
        pole = -problem.rough_spectrum.largest
        values = np.where(
            np.less(request.values, 0), np.minimum(request.values, pole), request.values
        )
        request = replace(request, values=values if values.ndim else float(values))
    return request


def merits(tuning: Tuning) -> np.ndarray:
    """The pooled, cross-validated Q² of the chosen model, and of the best one that has factors."""
    errors = tuning.surface.pooled
    rivals = errors[:, tuning.ncomps[tuning.ncomps > 0]]
    found = np.array([errors[tuning.choice], rivals.min() if rivals.size else errors[0, 0]])
    return 1 - found / errors[0, 0] if errors[0, 0] else np.zeros(2)


def pvalue(own: np.ndarray, null: np.ndarray) -> float:
    """The share of all `merits`, the data's own (2,) and the shuffles' (count, 2), as high as own.

    On noise, zero factors win most searches, and all score 0. Counting those ties against the data
    would make the test reject at half its level, so the best rival decides them.
    """
    chosen, rival = (null - own).T
    reached = np.where(np.abs(chosen) > 1e-9, chosen > 0, rival >= -1e-9)
    return (1 + int(reached.sum())) / (len(null) + 1)


def permuted_merits(tuning: Tuning, count: int) -> np.ndarray:
    """`merits` (count, 2) with the responses shuffled among the rows."""
    study, problem = tuning.study, tuning.problem
    # It is the responses times the roots of their weights that are alike if X is irrelevant.
    alike, roots = problem.weigh(problem.Y), np.sqrt(problem.weights)[:, None]
    found = []
    for order in track(_shuffles(study, count), count, "Permuting", study.progress):
        shuffled = problem.with_responses(alike[order] / roots)
        again = replace(study, problem=shuffled, progress=False, same_folds_as=study)
        found.append(merits(Tuning(again, tuning.request)))
    return np.array(found)


def _shuffles(study: Study, count: int) -> Iterator[np.ndarray]:
    """Orders of the rows. Groups move as wholes, so each can only replace one of its own size."""
    members, rng = leave_out(study, study.problem.n), np.random.default_rng(study.seed)
    classes = [
        members.rows[members.padded(np.flatnonzero(members.sizes == size))[0]]
        for size in np.unique(members.sizes)
    ]
    if sum(lgamma(len(rows) + 1) for rows in classes) < log(20):
        raise ValueError(
            f"The {len(members)} rows or groups can be shuffled in fewer than 20 ways, too few for "
            "a test; a group can only change places with one of its size. Average the replicates, "
            "or use nested_cv()."
        )
    for _ in range(count):
        order = np.empty(members.n, np.intp)
        for rows in classes:
            order[rows] = rng.permutation(rows)
        yield order
