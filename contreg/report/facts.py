"""What a summary is told about a fit, and how it puts the settings into words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contreg.report.table import count, significant


@dataclass(frozen=True)
class Choice:
    """Where the model lies on the continuum, and how it came to be there."""

    title: str
    special_case: str
    axis: str  # "gamma", "delta", "eta" or "criterion"
    place: dict[str, float]  # gamma, delta and eta; NaN for one that does not exist
    row: int  # of the validation tables
    values_tried: int  # 0 if the value was given
    ncomp: int
    has_factors: bool
    ncomps_tried: np.ndarray  # empty if the number was given
    select: str
    minimum: tuple[int, float]  # the number of factors at the lowest RMSEP, and that RMSEP
    one_se: Callable[[], float] | None  # the RMSEP that the rule allowed, if that rule chose
    validation: str

    def lines(self) -> dict[str, str]:
        """The parameter and the number of factors, each with its reason."""
        lines = {self.axis: self._value()}
        others = [
            f"{name} {value:.4g}"
            for name, value in self.place.items()
            if name != self.axis and not np.isnan(value)
        ]
        if others and self.ncomp and not self.special_case:
            first = " (first factor)" * (self.ncomp > 1)
            lines["Equivalent"] = ", ".join(others) + first
        return lines | ({"Factors": self._factors()} if self.has_factors else {})

    def _value(self) -> str:
        if self.axis == "criterion":
            return "your own function of R² and the variance"
        if self.values_tried and not self.ncomp:
            return f"immaterial without factors ({self.values_tried} values tried)"
        judge = "GCV" if self.select == "gcv" else "cross-validation"
        how = f"best of {self.values_tried} by {judge}" if self.values_tried else ""
        remarks = "; ".join(filter(None, [self.special_case, how])) or "given"
        return f"{self.place[self.axis]:.4g} ({remarks})"

    def _factors(self) -> str:
        tried, (best, error) = self.ncomps_tried, self.minimum
        if not len(tried):
            return f"{self.ncomp} (given)"
        among = f"{tried[0]} to {tried[-1]} tried"
        if best == self.ncomp:
            return f"{self.ncomp} (lowest cross-validated error; {among})"
        minimum = f"{significant(error)} at {best}"
        return f"{self.ncomp} (fewest within one SE of the minimum, {minimum}; {among})"


@dataclass(frozen=True)
class Sample:
    """The rows and columns of the fit, and what was done to them."""

    formula: str
    predictors: pd.Index
    responses: pd.Index
    rows: int
    missing: int
    excluded: int
    weights: np.ndarray | None
    deviations: np.ndarray  # (p,) standard deviations, in the data's units
    intercept: bool
    scaled: bool
    rescaled: bool  # in each fold

    def lines(self) -> dict[str, str]:
        """The size and treatment of the data, the rows left out and the weights."""
        sizes = [count(self.rows, "row"), count(len(self.predictors), "predictor")]
        sizes += [f"{len(self.responses)} responses"] * (len(self.responses) > 1)
        centring = "centred" if self.intercept else "no intercept, not centred"
        scaling = "scaled in each fold" if self.rescaled else "scaled once"
        lines = {
            "Data": f"{', '.join(sizes)}; {centring}, {scaling if self.scaled else 'not scaled'}"
        }
        reasons = {"with missing values": self.missing, "by subset or zero weight": self.excluded}
        if dropped := [f"{count(n, 'row')} {why}" for why, n in reasons.items() if n]:
            lines["Dropped"] = "; ".join(dropped)
        if (w := self.weights) is not None:
            lines["Weights"] = f"{w.min():.4g} to {w.max():.4g}, sum {w.sum():.6g}"
        return lines


@dataclass(frozen=True)
class Errors:
    """How the fit improves over 0 ... K factors, where K may lie past the model's own number."""

    x_explained: np.ndarray  # (K + 1,) cumulative share
    training: np.ndarray  # (K + 1, q) mean squared errors
    validated: np.ndarray  # (K + 1, q)


@dataclass(frozen=True)
class Uncertainty:
    """Standard errors, and what goes with them."""

    columns: dict[str, np.ndarray]  # each (terms, q)
    least_squares: bool
    df_model: np.ndarray  # (q,)
    df_resid: np.ndarray
    sigma: np.ndarray

    def lines(self) -> dict[str, str]:
        """The residual standard deviation and the degrees of freedom, or their ranges."""

        def span(values: np.ndarray) -> str:
            ends = dict.fromkeys(
                f"{v:,.0f}" if v >= 1000 else f"{v:.4g}" for v in (values.min(), values.max())
            )
            return " to ".join(ends)

        if not np.all(self.df_resid > 0):
            return {"Residual SD": "unknown: the fit leaves no degrees of freedom"}
        used = f"the slopes use {'' if self.least_squares else 'effectively '}{span(self.df_model)}"
        left = f"on {span(self.df_resid)} degrees of freedom"
        return {"Residual SD": f"{span(self.sigma)} {left}; {used}"}


@dataclass(frozen=True)
class Coefficients:
    """The equation. `uncertainty` is there only if all of it is to be shown."""

    terms: pd.Index
    values: np.ndarray  # (terms, q)
    standardised: np.ndarray  # (p, q)
    uncertainty: Uncertainty | None
