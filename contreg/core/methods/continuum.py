"""Continuum regression at fixed gamma, for one response or jointly for several.

Each direction maximises |Y'Zc|^2 (c'Sc)^(gamma - 1). Gamma decides how it is found.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import factors, grids
from contreg.core.methods.above_pls import AbovePLS
from contreg.core.methods.below_pls import BelowPLS
from contreg.core.methods.resolvent import INFINITE_DELTA, Resolvent
from contreg.core.problem import Problem
from contreg.core.refit import krylov
from contreg.core.refit.job import Block, Job

# Beyond these, a gamma differs from its limit by less than rounding error can show.
_NEARLY_ZERO, _NEARLY_INFINITE = 1e-40, 1e12


@dataclass(frozen=True, eq=False)
class Continuum(Method):
    """Stone and Brooks's method; `values` are gammas in [0, inf]."""

    deflate: bool = False

    @property
    def title(self) -> str:
        return "Continuum regression" + (" (deflated form)" if self.deflate else "")

    @property
    def deflates(self) -> bool:
        return self.deflate

    def path(self, batch: Batch, ncomp: int) -> Path:
        edges = [_NEARLY_ZERO, 1.0, np.nextafter(1.0, 2.0), _NEARLY_INFINITE]
        kinds = np.digitize(self.values, edges)
        with np.errstate(all="ignore"):  # the searches step on poles, and recover
            parts = [
                (kinds == kind, self._part(kind, self.values[kinds == kind], batch, ncomp))
                for kind in sorted(set(kinds))
            ]
        return Path.merge(batch, ncomp, parts)

    def _part(self, kind: int, gammas: np.ndarray, batch: Batch, ncomp: int) -> Path:
        rule: factors.Rule
        match kind:
            case 0:
                rule = factors.least_squares
            case 1:
                rule = BelowPLS(batch, gammas, self.deflate)
            case 2:
                rule = self._pls
            case 3:
                rule = AbovePLS(len(batch.lam) * len(gammas), ncomp, self.deflate)
            case _:
                return factors.principal_components(batch, len(gammas), ncomp)
        return factors.extract(batch, gammas, ncomp, rule)

    def _pls(self, stage: factors.Stage) -> tuple[np.ndarray, np.ndarray]:
        infinite = np.full(len(stage.rows), np.inf)
        if self.deflate or stage.residual.shape[1] == 1:
            return factors.covariance_score(stage.residual, stage.lam[:, None]), infinite
        simpls = Resolvent.of(stage, deflate=False).solve(np.minimum(infinite, INFINITE_DELTA))
        return stage.root * simpls.w, infinite

    def shortcut(self, job: Job) -> Iterator[Block]:
        if self.values.tolist() == [1.0]:
            yield from krylov.refit(job, simpls=not self.deflate)

    def quick_factors(self, problem: Problem, ncomp: int) -> tuple[np.ndarray, np.ndarray] | None:
        if self.values.tolist() != [1.0]:
            return None
        return krylov.factors(problem, ncomp, simpls=not self.deflate)

    def default_grid(self, problem: Problem) -> np.ndarray:
        return grids.gammas(problem.rough_spectrum)

    def dense_grid(self, problem: Problem) -> np.ndarray:
        lowest = grids.gammas(problem.rough_spectrum)[1] / 10
        return np.concatenate(
            [[0], np.geomspace(lowest, 1, 141), np.logspace(0.05, 2, 40), [np.inf]]
        )

    @property
    def has_fixed_filters(self) -> bool:
        return bool(np.all(self.values == 1))

    def is_linear(self, q: int) -> bool:
        return bool(np.all(np.isinf(self.values) | ((self.values == 0) & (q == 1))))

    def max_ncomp(self, q: int) -> float:
        return q if q > 1 and not self.values.any() else np.inf

    def first_guess(self) -> int:
        # Principal components are cheap, and a late one can matter after a long plateau.
        return 50 if np.isinf(self.values).all() else super().first_guess()

    def gamma(self, delta: float, variance: float) -> float:
        return float(self.values[0])

    def special_case(self, q: int) -> str:
        pls = "" if q == 1 else ", NIPALS" if self.deflate else ", SIMPLS"
        return {
            0.0: "least squares" if q == 1 else "reduced rank regression",
            1.0: "partial least squares" + pls,
            np.inf: "principal components regression",
        }.get(float(self.values[0]), "")
