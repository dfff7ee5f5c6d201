"""Check a user's gamma, delta, eta, criterion, ncomp and select, and make a request of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, get_args

import numpy as np

from contreg.core.method import Method
from contreg.core.methods.continuum import Continuum
from contreg.core.methods.criterion import Criterion
from contreg.core.methods.fixed_delta import FixedDelta
from contreg.validation.selection import Select
from contreg.validation.tuning import Request

Grid = float | Iterable[float] | None
Counts = int | Iterable[int] | None
UNSET = np.empty(0)  # a method's values, until a request gives it some


def the_one_given(**options: Any) -> tuple[str | None, Any]:
    """The name and value of the only option that is not None."""
    given = [name for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise ValueError(
            f"{' and '.join(given)} were given together, but each of them alone fixes the place "
            f"on the continuum. Give only one of {', '.join(options)}."
        )
    return (given[0], options[given[0]]) if given else (None, None)


def continuum_method(axis: str, deflate: bool, criterion: Callable | None = None) -> Method:
    """The member of the continuum regression family that is indexed by `axis`."""
    if not isinstance(deflate, bool | np.bool_):
        raise ValueError(f"deflate={deflate!r} must be True or False.")
    if axis != "criterion":
        return (Continuum if axis == "gamma" else FixedDelta)(UNSET, deflate)
    if not callable(criterion):
        raise TypeError(
            f"criterion={criterion!r} is not a function. Give one of R² and the variance, such as "
            "criterion=lambda r2, var: r2 * var**0.5."
        )
    return Criterion(UNSET, criterion, deflate)


def make_request(method: Method, axis: str, values: Grid, ncomp: Counts, select: Select) -> Request:
    """Check the arguments for what they are, whatever the data."""
    if select not in get_args(Select):
        raise ValueError(f"select={select!r} is not 'one-se', 'min' or, for ridge, 'gcv'.")
    if select == "gcv" and method.has_factors:
        raise ValueError("select='gcv' is for ridge only. Use select='one-se' or 'min'.")
    grid = 0.0 if axis == "criterion" else _grid(axis, values, method.has_factors)
    return Request(method, axis, grid, _counts(ncomp), select)


def _numbers(name: str, given: Any, example: str) -> np.ndarray:
    listed = isinstance(given, Iterable) and not isinstance(given, str | np.ndarray)
    array = np.array(list(given) if listed else given)
    if array.dtype.kind not in "iuf" or array.ndim > 1 or not array.size:
        raise ValueError(
            f"{name}={given!r} is not a number or a sequence of numbers. Use one to fix it, such "
            f"as {name}={example}, several to search them, or None to search a default range."
        )
    return array.astype(float)


def _grid(axis: str, given: Grid, beyond_pls: bool) -> float | np.ndarray | None:
    if given is None:
        return None
    values = _numbers(axis, given, "0.5") + 0.0  # no negative zero
    low, high, meaning = {
        ("gamma", True): (0, np.inf, "0 (least squares) through 1 (PLS) to float('inf') (PCR)"),
        ("eta", True): (0, 1, "0 (least squares) through 0.5 (PLS) to 1 (PCR)"),
        ("delta", True): (-np.inf, np.inf, "0 upwards, or minus the largest eigenvalue downwards"),
        ("eta", False): (0, 0.5, "0 to 0.5 for ridge; lsrr takes the rest"),
        ("delta", False): (0, np.inf, "0 upwards for ridge; lsrr takes negative values"),
    }[axis, beyond_pls]
    for value in values[~((values >= low) & (values <= high))]:
        raise ValueError(f"{axis}={value:g} is out of range. Use a value from {meaning}.")
    return np.array(list(dict.fromkeys(values.tolist()))) if values.ndim else float(values)


def _counts(given: Counts) -> int | np.ndarray | None:
    if given is None:
        return None
    counts = _numbers("ncomp", given, "2")
    for count in counts[~((counts >= 0) & (counts == np.round(counts)) & (counts < 2**53))]:
        raise ValueError(f"ncomp={count:g} is no number of factors. Use a whole number, 0 or more.")
    return np.unique(counts).astype(int) if counts.ndim else int(counts)
