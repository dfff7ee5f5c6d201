"""The loss for classes: the Brier score of calibrated, held-out probabilities.

The methods fit the class indicators as they would any responses. Each training set's fit then gives
a discriminant rule, and the held-out rows give each model its temperature.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contreg.core.discriminant import Classifier, Discriminant
from contreg.core.method import Method
from contreg.core.problem import Problem
from contreg.core.refit.job import Block
from contreg.core.spectrum import times
from contreg.core.splits import Splits
from contreg.validation.loss import HeldOut, Loss
from contreg.validation.study import Study
from contreg.validation.surface import Surface
from contreg.validation.temperature import Evidence, settle
from contreg.validation.tuning import Tuning

# Unlike a squared error, this score needs each row under each model. So models are chosen and
# calibrated on about this many of the held-out rows. The chosen one's figures come from all.
JUDGED = 3000
_CHUNK = 1 << 16  # elements that stay in cache
_GOLDEN = (5**0.5 - 1) / 2


def is_judged(positions: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Whether a search looks at each of some rows, of classes that have these counts (q,) in all.

    Each class gets an equal part, so a rare one is judged whole. The multiples of the golden ratio
    spread evenly over any order of the rows.
    """
    if counts.sum() <= JUDGED:
        return np.ones(len(positions), bool)
    return (positions * _GOLDEN) % 1 * counts[codes] < JUDGED / len(counts)


def keeps_textbook_labels(method: Method, problem: Problem) -> bool:
    """Whether a method at one value is least squares on tall data, and so Fisher's own rule."""
    return not problem.wide and (method.is_least_squares or method.held_delta == 0)


