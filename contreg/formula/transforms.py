"""Formula functions that reshape columns: scaling and polynomials.

One that learns from the data comes as a pair. `learn_f(x, w, ...)` sees the training rows and
their weights, and returns the keywords with which `f(x, ...)` treats each row on its own; or
None, if the call needs nothing learned. `x` is (n,) or (n, k). Weight 2 is a repeated row.
Splines and pretreatments follow the same plan.
"""

from typing import Any

import numpy as np

from contreg.formula.aggregates import mean, mean_square
from contreg.limits import check_memory

State = dict[str, Any]


def whole_number(value: Any, name: str, least: int) -> int:
    if not isinstance(value, (int, float, np.number)) or float(value) % 1 or value < least:
        raise ValueError(f"{name}={value!r} must be a whole number, {least} or more")
    return int(value)


def one_column(x: np.ndarray) -> np.ndarray:
    if x.size != len(x):
        raise ValueError(f"it takes one column, not {x.shape[1]}")
    return x.ravel()


def learn_scale(
    x: np.ndarray, w: np.ndarray, center: Any = True, scale: Any = True, **options: Any
) -> State:
    """Scale as R does; or as patsy does, if the call has its keyword `rescale`."""
    if "rescale" in options:
        return learn_standardize(x, w, center, **options)
    return _center_and_spread(x, w, center, scale, **options)


def _center_and_spread(
    x: np.ndarray, w: np.ndarray, center: Any, scale: Any, ddof: int = 1
) -> State:
    if isinstance(center, bool):
        center = mean(x, w) if center else 0.0
    if scale is True:
        # The spread of a constant is rounding error, which must not be blown up.
        varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
        scale = np.where(varies, np.sqrt(mean_square(x - center, w, ddof)), 1.0)
    return {"center": center, "scale": 1.0 if scale is False else scale}


def learn_center(x: np.ndarray, w: np.ndarray) -> State:
    return learn_scale(x, w, scale=False)


def learn_standardize(
    x: np.ndarray, w: np.ndarray, center: bool = True, rescale: bool = True, ddof: int = 0
) -> State:
    return _center_and_spread(x, w, True, rescale, ddof) | ({} if center else {"center": 0.0})


def scale(x: np.ndarray, center: Any, scale: Any) -> np.ndarray:
    return (x - center) / scale


def learn_poly(x: np.ndarray, w: np.ndarray, degree: int = 1, raw: bool = False) -> State | None:
    """Find the three-term recurrence of the polynomials that are orthonormal on the rows."""
    if raw:
        return None
    x, degree = one_column(x), whole_number(degree, "degree", 1)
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
    x, degree = one_column(x), whole_number(degree, "degree", 1)
    check_memory(8 * len(x) * degree, f"a polynomial of degree {degree}", "Lower the degree.")
    if raw:
        return x[:, None] ** np.arange(1, degree + 1)
    columns = [np.zeros_like(x), np.full_like(x, 1 / recurrence[0, 1])]
    for shift, norm, following in recurrence:
        columns.append(((x - shift) * columns[-1] - norm * columns[-2]) / following)
    return np.column_stack(columns[2:])
