"""Rows that are not independent of each other, and would leak from training sets into test sets.

An exact copy of a measured row is no new evidence. Equal rows of a designed or discrete table
are: they are expected, and each is a trial of its own. Replicate scans lie in between, since only
the user knows which belong to one sample.
"""

from __future__ import annotations

import numpy as np

from contreg.core.problem import Problem

_SAME = 1e-11  # in standard deviations: a pretreatment may round two copies differently
_LEVELS = 10  # a column with no more values than this is discrete
_FEWEST = 5  # replicates that are worth a warning
_SAMPLE = 500  # rows or pairs that are looked at closely


def find_repeats(problem: Problem) -> np.ndarray | None:
    """A code (n,) that the exact copies of a measured row share, or None if there are none."""
    rows = problem.rows
    # Copies share their response, and that alone rules out most data at little cost.
    ordered = np.sort(problem.observed[:, 0])
    if not np.any(np.diff(ordered) <= _SAME * (ordered[-1] - ordered[0])):
        return None
    of_x = _fingerprints(rows.Z, problem.x_squares / problem.mass)
    of_x += _fingerprints(problem.aside, problem.aside.var(axis=0))[:, ::-1]
    whole = _codes(of_x + np.pi * _fingerprints(rows.Y, problem.y_squares / problem.mass))
    if whole.max() + 1 == len(rows):
        return None
    distinct = np.unique(whole, return_index=True)[1]
    # In a design, rows with the same predictors mostly differ in their responses.
    if _codes(of_x).max() + 1 < 0.8 * len(distinct):
        return None
    return whole if _is_measured(problem, distinct, np.bincount(whole)) else None


def _fingerprints(A: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Two random combinations (n, 2) of the standardised columns."""
    mixes = np.random.default_rng(0).normal(size=(len(variances), 2))
    sizes = np.sqrt(np.where(variances > 0, variances, np.inf) * len(variances))
    return A @ (mixes / sizes[:, None])


def _codes(prints: np.ndarray) -> np.ndarray:
    """Number the rows from 0, alike where both of their fingerprints agree."""
    order = np.argsort(prints[:, 0])
    starts = np.append(True, np.diff(prints[order, 0]) > _SAME)
    # Only the rows that are tied on the first, which mostly are few, need the second.
    tied, runs = ~(starts & np.append(starts[1:], True)), np.cumsum(starts)
    order[tied] = order[tied][np.lexsort((prints[order[tied], 1], runs[tied]))]
    starts[1:] |= np.diff(prints[order, 1]) > _SAME
    codes = np.empty(len(prints), np.intp)
    codes[order] = np.cumsum(starts) - 1
    return codes


def _is_measured(problem: Problem, distinct: np.ndarray, copies: np.ndarray) -> bool:
    """Whether the columns are too fine for so many rows to be equal by chance."""
    sample = distinct[:: -(-len(distinct) // _SAMPLE)]
    X = problem.centred()[0][sample, :_SAMPLE]
    shares = [
        np.unique(c, return_counts=True)[1] / len(c) for c in (*X.T, problem.observed[sample, 0])
    ]
    finest = max(map(len, shares[:-1]))
    if finest <= min(_LEVELS, max(len(sample) / 2, 4)) and problem.p < len(distinct):
        return False
    by_chance = len(distinct) ** 2 / 2 * np.prod([share @ share for share in shares])
    return bool(np.sum(copies * (copies - 1) / 2) > 10 * by_chance)


def count_replicates(problem: Problem, distinct: np.ndarray) -> int:
    """How many of these rows look like another scan of the same sample; 0 unless it is clear.

    Rows with the same response are compared with rows whose responses are next to each other. If
    a tie is only a coincidence, the spectra are about as far apart in both.
    """
    observed, Z = problem.observed[distinct], problem.rows.Z
    order = np.lexsort(observed.T[::-1])
    tied = np.all(observed[order[1:]] == observed[order[:-1]], axis=1)
    if tied.sum() < _FEWEST or (~tied).sum() < 4:
        return 0

    def distances(places: np.ndarray) -> np.ndarray:
        places = places[:: -(-len(places) // _SAMPLE)]
        return np.linalg.norm(Z[distinct[order[places + 1]]] - Z[distinct[order[places]]], axis=1)

    ratios = distances(np.flatnonzero(tied)) / (
        np.median(distances(np.flatnonzero(~tied))) or np.inf
    )
    # Related samples give a few close pairs too. So the pairs must be many, or very close.
    if tied.sum() >= 0.3 * len(distinct) and np.median(ratios) < 0.35:
        return int(tied.sum())
    very_close = round(tied.sum() * np.mean(ratios < 0.05))
    return very_close if very_close >= _FEWEST else 0
