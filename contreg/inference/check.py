"""The check of whether a row is like the training rows, and of whether its response fits.

A row has two distances, along the axes of a `Subspace` and away from them. Training rows lie too
close to axes that were fitted to them, so the limits come from rows that were held out. Real
distances follow no textbook law, and the two are correlated. So each is put on a robust
logarithmic scale, and the limit is an observed quantile of the larger one.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.threads import blas_for
from contreg.inference.subspace import (
    MAD,
    NEGLIGIBLE,
    ColumnKinds,
    Subspace,
    fit_subspace,
    resistant_subspace,
)

_AXES, _FOLDS, _KNOTS = 10, 10, 30
_ROWS, _CELLS = 2000, 1 << 21  # the most that a check is learned from
_SUSPECT, _GROSS = 3.0, 4.25  # robust deviations beyond which a row shapes no axis, and no limit
_NARROWEST = 0.1  # width of the log distances. Far less is seen when all rows are alike by design
_MOST_OUTLIERS = 0.3  # of the rows
_LEAST = 1e-4  # limit, in standard deviations. No measurement is finer
_FEWEST_LEFT_OUT = 3  # a file has the means with and without them, which would give one row away
_TAIL = 5  # largest distances, which tell how the limit goes on beyond them


@dataclass(frozen=True)
class Check(Subspace):
    """All that `diagnostics` needs. It holds no rows, and too few axes to span them."""

    middles: np.ndarray  # (2,) the medians of the two held-out log distances
    widths: np.ndarray  # (2,) their robust standard deviations
    rarities: np.ndarray  # (j,) rising: minus the log of a share of the ordinary rows
    cutoffs: np.ndarray  # (j,) the widths above the middle, which that share exceed in either
    sigma: np.ndarray  # (q,) the robust size of a held-out error, at weight 1
    dof: float

    def distance_limits(self, alpha: np.ndarray) -> np.ndarray:
        """(m, 2) of which ordinary rows exceed one or both with probability `alpha` (m,)."""
        cutoff = np.interp(-np.log(alpha), self.rarities, self.cutoffs)
        # A row that equals the training rows' limit but for rounding is within it.
        return np.maximum(np.exp(self.middles + cutoff[:, None] * self.widths + 1e-9), _LEAST)

    def error_limits(self, alpha: float, weights: np.ndarray) -> np.ndarray:
        """(m, q) of which ordinary errors at these weights (m,) exceed any with that chance."""
        from scipy.special import stdtrit

        each = -np.expm1(np.log1p(-alpha) / len(self.sigma))
        return -stdtrit(self.dof, each / 2) * self.sigma / np.sqrt(weights)[:, None]


def rows_to_learn_from(weights: np.ndarray, p: int) -> np.ndarray:
    """The positions of the rows that have any weight, or of a sample of them."""
    rows = np.flatnonzero(weights)
    most = min(_ROWS, max(_CELLS // p, 200))
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def make_check(
    X: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray | None,
    kinds: ColumnKinds,
    sigma: np.ndarray,
    dof: float,
) -> tuple[Check, np.ndarray]:
    """The check, and the distances (n, 2) that these rows (n, p) have when they are held out.

    Rows with the same code in `units` (n,) are held out together.
    """
    codes = np.arange(len(X))
    if units is not None and np.ptp(units):
        codes = np.unique(units, return_inverse=True)[1]
    unit_count = int(codes.max()) + 1
    count = min(_AXES, max((unit_count - 1) // 3, len(X) // 20))
    places = np.random.default_rng(0).permutation(unit_count)[codes]

    def held_out(is_used: np.ndarray, folds: int) -> np.ndarray:
        distances = np.zeros((len(X), 2))
        for fold in range(min(folds, unit_count)):
            test = places % folds == fold
            if (train := is_used & ~test).any():
                part = fit_subspace(X[train], weights[train], kinds, count)
                distances[test] = part.distances(X[test])
        return distances

    # Outliers that shape the axes hide each other. So only the most central rows do at first,
    # and then all that those do not show to be suspect. The ends of a curved cloud look far out
    # from its middle too, so only a few are suspect unless a gap sets them apart.
    with blas_for(X.size * _AXES):
        start = resistant_subspace(X, kinds, count).distances(X)
        excess = _excess(start, *_log_scale(start, weights))
        is_central = excess <= np.quantile(excess, 1 - _MOST_OUTLIERS, method="higher")
        excess = _excess_before_gaps(held_out(is_central, _FOLDS // 2), weights)
        is_clean = excess <= max(_SUSPECT, np.quantile(excess[excess < np.inf], 0.97))
        if len(X) <= 2 * _FEWEST_LEFT_OUT:
            is_clean[:] = True
        elif not is_clean.all():
            is_clean[np.argsort(excess)[-_FEWEST_LEFT_OUT:]] = False
        space = fit_subspace(X[is_clean], weights[is_clean], kinds, count)
        held = held_out(is_clean, _FOLDS)
    counted = _excess_before_gaps(held, weights) <= _GROSS
    middles, widths = _log_scale(held[counted], weights[counted])
    rarities, cutoffs = _quantiles(_excess(held[counted], middles, widths), weights[counted])
    limits = {"middles": middles, "widths": widths, "rarities": rarities, "cutoffs": cutoffs}
    return Check(**vars(space), **limits, sigma=sigma, dof=float(dof)), held


def log_distances(distances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(distances, NEGLIGIBLE))


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf")


def _log_scale(distances: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    logs = log_distances(distances)
    middles = _median(logs, weights)
    # The spread of a few rows may be small by chance, and would make ordinary ones look gross.
    widths = _median(np.abs(logs - middles), weights) / MAD * (1 + 5 / len(logs))
    return middles, np.maximum(widths, _NARROWEST)


def _excess(distances: np.ndarray, middles: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return np.max((log_distances(distances) - middles) / widths, axis=1)


def _excess_before_gaps(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n,) infinite for the rows beyond a gap, which have no part in the scale."""
    is_near = np.all([logs <= _last_before_a_gap(logs) for logs in log_distances(distances).T], 0)
    excess = _excess(distances, *_log_scale(distances[is_near], weights[is_near]))
    return np.where(is_near, excess, np.inf)


