"""What a summary is told about a fit, and how it puts the settings into words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contreg.core.parameter import Parameter
from contreg.core.problem import Weighing
from contreg.core.projection import Projection
from contreg.core.scaling import Scaling
from contreg.report.tabulation import Format, significant
from contreg.report.wording import count, p_value, shorten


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
    takes_the_largest: bool  # of the values within the margin, and not the best
    by_formula: bool  # whether that worked it out, with no search
    minimum: tuple[int, float]  # the number of factors at the lowest RMSEP, and that RMSEP
    margin: str  # how far above that the rule allowed, in words
    limit: float | None  # the same as an RMSEP, if it is one for all models
    validation: str
    only_least_squares: bool  # whether that was all there was to it, with no place and no factors

    @property
    def searched(self) -> bool:
        return bool(self.values_tried or len(self.ncomps_tried))

    def lines(self) -> dict[str, str]:
        """The parameter and the number of factors, each with its reason."""
        if self.only_least_squares:
            return {}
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
        if self.takes_the_largest and self.values_tried:
            minimum = significant(self.minimum[1])
            how = f"largest of {self.values_tried} within {self.margin} of the minimum, {minimum}"
        if self.by_formula:
            how = f"by the {self.judge} formula"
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
    weighing: Weighing  # of those weights
    copies: int  # rows that only repeat another
    copies_kept_together: bool
    deviations: np.ndarray  # (p,) standard deviations, in the data's units
    projection: Projection
    scaling: Scaling
    unshrunk: list[str]  # the labels of those terms
    offsets: list[str]
    selection: str  # what `keep` did, in words
    robustness: str = ""  # what `robust` did

    @property
    def baseline(self) -> str:
        """What the zero-factor model predicts by."""
        if self.unshrunk:
            return "the regression on the unshrunk terms alone"
        if self.offsets:
            return "the offset plus a constant" if self.projection.intercept else "the offset alone"
        return "the mean" if self.projection.intercept else "zero"

    def lines(self, with_scaling: bool = True) -> dict[str, str]:
        """The size and treatment of the data, the rows left out or repeated, and the weights."""
        sizes = [count(self.rows, "row"), count(len(self.predictors), "predictor")]
        if len(self.responses) > 1:
            sizes.append(f"{len(self.responses)} responses")
        centring = "centred" if self.projection.intercept else "no intercept, not centred"
        treatment = f"{centring}, {self._scaling()}" if with_scaling else centring
        lines = {"Data": f"{', '.join(sizes)}; {treatment}"}
        if self.selection:
            lines["Kept"] = self.selection
        if self.unshrunk:
            lines["Unshrunk"] = f"{shorten(', '.join(self.unshrunk), 120)} (by least squares)"
        if self.offsets:
            lines["Offset"] = f"{shorten(', '.join(self.offsets), 120)} (slope 1)"
        reasons = {"with missing values": self.missing, "by subset or zero weight": self.excluded}
        if dropped := [f"{count(n, 'row')} {why}" for why, n in reasons.items() if n]:
            lines["Dropped"] = "; ".join(dropped)
        if self.copies:
            fate = "the given folds may split them, which flatters the error"
            if self.copies_kept_together:
                fate = "each stays in the fold of its original"
            lines["Repeats"] = f"{count(self.copies, 'exact repeat')} of other rows; {fate}"
        if self.weights is not None:
            w = self.weighing
            lines["Weights"] = f"{w.lightest:.4g} to {w.heaviest:.4g}, sum {w.mass:.6g}"
        if self.robustness:
            lines["Robust"] = self.robustness
        return lines

    def _scaling(self) -> str:
        scaling, done = self.scaling, "not scaled"
        if scaling.scales:
            done = "scaled in each fold" if scaling.anew else "scaled once"
        done = f"{done} ({scaling.reason})" if scaling.reason else done
        if scaling.responses and len(self.responses) > 1:
            done += "; responses scaled, so pooled errors are in SDs"
        return done


@dataclass(frozen=True)
class Errors:
    """How the fit improves over 0 ... K factors, where K may lie past the model's own number."""

    x_explained: np.ndarray  # (K + 1,) cumulative share
    shares: np.ndarray  # (q,) what each response's squared errors count for when they are pooled
    total: np.ndarray  # (q,) the mean squares that R² is a share of
    training: np.ndarray  # (K + 1, q) mean squared errors
    validated: np.ndarray  # (K + 1, q)


