"""The plain route: train on the rows, and decompose. It always answers."""

from __future__ import annotations

from functools import partial

import numpy as np

from contreg.core.refit.job import Map, Reduced
from contreg.core.refit.route import Reduction
from contreg.core.spectrum import Spectrum, times
from contreg.core.training import Training


class Plain(Reduction):
    name = "plain"

    def suits(self) -> bool:
        return True

    def reduce(self, fold: int) -> Reduced:
        job = self.job
        training = job.trainer.on(*job.splits.distinct(fold))
        part = training.problem
        axes, squares = part.decompose(), part.y_squares
        if job.predicts:
            base, apply = self._predictions(training, axes, job.splits.test(fold))
        else:
            base, apply = self._coefficients(training, axes)
        scatter = part.rows.response_scatter() if job.scatters else None
        divisor = part.tally.divisor
        return Reduced(axes.lam, axes.y, squares, divisor, base, apply, self.name, scatter)

    def _predictions(
        self, training: Training, axes: Spectrum, rows: np.ndarray
    ) -> tuple[np.ndarray, Map]:
        part, centred = training.problem, training.centred(rows)
        base = training.predict(np.zeros((part.p, part.q)), rows)
        on_axes = axes.coordinates(part.units.convert(centred)[0])
        # The job's Y is what the zero-factor model of all rows leaves.
        return (base - self.job.problem.base_fit[rows]).T, partial(times, matrix=on_axes.T)

    def _coefficients(self, training: Training, axes: Spectrum) -> tuple[np.ndarray, Map]:
        whole, own = self.job.problem.units, training.problem.units

        def on_all_rows(changes: np.ndarray) -> np.ndarray:
            """The training set's data are all rows, centred and scaled. Undo the scaling."""
            changes[..., 0] -= changes[..., 1:] @ own.x_mean
            changes[..., 1:] /= whole.x_scale
            return changes

        def apply(fits: np.ndarray) -> np.ndarray:
            return whole.coefficients(on_all_rows(own.changes(axes.slopes(fits))))

        zero_factors = own.equation(np.zeros((len(own.y_mean), len(own.x_mean))))
        return whole.coefficients(on_all_rows(zero_factors) - whole.base), apply
