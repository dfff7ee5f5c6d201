"""Ridge regression: (S + delta I)^-1 s, with no penalty on the intercept."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.methods import grids
from contreg.core.parameter import RIDGE_DELTA, RIDGE_DF, RIDGE_ETA, Parameter
from contreg.core.problem import Problem


@dataclass(frozen=True, eq=False)
class Ridge(Method):
    """`values` are deltas in [0, inf]. The whole fit counts as one factor."""

    parameters: ClassVar[tuple[Parameter, ...]] = (RIDGE_DELTA, RIDGE_ETA, RIDGE_DF)
    own_rules: ClassVar[tuple[str, ...]] = ("gcv",)
    own_formulas: ClassVar[tuple[str, ...]] = ("hkb", "lw")

    @property
    def title(self) -> str:
        return "Ridge regression"

    def path(self, batch: Batch, ncomp: int) -> Path:
        lam = batch.lam[:, None]
        kept = lam / np.where(lam > 0, lam + self.values[:, None], 1.0)
        vectors = (kept[:, :, None] * batch.y[:, None])[:, :, None][:, :, :ncomp]
        deltas = np.broadcast_to(self.values[:, None], vectors.shape[:3])
        return Path(vectors, np.ones(vectors.shape[:4]), deltas)

    def factors(self, path: Path, lam: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ridge has none of its own, and gets the principal components of its fitted values."""
        fitted = path.fitted()[0, 0]
        scores = np.linalg.svd(fitted, full_matrices=False)[2]
        return scores, scores @ fitted.T

    def lost(self, lam: np.ndarray) -> np.ndarray:
        """(G, r) the share of each axis that is shrunk away, delta / (lam + delta).

        A row that least squares fits exactly has a held-out error of 0 / 0 at delta = 0. A tiny
        delta gives the limit.
        """
        deltas = np.where(self.values == 0, 1e-100 * lam.min(initial=1.0), self.values)
        return 1 / (1 + lam / deltas[:, None])

    def own_errors(self, rule: str, problem: Problem) -> np.ndarray:
        """Generalised cross-validation's estimate (G,) of the mean squared error."""
        spectrum = problem.rough_spectrum
        explained, lost = problem.explainable(spectrum), self.lost(spectrum.lam)
        spare = problem.dof - spectrum.rank
        left = spare + lost.sum(axis=1)  # the residual degrees of freedom
        unexplained = max(problem.pool(problem.y_squares) - explained.sum(), 0.0) if spare else 0.0
        squares = unexplained / left**2 + (lost / left[:, None]) ** 2 @ explained
        return squares * problem.n_fitted**2 / problem.mass

    def own_value(self, formula: str, problem: Problem) -> float:
        """The constant of Hoerl, Kennard and Baldwin, or that of Lawless and Wang.

        Both are the noise variance over a variance of the slopes, judged from least squares. As
        in R's MASS, they count two predictors fewer than there are.
        """
        spectrum = problem.spectrum
        spare, explained = problem.dof - spectrum.rank, problem.explainable(spectrum)
        if spare < 1 or spectrum.rank < 3:
            raise ValueError(
                f"select={formula!r} needs least squares with residuals to spare and a rank of at "
                f"least 3, and {problem.n} rows have rank {spectrum.rank}. Leave out select, to "
                "choose by cross-validation."
            )
        noise = max(problem.pool(problem.y_squares) - explained.sum(), 0.0) / spare
        lam = spectrum.lam if formula == "hkb" else spectrum.lam.mean()
        slopes = np.sum(explained / lam)
        return float((spectrum.rank - 2) * noise / slopes) if slopes else np.inf

    @property
    def held_delta(self) -> float:
        return float(self.values[0])

    def default_grid(self, problem: Problem) -> np.ndarray:
        return grids.deltas(problem.rough_spectrum)

    def is_linear(self, q: int) -> bool:
        return True

    def max_ncomp(self, q: int) -> float:
        return 1

    def special_case(self, q: int) -> str:
        return "least squares" if self.values[0] == 0 else ""
