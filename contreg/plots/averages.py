"""The plots of a calibration: where its weight lies, and how well it predicts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contreg.calibration.views import parts_of
from contreg.hints import did_you_mean
from contreg.plots import canvas, checks, legends, points, profiles, spectra
from contreg.plots.scales import PredictorScale, number
from contreg.plots.subject import PlotOptions, Subject
from contreg.results.calibration import Calibration
from contreg.results.result import Result

_MOST_BARS = 10


@dataclass(frozen=True)
class Averaged:
    """A calibration, and a subject with the same rows, which reads the user's options."""

    fit: Calibration
    subject: Subject

    @cached_property
    def scale(self) -> PredictorScale:
        return self.subject.predictors

    @property
    def column(self) -> int:
        """The position of the response."""
        return list(self.fit.blend.design.responses).index(self.subject.response)

    @property
    def trial(self) -> checks.Trial:
        return checks.Trial(self.fit, self.subject.options, self.subject)

    @property
    def observed(self) -> np.ndarray:
        return self.fit.blend.frame.Y[:, self.column]

    @property
    def held_out(self) -> np.ndarray:
        return self.subject.one(self.fit.cv.predictions)


def pretreatments(about: Averaged, ax: Axes) -> None:
    """A bar for each of the heaviest views."""
    table = about.fit.view_weights
    weights = 100 * about.subject.one(table)
    order = np.argsort(-weights, kind="stable")[:_MOST_BARS]
    ax.barh(np.arange(len(order)), weights[order], color=canvas.BLUE)
    ax.set_yticks(np.arange(len(order)), canvas.plain_all(table.index[order], 38), size="small")
    ax.invert_yaxis()
    ax.set_xlabel(f"Weight{about.subject.of_response} (%)")
    if len(order) < len(weights):
        canvas.remark(ax, f"the {len(order)} heaviest of {len(weights)}")


def wavelengths(about: Averaged, ax: Axes) -> None:
    """The weight along the axis, over the outline of the mean spectrum."""
    blend, scale, weights = about.fit.blend, about.scale, about.fit.channel_weights
    channels = blend.ensemble.bank.channels

    def along(values: np.ndarray) -> np.ndarray:
        spread = np.full(len(scale.positions), np.nan)
        spread[channels] = values
        return scale.broken(spread) if scale.curve else spread

    shares, mean = about.subject.one(weights), blend.X[:, channels].mean(axis=0)
    x, outline = along(scale.positions[channels]), (mean - mean.min()) / (np.ptp(mean) or 1.0)
    ax.fill_between(x, along(shares), color=canvas.SKY, linewidth=0)
    ax.plot(x, along(outline * shares.max()), color=canvas.GREY, linewidth=1)
    canvas.remark(ax, "line: the shape of the mean spectrum")
    ax.set_ylim(bottom=0)
    ax.set_ylabel(f"Weight{about.subject.of_response} (1 is average)")
    scale.label(ax)


def coefficients(about: Averaged, ax: Axes) -> None:
    """The slopes on the predictors, and on the SNV spectrum, per standard deviation."""
    blend, scale, p = about.fit.blend, about.scale, len(about.scale.positions)
    linear, channels = blend.ensemble.expansion.linear_width, blend.ensemble.bank.channels
    spreads = blend.own_rows().centred[:, :linear].std(axis=0, ddof=1)
    slopes = blend.equation.slopes[:linear, about.column] * spreads
    profiles.profile(ax, scale, slopes[:p], canvas.BLUE, "raw" if len(channels) else None)
    if len(channels):
        on_snv = np.full(p, np.nan)
        on_snv[channels] = slopes[p:]
        profiles.profile(ax, scale, on_snv, canvas.RED, "SNV")
        legends.legend(ax)
    if blend.nonlinear:
        canvas.remark(ax, "without what the kernels add")
    ax.axhline(0, **canvas.GUIDE)
    ax.set_ylabel(f"Slope per SD{about.subject.of_response}")
    scale.label(ax)


