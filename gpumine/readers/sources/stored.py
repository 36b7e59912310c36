"""Rows that stay on a disk until some of their columns are asked for, so that memory needn't hold the file."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from gpumine.readers.columns.table import Sheet

_FEWEST_COLUMNS = 16  # below which the database is about as large as they are
HELD_BYTES = 100 << 20  # of readings parsed from text; the rest wait in a temporary file


@dataclass(frozen=True)
class Stored:
    """It stands in for an Arrow table. `read` gives all the rows of the columns at some positions."""

    schema: pa.Schema
    read: Callable[[list[int]], list[pa.ChunkedArray]]
    length: int
    offset: int = 0

    def __len__(self) -> int:
        return self.length

    def select(self, names: list[str]) -> pa.Table:
        columns = self.read([self.schema.get_field_index(name) for name in names])
        return pa.table([column.slice(self.offset, self.length) for column in columns], names)

    def slice(self, offset: int, length: int) -> "Stored":
        return replace(self, offset=self.offset + offset, length=length)

    def rename_columns(self, names: list[str]) -> "Stored":
        return replace(self, schema=pa.schema(zip(names, self.schema.types, strict=True)))


class _Place(NamedTuple):
    offset: int
    dtype: np.dtype


class Spool(ExitStack):
    """Moves the float and integer columns of wide sheets to a temporary file, once enough are in memory."""

    def __init__(self) -> None:
        super().__init__()
        self._held = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile())

    def keep(self, sheet: Sheet) -> Sheet:
        data = sheet.data
        if not isinstance(data, pa.Table) or data.num_columns < _FEWEST_COLUMNS:
            return sheet
        self._held += 8 * len(data) * data.num_columns
        if self._held <= HELD_BYTES:
            return sheet
        places = [self._written(column) for column in data.itercolumns()]
        return replace(sheet, data=Stored(data.schema, partial(self._read, places, len(data)), len(data)))

    def _written(self, column: pa.ChunkedArray) -> pa.ChunkedArray | _Place:
        if column.type not in (pa.float64(), pa.int64()):
            return column
        values = column.to_numpy()
        self._file.write(values)
        return _Place(self._file.tell() - values.nbytes, values.dtype)

    def _read(self, places: list[pa.ChunkedArray | _Place], rows: int, wanted: list[int]) -> list[pa.ChunkedArray]:
        def column(place: _Place) -> pa.ChunkedArray:
            self._file.seek(place.offset)
            return pa.chunked_array([np.frombuffer(self._file.read(8 * rows), place.dtype)])

        return [column(places[at]) if isinstance(places[at], _Place) else places[at] for at in wanted]
