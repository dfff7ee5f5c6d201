"""Whether one model predicts worse than another, on the same folds.

Two models err on the same rows, so the difference between their errors is known far better than
either error. Its standard error takes rows, or groups, to be independent.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.validation.loss import SQUARED_ERROR
from contreg.validation.tuning import Tuning

_ROUNDING = 1e-7  # of a mean squared error: models that differ by less are the same fit


@dataclass(frozen=True)
class Excess:
    """A model's mean squared error less a reference's."""

    mean: float
    se: float
    dof: int

    @property
    def pvalue(self) -> float:
        """Two-sided, since which model is the reference has mostly been decided by the data."""
        from scipy.special import stdtr

        if not self.se:
            return float(self.mean == 0)
        return float(2 * stdtr(self.dof, -abs(self.mean) / self.se))


def _excess(mean: float, se: float, units: int, size: float) -> Excess:
    if max(abs(mean), se) <= _ROUNDING * size:
        return Excess(0.0, 0.0, units - 1)
    return Excess(mean, se, units - 1)


<<<<<<< Updated upstream
def held_out_msep(tuning: Tuning, reference: Tuning) -> float:
    """The chosen model's, pooled over the responses as the reference's is."""
=======
def held_out_losses(tuning: Tuning, reference: Tuning) -> np.ndarray:
    """(E,) the chosen model's squared errors, pooled over the responses as the reference's are.

    A study that has a loss of its own is judged by that.
    """
    if tuning.study.loss is not SQUARED_ERROR:
        return tuning.surface.losses(tuning.choice[0], [tuning.choice[1]])[:, 0]
    return reference.problem.pool(tuning.surface.errors(*tuning.choice) ** 2)


def held_out_msep(tuning: Tuning, reference: Tuning) -> float:
    """The weighted mean of `held_out_losses`."""
    if tuning.study.loss is not SQUARED_ERROR:
        return float(tuning.surface.pooled[tuning.choice])
>>>>>>> Stashed changes
    return float(reference.problem.pool(tuning.surface.msep[tuning.choice]))


def held_out_excess(tuning: Tuning, reference: Tuning) -> Excess:
    """Between the chosen models of two tunings that have the same rows and folds."""
    study, size = reference.study, held_out_msep(reference, reference)
    shares = reference.problem.pool(np.eye(reference.problem.q))
    models = [(own.surface, *own.choice) for own in (tuning, reference)]
    se = float(reference.surface.squares_errors(models, np.array([shares, -shares])[..., None])[0])
    return _excess(held_out_msep(tuning, reference) - size, se, study.tested_units, size)


def excess_on_rows(losses: np.ndarray, reference: np.ndarray) -> Excess:
    """Between the squared errors (m,) of two models on the same test rows."""
    differences, count = losses - reference, len(losses)
    se = differences.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return _excess(float(differences.mean()), float(se), count, float(reference.mean()))
