"""Training on some of the rows: the one operation behind every fold, resample and nested search.

Whatever learns from rows belongs inside it, or it leaks: the projection and the scaling, the
formula's learned terms, and any step that reweights rows or picks predictors. The fast routes in
`refit` are optimisations of it, for when only the projection and the scaling are learned.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from contreg.core.preparation import prepare, with_responses
from contreg.core.problem import Problem
from contreg.core.projection import Projection
from contreg.core.scaling import Scaling

# Training sets are made in several threads, and a user's own step may not be safe for that.
_ONE_LEARNER = threading.RLock()

Reader = Callable[[Any], np.ndarray]  # from the user's new data to its predictors (m, p)


@dataclass(frozen=True, eq=False)
class Lesson:
    """All n rows, as they look after learning from some of them."""

    X: np.ndarray  # (n, p), in the data's units; p may differ from one lesson to the next
    projection: Projection
    read: Reader
    names: Sequence[str]  # of the predictors
    weights: np.ndarray | None = None  # (n,) in place of the rows' own
    shaped: Callable[[], np.ndarray] | None = None  # finds the mask (p,) of factors and curves

    def always(self, rows: np.ndarray, Y: np.ndarray) -> Lesson:
        """The `Learner` that learns nothing."""
        return self

    def take(self, rows: np.ndarray) -> Lesson:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], weights=weights)


# Takes the positions of the rows to learn from, and the responses (n, q) of all rows.
Learner = Callable[[np.ndarray, np.ndarray], Lesson]


@dataclass(frozen=True, eq=False)
class Training:
    """The problem of a training set, and the way to apply a fit of it to other rows."""

    problem: Problem
    X: np.ndarray  # (n, p) all rows, in the units that the problem was prepared from
    read: Reader | None  # gives new data in those units; None if nothing was learned
    names: Sequence[str]

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """These of all the rows, less the training set's mean."""
        return self.X[rows] - self.problem.units.x_mean

    def predict(self, slopes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The predictions (m, q) for these of all the rows, from a fit's slopes (p, q)."""
        equation = self.problem.units.equation(slopes.T)
        return self.centred(rows) @ equation[:, 1:].T + equation[:, 0]


@dataclass(frozen=True, eq=False)
class Trainer:
    """The problem of all rows, and what it takes to make that of any others.

    A training set sees the responses less their mean over all rows, and the predictors as all
    rows scaled them. Its own centring undoes the first, and its own scaling the second.
    """

    problem: Problem
    learn: Learner | None = None
    names: Sequence[str] = ()  # of the predictors, to tell whether a lesson has the same ones
    # (n,) the user's weights, if the learner makes others from them. The problem has those.
    given_weights: np.ndarray | None = None

    @property
    def shares_predictors(self) -> bool:
        """Whether every training set is some rows of the same matrix, with the same weights.

        The routes that rely on this also divide by the weights.
        """
        return self.learn is None and not self.problem.rows.rejected

    def with_terms_fixed(self) -> Trainer:
        """A trainer that keeps what all rows taught, so that coefficients can be compared."""
        return replace(self, learn=None)

    def with_responses(self, Y: np.ndarray) -> Trainer:
        if self.learn is None or self.given_weights is None:
            return replace(self, problem=with_responses(self.problem, Y))
        lesson, scaling = self.learn(np.arange(len(Y)), Y), self.problem.scaling
        problem = prepare(lesson.X.copy(), Y, lesson.weights, lesson.projection, scaling)
        return replace(self, problem=problem)

    @property
    def own_weights(self) -> np.ndarray:
        """(n,) the weights that the user gave the rows."""
        return self.problem.rows.weights if self.given_weights is None else self.given_weights

    def weights_learned_from(self, rows: np.ndarray) -> np.ndarray:
        """(n,) the weights with which these rows are fitted, if they are the training set."""
        if self.learn is None or self.given_weights is None:
            return self.own_weights
        with _ONE_LEARNER:
            weights = self.learn(rows, self.problem.observed).weights
        return self.own_weights if weights is None else weights

    @property
    def trust(self) -> np.ndarray:
        """(n,) the share of its own weight that the learner leaves each row."""
        return self.problem.rows.weights / self.own_weights

    @cached_property
    def shared(self) -> tuple[np.ndarray, np.ndarray]:
        """The predictors and responses of all rows, for training sets that learn nothing."""
        return self.problem.centred(scaled=True)

    def on(self, rows: np.ndarray, counts: np.ndarray | None = None) -> Training:
        """Train on these rows. Each occurs once, or as often as `counts` says."""
        return self._train(rows, counts, None)

    def _train(
        self, rows: np.ndarray, counts: np.ndarray | None, decider: Scaling | None
    ) -> Training:
        """With a `decider`, the rows decide for themselves whether they are scaled."""
        whole, (X, Y) = self.problem, self.shared
        weights, lightest, projection = (
            whole.rows.weights,
            whole.rows.lightest,
            whole.units.projection,
        )
        scaling, read, names = whole.scaling.in_training_sets(), None, self.names
        grain: np.ndarray | None = whole.grain
        if self.learn is not None:
            with _ONE_LEARNER:
                lesson = self.learn(rows if counts is None else rows.repeat(counts), whole.observed)
            X, read, scaling = self._as_all_rows_scale(lesson)
            if lesson.weights is not None:
                weights = lightest = lesson.weights
            projection, names, grain = lesson.projection, lesson.names, None
        elif decider is not None:
            X, grain = whole.centred()[0], whole.grain * whole.units.x_scale
        weights = weights[rows] if counts is None else weights[rows] * counts
        problem = prepare(
            X[rows],
            Y[rows],
            weights if np.any(weights != 1) else None,
            projection,
            decider or scaling,
            grain=grain,
            lightest=lightest[rows],
        )
        return Training(problem, X, read, names)

    def _as_all_rows_scale(self, lesson: Lesson) -> tuple[np.ndarray, Reader, Scaling]:
        """A lesson's predictors, its reader, and the scaling that is left to the training set."""
        scaling, same_columns = self.problem.scaling, list(lesson.names) == list(self.names)
        if not same_columns and scaling.channels is not None:
            # There is no telling which of these columns are channels.
            scaling = scaling.of_responses_only()
        if scaling.anew or not scaling.scales:
            return lesson.X, lesson.read, scaling
        unit = self.problem.units.x_scale
        if not same_columns:
            rows = self.problem.rows
            every_row = prepare(lesson.X.copy(), rows.Y, rows.weights, lesson.projection, scaling)
            unit = every_row.units.x_scale
        return (
            lesson.X / unit,
            partial(_read_scaled, lesson.read, unit),
            scaling.of_responses_only(),
        )

    def within(self, rows: np.ndarray) -> tuple[Trainer, Training]:
        """The trainer that these rows alone would have given, and their training."""
        training = self._train(rows, None, self.problem.scaling.decided_by)
        learn = self.learn and partial(self._learn_within, rows)
        given = None if self.given_weights is None else self.given_weights[rows]
        return Trainer(training.problem, learn, training.names, given), training

    def _learn_within(self, rows: np.ndarray, inner: np.ndarray, _: np.ndarray) -> Lesson:
        assert self.learn is not None
        lesson = self.learn(rows[inner], self.problem.observed)
        X, read, _scaling = self._as_all_rows_scale(lesson)
        return replace(lesson, X=X, read=read).take(rows)


def _read_scaled(read: Reader, unit: np.ndarray, new: Any) -> np.ndarray:
    return read(new) / unit
