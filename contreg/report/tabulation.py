"""A table of numbers that can be shown in part, and handed over whole.

Building and formatting a DataFrame takes longer than validating a small model, so a table stays
a few arrays until someone asks for its frame.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from contreg.report.wording import GAP, one_line, shorten_all

Format = Callable[[float], str]


def significant(value: float) -> str:
    """Four significant digits, with the zeros that count, and no exponent below ten million."""
    return f"{value:.0f}" if 999.95 <= abs(value) < 1e7 else f"{value + 0.0:#.4g}"


def aligned(values: np.ndarray) -> Format:
    """The same decimals for values of one kind: four digits of the largest, two of the least."""
    sizes = values[values > 0]
    if not sizes.size or sizes.max() >= 1e7 or sizes.min() < 1e-5:
        return significant
    decimals = max(3 - math.floor(math.log10(sizes.max())), 1 - math.floor(math.log10(sizes.min())))
    return f"{{:.{max(decimals, 0)}f}}".format


@dataclass(frozen=True)
class Figures:
    """Values with their heading. Neighbours of the same `group` share a heading above it."""

    name: str
    values: np.ndarray
    format: Format = significant
    group: str = ""
    blank: str = "-"  # stands for NaN

    def cell(self, row: int) -> str:
        return self.blank if math.isnan(self.values[row]) else self.format(self.values[row])


@dataclass(frozen=True)
class Tabulation:
    """Columns with one or two levels of row labels."""

    labels: dict[str, Sequence[object]]  # each level's name and its label for every row
    columns: list[Figures]
    shown: Sequence[int | None]  # the rows to show; None stands for those left out
    caption: str = ""
    chosen: int | None = None  # the row to mark
    rule: int | None = None  # the row above which to draw a line

    def frame(self) -> pd.DataFrame:
        """All rows."""
        index = pd.MultiIndex.from_arrays(list(self.labels.values()), names=list(self.labels))
        grouped = any(column.group for column in self.columns)
        names = [(c.group, c.name) if grouped else c.name for c in self.columns]
        values = np.column_stack([column.values for column in self.columns])
        return pd.DataFrame(
            values, index if index.nlevels > 1 else index.get_level_values(0), pd.Index(names)
        )

    @property
    def ruled(self) -> int | None:
        """The place of `rule` among the rows that are shown."""
        return self.shown.index(self.rule) if self.rule and self.rule in self.shown else None

    def groups(self) -> list[tuple[str, int]]:
        """The upper headings, each with the number of columns under it; none if all are blank."""
        names = [""] * len(self.labels) + [column.group for column in self.columns]
        return [(name, len(list(run))) for name, run in groupby(names)] if any(names) else []

    def header(self, whole: bool = True) -> list[str]:
        """The lower headings. Names are `whole`, or else short enough for a screen."""
        width = max(12, 48 // max(len(self.columns), 1) - 2)
        return [*self.labels, *_names([column.name for column in self.columns], width, whole)]

    def body(self, whole: bool = True) -> list[tuple[list[str], bool]]:
        """The cells of each row that is shown, and whether it is the chosen one."""
        shown, width = [i for i in self.shown if i is not None], 28 // len(self.labels)
        levels = [_names([level[i] for i in shown], width, whole) for level in self.labels.values()]
        stubs, rows = dict(zip(shown, zip(*levels, strict=True), strict=True)), []
        for i in self.shown:
            if i is None:
                rows.append(([GAP] + [""] * (len(self.labels) + len(self.columns) - 1), False))
            else:
                rows.append(([*stubs[i], *(c.cell(i) for c in self.columns)], i == self.chosen))
        return rows


def _names(names: Sequence[object], width: int, whole: bool) -> list[str]:
    return list(map(one_line, names)) if whole else shorten_all(names, width)
