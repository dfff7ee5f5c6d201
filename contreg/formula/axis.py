"""The axis of a spectrum, read from the headings of its channels.

Headings such as nm900, nm902, ... or 4000.5, 3998.6, ... say where each column lies. Ranges,
filters and plots all take the order of the channels, and the gaps between them, from here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

# The last number in a heading, which is not the 1 of a unit such as "cm-1" or "(1/cm)".
_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)(\D*(?:(?:cm\^?-1|1/cm)\D*)?)", re.DOTALL)
_UNIT = re.compile(r"(?<![a-z])(nm|cm)(?![a-z])")
_FEWEST_WITH_UNIT, _FEWEST_WITHOUT = 9, 13  # Fewer numbered columns are just a table.
_NEARBY = 5  # Steps on each side that say what is usual at a place.


@dataclass(frozen=True, eq=False)
class Axis:
    """Columns whose headings differ only in a number.

    Attributes
    ----------
    columns : ndarray of int, (k,)
        Where the channels are among the columns, in their order along the axis.
    positions : ndarray, (k,)
        The numbers in their headings. They rise, unless the columns come in falling order.
    unit : {"nm", "cm", ""}
        "cm" stands for wavenumbers.
    breaks : ndarray of int
        The indices into `positions` at which a stretch starts after a gap. Never 0.
    prefix, suffix : str
        What the headings have before and after the number.
    """

    columns: np.ndarray
    positions: np.ndarray
    unit: str
    breaks: np.ndarray
    prefix: str
    suffix: str

    @property
    def is_spectrum(self) -> bool:
        """Whether the numbers are places in a spectrum. Those of x1, x2, ... only count."""
        if self.unit:
            return len(self.columns) >= _FEWEST_WITH_UNIT
        return len(self.columns) >= _FEWEST_WITHOUT and bool(self.positions.min() > 1)

    @property
    def stretches(self) -> list[np.ndarray]:
        """The columns of each unbroken stretch."""
        return [self.columns[a:b] for a, b in pairwise([0, *self.breaks, len(self.columns)])]


def split_heading(name: str) -> tuple[str, float, str] | None:
    """Return the text before a heading's number, the number, and the text after it."""
    match = _NUMBERED.fullmatch(name)
    return None if match is None else (match[1], float(match[2]), match[3])


def numbered_families(names: Iterable[str]) -> dict[tuple[str, str], dict[int, float]]:
    """Group headings by the text around their number. Each group maps columns to numbers."""
    families: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for j, match in enumerate(map(_NUMBERED.fullmatch, names)):
        if match:
            families[match[1], match[3]][j] = float(match[2])
    return families


def find_axis(names: Iterable[str]) -> Axis | None:
    """Return the axis of the largest family of numbered headings, be it a spectrum or not.

    Examples
    --------
    >>> axis = find_axis(["nm1000", "nm1002", "fat", "nm900", "nm902", "nm904"])
    >>> axis.columns.tolist(), axis.unit, axis.breaks.tolist()
    ([3, 4, 5, 0, 1], 'nm', [3])
    """
    families = numbered_families(names)
    if not families:
        return None
    prefix, suffix = max(families, key=lambda affixes: len(families[affixes]))
    return axis_of(families[prefix, suffix], prefix, suffix)


def axis_of(family: dict[int, float], prefix: str, suffix: str) -> Axis | None:
    """Put a family in order. There is none if it has one member, or a number twice."""
    columns, positions = np.array(list(family)), np.array(list(family.values()))
    if len(np.unique(positions)) < max(len(positions), 2):
        return None
    if not np.all(np.diff(positions) < 0):
        order = np.argsort(positions)
        columns, positions = columns[order], positions[order]
    unit = _UNIT.search(f"{prefix} {suffix}".lower())
    return Axis(columns, positions, unit[1] if unit else "", _breaks(positions), prefix, suffix)


def _breaks(positions: np.ndarray) -> np.ndarray:
    """Find the steps that are too long to be anything but channels left out."""
    steps = np.abs(np.diff(positions))
    # A step is judged by those near it, on the side where they are longer: even wavenumbers
    # are uneven wavelengths, and an instrument may change its step between two detectors.
    padded = np.pad(steps, _NEARBY, constant_values=np.median(steps))
    usual = np.median(np.lib.stride_tricks.sliding_window_view(padded, _NEARBY), axis=1)
    nearby = np.maximum(usual[: len(steps)], usual[_NEARBY + 1 :])
    # Rounded headings make some steps twice as long as others, as 1.4 becomes 1, 2, 1, 1, 2.
    return np.flatnonzero(steps > 2.5 * nearby) + 1
