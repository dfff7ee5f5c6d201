"""Run a method on every training set of a job, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from contreg.core.method import Batch, Method
from contreg.core.refit.job import Block, Job
from contreg.core.refit.routes import Routes


def refit(job: Job, method: Method) -> Iterator[Block]:
    """Yield the fits, first from the method's own shortcut and then from principal axes."""
    yield from method.shortcut(job)
    problem, routes = job.problem, Routes(job)
    r = max(problem.max_rank, 1)
    fits = len(method.values) * problem.q * (job.ncomp + 1)
    if job.predicts:
        elements = fits * r // 4 + (fits + r) * int(job.splits.sizes.max())
    else:
        elements = fits * r // 4 + (fits + r) * problem.p // 4
    for folds in job.chunks(elements, among=np.ones(len(job.splits), bool)):
        reduced = routes.reduce(folds)
        ranks = [len(part.lam) for part in reduced]
        lam = np.zeros((len(folds), max(*ranks, 1)))
        y = np.zeros((len(folds), problem.q, lam.shape[1]))
        for i, part in enumerate(reduced):
            lam[i, : ranks[i]], y[i, :, : ranks[i]] = part.lam, part.y
        divisor = np.asarray(problem.divisor(job.mass[folds]))
        path = method.path(Batch(lam, y, job.y_squares[folds].sum(axis=1), divisor), job.ncomp)
        steps = [
            part.apply(path.vectors[i, ..., : ranks[i]]) * path.loadings[i, ..., None]
            for i, part in enumerate(reduced)
        ]
        if job.predicts:
            yield job.predictions(
                folds, np.moveaxis(np.concatenate(steps, axis=3), 3, 0), max(ranks)
            )
        else:
            yield job.coefficients(folds, np.stack(steps), max(ranks))
