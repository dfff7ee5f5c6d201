"""Which routes a job takes. Each is tried in turn on the training sets that are still left."""

from __future__ import annotations

import numpy as np

from contreg.core.method import Method
from contreg.core.problem import Problem
from contreg.core.refit import krylov
from contreg.core.refit.downdate import Downdate, RidgeLeverages
from contreg.core.refit.job import Job
from contreg.core.refit.route import Reduction, Shortcut
from contreg.core.refit.tall import Gram, WhitenedGram
from contreg.core.refit.wide import Kernel, Scores

# From the cheapest to the surest. With both empty every answer is the same, only slower.
SHORTCUTS: tuple[type[Shortcut], ...] = (krylov.Krylov, RidgeLeverages)
REDUCTIONS: tuple[type[Reduction], ...] = (Downdate, Gram, WhitenedGram, Kernel, Scores)


def shortcuts(job: Job, method: Method, ncomp: int) -> list[Shortcut]:
    """The routes that may spare this method the decompositions."""
    if not job.trainer.shares_predictors:
        return []
    routes = (route(job, method, ncomp) for route in SHORTCUTS)
    return [route for route in routes if route.suits()]


def reductions(job: Job) -> list[Reduction]:
    """The routes that may derive a decomposition from that of all rows."""
    if not job.trainer.shares_predictors:
        return []
    routes = (route(job) for route in REDUCTIONS)
    return [route for route in routes if route.suits()]


def quick_factors(
    problem: Problem, method: Method, ncomp: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The directions (K, p) and loadings (K, q) of all rows, if a shortcut pays and is accurate."""
    if (
        problem.small
        or problem.q > problem.max_rank
        or not method.is_pls
        or krylov.Krylov not in SHORTCUTS
    ):
        return None
    return krylov.factors(problem, ncomp, simpls=not method.deflates)
