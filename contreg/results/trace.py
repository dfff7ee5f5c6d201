"""A model's coefficients along its continuum: `fit.trace()`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contreg.core import jumps
from contreg.core.fit import Fit
from contreg.core.parameter import eta_of
from contreg.formula import Design


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Fits with the same number of factors, on a dense grid of gamma or delta.

    Attributes
    ----------
    parameter : str
        "gamma" or "delta", which indexes the tables.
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
    """

    parameter: str
    params: pd.DataFrame
    std_params: pd.DataFrame
    deltas: pd.DataFrame
    eta: pd.Series
    pieces: pd.Series
    jumps: pd.DataFrame

    def __repr__(self) -> str:
        jumps = f"Jumps:\n{self.jumps}" if len(self.jumps) else "No jumps."
        return f"Slopes at {len(self.params)} values of {self.parameter}. {jumps}"


def make_trace(fit: Fit, design: Design) -> Trace:
    """Follow the fit's method along its parameter."""
    problem, method, ncomp = fit.problem, fit.method, max(fit.ncomp, 1)
    if not method.parameter.numeric or not problem.spectrum.rank:
        raise ValueError(
            "There is no continuum to follow: that takes predictors that vary, and a gamma or a "
            "delta in place of a criterion. Try fit.at(gamma=0.5).trace()."
        )
    points = jumps.evaluate(problem, method, method.dense_grid(problem), ncomp)
    below = above = points.take(slice(0))
    if method.can_jump:
        below, above = jumps.find_jumps(problem, method, points)
        points = jumps.Points.join([points, below, above])
        points = points.take(np.unique(points.values, return_index=True)[1])
    factor, angle = jumps.first_to_jump(below, above)
    found = {
        method.parameter.name: (below.values + above.values) / 2,
        "factor": factor + 1,
        "delta_below": below.deltas[np.arange(len(factor)), factor],
        "delta_above": above.deltas[np.arange(len(factor)), factor],
        "angle": np.degrees(angle),
    }
    index, columns = pd.Index(points.values, name=method.parameter.name), design.predictors
    if problem.q > 1:
        columns = pd.MultiIndex.from_product([design.responses, columns])
    slopes = problem.units.equation(problem.spectrum.slopes(points.fitted))[..., 1:]
    return Trace(
        method.parameter.name,
        pd.DataFrame(slopes.reshape(len(index), -1), index, columns),
        pd.DataFrame((slopes * problem.deviations).reshape(len(index), -1), index, columns),
        pd.DataFrame(points.deltas, index, pd.RangeIndex(1, ncomp + 1, name="factor")),
        pd.Series(eta_of(points.deltas[:, 0], problem.spectrum.largest), index, name="eta"),
        pd.Series(np.searchsorted(above.values, points.values, "right"), index, name="piece"),
        pd.DataFrame(found),
    )
