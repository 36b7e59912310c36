"""Sliding a window over arriving transactions."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gpumine.data import thresholds
from gpumine.data.clock import Clock, Stamps
from gpumine.data.database import Database, concatenated
from gpumine.data.steps import steps_of
from gpumine.messages import settings
from gpumine.readers.streaming.arrivals import Arrival

MOST_IDLE = 100  # windows in a row that are empty or unchanged, after which the rest of a pause is skipped
_HOUR = 3600


class WindowRows(NamedTuple):
    """One window: its transactions, and their numbers in the stream, from 1."""

    transactions: Database
    first_row: int
    last_row: int


class Slider:
    """Cuts arrivals into windows.

    An arrival is only queued, so a slide costs no more than its rows. The queue is merged when a
    window falls due, which also drops the rows and the item names that have left it.
    """

    def __init__(self, window: object, batch: object, mine_every: object) -> None:
        self._window = _size(window, "window")
        tenth = self._window.value / 10 if self._window.is_duration else Fraction(max(1, self._window.value // 10))
        text = Clock(dated=self._window.is_duration).gap(tenth)
        self._batch = _size(text if batch is None else batch, "batch")
        self._every = thresholds.whole(mine_every, "mine_every")
        self._queue: deque[Database] = deque()
        self._dropped = self._arrived = self._mined = 0  # counts of rows from the stream's start
        self._latest: Stamps | None = None
        # The next window ends at this row or, if `batch` is a duration, at this second.
        self._due: Fraction | None = None if self._timed else self._window.value
        self._filled = Fraction(0)  # the second at which a duration window first fills

    def __str__(self) -> str:
        every = self._every if self._every > 1 else None
        return ", ".join(settings(window=self._window, batch=self._batch, mine_every=every))

    @property
    def _timed(self) -> bool:
        return self._window.is_duration or self._batch.is_duration

    def rows_wanted(self) -> int:
        if self._due is None:
            return 1 if self._latest is None else 2**62
        return 2**62 if self._batch.is_duration else max(1, int(self._due) - self._arrived)

    def deadline(self) -> object:
        if self._latest is None:
            return 0 if self._timed else None
        if self._due is not None and not self._batch.is_duration:
            return None
        latest, second = self._latest, self._filled if self._due is None else self._due
        ahead = second - self._seconds(latest) - _HOUR * (latest.shifted is not None)  # the clocks may go forward
        return latest.later(math.floor(ahead * latest.clock.per_unit)).to_list()[0]

    def closed_by(self, first: Arrival) -> bool:
        return next(deepcopy(self)._slide(first), None) is not None

    def bursts(self, arrivals: Iterable[Arrival]) -> Iterator[Iterator[WindowRows]]:
        """Give the windows that each arrival closes. Those of one burst need no more input."""
        yield from map(self._slide, arrivals)
        if self._arrived > self._mined:
            yield iter([self._window_rows(self._arrived)])

    def _slide(self, arrival: Arrival) -> Iterator[WindowRows]:
        transactions, latest = arrival
        if self._latest is None and self._timed:
            self._start_clock(transactions.stamps[:1] if transactions else latest)
        self._latest = latest
        if transactions:
            self._queue.append(transactions)
            self._arrived += len(transactions)
        yield from self._due_by_time() if self._batch.is_duration else self._due_by_rows()
        self._forget()

    def _start_clock(self, first: Stamps) -> None:
        """Put window ends on boundaries of the batch, with the first row inside the first window."""
        for size in (self._window, self._batch):
            if size.is_duration:
                size.ticks(first.clock)
        start, window, batch = self._seconds(first), self._window, self._batch
        if not batch.is_duration:
            self._filled = start + window.value
            return
        steps = steps_of(batch, first)
        into = Fraction(int(first.local[0]), first.clock.per_unit) - Fraction(steps.origin, steps.clock.per_unit)
        length = window.value if window.is_duration else batch.value
        self._due = start - (into or min(batch.value, length)) + length

    def _due_by_rows(self) -> Iterator[WindowRows]:
        assert self._latest is not None
        if self._due is None and self._seconds(self._latest) >= self._filled:
            self._due = Fraction(self._rows_by(self._filled, "left"))
        while self._due is not None and self._due <= self._arrived:
            yield self._window_rows(int(self._due))
            self._due += self._batch.value * self._every

    def _due_by_time(self) -> Iterator[WindowRows]:
        assert self._latest is not None and self._due is not None
        idle, latest = 0, self._seconds(self._latest)
        while self._due < latest:
            last, mined = self._rows_by(self._due), self._mined
            full = self._window.is_duration or last >= self._window.value
            stride = self._batch.value * (self._every if full else 1)
            if full:
                rows = self._window_rows(last, self._due)
                unchanged = last == mined and not (self._window.is_duration and len(rows.transactions))
                idle = idle + 1 if unchanged else 0
                yield rows
            if not full or idle >= MOST_IDLE:  # go on to the first window that has the next row
                waiting = self._merged().stamps[last - self._dropped :][:1] if last < self._arrived else self._latest
                self._due += stride * max(0, math.ceil((self._seconds(waiting) - self._due) / stride) - 1)
            self._due += stride

    def _ticks(self, stamps: Stamps) -> np.ndarray:
        """Long batches follow the wall clock, so that one of a day always ends at midnight."""
        on_the_wall = stamps.shifted is not None and self._batch.is_duration and self._batch.value > _HOUR
        return np.maximum.accumulate(stamps.local) if on_the_wall else stamps.ticks

    def _seconds(self, stamps: Stamps) -> Fraction:
        return Fraction(int(self._ticks(stamps[-1:])[0]), stamps.clock.per_unit)

    def _merged(self) -> Database:
        if len(self._queue) > 1:
            self._queue = deque([concatenated(self._queue)])
        return self._queue[0]

    def _rows_by(self, second: Fraction, side: Any = "right") -> int:
        """Count the stream's rows up to a time."""
        if not self._queue:
            return self._arrived
        stamps = self._merged().stamps
        tick = (math.floor if side == "right" else math.ceil)(second * stamps.clock.per_unit)
        return self._dropped + int(np.searchsorted(self._ticks(stamps), max(tick, -(2**63)), side))

    def _window_rows(self, last: int, end: Fraction | None = None) -> WindowRows:
        held = self._merged()
        if self._window.is_duration:
            end = self._seconds(held.stamps[: last - self._dropped]) if end is None else end
            before = self._rows_by(end - self._window.value)
        else:
            before = max(0, last - int(self._window.value))
        self._mined = last
        return WindowRows(held.part(before - self._dropped, last - self._dropped), before + 1, last)

    def _forget(self) -> None:
        """Drop the rows that no later window can hold."""
        while self._queue:
            head = self._queue[0]
            if self._window.is_duration:
                horizon = math.floor((self._seconds(self._queue[-1].stamps) - self._window.value) * head.clock.per_unit)
                old = int(np.searchsorted(self._ticks(head.stamps), max(horizon, -(2**63)), "right"))
            else:
                old = min(len(head), self._arrived - int(self._window.value) - self._dropped)
            if old <= 0:
                return
            self._dropped += old
            self._queue.popleft()
            if old < len(head):
                self._queue.appendleft(head.part(old, len(head)))
                return


def _size(value: object, option: str) -> thresholds.Amount:
    size = thresholds.count(value, option, durations=True)
    if size.unit == "%":
        raise size.refuse("a stream has no end to take a share of; give a number of rows or a duration")
    return size
