"""The analysis of a Dask frame. What has a value for each row is lazy, or is of the sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from contreg.core.preparation import prepare
from contreg.core.problem import Problem
from contreg.core.training import Trainer
from contreg.formula import Design, ModelFrame
from contreg.formula.table import read
from contreg.inference.alarm import Alarm
from contreg.inference.band import Band, make_band
from contreg.inference.check import Check
from contreg.inference.heldout import optimism
from contreg.options import Options
from contreg.partitioned import graphs
from contreg.partitioned.class_judging import ClassStudy
from contreg.partitioned.judging import ScatteredStudy, needs_rows
from contreg.partitioned.noise import ScatteredLinearised, ScatteredMisses, chosen_equations
from contreg.partitioned.passes import FoldEquations, Piece
from contreg.partitioned.reduction import Digested, digested
from contreg.partitioned.source import DaskSource, column_for
from contreg.results.analysis import Analysis
from contreg.results.inspection import Inspection, alarm_of, inspect
from contreg.results.predictor import Targets
from contreg.results.stored import Stored
from contreg.studies import scaling_for
from contreg.validation.brier import Brier
from contreg.validation.dealing import AT_ONCE
from contreg.validation.priors import for_classes
from contreg.validation.repeats import find_repeats
from contreg.validation.request import Request
from contreg.validation.study import Study

_REPEATS = (
    "Some rows are exact repeats of others. Among so many rows the folds may split them, which "
    "flatters the error: drop the copies, or name each row's sample with groups=."
)


@dataclass(frozen=True, eq=False)
class ScatteredFrame:
    """What takes the place of a `ModelFrame`. It has rows only if it `is_sample`."""

    digested: Digested
    is_sample: bool = False

    @property
    def design(self) -> Design:
        return self.digested.design

    @property
    def n_missing(self) -> int:
        return self.digested.census.missing

    @property
    def n_excluded(self) -> int:
        return self.digested.census.excluded

    @property
    def weights(self) -> np.ndarray | None:
        """Those of the sample, if the fit has any."""
        return (
            None if self.digested.source.options.weights is None else self.digested.sample.weights
        )

    @property
    def piece(self) -> Piece:
        if not self.is_sample:
            raise needs_rows("Going through the rows one by one")
        return self.digested.sample

    @property
    def index(self) -> pd.Index:
        return self.piece.index

    @property
    def Y(self) -> np.ndarray:
        return self.piece.Y

    def align(self, values: Any, what: str) -> np.ndarray:
        """One value for each row of the sample, which takes a pass over that column."""
        data = self.digested.source.data
        if isinstance(values, pd.Series) and values.index.equals(self.index):
            return np.array(values)
        if np.isscalar(values):
            values = data[data.columns[read(graphs.empty_of(data)).locate([str(values)])[0]]]
        if not graphs.is_dask(values):
            raise TypeError(
                f"{what} cannot be matched to the partitions of the Dask frame. Give a column's "
                "name, or a Dask series that was computed from the frame."
            )
        values = graphs.joined(data, column_for(what), values, what)[column_for(what)]
        return np.array(self.digested.column(values, self.piece))


def scattered_study(
    formula: str, data: Any, options: Options, request: Request, scaled_as: Request
) -> tuple[ModelFrame, Study, tuple[str, ...]]:
    """The frame, the study and the notes, as `studies` makes them of rows in memory."""
    source = DaskSource.of(formula, data, options)
    found = digested(source)
    splits_repeats = _splits_repeats(found)
    if splits_repeats and found.census.n <= AT_ONCE:
        found, splits_repeats = digested(source.with_repeats_together()), False
    scaling = scaling_for(found.design, found.census.n, options, scaled_as)
    classes = found.design.left.classes
    kind = ScatteredStudy if classes is None else ClassStudy
    study = for_classes(kind.of(found, scaling), classes, options.priors, request)
    if isinstance(study, ClassStudy) and isinstance(study.loss, Brier):
        study = study.with_priors(study.loss.priors)
    notes = (*found.notes, _REPEATS) if splits_repeats and request.cross_validates else found.notes
    frame = cast(ModelFrame, ScatteredFrame(found))
    return frame, study.for_a_search() if request.cross_validates else study, notes


def _splits_repeats(found: Digested) -> bool:
    """Whether automatic folds do, as far as the gathered rows show."""
    source, rows = found.source, found.gathered
    if source.intake.labels or source.scheme(found.design) != "auto":
        return False
    return find_repeats(prepare(rows.X.copy(), rows.Y)) is not None


@dataclass(frozen=True, eq=False)
class OwnRows(Stored):
    """A stored model with a piece of its training rows, for which it answers as the fit would."""

    piece: Piece = field(kw_only=True)
    judge: Judge | None = field(kw_only=True)

    def own_rows(self) -> Targets:  # type: ignore[override]
        return _targets(self.piece, self.equation.x_mean)

    @property
    def inspection(self) -> Inspection:  # type: ignore[override]
        assert self.judge is not None
        return self.judge.of(self.piece)


def _targets(piece: Piece, x_mean: np.ndarray) -> Targets:
    return Targets(None, piece.X - x_mean, piece.index, piece.weights)


@dataclass(frozen=True, eq=False)
class Judge:
    """What it takes to see any of the training rows as if they were held out."""

    check: Check
    models: FoldEquations
    positions: np.ndarray  # (s,) of the rows that the check was learned from
    distances: np.ndarray  # (s, 2) theirs

    def of(self, piece: Piece) -> Inspection:
        _, rows, own = np.intersect1d(piece.positions, self.positions, return_indices=True)
        errors = self.models.errors(piece)[:, 0]
        return Inspection(self.check, rows, self.distances[own], errors, piece.Y)


@dataclass(frozen=True, eq=False)
class ScatteredAnalysis(Analysis):
    """Its problem has stand-in rows. The check and the alarm are learned from the sample."""

    @property
    def study(self) -> ScatteredStudy:
        assert isinstance(self.tuning.study, ScatteredStudy)
        return self.tuning.study

    @property
    def _frame(self) -> ScatteredFrame:
        return cast(ScatteredFrame, self.frame)

    @cached_property
    def sampled(self) -> ScatteredAnalysis:
        """The same fit, as if the sample were all of its rows. Sums stay those of all rows."""
        return replace(self, frame=cast(ModelFrame, replace(self._frame, is_sample=True)))

    def each_row(self, function: Callable[[Piece], Any]) -> Any:
        """A labelled function of the rows: lazy, unless they are only the sample."""
        if self._frame.is_sample:
            return function(self._frame.piece)
        return self.study.passes.lazy(function, self.study.digested.gathered)

    @cached_property
    def linear(self) -> ScatteredLinearised:
        return ScatteredLinearised(self.tuning)

    @cached_property
    def band(self) -> Band:
        return make_band(self.linear, ScatteredMisses.of)

    @cached_property
    def fold_models(self) -> FoldEquations:
        return chosen_equations(self.tuning)

    @cached_property
    def _of_sample(self) -> Problem:
        sample = self.study.digested.sample
        return prepare(sample.X.copy(), sample.Y, sample.weights)

    @cached_property
    def judge(self) -> Judge:
        sample = self.study.digested.sample
        lookup, groups = self.study.passes.scan.groups, None
        if lookup is not None:  # in the sorted order of their labels, as in memory
            groups = pd.factorize(np.asarray(lookup.known[sample.groups]), sort=True)[0]
        study = Study(Trainer(self._of_sample), sample.folds, groups)
        tested, errors = np.arange(len(sample)), self.fold_models.errors(sample)[:, 0]
        found = inspect(study, self.design, tested, errors, optimism(self.tuning))
        return Judge(found.check, self.fold_models, sample.positions[found.rows], found.distances)

    @property
    def check(self) -> Check:
        return self.judge.check

    @cached_property
    def inspection(self) -> Inspection:
        return self.judge.of(self._frame.piece)

    @cached_property
    def alarm(self) -> Alarm:
        return alarm_of(self._of_sample, self.design)

    def own_rows(self) -> Targets:
        return _targets(self._frame.piece, self.equation.x_mean)

    def limits(self, targets: Targets, fit: np.ndarray, level: float, method: str) -> np.ndarray:
        if method != "linear":
            raise needs_rows(f"method={method!r}", "Use the default method.")
        return super().limits(targets, fit, level, method)