@dataclass(frozen=True, eq=False)
class Panel:
    """The held-out entries that are judged, weighted so that each class counts as its prior."""

    study: Study
    priors: np.ndarray  # (q,)
    splits: Splits
    entries: np.ndarray  # (m,) rising

    @classmethod
    def whole(cls, study: Study, priors: np.ndarray, splits: Splits) -> Panel:
        return cls(study, priors, splits, np.arange(len(splits.rows)))

    @classmethod
    def of(cls, study: Study, priors: np.ndarray) -> Panel:
        """Those that choose and calibrate."""
        rows = study.splits.rows
        counts = np.bincount(study.codes[rows], minlength=len(priors))
        judged = is_judged(rows, study.codes[rows], counts)
        return cls(study, priors, study.splits, np.flatnonzero(judged))

    @cached_property
    def rows(self) -> np.ndarray:
        return self.splits.rows[self.entries]

    @property
    def codes(self) -> np.ndarray:
        return self.study.codes[self.rows]

    @property
    def own_weights(self) -> np.ndarray:
        return self.study.problem.rows.weights[self.rows]

    @cached_property
    def _class_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """(q,) what each class has among the entries, and what it is to count for."""
        totals = np.bincount(self.codes, self.own_weights, len(self.priors))
        tested = self.priors * (totals > 0)
        return np.where(totals > 0, totals, 1.0), tested / tested.sum()

    @cached_property
    def weights(self) -> np.ndarray:
        """(m,) adding up to 1."""
        totals, shares = self._class_weights
        return self.own_weights * (shares / totals)[self.codes]

    @cached_property
    def repeats(self) -> float:
        return len(self.rows) / np.count_nonzero(np.bincount(self.rows))

    @cached_property
    def count(self) -> float:
        """How many independent rows the entries amount to. Weights count as in a variance."""
        totals, shares = self._class_weights
        one = min(self.study.problem.tally.lightest, 1.0)
        return float(1 / np.sum(shares**2 / totals) / one / self.repeats)

    def evidence(self, surface: Surface, rows: np.ndarray, ncomps: np.ndarray) -> Evidence:
        """Of the M models at these rows of the grid and these numbers of factors."""
        study, splits, q = self.study, self.splits, len(self.priors)
        grid = surface.method.values
        is_textbook = {
            row: keeps_textbook_labels(surface.method.at([grid[row]]), study.problem)
            for row in set(rows.tolist())
        }
        keeps_labels = np.array([is_textbook[row] for row in rows.tolist()])
        blocks: Iterable[Block] | None = surface.blocks
        if blocks is None:
            needed, rows = np.unique(rows, return_inverse=True)
            blocks = study.refit(surface.method.at(grid[needed]), int(ncomps.max()))
        values = np.empty((len(rows), q, len(self.rows)))
        reach, separation = np.empty((2, len(rows), len(splits)))
        present = np.empty((len(splits), q), bool)
        for block in blocks:
            assert block.unexplained is not None
            totals = study.class_totals[block.folds, None]
            rules = Discriminant.of(totals, block.unexplained[:, rows, ncomps])
            reach[:, block.folds], separation[:, block.folds] = rules.reach.T, rules.separation.T
            present[block.folds] = rules.present[:, 0]
            self._fill(values, block.folds, block.values[:, rows, ncomps], rules)
        folds, codes = splits.owners[self.entries], self.codes
        priors = present * self.priors
        priors /= priors.sum(axis=1, keepdims=True)
        textbook = separation * keeps_labels[:, None]
        return Evidence(values, reach, textbook, priors, folds, codes, self.weights)

    def _fill(
        self, values: np.ndarray, folds: np.ndarray, outputs: np.ndarray, rules: Discriminant
    ) -> None:
        """Write the evidence for these folds' entries, from a block's outputs for M models."""
        study, splits = self.study, self.splits
        starts, ends = (np.searchsorted(self.entries, splits.starts[folds + i]) for i in (0, 1))
        firsts = splits.sizes[folds].cumsum() - splits.sizes[folds]
        for i, (fold, start, end) in enumerate(zip(folds, starts, ends, strict=True)):
            if study.job.predicts:
                places = self.entries[start:end] - splits.starts[fold] + firsts[i]
                fitted = outputs[places].transpose(1, 2, 0) + self._base[:, start:end]
            else:
                fitted = times(outputs[i], self._features(slice(start, end)).T)
                fitted += self._base[:, start:end]
            out = np.matmul(rules.weights[i], fitted, out=values[:, :, start:end])
            out += rules.constants[i, ..., None]

    def _features(self, entries: slice) -> np.ndarray:
        """Their rows of [Z, Q]."""
        every_row, rows = self.study.problem.rows, self.rows[entries]
        return np.hstack([every_row.Z[rows], every_row.Q[rows]])

    @cached_property
    def _base(self) -> np.ndarray:
        """(q, m) what the projection took from the indicators."""
        indicators = np.eye(len(self.priors))[self.codes]
        return (indicators - self.study.problem.rows.Y[self.rows]).T

    @property
    def _mass(self) -> float:
        """The weight of all the held-out entries."""
        return float(self.study.problem.rows.weights[self.splits.rows].sum())

    def as_entries(self, losses: np.ndarray) -> np.ndarray:
        """Losses (M, m) as (E, M), with the same mean and error under the rows' own weights."""
        means, stretch = losses @ self.weights, self.weights * self._mass / self.own_weights
        entries = np.tile(means, (len(self.splits.rows), 1))
        entries[self.entries] += (losses.T - means) * stretch[:, None]
        return entries

    def calibrate(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each model's temperature (M,), and its Brier score."""
        step, found = max(_CHUNK // evidence.values[0].size, 1), []
        for start in range(0, len(evidence.values), step):
            some = slice(start, start + step)
            part = replace(
                evidence,
                values=evidence.values[some],
                reach=evidence.reach[some],
                textbook=evidence.textbook[some],
            )
            guess = part.sums().guess(self.count, self.repeats)
            found.append(settle(guess, part.scores(guess), self.count))
        temperatures, scores = np.hstack(found)
        return temperatures, scores


@dataclass(frozen=True, eq=False)
class Brier(Loss):
    """The sum over the classes of the squared errors of the probabilities, from 0 to 2.

    Every training set uses these priors. Its own shares would count against the rows it leaves out.
    """

    priors: np.ndarray  # (q,)

    def panel(self, study: Study) -> Panel:
        return Panel.of(study, self.priors)

    def means(self, held: HeldOut) -> np.ndarray:
        assert isinstance(held, Surface)
        grid, panel = len(held.msep), self.panel(held.study)
        rows, ncomps = np.mgrid[:grid, 1 : held.reach + 1].reshape(2, -1)
        # Without factors, all rows of the grid are one model.
        evidence = panel.evidence(held, np.append(0, rows), np.append(0, ncomps))
        scores = panel.calibrate(evidence)[1]
        return np.column_stack([np.full(grid, scores[0]), scores[1:].reshape(grid, -1)])

    def entries(self, held: HeldOut, row: int, ncomps: Sequence[int]) -> np.ndarray:
        assert isinstance(held, Surface)
        panel = self.panel(held.study)
        evidence = panel.evidence(held, np.full(len(ncomps), row), np.array(ncomps))
        return panel.as_entries(evidence.losses(panel.calibrate(evidence)[0]))


@dataclass(frozen=True, eq=False)
class Calibrated:
    """The chosen model of a tuning as a classifier, and what it does on all the held-out rows."""

    tuning: Tuning

    @property
    def _loss(self) -> Brier:
        loss = self.tuning.study.loss
        assert isinstance(loss, Brier)
        return loss

    @property
    def priors(self) -> np.ndarray:
        return self._loss.priors

    def _evidence(self, panel: Panel) -> Evidence:
        surface, (row, ncomp) = self.tuning.surface, self.tuning.choice
        if ncomp > surface.reach:
            surface, row = surface.further[row], 0
        return panel.evidence(surface, np.array([row]), np.array([ncomp]))

    @cached_property
    def classifier(self) -> Classifier:
        study, fit = self.tuning.study, self.tuning.fit
        panel, every_row = self._loss.panel(study), study.problem.rows
        scatter = (every_row.Y.T * every_row.weights) @ every_row.Y
        rule = Discriminant.of(study.class_weights, scatter - study.problem.cross @ fit.slopes)
        return Classifier(
            rule.weights,
            rule.constants,
            self.priors * rule.present,
            float(panel.calibrate(self._evidence(panel))[0][0]),
            float(rule.separation) if keeps_textbook_labels(fit.method, study.problem) else 0.0,
        )

    @cached_property
    def panel(self) -> Panel:
        return Panel.whole(self.tuning.study, self.priors, self.tuning.study.splits)

    @cached_property
    def held_out(self) -> Evidence:
        return self._evidence(self.panel)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(E, q) for each entry of the splits."""
        return self.held_out.probabilities(np.array([self.classifier.temperature]))[0].T
