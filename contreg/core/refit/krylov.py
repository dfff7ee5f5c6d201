"""Partial least squares on many training sets at once, with no decomposition at all.

PLS is conjugate gradients with reorthogonalisation, so it needs only products with each
training set's S. A direction whose variance is too small for that to be accurate also reveals
itself, and its training set is left to the routes that decompose.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from contreg.core.methods.factors import combine, leading_mix, orthonormalise, project_out
from contreg.core.problem import FOLD_CONDITION, REPORTED_CONDITION, Problem
from contreg.core.refit.job import Block, Job
from contreg.core.refit.operators import Operator, Products, transform
from contreg.core.refit.splits import Splits


def refit(job: Job, simpls: bool) -> Iterator[Block]:
    """Yield the fits of the training sets that this route can do accurately."""
    if job.relearn is not None or not 0 < job.ncomp <= job.problem.max_rank:
        return
    products = Products(job)
    for folds in job.chunks(products.elements):
        with np.errstate(all="ignore"):  # a breakdown gives NaN, which is not trusted
            operator = products.operator(folds)
            directions, loadings, trusted = _iterate(operator, job.ncomp, simpls, FOLD_CONDITION)
        if not trusted.all():
            folds, directions, loadings = folds[trusted], directions[trusted], loadings[trusted]
        if not len(folds):
            continue
        mean = operator.mean[trusted, None]
        if job.predicts:
            entries, real = job.splits.padded(folds)
            scores = (products.features[job.splits.rows[entries]] - mean) @ directions.mT
            steps = (scores[..., None] * loadings[:, None])[real]
        else:
            slopes = np.concatenate([products.lift(directions), -directions @ mean.mT], axis=2)
            steps = loadings[..., None] * slopes[:, :, None]
        yield job.finish(folds, steps[:, None], job.ncomp)


def factors(problem: Problem, ncomp: int, simpls: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """Directions (K, p) with unit scores and loadings (K, q) for all rows, if accurate enough."""
    if not 0 < ncomp <= problem.max_rank:
        return None
    products = Products(Job(problem, Splits.training_only(problem.n), ncomp, predicts=False))
    with np.errstate(all="ignore"):
        operator = products.operator(np.zeros(1, int))
        directions, loadings, trusted = _iterate(operator, ncomp, simpls, REPORTED_CONDITION)
    return (products.lift(directions[0]), loadings[0]) if trusted[0] else None


def _iterate(
    operator: Operator, ncomp: int, simpls: bool, condition: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Directions (B, K, m) with unit scores, loadings (B, K, q), and which sets to trust."""
    gradient, stretch, kernel = operator.cross.copy(), operator.stretch, operator.kernel
    count, q, width = gradient.shape
    if stretch is not None:
        gradient *= stretch[:, None]
    directions, images = np.empty((2, count, ncomp, width))
    loadings = np.empty((count, ncomp, q))
    constraints = np.empty_like(images) if simpls and q > 1 else None
    squares, variances = np.empty((2, count, ncomp))
    for k in range(ncomp):
        free = gradient if constraints is None else project_out(gradient, constraints[:, :k])
        fresh = free[:, 0] if q == 1 else combine(leading_mix(free @ free.mT), free)
        unmixed = fresh if kernel is None else transform(kernel, fresh)
        overlaps = (images[:, :k] @ unmixed[:, :, None])[:, :, 0]
        direction = unmixed - combine(overlaps, directions[:, :k]) if k else unmixed
        if kernel is None:
            length = np.vecdot(direction, direction)
        else:  # of the slopes, to which conjugate gradients add a direction at right angles
            length = np.abs(np.vecdot(fresh, unmixed)) + np.sum(overlaps**2 / variances[:, :k], 1)
        if stretch is None:
            image = operator.multiply(direction)
        else:
            image = operator.multiply(direction * stretch)
            image *= stretch
        squares[:, k] = np.vecdot(direction, image)
        variances[:, k] = squares[:, k] / length
        shrink = 1 / np.sqrt(squares[:, k, None])
        np.multiply(direction, shrink, out=directions[:, k])
        np.multiply(image, shrink, out=images[:, k])
        loadings[:, k] = np.vecdot(gradient, directions[:, k, None])
        gradient -= loadings[:, k, :, None] * images[:, k, None]
        if constraints is not None:
            constraints[:, k] = orthonormalise(image, constraints[:, :k])
    if stretch is not None:
        directions *= stretch[:, None]
    if operator.y_squares is not None:
        variances = np.minimum(variances, _clear_of_residual(operator.y_squares, squares, loadings))
    return directions, loadings, variances.min(axis=1) * condition > operator.size


def _clear_of_residual(total: np.ndarray, squares: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """How large a kernel each factor (B, K) can bear, in the units of a variance.

    A score is the kernel times the residual, so the kernel's rounding error fits a little of
    that residual. It shows once the score itself is tiny, as when rows nearly repeat.
    """
    explained = np.sum(loadings**2, axis=2)
    left = total[:, None] * (1 - 1e-14) - np.cumsum(explained, axis=1) + explained
    return np.sqrt(squares * total[:, None]) / np.maximum(left, 0.0)
