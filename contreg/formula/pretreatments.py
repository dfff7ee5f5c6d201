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


def _polynomials(count: int, degree: Any, places: Any = None) -> np.ndarray:
    """Return an orthonormal basis (count, degree + 1). By default the places are even."""
    degree = whole_number(degree, "degree", 0)
    if degree + 1 >= count:
        raise ValueError(f"degree={degree} would leave nothing of {count} columns. Lower it")
    places = np.arange(count) if places is None else np.asarray(places, dtype=float)
    within = 2 * (places - places.min()) / np.ptp(places) - 1
    return np.linalg.qr(np.polynomial.legendre.legvander(within, degree))[0]


def settle_places(x: Any, degree: int = 2) -> State:
    """Read each channel's place from the headings, which may have gaps or be out of order."""
    axis = find_axis(map(str, x.columns.tolist())) if has_headings(x) else None
    if axis is None or len(axis.columns) < x.shape[1]:
        stretches_of(x)  # refuses a stranger among the channels
        return {"degree": degree}
    return {"degree": degree, "places": axis.positions[np.argsort(axis.columns)]}


def detrend(x: np.ndarray, degree: int = 2, places: Any = None) -> np.ndarray:
    """Subtract from each row its least squares polynomial along the axis."""
    basis = _polynomials(_spectra(x).shape[1], degree, places)
    return x - x @ basis @ basis.T


def learn_emsc(x: np.ndarray, w: np.ndarray, degree: int = 2, reference: Any = None) -> State:
    return {"degree": degree, "reference": mean(_spectra(x), w) if reference is None else reference}


def emsc(x: Any, degree: int, reference: Any) -> pd.DataFrame:
    """Extended `msc`: regress each row on a reference and a polynomial, and undo both."""
    values, reference = _spectra(floats(x)), np.asarray(reference, dtype=float)
    if reference.shape != values.shape[1:]:
        raise ValueError(f"the reference has {reference.size} values for {x.shape[1]} columns")
    baseline = settle_places(x, degree)
    shape, rest = detrend(reference[None], **baseline)[0], detrend(values, **baseline)
    if np.linalg.norm(shape) <= 1e-12 * np.linalg.norm(reference):
        raise ValueError(f"the reference is itself a polynomial of degree={degree}. Lower that")
    rest /= np.where(np.ptp(values, axis=1) > 0, rest @ shape / (shape @ shape), np.nan)[:, None]
    return pd.DataFrame(rest + (reference - shape), columns=x.columns, copy=False)


def normalize(x: np.ndarray, norm: str = "l2") -> np.ndarray:
    """Divide each row by its length, or by the sum or the largest of its absolute values."""
    orders = {"l2": 2, "l1": 1, "max": np.inf}
    if not isinstance(norm, str) or norm not in orders:
        raise ValueError(f"norm={norm!r} is not one of {', '.join(map(repr, orders))}")
    sizes = np.linalg.norm(_spectra(x), orders[norm], axis=1, keepdims=True)
    return x / np.where(sizes > 0, sizes, np.nan)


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
