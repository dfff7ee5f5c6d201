"""Axes for things that no ordinary scale can hold: the continuum, and a list of predictors."""

from __future__ import annotations

import re
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from contreg.core.parameter import Parameter
from contreg.formula import axis as spectra
from contreg.plots.canvas import plain, plain_all

_NAMED = 24  # predictors whose names fit along an axis
_BESIDE = 6  # and those whose names fit beside a spectrum
_TAIL = 0.6  # the most room for the factors that few settings reach, over that of the rest


def number(value: float) -> str:
    """Three digits, with a true minus and infinity."""
    text = f"{float(f'{value:.3g}'):g}".replace("inf", "∞")
    return re.sub(r"e\+?(-?)0?", r"e\1", text).replace("-", "−")


def title_of(parameter: Parameter) -> str:
    if parameter.symbol == parameter.name:
        return parameter.name
    return f"{parameter.name} ({parameter.symbol})"


def _ends(values: np.ndarray) -> tuple[float, float]:
    return (values.min(), values.max()) if values.size else (0.0, 0.0)


class ContinuumScale:
    """Positions for values that run from 0 up to infinity, and on from minus infinity.

    That is the way of delta from least squares through PLS to PCR, and gamma takes its first half.
    A positive value lies at its log10, with 0 and infinity a step beyond the ends. Values within
    a narrow range keep an ordinary scale.
    """

    def __init__(self, values: np.ndarray) -> None:
        values = values[~np.isnan(values)]
        finite = values[np.isfinite(values)]
        rising, falling = np.log10(finite[finite > 0]), np.log10(-finite[finite < 0])
        self._low, self._high = _ends(rising)
        self._near, self._far = _ends(falling)
        self._span = self._high - self._low + self._far - self._near
        self._step = max(0.1 * self._span, 0.3)
        self._positive, self._negative = bool(rising.size), bool(falling.size)
        self._zero = bool(np.any(values == 0))
        self._infinite = len(finite) < len(values) or (self._positive and self._negative)
        self._linear = not self._infinite and not self._negative and self._span < 1.5

    def __call__(self, values: np.ndarray | float) -> np.ndarray:
        values = np.asarray(values, dtype=float)
        if self._linear:
            return values
        size = np.log10(np.abs(np.where(values == 0, 1, values)))
        middle = self._high + self._step
        places = np.where(values < 0, middle + self._step + self._far - size, size)
        places = np.where(np.isinf(values), middle, places)
        return np.where(values == 0, self._low - self._step, places)

    def label(self, axis: Axis, parameter: Parameter) -> None:
        """Put ticks and a name on the axis."""
        axis.set_label_text(title_of(parameter))
        if self._linear:
            return
        ticks = [0.0] if self._zero else []
        if self._positive:
            ticks += self._round(self._low, self._high)
        if self._infinite:
            ticks.append(np.inf)
        if self._negative:
            ticks += [-value for value in self._round(self._near, self._far)[::-1]]
        infinity = "±∞" if self._negative else "∞"
        axis.set_ticks(self(np.array(ticks)), [number(t).replace("∞", infinity) for t in ticks])

    def _round(self, low: float, high: float) -> list[float]:
        every = max(1, int(np.ceil(self._span / 6)))
        powers = np.arange(np.floor(low / every) * every, high + 1, every)
        values = np.outer(10.0**powers, [1, 3] if self._span < 3.5 else [1]).ravel()
        inside = values[np.abs(np.log10(values) - (low + high) / 2) <= (high - low) / 2 + 1e-9]
        return inside.tolist() or [10 ** ((low + high) / 2)]


