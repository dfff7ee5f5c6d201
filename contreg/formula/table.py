"""One view of the user's data, whatever holds it, that is cheap at any width or height.

pandas spends microseconds on every column that it hands out, and copies a whole frame to
select from it. A `Table` borrows the arrays that hold the data, never writes to them, and
copies numbers once, straight to where they are needed.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.axis import split_heading
from contreg.formula.columns import aligned, as_array, clean, is_float32, is_polars, polars_type

_TILE = 2**18  # Cells handled at a time, which bounds every temporary array.
_TALL = 2048  # From this many rows on, a NumPy call for each column costs nothing.
_LAZY = {
    ("polars", "LazyFrame"): (
        "The data is a polars LazyFrame, which holds no rows yet. If they fit in memory, give "
        "data.collect(). If not, write them with data.sink_parquet(path), and give "
        "dask.dataframe.read_parquet(path)."
    ),
    ("dask", "DataFrame"): (
        "This needs all its rows in memory at once, and a Dask frame has them in partitions. "
        "Give data.compute(), or a sample such as data.sample(frac=0.001).compute()."
    ),
}


class Table:
    """Named columns, seen through a selection of rows.

    Column j is line `_line[j]` of the array `_blocks[_block[j]]`, of shape (columns, rows).
    A block of another type holds one column. One from polars is converted only if it is used.
    `matrices` has the fields of each matrix whose columns are named by position, as M[0] is.
    """

    def __init__(
        self,
        names: list[str],
        index: pd.Index,
        blocks: list[Any],
        block: Any,
        line: Any,
        matrices: Mapping[str, list[str]] | None = None,
    ) -> None:
        self.names, self.source_index, self.matrices = names, index, matrices or {}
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

    def pieces(self, size: int) -> Iterator["Table"]:
        """Cut the view into views of at most this many rows."""
        for start in range(0, max(len(self), 1), size):
            view = copy(self)
            if len(self) > size:
                rows = np.arange(start, min(start + size, len(self)))
                view.rows, view._cleaned = rows if self.rows is None else self.rows[rows], {}
            yield view

    def all_rows(self) -> "Table":
        """Widen the view to the whole of the data."""
        view = copy(self)
        view.rows, view._cleaned = None, {}
        return view

    def with_column(self, name: str, values: Any) -> tuple["Table", list[str]]:
        """Return the whole table with a vector or a matrix appended, and the new names."""
        names, block = _named_block(name, values, self.source_index)
        if names[0] in self.position:
            return self, names
        wider = Table(
            self.names + names,
            self.source_index,
            [*self._blocks, block],
            np.append(self._block, [len(self._blocks)] * len(names)),
            np.append(self._line, range(len(names))),
            {**self.matrices, **_fields(name, values, names)},
        )
        return wider, names

    def find(self, name: str) -> int | None:
        """Return a column's position. 900, "900" and "900.00" are one name."""
        if name in self.position or (channel := _channel(name)) is None:
            return self.position.get(name)
        return self._channels.get(channel)

    @cached_property
    def _channels(self) -> dict[Any, int | None]:
        return _by_channel(self.names)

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
        top = self.all_rows().where(np.arange(len(self.source_index)) < 10)
        shown = [j for j in range(min(len(self.names), 2000)) if not self._is_deferred(j, "String")]
        cells = pd.DataFrame({j: top.raw(j) for j in shown}, top.index)
        down = [self.source_index, *([self.all_rows().raw(0)] if 0 in shown else [])]
        whole = self.all_rows()
        texts = ((self.names[j], whole.raw(j)) for j in shown if not self._plain[j])
        return diagnosis.no_such_column(absent, self.names, cells, down, texts)

    def refuse_duplicates(self, names: Sequence[str]) -> None:
        counts = Counter(self.names)
        if repeated := [name for name in dict.fromkeys(names) if counts[name] > 1]:
            raise ValueError(
                f"The data has duplicate column names: {diagnosis.listed(repeated)}. "
                "Rename or drop the copies."
            )

    def _is_deferred(self, j: int, but: str = "") -> bool:
        values = self._blocks[self._block[j]]
        return is_polars(values) and polars_type(values) != but

    def raw(self, j: int) -> Any:
        """Return a copy of a column in its own type."""
        values = self._blocks[self._block[j]]
        values = as_array(values) if is_polars(values) else values
        values = values[self._line[j]] if values.ndim == 2 else values
        return values.copy() if self.rows is None else values[self.rows]

    def column(self, j: int) -> pd.Series:
        """Return a column as floats if it holds numbers, on the index 0, 1, ..."""
        if j not in self._cleaned:
            self._cleaned[j] = clean(self.raw(j), self.names[j])
        return self._cleaned[j]

    def widened(self, j: int) -> pd.Series:
        """Return a column as NumPy would have it from polars: times in UTC, and levels as text."""
        column = self.column(j)
        if self._is_deferred(j, but="Enum") and isinstance(column.dtype, pd.CategoricalDtype):
            return column.astype(object)
        if self._is_deferred(j) and isinstance(column.dtype, pd.DatetimeTZDtype):
            return column.dt.tz_convert(None)
        return column

    def plain_numbers(self, j: int) -> np.ndarray | None:
        """Return a column of NumPy numbers for all the data's rows, not to be written to."""
        return self._blocks[self._block[j]][self._line[j]] if self._plain[j] else None

    def equal_to(self, j: int, candidates: np.ndarray) -> list[int]:
        """Return those of the candidates that hold the same numbers as column j."""
        if self.not_numeric(np.array([j])):
            return []
        numeric = np.setdiff1d(candidates, self.not_numeric(candidates)).astype(np.intp)
        # The first rows rule out nearly all, at no cost.
        for view in (self.where(np.arange(len(self)) < 8), self):
            values, wanted = view.numbers(numeric), view.numbers(np.array([j]))
            same = (values == wanted) | (np.isnan(values) & np.isnan(wanted))
            numeric = numeric[same.all(axis=0)]
        return numeric.tolist()

    def all_float32(self, positions: np.ndarray) -> bool:
        blocks = np.unique(self._block[positions]).tolist()
        return bool(blocks) and all(is_float32(self._blocks[b].dtype) for b in blocks)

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

    def times(self, positions: np.ndarray, matrix: np.ndarray) -> np.ndarray | None:
        """Multiply columns by a matrix (columns, q) where they lie. None if they are not floats."""
        product = np.zeros((matrix.shape[1], len(self)))
        with np.errstate(all="ignore"):
            for columns, rows, tile in self._tiles(positions):
                if type(tile) is not np.ndarray or (tile.dtype != float and len(tile) > 1):
                    return None
                product[:, rows] += matrix[columns].T @ tile
        return product.T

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

    def gap_counts(self, positions: np.ndarray) -> np.ndarray:
        """Count the missing values in each column."""
        counts = np.zeros(len(positions), dtype=np.intp)
        for columns, _, tile in self._tiles(positions):
            counts[columns] += np.asarray(pd.isna(tile)).sum(axis=-1)
        return counts

    def snapshot(self, positions: np.ndarray, index: pd.Index) -> "Table":
        """Copy some columns, for the rows in view, into a table of their own with that index."""
        blocks: list[Any] = []
        block, line = np.zeros((2, len(positions)), dtype=np.intp)
        for start, stop in self._runs(positions):
            j = positions[start]
            if self._plain[j]:
                run = self._blocks[self._block[j]][self._line[j] :][: stop - start]
                blocks.append(run.copy("K") if self.rows is None else run[:, self.rows])
            elif self._is_deferred(j):
                values = self._blocks[self._block[j]]
                blocks.append(values.clone() if self.rows is None else values.gather(self.rows))
            else:
                values = self.raw(j)
                blocks.append(values[None] if type(values) is np.ndarray else values)
            block[start:stop], line[start:stop] = len(blocks) - 1, range(stop - start)
        names = [self.names[j] for j in positions.tolist()]
        return Table(names, index, blocks, block, line)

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
                yield columns, rows, tile[:, _as_slice(self.rows[rows])]


