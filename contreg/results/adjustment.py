"""A model corrected for another instrument, from a few reference samples measured on that.

The training rows say nothing about the errors there, so the intervals rest on the reference
samples and have their few degrees of freedom. The check keeps its axes, and moves to their mean.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contreg.inference.alarm import Alarm
from contreg.inference.band import Band
from contreg.inference.check import Check, log_distances
from contreg.inference.subspace import MAD
from contreg.results.prediction import targets_of, weights_of
from contreg.results.predictor import Predictor
from contreg.results.stored import Stored
from contreg.results.verdicts import predictors_of
from contreg.studies import warn

_ADJUSTED = ", adjusted"
_PAIRED = 500  # samples whose pairs give a resistant slope
_WORSE = 50  # times the model's own error: more than another instrument explains
_RARE = 0.001  # a sample is left out only if it is this unlikely
_FAR = 5  # and this many times further out than is typical


@dataclass(frozen=True, eq=False)
class _Samples:
    X: np.ndarray  # (m, p) as the check takes them
    centred: np.ndarray  # as the equation does
    predicted: np.ndarray  # (m, q) by the slopes, without any offsets
    observed: np.ndarray  # (m, q) less those
    weights: np.ndarray  # (m,)
    index: pd.Index

    def where(self, mask: np.ndarray) -> _Samples:
        return _Samples(*(values[mask] for values in vars(self).values()))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ values / self.weights.sum()


@dataclass(frozen=True, eq=False)
class _Line:
    """The regression of each response on its predictions, perhaps with the slope held at 1."""

    gain: np.ndarray  # (q,)
    squares: np.ndarray  # (q,) of the predictions
    residuals: np.ndarray  # (m, q)
    dof: int

    @classmethod
    def of(cls, samples: _Samples, slope: bool, sigma: np.ndarray) -> _Line:
        x, y = (values - samples.mean(values) for values in (samples.predicted, samples.observed))
        squares = samples.weights @ x**2
        if not slope:
            return cls(np.ones(len(squares)), squares, y - x, len(x) - 1)
        if np.any(np.ptp(x, axis=0) <= 1e-9 * sigma):
            raise ValueError(
                "The reference samples all have the same prediction, so they show no slope. "
                "Choose samples that span the range, or leave out slope=True."
            )
        gain = samples.weights @ (x * y) / squares
        return cls(gain, squares, y - gain * x, len(x) - 2)


def adjusted(predictor: Predictor, new: Any, slope: bool) -> Stored:
    if not isinstance(slope, bool | np.bool_):
        raise ValueError(f"slope={slope!r} is not True or False.")
    check, alarm, design = predictor.check, predictor.alarm, predictor.design
    assert alarm is not None
    equation, targets = predictor.equation, targets_of(predictor, new)
    # An offset is known, so it is no part of what a slope corrects.
    is_offset = np.isin(np.arange(len(equation.slopes)), design.offsets)[:, None]
    known, slopes = equation.slopes * is_offset, equation.slopes * ~is_offset
    samples = _Samples(
        predictors_of(predictor, targets),
        targets.centred,
        targets.centred @ slopes,
        design.response(new) - targets.centred @ known,
        weights_of(predictor, targets, None),
        targets.index,
    )
    samples = _sound(samples, check, slope)
    line, count, X = _Line.of(samples, slope, check.sigma), len(samples.weights), samples.X
    # A few samples may agree by luck, and a correction does not make the model more precise.
    sigma = np.maximum(np.sqrt(samples.weights @ line.residuals**2 / line.dof), check.sigma)
    if slope and np.any(line.gain < 2 * sigma / np.sqrt(line.squares)):
        j = int(np.argmin(line.gain * np.sqrt(line.squares) / sigma))
        raise ValueError(
            f"The {count} reference samples give {design.responses[j]!r} a slope of "
            f"{line.gain[j]:.2g}, which is not clearly above 0. Choose more, that span the range, "
            "or leave out slope=True."
        )
    if np.any(sigma > _WORSE * check.sigma):
        warn(
            [
                f"The reference samples disagree by {np.max(sigma / check.sigma):,.0f} times the "
                "model's own error. Check their values and units before you use the adjustment."
            ]
        )
    shift = samples.mean(samples.centred)
    basis = (slopes / np.sqrt(line.squares)).T if slope else np.empty((0, len(shift)))
    band = Band(
        basis=basis,
        parts=np.zeros_like(basis),
        x_scale=np.zeros(len(shift)),
        axes=np.empty((0, len(shift))),
        along=np.empty(0),
        across=0.0,
        centre=float(1 / samples.weights.sum()),
        sigma=sigma,
        dof=float(line.dof),
        typical=1 / predictor.typical_weight,
        bias=0.0,
        doubt=1.0,  # so few errors cannot tell bias from noise
    )
    equation = replace(
        equation,
        title=equation.title.removesuffix(_ADJUSTED) + _ADJUSTED,
        x_mean=equation.x_mean + shift,
        y_mean=samples.mean(samples.observed) + shift @ known,
        slopes=known + slopes * line.gain,
    )
    of_new_rows = sigma * np.sqrt(2 - line.dof / count)
    check = replace(_moved(check, X), sigma=of_new_rows, dof=float(line.dof))
    return Stored(design, equation, band, None, check, _moved_alarm(alarm, X))


def _sound(samples: _Samples, check: Check, slope: bool) -> _Samples:
    """The complete samples, less any that the others contradict. Among so few, one spoils all."""
    samples = samples.where(~np.isnan(samples.observed + samples.predicted).any(axis=1))
    count, fewest = len(samples.weights), 3 if slope else 2
    if count < fewest:
        raise ValueError(
            f"Correcting the {'bias and slope' if slope else 'bias'} takes at least {fewest} "
            f"complete reference samples, so that one is left to show the error; new has {count}. "
            "Measure more: 5 to 10 serve for the bias, and twice that for the slope."
        )
    left_out = []
    while len(samples.weights) > fewest:
        oddness, reason = _odd_predictors(samples.X, check), "predictors"
        if oddness.max() <= 1:
            oddness = _odd_errors(samples, slope, check.sigma)
            reason = "reference value"
        if oddness.max() <= 1:
            break
        left_out.append(f"{samples.index[oddness.argmax()]!s:.40} for its {reason}")
        samples = samples.where(np.arange(len(oddness)) != oddness.argmax())
    if left_out:
        listed = ", ".join(left_out[:5]) + (", ..." if len(left_out) > 5 else "")
        warn([f"Left out of the adjustment, as far unlike the other samples: row {listed}."])
    return samples


def _odd_predictors(X: np.ndarray, check: Check) -> np.ndarray:
    """(m,) above 1 for a sample far from the others, both by their spread and by the model's."""
    distances = _centred_at(check, np.median(X, axis=0)).distances(X)
    limits = check.distance_limits(np.array([_RARE]))
    return np.max(distances / np.maximum(limits, _FAR * np.median(distances, axis=0)), axis=1)


