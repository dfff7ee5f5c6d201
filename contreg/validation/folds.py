"""From what a user gives as `cv` and `groups` to training and test sets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol, get_args, runtime_checkable

import numpy as np

from contreg.core.splits import Splits
from contreg.validation.dealing import by_position

Kind = Literal["random", "consecutive", "interleaved", "stratified"]
_LEAVE_ONE_OUT_UP_TO = 200
_MANY_UNITS = 100  # in a fold, with which dealing them in turn is even enough


@runtime_checkable
class Splitter(Protocol):
    """A scikit-learn cross-validator."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any: ...
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int: ...


@dataclass(frozen=True)
class Folds:
    """A way to deal rows into folds. Made by `contreg.folds`."""

    k: int
    kind: Kind = "random"
    repeats: int = 1

    def __str__(self) -> str:
        again = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        return f"{self.k} {self.kind} folds{again}"

    def deal(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A fold for each of the units whose responses are y."""
        count = len(y)
        if self.kind != "stratified":
            return by_position(self.kind, self.k, count, rng, 0, count)
        # Each run of k neighbours in y goes to k different folds.
        runs, labels = np.tile(np.arange(self.k), (-(-count // self.k), 1)), np.empty(count, int)
        labels[np.argsort(y, kind="stable")] = rng.permuted(runs, axis=1).ravel()[:count]
        return labels

    def deal_classes(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A fold for each of the units, which have these numbers (units, q) of rows in each class.

        Every fold gets as nearly the same share of each class as whole units allow.
        """
        order, labels = rng.permutation(len(counts)), np.empty(len(counts), np.intp)
        sizes = counts.sum(axis=1)
        if sizes.max() == 1 or len(counts) > _MANY_UNITS * self.k:
            order = order[np.lexsort((sizes[order], counts.argmax(axis=1)[order]))]
            labels[order] = np.arange(len(counts)) % self.k
            return labels
        # The largest go first, each to the fold that has least of its classes, or else of all.
        shares, filled = (
            counts / np.maximum(counts.sum(axis=0), 1),
            np.zeros((self.k, counts.shape[1])),
        )
        wants = shares + 1e-6 * shares.sum(axis=1, keepdims=True)
        for unit in order[np.argsort(-sizes[order], kind="stable")].tolist():
            labels[unit] = fold = (filled @ wants[unit]).argmin()
            filled[fold] += shares[unit]
        return labels


def folds(k: int = 10, kind: Kind = "random", repeats: int = 1) -> Folds:
    """Describe k-fold cross-validation, for the `cv` keyword.

    Parameters
    ----------
    k : int
        The number of folds.
    kind : {"random", "consecutive", "interleaved", "stratified"}
        Consecutive folds are blocks of rows. Interleaved ones take every k-th row. Stratified
        ones are random, and each spans the range of the first response, or has its share of
        each class.
    repeats : int
        How often to deal random or stratified folds anew. The errors are averaged.

    Examples
    --------
    >>> print(folds(5, kind="stratified", repeats=3))
    5 stratified folds, repeated 3 times
    """
    for name, value, least in [("k", k, 2), ("repeats", repeats, 1)]:
        if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
            raise ValueError(
                f"Folds need a whole number {name} of at least {least}, and got {value!r}."
            )
    if kind not in get_args(Kind):
        raise ValueError(f"kind={kind!r} is not one of {', '.join(map(repr, get_args(Kind)))}.")
    if repeats > 1 and kind in ("consecutive", "interleaved"):
        raise ValueError(
            f"repeats={repeats} would repeat the same {kind} folds. "
            "Use repeats=1, or kind='random' or 'stratified'."
        )
    return Folds(int(k), kind, int(repeats))


@dataclass(frozen=True, repr=False)
class Pairs:
    """Splits that were given outright, as (training rows, test rows)."""

    pairs: tuple[tuple[np.ndarray, np.ndarray], ...]

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        return self.pairs

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.pairs)

    def __repr__(self) -> str:
        return "[(train, test), ...]"


# An array holds a fold number 0, 1, ... for each row.
Scheme = Literal["auto", "loo"] | Folds | Splitter | np.ndarray


def make_splits(
    scheme: Scheme, y: np.ndarray, groups: np.ndarray | None, seed: int, noun: str = "groups"
) -> tuple[Splits, str]:
    """The splits of the rows whose first response is y, and their description.

    For classes, y holds their integer codes. `noun` is what to call the sets of rows that `groups`
    keeps together.
    """
    if isinstance(scheme, str | Folds):
        return _deal(scheme, y, groups, seed, "rows" if groups is None else noun)
    if isinstance(scheme, np.ndarray):
        splits = Splits.from_labels(scheme[None])
        text = f"{len(splits)} given folds"
    else:
        splits = _from_splitter(scheme, y, groups if noun == "groups" else None)
        source = "given" if isinstance(scheme, Pairs) else type(scheme).__name__
        text = f"{len(splits)} {source} splits"
    if groups is not None and noun == "groups":
        _check_groups_are_whole(splits, groups)
    return splits, text


