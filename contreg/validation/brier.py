"""The loss for classes: the Brier score of calibrated, held-out probabilities.

The methods fit the class indicators as they would any responses. Each training set's fit then gives
a discriminant rule, and the held-out rows give each model its temperature.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core.discriminant import Classifier, Discriminant, spread_of
from contreg.core.method import Method
from contreg.core.problem import Problem
from contreg.core.refit.job import Block
from contreg.core.spectrum import times
from contreg.core.splits import Splits
from contreg.validation.loss import HeldOut, Loss
from contreg.validation.population import Population, steadied
from contreg.validation.study import Study
from contreg.validation.surface import Surface
from contreg.validation.temperature import Evidence, Support, settle
from contreg.validation.tuning import Tuning

# Unlike a squared error, this score needs each row under each model. So models are chosen and
# calibrated on about this many of the held-out rows, matched to all of them.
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


def prior_spread(method: Method, ncomp: int, problem: Problem, priors: np.ndarray) -> float:
    """What `Discriminant` needs to know of a method at one value.

    Least squares on tall data is Fisher's own rule, and keeps the labels of every textbook.
    """
    is_least_squares = method.is_least_squares or method.held_delta == 0
    is_textbook = is_least_squares and not problem.wide if ncomp else not problem.max_rank
    return spread_of(priors) if is_textbook else 0.0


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

    @property
    def is_sample(self) -> bool:
        return bool(self.judged_shares.min() < 1)

    @property
    def _counts(self) -> np.ndarray:
        """(q,) each class's entries, judged or not."""
        return np.bincount(self.study.codes[self.splits.rows], minlength=len(self.priors))

    @cached_property
    def judged_shares(self) -> np.ndarray:
        """(q,) of each class's entries."""
        counts, judged = self._counts, np.bincount(self.codes, minlength=len(self.priors))
        return np.where(counts > 0, judged / np.maximum(counts, 1), 1.0)

    @property
    def _copies(self) -> np.ndarray | None:
        """(m,) codes that the exact copies of a measured row share."""
        return None if self.study.repeats is None else self.study.repeats[self.rows]

    @cached_property
    def support(self) -> Support:
        """Rows count by Kish's formula, whatever the scale of their weights, and copies as one."""
        copies = None if self.is_sample else self._copies
        units = np.unique(self.rows if copies is None else copies, return_inverse=True)[1]
        squares = self.weights * np.bincount(units, self.weights)[units]
        repeats = len(self.rows) / len(np.unique(self.rows))
        return Support(1 / squares.sum(), 1 / (squares @ self.judged_shares[self.codes]), repeats)

    def _freedom(self, ncomps: np.ndarray) -> np.ndarray:
        """(M,) see `Evidence`. It is the same in a search and out of it, so `at` repeats a fit."""
        study = self.study
        source = study.same_folds_as if study.selects and study.same_folds_as else study
        predictors = np.count_nonzero(source.problem.x_squares)
        free = study.problem.projected - 1 + predictors * (ncomps > 0)
        return free / (free + min(study.unit_count, self.support.whole_count))

    def evidence(self, surface: Surface, rows: np.ndarray, ncomps: np.ndarray) -> Evidence:
        """Of the M models at these rows of the grid and these numbers of factors."""
        study, splits, q = self.study, self.splits, len(self.priors)
        grid, kinds = surface.method.values, list(zip(rows, ncomps > 0, strict=True))
        spreads = {
            (row, any_): prior_spread(
                surface.method.at([grid[row]]), any_, study.problem, self.priors
            )
            for row, any_ in set(kinds)
        }
        spread = np.array([spreads[kind] for kind in kinds])
        blocks: Iterable[Block] | None = surface.blocks
        if blocks is None:
            needed, rows = np.unique(rows, return_inverse=True)
            blocks = study.refit(surface.method.at(grid[needed]), int(ncomps.max()))
        values = np.empty((len(rows), q, len(self.rows)))
        reach, tilt = np.empty((2, len(rows), len(splits)))
        priors = np.empty((len(splits), q))
        population = Population.empty(study, self.priors, len(rows)) if self.is_sample else None
        for block in blocks:
            assert block.unexplained is not None
            totals, outputs = study.class_totals[block.folds, None], block.values[:, rows, ncomps]
            rules = Discriminant.of(totals, block.unexplained[:, rows, ncomps], spread)
            reach[:, block.folds], tilt[:, block.folds] = rules.reach.T, rules.tilt.T
            priors[block.folds] = rules.present[:, 0] * self.priors
            self._fill(values, block.folds, outputs, rules)
            if population is not None:
                population.add(block.folds, outputs, rules)
        priors /= priors.sum(axis=1, keepdims=True)
        of_models = reach, tilt, spread, self._freedom(ncomps), np.full(len(rows), np.inf)
        folds = splits.owners[self.entries]
        evidence = Evidence(values, *of_models, priors, folds, self.codes, self.weights)
        return evidence if population is None else population.matched(evidence)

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
            part = evidence.of_models(slice(start, start + step))
            guess = part.guess(self.support)[0]
            found.append(settle(guess, part.scores(guess), self.support.count))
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

    def worth_judging(self, method: Method) -> Method:
        """Every third ridge constant, since the score is too rough to tell neighbours apart."""
        is_fine = method.parameter.name == "delta" and method.max_ncomp(len(self.priors)) == 1
        return method.at(method.values[::3]) if is_fine else method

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
        losses = evidence.losses(panel.calibrate(evidence)[0])
        if panel.is_sample:
            losses = steadied(losses, evidence, panel.judged_shares)
        return panel.as_entries(losses)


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
    def _judged(self) -> tuple[Panel, Evidence]:
        panel = self._loss.panel(self.tuning.study)
        return panel, self._evidence(panel)

    @property
    def trust(self) -> float:
        """The share of the held-out signal that is not put down to luck."""
        panel, evidence = self._judged
        return float(evidence.guess(panel.support)[1][0])

    @cached_property
    def classifier(self) -> Classifier:
        study, fit = self.tuning.study, self.tuning.fit
        (panel, evidence), every_row = self._judged, study.problem.rows
        scatter = every_row.response_scatter()
        unexplained = scatter - study.problem.cross @ fit.slopes
        rule = Discriminant.of(study.class_weights, unexplained, self.spread)
        return rule.classifier(self.priors, float(panel.calibrate(evidence)[0][0]))

    @property
    def spread(self) -> float:
        fit = self.tuning.fit
        return prior_spread(fit.method, fit.ncomp, self.tuning.problem, self.priors)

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
