"""What a held-out prediction costs. Every rule that chooses a model sees the errors through this.

A method always fits by least squares. Only the judging is handed in, so another kind of response
or of error needs no engine of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from contreg.core.method import Method
from contreg.core.problem import Problem


class HeldOut(Protocol):
    """The held-out predictions of G values and 0 ... K factors, for the E entries of the splits."""

    @property
    def problem(self) -> Problem: ...

    @property
    def rows(self) -> np.ndarray:
        """(E,) the row that each entry tests."""

    @property
    def msep(self) -> np.ndarray:
        """(G, K + 1, q)"""

    def errors_at(self, row: int, ncomps: Sequence[int]) -> np.ndarray:
        """(E, k, q) observed minus predicted."""


@dataclass(frozen=True, eq=False)
class Loss:
    """Squared error, pooled over the responses. Other losses replace `means` and `entries`."""

    def worth_judging(self, method: Method) -> Method:
        """The part of a method's default grid that is worth this loss's cost."""
        return method

    def means(self, held: HeldOut) -> np.ndarray:
        """(G, K + 1) the weighted mean of each model's `entries`."""
        return held.problem.pool(held.msep)

    def entries(self, held: HeldOut, row: int, ncomps: Sequence[int]) -> np.ndarray:
        """(E, k) the loss of each held-out prediction, under some models of one row of the grid."""
        errors = held.errors_at(row, ncomps)
        return held.problem.pool(np.square(errors, out=errors))


SQUARED_ERROR = Loss()
