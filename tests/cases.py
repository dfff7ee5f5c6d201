"""Problems and helpers that several test files share."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from contreg import cpr, cr, datasets, lsrr, pcr, pls, ridge

REFERENCE = Path(__file__).with_name("reference")
SENSES = ["yellow", "green", "brown", "glossy", "transp", "syrup"]
FORMULAS = {
    "hald": "y ~ .",
    "longley": "TOTEMP ~ .",
    "gasoline": "octane ~ .",
    "oliveoil": f"cbind({', '.join(SENSES)}) ~ . - sample",
}
DATA = {name: datasets.load(name) for name in FORMULAS}


# One fixed model of each kind.
METHODS = {
    "ols": partial(cr, gamma=0, ncomp=1),
    "below": partial(cr, gamma=0.4, ncomp=2),
    "pls": partial(pls, ncomp=2),
    "above": partial(cr, gamma=3, ncomp=2),
    "pcr": partial(pcr, ncomp=2),
    "deflated": partial(cr, gamma=0.4, ncomp=2, deflate=True),
    "delta": partial(cr, delta=2.0, ncomp=2),
    "criterion": partial(cr, criterion=lambda r2, var: r2 * var**0.5, ncomp=1),
    "cpr": partial(cpr, gamma=0.5, ncomp=2),
    "ridge": partial(ridge, delta=2.0),
    "lsrr": partial(lsrr, delta=2.0),
}


def spread(rng, n, p, q=1, condition=100.0):
    """X with singular values scattered over the whole range, and Y that depends on all of them."""
    r = min(n - 1, p)
    noise = rng.normal(size=(n, r))
    U = np.linalg.qr(noise - noise.mean(axis=0))[0]
    V = np.linalg.qr(rng.normal(size=(p, r)))[0]
    d = condition ** -np.concatenate([[0], np.sort(rng.uniform(size=r - 2)), [1]])
    signal = U * d ** rng.choice([0, 0.3, 1]) @ rng.normal(size=(r, q))
    return U * d @ V.T + rng.normal(size=p), 3 + signal + 0.05 * rng.normal(size=(n, q))


def with_moments(eigenvalues, s, n=12):
    """Centred X and y with X'X = diag(eigenvalues) and X'y = s, one column of s a response."""
    noise = np.random.default_rng(0).normal(size=(n, len(eigenvalues)))
    U, d = np.linalg.qr(noise - noise.mean(axis=0))[0], np.sqrt(eigenvalues)
    return U * d, U / d @ np.reshape(s, (len(d), -1))


def framed(X, Y, intercept=True):
    """A formula and a frame for these arrays."""
    Y = np.reshape(Y, (len(X), -1))
    responses = ["y"] if Y.shape[1] == 1 else [f"y{j}" for j in range(Y.shape[1])]
    data = pd.DataFrame(np.hstack([Y, X]), columns=responses + [f"x{j}" for j in range(X.shape[1])])
    left = "y" if Y.shape[1] == 1 else f"cbind({', '.join(responses)})"
    return f"{left} ~ ." + ("" if intercept else " - 1"), data


def slopes(fit):
    """The slopes as an array (p, q)."""
    return pd.DataFrame(fit.params).drop(index="Intercept", errors="ignore").to_numpy()


def gap(found, expected):
    """The largest difference, relative to the largest expected value."""
    expected = np.asarray(expected, float)
    found = np.asarray(found, float).reshape(expected.shape)
    return np.abs(found - expected).max() / np.abs(expected).max()


def splits_of(fit):
    folds = fit.cv.folds.to_numpy()
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
