"""How noise in the responses moves a linearised fit's parameters and predictions.

The noise is a sum of independent sources of unit size. Each has an *effect* on a response's
coordinates: the f on the projected terms, then the r fitted values on the principal axes. A
covariance is then a cross product of effects, whatever the sources are.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from contreg.core.problem import Problem
from contreg.core.spectrum import triangle


@dataclass(frozen=True, eq=False)
class Variability(ABC):
    problem: Problem
    jacobian: np.ndarray  # see `jacobian.jacobian`
    dof: np.ndarray  # (q,) the degrees of freedom of the noise's estimate

    @abstractmethod
    def effects(self, response: int) -> np.ndarray:
        """(sources, f + r), with the same sources for every response."""

    def _root(self, response: int) -> np.ndarray:
        """Effects with the same cross product, and at most f + r rows."""
        effects = self.effects(response)
        return triangle(effects) if len(effects) > effects.shape[1] else effects

    def is_blind_to(self, directions: np.ndarray) -> np.ndarray:
        """(k,) whether the noise along each of these directions (k, f + r) is unknown."""
        return np.zeros(len(directions), bool)

    def on_centred_rows(self, effects: np.ndarray) -> np.ndarray:
        """From effects to those (sources, 1 + p) on the constant and the slopes."""
        problem, (on_q, on_axes) = self.problem, np.hsplit(effects, [self.problem.projected])
        return problem.units.changes(problem.spectrum.slopes(on_axes), on_q)

    def _on_params(self, effects: np.ndarray) -> np.ndarray:
        return self.problem.units.uncentred(self.on_centred_rows(effects))

    @cached_property
    def _roots(self) -> list[np.ndarray]:
        return [self._root(response) for response in range(self.problem.q)]

    def root(self, response: int) -> np.ndarray:
        """Effects whose cross product is the covariance of a response's coordinates."""
        return self._roots[response]

    @cached_property
    def std_errors(self) -> np.ndarray:
        """(terms, q) in the data's units."""
        return np.column_stack([np.linalg.norm(self._on_params(r), axis=0) for r in self._roots])

    def variances(self, coordinates: np.ndarray) -> np.ndarray:
        """(m, q) of the predictions for rows with these coordinates (m, f + r)."""
        return np.column_stack([np.sum((coordinates @ r.T) ** 2, axis=1) for r in self._roots])

    def limits(self, estimate: np.ndarray, level: float) -> np.ndarray:
        """(2, terms, q)"""
        return around(estimate, self.std_errors, level, self.dof)

    def covariance(self) -> np.ndarray:
        """(q terms, q terms) of the parameters, one response after another."""
        effects = np.hstack([self._on_params(self.effects(j)) for j in range(self.problem.q)])
        return effects.T @ effects


@dataclass(frozen=True, eq=False)
class Independent(Variability):
    """Rows are independent, and one of weight w has noise of covariance `noise` / w."""

    noise: np.ndarray  # (q, q)

    @cached_property
    def _noise_root(self) -> np.ndarray:
        return _square_root(self.noise)

    def effects(self, response: int) -> np.ndarray:
        own = self._noise_root[:, [response]]
        joint = len(self.jacobian) > 1
        on_axes = self._joint_effects(response) if joint else np.kron(own, self.jacobian[0, 0])
        return block_diag(np.kron(own, np.eye(self.problem.projected)), on_axes)

    def _joint_effects(self, response: int) -> np.ndarray:
        """(q r, r) on the axes."""
        jacobian = self.jacobian[response]
        return np.tensordot(self._noise_root, jacobian, 1).reshape(-1, jacobian.shape[2])

    def root(self, response: int) -> np.ndarray:
        size = np.sqrt(self.noise[response, response])
        if len(self.jacobian) == 1:  # each response is fitted by itself, with its own noise
            on_axes = size * self.jacobian[0, 0]
        else:
            effects = self._joint_effects(response)
            on_axes = _square_root(effects.T @ effects)
        return block_diag(size * np.eye(self.problem.projected), on_axes)


def _square_root(covariance: np.ndarray) -> np.ndarray:
    """An R whose R'R is this matrix, whatever its rank and the units of its variables."""
    size = np.sqrt(np.diag(covariance))
    unit = np.where(size > 0, size, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(unit, unit))
    return (vectors * np.sqrt(np.maximum(values, 0))).T * size


@dataclass(frozen=True, eq=False)
class Sandwich(Variability):
    """The sources are observed errors, such as each group's, so their sizes may differ."""

    sources: np.ndarray  # (sources, q, f + r) their coordinates, before the fit acts on them
    blind: np.ndarray  # (directions, f + r) along which the errors cannot show the noise

    def effects(self, response: int) -> np.ndarray:
        on_q, on_axes = np.split(self.sources, [self.problem.projected], axis=2)
        if len(self.jacobian) == 1:
            moved = on_axes[:, response] @ self.jacobian[0, 0]
        else:
            moved = np.tensordot(on_axes, self.jacobian[response], 2)
        return np.hstack([on_q[:, response], moved])

    def is_blind_to(self, directions: np.ndarray) -> np.ndarray:
        unseen = np.linalg.norm(directions @ self.blind.T, axis=1)
        return unseen > 1e-6 * np.linalg.norm(directions, axis=1)

    def variances(self, coordinates: np.ndarray) -> np.ndarray:
        """NaN for a row that depends on a blind direction."""
        found = super().variances(coordinates)
        return np.where(self.is_blind_to(coordinates)[:, None], np.nan, found)

    @cached_property
    def std_errors(self) -> np.ndarray:
        """NaN for a parameter that depends on a blind direction."""
        errors = super().std_errors
        if len(self.blind):
            every = np.linalg.norm(self._on_params(np.eye(self.blind.shape[1])), axis=0)
            errors[np.linalg.norm(self._on_params(self.blind), axis=0) > 1e-6 * every] = np.nan
        return errors


def around(
    centre: np.ndarray, std_errors: np.ndarray, level: float, dof: np.ndarray | float
) -> np.ndarray:
    """The lower and upper limits (2, ...) of Student's interval."""
    from scipy.special import stdtrit

    half = stdtrit(dof, (1 + level) / 2) * std_errors
    return np.stack([centre - half, centre + half])


def including(limits: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """The limits (2, ...), stretched where they leave out the estimate."""
    return np.stack([np.minimum(limits[0], estimate), np.maximum(limits[1], estimate)])
