"""What every miner returns."""

import html
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from gpumine.engine.memory import require
from gpumine.engine.spread import in_order
from gpumine.results.writers import Output, Part
from gpumine.wording import counted, printable

if TYPE_CHECKING:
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
    ran_on = ""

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

    def parts(self) -> Iterable[Part]:
        """Give the rows as functions that each make a bounded batch."""
        raise NotImplementedError

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        """Give the strongest rows."""
        raise NotImplementedError

    def leaders(self, rows: int) -> list[dict[str, Any]]:
        """Give the strongest rows for display, with times to the microsecond, which Python's can hold."""
        table = self.head(rows)
        coarse = pa.schema(field.with_type(_in_microseconds(field.type)) for field in table.schema)
        return list(table.cast(coarse, safe=False).to_pylist())

    def readable(self, row: dict[str, Any]) -> dict[str, Any]:
        """Give a row as people should see it, by column heading. Numbers are right-aligned."""
        return row

    def plot(self, **options: Any) -> "Figure":
        """Draw the strongest patterns. This needs the `plot` extra."""
        from gpumine.results.plots import draw

        return draw(self, **options)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"describe": partial(str, self.summary)}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for part in self.parts():
            yield from part().to_pylist()

    def to_arrow(self) -> pa.Table:
        return self._gather(
            lambda batch: batch, lambda got: pa.Table.from_batches(got, None if got else self.schema), 1
        )

    def to_pandas(self) -> Any:
        """Give a DataFrame, with Python lists in the list columns."""
        import pandas

        def join(frames: list[Any]) -> Any:
            return pandas.concat(frames or [_frame(pa.RecordBatch.from_pylist([], self.schema))], ignore_index=True)

        return self._gather(_frame, join, 4)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def save(self, path: Any, format: str | None = None) -> None:
        """Write the rows, in the format that the suffix names: csv, jsonl, parquet or pami."""
        self.write(Output.of(path, format, "period_support" in self.schema.names))

    def write(self, output: Output, wrote: Callable[[int], None] = lambda _: None) -> None:
        output.write(self.schema, self.parts(), self._threads, wrote)

    def _gather(self, convert: Callable[[pa.RecordBatch], Any], join: Callable[[list[Any]], Any], growth: int) -> Any:
        """Convert every batch, once the first has shown that they will all fit."""
        converted: list[Any] = []
        for batch in in_order(lambda part: part(), self.parts(), self._threads):
            if not converted and len(batch) < self._count:
                needed = growth * batch.nbytes / len(batch) * self._count
                require(needed, counted(self._count, self.noun), f"save them to a file, or use {self.ways_out}")
            converted.append(convert(batch))
        return join(converted)

    def shown(self, rows: int = SHOWN_ROWS) -> tuple[list[dict[str, Any]], str]:
        """Give the strongest rows as people should see them, and a line about the rest."""
        table = [self.readable(row) for row in self.leaders(rows)]
        table = [{k: printable(v) if isinstance(v, str) else v for k, v in row.items()} for row in table]
        rest = self._count - len(table)
        return table, f"and {rest:,} more" if rest else "" if table else f"no {self.noun}s"

    def __repr__(self) -> str:
        table, rest = self.shown(10)
        lines = [list(table[0]), *([cell_text(cell) for cell in row.values()] for row in table)] if table else []
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, rest]).strip("\n")

    def _repr_html_(self) -> str:
        table, rest = self.shown(10)
        head = "".join(f"<th>{html.escape(name)}</th>" for name in (table[0] if table else ()))
        body = "".join(
            "<tr>" + "".join(f"<td>{html.escape(cell_text(c))}</td>" for c in row.values()) + "</tr>" for row in table
        )
        # The classes keep a notebook from typesetting whatever stands between two $ signs.
        return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{head}</tr>{body}</table><p>{rest}</p>'


class TableResult(Result):
    """A result that is one table in memory."""

    def __init__(self, table: pa.Table, threads: int = 1) -> None:
        super().__init__(len(table), threads)
        self._table = table

    @property
    def schema(self) -> pa.Schema:
        return self._table.schema

    def parts(self) -> list[Part]:
        return [partial(lambda batch: batch, batch) for batch in self._table.to_batches(_BATCH_ROWS) if len(batch)]

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        return self._table[:rows]


def cell_text(cell: Any) -> str:
    return (
        f"{cell:,}"
        if isinstance(cell, int)
        else f"{cell:.4g}"
        if isinstance(cell, float)
        else ""
        if cell is None
        else str(cell)
    )


def name_lists(offsets: np.ndarray, codes: np.ndarray, names: pa.Array) -> pa.Array:
    """Give lists of names, sharing the arrays' memory."""
    if len(names) > max(len(codes), 256):  # writers would spell out every unused name
        used, codes = np.unique(codes, return_inverse=True)
        names = names.take(used)
    return pa.ListArray.from_arrays(
        offsets, pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), names, safe=False)
    )


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_in_microseconds(kind.value_type))
    return pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else kind


def _frame(batch: pa.RecordBatch) -> Any:
    import pandas

    columns = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if not pa.types.is_list(column.type):
            columns[name] = (
                column.cast(pa.string()).to_pandas() if pa.types.is_dictionary(column.type) else column.to_pandas()
            )
            continue
        values, offsets = column.flatten(), np.asarray(column.offsets)
        if pa.types.is_dictionary(values.type):
            flat = np.array(values.dictionary.to_pylist(), object)[np.asarray(values.indices)].tolist()
        else:
            flat = values.to_pylist()
        columns[name] = pandas.Series([flat[a:b] for a, b in pairwise((offsets - offsets[0]).tolist())], dtype=object)
    return pandas.DataFrame(columns)
