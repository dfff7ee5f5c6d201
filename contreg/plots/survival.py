"""How steady the selection by `keep` is."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from contreg.plots import canvas, legends, naming
from contreg.plots.scales import PredictorScale
from contreg.plots.subject import Subject

_MOST_NAMED = 12


def kept(subject: Subject, ax: Axes) -> None:
    """The share of the folds in which each predictor survived."""
    fit, design = subject.fit, subject.fit.analysis.frame.design
    if fit.analysis.screening is None:
        canvas.remark(ax, "without keep=, every fold has them all")
    shares, scale = 100 * fit.survival.to_numpy(), PredictorScale(design.predictors, design.axis)
    in_model, x = design.predictors.isin(subject.sample.predictors), scale.positions
    ever = shares > 0
    ax.vlines(x[ever], 0, shares[ever], color=canvas.PALE, linewidth=1, zorder=1)
    ax.plot(x[in_model], shares[in_model], "o", color=canvas.BLUE, ms=4, label="in the model")
    others = ever & ~in_model
    if others.any():
        ax.plot(x[others], shares[others], ".", color=canvas.ORANGE, label="in some folds only")
    ax.update_datalim([(x.min(), 0), (x.max(), 100)])
    ax.autoscale_view()
    ax.set(ylim=(0, 108), ylabel="Folds that kept it (%)")
    scale.label(ax)
    legends.legend(ax, outside=True)
    if not scale.named and in_model.sum() <= _MOST_NAMED:
        naming.name_points(ax, design.predictors[in_model], np.column_stack([x, shares])[in_model])
