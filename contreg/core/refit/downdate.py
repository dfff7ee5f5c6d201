"""Leaving out one row, as a rank-one change to the decomposition of all rows.

Let u be the row of U, and slack what its leverage lacks of 1. The training set's eigenvalues
are the roots t of sum(u**2 / (lam - t)) = slack / t, and its left singular vectors are
proportional to u / (lam - t). That costs O(r^2) for each row where a decomposition costs O(r^3).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg.lapack import dlasd4

from contreg.core.methods.ridge import Ridge
from contreg.core.problem import FOLD_CONDITION
from contreg.core.refit.job import Block, Job, Reduced, chunks
from contreg.core.refit.route import Reduction, Shortcut
from contreg.core.rounding import EPS
from contreg.core.spectrum import ambiguous_blocks, irregular, times

_RHO = 1e60  # LAPACK's secular equation has a constant term 1 / rho, and ours has none
_DOMINANT = 0.99  # a row's share of an axis
_NEGLIGIBLE = 1e-12  # an entry of u below this may be zero, and rounding error


@dataclass(frozen=True, eq=False)
class Leverages:
    """B rows, each of which a split leaves out, in least squares on all rows."""

    known: np.ndarray  # (B,) whether the slack is known well enough to divide by
    u: np.ndarray  # (B, r)
    slack: np.ndarray  # (B,)
    residual: np.ndarray  # (B, q) weighted

    @classmethod
    def of(cls, job: Job, folds: np.ndarray) -> Leverages:
        problem, spectrum = job.problem, job.problem.rough_spectrum
        rows = job.splits.rows[job.splits.starts[folds]]
        u = problem.left_vectors(spectrum, rows)
        if spectrum.left is not None:
            error = EPS * problem.n
        else:
            error = EPS * (spectrum.condition if spectrum.squared else np.sqrt(spectrum.condition))
        slack = 1 - problem.rows.base_leverages[rows] - np.vecdot(u, u)
        residual = problem.rows.weigh(problem.rows.Y[rows], rows) - u @ spectrum.y.T
        saturated = spectrum.rank == problem.dof
        exact = saturated | ((spectrum.left is not None) & (slack < 10 * error))
        slack[exact] = residual[exact] = 0.0
        known = exact | (slack > min(1e7 * error, 0.01))
        if spectrum.squared or spectrum.condition > FOLD_CONDITION:
            # Without a row that is nearly all of an axis, as one with a wild cell is, what remains
            # is far smaller than what was decomposed, and is lost in the rounding of that.
            share = np.max(u**2, axis=1, initial=0) / np.maximum(slack + np.vecdot(u, u), EPS)
            known &= share < _DOMINANT
        if problem.wide and spectrum.condition > FOLD_CONDITION:
            known &= ~np.array([job.loses_a_predictor(fold) for fold in folds], bool)
        return cls(known, u, slack, residual)


def _leaves_out_single_rows(job: Job) -> bool:
    return bool(job.splits.leaves_out_one.any()) and not job.rescales and job.problem.max_rank > 1


class RidgeLeverages(Shortcut):
    """Ridge's leave-one-out errors are its ordinary residuals over one minus the leverage."""

    name = "ridge leverages"

    def suits(self) -> bool:
        wanted = isinstance(self.method, Ridge) and self.job.predicts and self.ncomp == 1
        return wanted and _leaves_out_single_rows(self.job)

    def run(self, folds: np.ndarray) -> Iterator[Block]:
        assert isinstance(self.method, Ridge)
        job, every_row, spectrum = self.job, self.job.problem.rows, self.job.problem.rough_spectrum
        lost = self.method.lost(spectrum.lam)
        folds = folds[job.splits.leaves_out_one[folds]]
        for batch in chunks(folds, max(spectrum.rank, len(lost) * job.problem.q)):
            found = Leverages.of(job, batch)
            batch, u = batch[found.known], found.u[found.known]
            rows = job.splits.rows[job.splits.starts[batch]]
            shrunk_away = (u @ (lost[:, None] * spectrum.y).mT).transpose(1, 0, 2)
            residuals = found.residual[found.known, None] + shrunk_away  # (B, G, q)
            slack = found.slack[found.known, None] + u**2 @ lost.T
            errors = residuals / (slack * np.sqrt(every_row.weights[rows, None]))[..., None]
            # The same rule gives the zero-factor model's errors, from which ridge is one step.
            base_errors = every_row.Y[rows] / (1 - every_row.base_leverages[rows, None])
            steps = base_errors[:, None] - errors
            gains = partial(self._gains, batch, lost, residuals, slack)
            yield job.block(self.name, batch, steps[:, :, None], min(1, spectrum.rank), gains)

    def _gains(
        self, folds: np.ndarray, lost: np.ndarray, residuals: np.ndarray, slack: np.ndarray
    ) -> np.ndarray:
        """A row takes the square of its residual, over its slack, out of Y'W(Y - fitted)."""
        rows, y = self.job.problem.rows, self.job.problem.rough_spectrum.y
        of_all_rows = rows.response_scatter() - ((1 - lost)[:, None] * y) @ y.T
        own = residuals[..., None] * (residuals / slack[..., None])[:, :, None]
        return (self.job.y_scatters[folds, None] - of_all_rows + own)[:, :, None]


