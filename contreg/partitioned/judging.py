"""A study of stand-in rows, which asks the partitions for whatever single rows must answer.

Every way to a single row of a study goes through `split`, `leave_out` or a surface's held-out
predictions. Here those refuse, so a stand-in cannot be taken for a row of the data.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from contreg.core.method import Method
from contreg.core.refit import engine
from contreg.core.refit.job import Job
from contreg.core.scaling import Scaling, looked_at
from contreg.core.splits import Splits
from contreg.core.standins import from_digests
from contreg.core.training import Trainer
from contreg.partitioned.passes import FoldEquations, Passes, Piece
from contreg.partitioned.reduction import Digested
from contreg.studies import projection_of
from contreg.validation.study import Study
from contreg.validation.surface import Place, Surface, standard_errors_of


def needs_rows(what: str, way_on: str = "") -> ValueError:
    return ValueError(
        f"{what} would need the rows of the Dask frame in memory, or read them again and again. "
        f"{way_on or 'Fit a sample for it: fit.update(data=data.sample(frac=...).compute()).'}"
    )


@dataclass(frozen=True, eq=False)
class ScatteredStudy(Study):
    """Its scheme has the fold of each stand-in, and so have its groups, if the rows have any."""

    digested: Digested = field(kw_only=True)
    _errors: dict[bytes, np.ndarray] = field(default_factory=dict, kw_only=True, repr=False)

    @classmethod
    def of(cls, digested: Digested, scaling: Scaling) -> ScatteredStudy:
        gathered, options = digested.gathered, digested.source.options
        spaced = gathered.positions % looked_at(digested.census.n).step == 0
        projection = projection_of(digested.design)
        problem, folds = from_digests(digested.digests, gathered.X, projection, scaling, spaced)
        groups = None if options.groups is None else folds
        seed = int(options.seed)
        return cls(Trainer(problem), folds, groups, seed, options.progress, digested=digested)

    @property
    def passes(self) -> Passes:
        return self.digested.passes

    @cached_property
    def repeats(self) -> None:
        return None

    @property
    def keeps_repeats_together(self) -> bool:
        return self.digested.source.groups_are_repeats

    @property
    def copies(self) -> int:
        return self.problem.n - self.unit_count if self.keeps_repeats_together else 0

    @property
    def units(self) -> np.ndarray | None:
        return None if self.passes.scan.groups is None else np.asarray(self.scheme)

    @cached_property
    def _unit_sizes(self) -> np.ndarray:
        return self.digested.census.sizes("groups").to_numpy()

    @cached_property
    def unit_count(self) -> int:
        return self.problem.n if self.units is None else len(self._unit_sizes)

    @property
    def tested_units(self) -> int:
        return self.unit_count

    @property
    def largest_group(self) -> int:
        return 1 if self.groups is None else int(self._unit_sizes.max())

    @cached_property
    def _folds(self) -> tuple[Splits, str]:
        if self.same_folds_as is not None:
            return self.same_folds_as._folds
        splits = Splits.from_labels(np.asarray(self.scheme)[None])
        if self._out_of_reach(splits).any():
            raise ValueError(
                "A level of an unshrunk term occurs in only one fold, so the other folds cannot "
                "predict its rows, and a Dask frame's summaries cannot set them apart. Merge the "
                "rare levels, or leave them out with subset=. If groups= or cv= names that same "
                "factor, leave it out there."
            )
        return splits, self.passes.scan.allotment.description

    def split(self, scheme: Any) -> NoReturn:
        raise needs_rows("Dealing other folds")

    def leave_out(self, most: int) -> NoReturn:
        raise needs_rows("Leaving out, drawing or shuffling single rows or groups")

    def judged(self, surface: Surface) -> ScatteredSurface:
        return ScatteredSurface(**vars(surface))

    @cached_property
    def _for_coefficients(self) -> Job:
        if not self.job.predicts:
            return self.job
        return Job(self.trainer, self.splits, predicts=False, remembers=True)

    def equations(self, method: Method, ncomps: Sequence[int]) -> FoldEquations:
        """Of a method at a single value, with these numbers of factors."""
        problem = self.problem
        values = np.empty((len(self.splits), len(ncomps), problem.q, problem.p + problem.projected))
        for block in engine.refit(self._for_coefficients, method, max(ncomps)):
            values[block.folds] = block.values[:, 0, list(ncomps)]
        on_z, on_q = np.split(values, [problem.p], axis=-1)
        return FoldEquations(problem.units.x_mean, problem.units.equation(on_z, on_q))

    def squares_errors(
        self, models: FoldEquations, mixes: np.ndarray, means: np.ndarray
    ) -> np.ndarray:
        """As a surface's, given the means (j,). A pass is made once for the same question."""
        key = hashlib.sha256(models.equations.tobytes() + mixes.tobytes()).digest()
        if key not in self._errors:
            sums = self.passes.squared_sums(partial(_deviations, models, mixes, means), len(means))
            self._errors[key] = standard_errors_of(sums, self.problem.mass, self.unit_count)
        return self._errors[key]


def _deviations(
    models: FoldEquations, mixes: np.ndarray, means: np.ndarray, piece: Piece
) -> np.ndarray:
    return (np.tensordot(models.errors(piece) ** 2, mixes, 2) - means) * piece.weights[:, None]


@dataclass(frozen=True, eq=False)
class ScatteredSurface(Surface):
    study: ScatteredStudy

    def _held_out(self, row: int, ncomps: Sequence[int]) -> NoReturn:
        raise needs_rows("Holding the error of every row")

    def equations(self, row: int, ncomps: Sequence[int]) -> FoldEquations:
        return self.study.equations(self.method.at([self.method.values[row]]), ncomps)

    def squares_errors(self, models: Sequence[Place], mixes: np.ndarray) -> np.ndarray:
        tables = []
        for surface, row, ncomp in models:
            if not (isinstance(surface, ScatteredSurface) and surface._has_rows_of(self)):
                raise needs_rows("Pairing the errors of two formulas", "Use evaluate() on each.")
            tables.append(surface.equations(row, [ncomp]))
        joined = replace(tables[0], equations=np.hstack([table.equations for table in tables]))
        msep = np.array([surface.msep[row, ncomp] for surface, row, ncomp in models])
        return self.study.squares_errors(joined, mixes, np.tensordot(msep, mixes, 2))

    def _has_rows_of(self, other: ScatteredSurface) -> bool:
        return self.study.digested is other.study.digested

    def standard_error(self, row: int, ncomp: int) -> float:
        mixes = self.problem.pooling[None, :, None]
        return float(self.squares_errors([(self, row, ncomp)], mixes)[0])

    def error_reaches(self, row: int, ncomp: int, size: float) -> bool:
        """The gathered rows give some terms of the error's sum of squares, and mostly enough."""
        if self.study.units is None:
            models, mixes = self.equations(row, [ncomp]), self.problem.pooling[None, :, None]
            some = _deviations(
                models, mixes, self.pooled[row, [ncomp]], self.study.digested.gathered
            )
            if np.linalg.norm(some) / self.problem.mass >= size:
                return True
        return super().error_reaches(row, ncomp, size)

    def paired_errors(self, row: int, rivals: Sequence[int], best: int) -> Iterator[float]:
        if not rivals:
            return
        ncomps, count = [*rivals, best], len(rivals)
        contrasts = np.vstack([np.eye(count), -np.ones(count)])
        mixes = contrasts[:, None] * self.problem.pooling[:, None]
        means = np.tensordot(self.msep[row, ncomps], mixes, 2)
        yield from self.study.squares_errors(self.equations(row, ncomps), mixes, means).tolist()
