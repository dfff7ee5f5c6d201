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


def held_out_msep(tuning: Tuning, reference: Tuning) -> float:
    """The chosen model's, pooled over the responses as the reference's is. Or its own loss."""
    if tuning.study.loss is not SQUARED_ERROR:
        return float(tuning.surface.pooled[tuning.choice])
    return float(reference.problem.pool(tuning.surface.msep[tuning.choice]))


def held_out_excess(tuning: Tuning, reference: Tuning) -> Excess:
    """Between the chosen models of two tunings that have the same rows and folds."""
    study, size = reference.study, held_out_msep(reference, reference)
    models = [(own.surface, *own.choice) for own in (tuning, reference)]
    if study.loss is SQUARED_ERROR:
        shares = reference.problem.pooling
        se = reference.surface.squares_errors(models, np.array([shares, -shares])[..., None])
    else:
        first, second = (surface.losses(row, [ncomp]) for surface, row, ncomp in models)
        se = reference.surface.standard_errors(first - second)
    return _excess(held_out_msep(tuning, reference) - size, float(se[0]), study.tested_units, size)


def excess_on_rows(losses: np.ndarray, reference: np.ndarray) -> Excess:
    """Between the squared errors (m,) of two models on the same test rows."""
    differences, count = losses - reference, len(losses)
    se = differences.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return _excess(float(differences.mean()), float(se), count, float(reference.mean()))
