"""From tables to transactions: events, readings, records, tracks, and frames that need no options."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.assembly import Cells, assemble
from gpumine.clock import Stamps, numbered
from gpumine.database import Database
from gpumine.errors import InputError
from gpumine.readers.advice import unnamed_layout
from gpumine.readers.columns import time_columns
from gpumine.readers.matrices import check_yes_or_no, true_cells
from gpumine.readers.numbers import Numbers
from gpumine.readers.options import ReadOptions
from gpumine.readers.readings import Readings, Thresholds, averaged, binned, passing
from gpumine.readers.resampling import Resampler
from gpumine.readers.table import Sheet, Source, Table, check_distinct, encode, find_columns
from gpumine.readers.times import TimeParser
from gpumine.readers.tracks import grid_cells
from gpumine.wording import listed


class TableReader:
    """Settles what the columns mean on its first sources, and holds later rows to that."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions, notes: list[str]) -> None:
        first = self._first = sources[0]
        self._options, self._notes = options, notes
        notes += filter(None, [first.note])
        self._time = time_columns(first, options, notes)
        given = {role: getattr(options, role) for role in ("item", "transaction", "value", "lat", "lon")}
        self._role = {role: find_columns(first, [name], role)[0] for role, name in given.items() if name is not None}
        self._series = [] if self._role else self._choose_series(sources)
        self._textual = {*self._time, *(self._role[r] for r in ("item", "transaction") if r in self._role)}
        self._textual |= set(self._series if options.records else ())
        self._parser: TimeParser | None = None
        self._resampler = Resampler(options.resample)
        self._settled = False

    def _choose_series(self, sources: Sequence[Source]) -> list[str]:
        options, names = self._options, list(self._first.names)
        for source in sources[1:]:
            known = {name.casefold() for name in names}
            names += [name for name in source.names if name.casefold() not in known]
        chosen = set(find_columns(self._first, options.columns, "columns") or set(names) - set(self._first.index))
        chosen -= {*find_columns(self._first, options.exclude, "exclude"), *self._time}
        if "" in chosen and self._first.sample(""):
            self._notes.append("a column with no name was left out")
        series = [name for name in dict.fromkeys(names) if name and name in chosen]
        if not series:
            raise InputError(f"{self._first.label} has no columns left to take items from")
        return series

    def load(self, sources: Sequence[Source]) -> Table:
        return Table([sheet for sheet in map(self._load, sources) if len(sheet.data)], self._options)

    def _load(self, source: Source) -> Sheet:
        names = list(dict.fromkeys([*self._time, *self._role.values(), *self._series]))
        spelling = {name.casefold(): name for name in source.names} | {name: name for name in source.names}
        own = {name: spelling.get(name, spelling.get(name.casefold())) for name in names}
        if lacking := [name for name in (*self._time, *self._role.values()) if own[name] is None]:
            raise InputError(f"{source.label} has no column {lacking[0]!r}, unlike {self._first.label}")
        present = {name: spelt for name, spelt in own.items() if spelt is not None}
        check_distinct(source, list(present.values()))
        textual = {spelt for name, spelt in present.items() if name in self._textual}
        sheet = source.load(list(present.values()), textual, present[self._time[0]] if len(self._time) == 1 else None)
        data = sheet.data if list(present) == list(present.values()) else sheet.data.rename_columns(list(present))
        for name in own.keys() - present.keys():
            data = data.append_column(name, pa.nulls(len(data)))
        return replace(sheet, data=data)

    def stamps(self, table: Table, rows_before: int = 0) -> Stamps:
        """Give each row's timestamp."""
        if not self._time:
            rows = numbered(len(table), rows_before + 1)
            if "transaction" not in self._role:
                return rows
            return Stamps(self._transactions(table).astype(np.int64) + rows_before + 1)
        self._parser = self._parser or TimeParser(self._options.date_format, table.sheets[0].decimal == ",")
        return self._parser.parse([table.column(name) for name in self._time], table.where)

    def groups(self, table: Table, stamps: Stamps) -> np.ndarray | None:
        """Give the rows of one transaction the same number; None if each row is one."""
        if self._options.resample:
            return self._resampler.apply(stamps).ticks
        if "transaction" in self._role:
            return self._transactions(table)
        return stamps.ticks if "item" in self._role else None

    def _transactions(self, table: Table) -> np.ndarray:
        codes, _ = table.labels(self._role["transaction"])
        if codes.min() < 0:
            raise InputError(f"{table.where(int(codes.argmin()))}: the {self._role['transaction']!r} cell is empty")
        return codes

    def database(self, table: Table, stamps: Stamps, groups: np.ndarray | None) -> Database:
        options, details = self._options, dict[str, Any](notes=self._notes)
        stamps = self._resampler.apply(stamps)
        if options.has_readings and self._series and not (options.resample or options.needing_all_input()):
            numbers = self._series_numbers(table)  # each is tested as it is read, and never stored
            cells = true_cells(numbers.matrix(Thresholds(options, numbers.names).passed).T, numbers.names)
        elif options.has_readings:
            readings = self._readings(table)
            if options.resample and groups is not None:
                readings, rows = averaged(readings, groups)
                stamps, groups = stamps[rows], groups[rows]
            if options.bins:
                cells, details["levels"] = binned(readings, options.bins)
            else:
                cells = passing(readings, options)
        elif "item" in self._role:
            cells = _items(table, self._role["item"], options)
        elif "lat" in self._role:
            points = table.numbers([self._role["lat"], self._role["lon"]]).matrix()
            cells, details["grid"] = grid_cells(points.T, options.grid, table.where)
        else:
            cells = self._records(table) if options.records else self._ready_made(table)
        if "transaction" in self._role and groups is not None and not self._settled:
            self._note_spread(stamps, groups)
        self._settled = True
        return assemble(stamps, cells, groups, columnar=bool(self._series) and options.names_a_layout, **details)

    def _note_spread(self, stamps: Stamps, groups: np.ndarray) -> None:
        first = np.full(groups.max() + 1, stamps.ticks.max())
        np.minimum.at(first, groups, stamps.ticks)
        if spread := int((stamps.ticks - first[groups]).max()):
            self._notes.append(
                f"rows of one {self._role['transaction']} lie up to {stamps.clock.gap(spread)} apart, and are taken "
                "together at the earliest time; if its values are reused, leave out --transaction"
            )

    def _readings(self, table: Table) -> Readings:
        if "value" in self._role:
            series, names = table.labels(self._role["item"])
            return Readings(table.numbers([self._role["value"]]).matrix()[0], names.to_pylist(), series)
        numbers = self._series_numbers(table)
        return Readings(numbers.matrix(), numbers.names)

    def _series_numbers(self, table: Table) -> Numbers:
        numbers = table.numbers(self._series, optional=self._options.columns is None and not self._settled)
        if not numbers.names:
            raise InputError(f"{self._first.label} has no numeric columns; for words, use --records or --item COLUMN")
        if left_out := set(self._series) - set(numbers.names):
            self._notes.append(f"left out as not numeric: {listed(sorted(left_out))}")
        self._series = numbers.names
        return numbers

    def _records(self, table: Table) -> Cells:
        codes, names, first = np.empty((len(self._series), len(table)), np.int32), [], 0
        for index, column in enumerate(self._series):
            found, values = table.labels(column)
            codes[index] = np.where(found < 0, -1, found + first)
            names.append(pc.binary_join_element_wise(column, values, "="))
            first += len(values)
        return Cells(range(0, codes.size + 1, len(codes)), codes.T.ravel(), pa.concat_arrays(names))

    def _ready_made(self, table: Table) -> Cells:
        """Take a frame whose cells are lists of items, or yes and no."""
        schema = table.sheets[0].data.schema
        baskets = [n for n in self._series if _is_list(schema.field(n).type) or n.casefold() == "transactions"]
        if len(baskets) == 1 and not pa.types.is_boolean(schema.field(baskets[0]).type):
            if len(self._series) > 1:
                self._notes.append(f"the items are those in {baskets[0]}")
            return _items(table, baskets[0], self._options, split="\t")
        if all(pa.types.is_boolean(schema.field(name).type) for name in self._series):
            flags = [np.asarray(table.column(name).fill_null(False)) for name in self._series]
            return true_cells(np.array(flags).T, self._series)
        numbers = table.numbers(self._series, optional=True)
        if len(numbers.names) < len(self._series):
            raise unnamed_layout(self._first)
        values, kept = numbers.matrix(), numbers.names
        check_yes_or_no(values, lambda at: f"{table.where(at % len(table))}: the column {kept[at // len(table)]!r}")
        return true_cells(values.T == 1, kept)


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _items(table: Table, name: str, options: ReadOptions, split: str = "") -> Cells:
    """Take a column of single items or of lists. With `split`, text is a list, as in PAMI's frames."""
    column = table.column(name)
    if split and not _is_list(column.type):
        column = column.cast(pa.string())
        if pc.all(pc.starts_with(column, "[")).as_py():
            raise InputError(f"{table.where(0)}: the column {name!r} holds lists spelt as text; turn them into lists")
        split = next((mark for mark in (split, ";", ",") if pc.any(pc.match_substring(column, mark)).as_py()), " ")
        column = pc.split_pattern(column, split)
    if not _is_list(column.type):
        return Cells(range(len(table) + 1), *table.labels(name))
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    return Cells(np.concatenate([[0], np.cumsum(lengths)]), *encode(pc.list_flatten(column), options))
