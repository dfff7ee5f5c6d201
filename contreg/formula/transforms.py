"""Formula functions that reshape columns: scaling, polynomials, splines and pretreatments.

One that learns from the data comes as a pair. `learn_f(x, w, ...)` sees the training rows and
their weights, and returns the keywords with which `f(x, ...)` treats each row on its own; or
None, if the call needs nothing learned. `x` is (n,) or (n, k). Weight 2 is a repeated row.
"""

from typing import Any

import numpy as np
import patsy

from contreg.limits import check_memory

State = dict[str, Any]


def mean(x: np.ndarray, w: np.ndarray) -> Any:
    return w @ x / w.sum()


def variance(x: np.ndarray, w: np.ndarray, ddof: int = 1) -> Any:
    w = _counts(w)
    return w @ (x - mean(x, w)) ** 2 / (w.sum() - ddof)


def deviation(x: np.ndarray, w: np.ndarray, ddof: int = 1) -> Any:
    return np.sqrt(variance(x, w, ddof))


def quantile(x: np.ndarray, w: np.ndarray, q: Any = 0.5) -> Any:
    """Interpolate between order statistics, as NumPy and R do by default."""
    if x.ndim == 2:
        return np.stack([quantile(column, w, q) for column in x.T], axis=-1)
    if np.any(np.abs(np.asarray(q) - 0.5) > 0.5):
        raise ValueError(f"a quantile must be between 0 and 1, not {q}")
    order = np.argsort(x)
    ends = np.cumsum(_counts(w)[order])
    rank, share = np.divmod((ends[-1] - 1) * np.asarray(q, dtype=float), 1)
    low, high = x[order][np.searchsorted(ends[:-1], [rank, rank + 1], side="right")]
    return low + share * (high - low)


def _counts(w: np.ndarray) -> np.ndarray:
    """Weights that sum to less than the number of rows cannot be counts, so scale them up."""
    return w / min(w.mean(), 1)


def _whole(value: Any, name: str, least: int) -> int:
    if not isinstance(value, (int, float, np.number)) or float(value) % 1 or value < least:
        raise ValueError(f"{name}={value!r} must be a whole number, {least} or more")
    return int(value)


def _vector(x: np.ndarray) -> np.ndarray:
    if x.size != len(x):
        raise ValueError(f"it takes one column, not {x.shape[1]}")
    return x.ravel()


def _spectra(x: np.ndarray) -> np.ndarray:
    if x.ndim < 2 or x.shape[1] < 2:
        raise ValueError("it works along each row, so give it several columns: `.` or cols()")
    return x


def learn_scale(
    x: np.ndarray, w: np.ndarray, center: Any = True, scale: Any = True, ddof: int = 1
) -> State:
    if isinstance(center, bool):
        center = mean(x, w) if center else 0.0
    if scale is True:
        w = _counts(w)
        spread = np.sqrt(w @ (x - center) ** 2 / (w.sum() - ddof))
        # The spread of a constant is rounding error, which must not be blown up.
        scale = np.where(np.ptp(x, axis=0) > 0, spread, 1.0)
    return {"center": center, "scale": 1.0 if scale is False else scale}


def learn_center(x: np.ndarray, w: np.ndarray) -> State:
    return learn_scale(x, w, scale=False)


def learn_standardize(
    x: np.ndarray, w: np.ndarray, center: bool = True, rescale: bool = True, ddof: int = 0
) -> State:
    return learn_scale(x, w, True, rescale, ddof) | ({} if center else {"center": 0.0})


def scale(x: np.ndarray, center: Any, scale: Any) -> np.ndarray:
    return (x - center) / scale


def learn_poly(x: np.ndarray, w: np.ndarray, degree: int = 1, raw: bool = False) -> State | None:
    """Find the three-term recurrence of the polynomials that are orthonormal on the rows."""
    if raw:
        return None
    x, degree = _vector(x), _whole(degree, "degree", 1)
    if degree >= (distinct := len(np.unique(x))):
        raise ValueError(f"degree={degree} needs more than the {distinct} distinct values it has")
    shifts, norms = [], [np.sqrt(w.sum())]
    before, last = np.zeros_like(x), np.full_like(x, 1 / norms[0])
    for _ in range(degree):
        shifts.append(w @ (x * last**2))
        following = (x - shifts[-1]) * last - norms[-1] * before
        norms.append(np.sqrt(w @ following**2))
        before, last = last, following / norms[-1]
    return {"degree": degree, "recurrence": np.array([shifts, norms[:-1], norms[1:]]).T}


def poly(x: np.ndarray, degree: int = 1, raw: bool = False, recurrence: Any = None) -> np.ndarray:
    x, degree = _vector(x), _whole(degree, "degree", 1)
    check_memory(8 * len(x) * degree, f"a polynomial of degree {degree}", "Lower the degree.")
    if raw:
        return x[:, None] ** np.arange(1, degree + 1)
    columns = [np.zeros_like(x), np.full_like(x, 1 / recurrence[0, 1])]
    for shift, norm, following in recurrence:
        columns.append(((x - shift) * columns[-1] - norm * columns[-2]) / following)
    return np.column_stack(columns[2:])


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
    count = _whole(df, "df", max(fewest, 1)) - fewest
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
    x, degree = _vector(x), _whole(degree, "degree", 0)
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
    return spline(_vector(x))[:, 0 if include_intercept else 1 :]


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
    x, centred = _vector(x), isinstance(constraints, str) and constraints == "center"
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


def snv(x: np.ndarray) -> np.ndarray:
    """Standard normal variate: give each row mean 0 and standard deviation 1."""
    centred = _spectra(x) - x.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", centred, centred) / (x.shape[1] - 1))
    centred /= np.where(np.ptp(x, axis=1) > 0, spread, np.nan)[:, None]
    return centred


def learn_msc(x: np.ndarray, w: np.ndarray, reference: Any = None) -> State | None:
    return {"reference": mean(_spectra(x), w)} if reference is None else None


def msc(x: np.ndarray, reference: Any) -> np.ndarray:
    """Multiplicative scatter correction: undo each row's regression on a reference."""
    reference = np.asarray(reference, dtype=float)
    if reference.shape != _spectra(x).shape[1:]:
        raise ValueError(f"the reference has {reference.size} values for {x.shape[1]} columns")
    shape, centred = reference - reference.mean(), x - x.mean(axis=1, keepdims=True)
    centred /= np.where(np.ptp(x, axis=1) > 0, centred @ shape / (shape @ shape), np.nan)[:, None]
    centred += reference.mean()
    return centred


def savgol(
    x: np.ndarray, window: int, degree: int = 2, deriv: int = 0, delta: float = 1.0
) -> np.ndarray:
    """Smooth or differentiate each row by Savitzky and Golay's local polynomials."""
    from scipy.signal import savgol_filter

    window, degree = _whole(window, "window", 1), _whole(degree, "degree", 0)
    if window % 2 == 0 or not degree < window <= _spectra(x).shape[1]:
        raise ValueError(
            f"window={window} must be odd, above degree={degree}, and at most the number of "
            f"columns, {_spectra(x).shape[1]}"
        )
    if _whole(deriv, "deriv", 0) > degree:
        raise ValueError(f"deriv={deriv} is above degree={degree}, which would give only zeros")
    return savgol_filter(x, window, degree, deriv=int(deriv), delta=delta, axis=1)
