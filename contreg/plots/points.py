"""A point for each row, coloured as the user asks, however many rows there are."""

from __future__ import annotations

from itertools import cycle
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contreg.plots import canvas, legends, naming

MOST = 5000  # more points than this only hide each other
_EXTREMES = 50
_MARKERS = "os^Dv"  # five shapes and seven colours tell 35 labels apart
_MOST_LABELS = 20
_MOST_NAMED = 10
_GROSS = 3.5  # robust standard deviations


def sample(n: int, size: int) -> np.ndarray:
    """All of n positions, or the same random `size` of them every time."""
    return np.arange(n) if n <= size else np.random.default_rng(0).choice(n, size, replace=False)


def visible(*coordinates: np.ndarray) -> np.ndarray:
    """The rows to draw: all, or a sample together with the extremes of each coordinate."""
    n = len(coordinates[0])
    if n <= MOST:
        return np.arange(n)
    ends = [np.argpartition(s * c, _EXTREMES)[:_EXTREMES] for c in coordinates for s in (1, -1)]
    return np.unique(np.concatenate([sample(n, MOST), *ends]))


def gross_outliers(*coordinates: np.ndarray) -> np.ndarray:
    """The rows that lie far out in any coordinate, worst first."""
    return worst_first(robust_excess(*coordinates))


def robust_excess(*coordinates: np.ndarray) -> np.ndarray:
    """Each row's largest distance from a median, as a multiple of the limit for gross outliers.

    The spread is the median absolute deviation, which a group of outliers cannot inflate.
    """
    n, normal = len(coordinates[0]), NormalDist()
    distances = np.zeros(n)
    for values in coordinates:
        deviations = np.abs(values - np.nanmedian(values))
        spread = np.nanmedian(deviations) / normal.inv_cdf(0.75)
        if spread <= 1e-9 * np.nanmax(deviations):  # most rows are tied
            spread = np.nanstd(values)
        if spread > 0:
            distances = np.fmax(distances, deviations / spread)
    # Among many rows, some normal ones lie far out too.
    limit = max(_GROSS, -normal.inv_cdf(0.025 / n))
    return distances / limit


def worst_first(excess: np.ndarray) -> np.ndarray:
    """The rows whose multiple of a limit is above 1."""
    beyond = np.flatnonzero(excess > 1)
    return beyond[np.argsort(-excess[beyond])]


def name_rows(ax: Axes, names: pd.Index, x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> None:
    """Name the first few of these rows, and say if there are more."""
    named = rows[:_MOST_NAMED]
    if len(named) < len(rows):
        canvas.remark(ax, f"the {len(named)} furthest of {len(rows):,} outlying rows are named")
    naming.name_points(ax, names[named], np.column_stack([x[named], y[named]]))


def style(n: int) -> dict[str, Any]:
    """Smaller and fainter points as they grow in number."""
    size, alpha = (26, 0.9) if n <= 100 else (14, 0.7) if n <= 1000 else (6, 0.5)
    return {"s": size, "alpha": alpha, "linewidths": 0, "zorder": 2}


def title_of(colors: pd.Series) -> str | None:
    return None if colors.name is None else canvas.plain(colors.name)


def is_continuous(colors: pd.Series) -> bool:
    """Whether the values take a colour bar, and not a legend."""
    return pd.api.types.is_numeric_dtype(colors) and colors.nunique() > len(canvas.COLORS)


def labels_of(colors: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's code, which is -1 if its value is missing, and the codes' names for a legend."""
    codes, names = pd.factorize(colors, sort=True)
    if len(names) > _MOST_LABELS:
        raise ValueError(
            f"color has {len(names):,} different labels, and at most {_MOST_LABELS} can be told "
            "apart. Merge some of them, or give numbers."
        )
    return codes, canvas.plain_all([f"{x:.15g}" if isinstance(x, float) else x for x in names])


def scatter(
    ax: Axes, x: np.ndarray, y: np.ndarray, colors: pd.Series | None, label: str | None = None
) -> None:
    """Draw the rows, with a colour bar for numbers or a legend for labels."""
    rows, look = visible(x, y, y - x), style(len(x))
    if len(rows) < len(x):
        canvas.remark(ax, f"{len(rows):,} of {len(x):,} rows, with the extremes")
    x, y = x[rows], y[rows]
    if colors is None:
        ax.scatter(x, y, color=canvas.BLUE, label=label, **look)
        return
    title, values = title_of(colors), colors.iloc[rows]
    known = values.notna().to_numpy()
    if is_continuous(values):
        dots = ax.scatter(
            x[known], y[known], c=values[known].to_numpy(float), cmap="viridis", **look
        )
        ax.figure.colorbar(dots, ax=ax, label=title).solids.set_alpha(1)  # type: ignore[union-attr]
    else:
        codes, names = labels_of(values)
        for code, (name, color, marker) in enumerate(
            zip(names, cycle(canvas.COLORS), cycle(_MARKERS))
        ):
            at = codes == code
            ax.scatter(x[at], y[at], color=color, marker=marker, label=name, **look)
    if not known.all():
        ax.scatter(x[~known], y[~known], color=canvas.PALE, label="missing", **look)
    many = len(ax.get_legend_handles_labels()[0]) > len(canvas.COLORS)
    legends.legend(ax, outside=many, title=title)
