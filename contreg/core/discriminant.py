"""Linear discriminant analysis of a fit's factors, from the fit of the class indicators.

Let D have the classes' totals on its diagonal, let M = Y'W(fitted), and let f be a row's fitted
indicators, both about the mean. By Woodbury's identity, the row's normal log-likelihood under class
k is, apart from what all classes share,

    N * ([(D - M)^-1 f]_k - [(D - M)^-1 - D^-1]_kk / 2).

So the factors themselves are never needed, only q x q cross products. Unshrunk terms count as
factors. For ridge, the same formula is penalised discriminant analysis.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# Training scores of wide data have no scatter within the classes. They are lent this share of the
# total scatter.
_LENT = 1e-7
_NOTHING = 1e-9  # of the total weight, or of a squared distance
_LEAST = -40.0  # log-likelihood ratio: no class is ever impossible


@dataclass(frozen=True, eq=False)
class Discriminant:
    """The rules of some models: evidence = weights @ fitted indicators + constants.

    Evidence is the log-likelihood in units of `separation`. As training scores near perfect
    separation the log-likelihood grows without bound, but the evidence stays comparable from one
    training set to the next.
    """

    weights: np.ndarray  # (..., q, q)
    constants: np.ndarray  # (..., q)
    separation: np.ndarray  # (...) the class means' mean squared distance from the centre
    present: np.ndarray  # (..., q) whether the training set has the class at all
    reach: np.ndarray  # (...) evidence beyond this comes from a row that lies far from every class

    @classmethod
    def of(cls, totals: np.ndarray, unexplained: np.ndarray) -> Discriminant:
        """From each class's weight (..., q), and Y'W(Y - fitted) (..., q, q)."""
        mass = totals.sum(axis=-1, keepdims=True)
        present = totals > _NOTHING * mass
        shares = np.where(present, totals / mass, 0.0)
        sizes = np.where(present, shares, 1.0)
        identity = np.eye(totals.shape[-1])
        scatter = shares[..., None] * (identity - shares[..., None, :])
        explained = (1 - _LENT) * (scatter - unexplained / mass[..., None])
        # That is (D - M)^-1 with the weights as shares, which takes care of the factor N.
        inverse = np.linalg.inv(sizes[..., None] * identity - explained)
        distances = np.diagonal(inverse, axis1=-2, axis2=-1) - 1 / sizes
        separation = np.vecdot(distances, shares)
        unit = np.where(separation > _NOTHING, separation, np.inf)[..., None]
        # The fitted indicators are f + shares, and the inverse takes the shares to 1.
        weights, constants = inverse / unit[..., None], -(1 + distances / 2) / unit
        farthest = np.maximum(distances.max(axis=-1), 0.0)
        reach = (2 * farthest + 5 * np.sqrt(farthest)) / unit[..., 0]
        return cls(weights, constants, separation, present, reach)


def likelihoods(evidence: np.ndarray, temperature: np.ndarray | float) -> np.ndarray:
    """(..., q, m) for the evidence of m rows, relative to each row's likeliest class."""
    logs = evidence - evidence.max(axis=-2, keepdims=True)
    logs *= temperature
    return np.exp(np.maximum(logs, _LEAST, out=logs), out=logs)


def textbook_labels(
    evidence: np.ndarray, separation: np.ndarray | float, priors: np.ndarray
) -> np.ndarray:
    """The mask (..., q, m) of the class that each row gets if the normal model is trusted."""
    with np.errstate(divide="ignore"):  # a class that the training set lacks has prior 0
        labels = np.argmax(separation * evidence + np.log(priors), axis=-2, keepdims=True)
    return labels == np.arange(evidence.shape[-2])[:, None]


def put_first(odds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Raise the odds (..., q, m) of the classes in a mask, just enough to be the largest."""
    rivals = np.where(labels, 0.0, odds).max(axis=-2, keepdims=True)
    return np.where(labels, np.maximum(odds, rivals * (1 + _NOTHING)), odds)


@dataclass(frozen=True, eq=False)
class Classifier:
    """One model's calibrated rule, from its fitted indicators to probabilities.

    The temperature scales the evidence and leaves the priors alone, so between unequal classes it
    moves the boundary. Least squares on tall data is Fisher's rule, whose labels are known from
    every textbook. It keeps them: where the two boundaries disagree, the classes are called even.
    """

    weights: np.ndarray  # (q, q)
    constants: np.ndarray  # (q,)
    priors: np.ndarray  # (q,)
    temperature: float
    textbook: float  # the separation if the textbook's labels are kept, and else 0

    def evidence(self, fitted: np.ndarray) -> np.ndarray:
        """(q, m) for the fitted indicators (m, q)."""
        return self.weights @ fitted.T + self.constants[:, None]

    def log_probabilities(self, params: np.ndarray) -> np.ndarray:
        """From the indicators' intercepts and slopes (1 + p, q) to theirs, centred over classes."""
        logs = self.temperature * params @ self.weights.T
        logs[0] += self.temperature * self.constants + np.log(self.priors)
        return logs - logs.mean(axis=1, keepdims=True)

    def probabilities(self, fitted: np.ndarray) -> np.ndarray:
        """(m, q) for the fitted indicators (m, q). A row with NaN gives NaN."""
        evidence, priors = self.evidence(fitted), self.priors[:, None]
        odds = likelihoods(evidence, self.temperature) * priors
        if self.textbook:
            odds = put_first(odds, textbook_labels(evidence, self.textbook, priors))
        return (odds / odds.sum(axis=0)).T
