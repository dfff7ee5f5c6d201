"""The kinds of plot, the options that each takes, and the overview made of four of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contreg.hints import did_you_mean
from contreg.plots import (
    canvas,
    checks,
    effects,
    errors,
    maps,
    paths,
    profiles,
    residuals,
    spectra,
    survival,
)
from contreg.plots.subject import PlotOptions, Subject
from contreg.results.result import Result


def _on_trial(draw: Callable[[checks.Trial, Axes], None], subject: Subject, ax: Axes) -> None:
    draw(checks.Trial(subject.fit, subject.options, subject), ax)


KINDS: dict[str, tuple[Callable[[Subject, Axes], None], set[str]]] = {
    "validation": (errors.validation, {"response"}),
    "surface": (errors.surface, {"response"}),
    "coefficients": (profiles.coefficients, {"response", "bands", "standardize"}),
    "prediction": (residuals.prediction, {"response", "color", "new"}),
    "residuals": (residuals.residuals, {"response", "color"}),
    "qq": (residuals.qq, {"response"}),
    "scores": (maps.scores, {"response", "factors", "color"}),
    "loadings": (profiles.loadings, {"factors"}),
    "biplot": (maps.biplot, {"factors", "color"}),
    "correlation": (maps.correlation, {"factors"}),
    "vip": (profiles.vip, {"response"}),
    "shrinkage": (paths.shrinkage, {"response"}),
    **{kind: (partial(_on_trial, draw), takes) for kind, (draw, takes) in checks.KINDS.items()},
    "trace": (paths.trace, {"response", "standardize", "along"}),
    "delta": (paths.delta, {"factors"}),
    "spectra": (spectra.spectra, {"color"}),
    "kept": (survival.kept, set()),
}
# These lay out their own figure, with as many panels as the fit needs.
FIGURES: dict[str, tuple[Callable[[Subject, Axes | None], Axes | Figure], set[str]]] = {
    "effects": (effects.plot, {"response", "color", "term"}),
}
_PANELS = ("validation", "coefficients", "prediction", "residuals")


def plot(fit: Result, kind: str | None, ax: Axes | None, options: PlotOptions) -> Axes | Figure:
    """Check the request, and draw."""
    subject = Subject(fit, options)
    if kind is None or kind == "overview":
        if ax is not None:
            raise ValueError(
                "The overview has four panels, and ax can hold one. "
                "Name a kind, as in plot('validation', ax), or leave out ax."
            )
        _check(subject, "overview", set().union(*(KINDS[panel][1] for panel in _PANELS)))
        return _overview(subject)
    known = [*KINDS, *FIGURES]
    if not isinstance(kind, str) or kind not in known:
        hint = did_you_mean(str(kind), ["overview", *known])
        raise ValueError(f"kind={kind!r} is not a plot.{hint} Choose from {', '.join(known)}.")
    if kind in FIGURES:
        lay_out, takes = FIGURES[kind]
        _check(subject, kind, takes)
        return lay_out(subject, ax)
    draw, takes = KINDS[kind]
    _check(subject, kind, takes)
    with canvas.axes(ax) as ax:
        draw(subject, ax)
    return ax


def _check(subject: Subject, kind: str, takes: set[str]) -> None:
    for name, value in zip(PlotOptions._fields, subject.options, strict=True):
        if value is not None and name not in takes:
            kinds = {**KINDS, **FIGURES}
            users = ", ".join(other for other, (_, options) in kinds.items() if name in options)
            raise ValueError(f"{name}= does nothing in the {kind} plot. It is for {users}.")
    _ = subject.response


def _overview(subject: Subject) -> Figure:
    subject = replace(subject, options=subject.options._replace(bands=bool(subject.options.bands)))
    panels = {kind: partial(KINDS[kind][0], subject) for kind in _PANELS}
    return canvas.overview(f"{subject.choice.title}: {subject.sample.formula}", panels)
