"""From tables to transactions: events, readings, records, tracks, and frames that need no options."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps
from gpumine.data.database import Database, assemble, cells_in, with_items
from gpumine.data.groups import with_tags
from gpumine.data.matrices import check_yes_or_no, true_cells
from gpumine.data.timestamps.parser import TimeParser
from gpumine.errors import InputError
from gpumine.readers.columns.advice import unnamed_layout
from gpumine.readers.columns.selection import Selection
from gpumine.readers.columns.series import NumericColumns
from gpumine.readers.columns.table import Source, Table
from gpumine.readers.layouts.entities import (
    longest_transaction,
    paired,
    refuse_overlapping_files,
    refuse_stacked,
    transaction_codes,
)
from gpumine.readers.layouts.items import is_list, item_cells, record_cells
from gpumine.readers.layouts.lanes import Lanes, group_codes, renumbered
from gpumine.readers.layouts.readings import LongReadings, WideReadings
from gpumine.readers.layouts.resampling import Resampler
from gpumine.readers.layouts.tracks import grid_cells
from gpumine.readers.options import ReadOptions
from gpumine.readers.timing import clocked, rows_in_time

_BY_ANY = "where a series has several readings at one time, any of them gives its item"
_ENOUGH_ROWS = 100  # of a stream's later block, to show stacked entities


class TableReader:
    """Settles what the columns mean on its first source, and holds later rows to that."""

    def __init__(self, first: Source, options: ReadOptions, notes: list[str]) -> None:
        self._first, self._options, self.notes = first, options, notes
        notes += filter(None, [first.note])
        self.columns, self._numeric = Selection(first, options, notes), NumericColumns(notes)
        self._parser: TimeParser | None = None
        self._resampler = Resampler(options.step)
        self._mixed_numeric = NumericColumns([])  # which leaves nothing out
        self.lanes: Lanes | None = None
        self._settled = False

    def stamps(self, table: Table, rows_before: int = 0, groups: np.ndarray | None = None) -> Stamps:
        """Give each row's timestamp. With no clock, rows are numbered from 1 in each of any `groups`."""
        clock, transaction = self.columns.clock, self.columns.transaction
        if not clock:
            numbers = transaction_codes(table, transaction).astype(np.int64) if transaction else np.arange(len(table))
            numbers = numbers + rows_before + 1 if groups is None else renumbered(numbers, groups)
            return clocked(Stamps(numbers), self._options)
        first = table.sheets[0]
        self._parser = self._parser or TimeParser(self._options.date_format, first.decimal == ",", first.spreadsheet)
        return self._parser.parse([table.column(name) for name in clock], table.where)

    def timed(self, table: Table) -> tuple[Table, Stamps]:
        """Give the wanted rows of a whole input, and their timestamps. With groups, those are made up."""
        by = self.columns.by
        stamps = self.stamps(table, groups=group_codes(table, by)[0] if by and not self.columns.clock else None)
        if self._options.limits_time:
            rows = rows_in_time(stamps, self._options)
            table, stamps = table.taken(rows), stamps[rows]
        if not by:
            return table, stamps
        groups = group_codes(table, by)
        fine = Lanes(*groups, stamps)
        self.lanes = Lanes(*groups, self._resampler.apply(stamps)) if self._options.step else fine
        return table, fine.stamps

    def tagged(self, table: Table, stamps: Stamps, runs: np.ndarray | None) -> tuple[Database, int]:
        """Take a stream's rows, with their groups. Also gives how many transactions the last of the `runs` makes."""
        turns = np.arange(len(table)) if runs is None else runs
        times = self._resampler.apply(stamps)[np.unique(turns, return_index=True)[1]]
        self.lanes = lanes = Lanes(*group_codes(table, self.columns.by), Stamps(turns))
        try:
            apart = self.database(table, lanes.stamps, lanes.stamps.ticks)
        finally:
            self.lanes = None
        turn, tags = lanes.actual(apart.stamps).ticks, lanes.group_of(apart.stamps)
        tagged = with_tags(apart, tags, lanes.labels)
        in_turn = assemble(Stamps(turn), cells_in(tagged))
        return replace(in_turn, stamps=times[in_turn.stamps.ticks]), int(np.count_nonzero(turn == turns[-1]))

    def _coarse(self, stamps: Stamps) -> Stamps:
        return self.lanes.stamps if self.lanes else self._resampler.apply(stamps)

    def _group_of(self, stamps: Stamps) -> np.ndarray | None:
        return self.lanes.group_of(stamps) if self.lanes else None

    def keys(self, table: Table, stamps: Stamps) -> np.ndarray | None:
        """Give the rows of one transaction the same number; None if each row is one."""
        if self._options.step:
            return self._coarse(stamps).ticks
        if self.columns.transaction:
            codes = transaction_codes(table, self.columns.transaction)
            return paired(self.lanes.group_of(stamps), codes) if self.lanes else codes
        return stamps.ticks if "item" in self.columns.role else None

    def database(self, table: Table, stamps: Stamps, keys: np.ndarray | None) -> Database:
        repeats = 0
        if "value" in self.columns.role:
            database, repeats = self.long_readings(table, stamps).database(self._options, self._group_of)
            if repeats or self._options.step:
                self.refuse_stacked(table, stamps)
        elif self._options.has_readings and self._options.records:
            database = self._mixed(table, stamps)
        elif self._options.has_readings:
            database = self.wide_readings(table, stamps).database(self._options, self._group_of)
        else:
            database = self.items(table, stamps, keys)
        if self._options.has_readings and self._options.step and not self._settled:
            self.notes.append("a step's readings count by their mean")
        if repeats and _BY_ANY not in self.notes:
            self.notes.append(_BY_ANY)
        self._settled = True
        return replace(database, notes=self.notes)

    def items(self, table: Table, stamps: Stamps, keys: np.ndarray | None) -> Database:
        """Take any layout but readings."""
        role, grid = self.columns.role, None
        if "lat" in role:
            latitudes, longitudes = table.numbers([*role["lat"], *role["lon"]])
            cells, grid = grid_cells(latitudes, longitudes, self._options.grid_size, table.where)
        elif "item" in role:
            cells = item_cells(table, role["item"])
        else:
            cells = record_cells(table, self.columns.series) if self._options.records else self._ready_made(table)
        if self.columns.transaction and self.columns.clock and keys is not None and not self._settled:
            self._note_spread(self.lanes.actual(stamps) if self.lanes else stamps, keys)
        database = assemble(self._coarse(stamps), cells, keys, self._options.records)
        return replace(database, notes=self.notes, grid=grid)

    def long_readings(self, table: Table, stamps: Stamps) -> LongReadings:
        return LongReadings.of(table, self.columns.role["item"], self.columns.role["value"], self._coarse(stamps))

    def wide_readings(self, table: Table, stamps: Stamps) -> WideReadings:
        names = self.columns.series
        names = [*self.columns.tested, *(self._numeric.among(table, names) if self._options.columns is None else names)]
        if not names:
            raise InputError(f"{self._first.label} has no numeric columns; for words, use --records or --item COLUMN")
        self.refuse_stacked(table, stamps, next((name for name in names if name not in self.columns.labels), names[-1]))
        return WideReadings(table, names, self._coarse(stamps))

    def _mixed(self, table: Table, stamps: Stamps) -> Database:
        """Take records, some of whose columns are readings: those that `when` names, and with bins all numbers."""
        names, options = self.columns.series, self._options
        numeric = self._mixed_numeric.among(table, names) if options.bins is not None or options.cutoffs else []
        readings = WideReadings(table, [*self.columns.tested, *numeric], self._coarse(stamps))
        database, taken = readings.database(options, self._group_of), set(numeric)
        words = [name for name in names if name not in taken]
        return with_items(database, record_cells(table, words), readings.transactions()) if words else database

    def refuse_stacked(self, table: Table, stamps: Stamps, value: str = "") -> None:
        if not self.columns.clock or (self._settled and len(table) < _ENOUGH_ROWS):
            return
        slots = stamps.ticks
        if "value" in self.columns.role:
            series, _ = table.joined_labels(self.columns.role["item"])
            slots = series.astype(np.int64) * len(table) + np.unique(slots, return_inverse=True)[1]
        refuse_stacked(table, slots, self.columns.labels, self.columns.excluded, value)
        if not (self._options.step or self.columns.excluded or (slots[1:] > slots[:-1]).all()):
            refuse_overlapping_files(table, slots)

    def _note_spread(self, stamps: Stamps, keys: np.ndarray) -> None:
        name = ",".join(self.columns.transaction)
        if spread := longest_transaction(stamps, keys, name, self.columns.clock):
            self.notes.append(
                f"rows of one {name} lie up to {stamps.clock.gap(spread)} apart, and count at the earliest"
            )

    def _ready_made(self, table: Table) -> ItemLists:
        """Take a frame whose cells are lists of items, or yes and no; or a Series of events."""
        names, kinds = self.columns.series, table.sheets[0].types
        baskets = [name for name in names if is_list(kinds.get(name, pa.null())) or name.casefold() == "transactions"]
        if len(baskets) == 1 and not pa.types.is_boolean(kinds[baskets[0]]):
            if len(names) > 1 and not self._settled:
                self.notes.append(f"the items are those in {baskets[0]}")
            return item_cells(table, baskets, split=True)
        if all(pa.types.is_boolean(kinds.get(name, pa.null())) for name in names):
            return true_cells([np.asarray(table.column(name).fill_null(False)) for name in names], len(table), names)
        if self._numeric.among(table, names) != names:
            raise unnamed_layout(self._first)

        def flags(name: str, values: np.ndarray) -> np.ndarray:
            check_yes_or_no(values, lambda row: f"{table.where(row)}: the column {name!r}")
            return np.asarray(values == 1)

        return true_cells(map(flags, names, table.numbers(names)), len(table), names)
