"""Interval files: `start,end,event[,granule]`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.clock import Stamps, joined
from gpumine.data.intervals import Intervals
from gpumine.data.timestamps.parser import PLAIN_NUMBERS, TimeParser
from gpumine.errors import InputError
from gpumine.messages import listed, quoted
from gpumine.readers.columns.table import Sheet, Source, Table, check_distinct, match_column
from gpumine.readers.options import ReadOptions

COLUMNS = ("start", "end", "event", "granule")


def _load(source: Source) -> Sheet:
    names = [name for name in source.names if name]
    found = [match_column(source, name) for name in COLUMNS]
    chosen = [name for name in found if name] if all(found[:3]) else names
    if not 3 <= len(chosen) <= 4:
        raise InputError(
            f"{source.label} needs the columns start, end, event and perhaps granule, but has {listed(names)}"
        )
    check_distinct(source, chosen)
    sheet = source.load(chosen, chosen)
    return replace(sheet, data=sheet.data.select(chosen).rename_columns(list(COLUMNS[: len(chosen)])))


def read_intervals(sources: Iterable[Source], label: str, options: ReadOptions) -> Intervals:
    table = Table(map(_load, sources), options)
    if not len(table):
        raise InputError(f"{label} has no rows")
    if len({len(sheet.types) for sheet in table.sheets}) > 1:
        raise InputError("some of the interval files have a granule column and others don't")
    (starts, ends), granules = _times(table, options), _granules(table, label)
    events, names = table.labels("event")
    if not len(names):
        raise InputError(f"{label}: no interval names an event")
    order, kept = pc.sort_indices(names).to_numpy(), slice(None) if events.min() >= 0 else events >= 0
    events, granules = np.argsort(order).astype(np.int32)[events[kept]], None if granules is None else granules[kept]
    return Intervals(starts[kept], ends[kept], events, names.take(order), granules)


def _times(table: Table, options: ReadOptions) -> tuple[Stamps, Stamps]:
    rows, sheet = len(table), table.sheets[0]
    parser = TimeParser(options.date_format, sheet.decimal == ",", sheet.spreadsheet)
    first, second = table.column("start"), table.column("end")
    if first.type == second.type:  # as one column, so that either can settle the order of day and month
        both = parser.parse([pa.chunked_array(first.chunks + second.chunks)], lambda row: table.where(row % rows))
    else:
        both = joined([parser.parse([column], table.where) for column in (first, second)])
    if (backwards := both.ticks[rows:] < both.ticks[:rows]).any():
        row = int(backwards.argmax())
        start, end = quoted(first[row]), quoted(second[row])
        raise InputError.of(table.where(row), f"the interval ends at {end}, before it starts at {start}")
    return both[:rows], both[rows:]


def _granules(table: Table, label: str) -> np.ndarray | None:
    if "granule" not in table.sheets[0].types:
        return None
    numbers = TimeParser(PLAIN_NUMBERS).parse(
        [table.column("granule")], lambda row: f"{table.where(row)}, in the granule column"
    )
    if numbers.clock.dated or numbers.clock.digits:
        raise InputError(f"{label}: granules must be whole numbers")
    return numbers.ticks
