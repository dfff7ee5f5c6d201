"""The loop that all factor methods share: choose a score, orthogonalise it, regress on it.

Everything happens on the left singular vectors, where Z is the diagonal matrix sqrt(lam), a
score is a vector of length r, and uncorrelated means orthogonal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from contreg.core.method import Batch, Path
from contreg.core.spectrum import triangle

# Below this share of the responses' length a residual is rounding error, and a factor fitted to
# it would be arbitrary.
_EXHAUSTED = 4e-15
_MANY = 16  # matrices, from which it pays to treat them all at once


@dataclass(frozen=True)
class Stage:
    """N problems that each need their next factor, in units where lam[0] and |y| are 1."""

    rows: np.ndarray  # (N,) position in the flattened (B, G) layout
    values: np.ndarray  # (N,) the method's parameter
    lam: np.ndarray  # (N, r)
    root: np.ndarray  # (N, r) its square root
    residual: np.ndarray  # (N, q, r)
    scores: np.ndarray  # (N, k, r) the orthonormal scores so far
    leeway: np.ndarray  # (N,) the relative error that the next score may have; 0 to be exact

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
    count, r = len(batch.lam) * grid, batch.y.shape[2]
    # Only Y'Y matters to a factor, so r combinations of the responses serve for any number.
    y = batch.y if batch.y.shape[1] <= r else triangle(batch.y)
    vectors, deltas = path.vectors.reshape(count, ncomp, r), path.deltas.reshape(count, ncomp)
    loadings = np.zeros((count, ncomp, y.shape[1]))

    top, size = largest(batch), np.linalg.norm(y, axis=(1, 2))
    size[size == 0] = 1.0
    lam = np.repeat(batch.lam / top[:, None], grid, axis=0)
    residual = np.repeat(y / size[:, None, None], grid, axis=0)
    negligible, rank = np.repeat(batch.negligible / size, grid), np.count_nonzero(lam, axis=1)
    rows, scores = np.arange(count), vectors
    stage = Stage(
        rows, np.resize(values, count), lam, np.sqrt(lam), residual, scores[:, :0], negligible
    )
    for k in range(ncomp):
        left = np.sqrt(np.einsum("nqr,nqr->n", stage.residual, stage.residual))
        alive = (left > np.maximum(negligible[stage.rows], _EXHAUSTED)) & (rank[stage.rows] > k)
        if not alive.any():
            break
        if not alive.all():
            stage, left = stage.take(alive), left[alive]
            scores = np.empty((len(left), ncomp, r))
            scores[:, :k] = stage.scores
        score, delta = rule(replace(stage, leeway=negligible[stage.rows] / left))
        score = orthonormalise(score, stage.scores)
        loading = np.vecdot(stage.residual, score[:, None])
        scores[:, k] = score
        if scores is not vectors:
            vectors[stage.rows, k] = score
        loadings[stage.rows, k], deltas[stage.rows, k] = loading, delta
        residual = stage.residual - loading[:, :, None] * score[:, None]
        stage = replace(stage, residual=residual, scores=scores[:, : k + 1])
    if y is batch.y:
        in_units = loadings.reshape(path.loadings.shape) * size[:, None, None, None]
    else:
        in_units = path.vectors[:, :, :, 0] @ batch.y.mT[:, None]
    return Path(path.vectors, in_units, path.deltas * top[:, None, None])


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


def constrained_axes(stage: Stage, deflate: bool) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors (N, r, r - k) and values (N, r - k) of what k factors leave."""
    root, (_, k, r) = stage.root, stage.scores.shape
    if deflate:
        constrained = project_out(root[:, None] * np.eye(r), stage.scores).mT
    else:
        allowed = np.linalg.qr((stage.scores * root[:, None]).mT, mode="complete")[0][:, :, k:]
        constrained = root[:, :, None] * allowed
    left, d, _ = np.linalg.svd(constrained, full_matrices=False)
    real = np.arange(r - k) < np.count_nonzero(root, axis=1)[:, None] - k  # the rest is padding
    return left[:, :, : r - k], d[:, : r - k] * real


def leading_mix(matrices: np.ndarray) -> np.ndarray:
    """The dominant eigenvector (N, q) of each symmetric matrix (N, q, q).

    Squaring a matrix again and again leaves only that. For many small matrices it is several
    times as fast as LAPACK, which is left with those whose top eigenvalues are close.
    """
    count, q, _ = matrices.shape
    if q == 1:
        return np.ones((count, 1))
    mixes, unsettled = np.empty((count, q)), np.ones(count, bool)
    if count >= _MANY:
        with np.errstate(all="ignore"):
            powers = matrices / np.abs(np.einsum("nii->ni", matrices)).sum(axis=1)[:, None, None]
            for squarings in range(1, 9):
                powers = powers @ powers
                if squarings % 4 == 0:
                    powers *= 1 / np.einsum("nii->n", powers)[:, None, None]
            column = powers[np.arange(count), np.einsum("nii->ni", powers).argmax(axis=1)]
            mixes = np.vecdot(powers, column[:, None])
            mixes /= np.linalg.norm(mixes, axis=1, keepdims=True)
            # The other eigenvectors keep this share of the trace, and its square of the mix.
            unsettled = ~(1 - np.einsum("nij,nij->n", powers, powers) < 1e-7)
    if unsettled.any():
        values, vectors = np.linalg.eigh(np.nan_to_num(matrices[unsettled]))
        mixes[unsettled] = vectors[np.arange(len(values)), :, np.abs(values).argmax(axis=1)]
    return mixes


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


class Simpls:
    """SIMPLS for N problems. It keeps an orthonormal basis of the loadings so far."""

    def __init__(self, count: int, ncomp: int, r: int) -> None:
        self.loadings = np.empty((count, ncomp, r))

    def __call__(self, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        rows, k = stage.rows, stage.scores.shape[1]
        earlier = self.loadings[rows, :k]
        if k:
            newest = orthonormalise(stage.root * stage.scores[:, -1], earlier[:, :-1])
            self.loadings[rows, k - 1] = earlier[:, -1] = newest
        free = project_out(project_out(stage.residual * stage.root[:, None], earlier), earlier)
        return stage.root * combine(leading_mix(free @ free.mT), free), np.full(len(rows), np.inf)


def nipals(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
    """The rule of PLS on the deflated predictors."""
    return covariance_score(stage.residual, stage.lam[:, None]), np.full(len(stage.rows), np.inf)


def principal_components(batch: Batch, grid: int, ncomp: int) -> Path:
    """The path that ignores the responses."""
    path = Path.zeros(batch, grid, ncomp)
    k = np.arange(min(ncomp, batch.lam.shape[1]))
    path.vectors[:, :, k, 0, k] = 1.0
    path.loadings[:, :, k] = batch.y[:, None, :, : len(k)].mT
    path.deltas[:, :, k] = -batch.lam[:, None, k]
    return path
