"""Partial least squares on many training sets at once, with no decomposition at all.

PLS is conjugate gradients with reorthogonalisation, so it needs only products with each
training set's S. A direction whose variance is too small for that to be accurate also reveals
itself, and its training set is left to the routes that decompose.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from contreg.core.methods.factors import combine, leading_mix, orthonormalise, project_out
from contreg.core.problem import FOLD_CONDITION, REPORTED_CONDITION, Problem
from contreg.core.refit.job import Block, Job, chunks
from contreg.core.refit.operators import Operator, Products, transform
from contreg.core.refit.route import Shortcut
from contreg.core.splits import Splits
from contreg.core.training import Trainer


class Krylov(Shortcut):
    name = "krylov"

    def suits(self) -> bool:
        if len(self.job.memo) == len(self.job.splits):  # the decompositions are there already
            return False
        # On the principal axes, no more responses than the rank are ever needed.
        problem = self.job.problem
        return (
            self.method.is_pls and self.ncomp > 0 and max(self.ncomp, problem.q) <= problem.max_rank
        )

    def run(self, folds: np.ndarray) -> Iterator[Block]:
        job, simpls = self.job, not self.method.deflates
        products = Products.of(job, self.ncomp)
        for batch in chunks(folds, products.elements):
            with np.errstate(all="ignore"):  # a breakdown gives NaN, which is not trusted
                operator = products.operator(batch)
                found = _iterate(operator, self.ncomp, simpls, FOLD_CONDITION)
            (directions, loadings, trusted), parts = found, operator.parts
            if not trusted.any():
                continue
            if not trusted.all():
                batch, parts = batch[trusted], parts[trusted]
                directions, loadings = directions[trusted], loadings[trusted]
            on_q = -directions @ parts.mT  # (B, K, f)
            if job.predicts:
                entries, real = job.splits.padded(batch)
                rows = job.splits.rows[entries]
                scores = products.scores(rows, directions) + job.problem.rows.Q[rows] @ on_q.mT
                steps = (scores[..., None] * loadings[:, None])[real]
            else:
                slopes = np.concatenate([products.lift(directions), on_q], axis=2)
                steps = loadings[..., None] * slopes[:, :, None]
            yield job.block(self.name, batch, steps[:, None], self.ncomp, partial(_gains, loadings))


def _gains(loadings: np.ndarray) -> np.ndarray:
    """(B, 1, K, q, q) from the loadings (B, K, q) of unit scores."""
    return loadings[:, None, :, :, None] * loadings[:, None, :, None]


def factors(problem: Problem, ncomp: int, simpls: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """Directions (K, p) with unit scores and loadings (K, q) for all rows, if accurate enough."""
    # These rows are scaled already, and there is no other training set.
    problem = replace(problem, scaling=problem.scaling.of_responses_only(), twin=problem)
    job = Job(Trainer(problem), Splits.training_only(len(problem.rows)), predicts=False)
    products = Products.of(job, ncomp)
    with np.errstate(all="ignore"):
        operator = products.operator(np.zeros(1, int))
        directions, loadings, trusted = _iterate(operator, ncomp, simpls, REPORTED_CONDITION)
    return (products.lift(directions[0]), loadings[0]) if trusted[0] else None


def _iterate(
    operator: Operator, ncomp: int, simpls: bool, condition: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Directions (B, K, m) with unit scores, loadings (B, K, q), and which sets to trust."""
    stretch, kernel = operator.stretch, operator.kernel
    gradient = operator.cross * (1.0 if stretch is None else stretch[:, None])
    count, q, width = gradient.shape
    # Sixth powers of the data's units occur below, so the responses take one that cancels them.
    sizes = np.abs(gradient).max(axis=2) / operator.y_unit
    unit = operator.y_unit * sizes.max(axis=1, keepdims=True)
    gradient /= unit[..., None]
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
        total = np.sum(operator.y_squares / unit**2, axis=1)
        variances = np.minimum(variances, _clear_of_residual(total, squares, loadings))
    return directions, loadings * unit[:, None], variances.min(axis=1) * condition > operator.size


def _clear_of_residual(total: np.ndarray, squares: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """How large a kernel each factor (B, K) can bear, in the units of a variance.

    A score is the kernel times the residual, so the kernel's rounding error fits a little of
    that residual. It shows once the score itself is tiny, as when rows nearly repeat.
    """
    explained = np.sum(loadings**2, axis=2)
    left = total[:, None] * (1 - 1e-14) - np.cumsum(explained, axis=1) + explained
    return np.sqrt(squares * total[:, None]) / np.maximum(left, 0.0)
