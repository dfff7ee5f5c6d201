"""How nearly dependent the predictors are, and which of them are to blame.

The predictors are centred, as in the fit, and put on one scale, so that units do not matter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space, qr

from contreg.core.problem import Problem
from contreg.inference.identified import Standardised

_MOST = 10  # dependencies to spell out


@dataclass(frozen=True)
class Relation:
    """`X[:, columns] @ coefficients` is `constant`, give or take `spread`, in the data's units."""

    columns: np.ndarray
    coefficients: np.ndarray
    constant: float
    spread: float


@dataclass(frozen=True)
class Conditioning:
    condition_indices: np.ndarray  # (r,) rising
    vif: np.ndarray  # (p,) inf in an exact dependency, NaN if constant
    relations: list[Relation]  # the tightest first
    count: int  # of dependencies, exact and near


def conditioning(standardised: Standardised, threshold: float) -> Conditioning:
    """A near-dependency is an axis whose condition index is above `threshold`."""
    problem, varies = standardised.problem, standardised.varies
    vif = np.full(problem.p, np.nan)
    if not problem.spectrum.rank:
        return Conditioning(np.empty(0), vif, [], 0)
    root, axes, d = standardised.root, standardised.axes, np.sqrt(standardised.spectrum.lam)
    vif[varies] = np.where(standardised.spanned, np.einsum("ij,ij,i->j", axes, axes, d**-2), np.inf)
    strong = axes[d[0] <= threshold * d]
    # With too few rows, any columns are dependent, and naming some would mislead.
    named = len(strong) < len(varies) <= problem.dof
    relations = _relations(problem, varies, root, strong) if named else []
    return Conditioning(d[0] / d, vif, relations, len(varies) - len(strong))


def _relations(
    problem: Problem, varies: np.ndarray, root: np.ndarray, strong: np.ndarray
) -> list[Relation]:
    """Weak axes mix the dependencies. Regressing one column for each on the rest parts them."""
    weak = null_space(strong).T
    pivots, rest = np.split(qr(weak, mode="r", pivoting=True)[1], [len(weak)])
    slopes = np.linalg.lstsq(root[:, rest], root[:, pivots])[0]
    misfits = np.linalg.norm(root[:, pivots] - root[:, rest] @ slopes, axis=0)
    relations = []
    for i in np.argsort(misfits)[:_MOST]:
        # A column that adds less than the misfit is not part of the relation.
        others = rest[np.abs(slopes[:, i]) > max(misfits[i], 1e-8)]
        partial = np.linalg.lstsq(root[:, others], root[:, pivots[i]])[0]
        columns, mix = np.append(others, pivots[i]), np.append(-partial, 1.0)
        order = np.argsort(columns)
        misfit = float(np.linalg.norm(root[:, columns] @ mix))
        relations.append(_relation(problem, varies[columns[order]], mix[order], misfit))
    return relations


def _relation(problem: Problem, columns: np.ndarray, mix: np.ndarray, misfit: float) -> Relation:
    """The first coefficient is made 1."""
    coefficients = mix / (np.sqrt(problem.x_squares) * problem.units.x_scale)[columns]
    unit = coefficients[0]
    terms = coefficients / unit * problem.units.x_mean[columns]
    size = 1 / (abs(unit) * np.sqrt(problem.tally.divisor))
    constant = terms.sum() if abs(terms.sum()) > 1e-10 * (np.abs(terms).sum() + size) else 0.0
    spread = misfit * size if misfit > 1e-10 else 0.0
    return Relation(columns, coefficients / unit, float(constant), float(spread))
