"""Run a method on every training set of a job, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from contreg.core.method import Batch, Method
from contreg.core.refit import routes
from contreg.core.refit.job import Block, Job, Reduced, accumulate, chunks
from contreg.core.refit.plain import Plain
from contreg.core.refit.route import Reduction


def refit(job: Job, method: Method, ncomp: int) -> Iterator[Block]:
    """Yield the fits with 0 ... `ncomp` factors: by shortcuts first, then from principal axes."""
    pending = np.ones(len(job.splits), bool)
    for shortcut in routes.shortcuts(job, method, ncomp):
        for block in shortcut.run(np.flatnonzero(pending & job.derivable)):
            pending[block.folds] = False
            if len(block.folds):
                yield block
    if pending.any():
        reductions = routes.reductions(job)
        for folds in chunks(np.flatnonzero(pending), _memory_for_a_fold(job, method, ncomp)):
            reduced = [_reduce(job, reductions, fold) for fold in folds.tolist()]
            yield _fit(job, method, ncomp, folds, reduced)


def _memory_for_a_fold(job: Job, method: Method, ncomp: int) -> int:
    """About how many elements a training set keeps busy: its scores, and their outputs."""
    problem = job.problem
    r, fits = max(problem.max_rank, 1), len(method.values) * (ncomp + 1)
    outputs = int(job.splits.sizes.max()) if job.predicts else problem.p // 4
    # Scores count for less, since the work on one factor touches few of them.
    return fits * problem.q * r // 4 + (fits * problem.q + r) * outputs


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
    batch = Batch(lam, y / units[..., None], units, np.vecdot(squares, units**-2), divisors)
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
    return Block(folds, values, max(ranks), frozenset(part.route for part in parts))
