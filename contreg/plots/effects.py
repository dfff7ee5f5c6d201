"""What each term does: its part of the fit against its variable, with partial residuals.

Terms of the same variables, such as x and I(x^2), or a, x and a:x, mean nothing apart. They are
added up in one panel.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contreg.formula import ModelTerm
from contreg.hints import did_you_mean
from contreg.plots import canvas, legends, points
from contreg.plots.subject import Subject
from contreg.report.wording import shorten

_MOST_PANELS = 12
_MOST_TICKS = 20  # levels that can be named along an axis


@dataclass(frozen=True, eq=False)
class Effect:
    """Some terms, and the variables by which their sum is drawn."""

    terms: list[ModelTerm]
    values: np.ndarray  # (n,) their sum
    along: pd.Series | None  # None if no one axis will do, as for a spectrum
    by: pd.Series | None = None  # a second variable, which colours the points

    @property
    def label(self) -> str:
        """The term, or the variables that several terms share."""
        if len(self.terms) == 1:
            return self.terms[0].label
        return " and ".join(_variables_of(self.terms))

    @property
    def has_levels(self) -> bool:
        return self.along is not None and _is_factor(self.along, self.terms)


def plot(subject: Subject, ax: Axes | None) -> Axes | Figure:
    """One effect on an Axes, if a term is named or an Axes given, and else a figure of them."""
    groups = _grouped(subject.fit.analysis.design.terms)
    if ax is None and subject.options.term is None:
        return _panels(subject, groups)
    terms = _the_one_asked_for(groups, subject.options.term)
    with canvas.axes(ax) as ax:
        _draw(subject, _effect(subject, terms), ax)
    return ax


def _panels(subject: Subject, groups: list[list[ModelTerm]]) -> Figure:
    sizes = np.array([_sum_of(subject, terms).std() for terms in groups])
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_PANELS])
    across = 2 if len(shown) == 4 else min(len(shown), 3 if len(shown) < 10 else 4)
    down = -(-len(shown) // across)
    with canvas.new_figure(max(3.5 * across, 6.0), 2.8 * down + 0.8) as figure:
        panels: list[Axes] = []
        for place, group in enumerate(shown, 1):
            # One scale for all, so that a small effect looks small.
            ax = figure.add_subplot(down, across, place, sharey=panels[0] if panels else None)
            _draw(subject, _effect(subject, groups[group]), canvas.tidy(ax))
            panels.append(ax)
        title = f"Effects on {subject.name}, with partial residuals"
        if len(shown) < len(groups):
            title += f": the {len(shown)} largest of {len(groups):,}"
        figure.suptitle(title)
        for ax in panels:
            legends.settle(ax)
    return figure


def _grouped(terms: list[ModelTerm]) -> list[list[ModelTerm]]:
    """The terms of each panel. One that is part of an interaction goes wherever that does."""
    panels: dict[frozenset[str], list[ModelTerm]] = {}
    for term in terms:
        panels.setdefault(frozenset(term.variables), []).append(term)
    absorbed: set[frozenset[str]] = set()
    for variables in {frozenset(term.variables) for term in terms if len(term.ingredients) > 1}:
        panels[variables] = [term for term in terms if variables.issuperset(term.variables)]
        absorbed.update(other for other in panels if other < variables)
    return [panel for variables, panel in panels.items() if variables not in absorbed]


def _the_one_asked_for(groups: list[list[ModelTerm]], name: str | None) -> list[ModelTerm]:
    if name is None and len(groups) == 1:
        return groups[0]
    by_label = {term.label: terms for terms in groups[::-1] for term in terms}
    by_variable = {v: terms for terms in groups[::-1] for term in terms for v in term.variables}
    if found := (by_variable | by_label).get(str(name)):
        return found
    choices = shorten(", ".join(repr(terms[-1].label) for terms in groups), 200)
    if name is None:
        raise ValueError(
            f"There are {len(groups):,} effects, and ax can hold one. Leave out ax, or give term= "
            f"one of {choices}."
        )
    hint = did_you_mean(str(name), [*by_label, *by_variable])
    raise ValueError(f"term={name!r} is not in the formula.{hint} Choose from {choices}.")


def _sum_of(subject: Subject, terms: list[ModelTerm]) -> np.ndarray:
    return subject.contributions[[term.label for term in terms]].to_numpy().sum(axis=1)


def _effect(subject: Subject, terms: list[ModelTerm]) -> Effect:
    return Effect(terms, _sum_of(subject, terms), *_axes_of(subject, terms))


def _variables_of(terms: list[ModelTerm]) -> list[str]:
    return list(dict.fromkeys(name for term in terms for name in term.variables))


def _axes_of(subject: Subject, terms: list[ModelTerm]) -> tuple[pd.Series | None, pd.Series | None]:
    """The variable to draw along, and the one to colour by, which has fewer values."""
    names = _variables_of(terms)
    if len(names) > 2:
        return None, None
    try:
        variables = [subject.variable(name) for name in names]
    except ValueError:  # it is a vector of the caller's
        return None, None
    if len(variables) == 1:
        return variables[0], None
    by, along = sorted(variables, key=lambda v: (not _is_factor(v, terms), v.nunique()))
    has_too_many_colours = _is_factor(by, terms) and by.nunique() > len(canvas.COLORS)
    if has_too_many_colours and not _is_factor(along, terms):
        return by, along
    return (None, None) if has_too_many_colours else (along, by)


def _is_factor(variable: pd.Series, terms: list[ModelTerm]) -> bool:
    if variable.dtype.kind not in "iufM" or variable.nunique() <= 2:
        return True
    uses = [one for term in terms for one in term.ingredients if variable.name in one.variables]
    # cut(x, 4) is categorical too, and is best seen as steps along x.
    return all(one.is_categorical for one in uses) and variable.nunique() <= _MOST_TICKS


def _draw(subject: Subject, effect: Effect, ax: Axes) -> None:
    partial = effect.values + subject.one(subject.fit.resid)
    x = _places(effect, ax)
    if effect.by is None:
        points.scatter(ax, x + _jitter(effect), partial, subject.colors)
        _curve(ax, effect, x, effect.values, canvas.RED if subject.colors is None else canvas.BLACK)
    elif effect.by.nunique() > len(canvas.COLORS):  # too many values for a curve each
        points.scatter(ax, x + _jitter(effect), partial, effect.by)
        rows = points.visible(x, effect.values)
        ax.plot(x[rows], effect.values[rows], "_", color=canvas.RED, label="fitted", zorder=3)
        legends.legend(ax)
    else:
        codes, levels = pd.factorize(effect.by, sort=True)
        # Levels stand side by side, or their marks would hide each other.
        x = x + effect.has_levels * 0.6 * ((codes + 0.5) / len(levels) - 0.5)
        points.scatter(ax, x + _jitter(effect), partial, effect.by)
        for code, color in enumerate(canvas.COLORS[: len(levels)]):
            _curve(ax, effect, x[codes == code], effect.values[codes == code], color)
    points.name_rows(ax, subject.row_names, x, partial, points.gross_outliers(x, partial))
    ax.axhline(0, **canvas.FAINT)
    ax.set_ylabel(f"Effect of {canvas.plain(effect.label, 24)}")


def _places(effect: Effect, ax: Axes) -> np.ndarray:
    """(n,) where each row lies along the horizontal axis, which is labelled here."""
    if effect.along is None:
        ax.set_xlabel("Fitted effect")
        return effect.values
    ax.set_xlabel(canvas.plain(effect.along.name))
    if effect.along.dtype.kind == "M":
        ax.xaxis_date()
        return np.asarray(ax.convert_xunits(effect.along.to_numpy()), float)
    if not effect.has_levels:
        return effect.along.to_numpy(float)
    codes, levels = pd.factorize(effect.along, sort=True)
    named = range(0, len(levels), -(-len(levels) // _MOST_TICKS))
    names = [f"{level:g}" if isinstance(level, float) else level for level in levels[list(named)]]
    labels = canvas.plain_all(names, 14)
    crowded = len(labels) * max(map(len, labels)) > 28
    ax.set_xticks(named, labels, rotation=90 if crowded else 0)
    ax.set_xlim(-0.5, len(levels) - 0.5)
    return codes.astype(float)


def _half_width(effect: Effect) -> float:
    """Of the mark for a level."""
    abreast = 1 if effect.by is None else effect.by.nunique()
    return 0.27 / min(abreast, len(canvas.COLORS))


def _jitter(effect: Effect) -> np.ndarray | float:
    if not effect.has_levels:
        return 0.0
    return _half_width(effect) * np.random.default_rng(0).uniform(-0.6, 0.6, len(effect.values))


def _curve(ax: Axes, effect: Effect, x: np.ndarray, y: np.ndarray, color: str) -> None:
    x, first = np.unique(x, return_index=True)
    if effect.has_levels:
        half = _half_width(effect)
        ax.hlines(y[first], x - half, x + half, color=color, linewidth=2, zorder=3)
    else:
        ax.plot(x, y[first], color=color, zorder=3)
