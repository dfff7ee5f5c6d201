"""The exact Jacobian of PLS with several responses, by carrying derivatives through its steps.

Differences would take two fits for each of the S = q r coordinates of the responses. Here one
pass serves them all: each vector v (r,) is accompanied by its derivatives dv (S, r).

Both forms take the top right singular vector w of G = Y A P B, and the score sqrt(lam) w. P
projects out the earlier scores in NIPALS, where A = 1 and B = sqrt(lam), and the earlier loadings
in SIMPLS, where A = sqrt(lam) and B = 1.
"""

from __future__ import annotations

import numpy as np

_DISTINCT = 1e-9  # the relative size, and gap to the next, that a singular value needs


class _Span:
    """A growing orthonormal set, with the derivatives of its vectors."""

    def __init__(self, most: int, moves: int, r: int) -> None:
        self._vectors, self._changes, self._count = (
            np.empty((most, r)),
            np.empty((most, moves, r)),
            0,
        )

    @property
    def vectors(self) -> np.ndarray:
        """(k, r)"""
        return self._vectors[: self._count]

    @property
    def changes(self) -> np.ndarray:
        """(k, S, r)"""
        return self._changes[: self._count]

    def project_out(self, x: np.ndarray) -> np.ndarray:
        for _ in range(2):  # the first time may cancel nearly everything
            x = x - (x @ self.vectors.T) @ self.vectors
        return x

    def change_of_projection(self, x: np.ndarray) -> np.ndarray:
        """(S, r) the derivative of `project_out` at a fixed x (r,)."""
        return (
            -np.tensordot(self.vectors @ x, self.changes, 1) - (self.changes @ x).T @ self.vectors
        )

    def add(self, x: np.ndarray, dx: np.ndarray) -> None:
        rest = self.project_out(x)
        length = np.linalg.norm(rest)
        unit, change = rest / length, (self.project_out(dx) + self.change_of_projection(x)) / length
        self._vectors[self._count] = unit
        self._changes[self._count] = change - np.outer(change @ unit, unit)
        self._count += 1


def pls_jacobian(lam: np.ndarray, y: np.ndarray, ncomp: int, simpls: bool) -> np.ndarray | None:
    """Laid out as `jacobian.jacobian`, for responses y (q, r). None if a factor is not unique."""
    (q, r), y, root = y.shape, y / np.linalg.norm(y), np.sqrt(lam / lam[0])
    scores = _Span(ncomp, q * r, r)
    projected = _Span(ncomp, q * r, r) if simpls else scores
    A, B = (root, np.ones(r)) if simpls else (np.ones(r), root)
    for _ in range(ncomp):
        APB = projected.project_out(np.diag(A)) * B
        G = y @ APB
        left, d, right = np.linalg.svd(G)
        d = np.append(d, np.zeros(r + 1 - len(d)))
        if d[0] < _DISTINCT or d[0] - d[1] < _DISTINCT * d[0]:
            return None
        mix, w = left[:, 0], right[0]
        # Move s raises response s // r on axis s % r.
        dG_w = np.kron(np.eye(q), (APB @ w)[:, None])
        dG_w += projected.change_of_projection(B * w) @ (y * A).T
        mix_dG = np.kron(mix[:, None], APB) + projected.change_of_projection(mix @ y * A) * B
        # An eigenvector of G'G moves along each other one, in inverse proportion to their gap.
        dw = (d[0] * mix_dG + dG_w @ G) @ (right[1:].T / (d[0] ** 2 - d[1:r] ** 2) @ right[1:])
        scores.add(root * w, root * dw)
        if simpls:
            projected.add(root * scores.vectors[-1], root * scores.changes[-1])

    # The fitted values are y T'T, whose derivative has a part from each of the three.
    T, dT = scores.vectors, scores.changes.reshape(ncomp, -1)
    jacobian = (y @ T.T @ dT).reshape(q, q * r, r)
    for j, along in enumerate(np.tensordot(y, scores.changes, (1, 2))):
        jacobian[j] += along.T @ T
        jacobian[j, j * r : (j + 1) * r] += T.T @ T
    return jacobian.reshape(q, q, r, r)
