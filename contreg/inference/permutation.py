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
    """The share of the held-out loss that the chosen model removes, and the best with factors.

    On noise all models of classes give the priors, so their rival is judged on the indicators.
    """
    errors = finer = tuning.surface.pooled
    if tuning.study.classifies:
        finer = tuning.problem.pool(tuning.surface.msep)
    if not errors[0, 0]:
        return np.zeros(2)
    rivals = finer[:, tuning.ncomps[tuning.ncomps > 0]]
    rival = np.nanmin(rivals) / finer[0, 0] if rivals.size and finer[0, 0] else 1.0
    return 1 - np.array([errors[tuning.choice] / errors[0, 0], rival])


def pvalue(own: np.ndarray, null: np.ndarray) -> float:
    """The share of all `merits`, the data's own (2,) and the shuffles' (count, 2), as high as own.

    On noise, zero factors win most searches, and all score 0. Counting those ties against the data
    would make the test reject at half its level, so the best rival decides them.
    """
    chosen, rival = (null - own).T
    reached = np.where(np.abs(chosen) > 1e-7, chosen > 0, rival >= -1e-9)
    return (1 + int(reached.sum())) / (len(null) + 1)


def permuted_merits(tuning: Tuning, count: int, screening: Screening | None = None) -> np.ndarray:
    """`merits` (count, 2) with the responses shuffled among the rows."""
    study = tuning.study if screening is None else screening.sieve.source
    shuffle, found = _with_labels if study.classifies else _with_responses, []
    for order in track(_shuffles(study, count), count, "Permuting", study.progress):
        again = replace(shuffle(study, order), progress=False)
        chosen = Tuning(again, tuning.request) if screening is None else screening.again(again)[0]
        found.append(merits(chosen))
    return np.array(found)


def _with_responses(study: Study, order: np.ndarray) -> Study:
    problem = study.problem
    # It is the responses times the roots of their weights that are alike if X is irrelevant.
    roots = np.sqrt(study.trainer.own_weights)[:, None]
    alike = problem.rows.Y * roots
    Y = problem.base_fit + problem.units.y_mean + alike[order] / roots
    return replace(study, trainer=study.trainer.with_responses(Y), same_folds_as=study)


def _with_labels(study: Study, order: np.ndarray) -> Study:
    """The folds are dealt anew. Folds that suit the true labels alone would favour those."""
    Y = np.eye(study.problem.q)[study.codes[order]]
    return replace(study, trainer=study.trainer.with_responses(Y), same_folds_as=None)


def _alike(study: Study, units: np.ndarray) -> list[np.ndarray]:
    """Split units of one size (U, size) into the sets whose responses may change places.

    A label has no residual to shuffle. So labels move only between rows that have the same
    unshrunk terms, and what those terms say of the classes stays true.
    """
    if not (study.classifies and study.problem.units.projection.aside):
        return [units]
    values = study.problem.aside[units].reshape(len(units), -1)
    kinds = np.unique(values, axis=0, return_inverse=True)[1].ravel()
    return [units[kinds == kind] for kind in range(kinds.max() + 1)]


def _shuffles(study: Study, count: int) -> Iterator[np.ndarray]:
    """Orders of the rows. Groups move as wholes, so each can only replace one of its own size."""
    members, rng = study.leave_out(study.problem.n), np.random.default_rng(study.seed)
    by_size = [
        members.rows[members.padded(np.flatnonzero(members.sizes == size))[0]]
        for size in np.unique(members.sizes)
    ]
    sets = [part for units in by_size for part in _alike(study, units)]
    if len(sets) > max(len(by_size), len(members) / 2):
        raise ValueError(
            "Labels can only be shuffled among rows that have the same unshrunk terms, and these "
            f"take {len(sets):,} different values. Make them a factor, as with cut(), or use "
            "nested_cv()."
        )
    if sum(lgamma(len(rows) + 1) for rows in sets) < log(20):
        raise ValueError(
            f"The {len(members)} rows or groups can be shuffled in fewer than 20 ways, too few for "
            "a test; a group can only change places with one of its size. Average the replicates, "
            "or use nested_cv()."
        )
    for _ in range(count):
        order = np.empty(members.n, np.intp)
        for rows in sets:
            order[rows] = rng.permutation(rows)
        yield order
