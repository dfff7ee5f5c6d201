"""Ways to find a training set's principal axes, from the cheapest to the surest.

A route answers None where it would lose too many digits, and the next one is tried. The last
one starts from the training rows themselves, and always answers.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from contreg.core import spectrum as spectra
from contreg.core.problem import FOLD_CONDITION, Problem
from contreg.core.refit import downdate
from contreg.core.refit.job import Job
from contreg.core.refit.moments import Moments
from contreg.core.spectrum import EPS, Spectrum, times

Map = Callable[[np.ndarray], np.ndarray]


class Reduced(NamedTuple):
    """A training set on its principal axes."""

    lam: np.ndarray  # (r,)
    y: np.ndarray  # (q, r)
    # From fitted values (..., r) to what the job wants: predictions of the test rows (..., m)
    # less the training mean, or coefficients (..., p + 1).
    apply: Map


class Routes:
    """The routes for one job."""

    def __init__(self, job: Job) -> None:
        self.job, self.problem, self.splits = job, job.problem, job.splits

    def reduce(self, folds: np.ndarray) -> list[Reduced]:
        job, problem = self.job, self.problem
        found = self._downdated(folds[job.derivable[folds]])
        routes: list[Callable[[int], Reduced | None]] = []
        if not problem.wide:
            routes = [self._from_gram, self._from_whitened_gram]
        elif not job.rescale:
            routes = [self._from_kernel, self._from_scores]
        for fold in folds:
            for route in [*(routes if job.derivable[fold] else []), self._from_rows]:
                if found.get(fold) is None:
                    found[fold] = route(fold)
        return [reduced for fold in folds if (reduced := found[fold])]

    def _reduced(
        self,
        spectrum: Spectrum,
        tests: np.ndarray,
        mean: np.ndarray,
        scale: np.ndarray | float = 1.0,
        lift: Map = np.asarray,
    ) -> Reduced:
        """Wrap the axes of features less `mean` over `scale`; `lift` maps their slopes to Z's."""
        if self.job.predicts:
            held = spectrum.coordinates((tests - mean) / scale).T
            return Reduced(spectrum.lam, spectrum.y, lambda fits: times(fits, held))

        def coefficients(fits: np.ndarray) -> np.ndarray:
            slopes = spectrum.slopes(fits) / scale
            return np.concatenate([lift(slopes), -(slopes @ mean)[..., None]], axis=-1)

        return Reduced(spectrum.lam, spectrum.y, coefficients)

    def _tested(self, fold: int) -> np.ndarray:
        """The rows to predict, which are none if coefficients are wanted."""
        return self.splits.test(fold)[: None if self.job.predicts else 0]

    def _downdated(self, folds: np.ndarray) -> dict[int, Reduced | None]:
        job = self.job
        if not (downdate.applies(job) and downdate.separated(self.problem.rough_spectrum.lam)):
            return {}
        return {
            fold: self._without_row(fold, u, slack, residual)
            for fold, u, slack, residual in zip(*downdate.leverages(job, folds), strict=True)
        }

    def _without_row(
        self, fold: int, u: np.ndarray, slack: float, residual: np.ndarray
    ) -> Reduced | None:
        problem, whole = self.problem, self.problem.rough_spectrum
        found = downdate.without_row(whole.lam, u, slack)
        if found is None:
            return None
        lam, left, extra = found
        y = whole.y @ left.T + np.outer(residual, extra)
        weight = problem.weights[self.splits.rows[fold]]
        # The row of Z is (u / sqrt(weight)) D V', and the training mean is -share times that.
        share = problem.intercept * weight / self.job.mass[fold]
        row = left @ (whole.lam * u) / (lam * np.sqrt(weight))
        if self.job.predicts:
            held = (1 + share) * row[:, None]
            return Reduced(lam, y, lambda fits: times(fits, held))

        def coefficients(fits: np.ndarray) -> np.ndarray:
            slopes = whole.slopes(times(fits / lam, left) * whole.lam)
            return np.concatenate([slopes, share * (fits @ row)[..., None]], axis=-1)

        return Reduced(lam, y, coefficients)

    def _scales(self, fold: int, squares: np.ndarray) -> np.ndarray:
        if not self.job.rescale:
            return np.ones(len(squares))
        variances = squares / self.problem.divisor(self.job.mass[fold])
        return np.sqrt(np.where(variances > 0, variances, 1.0))

    def _from_gram(self, fold: int) -> Reduced | None:
        problem = self.problem
        gram, cross, mean = self.job.moments.train(fold)
        scale = self._scales(fold, np.diag(gram))
        floor = float(np.max(problem.x_squares / scale**2))
        spectrum = spectra.from_gram(
            gram / np.outer(scale, scale),
            cross / scale,
            problem.x_squares > 0,
            FOLD_CONDITION,
            floor,
        )
        if spectrum is None:
            return None
        return self._reduced(spectrum, problem.Z[self._tested(fold)], mean, scale)

    @cached_property
    def _whitened(self) -> tuple[Moments, np.ndarray]:
        """Cross products of U, which is perfectly conditioned, and the DV' that restores Z."""
        whole = self.problem.spectrum
        d = np.sqrt(whole.lam)
        return Moments(self.problem, self.splits, whole.rotation / d), (whole.rotation * d).T

    def _from_whitened_gram(self, fold: int) -> Reduced | None:
        problem, (moments, restore) = self.problem, self._whitened
        gram, cross, mean = moments.train(fold)
        inner = spectra.from_gram(gram, cross, np.ones(len(gram), bool), 1e5, floor=1.0)
        if inner is None:
            return None
        root = (inner.rotation * np.sqrt(inner.lam)).T @ restore
        squares = np.sum(root**2, axis=0)
        scale = self._scales(fold, squares)
        noise = problem.noise(squares, problem.grain) / scale
        spectrum = spectra.from_root(root / scale, inner.y, noise)
        return self._reduced(spectrum, problem.Z[self._tested(fold)], mean @ restore, scale)

    def _training(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct training rows, and their weights."""
        counts = self.splits.counts(fold)
        rows = np.flatnonzero(counts)
        return rows, counts[rows] * self.problem.weights[rows]

    def _from_kernel(self, fold: int) -> Reduced | None:
        """The features are inner products with the training rows, and Z' maps their slopes."""
        problem, (rows, weights) = self.problem, self._training(fold)
        kernel = problem.kernel[rows].take(rows, axis=1)
        share = weights * (problem.intercept / weights.sum())
        mean = kernel @ share
        kernel -= mean
        kernel -= (mean - mean @ share)[:, None]
        floor = float(np.max(weights * np.diag(problem.kernel)[rows]))
        Y = problem.Y[rows] - self.job.y_mean[fold]
        axes = spectra.from_kernel(
            kernel, None, Y, weights, problem.intercept, FOLD_CONDITION, floor
        )
        if axes is None:
            return None
        # These sum to zero already, but not exactly enough for the features' large mean.
        axes.rotation[...] -= np.outer(share, axes.rotation.sum(axis=0))

        def lift(on_rows: np.ndarray) -> np.ndarray:
            spread = np.zeros((*on_rows.shape[:-1], problem.n))
            spread[..., rows] = on_rows
            return times(spread, problem.Z)

        tests = problem.kernel[self._tested(fold)].take(rows, axis=1)
        spectrum = Spectrum(axes.lam, axes.y, axes.rotation)
        return self._reduced(spectrum, tests, mean, lift=lift)

    @cached_property
    def _scores(self) -> np.ndarray:
        whole = self.problem.spectrum
        assert whole.left is not None
        return whole.left * np.sqrt(whole.lam / self.problem.weights[:, None])

    def _from_scores(self, fold: int) -> Reduced | None:
        """Principal component scores stand in for wide predictors, and p drops out."""
        problem, whole = self.problem, self.problem.spectrum
        if not whole.rank or self.job.loses_a_predictor(fold):
            return None
        d = np.sqrt(whole.lam)
        grain = 4 * EPS * d[0] / np.sqrt(problem.mass) + problem.grain.max()
        return self._refactorise(fold, self._scores, grain, lambda slopes: whole.slopes(slopes * d))

    def _from_rows(self, fold: int) -> Reduced:
        if self.job.relearn is None:
            return self._refactorise(fold, self.problem.Z, self.problem.grain)
        X = self.job.relearn(self.splits.train(fold))
        return self._refactorise(fold, X / self.problem.x_scale, 0.0)

    def _refactorise(
        self, fold: int, X: np.ndarray, grain: np.ndarray | float, lift: Map = np.asarray
    ) -> Reduced:
        job, (rows, weights) = self.job, self._training(fold)
        part = Problem(
            X[rows],
            self.problem.Y[rows],
            weights if np.any(weights != 1) else None,
            intercept=self.problem.intercept,
            scale=job.rescale,
            grain=grain,
        )
        job.y_mean[fold], job.y_squares[fold] = part.y_mean, part.y_squares  # without subtraction
        tests = X[self._tested(fold)]
        return self._reduced(part.rough_spectrum, tests, part.x_mean, part.x_scale, lift)
