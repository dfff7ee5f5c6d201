"""A ridge fit to some trusted rows, which judges every row as if it had never seen it.

Wide data can be fitted exactly, outliers and all, so residuals show nothing. And if trusted rows
were judged by a fit that had seen them, they would stay trusted for that reason alone.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from contreg.core.observations import Observations
from contreg.validation.closed_form import MULTIPLES, RidgeSearch
from contreg.validation.outset import LEADING

_EMPTY = 1e-14  # of the largest eigenvalue: an axis that the trusted rows do not span
_UNSEEN = 1e-12  # the share of a term's squares below which the trusted rows lack it
_UNKNOWN = 1e8  # the variance, over the noise's, of a prediction that rests on such a term


@dataclass(frozen=True, eq=False)
class Verdict:
    """How each row looks from the trusted rows outside its own unit."""

    errors: np.ndarray  # (n, q) weighted, allowing for unshrunk terms; NaN if there is no telling
    inflation: np.ndarray  # (n,) the factor by which leverage raises their standard deviation
    distances: np.ndarray  # (n,) of the predictors, squared
    doubt: np.ndarray  # (n,) the factor by which the unshrunk terms raise the error's variance


@dataclass(frozen=True, eq=False)
class Pilot:
    """All the rows, in any coordinates that keep their distances."""

    F: np.ndarray  # (n, f) a basis of the terms that are not shrunk
    Z: np.ndarray  # (n, k) the others
    Y: np.ndarray  # (n, q)
    weights: np.ndarray  # (n,)
    units: np.ndarray  # (n,) codes of small sets of rows that are held out together

    def judge(self, trusted: np.ndarray) -> Verdict:
        """Fit the rows of a mask (n,), at the delta that suits them best."""
        Q, Z, Y = self._projected(trusted)
        weights, inside = self.weights, np.flatnonzero(trusted)
        own = Observations(Z[inside], Y[inside], Q[inside], weights[inside], weights[inside])
        search = RidgeSearch.of(own, self.units[inside])
        # Every row needs its scores, so the axes are found among the columns even for wide data.
        lam, axes = np.linalg.eigh(own.gram)
        real = lam > _EMPTY * lam.max(initial=0)
        lam, scores, rest = lam[real], Z @ axes[:, real], Z @ axes[:, ~real]
        U = own.weigh(scores[inside]) / np.sqrt(lam)
        squares, rests = scores**2, np.vecdot(rest, rest)
        deltas, _, bounds = search.errors(lam, U, MULTIPLES[::3])

        def variances(delta: float, Q: np.ndarray, errors: np.ndarray) -> np.ndarray:
            """(n,) of the held-out errors. The residuals in `errors` are changed into those."""
            found = 1 + weights * (np.vecdot(Q, Q) + squares @ (1 / (lam + delta)) + rests / delta)
            axes = np.hstack([own.weigh(Q[inside]), U * np.sqrt(lam / (lam + delta))])
            for sets in search.sets:
                inverses, rows = _inverse_slack(axes[sets]), inside[sets]
                errors[rows] = inverses @ errors[rows]
                found[rows] = np.abs(np.diagonal(inverses, axis1=1, axis2=2))
            return found

        delta = deltas[np.log(bounds + 1e-300).sum(axis=1).argmin()]
        slopes = (np.sqrt(lam) / (lam + delta))[:, None] * (U.T @ search.Y)
        errors, nothing = (Y - scores @ slopes) * np.sqrt(weights)[:, None], Y[:, :0]
        total, of_terms = variances(delta, Q, errors), variances(np.inf, Q, nothing)
        broad = _broad_delta(lam, deltas, len(inside))
        # Where its own level is little known, so is the centre from which to measure a row.
        distances = (variances(broad, nothing, nothing) - 1) / weights / of_terms
        errors[of_terms > _UNKNOWN] = np.nan
        scaled = errors / np.sqrt(of_terms)[:, None]
        return Verdict(scaled, np.sqrt(total / of_terms), distances, of_terms)

    def _projected(self, trusted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Q, which is orthonormal on the trusted rows, and what their regression on it leaves."""
        weights = self.weights * trusted
        sizes, axes = np.linalg.eigh((self.F.T * weights) @ self.F)
        seen = sizes > _UNSEEN * sizes[-1]
        Q = self.F @ (axes / np.sqrt(np.maximum(sizes, _UNSEEN * sizes[-1])))
        regression = Q.T * weights * seen[:, None]
        return Q, self.Z - Q @ (regression @ self.Z), self.Y - Q @ (regression @ self.Y)


def _inverse_slack(axes: np.ndarray) -> np.ndarray:
    """(I - H)^-1 for G sets of m rows, where H is the cross product of their axes (G, m, r)."""
    if axes.shape[1] == 1:
        return 1 / np.maximum(1 - np.vecdot(axes, axes)[..., None], _UNSEEN)
    return np.linalg.inv((1 + _UNSEEN) * np.eye(axes.shape[1]) - axes @ axes.mT)


def _broad_delta(lam: np.ndarray, deltas: np.ndarray, count: int) -> float:
    """The delta at which a leverage joins the distance within a few axes and that from them."""
    spent = np.sum(lam / (lam + deltas[:, None]), axis=1)
    wanted = min(LEADING, count / 5, 0.9 * len(lam))
    return float(np.exp(np.interp(-wanted, -spent, np.log(deltas))))
