"""A point for each row, coloured as the user asks, however many rows there are."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contreg.plots import canvas

MOST = 5000  # more points than this only hide each other
_EXTREMES = 50
_MARKERS = "os^Dv"  # five shapes and seven colours tell 35 labels apart
_MOST_LABELS = 20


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


def style(n: int) -> dict[str, Any]:
    """Smaller and fainter points as they grow in number."""
    size, alpha = (26, 0.9) if n <= 100 else (14, 0.7) if n <= 1000 else (6, 0.5)
    return {"s": size, "alpha": alpha, "linewidths": 0, "zorder": 2}


def scatter(
    ax: Axes, x: np.ndarray, y: np.ndarray, colors: pd.Series | None, label: str | None = None
) -> None:
    """Draw the rows, with a colour bar for numbers or a legend for labels."""
    rows, look = visible(x, y), style(len(x))
    if len(rows) < len(x):
        canvas.remark(ax, f"{len(rows):,} of {len(x):,} rows, with the extremes")
    x, y = x[rows], y[rows]
    if colors is None:
        ax.scatter(x, y, color=canvas.BLUE, label=label, **look)
        return
    title = None if colors.name is None else canvas.plain(colors.name)
    values = colors.iloc[rows]
    known, distinct = values.notna().to_numpy(), values.nunique()
    if pd.api.types.is_numeric_dtype(values) and distinct > len(canvas.COLORS):
        dots = ax.scatter(
            x[known], y[known], c=values[known].to_numpy(float), cmap="viridis", **look
        )
        ax.figure.colorbar(dots, ax=ax, label=title).solids.set_alpha(1)  # type: ignore[union-attr]
    elif distinct > _MOST_LABELS:
        raise ValueError(
            f"color has {distinct:,} different labels, and at most {_MOST_LABELS} can be told "
            "apart. Merge some of them, or give numbers."
        )
    else:
        codes, names = pd.factorize(values, sort=True)
        for code, (name, color, marker) in enumerate(
            zip(canvas.plain_all(names), cycle(canvas.COLORS), cycle(_MARKERS))
        ):
            at = codes == code
            ax.scatter(x[at], y[at], color=color, marker=marker, label=name, **look)
    if not known.all():
        ax.scatter(x[~known], y[~known], color=canvas.PALE, label="missing", **look)
    canvas.legend(ax, outside=distinct > len(canvas.COLORS) and known.all(), title=title)