def _as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """Rising positions without a gap need no copy."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows


def _channel(name: str) -> tuple[str, str, str] | None:
    """Return what two spellings of one channel share. Items q1.1 and q1.10 are not channels."""
    heading = split_heading(name.strip())
    if heading is None or ((heading.prefix or heading.suffix) and not heading.unit):
        return None
    # The last digits of a heading that was computed, such as 1100.1000000000001, are noise.
    return heading.prefix, f"{heading.number:.12g}", heading.suffix


def _by_channel(names: Sequence[str]) -> dict[Any, int | None]:
    places: dict[Any, int | None] = {}
    for j, channel in enumerate(map(_channel, names)):
        if channel is not None:
            places[channel] = None if channel in places else j  # Two spellings match neither.
    return places


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Return where each wanted heading is among `names`, by the rule of `Table.find`."""
    places = list(map({name: j for j, name in enumerate(names)}.get, wanted))
    if None not in places:
        return places
    channels = _by_channel(names)
    pairs = zip(wanted, places, strict=True)
    return [channels.get(_channel(name)) if j is None else j for name, j in pairs]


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
    if hasattr(type(data), "get_columns"):
        return _from_columns(data.columns, data.get_columns(), None)
    package = type(data).__module__.partition(".")[0]
    if (package, type(data).__name__) in _LAZY:
        raise TypeError(_LAZY[package, type(data).__name__])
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
    scalars = {j: v for j, v in enumerate(columns) if _fits_a_float(v)}
    blocks = [np.repeat(np.array(list(scalars.values()), dtype=float)[:, None], len(index), 1)]
    names, places, lines = [], [], iter(range(len(scalars)))
    matrices: dict[str, list[str]] = {}
    for j, label in enumerate(labels):
        if j in scalars:
            names.append(label)
            places.append((0, next(lines)))
        else:
            named, block = _named_block(label, columns[j], index)
            names += named
            places += [(len(blocks), line) for line in range(len(named))]
            blocks.append(block)
            matrices |= _fields(label, columns[j], named)
    which_block, which_line = np.array(places, dtype=np.intp).reshape(-1, 2).T
    return Table(names, index, blocks, which_block, which_line, matrices)


