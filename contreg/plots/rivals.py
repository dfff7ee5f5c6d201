"""Plots that compare methods on the same folds, such as Figure 1 of Sundberg (2002)."""

from __future__ import annotations

from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contreg.plots import canvas, legends
from contreg.plots.scales import number
from contreg.report.wording import count

_CURVES = {
    "ridge": ("ridge", canvas.RED, "--"),
    "CR(1)": ("LSRR = CR(1)", canvas.BLUE, "-"),
    "CR(2)": ("CR(2)", canvas.GREEN, "-."),
    "CR(3)": ("CR(3)", canvas.PINK, (0, (1, 1))),
}
_MARKS = {"PLS": (0.5, "o"), "PCR": (1.0, "s")}


def plot_curves(curves: pd.DataFrame, table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """RMSEP against eta, with least squares as a line and the best PLS and PCR marked.

    Parameters
    ----------
    curves : DataFrame
        RMSEP by eta, in the columns "ridge", "CR(1)", "CR(2)" and "CR(3)", or some of them.
    table : DataFrame
        The ``rmsep`` and ``ncomp`` of "OLS", "PLS" and "PCR".
    ax : matplotlib Axes, optional
    """
    references = table.loc[["OLS", *_MARKS], "rmsep"]
    minima = np.append(curves.min(), references)
    low = minima.min()
    # The minima are the point. Ridge climbs to the error of the mean, and may leave the frame.
    high = max(min(minima.max(), 2 * low), references[list(_MARKS)].min())
    room = max(high - low, 0.1 * low) or 1.0
    top = high + 0.7 * room

    def beyond(error: float) -> str:
        return f" (off scale at {number(error)})" if error > top else ""

    with canvas.axes(ax) as ax:
        for name, curve in curves.items():
            label, color, dashes = _CURVES[name]
            label += beyond(curve.min())
            layer = 3 if name == "ridge" else 2  # its dashes would vanish under LSRR's line
            ax.plot(curve, color=color, linestyle=dashes, label=label, zorder=layer)
        ax.axhline(references["OLS"], label="OLS" + beyond(references["OLS"]), **canvas.GUIDE)
        for name, (eta, marker) in _MARKS.items():
            factors, error = count(int(table.loc[name, "ncomp"]), "factor"), references[name]
            label = f"best {name}, {factors}{beyond(error)}"
            ax.plot(eta, error, marker, color=canvas.BLACK, label=label, zorder=4)
        _stretch_near_zero(ax, _first_change(curves.clip(upper=top), room))
        ax.set(ylim=(low - 0.12 * room, top), ylabel="RMSEP")
        ax.set_xlabel("η = δ / (2δ + largest eigenvalue), stretched near 0")
        legends.legend(ax, outside=True)
    return ax


def _first_change(curves: pd.DataFrame, room: float) -> float:
    """The power of ten below which the curves have nothing to show."""
    moved = (curves - curves.iloc[0]).abs().max(axis=1) > 0.15 * room
    start = min(curves.index[moved].min() if moved.any() else 1.0, 0.03)
    return 10.0 ** np.floor(np.log10(start))


def _stretched(unit: float, eta: np.ndarray) -> np.ndarray:
    return np.arcsinh(2 * eta / unit) / np.arcsinh(2 / unit) + 0.6 * eta


def _stretch_near_zero(ax: Axes, unit: float) -> None:
    """An eta axis that is logarithmic from `unit` up, yet leaves room between PLS and PCR."""
    half = np.geomspace(unit / 100, 100, 2000)
    grid = np.concatenate([-half[::-1], [0], half])
    forward = partial(_stretched, unit)  # unlike a local function, this pickles with the figure
    ax.set_xscale("function", functions=(forward, partial(np.interp, xp=forward(grid), fp=grid)))
    powers, ticks = 10.0 ** np.arange(-1, round(np.log10(unit)) - 1, -1), [1.0, 0.5]
    for power in powers:  # as many as have room for their labels
        here, last = forward(np.array([power, ticks[-1]]))
        if min(here, last - here) > 0.16:
            ticks.append(power)
    ticks = [0, *ticks[::-1]]
    ax.set_xticks(powers, [""] * len(powers), minor=True)
    ax.set_xticks(ticks, [number(tick) for tick in ticks])
    ax.set_xlim(0, 1.05)


def plot_formulas(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each formula's RMSEP under each method, give or take one standard error.

    Parameters
    ----------
    table : DataFrame
        ``rmsep`` and ``se``, indexed by formula and method.
    ax : matplotlib Axes, optional
    """
    formulas, methods = table.index.unique(0), table.index.unique(1)
    labels = canvas.plain_all(formulas)
    with canvas.axes(ax) as ax:
        for i, (name, color, marker) in enumerate(
            zip(formulas, cycle(canvas.COLORS), cycle("os^Dv"))
        ):
            rows, label = table.loc[name].reindex(methods), labels[i]
            x = np.arange(len(methods)) + 0.6 * ((i + 0.5) / len(formulas) - 0.5)
            ax.errorbar(x, rows["rmsep"], rows["se"], fmt=marker, color=color, label=label)
        low, high = table["rmsep"].min(), table["rmsep"].max()
        if high > 4 * low > 0:
            canvas.logarithmic_y(ax, low / 1.4, high * 1.4)
        ax.set_xticks(range(len(methods)), methods)
        ax.set(xlabel="Method", ylabel="RMSEP ± one standard error")
        legends.legend(ax, outside=True, title="Formula")
    return ax
