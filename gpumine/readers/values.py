"""Numbers as they are, with no threshold or bins, which is what `periods` scores."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from gpumine.data.clock import Stamps, numbered
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.data.timestamps.parser import is_timestamp
from gpumine.errors import GpumineError, InputError, UnnamedLayout
from gpumine.messages import counted, listed
from gpumine.readers.columns.clocks import CALENDAR_NAMES
from gpumine.readers.columns.numbers import is_numeric
from gpumine.readers.columns.table import Source
from gpumine.readers.layouts.lanes import Lanes
from gpumine.readers.layouts.readings import LongReadings, WideReadings
from gpumine.readers.layouts.tables import TableReader
from gpumine.readers.options import ReadOptions
from gpumine.readers.sources.frames import event_column
from gpumine.readers.sources.opening import is_plt, label_of_all, parts_of, sources_in, tables_of
from gpumine.readers.sources.stored import Spool
from gpumine.readers.text.baskets import BasketReader
from gpumine.readers.text.delimited import DelimitedFile
from gpumine.readers.text.lines import Block, cut_before
from gpumine.readers.whole import finished, load_tables, read_baskets, reading_faults

type Series = tuple[slice | np.ndarray, np.ndarray]  # some rows, and a value or NaN for each

_SAMPLE_LINES = 200


@dataclass
class Values:
    """Some series on one clock."""

    stamps: Stamps
    names: list[str]
    series: Iterable[Series]
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        first, last = self.stamps.label(0), self.stamps.label(-1)
        return f"{counted(len(self.stamps), 'row')} of the values of {listed(self.names, 4)}, from {first} to {last}"


class ValueGroups(Mapping[str, Values]):
    """The series of each group, which were read on the made-up clock of some lanes."""

    def __init__(self, whole: Values, lanes: Lanes) -> None:
        self.notes, self.starts = whole.notes, lanes.starts(whole.stamps)
        self._names, self._stamps = whole.names, lanes.actual(whole.stamps)
        self._numbers = {label: number for number, label in enumerate(lanes.labels.to_pylist())}
        every_row = np.arange(len(whole.stamps))
        self._series = [(every_row[rows], values) for rows, values in whole.series]

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __getitem__(self, label: str) -> Values:
        start, stop = self.starts[self._numbers[label] :][:2]
        parts = ((rows, values, slice(*rows.searchsorted([start, stop]))) for rows, values in self._series)
        return Values(
            self._stamps[start:stop], self._names, [(rows[own] - start, values[own]) for rows, values, own in parts]
        )

    def __str__(self) -> str:
        rows = counted(len(self._stamps), "row")
        return f"{counted(len(self), 'group')}, with {rows} of the values of {listed(self._names, 4)}"


def _apart(reader: TableReader, values: Values) -> Values | ValueGroups:
    return ValueGroups(values, reader.lanes) if reader.lanes else values


def array_values(source: object) -> Values | None:
    """Take a list or an array of floats, with a column for each series."""
    if isinstance(source, list | tuple) and any(isinstance(each, float) and each == each for each in source[:1000]):
        source = np.array(source, float) if all(isinstance(each, float | int | None) for each in source) else source
    if not isinstance(source, np.ndarray) or source.dtype.kind != "f" or not source.size or source.ndim > 2:
        return None
    columns = source.reshape(len(source), -1).T.astype(float)
    names = [f"column {at}" for at in range(len(columns))]
    return Values(numbered(len(source)), names, ((slice(None), column) for column in columns))


def may_be_values(source: object, options: Mapping[str, object]) -> bool:
    """Whether no option says what the items of some files or frames are."""
    sources = sources_in(source)
    layout = {"above", "below", "bins", "when", "calendar", "records", "lat", "intervals"} | (
        set() if "value" in options else {"item"}
    )
    if not sources or layout & options.keys() or is_plt(sources[0]) or event_column(sources[0]):
        return False
    return getattr(source, "ndim", 2) > 1 or getattr(getattr(source, "dtype", None), "kind", "") in "iuf"


@contextmanager
def values_in(source: object, given: Mapping[str, object]) -> Iterator[Values | ValueGroups | Database | Groups]:
    """Read a table of numbers. Baskets, and frames of booleans or lists, are a `Database` as always."""
    sources, options = sources_in(source) or [], ReadOptions.of(given, values=True)
    with reading_faults(sources), Spool() as spool:
        parts = parts_of(sources[0], options)
        first = next(parts, None)
        if isinstance(first, Block) and _is_list_of_numbers(first, options):
            options = replace(options, header="none")
        elif first is None or (isinstance(first, Block) and not _is_table(first, given, options)):
            rest = (part for each in sources[1:] for part in parts_of(each, options))
            yield read_baskets(chain([first] if first else [], parts, rest), sources, ReadOptions.of(given))
            return
        tables = DelimitedFile(first, options).blocks(parts) if isinstance(first, Block) else chain([first], parts)
        tables = chain(tables, (table for each in sources[1:] for table in tables_of(each, options)))
        reader, table = load_tables(
            (each for each in tables if isinstance(each, Source)), label_of_all(sources), spool, options
        )
        (table, stamps), names = reader.timed(table), reader.columns.series
        if "value" in reader.columns.role:
            reader.refuse_stacked(table, stamps)
            yield _apart(reader, _long(reader.long_readings(table, stamps), reader.notes))
        elif isinstance(first, Source) and not any(
            _is_number(table.sheets[0].types.get(name, pa.null())) for name in names
        ):
            yield finished(reader, reader.items(table, stamps, reader.keys(table, stamps)), options)
        else:
            if options.columns is None:  # an hour or a row number has a rhythm or a trend, but says nothing
                reader.columns.series = [
                    name for name in names if not re.fullmatch(CALENDAR_NAMES, name, re.I)
                ] or names
            yield _apart(reader, _wide(reader.wide_readings(table, stamps), reader.notes))


def _is_number(kind: pa.DataType) -> bool:
    return is_numeric(kind) and not pa.types.is_boolean(kind)


def _is_list_of_numbers(block: Block, options: ReadOptions) -> bool:
    lines = block.data[:4096].split(b"\n")[:-1]
    numbers = all(re.fullmatch(rb"\s*(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan)?\s*", line, re.I) for line in lines)
    return bool(lines) and numbers and options.time is None and options.header is None


def _is_table(block: Block, given: Mapping[str, object], options: ReadOptions) -> bool:
    if any(option is not None for option in (options.value, options.columns, options.exclude, options.by)):
        return True
    try:
        BasketReader(ReadOptions.of(given), []).read([(cut_before(block, _SAMPLE_LINES) or [block])[0]])
    except UnnamedLayout:
        return True
    except GpumineError:  # it may yet be a table of one column, or under a title
        with contextlib.suppress(InputError):
            return any(is_timestamp(cell) for _, cell in DelimitedFile(block, options).first_cells())
    return False


def _wide(readings: WideReadings, notes: list[str]) -> Values:
    return Values(readings.stamps, readings.names, ((slice(None), values) for values in readings), notes)


def _long(readings: LongReadings, notes: list[str]) -> Values:
    series = ((rows, readings.values[rows]) for rows in readings.by_series())
    return Values(readings.stamps, [each.name for each in readings.names], series, notes)
