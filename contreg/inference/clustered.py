"""Variability when the rows of a group share some of their noise.

Each group is one source. Its errors are those of a fit that has not seen it, since residuals
understate them badly when groups are few. At least squares this is the jackknife over groups,
known as CR3, with Student's t on one fewer than their number.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from contreg.core.problem import Problem
from contreg.core.splits import Splits
from contreg.inference.variability import Sandwich
from contreg.validation.tuning import Tuning

_ELEMENTS = 1 << 21


def clustered(
    tuning: Tuning, jacobian: np.ndarray, is_least_squares: bool, has_rows_to_spare: bool
) -> Sandwich:
    """The variability of the tuning's fit, for the study's units.

    Without rows to spare, every group has directions of its own, and a shrunken fit ignores that.
    """
    problem, study = tuning.problem, tuning.study
    members = study.leave_out(problem.n)
    errors = problem.rows.weigh(tuning.fit.residuals)
    if not is_least_squares:  # a row that is never held out keeps its residual
        errors = errors.copy()
        errors[study.splits.rows] = tuning.held_out_errors
    sources, blind = [], [np.empty((0, problem.projected + problem.spectrum.rank))]
    for rows, basis in _groups_of_one_size(problem, members):
        if not is_least_squares:
            sources.append(errors[rows].mT @ basis)
            if not has_rows_to_spare:
                continue
        # Leaving a group out divides its residuals by one minus its leverages.
        left, d, right = np.linalg.svd(basis, full_matrices=False)
        slack = 1 - d**2
        alone = slack < 1e-8  # the group alone determines this direction, and has no residual on it
        blind.append(right[alone])
        if is_least_squares:
            inflation = d / np.where(alone, np.inf, slack)
            sources.append((errors[rows].mT @ left * inflation[:, None]) @ right)
    count = len(members)
    scaled = np.concatenate(sources) * np.sqrt((count - 1) / count)
    return Sandwich(problem, jacobian, np.full(problem.q, count - 1.0), scaled, np.vstack(blind))


def _groups_of_one_size(problem: Problem, members: Splits) -> Iterator[tuple[np.ndarray, ...]]:
    """Some groups' rows (B, m), with their rows (B, m, f + r) of the orthonormal [Q, U]."""
    for size in np.unique(members.sizes):
        groups = np.flatnonzero(members.sizes == size)
        pieces = min(len(groups), 1 + len(groups) * size * problem.p // _ELEMENTS)
        for piece in np.array_split(groups, pieces):
            rows = members.rows[members.entries(piece)]
            on_q = problem.rows.weigh(problem.rows.Q[rows], rows)
            basis = np.hstack([on_q, problem.left_vectors(problem.spectrum, rows)])
            yield rows.reshape(-1, size), basis.reshape(len(piece), size, -1)
