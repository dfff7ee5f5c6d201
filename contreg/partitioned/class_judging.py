"""Choosing and calibrating a model of classes, on the judged rows that the main pass gathered.

Those are the same few thousand as in memory, so the search takes no further pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from contreg.core.discriminant import Classifier, Discriminant
from contreg.core.preparation import prepare
from contreg.core.refit.job import Job
from contreg.core.splits import Splits
from contreg.partitioned.judging import ScatteredStudy, needs_rows
from contreg.partitioned.passes import FoldEquations, Piece
from contreg.validation.brier import Brier, Calibrated, Panel, is_judged
from contreg.validation.repeats import find_repeats
from contreg.validation.study import Study
from contreg.validation.surface import Surface, standard_errors_of


@dataclass(frozen=True, eq=False)
class ClassStudy(ScatteredStudy):
    """A study of the indicators of classes, whose weights follow from the digests' means."""

    @property
    def codes(self) -> NoReturn:
        raise needs_rows("Holding the class of every row")

    @property
    def class_counts(self) -> np.ndarray:
        counts = self.passes.scan.class_counts
        assert counts is not None
        return counts

    @cached_property
    def tested_classes(self) -> np.ndarray:
        q, digests = self.problem.q, self.digested.digests
        return np.array([(d.origin + d.shift)[-q:] * d.weighing.mass for d in digests])

    @property
    def class_weights(self) -> np.ndarray:
        return self.tested_classes.sum(axis=0)

    @cached_property
    def job(self) -> Job:
        """Predictions of the stand-ins would be of no use."""
        return Job(self.trainer, self.splits, predicts=False, remembers=True, scatters=True)

    @cached_property
    def judged_rows(self) -> Piece:
        """Fold after fold."""
        rows = self.digested.gathered
        own = np.flatnonzero(is_judged(rows.positions, rows.codes, self.class_counts))
        return rows.take(own[np.argsort(rows.folds[own], kind="stable")])

    def judged(self, surface: Surface) -> Any:
        return JudgedSurface(**vars(surface))

    def with_priors(self, priors: np.ndarray) -> ClassStudy:
        return replace(self, loss=GatheredBrier(priors), classifies=True)


@dataclass(frozen=True, eq=False)
class JudgedSurface(Surface):
    """Its entries are the judged rows. Any other row would have the mean loss, and add no error."""

    study: ClassStudy

    def _held_out(self, row: int, ncomps: Sequence[int]) -> NoReturn:
        raise needs_rows("Holding the error of every row")

    def standard_errors(self, losses: np.ndarray) -> np.ndarray:
        rows = self.study.judged_rows
        deviations = (losses - np.average(losses, 0, rows.weights)).T * rows.weights
        units = np.unique(rows.groups, return_inverse=True)[1]
        sums = np.array([np.bincount(units, column) for column in deviations])
        return standard_errors_of(np.vecdot(sums, sums), self.problem.mass, self.study.unit_count)


@dataclass(frozen=True, eq=False)
class GatheredBrier(Brier):
    def panel(self, study: Study) -> Panel:
        assert isinstance(study, ClassStudy)
        rows, count = study.judged_rows, len(study.splits)
        entries, starts = np.arange(len(rows)), np.searchsorted(rows.folds, np.arange(count + 1))
        splits = Splits(len(rows), entries, starts)
        return GatheredPanel(study, self.priors, splits, entries, piece=rows)


@dataclass(frozen=True, eq=False)
class GatheredPanel(Panel):
    piece: Piece = field(kw_only=True)

    @property
    def codes(self) -> np.ndarray:
        return self.piece.codes

    @property
    def own_weights(self) -> np.ndarray:
        return self.piece.weights

    @property
    def _counts(self) -> np.ndarray:
        return self.study.class_counts

    @property
    def _copies(self) -> np.ndarray | None:
        return find_repeats(prepare(self.piece.X.copy(), self.piece.Y))

    @property
    def _mass(self) -> float:
        return self.study.problem.mass

    def _features(self, entries: slice) -> np.ndarray:
        units = self.study.problem.units
        return np.hstack(units.convert(self.piece.X[entries] - units.x_mean))

    @cached_property
    def _base(self) -> np.ndarray:
        units = self.study.problem.units
        base = units.equation(np.zeros((len(units.y_mean), len(units.x_mean))))
        return base[:, 1:] @ (self.piece.X - units.x_mean).T + base[:, :1]


@dataclass(frozen=True, eq=False)
class FoldClassifiers:
    """For each training set, its fit of the indicators and its rule."""

    models: FoldEquations
    rules: list[Classifier]

    @classmethod
    def of(cls, calibrated: Calibrated) -> FoldClassifiers:
        tuning, temperature = calibrated.tuning, calibrated.classifier.temperature
        study, method, ncomp = tuning.study, tuning.fit.method, tuning.choice[1]
        assert isinstance(study, ClassStudy)
        rules = {}
        for block in study.refit(method, ncomp):
            assert block.unexplained is not None
            for fold, unexplained in zip(block.folds, block.unexplained[:, 0, ncomp], strict=True):
                rule = Discriminant.of(study.class_totals[fold], unexplained, calibrated.spread)
                rules[fold] = rule.classifier(calibrated.priors, temperature)
        return cls(study.equations(method, [ncomp]), [rules[fold] for fold in sorted(rules)])

    def probabilities(self, piece: Piece) -> np.ndarray:
        """(m, q) by the rules that have not seen these rows."""
        values = self.models.held_out(piece)[:, 0]
        for fold in np.unique(piece.folds):
            rows = piece.folds == fold
            values[rows] = self.rules[fold].probabilities(values[rows])
        return values
