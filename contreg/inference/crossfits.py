"""The distribution-free intervals of Barber et al. (2021): CV+ and jackknife+.

Each held-out error is laid around its own fold's prediction for the new row, and the limits are
order statistics of those. Every fold's model is trained whole, learned terms included.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from contreg.core.fit import Fit
from contreg.core.splits import Splits
from contreg.inference.resampling import FoldModels, fold_models
from contreg.validation.study import Study

_CHUNK = 1 << 22  # elements
_MANY_A_FOLD = 100  # errors, from which a search of each fold's beats a partition of all


@dataclass(frozen=True, eq=False)
class CrossFits:
    """Each fold's model and its errors."""

    models: FoldModels
    splits: Splits
    errors: np.ndarray  # (E, q) absolute, as if at weight 1

    @classmethod
    def of(cls, study: Study, fit: Fit, splits: Splits) -> CrossFits:
        # These intervals hold for any new row, so outliers count as the user weighted them.
        models, weights = fold_models(study, fit, splits), study.trainer.own_weights[splits.rows]
        return cls(models, splits, np.abs(models.errors) * np.sqrt(weights)[:, None])

    def limits(
        self, new: Any, centred: np.ndarray, weights: np.ndarray, level: float
    ) -> np.ndarray:
        """(2, m, q) limits for new responses with these weights, less the mean of all rows."""
        held_out = len(np.unique(self.splits.rows))
        rank = int(np.ceil(level * (held_out + 1) - 1e-9))
        if rank > held_out:
            raise ValueError(
                f"level={level:g} is too high for a distribution-free interval from {held_out} "
                f"held-out rows: it would be infinite. Use a level of at most {held_out}/"
                f"{held_out + 1}, or the default method."
            )
        rank = -(-rank * len(self.errors) // held_out)  # repeated folds hold each row out again
        limits = np.full((2, len(centred), self.errors.shape[1]), np.nan)
        for rows, centres in self.models.predictions(new, centred):
            root = np.sqrt(weights[rows])
            for j, errors in enumerate(self.errors.T):
                own = centres[:, :, j] * root
                limits[0, rows, j] = -_order_statistic(-own, errors, self.splits, rank) / root
                limits[1, rows, j] = _order_statistic(own, errors, self.splits, rank) / root
        return limits


def _order_statistic(
    centres: np.ndarray, errors: np.ndarray, splits: Splits, rank: int
) -> np.ndarray:
    """(m,) the rank-th smallest of each error (E,) plus its fold's centre (F, m)."""
    if len(errors) > _MANY_A_FOLD * len(splits):
        by_fold = [np.sort(part) for part in np.split(errors, splits.starts[1:-1])]
        return _by_bisection(centres, by_fold, np.partition(errors, rank - 1)[rank - 1], rank)
    pieces = np.array_split(centres.T, 1 + centres.shape[1] * len(errors) // _CHUNK)
    sums = (piece[:, splits.owners] + errors for piece in pieces)
    return np.concatenate([np.partition(part, rank - 1)[:, rank - 1] for part in sums])


def _by_bisection(
    centres: np.ndarray, by_fold: list[np.ndarray], own: float, rank: int
) -> np.ndarray:
    """The same from each fold's sorted errors, where `own` is the rank-th of the errors alone."""
    low, high = centres.min(axis=0) + own, centres.max(axis=0) + own
    open_ = np.flatnonzero(high > low)
    for _ in range(52):  # the bits of a float; most rows close after about ten
        middle = (low[open_] + high[open_]) / 2
        below = sum(
            np.searchsorted(errors, middle - centre[open_], "right")
            for errors, centre in zip(by_fold, centres, strict=True)
        )
        high[open_] = np.where(below >= rank, middle, high[open_])
        low[open_] = np.where(below >= rank, low[open_], middle)
        open_ = open_[below != rank]
    # The answer is the largest sum at or below the upper end.
    slack, found = 4 * np.spacing(np.abs(centres).max(axis=0) + own), np.full(len(low), -np.inf)
    for errors, centre in zip(by_fold, centres, strict=True):
        place = np.searchsorted(errors, high - centre + slack, "right")
        found = np.maximum(found, np.append(-np.inf, errors)[place] + centre)
    return found
