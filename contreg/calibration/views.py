"""The ways to look at the predictors, each of which gets a fit of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from contreg.calibration.expansion import Expansion, KernelSpace, spectrum_derivative, with_snv
from contreg.calibration.filters import ByStretch, Detrend, Filter, Mix, Rescale
from contreg.core.problem import Problem
from contreg.core.scaling import find_channels
from contreg.formula import Design, ModelTerm, find_axis
from contreg.formula.kernels import median_distance, spanning_rows, whitening

# The order, the window as a share of the channels, and the shortest window.
_DERIVATIVES = ((1, 0.01, 5), (1, 0.03, 7), (2, 0.02, 5), (2, 0.05, 7))
_IN_RANGES = 1  # which of those is also cut into ranges, and has kernels
_PARTS = (2, 4, 8)  # finer ranges have about as many channels as rows, and can blow up
_FEWEST_CHANNELS = 5  # in a range
_KERNEL_ROWS = 400  # of more, an even sample spans the kernels
_NONE = np.empty(0, np.intp)

OwnViews = Mapping[str, set[frozenset[str]]]  # the `parts_of` the terms in each of a user's views


@dataclass(frozen=True, eq=False)
class View:
    """A linear map of some columns of the expanded matrix."""

    label: str
    columns: np.ndarray  # (k,)
    filter: Filter
    beside: np.ndarray  # other predictors, which join each fit as they are
    parts: tuple[tuple[int, int], ...] = ()  # ranges of the columns that are also fitted alone


@dataclass(frozen=True, eq=False)
class Bank:
    """The views of a table: the columns as they are, and scaled."""

    shrunk: np.ndarray  # the predictors that are not set aside

    @property
    def channels(self) -> np.ndarray:
        return _NONE

    def views(self, problem: Problem) -> Iterator[View]:
        spreads = np.sqrt(problem.x_squares[self.shrunk])
        if len(spreads) >= problem.dof:
            divisors = {"Pareto scaled": np.sqrt(spreads), "scaled down": _floored(spreads)}
        else:
            divisors = {
                "scaled": spreads,
                "range scaled": np.ptp(problem.rows.Z[:, self.shrunk], 0),
            }
        yield View("raw", self.shrunk, Rescale(), _NONE)
        for label, divisor in divisors.items():
            yield View(label, self.shrunk, Rescale(_inverse(divisor)), _NONE)

    def spaces(self, X: np.ndarray) -> Iterator[KernelSpace]:
        """For the kernels, given the rows (m, p) that span them."""
        values = X[:, self.shrunk]
        # The spread of a constant is rounding error, which must not be blown up.
        spreads = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 0.0)
        divisors = _floored(spreads) if len(spreads) >= len(X) else spreads
        yield KernelSpace("scaled", self.shrunk, _inverse(divisors))

    def expansion(self, X: np.ndarray, nonlinear: bool) -> Expansion:
        """Learn the kernels' rows and widths from the training rows X (n, p)."""
        if not nonlinear:
            return Expansion(self.channels, np.empty((0, X.shape[1])))
        rows = spanning_rows(X, _KERNEL_ROWS)
        linear = with_snv(rows, self.channels)
        spaces = [replace(s, median=median_distance(s.place(linear))) for s in self.spaces(rows)]
        return Expansion(self.channels, rows, tuple(spaces))

    def kernel_views(self, expansion: Expansion) -> Iterator[View]:
        own = expansion(expansion.rows) if expansion.spaces else expansion.rows
        for label, columns in expansion.kernels():
            yield View(label, columns, Mix(whitening(own[:, columns])), self.beside)

    @property
    def beside(self) -> np.ndarray:
        """The predictors that no view transforms."""
        return _NONE


@dataclass(frozen=True, eq=False)
class OwnBank(Bank):
    """One view for each of the user's formulas."""

    columns: Mapping[str, np.ndarray]

    def views(self, problem: Problem) -> Iterator[View]:
        for label, columns in self.columns.items():
            yield View(label, columns, Rescale(), _NONE)

    def spaces(self, X: np.ndarray) -> Iterator[KernelSpace]:
        for label, columns in self.columns.items():
            yield KernelSpace(label, columns, np.ones(len(columns)))


