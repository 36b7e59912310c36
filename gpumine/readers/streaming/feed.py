"""Reading a stream a block at a time, and never waiting for more than the next window needs."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from typing import Any, Protocol, cast

import numpy as np

from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.errors import AmbiguousInput, GpumineError, InputError, Line, OptionError
from gpumine.readers.columns.table import Table
from gpumine.readers.options import ReadOptions
from gpumine.readers.sources.opening import is_matrix, label_of_all, parts_of, python_rows_in, sources_in
from gpumine.readers.streaming.arrivals import Arrival, Assembler
from gpumine.readers.text.lines import Block, cut_before, filled_lines, halves
from gpumine.readers.timing import passed, with_calendar
from gpumine.readers.whole import read_loaded, reading_faults

_BLOCK_ROWS = 1 << 14  # also the most lines that are waited for before their meaning is settled
_TITLE_LINES = 20
_UNSURE_LINES = 1000  # waited for in the hope that they settle an ambiguous date


class Demand(Protocol):
    """What the next window still needs."""

    def rows_wanted(self) -> int: ...

    def deadline(self) -> Any:
        """The time after which a row closes the window, or None if only rows are counted."""

    def closed_by(self, first: Arrival) -> bool:
        """Whether this, as the stream's first arrival, would close a window."""


