"""The loop that all factor methods share: choose a score, orthogonalise it, regress on it.

Everything happens on the left singular vectors, where Z is the diagonal matrix sqrt(lam), a
score is a vector of length r, and uncorrelated means orthogonal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from contreg.core.method import Batch, Path

# Below this share of the responses' length a residual is rounding error, and a factor fitted to
# it would be arbitrary.
_EXHAUSTED = 4e-15


@dataclass(frozen=True)
class Stage:
    """N problems that each need their next factor, in units where lam[0] and |y| are 1."""

    rows: np.ndarray  # (N,) position in the flattened (B, G) layout
    values: np.ndarray  # (N,) the method's parameter
    lam: np.ndarray  # (N, r)
    root: np.ndarray  # (N, r) its square root
    residual: np.ndarray  # (N, q, r)
    scores: np.ndarray  # (N, k, r) the orthonormal scores so far

    def take(self, keep: np.ndarray) -> Stage:
        return Stage(*(array[keep] for array in vars(self).values()))


# A rule returns the next scores (N, r), of any length and not yet orthogonal, and their deltas.
Rule = Callable[[Stage], tuple[np.ndarray, np.ndarray]]


def largest(batch: Batch) -> np.ndarray:
    """Each problem's largest eigenvalue (B,), the unit of `Stage.lam` and of a rule's deltas."""
    return np.where(batch.lam[:, 0] > 0, batch.lam[:, 0], 1.0)


def extract(batch: Batch, values: np.ndarray, ncomp: int, rule: Rule) -> Path:
    """Take up to `ncomp` factors by `rule`, for each problem at each of `values`."""
    grid = len(values)
    path = Path.zeros(batch, grid, ncomp)
    count, q, r = len(batch.lam) * grid, *batch.y.shape[1:]
    vectors = path.vectors.reshape(count, ncomp, r)
    loadings, deltas = path.loadings.reshape(count, ncomp, q), path.deltas.reshape(count, ncomp)

    top, size = largest(batch), np.linalg.norm(batch.y, axis=(1, 2))
    lam = np.repeat(batch.lam / top[:, None], grid, axis=0)
    residual = np.repeat(batch.y / np.where(size > 0, size, 1.0)[:, None, None], grid, axis=0)
    stage = Stage(np.arange(count), np.resize(values, count), lam, np.sqrt(lam), residual, vectors)
    rank = np.count_nonzero(lam, axis=1)
    for k in range(ncomp):
        left = np.einsum("nqr,nqr->n", stage.residual, stage.residual)
        alive = (left > _EXHAUSTED**2) & (rank[stage.rows] > k)
        if not alive.any():
            break
        stage = stage if alive.all() else stage.take(alive)
        earlier = stage.scores[:, :k]
        score, delta = rule(Stage(**{**vars(stage), "scores": earlier}))
        score = orthonormalise(score, earlier)
        loading = np.vecdot(stage.residual, score[:, None])
        stage.residual[...] -= loading[:, :, None] * score[:, None]
        stage.scores[:, k] = score
        if stage.scores is not vectors:
            vectors[stage.rows, k] = score
        loadings[stage.rows, k], deltas[stage.rows, k] = loading, delta
    path.loadings[...] *= size[:, None, None, None]
    path.deltas[...] *= top[:, None, None]
    return path


def project_out(vectors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Remove from vectors (N, m, r) their parts along orthonormal scores (N, k, r)."""
    if not scores.shape[1]:
        return vectors
    return vectors - (vectors @ scores.mT) @ scores


def orthonormalise(vector: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Make each vector (N, r) a unit vector orthogonal to its scores (N, k, r), or zero."""
    length = np.vecdot(vector, vector)
    for _ in range(3):  # a projection that cancels most of a vector must be repeated
        vector = project_out(vector[:, None], scores)[:, 0]
        before, length = length, np.vecdot(vector, vector)
        if np.all(length >= 1e-2 * before):
            break
    return vector / np.sqrt(np.where(length > 0, length, np.inf))[:, None]


def leading_mix(matrices: np.ndarray) -> np.ndarray:
    """The leading eigenvector (N, q) of each symmetric matrix (N, q, q)."""
    if matrices.shape[1] == 1:
        return np.ones((len(matrices), 1))
    return np.linalg.eigh(np.nan_to_num(matrices))[1][:, :, -1]


def combine(coefficients: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each problem, the sum (N, r) of vectors (N, m, r) with coefficients (N, m)."""
    if vectors.shape[1] == 1:
        return coefficients * vectors[:, 0]
    return (coefficients[:, None] @ vectors)[:, 0]


def covariance_score(residual: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """The NIPALS score (N, r) for predictors whose eigenvalues are `weights` (N, 1, r)."""
    weighted = residual * weights
    return combine(leading_mix(weighted @ residual.mT), weighted)


def least_squares(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
    """The rule that ignores variance: least squares, or reduced rank regression."""
    return covariance_score(stage.residual, 1.0), np.zeros(len(stage.rows))


def principal_components(batch: Batch, grid: int, ncomp: int) -> Path:
    """The path that ignores the responses."""
    path = Path.zeros(batch, grid, ncomp)
    k = np.arange(min(ncomp, batch.lam.shape[1]))
    path.vectors[:, :, k, 0, k] = 1.0
    path.loadings[:, :, k] = batch.y[:, None, :, : len(k)].mT
    path.deltas[:, :, k] = -batch.lam[:, None, k]
    return path