@dataclass(frozen=True, eq=False)
class SpectralBank(Bank):
    """The views of a spectrum: raw and SNV, detrended and differentiated, whole and in ranges."""

    ordered: np.ndarray  # (k,) the channels, along the axis
    edges: tuple[int, ...]  # of its unbroken stretches, from 0 to k
    p: int  # the predictors, after which the SNV spectrum comes

    @property
    def channels(self) -> np.ndarray:
        return self.ordered

    @property
    def beside(self) -> np.ndarray:
        return np.setdiff1d(self.shrunk, self.ordered)

    @property
    def _spectra(self) -> dict[str, np.ndarray]:
        return {"raw": self.ordered, "SNV": self.p + np.arange(len(self.ordered))}

    def _derivative(self, order: int, share: float, shortest: int) -> tuple[str, ByStretch]:
        window = max(int(share * len(self.ordered)) // 2 * 2 + 1, shortest)
        label = f"{'1st' if order == 1 else '2nd'} deriv {window}"
        return label, spectrum_derivative(window, order, self.edges)

    def views(self, problem: Problem) -> Iterator[View]:
        beside, parts = self.beside, _ranges(len(self.ordered))
        derivatives = [self._derivative(*setting) for setting in _DERIVATIVES]
        for name, columns in self._spectra.items():
            yield View(name, columns, Rescale(), beside, parts)
            yield View(f"{name}, detrended", columns, ByStretch(Detrend(), self.edges, 4), beside)
            for i, (label, derivative) in enumerate(derivatives):
                own_parts = parts if i == _IN_RANGES else ()
                yield View(f"{name}, {label}", columns, derivative, beside, own_parts)
        factors = _inverse(np.sqrt(problem.x_squares[self.ordered]))
        yield View("raw, scaled", self.ordered, Rescale(factors), beside)

    def spaces(self, X: np.ndarray) -> Iterator[KernelSpace]:
        ones = np.ones(len(self.ordered))
        label, derivative = self._derivative(*_DERIVATIVES[_IN_RANGES])
        for name, columns in self._spectra.items():
            yield KernelSpace(name, columns, ones)
            yield KernelSpace(f"{name}, {label}", columns, ones, derivative)


def bank_for(design: Design, X: np.ndarray, own: OwnViews | None = None) -> Bank:
    """The user's own views, or else those that suit the training rows X (n, p)."""
    shrunk = np.setdiff1d(np.arange(X.shape[1]), [*design.unshrunk, *design.offsets])
    if own is not None:
        terms = design.terms_of(shrunk.tolist())
        columns = {
            label: np.concatenate([_NONE, *(t.columns for t in terms if parts_of(t) in wanted)])
            for label, wanted in own.items()
        }
        return OwnBank(shrunk, {label: own for label, own in columns.items() if len(own)})
    channels, breaks = _spectrum(design, X, shrunk)
    if len(channels) < _FEWEST_CHANNELS:
        return Bank(shrunk)
    return SpectralBank(shrunk, channels, (0, *breaks.tolist(), len(channels)), X.shape[1])


def parts_of(term: ModelTerm) -> frozenset[str]:
    """What identifies a term in any formula, since a:b is b:a."""
    return frozenset(ingredient.label for ingredient in term.ingredients)


def _spectrum(design: Design, X: np.ndarray, shrunk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The channels in order, and the places among them where a new stretch starts."""
    products = design.right.products
    # The columns of g:X are numbered like those of X, but it is X that was measured.
    plain = shrunk if products is None else shrunk[np.sum(products[shrunk] >= 0, axis=1) == 1]
    axis = find_axis(design.predictors[plain].tolist())
    if axis is not None and axis.is_long:
        columns = plain[axis.columns]
        # Headings with a unit settle it. Other numbers may be years or ids, so the data must agree.
        if axis.unit or _look_like_channels(X[:, columns]).mean() > 0.5:
            return columns, axis.breaks
    found = _look_like_channels(X[:, plain])
    return plain[found] if 2 * found.sum() > len(plain) else _NONE, _NONE


def _look_like_channels(X: np.ndarray) -> np.ndarray:
    """The mask of the channels; of none, unless their spread changes gradually nearly throughout.

    A table of descriptors may have families of related columns from one end to the other.
    """
    centred = X - X.mean(axis=0)
    spreads = np.linalg.norm(centred, axis=0)
    found = find_channels(centred, spreads)
    before, after = spreads[found][:-1], spreads[found][1:]
    jumps = np.maximum(before, after) > 2 * np.minimum(before, after)
    return found & (jumps.sum() <= 0.1 * len(jumps))


def _ranges(k: int) -> tuple[tuple[int, int], ...]:
    """The halves, quarters and eighths of k channels, overlapping by half."""
    found: list[tuple[int, int]] = []
    for parts in _PARTS:
        if k >= parts * _FEWEST_CHANNELS:
            edges = np.linspace(0, k, 2 * parts + 1).round().astype(int).tolist()
            found += zip(edges, edges[2:], strict=False)
    return tuple(found)


def _floored(spreads: np.ndarray) -> np.ndarray:
    """Among many columns some are nearly all zero, and a new row that is not would be far out."""
    return np.maximum(spreads, np.median(spreads[spreads > 0])) if spreads.any() else spreads


def _inverse(spreads: np.ndarray) -> np.ndarray:
    return 1 / np.where(spreads > 0, spreads, np.inf)
