"""The tables that examine a fit's predictors, factors and rows."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from contreg.inference.collinearity import conditioning
from contreg.inference.influence import distances, influence
from contreg.results.analysis import Analysis
from contreg.results.labels import ratio
from contreg.results.verdicts import Examined, for_each_response

_SHOWN = 8  # terms of a dependency, and variance inflation factors


@dataclass(frozen=True, eq=False, repr=False)
class Dependency:
    """A combination of predictors that is almost constant.

    Attributes
    ----------
    coefficients : Series
        By predictor, in the data's units.
    constant, spread : float
        The combination's mean and standard deviation. The spread of an exact one is 0.
    """

    coefficients: pd.Series
    constant: float
    spread: float

    def __repr__(self) -> str:
        terms = [
            f"{'-' if value < 0 else '+'} {abs(value):.3g} ".replace(" 1 ", " ") + str(name)
            for name, value in self.coefficients[:_SHOWN].items()
        ]
        if len(self.coefficients) > _SHOWN:
            terms.append(f"+ ({len(self.coefficients) - _SHOWN} more)")
        spread = f" ± {self.spread:.2g}" if self.spread else ""
        return f"{' '.join(terms).removeprefix('+ ')} = {self.constant:.4g}{spread}"


@dataclass(frozen=True, eq=False, repr=False)
class Collinearity:
    """How nearly dependent the centred predictors are, whatever their units.

    Attributes
    ----------
    condition_indices : Series
        The root of the largest eigenvalue of the correlation matrix over each non-zero one.
    vif : Series
        Variance inflation factors: inf in an exact dependency, and NaN for a constant predictor.
    dependencies : tuple of Dependency
        The ten tightest at most. None is named if there are fewer rows than parameters.
    count : int
        How many exact or near dependencies there are.
    threshold : float
        The condition index above which a dependency counts.
    """

    condition_indices: pd.Series
    vif: pd.Series
    dependencies: tuple[Dependency, ...]
    count: int
    threshold: float

    def __repr__(self) -> str:
        largest = self.vif.dropna().nlargest(_SHOWN)
        listed = ", ".join(f"{name} {value:.4g}" for name, value in largest.items())
        if self.vif.count() > _SHOWN:
            listed += ", ..."
        if self.vif.min() == np.inf:
            listed = "infinite for every predictor"
        lines = [
            f"Collinearity of {len(self.vif)} predictors, of rank {len(self.condition_indices)}",
            f"Largest condition index: {self.condition_indices.max():.4g}",
            f"Variance inflation: {listed}",
            f"Dependencies (condition index above {self.threshold:g}): {self.count or 'none'}",
            *(f"  {dependency}" for dependency in self.dependencies),
        ]
        if self.count and not self.dependencies:
            lines.append("  With so few rows any columns are dependent, so none is named.")
        return "\n".join(lines)


def explained(analysis: Analysis) -> pd.DataFrame:
    problem, responses = analysis.problem, analysis.design.responses
    totals = np.append(problem.x_squares.sum(), problem.y_squares)
    shares = ratio(np.column_stack(analysis.fit.explained_squares).cumsum(axis=0), totals)
    index = pd.RangeIndex(1, len(shares) + 1, name="ncomp")
    name = "predictors" if "X" in responses else "X"
    return pd.DataFrame(100 * shares, index, [name, *responses])


def collinearity(analysis: Analysis, threshold: float) -> Collinearity:
    if not (isinstance(threshold, Real) and float(threshold) > 1):
        raise ValueError(f"threshold={threshold!r} is no condition index. Use a number above 1.")
    found, names = conditioning(analysis.standardised, threshold), analysis.design.predictors
    axes = pd.RangeIndex(1, len(found.condition_indices) + 1, name="component")
    dependencies = [
        Dependency(pd.Series(one.coefficients, names[one.columns]), one.constant, one.spread)
        for one in found.relations
    ]
    return Collinearity(
        pd.Series(found.condition_indices, axes, name="condition_index"),
        pd.Series(found.vif, names, name="vif"),
        tuple(dependencies),
        found.count,
        threshold,
    )


def of_rows(analysis: Analysis, rows: Examined, level: float) -> dict[str, Any]:
    """The figures that need the fit's own factors, or its Jacobian."""
    fit, converted, residuals = analysis.fit, None, rows.residuals
    if rows.targets.data is not None:
        converted = analysis.problem.units.convert(rows.targets.centred)
    if residuals is None:
        residuals = np.full((len(rows.weights), analysis.problem.q), np.nan)
    found = influence(analysis.linear, residuals, rows.weights, converted)
    Z = None if converted is None else converted[0]
    table = {"leverage": found.leverage} | vars(distances(fit, level, Z))
    if rows.held_out is None:
        return table
    # A fit that interpolates leaves no residuals to measure the noise by.
    held_out = ratio(rows.held_out * np.sqrt(rows.weights)[:, None], analysis.check.sigma)
    studentized = np.where(np.isnan(analysis.linear.sigma), held_out, found.studentized)
    figures = {"studentized": studentized, "cooks_d": found.cooks_d}
    return table | for_each_response(figures, analysis.design.responses)
