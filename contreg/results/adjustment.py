"""A model corrected for another instrument, from a few reference samples measured on that.

The training rows say nothing about the errors there, so the intervals rest on the reference
samples and have their few degrees of freedom. The check keeps its axes, and moves to their mean.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from contreg.inference.alarm import Alarm
from contreg.inference.band import Band
from contreg.inference.check import Check, log_distances
from contreg.results.prediction import targets_of, values_at, warn_of, weights_of
from contreg.results.predictor import Predictor
from contreg.results.stored import Stored
from contreg.results.verdicts import predictors_of


def adjusted(predictor: Predictor, new: Any, slope: bool) -> Stored:
    if not isinstance(slope, bool | np.bool_):
        raise ValueError(f"slope={slope!r} is not True or False.")
    check, alarm, design = predictor.check, predictor.alarm, predictor.design
    assert alarm is not None
    observed, targets = design.response(new), targets_of(predictor, new)
    complete = ~np.isnan(observed + values_at(predictor, targets)).any(axis=1)
    count, terms = int(complete.sum()), 2 if slope else 1
    if count <= terms:
        raise ValueError(
            f"Correcting the {'bias and slope' if slope else 'bias'} takes at least {terms + 1} "
            f"complete reference samples, so that one is left to show the error; new has {count}. "
            "Measure more: 5 to 10 serve for the bias, and twice that for the slope."
        )
    weights, X = weights_of(predictor, targets, None)[complete], predictors_of(predictor, targets)
    X, observed, centred = X[complete], observed[complete], targets.centred[complete]

    equation, shares = predictor.equation, weights / weights.sum()
    shift, y_mean = shares @ centred, shares @ observed
    predicted, observed = (centred - shift) @ equation.slopes, observed - y_mean
    gain, basis = np.ones(len(y_mean)), np.empty((0, len(shift)))
    if slope:
        squares = weights @ predicted**2
        if np.any(np.ptp(predicted, axis=0) <= 1e-9 * check.sigma):
            raise ValueError(
                "The reference samples all have the same prediction, so they show no slope. "
                "Choose samples that span the range, or leave out slope=True."
            )
        gain = weights @ (predicted * observed) / squares
        basis = (equation.slopes / np.sqrt(squares)).T
    # A few samples may agree by luck, and a correction does not make the model more precise.
    dof = count - terms
    sigma = np.maximum(np.sqrt(weights @ (observed - gain * predicted) ** 2 / dof), check.sigma)
    band = Band(
        basis=basis,
        parts=np.zeros_like(basis),
        x_scale=np.zeros(len(shift)),
        axes=np.empty((0, len(shift))),
        along=np.empty(0),
        across=0.0,
        centre=float(1 / weights.sum()),
        sigma=sigma,
        dof=float(dof),
        typical=1 / predictor.typical_weight,
        bias=0.0,
        doubt=1.0,  # so few errors cannot tell bias from noise
    )
    equation = replace(
        equation, x_mean=equation.x_mean + shift, y_mean=y_mean, slopes=equation.slopes * gain
    )
    check = replace(_moved(check, X), sigma=sigma * np.sqrt(1 + terms / count), dof=float(dof))
    alarm = _moved_alarm(alarm, X)
    gross = alarm.rings(X @ alarm.probes, np.zeros(X.shape[1]))
    warn_of(gross, targets.index[complete])
    return Stored(design, equation, band, None, check, alarm)


def _moved(check: Check, X: np.ndarray) -> Check:
    """With limits that the reference samples pass when each is left out of their mean."""
    count, mean = len(X), X.mean(axis=0)
    is_free = check.low == check.high
    moved = replace(
        check, low=np.where(is_free, mean, check.low), high=np.where(is_free, mean, check.high)
    )
    seen = np.median(log_distances(moved.distances(X) * count / (count - 1)), axis=0)
    # The mean of a few samples is itself some way off, and so is their median distance.
    middles = np.maximum(seen, check.middles + np.log1p(1 / count) / 2)
    return replace(moved, middles=middles, widths=check.widths * np.sqrt(1 + 2 / count))


def _moved_alarm(alarm: Alarm, X: np.ndarray) -> Alarm:
    readings = X @ alarm.probes
    centre = np.median(readings, axis=0)
    usual = np.median(np.abs(readings - centre), axis=0)
    return replace(alarm, centre=centre, reach=np.maximum(alarm.reach, 50 * usual))