def prediction(about: Averaged, ax: Axes) -> None:
    """The nested validation's predictions against the observed values."""
    outer, name, observed = about.fit.blend.outer, about.subject.name, about.observed
    msep, baseline = outer.msep[about.column], outer.baseline_msep[about.column]
    gain = f", Q² = {number(1 - msep / baseline)}" if baseline else ""
    canvas.remark(ax, f"nested CV: RMSEP = {number(np.sqrt(msep))}{gain}")
    _rows(about, ax, observed, about.held_out)
    checks.add_test_set(about.trial, ax)
    ax.axline((observed[0], observed[0]), slope=1, **canvas.GUIDE)
    ax.set(xlabel=f"Observed {name}", ylabel=f"Predicted {name}")


def residuals(about: Averaged, ax: Axes) -> None:
    """Held-out errors, since the members may fit their own rows almost exactly."""
    _rows(about, ax, about.held_out, about.observed - about.held_out)
    ax.axhline(0, **canvas.GUIDE)
    ax.set(xlabel=f"Predicted {about.subject.name}", ylabel="Held-out residual")


def _rows(about: Averaged, ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    points.scatter(ax, x, y, about.subject.colors, "nested CV")
    errors = (about.observed - about.held_out) * np.sqrt(about.fit.blend.study.trainer.own_weights)
    points.name_rows(ax, about.subject.row_names, x, y, points.gross_outliers(errors))


def _spectra(about: Averaged, ax: Axes) -> None:
    spectra.spectra(about.subject, ax)
    views, design = about.fit.blend.own_views, about.fit.blend.design
    if views is not None and design.axis is not None:  # only one spectrum is drawn
        drawn = parts_of(design.terms_of(design.axis.columns[:1].tolist())[0])
        name = next(name for name, terms in views.items() if drawn in terms)
        ax.set_ylabel(f"Value, after the formula {canvas.plain(name)}")


def _on_trial(draw: Callable[[checks.Trial, Axes], None], about: Averaged, ax: Axes) -> None:
    draw(about.trial, ax)


_KINDS: dict[str, tuple[Callable[[Averaged, Axes], None], set[str]]] = {
    "pretreatments": (pretreatments, {"response"}),
    "wavelengths": (wavelengths, {"response"}),
    "prediction": (prediction, {"response", "color", "new"}),
    "residuals": (residuals, {"response", "color"}),
    "coefficients": (coefficients, {"response"}),
    "spectra": (_spectra, {"color"}),
    **{kind: (partial(_on_trial, draw), takes) for kind, (draw, takes) in checks.KINDS.items()},
}


def plot(
    fit: Calibration, kind: str | None, ax: Axes | None, options: PlotOptions
) -> Axes | Figure:
    """Check the request, and draw."""
    about = Averaged(fit, Subject(Result(fit.blend.reference), options))
    if kind is None or kind == "overview":
        if ax is not None:
            raise ValueError("ax can hold one plot. Name its kind, as in plot('prediction', ax).")
        options.check("overview", _KINDS["prediction"][1])
        return _overview(about)
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(
            f"kind={kind!r} is not a plot of an average of fits.{did_you_mean(str(kind), _KINDS)} "
            f"Choose from {', '.join(_KINDS)}."
        )
    draw, takes = _KINDS[kind]
    options.check(kind, takes)
    with canvas.axes(ax) as ax:
        draw(about, ax)
    return ax


def _overview(about: Averaged) -> Figure:
    blend = about.fit.blend
    second = "wavelengths" if len(blend.ensemble.bank.channels) else "coefficients"
    kinds = ("pretreatments", second, "prediction", "residuals")
    panels = {kind: partial(_KINDS[kind][0], about) for kind in kinds}
    return canvas.overview(f"{blend.equation.title}: {about.fit.formula}", panels)