def _fits_a_float(value: Any) -> bool:
    return type(value) in (float, np.float64) or (type(value) is int and abs(value) <= 2**53)


def _fields(name: str, values: Any, names: list[str]) -> dict[str, list[str]]:
    """Record what the columns of a matrix are, if their `names` say only where they are."""
    if names == [name] or hasattr(values, "columns"):
        return {}
    if is_polars(values) and polars_type(values) == "Struct":
        return {name: [field.name for field in values.dtype.fields]}
    return {name: list(map(str, range(len(names))))}


def _converts_freely(column: Any) -> bool:
    """Whether a polars column is plain numbers, or a matrix that must be opened to be named."""
    kind = polars_type(column)
    if kind == "Struct":
        return all(field.dtype.is_numeric() for field in column.dtype.fields)
    if kind == "Array":
        return bool(column.dtype.inner.is_numeric())
    if column.dtype.is_integer():
        return not kind.endswith("128") and not column.null_count()
    return bool(column.dtype.is_float())


def _named_block(name: str, values: Any, index: pd.Index) -> tuple[list[str], Any]:
    if isinstance(values, (pd.Series, pd.DataFrame)):
        block = aligned(values, index, None, name)
    elif is_polars(values) and len(values) == len(index) and not _converts_freely(values):
        return [name], values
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
