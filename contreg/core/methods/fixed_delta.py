"""Continuum regression with one ridge constant for every factor. One factor is LSRR."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import factors, grids
from contreg.core.methods.resolvent import INFINITE_DELTA, Resolvent
from contreg.core.parameter import DELTA, ETA, Parameter, delta_of
from contreg.core.problem import Problem

# Stands for the limit delta -> -lam[0] from below, in units of lam[0].
_POLE = -(1 + 1e-11)


@dataclass(frozen=True, eq=False)
class FixedDelta(Method):
    """`values` are deltas: zero or more, or at most minus the largest eigenvalue."""

    deflate: bool = False

    parameters: ClassVar[tuple[Parameter, ...]] = (DELTA, ETA)
    on_the_continuum: ClassVar[bool] = True

    @property
    def title(self) -> str:
        form = ", deflated form" if self.deflate else ""
        return f"Continuum regression (fixed delta{form})"

    @property
    def deflates(self) -> bool:
        return self.deflate

    def path(self, batch: Batch, ncomp: int) -> Path:
        top = factors.largest(batch)
        zero = np.abs(self.values) <= 1e-60 * top.min()
        others = self.values[~zero]

        def rule(stage: factors.Stage) -> tuple[np.ndarray, np.ndarray]:
            delta = stage.values / top[stage.rows // len(others)]
            held = np.where(delta < 0, np.minimum(delta, _POLE), delta)
            held = np.clip(held, -INFINITE_DELTA, INFINITE_DELTA)
            return stage.root * Resolvent.of(stage, self.deflate).solve(held).w, delta

        parts = [
            (mask, factors.extract(batch, self.values[mask], ncomp, choose))
            for mask, choose in [(zero, factors.least_squares), (~zero, rule)]
            if mask.any()
        ]
        return Path.merge(batch, ncomp, parts)

    def default_grid(self, problem: Problem) -> np.ndarray:
        spectrum = problem.rough_spectrum
        beyond_pls = delta_of(np.linspace(0.5, 1, 11), spectrum.largest)
        return np.concatenate([grids.deltas(spectrum), beyond_pls])

    @property
    def has_fixed_filters(self) -> bool:
        return True

    @property
    def held_delta(self) -> float:
        return float(self.values[0])

    @property
    def is_least_squares(self) -> bool:
        return not self.values.any()

    def is_linear(self, q: int) -> bool:
        return q == 1 and self.is_least_squares

    def max_ncomp(self, q: int) -> float:
        return q if q > 1 and self.is_least_squares else np.inf

    def special_case(self, q: int) -> str:
        least_squares = "least squares" if q == 1 else "reduced rank regression"
        names = {0.0: least_squares, np.inf: "partial least squares"}
        return names.get(abs(float(self.values[0])), "")


@dataclass(frozen=True, eq=False)
class LeastSquaresRidge(FixedDelta):
    """The first factor alone: ridge regression, stretched to fit by least squares."""

    @property
    def title(self) -> str:
        return "Least squares ridge regression"

    def max_ncomp(self, q: int) -> float:
        return 1
