"""Training and test sets, stored so that leaving out each of n rows takes O(n) memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Splits:
    """F splits of n rows. Split f tests `rows[starts[f]:starts[f + 1]]`."""

    n: int
    rows: np.ndarray  # (E,) the entries: every split's test rows, end to end
    starts: np.ndarray  # (F + 1,)
    # Each split's training rows, which may repeat. None means all rows that it does not test.
    trains: Sequence[np.ndarray] | None = None

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> Splits:
        """One split for each label 0, 1, ... in each row of labels (repeats, n)."""
        rows = np.argsort(labels, axis=1, kind="stable").ravel()
        sizes = np.concatenate([np.bincount(repeat) for repeat in labels])
        return cls(labels.shape[1], rows, np.concatenate([[0], np.cumsum(sizes[sizes > 0])]))

    @classmethod
    def from_sets(
        cls, n: int, tests: Sequence[np.ndarray], trains: Sequence[np.ndarray] | None = None
    ) -> Splits:
        starts = np.cumsum([0, *map(len, tests)])
        return cls(n, np.concatenate(tests).astype(np.intp), starts, trains)

    @classmethod
    def training_only(cls, n: int, trains: Sequence[np.ndarray] | None = None) -> Splits:
        """Splits that test nothing. By default there is one, which trains on all rows."""
        count = 1 if trains is None else len(trains)
        return cls(n, np.empty(0, np.intp), np.zeros(count + 1, np.intp), trains)

    def without(self, entries: np.ndarray) -> Splits:
        """The splits less a mask (E,) of their entries, and less any that then test nothing."""
        sizes = np.bincount(self.owners[~entries], minlength=len(self))
        left = np.flatnonzero(sizes).tolist()
        trains = None if self.trains is None else [self.trains[fold] for fold in left]
        return Splits(self.n, self.rows[~entries], np.append(0, sizes[left].cumsum()), trains)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def is_partition(self) -> bool:
        return len(self.rows) == self.n and bool(np.bincount(self.rows, minlength=self.n).all())

    @cached_property
    def owners(self) -> np.ndarray:
        """(E,) the split that each entry belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def leaves_out_one(self) -> np.ndarray:
        """(F,) whether each split trains on all rows but one."""
        return (self.sizes == 1) & (self.trains is None)

    def test(self, fold: int) -> np.ndarray:
        return self.rows[self.starts[fold] : self.starts[fold + 1]]

    def train(self, fold: int) -> np.ndarray:
        if self.trains is not None:
            return self.trains[fold]
        return np.delete(np.arange(self.n), self.test(fold))

    def counts(self, fold: int) -> np.ndarray:
        """How often each row (n,) is in the training set."""
        return np.bincount(self.train(fold), minlength=self.n)

    def distinct(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The different rows of the training set, and how often each occurs."""
        counts = self.counts(fold)
        rows = np.flatnonzero(counts)
        return rows, counts[rows]

    def padded(self, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These splits' entries as a matrix (B, m), and the mask of those that are not padding."""
        sizes = self.starts[folds + 1] - self.starts[folds]
        offsets = np.arange(sizes.max(initial=0))
        real = offsets < sizes[:, None]
        return np.where(real, self.starts[folds, None] + offsets, 0), real

    def entries(self, folds: np.ndarray) -> np.ndarray:
        """These splits' entries, end to end."""
        sizes = self.sizes[folds]
        return np.arange(sizes.sum()) + np.repeat(self.starts[folds + 1] - sizes.cumsum(), sizes)
