"""Run a method on every training set of a job, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from contreg.core.method import Batch, Method, Path
from contreg.core.refit import routes
from contreg.core.refit.downdate import Downdate
from contreg.core.refit.job import Block, Job, Reduced, accumulate, chunks
from contreg.core.refit.plain import Plain
from contreg.core.refit.route import Reduction
from contreg.core.threads import blas_for, in_threads

_SMALL_RANK, _MANY_BATCHES = 64, 3
_HUGE_RANK, _HUGE_COPY = 1500, 1 << 24


def refit(job: Job, method: Method, ncomp: int) -> Iterator[Block]:
    """Yield the fits with 0 ... `ncomp` factors: by shortcuts first, then from principal axes."""
    pending = np.ones(len(job.splits), bool)
    for shortcut in routes.shortcuts(job, method, ncomp):
        for block in shortcut.run(np.flatnonzero(pending & job.derivable)):
            pending[block.folds] = False
            if len(block.folds):
                yield block
    if pending.any():
        yield from _from_axes(job, method, ncomp, np.flatnonzero(pending))


def _from_axes(job: Job, method: Method, ncomp: int, folds: np.ndarray) -> Iterator[Block]:
    reductions, rank = routes.reductions(job), job.problem.max_rank

    # Threads would each hold a huge decomposition, on which BLAS uses the cores well by itself.
    is_huge = rank > _HUGE_RANK or (not reductions and job.problem.rows.Z.size > _HUGE_COPY)
    reduce = partial(_reduce, job, reductions)

    def fit(batch: np.ndarray) -> Block:
        unknown = [fold for fold in batch.tolist() if fold not in job.memo]
        # A downdate holds the interpreter's lock, and so do small decompositions for the most part.
        is_downdated = any(isinstance(route, Downdate) for route in reductions)
        in_turn = is_huge or is_downdated or rank < _SMALL_RANK or not unknown
        reduced = (map if in_turn else in_threads)(reduce, batch.tolist())
        return _fit(job, method, ncomp, batch, list(reduced))

    batches = list(chunks(folds, _memory_for_a_fold(job, method, ncomp)))
    with blas_for(rank**3):
        yield from (
            map(fit, batches)
            if is_huge or len(batches) < _MANY_BATCHES
            else in_threads(fit, batches)
        )


def _memory_for_a_fold(job: Job, method: Method, ncomp: int) -> int:
    """About how many elements a training set keeps busy: its scores, and their outputs."""
    problem = job.problem
    r, fits = max(problem.max_rank, 1), len(method.values) * (ncomp + 1)
    outputs = int(job.splits.sizes.max()) if job.predicts else problem.p // 4
    # Scores count for less, since the work on one factor touches few of them.
    scores, results = fits * r // 4, (fits * problem.q + r) * outputs
    # The search for a joint factor scans a matrix with a row for each response and constraint.
    searched = min(problem.q, r) * (problem.q > 1 and not method.is_pls)
    results += fits * problem.q**2 * job.scatters
    return scores + results + len(method.values) * (10 * searched**2 + min(problem.q, r) * r)


def _reduce(job: Job, reductions: list[Reduction], fold: int) -> Reduced:
    if fold in job.memo:
        return job.memo[fold]
    fast = reductions if reductions and job.derivable[fold] else []
    reduced = next(filter(None, (route.reduce(fold) for route in fast)), None)
    reduced = reduced or Plain(job).reduce(fold)
    if job.remembers:
        job.memo[fold] = reduced
    return reduced


def _fit(job: Job, method: Method, ncomp: int, folds: np.ndarray, parts: list[Reduced]) -> Block:
    ranks = [len(part.lam) for part in parts]
    lam = np.zeros((len(parts), max(*ranks, 1)))
    y = np.zeros((len(parts), job.problem.q, lam.shape[1]))
    for i, part in enumerate(parts):
        lam[i, : ranks[i]], y[i, :, : ranks[i]] = part.lam, part.y
    squares = np.array([part.squares for part in parts])
    divisors = np.array([part.divisor for part in parts])
    units = job.problem.scaling.response_units(squares, divisors)
    y /= units[..., None]
    batch = Batch(lam, y, units, np.vecdot(squares, units**-2), divisors, _negligible(y, ranks))
    path = method.fits(batch, ncomp)
    steps = [  # each (G, K, q, outputs)
        part.apply(path.vectors[i, ..., : ranks[i]]) * path.loadings[i, ..., None]
        for i, part in enumerate(parts)
    ]
    if job.predicts:
        values = accumulate(np.moveaxis(np.concatenate(steps, axis=3), 3, 0))
        values += np.hstack([part.base for part in parts]).T[:, None, None]
    else:
        values = accumulate(np.stack(steps))
        values += np.stack([part.base for part in parts])[:, None, None]
    unexplained = None
    if job.scatters:
        unexplained = np.array([part.scatter for part in parts])[:, None, None]
        unexplained = unexplained - accumulate(_gains(path, y * units[..., None]))
    return Block(folds, values, max(ranks), frozenset(part.route for part in parts), unexplained)


def _gains(path: Path, y: np.ndarray) -> np.ndarray:
    """(B, G, K, q, q) what each factor adds to the products of the fit with y (B, q, r)."""
    products = path.vectors.reshape(len(y), -1, y.shape[2]) @ y.mT
    return products.reshape(*path.vectors.shape[:-1], y.shape[1]) * path.loadings[..., None]


def _negligible(y: np.ndarray, ranks: list[int]) -> np.ndarray:
    """(B,) a change in the fitted values that no held-out error would show in its seven digits.

    What the responses have on the weakest axes is a low estimate of their noise.
    """
    axes, rank = np.arange(y.shape[2]), np.array(ranks)[:, None]
    weakest = (axes >= 3 * rank // 4) & (axes < rank)
    squares = np.vecdot(y**2, weakest[:, None]) / np.maximum(weakest.sum(axis=1), 1)[:, None]
    return 1e-8 * np.sqrt(squares.min(axis=1))
