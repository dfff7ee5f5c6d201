"""Variability when the rows' noise is unequal (HC3), or also correlated along the rows (HAC).

Both are sandwiches whose sources are made of the residuals. For a shrunken fit the linearisation
takes the place of least squares, and its leverages that of the hat matrix's diagonal.
"""

from __future__ import annotations

from functools import singledispatch

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from contreg.inference.linearised import Linearised
from contreg.inference.variability import Sandwich
from contreg.limits import check_memory

_ALONE = 1e-8  # a row whose leverage is this near to 1 has no residual to show its noise


@singledispatch
def hc3(linear: Linearised) -> Sandwich:
    """Each row is a source, with the error that it would have had if it were left out."""
    sources = hc3_sources(*_rows_of(linear))
    return Sandwich(linear.problem, linear.jacobian, linear.independent.dof, *sources)


def hc3_sources(
    residuals: np.ndarray, basis: np.ndarray, leverages: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sources of some rows, and the directions to which they are blind."""
    pulls, slack, blind = _pulls(residuals, basis, leverages)
    pulls /= slack[:, None, None]
    return pulls, blind


def default_lags(n: int) -> int:
    """Newey and West's rule of thumb, which statsmodels follows too."""
    return min(int(4 * (n / 100) ** (2 / 9)), n - 1)


@singledispatch
def hac(linear: Linearised, lags: int) -> Sandwich:
    """Newey and West's estimate, for rows that are in the order of time.

    Each source is the sum over a window of `lags` + 1 rows. Two rows that lie k apart share
    `lags` + 1 - k windows, which gives them Bartlett's weight.
    """
    pulls, _, blind = _pulls(*_rows_of(linear))
    padded = np.pad(pulls, ((lags, lags), (0, 0), (0, 0)))
    sources = sliding_window_view(padded, lags + 1, axis=0).sum(axis=-1) / np.sqrt(lags + 1)
    return Sandwich(linear.problem, linear.jacobian, linear.independent.dof, sources, blind)


def require_residuals(linear: Linearised) -> None:
    if linear.saturated.any():
        raise ValueError(
            "This fit all but passes through its rows, so its residuals cannot show the noise. "
            "Use method='jackknife', which also allows for unequal variances."
        )


def _rows_of(linear: Linearised) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weighted residuals (n, q), the basis (n, f + r) and the leverages (n,)."""
    problem = linear.problem
    require_residuals(linear)
    check_memory(
        8 * (1 + 3 * problem.q) * problem.n * (problem.projected + problem.spectrum.rank),
        f"A robust error from {problem.n:,} rows of {problem.p:,} predictors",
        "Use method='jackknife', which also allows for unequal variances.",
    )
    basis = linear.basis()
    return problem.rows.weigh(linear.tuning.fit.residuals), basis, linear.leverages(basis)


def _pulls(
    residuals: np.ndarray, basis: np.ndarray, leverages: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's residual in coordinates (n, q, f + r), and one minus its leverage (n,).

    Also the directions (k, f + r) of the rows that the fit passes through whatever their noise.
    """
    slack = 1 - leverages
    alone = np.abs(slack) < _ALONE
    return residuals[:, :, None] * basis[:, None], np.where(alone, np.inf, slack), basis[alone]
