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

    Evidence is the log-likelihood in units of the separation, which is the class means' mean
    squared distance from the centre. As training scores near perfect separation the log-likelihood
    grows without bound, but the evidence stays comparable from one training set to the next.

    A temperature t scales the evidence and leaves the priors alone, so between unequal classes it
    moves the boundary. A rule that is to keep the textbook's labels raises the priors to the power
    t * `tilt` as well. Its unit also counts the `spread` of the log priors, since those are all
    that is left of the posterior when the classes are alike.
    """

    weights: np.ndarray  # (..., q, q)
    constants: np.ndarray  # (..., q)
    tilt: np.ndarray  # (...) 0 if the priors are left alone
    present: np.ndarray  # (..., q) whether the training set has the class at all
    reach: np.ndarray  # (...) evidence beyond this comes from a row that lies far from every class

    @classmethod
    def of(
        cls, totals: np.ndarray, unexplained: np.ndarray, spread: np.ndarray | float
    ) -> Discriminant:
        """From each class's weight (..., q), Y'W(Y - fitted) (..., q, q), and `spread` or 0."""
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
        size = np.vecdot(distances, shares) + spread
        unit = np.where(size > _NOTHING, size, np.inf)[..., None]
        # The fitted indicators are f + shares, and the inverse takes the shares to 1.
        weights, constants = inverse / unit[..., None], -(1 + distances / 2) / unit
        farthest = np.maximum(distances.max(axis=-1), 0.0)
        reach = (2 * farthest + 5 * np.sqrt(farthest)) / unit[..., 0]
        return cls(weights, constants, (spread > 0) / unit[..., 0], present, reach)

    def classifier(self, priors: np.ndarray, temperature: float) -> Classifier:
        """Of a single model."""
        power = float(temperature * self.tilt) or 1.0
        return Classifier(self.weights, self.constants, priors * self.present, temperature, power)


def spread_of(priors: np.ndarray) -> float:
    """The variance of a row's log prior."""
    logs = np.log(priors / priors.max())
    return float(priors @ (logs - priors @ logs) ** 2)


def likelihoods(evidence: np.ndarray, temperature: np.ndarray | float) -> np.ndarray:
    """(..., q, m) for the evidence of m rows, relative to each row's likeliest class."""
    logs = evidence - evidence.max(axis=-2, keepdims=True)
    logs *= temperature
    return np.exp(np.maximum(logs, _LEAST, out=logs), out=logs)


@dataclass(frozen=True, eq=False)
class Classifier:
    """One model's calibrated rule: probability ~ prior ** power * exp(temperature * evidence)."""

    weights: np.ndarray  # (q, q)
    constants: np.ndarray  # (q,)
    priors: np.ndarray  # (q,)
    temperature: float
    power: float

    def evidence(self, fitted: np.ndarray) -> np.ndarray:
        """(q, m) for the fitted indicators (m, q)."""
        return self.weights @ fitted.T + self.constants[:, None]

    @property
    def _log_priors(self) -> np.ndarray:
        with np.errstate(divide="ignore"):  # a class that the training set lacks has prior 0
            return self.power * np.log(self.priors)

    def log_probabilities(self, params: np.ndarray) -> np.ndarray:
        """From the indicators' intercepts and slopes (1 + p, q) to theirs, centred over classes."""
        logs = self.temperature * params @ self.weights.T
        logs[0] += self.temperature * self.constants + self._log_priors
        return logs - logs.mean(axis=1, keepdims=True)

    def probabilities(self, fitted: np.ndarray) -> np.ndarray:
        """(m, q) for the fitted indicators (m, q). A row with NaN gives NaN."""
        logs = self.temperature * self.evidence(fitted) + self._log_priors[:, None]
        odds = likelihoods(logs, 1.0) * (self.priors > 0)[:, None]
        return (odds / odds.sum(axis=0)).T
