"""Consumers of a search's chunks: a count, a whole listing, or the strongest rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from operator import call
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.native.memory import require
from gpumine.runtime.scheduler import side_by_side

MOST_ROWS = 2**48  # stands for no limit, and keeps sums of rows within 64 bits
SORTED_ROWS = 1_000_000  # longer listings come as they are found
HELD_BYTES = 1 << 28  # an answer that is larger, even compressed, is searched again when it is read
_PART_ROWS = 1 << 16
_BAND_ROWS = 1 << 16
_THREADED_PART = 1 << 12  # rows; making a smaller part is mostly Python, which threads can't share
_ROW_BYTES = 28  # at the least
_FINISHED_GROWTH = 6

type Part = Callable[[], Rows]  # rows still to be made, by whichever thread takes them
type Strength = Callable[[Rows], np.ndarray]  # what rows are ranked by, where that isn't their measure


class TooMany(Exception):
    """The answer has passed its limit. The miner words the error, since it knows the ways out."""


class Chunk(Protocol):
    """Some of a search's results."""

    @property
    def rows(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def parts(self, best: "Best | None" = None) -> Iterable[Part]:
        """Give the rows in bounded parts. Those that couldn't join `best` may be left out."""


@runtime_checkable
class Bandable(Protocol):
    """A chunk that knows its rows' measures before it makes them."""

    def banded(self, chunks: Sequence[Self], rows_each: int) -> list[Part] | None:
        """Give the rows of such chunks in parts of falling measure, or None if too many share a measure."""


class Ready(NamedTuple):
    """A chunk whose rows need no making. A search that only counts has just a `tally`."""

    found: Rows
    tally: int = 0

    @property
    def rows(self) -> int:
        return self.found.count + self.tally

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.found)

    def parts(self, best: "Best | None" = None) -> list[Part]:
        return [lambda: self.found] if self.found.count else []


def whole_rows(chunks: Iterable[Ready]) -> list[tuple[int, ...]]:
    return sorted(row for chunk in chunks for row in chunk.found.as_tuples())


type Finder = Callable[[Callable[[], bool]], Iterable[Chunk]]  # runs a search, which asks if it is still listing


class Answer(Protocol):
    count: int

    def parts(self) -> Iterable[Part]:
        """Give all the rows, strongest first if there are at most SORTED_ROWS."""

    def strongest(self, how_many: int) -> Rows: ...


def count(find: Finder, most: int | None = None) -> int:
    """Count the rows, up to `most`."""
    total = 0
    for chunk in find(lambda: False):
        total += chunk.rows
        if most is not None and total >= most:
            return most
    return total


def answer_of(
    find: Finder, counting: bool, top: int | None, strength: Strength | None, threads: int, limit: int
) -> Answer | int:
    """Count or list what a search finds, or the `top` rows of that."""
    if counting:
        return count(find, top)
    if top is None:
        return Listing(find, threads, limit, strength)
    return Sorted(Best(top, strength).of(find(lambda: True), limit), strength, threads)


def _strengths(rows: Rows, strength: Strength | None) -> np.ndarray:
    return strength(rows) if strength and rows.count else rows.measure


class Sorted:
    """An answer whose rows are all at hand."""

    def __init__(self, found: Rows, strength: Strength | None = None, threads: int = 1) -> None:
        self._rows, self.count = found, found.count
        self._ranks = order.ranking(found, _strengths(found, strength), strength is None, threads)

    def parts(self) -> list[Part]:
        stretches = (self._ranks[at : at + _PART_ROWS] for at in range(0, self.count, _PART_ROWS))
        return [partial(order.take, self._rows, ranks) for ranks in stretches]

    def strongest(self, how_many: int) -> Rows:
        return order.take(self._rows, self._ranks[:how_many])


def _in_order(part: Part) -> Rows:
    rows = Sorted(part())
    return rows.strongest(rows.count)


