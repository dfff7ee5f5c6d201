"""How far the evidence for a class may be trusted: one temperature for each model.

It takes two rounds over the held-out rows, each of sums that add over any parts of those rows.

1. If the evidence is normal, its means and variances give the temperature. That guess shrinks to
   nothing unless the classes differ by clearly more than chance, so noise gives the priors.
2. The Brier score picks among a few multiples of the guess. Leaving the guess has a price, so rows
   that separate perfectly cannot drive the confidence to infinity.

A temperature is never negative. Leaving rows out tilts a training set against them, and a negative
one would turn that tilt into a prediction.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.discriminant import likelihoods, put_first, textbook_labels

MULTIPLES = np.array(
    [0.5, 1.0, 2.0, 4.0]
)  # each doubles, so its likelihoods are the last's squares
# The square of a z score that noise reaches in about one search of 20. Folds share their training
# rows, which doubles the variance, and a search takes the luckiest of its models.
_BY_CHANCE = 10.0
_FAINTEST = 1e-9  # too little for any score to show, but enough to decide between equal priors


@dataclass(frozen=True, eq=False)
class EvidenceSums:
    """The first round's weighted sums for M models. Those of different rows add up."""

    mass: np.ndarray  # (F, q) of each class in each fold
    by_class: np.ndarray  # (M, q, q) of the evidence for a class, over the rows of a class
    squares: np.ndarray  # (M, q)
    own: np.ndarray  # (M, F) of the evidence for the row's own class

    def __add__(self, other: EvidenceSums) -> EvidenceSums:
        return EvidenceSums(*map(np.add, vars(self).values(), vars(other).values()))

    def guess(self, count: float, repeats: float = 1.0) -> np.ndarray:
        """(M,) temperatures, from rows that amount to `count`, each tested `repeats` times."""
        total, sizes = self.mass.sum(), self.mass.sum(axis=0)
        shares, means = sizes / total, self.by_class / np.where(sizes > 0, sizes, 1.0)
        own_means = np.diagonal(means, axis1=1, axis2=2)
        signal = np.maximum((own_means - means @ shares) @ shares, 0.0)
        within = np.maximum((self.squares / total - means**2 @ shares) @ shares, 0.0)
        # Rows of a group err together, which only the differences between the folds show.
        by_fold = (self.own - own_means @ self.mass.T) / total
        doubt = np.maximum(within / count, repeats * np.vecdot(by_fold, by_fold))
        real = signal**2 > _BY_CHANCE * doubt
        signal = np.where(real, signal, 1.0)
        trusted = 1 - (_BY_CHANCE * doubt / signal**2) ** 2
        # A few rows cannot show that even the closest classes have next to no scatter.
        least = np.maximum(_closest(means, sizes > 0), _FAINTEST * signal) / count
        return np.where(real, trusted / (within / signal + least), 0.0) + _FAINTEST


def _closest(means: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """(M,) the signal between the two classes that are most alike, from the means (M, q, q)."""
    margins = np.diagonal(means, axis1=1, axis2=2)[..., None] - means
    pairs = np.outer(tested, tested) & ~np.eye(len(tested), dtype=bool)
    return np.min(margins + margins.mT, axis=(1, 2), where=pairs, initial=np.inf) / 4


@dataclass(frozen=True, eq=False)
class Evidence:
    """What M models say of m held-out rows, each by the rule of its own training set."""

    values: np.ndarray  # (M, q, m)
    reach: np.ndarray  # (M, F) see `Discriminant`
    textbook: np.ndarray  # (M, F) see `Classifier`
    priors: np.ndarray  # (F, q) with 0 for a class that the training set lacks
    folds: np.ndarray  # (m,)
    codes: np.ndarray  # (m,) the true classes
    weights: np.ndarray  # (m,) adding up to 1 over all the rows that are judged

    @cached_property
    def _priors(self) -> np.ndarray:
        return self.priors.T.take(self.folds, axis=1)

    @cached_property
    def _truth(self) -> np.ndarray:
        return (np.arange(self.values.shape[1])[:, None] == self.codes).astype(float)

    @cached_property
    def _labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The models that keep the textbook's labels, and the masks of those."""
        models = np.flatnonzero(self.textbook.any(axis=1))
        separation = self.textbook[models].take(self.folds, axis=1)[:, None]
        return models, textbook_labels(self.values[models], separation, self._priors)

    def sums(self) -> EvidenceSums:
        """The first round."""
        (count, q, _), folds = self.values.shape, len(self.priors)
        centred = self.values - np.einsum("mqe,qe->me", self.values, self._priors)[:, None]
        reach = self.reach.take(self.folds, axis=1)[:, None]
        np.maximum(np.minimum(centred, reach, out=centred), -reach, out=centred)
        weights = self.weights * (self.priors[self.folds, self.codes] > 0)
        weighted = self._truth * weights
        own = np.einsum("mqe,qe->me", centred, weighted)
        starts = np.flatnonzero(np.diff(self.folds, prepend=-1))  # of the runs of one fold
        by_fold = np.zeros((folds, count))
        np.add.at(by_fold, self.folds[starts], np.add.reduceat(own, starts, axis=1).T)
        return EvidenceSums(
            np.bincount(self.folds * q + self.codes, weights, folds * q).reshape(folds, q),
            centred @ weighted.T,
            np.square(centred, out=centred) @ weights,
            by_fold.T,
        )

    def scores(self, guess: np.ndarray) -> np.ndarray:
        """The second round: (multiples, M) weighted sums of the Brier score."""
        ratios, scores = likelihoods(self.values, MULTIPLES[0] * guess[:, None, None]), []
        for _ in MULTIPLES:
            scores.append(self._losses(ratios) @ self.weights)
            ratios *= ratios
        return np.array(scores)

    def losses(self, temperatures: np.ndarray) -> np.ndarray:
        """(M, m) each row's Brier score."""
        return self._losses(likelihoods(self.values, temperatures[:, None, None]))

    def probabilities(self, temperatures: np.ndarray) -> np.ndarray:
        """(M, q, m)"""
        odds = self._odds(likelihoods(self.values, temperatures[:, None, None]))
        return odds / odds.sum(axis=1, keepdims=True)

    def _odds(self, ratios: np.ndarray) -> np.ndarray:
        odds, (models, labels) = ratios * self._priors, self._labels
        if len(models):
            odds[models] = put_first(odds[models], labels)
        return odds

    def _losses(self, ratios: np.ndarray) -> np.ndarray:
        odds = self._odds(ratios)
        total, own = odds.sum(axis=1), np.einsum("mqe,qe->me", odds, self._truth)
        return np.maximum((np.einsum("mqe,mqe->me", odds, odds) / total - 2 * own) / total + 1, 0)


def settle(guess: np.ndarray, scores: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """Each model's temperature (M,), and its Brier score. A doubling costs one row's error."""
    best = np.argmin(scores + np.log2(MULTIPLES)[:, None] ** 2 / count, axis=0)
    return guess * MULTIPLES[best], scores[best, np.arange(len(best))]
