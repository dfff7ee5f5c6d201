"""An order of merit for the predictors, by eliminating the weakest in rounds.

A correlation judges each predictor alone, and one fit to hundreds of them spreads itself over the
noise. So ridge is fitted again and again, each time without the weakest, and with a lighter
penalty on those that had large slopes. That reweighting has the lasso as its fixed point.
"""

from __future__ import annotations

import numpy as np

from contreg.core.problem import Problem
from contreg.validation.closed_form import RidgeSearch

_SURVIVORS = 0.7  # the share that goes on to the next round


def rank_predictors(problem: Problem, units: np.ndarray | None, fewest: int = 1) -> np.ndarray:
    """The positions of the predictors that may be shrunk, best first. Their units do not matter.

    Rows that share a code in `units` (n,) are left out together when delta is tuned. The order
    among the first `fewest` is not worked out.
    """
    candidates = np.setdiff1d(np.arange(problem.p), problem.units.projection.aside)
    varies = problem.x_squares[candidates] > 0
    active, fallen = candidates[varies], [candidates[~varies]]
    search, factors = RidgeSearch.of(problem.rows, units), np.ones(len(active))
    while len(active) > fewest:
        Z = problem.rows.weigh(problem.rows.Z[:, active])
        Z *= factors / np.sqrt(problem.x_squares[active])
        sizes = factors * np.linalg.norm(search.best(Z).slopes / problem.y_unit, axis=1)
        order = np.argsort(-sizes, kind="stable")
        survivors, others = np.split(order, [max(int(_SURVIVORS * len(order)), 1)])
        fallen.append(active[others])
        active, factors = active[survivors], np.sqrt(sizes[survivors] / (sizes.max() or 1.0))
    return np.concatenate([active, *fallen[::-1]])
