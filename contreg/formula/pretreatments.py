"""Pretreatments of spectra, which work along each row. `x` is (n, k).

One that learns is a pair of functions, as in `transforms`.
"""

from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.aggregates import mean
from contreg.formula.axis import find_axis
from contreg.formula.rowwise import floats, has_headings
from contreg.formula.transforms import State, whole_number


def _spectra(x: np.ndarray) -> np.ndarray:
    if x.ndim < 2 or x.shape[1] < 2:
        raise ValueError("it works along each row, so give it several columns: `.` or cols()")
    return x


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


def stretches_of(x: Any) -> list[np.ndarray] | None:
    """Return the columns of each unbroken stretch, or None if the headings show no axis."""
    if not has_headings(x):
        return None
    names, stretches = list(map(str, x.columns.tolist())), []
    others = np.arange(len(names))
    # Two instruments side by side have an axis each.
    while axis := find_axis(map(names.__getitem__, others.tolist())):
        if not axis.is_long and len(axis.columns) < len(names):
            break
        stretches += [others[columns] for columns in axis.stretches]
        others = np.delete(others, axis.columns)
    if len(others) > len(names) / 5:
        return None
    if len(others):
        strangers = [names[j] for j in others]
        raise ValueError(
            f"it would filter {diagnosis.listed(strangers)} as part of the spectrum. Pick the "
            f"channels with cols(), or write `. - {diagnosis.quoted(strangers[0])}`"
        )
    return stretches


def settle_savgol(
    x: Any, window: int, degree: int = 2, deriv: int = 0, delta: float = 1.0
) -> State:
    """Read the axis from the headings, once, so that new rows are filtered in the same way."""
    state: State = {"window": window, "degree": degree, "deriv": deriv, "delta": delta}
    stretches = stretches_of(x)
    if stretches is None or np.array_equal(stretches[0], np.arange(x.shape[1])):
        return state
    shortest = min(stretches, key=len)
    if len(stretches) > 1 and len(shortest) < whole_number(window, "window", 1):
        first, last = x.columns[shortest[[0, -1]]]
        raise ValueError(
            f"the spectrum has gaps, and its stretch from {first!r} to {last!r} has only "
            f"{len(shortest)} channels for window={window}. Use a shorter window, or leave it out"
        )
    return state | {"stretches": stretches}


def savgol(
    x: Any, window: int, degree: int = 2, deriv: int = 0, delta: float = 1.0, stretches: Any = None
) -> pd.DataFrame:
    """Smooth or differentiate each row by Savitzky and Golay's local polynomials.

    Each of the `stretches` is filtered alone, and the result has its columns in their order.
    """
    from scipy.signal import savgol_filter

    values = _spectra(floats(x))
    window, degree = whole_number(window, "window", 1), whole_number(degree, "degree", 0)
    if window % 2 == 0 or not degree < window <= values.shape[1]:
        raise ValueError(
            f"window={window} must be odd, above degree={degree}, and at most the number of "
            f"columns, {values.shape[1]}"
        )
    if whole_number(deriv, "deriv", 0) > degree:
        raise ValueError(f"deriv={deriv} is above degree={degree}, which would give only zeros")

    def filtered(part: np.ndarray) -> np.ndarray:
        return savgol_filter(part, window, degree, deriv=int(deriv), delta=delta, axis=1)

    if stretches is None:
        return pd.DataFrame(filtered(values), columns=x.columns, copy=False)
    joined = np.hstack([filtered(values[:, columns]) for columns in stretches])
    return pd.DataFrame(joined, columns=x.columns[np.concatenate(stretches)], copy=False)
