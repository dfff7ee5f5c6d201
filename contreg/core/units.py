"""The way between the data's units and those that the methods work in.

Centred rows X of the data are [Z, Q] in other coordinates: X = Z * x_scale + Q @ x_parts. So a
model on [Z, Q] is an ordinary linear equation in the data, whatever was projected out.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.projection import Basis, Projection


@dataclass(frozen=True, eq=False)
class Units:
    """What was subtracted from the predictors and the responses, and what was divided by."""

    projection: Projection
    basis: Basis
    x_mean: np.ndarray  # (p,) zero without an intercept
    y_mean: np.ndarray  # (q,)
    x_parts: np.ndarray  # (f, p) the centred predictors on Q
    y_parts: np.ndarray  # (f, q) the centred responses, less any offset, on Q
    x_scale: np.ndarray  # (p,)

    def convert(self, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Z (m, p) and Q (m, f) for rows of predictors (m, p) less `x_mean`."""
        Q, aside = self.basis.at(centred[:, self.projection.unshrunk]), self.projection.aside
        if not aside:
            return centred / self.x_scale, Q
        Z = (centred - Q @ self.x_parts) / self.x_scale
        Z[:, aside] = 0.0
        return Z, Q

    def changes(self, on_z: np.ndarray, on_q: np.ndarray | None = None) -> np.ndarray:
        """The constant and slopes (..., 1 + p) on centred rows, of coefficients on Z and Q.

        This is linear, so it also serves for directions and for the effects of noise.
        """
        changes = np.zeros((*on_z.shape[:-1], 1 + on_z.shape[-1]))
        slopes = np.divide(on_z, self.x_scale, out=changes[..., 1:])
        if on_q is None:
            on_q = np.zeros(len(self.x_parts))
        if self.projection.unshrunk:
            on_q = on_q - slopes @ self.x_parts.T
            slopes[..., self.projection.unshrunk] = on_q @ self.basis.slopes.T
        changes[..., 0] = on_q @ self.basis.constant
        return changes

    def coefficients(self, changes: np.ndarray) -> np.ndarray:
        """The inverse of `changes`: coefficients (..., p + f) on [Z, Q]."""
        on_z = changes[..., 1:] * self.x_scale
        on_z[..., self.projection.aside] = 0.0
        constant = self.basis.constant
        ones = constant / (constant @ constant) if constant.any() else constant  # on Q
        on_q = changes[..., 1:] @ self.x_parts.T + changes[..., :1] * ones
        return np.concatenate([on_z, on_q], axis=-1)

    @property
    def base(self) -> np.ndarray:
        """(q, 1 + p) the zero-factor model of the centred responses, laid out as `changes`."""
        base = self.changes(np.zeros((len(self.y_mean), len(self.x_mean))), self.y_parts.T)
        base[:, 1:][:, self.projection.offsets] = 1.0
        return base

    def uncentred(self, changes: np.ndarray) -> np.ndarray:
        """From `changes` to those of the intercept, if there is one, and of the slopes."""
        if not self.projection.intercept:
            return changes[..., 1:]
        params = changes.copy()
        params[..., 0] -= changes[..., 1:] @ self.x_mean
        return params

    def equation(self, on_z: np.ndarray, on_q: np.ndarray | None = None) -> np.ndarray:
        """The whole model (..., q, 1 + p) on centred rows, given what a method adds to the base."""
        equation = self.changes(on_z, on_q) + self.base
        equation[..., 0] += self.y_mean
        return equation

    def params(self, on_z: np.ndarray, on_q: np.ndarray | None = None) -> np.ndarray:
        """The same as an intercept, if there is one, and slopes: (..., q, terms)."""
        return self.uncentred(self.equation(on_z, on_q))
