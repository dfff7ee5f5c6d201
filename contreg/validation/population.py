"""A sample of held-out rows, made to speak for all of them.

What a sample gets wrong about a weak signal is the classes' mean evidence. That is linear in the
rows, so the folds' cross products give it for all rows. Each class's sampled evidence is moved to
that mean, and the sample only lends the shape around it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contreg.core.discriminant import Discriminant
from contreg.core.spectrum import times
from contreg.validation.study import Study
from contreg.validation.temperature import Evidence, between_folds


@dataclass(frozen=True, eq=False)
class Population:
    """Weighted sums of M models' evidence over all held-out rows, filled in fold by fold."""

    study: Study
    priors: np.ndarray  # (q,)
    by_class: np.ndarray  # (M, q, q) of the evidence for a class, over the rows of a class
    own: np.ndarray  # (F, M, q) of the evidence for a class, over a fold's rows of that class

    @classmethod
    def empty(cls, study: Study, priors: np.ndarray, models: int) -> Population:
        folds, q = len(study.splits), len(priors)
        return cls(study, priors, np.zeros((models, q, q)), np.zeros((folds, models, q)))

    @cached_property
    def _mass(self) -> np.ndarray:
        return self.study.tested_classes

    @cached_property
    def _projected(self) -> np.ndarray:
        """(f, q) the indicators are Y + Q @ this."""
        problem = self.study.problem
        without_factors = problem.units.equation(np.zeros((problem.q, problem.p)))
        return problem.units.coefficients(without_factors)[:, problem.p :].T

    def add(self, folds: np.ndarray, outputs: np.ndarray, rules: Discriminant) -> None:
        """Take in a block's outputs for the M models, and their rules."""
        study = self.study
        if study.job.predicts:
            parts = np.split(outputs, study.splits.sizes[folds].cumsum()[:-1])
            sums = map(self._from_predictions, folds, parts)
        else:
            sums = map(self._from_coefficients, folds, outputs)
        for i, (fold, fitted) in enumerate(zip(folds, sums, strict=True)):
            evidence = rules.weights[i] @ fitted + rules.constants[i, ..., None] * self._mass[fold]
            evidence -= (self.priors @ evidence)[:, None]
            self.by_class[:] += evidence
            self.own[fold] = evidence.diagonal(0, 1, 2)

    def _from_predictions(self, fold: int, predictions: np.ndarray) -> np.ndarray:
        """(M, q, q) each fitted indicator, summed over the fold's rows of each class."""
        rows, every_row = self.study.splits.test(fold), self.study.problem.rows
        members = np.eye(len(self.priors))[self.study.codes[rows]]
        weighted = members * every_row.weights[rows, None]
        base = (members - every_row.Y[rows]).T @ weighted
        return np.tensordot(predictions, weighted, (0, 0)) + base

    def _from_coefficients(self, fold: int, coefficients: np.ndarray) -> np.ndarray:
        """The same from the fold's cross products of [Z, Y, Q]."""
        p, q = self.study.problem.p, len(self.priors)
        products = self.study.job.moments.test(fold)
        sums = products[:, p : p + q] + products[:, p + q :] @ self._projected
        of_z, of_q = sums[:p], sums[p + q :]
        return times(coefficients, np.vstack([of_z, of_q])) + self._projected.T @ of_q

    def matched(self, sample: Evidence) -> Evidence:
        """The sample's evidence, whose values are moved in place."""
        totals, q = self._mass.sum(axis=0), len(self.priors)
        totals = np.where(totals > 0, totals, np.inf)
        members = np.eye(q)[sample.codes] * sample.weights[:, None]
        members /= np.where(members.any(axis=0), members.sum(axis=0), 1.0)
        found, means = times(sample.values, members), self.by_class / totals
        shifts = (means - found + (self.priors @ found)[:, None]) * members.any(axis=0)
        # A gap far beyond the error of sampling is the work of a wild row, which is not to count.
        limits = np.median(sample.reach, axis=1)[:, None] * np.linalg.norm(members, axis=0)
        is_sound = np.all(np.abs(shifts) <= limits[:, None], axis=(1, 2))
        for model in np.flatnonzero(is_sound):
            sample.values[model] += shifts[model].take(sample.codes, axis=1)
        emphasis = self.priors / totals
        doubt = between_folds(
            (self.own @ emphasis).T, self._mass * emphasis, means.diagonal(0, 1, 2)
        )
        return replace(sample, doubt=np.where(is_sound, doubt, np.inf))


def steadied(losses: np.ndarray, sample: Evidence, shares: np.ndarray) -> np.ndarray:
    """Losses (M, m) that vary as their matched means do, for these shares (q,) of each class.

    The part of a loss that is linear in the evidence is known as well as all rows know it.
    """
    centred, steady = sample.centred(), losses.copy()
    priors = np.bincount(sample.codes, sample.weights, len(shares))
    for k in np.flatnonzero((shares < 1) & (priors > 0)):
        rows = np.flatnonzero(sample.codes == k)
        weights = sample.weights[rows] / priors[k]
        # The direction in which the score rises, where the probabilities are the priors
        rise = (priors * (priors - (np.arange(len(priors)) == k))) @ centred[..., rows]
        rise -= (rise @ weights)[:, None]
        squares = rise**2 @ weights
        slopes = (rise * losses[:, rows]) @ weights / np.where(squares > 0, squares, np.inf)
        steady[:, rows] -= (1 - np.sqrt(shares[k])) * slopes[:, None] * rise
    return steady
