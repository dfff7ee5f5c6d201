"""The kinds of plot, the options that each takes, and the overview made of four of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contreg.report import canvas, continuum, errors, factors, rows, variables
from contreg.report.subject import Options, Subject

KINDS: dict[str, tuple[Callable[[Subject, Axes], None], set[str]]] = {
    "validation": (errors.validation, {"response"}),
    "surface": (errors.surface, {"response"}),
    "coefficients": (variables.coefficients, {"response", "bands", "standardize"}),
    "prediction": (rows.prediction, {"response", "color"}),
    "residuals": (rows.residuals, {"response", "color"}),
    "qq": (rows.qq, {"response"}),
    "scores": (factors.scores, {"response", "factors", "color"}),
    "loadings": (variables.loadings, {"factors"}),
    "biplot": (factors.biplot, {"factors", "color"}),
    "correlation": (factors.correlation, {"factors"}),
    "vip": (variables.vip, {"response"}),
    "shrinkage": (continuum.shrinkage, {"response"}),
    "outliers": (rows.outliers, {"response", "color"}),
    "trace": (continuum.trace, {"response", "standardize"}),
    "delta": (continuum.delta, {"factors"}),
}
_PANELS = ("validation", "coefficients", "prediction", "residuals")


def plot(subject: Subject, kind: str | None, ax: Axes | None) -> Axes | Figure:
    """Check the request, and draw."""
    if kind is None or kind == "overview":
        if ax is not None:
            raise ValueError(
                "The overview has four panels, and ax can hold one. "
                "Name a kind, as in plot('validation', ax), or leave out ax."
            )
        _check(subject, "overview", set().union(*(KINDS[panel][1] for panel in _PANELS)))
        return _overview(subject)
    if not isinstance(kind, str) or kind not in KINDS:
        nearest = get_close_matches(str(kind).lower(), ["overview", *KINDS], 1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"kind={kind!r} is not a plot.{hint} Choose from {', '.join(KINDS)}.")
    draw, takes = KINDS[kind]
    _check(subject, kind, takes)
    with canvas.axes(ax) as ax:
        draw(subject, ax)
    return ax


def _check(subject: Subject, kind: str, takes: set[str]) -> None:
    for name, value in zip(Options._fields, subject.options, strict=True):
        if value is not None and name not in takes:
            users = ", ".join(other for other, (_, options) in KINDS.items() if name in options)
            raise ValueError(f"{name}= does nothing in the {kind} plot. It is for {users}.")
    _ = subject.response


def _overview(subject: Subject) -> Figure:
    subject = replace(subject, options=subject.options._replace(bands=bool(subject.options.bands)))
    with canvas.new_figure(10.5, 7.2) as figure:
        for kind, ax in zip(_PANELS, figure.subplots(2, 2).flat, strict=True):
            KINDS[kind][0](subject, canvas.tidy(ax))
            ax.set_title(kind.capitalize(), loc="left", y=1, fontsize="medium", fontweight="bold")
        figure.suptitle(canvas.plain(f"{subject.choice().title}: {subject.sample.formula}", 100))
    return figure