@dataclass(frozen=True)
class Overall:
    """Least squares as a whole. Each array is (q,)."""

    f: np.ndarray
    p: np.ndarray
    df: tuple[int, float]
    source: str  # of the errors, unless that is the default
    adjusted: np.ndarray  # R²

    def lines(self) -> dict[str, str]:
        """For several responses, the ranges."""
        lines = {}
        if not np.isnan(self.adjusted).any():
            lines["Adjusted R²"] = _span(100 * self.adjusted, "{:.2f}%".format)
        if not np.isnan(self.f).any():
            df = f"on {self.df[0]:,} and {self.df[1]:,.0f} degrees of freedom"
            source = f" ({self.source})" if self.source else ""
            lines["Overall F"] = f"{_span(self.f)} {df}{source}; p {_span(self.p, p_value)}"
        return lines


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e10 else f"{value:.4g}"


def _span(values: np.ndarray, write: Format = _figure) -> str:
    return " to ".join(dict.fromkeys(map(write, (values.min(), values.max()))))


@dataclass(frozen=True)
class Uncertainty:
    """Standard errors, and what goes with them."""

    columns: dict[str, np.ndarray]  # each (terms, q)
    aliased: np.ndarray  # (terms,) whether a value is only a convention
    known: np.ndarray  # (terms,) whether it is an offset's 1
    identified: np.ndarray  # (terms,) whether it has an interval that needs no prior
    by_prior: np.ndarray  # (terms,) whether it is shown with one that does
    least_squares: bool
    source: str  # of the errors, in words, unless that is the default
    groups: int  # how many the errors are clustered by; 0 if none
    unit: str  # what those are
    df_model: np.ndarray  # (q,)
    df_resid: np.ndarray
    sigma: np.ndarray
    overall: Overall | None

    def lines(self) -> dict[str, str]:
        """The residual standard deviation and the degrees of freedom, or their ranges."""
        if not np.all(self.df_resid > 0):
            return {"Residual SD": "unknown: the fit leaves no degrees of freedom"}
        use = "use" if self.least_squares else "use effectively"
        left = f"on {_span(self.df_resid)} degrees of freedom"
        lines = {
            "Residual SD": f"{_span(self.sigma)} {left}; the slopes {use} {_span(self.df_model)}"
        }
        return lines | (self.overall.lines() if self.overall else {})

    def notes(self, listed: np.ndarray) -> list[str]:
        """How to read the table, which has the rows in this mask."""
        figures = "Errors" if self.by_prior.any() else "Errors and intervals"
        notes = [f"{figures} are {self.source}."] if self.source else []
        estimated = listed & ~self.aliased & ~self.known
        if self.aliased[listed].any():
            notes.append(
                "An aliased coefficient cannot be estimated: its predictor is constant, or an "
                "exact combination of others."
            )
        if self.groups:
            notes.append(f"{figures} are cluster-robust, for {count(self.groups, self.unit)}.")
        if (self.groups or self.source) and np.isnan(self.columns["std err"][estimated]).any():
            unit = self.unit if self.groups else "row"
            notes.append(f"A coefficient that one {unit} alone determines has no such error.")
        if self.least_squares:
            return notes
        if self.identified[estimated].any():
            notes.append(
                "Shrinking biases the coefficients. The intervals allow for that, by taking in "
                "those of least squares; the standard errors do not."
            )
        if self.by_prior.any():
            notes.append(
                "Least squares cannot tell an unshrunk term from the other predictors here, so its "
                "interval rests on a normal prior for their slopes."
            )
        if not np.all((self.identified | self.by_prior)[estimated]):
            notes.append(
                "Where least squares cannot estimate a coefficient and its error, no interval is "
                "printed. conf_int() gives one that rests on a prior."
            )
        return notes


@dataclass(frozen=True)
class Coefficients:
    """The equation. `uncertainty` is there only if some of it is to be shown."""

    terms: pd.Index
    values: np.ndarray  # (terms, q)
    standardised: np.ndarray  # (p, q)
    listed: np.ndarray  # (terms,) whether a row is shown with its uncertainty
    uncertainty: Uncertainty | None
