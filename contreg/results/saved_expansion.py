"""The expansion of a calibration in a saved model: its SNV channels, and its kernels."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from contreg.calibration.expansion import Expansion, KernelSpace, spectrum_derivative
from contreg.calibration.filters import Derivative
from contreg.formula.constants import of_type
from contreg.results.archive import Archive

_ROWS = "expansion/rows"


def dump_expansion(expansion: Expansion) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Its part of the document, and its arrays."""
    spaces = list(map(_dump_space, expansion.spaces))
    return {"channels": expansion.channels.tolist(), "spaces": spaces}, {_ROWS: expansion.rows}


def _dump_space(space: KernelSpace) -> dict[str, Any]:
    derivative = None
    if space.derivative is not None:
        inner = space.derivative.inner
        assert isinstance(inner, Derivative)
        derivative = {"window": inner.window, "order": inner.order, "edges": space.derivative.edges}
    return {
        "label": space.label,
        "columns": space.columns.tolist(),
        "factors": space.factors.tolist(),
        "derivative": derivative,
        "median": space.median,
    }


def load_expansion(state: Any, archive: Archive, p: int) -> Expansion:
    """Raise one of `archive.DAMAGE` unless it fits a formula of p predictors."""
    channels, shape = _positions(state["channels"], p), archive.shape(_ROWS)
    if len(shape) != 2 or shape[1] != p or len(channels) == 1:
        raise ValueError("its expansion does not fit the formula")
    rows = archive.array(_ROWS)
    spaces = tuple(_load_space(one, p + len(channels)) for one in of_type(state["spaces"], list))
    if not np.isfinite(rows).all() or bool(spaces) != bool(len(rows)):
        raise ValueError("the rows of its kernels are missing or not finite")
    return Expansion(channels, rows, spaces)


def _positions(values: Any, width: int) -> np.ndarray:
    positions = np.array([of_type(value, int) for value in of_type(values, list)], np.intp)
    if np.any((positions < 0) | (positions >= width)):
        raise ValueError("a column of its expansion is out of range")
    return positions


def _load_space(state: Any, width: int) -> KernelSpace:
    columns, factors = _positions(state["columns"], width), np.array(state["factors"], float)
    median, derivative = of_type(state["median"], float), None
    if factors.shape != columns.shape or not (np.isfinite(factors).all() and 0 < median < np.inf):
        raise ValueError("a kernel has no valid scale")
    if state["derivative"] is not None:
        window, order = (of_type(state["derivative"][name], int) for name in ("window", "order"))
        edges = _positions(state["derivative"]["edges"], len(columns) + 1).tolist()
        covers = (edges[0], edges[-1]) == (0, len(columns))
        rises = all(a < b for a, b in pairwise(edges))
        if not (covers and rises and window >= 3 and window % 2 and order in (1, 2)):
            raise ValueError("a kernel has no valid derivative")
        derivative = spectrum_derivative(window, order, tuple(edges))
    return KernelSpace(of_type(state["label"], str), columns, factors, derivative, median)
