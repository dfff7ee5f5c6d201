"""Summaries of rows that add up, from which a model is fitted, chosen and summarised.

Fits and their held-out squared errors depend on a fold only through its weight, its mean and its
cross products. A few artificial rows with the same three can therefore stand in for it, and every
route and report runs on those as it would on the data. `standins` makes their problem.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, helmert, lapack

from contreg.core.problem import REPORTED_CONDITION, Weighing
from contreg.core.spectrum import triangle

_CHEAP_QR = 1_000_000  # rows times columns squared, up to which a QR takes under a millisecond


@dataclass(frozen=True, eq=False)
class Digest:
    """Some rows of [X, Y], reduced to a size that does not depend on their number.

    Their mean is held in two parts, so that a large one costs no digits when digests are merged.
    """

    weighing: Weighing
    origin: np.ndarray  # (p + q,) values of the rows themselves, so that constants cancel exactly
    shift: np.ndarray  # (p + q,) the mean less the origin
    root: np.ndarray  # (at most p + q, p + q) R'R is the weighted scatter about the mean

    @classmethod
    def by_fold(
        cls, X: np.ndarray, Y: np.ndarray, weights: np.ndarray, folds: np.ndarray
    ) -> dict[int, Digest]:
        """The digest of each fold that occurs among the labels (n,)."""
        order, p = np.argsort(folds, kind="stable"), X.shape[1]
        block = np.empty((len(X), 1 + p + Y.shape[1]), order="F")
        if X.flags.f_contiguous:  # much faster than indexing
            np.take(X.T, order, axis=1, out=block.T[1 : 1 + p], mode="clip")
        else:
            block[:, 1 : 1 + p] = X[order]
        block[:, 1 + p :] = Y[order]
        sizes = np.bincount(folds)
        ends, weights, digests = sizes.cumsum(), weights[order], {}
        guide = None  # the triangle of a fold whose cross product would have cost digits
        for fold in np.flatnonzero(sizes).tolist():
            rows = slice(ends[fold] - sizes[fold], ends[fold])
            own, weighing = block[rows], Weighing.of(weights[rows])
            origin = np.sort(own[[0, len(own) // 2, -1], 1:], axis=0)[1]
            own[:, 0] = 1.0
            own[:, 1:] -= origin
            if not weighing.lightest == weighing.heaviest == 1:
                own *= np.sqrt(weights[rows])[:, None]
            root = _by_cholesky(own) if guide is None else _by_guide(own, guide)
            if root is None:
                root = guide = triangle(own)
            digests[fold] = cls._of_root(root, origin, weighing)
        return digests

    @classmethod
    def _of_root(cls, root: np.ndarray, origin: np.ndarray, weighing: Weighing) -> Digest:
        """From the triangle of the weighted [1, X, Y], whose first row takes up the means."""
        return cls(weighing, origin, root[0, 1:] / root[0, 0], root[1:, 1:])

    @classmethod
    def merged(cls, digests: Sequence[Digest]) -> Digest:
        """The digest of all their rows."""
        if len(digests) == 1:
            return digests[0]
        origin = max(digests, key=lambda digest: digest.weighing.mass).origin
        means = np.array([np.append(1.0, digest.mean_less(origin)) for digest in digests])
        means *= np.sqrt([digest.weighing.mass for digest in digests])[:, None]
        scatter = np.vstack([digest.root for digest in digests])
        block = np.vstack([means, np.column_stack([np.zeros(len(scatter)), scatter])])
        return cls._of_root(root_of(block), origin, Weighing.merged([d.weighing for d in digests]))

    def mean_less(self, point: np.ndarray) -> np.ndarray:
        return (self.origin - point) + self.shift

    def stand_ins(self, point: np.ndarray, spare: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Rows of [X, Y] less a point, and their weights, that have this digest.

        They are as many as the rows were, up to one more than the columns and `spare`.
        """
        count = min(self.weighing.count, len(point) + 1 + spare)
        weight = self.weighing.mass / count
        # Helmert's contrasts are orthonormal and sum to zero, so they keep both mean and scatter.
        deviations = helmert(count)[: len(self.root)].T @ self.root / np.sqrt(weight)
        return self.mean_less(point) + deviations, np.full(count, weight)


def root_of(A: np.ndarray) -> np.ndarray:
    """An upper triangle R with R'R = A'A, accurate for each column's own size."""
    root = _by_cholesky(A)
    return triangle(A) if root is None else root


def _by_guide(A: np.ndarray, guide: np.ndarray) -> np.ndarray | None:
    """The same for nearly collinear [1, X, Y], made orthogonal by the triangle of similar rows."""
    if len(guide) < A.shape[1] or not np.diag(guide).all():
        return None
    some = A[:: 1 + len(A) // 100]  # their mean, as the guide's is about another origin
    guide = np.vstack([guide[0, 0] * (some[:, 0] @ some) / (some[:, 0] @ some[:, 0]), guide[1:]])
    root = _by_cholesky(blas.dtrsm(1.0, guide, A, side=1))
    if root is None:
        return None
    # The rows were not so similar if the product cancels, and its rounding would then count.
    product, terms = root @ guide, np.abs(root) @ np.abs(guide)
    is_sure = np.all(np.linalg.norm(terms, axis=0) <= 30 * np.linalg.norm(product, axis=0))
    return product if is_sure else None


def _by_cholesky(A: np.ndarray) -> np.ndarray | None:
    """The same in a quarter of the time of a QR. None if that would cost digits, or gain little."""
    if len(A) < A.shape[1] or len(A) * A.shape[1] ** 2 <= _CHEAP_QR:
        return None
    with np.errstate(all="ignore"):  # sizes that overflow are reported later, with their column
        gram = A.T @ A
        lengths = np.sqrt(np.diag(gram))
        varies = lengths != 0
        scaled = gram[np.ix_(varies, varies)] / np.outer(lengths[varies], lengths[varies])
    if not varies.any() or not np.isfinite(scaled).all() or A[:, ~varies].any():
        return None
    upper, failed = lapack.dpotrf(scaled)
    if failed or lapack.dpocon(upper, np.linalg.norm(scaled, 1))[0] * REPORTED_CONDITION < 1:
        return None
    root = np.zeros((len(upper), A.shape[1]))
    root[:, varies] = upper * lengths[varies]
    return root
