"""Least squares' interval for the mean, which holds however biased the fit beside it is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from contreg.inference.band import is_exact, takes_leading_axes
from contreg.inference.linearised import Linearised, spare_rows
from contreg.inference.variability import Sandwich, around, including


@dataclass(frozen=True)
class Anchor:
    """Least squares, as far as its predictions and their standard errors."""

    shift: np.ndarray  # (p, q) its slopes less the fit's
    effects: np.ndarray  # (1 or q, k, 1 + p) of independent noises on its constant and slopes
    sigma: np.ndarray  # (q,) their size
    dof: float

    def narrow(
        self, limits: np.ndarray, centred: np.ndarray, fit: np.ndarray, level: float
    ) -> np.ndarray:
        """What other limits (2, m, q) for the means at these rows (m, p) share with its own."""
        moved = (centred @ effects[:, 1:].T + effects[:, 0] for effects in self.effects)
        errors = np.column_stack([np.linalg.norm(part, axis=1) for part in moved]) * self.sigma
        own = including(around(fit + centred @ self.shift, errors, level, self.dof), fit)
        return np.stack([np.maximum(limits[0], own[0]), np.minimum(limits[1], own[1])])


def make_anchor(linear: Linearised) -> Anchor | None:
    """None if the fit's intervals are exact, or if least squares is too loose to narrow them."""
    problem, study = linear.problem, linear.tuning.study
    if problem.wide or takes_leading_axes(problem) or is_exact(linear):
        return None
    if 2 * spare_rows(study) < problem.rough_spectrum.rank:
        return None
    least_squares = linear.least_squares
    if least_squares is None:
        return None
    variability, sigma = least_squares.variability, least_squares.sigma
    if isinstance(variability, Sandwich):
        if len(variability.blind):
            return None
        unit = np.where(sigma > 0, sigma, 1.0)
        roots = [variability.root(j) / unit[j] for j in range(problem.q)]
    else:
        roots = [np.eye(problem.projected + problem.spectrum.rank)]
    # A direction in which the training rows never vary is no better known than the weakest axis.
    spectrum = problem.spectrum
    unseen = np.empty((0, problem.p))
    if 0 < spectrum.rank < problem.p:
        unseen = null_space(spectrum.rotation.T).T / np.sqrt(spectrum.lam[-1])
        unseen[:, problem.units.projection.aside] = 0.0
    unknown = problem.units.changes(unseen)
    effects = np.array([np.vstack([variability.on_centred_rows(root), unknown]) for root in roots])
    shift = (least_squares.tuning.fit.equation - linear.tuning.fit.equation)[:, 1:].T
    return Anchor(shift, effects, sigma, float(variability.dof[0]))
