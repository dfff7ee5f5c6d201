"""Whether the predictors are scaled, and by how much.

Shrinkage falls hardest on what varies least, so in a table of mixed units it would erase a
predictor merely for its unit. The channels of a spectrum share one unit, and scaling them only
amplifies the noise in the quiet ones.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

_MIXED = 10  # the ratio of spreads beyond which the units are taken to differ
_SAMPLE = 500  # rows from which neighbours' correlations are judged
_RUN = 12  # neighbours that make a spectrum


@dataclass(frozen=True, eq=False)
class Scaling:
    """The predictors that are scaled get unit variance, or beside a spectrum its largest one."""

    scales: bool = False
    anew: bool = False  # whether each training set is scaled by itself
    channels: np.ndarray | None = None  # (p,) mask of the predictors that keep their unit
    reason: str = ""  # of an automatic decision
    responses: bool = False  # whether several responses count alike, whatever their units
    decided_by: Automatic | None = None  # so that a nested search can decide again

    def settle(self, Z: np.ndarray, squares: np.ndarray) -> Scaling:
        """The scaling of these centred predictors (n, p), with their sums of squares (p,)."""
        return self

    def divisors(self, variances: np.ndarray) -> np.ndarray:
        """What to divide predictors by, given their variances (..., p). Constants stay."""
        if not self.scales:
            return np.ones(variances.shape)
        if self.channels is not None:
            target = variances[..., self.channels].max(axis=-1, keepdims=True)
            variances = np.where(self.channels, 1.0, variances / np.where(target == 0, 1, target))
        return np.sqrt(np.where(variances <= 0, 1.0, variances))

    def in_training_sets(self) -> Scaling:
        """What is left to do for some of the rows, once all of them have been scaled."""
        return self if self.anew else self.of_responses_only()

    def of_responses_only(self) -> Scaling:
        return Scaling(responses=self.responses)

    def response_units(self, squares: np.ndarray, divisor: np.ndarray | float) -> np.ndarray:
        """The units (..., q) in which a method weighs responses that have these sums of squares.

        The responses themselves stay in the data's units, and so does all that is reported.
        """
        if not self.responses or squares.shape[-1] == 1:
            return np.ones(squares.shape)
        return np.sqrt(np.where(squares > 0, squares / np.asarray(divisor)[..., None], 1.0))


UNSCALED = Scaling()


@dataclass(frozen=True, eq=False)
class Automatic(Scaling):
    """Scale a tall table in mixed units. `channels` has those that are known by their names."""

    def settle(self, Z: np.ndarray, squares: np.ndarray, n: int | None = None) -> Scaling:
        """If `n` is given, Z has only the rows that are `looked_at` among so many."""
        decided = self._decide(Z, squares, n or len(Z))
        return replace(decided, responses=self.responses, decided_by=self)

    def _decide(self, Z: np.ndarray, squares: np.ndarray, n: int) -> Scaling:
        spreads, varies = np.sqrt(squares), squares > 0
        if not _are_mixed(spreads[varies]):
            return UNSCALED
        # Among many columns some are nearly all zero, and a new row that is not would be far out.
        if n <= np.count_nonzero(varies):
            return Scaling(reason="wide data")
        channels = find_channels(Z, spreads)
        if self.channels is not None and len(self.channels) == len(channels):
            channels |= self.channels
        if not np.any(channels & varies):
            return Scaling(True, True, reason="mixed units")
        if _are_mixed(np.append(spreads[varies & ~channels], spreads[channels].max())):
            return Scaling(True, True, channels, "mixed units; not the spectrum")
        return Scaling(reason="a spectrum")


def _are_mixed(spreads: np.ndarray) -> bool:
    return len(spreads) > 1 and bool(spreads.max() > _MIXED * spreads.min())


def looked_at(n: int) -> slice:
    """The rows by which channels are found."""
    return slice(None, None, -(-n // _SAMPLE))


def find_channels(Z: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The mask (p,) of the centred predictors that behave like the channels of a spectrum.

    Along a spectrum the spread changes gradually, and on its bands neighbours move together.
    Series that merely share a trend also move together, but their spreads jump with their units.
    """
    channels = np.zeros(len(spreads), bool)
    if len(spreads) <= _RUN:
        return channels
    rows = Z[looked_at(len(Z))]
    lengths = np.linalg.norm(rows, axis=0)
    together = np.einsum("ij,ij->j", rows[:, 1:], rows[:, :-1]) > 0.7 * lengths[1:] * lengths[:-1]
    gradual = np.maximum(spreads[1:], spreads[:-1]) <= 2.5 * np.minimum(spreads[1:], spreads[:-1])
    if not _has_a_band(together & gradual):
        return channels
    # Between and beside the bands there may be only noise, which belongs to the spectrum too.
    starts = np.flatnonzero(_in_each_run(gradual) >= _RUN - 1)
    if len(starts):
        steps = starts[0] + np.flatnonzero(gradual[starts[0] : starts[-1] + _RUN])
        channels[steps[0] : steps[-1] + 2] = True
    return channels & ~_in_smaller_units(spreads, channels, together & gradual)


def _in_smaller_units(spreads: np.ndarray, channels: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """The mask (p,) of those channels that lie beyond a cliff in the spread, and far below.

    They are a few other variables between two blocks, or a second block with bands of its own.
    A long stretch without bands is the spectrum's noise.
    """
    columns, found = np.flatnonzero(channels & (spreads > 0)), np.zeros(len(spreads), bool)
    cliffs = np.flatnonzero(np.abs(np.diff(np.log(spreads[columns]))) > np.log(_MIXED))
    if not len(cliffs):
        return found
    blocks = np.split(columns, cliffs + 1)
    has_bands = [len(b) > _RUN and _has_a_band(joined[b[0] : b[-1]]) for b in blocks]
    largest = np.array([spreads[block].max() for block in blocks])
    loudest = largest[has_bands].max(initial=0)
    for block, is_banded, size in zip(blocks, has_bands, largest, strict=True):
        found[block] = (is_banded or len(block) <= _RUN) and _MIXED * size < loudest
    return found


def _has_a_band(joined: np.ndarray) -> bool:
    return bool(_in_each_run(joined).max() >= 0.75 * _RUN)


def _in_each_run(steps: np.ndarray) -> np.ndarray:
    """How many are true in each run of neighbouring steps."""
    return np.convolve(steps.astype(int), np.ones(_RUN, int), "valid")
