"""The columns that an average of fits needs beside the predictors: SNV spectra, and kernels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contreg.calibration.filters import ByStretch, Derivative
from contreg.formula import Design, ModelTerm
from contreg.formula.kernels import squared_distances
from contreg.formula.pretreatments import snv

WIDTHS = (2, 20, 200)  # multiples of the median squared distance between rows
_PIECE = 1 << 23  # elements


@dataclass(frozen=True, eq=False)
class KernelSpace:
    """Where distances between rows are measured."""

    label: str
    columns: np.ndarray  # (k,) among the predictors and the SNV spectrum
    factors: np.ndarray  # (k,) to multiply them by
    derivative: ByStretch | None = None
    median: float = 1.0  # of the squared distances

    def place(self, linear: np.ndarray) -> np.ndarray:
        """(n, k) from the predictors and the SNV spectrum."""
        values = linear[:, self.columns] * self.factors
        return values if self.derivative is None else self.derivative.apply(values)


def spectrum_derivative(window: int, order: int, edges: tuple[int, ...]) -> ByStretch:
    return ByStretch(Derivative(window, order), edges, window)


def with_snv(X: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """A fresh matrix (n, p + k). A flat spectrum has no shape, and gets zeros."""
    if not len(channels):
        return X.copy()
    return np.hstack([X, np.nan_to_num(snv(X[:, channels]), copy=False)])


@dataclass(frozen=True, eq=False)
class Expansion:
    """From p predictors to those, the SNV of k channels, and m columns for each kernel."""

    channels: np.ndarray  # (k,) in their order along the axis
    rows: np.ndarray  # (m, p) training rows, which only a kernel needs
    spaces: tuple[KernelSpace, ...] = ()

    @property
    def linear_width(self) -> int:
        return self.rows.shape[1] + len(self.channels)

    @property
    def width(self) -> int:
        return self.linear_width + len(self.spaces) * len(WIDTHS) * len(self.rows)

    def kernels(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each kernel's label, and its columns."""
        start = self.linear_width
        for space in self.spaces:
            for width in WIDTHS:
                yield f"kernel({space.label}, width={width})", start + np.arange(len(self.rows))
                start += len(self.rows)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """A fresh matrix (n, width) from predictors (n, p)."""
        linear = with_snv(X, self.channels)
        if not self.spaces:
            return linear
        whole = np.empty((len(X), self.width))
        whole[:, : self.linear_width] = linear
        own, places = with_snv(self.rows, self.channels), self.kernels()
        for space in self.spaces:
            distances = squared_distances(space.place(linear), space.place(own)) / space.median
            for width in WIDTHS:
                whole[:, next(places)[1]] = np.exp(-distances / width)
        return whole

    def times(self, X: np.ndarray, mean: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """(expanded X - mean) @ slopes, a few rows at a time."""
        pieces = np.array_split(X, 1 + len(X) * self.width // _PIECE)
        return np.vstack([(self(piece) - mean) @ slopes for piece in pieces])

    def names(self, predictors: pd.Index) -> pd.Index:
        added = [f"snv[{name}]" for name in predictors[self.channels].tolist()]
        added += [f"{label}[{i}]" for label, _ in self.kernels() for i in range(len(self.rows))]
        return pd.Index(predictors.tolist() + added)


@dataclass(frozen=True, eq=False, repr=False)
class ExpandedDesign(Design):
    """A design whose matrix has the columns of an expansion after the formula's own."""

    expansion: Expansion = field(kw_only=True)

    @classmethod
    def of(cls, design: Design, expansion: Expansion) -> Design:
        if expansion.width == len(design.predictors):
            return design
        own = _fields_of(design) | {"predictors": expansion.names(design.predictors)}
        return cls(**own, expansion=expansion)

    @cached_property
    def plain(self) -> Design:
        """The formula's own design."""
        return Design(**_fields_of(self) | {"predictors": self.predictors[: self.right.width]})

    def matrix(self, new: Any) -> tuple[np.ndarray, pd.Index]:
        X, index = self.plain.matrix(new)
        return self.expansion(X), index

    def times(self, new: Any, mean: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        X, index = self.plain.matrix(new)
        return self.expansion.times(X, mean, slopes), index

    @property
    def holds_rows(self) -> bool:
        return bool(self.expansion.spaces) or self.plain.holds_rows

    @cached_property
    def terms(self) -> list[ModelTerm]:
        raise ValueError(
            "SNV and kernels mix the predictors, so this prediction is no sum over the formula's "
            "terms. Leave out type='terms', or fit one model, as with ridge()."
        )


def _fields_of(design: Design) -> dict[str, Any]:
    return {member.name: getattr(design, member.name) for member in fields(Design)}