class Feed:
    """The arrivals from any source. A faulty row ends it, after all the rows before it."""

    def __init__(self, source: Any, options: ReadOptions, demand: Demand) -> None:
        if whole := options.needing_all_input():
            raise OptionError(f"{whole} needs the whole input, which a stream never has")
        if isinstance(source, Groups):
            raise OptionError("stream reads as it goes, so give it the table itself, with `by`")
        if options.limits_time and options.step:
            raise OptionError("in a stream, --since and --before can't be used with --resample")
        self._source, self._options, self._demand = source, options, demand
        self._assembler = Assembler(options)

    @property
    def notes(self) -> list[str]:
        return self._assembler.notes

    def __iter__(self) -> Iterator[Arrival]:
        if isinstance(self._source, Database) or is_matrix(self._source):
            database = cast(Database, read_loaded(self._source, self._options))
            yield Arrival(database, database.stamps[-1:])
        else:
            yield from self._in_time(self._arrivals())

    def _in_time(self, arrivals: Iterator[Arrival]) -> Iterator[Arrival]:
        """Keep the transactions from `since`, end at `before`, and add the calendar's items."""
        options, any_kept = self._options, False
        for rows, latest in arrivals:
            over = options.limits_time and passed(latest, options, "before")[0]
            if rows and options.limits_time:
                kept = np.flatnonzero(passed(rows.stamps, options, "since") & ~passed(rows.stamps, options, "before"))
                rows = rows.part(int(kept[0]), int(kept[-1]) + 1) if len(kept) else None
            any_kept |= bool(rows)
            if rows or (any_kept and not over) or not options.limits_time:
                yield Arrival(rows and with_calendar(rows, options), rows.stamps[-1:] if rows and over else latest)
            if over:
                break
        if options.limits_time and not any_kept:
            raise InputError("no row lies within --since and --before")

    def _arrivals(self) -> Iterator[Arrival]:
        sources = sources_in(self._source)
        with reading_faults(sources):
            yield from chain.from_iterable(map(self._read, sources)) if sources else self._iterate(self._source)
        if self._assembler.latest is None:
            raise InputError(f"{label_of_all(sources)} is empty")
        yield from self._assembler.finish()

    def _iterate(self, pairs: Any) -> Iterator[Arrival]:
        rows = iter(python_rows_in(pairs, self._options))
        while block := list(islice(rows, _BLOCK_ROWS)) if isinstance(pairs, Sized) else self._pull(rows):
            yield from _up_to_fault(block, self._assembler.pairs, _halves_of_rows)

    def _pull(self, rows: Iterator[Any]) -> list[Any]:
        block, deadline = [], self._demand.deadline()
        for row in islice(rows, min(self._demand.rows_wanted(), _BLOCK_ROWS)):
            block.append(_snapshot(row))
            if deadline is not None and not _surely_by(row, deadline):
                break
        return block

    def _read(self, source: object) -> Iterator[Arrival]:
        parts = parts_of(source, self._options, live=True)
        for part in parts:
            if isinstance(part, Block):  # and so are the rest
                yield from self._text(chain([part], cast(Iterator[Block], parts)))
            else:
                yield from _up_to_fault(self._assembler.load(part), self._assembler.table_rows, _halves_of_rows)

    def _text(self, blocks: Iterator[Block]) -> Iterator[Arrival]:
        if self._assembler.latest is None:
            arrival, rest = self._settle(blocks)
            yield from filter(None, [arrival])
        else:
            rest = [self._assembler.begin(block) for block in islice(blocks, 1)]
        for block in chain(rest, blocks):
            yield from _up_to_fault(block, self._assembler.lines, halves)

    def _settle(self, blocks: Iterator[Block]) -> tuple[Arrival | None, list[Block]]:
        """Read afresh all that has come, until it closes the first window. Also gives the lines left over."""
        counted = self._demand.deadline() is None
        wanted = min(self._demand.rows_wanted(), _BLOCK_ROWS) if counted else 1
        come, lines = list[Block](), 0
        while True:
            more = next(blocks, None)
            if more is None and not lines:
                return None, []
            if more is not None:
                come.append(more)
                lines += filled_lines(more.data)
                if lines < wanted:
                    continue
            come = [replace(come[0], data=b"".join(block.data for block in come))]
            arrival, rest, fault = self._first_rows(come[0])
            if (arrival and self._demand.closed_by(arrival)) or (not fault and (more is None or lines >= _BLOCK_ROWS)):
                return arrival, rest
            # What looks like a fault may be a title, or a date that the next few will settle.
            unsure = isinstance(fault, AmbiguousInput)
            patience = _UNSURE_LINES if unsure and not counted else wanted + _TITLE_LINES
            if fault and (more is None or lines > patience or (arrival and not unsure)):
                raise fault

    def _first_rows(self, block: Block) -> tuple[Arrival | None, list[Block], GpumineError | None]:
        """Parse the lines before the first faulty one, with nothing settled yet."""
        rest, fault = list[Block](), None
        while True:
            self._assembler = Assembler(self._options)
            try:
                return self._assembler.lines(self._assembler.begin(block)), rest, fault
            except GpumineError as error:
                at = error.at if isinstance(error, InputError) else None
                parts = cut_before(block, at.number) if isinstance(at, Line) else None
                fault = error if parts or not fault else fault
                if parts is None:
                    return None, [], fault
                block, rest = parts[0], [parts[1], *rest]


def _up_to_fault(block: Any, parse: Callable[[Any], Arrival | None], cut: Callable[[Any], Any]) -> Iterator[Arrival]:
    """Parse a block. If it has a fault, yield all that comes before the faulty row, then raise."""
    try:
        arrival = parse(block)
    except InputError:
        parts = cut(block)
        if parts is None:
            raise
    else:
        yield from filter(None, [arrival])
        return
    for part in parts:
        yield from _up_to_fault(part, parse, cut)


def _halves_of_rows(rows: list[Any] | Table) -> Any:
    middle = len(rows) // 2
    if not middle:
        return None
    if isinstance(rows, list):
        return rows[:middle], rows[middle:]
    return rows.part(0, middle), rows.part(middle, len(rows))


def _snapshot(row: Any) -> Any:
    """Copy a row's items, since a feed may fill the same list again."""
    if type(row) in (tuple, list) and len(row) == 2 and type(row[1]) in (list, set):
        return row[0], tuple(row[1])
    return tuple(row) if type(row) in (list, set) else row


def _surely_by(row: Any, deadline: Any) -> bool:
    try:
        return bool((datetime.fromisoformat(row[0]) if isinstance(row[0], str) else row[0]) <= deadline)
    except (TypeError, ValueError, LookupError):
        return False
