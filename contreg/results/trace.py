"""A model's coefficients along its continuum, or as factors are added: `fit.trace()`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contreg.core import fit as fitting
from contreg.core import jumps
from contreg.core.fit import Fit
from contreg.core.method import Batch
from contreg.core.parameter import eta_of
from contreg.formula import Design
from contreg.inference.jacobian import jacobian

_FACTORS = 30  # how many a trace follows, unless the model has more than half as many
# Along df, each value of the grid may cost a Jacobian. These count the elements of its scores.
_CHEAP, _AFFORDABLE = 2_000, 300_000


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Fits with the same number of factors, on a dense grid of gamma or delta.

    Along "ncomp" they are the fits with 0, 1, 2 ... factors, at one gamma or delta.

    Attributes
    ----------
    parameter : str
        "gamma", "delta", "df" or "ncomp", which indexes the tables.
    params : DataFrame
        The slopes in the data's units.
    std_params : DataFrame
        The slopes per standard deviation.
    deltas : DataFrame
        Each factor's ridge constant.
    eta : Series
        The first factor's.
    pieces : Series
        Rows with the same number lie on one continuous piece of the path.
    jumps : DataFrame
        For each jump: its gamma, the factor that jumps, that factor's delta on either side, and
        the angle in degrees through which its direction turns.
    settings : Series
        The gamma or delta of each row.
    """

    parameter: str
    params: pd.DataFrame
    std_params: pd.DataFrame
    deltas: pd.DataFrame
    eta: pd.Series
    pieces: pd.Series
    jumps: pd.DataFrame
    settings: pd.Series

    def __repr__(self) -> str:
        jumps = f"Jumps:\n{self.jumps}" if len(self.jumps) else "No jumps."
        return f"Slopes at {len(self.params)} values of {self.parameter}. {jumps}"


def make_trace(fit: Fit, design: Design, along: str | None = None) -> Trace:
    """Follow the fit's method along its parameter, its degrees of freedom, or its factors."""
    name = fit.method.parameter.name
    if along not in (None, name, "df", "ncomp"):
        raise ValueError(
            f"along={along!r} is not an axis of this trace. Use 'df' or 'ncomp', or leave it out "
            f"to follow {name}."
        )
    if not fit.problem.spectrum.rank:
        raise ValueError(
            "There is no path to follow, since no predictor varies. Add one that does."
        )
    if along == "ncomp":
        return _along_factors(fit, design)
    if not fit.method.parameter.numeric:
        raise ValueError(
            "There is no continuum to follow: that takes a gamma or a delta in place of a "
            "criterion. Try fit.at(gamma=0.5).trace(), or along='ncomp'."
        )
    return _along_continuum(fit, design, by_df=along == "df")


def _along_continuum(fit: Fit, design: Design, by_df: bool) -> Trace:
    problem, method, ncomp = fit.problem, fit.method, max(fit.ncomp, 1)
    points = jumps.evaluate(problem, method, method.dense_grid(problem), ncomp)
    below = above = points.take(slice(0))
    if method.can_jump:
        below, above = jumps.find_jumps(problem, method, points)
    if by_df:
        # The very edges of a jump are left out, since the fit has no derivative there.
        points, df = _with_degrees_of_freedom(fit, points)
        index = pd.Index(df, name="df")
    else:
        if method.can_jump:
            points = jumps.Points.join([points, below, above])
            points = points.take(np.unique(points.values, return_index=True)[1])
        index = pd.Index(points.values, name=method.parameter.name)
    pieces = np.searchsorted(above.values, points.values, "right")
    return _tabulate(fit, design, index, points, pieces, _jump_table(fit, below, above))


def _with_degrees_of_freedom(fit: Fit, points: jumps.Points) -> tuple[jumps.Points, np.ndarray]:
    """Some or all of the points, and `df_model` (M,) at each, averaged over the responses."""
    problem, method, ncomp = fit.problem, fit.method, points.deltas.shape[1]
    q, rank = problem.spectrum.y.shape
    if method.at(points.values).is_linear(q):
        ones = Batch.of(problem, np.ones((1, q, rank)))
        spent = method.at(points.values).fits(ones, ncomp).fitted()[0, :, 0].sum(axis=1)
    else:
        cost, last = 2 * ncomp * (q * rank) ** 2, len(points.values) - 1
        if cost > _CHEAP:
            points = points.take(np.append(np.arange(0, last, 3), last))
        if cost > _AFFORDABLE:
            refits = 2 * q * rank * len(points.values)
            raise ValueError(
                f"along='df' would take {refits:,} fits at rank {rank}, with ncomp={ncomp}: this "
                "method looks at the response, so its degrees of freedom have no formula. Use "
                "along='ncomp', leave out along, or ask for df_model at a few settings."
            )
        spent = np.array([_spent(fit, value, ncomp) for value in points.values])
    unshrunk = problem.projected - int(problem.units.projection.intercept)
    return points, spent.round(10) + unshrunk


def _spent(fit: Fit, value: float, ncomp: int) -> float:
    """The trace of the Jacobian at another value of the parameter."""
    other = fitting.fit(fit.problem, fit.method.at([value]), ncomp)
    assert other is not None  # it has no more factors than the fit itself
    return float(np.einsum("jjii->j", jacobian(other)).mean())


def _along_factors(fit: Fit, design: Design) -> Trace:
    problem, method = fit.problem, fit.method
    if method.max_ncomp(problem.q) < 2:
        raise ValueError(
            f"along='ncomp' needs a method that adds factors, and {method.title.lower()} has "
            "none. Use along='df'."
        )
    last = int(
        min(problem.spectrum.rank, method.max_ncomp(problem.q), max(_FACTORS, 2 * fit.ncomp))
    )
    points = jumps.factor_by_factor(problem, method, last)
    none = points.take(slice(0))
    index, pieces = pd.RangeIndex(last + 1, name="ncomp"), np.zeros(last + 1, int)
    return _tabulate(fit, design, index, points, pieces, _jump_table(fit, none, none))


def _jump_table(fit: Fit, below: jumps.Points, above: jumps.Points) -> pd.DataFrame:
    factor, angle = jumps.first_to_jump(below, above)
    return pd.DataFrame(
        {
            fit.method.parameter.name: (below.values + above.values) / 2,
            "factor": factor + 1,
            "delta_below": below.deltas[np.arange(len(factor)), factor],
            "delta_above": above.deltas[np.arange(len(factor)), factor],
            "angle": np.degrees(angle),
        }
    )


def _tabulate(
    fit: Fit,
    design: Design,
    index: pd.Index,
    points: jumps.Points,
    pieces: np.ndarray,
    found: pd.DataFrame,
) -> Trace:
    problem, columns = fit.problem, design.predictors
    if problem.q > 1:
        columns = pd.MultiIndex.from_product([design.responses, columns])
    slopes = problem.units.equation(problem.spectrum.slopes(points.fitted))[..., 1:]
    factors = pd.RangeIndex(1, points.deltas.shape[1] + 1, name="factor")
    return Trace(
        str(index.name),
        pd.DataFrame(slopes.reshape(len(index), -1), index, columns),
        pd.DataFrame((slopes * problem.deviations).reshape(len(index), -1), index, columns),
        pd.DataFrame(points.deltas, index, factors),
        pd.Series(eta_of(points.deltas[:, 0], problem.spectrum.largest), index, name="eta"),
        pd.Series(pieces, index, name="piece"),
        found,
        pd.Series(points.values, index, name=fit.method.parameter.name),
    )