def _last_before_a_gap(logs: np.ndarray) -> float:
    """A heavy tail thins out gradually, but a group of outliers stands apart.

    In an exponential tail, i times the step from the i-th largest value to the next has the same
    exponential law for all i. A gap is a step that is far too long for that, and far out.
    """
    falling = np.sort(logs)[::-1][: len(logs) // 2 + 1]
    steps, ranks = -np.diff(falling), np.arange(1, len(falling))
    if len(steps) < _TAIL:
        return np.inf
    is_gap = (ranks * steps > 10 * np.median(ranks * steps)) & (steps > np.log(1.2))
    is_gap &= (falling[:-1] > falling[-1] + np.log(2)) & (ranks <= _MOST_OUTLIERS * len(logs))
    if not is_gap.any():
        return np.inf
    # The group inflates the ranks below it, so those are judged anew without it.
    edge = falling[1 + np.argmax(is_gap * ranks * steps)]
    return float(min(edge, _last_before_a_gap(logs[logs <= edge])))


def _quantiles(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A new value exceeds the i-th largest of n with probability i / (n + 1)."""
    order, count = np.argsort(-values), weights.sum() ** 2 / (weights @ weights)
    values, shares = values[order], weights[order].cumsum() / weights.sum() * count / (count + 1)
    rarities = np.linspace(0, np.log(count + 1), _KNOTS)
    cutoffs = np.interp(-rarities, np.log(shares), values)
    # Beyond the largest value the tail is taken to be exponential, as far as a float can tell.
    top = values[: _TAIL + 1]
    rate = np.mean(top - top[-1])
    return np.append(rarities, rarities[-1] + 40), np.append(cutoffs, cutoffs[-1] + 40 * rate)


def error_size(errors: np.ndarray) -> np.ndarray:
    """(q,) the root mean square of errors (E, q), without those that are grossly large."""
    sizes = np.abs(errors)
    rough = np.median(sizes, axis=0) / MAD * (1 + (12 / len(sizes)) ** 2)
    # Most errors may be exactly zero, as for a response that is mostly one value.
    is_ordinary = (sizes <= _GROSS * rough) | (rough == 0)
    return np.sqrt(np.mean(sizes**2, axis=0, where=is_ordinary))
