"""The Gaussian kernel as a learned term.

Every method depends on the predictors only through the inner products of their rows. So any of
them becomes its kernel form (Lee and Liu 2013) on columns whose inner products are the kernel's.
"""

from typing import Any

import numpy as np

from contreg.formula.transforms import State

MOST_ROWS = 2000  # of more, an even sample spans the kernel, as in Nyström's method


def spanning_rows(x: np.ndarray, most: int) -> np.ndarray:
    """Return at most so many distinct rows, whatever order they came in."""
    distinct = np.unique(x, axis=0)
    return distinct[np.linspace(0, len(distinct) - 1, min(most, len(distinct))).round().astype(int)]


def squared_distances(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return (n, m), from each row of x (n, k) to each of `rows` (m, k)."""
    # Spectra are far from zero and close to each other, and would lose their digits uncentred.
    centre = rows.mean(axis=0)
    x, rows = x - centre, rows - centre
    return np.maximum(np.vecdot(x, x)[:, None] + np.vecdot(rows, rows) - 2 * x @ rows.T, 0)


def median_distance(rows: np.ndarray) -> float:
    """Return the median squared distance between the rows, or 1 if they are all alike."""
    pairs = squared_distances(rows, rows)[np.triu_indices(len(rows), 1)]
    return (float(np.median(pairs)) if pairs.size else 0.0) or 1.0


def whitening(own: np.ndarray) -> np.ndarray:
    """Return W (m, r) for the kernel K (m, m) among some rows, such that KW (KW)' = K."""
    lam, vectors = np.linalg.eigh(own)
    real = np.flatnonzero(lam > 1e-13 * lam[-1])[::-1]
    return vectors[:, real] / np.sqrt(lam[real])


def learn_kernel(x: np.ndarray, w: np.ndarray, width: Any = 2.0) -> State:
    """`width` is a multiple of the median squared distance between the training rows."""
    is_a_number = isinstance(width, int | float | np.number) and not isinstance(width, bool)
    if not (is_a_number and 0 < width < np.inf):
        raise ValueError(
            f"width={width!r} must be a positive number. It is a multiple of the median squared "
            "distance between rows: 2 bends freely, and 200 is nearly linear"
        )
    rows = spanning_rows(x.reshape(len(x), -1), MOST_ROWS)
    divisor = width * median_distance(rows)
    mix = whitening(np.exp(-squared_distances(rows, rows) / divisor))
    return {"rows": rows, "divisor": divisor, "mix": mix}


def kernel(x: np.ndarray, rows: np.ndarray, divisor: float, mix: np.ndarray) -> np.ndarray:
    """Give columns whose inner products are exp(-|a - b|² / divisor)."""
    return np.exp(-squared_distances(x.reshape(len(x), -1), rows) / divisor) @ mix
