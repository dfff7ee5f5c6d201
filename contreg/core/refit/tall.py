"""Routes for tall data, which subtract a test set's cross products from those of all rows."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from contreg.core import spectrum as spectra
from contreg.core.moments import Moments
from contreg.core.problem import FOLD_CONDITION, noise_of
from contreg.core.refit.job import Reduced
from contreg.core.refit.route import Reduction
from contreg.core.spectrum import Spectrum


class _Tall(Reduction):
    def _finish(self, fold: int, axes: Spectrum, parts: np.ndarray, scale: np.ndarray) -> Reduced:
        job, axes = self.job, axes.with_ties_broken()
        apply = job.outputs(fold, axes, job.problem.rows.Z.__getitem__, parts, scale)
        return job.reduced(self.name, fold, axes.lam, axes.y, apply)


class Gram(_Tall):
    """The eigenvectors of Z'WZ, if that is well conditioned."""

    name = "gram"

    def suits(self) -> bool:
        problem = self.job.problem
        return not problem.wide and problem.rough_spectrum.squared

    def reduce(self, fold: int) -> Reduced | None:
        problem = self.job.problem
        gram, cross, parts = self.job.moments.train(fold)
        scale = self.job.divisors(fold, np.diag(gram))
        # The rounding error is that of the cross products of all rows, which may be far larger.
        floor = max(float(np.max(problem.x_squares / scale**2)), problem.floor)
        varies = problem.x_squares > 0
        scaled = gram / np.outer(scale, scale)
        axes = spectra.from_gram(scaled, cross / scale, varies, FOLD_CONDITION, floor)
        return None if axes is None else self._finish(fold, axes, parts, scale)


class WhitenedGram(_Tall):
    """The cross products of U, which are perfectly conditioned, and then the DV' that gives Z."""

    name = "whitened gram"

    def suits(self) -> bool:
        return not self.job.problem.wide

    @cached_property
    def _whitened(self) -> tuple[Moments, np.ndarray]:
        problem = self.job.problem
        axes, d = problem.spectrum.rotation, np.sqrt(problem.spectrum.lam)
        return Moments(problem.rows, self.job.splits, axes / d), (axes * d).T

    def reduce(self, fold: int) -> Reduced | None:
        problem, (moments, restore) = self.job.problem, self._whitened
        gram, cross, parts = moments.train(fold)
        inner = spectra.from_gram(gram, cross, np.ones(len(gram), bool), 1e5, floor=1.0)
        if inner is None:
            return None
        root = (inner.rotation * np.sqrt(inner.lam)).T @ restore
        squares = np.sum(root**2, axis=0)
        # In aliased data a predictor can be constant in a training set that keeps its rank.
        if np.any(squares < 1e-6 * problem.x_squares):
            return None
        scale = self.job.divisors(fold, squares)
        noise = noise_of(squares, problem.grain, problem.n, problem.mass) / scale
        axes = spectra.from_root(root / scale, inner.y, noise)
        return self._finish(fold, axes, parts @ restore, scale)