class Finished:
    """An answer whose rows are in order, and few enough for one part."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self.count = rows, rows.count

    def parts(self) -> list[Part]:
        return Ready(self._rows).parts()

    def strongest(self, how_many: int) -> Rows:
        return order.take(self._rows, np.arange(min(how_many, self.count)))


class Listing:
    """A search's whole answer: counted, and held if it is small enough."""

    def __init__(self, find: Finder, threads: int, limit: int, strength: Strength | None = None) -> None:
        self._threads, self._strength, self.count = threads, strength, 0
        held: list[Chunk] = []
        size = 0

        def holding() -> bool:
            return size <= HELD_BYTES

        for chunk in find(holding):
            self.count += chunk.rows
            if self.count > limit:
                raise TooMany
            size += chunk.nbytes
            if not holding():
                held.clear()
            elif chunk.rows:
                held.append(chunk)
        self._held_bytes = size if holding() else 0
        self._chunks: Callable[[], Iterable[Chunk]] = held.copy if holding() else partial(find, lambda: True)

    def unordered(self) -> Iterator[Part]:
        return (part for chunk in self._chunks() for part in chunk.parts())

    def whole(self) -> Rows:
        """Give all the rows at once, in no order."""
        return order.concatenate(side_by_side(call, self.unordered(), self._threads), self._threads)

    def parts(self) -> Iterable[Part]:
        if self.count > SORTED_ROWS:
            return self.unordered()
        return self._sorted_in_bands() or self._sorted().parts()

    def _sorted_in_bands(self) -> list[Part]:
        """Give parts that sort themselves, so that threads share the work and the rows are never all joined."""
        if self._strength or self.count < 2 * _BAND_ROWS or not self._held_bytes:
            return []
        chunks = [chunk for chunk in self._chunks() if isinstance(chunk, Bandable)]
        bands = chunks[0].banded(chunks, _BAND_ROWS) if chunks else None
        return [partial(_in_order, band) for band in bands or []]

    def _sorted(self) -> Sorted:
        parts = list(self.unordered())
        threads = self._threads if self.count > max(_PART_ROWS, _THREADED_PART * len(parts)) else 1
        if len(parts) > 64:  # which takes long rows; the middle part shows how long
            sample = parts[len(parts) // 2]()
            items = len(sample.items) / sample.count * self.count
            # Rows are held twice while they are joined.
            require(8 * items, f"sorting {self.count:,} rows this long", "use --count or --max-length")
        return Sorted(order.concatenate(side_by_side(call, parts, threads), threads), self._strength, self._threads)

    def finished(self) -> Answer:
        """Do now the work that reading would do, if the rows are few and take little more room than their chunks."""
        room, made = _FINISHED_GROWTH * self._held_bytes, []
        if self.count > _PART_ROWS or _ROW_BYTES * self.count > room:
            return self
        for part in self.unordered():
            made.append(part())
            room -= Ready(made[-1]).nbytes
            if room < 0:
                return self
        return Finished(Sorted(order.concatenate(made), self._strength).strongest(self.count))

    def __reduce__(self) -> Any:
        return copy, (self._sorted(),)

    def strongest(self, how_many: int) -> Rows:
        return Sorted(Best(how_many, self._strength).of(self._chunks()), self._strength).strongest(how_many)


class Best:
    """The strongest rows so far.

    Where strength is the measure, a row can still join them only with a measure above `floor`, or
    equal to it and no more than `tie_length` items.
    """

    def __init__(self, how_many: int, strength: Strength | None = None, floor: int = 0) -> None:
        self.how_many, self._strength = min(how_many, MOST_ROWS), strength
        self.floor, self.tie_length = floor, UNLIMITED
        self._kept: list[Rows] = []

    def of(self, chunks: Iterable[Chunk], limit: int = MOST_ROWS) -> Rows:
        """Give the strongest rows of some chunks, in no order."""
        seen = waiting = 0
        for chunk in chunks:
            seen += chunk.rows
            if min(seen, self.how_many) > limit:
                raise TooMany
            for part in chunk.parts(self):
                self._kept.append(part())
                waiting += self._kept[-1].count
                if waiting >= self.how_many:
                    self._cut()
                    waiting = 0
        if waiting:
            self._cut()
        return order.concatenate(self._kept)

    def _cut(self) -> None:
        best = order.concatenate(self._kept)
        if best.count >= self.how_many:
            best = order.select(best, _strengths(best, self._strength), self._strength is None, self.how_many)
        self._kept = [best]
        if best.count == self.how_many > 0 and not self._strength:
            self.floor, self.tie_length = int(best.measure[-1]), int(best.offsets[-1] - best.offsets[-2])