def _odd_errors(samples: _Samples, slope: bool, sigma: np.ndarray) -> np.ndarray:
    """(m,) the same for the residuals. They come from medians, as wrong values hide each other."""
    from scipy.stats import siegelslopes, t

    x, y, gain = samples.predicted, samples.observed, np.ones(len(sigma))
    if slope:
        some = slice(None, None, 1 + len(x) // _PAIRED)
        pairs = zip(y[some].T, x[some].T, strict=True)
        gain = np.array([siegelslopes(*pair)[0] if np.ptp(pair[1]) else 1.0 for pair in pairs])
    residuals = y - gain * x
    sizes = np.abs(residuals - np.median(residuals, axis=0)) * np.sqrt(samples.weights)[:, None]
    # The median of a few sizes may be small by chance.
    dof = len(x) - (3 if slope else 2)
    spread = np.maximum(np.median(sizes, axis=0) / MAD * (1 + 3 / dof), sigma)
    return np.max(sizes / spread, axis=1) / max(t.isf(_RARE, dof), _FAR)


def _centred_at(check: Check, centre: np.ndarray) -> Check:
    is_free = check.low == check.high
    return replace(
        check, low=np.where(is_free, centre, check.low), high=np.where(is_free, centre, check.high)
    )


def _moved(check: Check, X: np.ndarray) -> Check:
    """With limits that the reference samples pass when each is left out of their mean."""
    count, moved = len(X), _centred_at(check, X.mean(axis=0))
    seen = np.median(log_distances(moved.distances(X) * count / (count - 1)), axis=0)
    # The mean of a few samples is itself some way off, and so is their median distance.
    middles = np.maximum(seen, check.middles + np.log1p(1 / count) / 2)
    return replace(moved, middles=middles, widths=check.widths * np.sqrt(1 + 2 / count))


def _moved_alarm(alarm: Alarm, X: np.ndarray) -> Alarm:
    readings = X @ alarm.probes
    centre = np.median(readings, axis=0)
    usual = np.median(np.abs(readings - centre), axis=0)
    return replace(alarm, centre=centre, reach=np.maximum(alarm.reach, 50 * usual))
