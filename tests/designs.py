"""Random designs of the kinds that break shortcuts: factors, 0/1 columns, ties and repeats.

``make test-designs`` holds thousands of them to explicit refits. The tests take a sample.
"""

import sys
import warnings
from functools import partial
from itertools import product

import numpy as np

from cases import framed, splits_of
from contreg import cpr, cr, lsrr, pcr, pls, ridge

METHODS = {
    "ols": partial(cr, gamma=0),
    "below": partial(cr, gamma=0.3),
    "deflated": partial(cr, gamma=0.6, deflate=True),
    "pls": pls,
    "above": partial(cr, gamma=2.5),
    "above, deflated": partial(cr, gamma=4, deflate=True),
    "pcr": pcr,
    "delta": partial(cr, delta=3.0),
    "cpr": partial(cpr, gamma=0.5),
    "cpr, above": partial(cpr, gamma=2),
    "ridge": lambda *args, ncomp, **common: ridge(*args, 2.0, **common),
    "ridge at 0": lambda *args, ncomp, **common: ridge(*args, 0.0, **common),
    "lsrr": lambda *args, ncomp, **common: lsrr(*args, 2.0, **common),
}


def dummies(codes):
    return (codes[:, None] == np.unique(codes)[1:]).astype(float)


def one_factor(rng, n):
    return dummies(rng.integers(rng.integers(3, 8), size=n))


def balanced(rng, n):
    return dummies(np.arange(n) % rng.integers(3, 7))


def crossed(rng, n):
    a, b = dummies(rng.integers(3, size=n)), dummies(rng.integers(3, size=n))
    return np.hstack([a, b, (a[:, :, None] * b[:, None]).reshape(n, -1)])


def factorial(rng, n):
    runs = np.array(list(product([-1.0, 1.0], repeat=rng.integers(2, 5))))
    return np.tile(runs, (max(n // len(runs), 2), 1))


def indicators(rng, n):
    return 1.0 * (rng.random((n, rng.integers(3, 40))) < rng.choice([0.1, 0.5]))


def mixed(rng, n):
    return np.hstack([one_factor(rng, n), rng.normal(size=(n, 2)) * [1, 100]])


def repeated(rng, n):
    return rng.normal(size=(n, rng.integers(3, 40)))[rng.integers(n, size=n)]


KINDS = [one_factor, balanced, crossed, factorial, indicators, mixed, repeated]


def worst_gap(seed, largest=200, checked=30):
    """The design's description, and how far its held-out predictions are from refits, in SDs."""
    rng = np.random.default_rng(seed)
    kind, name = KINDS[seed % len(KINDS)], list(METHODS)[seed % len(METHODS)]
    X = kind(
        rng,
        rng.integers(100, largest)
        if largest > 100 and rng.random() < 0.1
        else rng.integers(12, 30),
    )
    n, q = len(X), 1 if rng.random() < 0.8 else 2
    Y = X @ rng.normal(size=(X.shape[1], q)) / X.std() + rng.normal(size=(n, q))
    Y = Y.round() if rng.random() < 0.3 else Y
    formula, data = framed(X, Y, intercept=rng.random() < 0.9)
    weights = rng.uniform(0.1, 2, n) if rng.random() < 0.2 else np.ones(n)
    rank = np.linalg.matrix_rank(X - X.mean(axis=0))
    ncomp = min(rng.integers(1, 4), rank, q if name == "ols" else 3)
    method = partial(METHODS[name], formula, scale=bool(rng.random() < 0.3))
    fit = method(data, ncomp=ncomp, weights=weights, cv="loo" if rng.random() < 0.7 else 4)
    worst, found = 0.0, fit.cv.predictions.to_numpy()
    splits = splits_of(fit)
    for fold in rng.permutation(len(splits))[:checked]:
        train, test = splits[fold]
        refit = partial(method, data.iloc[train], weights=weights[train])
        rank = cr(formula, data.iloc[train], 0, 0).rank
        if rank:
            expected = refit(ncomp=min(ncomp, rank)).predict(data.iloc[test]).to_numpy()
            worst = max(worst, np.abs(found[test] - expected).max() / Y.std())
    return f"{kind.__name__} {X.shape}, {q} responses, {name} with {ncomp}", worst


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # a random last row may look like a total
    gaps = []
    for seed in range(int(sys.argv[1])):
        design, gap = worst_gap(seed)
        gaps.append(gap)
        if not gap < 1e-6:
            print(f"seed {seed}: {design}: {gap:.1e}", flush=True)
    print(f"{len(gaps)} designs; the largest gap is {np.max(gaps):.1e} SD.")
    sys.exit(not np.max(gaps) < 1e-6)
