"""Continuum regression at fixed gamma, for one response or jointly for several.

Each direction maximises |Y'Zc|^2 (c'Sc)^(gamma - 1). Gamma decides how it is found.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise
from typing import ClassVar

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import factors, grids, rediagonalised
from contreg.core.methods.above_pls import AbovePLS, above_pls
from contreg.core.methods.below_pls import BelowPLS
from contreg.core.methods.fixed_delta import FixedDelta
from contreg.core.problem import Problem
from contreg.core.threads import in_threads

# Beyond these, a gamma differs from its limit by less than rounding error can show.
_NEARLY_ZERO, _NEARLY_INFINITE = 1e-40, 1e12
_WORTH_THREADS = 100_000  # elements; on fewer, threads mostly wait for the interpreter's lock
_WIDEST_GAP = 4.0  # the ratio of deltas that the default search may leave unexplored


class Stretch(Enum):
    """The parts of the continuum, each with its own way to a factor. The slowest are first."""

    ABOVE_PLS = auto()
    BELOW_PLS = auto()
    LEAST_SQUARES = auto()
    PLS = auto()
    PCR = auto()
    HELD_DELTA = auto()


@dataclass(frozen=True, eq=False)
class Continuum(Method):
    """Stone and Brooks's method; `values` are gammas in [0, inf].

    As gamma rises, the first factor can jump over a range of deltas, which may hold the best fit.
    The default search covers that range by holding delta fixed. Such a fit is listed under the
    gamma at which its first factor is stationary, and `held` maps that gamma to its delta.
    """

    deflate: bool = False
    held: Mapping[float, float] = field(default_factory=dict)

    on_the_continuum: ClassVar[bool] = True

    @property
    def title(self) -> str:
        return "Continuum regression" + (" (deflated form)" if self.deflate else "")

    @property
    def deflates(self) -> bool:
        return self.deflate

    def _stretch(self, gamma: float) -> Stretch:
        if gamma in self.held:
            return Stretch.HELD_DELTA
        if gamma < _NEARLY_ZERO:
            return Stretch.LEAST_SQUARES
        if gamma >= _NEARLY_INFINITE:
            return Stretch.PCR
        if gamma == 1:
            return Stretch.PLS
        return Stretch.BELOW_PLS if gamma < 1 else Stretch.ABOVE_PLS

    def path(self, batch: Batch, ncomp: int) -> Path:
        stretches = [self._stretch(gamma) for gamma in self.values.tolist()]

        def part(stretch: Stretch) -> tuple[np.ndarray, Path]:
            mask = np.array([own is stretch for own in stretches])
            with np.errstate(all="ignore"):  # the searches step on poles, and recover
                return mask, self._part(stretch, self.values[mask], batch, ncomp)

        # The two searches take about equally long, and each gets a thread if its arrays are large.
        in_turn = sorted(set(stretches), key=lambda stretch: stretch.value)
        each = in_threads if batch.y.size * len(stretches) > _WORTH_THREADS else map
        return Path.merge(batch, ncomp, list(each(part, in_turn)))

    def _part(self, stretch: Stretch, gammas: np.ndarray, batch: Batch, ncomp: int) -> Path:
        rule: factors.Rule
        match stretch:
            case Stretch.LEAST_SQUARES:
                rule = factors.least_squares
            case Stretch.BELOW_PLS | Stretch.ABOVE_PLS if rediagonalised.pays(batch):
                rule = rediagonalised.rediagonalised(_first_factor, self.deflate)
            case Stretch.BELOW_PLS:
                lam = batch.lam / factors.largest(batch)[:, None]
                rule = BelowPLS(lam, gammas, len(gammas), self.deflate)
            case Stretch.PLS if self.deflate or batch.y.shape[1] == 1:
                rule = factors.nipals
            case Stretch.PLS:
                rule = factors.Simpls(len(batch.lam) * len(gammas), ncomp, batch.lam.shape[1])
            case Stretch.ABOVE_PLS:
                rule = AbovePLS(len(batch.lam) * len(gammas), ncomp, self.deflate)
            case Stretch.PCR:
                return factors.principal_components(batch, len(gammas), ncomp)
            case Stretch.HELD_DELTA:
                deltas = np.array([self.held[gamma] for gamma in gammas.tolist()])
                return FixedDelta(deltas, self.deflate).path(batch, ncomp)
        return factors.extract(batch, gammas, ncomp, rule)

    def default_grid(self, problem: Problem) -> np.ndarray:
        return grids.gammas(problem)

    def default_search(self, problem: Problem) -> Method:
        gammas = self.default_grid(problem)
        held = self._skipped_deltas(problem, gammas[(gammas > 0) & (gammas < 1)])
        return replace(self, values=np.union1d(gammas, list(held)), held=held)

    def _skipped_deltas(self, problem: Problem, gammas: np.ndarray) -> dict[float, float]:
        """Deltas that fill the wide gaps between those of the first factor, by their gammas."""
        spectrum = problem.rough_spectrum
        if not spectrum.y.any():
            return {}
        batch = Batch.of(problem, rough=True)
        reached = Continuum(gammas).path(batch, 1).deltas[0, :, 0]
        deltas: list[float] = []
        for low, high in pairwise(reached):
            steps = int(np.ceil(np.log(high / low) / np.log(_WIDEST_GAP)))
            deltas += np.geomspace(low, high, max(steps, 1) + 1)[1:-1].tolist()
        if not deltas:
            return {}
        scores = FixedDelta(np.array(deltas)).path(batch, 1).vectors[0, :, 0, 0]
        variances = 1 / (scores**2 @ (1 / spectrum.lam))
        return dict(zip((deltas / (deltas + variances)).tolist(), deltas, strict=True))

    def dense_grid(self, problem: Problem) -> np.ndarray:
        lowest = grids.gammas(problem)[1] / 10
        return np.concatenate(
            [[0], np.geomspace(lowest, 1, 141), np.logspace(0.05, 2, 40), [np.inf]]
        )

    @property
    def held_delta(self) -> float | None:
        return self.held.get(float(self.values[0]))

    @property
    def is_pls(self) -> bool:
        return self.values.tolist() == [1.0]

    @property
    def is_least_squares(self) -> bool:
        return not self.values.any()

    @property
    def can_jump(self) -> bool:
        return True

    @property
    def has_fixed_filters(self) -> bool:
        return all(gamma == 1 or gamma in self.held for gamma in self.values.tolist())

    def is_linear(self, q: int) -> bool:
        return bool(np.all(np.isinf(self.values) | ((self.values == 0) & (q == 1))))

    def max_ncomp(self, q: int) -> float:
        return q if q > 1 and self.is_least_squares else np.inf

    def first_guess(self, q: int) -> int:
        # Principal components are cheap, and a late one can matter after a long plateau.
        return 50 if np.isinf(self.values).all() else super().first_guess(q)

    def gamma(self, delta: float, variance: float) -> float:
        return float(self.values[0])

    def special_case(self, q: int) -> str:
        pls = "" if q == 1 else ", NIPALS" if self.deflate else ", SIMPLS"
        return {
            0.0: "least squares" if q == 1 else "reduced rank regression",
            1.0: "partial least squares" + pls,
            np.inf: "principal components regression",
        }.get(float(self.values[0]), "")


def _first_factor(stage: factors.Stage) -> tuple[np.ndarray, np.ndarray]:
    """For problems with spectra of their own, all on one side of PLS."""
    if stage.values[0] > 1:
        return above_pls(stage, deflate=False)
    return BelowPLS(stage.lam, stage.values, 1, deflate=False)(stage)
