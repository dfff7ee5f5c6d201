"""The predictors as the formula made them: a line for each row."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from contreg.plots import canvas, legends, points
from contreg.plots.scales import PredictorScale
from contreg.plots.subject import Subject

_MOST_LINES = 300


def spectra(subject: Subject, ax: Axes) -> None:
    """Of all the formula's predictors, also if `keep` selected among them."""
    analysis = subject.fit.analysis
    study = analysis.study if analysis.screening is None else analysis.screening.sieve.source
    problem, design = study.problem, analysis.frame.design
    scale = PredictorScale(design.predictors, design.axis)
    centred = analysis.own_rows().centred if analysis.screening is None else problem.centred()[0]
    draw_rows(ax, scale, centred + problem.units.x_mean, subject.colors)


def draw_rows(ax: Axes, scale: PredictorScale, X: np.ndarray, colors: pd.Series | None) -> None:
    """Draw the rows of X (n, p), with a colour bar for numbers or a legend for labels."""
    rows = np.sort(points.sample(len(X), _MOST_LINES))
    if len(rows) < len(X):
        canvas.remark(ax, f"{len(rows):,} of {len(X):,} rows")
    # Other predictors beside a spectrum are in other units, and would flatten it.
    along = scale.broken if scale.curve else np.asarray
    lines = np.array([np.column_stack([along(scale.positions), along(X[i])]) for i in rows])
    look = {"linewidths": 0.7, "alpha": 0.8 if len(rows) <= 100 else 0.5}

    def add(which: np.ndarray, **style: object) -> LineCollection:
        collection = LineCollection(list(lines[which]), **look | style)  # type: ignore[arg-type]
        ax.add_collection(collection)
        return collection

    if colors is None:
        add(np.ones(len(rows), bool), color=canvas.BLUE)
    else:
        values, title = colors.iloc[rows], points.title_of(colors)
        known = values.notna().to_numpy()
        if points.is_continuous(values):
            collection = add(known, array=values[known].to_numpy(float), cmap="viridis")
            ax.figure.colorbar(collection, ax=ax, label=title).solids.set_alpha(1)  # type: ignore[union-attr]
        else:
            codes, names = points.labels_of(values)
            for code, (name, color) in enumerate(zip(names, cycle(canvas.COLORS))):
                add(codes == code, color=color, label=name)
        if not known.all():
            add(~known, color=canvas.PALE, label="missing")
        legends.legend(ax, outside=True, title=title)
    ax.autoscale_view()
    ax.set_ylabel("Value, after the formula")
    if scale.spectrum:
        ax.set_xlabel(scale.title)
    else:
        scale.label(ax)
