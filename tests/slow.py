"""The slow reference: each method straight from its definition, with none of the package's code.

The fast routes share work between folds, factors and gammas, so one mistake there could spoil
them all alike. Here every fit starts afresh, and every factor takes an explicit null space,
an SVD and a dense search for the global maximum. X'X is never formed.

After X = U diag(d) V', scores are kept in the basis U and directions in the basis V, where X
is just diag(d). Null directions of X are thereby out of reach of rounding noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

EPS = np.finfo(float).eps
# Stands in for a zero distance between -delta and the largest eigenvalue, which is scaled to 1.
TINY = 1e-40
GRID_POINTS = 1000


@dataclass(frozen=True)
class Fit:
    """The models with 0, 1, ..., ncomp factors.

    A direction c has unit length and gives its score as t = Xc, for X centred and scaled, in
    the deflated form and power regression too. It is zero past the rank, and for ridge.
    """

    slopes: np.ndarray  # (ncomp + 1, p, q), in the data's units
    intercepts: np.ndarray  # (ncomp + 1, q)
    directions: np.ndarray  # (ncomp, p)

    def predict(self, X):
        """Return every model's predictions, (ncomp + 1, n, q)."""
        return np.asarray(X, float) @ self.slopes + self.intercepts[:, None]


def fit(
    X,
    Y,
    ncomp,
    *,
    gamma=None,
    delta=None,
    deflate=False,
    method="cr",
    scale=False,
    weights=None,
    intercept=True,
):
    """Fit continuum regression ("cr"), power regression ("cpr") or "ridge".

    Ridge has the same fit at every ncomp from 1 up. A negative delta above minus the largest
    eigenvalue is moved down to it, as happens in a fold.
    """
    assert (gamma is None) != (delta is None), "give either gamma or delta"
    X, Y, x_mean, y_mean, spread = _prepare(X, Y, scale, weights, intercept)
    U, d, V = _svd(X)
    Y = U.T @ Y
    fitted = np.zeros((ncomp + 1, *Y.shape))
    directions = np.zeros((ncomp, len(V)))
    if method == "ridge":
        fitted[1:] = (d**2 / (d**2 + delta))[:, None] * Y
    else:
        next_score = {"cr": _continuum_score, "cpr": _power_score}[method]
        scores = np.zeros((len(d), 0))
        for k in range(min(ncomp, len(d))):
            t = next_score(d, Y, scores, gamma, delta, deflate)
            t = _unit(t if t @ Y[:, 0] >= 0 else -t)
            scores = np.column_stack([scores, t])
            fitted[k + 1 :] += np.outer(t, t @ Y)
            directions[k] = _unit(V @ (t / d))
    slopes = V @ (fitted / d[:, None]) / spread[:, None]
    return Fit(slopes, y_mean - x_mean @ slopes, directions)


def cross_validate(X, Y, ncomp, splits, *, scale=False, weights=None, intercept=True, **settings):
    """Refit for each (train, test) and return the held-out predictions, (ncomp + 1, n, q).

    Rows in no test set are NaN. With scale="once", X is scaled on all its rows beforehand.
    """
    X, Y, weights = _arrays(X, Y, weights)
    if scale == "once":
        X, scale = X / _prepare(X, Y, True, weights, intercept)[-1], False
    settings |= {"scale": scale, "intercept": intercept}
    predictions = np.full((ncomp + 1, *Y.shape), np.nan)
    for train, test in splits:
        model = fit(X[train], Y[train], ncomp, weights=weights[train], **settings)
        predictions[:, test] = model.predict(X[test])
    return predictions


def leave_one_out(n):
    """Return the splits that hold out each of n rows in turn."""
    return [(np.delete(np.arange(n), row), np.array([row])) for row in range(n)]


