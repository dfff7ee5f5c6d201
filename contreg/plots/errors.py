"""Plots of the cross-validated error over the settings that were tried."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from contreg.core.parameter import Parameter
from contreg.plots import canvas, legends
from contreg.plots.scales import ContinuumScale, number, spaced, squeeze_factors, title_of
from contreg.plots.subject import Subject
from contreg.report.facts import Choice
from contreg.report.wording import count
from contreg.results.class_validation import ClassValidation

_LANDMARK_STYLES = [(canvas.GREEN, ":"), (canvas.BLUE, "--"), (canvas.PINK, "-.")]


def validation(subject: Subject, ax: Axes) -> None:
    """RMSEP against the number of factors, or against the parameter if that alone was searched."""
    (table, label), choice = _rmsep(subject), subject.choice
    if len(table) > 1 and len(choice.ncomps_tried) < 2:
        shown = _along_parameter(ax, table, choice)
    else:
        shown = _along_factors(ax, table, choice, subject.several)
    if choice.limit is not None and not (subject.several and subject.options.response):
        ax.axhline(choice.limit, linestyle="--", label=f"minimum + {choice.margin}", **canvas.GUIDE)
    # A model that is far worse than the mean would flatten all the others.
    low, chosen = np.nanmin(shown), table.iloc[choice.row][choice.ncomp]
    high = max(min(np.nanmax(shown), 1.5 * table.iloc[0, 0]), chosen)
    if 4 * low < high < 1e6 * low:
        canvas.logarithmic_y(ax, low / 1.12, high * 1.12)
    elif high > low * (1 + 1e-4):
        ax.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))
    elif low > 0:  # models that are as good as equal are to look so
        ax.set_ylim(0.95 * low, 1.05 * low)
    ax.set_ylabel(label)
    canvas.remark(ax, canvas.plain(choice.validation, 44))
    legends.legend(ax)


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
    held = _held(subject, table)[order]
    values, landmarks = table.index[order], [value for value, _ in choice.parameter.landmarks]
    first = [*np.flatnonzero(values.isin(landmarks)), int(place[0])]
    shown = spaced(np.arange(len(values)), [*first, *range(len(values))], 32)
    texts = [f"{number(values[i])}*" if held[i] else number(values[i]) for i in shown]
    ax.set_xticks(shown + 0.5, texts, size="small", rotation=90)
    ax.set_xlabel(title_of(choice.parameter))
    _label_factors(ax.yaxis, table, np.arange(table.shape[1]) + 0.5)
    ax.set_ylim(0, table.shape[1])
    notes = ["* δ held fixed"] if held[shown].any() else []
    if np.isnan(errors).any():
        notes.append("blank: not tried")
    if notes:
        canvas.remark(ax, "; ".join(notes))
    legends.below(ax)


def _held(subject: Subject, table: pd.DataFrame) -> np.ndarray:
    """Which rows hold delta fixed, though they are listed under a gamma."""
    method = subject.fit.analysis.tuning.method
    if method.parameter.has_units:
        return np.zeros(len(table), bool)
    return np.array([method.at([value]).held_delta is not None for value in method.values])


def _label_factors(axis: Axis, table: pd.DataFrame, places: np.ndarray) -> None:
    """Ticks for the table's columns, of which only PLS and PCR may reach the later ones."""
    common = int(np.flatnonzero(table.notna().all())[-1])
    title = "Number of factors"
    if squeeze_factors(axis, places[common], places[-1]):
        title += " " if axis is axis.axes.xaxis else "\n"
        title += f"(compressed beyond {table.columns[common]})"
    # The roundest numbers have the first pick.
    steps = (10, 5) if table.columns[-1] > 20 else (2,)
    rounded = [i for step in steps for i in np.flatnonzero(table.columns % step == 0).tolist()]
    shown = spaced(axis.get_transform().transform(places).ravel(), [common, *rounded], 14)
    axis.set_ticks(places[shown], [str(ncomp) for ncomp in table.columns[shown]])
    axis.set_label_text(title)


def _rmsep(subject: Subject) -> tuple[pd.DataFrame, str]:
    analysis = subject.fit.analysis
    if analysis.study.classifies:
        return ClassValidation(analysis.tuning, analysis.frame).brier, "Brier score"
    if subject.several and subject.options.response is None:
        return subject.fit.cv.rmsep, "RMSEP, pooled over the responses"
    return subject.fit.cv[subject.response].rmsep, f"RMSEP of {subject.name}"


def _setting(parameter: Parameter, value: float) -> str:
    return f"{parameter.symbol} = {number(value)}" if parameter.numeric else "own criterion"


def _chosen(table: pd.DataFrame, choice: Choice) -> str:
    parts = [_setting(choice.parameter, table.index[choice.row])] if choice.ncomp else []
    if choice.ncomp and choice.holds_delta:
        parts = [f"δ held at {number(choice.equivalents['delta'])}"]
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
    if np.isnan(errors).any():
        _label_factors(ax.xaxis, table, x)
        ax.set_xlim(-0.4, 1.03 * x[-1])
    if not choice.counts_factors:
        ax.set_xticks([0, 1], ["no predictors", "the fit"])
        ax.set_xlabel("Model")
    return errors
