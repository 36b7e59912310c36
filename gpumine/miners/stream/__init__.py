"""Rare partial periodic patterns in a sliding window (Upadhya et al., R3PStreamSW)."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any, NamedTuple

from gpumine.algorithms.rows.answers import Answer, Finished, Listing
from gpumine.algorithms.rows.table import empty_rows
from gpumine.data.names import case_note
from gpumine.data.thresholds import Threshold
from gpumine.errors import OptionError
from gpumine.messages import counted
from gpumine.miners.common.periodicity import Posed, Question
from gpumine.miners.common.run import Run
from gpumine.miners.stream.bursts import Bursts
from gpumine.miners.stream.windows import Slider, Span
from gpumine.readers.locations import read_locations
from gpumine.readers.options import ReadKeywords
from gpumine.readers.sources.opening import sources_in
from gpumine.readers.streaming.feed import Feed
from gpumine.readers.whole import options_for
from gpumine.results.display.terminal import print_table
from gpumine.results.windows import Changes, Window
from gpumine.runtime.machine import Machine


def stream(
    data: Any,
    *,
    window: Threshold,
    batch: Threshold | None = None,
    mine_every: int = 1,
    changes: bool = False,
    period: Threshold,
    min_ps: Threshold | None = None,
    closed: bool = False,
    maximal: bool = False,
    top: int | None = None,
    rare_below: Threshold | None = None,
    full: bool = False,
    min_length: int | None = None,
    max_length: int | None = None,
    containing: Iterable[str] | None = None,
    **options: Any,
) -> Iterator[Any]:
    """Yield the answer of `periodic` for each window, as soon as the window's last row arrives.

    `data` may be endless. It is read as it comes, so the options of `read` are given here, beside
    those that every miner takes. With `count=True` each window is just its number of rows.

    >>> feed = ((time, ["a"] if time < 5 else ["b"]) for time in range(1, 9))
    >>> for found in stream(feed, window=4, batch=4, period=1, min_ps=3):
    ...     print(found.first_row, found.last_row, [row["items"] for row in found])
    1 4 [['a']]
    5 8 [['b']]
    """
    question = Question(period, min_ps, closed, maximal, top, rare_below, full, min_length, max_length, containing)
    reading = options_for(
        sources_in(data), {name: options.pop(name) for name in ReadKeywords.__annotations__ if name in options}
    )
    if options.get("scheduler") or options.get("client"):
        raise OptionError("stream mines each window on this machine, so it takes no --scheduler")
    run, slider = Run(Changes if changes else Window, options), Slider(window, batch, mine_every)
    run.check_inputs(data)
    run.machine.progress = None
    return _Stream(run, question, changes).answers(slider, Feed(data, reading, slider))


class _Mined(NamedTuple):
    span: Span
    posed: Posed | None
    answer: Answer | int


class _Stream:
    def __init__(self, run: Run, question: Question, changes: bool) -> None:
        self._run, self._question, self._changes = run, question, changes
        self._posed: Posed | None = None
        self._last: Any = None
        self._counting = run.counting and not changes

    def answers(self, slider: Slider, feed: Feed) -> Iterator[Any]:
        run, rows, noted, append = self._run, 0, 0, None
        bursts = map(Bursts(self._mine, run.machine).answers, slider.bursts(feed))
        with run, ExitStack() as files:
            for number, mined in enumerate(chain.from_iterable(bursts), 1):
                if number == 1:
                    feed.notes.extend(case_note(mined.span.transactions.names))
                if feed.notes[noted:]:  # now, since the stream may never end
                    for note in feed.notes[noted:]:
                        run.say("note", note)
                    noted = len(feed.notes)
                    run.summary.flush()
                span, found = mined.span, self._named(mined, number)
                size = found if isinstance(found, int) else len(found)
                rows += size
                if run.counting:
                    run.print_count(size)
                elif run.on_terminal:
                    if size or not self._changes:
                        print_table(*found.shown(), "\n" + _heading(span, number))
                elif run.output:  # opened late, so that bad input leaves an old file as it was
                    append = append or files.enter_context(run.output.appending(found.schema, run.machine.threads))
                    append(found.parts())
                yield size if run.counting else found
            run.say("read", f"{counted(span.last_row, 'transaction')} in {counted(number, 'window')}")
            run.say("using", f"{slider}; in the last window, {self._posed}" if self._posed else str(slider))
            run.found(rows, self._posed.advice if self._posed else lambda: "no window holds all of --containing")
            run.draw(self._last)
            run.summary.flush()

    def _mine(self, span: Span, machine: Machine) -> _Mined:
        database = span.transactions
        if not (len(database) and database.has(self._question.containing)):
            return _Mined(span, None, 0 if self._counting else Finished(empty_rows(0, 0)))
        posed = Posed(self._question, database)
        if self._counting:
            return _Mined(span, posed, posed.count(machine))
        answer = posed.answer(machine, self._run.limit)
        return _Mined(span, posed, answer.finished() if isinstance(answer, Listing) else answer)

    def _named(self, mined: _Mined, number: int) -> Any:
        (span, posed, answer), run = mined, self._run
        self._posed = posed or self._posed
        if isinstance(answer, int):
            return answer
        place = (number, span.first_row, span.last_row)
        found = Window(
            span.transactions, answer, run.machine.threads, posed.period if posed else 0, read_locations, place
        )
        self._last = Changes(found, self._last, run.machine.threads) if self._changes else found
        self._last.ran_on = run.machine.used
        self._last.describe = lambda: f"{_heading(span, number)}: {posed or 'nothing to mine'}"
        return self._last


def _heading(span: Span, number: int) -> str:
    stamps = span.transactions.stamps
    if not len(stamps):
        return f"window {number}, with no rows"
    rows = f"window {number}, rows {span.first_row:,} to {span.last_row:,}"
    return f"{rows}, {stamps.label(0)} to {stamps.label(-1)}" if stamps.clock.dated else rows
