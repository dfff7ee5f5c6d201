"""Per-fold summaries, from which a model is fitted, chosen and summarised without the rows.

Fits and their held-out squared errors depend on a fold only through its weight, its mean and its
cross products. A few artificial rows with the same three can therefore stand in for it, and every
route and report runs on those as it would on the data. Only the folds can then serve as the units
of a standard error.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from contreg.core.preparation import CENTRING, prepare
from contreg.core.problem import Problem, Tally
from contreg.core.projection import Projection, centre
from contreg.core.scaling import UNSCALED, Scaling
from contreg.core.spectrum import triangle


@dataclass(frozen=True, eq=False)
class Digest:
    """Some rows of [X, Y], reduced to a size that does not depend on their number."""

    tally: Tally
    mean: np.ndarray  # (p + q,)
    root: np.ndarray  # (at most p + q, p + q) R'R is the weighted scatter about the mean

    @classmethod
    def of(cls, X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> Digest:
        rows = np.hstack([X, Y])
        mean, _ = centre(rows, weights)
        return cls(Tally.of(weights), mean, triangle(rows * np.sqrt(weights)[:, None]))

    def stand_ins(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of [X, Y], and their weights, that have this digest."""
        count = len(self.root) + 1
        weight = self.tally.mass / count
        # Helmert's contrasts are orthonormal and sum to zero, so they keep both mean and scatter.
        return self.mean + helmert(count).T @ self.root / np.sqrt(weight), np.full(count, weight)


def from_digests(
    folds: Sequence[Digest], q: int, projection: Projection = CENTRING, scaling: Scaling = UNSCALED
) -> tuple[Problem, np.ndarray]:
    """The problem of all the folds, whose last q columns are responses, and each row's fold."""
    parts = [fold.stand_ins() for fold in folds]
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    X, Y = np.ascontiguousarray(rows[:, :-q]), rows[:, -q:]
    labels = np.repeat(np.arange(len(folds)), [len(part[1]) for part in parts])
    count = sum(fold.tally.count for fold in folds)
    lightest = np.array([fold.tally.lightest for fold in folds])[labels]
    return prepare(X, Y, weights, projection, scaling, count=count, lightest=lightest), labels
