"""A pass over the rows that take part: a function of each piece of them, added up or left lazy.

`Intake` and `Scan` are small, and travel to the workers. `Passes` stays with the client.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from contreg.formula import Design
from contreg.formula.piecewise import Kept, Reading
from contreg.partitioned import graphs
from contreg.partitioned.allotment import Allotment, Lookup
from contreg.partitioned.census import Census

T = TypeVar("T")

_PIECE = 1 << 22  # cells of a design that are held at a time
_CHECKED = 64  # rows of a piece whose predictors are checked
_MARKED = 8  # columns
_FEW_OUTPUTS = 32  # up to which every fold's model for every row beats gathering each fold's rows


@dataclass(frozen=True, eq=False)
class Piece:
    """Some rows that take part, in the data's units."""

    X: np.ndarray  # (m, p) which its user may overwrite
    Y: np.ndarray  # (m, q)
    weights: np.ndarray  # (m,) like all that follow
    folds: np.ndarray
    groups: np.ndarray  # codes; without groups, the positions
    positions: np.ndarray  # among all the rows that take part
    places: np.ndarray  # in the partition
    index: pd.Index

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray) -> Piece:
        return Piece(*(values[rows] for values in vars(self).values()))

    @classmethod
    def joined(cls, pieces: Sequence[Piece]) -> Piece:
        *arrays, indexes = zip(*(vars(piece).values() for piece in pieces), strict=True)
        fields = [*map(np.concatenate, arrays), indexes[0].append(list(indexes[1:]))]
        return cls(*fields)

    @property
    def codes(self) -> np.ndarray:
        """(m,) each row's class, if the responses are indicators."""
        return self.Y.argmax(axis=1)

    @property
    def checksum(self) -> np.ndarray:
        """(2, 2) sums that change if the rows or their folds do, and the sizes of their terms."""
        some = slice(None, None, 1 + len(self) // _CHECKED)
        others = np.column_stack([self.X[some], self.Y[some], self.weights[some]])
        # On a logarithmic scale, no column's unit lets it dwarf the rest.
        both = self.Y[:, 0] * (self.folds + 1.0), np.arcsinh(others)
        return np.array([[terms.sum(), np.abs(terms).sum()] for terms in both])


@dataclass(frozen=True, eq=False)
class FoldEquations:
    """k models of each training set, in the data's units."""

    x_mean: np.ndarray  # (p,)
    equations: np.ndarray  # (F, k, q, 1 + p) as `Units.equation` gives them

    def held_out(self, piece: Piece) -> np.ndarray:
        """(m, k, q) the predictions of the models that have not seen these rows."""
        count, *shape, _ = self.equations.shape
        flat, X = self.equations.reshape(count, -1, 1 + len(self.x_mean)), piece.X - self.x_mean
        if count * flat.shape[1] <= _FEW_OUTPUTS:
            every = (X @ np.concatenate(flat)[:, 1:].T).reshape(len(X), count, -1)
            values = every[np.arange(len(X)), piece.folds]
        else:
            values = np.empty((len(X), flat.shape[1]))
            for fold in np.unique(piece.folds):
                rows = np.flatnonzero(piece.folds == fold)
                values[rows] = X[rows] @ flat[fold, :, 1:].T
        return (values + flat[piece.folds, :, 0]).reshape(len(X), *shape)

    def errors(self, piece: Piece) -> np.ndarray:
        """(m, k, q) observed minus `held_out`."""
        return piece.Y[:, None] - self.held_out(piece)


@dataclass(frozen=True, eq=False)
class Intake:
    """Which rows of a partition take part."""

    reading: Reading
    labels: dict[str, str]  # the columns of "groups" and of "cv", if there are any
    without: tuple[Allotment, int] | None = None  # an outer fold that is left out

    def kept(self, part: pd.DataFrame, partition: int) -> Kept:
        with _naming(partition):
            table, weights, eligible = kept = self.reading.kept(part)
        if self.without is None or not len(table):
            return kept
        inside = self.without[0].folds(table, partition) != self.without[1]
        return Kept(table.where(inside), weights[inside], eligible - int(np.sum(~inside)))

    def census(self, part: pd.DataFrame, partition: int) -> Census:
        return Census.of(self.reading, part, self.kept(part, partition), self.labels)


@dataclass(frozen=True, eq=False)
class Scan:
    """How a partition becomes pieces."""

    intake: Intake
    design: Design
    allotment: Allotment
    groups: Lookup | None
    class_counts: np.ndarray | None  # (q,) if the response is a class
    checksums: np.ndarray | None = None  # (partitions, 2, 2) as the first pass found them
    marks: np.ndarray | None = None  # (partitions, 2) see `mark_of`

    def expects(self, kept: Kept, partition: int) -> bool:
        return len(kept.table) == np.ptp(self.allotment.starts[partition : partition + 2])

    def pieces_of(self, kept: Kept, partition: int) -> Iterator[Piece]:
        if not len(kept.table):
            return
        folds, start = self.allotment.folds(kept.table, partition), 0
        positions = self.allotment.starts[partition] + np.arange(len(folds))
        groups = positions if self.groups is None else self.groups.codes(kept.table)
        right, left = self.design.right, self.design.left
        most = max(_PIECE // right.width, 4 * self.allotment.count * right.width)
        for table in kept.table.pieces(-(-len(folds) // -(-len(folds) // most))):
            rows = slice(start, start := start + len(table))
            per_row = kept.weights[rows], folds[rows], groups[rows], positions[rows]
            with _naming(partition):
                X, Y = right.build(table), left.build(table)
            yield Piece(X, Y, *per_row, table.selected, table.index)

    def apply(self, function: Callable[[Piece], T], part: pd.DataFrame, partition: int) -> list[T]:
        """The function of each piece, provided that the rows are those that were fitted."""
        assert self.checksums is not None
        kept, (expected, size) = self.intake.kept(part, partition), self.checksums[partition].T
        results, checksum = [], np.zeros(2)
        if is_same := self.expects(kept, partition):
            for piece in self.pieces_of(kept, partition):
                checksum += piece.checksum[:, 0]
                results.append(function(piece))
        if not is_same or np.any(np.abs(checksum - expected) > 1e-12 * size):
            raise _Changed(partition)
        return results

    def apply_to_run(
        self, function: Callable[[Piece], T], run: pd.DataFrame, number: int
    ) -> list[T]:
        """The same for some neighbouring partitions that Dask has joined, or for just one."""
        assert self.marks is not None
        if not len(run):
            return []
        edges = np.append(0, self.marks[:, 0].cumsum())
        alike = (self.marks[:, 1] == mark_of(run)[1]) & np.isin(edges[:-1] + len(run), edges)
        for first in sorted(np.flatnonzero(alike), key=lambda i: abs(edges[i] - number * len(run))):
            last, cuts = np.searchsorted(edges, edges[first] + len(run)), edges - edges[first]
            parts = ((run.iloc[cuts[i] : cuts[i + 1]], i) for i in range(first, last))
            with suppress(_Changed):
                return [result for part in parts for result in self.apply(function, *part)]
        raise _Changed(number)


def mark_of(part: pd.DataFrame) -> np.ndarray:
    """(2,) the length of a partition, and a hash of its first numbers, to know it again by."""
    hashes = graphs.row_hashes(part.iloc[:1, :_MARKED].select_dtypes("number"))
    return np.array([len(part), hashes.to_numpy().view(np.int64).sum()])


class _Changed(ValueError):
    def __str__(self) -> str:
        return (
            f"Partition {self.args[0]} no longer has the rows that were fitted, in their order. "
            "If its files have changed, fit again. If it comes from a shuffle, a merge or a "
            "random draw, fix it first with data.persist(), or write it to Parquet."
        )


@contextmanager
def _naming(partition: int) -> Iterator[None]:
    """A message counts the rows of one partition, and names them by an index that may repeat."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In partition {partition}: {error}") from error


@dataclass(frozen=True, eq=False)
class Passes:
    """The partitions, and the ways to go over their rows again."""

    frame: Any
    parts: list[Any]
    scan: Scan

    def merged(self, function: Callable[[Piece], T], merge: Callable[[list[T]], T]) -> T:
        """The function of each piece, merged."""
        tasks = graphs.mapped(partial(_merged_pieces, self.scan, function, merge), self.parts)
        found = graphs.merged_lists(merge, tasks)
        assert found is not None
        return found

    def total(self, function: Callable[[Piece], np.ndarray]) -> np.ndarray:
        """The sum of a function of each piece."""
        return self.merged(function, _sum)

    def by_group(
        self,
        function: Callable[[Piece], graphs.Keyed],
        width: int,
        finish: Callable[[np.ndarray, np.ndarray], T],
        merge: Callable[[list[T]], T],
    ) -> T:
        """`function` gives groups (m,) and values (m, width), and `finish` gets whole groups."""
        assert self.scan.groups is not None
        # Of one group, a piece gives no more than twice as many rows as they have columns.
        most = 2 * width * len(self.scan.groups.known)
        shape = int(np.minimum(np.diff(self.scan.allotment.starts), most).sum()), width
        return graphs.by_key(partial(self.scan.apply, function), self.parts, shape, finish, merge)

    def squared_sums(self, function: Callable[[Piece], np.ndarray], width: int) -> np.ndarray:
        """(width,) add up values (m, width) within each row's group, and then their squares."""
        if self.scan.groups is None:
            return self.total(partial(_row_squares, function))
        return self.by_group(partial(_group_sums, function), width, _group_squares, _sum)

    def lazy(self, function: Callable[[Piece], Any], example: Piece) -> Any:
        """A function of each piece, aligned with the frame. The example shows its columns."""
        empty = function(replace(example.take(np.arange(1)), folds=np.zeros(1, int))).iloc[:0]
        each = partial(_stacked_pieces, self.scan, function, empty)
        return graphs.by_number(each, self.frame, empty)


def _sum(arrays: list[np.ndarray]) -> np.ndarray:
    return np.sum(arrays, axis=0)


def _merged_pieces(
    scan: Scan, function: Callable, merge: Callable, part: pd.DataFrame, partition: int
) -> list[Any]:
    return graphs.joined_and_merged(merge, [scan.apply(function, part, partition)])


def _stacked_pieces(
    scan: Scan, function: Callable, empty: Any, part: pd.DataFrame, partition: int
) -> Any:
    return pd.concat(scan.apply_to_run(function, part, partition) or [empty])


def _row_squares(function: Callable[[Piece], np.ndarray], piece: Piece) -> np.ndarray:
    return np.sum(function(piece) ** 2, axis=0)


def _summed(groups: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(groups)
    return distinct, np.column_stack([np.bincount(codes, column) for column in values.T])


def _group_sums(function: Callable, piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    return _summed(piece.groups, function(piece))


def _group_squares(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.sum(_summed(groups, values)[1] ** 2, axis=0)
