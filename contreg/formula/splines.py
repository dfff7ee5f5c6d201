"""Spline bases: R's `bs` and `ns`, and the knots of patsy's `cr` and `cc`.

Each is a pair of functions, as in `transforms`.
"""

from typing import Any

import numpy as np
import patsy

from contreg.formula.aggregates import mean, quantile
from contreg.formula.transforms import State, one_column, whole_number


def _bounds(x: np.ndarray, knots: Any, lower: Any, upper: Any) -> tuple[float, float]:
    # A fold's rows may stop short of a knot that the user fixed.
    reach = x if knots is None else np.append(x, knots)
    margin = 1e-3 * np.ptp(reach)
    lower = reach.min() - margin * (reach.min() < x.min()) if lower is None else lower
    upper = reach.max() + margin * (reach.max() > x.max()) if upper is None else upper
    if not lower < upper:
        raise ValueError(f"a spline needs a range of values, not {lower} to {upper}")
    return float(lower), float(upper)


def _inner_knots(df: Any, knots: Any, fewest: int) -> int:
    """Return the number of inner knots of a spline that has `fewest` columns without any."""
    if df is None:
        return 0 if knots is None else np.size(knots)
    count = whole_number(df, "df", max(fewest, 1)) - fewest
    if knots is not None and np.size(knots) != count:
        raise ValueError(f"df={df} means {count} knots, not {np.size(knots)}: give df or knots")
    return count


def learn_bs(
    x: np.ndarray,
    w: np.ndarray,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> State:
    x, degree = one_column(x), whole_number(degree, "degree", 0)
    count = _inner_knots(df, knots, degree + include_intercept)
    bounds = _bounds(x, knots, lower_bound, upper_bound)
    if knots is None:
        knots = quantile(x, w, np.linspace(0, 1, count + 2)[1:-1])
    if np.any(np.clip(knots, *bounds) != knots):
        raise ValueError(f"the knots {knots} must lie within the bounds {bounds}")
    knots = np.sort(np.append(knots, bounds * (degree + 1)))
    return {"knots": knots, "degree": degree, "include_intercept": include_intercept}


def bs(x: np.ndarray, knots: np.ndarray, degree: int, include_intercept: bool) -> np.ndarray:
    """Evaluate B-splines. As in R, the end polynomials continue beyond the bounds."""
    from scipy.interpolate import BSpline

    # Ties can put inner knots on a bound. The splines that this squeezes to a point are zero,
    # and would leave no end polynomial to continue.
    low, high = (int(np.sum(knots == end)) - degree - 1 for end in knots[[0, -1]])
    size = len(knots) - degree - 1
    spline = BSpline(knots[low : len(knots) - high], np.eye(size)[low : size - high], degree)
    return spline(one_column(x))[:, 0 if include_intercept else 1 :]


def learn_ns(
    x: np.ndarray,
    w: np.ndarray,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = None,
) -> State:
    """Place the knots of a natural spline, as R does."""
    x = one_column(x)
    count = _inner_knots(df, knots, 1 + intercept)
    lower, upper = (None, None) if Boundary_knots is None else sorted(Boundary_knots)
    lower, upper = _bounds(x, knots, lower, upper)
    if knots is None:
        inside = (lower <= x) & (x <= upper)
        knots = quantile(x[inside], w[inside], np.linspace(0, 1, count + 2)[1:-1])
        # Ties can put a knot on a bound, where the basis would lose its second derivative.
        between = [lower, *knots[(lower < knots) & (knots < upper)], upper]
        knots = np.where(knots == lower, lower + (between[1] - lower) / 8, knots)
        knots = np.where(knots == upper, upper - (upper - between[-2]) / 8, knots)
    state = learn_bs(x, w, knots=knots, lower_bound=lower, upper_bound=upper)
    return {"knots": state["knots"], "intercept": intercept}


def ns(x: np.ndarray, knots: np.ndarray, intercept: bool) -> np.ndarray:
    """Evaluate the cubic splines that are straight at the bounds, and beyond them."""
    from scipy.interpolate import BSpline

    x, bounds = one_column(x), knots[[0, -1]]
    basis = BSpline(knots, np.eye(len(knots) - 4)[:, 0 if intercept else 1 :], 3)
    # The last columns of Q span the combinations with no curvature at either bound.
    straight = np.linalg.qr(basis(bounds, nu=2).T, mode="complete")[0][:, 2:]
    inside = x.clip(*bounds)
    return (basis(inside) + (x - inside)[:, None] * basis(inside, nu=1)) @ straight


def learn_cubic(
    cyclic: bool,
    x: np.ndarray,
    w: np.ndarray,
    df: int | None = None,
    knots: Any = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: Any = None,
) -> State:
    """Place the knots of patsy's `cr` or `cc`, which are spread over the distinct values."""
    if df is None and knots is None:
        raise ValueError("give df or knots")
    x, centred = one_column(x), isinstance(constraints, str) and constraints == "center"
    lost = 0 if constraints is None else len(np.atleast_2d(constraints))
    count = _inner_knots(df, knots, 2 - cyclic - lost)
    lower, upper = _bounds(x, knots, lower_bound, upper_bound)
    if knots is None:
        inside = np.unique(x[(lower <= x) & (x <= upper)])
        knots = np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1])
    state = {"knots": knots, "lower_bound": lower, "upper_bound": upper}
    if centred:
        constraints = mean((patsy.cc if cyclic else patsy.cr)(x, **state), w)
    return state | {"constraints": constraints}
