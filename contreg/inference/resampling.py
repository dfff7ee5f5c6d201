"""One setting, refitted on many training sets: the jackknife, the bootstrap, and folds' models.

Where rows come in groups, whole groups are left out or drawn.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from contreg.core import fit as fits
from contreg.core.fit import Fit
from contreg.core.refit import engine
from contreg.core.refit.job import Job
from contreg.core.splits import Splits
from contreg.core.training import Reader
from contreg.inference.variability import around
from contreg.limits import check_memory
from contreg.progress import track
from contreg.validation.study import Study

_CHUNK = 1 << 22  # elements


@dataclass(frozen=True)
class Replicates:
    """The parameters of B refits, in the data's units."""

    params: np.ndarray  # (B, q, terms)
    jackknifed: bool

    def _deviations(self) -> np.ndarray:
        count = len(self.params)
        share = (count - 1) / count if self.jackknifed else 1 / (count - 1)
        return (self.params - self.params.mean(axis=0)) * np.sqrt(share)

    @property
    def std_errors(self) -> np.ndarray:
        """(terms, q)"""
        return np.linalg.norm(self._deviations(), axis=0).T

    def covariance(self) -> np.ndarray:
        """(q terms, q terms), one response after another."""
        deviations = self._deviations().reshape(len(self.params), -1)
        return deviations.T @ deviations

    def limits(self, estimate: np.ndarray, level: float) -> np.ndarray:
        """(2, terms, q): a t interval for the jackknife, and percentiles for the bootstrap."""
        if not self.jackknifed:
            return np.quantile(self.params, [(1 - level) / 2, (1 + level) / 2], axis=0).mT
        return around(estimate, self.std_errors, level, len(self.params) - 1)


def _refit(study: Study, fit: Fit, parts: Iterable[Splits], total: int, label: str) -> np.ndarray:
    """Coefficients (total, q, p + f) on [Z, Q], with any learned terms as all rows taught them."""
    problem, trainer = study.problem, study.trainer.with_terms_fixed()
    check_memory(
        16 * total * problem.q * (problem.p + 1),
        f"Keeping {total} refits of {problem.p} predictors",
        "Use fewer resamples, or the default method.",
    )

    def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        done = 0
        for splits in parts:
            for block in engine.refit(Job(trainer, splits, predicts=False), fit.method, fit.ncomp):
                yield done + block.folds, block.values[:, 0, -1]
            done += len(splits)

    coefficients = np.empty((total, problem.q, problem.p + problem.projected))
    for places, values in track(blocks(), total, label, study.progress, lambda pair: len(pair[0])):
        coefficients[places] = values
    return coefficients


def _replicates(fit: Fit, coefficients: np.ndarray, jackknifed: bool) -> Replicates:
    on_z, on_q = np.split(coefficients, [fit.problem.p], axis=2)
    return Replicates(fit.problem.units.params(on_z, on_q), jackknifed)


def jackknife(study: Study, fit: Fit, resamples: int) -> Replicates:
    """Refit without each row or group, in at most `resamples` fits."""
    splits = study.leave_out(resamples)
    return _replicates(fit, _refit(study, fit, [splits], len(splits), "Jackknife"), True)


def bootstrap(study: Study, fit: Fit, resamples: int) -> Replicates:
    """Refit on rows or groups drawn with replacement."""
    n, rng = study.problem.n, np.random.default_rng(study.seed)
    members = study.leave_out(n)

    def parts() -> Iterator[Splits]:
        step = max(1, _CHUNK // n)
        for start in range(0, resamples, step):
            draws = rng.integers(len(members), size=(min(step, resamples - start), len(members)))
            if study.units is None:
                yield Splits.training_only(n, list(draws))
            else:
                yield Splits.training_only(n, [members.rows[members.entries(d)] for d in draws])

    return _replicates(fit, _refit(study, fit, parts(), resamples, "Bootstrap"), False)


@dataclass(frozen=True, eq=False)
class SharedModels:
    """The models of F training sets that have the same predictors."""

    errors: np.ndarray  # (E, q) on the splits' test rows
    equations: np.ndarray  # (F, q, 1 + p) for rows less the mean of all rows

    def predictions(self, new: Any, centred: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the new rows at a time, with every model's centred predictions (F, m, q)."""
        count = 1 + len(centred) * self.equations[..., 0].size // _CHUNK
        for rows in np.array_split(np.arange(len(centred)), count):
            yield rows, centred[rows] @ self.equations[..., 1:].mT + self.equations[:, None, :, 0]


@dataclass(frozen=True, eq=False)
class OwnModels:
    """The models of F training sets, each of which has learned its own predictors."""

    errors: np.ndarray
    models: list[tuple[Reader, np.ndarray, np.ndarray]]  # reader, mean (p,), equation (q, 1 + p)
    own_rows: np.ndarray | None  # (F, n, q) their predictions of all rows, if few enough to keep

    def predictions(self, new: Any, centred: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As for `SharedModels`. If `new` is None, the rows are those of the fit."""
        found = self.own_rows
        if new is not None:
            check_memory(
                8 * len(self.models) * len(centred) * self.errors.shape[1],
                f"Predicting {len(centred):,} rows by {len(self.models):,} models",
                "Predict fewer rows at a time.",
            )
            parts = [(read(new) - mean) @ e[:, 1:].T + e[:, 0] for read, mean, e in self.models]
            found = np.array(parts)
        if found is None:
            raise ValueError("Each fold has learned its own terms. Give the rows: predict(data).")
        yield np.arange(len(centred)), found


FoldModels = SharedModels | OwnModels


def fold_models(study: Study, fit: Fit, splits: Splits) -> FoldModels:
    """Train the fit's setting on each training set."""
    problem = study.problem
    if not study.trainer.shares_predictors:
        return _own_models(study, fit, splits)
    coefficients = _refit(study, fit, [splits], len(splits), "Refitting")
    predicted = [problem.rows.predict(splits.test(f), own) for f, own in enumerate(coefficients)]
    units = problem.units
    equations = units.changes(*np.split(coefficients, [problem.p], axis=2)) + units.base
    return SharedModels(problem.rows.Y[splits.rows] - np.vstack(predicted), equations)


def _own_models(study: Study, fit: Fit, splits: Splits) -> OwnModels:
    Y, errors, models, own_rows = study.trainer.shared[1], [], [], []
    keeps_rows = len(splits) * Y.size <= 8 * _CHUNK
    for fold in track(range(len(splits)), len(splits), "Refitting", study.progress):
        training = study.trainer.on(*splits.distinct(fold))
        part, test = training.problem, splits.test(fold)
        own = fits.fit(part, fit.method, fit.ncomp) or fits.fit(
            part, fit.method, part.spectrum.rank
        )
        assert own is not None and training.read is not None
        errors.append(Y[test] - training.predict(own.slopes, test))
        models.append((training.read, part.units.x_mean, own.equation))
        if keeps_rows:
            own_rows.append(training.predict(own.slopes, np.arange(len(Y))))
    return OwnModels(np.vstack(errors), models, np.array(own_rows) if keeps_rows else None)
