"""Reading a stream: transactions in arrival order, a block at a time, never waiting for more."""

from collections.abc import Callable, Iterator, Sized
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpumine.clock import Stamps, joined
from gpumine.database import Cells, Database, assemble, stacked
from gpumine.errors import InputError, OptionError
from gpumine.readers import open_source, pooled, python_rows, sources_in
from gpumine.readers.baskets import BasketReader
from gpumine.readers.delimited import DelimitedFile
from gpumine.readers.files import File, is_file, label_of, opened
from gpumine.readers.layouts import TableReader
from gpumine.readers.lines import filled_lines, halves, line_blocks
from gpumine.readers.options import ReadOptions
from gpumine.readers.resampling import Resampler
from gpumine.readers.table import Source, Table
from gpumine.readers.times import TimeParser, Where

_BLOCK_ROWS = 1 << 14


class Demand(Protocol):
    """What the next window still needs, so that an iterator is never asked for more."""

    def rows_wanted(self) -> int: ...

    def deadline(self) -> Any:
        """The time after which a row closes the window, or None if only rows are counted."""


class Arrival(NamedTuple):
    transactions: Database | None  # those that are now complete
    latest: Stamps  # the time of the last row read, which may belong to an incomplete one


class Feed:
    """The arrivals from any source. A faulty row ends it, after all the rows before it."""

    def __init__(self, source: Any, options: ReadOptions, demand: Demand, notes: list[str]) -> None:
        for option in ("above", "below"):
            given = getattr(options, option)
            values = (
                given.values() if isinstance(given, dict) else given if isinstance(given, list | tuple) else [given]
            )
            if any(str(value).lower().startswith("p") for value in values):
                raise OptionError(
                    f"--{option}: a percentile needs the whole input, which a stream never has; give a number"
                )
        for option in ("bins", "grid", "intervals"):
            if getattr(options, option):
                raise OptionError(f"--{option} needs the whole input, which a stream never has")
        self._source, self._options, self._demand, self._notes = source, options, demand, notes
        self._restart()

    def _restart(self) -> None:
        """Forget all that has been settled about the input."""
        self._notes.clear()
        self._baskets, self._resampler = BasketReader(self._options, self._notes), Resampler(self._options.resample)
        self._tables: TableReader | None = None
        self._text: DelimitedFile | None = None
        self._latest: Stamps | None = None
        self._held_rows: Table | None = None  # of a transaction that may go on
        self._held: Database | None = None
        self._count = 0

    def __iter__(self) -> Iterator[Arrival]:
        if isinstance(self._source, Database):
            yield Arrival(self._source, self._source.stamps[-1:])
            return
        sources = sources_in(self._source)
        if sources is None:
            yield from self._iterate(self._source)
        for source in sources or ():
            self._text = None
            yield from self._read(source)
        if self._latest is None:
            raise InputError(f"{label_of(sources[0]) if sources and is_file(sources[0]) else 'the input'} is empty")
        if self._held_rows:
            yield self._table_rows(self._held_rows, last=True)
        elif self._held:
            yield Arrival(self._held, self._latest)

    def _iterate(self, pairs: Any) -> Iterator[Arrival]:
        if self._options.names_a_layout or not np.iterable(pairs):
            raise InputError(
                f"expected a path, a table, or (time, items) pairs with no layout options, not {type(pairs).__name__}"
            )
        parser, rows = TimeParser(self._options.date_format), iter(pairs.items() if isinstance(pairs, dict) else pairs)

        def parse(block: list[Any]) -> Arrival:
            first = self._count
            arrival = self._basket_rows(
                *python_rows(block, self._options, parser, first), lambda r: f"row {first + r + 1}"
            )
            self._count += len(block)
            return arrival

        while block := list(islice(rows, _BLOCK_ROWS)) if isinstance(pairs, Sized) else self._pull(rows):
            yield from _up_to_fault(
                block, parse, lambda b: (b[: len(b) // 2], b[len(b) // 2 :]) if len(b) > 1 else None
            )

    def _pull(self, rows: Iterator[Any]) -> list[Any]:
        block, deadline = [], self._demand.deadline()
        for row in islice(rows, min(self._demand.rows_wanted(), _BLOCK_ROWS)):
            block.append(row)
            if deadline is not None and not _surely_by(row, deadline):
                break
        return block

    def _read(self, source: Any) -> Iterator[Arrival]:
        if not is_file(source):
            yield from self._whole(open_source(source, self._options, self._notes))
            return
        with opened(source) as file:
            if file.peek(4)[:4].startswith((b"PAR1", b"PK\x03\x04", b"\xd0\xcf", b"\xff\xfe", b"\xfe\xff")):
                whole = open_source(File(label_of(source), file.read()), self._options, self._notes)
                yield from _up_to_fault(whole, self._parse, halves) if isinstance(whole, File) else self._whole(whole)
                return
            blocks = line_blocks(file, label_of(source), self._options.names_a_layout)
            for block in blocks:
                if self._latest is None or (self._options.names_a_layout and self._text is None):
                    yield from self._settle(block, blocks)
                else:
                    yield from _up_to_fault(block, self._parse, halves)

    def _settle(self, block: File, blocks: Iterator[File]) -> Iterator[Arrival]:
        """Decide what a file's lines mean from its first window, and from more if that has come."""
        wanted = min(self._demand.rows_wanted(), _BLOCK_ROWS) if self._demand.deadline() is None else 1
        wanted, parts = wanted + self._options.names_a_layout, [block.data]
        lines = filled_lines(block.data)
        while lines < wanted and (more := next(blocks, None)):
            parts.append(more.data)
            lines += filled_lines(more.data)
        block, later, first = File(block.label, b"".join(parts), block.first_line), list[File](), self._latest is None
        while True:
            try:
                arrival = self._parse(block)
                break
            except InputError as error:
                cut = halves(block)
                if cut is None or (", line " not in str(error) and filled_lines(cut[0].data) < wanted):
                    raise
                block, self._text = cut[0], None
                later.insert(0, cut[1])
                if first:
                    self._restart()
                if filled_lines(block.data) <= self._options.names_a_layout:
                    raise
        yield from chain([arrival] if arrival else [], *(_up_to_fault(each, self._parse, halves) for each in later))

    def _parse(self, block: File) -> Arrival | None:
        block = block.as_utf8(self._options.encoding, self._notes if self._latest is None else [])
        if not self._options.names_a_layout:
            baskets = self._baskets.read([block])
            return self._basket_rows(*baskets) if baskets else None
        if self._text is None:
            self._text = DelimitedFile(block, self._options)
        else:
            self._text.resume(block)
        table = self._load(self._text)
        return self._table_rows(table) if len(table) else None

    def _load(self, source: Source) -> Table:
        self._tables = self._tables or TableReader([source], self._options, self._notes)
        return self._tables.load([source])

    def _whole(self, source: Any) -> Iterator[Arrival]:
        def cut(table: Table) -> tuple[Table, Table] | None:
            return (table.part(0, len(table) // 2), table.part(len(table) // 2, len(table))) if len(table) > 1 else None

        table = self._load(source)
        yield from _up_to_fault(table, self._table_rows, cut) if len(table) else ()

    def _check_order(self, stamps: Stamps, where: Where) -> None:
        both = stamps if self._latest is None else joined([self._latest, stamps])
        if (back := both.ticks[1:] < both.ticks[:-1]).any():
            row = int(back.argmax()) + 1
            now, before = both.clock.label(both.local[row]), both.clock.label(both.local[row - 1])
            raise InputError(
                f"{where(row - len(both) + len(stamps))}: the time goes back from {before} to {now}; a stream "
                "must be in time order"
            )

    def _basket_rows(self, stamps: Stamps, cells: Cells, where: Where) -> Arrival:
        self._check_order(stamps, where)
        self._latest = stamps[-1:]
        if not self._options.resample:
            return Arrival(assemble(stamps, cells), self._latest)
        if self._held:
            stamps, cells = joined([self._held.stamps, stamps]), stacked([self._held.cells, cells])
        rows = pooled(stamps, cells, self._resampler, [])
        self._held = rows.part(len(rows) - 1, len(rows))
        return Arrival(rows.part(0, len(rows) - 1) or None, self._held.stamps)

    def _table_rows(self, table: Table, last: bool = False) -> Arrival:
        """Take further rows, and hold back those of a last transaction that may go on."""
        assert self._tables is not None
        held = self._held_rows if self._held_rows and not last else table.part(0, 0)
        table = Table(held.sheets + table.sheets, self._options)
        stamps = self._tables.stamps(table, self._count)
        keys = self._tables.groups(table, stamps)
        runs = None if keys is None else np.concatenate([[0], np.cumsum(keys[1:] != keys[:-1])])
        if runs is not None and self._options.numbered and not self._options.resample:
            stamps = Stamps(runs + self._count + 1)
        elif not last:
            self._check_order(stamps[len(held) :], lambda row: table.where(row + len(held)))
        done = len(table) if last or runs is None else int(np.searchsorted(runs, runs[-1]))
        rows = self._tables.database(table, stamps, runs)  # all of them, so that a fault is found at once
        complete = rows if done == len(table) else rows.part(0, len(rows) - 1)
        self._held_rows, self._latest = table.part(done, len(table)), stamps[-1:]
        self._count += done if self._options.resample else len(complete)
        return Arrival(complete or None, rows.stamps[-1:])


def _up_to_fault(block: Any, parse: Callable[[Any], Arrival | None], cut: Callable[[Any], Any]) -> Iterator[Arrival]:
    """Parse a block. If it has a fault, yield all that comes before the faulty row, then raise."""
    try:
        arrival = parse(block)
    except InputError:
        parts = cut(block)
        if parts is None:
            raise
    else:
        yield from [arrival] if arrival else []
        return
    for part in parts:
        yield from _up_to_fault(part, parse, cut)


def _surely_by(row: Any, deadline: Any) -> bool:
    try:
        return bool((datetime.fromisoformat(row[0]) if isinstance(row[0], str) else row[0]) <= deadline)
    except (TypeError, ValueError, LookupError):
        return False