def criterion(X, Y, direction, gamma, *, scale=False, weights=None, intercept=True):
    """Return the logarithm of |Y'Xc|^2 |Xc|^(2 gamma - 2), for c the unit direction."""
    X, Y, *_ = _prepare(X, Y, scale, weights, intercept)
    return _log_criterion(Y, X @ _unit(np.asarray(direction, float)), gamma)


def best_criterion(
    X, Y, gamma, earlier=(), *, scale=False, weights=None, intercept=True, starts=20, seed=0
):
    """Return the highest `criterion` that BFGS reaches from many random starts.

    The score must be orthogonal to those of the directions in the rows of `earlier`. The search
    knows nothing of the link to ridge regression, so it checks that theory too. Once the earlier
    factors explain nearly all of Y, pass its residual: the criterion is the same, with less noise.
    """
    X, Y, *_ = _prepare(X, Y, scale, weights, intercept)
    earlier_scores = X @ np.reshape(earlier, (-1, X.shape[1])).T
    U, d, _ = _svd(X @ _null_space(X.T @ np.linalg.qr(earlier_scores).Q))

    def loss(z, stretch):
        c = stretch * z
        t = U @ (d * c)
        cov = t @ Y
        along_t = Y @ cov / (cov @ cov) + (gamma - 1) * t / (t @ t)
        gradient = 2 * stretch * (d * (U.T @ along_t) - gamma * c / (c @ c))
        return gamma * np.log(c @ c) - _log_criterion(Y, t, gamma), -gradient

    rng = np.random.default_rng(seed)
    # Stretching the axes by powers of d lets some of the starts reach low-variance directions.
    searches = [
        optimize.minimize(loss, rng.normal(size=len(d)), ((d[0] / d) ** power,), jac=True, tol=1e-9)
        for power in np.linspace(0, 1, starts)
    ]
    return -min(search.fun for search in searches)


def _arrays(X, Y, weights):
    X = np.asarray(X, float)
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    return X, np.asarray(Y, float).reshape(len(X), -1), weights


def _prepare(X, Y, scale, weights, intercept):
    """Centre, scale and weight the rows; also return both means and the spread of X."""
    X, Y, weights = _arrays(X, Y, weights)
    X, Y, weights = X[weights > 0], Y[weights > 0], weights[weights > 0]
    (X, x_mean), (Y, y_mean) = _centre(X, weights, intercept), _centre(Y, weights, intercept)
    spread = np.sqrt(weights @ X**2 / (weights.sum() - 1)) if scale else np.ones(X.shape[1])
    spread[spread == 0] = 1
    root = np.sqrt(weights)[:, None]
    return root * X / spread, root * Y, x_mean, y_mean, spread


def _centre(A, weights, intercept):
    if not intercept:
        return A, np.zeros(A.shape[1])
    # Taking off a row first makes constant columns exactly zero and large means harmless.
    shifted = A - A[0]
    mean = np.average(shifted, axis=0, weights=weights)
    return shifted - mean, A[0] + mean


def _svd(A):
    U, d, Vt = np.linalg.svd(A, full_matrices=False)
    keep = d > d[0] * max(A.shape) * EPS
    return U[:, keep], d[keep], Vt[keep].T


def _null_space(A):
    """Return an orthonormal basis of what is orthogonal to the independent columns of A."""
    return np.linalg.qr(A, mode="complete").Q[:, A.shape[1] :]


def _unit(v):
    v = v / np.abs(v).max(axis=-1, keepdims=True)
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def _log_criterion(Y, t, gamma):
    return np.log(np.sum((t @ Y) ** 2)) + (gamma - 1) * np.log(t @ t)


def _is_exhausted(left, Y):
    return np.linalg.norm(left) <= 10 * EPS * np.linalg.norm(Y)


