"""A problem together with the way it is to be validated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contreg.core.method import Method
from contreg.core.moments import Moments
from contreg.core.problem import Problem
from contreg.core.refit import engine
from contreg.core.refit.job import Block, Job
from contreg.core.splits import Splits
from contreg.core.training import Trainer
from contreg.progress import Mode, track
from contreg.validation.folds import Folds, Scheme, make_splits
from contreg.validation.loss import SQUARED_ERROR, Loss
from contreg.validation.reach import out_of_reach
from contreg.validation.repeats import find_repeats

_FEW_COPIES = 0.1  # of the rows


@dataclass(frozen=True, eq=False)
class Study:
    """What every model of the same data shares: its folds, and their decompositions."""

    trainer: Trainer
    scheme: Scheme = "auto"
    groups: np.ndarray | None = None  # (n,) integer codes
    seed: int = 0
    progress: Mode = "auto"
    same_folds_as: Study | None = None
    selects: bool = False  # whether each training set is to select its own predictors or rows
    loss: Loss = SQUARED_ERROR
    classifies: bool = False  # whether the responses are the indicators of classes

    @property
    def problem(self) -> Problem:
        return self.trainer.problem

    @cached_property
    def codes(self) -> np.ndarray:
        """(n,) each row's class, if the study `classifies`."""
        return self.problem.observed.argmax(axis=1)

    @property
    def class_counts(self) -> np.ndarray:
        """(q,) the rows of each class."""
        return np.bincount(self.codes, minlength=self.problem.q)

    @property
    def class_weights(self) -> np.ndarray:
        """(q,) the weight of each class."""
        return np.bincount(self.codes, self.problem.rows.weights, self.problem.q)

    @property
    def tested_classes(self) -> np.ndarray:
        """(F, q) the weight of each class in each test set."""
        splits, weights, q = self.splits, self.problem.rows.weights, self.problem.q
        places = splits.owners * q + self.codes[splits.rows]
        return np.bincount(places, weights[splits.rows], len(splits) * q).reshape(-1, q)

    @cached_property
    def class_totals(self) -> np.ndarray:
        """(F, q) the weight of each class in each training set."""
        trains, weights, q = self.splits.trains, self.problem.rows.weights, self.problem.q
        tested = self.tested_classes
        if trains is None:
            totals = self.class_weights - tested
        else:
            totals = np.array([np.bincount(self.codes[t], weights[t], q) for t in trains])
        if totals[tested > 0].max() <= 1e-9 * self.problem.mass:
            raise ValueError(
                "No held-out row has a class that its training rows have, so the folds cannot "
                "judge a model. If groups= or cv= follows the classes, leave it out: each class "
                "needs rows in at least two folds."
            )
        return totals

    @cached_property
    def repeats(self) -> np.ndarray | None:
        """(n,) codes that exact copies of a measured row share, if there are any."""
        if self.same_folds_as is not None:
            return self.same_folds_as.repeats
        return find_repeats(self.problem)

    @property
    def copies(self) -> int:
        """How many rows only repeat another."""
        return 0 if self.repeats is None else len(self.repeats) - int(self.repeats.max()) - 1

    @property
    def is_automatic(self) -> bool:
        return isinstance(self.scheme, str) and self.scheme == "auto"

    @property
    def keeps_repeats_together(self) -> bool:
        return self.is_automatic and self.groups is None and self.repeats is not None

    @property
    def units(self) -> np.ndarray | None:
        """(n,) codes of the sets of rows that stay together. None if each row stands alone."""
        return self.repeats if self.keeps_repeats_together else self.groups

    @property
    def is_clustered(self) -> bool:
        """Whether errors treat each unit as one. A few repeats change them too little for that."""
        if self.groups is not None:
            return True
        return self.keeps_repeats_together and self.copies > _FEW_COPIES * self.problem.n

    @cached_property
    def unit_count(self) -> int:
        return len(self.problem.rows if self.units is None else np.unique(self.units))

    @property
    def tested_units(self) -> int:
        """How many units the folds hold out."""
        rows = self.splits.rows
        return int(np.count_nonzero(np.bincount(rows if self.units is None else self.units[rows])))

    @property
    def largest_group(self) -> int:
        return 1 if self.groups is None else int(np.bincount(self.groups).max())

    def judged(self, surface: Any) -> Any:
        """A new surface, as the kind that can get at this study's single rows."""
        return surface

    def split(self, scheme: Scheme) -> tuple[Splits, str]:
        """Splits that keep units whole and test what can be predicted, and their description."""
        splits, description = self._split(scheme)
        unknown = self._out_of_reach(splits)
        if unknown.all() or not unknown.any():
            return splits, description
        count = len(np.unique(splits.rows[unknown]))
        description += f"; {count:,} not tested, as training would lack their unshrunk level"
        return splits.without(unknown), description

    def _split(self, scheme: Scheme) -> tuple[Splits, str]:
        noun = "distinct rows" if self.keeps_repeats_together else "groups"
        y = self.codes if self.classifies else self.problem.observed[:, 0]
        return make_splits(scheme, y, self.units, self.seed, noun)

    def _out_of_reach(self, splits: Splits) -> np.ndarray:
        if not self.problem.units.projection.unshrunk:
            return np.zeros(len(splits.rows), bool)
        return out_of_reach(self.problem.rows, splits, self.units)

    def random_folds(self, k: int) -> Folds:
        """What a plain number of folds means here."""
        return Folds(k, "stratified" if self.classifies else "random")

    def leave_out(self, most: int) -> Splits:
        """Leave out each unit in turn or, if there are more than `most`, that many random parts."""
        return self._split("loo" if self.unit_count <= most else Folds(most))[0]

    @cached_property
    def _folds(self) -> tuple[Splits, str]:
        if self.same_folds_as is not None:
            return self.same_folds_as._folds
        # Without one row, a selection hardly changes. Its luck would be shared by all the folds,
        # and it would look steadier than it is.
        if self.selects and self.is_automatic and self.unit_count > 10:
            return self.split(self.random_folds(10))
        return self.split(self.scheme)

    @property
    def splits(self) -> Splits:
        return self._folds[0]

    @property
    def description(self) -> str:
        return self._folds[1]

    def for_a_search(self) -> Study:
        """The same study, in which the folds' cross products also serve the fit to all rows."""
        if self._out_of_reach(self.splits).all():
            raise ValueError(
                "Every held-out row has a level of an unshrunk term that its training rows lack, "
                "so the folds cannot choose a setting. If groups= or cv= names that same factor, "
                "leave it out there, or fit a model whose setting is given."
            )
        if self.classifies:
            _ = self.class_totals  # which refuses folds that follow the classes
        moments = Moments(self.problem.rows, self.splits)
        if not (self.trainer.shares_predictors and moments.add_up):
            return self
        trainer = replace(self.trainer, problem=replace(self.problem, moments=moments))
        return replace(self, trainer=trainer, same_folds_as=self)

    @cached_property
    def job(self) -> Job:
        """The folds' job. It asks for coefficients where those are fewer than the predictions."""
        job = Job(
            self.trainer, self.splits, predicts=True, remembers=True, scatters=self.classifies
        )
        return replace(job, predicts=False) if job.coefficients_are_fewer else job

    def refit(self, method: Method, ncomp: int) -> Iterator[Block]:
        """Fit on each of the study's training sets."""
        blocks, total = engine.refit(self.job, method, ncomp), len(self.splits)
        return track(blocks, total, "Cross-validating", self.progress, lambda b: len(b.folds))
