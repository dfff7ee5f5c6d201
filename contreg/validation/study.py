"""A problem together with the way it is to be validated."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.method import Method
from contreg.core.problem import Problem
from contreg.core.refit import engine
from contreg.core.refit.job import Block, Job
from contreg.core.refit.moments import Moments
from contreg.core.refit.splits import Splits
from contreg.progress import Mode, track
from contreg.validation.folds import Scheme, make_splits


@dataclass(frozen=True, eq=False)
class Study:
    """What every model of the same data shares: its factorisations and its folds."""

    problem: Problem
    rescale: bool = False  # whether each training set is scaled anew
    scheme: Scheme = "auto"
    groups: np.ndarray | None = None  # (n,) integer codes
    seed: int = 0
    progress: Mode = "auto"
    relearn: Callable[[np.ndarray], np.ndarray] | None = None  # see Job
    same_folds_as: Study | None = None

    @cached_property
    def _folds(self) -> tuple[Splits, str]:
        if self.same_folds_as is not None:
            return self.same_folds_as._folds
        y = self.problem.Y[:, 0] + self.problem.y_mean[0]
        return make_splits(self.scheme, y, self.groups, self.seed)

    @property
    def splits(self) -> Splits:
        return self._folds[0]

    @property
    def description(self) -> str:
        return self._folds[1]

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.problem, self.splits)

    def refit(
        self,
        method: Method,
        ncomp: int,
        *,
        predicts: bool,
        splits: Splits | None = None,
        label: str = "Cross-validating",
    ) -> Iterator[Block]:
        """Fit on each training set of the study's own splits, or of others.

        Coefficients belong to the predictors as learned from all rows, since those of relearned
        predictors could not be compared.
        """
        job = Job(
            self.problem,
            self.splits if splits is None else splits,
            ncomp,
            predicts=predicts,
            rescale=self.rescale,
            relearn=self.relearn if predicts else None,
            moments=self.moments if splits is None else None,
        )
        blocks = engine.refit(job, method)
        return track(blocks, len(job.splits), label, self.progress, lambda block: len(block.folds))
