"""The plots of a model of classes. Those of its factors are the regression's, coloured by class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contreg.hints import did_you_mean
from contreg.plots import canvas, errors, kinds, legends, points, profiles
from contreg.plots.subject import PlotOptions, Subject
from contreg.results.analysis import Analysis
from contreg.results.result import Result

_MOST_NAMED = 20  # classes
_OF_A_NUMBER = ("coefficients", "prediction", "residuals", "qq")
_OF_THE_FACTORS = [kind for kind in kinds.KINDS if kind not in _OF_A_NUMBER]


@dataclass(frozen=True)
class ClassSubject(Subject):
    """The regression on the indicators, with what the model of classes makes of it."""

    confusion: pd.DataFrame
    discriminant: pd.DataFrame

    @property
    def names(self) -> list[str]:
        return canvas.plain_all(self.confusion.index, 20)


def discriminant_scores(subject: ClassSubject, ax: Axes) -> None:
    """The rows on the two axes that part the classes most, in training and when held out."""
    codes, axes = _codes(subject.fit.analysis), _canonical(subject.fit.analysis)
    both, shares = (
        (subject.fit.fittedvalues, subject.fit.cv.predictions),
        subject.fit.analysis.problem.units.y_mean,
    )
    training, held_out = ((table.to_numpy() - shares) @ axes for table in both)
    rows = ~np.isnan(held_out).any(axis=1)
    if not training.shape[1]:
        ax.text(0.5, 0.5, "No factors, so no scores", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        return
    is_a_strip, rng = training.shape[1] == 1, np.random.default_rng(0)
    for scores, own, is_held in [(training, codes, False), (held_out[rows], codes[rows], True)]:
        if is_a_strip:
            heights = own + (0.18 if is_held else -0.18) + rng.uniform(-0.1, 0.1, len(own))
            scores = np.column_stack([scores, heights])
        shown, look = points.visible(*scores.T), points.style(len(own))
        styles = zip(subject.names, cycle(canvas.COLORS), cycle("os^Dv"))
        for code, (name, color, marker) in enumerate(styles):
            x, y = scores[shown[own[shown] == code]].T
            if is_held:
                ax.scatter(x, y, color=color, marker=marker, label=name, **look)
            else:
                hollow: dict[str, Any] = look | {
                    "linewidths": 0.7,
                    "alpha": 0.45,
                    "facecolors": "none",
                }
                ax.scatter(x, y, edgecolors=color, marker=marker, **hollow)
    sample = "; a sample" if len(codes) > points.MOST else ""
    canvas.remark(ax, f"filled: held out; hollow: training{sample}")
    ax.set_xlabel("Discriminant score" + ("" if is_a_strip else " 1"))
    if is_a_strip:
        _name_classes(ax.yaxis, subject)
        ax.invert_yaxis()
        return
    ax.set_ylabel("Discriminant score 2")
    if len(subject.names) <= _MOST_NAMED:
        legends.legend(ax, outside=True)


def _canonical(analysis: Analysis) -> np.ndarray:
    """(q, up to 2) from the centred, fitted indicators to the scores, per training SD.

    A fold's factors differ from the model's in sign and order. Its fitted indicators mean the same
    in every fold, and the discriminant scores are combinations of those.
    """
    problem, shares = analysis.problem, analysis.problem.units.y_mean
    observed, share = problem.centred()[1], problem.rows.weights / problem.mass
    fitted = observed - analysis.fit.residuals
    explained = (observed.T * share) @ fitted / np.sqrt(np.outer(shares, shares))
    sizes, axes = np.linalg.eigh(explained)
    axes = axes[:, sizes > 1e-9][:, ::-1][:, :2] / np.sqrt(shares)[:, None]
    return axes / np.sqrt(share @ (fitted @ axes) ** 2) * np.where(axes[0] > 0, -1, 1)


def _codes(analysis: Analysis) -> np.ndarray:
    return analysis.frame.Y.argmax(axis=1)


def _name_classes(axis: Any, subject: ClassSubject) -> None:
    step = -(-len(subject.names) // _MOST_NAMED)
    axis.set_ticks(range(0, len(subject.names), step), subject.names[::step])


def confusion(subject: ClassSubject, ax: Axes) -> None:
    """The held-out rows by observed and predicted class, shaded by their share of the observed."""
    counts = subject.confusion.to_numpy()
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for i, j in np.argwhere(counts) if len(counts) <= 12 else ():
        text = f"{counts[i, j]:,.0f}" if counts[i, j] >= 100 else f"{counts[i, j]:.3g}"
        color, size = "white" if shares[i, j] > 0.55 else "black", 10 if len(counts) < 7 else 8
        ax.text(j, i, text, ha="center", va="center", color=color, size=size)
    _name_classes(ax.xaxis, subject)
    _name_classes(ax.yaxis, subject)
    if len(subject.names) * max(map(len, subject.names)) > 40:
        ax.tick_params(axis="x", labelrotation=90)
    ax.set(xlabel="Predicted when held out", ylabel="Observed")
    canvas.remark(ax, f"accuracy {np.trace(counts) / counts.sum():.1%}")


def coefficients(subject: ClassSubject, ax: Axes) -> None:
    """The slopes of each class's log probability; for two classes, of the log odds."""
    unit = subject.sample.deviations[:, None] if subject.standardized else 1.0
    slopes, names = subject.discriminant.to_numpy()[1:] * unit, subject.names
    shown = list(range(min(len(names), len(canvas.COLORS))))
    if subject.options.response is not None:
        shown = [subject.sample.responses.get_loc(subject.response)]
    if len(names) == 2:
        shown, slopes = shown[-1:], 2 * slopes
        canvas.remark(ax, f"of the log odds of {names[shown[0]]} against {names[1 - shown[0]]}")
    else:
        part = f"; {len(shown)} of {len(names)} classes" if len(shown) < len(names) else ""
        canvas.remark(ax, f"of each class's log probability{part}")
    width = 0.8 / len(shown)
    for i, k in enumerate(shown):
        color, shift = canvas.COLORS[k % len(canvas.COLORS)], (i - (len(shown) - 1) / 2) * width
        profiles.profile(ax, subject.predictors, slopes[:, k], color, names[k], shift, width)
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel("Slope per SD" if subject.standardized else "Slope")
    subject.predictors.label(ax)
    if len(names) > 2:
        legends.legend(ax, outside=True)


