"""The size of a chosen model's errors on rows that it has not seen.

Cross-validation measures that fairly for a model named beforehand. The winner among many owes
part of its small error to luck, which new rows will not repeat.
"""

from __future__ import annotations

import numpy as np

from contreg.validation.tuning import Tuning

_DRAWS = 400
_MOST_LUCK = 4.0  # more than this shows only that some rival failed badly in one fold
_UNITS = 200  # more folds than this are pooled, which bounds the memory


def optimism(tuning: Tuning) -> float:
    """The factor by which choosing has made the mean squared error look too small.

    The folds are resampled. Each draw picks its winner, which is then scored on the folds that
    the draw missed. Nothing is refitted.
    """
    study, count = tuning.study, min(len(tuning.study.splits), _UNITS)
    if count < 2 or len(tuning.labels) * len(tuning.ncomps) < 2:
        return 1.0
    ncomps = tuning.ncomps[tuning.ncomps <= tuning.surface.reach]
    press: np.ndarray = np.zeros((count, len(tuning.labels), len(ncomps)))
    for folds, squares in tuning.surface.press_by_fold():
        np.add.at(press, folds % count, tuning.problem.pool(squares)[:, :, ncomps])
    return winners_luck(press.reshape(count, -1), study.seed)


def winners_luck(press: np.ndarray, seed: int) -> float:
    """The same for any rivals, from their squared errors (folds, rivals)."""
    count = len(press)
    draws = np.random.default_rng(seed).multinomial(count, np.ones(count) / count, _DRAWS)
    winners, missed = np.argmin(draws @ press, axis=1), draws == 0
    apparent = np.sum(missed @ press[:, np.argmin(press.sum(axis=0))])
    if not apparent:
        return 1.0
    return float(np.clip(np.sum(missed * press.T[winners]) / apparent, 1.0, _MOST_LUCK))
