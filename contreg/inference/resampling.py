"""The jackknife, the bootstrap and CV+: one setting, refitted on many training sets.

Where rows come in groups, whole groups are left out or drawn.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from contreg.core.fit import Fit
from contreg.core.refit.splits import Splits
from contreg.inference.linearised import around
from contreg.limits import check_memory
from contreg.progress import track
from contreg.validation.folds import Folds, make_splits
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


def count_units(study: Study) -> int:
    """The number of groups, or else of rows."""
    return study.problem.n if study.groups is None else len(np.unique(study.groups))


def leave_out(study: Study, most: int) -> Splits:
    """Leave out each unit in turn or, if there are more than `most`, that many random parts."""
    y = study.problem.Y[:, 0]
    if count_units(study) <= most:
        return make_splits("loo", y, study.groups, study.seed)[0]
    return make_splits(Folds(most), y, study.groups, study.seed)[0]


def _refit(study: Study, fit: Fit, parts: Iterable[Splits], total: int, label: str) -> np.ndarray:
    """Coefficients (total, q, p + 1) for the problem's Z and Y, with the intercept last."""
    problem, quiet = study.problem, replace(study, progress=False)
    check_memory(
        16 * total * problem.q * (problem.p + 1),
        f"Keeping {total} refits of {problem.p} predictors",
        "Use fewer resamples, or the default method.",
    )

    def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        done = 0
        for splits in parts:
            for block in quiet.refit(fit.method, fit.ncomp, predicts=False, splits=splits):
                yield done + block.folds, block.values[:, 0, -1]
            done += len(splits)

    coefficients = np.empty((total, problem.q, problem.p + 1))
    for places, values in track(blocks(), total, label, study.progress, lambda pair: len(pair[0])):
        coefficients[places] = values
    return coefficients


def _in_data_units(fit: Fit, coefficients: np.ndarray) -> np.ndarray:
    problem = fit.problem
    slopes = coefficients[..., :-1] / problem.x_scale
    if not problem.intercept:
        return slopes
    intercepts = problem.y_mean + coefficients[..., -1] - slopes @ problem.x_mean
    return np.concatenate([intercepts[..., None], slopes], axis=2)


def jackknife(study: Study, fit: Fit, resamples: int) -> Replicates:
    """Refit without each row or group, in at most `resamples` fits."""
    splits = leave_out(study, resamples)
    coefficients = _refit(study, fit, [splits], len(splits), "Jackknife")
    return Replicates(_in_data_units(fit, coefficients), jackknifed=True)


def bootstrap(study: Study, fit: Fit, resamples: int) -> Replicates:
    """Refit on rows or groups drawn with replacement."""
    n, rng = study.problem.n, np.random.default_rng(study.seed)
    members = leave_out(study, n)

    def parts() -> Iterator[Splits]:
        step = max(1, _CHUNK // n)
        for start in range(0, resamples, step):
            draws = rng.integers(len(members), size=(min(step, resamples - start), len(members)))
            if study.groups is None:
                yield Splits.training_only(n, list(draws))
            else:
                yield Splits.training_only(n, [members.rows[members.entries(d)] for d in draws])

    coefficients = _refit(study, fit, parts(), resamples, "Bootstrap")
    return Replicates(_in_data_units(fit, coefficients), jackknifed=False)


@dataclass(frozen=True)
class CrossFits:
    """Each fold's model and its errors, for the intervals of Barber et al. (2021)."""

    coefficients: np.ndarray  # (F, q, p + 1) for the problem's Z and Y
    folds: np.ndarray  # (E,) the fold of each held-out row
    errors: np.ndarray  # (E, q) absolute, as if at weight 1
    rows: int  # how many different rows were held out

    @classmethod
    def of(cls, study: Study, fit: Fit, splits: Splits) -> CrossFits:
        problem, count = study.problem, len(splits)
        models = _refit(study, fit, [splits], count, "Refitting")
        predicted = [
            problem.Z[splits.test(fold)] @ model[:, :-1].T + model[:, -1]
            for fold, model in enumerate(models)
        ]
        errors = problem.weigh(np.abs(problem.Y[splits.rows] - np.vstack(predicted)), splits.rows)
        folds = np.repeat(np.arange(count), splits.sizes)
        return cls(models, folds, errors, len(np.unique(splits.rows)))

    def limits(self, Z: np.ndarray, weights: np.ndarray, level: float) -> np.ndarray:
        """(2, m, q) centred limits for new responses at rows Z (m, p) with these weights."""
        rank = int(np.ceil(level * (self.rows + 1) - 1e-9))
        if rank > self.rows:
            raise ValueError(
                f"level={level:g} is too high for a distribution-free interval from {self.rows} "
                f"held-out rows: it would be infinite. Use a level of at most {self.rows}/"
                f"{self.rows + 1}, or the default method."
            )
        entries = len(self.errors)
        place = -(-rank * entries // self.rows) - 1  # repeated folds hold each row out again
        limits = np.empty((2, len(Z), self.errors.shape[1]))
        for part in np.array_split(np.arange(len(Z)), 1 + len(Z) * self.errors.size // _CHUNK):
            centres = Z[part] @ self.coefficients[..., :-1].mT + self.coefficients[:, None, :, -1]
            centres = centres[self.folds]
            reach = self.errors[:, None] / np.sqrt(weights[part, None])
            limits[0, part] = -np.partition(reach - centres, place, axis=0)[place]
            limits[1, part] = np.partition(reach + centres, place, axis=0)[place]
        return limits
