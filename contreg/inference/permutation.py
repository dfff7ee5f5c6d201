"""The permutation test, which redoes the whole selection on shuffled responses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import lgamma, log

import numpy as np

from contreg.progress import track
from contreg.validation.screening import Screening
from contreg.validation.study import Study
from contreg.validation.tuning import Tuning


def merits(tuning: Tuning) -> np.ndarray:
    """The pooled, cross-validated Q² of the chosen model, and of the best one that has factors."""
    errors = tuning.surface.pooled
    rivals = errors[:, tuning.ncomps[tuning.ncomps > 0]]
    found = np.array([errors[tuning.choice], np.nanmin(rivals) if rivals.size else errors[0, 0]])
    return 1 - found / errors[0, 0] if errors[0, 0] else np.zeros(2)


def pvalue(own: np.ndarray, null: np.ndarray) -> float:
    """The share of all `merits`, the data's own (2,) and the shuffles' (count, 2), as high as own.

    On noise, zero factors win most searches, and all score 0. Counting those ties against the data
    would make the test reject at half its level, so the best rival decides them.
    """
    chosen, rival = (null - own).T
    reached = np.where(np.abs(chosen) > 1e-9, chosen > 0, rival >= -1e-9)
    return (1 + int(reached.sum())) / (len(null) + 1)


def permuted_merits(tuning: Tuning, count: int, screening: Screening | None = None) -> np.ndarray:
    """`merits` (count, 2) with the responses shuffled among the rows."""
    study = tuning.study if screening is None else screening.sieve.source
    problem = study.problem
    # It is the responses times the roots of their weights that are alike if X is irrelevant.
    alike, roots = problem.rows.weigh(problem.rows.Y), np.sqrt(problem.rows.weights)[:, None]
    base = problem.base_fit + problem.units.y_mean
    found = []
    for order in track(_shuffles(study, count), count, "Permuting", study.progress):
        shuffled = study.trainer.with_responses(base + alike[order] / roots)
        again = replace(study, trainer=shuffled, progress=False, same_folds_as=study)
        chosen = Tuning(again, tuning.request) if screening is None else screening.again(again)[0]
        found.append(merits(chosen))
    return np.array(found)


def _shuffles(study: Study, count: int) -> Iterator[np.ndarray]:
    """Orders of the rows. Groups move as wholes, so each can only replace one of its own size."""
    members, rng = study.leave_out(study.problem.n), np.random.default_rng(study.seed)
    classes = [
        members.rows[members.padded(np.flatnonzero(members.sizes == size))[0]]
        for size in np.unique(members.sizes)
    ]
    if sum(lgamma(len(rows) + 1) for rows in classes) < log(20):
        raise ValueError(
            f"The {len(members)} rows or groups can be shuffled in fewer than 20 ways, too few for "
            "a test; a group can only change places with one of its size. Average the replicates, "
            "or use nested_cv()."
        )
    for _ in range(count):
        order = np.empty(members.n, np.intp)
        for rows in classes:
            order[rows] = rng.permutation(rows)
        yield order
