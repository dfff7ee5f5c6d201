"""A request to refit on many training sets, and the records in which the answer comes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from contreg.core.moments import Moments
from contreg.core.problem import Problem
from contreg.core.refit.totals import Totals
from contreg.core.spectrum import Spectrum, times
from contreg.core.splits import Splits
from contreg.core.training import Trainer

_CHUNK = 1 << 20  # elements of working memory for a batch, so that it stays in cache

Map = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Block:
    """The fits with 0 ... K factors on some training sets, in the units of the problem's Z and Y.

    `values` holds predictions (entries, G, K + 1, q) of the test rows, or coefficients
    (B, G, K + 1, q, p + f) on [Z, Q].
    """

    folds: np.ndarray  # (B,)
    values: np.ndarray
    rank: int  # some training set has at least this rank
    routes: frozenset[str]  # the names of those that made it
    # (B, G, K + 1, q, q) each training set's Y'W(Y - fitted), if the job asks for it
    unexplained: np.ndarray | None = None

    @property
    def size(self) -> int:
        return self.values.size + (0 if self.unexplained is None else self.unexplained.size)


@dataclass(frozen=True, eq=False)
class Reduced:
    """A training set on its principal axes. Its m outputs are predictions or coefficients."""

    lam: np.ndarray  # (r,)
    y: np.ndarray  # (q, r)
    squares: np.ndarray  # (q,) of the responses
    divisor: float  # the n - 1 of a variance
    base: np.ndarray  # (q, m) the outputs of the zero-factor model
    apply: Map  # from fitted values (..., r) to what they add to the outputs (..., m)
    route: str
    scatter: np.ndarray | None = None  # (q, q) the responses' Y'WY, if the job asks for it


class _Memo(dict[int, Reduced]):
    """A cache that a pickle or a copy leaves behind."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memo, ()


@dataclass(frozen=True, eq=False)
class Job:
    """The training sets, and what is wanted of each. It serves any number of methods."""

    trainer: Trainer
    splits: Splits
    predicts: bool  # whether predictions of the test rows are wanted, or coefficients
    remembers: bool = False  # whether the decompositions are kept for the next method
    scatters: bool = False  # whether `Block.unexplained` is wanted
    memo: _Memo = field(default_factory=_Memo, repr=False)

    @property
    def problem(self) -> Problem:
        return self.trainer.problem

    @property
    def rescales(self) -> bool:
        return self.problem.scaling.anew

    @cached_property
    def moments(self) -> Moments:
        own = self.problem.moments
        if own is not None and own.splits is self.splits:
            return own
        return Moments(self.problem.rows, self.splits)

    @property
    def coefficients_are_fewer(self) -> bool:
        """Whether the training sets' coefficients are comparable, and fewer than the test rows."""
        return self.trainer.shares_predictors and self.moments.worth_keeping

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.problem.rows, self.splits)

    @cached_property
    def y_scatters(self) -> np.ndarray:
        """(F, q, q) the Y'WY of each derivable training set, after its own projection."""
        return self.totals.y_scatters(self.problem.rows, self.splits)

    @cached_property
    def derivable(self) -> np.ndarray:
        """Which training sets (F,) may be derived from the whole.

        Not those that lose nearly all of a projected term or of a response's variation:
        subtraction would leave too few digits.
        """
        varied = np.all(self.totals.y_squares >= 1e-8 * self.problem.y_squares, axis=1)
        return varied & self.totals.regular

    def loses_a_predictor(self, fold: int) -> bool:
        """Whether a predictor is constant on this training set alone.

        Its slope must then be zero. In wide, ill-conditioned data only the training rows
        themselves show that: a rotation of them leaves rounding error times a huge slope.
        """
        train = self.splits.train(fold)
        X, varies = self.trainer.shared[0], self.problem.x_squares > 0
        suspects = np.flatnonzero((X[train[0]] == X[train[-1]]) & varies)
        return bool(np.any(np.ptp(X[np.ix_(train, suspects)], axis=0) == 0))

    def divisors(self, folds: np.ndarray | int, squares: np.ndarray) -> np.ndarray:
        """What these training sets divide the columns of Z by, given their sums of squares."""
        variances = squares / self.totals.divisor[folds, None]
        return self.problem.scaling.in_training_sets().divisors(variances)

    def reduced(self, route: str, fold: int, lam: np.ndarray, y: np.ndarray, apply: Map) -> Reduced:
        """Complete a training set that was derived from the whole."""
        totals, problem = self.totals, self.problem
        base = totals.y_parts[fold].T
        if self.predicts:
            base = base @ problem.rows.Q[self.splits.test(fold)].T
        else:
            base = np.hstack([np.zeros((problem.q, problem.p)), base])
        squares, divisor = totals.y_squares[fold], float(totals.divisor[fold])
        scatter = self.y_scatters[fold] if self.scatters else None
        return Reduced(lam, y, squares, divisor, base, apply, route, scatter)

    def outputs(
        self,
        fold: int,
        axes: Spectrum,
        features: Callable[[np.ndarray], np.ndarray],
        parts: np.ndarray,
        scale: np.ndarray | float = 1.0,
        lift: Map = np.asarray,
    ) -> Map:
        """The map from fitted values to outputs, for the axes of (features - Q @ parts) / scale.

        `features` gives those of some rows, and `lift` turns slopes on them into slopes on Z.
        """
        if self.predicts:
            rows = self.splits.test(fold)
            tested = (features(rows) - self.problem.rows.Q[rows] @ parts) / scale
            return partial(times, matrix=axes.coordinates(tested).T)

        def coefficients(fits: np.ndarray) -> np.ndarray:
            slopes = axes.slopes(fits) / scale
            return np.concatenate([lift(slopes), -times(slopes, parts.T)], axis=-1)

        return coefficients

    def block(
        self,
        route: str,
        folds: np.ndarray,
        steps: np.ndarray,
        rank: int,
        gains: Callable[[], np.ndarray],
    ) -> Block:
        """Finish derived training sets from what each factor adds, laid out as `Block.values`.

        `gains` gives what each adds to Y'W(fitted), as (B, G, K, q, q).
        """
        values, parts = accumulate(steps), self.totals.y_parts[folds]
        if self.predicts:
            Q = self.problem.rows.Q[self.splits.rows[self.splits.entries(folds)]]
            parts = np.repeat(parts, self.splits.sizes[folds], axis=0)
            values += np.einsum("ef,efq->eq", Q, parts)[:, None, None]
        else:
            values[..., self.problem.p :] += parts.mT[:, None, None]
        unexplained = None
        if self.scatters:
            unexplained = self.y_scatters[folds, None, None] - accumulate(gains())
        return Block(folds, values, rank, frozenset([route]), unexplained)


def chunks(folds: np.ndarray, elements: int) -> Iterator[np.ndarray]:
    """Batches of splits that each need about this many elements of memory."""
    size = max(1, _CHUNK // max(elements, 1))
    if len(folds):
        yield from np.array_split(folds, -(-len(folds) // size))


def accumulate(steps: np.ndarray) -> np.ndarray:
    """From what each of K factors adds, on the third axis, to the sums of 0 ... K of them."""
    values = np.zeros((*steps.shape[:2], steps.shape[2] + 1, *steps.shape[3:]))
    if steps.shape[2] == 1:  # NumPy would start a sum for each element
        values[:, :, 1:] = steps
    else:
        np.cumsum(steps, axis=2, out=values[:, :, 1:])
    return values
