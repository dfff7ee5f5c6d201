"""The cross-validated error of a method, over its grid and its numbers of factors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from contreg.core.method import Method
from contreg.core.problem import Problem
from contreg.core.refit.job import Block, Job
from contreg.limits import check_memory
from contreg.validation.study import Study

_KEPT = 1 << 23  # elements of held-out predictions to keep; beyond that they are made again


@dataclass(frozen=True, eq=False)
class Surface:
    """Errors at G values and 0 ... K factors. Some rows may go further than the rest."""

    study: Study
    method: Method
    reach: int  # the factors that every row has
    msep: np.ndarray  # (G, K + 1, q) weighted mean squared error; NaN where nothing was tried
    rank: int  # the predictors have at least this rank
    blocks: list[Block] | None
    further: Mapping[int, Surface] = field(default_factory=dict)  # by row
    common: Surface | None = None  # the same without the rows' `further` parts

    @property
    def problem(self) -> Problem:
        return self.study.problem

    @property
    def rows(self) -> np.ndarray:
        return self.study.splits.rows

    @cached_property
    def pooled(self) -> np.ndarray:
        """(G, K + 1) the mean of the study's loss: by default, the MSEP of all responses."""
        if self.common is None:
            return self.study.loss.means(self)
        pooled = np.full(self.msep.shape[:2], np.nan)
        pooled[:, : self.reach + 1] = self.common.pooled
        for row, curve in self.further.items():
            beyond = np.flatnonzero(~np.isnan(self.msep[row, :, 0]))[self.reach + 1 :]
            pooled[row, beyond] = curve.pooled[0, beyond]
        return pooled

    def extended(self, row: int, curve: Surface, ncomp: int) -> Surface:
        """Continue one row up to `ncomp` factors, from the surface of its value alone."""
        missing = max(ncomp + 1 - self.msep.shape[1], 0)
        msep = np.pad(self.msep, ((0, 0), (0, missing), (0, 0)), constant_values=np.nan)
        msep[row, self.reach + 1 : ncomp + 1] = curve.msep[0, self.reach + 1 : ncomp + 1]
        rank, further = max(self.rank, curve.rank), {**self.further, row: curve}
        return replace(self, msep=msep, rank=rank, further=further, common=self.common or self)

    def held_out(self, row: int, ncomp: int) -> np.ndarray:
        """One model's predictions (E, q) of the problem's Y, for each entry of the splits."""
        return self._held_out(row, [ncomp])[:, 0]

    def errors(self, row: int, ncomp: int) -> np.ndarray:
        """(E, q) observed minus `held_out`."""
        return self._observed - self.held_out(row, ncomp)

    def errors_at(self, row: int, ncomps: Sequence[int]) -> np.ndarray:
        """(E, k, q) the same for several numbers of factors."""
        held = self._held_out(row, ncomps)
        return np.subtract(self._observed[:, None], held, out=held)

    def losses(self, row: int, ncomps: Sequence[int]) -> np.ndarray:
        """(E, k) each entry's loss under some models."""
        if max(ncomps) > self.reach:
            return self.further[row].losses(0, ncomps)
        return self.study.loss.entries(self.common or self, row, ncomps)

    @property
    def _observed(self) -> np.ndarray:
        return self.study.problem.rows.Y[self.study.splits.rows]

    def _held_out(self, row: int, ncomps: Sequence[int]) -> np.ndarray:
        """(E, k, q)"""
        if max(ncomps) > self.reach:
            return self.further[row]._held_out(0, ncomps)
        study, splits, problem = self.study, self.study.splits, self.study.problem
        blocks: Iterable[Block] | None = self.blocks
        if blocks is None:
            blocks, row = study.refit(self.method.at([self.method.values[row]]), max(ncomps)), 0
        predictions = np.empty((len(splits.rows), len(ncomps), problem.q))
        for block in blocks:
            values = block.values[:, row, ncomps]
            if study.job.predicts:
                predictions[splits.entries(block.folds)] = values
                continue
            for fold, models in zip(block.folds, values, strict=True):
                found = problem.rows.predict(splits.test(fold), np.concatenate(models))
                predictions[splits.entries(fold[None])] = found.reshape(-1, *models.shape[:2])
        return predictions

    def press_by_fold(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some folds (B,) at a time, with their `_press` up to the common reach."""
        for block in self.blocks or self.study.refit(self.method, self.reach):
            yield block.folds, _press(self.study.job, block)

    def standard_errors(self, losses: np.ndarray) -> np.ndarray:
        """(k,) of the weighted means of losses (E, k), with rows or groups as the units."""
        study, rows = self.study, self.study.splits.rows
        weights = study.problem.rows.weights[rows]
        share, units = weights / weights.sum(), rows if study.units is None else study.units[rows]
        deviations = (losses - share @ losses).T * share
        sums = np.array([np.bincount(units, column) for column in deviations])
        return standard_errors_of(np.vecdot(sums, sums), 1.0, study.tested_units)

    def squares_errors(self, models: Sequence[Place], mixes: np.ndarray) -> np.ndarray:
        """(j,) the standard errors of mixes (k, q, j) of k models' mean squared errors."""
        errors = np.stack([surface.errors(row, ncomp) for surface, row, ncomp in models], axis=1)
        return self.standard_errors(np.tensordot(errors**2, mixes, 2))

    def standard_error(self, row: int, ncomp: int) -> float:
        """The standard error of one model's mean loss."""
        return float(self.standard_errors(self.losses(row, [ncomp]))[0])

    def error_reaches(self, row: int, ncomp: int, size: float) -> bool:
        """Whether one model's standard error is at least so large."""
        return self.standard_error(row, ncomp) >= size

    def paired_errors(self, row: int, rivals: Sequence[int], best: int) -> Iterator[float]:
        """For each of some numbers of factors, the standard error of its excess over the best."""
        step = 1 + _KEPT // (len(self.rows) * self.problem.q)
        for start in range(0, len(rivals), step):
            losses = self.losses(row, [*rivals[start : start + step], best])
            yield from self.standard_errors(losses[:, :-1] - losses[:, -1:]).tolist()


Place = tuple[Surface, int, int]  # a model: its surface, its row there, and its number of factors


def standard_errors_of(squares: np.ndarray, mass: float, count: int) -> np.ndarray:
    """Of weighted means over `count` units, from the squares of each unit's summed deviations."""
    return np.sqrt(squares * count / max(count - 1, 1)) / mass


def _press(job: Job, block: Block) -> np.ndarray:
    """(B, G, K + 1, q) the weighted squared errors of each of the block's test sets."""
    if not job.predicts:
        return np.array(list(map(job.moments.press, block.folds, block.values)))
    every_row, sizes = job.problem.rows, job.splits.sizes[block.folds]
    rows = job.splits.rows[job.splits.entries(block.folds)]
    squares = block.values - every_row.Y[rows, None, None]
    squares *= squares
    if every_row.weighted:
        squares *= every_row.weights[rows, None, None, None]
    if len(rows) == len(sizes):
        return squares
    return np.array([part.sum(axis=0) for part in np.split(squares, np.cumsum(sizes)[:-1])])


def cross_validate(study: Study, method: Method, ncomp: int) -> Surface:
    """Validate every value of the method's grid with up to `ncomp` factors."""
    problem, grid = study.problem, len(method.values)
    check_memory(
        8 * 4 * grid * (ncomp + 1) * problem.q * min(problem.max_rank + 1, problem.n),
        f"Validating {grid} values of {method.parameter.name} with up to {ncomp} factors",
        "Try fewer values or fewer factors.",
    )
    press = np.zeros((grid, ncomp + 1, problem.q))
    kept: list[Block] = []
    rank = size = 0
    for block in study.refit(method, ncomp):
        press += _press(study.job, block).sum(axis=0)
        rank, size = max(rank, block.rank), size + block.size
        kept = [*kept, block] if size <= _KEPT else []
    msep = press / problem.rows.weights[study.splits.rows].sum()
    return study.judged(Surface(study, method, ncomp, msep, rank, kept or None))
