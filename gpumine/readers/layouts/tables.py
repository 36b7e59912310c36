"""From tables to transactions: events, readings, records, tracks, and frames that need no options."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps, numbered
from gpumine.data.database import Database, assemble
from gpumine.data.matrices import check_yes_or_no, true_cells
from gpumine.data.timestamps.parser import TimeParser
from gpumine.errors import InputError
from gpumine.readers.columns.advice import unnamed_layout
from gpumine.readers.columns.selection import Selection
from gpumine.readers.columns.series import NumericColumns
from gpumine.readers.columns.table import Source, Table
from gpumine.readers.layouts.entities import (
    longest_transaction,
    refuse_overlapping_files,
    refuse_stacked,
    transaction_codes,
)
from gpumine.readers.layouts.items import is_list, item_cells, record_cells
from gpumine.readers.layouts.readings import LongReadings, WideReadings
from gpumine.readers.layouts.resampling import Resampler
from gpumine.readers.layouts.tracks import grid_cells
from gpumine.readers.options import ReadOptions

_ENOUGH_ROWS = 100  # of a stream's later block, to show stacked entities


class TableReader:
    """Settles what the columns mean on its first source, and holds later rows to that."""

    def __init__(self, first: Source, options: ReadOptions, notes: list[str]) -> None:
        self._first, self._options, self.notes = first, options, notes
        notes += filter(None, [first.note])
        self.columns, self._numeric = Selection(first, options, notes), NumericColumns(notes)
        self._parser: TimeParser | None = None
        self._resampler = Resampler(options.step)
        self._settled = False

    def stamps(self, table: Table, rows_before: int = 0) -> Stamps:
        """Give each row's timestamp."""
        clock, transaction = self.columns.clock, self.columns.transaction
        if not clock and transaction:
            return Stamps(transaction_codes(table, transaction).astype(np.int64) + rows_before + 1)
        if not clock:
            return numbered(len(table), rows_before + 1)
        first = table.sheets[0]
        self._parser = self._parser or TimeParser(self._options.date_format, first.decimal == ",", first.spreadsheet)
        return self._parser.parse([table.column(name) for name in clock], table.where)

    def groups(self, table: Table, stamps: Stamps) -> np.ndarray | None:
        """Give the rows of one transaction the same number; None if each row is one."""
        if self._options.step:
            return self._resampler.apply(stamps).ticks
        if self.columns.transaction:
            return transaction_codes(table, self.columns.transaction)
        return stamps.ticks if "item" in self.columns.role else None

    def database(self, table: Table, stamps: Stamps, groups: np.ndarray | None) -> Database:
        if "value" in self.columns.role:
            database, repeats = self.long_readings(table, stamps).database(self._options)
            if repeats or self._options.step:
                self.refuse_stacked(table, stamps)
        elif self._options.has_readings:
            database = self.wide_readings(table, stamps).database(self._options)
        else:
            database = self.items(table, stamps, groups)
        self._settled = True
        return replace(database, notes=self.notes)

    def items(self, table: Table, stamps: Stamps, groups: np.ndarray | None) -> Database:
        """Take any layout but readings."""
        role, grid = self.columns.role, None
        if "lat" in role:
            latitudes, longitudes = table.numbers([role["lat"], role["lon"]])
            cells, grid = grid_cells(latitudes, longitudes, self._options.grid_size, table.where)
        elif "item" in role:
            cells = item_cells(table, role["item"])
        else:
            cells = record_cells(table, self.columns.series) if self._options.records else self._ready_made(table)
        if self.columns.transaction and self.columns.clock and groups is not None and not self._settled:
            self._note_spread(stamps, groups)
        database = assemble(self._resampler.apply(stamps), cells, groups, self._options.records)
        return replace(database, notes=self.notes, grid=grid)

    def long_readings(self, table: Table, stamps: Stamps) -> LongReadings:
        role = self.columns.role
        return LongReadings.of(table, role["item"], role["value"], self._resampler.apply(stamps))

    def wide_readings(self, table: Table, stamps: Stamps) -> WideReadings:
        names = self.columns.series
        names = self._numeric.among(table, names) if self._options.columns is None else names
        if not names:
            raise InputError(f"{self._first.label} has no numeric columns; for words, use --records or --item COLUMN")
        self.refuse_stacked(table, stamps, next((name for name in names if name not in self.columns.labels), names[-1]))
        return WideReadings(table, names, self._resampler.apply(stamps))

    def refuse_stacked(self, table: Table, stamps: Stamps, value: str = "") -> None:
        if not self.columns.clock or (self._settled and len(table) < _ENOUGH_ROWS):
            return
        slots = stamps.ticks
        if "value" in self.columns.role:
            series, _ = table.labels(self.columns.role["item"])
            slots = series.astype(np.int64) * len(table) + np.unique(slots, return_inverse=True)[1]
        refuse_stacked(table, slots, self.columns.labels, self.columns.excluded, value)
        if not (self._options.step or self.columns.excluded or (slots[1:] > slots[:-1]).all()):
            refuse_overlapping_files(table, slots)

    def _note_spread(self, stamps: Stamps, groups: np.ndarray) -> None:
        name = ",".join(self.columns.transaction)
        if spread := longest_transaction(stamps, groups, name, self.columns.clock):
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
            return item_cells(table, baskets[0], split=True)
        if all(pa.types.is_boolean(kinds.get(name, pa.null())) for name in names):
            return true_cells([np.asarray(table.column(name).fill_null(False)) for name in names], len(table), names)
        if self._numeric.among(table, names) != names:
            raise unnamed_layout(self._first)

        def flags(name: str, values: np.ndarray) -> np.ndarray:
            check_yes_or_no(values, lambda row: f"{table.where(row)}: the column {name!r}")
            return np.asarray(values == 1)

        return true_cells(map(flags, names, table.numbers(names)), len(table), names)
