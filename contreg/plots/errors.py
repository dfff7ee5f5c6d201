"""Plots of the cross-validated error over the settings that were tried."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from contreg.core.parameter import Parameter
from contreg.plots import canvas
from contreg.plots.scales import ContinuumScale, number, title_of
from contreg.plots.subject import Subject
from contreg.report.facts import Choice
from contreg.report.wording import count

_LANDMARK_STYLES = [(canvas.GREEN, ":"), (canvas.BLUE, "--"), (canvas.PINK, "-.")]


def validation(subject: Subject, ax: Axes) -> None:
    """RMSEP against the number of factors, or against the parameter if that alone was searched."""
    (table, label), choice = _rmsep(subject), subject.choice
    if len(table) > 1 and len(choice.ncomps_tried) < 2:
        shown = _along_parameter(ax, table, choice)
    else:
        shown = _along_factors(ax, table, choice, subject.several)
    if choice.limit is not None and not (subject.several and subject.options.response):
        ax.axhline(choice.limit, linestyle="--", label="minimum + 1 SE", **canvas.GUIDE)
    # A model that is far worse than the mean would flatten all the others.
    low, chosen = np.nanmin(shown), table.iloc[choice.row][choice.ncomp]
    high = max(min(np.nanmax(shown), 1.5 * table.iloc[0, 0]), chosen)
    if 4 * low < high < 1e6 * low:
        canvas.logarithmic_y(ax, low / 1.12, high * 1.12)
    elif high > low * (1 + 1e-6):
        ax.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))
    ax.set_ylabel(label)
    canvas.remark(ax, canvas.plain(choice.validation, 44))
    canvas.legend(ax)


def surface(subject: Subject, ax: Axes) -> None:
    """RMSEP as a colour, over the parameter and the number of factors."""
    (table, label), choice = _rmsep(subject), subject.choice
    if len(table) < 2 or table.shape[1] < 3:
        raise ValueError(
            f"A surface needs several settings both ways, and this fit tried "
            f"{count(len(table), 'value')} with up to {count(table.columns[-1], 'factor')}. "
            "Use plot('validation'), or let cr() search both gamma and ncomp."
        )
    order = np.argsort(ContinuumScale(table.index.to_numpy())(table.index.to_numpy()))
    errors = table.to_numpy()[order]
    # The colours are spent on the good models, which are the ones to tell apart.
    low = max(np.nanmin(errors), 1e-9 * np.nanmax(errors), np.finfo(float).tiny)
    high = max(min(np.nanmax(errors[:, 1:]), 2 * low), 1.001 * low)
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
    ax.set(xlabel=title_of(choice.parameter), ylabel="Number of factors")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def _rmsep(subject: Subject) -> tuple[pd.DataFrame, str]:
    if subject.several and subject.options.response is None:
        return subject.fit.cv.rmsep, "RMSEP, pooled over the responses"
    return subject.fit.cv[subject.response].rmsep, f"RMSEP of {subject.name}"


def _setting(parameter: Parameter, value: float) -> str:
    return f"{parameter.symbol} = {number(value)}" if parameter.numeric else "own criterion"


def _chosen(table: pd.DataFrame, choice: Choice) -> str:
    parts = [_setting(choice.parameter, table.index[choice.row])] if choice.ncomp else []
    if choice.counts_factors or not choice.ncomp:
        parts.append(count(choice.ncomp, "factor"))
    verb = "chosen" if choice.searched else "given"
    if choice.judge != "cross-validation":
        verb += f" by {choice.judge}"
    return f"{verb}: {', '.join(parts)}"


def _along_parameter(ax: Axes, table: pd.DataFrame, choice: Choice) -> np.ndarray:
    scale = ContinuumScale(table.index.to_numpy())
    x, y = scale(table.index.to_numpy()), table[choice.ncomp].to_numpy()
    order = np.argsort(x)
    ax.plot(x[order], y[order], color=canvas.BLUE, marker="." if len(x) < 40 else "")
    ax.plot(x[choice.row], y[choice.row], label=_chosen(table, choice), **canvas.CHOICE)
    scale.label(ax.xaxis, choice.parameter)
    return y


def _along_factors(ax: Axes, table: pd.DataFrame, choice: Choice, several: bool) -> np.ndarray:
    x, errors = table.columns.to_numpy(), table.to_numpy()
    if len(table) > 1:
        others = ax.plot(x, errors.T, color=canvas.PALE, linewidth=0.7, zorder=0.5)
        others[0].set_label(f"{len(table)} values of {choice.parameter.symbol}")
        landmarks = zip(choice.parameter.landmarks, cycle(_LANDMARK_STYLES))
        for (value, name), (color, dashes) in landmarks:
            if value in table.index:
                label = _setting(choice.parameter, value)
                if not (several and name == "OLS"):  # which few factors then fall short of
                    label += f" ({name})"
                ax.plot(x, table.loc[value], color=color, linestyle=dashes, label=label, zorder=3)
    ax.plot(x, errors[choice.row], color=canvas.RED, marker=".")
    chosen = table.iloc[choice.row][choice.ncomp]
    ax.plot(choice.ncomp, chosen, label=_chosen(table, choice), **canvas.CHOICE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set_xlabel("Number of factors")
    if not choice.counts_factors:
        ax.set_xticks([0, 1], ["no predictors", "the fit"])
        ax.set_xlabel("Model")
    return errors
