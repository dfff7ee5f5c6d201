"""How well probabilities tell the true classes: the figures behind `cv`, `evaluate` and nesting."""

from __future__ import annotations

import numpy as np


def brier_scores(probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(m,) for the probabilities (m, q) of rows whose classes are `codes`."""
    errors = probabilities - np.eye(probabilities.shape[1])[codes]
    return np.vecdot(errors, errors)


def confusion(probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(q, q) the weight of each true class (down) that gets each label (across)."""
    q = probabilities.shape[1]
    return np.bincount(codes * q + probabilities.argmax(axis=1), weights, q * q).reshape(q, q)


def concordance(values: np.ndarray, own: np.ndarray, others: np.ndarray) -> float:
    """The weight of the pairs in which the first kind has the higher value. A tie counts half."""
    ranks = np.unique(values, return_inverse=True)[1]
    own, others = np.bincount(ranks, own), np.bincount(ranks, others)
    return float(own @ (others.cumsum() - others / 2))


def areas(probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(q,) the area under the ROC curve of each class against the rest. NaN if either is empty."""
    found = np.full(probabilities.shape[1], np.nan)
    for k, column in enumerate(probabilities.T):
        own, others = weights * (codes == k), weights * (codes != k)
        if own.any() and others.any():
            found[k] = concordance(column, own, others) / (own.sum() * others.sum())
    return found
