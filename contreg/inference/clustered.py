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
    parts = []
    for rows in of_one_size(members, problem.p):
        flat = rows.ravel()
        on_q = problem.rows.weigh(problem.rows.Q[flat], flat)
        basis = np.hstack([on_q, problem.left_vectors(problem.spectrum, flat)])
        basis = basis.reshape(*rows.shape, -1)
        parts.append(sources_of(errors[rows], basis, is_least_squares, has_rows_to_spare))
    sources, blind = map(np.concatenate, zip(*parts, strict=True))
    return sandwich(problem, jacobian, sources, blind, len(members))


def sources_of(
    errors: np.ndarray, basis: np.ndarray, is_least_squares: bool, has_rows_to_spare: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The sources (B, q, f + r) of some groups, and the directions that one of them has alone.

    They depend only on each group's cross products of its weighted errors (B, m, q) and its rows
    (B, m, f + r) of the orthonormal [Q, U].
    """
    if not (is_least_squares or has_rows_to_spare):
        return errors.mT @ basis, basis[:0, 0]
    # Leaving a group out divides its residuals by one minus its leverages.
    left, d, right = np.linalg.svd(basis, full_matrices=False)
    slack = 1 - d**2
    alone = slack < 1e-8  # the group alone determines this direction, and has no residual on it
    if not is_least_squares:
        return errors.mT @ basis, right[alone]
    inflation = d / np.where(alone, np.inf, slack)
    return (errors.mT @ left * inflation[:, None]) @ right, right[alone]


def sandwich(
    problem: Problem, jacobian: np.ndarray, sources: np.ndarray, blind: np.ndarray, count: int
) -> Sandwich:
    """From the sources of `count` groups."""
    scaled = sources * np.sqrt((count - 1) / count)
    return Sandwich(problem, jacobian, np.full(problem.q, count - 1.0), scaled, blind)


def of_one_size(members: Splits, width: int) -> Iterator[np.ndarray]:
    """The rows (B, m) of some groups at a time, few enough to hold with so many columns."""
    for size in np.unique(members.sizes):
        groups = np.flatnonzero(members.sizes == size)
        pieces = min(len(groups), 1 + len(groups) * size * width // _ELEMENTS)
        for piece in np.array_split(groups, pieces):
            yield members.rows[members.entries(piece)].reshape(-1, size)