def _check_groups_are_whole(splits: Splits, groups: np.ndarray) -> None:
    if splits.trains is None:  # a test set must then hold every row of each of its groups
        size = int(groups.max()) + 1
        pairs, tested = np.unique(splits.owners * size + groups[splits.rows], return_counts=True)
        broken = pairs[tested != np.bincount(groups)[pairs % size]] // size
    else:
        folds = range(len(splits))
        sides = ((groups[splits.test(fold)], groups[splits.train(fold)]) for fold in folds)
        broken = np.flatnonzero([np.isin(*both).any() for both in sides])
    if len(broken):
        raise ValueError(
            f"cv puts rows of one group on both sides of split {broken[0]}. Give folds that keep "
            "the groups whole, or a number of folds, or leave out groups."
        )


def settled(
    scheme: str | Folds, rows: int, count: int, noun: str, classifies: bool = False
) -> tuple[Folds | None, str]:
    """What a scheme means for so many rows in `count` units, and its description.

    None stands for leaving out each unit. `noun` is "rows" unless the units are sets of them.
    """
    if count < 2:
        raise ValueError(f"Cross-validation needs at least 2 {noun}, and there is only one.")
    # Without one row, a training set's classes are out of balance, and always against that row.
    if scheme == "auto" and classifies:
        scheme = Folds(min(count, 10), "stratified")
    if scheme == "auto" and rows > _LEAVE_ONE_OUT_UP_TO and count > 10:
        scheme = Folds(10)
    if isinstance(scheme, str):
        text = "leave-one-group-out" if noun == "groups" else "leave-one-out"
        return None, text if noun == "rows" else f"{text} ({count} {noun})"
    if scheme.k > count:
        raise ValueError(
            f"cv={scheme.k} is too many folds for {count} {noun}. "
            f"Use cv={count} or fewer, or cv='loo'."
        )
    return scheme, str(scheme) if noun == "rows" else f"{scheme} of {count} {noun}"


def _deal(
    given: str | Folds, y: np.ndarray, groups: np.ndarray | None, seed: int, noun: str
) -> tuple[Splits, str]:
    units = np.arange(len(y))
    if groups is not None:  # numbered in order of appearance, for consecutive folds
        _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
        units = np.argsort(np.argsort(first))[codes]
    count = int(units.max()) + 1
    scheme, text = settled(given, len(y), count, noun, y.dtype.kind == "i")
    if scheme is None:
        return Splits.from_labels(units[None]), text
    if scheme.kind == "stratified" and y.dtype.kind == "i":
        q = int(y.max()) + 1
        deal = partial(
            scheme.deal_classes, np.bincount(units * q + y, minlength=count * q).reshape(count, q)
        )
    else:
        deal = partial(scheme.deal, np.bincount(units, y) / np.bincount(units))
    rng = np.random.default_rng(seed)
    labels = np.array([deal(rng)[units] for _ in range(scheme.repeats)])
    return Splits.from_labels(labels), text


def positions(given: Any, n: int) -> np.ndarray:
    """One side of a split, as positions among n rows. It may come as a boolean mask."""
    side = np.asarray(given)
    if side.dtype == bool and side.shape == (n,):
        return np.flatnonzero(side)
    if side.ndim != 1 or (side.size and side.dtype.kind not in "iu"):
        raise ValueError(
            f"cv has a split with {side.size:,} values of type {side.dtype} on one side. Give "
            f"(train, test) pairs of positions, or of masks with a value for each of {n:,} rows."
        )
    outside = (side < 0) | (side >= n)
    if outside.any():
        raise ValueError(
            f"cv names position {side[outside][0]}, which is out of range: the {n:,} rows are at "
            f"0 to {n - 1}. Give positions, not index labels."
        )
    return side.astype(np.intp)


def _from_splitter(splitter: Splitter, y: np.ndarray, groups: np.ndarray | None) -> Splits:
    n, tests, trains = len(y), [], []
    complementary = True
    for fold, pair in enumerate(splitter.split(np.zeros((n, 1)), y, groups)):
        train, test = (positions(side, n) for side in pair)
        if not (len(train) and len(test)):
            raise ValueError(f"cv={splitter!r} gave a split with no training or no test rows.")
        counts = np.bincount(train, minlength=n)
        if counts[test].any():
            raise ValueError(
                f"Split {fold} of cv tests {np.count_nonzero(counts[test]):,} rows that it also "
                "trains on, so its error would be far too small. Keep the two sides apart."
            )
        complementary &= bool(np.all(counts + np.bincount(test, minlength=n) == 1))
        tests.append(test)
        trains.append(train)
    if not tests:
        raise ValueError(f"cv={splitter!r} gave no split that tests any of the rows in the fit.")
    return Splits.from_sets(n, tests, None if complementary else trains)
