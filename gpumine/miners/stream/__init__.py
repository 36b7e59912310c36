"""Rare partial periodic patterns in a sliding window (Upadhya et al., R3PStreamSW)."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from typing import Annotated, Any, Literal, NamedTuple, cast, overload

import pyarrow as pa

from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.rows.answers import Answer, Finished, Listing
from gpumine.algorithms.rows.table import empty_rows
from gpumine.data.database import Database
from gpumine.data.groups import by_tags
from gpumine.data.names import case_note
from gpumine.data.thresholds import Threshold
from gpumine.errors import OptionError
from gpumine.keywords import Option
from gpumine.messages import counted
from gpumine.miners.common.periodicity import Periodicity, PeriodicKeywords
from gpumine.miners.common.run import Run
from gpumine.miners.common.selection import Posed
from gpumine.miners.stream.bursts import Bursts
from gpumine.miners.stream.windows import Slider, WindowRows
from gpumine.readers.locations import read_locations
from gpumine.readers.options import READING
from gpumine.readers.sources.opening import sources_in
from gpumine.readers.streaming.feed import Feed
from gpumine.readers.whole import options_for
from gpumine.results.display.terminal import print_table
from gpumine.results.itemsets import Mined
from gpumine.results.windows import TIMES, Changes, Place, Window, WindowGroups
from gpumine.runtime.machine import Machine

_NO_GROUP = ""  # since an empty cell is named otherwise
_EXACT_FLOATS = 2**45  # with room to grow


@overload
def stream(data: object, *, count: Literal[True], **options: object) -> Iterator[int]: ...  # type: ignore[overload-overlap]
@overload
def stream(data: object, *, changes: Literal[True], **options: object) -> Iterator[Changes]: ...  # type: ignore[overload-overlap]
@overload
def stream(data: object, **options: object) -> Iterator[Window]: ...
def stream(  # type: ignore[misc]
    data: object,
    *,
    window: Annotated[Threshold, Option("SIZE", "The window: a number of transactions, or a duration.")],
    batch: Annotated[Threshold | None, Option("SIZE", "How far it slides; by default, a tenth of the window.")] = None,
    mine_every: Annotated[int, Option("N", "Mine after every N slides (1).")] = 1,
    changes: Annotated[bool, Option(None, "Report only the patterns that appeared or vanished.")] = False,
    **options: Annotated[object, PeriodicKeywords],
) -> Iterator[Window | Changes | int]:
    """Yield the answer of `periodic` for each window, as soon as the window's last row arrives.

    `data` may be endless. It is read as it comes, so the options of `read` are given here, beside
    those that every miner takes. With `count=True` each window is just its number of rows.

    >>> feed = ((time, ["a"] if time < 5 else ["b"]) for time in range(1, 9))
    >>> for found in stream(feed, window=4, batch=4, period=1, min_ps=3):
    ...     print(found.first_row, found.last_row, [row["items"] for row in found])
    1 4 [['a']]
    5 8 [['b']]
    """
    reading = options_for(sources_in(data), {name: options.pop(name) for name in READING if name in options})
    if options.get("scheduler") or options.get("client"):
        raise OptionError("stream mines each window on this machine, so it takes no --scheduler")
    run, slider = Run(Changes if changes else Window, options, PeriodicKeywords), Slider(window, batch, mine_every)
    given = Periodicity(cast(PeriodicKeywords, options), run.places)
    run.check_inputs(data)
    if reading.by is not None:
        run.check_groups()
    run.machine.forecast = None
    return _Stream(run, given, changes, reading.by is not None).answers(slider, Feed(data, reading, slider))


class _Mined(NamedTuple):
    window: WindowRows
    parts: dict[str, tuple[Posed, Answer | int]]  # by group


class _Stream:
    def __init__(self, run: Run, given: Periodicity, changes: bool, grouped: bool) -> None:
        self._run, self._given, self._changes, self._grouped = run, given, changes, grouped
        self._earlier: Mapping[str, Changes] = {}
        self._search: Posed | None = None
        self._last: Any = None
        self._counting = run.counting and not changes

    def answers(self, slider: Slider, feed: Feed) -> Iterator[Window | Changes | int]:
        run, rows, noted, append = self._run, 0, 0, None
        bursts = map(Bursts(self._mine, run.machine).answers, slider.bursts(feed))
        with run, ExitStack() as files:
            for number, mined in enumerate(chain.from_iterable(bursts), 1):
                if number == 1:
                    feed.notes.extend(case_note(mined.window.transactions.names))
                if feed.notes[noted:]:  # now, since the stream may never end
                    for note in feed.notes[noted:]:
                        run.say("note", note)
                    noted = len(feed.notes)
                    run.summary.flush()
                window, found = mined.window, self._named(mined, number)
                size = found if isinstance(found, int) else len(found)
                rows += size
                if run.counting:
                    run.print_count(size)
                elif run.on_terminal:
                    if size or not self._changes:
                        shown, rest = found.shown()
                        print_table(shown, rest, "\n" + _heading(window, number))
                elif run.output:  # opened late, so that bad input leaves an old file as it was
                    append = append or files.enter_context(
                        run.output.appending(_roomy(found.schema, window), run.machine.threads)
                    )
                    append(found.parts())
                yield size if run.counting else found
            run.say("read", f"{counted(window.last_row, 'transaction')} in {counted(number, 'window')}")
            run.say("using", f"{slider}; in the last window, {self._search.using}" if self._search else str(slider))
            run.found(rows, self._advice)
            run.draw(self._last)
            run.summary.flush()

    def _advice(self) -> str:
        return (
            self._given.advice(self._search, self._run.tried) if self._search else "no window holds all of --containing"
        )

    def _mine(self, window: WindowRows, machine: Machine) -> _Mined:
        databases = by_tags(window.transactions) if self._grouped else {_NO_GROUP: window.transactions}
        return _Mined(
            window, {group: part for group in databases if (part := self._mine_one(databases[group], machine))}
        )

    def _mine_one(self, database: Database, machine: Machine) -> tuple[Posed, Answer | int] | None:
        if not (len(database) and database.has(self._given.selection.containing)):
            return None
        search = self._given.posed(database, len(database))
        answer = search.answer(machine, self._counting, self._run.limit)
        return search, answer.finished() if isinstance(answer, Listing) else answer

    def _named(self, mined: _Mined, number: int) -> Any:
        (window, parts), threads = mined, self._run.machine.threads
        search = next((search for search, _ in parts.values()), None)
        self._search = search or self._search
        if self._counting:
            return sum(answer for _, answer in parts.values() if isinstance(answer, int))
        place, database = (
            Place(number, window.first_row, window.last_row, window.transactions.stamps),
            window.transactions,
        )

        def named(group: str) -> Window | Changes:
            if group in parts and not isinstance(answer := parts[group][1], int):
                found = Window(parts[group][0].mined, answer, threads, place)
            else:
                nothing = Mined(database, Problem(database.transactions, 0), 1, False, read_locations)
                found = Window(nothing, Finished(empty_rows(0, 0)), threads, place)
            return Changes(found, self._earlier.get(group), threads) if self._changes else found

        results = {group: named(group) for group in ({*parts, *self._earlier} if self._grouped else [_NO_GROUP])}
        self._last = WindowGroups(results, named(_NO_GROUP), threads) if self._grouped else results[_NO_GROUP]
        self._earlier = {group: each for group, each in results.items() if group in parts and isinstance(each, Changes)}
        self._last.ran_on = self._run.machine.used
        self._last.describe = lambda: f"{_heading(window, number)}: {search.using if search else 'nothing to mine'}"
        return self._last


def _roomy(schema: pa.Schema, first: WindowRows) -> pa.Schema:
    """Give the times a type that a later window's will fit too, though its timestamps may be finer."""
    small = bool((abs(first.transactions.stamps.ticks) < _EXACT_FLOATS).all())
    for name in TIMES:
        kind = schema.field(name).type
        wider = pa.timestamp("ns" if kind.unit == "ns" else "us", kind.tz) if pa.types.is_timestamp(kind) else kind
        schema = schema.set(
            schema.get_field_index(name), pa.field(name, pa.float64() if kind == pa.int64() and small else wider)
        )
    return schema


def _heading(window: WindowRows, number: int) -> str:
    stamps = window.transactions.stamps
    if not len(stamps):
        return f"window {number}, with no rows"
    rows = f"window {number}, rows {window.first_row:,} to {window.last_row:,}"
    return f"{rows}, {stamps.label(0)} to {stamps.label(-1)}" if stamps.clock.dated else rows
