"""Axes for things that no ordinary scale can hold: the continuum, and a list of predictors."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from contreg.report.canvas import plain

SYMBOLS = {"gamma": "γ", "delta": "δ", "eta": "η"}
_NAMED = 24  # predictors whose names fit along an axis
_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)(\D*(?:cm-1\D*)?)", re.DOTALL)


def number(value: float) -> str:
    """Three digits, with a true minus and infinity."""
    text = f"{float(f'{value:.3g}'):g}".replace("inf", "∞")
    return re.sub(r"e\+?(-?)0?", r"e\1", text).replace("-", "−")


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

    def label(self, axis: Axis, name: str) -> None:
        """Put ticks and a name on the axis."""
        axis.set_label_text(f"{name} ({SYMBOLS[name]})")
        if self._linear:
            return
        ticks = [0.0] * self._zero + self._round(self._low, self._high) * self._positive
        ticks += [np.inf] * self._infinite
        ticks += [-value for value in self._round(self._near, self._far)[::-1]] * self._negative
        texts = [number(tick) for tick in ticks]
        axis.set_ticks(
            self(np.array(ticks)), [t.replace("∞", "±" * self._negative + "∞") for t in texts]
        )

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
        Whether the positions are the numbers in the names.
    """

    def __init__(self, names: pd.Index) -> None:
        self.names, self.positions = names, np.arange(len(names), dtype=float)
        matches = [match for name in names if (match := _NUMBERED.fullmatch(str(name)))]
        patterns = Counter((match[1], match[3]) for match in matches).most_common(1)
        affixes, alike = patterns[0] if patterns else (("", ""), 0)
        numbers = np.array([float(match[2]) for match in matches])
        steps, self.title = np.diff(numbers), "Predictor"
        ordered = alike == len(names) > 8 and (np.all(steps > 0) or np.all(steps < 0))
        unit = re.search(r"(?<![a-z])(nm|cm)(?![a-z])", " ".join(affixes).lower())
        # Names that count 1, 2, 3 are serial numbers, not places in a spectrum.
        self.spectrum = bool(ordered and (unit or numbers.min() > 1))
        self.named = len(names) <= _NAMED and not (self.spectrum and (unit or len(names) > 12))
        self.spectrum &= not self.named
        self.curve = not self.named and alike >= 0.8 * len(names)
        if self.spectrum:
            self.positions = numbers
            titles = {"nm": "Wavelength (nm)", "cm": "Wavenumber (1/cm)"}
            bare = affixes[0].lower() in ("", "x", "v", "w", "wl", "nir", "nir.") and not affixes[1]
            other = "Wavelength" if bare else f"Predictor ({plain(names[0])} to {plain(names[-1])})"
            self.title = titles[unit[1]] if unit else other

    def broken(self, values: np.ndarray) -> np.ndarray:
        """The values with NaN inserted wherever a stretch of the spectrum is left out."""
        steps = np.abs(np.diff(self.positions))
        return np.insert(values, np.flatnonzero(steps > 5 * np.median(steps)) + 1, np.nan)

    def label(self, ax: Axes) -> None:
        """Put ticks and a name on the x axis."""
        ax.set_xlabel(self.title)
        if self.spectrum:
            return
        p = len(self.names)
        shown = np.arange(p) if self.named else np.linspace(0, p - 1, 7).round().astype(int)
        texts = [plain(self.names[i], 16) for i in shown]
        ax.set_xticks(shown, texts)
        if len(texts) * (max(map(len, texts)) + 1) > 56:
            ax.set_xticks(
                shown, texts, rotation=50, ha="right", rotation_mode="anchor", size="small"
            )
        if self.named:
            ax.set_xlim(-0.6, p - 0.4)
