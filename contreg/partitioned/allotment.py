"""Each row's fold, worked out within its partition, and the same as it would be in memory."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from contreg.formula.table import Table
from contreg.partitioned.census import Census
from contreg.validation.dealing import AT_ONCE, by_position
from contreg.validation.folds import Folds, settled

MOST_FOLDS = 500  # each has a summary of its own
_ONE_LOOKUP = threading.Lock()  # pandas builds an index's table on first use, and not safely


@dataclass(frozen=True, eq=False)
class Lookup:
    """The labels that a column has in all the rows."""

    column: str
    known: pd.Index

    def codes(self, table: Table) -> np.ndarray:
        """The place of each row's label."""
        codes, labels = pd.factorize(table.raw(table.position[self.column]))
        with _ONE_LOOKUP:
            return np.append(self.known.get_indexer(np.asarray(labels)), -1)[codes]


@dataclass(frozen=True, eq=False)
class Allotment:
    """The folds of all rows: by their labels, or else by their positions."""

    scheme: Folds | None  # None if the folds were given
    count: int
    description: str
    starts: np.ndarray  # (partitions + 1,) the position of each one's first row, and then n
    seed: int
    lookup: Lookup | None = None
    by_unit: np.ndarray | None = None  # the fold of each label, or without a lookup of each row

    def folds(self, table: Table, partition: int) -> np.ndarray:
        """For all the rows of a partition that take part."""
        start, stop, n = self.starts[[partition, partition + 1, -1]].tolist()
        if self.by_unit is not None:
            return self.by_unit[
                slice(start, stop) if self.lookup is None else self.lookup.codes(table)
            ]
        assert self.scheme is not None
        if n <= AT_ONCE:
            return _remembered(self.scheme, n, self.seed)[start:stop]
        return _dealt(self.scheme, n, self.seed, start, stop)


def _dealt(scheme: Folds, count: int, seed: int, start: int, stop: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return by_position(scheme.kind, scheme.k, count, rng, start, stop).astype(np.int16)


@lru_cache(maxsize=4)
def _remembered(scheme: Folds, count: int, seed: int) -> np.ndarray:
    """Every partition would otherwise shuffle all the rows."""
    return _dealt(scheme, count, seed, 0, count)


def refused_folds(fault: str) -> ValueError:
    return ValueError(
        f"{fault}, which a Dask frame does not allow. Use a number of folds, folds(k, "
        "'consecutive'), or a Dask series with each row's fold, such as cv=data['fold']."
    )


def allot(
    scheme: str | Folds,
    census: Census,
    labels: dict[str, str],
    seed: int,
    groups: Lookup | None,
    classes: np.ndarray | None,
    noun: str,
) -> Allotment:
    """`labels` has the column of any given folds, and `classes` is from `class_counts`."""
    starts = census.starts
    if "cv" in labels:
        known = census.sizes("cv").index.sort_values()
        _check_given(census, known, noun == "groups")
        lookup, numbers = Lookup(labels["cv"], known), np.arange(len(known), dtype=np.int16)
        text = f"{len(known)} given folds"
        return Allotment(None, len(known), text, starts, seed, lookup, numbers)
    units = census.n if groups is None else len(groups.known)
    folds, text = settled(scheme, census.n, units, noun, classes is not None)
    folds = folds or Folds(units, "interleaved")
    _check_count(folds.k)
    if folds.kind != "stratified":
        by_unit = None if groups is None else _dealt(folds, units, seed, 0, units)
    elif classes is None:
        raise refused_folds("Stratified folds would need all the rows sorted by their response")
    elif len(classes) < units:  # among so many rows, chance gives each fold its share
        return allot(Folds(folds.k), census, labels, seed, groups, classes, noun)
    else:
        by_unit = folds.deal_classes(classes, np.random.default_rng(seed)).astype(np.int16)
    return Allotment(folds, folds.k, text, starts, seed, groups, by_unit)


def _check_given(census: Census, known: pd.Index, has_groups: bool) -> None:
    if len(known) < 2:
        raise ValueError("cv must give every row a fold label, and name at least 2 folds.")
    _check_count(len(known))
    assert census.labelled is not None
    if has_groups and len(census.labelled) > len(census.sizes("groups")):
        groups = census.labelled["groups"]
        raise ValueError(
            f"cv puts rows of the group {groups[groups.duplicated()].tolist()[0]!r} in several "
            "folds. Give folds that keep the groups whole, or a number of folds, or leave out "
            "groups."
        )


def _check_count(count: int) -> None:
    if count > MOST_FOLDS:
        raise ValueError(
            f"cv makes {count:,} folds, and a Dask frame may have {MOST_FOLDS}, as each fold has a "
            "summary of its own. Use cv=10."
        )
