"""The axis of a spectrum, read from the headings of its channels.

Headings such as nm900, nm902, ... or 4000.5, 3998.6, ... say where each column lies. Ranges,
filters and plots all take the order of the channels, and the gaps between them, from here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

# A hyphen after a letter, as in "band-3", is no minus sign.
_NUMBER = r"(?:-(?<!\w-)|)\d+(?:[.,]\d+|)(?:[eE][-+]\d+|)"
# The last number in a heading, which is not the 1 of a unit such as "cm-1" or "(1/cm)".
_NUMBERED = re.compile(rf"(.*?)({_NUMBER})(\D*(?:(?:cm\^?-1|1/cm)\D*)?)", re.DOTALL | re.ASCII)
_UNIT = re.compile(r"(?<![a-z])(nm|cm)(?![a-z])")
_FEWEST_WITH_UNIT, _FEWEST_WITHOUT = 9, 13  # Fewer numbered columns are just a table.
_NEARBY = 5  # Steps on each side that say what is usual at a place.
_POLLED = 32  # Headings that are enough to show which pattern is commonest.


class Heading(NamedTuple):
    prefix: str
    number: float
    suffix: str

    @property
    def unit(self) -> str:
        return _unit(self.prefix, self.suffix)


@dataclass(frozen=True, eq=False)
class Axis:
    """Columns whose headings differ only in a number.

    Attributes
    ----------
    columns : ndarray of int, (k,)
        Where the channels are among the columns, in their order along the axis.
    positions : ndarray, (k,)
        The numbers in their headings. They rise, unless the columns come in falling order.
    prefix, suffix : str
        What the headings have before and after the number.
    """

    columns: np.ndarray
    positions: np.ndarray
    prefix: str
    suffix: str

    @property
    def unit(self) -> str:
        """One of "nm", "cm" for wavenumbers, and ""."""
        return _unit(self.prefix, self.suffix)

    @property
    def is_long(self) -> bool:
        """Whether there are too many columns for the numbers to be an accident."""
        return len(self.columns) >= (_FEWEST_WITH_UNIT if self.unit else _FEWEST_WITHOUT)

    @property
    def is_spectrum(self) -> bool:
        """Whether the numbers are places in a spectrum. Those of x1, x2, ... only count."""
        return self.is_long and bool(self.unit or self.positions.min() > 1)

    @cached_property
    def breaks(self) -> np.ndarray:
        """The indices into `positions` at which a stretch starts after a gap. Never 0."""
        steps = np.abs(np.diff(self.positions))
        if steps.max() <= 1.5 * steps.min():
            return np.empty(0, dtype=np.intp)
        # A step is judged by those near it, on the side where they are longer: even wavenumbers
        # are uneven wavelengths, and an instrument may change its step between two detectors.
        padded = np.pad(steps, _NEARBY, constant_values=np.median(steps))
        medians = np.median(np.lib.stride_tricks.sliding_window_view(padded, _NEARBY), axis=1)
        usual = np.maximum(medians[: len(steps)], medians[_NEARBY + 1 :])
        # Rounding adds up to one unit of the last digit, as when 1.4 becomes 1, 2, 1, 1, 2.
        beyond_rounding = steps - usual > 1.5 * _last_digit(self.positions)
        return np.flatnonzero((steps > 1.6 * usual) & beyond_rounding) + 1

    @property
    def stretches(self) -> list[np.ndarray]:
        """The columns of each unbroken stretch."""
        return [self.columns[a:b] for a, b in pairwise([0, *self.breaks, len(self.columns)])]

    def between(self, start: float, stop: float) -> np.ndarray:
        """Return the columns from one place to another, both included, in that direction."""
        low, high = sorted((start, stop))
        columns = self.columns[(low <= self.positions) & (self.positions <= high)]
        rising = self.positions[0] < self.positions[-1]
        return columns if rising == (start <= stop) else columns[::-1]


def split_heading(name: str) -> Heading | None:
    """Return a heading's number with the text around it, if it has one."""
    match = _NUMBERED.fullmatch(name)
    return None if match is None else Heading(match[1], float(match[2].replace(",", ".")), match[3])


def numbered_families(names: Iterable[str]) -> dict[tuple[str, str], list[int]]:
    """Group the positions of headings by the text around their number."""
    families = defaultdict(list)
    for j, match in enumerate(map(_NUMBERED.fullmatch, names)):
        if match:
            families[match[1], match[3]].append(j)
    return families


def find_axis(names: Iterable[str]) -> Axis | None:
    """Return the axis of the commonest pattern of numbered headings, be it a spectrum or not.

    Examples
    --------
    >>> axis = find_axis(["nm1000", "nm1002", "fat", "nm900", "nm902", "nm904"])
    >>> axis.columns.tolist(), axis.unit, axis.breaks.tolist()
    ([3, 4, 5, 0, 1], 'nm', [3])
    """
    names = list(names)
    families = numbered_families(names[:: len(names) // _POLLED + 1])
    if not families:
        return None
    prefix, suffix = max(families, key=lambda affixes: len(families[affixes]))
    return _axis(prefix, suffix, names)


def long_axes(names: Sequence[str]) -> Iterator[Axis]:
    """Yield each long axis, the commonest first. Two instruments side by side have one each."""
    others = np.arange(len(names))
    while (axis := find_axis(map(names.__getitem__, others.tolist()))) and axis.is_long:
        yield replace(axis, columns=others[axis.columns])
        others = np.delete(others, axis.columns)


def axis_like(name: str, names: Sequence[str]) -> Axis | None:
    """Return the axis of the headings that differ from `name` only in their number."""
    heading = split_heading(name)
    return None if heading is None else _axis(heading.prefix, heading.suffix, names)


def _axis(prefix: str, suffix: str, names: Sequence[str]) -> Axis | None:
    """There is no axis with one channel, or with two channels in one place."""
    # One search through all the headings is several times faster than one for each.
    pattern = f"{re.escape(prefix)}({_NUMBER}){re.escape(suffix)}\0|[^\0]*\0"
    joined = "\0".join(names) + "\0"
    numbers = re.findall(pattern, joined, re.ASCII)
    if "," in joined:
        numbers = [number.replace(",", ".") for number in numbers]
    columns = np.fromiter(compress(range(len(names)), numbers), dtype=np.intp)
    positions = np.fromiter(map(float, filter(None, numbers)), dtype=float)
    if not np.all(np.diff(positions) < 0):
        order = np.argsort(positions, kind="stable")
        columns, positions = columns[order], positions[order]
    if len(columns) < 2 or not np.diff(positions).all():
        return None
    return Axis(columns, positions, prefix, suffix)


def _unit(prefix: str, suffix: str) -> str:
    # In f(cols("nm*"))[7], only what is in the square brackets is a heading.
    found = _UNIT.search(f"{prefix.rpartition('[')[2]} {suffix}".lower())
    return found[1] if found else ""


def _last_digit(positions: np.ndarray) -> float:
    """Return the unit of the last decimal place that the numbers use."""
    for decimals in range(7):
        if np.array_equal(positions.round(decimals), positions):
            return 10.0**-decimals
    return 0.0