class Downdate(Reduction):
    name = "downdate"

    def suits(self) -> bool:
        if not _leaves_out_single_rows(self.job):
            return False
        lam = self.job.problem.rough_spectrum.lam  # the roots lie between these, so need room
        return len(lam) > 1 and bool(np.all(lam[1:] < (1 - 1e-8) * lam[:-1]))

    @cached_property
    def _leverages(self) -> tuple[Leverages, np.ndarray]:
        """Those of every split that leaves out one row, and each split's place among them."""
        single = self.job.splits.leaves_out_one
        return Leverages.of(self.job, np.flatnonzero(single)), np.cumsum(single) - 1

    def reduce(self, fold: int) -> Reduced | None:
        job, (leverages, places) = self.job, self._leverages
        place, whole = places[fold], job.problem.rough_spectrum
        if not (job.splits.leaves_out_one[fold] and leverages.known[place]):
            return None
        u = leverages.u[place]
        found = without_row(whole.lam, u, leverages.slack[place])
        if found is None:
            return None
        lam, left, extra = found
        y = whole.y @ left.T + leverages.residual[place][:, None] * extra
        if ambiguous_blocks(lam, y):
            return None
        # The row of Z is (u / sqrt(weight)) D V'. The training set's own projection moves it
        # away from the rest, as a mean moves away from a value that is left out of it.
        every_row, row = job.problem.rows, job.splits.rows[job.splits.starts[fold]]
        weight, leverage = every_row.weights[row], every_row.base_leverages[row]
        held = left @ (whole.lam * u) / (lam * np.sqrt(weight) * (1 - leverage))
        if job.predicts:
            return job.reduced(self.name, fold, lam, y, partial(times, matrix=held[:, None]))

        def coefficients(fits: np.ndarray) -> np.ndarray:
            slopes = whole.slopes(times(fits / lam, left) * whole.lam)
            on_q = (fits @ held)[..., None] * (weight * every_row.Q[row])
            return np.concatenate([slopes, on_q], axis=-1)

        return job.reduced(self.name, fold, lam, y, coefficients)


def without_row(
    lam: np.ndarray, u: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The training set's eigenvalues (r',), and how its left singular vectors are made.

    Those are the rows of the second result (r', r) on U, plus the third (r',) times the
    left-out row's unit vector less its fit. None unless they prove to be orthonormal.
    """
    poles, z = np.sqrt(lam[::-1] / lam[0]), u[::-1]
    if slack:
        poles, z = np.append(0.0, poles), np.append(np.sqrt(slack), z)
    z = z / np.linalg.norm(z)
    # A root that sits on its pole cannot be told from it. Rows of factors often have such zeros.
    if np.abs(z).min() < _NEGLIGIBLE:
        return None
    roots = [dlasd4(i, poles, z, _RHO) for i in range(len(poles) - 2, -1, -1)]
    differences, values, totals, failures = map(np.array, zip(*roots, strict=True))
    if failures.any():
        return None
    differences *= totals  # of each pole's square from each root's
    vectors = z[::-1] / differences[:, ::-1]
    vectors *= np.vecdot(vectors, vectors)[:, None] ** -0.5
    # Each vector is orthogonal to z just if its root is right, and to the others just if the
    # roots are distinct. One irregular combination of them shows any overlap.
    mix = irregular(len(values))
    if not np.abs(vectors @ (mix @ vectors + z[::-1]) - mix).max() < 1e-11:
        return None
    extra = vectors[:, -1] / np.sqrt(slack) if slack else np.zeros(len(values))
    return lam[0] * values**2, vectors[:, : len(lam)], extra
