"""The summary of a calibration: how well it predicts, and what carries the weight."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pandas as pd

from contreg.report import render
from contreg.report.gathering import data_facts
from contreg.report.tabulation import Figures, Tabulation
from contreg.report.wording import count, one_line, shorten
from contreg.results.blend import Blend
from contreg.results.labels import Labelled, ratio

_HEAVIEST, _RESPONSES = 5, 4  # rows and columns of the tables of weights that are shown
_PERCENT, _SHARE = "{:.2f}".format, "{:.1f}".format


class CalibrationSummary(render.Tabled):
    """Its `tables` are "responses" and "views", and "ranges" and "unshrunk" if there are any."""


def summarise_calibration(blend: Blend, view_weights: Labelled) -> CalibrationSummary:
    """Gather all that the summary shows."""
    sample, responses = data_facts(blend.reference, with_repeats=True), blend.design.responses
    facts = {"Members": _members(blend)} | sample.lines(with_scaling=False)
    facts["Validation"] = f"{blend.outer.description}, with the whole search redone in each"
    tables = {"responses": _errors(blend), "views": _weights("view", pd.DataFrame(view_weights))}
    if len(blend.ensemble.bank.channels):
        tables["ranges"] = _weights("range", _range_weights(blend))
    if unshrunk := list(sample.projection.unshrunk):
        slopes = blend.equation.slopes[unshrunk]
        columns = [Figures(name, slopes[:, j]) for j, name in enumerate(responses)]
        labels = {"term": sample.predictors[unshrunk]}
        tables["unshrunk"] = Tabulation(labels, columns, range(len(slopes)), "Unshrunk terms")
    notes = []
    if np.any(blend.outer.msep >= blend.outer.baseline_msep):
        which = "" if len(responses) == 1 else " for some responses"
        notes.append(f"In validation, {sample.baseline} predicts as well as this model{which}.")
    if sample.projection.aside:
        notes.append(f"Q² is the gain over {sample.baseline}.")
    title = one_line(f"{blend.equation.title}: {sample.formula}")
    shown = [_narrow(table) for table in tables.values()]
    page = render.Page(title, facts, shown, [*notes, *blend.reference.notes])
    return CalibrationSummary(page, tables)


def _members(blend: Blend) -> str:
    ensemble = blend.ensemble
    text = count(len(ensemble.members), "fit")
    if kernels := len(list(ensemble.expansion.kernels())):
        text += f", {kernels} of them with a kernel"
    channels = blend.design.predictors[ensemble.bank.channels]
    if len(channels):
        first, last = (shorten(name, 24) for name in channels[[0, -1]])
        return f"{text}, on a spectrum of {len(channels):,} channels from {first} to {last}"
    if blend.own_views is not None:
        return f"{text}, on the given formulas"
    return f"{text}, on scalings of a table that is no spectrum"


def _errors(blend: Blend) -> Tabulation:
    problem, outer = blend.study.problem, blend.outer
    q2 = 1 - ratio(outer.msep, outer.baseline_msep)
    columns = [
        Figures("R²", 100 * blend.rsquared, _PERCENT, "Explained (%)"),
        Figures("Q²", 100 * q2, _PERCENT, "Explained (%)"),
        Figures("training", np.sqrt(blend.residual_squares / problem.mass), group="RMSE"),
        Figures("nested CV", np.sqrt(outer.msep), group="RMSE"),
    ]
    return Tabulation({"response": blend.design.responses}, columns, range(problem.q))


def _range_weights(blend: Blend) -> pd.DataFrame:
    ensemble = blend.ensemble
    channels = blend.design.predictors[ensemble.bank.channels]
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(ensemble.weights.shape[1]))
    for member, weight in zip(ensemble.members, ensemble.weights, strict=True):
        part = member.part
        sums["all" if part is None else f"{channels[part[0]]} to {channels[part[1] - 1]}"] += weight
    order = sorted(sums, key=lambda label: -sums[label].sum())
    return pd.DataFrame([sums[label] for label in order], order, blend.design.responses)


def _weights(noun: str, weights: pd.DataFrame) -> Tabulation:
    """`weights` has a column for each response, and its heaviest row first."""
    columns = [
        Figures(str(name), 100 * values.to_numpy(), _SHARE, "Weight (%)")
        for name, values in weights.items()
    ]
    shown, caption = range(min(len(weights), _HEAVIEST)), ""
    if len(shown) < len(weights):
        caption = f"The {len(shown)} heaviest of {count(len(weights), noun)}"
    return Tabulation({noun: weights.index}, columns, shown, caption)


def _narrow(table: Tabulation) -> Tabulation:
    """With no more columns than fit on a screen."""
    if len(table.columns) <= _RESPONSES:
        return table
    caption = f"{table.caption or 'Weights'}, for {_RESPONSES} of {len(table.columns):,} responses"
    return Tabulation(table.labels, table.columns[:_RESPONSES], table.shown, caption)
