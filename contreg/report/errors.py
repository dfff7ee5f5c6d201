"""Plots of the cross-validated error over the settings that were tried."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from contreg.report import canvas
from contreg.report.facts import Choice
from contreg.report.scales import SYMBOLS, ContinuumScale, number
from contreg.report.subject import Subject
from contreg.report.table import count

_LANDMARKS = {"gamma": (0, 1, np.inf), "delta": (0, np.inf), "eta": (0, 0.5, 1)}
_LANDMARK_STYLES = [
    ("OLS", canvas.GREEN, ":"),
    ("PLS", canvas.BLUE, "--"),
    ("PCR", canvas.PINK, "-."),
]


def validation(subject: Subject, ax: Axes) -> None:
    """RMSEP against the number of factors, or against the parameter if that alone was searched."""
    (table, label), choice = _rmsep(subject), subject.choice()
    if len(table) > 1 and len(choice.ncomps_tried) < 2:
        shown = _along_parameter(ax, table, choice)
    else:
        shown = _along_factors(ax, table, choice, subject.several)
    if choice.one_se is not None and not (subject.several and subject.options.response):
        ax.axhline(choice.one_se(), linestyle="--", label="minimum + 1 SE", **canvas.GUIDE)
    # A model that is far worse than the mean would flatten all the others.
    low, chosen = shown.min(), table.iloc[choice.row][choice.ncomp]
    high = max(min(shown.max(), 1.5 * table.iloc[0, 0]), chosen)
    if 4 * low < high < 1e6 * low:
        canvas.logarithmic_y(ax, low / 1.12, high * 1.12)
    elif high > low * (1 + 1e-6):
        ax.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))
    ax.set_ylabel(label)
    canvas.remark(ax, canvas.plain(choice.validation, 44))
    canvas.legend(ax)


def surface(subject: Subject, ax: Axes) -> None:
    """RMSEP as a colour, over the parameter and the number of factors."""
    (table, label), choice = _rmsep(subject), subject.choice()
    if len(table) < 2 or table.shape[1] < 3:
        raise ValueError(
            f"A surface needs several settings both ways, and this fit tried "
            f"{count(len(table), 'value')} with up to {count(table.columns[-1], 'factor')}. "
            "Use plot('validation'), or let cr() search both gamma and ncomp."
        )
    order = np.argsort(ContinuumScale(table.index.to_numpy())(table.index.to_numpy()))
    errors = table.to_numpy()[order]
    # The colours are spent on the good models, which are the ones to tell apart.
    low = max(errors.min(), 1e-9 * errors.max(), np.finfo(float).tiny)
    high = max(min(errors[:, 1:].max(), 2 * low), 1.001 * low)
    image = ax.pcolormesh(np.maximum(errors.T, low), cmap="viridis_r", norm=LogNorm(low, high))
    bar = ax.figure.colorbar(image, ax=ax, label=label, extend="max")
    ticks = [float(f"{tick:.3g}") for tick in np.geomspace(low, high, 11)[1::2]]
    bar.set_ticks(ticks, labels=[number(tick) for tick in ticks])
    bar.minorticks_off()
    place = np.argsort(order)[choice.row] + 0.5, table.columns.get_loc(choice.ncomp) + 0.5
    ax.plot(*place, label=_chosen(table, choice), **canvas.CHOICE)
    for axis, values in [(ax.xaxis, table.index[order]), (ax.yaxis, table.columns)]:
        shown = np.arange(len(values))[:: -int(np.ceil(len(values) / 28))]
        axis.set_ticks(shown + 0.5, [number(value) for value in values[shown]], size="small")
    ax.tick_params("x", rotation=90)
    ax.set(xlabel=f"{choice.axis} ({SYMBOLS[choice.axis]})", ylabel="Number of factors")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def _rmsep(subject: Subject) -> tuple[pd.DataFrame, str]:
    if subject.several and subject.options.response is None:
        return subject.fit.cv.rmsep, "RMSEP, pooled over the responses"
    return subject.fit.cv[subject.response].rmsep, f"RMSEP of {subject.name}"


def _setting(axis: str, value: float) -> str:
    return f"{SYMBOLS[axis]} = {number(value)}" if axis in SYMBOLS else "own criterion"


def _chosen(table: pd.DataFrame, choice: Choice) -> str:
    parts = [_setting(choice.axis, table.index[choice.row])] * bool(choice.ncomp)
    parts += [count(choice.ncomp, "factor")] * choice.has_factors
    verb = "chosen" if choice.values_tried or len(choice.ncomps_tried) else "given"
    return f"{verb}{' by GCV' * (choice.select == 'gcv')}: {', '.join(parts)}"


def _along_parameter(ax: Axes, table: pd.DataFrame, choice: Choice) -> np.ndarray:
    scale = ContinuumScale(table.index.to_numpy())
    x, y = scale(table.index.to_numpy()), table[choice.ncomp].to_numpy()
    order = np.argsort(x)
    ax.plot(x[order], y[order], color=canvas.BLUE, marker="." if len(x) < 40 else "")
    ax.plot(x[choice.row], y[choice.row], label=_chosen(table, choice), **canvas.CHOICE)
    scale.label(ax.xaxis, choice.axis)
    return y


def _along_factors(ax: Axes, table: pd.DataFrame, choice: Choice, several: bool) -> np.ndarray:
    x, errors = table.columns.to_numpy(), table.to_numpy()
    if len(table) > 1:
        others = ax.plot(x, errors.T, color=canvas.PALE, linewidth=0.7, zorder=0.5)
        others[0].set_label(f"{len(table)} values of {SYMBOLS[choice.axis]}")
        for value, (name, color, dashes) in zip(
            _LANDMARKS[choice.axis], _LANDMARK_STYLES, strict=False
        ):
            if value in table.index:
                label = _setting(choice.axis, value) + f" ({name})" * (not several or value != 0)
                ax.plot(x, table.loc[value], color=color, linestyle=dashes, label=label, zorder=3)
    ax.plot(x, errors[choice.row], color=canvas.RED, marker=".")
    chosen = table.iloc[choice.row][choice.ncomp]
    ax.plot(choice.ncomp, chosen, label=_chosen(table, choice), **canvas.CHOICE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set_xlabel("Number of factors")
    if not choice.has_factors:
        ax.set_xticks([0, 1], ["no predictors", "ridge"])
        ax.set_xlabel("Model")
    return errors
