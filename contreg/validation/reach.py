"""Held-out rows that their training set cannot predict.

If a training set lacks a level of an unshrunk factor, a row with that level is predicted by a
convention, which depends on how the levels are coded. Its error says nothing about any setting,
and may be large enough to decide the choice between them.
"""

from __future__ import annotations

import numpy as np

from contreg.core.observations import Observations
from contreg.core.splits import Splits

_NOTHING = 1e-8  # of a direction's sum of squares


def out_of_reach(rows: Observations, splits: Splits, units: np.ndarray | None) -> np.ndarray:
    """(E,) whether an entry, or another of its unit, lies outside its training set's span of Q."""
    found, Q = np.zeros(len(splits.rows), bool), rows.weigh(rows.Q)
    suspects = np.arange(len(splits))
    if splits.trains is None:
        # To take a direction away, the test set's leverages must add up to one at least.
        leverages = np.bincount(splits.owners, rows.base_leverages[splits.rows], len(splits))
        suspects = suspects[leverages > 1 - _NOTHING]
    for fold in suspects.tolist():
        train, test = Q[splits.train(fold)], splits.test(fold)
        squares, axes = np.linalg.eigh(train.T @ train)
        unseen = np.sum((Q[test] @ axes[:, squares < _NOTHING]) ** 2, axis=1)
        outside = unseen > _NOTHING * rows.base_leverages[test]
        if units is not None:
            outside = np.isin(units[test], units[test[outside]])
        found[splits.starts[fold] : splits.starts[fold + 1]] = outside
    return found