_OWN: dict[str, tuple[Callable[[ClassSubject, Axes], None], set[str]]] = {
    "discriminant": (discriminant_scores, set()),
    "confusion": (confusion, set()),
    "coefficients": (coefficients, {"response", "standardize"}),
}


def plot_classes(
    fit: Result,
    tables: Callable[[], tuple[pd.DataFrame, pd.DataFrame]],
    kind: str | None,
    ax: Axes | None,
    given: dict[str, Any],
) -> Axes | Figure:
    """Check the request, and draw. `fit` is the regression on the indicators.

    `tables` gives the confusion matrix and the discriminant.
    """
    analysis = fit.analysis
    kind, known = "overview" if kind is None else kind, ["overview", *_OWN, *_OF_THE_FACTORS]
    if kind not in known:
        raise ValueError(
            f"kind={kind!r} is not a plot of classes.{did_you_mean(str(kind), known)} "
            f"Choose from {', '.join(known)}."
        )
    takes = {**kinds.KINDS, **_OWN}.get(kind, _OWN["coefficients"])[1]
    for name, value in given.items():
        is_idle = name == "response" and kind in ("validation", "surface")
        if value is not None and (name not in takes or is_idle):
            raise ValueError(f"{name}= does nothing in the {kind} plot of classes. Leave it out.")
    options = PlotOptions(**dict.fromkeys(PlotOptions._fields) | given)
    if options.response is not None:
        options = options._replace(response=str(options.response))
    if kind in _OF_THE_FACTORS:
        if "color" in takes and options.color is None and analysis.problem.q <= _MOST_NAMED:
            options = options._replace(color=_labels(analysis))
        return kinds.plot(fit, kind, ax, options)
    subject = ClassSubject(fit, options, *tables())
    if kind != "overview":
        with canvas.axes(ax) as ax:
            _OWN[kind][0](subject, ax)
        return ax
    if ax is not None:
        raise ValueError(
            "The overview has four panels, and ax can hold one. "
            "Name a kind, as in plot('confusion', ax), or leave out ax."
        )
    panels = {
        "validation": partial(errors.validation, subject),
        "scores": partial(discriminant_scores, subject),
        "confusion": partial(confusion, subject),
        "coefficients": partial(coefficients, subject),
    }
    title = f"{subject.choice.title} of classes: {subject.sample.formula}"
    return canvas.overview(title, panels)


def _labels(analysis: Analysis) -> pd.Series:
    labels = pd.Categorical.from_codes(_codes(analysis), analysis.design.responses)
    return pd.Series(labels, analysis.frame.index, name=analysis.design.left.sources[0].label)
