"""What a summary is told about a fit, and how it puts the settings into words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contreg.core.parameter import Parameter
from contreg.core.projection import Projection
from contreg.core.scaling import Scaling
from contreg.report.tabulation import significant
from contreg.report.wording import count


@dataclass(frozen=True)
class Choice:
    """Where the model lies on the continuum, and how it came to be there."""

    title: str
    special_case: str
    parameter: Parameter
    value: float
    equivalents: dict[str, float]  # the same place by other parameters; NaN if there is none
    holds_delta: bool  # whether delta was held fixed, although another parameter was searched
    row: int  # of the validation tables
    values_tried: int  # 0 if the value was given
    ncomp: int
    counts_factors: bool  # whether the method can have more than one
    ncomps_tried: np.ndarray  # empty if the number was given
    judge: str  # what chose the value
    minimum: tuple[int, float]  # the number of factors at the lowest RMSEP, and that RMSEP
    margin: str  # how far above that the rule allowed, in words
    limit: float | None  # the same as an RMSEP, if it is one for all models
    validation: str

    @property
    def searched(self) -> bool:
        return bool(self.values_tried or len(self.ncomps_tried))

    def lines(self) -> dict[str, str]:
        """The parameter and the number of factors, each with its reason."""
        lines = {self.parameter.name: self._value()}
        others = [f"{name} {v:.4g}" for name, v in self.equivalents.items() if not np.isnan(v)]
        if self.holds_delta and self.ncomp:
            delta = self.equivalents["delta"]
            lines["delta"] = (
                f"held at {delta:.4g}, which the first factor passes over as gamma rises"
            )
        elif others and self.ncomp and not self.special_case:
            first = " (first factor)" if self.ncomp > 1 else ""
            lines["Equivalent"] = ", ".join(others) + first
        if self.counts_factors:
            lines["Factors"] = self._factors()
        return lines

    def _value(self) -> str:
        if not self.parameter.numeric:
            return "your own function of R² and the variance"
        if self.values_tried and not self.ncomp:
            return f"immaterial without factors ({self.values_tried} values tried)"
        how = f"best of {self.values_tried} by {self.judge}" if self.values_tried else ""
        remarks = "; ".join(filter(None, [self.special_case, how])) or "given"
        return f"{self.value:.4g} ({remarks})"

    def _factors(self) -> str:
        tried, (best, error) = self.ncomps_tried, self.minimum
        if not len(tried):
            return f"{self.ncomp} (given)"
        among = f"{tried[0]} to {tried[-1]} tried"
        if best == self.ncomp:
            return f"{self.ncomp} (lowest cross-validated error; {among})"
        minimum = f"{significant(error)} at {best}"
        return f"{self.ncomp} (fewest within {self.margin} of the minimum, {minimum}; {among})"


@dataclass(frozen=True)
class DataFacts:
    """The rows and columns of the fit, and what was done to them."""

    formula: str
    predictors: pd.Index
    responses: pd.Index
    rows: int
    missing: int
    excluded: int
    weights: np.ndarray | None
    copies: int  # rows that only repeat another
    copies_kept_together: bool
    deviations: np.ndarray  # (p,) standard deviations, in the data's units
    projection: Projection
    scaling: Scaling

    def lines(self) -> dict[str, str]:
        """The size and treatment of the data, the rows left out or repeated, and the weights."""
        sizes = [count(self.rows, "row"), count(len(self.predictors), "predictor")]
        if len(self.responses) > 1:
            sizes.append(f"{len(self.responses)} responses")
        centring = "centred" if self.projection.intercept else "no intercept, not centred"
        lines = {"Data": f"{', '.join(sizes)}; {centring}, {self._scaling()}"}
        reasons = {"with missing values": self.missing, "by subset or zero weight": self.excluded}
        if dropped := [f"{count(n, 'row')} {why}" for why, n in reasons.items() if n]:
            lines["Dropped"] = "; ".join(dropped)
        if self.copies:
            fate = "the given folds may split them, which flatters the error"
            if self.copies_kept_together:
                fate = "each stays in the fold of its original"
            lines["Repeats"] = f"{count(self.copies, 'exact repeat')} of other rows; {fate}"
        if (w := self.weights) is not None:
            lines["Weights"] = f"{w.min():.4g} to {w.max():.4g}, sum {w.sum():.6g}"
        return lines

    def _scaling(self) -> str:
        scaling, done = self.scaling, "not scaled"
        if scaling.scales:
            done = "scaled in each fold" if scaling.anew else "scaled once"
        return f"{done} ({scaling.reason})" if scaling.reason else done


@dataclass(frozen=True)
class Errors:
    """How the fit improves over 0 ... K factors, where K may lie past the model's own number."""

    x_explained: np.ndarray  # (K + 1,) cumulative share
    total: np.ndarray  # (q,) the mean squares that R² is a share of
    training: np.ndarray  # (K + 1, q) mean squared errors
    validated: np.ndarray  # (K + 1, q)


@dataclass(frozen=True)
class Uncertainty:
    """Standard errors, and what goes with them."""

    columns: dict[str, np.ndarray]  # each (terms, q)
    aliased: np.ndarray  # (terms,) whether a value is only a convention
    identified: np.ndarray  # (terms,) whether it has an interval that needs no prior
    least_squares: bool
    groups: int  # how many the errors are clustered by; 0 if none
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

    def notes(self) -> list[str]:
        """How to read the table."""
        notes = []
        if self.aliased.any():
            notes.append(
                "An aliased coefficient cannot be estimated: its predictor is constant, or an "
                "exact combination of others."
            )
        if self.groups:
            notes.append(
                f"Errors and intervals are cluster-robust, for {count(self.groups, 'group')}."
            )
            if np.isnan(self.columns["std err"][~self.aliased]).any():
                notes.append("A coefficient that one group alone determines has no such error.")
        if self.least_squares:
            return notes
        if self.identified.any():
            notes.append(
                "Shrinking biases the coefficients. The intervals allow for that, by taking in "
                "those of least squares; the standard errors do not."
            )
        if not np.all(self.identified | self.aliased):
            notes.append(
                "Where least squares cannot estimate a coefficient, no interval is printed. "
                "conf_int() gives one that rests on a prior."
            )
        return notes


@dataclass(frozen=True)
class Coefficients:
    """The equation. `uncertainty` is there only if all of it is to be shown."""

    terms: pd.Index
    values: np.ndarray  # (terms, q)
    standardised: np.ndarray  # (p, q)
    uncertainty: Uncertainty | None
