"""The singular value decomposition, by the cheapest route that is accurate enough.

With Z = U diag(d) V', every method depends on the data only through d**2 and U'Y. A cross
product is the fast way there, but squares the condition number, so those routes decline (return
None) beyond a limit, or where the rows themselves show them to be wrong. The QR routes always
answer, and find the rank.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, qr

from contreg.core.rounding import EPS

_BEYOND_THE_LIMIT = 1e4  # how far past its limit of condition a kernel is still worth testing
_TIED = 1e-9  # the relative gap below which two eigenvalues are one
_UNSEEN = 1e-11  # the share of the responses below which an axis has nothing of them
_GRADED = 1e3  # ratio of column lengths beyond which a plain SVD loses the short columns' digits


@dataclass(frozen=True)
class Spectrum:
    """Principal axes of weighted predictors. V is `basis @ rotation`, left unmultiplied."""

    lam: np.ndarray  # (r,) squared singular values, positive and falling
    y: np.ndarray  # (q, r) the responses on the left singular vectors
    rotation: np.ndarray  # (p or n, r)
    basis: np.ndarray | None = None  # (p, n), for wide data
    left: np.ndarray | None = None  # (n, r) U, for wide data
    squared: bool = False  # whether it came from a cross product

    @property
    def rank(self) -> int:
        return len(self.lam)

    @property
    def largest(self) -> float:
        return float(self.lam[0]) if self.rank else 1.0

    @property
    def condition(self) -> float:
        return float(self.lam[0] / self.lam[-1]) if self.rank else 1.0

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        """Rows of centred predictors (m, p) as rows of U (m, r), before weighting."""
        rows = rows if self.basis is None else rows @ self.basis
        return rows @ self.rotation / np.sqrt(self.lam)

    def slopes(self, fits: np.ndarray) -> np.ndarray:
        """The slopes (..., p) whose fitted values have coordinates `fits` (..., r) on U."""
        slopes = times(fits / np.sqrt(self.lam), self.rotation.T)
        return slopes if self.basis is None else times(slopes, self.basis.T)

    def with_ties_broken(self) -> Spectrum:
        """Choose by a fixed rule what the decomposition leaves to rounding error.

        Any rotation of tied axes is as good, and so is either sign of an axis that the responses
        do not see. Methods near PCR depend on that choice, and must not depend on the route.
        """
        blocks = ambiguous_blocks(self.lam, self.y)
        if not blocks:
            return self
        lam, y, rotation = self.lam.copy(), self.y.copy(), self.rotation.copy()
        left = None if self.left is None else self.left.copy()
        p = len(rotation if self.basis is None else self.basis)
        probes = np.random.default_rng(0).normal(size=(max(map(len, blocks)), p))
        probes = probes if self.basis is None else probes @ self.basis
        for block in blocks:
            turn, upper = np.linalg.qr((probes[: len(block)] @ rotation[:, block]).T)
            turn *= np.where(np.diag(upper) < 0, -1.0, 1.0)
            lam[block] = lam[block].mean()
            for array in (y, rotation) if left is None else (y, rotation, left):
                array[:, block] = array[:, block] @ turn
        return replace(self, lam=lam, y=y, rotation=rotation, left=left)


def ambiguous_blocks(lam: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The sets of tied axes, and the single axes at right angles to all the responses (q, r)."""
    tied = lam[1:] > (1 - _TIED) * lam[:-1]
    squares = np.einsum("qr,qr->r", y, y)
    unseen = squares < _UNSEEN**2 * squares.sum()
    if not (tied.any() or unseen.any()):
        return []
    blocks = np.split(np.arange(len(lam)), np.flatnonzero(~tied) + 1)
    return [block for block in blocks if len(block) > 1 or unseen[block[0]]]


