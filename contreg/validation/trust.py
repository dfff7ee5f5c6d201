"""`robust=True`: how far each row is to be trusted, learned anew in each training set.

Outliers that are fitted hide each other. So a pilot fit starts from the rows that look most
ordinary, is concentrated on the three quarters that agree best, and only then takes back every row
that it can account for. None of this depends on the method or its setting. One set of weights
therefore serves a whole search, and no model can win by rejecting the rows that it fits worst.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from contreg.core.preparation import prepare
from contreg.core.scaling import Scaling
from contreg.core.training import Learner, Lesson, Trainer
from contreg.validation import outset
from contreg.validation.outset import quantile
from contreg.validation.pilot import Pilot, Verdict

_FEWEST_ROWS = 8
_CORE = 0.75  # the share of the rows that the start rests on
_GAIN = 0.85  # the share of its errors that a new core must get below, for another to be drawn
_CONCENTRATIONS, _ROUNDS = 4, 8  # at most
_ERRORS = (3.0, 5.0)  # robust standard deviations at which a weight starts to fall, and reaches 0
_DISTANCES = (1.0, 1.5)  # the same, in units of their limit
# What leverage can excuse: so many times the usual error, but no more than a share of the
# response's spread.
_EXCUSED, _SHARE = 3, 0.5
# A row is lost if a curve's input is so many spreads out, and its prediction so many times unsure.
_OFF_THE_CURVE = 10
_LEAST = 0.1  # a smaller weight is 0, since a fit that interpolates would ignore how small it is
_REPLICATES = 20  # rows; a larger group is no one sample, and its rows are judged singly
_ROUNDING = 1e-6  # of the spread: the errors of an exact fit are no evidence
_MAD = 1.4826  # a normal variable's standard deviation over its median size


@dataclass(frozen=True, eq=False)
class Reweighting:
    """A `Learner` that adds robust weights to the lessons of another."""

    learn: Learner
    weights: np.ndarray  # (n,) the user's
    groups: np.ndarray | None  # (n,) codes
    inputs: np.ndarray  # (n, k) of the formula's curves

    def __call__(self, rows: np.ndarray, Y: np.ndarray) -> Lesson:
        lesson, weights, rows = self.learn(rows, Y), self.weights.copy(), np.unique(rows)
        if len(rows) >= _FEWEST_ROWS:
            units = None if self.groups is None else self.groups[rows]
            wild = outset.wildness_in(np.nan_to_num(self.inputs[rows])) > _OFF_THE_CURVE
            weights[rows] *= _trust(lesson.take(rows), Y[rows], weights[rows], units, wild)
        return replace(lesson, weights=weights)


def robust_trainer(
    learn: Learner,
    Y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    scaling: Scaling,
    inputs: np.ndarray | None = None,
) -> Trainer:
    """The trainer that reweights all rows, and then each training set."""
    if len(Y) < _FEWEST_ROWS:
        raise ValueError(
            f"robust=True needs at least {_FEWEST_ROWS} rows to tell the odd from the ordinary, "
            f"and there are {len(Y)}. Leave it out."
        )
    weights = np.ones(len(Y)) if weights is None else weights
    reweighting = Reweighting(learn, weights, groups, Y[:, :0] if inputs is None else inputs)
    lesson = reweighting(np.arange(len(Y)), Y)
    assert lesson.weights is not None
    is_binary = np.all((Y.min(axis=0) == Y) | (Y.max(axis=0) == Y), axis=0)
    if np.any((np.ptp(Y, axis=0) > 0) & (is_binary | (np.ptp(Y[lesson.weights > 0], axis=0) == 0))):
        raise ValueError(
            "A response has only two values, or nearly always the same one, so robust=True would "
            "take its rarer values for outliers. Leave it out."
        )
    problem = prepare(lesson.X.copy(), Y, lesson.weights, lesson.projection, scaling)
    return Trainer(problem, reweighting, lesson.names, reweighting.weights)


def _trust(
    lesson: Lesson, Y: np.ndarray, weights: np.ndarray, units: np.ndarray | None, wild: np.ndarray
) -> np.ndarray:
    """(n,) from 1 for an ordinary row to 0 for an outlier. `wild` marks rows far along a curve."""
    terms = outset.robust_terms(lesson, weights)
    scores = outset.spherical_scores(terms.Z)
    Y = Y - lesson.X[:, list(lesson.projection.offsets)].sum(axis=1, keepdims=True)
    Y -= quantile(Y)
    Y /= outset.spreads(Y)
    oddness = outset.oddness(scores)
    if units is None:  # a wrong row's copy would vouch for it
        units = np.unique(Y[:, 0] + 1j * oddness.round(8), return_inverse=True)[1]
    pilot = Pilot(terms.F, scores, Y, weights / quantile(weights), _small_sets(units))
    leeway = _leeway(pilot, terms)

    extremity = np.abs(Y).max(axis=1) / _ERRORS[0]
    oddness = np.where(wild, np.inf, np.maximum(oddness, terms.wildness))
    trusted, concentrates = _core(np.maximum(oddness / 2, extremity), terms.cells), True
    fit, last = np.full(Y.shape[1], np.inf), np.zeros(len(Y))
    few = len(Y) // 150  # among many rows a few always waver at the limit, and make no difference
    for step in range(_ROUNDS):
        verdict = pilot.judge(trusted)
        errors = _standardised(verdict, leeway)
        unknown = np.isnan(verdict.errors[:, 0])
        last = np.where(unknown, last, errors)
        if unknown.any():  # a level that lost all its rows gets back those that looked best
            errors = np.where(unknown & (last < quantile(last[unknown])), 0.0, last)
        errors[wild & (verdict.doubt > _OFF_THE_CURVE**2)] = np.inf
        distances = np.where(leeway > 0, 0.0, _over_their_limit(verdict.distances))
        trust = _taper(errors, *_ERRORS) * _taper(distances, *_DISTANCES)
        # Wrong responses hide each other, so the core is redrawn while that makes it fit better.
        before, fit = fit, quantile(np.fmax(np.abs(verdict.errors), 0))
        concentrates &= step < _CONCENTRATIONS and bool(np.any(fit < _GAIN * before))
        if concentrates:
            faults = np.max([errors / _ERRORS[0], distances, extremity - 1], axis=0)
            trusted = _core(faults, terms.cells)
            continue
        # Odd predictors that were taken back would make each other look ordinary.
        ordinary = (trust > 0.5) & (distances <= _DISTANCES[0])
        changes, trusted = np.count_nonzero(trusted != ordinary), ordinary
        if changes <= few:
            break
    return np.where(trust < _LEAST, 0.0, trust)


def _leeway(pilot: Pilot, terms: outset.RobustTerms) -> np.ndarray:
    """(n,) the error, in spreads, that leverage may excuse. With any, distance is no fault.

    Odd spectra get none, however many they are. But in a table, a stretch of rows beyond the rest
    shows what those cannot, and only a row that is far from all others is odd.
    """
    n = len(pilot.Y)
    if terms.has_shaped or not terms.is_a_table:
        return np.full(n, np.inf if terms.has_shaped else 0.0)
    among_all = _over_their_limit(pilot.judge(np.ones(n, bool)).distances)
    return np.where(among_all <= _DISTANCES[0], 1.0, 0.0)


def _standardised(verdict: Verdict, leeway: np.ndarray) -> np.ndarray:
    """(n,) each row's largest error in standard deviations. The responses' spreads are 1."""
    sizes, inflation = np.abs(verdict.errors), verdict.inflation[:, None]
    judged = (sizes / inflation)[~np.isnan(sizes[:, 0])]
    if not len(judged):
        return np.zeros(len(sizes))
    ordinary = judged <= 3.5 * _MAD * quantile(judged)
    noise = np.maximum(np.sqrt(np.mean(judged**2, axis=0, where=ordinary)), _ROUNDING)
    # A row far out could excuse any error by its leverage, and once trusted would bend the fit.
    usual = noise * quantile(inflation)
    most = np.maximum(leeway[:, None], np.clip(_SHARE, usual, _EXCUSED * usual))
    allowed = np.minimum(noise * inflation, most)
    return np.fmax(sizes / allowed, 0).max(axis=1)


def _over_their_limit(squares: np.ndarray) -> np.ndarray:
    """Distances, given squared, over a limit of 3 to 6 times their median.

    A real table has useful rows at several times the median. In a spectrum that is rarely so,
    which shows in how little the distances vary.
    """
    distances = outset.over_the_median(squares)
    spread = _MAD * quantile(np.abs(np.log(np.maximum(distances, 1e-3))))
    return distances / np.clip(np.exp(4 * spread), 3, 6)


def _core(oddness: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The mask of the least odd rows. It has most of each cell, lest a few wrong rows rule one."""
    core = oddness <= quantile(oddness, _CORE) * (1 + 1e-9)
    if cells.any():
        order, sizes = np.lexsort((oddness, cells)), np.bincount(cells)
        own = cells[order]
        ranks = np.arange(len(order)) - (sizes.cumsum() - sizes)[own]
        core[order[(ranks < 0.6 * sizes[own]) & (sizes[own] >= 5)]] = True
    return core


def _taper(sizes: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.clip((end - sizes) / (end - start), 0, 1)


def _small_sets(units: np.ndarray) -> np.ndarray:
    """The same codes, with one of its own for each row of a large set."""
    large = np.bincount(units)[units] > min(_REPLICATES, len(units) / 5)
    return np.where(large, units.max() + 1 + np.arange(len(units)), units)
