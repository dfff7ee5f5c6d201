"""Least squares under its own name."""

from __future__ import annotations

from dataclasses import dataclass

from contreg.core.methods.continuum import Continuum


@dataclass(frozen=True, eq=False)
class LeastSquares(Continuum):
    """The continuum at gamma = 0. Moved to any other gamma, it is continuum regression again."""

    @property
    def title(self) -> str:
        return "Least squares" if self.is_least_squares else super().title