def _power_score(d, Y, scores, gamma, delta, deflate):
    """Take a NIPALS step on diag(d ** gamma), by products alone: an SVD would blur its scales."""
    free = _null_space(scores)
    Z, left = free.T * (d / d[0]) ** gamma, free.T @ Y
    if gamma == np.inf or _is_exhausted(left, Y) or not Z.any():
        return _continuum_score(d, Y, scores, np.inf, None, True)
    Z = Z / np.abs(Z).max()
    gradient = Z.T @ left
    return free @ (Z @ (gradient @ np.linalg.svd(gradient, full_matrices=False).Vh[0]))


def _continuum_score(d, Y, scores, gamma, delta, deflate):
    """Return the best score among those orthogonal to the earlier ones."""
    free = _null_space(scores)
    Z = free.T * d
    if not deflate:
        Z = Z @ _null_space(d[:, None] * scores)
    P, sigma, _ = np.linalg.svd(Z, full_matrices=False)
    basis = free @ P
    left = basis.T @ Y
    # With nothing left to explain, any score leaves the fit unchanged.
    if gamma == np.inf or _is_exhausted(left, Y):
        return basis[:, 0]
    top = sigma[0]
    sigma, left = sigma / top, left / np.linalg.norm(left)
    if gamma is None:
        delta = min(delta, -(d[0] ** 2)) if delta < 0 else delta
        c = _direction_at(sigma, left, delta / top**2)
    elif gamma in (0, 1):
        c = _direction_at(sigma, left, np.inf if gamma else 0.0)
    else:
        c = _best_direction(sigma, left, gamma)
    return basis @ (sigma * c)


def _ridge_direction(sigma, Y, distances):
    """Return the leading eigenvector of (X'YY'X, |S + delta I|), for X = diag(sigma).

    The last axis of `distances` holds the eigenvalues of |S + delta I|.
    """
    gradient = sigma[:, None] * Y
    solved = gradient / distances[..., None]
    mix = np.linalg.eigh(gradient.T @ solved).eigenvectors[..., -1:]
    return _unit((solved @ mix)[..., 0])


def _direction_at(sigma, Y, delta):
    if np.isinf(delta):
        return _ridge_direction(sigma, Y, np.ones_like(sigma))
    return _ridge_direction(sigma, Y, np.maximum(np.abs(sigma**2 + delta), TINY))


def _best_direction(sigma, Y, gamma):
    """Find every delta equal to gamma / (1 - gamma) * c'Sc, and keep the best direction.

    The search runs over the logarithm of an offset: delta itself when gamma < 1, and otherwise
    the distance from -delta down to the largest eigenvalue, 1, which may be far below EPS.
    """
    ratio = gamma / abs(1 - gamma)
    if gamma < 1:
        edge, gaps, limits = 0, sigma**2, (ratio * sigma[-1] ** 2 / 2, 2 * ratio)
    else:
        edge, gaps, limits = 1, (1 - sigma) * (1 + sigma), (TINY, 2 * ratio)

    def direction(log_offset):
        return _ridge_direction(sigma, Y, gaps + np.exp(log_offset)[..., None])

    def excess(log_offset):
        return edge + np.exp(log_offset) - ratio * np.sum((direction(log_offset) * sigma) ** 2, -1)

    grid = np.linspace(*np.log(limits), GRID_POINTS)
    above = excess(grid) > 0
    if above[0]:
        return _hard_case(sigma, direction(grid[0]), 1 / ratio)
    candidates = [
        direction(optimize.brentq(excess, grid[i], grid[i + 1], xtol=1e-14))
        for i in np.flatnonzero(above[:-1] != above[1:])
    ]
    return max(candidates, key=lambda c: _log_criterion(Y, sigma * c, gamma))


def _hard_case(sigma, c, variance):
    """Add enough of the first axis, which Y does not see, to reach the variance wanted.

    Either sign would do, so there are two maximisers; they share the criterion, not the slopes.
    """
    rest = _unit(np.r_[0, c[1:]])
    rest_variance = np.sum((sigma * rest) ** 2)
    share = (variance - rest_variance) / (1 - rest_variance)
    return np.r_[np.sqrt(share), np.sqrt(1 - share) * rest[1:]]
