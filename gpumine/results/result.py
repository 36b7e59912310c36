"""What every miner returns."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import tee
from operator import call
from typing import TYPE_CHECKING, Any, overload

import pyarrow as pa

from gpumine.algorithms.rows.answers import SORTED_ROWS
from gpumine.messages import counted, printable
from gpumine.native.memory import require
from gpumine.results.arrays import as_frame, in_microseconds
from gpumine.results.display.tables import Row, as_html, as_text
from gpumine.results.plots import draw
from gpumine.results.writers.files import PathLike
from gpumine.results.writers.output import BatchPart, Output
from gpumine.runtime.scheduler import in_order

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

SHOWN_ROWS = 20

_BATCH_ROWS = 1 << 16


class Result:
    """A table of patterns, strongest first if it has at most a million rows.

    Rows stay compressed until they are asked for, so `len`, `head` and `save` work on answers that
    memory couldn't hold. Iterating gives a dictionary for each row.
    """

    noun = "pattern"
    ways_out = "--count, or stricter thresholds"
    picture = ""  # the module of `plots` that draws it
    pami = False  # whether that format can hold it
    ran_on = ""
    even_rows = True  # whether the first are about as large as the rest
    _batches_made: Iterator[pa.RecordBatch] | None = None

    def __init__(self, count: int, threads: int = 1) -> None:
        self._count, self._threads = count, threads
        self.describe: Callable[[], str] = str

    @property
    def summary(self) -> str:
        """What was read, what each threshold came to, which device ran, and how long it took."""
        return self.describe()

    @property
    def schema(self) -> pa.Schema:
        raise NotImplementedError

    def parts(self) -> Iterable[BatchPart]:
        """Give the rows as functions that each make a bounded batch."""
        raise NotImplementedError

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        """Give the strongest rows."""
        raise NotImplementedError

    def leaders(self, rows: int) -> list[Row]:
        """Give the strongest rows for display, with times to the microsecond, which Python's can hold."""
        table = self.head(rows)
        coarse = pa.schema(field.with_type(in_microseconds(field.type)) for field in table.schema)
        return list(table.cast(coarse, safe=False).to_pylist())

    def readable(self, row: Row) -> Row:
        """Give a row as people should see it, by column heading. Numbers are right-aligned."""
        return row

    def plot(self, **options: object) -> "Figure":
        """Draw the strongest patterns. This needs the `plot` extra."""
        return draw(self, **options)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"describe": partial(str, self.summary), "_batches_made": None}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for part in self.parts():
            yield from part().to_pylist()

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        """Give what the same index of `list(self)` would, without making the rows after those."""
        if isinstance(index, str):
            raise TypeError(f"a result is indexed by row; for a column, use .to_pandas()[{index!r}]")
        wanted = range(self._count)[index]
        if isinstance(wanted, int):
            return self[wanted : wanted + 1][0]
        low, high = sorted((wanted[0], wanted[-1])) if wanted else (0, -1)
        return list(self.rows_between(low, high + 1)[:: wanted.step].to_pylist())

    def rows_between(self, start: int, stop: int) -> pa.Table:
        """Give some rows. The batches of a sorted answer are kept once they are made, for the next call."""
        self._batches_made, fresh = tee(self._batches_made or (part() for part in self.parts()))
        if self._count > SORTED_ROWS:
            self._batches_made = None
        batches = []
        while stop > 0 and (batch := next(fresh, None)) is not None:
            batches += [batch[max(start, 0) : stop]] if start < len(batch) else []
            start, stop = start - len(batch), stop - len(batch)
        return pa.Table.from_batches(batches, self.schema)

    def to_arrow(self) -> pa.Table:
        batches = list(self._batches(growth=1))
        return pa.Table.from_batches(batches, None if batches else self.schema)

    def to_pandas(self) -> "pandas.DataFrame":
        """Give a DataFrame, with Python lists in the list columns."""
        import pandas

        frames = list(map(as_frame, self._batches(growth=4)))
        return pandas.concat(frames or [as_frame(pa.RecordBatch.from_pylist([], self.schema))], ignore_index=True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write the rows, in the format that the suffix names: csv, jsonl, parquet or pami."""
        self.write(Output.of(path, format, self.pami))

    def write(self, output: Output, wrote: Callable[[int], None] = lambda _: None) -> None:
        output.write(self.schema, self.parts(), self._threads, wrote)

    def _batches(self, growth: int) -> Iterator[pa.RecordBatch]:
        """Yield every batch, once the first has shown that `growth` times them all will fit."""
        for number, batch in enumerate(in_order(call, self.parts(), self._threads)):
            if not (number and self.even_rows) and 0 < len(batch) < self._count:
                needed = growth * batch.nbytes * (self._count / len(batch) if self.even_rows else 1)
                require(needed, counted(self._count, self.noun), f"save them to a file, or use {self.ways_out}")
            yield batch

    def shown(self, rows: int = SHOWN_ROWS) -> tuple[list[Row], str]:
        """Give the strongest rows as people should see them, and a line about the rest."""
        table = [self.readable(row) for row in self.leaders(rows)]
        table = [{k: printable(v) if isinstance(v, str) else v for k, v in row.items()} for row in table]
        rest = self._count - len(table)
        return table, f"and {rest:,} more" if rest else "" if table else f"no {self.noun}s"

    def __repr__(self) -> str:
        return as_text(*self.shown(10))

    def _repr_html_(self) -> str:
        return as_html(*self.shown(10))


class TableResult(Result):
    """A result that is one table in memory."""

    def __init__(self, table: pa.Table, threads: int = 1) -> None:
        super().__init__(len(table), threads)
        self._table = table

    @property
    def schema(self) -> pa.Schema:
        return self._table.schema

    def parts(self) -> list[BatchPart]:
        return [partial(lambda batch: batch, batch) for batch in self._table.to_batches(_BATCH_ROWS) if len(batch)]

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        return self._table[:rows]
