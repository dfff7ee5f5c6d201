"""A request to refit on many training sets, and the blocks in which the answer comes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.problem import Problem
from contreg.core.refit.moments import Moments
from contreg.core.refit.splits import Splits

_CHUNK = 1 << 20  # elements of working memory for a batch, so that it stays in cache


@dataclass(frozen=True)
class Block:
    """The fits with 0 ... K factors on some training sets, in the units of the problem's Z and Y.

    `values` holds predictions (entries, G, K + 1, q) of the test rows, or coefficients
    (B, G, K + 1, q, p + 1) with the intercept last.
    """

    folds: np.ndarray  # (B,)
    values: np.ndarray
    rank: int  # some training set has at least this rank


class Job:
    """What to refit, and which training sets are still to do.

    Parameters
    ----------
    predicts : bool
        Whether predictions of the test rows are wanted, or coefficients.
    rescale : bool
        Whether each training set is scaled anew.
    relearn : callable, optional
        Given training rows, the predictors (n, p) as learned from them. For predictions only.
    moments : Moments, optional
        Those of an earlier job on the same problem and splits.
    """

    def __init__(
        self,
        problem: Problem,
        splits: Splits,
        ncomp: int,
        *,
        predicts: bool,
        rescale: bool = False,
        relearn: Callable[[np.ndarray], np.ndarray] | None = None,
        moments: Moments | None = None,
    ) -> None:
        self.problem, self.splits, self.ncomp = problem, splits, ncomp
        self.predicts, self.rescale, self.relearn = predicts, rescale, relearn
        self.moments = moments or Moments(problem, splits)
        self.pending = np.ones(len(splits), bool)
        sums = self._training_sums(np.column_stack([np.ones(problem.n), problem.Y, problem.Y**2]))
        self.mass = sums[:, 0]  # (F,)
        self.y_mean = sums[:, 1 : problem.q + 1] * (problem.intercept / self.mass[:, None])
        self.y_squares = sums[:, problem.q + 1 :] - self.mass[:, None] * self.y_mean**2

    def _training_sums(self, columns: np.ndarray) -> np.ndarray:
        columns, splits = columns * self.problem.weights[:, None], self.splits
        if splits.trains is not None:
            return np.array([splits.counts(f) @ columns for f in range(len(splits))])
        folds = np.repeat(np.arange(len(splits)), splits.sizes)
        return np.column_stack(
            [c.sum() - np.bincount(folds, c[splits.rows], len(splits)) for c in columns.T]
        )

    @cached_property
    def derivable(self) -> np.ndarray:
        """Which training sets (F,) may be derived from the whole.

        Not those with predictors of their own, nor those that lose nearly all of the weight or
        of a response's variation: subtraction would leave too few digits.
        """
        varied = np.all(self.y_squares >= 1e-8 * self.problem.y_squares, axis=1)
        return varied & (self.mass > 1e-6 * self.problem.mass) & (self.relearn is None)

    def loses_a_predictor(self, fold: int) -> bool:
        """Whether a predictor is constant on this training set alone.

        Its slope must then be zero. In wide, ill-conditioned data only the training rows
        themselves show that: a rotation of them leaves rounding error times a huge slope.
        """
        Z, train = self.problem.Z, self.splits.train(fold)
        suspects = np.flatnonzero((Z[train[0]] == Z[train[-1]]) & (self.problem.x_squares > 0))
        return bool(np.any(np.ptp(Z[np.ix_(train, suspects)], axis=0) == 0))

    def chunks(self, elements: int, among: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Batches of pending splits that each need about this many elements of memory."""
        folds = np.flatnonzero(self.pending & (self.derivable if among is None else among))
        size = max(1, _CHUNK // max(elements, 1))
        if len(folds):
            yield from np.array_split(folds, -(-len(folds) // size))

    def predictions(self, folds: np.ndarray, steps: np.ndarray, rank: int) -> Block:
        """Finish these splits from what each factor adds (entries, G, K, q) to the mean."""
        sizes = self.splits.starts[folds + 1] - self.splits.starts[folds]
        values = _accumulate(steps)
        values += np.repeat(self.y_mean[folds], sizes, axis=0)[:, None, None]
        self.pending[folds] = False
        return Block(folds, values, rank)

    def coefficients(self, folds: np.ndarray, steps: np.ndarray, rank: int) -> Block:
        """Finish these splits from what each factor adds (B, G, K, q, p + 1) to the mean."""
        values = _accumulate(steps)
        values[..., -1] += self.y_mean[folds, None, None]
        self.pending[folds] = False
        return Block(folds, values, rank)

    def finish(self, folds: np.ndarray, steps: np.ndarray, rank: int) -> Block:
        return (self.predictions if self.predicts else self.coefficients)(folds, steps, rank)


def _accumulate(steps: np.ndarray) -> np.ndarray:
    values = np.zeros((*steps.shape[:2], steps.shape[2] + 1, *steps.shape[3:]))
    np.cumsum(steps, axis=2, out=values[:, :, 1:])
    return values
