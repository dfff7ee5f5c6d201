"""Ridge regression: (S + delta I)^-1 s, with no penalty on the intercept."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import grids
from contreg.core.problem import Problem
from contreg.core.refit import downdate
from contreg.core.refit.job import Block, Job


@dataclass(frozen=True, eq=False)
class Ridge(Method):
    """`values` are deltas in [0, inf]."""

    parameter: ClassVar[str] = "delta"
    has_factors: ClassVar[bool] = False
    on_the_continuum: ClassVar[bool] = False

    @property
    def title(self) -> str:
        return "Ridge regression"

    def path(self, batch: Batch, ncomp: int) -> Path:
        lam = batch.lam[:, None]
        kept = lam / np.where(lam > 0, lam + self.values[:, None], 1.0)
        vectors = (kept[:, :, None] * batch.y[:, None])[:, :, None][:, :, :ncomp]
        deltas = np.broadcast_to(self.values[:, None], vectors.shape[:3])
        return Path(vectors, np.ones(vectors.shape[:4]), deltas)

    def shortcut(self, job: Job) -> Iterator[Block]:
        """Leave-one-out residuals are the ordinary ones over one minus the leverage."""
        if not (downdate.applies(job) and job.predicts and job.ncomp == 1):
            return
        problem, spectrum = job.problem, job.problem.rough_spectrum
        lost = self._lost(spectrum.lam)
        # A row that least squares fits exactly has 0 / 0 at delta = 0. This gives the limit.
        lost[self.values == 0] = 1e-100 * spectrum.lam[-1] / spectrum.lam
        for folds in job.chunks(max(spectrum.rank, len(self.values) * problem.q)):
            folds, u, slack, residual = downdate.leverages(job, folds)
            rows = job.splits.rows[folds]
            errors = residual[:, None] + (u @ (lost[:, None] * spectrum.y).mT).transpose(1, 0, 2)
            errors /= ((slack[:, None] + u**2 @ lost.T) * np.sqrt(problem.weights[rows, None]))[
                ..., None
            ]
            centred = problem.Y[rows, None] - errors - job.y_mean[folds, None]
            yield job.predictions(folds, centred[:, :, None], min(1, spectrum.rank))

    def _lost(self, lam: np.ndarray) -> np.ndarray:
        """delta / (lam + delta), (G, r)."""
        with np.errstate(divide="ignore"):
            return 1 / (1 + lam / self.values[:, None])

    def gcv(self, problem: Problem) -> np.ndarray:
        """Generalised cross-validation's estimate (G,) of the mean squared error."""
        spectrum = problem.rough_spectrum
        explained = np.sum(spectrum.y**2, axis=0)
        spare = problem.n - problem.intercept - spectrum.rank
        lost = self._lost(spectrum.lam)
        if not spare:  # 0 / 0 at delta = 0, as above
            lost[self.values == 0] = 1 / spectrum.lam
        unexplained = max(problem.y_squares.sum() - explained.sum(), 0.0) if spare else 0.0
        squares = (unexplained + lost**2 @ explained) / (problem.mass * problem.q)
        return squares / ((spare + lost.sum(axis=1)) / problem.n) ** 2

    def default_grid(self, problem: Problem) -> np.ndarray:
        return grids.deltas(problem.rough_spectrum)

    def is_linear(self, q: int) -> bool:
        return True

    def max_ncomp(self, q: int) -> float:
        return 1

    def special_case(self, q: int) -> str:
        return "least squares" if self.values[0] == 0 else ""