class PredictorScale:
    """Predictors along the x axis: by name if they are few, else by wavelength or by position.

    Attributes
    ----------
    positions : (p,) array
    named : bool
        Whether each predictor has a tick of its own.
    curve : bool
        Whether neighbours belong together, so that a line may join them.
    spectrum : bool
        Whether there are channels, whose positions are the numbers in their names.
    channels, others : arrays of int
        The predictors that belong to the spectrum, and the rest, which lie to its right.
    loose : array of int
        The predictors that no line joins to a neighbour.
    """

    def __init__(self, names: pd.Index, axis: spectra.Axis | None, joined: bool = True) -> None:
        everything = np.arange(len(names))
        self.names, self.positions = names, everything.astype(float)
        self.spectrum = axis is not None
        self.named = len(names) <= _NAMED and not self.spectrum
        self.channels = everything[:0] if axis is None else axis.columns
        self.others = np.setdiff1d(everything, self.channels)
        if axis is None:
            families = spectra.numbered_families(map(str, names)).values()
            numbered = max(map(len, families), default=0) >= 0.8 * len(names)
            self.title = "Predictor"
            self._stretches = [everything] if numbered and not self.named else []
        else:
            self.title = _axis_title(axis, names)
            self._stretches = [part for part in axis.stretches if len(part) > 1]
            self.positions[self.channels] = axis.positions
            step = 0.06 * min(1, _BESIDE / max(len(self.others), 1))
            beyond = 0.08 + step * np.arange(len(self.others))
            self.positions[self.others] = axis.positions.max() + beyond * np.ptp(axis.positions)
        if not joined:
            self._stretches = []
        self.curve = bool(self._stretches)
        self.loose = np.setdiff1d(everything, np.concatenate([everything[:0], *self._stretches]))

    def broken(self, values: np.ndarray) -> np.ndarray:
        """The values along the axis, with NaN wherever a stretch of the spectrum is left out."""
        return np.concatenate([np.append(values[part], np.nan) for part in self._stretches])[:-1]

    def label(self, ax: Axes) -> None:
        """Put ticks and a name on the x axis."""
        ax.set_xlabel(self.title)
        if self.spectrum:
            if len(self.others):
                self._label_beside(ax)
            return
        p = len(self.names)
        shown = np.arange(p) if self.named else np.linspace(0, p - 1, 7).round().astype(int)
        texts = plain_all(self.names[shown], 16)
        ax.set_xticks(shown, texts)
        if len(texts) * (max(map(len, texts)) + 1) > 48:
            ax.set_xticks(
                shown, texts, rotation=50, ha="right", rotation_mode="anchor", size="small"
            )
        if self.named:
            ax.set_xlim(-0.6, p - 0.4)

    def _label_beside(self, ax: Axes) -> None:
        """Numbers under the spectrum, and names under the other predictors."""
        low, high = _ends(self.positions[self.channels])
        ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        places, names = self.positions[self.others], plain_all(self.names[self.others], 16)
        if len(names) > _BESIDE:
            places, names = places.mean(keepdims=True), [f"{len(names):,} others"]
        ax.set_xticks([*ticks, *places], [*(f"{tick:g}" for tick in ticks), *names])
        for text in ax.get_xticklabels()[len(ticks) :]:
            text.set(rotation=90, size="small")


def squeeze_factors(axis: Axis, reach: float, last: float) -> bool:
    """Compress an axis beyond `reach`, if a long tail would crowd the rest. Say whether it did."""
    if last - reach <= _TAIL * reach:
        return False
    factors = np.array([-last, reach, last, 2 * last])
    places = np.array([-last, reach, (1 + _TAIL) * reach, (1 + _TAIL) * reach + last])
    # Unlike local functions, these pickle with the figure.
    forward, back = (
        partial(np.interp, xp=factors, fp=places),
        partial(np.interp, xp=places, fp=factors),
    )
    ax = axis.axes
    set_scale = ax.set_xscale if axis is ax.xaxis else ax.set_yscale
    set_scale("function", functions=(forward, back))
    return True


def spaced(places: np.ndarray, wanted: list[int], most: int) -> np.ndarray:
    """Which of the `wanted` places get a tick, if `most` fit. Earlier ones have the first pick."""
    kept: list[int] = []
    gap = np.ptp(places) / most
    for i in wanted:
        if np.all(np.abs(places[kept] - places[i]) > gap):
            kept.append(i)
    return np.sort(kept)


def _axis_title(axis: spectra.Axis, names: pd.Index) -> str:
    if axis.unit:
        return {"nm": "Wavelength (nm)", "cm": "Wavenumber (1/cm)"}[axis.unit]
    if axis.prefix.lower() in ("", "x", "v", "w", "wl", "nir", "nir.") and not axis.suffix:
        return "Wavelength"
    first, last = names[axis.columns[[0, -1]]]
    return f"Predictor ({plain(first)} to {plain(last)})"
