"""From a stream's successive rows to complete transactions, in arrival order."""

from typing import NamedTuple

import numpy as np

from gpumine.data.assembly import ItemLists, stacked
from gpumine.data.clock import Stamps, joined
from gpumine.data.database import Database, assemble, cells_in
from gpumine.data.timestamps.parser import TimeParser, Where
from gpumine.errors import InputError
from gpumine.readers.columns.table import Source, Table
from gpumine.readers.layouts.resampling import Resampler
from gpumine.readers.layouts.tables import TableReader
from gpumine.readers.options import ReadOptions
from gpumine.readers.sources.pairs import python_rows
from gpumine.readers.text.baskets import BasketReader
from gpumine.readers.text.delimited import DelimitedFile
from gpumine.readers.text.lines import Block
from gpumine.readers.timing import clocked


class Arrival(NamedTuple):
    transactions: Database | None  # those that are now complete
    latest: Stamps  # the time of the last row read, which may belong to an incomplete one


class Assembler:
    """Takes blocks of rows. The first settles what they mean, and a faulty one changes nothing."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self.notes = options, list[str]()
        self._baskets, self._resampler = BasketReader(options, self.notes), Resampler(options.step)
        self._times = TimeParser(options.date_format)
        self._tables: TableReader | None = None
        self._text: DelimitedFile | None = None
        self._held_rows: Table | None = None  # of a transaction that may go on
        self._held: Database | None = None
        self._count = 0
        self.latest: Stamps | None = None

    def begin(self, block: Block) -> Block:
        """Take the start of a text file, and give what follows its header."""
        if not self._options.names_a_table:
            return block
        self._text = DelimitedFile(block, self._options)
        return self._text.body

    def lines(self, block: Block) -> Arrival | None:
        if self._text is None:
            baskets = self._baskets.read([block])
            return self._basket_rows(*baskets) if baskets else None
        self._text.body = block
        return self.table_rows(self.load(self._text))

    def pairs(self, rows: list[object]) -> Arrival:
        arrival = self._basket_rows(*python_rows(rows, self._options, self._times, self._count))
        self._count += len(rows)
        return arrival

    def load(self, source: Source) -> Table:
        self._tables = self._tables or TableReader(source, self._options, self.notes)
        return Table([self._tables.columns.load(source)], self._options)

    def table_rows(self, table: Table) -> Arrival | None:
        """Take further rows, and hold back those of a last transaction that may go on."""
        if not len(table):
            return None
        assert self._tables is not None
        held = self._held_rows or table.part(0, 0)
        table = Table(held.sheets + table.sheets, self._options)
        stamps = self._tables.stamps(table, self._count)
        keys = self._tables.keys(table, stamps)
        runs = None if keys is None else np.concatenate([[0], np.cumsum(keys[1:] != keys[:-1])])
        if runs is not None and self._options.numbered and not self._options.step:
            stamps = clocked(Stamps(runs + self._count + 1), self._options)
        else:
            self._check_order(stamps[len(held) :], lambda row: table.where(row + len(held)))
        if self._options.by is None:
            rows, unfinished = self._tables.database(table, stamps, runs), 1
        else:
            rows, unfinished = self._tables.tagged(table, stamps, runs)
        self.latest = stamps[-1:]
        if runs is None:
            self._count += len(rows)
            return Arrival(rows, self.latest)
        done = int(np.searchsorted(runs, runs[-1]))
        self._held_rows = table.part(done, len(table))
        self._count += done if self._options.step else int(runs[-1])
        return self._hold_last(rows, unfinished)

    def finish(self) -> list[Arrival]:
        return [Arrival(self._held, self._held.stamps[-1:])] if self._held else []

    def _basket_rows(self, stamps: Stamps, cells: ItemLists, where: Where) -> Arrival:
        stamps = clocked(stamps, self._options)
        self._check_order(stamps, where)
        self.latest = stamps[-1:]
        if not self._options.step:
            return Arrival(assemble(stamps, cells), self.latest)
        if self._held:
            stamps, cells = joined([self._held.stamps, stamps]), stacked([cells_in(self._held), cells])
        return self._hold_last(self._resampler.pooled(stamps, cells, []))

    def _hold_last(self, rows: Database, count: int = 1) -> Arrival:
        self._held = rows.part(len(rows) - count, len(rows))
        return Arrival(rows.part(0, len(rows) - count) or None, rows.stamps[-1:])

    def _check_order(self, stamps: Stamps, where: Where) -> None:
        try:
            both = stamps if self.latest is None else joined([self.latest, stamps])
        except InputError as error:
            raise InputError.of(where(0), f"{error}") from None
        if (back := both.ticks[1:] < both.ticks[:-1]).any():
            row = int(back.argmax()) + 1
            now, before = both.label(row), both.label(row - 1)
            place = where(row - len(both) + len(stamps))
            raise InputError.of(place, f"the time goes back from {before} to {now}; a stream must be in time order")
