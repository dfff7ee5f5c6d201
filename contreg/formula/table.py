"""One view of the user's data, whatever holds it, that is cheap at any width or height.

pandas spends microseconds on every column that it hands out, and copies a whole frame to
select from it. A `Table` borrows the arrays that hold the data, never writes to them, and
copies numbers once, straight to where they are needed.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.columns import aligned, as_array, clean, number_in

_TILE = 2**18  # Cells handled at a time, which bounds every temporary array.
_TALL = 2048  # From this many rows on, a NumPy call for each column costs nothing.


class Table:
    """Named columns, seen through a selection of rows.

    Column j is line `_line[j]` of the array `_blocks[_block[j]]`, of shape (columns, rows).
    """

    def __init__(
        self, names: list[str], index: pd.Index, blocks: list[Any], block: Any, line: Any
    ) -> None:
        self.names, self.source_index = names, index
        self.position = dict(zip(names, range(len(names)), strict=True))
        self.rows: np.ndarray | None = None
        self._blocks, self._block, self._line = blocks, np.asarray(block), np.asarray(line)
        plain = [type(values) is np.ndarray and values.dtype.kind in "fiu" for values in blocks]
        self._plain = np.array(plain, dtype=bool)[self._block]
        self._cleaned: dict[int, pd.Series] = {}

    def __len__(self) -> int:
        return len(self.source_index if self.rows is None else self.rows)

    @property
    def index(self) -> pd.Index:
        return self.source_index if self.rows is None else self.source_index[self.rows]

    @property
    def selected(self) -> np.ndarray:
        """The positions in the data of the rows in view."""
        return np.arange(len(self)) if self.rows is None else self.rows

    def where(self, keep: np.ndarray) -> "Table":
        """Narrow the view by a boolean mask."""
        if keep.all():
            return self
        view = copy(self)
        view.rows, view._cleaned = self.selected[keep], {}
        return view

    def add(self, name: str, values: Any) -> list[str]:
        """Append a vector or the columns of a matrix, and return their names."""
        names, block = _named_block(name, values, self.source_index)
        if names[0] not in self.position:
            self.position = self.position | {n: len(self.names) + j for j, n in enumerate(names)}
            self.names = self.names + names
            self._block = np.append(self._block, [len(self._blocks)] * len(names))
            self._line = np.append(self._line, range(len(names)))
            self._plain = np.append(self._plain, [False] * len(names))
            self._blocks = [*self._blocks, block]
        return names

    def find(self, name: str) -> int | None:
        """Return a column's position. "900", 900 and 900.0 are one name."""
        if name in self.position or (number := number_in(name)) is None:
            return self.position.get(name)
        spellings = (str(number), str(number).removesuffix(".0"))
        return next((self.position[s] for s in spellings if s in self.position), None)

    def locate(self, names: Sequence[str]) -> np.ndarray:
        """Return the positions of columns, or say which are not there."""
        found = list(map(self.position.get, names))
        if None in found:
            found = list(map(self.find, names))
        if None in found:
            absent = [name for name, j in zip(names, found, strict=True) if j is None]
            raise self.no_such_column(absent)
        if len(self.position) < len(self.names):
            self.refuse_duplicates(names)
        return np.array(found, dtype=np.intp)

    def no_such_column(self, absent: Sequence[str]) -> ValueError:
        top = self.where(np.arange(len(self)) < 10)
        cells = {j: top.raw(j) for j in range(min(len(self.names), 2000))}
        return diagnosis.no_such_column(absent, self.names, pd.DataFrame(cells, top.index))

    def refuse_duplicates(self, names: Sequence[str]) -> None:
        counts = Counter(self.names)
        if repeated := [name for name in dict.fromkeys(names) if counts[name] > 1]:
            raise ValueError(
                f"The data has duplicate column names: {diagnosis.listed(repeated)}. "
                "Rename or drop the copies."
            )

    def raw(self, j: int) -> Any:
        """Return a copy of a column in its own type."""
        values = self._blocks[self._block[j]]
        values = values[self._line[j]] if values.ndim == 2 else values
        return values.copy() if self.rows is None else values[self.rows]

    def column(self, j: int) -> pd.Series:
        """Return a column as floats if it holds numbers, on the index 0, 1, ..."""
        if j not in self._cleaned:
            self._cleaned[j] = clean(self.raw(j), self.names[j])
        return self._cleaned[j]

    def not_numeric(self, positions: np.ndarray) -> list[int]:
        others = positions[~self._plain[positions]].tolist()
        return [j for j in others if self.column(j).dtype != float]

    def empty(self, positions: np.ndarray, width: int) -> np.ndarray:
        """Allocate a matrix in the memory order of these columns, so that no copy transposes."""
        block = self._blocks[self._block[positions[len(positions) // 2]]] if len(positions) else 0
        by_row = type(block) is np.ndarray and len(block) > 1 and block.strides[0] == block.itemsize
        return np.empty((len(self), width), order="C" if by_row else "F")

    def numbers(self, positions: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Copy numeric columns into a matrix of floats."""
        out = self.empty(positions, len(positions)) if out is None else out
        for columns, rows, tile in self._tiles(positions):
            if type(tile) is not np.ndarray:
                if tile.dtype not in (float, bool, "boolean"):
                    raise diagnosis.not_numbers(tile)
                tile = tile.to_numpy(float, na_value=np.nan)
            out.T[columns, rows] = tile
        return out

    def gaps(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return masks of the rows with a missing value, and of those with an infinite one."""
        missing, infinite = np.zeros((2, len(self)), dtype=bool)
        with np.errstate(all="ignore"):
            for _, rows, tile in self._tiles(positions):
                if type(tile) is not np.ndarray:
                    missing |= tile.isna().to_numpy()
                    infinite |= tile.dtype == float and np.isinf(tile.to_numpy())
                elif tile.dtype.kind == "f" and not _surely_finite(tile):
                    missing[rows] |= np.isnan(tile).any(axis=0)
                    infinite[rows] |= np.isinf(tile).any(axis=0)
        return missing, infinite

    def snapshot(self, positions: np.ndarray) -> "Table":
        """Copy some columns, for the rows in view, into a table of their own."""
        blocks: list[Any] = []
        block, line = np.zeros((2, len(positions)), dtype=np.intp)
        for start, stop in self._runs(positions):
            j = positions[start]
            if self._plain[j]:
                run = self._blocks[self._block[j]][self._line[j] :][: stop - start]
                blocks.append(run.copy("K") if self.rows is None else run[:, self.rows])
            else:
                values = self.raw(j)
                blocks.append(values[None] if type(values) is np.ndarray else values)
            block[start:stop], line[start:stop] = len(blocks) - 1, range(stop - start)
        names = [self.names[j] for j in positions.tolist()]
        return Table(names, pd.RangeIndex(len(self)), blocks, block, line)

    def _runs(self, positions: np.ndarray) -> list[tuple[int, int]]:
        """Split positions into stretches that are neighbours in one numeric block."""
        block, line = self._block[positions], self._line[positions]
        starts = ~self._plain[positions]
        starts[:1] = True
        starts[1:] |= (block[1:] != block[:-1]) | (line[1:] != line[:-1] + 1)
        return list(pairwise([*np.flatnonzero(starts).tolist(), len(positions)]))

    def _tiles(self, positions: np.ndarray) -> Iterator[tuple[slice, slice, Any]]:
        """Yield the columns in pieces: (columns, rows) arrays, or a Series for another type."""
        start = 0
        for stop in [*np.flatnonzero(~self._plain[positions]).tolist(), len(positions)]:
            if start < stop:
                yield from self._numeric_tiles(positions[start:stop], start)
            if stop < len(positions):
                yield slice(stop, stop + 1), slice(None), self.column(positions[stop])
            start = stop + 1

    def _numeric_tiles(self, positions: np.ndarray, at: int) -> Iterator[tuple[slice, slice, Any]]:
        height, blocks = len(self.source_index), self._blocks
        if height >= _TALL:
            spans = self._runs(positions)
        else:
            spans = list(
                pairwise([*range(0, len(positions), _TILE // (height + 1)), len(positions)])
            )
        for start, stop in spans:
            part, columns = positions[start:stop], slice(at + start, at + stop)
            block, line = self._block[part].tolist(), self._line[part].tolist()
            runs = [blocks[block[a]][line[a] : line[a] + b - a] for a, b in self._runs(part)]
            tile = runs[0] if len(runs) == 1 else np.concatenate(runs, dtype=float)
            if self.rows is None:
                yield columns, slice(None), tile
                continue
            step = _TILE // len(tile) + 1
            for first in range(0, len(self.rows), step):
                rows = slice(first, first + step)
                yield columns, rows, tile[:, self.rows[rows]]


def _surely_finite(tile: np.ndarray) -> bool:
    """A sum shows any NaN or infinity, and BLAS takes it fastest."""
    sums = tile if len(tile) == 1 else np.ones(len(tile), tile.dtype) @ tile
    return bool(np.isfinite(sums.sum()))


def read(data: Any) -> Table:
    """Wrap a pandas or polars frame, a dict of columns or of scalars, or one row as a Series."""
    if isinstance(data, pd.DataFrame):
        # The public routes to a subset of the columns cost a second copy or 15 µs a column.
        held = data._mgr
        blocks = [block.values for block in held.blocks]
        return Table(_text(data.columns), data.index, blocks, held.blknos, held.blklocs)
    if isinstance(data, pd.Series):
        index = pd.Index([0 if data.name is None else data.name], tupleize_cols=False)
        return _from_columns(_text(data.index), data.tolist(), index)
    if isinstance(data, Mapping):
        indexes = (v.index for v in data.values() if isinstance(v, (pd.Series, pd.DataFrame)))
        return _from_columns(list(map(str, data)), list(data.values()), next(indexes, None))
    if hasattr(data, "get_columns"):
        return _from_columns(data.columns, data.get_columns(), None)
    raise TypeError(
        f"The data must be a pandas or polars DataFrame or a dict of columns, not "
        f"{type(data).__name__}: a formula finds its columns by name. "
        "Wrap an array as pd.DataFrame(values, columns=...)."
    )


def _text(labels: pd.Index) -> list[str]:
    return list(map(str, np.asarray(labels, dtype=object).tolist()))


def _from_columns(labels: list[str], columns: list[Any], index: pd.Index | None) -> Table:
    if index is None:
        sized = (len(v) for v in columns if hasattr(v, "__len__") and not isinstance(v, str))
        index = pd.RangeIndex(next(sized, 1))
    # One array holds all the scalars, so that a wide row does not pay for an array a value.
    scalars = {j: v for j, v in enumerate(columns) if type(v) in (float, int, np.float64)}
    blocks = [np.repeat(np.array(list(scalars.values()), dtype=float)[:, None], len(index), 1)]
    names, places, lines = [], [], iter(range(len(scalars)))
    for j, label in enumerate(labels):
        if j in scalars:
            names.append(label)
            places.append((0, next(lines)))
        else:
            named, block = _named_block(label, columns[j], index)
            names += named
            places += [(len(blocks), line) for line in range(len(named))]
            blocks.append(block)
    return Table(names, index, blocks, *np.array(places, dtype=np.intp).reshape(-1, 2).T)


def _named_block(name: str, values: Any, index: pd.Index) -> tuple[list[str], Any]:
    if isinstance(values, (pd.Series, pd.DataFrame)):
        block = aligned(values, index, None, name)
    else:
        block = as_array(values)
    if block.ndim == 0:
        block = np.repeat(block, len(index))
    if len(block) != len(index) or block.ndim > 2:
        raise ValueError(
            f"{name!r} has shape {block.shape}, but the data has {len(index)} rows. "
            "Give one value for each row."
        )
    if block.ndim == 2:
        labels = getattr(values, "columns", range(block.shape[1]))
        return [f"{name}[{label}]" for label in labels], block.T
    return [name], block[None] if type(block) is np.ndarray else block
