"""The cross-validated error of a method, over its grid and its numbers of factors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from contreg.core.method import Method
from contreg.core.refit.job import Block
from contreg.limits import check_memory
from contreg.validation.study import Study

_KEPT = 1 << 23  # elements of held-out predictions to keep; beyond that they are made again


@dataclass(frozen=True, eq=False)
class Surface:
    """Errors at G values and 0 ... K factors."""

    study: Study
    method: Method
    msep: np.ndarray  # (G, K + 1, q) weighted mean squared error of the held-out rows
    rank: int  # the predictors have at least this rank
    blocks: list[Block] | None

    @property
    def pooled(self) -> np.ndarray:
        """(G, K + 1) the mean over the responses."""
        return self.msep.mean(axis=2)

    def held_out(self, row: int, ncomp: int) -> np.ndarray:
        """One model's centred predictions (E, q), for each entry of the splits."""
        study, splits, problem = self.study, self.study.splits, self.study.problem
        blocks: Iterable[Block] | None = self.blocks
        if blocks is None:
            blocks, row = _blocks(study, self.method.at([self.method.values[row]]), ncomp), 0
        predictions = np.empty((len(splits.rows), problem.q))
        for block in blocks:
            values = block.values[:, row, ncomp]
            if not _by_coefficients(study):
                predictions[splits.entries(block.folds)] = values
                continue
            for fold, model in zip(block.folds, values, strict=True):
                parts = [
                    problem.Z[rows] @ model[:, :-1].T for rows in problem.slabs(splits.test(fold))
                ]
                predictions[splits.entries(fold[None])] = np.vstack(parts) + model[:, -1]
        return predictions

    def press_by_fold(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some folds (B,) at a time, with their weighted squared errors (B, G, K + 1, q)."""
        study, splits, problem = self.study, self.study.splits, self.study.problem
        for block in self.blocks or _blocks(study, self.method, self.msep.shape[1] - 1):
            if _by_coefficients(study):
                press = np.array(list(map(study.moments.press, block.folds, block.values)))
            else:
                rows, sizes = splits.rows[splits.entries(block.folds)], splits.sizes[block.folds]
                squares = (block.values - problem.Y[rows, None, None]) ** 2
                squares *= problem.weights[rows, None, None, None]
                press = np.add.reduceat(squares, np.cumsum(sizes) - sizes)
            yield block.folds, press

    def standard_error(self, row: int, ncomp: int) -> float:
        """The standard error of one model's pooled MSEP, with rows or groups as the units."""
        study, rows = self.study, self.study.splits.rows
        losses = np.mean((study.problem.Y[rows] - self.held_out(row, ncomp)) ** 2, axis=1)
        share = study.problem.weights[rows] / study.problem.weights[rows].sum()
        units = rows if study.groups is None else study.groups[rows]
        deviations = np.bincount(units, share * (losses - share @ losses))
        count = np.count_nonzero(np.bincount(units))
        return float(np.sqrt(deviations @ deviations * count / max(count - 1, 1)))


def _by_coefficients(study: Study) -> bool:
    """Whether a fold's coefficients are fewer than its predictions."""
    return study.relearn is None and not study.problem.wide and study.moments.worth_keeping


def _blocks(study: Study, method: Method, ncomp: int) -> Iterator[Block]:
    return study.refit(method, ncomp, predicts=not _by_coefficients(study))


def cross_validate(study: Study, method: Method, ncomp: int) -> Surface:
    """Validate every value of the method's grid with up to `ncomp` factors."""
    problem, splits, grid = study.problem, study.splits, len(method.values)
    check_memory(
        8 * 4 * grid * (ncomp + 1) * problem.q * min(problem.max_rank + 1, problem.n),
        f"Validating {grid} values of {method.parameter} with up to {ncomp} factors",
        "Try fewer values or fewer factors.",
    )
    press = np.zeros((grid, ncomp + 1, problem.q))
    kept: list[Block] = []
    rank = size = 0
    for block in _blocks(study, method, ncomp):
        if _by_coefficients(study):
            press += sum(map(study.moments.press, block.folds, block.values))
        else:
            rows = splits.rows[splits.entries(block.folds)]
            errors = block.values - problem.Y[rows, None, None]
            press += np.tensordot(problem.weights[rows], np.square(errors, out=errors), axes=1)
        rank, size = max(rank, block.rank), size + block.values.size
        kept = [*kept, block] if size <= _KEPT else []
    return Surface(study, method, press / problem.weights[splits.rows].sum(), rank, kept or None)
