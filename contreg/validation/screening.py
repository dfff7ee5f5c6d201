"""`keep`: select predictors as a part of training, so that every fold selects its own.

Selecting on all rows and validating afterwards lets the held-out rows vote for the predictors that
happen to suit them, and pure noise then seems to predict.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.scaling import Scaling
from contreg.core.training import Lesson, Reader
from contreg.validation.ranking import rank_predictors
from contreg.validation.request import Counts, Request, within_reach
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning


def counts_to_keep(given: Counts) -> np.ndarray:
    """Check the user's `keep`, and give its values in rising order."""
    counts = np.array(list(given) if hasattr(given, "__iter__") else [given])  # type: ignore[arg-type]
    is_numbers = counts.dtype.kind in "iuf" and counts.ndim == 1 and counts.size > 0
    if not (is_numbers and np.all((counts >= 1) & (counts < 2**53) & (counts == counts.round()))):
        raise ValueError(
            f"keep={given!r:.60} is no number of predictors. Use a whole number of 1 or more, such "
            "as keep=50, or several to search them."
        )
    return np.unique(counts).astype(int)


@dataclass(frozen=True, eq=False)
class Sieve:
    """Ranks the predictors of a study once for each training set, for any number to keep."""

    source: Study  # of all the predictors; its trainer has a learner that gives them
    counts: np.ndarray  # (C,) rising
    _orders: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False)

    def select(self, count: int, rows: np.ndarray) -> tuple[Lesson, np.ndarray]:
        """All the predictors as these rows teach them, and the positions of those that stay."""
        learn, Y = self.source.trainer.learn, self.source.problem.observed
        assert learn is not None
        lesson, key = learn(rows, Y), rows.astype(np.intp).tobytes()
        if key not in self._orders:
            self._orders[key] = self._rank(lesson, rows)[: self.counts[-1]].copy()
        aside = np.array(lesson.projection.aside, np.intp)
        return lesson, np.union1d(self._orders[key][:count], aside)

    def _rank(self, lesson: Lesson, rows: np.ndarray) -> np.ndarray:
        whole, units = self.source.problem, self.source.units
        weights = whole.rows.given_weights if lesson.weights is None else lesson.weights
        if weights is not None:
            rows = rows[weights[rows] > 0]
            weights = weights[rows]
        scaling = whole.scaling.of_responses_only()
        problem = prepare(lesson.X[rows], whole.observed[rows], weights, lesson.projection, scaling)
        return rank_predictors(problem, None if units is None else units[rows], self.counts[0])

    def _learn(self, count: int, rows: np.ndarray, _: np.ndarray) -> Lesson:
        return _narrowed(*self.select(count, rows))

    def study(self, count: int) -> tuple[Study, np.ndarray]:
        """The study that keeps so many, on the same folds, and the columns that all rows keep."""
        whole = self.source.problem
        lesson, columns = self.select(count, np.arange(whole.n))
        lesson = _narrowed(lesson, columns)
        weights = whole.rows.given_weights
        # Scattered channels are no spectrum any more.
        scaling: Scaling = replace(whole.scaling, channels=None)
        if whole.scaling.channels is not None:
            scaling = replace(scaling, reason="mixed units")
        problem = prepare(lesson.X, whole.observed, weights, lesson.projection, scaling)
        learn = partial(self._learn, count)
        trainer = replace(self.source.trainer, problem=problem, learn=learn, names=lesson.names)
        return replace(self.source, trainer=trainer, same_folds_as=self.source), columns


def _narrowed(lesson: Lesson, columns: np.ndarray) -> Lesson:
    old = lesson.projection
    unshrunk, offsets = (
        tuple(np.searchsorted(columns, places).tolist()) for places in (old.unshrunk, old.offsets)
    )
    return replace(
        lesson,
        X=lesson.X[:, columns],
        projection=Projection(old.intercept, unshrunk, offsets),
        read=partial(_read_columns, lesson.read, columns),
        names=[lesson.names[j] for j in columns],
        shaped=None,
    )


def _read_columns(read: Reader, columns: np.ndarray, new: Any) -> np.ndarray:
    return read(new)[:, columns]


@dataclass(frozen=True, eq=False)
class Screening:
    """How the predictors of a tuning were selected."""

    sieve: Sieve
    request: Request  # as it was made, though a few predictors may not allow all of it
    count: int
    columns: np.ndarray  # among the source's predictors, with those that are set aside
    press: np.ndarray | None  # (F, C) of each count's chosen model, if several were tried

    @property
    def counts(self) -> np.ndarray:
        """Those that were tried."""
        return np.array([self.count]) if self.press is None else self.sieve.counts

    def again(self, source: Study) -> tuple[Tuning, Screening]:
        """The same search, on other rows or responses."""
        tuning, screening = screen(source, self.request, self.counts)
        if len(self.counts) == 1:
            tuning = Tuning(tuning.study, within_reach(self.request, tuning.problem))
        return tuning, screening

    def survivals(self) -> np.ndarray:
        """(p,) the share of the folds that kept each of the source's predictors."""
        source, kept = self.sieve.source, dict.fromkeys(self.sieve.source.trainer.names, 0)
        for fold in range(len(source.splits)):
            lesson, columns = self.sieve.select(self.count, np.sort(source.splits.train(fold)))
            for name in (lesson.names[j] for j in columns):
                if name in kept:  # a learned step may give a fold other columns
                    kept[name] += 1
        return np.array(list(kept.values())) / len(source.splits)


def screen(source: Study, request: Request, counts: np.ndarray) -> tuple[Tuning, Screening]:
    """Carry out the request with each number of predictors, and take the least held-out error."""
    sieve = Sieve(source, counts)
    if len(counts) == 1:
        study, columns = sieve.study(int(counts[0]))
        return Tuning(study, request), Screening(sieve, request, int(counts[0]), columns, None)
    press, best = np.zeros((len(source.splits), len(counts))), None
    for i, count in enumerate(counts.tolist()):
        study, columns = sieve.study(count)
        tuning = Tuning(study, within_reach(request, study.problem)).start()
        row, ncomp = tuning.choice
        losses = tuning.surface.losses(row, [ncomp])[:, 0]
        losses *= study.problem.rows.weights[study.splits.rows]
        press[:, i] = np.bincount(study.splits.owners, losses, len(press))
        if best is None or press[:, i].sum() < press[:, :i].sum(axis=0).min():
            best = tuning, count, columns
    assert best is not None
    return best[0], Screening(sieve, request, best[1], best[2], press)