def times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` as one BLAS call, where NumPy would make one for each layer."""
    rows = stack.reshape(int(np.prod(stack.shape[:-1])), stack.shape[-1])
    return (rows @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])


def _eigen(matrix: np.ndarray, rank: int, floor: float, limit: float) -> tuple | None:
    lam, vectors = np.linalg.eigh(matrix)
    lam, vectors = lam[::-1][:rank], vectors[:, ::-1][:, :rank]
    if rank < 1 or lam[-1] * limit <= max(lam[0], floor):
        return None
    return lam, np.ascontiguousarray(vectors)


def from_gram(
    gram: np.ndarray, cross: np.ndarray, varies: np.ndarray, limit: float, floor: float = 0.0
) -> Spectrum | None:
    """From Z'WZ and Y'WZ. `floor` is the size of what was subtracted to form them."""
    found = _eigen(gram[np.ix_(varies, varies)], int(varies.sum()), floor, limit)
    if found is None:
        return None
    lam, rotation = found[0], np.zeros((len(gram), len(found[0])))
    rotation[varies] = found[1]
    return Spectrum(lam, cross @ rotation / np.sqrt(lam), rotation, squared=True)


def from_kernel(
    kernel: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    rank: int,
    limit: float,
    floor: float,
    exact_product: Callable[[np.ndarray], np.ndarray],
) -> Spectrum | None:
    """From ZZ', which should have this rank. The "slopes" are coefficients on the rows.

    `limit` bounds the worst case, but real spectra are often right to eight digits well
    beyond it. So there the answer is tested with `exact_product`, which multiplies
    a vector by Z' and then by Z.
    """
    root = np.sqrt(weights)[:, None]
    weighted = kernel * root * root.T if np.any(weights != 1) else kernel
    found = _eigen(weighted, rank, floor, limit * _BEYOND_THE_LIMIT)
    if found is None:
        return None
    lam, left = found
    rotation = left * root
    y = Y.T @ rotation
    rotation /= np.sqrt(lam)
    # The test misses the rounding of new rows' products, which can be ten times as large.
    is_sure = lam[-1] * limit > max(lam[0], floor)
    if not (is_sure or _overlap(rotation, exact_product) < 3e-8):
        return None
    return Spectrum(lam, y, rotation, None, left, squared=True)


def from_scores(scores: np.ndarray, Y: np.ndarray, rank: int) -> Spectrum | None:
    """From the cross product of weighted columns that fall in size and are nearly orthogonal.

    Each entry of such a matrix is accurate for its own size, and LAPACK, starting from its large
    end, tends to keep that. It takes half the time of an SVD, but promises nothing, so is tested.
    """
    found = _eigen(scores.T @ scores, rank, 0.0, 1 / EPS)
    if found is None:
        return None
    lam, rotation = found
    unit_scores = rotation / np.sqrt(lam)
    if not _overlap(unit_scores, lambda slopes: scores @ slopes @ scores) < 3e-7:
        return None
    return Spectrum(lam, Y.T @ scores @ unit_scores, rotation, squared=True)


def _overlap(vectors: np.ndarray, product: Callable[[np.ndarray], np.ndarray]) -> float:
    """How far they are from orthonormal under this product, judged by one combination of them."""
    mix = irregular(vectors.shape[1])
    return float(np.abs(product(vectors @ mix) @ vectors - mix).max())


def irregular(count: int) -> np.ndarray:
    """Coefficients of size 1 with no pattern that an error could share."""
    return np.sqrt(2) * np.cos(np.arange(count) ** 2)


def triangle(A: np.ndarray) -> np.ndarray:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(A, mode="r"))


def from_root(root: np.ndarray, y: np.ndarray, noise: np.ndarray) -> Spectrum:
    """From any R (m, p) with Z = QR for an orthonormal Q, and y = Y'Q (q, m).

    The rank is judged with each column measured against its own noise, so that a predictor is
    not lost merely because its unit is small.
    """
    varies = np.flatnonzero(noise * np.abs(root).sum(axis=0))
    columns, noise = root[:, varies], noise[varies]
    graded = len(varies) > 0 and noise.max() > _GRADED * noise.min()
    if graded:
        left, d, right = np.linalg.svd(columns / noise, full_matrices=False)
        rank = np.count_nonzero(d > 1)
        axes, d, turn = _jacobi_svd((right[:rank] * noise).T * d[:rank])
        left = left[:, :rank] @ turn
    else:
        left, d, right = np.linalg.svd(columns, full_matrices=False)
        keep = d > np.linalg.norm(right * noise, axis=1)
        left, d, axes = left[:, keep], d[keep], right[keep].T
    rotation = np.zeros((root.shape[1], len(d)))
    rotation[varies] = axes
    return Spectrum(d**2, y @ left, rotation)


def _jacobi_svd(A: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, d and V of a tall matrix, to full relative accuracy whatever its rows' sizes."""
    d, left, right, work, _, info = lapack.dgejsv(A, joba=2, jobu=0, jobv=0, jobr=0, jobt=1, jobp=0)
    if info:
        raise np.linalg.LinAlgError("The singular value decomposition did not converge.")
    return left, d * (work[0] / work[1]), right


def from_wide(
    Z: np.ndarray, Y: np.ndarray, weights: np.ndarray, noise: np.ndarray, max_rank: int
) -> Spectrum:
    """From wide predictors themselves, with one copy of them."""
    root = np.sqrt(weights)
    copy = np.multiply(Z.T, root, order="F")
    basis, upper = qr(copy, mode="economic", overwrite_a=True, check_finite=False)
    basis[~Z.any(axis=0)] = 0.0  # a constant predictor's slope is exactly zero
    rotation, d, left = np.linalg.svd(upper, full_matrices=False)
    real = d > noise.max()
    # An axis below the noise of the largest column may lie among columns that have less.
    doubtful = ~real & (d > EPS * max(Z.shape) * d[0])
    own_noise = np.linalg.norm((basis @ rotation[:, doubtful]).T * noise, axis=1)
    real[doubtful] = d[doubtful] > own_noise
    keep = np.flatnonzero(real)[:max_rank]
    left = np.ascontiguousarray(left[keep].T)
    return Spectrum(d[keep] ** 2, (Y.T * root) @ left, rotation[:, keep], basis, left)


def leading(Z: np.ndarray, Y: np.ndarray, weights: np.ndarray, count: int) -> Spectrum:
    """The first axes alone, from a few rounds of subspace iteration.

    They are orthonormal and have the stated variances, but nearly equal ones are mixed.
    """
    root = np.sqrt(weights)[:, None]
    axes = np.random.default_rng(0).normal(size=(Z.shape[1], count + 10))
    for _ in range(3):
        axes = np.linalg.qr(((np.linalg.qr(Z @ axes * root)[0] * root).T @ Z).T)[0]
    left, d, turn = np.linalg.svd(Z @ axes * root, full_matrices=False)
    keep = np.flatnonzero(d > EPS * max(Z.shape) * d[0])[:count]
    y = (Y * root).T @ left[:, keep]
    return Spectrum(d[keep] ** 2, y, axes @ turn[keep].T, left=left[:, keep])
