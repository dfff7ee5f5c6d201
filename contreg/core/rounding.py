"""Telling the rounding error in the data from signal.

Scaling and least squares both blow a tiny variation up to full size. That is right for a
predictor in small units, and absurd for one that varies only by its rounding. Size alone cannot
tell the two apart, but the binary digits of the values can.
"""

from __future__ import annotations

import numpy as np

EPS = float(np.finfo(float).eps)
SINGLE = 2.0**-24  # the relative error of rounding to float32

# Products of four such sizes occur in variances, and must neither overflow nor underflow.
SMALLEST, LARGEST = 1e-60, 1e60

_SAMPLE = 200  # rows whose digits are looked at
_NEARLY_ZERO = 1e-10  # size below which a column may be zero, rounded
_NEARLY_CONSTANT = 1e-8  # spread over mean, below which a column may be one number, rounded


def _sample(X: np.ndarray, size: int) -> np.ndarray:
    return X[:: -(-len(X) // size)]


def precision(X: np.ndarray) -> np.ndarray:
    """The relative rounding error (p,) that each column has from a time in float32, or 0.

    The values show that, whatever type holds them now.
    """
    found = np.zeros(X.shape[1])
    with np.errstate(over="ignore"):
        few = _sample(X, 3)
        suspects = np.flatnonzero(np.all(few.astype(np.float32) == few, axis=0))
        if not len(suspects):
            return found
        values = _sample(X, _SAMPLE)[:, suspects]
        single = values.astype(np.float32)
    # Whole numbers and fractions such as 0.25 fit into float32 without having been rounded.
    fills_the_digits = (single.view(np.uint32) & 0xFF != 0) & (values != np.rint(values))
    found[suspects[np.all(single == values, axis=0) & fills_the_digits.any(axis=0)]] = SINGLE
    return found


def disguised_constants(X: np.ndarray) -> np.ndarray:
    """The positions of the columns that are one number, rounded in different ways.

    (t + 0.3) - t is 0.3 to within the last digit of t. Cancellation leaves each value with
    trailing zero bits, which show how coarsely it was rounded.
    """
    few = _sample(X, 3)
    suspects = np.flatnonzero(np.ptp(few, axis=0) < _NEARLY_CONSTANT * np.abs(few[0]))
    # Dummies are often constant in a few rows, and are ruled out before any column is read whole.
    for values in (_sample(X, _SAMPLE), X):
        if len(suspects):
            suspects = suspects[_could_be_one_number(values[:, suspects])]
    if not len(suspects):
        return suspects
    # A count that starts from a large number has trailing zeros too, but it is exact.
    return suspects[np.any(X[:, suspects] * 1024 % 1 != 0, axis=0)]


def disguised_zeros(X: np.ndarray) -> np.ndarray:
    """The positions of the columns that are zero, rounded in different ways, as (a + b) - a - b is.

    Their values are tiny, of both signs, and have few digits. A measurement has all of its own.
    """
    suspects = np.flatnonzero(np.abs(_sample(X, 3)).max(axis=0) < _NEARLY_ZERO)
    for values in (_sample(X, _SAMPLE), X):
        if len(suspects):
            part = values[:, suspects]
            is_short = (np.abs(part) <= 2**20 * _last_digit(part)).mean(axis=0) > 0.9
            has_both_signs = (part.min(axis=0) < 0) & (part.max(axis=0) > 0)
            is_tiny = np.abs(part).max(axis=0) < _NEARLY_ZERO
            suspects = suspects[is_tiny & has_both_signs & is_short]
    return suspects


def _last_digit(values: np.ndarray) -> np.ndarray:
    """The value of each number's lowest bit that is set."""
    fraction, exponent = np.frexp(values)
    digits = np.ldexp(fraction, 53).astype(np.int64)
    return np.ldexp((digits & -digits).astype(float), exponent - 53)


def _could_be_one_number(values: np.ndarray) -> np.ndarray:
    reach = 8 * _last_digit(values)  # a few operations, each with its own rounding
    overlap = np.max(values - reach, axis=0) <= np.min(values + reach, axis=0)
    return overlap & (np.ptp(values, axis=0) < _NEARLY_CONSTANT * np.abs(values[0]))


def check_range(what: str, centred: np.ndarray, squares: np.ndarray, mean: np.ndarray) -> None:
    """Refuse columns, with these sums of squares and means, whose arithmetic would overflow."""
    sizes = np.sqrt(squares)
    # A sum of squares that underflows looks like that of a constant.
    tiny = np.flatnonzero(sizes < SMALLEST)
    sizes[tiny] = np.abs(centred[:, tiny]).max(axis=0)
    sizes[tiny] *= sizes[tiny] > 4 * EPS * np.abs(mean[tiny])
    beyond = ~(sizes <= LARGEST) | ((sizes > 0) & (sizes < SMALLEST))
    if beyond.any():
        column = int(beyond.argmax())
        raise ValueError(
            f"{what} {column + 1} of {len(sizes)} varies by about "
            f"{np.abs(centred[:, column]).max():.0e}, and sizes beyond {SMALLEST:g} to {LARGEST:g} "
            "would overflow or underflow when squared. Change its unit."
        )


def check_weights(weights: np.ndarray) -> None:
    """Refuse weights whose arithmetic would overflow."""
    if weights.min() < SMALLEST or weights.max() > LARGEST:
        raise ValueError(
            f"The weights run from {weights.min():.0e} to {weights.max():.0e}, and sizes beyond "
            f"{SMALLEST:g} to {LARGEST:g} would overflow or underflow. Divide them by a constant."
        )
