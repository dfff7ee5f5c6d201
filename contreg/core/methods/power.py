"""Continuum power regression: NIPALS partial least squares on U D^gamma V'."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import factors, grids
from contreg.core.methods.continuum import Continuum, Stretch
from contreg.core.problem import Problem

# An axis whose powered eigenvalue is this many times the current one is already within the span
# of the scores, to that precision. Any more weight would only amplify its rounding error.
_LOG_CEILING = np.log(1e12)


@dataclass(frozen=True, eq=False)
class Power(Continuum):
    """`values` are powers in [0, inf]. At 0, 1 and inf it is deflated continuum regression."""

    deflate: bool = True

    on_the_continuum: ClassVar[bool] = False

    @property
    def title(self) -> str:
        return "Continuum power regression"

    @property
    def has_fixed_filters(self) -> bool:
        return True

    def default_search(self, problem: Problem) -> Method:
        return self.at(grids.POWERS)

    def _part(self, stretch: Stretch, gammas: np.ndarray, batch: Batch, ncomp: int) -> Path:
        if stretch in (Stretch.BELOW_PLS, Stretch.ABOVE_PLS):
            return factors.extract(batch, gammas, ncomp, _powered)
        return super()._part(stretch, gammas, batch, ncomp)


def _powered(stage: factors.Stage) -> tuple[np.ndarray, np.ndarray]:
    # Powers are taken relative to the first axis that k factors cannot have used up.
    k = stage.scores.shape[1]
    carries = stage.residual.any(axis=1) | stage.scores.any(axis=1)
    current = np.argmax(np.cumsum(carries, axis=1) > k, axis=1)[:, None]
    logs = np.log(stage.lam / np.take_along_axis(stage.lam, current, axis=1))
    weights = np.exp(np.minimum(stage.values[:, None] * logs, _LOG_CEILING))
    return factors.covariance_score(stage.residual, weights[:, None]), np.full(len(logs), np.nan)
