"""How far the evidence for a class may be trusted: one temperature for each model.

It takes two rounds over the held-out rows.

1. If the evidence is normal, its means and variances give the temperature. That guess shrinks
   smoothly towards 0 as the difference between the classes nears what luck could give. The more
   predictors there are for each row, the more luck there is, so wide noise gives the priors.
2. The Brier score picks among a few multiples of the guess. Leaving the guess has a price, so rows
   that separate perfectly cannot drive the confidence to infinity.

A temperature is never negative. Leaving rows out tilts a training set against them, and a negative
one would turn that tilt into a prediction.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contreg.core.discriminant import likelihoods
from contreg.core.spectrum import times

# Each doubles, so its likelihoods are the last's squares.
MULTIPLES = np.array([0.5, 1.0, 2.0, 4.0])
# The square of the z score at which half the signal of very wide data is trusted. Folds share their
# training rows, which doubles its variance, and a search takes the luckiest of its models.
_BY_CHANCE = 20.0
_STEEPNESS = 4
_FAINTEST = 1e-9  # too little for any score to show, but enough to decide between equal priors


def between_folds(own: np.ndarray, mass: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(M,) the variance of the mean evidence for the true class, as the folds' differences show.

    `own` (M, F) has each fold's sum of it, `mass` (F, q) the fold's weight of each class, and
    `means` (M, q) the classes' means of it.
    """
    excess = (own - means @ mass.T) / mass.sum()
    return np.vecdot(excess, excess)


@dataclass(frozen=True, eq=False)
class Support:
    """How much the held-out rows can show."""

    count: float  # the independent rows that the judged ones amount to
    whole_count: float  # the same of all that are held out
    repeats: float  # how often a row is held out


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.inf)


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
    tilt: np.ndarray  # (M, F) likewise
    spread: np.ndarray  # (M,) likewise
    freedom: np.ndarray  # (M,) p / (p + n): how far a model, or a search for one, can follow noise
    doubt: np.ndarray  # (M,) `between_folds` of all rows if these are a matched sample, or inf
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

    def of_models(self, some: slice) -> Evidence:
        names = "values", "reach", "tilt", "spread", "freedom", "doubt"
        return replace(self, **{name: getattr(self, name)[some] for name in names})

    def centred(self) -> np.ndarray:
        """(M, q, m) the values less each row's mean, with those of wild rows drawn in."""
        centred = self.values - np.einsum("mqe,qe->me", self.values, self._priors)[:, None]
        reach = self.reach.take(self.folds, axis=1)[:, None]
        return np.maximum(np.minimum(centred, reach, out=centred), -reach, out=centred)

    def _moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The classes' shares (q,), and the means (M, q, q) of the evidence for one in another.

        Then the variance within the classes (M,), and that `between_folds`.
        """
        (count, q, _), folds, centred = self.values.shape, len(self.priors), self.centred()
        weights = self.weights * (self.priors[self.folds, self.codes] > 0)
        weights /= weights.sum()
        weighted = self._truth * weights
        mass = np.bincount(self.folds * q + self.codes, weights, folds * q).reshape(folds, q)
        shares = mass.sum(axis=0)
        means = times(centred, weighted.T) / np.where(shares > 0, shares, 1.0)
        own = centred[:, self.codes, np.arange(len(weights))] * weights
        starts = np.flatnonzero(np.diff(self.folds, prepend=-1))  # of each fold's entries
        by_fold = np.zeros((count, folds))
        by_fold[:, self.folds[starts]] = np.add.reduceat(own, starts, axis=1)
        squares = np.square(centred, out=centred) @ weights
        within = np.maximum((squares - means**2 @ shares) @ shares, 0.0)
        return shares, means, within, between_folds(by_fold, mass, means.diagonal(0, 1, 2))

    def guess(self, support: Support) -> tuple[np.ndarray, np.ndarray]:
        """The first round: (M,) temperatures, and the share of the signal that is trusted."""
        shares, means, within, between = self._moments()
        signal = np.maximum((means.diagonal(0, 1, 2) - means @ shares) @ shares, 0.0)
        # Rows of a group err together, which only the differences between the folds show.
        between = support.repeats * np.minimum(between, self.doubt)
        luck = _BY_CHANCE * self.freedom * np.maximum(within / support.whole_count, between)
        trust = _ratio(signal ** (2 * _STEEPNESS), signal ** (2 * _STEEPNESS) + luck**_STEEPNESS)
        # A few rows cannot show that even the closest classes have next to no scatter.
        least = np.maximum(_closest(means, shares > 0), _FAINTEST * signal) / support.count
        # Tempered priors are right at the power 1. They pull towards that by their own variance.
        tilt = np.median(self.tilt, axis=1)
        variance = within + least * signal + self.spread * tilt**2
        return _ratio(trust * signal + self.spread * tilt, variance) + _FAINTEST, trust

    def scores(self, guess: np.ndarray) -> np.ndarray:
        """The second round: (multiples, M) weighted sums of the Brier score."""
        ratios, scores = likelihoods(self.values, MULTIPLES[0] * guess[:, None, None]), []
        for multiple in MULTIPLES:
            scores.append(self._losses(self._odds(ratios, multiple * guess)) @ self.weights)
            ratios *= ratios
        return np.array(scores)

    def losses(self, temperatures: np.ndarray) -> np.ndarray:
        """(M, m) each row's Brier score."""
        ratios = likelihoods(self.values, temperatures[:, None, None])
        return self._losses(self._odds(ratios, temperatures))

    def probabilities(self, temperatures: np.ndarray) -> np.ndarray:
        """(M, q, m)"""
        odds = self._odds(likelihoods(self.values, temperatures[:, None, None]), temperatures)
        return odds / odds.sum(axis=1, keepdims=True)

    def _odds(self, ratios: np.ndarray, temperatures: np.ndarray) -> np.ndarray:
        odds = ratios * self._priors
        for model in np.flatnonzero(self.spread):
            powers = temperatures[model] * self.tilt[model]
            priors = (self.priors.T / self.priors.max(axis=1)) ** np.where(powers > 0, powers, 1.0)
            odds[model] = ratios[model] * priors.take(self.folds, axis=1)
        return odds

    def _losses(self, odds: np.ndarray) -> np.ndarray:
        total, own = odds.sum(axis=1), np.einsum("mqe,qe->me", odds, self._truth)
        return np.maximum((np.einsum("mqe,mqe->me", odds, odds) / total - 2 * own) / total + 1, 0)


def settle(guess: np.ndarray, scores: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """Each model's temperature (M,), and its Brier score. A doubling costs one row's error."""
    best = np.argmin(scores + np.log2(MULTIPLES)[:, None] ** 2 / count, axis=0)
    return guess * MULTIPLES[best], scores[best, np.arange(len(best))]
