"""What a method is: an object that turns a batch of reduced problems into paths of fits."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from contreg.core.parameter import GAMMA, Parameter
from contreg.core.problem import Problem


@dataclass(frozen=True)
class Batch:
    """B regression problems on their principal axes. Lower ranks are padded with zeros."""

    lam: np.ndarray  # (B, r) eigenvalues of Z'WZ, falling
    y: np.ndarray  # (B, q, r) responses on the left singular vectors, in units of `y_unit`
    y_unit: np.ndarray  # (B, q)
    squares: np.ndarray  # (B,) total sum of squares of the responses, in those units
    divisor: np.ndarray  # (B,) the n - 1 of a variance
    negligible: np.ndarray | float = 0.0  # (B,) a change in the fitted values that is of no account

    @classmethod
    def of(cls, problem: Problem, y: np.ndarray | None = None, rough: bool = False) -> Batch:
        """The problem itself, or its predictors with each of other responses y (B, q, r)."""
        spectrum, unit = problem.rough_spectrum if rough else problem.spectrum, problem.y_unit
        y = spectrum.y[None] if y is None else y
        squares = problem.y_squares - np.vecdot(spectrum.y, spectrum.y) + np.vecdot(y, y)
        lam, units = np.tile(spectrum.lam, (len(y), 1)), np.tile(unit, (len(y), 1))
        divisor = np.full(len(y), problem.tally.divisor)
        return cls(lam, y / unit[:, None], units, squares @ unit**-2, divisor)


@dataclass(frozen=True)
class Path:
    """Fits with 1 ... K factors. Factor k adds `loadings[k] * vectors[k]` to the fitted values."""

    vectors: np.ndarray  # (B, G, K, 1, r) unit scores; (B, G, 1, q, r) for ridge
    loadings: np.ndarray  # (B, G, K, q)
    deltas: np.ndarray  # (B, G, K) each factor's ridge constant, NaN if it has none

    def fitted(self) -> np.ndarray:
        """Fitted values (B, G, q, r) with all K factors."""
        return np.sum(self.vectors * self.loadings[..., None], axis=2)

    @classmethod
    def zeros(cls, batch: Batch, grid: int, ncomp: int) -> Path:
        count, q, r = batch.y.shape
        shape = (count, grid, ncomp)
        return cls(np.zeros((*shape, 1, r)), np.zeros((*shape, q)), np.full(shape, np.nan))

    @classmethod
    def merge(cls, batch: Batch, ncomp: int, parts: Sequence[tuple[np.ndarray, Path]]) -> Path:
        """Join paths for parts of a grid, each given with its mask on that grid."""
        if len(parts) == 1:
            return parts[0][1]
        whole = cls.zeros(batch, len(parts[0][0]), ncomp)
        for mask, part in parts:
            whole.vectors[:, mask] = part.vectors
            whole.loadings[:, mask] = part.loadings
            whole.deltas[:, mask] = part.deltas
        return whole


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A method, with the grid of values that its parameter takes."""

    values: np.ndarray  # (G,)

    # The ways to set it. `values` are in terms of the first.
    parameters: ClassVar[tuple[Parameter, ...]] = (GAMMA,)
    on_the_continuum: ClassVar[bool] = False  # whether gamma and delta are two ways to set it
    # Values of `select` that need no folds: those that estimate the error at each value of the
    # grid, and those that give a value outright.
    own_rules: ClassVar[tuple[str, ...]] = ()
    own_formulas: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def path(self, batch: Batch, ncomp: int) -> Path:
        """Fit every problem at every value. Factors past a problem's rank add nothing."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The method's name."""

    def fits(self, batch: Batch, ncomp: int) -> Path:
        """The `path` in the responses' own units."""
        path = self.path(batch, ncomp)
        return replace(path, loadings=path.loadings * batch.y_unit[:, None, None])

    @property
    def parameter(self) -> Parameter:
        return self.parameters[0]

    def at(self, values: Sequence[float] | np.ndarray) -> Method:
        """The same method on another grid."""
        return replace(self, values=np.asarray(values, dtype=float))

    def default_grid(self, problem: Problem) -> np.ndarray:
        """Values to try when the user names none."""
        return self.values

    def default_search(self, problem: Problem) -> Method:
        """The method as it is searched when the user names no values."""
        return self.at(self.default_grid(problem))

    def dense_grid(self, problem: Problem) -> np.ndarray:
        """Values at which to draw the coefficients."""
        return self.default_grid(problem)

    def own_errors(self, rule: str, problem: Problem) -> np.ndarray:
        """(G,) the mean squared errors that one of `own_rules` estimates."""
        raise ValueError(f"{rule.upper()} is for ridge only, and this is {self.title.lower()}.")

    def own_value(self, formula: str, problem: Problem) -> float:
        """The value that one of `own_formulas` gives."""
        raise ValueError(f"{formula.upper()} is for ridge only, and this is {self.title.lower()}.")

    def factors(self, path: Path, lam: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unit scores (K, r) and loadings (K, q) by which a single fit is described."""
        scores = path.vectors[0, 0, :, 0]
        used = scores[scores.any(axis=1)]
        if len(used) < len(scores):
            # Once the responses are used up, go on with the principal components of what is left.
            free = np.linalg.qr(used.T, mode="complete")[0][:, len(used) :]
            components = np.linalg.svd(free.T * np.sqrt(lam), full_matrices=False)[0]
            scores = np.vstack([used, (free @ components[:, : len(scores) - len(used)]).T])
        return scores, path.loadings[0, 0]

    @property
    def deflates(self) -> bool:
        """Whether the unit norm is on the weights of the deflated predictors."""
        return False

    @property
    def is_pls(self) -> bool:
        """Whether the whole grid is PLS, which needs no decomposition."""
        return False

    @property
    def can_jump(self) -> bool:
        """Whether the fit can change abruptly as the parameter moves."""
        return False

    def is_linear(self, q: int) -> bool:
        """Whether the fit is linear in the q responses, at every value of the grid."""
        return False

    @property
    def has_fixed_filters(self) -> bool:
        """Whether one response's scores span g_1(lam) y ... g_K(lam) y for g that ignore y."""
        return False

    def max_ncomp(self, q: int) -> float:
        """How many factors exist, whatever the rank."""
        return np.inf

    @property
    def is_least_squares(self) -> bool:
        """Whether the whole grid is least squares, once it has a factor for each response."""
        return False

    def first_guess(self, q: int) -> int:
        """How many factors to try before seeing whether the error is still falling."""
        # Even least squares takes a factor for each response.
        return 9 + min(q, 21) if len(self.values) > 1 else 20

    @property
    def held_delta(self) -> float | None:
        """The ridge constant that a single fit holds fixed, if it holds one."""
        return None

    def gamma(self, delta: float, variance: float) -> float:
        """The gamma of a single fit whose first factor has this delta and this c'Sc/c'c."""
        if np.isinf(delta):
            return 1.0
        total = delta + variance
        return np.inf if abs(total) <= 1e-9 * variance else delta / total

    def special_case(self, q: int) -> str:
        """The better-known name of a single fit, if it has one."""
        return ""
